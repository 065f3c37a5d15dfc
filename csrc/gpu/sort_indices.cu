/* The steps of coosort and csrsort before and after the sort. The value that the sort moves with a
 * tuple is its place in the input, so the sorted values are the permutation. */
#include "gpu/keys.h"

SPB_KERNEL(THREADS, 1) number(const spb_params p) {
    FOR_EACH(k, p.values_size) {
        p.values[k] = (spb_ptr)k;
    }
}

/* csrsort has no row indices to write. */
SPB_KERNEL(THREADS, 1) unpack(const spb_params p) {
    const spb_key col_mask = ((spb_key)1 << p.col_bits) - 1;
    FOR_EACH(k, p.values_size) {
        const spb_key key = key_at(p, k);
        p.out_permutation[k] = p.values[k];
        p.out_col_idx[k] = (spb_index)(key & col_mask) + p.base;
        if (p.out_row_idx_size)
            p.out_row_idx[k] = (spb_index)(key >> p.col_bits) + p.base;
    }
}
