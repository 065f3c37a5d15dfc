/* Transposes CSR. Its entries are the transpose's tuples in column order, which the sort scatters
 * directly or through buckets. With no value_bytes, only the pattern moves. */
#include "cpu/sorting.h"

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    const spb_build job = {
        .rows = p->col_idx,
        .col_ptr = p->row_ptr,
        .values = p->value_bytes ? p->values : p->col_idx,
        .count = p->col_idx_size,
        .n_rows = p->out_col_ptr_size - 1,
        .n_cols = p->row_ptr_size - 1,
        .base = p->base,
        .row_ptr = p->out_col_ptr,
        .col_idx = p->out_row_idx,
        .result = p->value_bytes ? p->out_values : p->out_row_idx,
    };
    return sort_moving(handle, job, p->value_bytes);
}
