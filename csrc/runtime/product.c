/* Calls a product's kernel with new vectors. Threads may share the prepared block. */
#include "cpu/prelude.h"
#include "runtime/runtime.h"

typedef void spb_ptr, spb_index, spb_value;
#include "product_params.h"

spbench_status spb_multiply(spb_kernel kernel, const spb_handle *handle, const void *prepared,
                            const void *x, void *y, int64_t nrhs) {
    spb_params params = *(const spb_params *)prepared;
    params.x = x;
    params.out_y = y;
    params.nrhs = nrhs;
    return kernel(handle, &params);
}
