/* The sort as a service to kernels that only move values. */
#pragma once

#include "cpu/build.h"
#include "cpu/moving.h"

SPB_INLINE void gather(const char *values, const uint32_t *order, int64_t count, char *out,
                       size_t bytes) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++)
        memcpy(out + k * bytes, values + order[k] * bytes, bytes);
}

/* The fold of tuples that never merge. */
static void move_values(const void *params, const void *values, const uint32_t *order,
                        int64_t count, bool one_entry, void *out) {
    const size_t bytes = ((const spb_build *)params)->source_bytes;
    if (order)
        WITH_VALUE_BYTES(bytes, gather, values, order, count, out);
    else
        memcpy(out, values, count * bytes);
}

/* `job` has its arrays, sizes and base. Its outputs start on cache lines. */
static spbench_status sort_moving(const spb_handle *handle, spb_build job, size_t value_bytes) {
    if (job.count &&
        (bytes_to_line(job.row_idx) || bytes_to_line(job.col_idx) || bytes_to_line(job.result)))
        return spbench_status_invalid_pointer;
    job.ptr_bytes = sizeof(spb_ptr), job.index_bytes = sizeof(spb_index);
    job.source_bytes = job.target_bytes = value_bytes;
    job.fold = move_values, job.params = &job;
    return handle->sort(handle, &job);
}
