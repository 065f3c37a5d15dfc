/* The public csr2coo functions: they check their arguments and call the kernel. */
#include "cpu/prelude.h"
#include "hashes.h"
#include "runtime/runtime.h"

typedef void spb_ptr;
typedef void spb_index;
#include "csr2coo_params.h"

static spbench_status csr2coo(uint64_t hash, spbench_handle handle, const void *row_ptr,
                              int64_t nnz, int64_t m, void *row_idx, int base) {
    if (!handle)
        return spbench_status_invalid_handle;
    if (base != 0 && base != 1)
        return spbench_status_invalid_value;
    if (m < 0 || nnz < 0)
        return spbench_status_invalid_size;
    if (m == 0 || nnz == 0)
        return spbench_status_success;
    if (!row_ptr || !row_idx)
        return spbench_status_invalid_pointer;
    spb_params params = {.row_ptr = row_ptr, .row_idx = row_idx, .base = base};
    params.row_ptr_size = params.row_ptr_capacity = m + 1;
    params.row_idx_size = params.row_idx_capacity = nnz;
    return spb_prebuilt(hash, handle->isa)(handle, &params);
}

spbench_status spbench_csr2coo_i32_i32(spbench_handle handle, const int32_t *row_ptr, int32_t nnz,
                                       int32_t m, int32_t *row_idx, int base) {
    return csr2coo(HASH_csr2coo_i32_i32, handle, row_ptr, nnz, m, row_idx, base);
}

spbench_status spbench_csr2coo_i64_i32(spbench_handle handle, const int64_t *row_ptr, int64_t nnz,
                                       int32_t m, int32_t *row_idx, int base) {
    return csr2coo(HASH_csr2coo_i64_i32, handle, row_ptr, nnz, m, row_idx, base);
}

spbench_status spbench_csr2coo_i64_i64(spbench_handle handle, const int64_t *row_ptr, int64_t nnz,
                                       int64_t m, int64_t *row_idx, int base) {
    return csr2coo(HASH_csr2coo_i64_i64, handle, row_ptr, nnz, m, row_idx, base);
}
