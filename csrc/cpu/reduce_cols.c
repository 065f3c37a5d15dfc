/* Reduces each column to result[col], and sets present[col] where it has entries, unless
 * `present` is empty, which `any` does not allow. A column
 * out of range is invalid_value.
 *
 * The entries are cut into slices, each with accumulators of its own, which are then merged in
 * order. The matrix alone fixes the slices, so the bits do not depend on the thread count. Threads
 * beyond the slices share a slice by taking a range of columns each. */
#include "cpu/bits.h"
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
    /* Entries between two fetches of the input. */
    GROUP = 8,
    /* Accumulators of more bytes than this are fetched FETCH_AHEAD entries before they are needed.
     */
    CACHED_BYTES = 512 << 10,
    FETCH_AHEAD = 128,
};

typedef struct {
    const spb_params *p;
    int64_t slices, ranges;
    char *totals; /* of every slice but the first, which uses the result */
    uint8_t *seen;
    int64_t missing; /* entries that no task has added yet */
} cols_job;

SPB_INLINE void *totals_of(const cols_job *job, int64_t slice) {
    const spb_params *p = job->p;
    return slice ? job->totals + (slice - 1) * p->result_size * VALUE_BYTES(p) : p->result;
}

SPB_INLINE uint8_t *seen_of(const cols_job *job, int64_t slice) {
    return slice ? job->seen + (slice - 1) * job->p->result_size : job->p->present;
}

/* One task's accumulators. */
typedef struct {
    void *totals;
    uint8_t *seen;
    uint64_t seen_mask; /* 0 if the caller wants no `present`, so that all marks go to one byte */
} accumulators;

SPB_INLINE uint64_t column_of(const spb_params *p, int64_t k, int bytes) {
    return (uint64_t)spb_index_at(p->col_idx, bytes, k) - p->base;
}

SPB_INLINE void add_entry(const spb_params *p, accumulators to, uint64_t col, int64_t k,
                          int64_t row) {
    spb_value entry = read_entry(p, p->values, k, row);
    write_value(p, to.totals, col, combine(p, read_value(p, to.totals, col), entry));
    to.seen[col & to.seen_mask] = 1;
}

/* The column may be out of range, because fetching never faults. */
SPB_INLINE void fetch_accumulator(const spb_params *p, accumulators to, uint64_t col) {
    spb_prefetch_stream((void *)((uintptr_t)to.totals + col * VALUE_BYTES(p)));
    spb_prefetch_stream((void *)((uintptr_t)to.seen + (col & to.seen_mask)));
}

/* Adds entries [first, first + count), and returns false at a column that is out of range. */
SPB_INLINE bool add_run(const spb_params *p, accumulators to, int64_t first, int64_t count,
                        const block_rows *rows, bool fetches, int bytes) {
    int64_t k = first;
    for (; k + GROUP <= first + count; k += GROUP) {
        const char *value = (const char *)p->values + k * SOURCE_BYTES(p);
        if (fetches) {
            __builtin_prefetch(value + AHEAD, 0, 0);
            __builtin_prefetch((const char *)p->col_idx + k * bytes + AHEAD, 0, 0);
#pragma GCC unroll 8
            for (int g = 0; g < GROUP; g++)
                fetch_accumulator(p, to, column_of(p, k + g + FETCH_AHEAD, bytes));
        } else {
            spb_prefetch_stream(value + 2 * AHEAD);
        }
        /* All columns are loaded first. Some CPUs let no load pass a store whose address is not
         * known yet, and each entry would then wait for the one before it. */
        uint64_t cols[GROUP];
#pragma GCC unroll 8
        for (int g = 0; g < GROUP; g++) {
            cols[g] = column_of(p, k + g, bytes);
            if (__builtin_expect(cols[g] >= (uint64_t)p->result_size, 0))
                return false;
        }
#pragma GCC unroll 8
        for (int g = 0; g < GROUP; g++)
            add_entry(p, to, cols[g], k + g, row_of(rows, k + g - first));
    }
    for (; k < first + count; k++) {
        const uint64_t col = column_of(p, k, bytes);
        if (col >= (uint64_t)p->result_size)
            return false;
        add_entry(p, to, col, k, row_of(rows, k - first));
    }
    return true;
}

/* As add_run, for those entries of the tile at `first` whose places are `chosen`. */
static bool add_chosen(const spb_params *p, accumulators to, int64_t first, const int32_t *chosen,
                       int64_t count, const block_rows *rows) {
    uint64_t cols[TILE];
    for (int64_t m = 0; m < count; m++) {
        cols[m] = column_of(p, first + chosen[m], p->index_bytes);
        fetch_accumulator(p, to, cols[m]);
        if (__builtin_expect(cols[m] >= (uint64_t)p->result_size, 0))
            return false;
    }
    for (int64_t m = 0; m < count; m++)
        add_entry(p, to, cols[m], first + chosen[m], row_of(rows, chosen[m]));
    return true;
}

/* Whether most columns at the start of a tile are far from all those just before them. In a mesh
 * or a stencil they are not, and the accumulators are in cache already. */
