/* build's sort, for one pair of index widths. It tries the cheapest way that a sample of the
 * input allows; a way that finds the sample wrong gives up, and the next one starts afresh. */
#include "cpu/sort/bands.h"
#include "cpu/sort/buckets.h"
#include "cpu/sort/direct.h"
#include "cpu/sort/ordered.h"
#include "cpu/sort/runs.h"
#include "cpu/sort/zones.h"

enum {
    SAMPLES = 64,
    /* Fewer tuples sort in cache anyway. */
    LEAST_FOR_ZONES = 1 << 15,
    /* Where zones would read each block more often than this, partitioning costs less... */
    MOST_VISITS = 24,
    /* ...and so does sorting the runs, if there are any. */
    VISITS_BESIDE_RUNS = 4,
};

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

/* What some pairs of neighbouring tuples show. */
typedef struct {
    bool by_row;      /* They are in CSR order. */
    bool by_col;      /* The columns never descend. */
    bool by_either;   /* Nearly every pair is in one of those orders. */
    bool is_repeated; /* Many are duplicates. */
} sample;

static sample take_sample(const spb_build *job) {
    const spb_index *rows = job->rows, *cols = job->cols;
    const int count = (int)SPB_MIN(SAMPLES, job->count - 1);
    int by_row = 0, by_col = 0, by_either = 0, duplicates = 0;
    for (int64_t s = 0, step = count ? (job->count - 1) / count : 0; s < count; s++) {
        const int64_t k = s * step;
        const bool row_major = ascends(rows[k], cols[k], rows[k + 1], cols[k + 1]);
        const bool repeated = repeats(job, k + 1);
        by_row += (row_major || repeated) && rows[k] <= rows[k + step];
        by_col += cols[k] <= cols[k + 1] && cols[k] <= cols[k + step];
        by_either += row_major || cols[k] <= cols[k + 1];
        duplicates += repeated;
    }
    return (sample){by_row == count, by_col == count, by_either >= count - 1,
                    duplicates > count / 8};
}

/* Returns the method that sorted the tuples, or SPB_BUCKETS if they are left to the buckets. */
static spb_method sort_by_structure(const spb_handle *handle, const spb_build *job) {
    if (job->col_ptr)
        return scatter(handle, job) ? SPB_SCATTER : SPB_BUCKETS;
    const sample seen = take_sample(job);
    if (job->keeps_duplicates) {
        const bool done =
            seen.by_either && (job->row_idx ? scatter_and_expand : scatter)(handle, job);
        return done ? SPB_SCATTER : SPB_BUCKETS;
    }
    if (seen.by_row && copy_ordered(handle, job))
        return SPB_ORDERED;
    const int stride = sample_stride(job);
    const bool is_small = job->count < LEAST_FOR_ZONES;
    const bool scatters_first = is_small ? seen.by_either : seen.by_col && !stride;
    if (scatters_first && !seen.is_repeated && scatter(handle, job))
        return SPB_SCATTER;
    if (!is_small && sort_by_zones(handle, job, stride ? VISITS_BESIDE_RUNS : MOST_VISITS))
        return SPB_ZONES;
    const bool takes_rows_in_turn = stride > 1 && seen.by_col;
    if (stride && !takes_rows_in_turn && sort_by_runs(handle, job, stride))
        return SPB_RUNS;
    const bool scatters_last = !scatters_first && seen.by_either && !seen.is_repeated;
    return scatters_last && scatter(handle, job) ? SPB_SCATTER : SPB_BUCKETS;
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
    const spb_method method = sort_by_structure(handle, job);
    if (job->method)
        *job->method = method;
    return method == SPB_BUCKETS ? sort_in_buckets(handle, job) : spbench_status_success;
}
