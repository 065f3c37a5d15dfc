/* Calls a product's kernel. Doing this in Python would take longer than a small product. */
#include <string.h>

#include "cpu/prelude.h"
#include "cpu/rules.h"
#include "runtime/runtime.h"

typedef void spb_ptr, spb_index, spb_value;
#include "product_params.h"

/* With new vectors. Threads may share the prepared block. */
spbench_status spb_multiply(spb_kernel kernel, const spb_handle *handle, const void *prepared,
                            const void *x, void *y, int64_t nrhs) {
    spb_params params = *(const spb_params *)prepared;
    params.x = x;
    params.out_y = y;
    params.nrhs = nrhs;
    return kernel(handle, &params);
}

/* `lines` counts the rows of CSR, or the columns of CSC. */
typedef struct {
    int64_t rows, cols, lines, nnz, nrhs, index_bytes, value_bytes, value_alignment;
} product_sizes;

static bool overlap(const void *one, size_t bytes, const void *other, size_t other_bytes) {
    return (uintptr_t)one < (uintptr_t)other + other_bytes &&
           (uintptr_t)other < (uintptr_t)one + bytes;
}

/* For CSR or CSC of which only the arrays' lengths are known to be right. `factors` holds alpha and
 * beta. If anything else is wrong, it fails, and leaves it to the caller to find out what. */
spbench_status spb_multiply_unchecked(spb_kernel kernel, const spb_handle *handle,
                                      const void *pointers, const void *indices, const void *values,
                                      const void *factors, const void *x, void *y,
                                      const void *sizes) {
    product_sizes n;
    memcpy(&n, sizes, sizeof n);
    const size_t y_bytes = n.rows * n.nrhs * n.value_bytes;
    const bool is_aligned =
        ((uintptr_t)pointers | (uintptr_t)indices) % n.index_bytes == 0 &&
        ((uintptr_t)values | (uintptr_t)x | (uintptr_t)y) % n.value_alignment == 0;
    if (!is_aligned || overlap(y, y_bytes, x, n.cols * n.nrhs * n.value_bytes) ||
        overlap(y, y_bytes, values, n.nnz * n.value_bytes) ||
        overlap(y, y_bytes, indices, n.nnz * n.index_bytes) ||
        overlap(y, y_bytes, pointers, (n.lines + 1) * n.index_bytes) ||
        !spb_obeys(handle, SPB_POINTERS, n.index_bytes, n.index_bytes, pointers, n.lines + 1, n.nnz,
                   0, NULL, 0))
        return spbench_status_invalid_pointer;
    const spb_params params = {.row_ptr = pointers,
                               .col_ptr = pointers,
                               .row_idx = indices,
                               .col_idx = indices,
                               .values = values,
                               .alpha = factors,
                               .beta = (const char *)factors + n.value_bytes,
                               .rows = n.rows,
                               .cols = n.cols,
                               .nnz = n.nnz};
    return spb_multiply(kernel, handle, &params, x, y, n.nrhs);
}
