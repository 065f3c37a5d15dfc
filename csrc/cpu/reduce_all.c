/* Reduces `values` to result[0]. No values give the identity. */
#include "cpu/fold.h"

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    int64_t nnz = p->values_size;
    int workers = spb_workers(handle, nnz * SOURCE_BYTES(p));
    write_value(p, p->result, 0, nnz ? fold_range(handle, workers, p, 0, nnz) : identity(p));
    return spbench_status_success;
}
