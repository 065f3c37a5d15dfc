/* y = alpha A x + beta y for CSC. */
#include "cpu/by_columns.h"

enum { LONG_COLUMN = 8 };

SPB_INLINE void add_terms(const spb_params *p, int64_t first, int64_t last, spb_value *sums,
                          int64_t base, bool prefetches) {
    const spb_ptr *col_ptr = p->col_ptr;
    const spb_index *rows = p->row_idx;
    const spb_value *values = p->values, *x = p->x;
#define ADD(k)                                                                                     \
    do {                                                                                           \
        if (prefetches)                                                                            \
            __builtin_prefetch((void *)((uintptr_t)sums + rows[(k) + Y_AHEAD] * sizeof *sums));    \
        sums[rows[k] - base] += times(values[k], factor);                                          \
    } while (0)
    int64_t k = col_ptr[first] - base;
    for (int64_t col = first; col < last; col++) {
        const spb_value factor = x[col];
        const int64_t end = col_ptr[col + 1] - base;
        spb_prefetch_stream(values + k + STREAM_AHEAD);
        for (; k + LONG_COLUMN <= end; k += LONG_COLUMN) {
            spb_prefetch_stream(values + k + STREAM_AHEAD);
#pragma GCC unroll 8
            for (int next = 0; next < LONG_COLUMN; next++)
                ADD(k + next);
        }
        const int64_t left = end - k;
#pragma GCC unroll 8
        for (int next = 0; next < LONG_COLUMN - 1; next++) {
            if (next >= left)
                break;
            ADD(k + next);
        }
        k = end;
    }
}

static void add_columns(const spb_params *p, int64_t first, int64_t last, spb_value *sums,
                        bool prefetches) {
    if (prefetches)
        add_terms(p, first, last, sums, p->base, true);
    else if (p->base)
        add_terms(p, first, last, sums, 1, false);
    else
        add_terms(p, first, last, sums, 0, false);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    return multiply(handle, params);
}
