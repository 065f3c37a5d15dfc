/* Tuples already in CSR order, with no duplicates: one pass checks them, copies them and writes
 * the row pointers. */
#pragma once

#include "cpu/sort/tuples.h"

/* Tuples that are checked and then copied while they are in L1. */
enum { ORDERED_TILE = 512 };

typedef struct {
    const spb_build *job;
    int64_t parts;
    bool failed;
} ordered_job;

/* Writes the start of each row after `previous`, up to that of the last tuple in [begin, end). */
SPB_INLINE void write_row_starts(const spb_build *job, int64_t previous, int64_t begin, int64_t end,
                                 bool gaps) {
    const spb_index *rows = job->rows;
    spb_ptr *row_ptr = job->row_ptr;
    const int64_t base = job->base, last = rows[end - 1];
    while (begin < end && rows[begin] == previous)
        begin++;
    if (gaps) {
        for (int64_t row = previous + 1; row <= last; row++)
            row_ptr[row - base] = (spb_ptr)(end + base);
    }
    /* Backwards, so that the first tuple of a row writes last and nothing branches. */
#pragma GCC unroll 4
    for (int64_t k = end - 1; k >= begin; k--)
        row_ptr[rows[k] - base] = (spb_ptr)(k + base);
    if (gaps) {
        spb_ptr next = (spb_ptr)(end + base);
        for (int64_t row = last; row > previous; row--)
            row_ptr[row - base] = next = SPB_MIN(next, row_ptr[row - base]);
    }
}

static void copy_part(void *context, int64_t part, int worker) {
    ordered_job *state = context;
    const spb_build *job = state->job;
    const spb_index *restrict rows = job->rows, *restrict cols = job->cols;
    spb_index *restrict col_idx = job->col_idx;
    const spb_index base = job->base;
    const int64_t stop = spb_split(job->count, state->parts, part + 1);
    for (int64_t begin = spb_split(job->count, state->parts, part), end; begin < stop;
         begin = end) {
        end = SPB_MIN(begin + ORDERED_TILE, stop);
        spb_offset widest = distance(cols[begin], base), step = 0, disorder = 0;
        col_idx[begin] = cols[begin];
        for (int64_t k = SPB_MAX(begin, 1); k < end; k++) {
            disorder |= !ascends(rows[k - 1], cols[k - 1], rows[k], cols[k]);
            step |= distance(rows[k], rows[k - 1]);
            widest = SPB_MAX(widest, distance(cols[k], base));
            col_idx[k] = cols[k];
        }
        if (disorder || widest >= (uint64_t)job->n_cols || rows[begin ? begin - 1 : 0] < base ||
            distance(rows[end - 1], base) >= (uint64_t)job->n_rows || RAISED(state->failed)) {
            RAISE(state->failed);
            return;
        }
        write_row_starts(job, begin ? rows[begin - 1] : base - 1, begin, end, step > 1 || !begin);
        job->fold(job->params, (const char *)job->values + begin * job->source_bytes, NULL,
                  end - begin, false, (char *)job->result + begin * job->target_bytes);
    }
}

/* Returns false if the tuples are not in that order, or not all in range. */
static bool copy_ordered(const spb_handle *handle, const spb_build *job) {
    int workers = tuple_workers(handle, job, job->count);
    ordered_job state = {job, workers, false};
    handle->run(workers, workers, copy_part, &state);
    if (state.failed)
        return false;
    int64_t last = ((const spb_index *)job->rows)[job->count - 1] - job->base;
    for (int64_t row = last + 1; row <= job->n_rows; row++)
        ((spb_ptr *)job->row_ptr)[row] = (spb_ptr)(job->count + job->base);
    return true;
}
