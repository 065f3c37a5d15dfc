/* Compresses ascending row indices into row pointers. Both count from `base`. */
#include "gpu/row_starts.h"

SPB_KERNEL(SPB_THREADS, 1) compress(const spb_params p) {
    const int64_t count = p.row_idx_size, stride = (int64_t)gridDim.x * SPB_THREADS;
    for (int64_t first = (int64_t)blockIdx.x * SPB_THREADS + THREAD; first - LANE < count;
         first += SPB_IN_FLIGHT * stride) {
        spb_index before[SPB_IN_FLIGHT], rows[SPB_IN_FLIGHT];
        /* Past the end, both are the last entry's row. */
#pragma unroll
        for (int u = 0; u < SPB_IN_FLIGHT; u++) {
            const int64_t k = first + u * stride;
            rows[u] = p.row_idx[SPB_MIN(k, count - 1)] - p.base;
            before[u] = k ? p.row_idx[SPB_MIN(k, count) - 1] - p.base : -1;
        }
#pragma unroll
        for (int u = 0; u < SPB_IN_FLIGHT; u++)
            start_rows(p.out_row_ptr, before[u], rows[u], first + u * stride + p.base);
    }
    end_rows(p.out_row_ptr, p.out_row_ptr_size, count ? p.row_idx[count - 1] - p.base : -1,
             count + p.base);
}
