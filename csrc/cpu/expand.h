/* Row pointers as row indices, a piece at a time. A short row is written with one wide store, whose
 * excess the next row overwrites, so that no branch depends on its length. */
#pragma once

#include "cpu/kernel.h"

enum { MAX_WIDTH = 32 };

typedef struct {
    const spb_ptr *row_ptr;
    int64_t rows, nnz, base;
} pointers;

SPB_INLINE int64_t row_holding(pointers of, int64_t entry) {
    return spb_lower_bound(of.row_ptr, sizeof(spb_ptr), of.rows + 1, entry + of.base + 1) - 1;
}

SPB_INLINE void fill(spb_index *out, spb_index value, int width) {
    for (int l = 0; l < width; l++)
        out[l] = value;
}

SPB_INLINE int64_t expand_by(pointers of, int64_t row, int64_t begin, int64_t end,
                             spb_index *restrict out, int width) {
    const int64_t origin = begin + of.base, count = end - begin;
    for (int64_t k = 0;; row++) {
        int64_t next = of.row_ptr[row + 1] - origin;
        spb_index value = (spb_index)(row + of.base);
        fill(out + k, value, width);
        if (__builtin_expect(next - k > width || next >= count, 0)) {
            for (k += width; k < SPB_MIN(next, count); k += width)
                fill(out + k, value, width);
            if (next >= count)
                return row;
        }
        k = next;
    }
}

/* Writes the rows of entries [begin, end) to out[0...], and up to MAX_WIDTH elements beyond. `row`
 * is that of entry `begin`, or of the one before it. Returns the row of the last entry. */
static inline int64_t expand(pointers of, int64_t row, int64_t begin, int64_t end, spb_index *out) {
    /* Wide enough for nearly every row where lengths scatter about their mean. */
    if (of.nnz <= 4 * of.rows)
        return expand_by(of, row, begin, end, out, 8);
    if (of.nnz <= 10 * of.rows)
        return expand_by(of, row, begin, end, out, 16);
    return expand_by(of, row, begin, end, out, MAX_WIDTH);
}

/* As expand, into the entries' own place in `row_idx`, and with no excess. */
static inline int64_t expand_within(pointers of, int64_t row, int64_t begin, int64_t end,
                                    spb_index *row_idx) {
    if (end - begin > MAX_WIDTH) {
        row = expand(of, row, begin, end - MAX_WIDTH, row_idx + begin);
        begin = end - MAX_WIDTH;
    }
    if (begin < end) {
        spb_index buffer[2 * MAX_WIDTH];
        row = expand(of, row, begin, end, buffer);
        __builtin_memcpy(row_idx + begin, buffer, (end - begin) * sizeof(spb_index));
    }
    return row;
}
