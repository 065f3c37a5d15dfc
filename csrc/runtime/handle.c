/* Handles and status names. */
#include <stdlib.h>

#include "cpu/build.h"
#include "hashes.h"
#include "runtime/runtime.h"

enum { PARTS_PER_CORE = 4 };

static spbench_status sort(const spb_handle *handle, const spb_build *job) {
    return spb_run_prebuilt(HASH_sort(job->ptr_bytes, job->index_bytes), handle, &job);
}

spbench_status spbench_create_handle(spbench_handle *handle) {
    if (!handle)
        return spbench_status_invalid_pointer;
    if (!(*handle = malloc(sizeof **handle)))
        return spbench_status_memory_error;
    **handle = (spb_handle){1, spb_best_isa(), false, spb_pool_run, spb_pool_run_in_order, sort};
    return spbench_status_success;
}

spbench_status spbench_destroy_handle(spbench_handle handle) {
    if (!handle)
        return spbench_status_invalid_handle;
    free(handle);
    return spbench_status_success;
}

spbench_status spbench_set_threads(spbench_handle handle, int threads) {
    if (!handle)
        return spbench_status_invalid_handle;
    if (threads < 1 || threads > SPB_MAX_THREADS)
        return spbench_status_invalid_value;
    /* Kernels cut their work into a part for each thread, and every part has tables of its own. */
    const int most_parts = PARTS_PER_CORE * spb_usable_cores();
    handle->threads = SPB_MIN(threads, most_parts);
    return spbench_status_success;
}

void spb_set_up_for_python(spb_handle *handle, spb_isa isa) {
    handle->isa = isa;
    handle->quiet = true;
}

const char *spbench_status_name(int status) {
    static const char *const names[] = {
        "success",      "invalid_handle", "not_implemented", "invalid_pointer", "invalid_size",
        "memory_error", "internal_error", "invalid_value",   "arch_mismatch",
    };
    return (unsigned)status < sizeof names / sizeof *names ? names[status] : "unknown";
}
