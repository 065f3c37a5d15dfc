/* Y = alpha A X + beta Y for CSC, where X and Y have nrhs columns and are stored by rows. */
#include "cpu/by_columns.h"
#include "cpu/register_lanes.h"

/* So many bytes of a scattered Y are on their way at a time. */
enum { BYTES_AHEAD = 2048 };

SPB_INLINE void prefetch_row(uintptr_t address, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += SPB_LINE)
        __builtin_prefetch((const void *)(address + at));
    __builtin_prefetch((const void *)(address + bytes - 1)); /* A row need not start a line. */
}

SPB_INLINE void add_row(spb_value *y, spb_value value, const spb_value *x, int64_t nrhs) {
    const lanes factor = ALL_LANES(value);
    const int64_t rest = (uint64_t)nrhs % LANE_COUNT, whole = nrhs - rest;
#pragma GCC unroll 2
    for (int64_t j = 0; j < whole; j += LANE_COUNT) {
        lanes sums;
        memcpy(&sums, y + j, sizeof sums);
        add_products(&sums, x + j, &factor);
        memcpy(y + j, &sums, sizeof sums);
    }
#pragma GCC unroll 16
    for (int j = 0; j < LANE_COUNT - 1; j++) {
        if (j >= rest)
            break;
        y[whole + j] += times(x[whole + j], value);
    }
}

SPB_INLINE void add_terms(const spb_params *given, int64_t first, int64_t last, spb_value *sums,
                          bool prefetches, int64_t nrhs) {
    const spb_params p = *given; /* which no store to the sums can change */
    const int64_t row_bytes = nrhs * sizeof *sums;
    const int64_t ahead = SPB_MAX(4, BYTES_AHEAD / SPB_MAX(SPB_LINE, row_bytes));
    for (int64_t col = first; col < last; col++) {
        const int64_t end = p.col_ptr[col + 1] - p.base;
        for (int64_t k = p.col_ptr[col] - p.base; k < end; k++) {
            if (prefetches) {
                const uint64_t later = (uint64_t)p.row_idx[k + ahead] - p.base;
                prefetch_row((uintptr_t)sums + later * row_bytes, row_bytes);
            }
            add_row(sums + (p.row_idx[k] - p.base) * nrhs, p.values[k], p.x + col * nrhs, nrhs);
        }
    }
}

/* The usual widths are constants, so that their loops are unrolled. */
static void add_columns(const spb_params *p, int64_t first, int64_t last, spb_value *sums,
                        bool prefetches) {
    if (p->nrhs == 2)
        add_terms(p, first, last, sums, prefetches, 2);
    else if (p->nrhs == 4)
        add_terms(p, first, last, sums, prefetches, 4);
    else if (p->nrhs == 8)
        add_terms(p, first, last, sums, prefetches, 8);
    else
        add_terms(p, first, last, sums, prefetches, p->nrhs);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    return p->nrhs ? multiply(handle, p) : spbench_status_success;
}
