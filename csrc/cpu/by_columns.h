/* What the products with CSC share, which are also those with the transpose of CSR. The pointers
 * must be valid. The rows may be in any order, and are checked on the way.
 *
 * The columns are cut into parts, each of which adds into a y of its own. Those are then summed in
 * order. The parts depend on the sizes alone, so the result has the same bits on any threads.
 *
 * A kernel defines the function that is only declared here, and calls `multiply`. */
#pragma once

#include "cpu/scaling.h"

/* Adds the terms of some columns to `sums`. If it `prefetches`, it may look Y_AHEAD entries on. */
static void add_columns(const spb_params *p, int64_t first, int64_t last, spb_value *sums,
                        bool prefetches);

enum { MOST_PARTS = 16, LEAST_PART_TERMS = 16384, ENTRIES_PER_SUM = 4, Y_AHEAD = 64 };
/* About so many entries are checked together, just before they are used. */
enum { CHECKED_TOGETHER = 2048 };
enum { JOINED_TOGETHER = 4096 };

/* The elements of y from `low` up to `high`. */
typedef struct {
    uint64_t low, high;
} range;

/* Only the sums that it has reached are set, which for a band are few. */
typedef struct {
    spb_value *sums;
    range reached;
} part;

typedef struct {
    const spb_params *p;
    int count;
    part parts[MOST_PARTS];
    bool out_of_range;
} product_job;

/* Returns false if a row is outside the matrix. */
SPB_INLINE bool find_range(const spb_params *p, int64_t begin, int64_t end, range *found) {
    spb_offset least = -1, largest = 0;
    for (int64_t k = begin; k < end; k++) {
        const spb_offset row = (spb_offset)p->row_idx[k] - (spb_offset)p->base;
        least = SPB_MIN(least, row);
        largest = SPB_MAX(largest, row);
    }
    *found = (range){least * (uint64_t)p->nrhs, ((uint64_t)largest + 1) * p->nrhs};
    return largest < (uint64_t)p->rows;
}

SPB_INLINE void clear(spb_value *sums, uint64_t low, uint64_t high) {
    if (low < high)
        memset(sums + low, 0, (high - low) * sizeof *sums);
}

static void reach(part *own, range wanted) {
    const bool is_first = own->reached.low == own->reached.high;
    const range old = is_first ? (range){wanted.low, wanted.low} : own->reached;
    clear(own->sums, wanted.low, old.low);
    clear(own->sums, old.high, wanted.high);
    own->reached = (range){SPB_MIN(old.low, wanted.low), SPB_MAX(old.high, wanted.high)};
}

static void sum_part(void *context, int64_t task, int worker) {
    product_job *job = context;
    const spb_params *p = job->p;
    part own = job->parts[task];
    const int64_t start = share_of_rows(p->col_ptr, p->cols, job->count, task);
    const int64_t stop = share_of_rows(p->col_ptr, p->cols, job->count, task + 1);
    const int64_t step = 1 + CHECKED_TOGETHER * p->cols / (p->nnz + 1);
    for (int64_t first = start; first < stop; first += step) {
        const int64_t last = SPB_MIN(stop, first + step);
        const int64_t begin = p->col_ptr[first] - p->base, end = p->col_ptr[last] - p->base;
        range wanted;
        if (begin == end)
            continue;
        if (!find_range(p, begin, end, &wanted)) {
            RAISE(job->out_of_range);
            return;
        }
        reach(&own, wanted);
        const bool is_wide = (wanted.high - wanted.low) * sizeof(spb_value) > 2 * CACHED_BYTES;
        const bool is_scattered =
            is_wide && (wanted.high - wanted.low) / p->nrhs > (uint64_t)p->rows / 4;
        add_columns(p, first, last, own.sums, is_scattered && end + Y_AHEAD <= p->nnz);
    }
    job->parts[task] = own;
}

/* Adds some sums of the later parts to those of the first, and scales them into y. */
static void join_parts(void *context, int64_t task, int worker) {
    const product_job *job = context;
    const uint64_t low = task * JOINED_TOGETHER;
    const uint64_t high = SPB_MIN((uint64_t)job->p->rows * job->p->nrhs, low + JOINED_TOGETHER);
    const scaling scale = scaling_of(job->p);
    spb_value *total = job->parts[0].sums;
    clear(total, low, SPB_MIN(high, job->parts[0].reached.low));
    clear(total, SPB_MAX(low, job->parts[0].reached.high), high);
    for (const part *later = job->parts + 1; later < job->parts + job->count; later++) {
        const uint64_t end = SPB_MIN(high, later->reached.high);
        const spb_value *sums = later->sums;
#pragma omp simd
        for (uint64_t k = SPB_MAX(low, later->reached.low); k < end; k++)
            total[k] += sums[k];
    }
    for (uint64_t k = low; !scale.is_plain && k < high; k++)
        store(scale, job->p->out_y + k, total[k]);
}

/* More than two parts must have several entries for each of their sums. That bounds their room. */
static int part_count(const spb_params *p) {
    const int64_t by_work = p->nnz * p->nrhs / LEAST_PART_TERMS;
    if (p->nnz < p->rows || !p->rows || by_work < 2)
        return 1;
    const int64_t by_room = p->nnz / (ENTRIES_PER_SUM * p->rows * p->nrhs);
    int count = 2;
    while (2 * count <= SPB_MIN(MOST_PARTS, SPB_MIN(by_work / 2, by_room)))
        count *= 2;
    return count;
}

static spbench_status multiply(const spb_handle *handle, const spb_params *p) {
    product_job job = {p, part_count(p), {{p->out_y, {0, 0}}}, false};
    const int in_y = scaling_of(p).is_plain;
    const int64_t length = p->rows * p->nrhs;
    const size_t bytes = whole_lines(length * sizeof(spb_value) + 1);
    char *room = job.count > in_y ? allocate((job.count - in_y) * bytes) : NULL;
    if (job.count > in_y && !room)
        return spbench_status_memory_error;
    for (int k = in_y; k < job.count; k++)
        job.parts[k].sums = (spb_value *)(room + (k - in_y) * bytes);
    const int workers = spb_workers(handle, (p->nnz * p->nrhs + length) * 2 * sizeof(spb_value));
    handle->run(workers, job.count, sum_part, &job);
    if (!job.out_of_range)
        handle->run(workers, (length + JOINED_TOGETHER - 1) / JOINED_TOGETHER, join_parts, &job);
    free(room);
    return job.out_of_range ? spbench_status_invalid_value : spbench_status_success;
}
