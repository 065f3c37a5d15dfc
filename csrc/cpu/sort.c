/* build's sort, for one pair of index widths. It tries the cheapest way that a sample of the
 * input allows; a way that finds the sample wrong gives up, and the next one starts afresh. */
#include "cpu/sort/assembly.h"
#include "cpu/sort/bands.h"
#include "cpu/sort/buckets.h"
#include "cpu/sort/direct.h"
#include "cpu/sort/ordered.h"

enum { SAMPLES = 64 };

static void expand_rows(void *context, int64_t part, int worker) {
    const direct_job *state = context;
    const spb_build *job = state->job;
    const pointers rows = {job->row_ptr, job->n_rows, job->count, job->base};
    int64_t k = spb_split(job->count, state->parts, part);
    expand_within(rows, row_holding(rows, k), k, spb_split(job->count, state->parts, part + 1),
                  job->row_idx);
}

/* The two ways for tuples whose columns ascend within each row. */
static bool scatter(const spb_handle *handle, const spb_build *job) {
    return scatter_in_bands(handle, job) || scatter_directly(handle, job);
}

/* The direct way to row indices, through row pointers of its own. */
static bool scatter_and_expand(const spb_handle *handle, const spb_build *given) {
    spb_build job = *given;
    job.row_ptr = job.n_rows <= 4 * job.count ? allocate((job.n_rows + 1) * sizeof(spb_ptr)) : NULL;
    const bool done = job.row_ptr && scatter(handle, &job);
    direct_job state = {.job = &job, .parts = spb_workers(handle, job.count * sizeof(spb_index))};
    if (done)
        handle->run(state.parts, state.parts, expand_rows, &state);
    free(job.row_ptr);
    return done;
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_build *job = ((const spb_params *)params)->job;
    if (job->count == 0) {
        for (int64_t row = 0; job->row_ptr && row <= job->n_rows; row++)
            ((spb_ptr *)job->row_ptr)[row] = job->base;
        return spbench_status_success;
    }
    if (job->n_rows == 0 || job->n_cols == 0)
        return spbench_status_invalid_value;
    if (job->col_ptr)
        return scatter(handle, job) ? spbench_status_success : sort_in_buckets(handle, job);

    const spb_index *rows = job->rows, *cols = job->cols;
    int samples = (int)SPB_MIN(SAMPLES, job->count - 1), by_row = 0, by_either = 0, duplicates = 0;
    for (int64_t s = 0, step = samples ? (job->count - 1) / samples : 0; s < samples; s++) {
        int64_t k = s * step;
        const bool row_major = ascends(rows[k], cols[k], rows[k + 1], cols[k + 1]);
        const bool repeated = repeats(job, k + 1);
        by_row += row_major || repeated;
        by_either += row_major || cols[k] <= cols[k + 1];
        duplicates += repeated;
    }
    if (!job->keeps_duplicates && by_row == samples && copy_ordered(handle, job))
        return spbench_status_success;
    if (assemble(handle, job))
        return spbench_status_success;
    if (by_either >= samples - 1 && (job->keeps_duplicates || duplicates <= samples / 8) &&
        (job->row_idx ? scatter_and_expand : scatter)(handle, job))
        return spbench_status_success;
    return sort_in_buckets(handle, job);
}
