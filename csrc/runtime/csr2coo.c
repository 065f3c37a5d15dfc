/* The public csr2coo functions: they check their arguments and call the kernel. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cpu/prelude.h"
#include "hashes.h"
#include "runtime/runtime.h"

typedef void spb_ptr;
typedef void spb_index;
#include "csr2coo_params.h"

/* The bits of SPBENCH_LAYER. No file holds a caller's arrays, so the bench line generates a matrix
 * of their size. */
enum { TRACE = 1, BENCH = 2 };

static void log_call(uint64_t hash, const void *handle, const void *row_ptr, int64_t nnz, int64_t m,
                     const void *row_idx, int base) {
    const char *text = getenv("SPBENCH_LAYER");
    long layer = text ? strtol(text, NULL, 0) : 0;
    int ptr = hash == HASH_csr2coo_i32_i32 ? 32 : 64,
        index = hash == HASH_csr2coo_i64_i64 ? 64 : 32;
    if (layer & TRACE)
        fprintf(stderr,
                "spbench_csr2coo_i%d_i%d(handle=%p, row_ptr=%p, nnz=%" PRId64 ", m=%" PRId64
                ", row_idx=%p, base=%d)\n",
                ptr, index, handle, row_ptr, nnz, m, row_idx, base);
    if (layer & BENCH)
        fprintf(stderr,
                "spbench csr2coo --gen uniform:%" PRId64 ",2147483646,%" PRId64
                " --ptr i%d --index i%d --base %d\n",
                m, nnz, ptr, index, base);
}

static spbench_status csr2coo(uint64_t hash, spbench_handle handle, const void *row_ptr,
                              int64_t nnz, int64_t m, void *row_idx, int base) {
    log_call(hash, handle, row_ptr, nnz, m, row_idx, base);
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
