/* y = alpha A x + beta y for CSC, which is also the product with the transpose of CSR. */
#include "cpu/by_columns.h"

SPB_INLINE spb_value factor_of(const spb_params *p, scaling scale, int64_t col) {
    return scale.alpha == 1 ? p->x[col] : times(scale.alpha, p->x[col]);
}

SPB_INLINE void add_all(const spb_params *p, scaling scale, chunk *at) {
    spb_value *y = p->out_y;
    for (int64_t k = at->begin;; at->col++) {
        const spb_value factor = factor_of(p, scale, at->col);
        const int64_t end = column_end(p, at);
        for (; k + 4 <= end; k += 4) {
            for (int next = 0; next < 4; next++)
                y[row_of(p, k + next)] += times(p->values[k + next], factor);
        }
        for (; k < end; k++)
            y[row_of(p, k)] += times(p->values[k], factor);
        if (k == at->end)
            return;
    }
}

/* The terms are first listed, with no branch to guess, so that many misses of y can overlap. */
SPB_INLINE void add_own(const spb_params *p, scaling scale, chunk *at) {
    spb_offset rows[CHUNK];
    spb_value terms[CHUNK];
    int64_t count = 0;
    for (int64_t k = at->begin;; at->col++) {
        const spb_value factor = factor_of(p, scale, at->col);
        for (const int64_t end = column_end(p, at); k < end; k++) {
            const uint64_t row = row_of(p, k);
            rows[count] = row;
            terms[count] = times(p->values[k], factor);
            count += is_own(at, row);
        }
        if (k == at->end)
            break;
    }
    for (int64_t k = 0; k < count; k++)
        p->out_y[rows[k]] += terms[k];
}

SPB_INLINE void add_chunk(const spb_params *p, scaling scale, chunk *at) {
    for (int k = 0; k < CHUNK; k += SPB_LINE / sizeof(spb_value))
        spb_prefetch_stream(p->values + at->begin + k + STREAM_AHEAD);
    if (is_own(at, at->least) && is_own(at, at->largest))
        add_all(p, scale, at);
    else
        add_own(p, scale, at);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    return multiply(handle, params);
}
