/* Steps on a batch of tuples, for a matrix that passes through memory in pieces. Each runs on the
 * calling thread alone, and spbench/kernels/cpu/batches.py says what it is for. */
#define _XOPEN_SOURCE 700
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cpu/kernel.h"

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

/* Each piece has three numbers: its address or else 0, its place in the file, and its bytes.
 * Returns 0, an errno, or -1 if the file ends too soon. */
SPBENCH_API int spb_gather(int file, const int64_t *pieces, int64_t count, char *out) {
    for (; count--; out += pieces[2], pieces += 3) {
        if (pieces[0])
            memcpy(out, (const void *)(uintptr_t)pieces[0], pieces[2]);
        for (int64_t done = 0; !pieces[0] && done < pieces[2];) {
            const ssize_t got =
                pread(file, out + done, SPB_MIN(pieces[2] - done, 1 << 30), pieces[1] + done);
            if (got == 0 || (got < 0 && errno != EINTR))
                return got ? errno : -1;
            done += SPB_MAX(got, 0);
        }
    }
    return 0;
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

SPB_INLINE int64_t count_blocks(const int32_t *rows, const int32_t *cols, int64_t count,
                                uint32_t side, uint32_t *restrict last_rows) {
    int64_t blocks = 0;
    for (int64_t k = 0; k < count; k++) {
        const uint32_t row = (uint32_t)rows[k] / side + 1, col = (uint32_t)cols[k] / side;
        blocks += last_rows[col] != row;
        last_rows[col] = row;
    }
    return blocks;
}

SPBENCH_API int64_t spb_count_blocks(const void *rows, const void *cols, int64_t count, int side,
                                     void *last_rows) {
    switch (side) { /* A division by a constant is several times as quick. */
    case 2:
        return count_blocks(rows, cols, count, 2, last_rows);
    case 3:
        return count_blocks(rows, cols, count, 3, last_rows);
    case 4:
        return count_blocks(rows, cols, count, 4, last_rows);
    case 8:
        return count_blocks(rows, cols, count, 8, last_rows);
    default:
        return count_blocks(rows, cols, count, side, last_rows);
    }
}
