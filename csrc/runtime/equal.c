/* Compares two arrays on several threads. */
#include <stdatomic.h>
#include <string.h>

#include "runtime/runtime.h"

typedef struct {
    const char *one, *other;
    size_t bytes;
    atomic_bool differ;
} comparison;

static void compare_piece(void *context, int64_t piece, int worker) {
    (void)worker;
    comparison *job = context;
    const size_t at = piece * SPB_BYTES_PER_WORKER;
    if (memcmp(job->one + at, job->other + at, SPB_MIN(job->bytes - at, SPB_BYTES_PER_WORKER)))
        job->differ = true;
}

bool spb_equal(const spb_handle *handle, const void *one, const void *other, size_t bytes) {
    comparison job = {one, other, bytes, false};
    const int64_t pieces = (bytes + SPB_BYTES_PER_WORKER - 1) / SPB_BYTES_PER_WORKER;
    handle->run(spb_workers(handle, bytes), pieces, compare_piece, &job);
    return !job.differ;
}
