/* What the products with CSC share. The pointers must be valid. The rows may be in any order, and
 * are checked on the way.
 *
 * Each thread owns a range of y. It passes over all entries in chunks, and adds those of its own
 * rows. So an element of y gets its terms in the order of the entries, on any number of threads.
 *
 * A kernel defines the function that is only declared here, and calls `multiply`. */
#pragma once

#include "cpu/scaling.h"

enum { CHUNK = 128 };

typedef struct {
    int64_t begin, end; /* its entries */
    int64_t col;        /* that of the first entry, or an earlier one */
    uint64_t low, high; /* the rows that this thread owns */
    uint64_t least, largest;
} chunk;

/* Adds the chunk's terms for the thread's own rows, and leaves `col` at its last column. */
SPB_INLINE void add_chunk(const spb_params *p, scaling scale, chunk *at);

/* Where the chunk's entries of its current column end. */
SPB_INLINE int64_t column_end(const spb_params *p, const chunk *at) {
    return SPB_MIN(at->end, p->col_ptr[at->col + 1] - p->base);
}

SPB_INLINE uint64_t row_of(const spb_params *p, int64_t k) {
    return (uint64_t)p->row_idx[k] - p->base;
}

SPB_INLINE bool is_own(const chunk *at, uint64_t row) {
    return row - at->low < at->high - at->low;
}

SPB_INLINE void find_rows(const spb_params *p, chunk *at) {
    const spb_index *rows = p->row_idx + at->begin;
    spb_offset least = -1, largest = 0;
    for (int k = 0; k < CHUNK; k += SPB_LINE / sizeof *rows)
        spb_prefetch_stream(rows + k + STREAM_AHEAD);
    for (int64_t k = 0; k < at->end - at->begin; k++) {
        const spb_offset row = (spb_offset)rows[k] - (spb_offset)p->base;
        least = SPB_MIN(least, row);
        largest = SPB_MAX(largest, row);
    }
    at->least = least;
    at->largest = largest;
}

/* Whether most chunks lie within a small part of the rows, so that most threads can skip them. */
static inline bool has_narrow_chunks(const spb_params *p) {
    enum { SAMPLES = 8 };
    int narrow = 0;
    for (int k = 0; k < SAMPLES; k++) {
        chunk at = {.begin = spb_split(p->nnz, SAMPLES, k)};
        at.end = SPB_MIN(p->nnz, at.begin + CHUNK);
        find_rows(p, &at);
        narrow += at.largest - at.least < (uint64_t)p->rows / 3;
    }
    return narrow > SAMPLES / 2;
}

typedef struct {
    const spb_params *p;
    int tasks;
    bool out_of_range;
} product_job;

static void scale_own(const spb_params *p, scaling scale, const chunk *at) {
    spb_value *y = p->out_y + at->low * p->nrhs;
    const int64_t count = (at->high - at->low) * p->nrhs;
    if (!scale.reads_y)
        memset(y, 0, count * sizeof *y);
    for (int64_t k = 0; scale.reads_y && k < count; k++)
        y[k] = times(scale.beta, y[k]);
}

static void product_task(void *context, int64_t task, int worker) {
    product_job *job = context;
    const spb_params copy = *job->p, *p = &copy; /* which no store to y can change */
    const scaling scale = scaling_of(p);
    chunk at = {.low = spb_split(p->rows, job->tasks, task),
                .high = spb_split(p->rows, job->tasks, task + 1)};
    scale_own(p, scale, &at);
    for (; at.begin < p->nnz; at.begin += CHUNK) {
        at.end = SPB_MIN(p->nnz, at.begin + CHUNK);
        find_rows(p, &at);
        if (at.largest >= (uint64_t)p->rows) {
            RAISE(job->out_of_range);
            return;
        }
        if (at.largest < at.low || at.least >= at.high)
            continue;
        while (at.col + 64 < p->cols && p->col_ptr[at.col + 64] - p->base <= at.begin)
            at.col += 64;
        while (column_end(p, &at) <= at.begin)
            at.col++;
        add_chunk(p, scale, &at);
    }
}

static spbench_status multiply(const spb_handle *handle, const spb_params *p) {
    const int64_t row_bytes = p->nrhs * sizeof(spb_value);
    int workers = spb_workers(handle, p->nnz * (row_bytes + sizeof(spb_index)));
    /* Sorting out a thread's own entries takes as long as adding a few values in the cache. */
    const bool is_light = row_bytes < SPB_LINE && p->rows * row_bytes < CACHED_BYTES;
    if (workers > 1 && is_light && !has_narrow_chunks(p))
        workers = 1;
    product_job job = {p, workers, false};
    handle->run(workers, workers, product_task, &job);
    return job.out_of_range ? spbench_status_invalid_value : spbench_status_success;
}
