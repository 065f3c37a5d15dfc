/* Makes an input, and then runs one job so many times: `neon JOB EIGHTHS TIMES`. neon.sh counts it.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int32_t spb_ptr, spb_index;
typedef uint32_t spb_offset;
#include "cpu/sort/keys.h"
#include "io/text.h"

enum { COUNT = 1 << 13, MOST_ROWS = 8 * COUNT };

static int32_t rows[COUNT], cols[COUNT], row_ptr[MOST_ROWS + 1], out[3][MOST_ROWS + 1];
static double values[COUNT];
static uint32_t skips[32 * COUNT];
static char text[32 * COUNT];

/* Ascending rows of about `length` eighths of an entry. */
static int32_t make_rows(int length) {
    const int32_t count = 8 * COUNT / length;
    for (int k = 0; k < COUNT; k++) {
        row_ptr[1 + rand() % count]++;
        cols[k] = rand() % COUNT;
    }
    for (int32_t row = 0, k = 0; row < count; row++) {
        for (row_ptr[row + 1] += row_ptr[row]; k < row_ptr[row + 1]; k++)
            rows[k] = row;
    }
    return count;
}

static int64_t make_text(void) {
    char *end = text;
    for (int k = 0; k < COUNT; k++) {
        for (int item = 0; item < 3; item++) {
            for (int digit = 0; digit < 5; digit++)
                *end++ = '1' + (k + digit) % 9;
            *end++ = item < 2 ? ' ' : '\n';
        }
    }
    return end - text;
}

static int parse(int64_t length) {
    const spb_grammar grammar = {.indices = 2,
                                 .index_bytes = 4,
                                 .numbers = 1,
                                 .number_bytes = 8,
                                 .kind = 'f',
                                 .separator = ' ',
                                 .base = 1,
                                 .sizes = {99999, 99999}};
    spb_records records = {.indices = {out[0], out[1]}, .values = values, .skips = skips};
    spb_parse(&grammar, text, length, &records);
    return records.count != COUNT;
}

/* Two inner steps of build, which has no C function. */
static void sort_rows(int length) {
    for (int k = 0; k < COUNT; k += length)
        sort_vectors((key_vector *)(cols + k), length / KEY_LANES);
}

static int pick_band(void) {
    int count = 0;
    for (int k = 0; k < COUNT; k += KEY_LANES) {
        const key_vector keys = *(const key_vector *)(cols + k);
        const unsigned chosen = lanes_below(keys, COUNT / 2);
        store_chosen(out[0] + count, keys, chosen);
        count += count_lanes(chosen);
    }
    return count;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    const char *job = argv[1];
    const int32_t count = make_rows(atoi(argv[2]));
    const int64_t length = strcmp(job, "parse") ? 0 : make_text();
    spbench_handle handle;
    int status = spbench_create_handle(&handle);
    for (int left = atoi(argv[3]); left && !status; left--) {
        if (length)
            status = parse(length);
        else if (!strcmp(job, "coo2csr"))
            status = spbench_coo2csr_i32_i32(handle, rows, COUNT, count, out[0], 0);
        else if (!strcmp(job, "csrsort"))
            status = spbench_csrsort_i32_i32(handle, row_ptr, cols, COUNT, count, COUNT, out[0],
                                             out[1], 0);
        else if (!strcmp(job, "sort"))
            sort_rows(atoi(argv[2]) / 8);
        else
            status = !pick_band();
    }
    return status;
}
