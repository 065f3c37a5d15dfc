/* build's sort, for one pair of index widths. It tries the cheapest way that a sample of the
 * input allows; a way that finds the sample wrong gives up, and the next one starts afresh. */
#include "cpu/sort/buckets.h"
#include "cpu/sort/direct.h"
#include "cpu/sort/ordered.h"

enum { SAMPLES = 64, INSPECTED = 1 << 17 };

/* In sorted input, duplicates are neighbours. */
static bool starts_with_duplicates(const spb_build *job) {
    const spb_index *rows = job->rows, *cols = job->cols;
    spb_index found = 0;
    for (int64_t k = 1; k < SPB_MIN(job->count, INSPECTED); k++)
        found |= (rows[k] == rows[k - 1]) & (cols[k] == cols[k - 1]);
    return found;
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
    if (job->row_idx)
        return sort_in_buckets(handle, job);
    if (job->col_ptr)
        return scatter_directly(handle, job) ? spbench_status_success
                                             : sort_in_buckets(handle, job);

    const spb_index *rows = job->rows, *cols = job->cols;
    int samples = (int)SPB_MIN(SAMPLES, job->count - 1), by_row = 0, by_either = 0;
    for (int64_t s = 0, step = samples ? (job->count - 1) / samples : 0; s < samples; s++) {
        int64_t k = s * step;
        bool row_major = ascends(rows[k], cols[k], rows[k + 1], cols[k + 1]);
        by_row += !ascends(rows[k + 1], cols[k + 1], rows[k], cols[k]);
        by_either += row_major || ascends(cols[k], rows[k], cols[k + 1], rows[k + 1]);
    }
    if (by_row == samples && copy_ordered(handle, job))
        return spbench_status_success;
    if (by_either >= samples - 1 && !starts_with_duplicates(job) && scatter_directly(handle, job))
        return spbench_status_success;
    return sort_in_buckets(handle, job);
}
