/* New values into a plan. `order` lists the tuples as they are sorted, and entry e has those from
 * firsts[e] on. A thread folds each entry in that order, and so gives the bits of build. */
#include "gpu/wave.h"

enum { IN_FLIGHT = 4 };

SPB_INLINE spb_value tuple_at(const spb_params &p, int64_t k) {
    return spb_load(p.values[p.order[k]], 0, 0);
}

/* The pattern is copied too, unless the result has it already. */
SPB_KERNEL(SPB_THREADS, 1) rebuild(const spb_params p) {
    FOR_EACH(entry, p.result_size) {
        const int64_t first = p.firsts[entry];
        const int64_t end = entry + 1 < p.result_size ? p.firsts[entry + 1] : p.values_size;
        spb_value x = tuple_at(p, first);
        for (int64_t k = first + 1; k < end; k += IN_FLIGHT) {
            spb_value next[IN_FLIGHT];
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++)
                next[u] = tuple_at(p, SPB_MIN(k + u, end - 1));
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) {
                if (k + u < end)
                    x = spb_op(x, next[u]);
            }
        }
        p.result[entry] = SPB_CAST_OUT(x);
        if (p.out_col_idx_size)
            p.out_col_idx[entry] = p.col_idx[entry];
    }
    FOR_EACH(row, p.out_row_ptr_size) {
        p.out_row_ptr[row] = p.row_ptr[row];
    }
}
