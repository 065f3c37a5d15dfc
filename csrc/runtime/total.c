/* Calls a reduce_all kernel. Packing its block in Python would take longer than a small sum. */
#include "cpu/prelude.h"
#include "runtime/runtime.h"

#include "reduce_all_params.h"

spbench_status spb_total(spb_kernel kernel, const spb_handle *handle, const void *values,
                         int64_t count, void *result) {
    const spb_params params = {.values = values,
                               .values_size = count,
                               .values_capacity = count,
                               .result = result,
                               .result_size = 1,
                               .result_capacity = 1};
    return kernel(handle, &params);
}
