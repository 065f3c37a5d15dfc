/* Turns tuples in any order into CSR with sorted columns, folding duplicates in input order.
 * The last row pointer gives the number of entries. An index out of range is invalid_value. */
#include "cpu/build.h"
#include "cpu/values.h"

static void fold(const void *params, const void *values, const uint32_t *order, int64_t count,
                 bool one_entry, void *out) {
    const spb_params *p = params;
    if (order) {
        for (int64_t k = 0, entry = 0; k < count; entry++) {
            spb_value total = read_source(p, values, order[k++]);
            for (; k < count && order[k] & SPB_REPEAT; k++)
                total = combine(p, total, read_source(p, values, order[k] ^ SPB_REPEAT));
            write_target(p, out, entry, total);
        }
    } else if (one_entry) {
        spb_value total = read_source(p, values, 0);
        for (int64_t k = 1; k < count; k++)
            total = combine(p, total, read_source(p, values, k));
        write_target(p, out, 0, total);
    } else if (SPB_CASTS) {
        for (int64_t k = 0; k < count; k++) {
            spb_value value = read_source(p, values, k);
            write_target(p, out, k, value);
        }
    } else {
        __builtin_memcpy(out, values, count * SOURCE_BYTES(p));
    }
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    if (SPB_MIN(p->col_idx_capacity, p->result_capacity) < p->values_size + SPB_LINE)
        return spbench_status_invalid_size;
    spb_build job = {
        .rows = p->rows,
        .cols = p->cols,
        .values = p->values,
        .count = p->values_size,
        .n_rows = p->row_ptr_size - 1,
        .n_cols = p->n_cols,
        .base = p->base,
        .ptr_bytes = p->ptr_bytes,
        .index_bytes = p->index_bytes,
        .row_ptr = p->row_ptr,
        .col_idx = p->col_idx,
        .result = p->result,
        .source_bytes = SOURCE_BYTES(p),
        .target_bytes = TARGET_BYTES(p),
        .casts = SPB_CASTS,
        .fold = fold,
        .params = p,
    };
    return handle->sort(handle, &job);
}