SPB_INLINE bool is_scattered(const spb_params *p, int64_t first, int bytes) {
    enum { SAMPLES = 4, RECENT = 32, NEAR = 64 };
    int far_samples = 0;
    for (int64_t k = first + RECENT; k < first + RECENT + SAMPLES; k++) {
        const uint32_t from = (uint32_t)spb_index_at(p->col_idx, bytes, k) - NEAR;
        uint32_t near = 0;
        for (int64_t before = k - RECENT; before < k; before++)
            near |= (uint32_t)spb_index_at(p->col_idx, bytes, before) - from < 2 * NEAR;
        far_samples += !near;
    }
    return 2 * far_samples >= SAMPLES;
}

/* In 32 bits, which vectorises. */
SPB_INLINE bool is_within(const spb_params *p, int64_t k, int64_t low, int64_t high, int bytes) {
    return (uint32_t)spb_index_at(p->col_idx, bytes, k) - (uint32_t)(p->base + low) <
           (uint32_t)(high - low);
}

SPB_INLINE int32_t count_within(const spb_params *p, int64_t first, int64_t length, int64_t low,
                                int64_t high, int bytes) {
    int32_t count = 0;
    for (int64_t at = 0; at < TILE * bytes; at += SPB_LINE)
        spb_prefetch_stream((const char *)p->col_idx + (first + 2 * TILE) * bytes + at);
    for (int64_t k = first; k < first + length; k++)
        count += is_within(p, k, low, high, bytes);
    return count;
}

/* Lists the places in a tile of the entries whose columns lie in [low, high). */
SPB_INLINE void list_within(const spb_params *p, int64_t first, int64_t length, int64_t low,
                            int64_t high, int32_t *chosen, int bytes) {
    uint8_t marks[TILE] = {0};
    for (int64_t m = 0; m < length; m++)
        marks[m] = is_within(p, first + m, low, high, bytes);
    for (int32_t start = 0; start < TILE; start += 64) {
        for (uint64_t bits = bits_of(marks + start); bits; bits &= bits - 1)
            *chosen++ = start + __builtin_ctzll(bits);
    }
}

/* Adds those of entries [k, end) whose columns lie in [low, high), and returns how many. */
SPB_INLINE int64_t add_entries(const spb_params *p, accumulators to, int64_t k, int64_t end,
                               int64_t low, int64_t high, int bytes) {
    const bool misses_cache = (high - low) * VALUE_BYTES(p) > CACHED_BYTES;
    int64_t added = 0;
    for (; k < end; k += TILE) {
        const int64_t length = SPB_MIN(TILE, end - k);
        const int64_t count =
            high - low < p->result_size ? count_within(p, k, length, low, high, bytes) : length;
        if (!count)
            continue;
        block_rows rows;
        find_rows(p, &rows, k, k + length);
        bool in_range;
        if (count == length) {
            const bool fetches =
                misses_cache && k + TILE + FETCH_AHEAD <= end && is_scattered(p, k, bytes);
            in_range = add_run(p, to, k, count, &rows, fetches, bytes);
        } else {
            int32_t chosen[TILE];
            list_within(p, k, length, low, high, chosen, bytes);
            in_range = add_chosen(p, to, k, chosen, count, &rows);
        }
        if (!in_range)
            return 0;
        added += count;
    }
    return added;
}

static void reduce_slice(void *context, int64_t task, int worker) {
    cols_job *job = context;
    const spb_params copy = *job->p, *p = &copy; /* which no store can alias */
    int64_t slice = task / job->ranges, range = task % job->ranges;
    int64_t low = spb_split(p->result_size, job->ranges, range);
    int64_t high = spb_split(p->result_size, job->ranges, range + 1);
    int64_t k = spb_split(p->values_size, job->slices, slice);
    int64_t end = spb_split(p->values_size, job->slices, slice + 1);
    void *totals = totals_of(job, slice);
    for (int64_t col = low; col < high; col++)
        write_value(p, totals, col, identity(p));
    uint8_t unwanted;
    accumulators to = {totals, &unwanted, 0};
    if (p->present_size) {
        to = (accumulators){totals, seen_of(job, slice), UINT64_MAX};
        __builtin_memset(to.seen + low, 0, high - low);
    }
    const int64_t added = p->index_bytes == 4 ? add_entries(p, to, k, end, low, high, 4)
                                              : add_entries(p, to, k, end, low, high, 8);
    __atomic_fetch_sub(&job->missing, added, __ATOMIC_RELAXED);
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
        }
        for (int64_t col = low; p->present_size && col < high; col++)
            p->present[col] |= seen[col];
    }
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    int64_t nnz = p->values_size, n = p->result_size;
    if (n == 0)
        return nnz ? spbench_status_invalid_value : spbench_status_success;
    int64_t slices = 1;
    while (slices < MAX_SLICES &&
           nnz / (2 * slices) >= SPB_MAX(LEAST_SLICE, n * ENTRIES_PER_COLUMN))
        slices *= 2;
    int workers = spb_workers(handle, nnz * (SOURCE_BYTES(p) + p->index_bytes));
    int64_t ranges = n > UINT32_MAX ? 1 : 1 + n * (int64_t)VALUE_BYTES(p) / RANGE_BYTES;
    ranges = SPB_MIN(ranges, (workers + slices - 1) / slices);
    cols_job job = {p, slices, ranges, NULL, NULL, nnz};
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
    return job.missing ? spbench_status_invalid_value : spbench_status_success;
}
