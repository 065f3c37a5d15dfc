/* Y = alpha A X + beta Y for CSC, where X and Y have nrhs columns and are stored by rows. */
#include "cpu/by_columns.h"

/* The rows of Y are fetched so many terms before they are added to. */
enum { TERMS_AHEAD = 8 };

typedef struct {
    const spb_value *x;
    spb_value *y, value;
} term;

SPB_INLINE void prefetch_row(const spb_value *row, int64_t nrhs) {
    for (int64_t j = 0; j < nrhs; j += SPB_LINE / sizeof *row)
        __builtin_prefetch(row + j);
    __builtin_prefetch(row + nrhs - 1);
}

SPB_INLINE void add_terms(const term *terms, int64_t count, int64_t nrhs, bool prefetches) {
    for (int64_t k = 0; prefetches && k < SPB_MIN(count, TERMS_AHEAD); k++)
        prefetch_row(terms[k].y, nrhs);
    for (int64_t k = 0; k < count; k++) {
        if (prefetches && k + TERMS_AHEAD < count)
            prefetch_row(terms[k + TERMS_AHEAD].y, nrhs);
        const term now = terms[k];
#pragma omp simd
        for (int64_t j = 0; j < nrhs; j++)
            now.y[j] += times(now.value, now.x[j]);
    }
}

SPB_INLINE void add_chunk(const spb_params *p, scaling scale, chunk *at) {
    const int64_t nrhs = p->nrhs;
    term terms[CHUNK];
    int64_t count = 0;
    for (int64_t k = at->begin;; at->col++) {
        const spb_value *x = p->x + at->col * nrhs;
        for (const int64_t end = column_end(p, at); k < end; k++) {
            const uint64_t row = row_of(p, k);
            terms[count] = (term){x, p->out_y + row * nrhs, p->values[k]};
            count += is_own(at, row);
        }
        if (k == at->end)
            break;
    }
    for (int64_t k = 0; scale.alpha != 1 && k < count; k++)
        terms[k].value = times(scale.alpha, terms[k].value);
    const bool prefetches = (at->largest - at->least) * nrhs * sizeof(spb_value) > CACHED_BYTES;
    if (nrhs == 4)
        add_terms(terms, count, 4, prefetches);
    else if (nrhs == 8)
        add_terms(terms, count, 8, prefetches);
    else if (nrhs == 16)
        add_terms(terms, count, 16, prefetches);
    else
        add_terms(terms, count, nrhs, prefetches);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    return p->nrhs ? multiply(handle, p) : spbench_status_success;
}
