/* Steps on a batch of tuples, for a matrix that passes through memory in pieces. Each runs on the
 * calling thread alone, and spbench/kernels/cpu/batches.py says what it is for. */
#define _XOPEN_SOURCE 700
#include <string.h>

#include "io/files.h"

enum { ROWS_DESCEND = 1, COLS_DESCEND = 2, REPEATS = 4 };

#define FIND_DISORDER(name, index)                                                                 \
    static int name(const index *rows, const index *cols, int64_t count) {                         \
        index rows_descend = 0, cols_descend = 0, repeats = 0;                                     \
        for (int64_t begin = 1; begin < count && !rows_descend; begin += 4096) {                   \
            const int64_t end = SPB_MIN(begin + 4096, count);                                      \
            for (int64_t k = begin; k < end; k++) {                                                \
                const index same_row = rows[k] == rows[k - 1];                                     \
                rows_descend |= rows[k] < rows[k - 1];                                             \
                cols_descend |= same_row & (cols[k] < cols[k - 1]);                                \
                repeats |= same_row & (cols[k] == cols[k - 1]);                                    \
            }                                                                                      \
        }                                                                                          \
        return rows_descend ? ROWS_DESCEND : cols_descend ? COLS_DESCEND : repeats ? REPEATS : 0;  \
    }
FIND_DISORDER(disorder_32, int32_t)
FIND_DISORDER(disorder_64, int64_t)

SPBENCH_API int spb_disorder(const void *rows, const void *cols, int64_t count, int index_bytes) {
    return index_bytes == 4 ? disorder_32(rows, cols, count) : disorder_64(rows, cols, count);
}

SPB_INLINE void deal(void *const *in, void *const *out, int64_t count, int64_t low, int shift,
                     int64_t *restrict ends, int64_t buckets, int index_bytes, size_t value_bytes) {
    const char *keys = in[0], *others = in[1], *values = in[2];
    char *out_keys = out[0], *out_others = out[1], *out_values = out[2];
    for (int64_t k = 0; k < count; k++)
        ends[(spb_index_at(keys, index_bytes, k) - low) >> shift]++;
    for (int64_t b = 0, total = 0; b < buckets; b++) {
        const int64_t size = ends[b];
        ends[b] = total;
        total += size;
    }
    for (int64_t k = 0; k < count; k++) {
        const int64_t at = ends[(spb_index_at(keys, index_bytes, k) - low) >> shift]++;
        memcpy(out_keys + at * index_bytes, keys + k * index_bytes, index_bytes);
        memcpy(out_others + at * index_bytes, others + k * index_bytes, index_bytes);
        memcpy(out_values + at * value_bytes, values + k * value_bytes, value_bytes);
        /* The CPU cannot follow so many streams by itself. */
        __builtin_prefetch(out_keys + at * index_bytes + SPB_LINE, 1);
        __builtin_prefetch(out_others + at * index_bytes + SPB_LINE, 1);
        __builtin_prefetch(out_values + at * value_bytes + SPB_LINE, 1);
    }
}

/* `in` and `out` each hold the keys, the other indices and the values. `ends` starts as zeros. */
SPBENCH_API void spb_deal(void *const *in, void *const *out, int64_t count, int64_t low, int shift,
                          int64_t *ends, int64_t buckets, int index_bytes, size_t value_bytes) {
    switch (index_bytes == 4 ? value_bytes : 0) {
    case 1:
        return deal(in, out, count, low, shift, ends, buckets, 4, 1);
    case 2:
        return deal(in, out, count, low, shift, ends, buckets, 4, 2);
    case 4:
        return deal(in, out, count, low, shift, ends, buckets, 4, 4);
    case 8:
        return deal(in, out, count, low, shift, ends, buckets, 4, 8);
    default:
        return deal(in, out, count, low, shift, ends, buckets, index_bytes, value_bytes);
    }
}

#define WIDEN(narrow, wide)                                                                        \
    if (width == sizeof(narrow) && item_bytes == sizeof(wide)) {                                   \
        for (int64_t k = 0; k < count; k++)                                                        \
            ((wide *)out)[k] = (wide)low + (narrow)(((const narrow *)in)[k] - (narrow)low);        \
    }

