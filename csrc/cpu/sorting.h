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

/* The sort needs outputs that start on cache lines. Any other gets a stand-in, and a copy. */
static spbench_status sort_to_aligned(const spb_handle *handle, spb_build *job) {
    void **outputs[] = {&job->row_idx, &job->col_idx, &job->result}, *unaligned[3] = {0};
    const size_t bytes[] = {sizeof(spb_index), sizeof(spb_index), job->target_bytes};
    spbench_status status = spbench_status_success;
    for (int k = 0; k < 3 && job->count; k++) {
        if (!bytes_to_line(*outputs[k]))
            continue;
        unaligned[k] = *outputs[k];
        if (!(*outputs[k] = allocate(job->count * bytes[k] + 1)))
            status = spbench_status_memory_error;
    }
    if (!status)
        status = handle->sort(handle, job);
    for (int k = 0; k < 3; k++) {
        if (unaligned[k] && !status)
            memcpy(unaligned[k], *outputs[k], job->count * bytes[k]);
        if (unaligned[k])
            free(*outputs[k]);
    }
    return status;
}

/* `job` has its arrays, sizes and base. */
static spbench_status sort_moving(const spb_handle *handle, spb_build job, size_t value_bytes) {
    job.ptr_bytes = sizeof(spb_ptr), job.index_bytes = sizeof(spb_index);
    job.source_bytes = job.target_bytes = value_bytes;
    job.keeps_duplicates = true;
    job.fold = move_values, job.params = &job;
    return sort_to_aligned(handle, &job);
}
