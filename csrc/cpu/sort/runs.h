/* Tuples that come in runs of one row, as in an assembly of elements in any order, or a nearly
 * sorted graph. Only the runs are sorted. Each strip of rows then copies its runs from the input.
 */
#pragma once

#include "cpu/sort/find_runs.h"
#include "cpu/sort/merge.h"

enum {
    RUN_STRIP = 1 << 12,
    /* A run is copied this many tuples at a time. The next run overwrites the excess. */
    RUN_STEP = 8,
    RUNS_AHEAD = 40,
};

typedef struct {
    merger merger;
    row_runs runs;
    int64_t strips;
    bool is_unsuited;
} assembly_job;

SPB_INLINE void fetch_run(const spb_index *cols, const char *values, int64_t length, int64_t stride,
                          size_t bytes) {
    spb_prefetch_stream(cols);
    spb_prefetch_stream(cols + (length - 1) * stride);
    spb_prefetch_stream(values);
    spb_prefetch_stream(values + (length - 1) * stride * bytes);
    for (int64_t t = 1; stride > 1 && t < length - 1; t++) {
        spb_prefetch_stream(values + t * stride * bytes);
        if (t % 2)
            spb_prefetch_stream(cols + t * stride);
    }
}

/* Copies the columns and values of runs [run, stop). */
SPB_INLINE void copy_runs(const assembly_job *state, int64_t run, int64_t stop, const strip *work,
                          int64_t stride, size_t bytes) {
    const spb_build *job = state->merger.job;
    const spb_index *starts = state->runs.starts, *cols = job->cols;
    const uint16_t *lengths = state->runs.lengths;
    const int64_t base = job->base, safe = job->count - RUN_STEP * stride;
    const int64_t last = state->runs.row_ptr[job->n_rows] - base - 1;
    const char *values = job->values;
    spb_index *restrict to_cols = work->cols;
    char *restrict to_values = work->values;
    for (; run < stop; run++) {
        const int64_t length = lengths[run], later = SPB_MIN(run + RUNS_AHEAD, last);
        const int64_t ahead = starts[later] - base;
        fetch_run(cols + ahead, values + ahead * bytes, lengths[later], stride, bytes);
        int64_t k = starts[run] - base, t = 0;
        for (; stride == 1 && t < length && k <= safe; t += RUN_STEP, k += RUN_STEP) {
            memcpy(to_cols + t, cols + k, RUN_STEP * sizeof *cols);
            memcpy(to_values + t * bytes, values + k * bytes, RUN_STEP * bytes);
        }
        for (; t < length; t++, k += stride) {
            to_cols[t] = cols[k];
            memcpy(to_values + t * bytes, values + k * bytes, bytes);
        }
        to_cols += length, to_values += length * bytes;
    }
}

static void assemble_strip(void *context, int64_t task, int worker) {
    assembly_job *state = context;
    const spb_build *job = state->merger.job;
    const spb_ptr *run_ptr = state->runs.row_ptr;
    const spb_index *starts = state->runs.starts;
    const uint16_t *lengths = state->runs.lengths;
    const int64_t low = share_of_rows(run_ptr, job->n_rows, state->strips, task);
    const int64_t rows = share_of_rows(run_ptr, job->n_rows, state->strips, task + 1) - low;
    const int64_t base = job->base, stride = state->runs.stride;
    const int64_t first = run_ptr[low] - base, stop = run_ptr[low + rows] - base;
    int64_t count = 0;
    for (int64_t run = first; run < stop; run++)
        count += lengths[run];
    if (count > LARGEST_STRIP || RAISED(state->is_unsuited)) {
        RAISE(state->is_unsuited);
        report_count(&state->merger.places, task, 0);
        return;
    }
    const strip *work = strip_for(&state->merger, task, worker, count, rows);
    if (!work)
        return;
    uint32_t *restrict run_ends = work->lists[0] + 1, *restrict ends = work->ends;
    run_ends[-1] = 0;
    for (int64_t run = first, end = 0; run < stop; run++)
        run_ends[run - first] = (uint32_t)(end += lengths[run]);
    for (int64_t row = 0; row < rows; row++)
        ends[row] = run_ends[run_ptr[low + row + 1] - base - first - 1];
    /* With a stride, two runs of a row may interleave, and so lose their input order. */
    for (int64_t row = low; stride > 1 && row < low + rows; row++) {
        for (int64_t run = run_ptr[row] - base + 1; run < run_ptr[row + 1] - base; run++) {
            if (starts[run] < starts[run - 1] + (lengths[run - 1] - 1) * stride)
                RAISE(state->is_unsuited);
        }
    }
    if (stride == 1)
        WITH_VALUE_BYTES(job->source_bytes, copy_runs, state, first, stop, work, 1);
    else
        WITH_VALUE_BYTES(job->source_bytes, copy_runs, state, first, stop, work, stride);
    merge_strip(&state->merger, task, worker, (spb_ptr *)job->row_ptr + low + 1);
}

/* Returns false if this way does not suit the tuples, or they are not all in range. */
static bool sort_by_runs(const spb_handle *handle, const spb_build *job, int stride) {
    assembly_job state = {
        .merger.job = job, .runs.stride = stride, .strips = job->count / RUN_STRIP};
    const bool done = group_runs(handle, job, &state.runs) &&
                      !run_merger(handle, &state.merger, state.strips, assemble_strip, &state);
    free_runs(&state.runs);
    return done && !state.is_unsuited;
}
