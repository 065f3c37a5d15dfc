/* Reduces each column to result[col], and sets present[col] where it has entries.
 *
 * The entries are cut into slices, each with accumulators of its own, which are then merged in
 * order. The matrix alone fixes the slices, so the bits do not depend on the thread count. Threads
 * beyond the slices share a slice by taking a range of columns each. */
#include "cpu/entries.h"

enum {
    MAX_SLICES = 16,
    /* A slice has this many entries for each accumulator that it must clear and merge. */
    ENTRIES_PER_COLUMN = 8,
    LEAST_SLICE = 1 << 15,
    /* Entries that are filtered by column at once. */
    TILE = 512,
    /* The entries are fetched this many bytes ahead, as data that need not stay in cache, so that
     * the accumulators do. */
    AHEAD = 1024,
    /* Filtering by column pays only where the accumulators miss the cache. */
    RANGE_BYTES = 4 << 20,
};

typedef struct {
    const spb_params *p;
    int64_t slices, ranges;
    char *totals; /* of every slice but the first, which uses the result */
    uint8_t *seen;
} cols_job;

SPB_INLINE void *totals_of(const cols_job *job, int64_t slice) {
    const spb_params *p = job->p;
    return slice ? job->totals + (slice - 1) * p->result_size * VALUE_BYTES(p) : p->result;
}

SPB_INLINE uint8_t *seen_of(const cols_job *job, int64_t slice) {
    return slice ? job->seen + (slice - 1) * job->p->result_size : job->p->present;
}

SPB_INLINE void add_entry(const spb_params *p, void *totals, uint8_t *seen, int64_t k, int64_t row,
                          int bytes) {
    int64_t col = spb_index_at(p->col_idx, bytes, k) - p->base;
    spb_value entry = read_entry(p, p->values, k, row);
    write_value(p, totals, col, combine(p, read_value(p, totals, col), entry));
    seen[col] = 1;
}

/* In 32 bits, which vectorises. */
SPB_INLINE bool is_within(const spb_params *p, int64_t k, int64_t low, int64_t high, int bytes) {
    return (uint32_t)spb_index_at(p->col_idx, bytes, k) - (uint32_t)(p->base + low) <
           (uint32_t)(high - low);
}

/* Adds those of entries [k, end) whose columns lie in [low, high). */
SPB_INLINE void add_entries(const spb_params *p, void *totals, uint8_t *seen, int64_t k,
                            int64_t end, int64_t low, int64_t high, int bytes) {
    for (int64_t stop; k < end; k = stop) {
        stop = SPB_MIN(k + TILE, end);
        int32_t count = (int32_t)(stop - k);
        if (high - low < p->result_size) {
            count = 0;
            for (int64_t at = k; at < stop; at++)
                count += is_within(p, at, low, high, bytes);
        }
        if (!count)
            continue;
        block_rows rows;
        find_rows(p, &rows, k, stop);
        if (count == stop - k) {
            for (int64_t at = k; at < stop; at++) {
                __builtin_prefetch((const char *)p->values + at * SOURCE_BYTES(p) + AHEAD, 0, 0);
                __builtin_prefetch((const char *)p->col_idx + at * bytes + AHEAD, 0, 0);
                add_entry(p, totals, seen, at, row_of(&rows, at - k), bytes);
            }
            continue;
        }
        int32_t mine[TILE];
        for (int64_t at = k, m = 0; at < stop; at++) {
            mine[m] = (int32_t)(at - k);
            m += is_within(p, at, low, high, bytes);
        }
        for (int64_t m = 0; m < count; m++)
            add_entry(p, totals, seen, k + mine[m], row_of(&rows, mine[m]), bytes);
    }
}

static void reduce_slice(void *context, int64_t task, int worker) {
    const cols_job *job = context;
    const spb_params copy = *job->p, *p = &copy; /* which no store can alias */
    int64_t slice = task / job->ranges, range = task % job->ranges;
    int64_t low = spb_split(p->result_size, job->ranges, range);
    int64_t high = spb_split(p->result_size, job->ranges, range + 1);
    int64_t k = spb_split(p->values_size, job->slices, slice);
    int64_t end = spb_split(p->values_size, job->slices, slice + 1);
    void *totals = totals_of(job, slice);
    uint8_t *seen = seen_of(job, slice);
    for (int64_t col = low; col < high; col++)
        write_value(p, totals, col, identity(p));
    __builtin_memset(seen + low, 0, high - low);
    if (p->index_bytes == 4)
        add_entries(p, totals, seen, k, end, low, high, 4);
    else
        add_entries(p, totals, seen, k, end, low, high, 8);
}

static void merge_slices(void *context, int64_t task, int worker) {
    const cols_job *job = context;
    const spb_params copy = *job->p, *p = &copy;
    int64_t low = spb_split(p->result_size, job->slices, task);
    int64_t high = spb_split(p->result_size, job->slices, task + 1);
    for (int64_t slice = 1; slice < job->slices; slice++) {
        const void *totals = totals_of(job, slice);
        const uint8_t *seen = seen_of(job, slice);
        for (int64_t col = low; col < high; col++) {
            if (is_any(p) && !seen[col])
                continue;
            spb_value total = read_value(p, p->result, col);
            write_value(p, p->result, col, combine(p, total, read_value(p, totals, col)));
            p->present[col] |= seen[col];
        }
    }
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    int64_t nnz = p->values_size, n = p->result_size;
    if (n == 0)
        return spbench_status_success;
    int64_t slices = 1;
    while (slices < MAX_SLICES &&
           nnz / (2 * slices) >= SPB_MAX(LEAST_SLICE, n * ENTRIES_PER_COLUMN))
        slices *= 2;
    int workers = spb_workers(handle, nnz * (SOURCE_BYTES(p) + p->index_bytes));
    int64_t ranges = n > UINT32_MAX ? 1 : 1 + n * (int64_t)VALUE_BYTES(p) / RANGE_BYTES;
    ranges = SPB_MIN(ranges, (workers + slices - 1) / slices);
    cols_job job = {p, slices, ranges, NULL, NULL};
    if (slices > 1) {
        job.totals = __builtin_malloc((slices - 1) * n * (VALUE_BYTES(p) + 1));
        if (!job.totals)
            return spbench_status_memory_error;
        job.seen = (uint8_t *)job.totals + (slices - 1) * n * VALUE_BYTES(p);
    }
    handle->run(workers, slices * ranges, reduce_slice, &job);
    if (slices > 1)
        handle->run(spb_workers(handle, slices * n * VALUE_BYTES(p)), slices, merge_slices, &job);
    __builtin_free(job.totals);
    return spbench_status_success;
}