/* `in` has the lowest bytes of whole numbers that lie within that many bytes above `low`. */
static void widen(void *restrict out, const void *restrict in, int64_t count, int width,
                  int item_bytes, bool is_float, int64_t low) {
    if (is_float) {
        WIDEN(uint8_t, float)
        WIDEN(uint16_t, float)
        WIDEN(uint8_t, double)
        WIDEN(uint16_t, double)
        return;
    }
    WIDEN(uint8_t, uint32_t)
    WIDEN(uint16_t, uint32_t)
    WIDEN(uint8_t, uint64_t)
    WIDEN(uint16_t, uint64_t)
    WIDEN(uint32_t, uint64_t)
}

typedef struct {
    int64_t is_in_memory, place, count, width, low;
} piece;

static int read_piece(int file, piece part, int item_bytes, bool is_float, char *out) {
    const void *address = (const void *)(uintptr_t)part.place;
    if (part.width == item_bytes && !part.is_in_memory)
        return read_fully(file, out, part.count * item_bytes, part.place);
    if (part.width == item_bytes)
        return memcpy(out, address, part.count * item_bytes), 0;
    if (part.is_in_memory)
        return widen(out, address, part.count, part.width, item_bytes, is_float, part.low), 0;
    uint32_t buffer[1 << 14];
    const int64_t step = sizeof buffer / part.width;
    for (int64_t k = 0; k < part.count; k += step) {
        const int64_t count = SPB_MIN(step, part.count - k), offset = part.place + k * part.width;
        const int status = read_fully(file, (char *)buffer, count * part.width, offset);
        if (status)
            return status;
        widen(out + k * item_bytes, buffer, count, part.width, item_bytes, is_float, part.low);
    }
    return 0;
}

SPBENCH_API int spb_gather(int file, const piece *pieces, int64_t count, int item_bytes,
                           bool is_float, char *out) {
    int status = 0;
    for (int64_t k = 0; k < count && !status; out += pieces[k++].count * item_bytes)
        status = read_piece(file, pieces[k], item_bytes, is_float, out);
    return status;
}

SPBENCH_API void spb_mark_row_ends(const void *rows, int64_t count, int index_bytes, int64_t before,
                                   int64_t *pointers) {
    enum { STEP = 8 };
    for (int64_t begin = 0; begin < count; begin += STEP) {
        const int64_t end = SPB_MIN(begin + STEP, count);
        const bool is_one_row =
            spb_index_at(rows, index_bytes, begin) == spb_index_at(rows, index_bytes, end - 1);
        for (int64_t k = is_one_row ? end - 1 : begin; k < end; k++)
            pointers[spb_index_at(rows, index_bytes, k) + 1] = before + k + 1;
    }
}

/* `last_rows` has, for each of the sides and each column of its blocks, the last row of blocks that
 * had an entry there, counted from 1. The sides take turns, so that no load waits for a store. */
SPBENCH_API void spb_count_blocks(const void *rows, const void *cols, int64_t count,
                                  void *const *last_rows, int64_t *blocks) {
    enum { SIDES = 4 };
    static const uint32_t sides[SIDES] = {2, 3, 4, 8};
    const uint32_t *row = rows, *col = cols;
    uint32_t *marks[SIDES], block_row[SIDES];
    int64_t found[SIDES] = {0};
    memcpy(marks, last_rows, sizeof marks);
    for (int64_t k = 0; k < count;) {
        const uint32_t i = row[k];
        for (int s = 0; s < SIDES; s++)
            block_row[s] = i / sides[s] + 1;
        do {
            const uint32_t j = col[k];
#pragma GCC unroll 4
            for (int s = 0; s < SIDES; s++) {
                found[s] += marks[s][j / sides[s]] != block_row[s];
                marks[s][j / sides[s]] = block_row[s];
            }
        } while (++k < count && row[k] == i);
    }
    memcpy(blocks, found, sizeof found);
}
