/* Tuples that come in runs of one row, as in a finite-element assembly or a nearly sorted graph.
 * Only the runs are sorted, and no value is staged. Each row then collects its tuples from the
 * input, finds its distinct columns through a table of marks, and ranks only those. */
#pragma once

#include "cpu/ranks.h"
#include "cpu/sort/radix.h"
#include "cpu/sort/runs.h"

enum {
    /* Fewer tuples sort in cache anyway, and the sample would not pay. */
    LEAST_ASSEMBLY = 1 << 17,
    /* The tuples of one task, whose values stay in L2 until they are folded. */
    ASSEMBLY_TASK = 1 << 13,
    /* A task with more has a giant row, which the buckets share out better. */
    LARGEST_ASSEMBLY_TASK = 1 << 19,
    /* A row with more tuples, or more distinct columns, is radix-sorted. */
    MARKED_ROW = 2048,
    RANKED_COLUMNS = 192,
    MARK_COUNT = 1 << 16,
    /* A run is copied this many tuples at a time. The next run overwrites the excess. */
    RUN_STEP = 8,
    RUNS_AHEAD = 40,
};

typedef struct {
    const spb_build *job;
    row_runs runs;
    int64_t tasks, largest;
    char *scratch;
    size_t scratch_bytes; /* of each worker */
    bool invalid, clustered[SPB_MAX_THREADS];
    chain order;
} assembly_job;

/* A task's work space. A tuple's number is its place in the input. */
typedef struct {
    uint16_t *marks;
    spb_index *cols;   /* of its tuples, row after row */
    uint32_t *numbers; /* likewise */
    spb_index *entry_cols;
    uint32_t *firsts; /* the number of each entry's first tuple */
    spb_duplicate *duplicates;
    uint64_t *items;
    int64_t entries, duplicate_count;
    int64_t last_length, last_entries; /* of the row before */
} assembly;

/* Neighbouring columns get neighbouring marks, and so do not collide. */
SPB_INLINE uint32_t mark_of(spb_index col) {
    return (uint32_t)((spb_offset)col + ((spb_offset)col >> 16) * 40503) % MARK_COUNT;
}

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

/* Collects the columns and numbers of runs [run, stop), and returns how many tuples they have. */
SPB_INLINE int64_t collect_runs(const assembly_job *state, int64_t run, int64_t stop,
                                const assembly *work, int64_t stride) {
    const spb_build *job = state->job;
    const spb_index *starts = state->runs.starts, *cols = job->cols;
    const uint16_t *lengths = state->runs.lengths;
    const int64_t base = job->base, safe = job->count - RUN_STEP * stride;
    const char *values = job->values;
    const size_t bytes = job->source_bytes;
    spb_index *const all_cols = work->cols;
    uint32_t *const all_numbers = work->numbers;
    int64_t count = 0;
    for (; run < stop; run++) {
        const int64_t length = lengths[run];
        if (run + RUNS_AHEAD < stop) {
            const int64_t ahead = starts[run + RUNS_AHEAD] - base;
            fetch_run(cols + ahead, values + ahead * bytes, lengths[run + RUNS_AHEAD], stride,
                      bytes);
        }
        spb_index *restrict out_cols = all_cols + count;
        uint32_t *restrict numbers = all_numbers + count;
        int64_t k = starts[run] - base, t = 0;
        for (; t < length && k <= safe; t += RUN_STEP, k += RUN_STEP * stride) {
            spb_index step[RUN_STEP];
            for (int l = 0; l < RUN_STEP; l++)
                step[l] = cols[k + l * stride];
            memcpy(out_cols + t, step, sizeof step);
#pragma omp simd
            for (uint32_t l = 0; l < RUN_STEP; l++)
                numbers[t + l] = (uint32_t)k + l * (uint32_t)stride;
        }
        for (; t < length; t++, k += stride)
            out_cols[t] = cols[k], numbers[t] = (uint32_t)k;
        count += length;
    }
    return count;
}

/* Merges any row. With a stride, runs can interleave, so the numbers decide the order of ties. */
static void sort_row(assembly *work, const spb_index *cols, const uint32_t *numbers, int64_t length,
                     const spb_build *job, bool in_order, bool *clustered) {
    const int shift = bit_length(job->count - 1);
    for (int64_t k = 0; k < length; k++)
        work->items[k] = (uint64_t)cols[k] << shift | numbers[k];
    const uint64_t *items =
        sort_items(work->items, work->items + length, length, in_order ? shift : 0,
                   shift + bit_length(job->n_cols), clustered);
    int64_t entries = work->entries, duplicates = work->duplicate_count;
    for (int64_t k = 0; k < length; k++) {
        const uint32_t number = (uint32_t)(items[k] & (((uint64_t)1 << shift) - 1));
        if (k && (items[k] ^ items[k - 1]) >> shift == 0) {
            work->duplicates[duplicates++] = (spb_duplicate){(uint32_t)entries - 1, number};
        } else {
            work->entry_cols[entries] = (spb_index)(items[k] >> shift);
            work->firsts[entries++] = number;
        }
    }
    work->entries = entries, work->duplicate_count = duplicates;
}

/* Merges a row whose tuples are in input order. Returns false, having added nothing, if it has too
 * many distinct columns or two of them share a mark. It reads up to 64 tuples past the row. */
static bool mark_row(assembly *work, const spb_index *cols, const uint32_t *numbers, int length) {
    uint16_t *restrict marks = work->marks;
    uint32_t slots[MARKED_ROW + 64];
    const int padded = (length + 15) / 16 * 16;
    for (int k = 0; k < padded; k++)
        slots[k] = mark_of(cols[k]);
    /* Going backwards leaves each column's first tuple in its mark, whatever was there before. */
    int k = length;
    for (; k >= 4; k -= 4) {
        const uint32_t a = slots[k - 1], b = slots[k - 2], c = slots[k - 3], d = slots[k - 4];
        marks[a] = k - 1, marks[b] = k - 2, marks[c] = k - 3, marks[d] = k - 4;
    }
    while (k-- > 0)
        marks[slots[k]] = k;

    uint64_t repeats[MARKED_ROW / 64];
    spb_index distinct[RANKED_COLUMNS + 64 + RANK_LANES];
    uint16_t places[RANKED_COLUMNS + 64], first_of[MARKED_ROW], rank_at[MARKED_ROW];
    int count = 0;
    for (int start = 0; start < length; start += 64) {
        const int stop = SPB_MIN(64, length - start);
        uint8_t is_first[64];
#pragma GCC unroll 8
        for (int l = 0; l < stop; l++)
            first_of[start + l] = marks[slots[start + l]];
        for (int l = 0; l < 64; l++)
            is_first[l] = first_of[start + l] == (uint16_t)(start + l);
        const uint64_t inside = UINT64_MAX >> (64 - stop);
        uint64_t bits = bits_of(is_first) & inside;
        repeats[start / 64] = ~bits & inside;
        for (; bits; bits &= bits - 1, count++) {
            const int at = start + __builtin_ctzll(bits);
            distinct[count] = cols[at], places[count] = (uint16_t)at;
        }
        if (count > RANKED_COLUMNS)
            return false;
    }

    spb_index *restrict sorted = work->entry_cols + work->entries;
    uint32_t *restrict firsts = work->firsts + work->entries;
    for (int first = 0; first < count; first += RANK_LANES) {
        spb_index ranks[RANK_LANES];
        rank_keys(distinct + first, distinct, count, ranks);
#pragma GCC unroll 4
        for (int l = 0; l < SPB_MIN(RANK_LANES, count - first); l++) {
            const int rank = (int)ranks[l], at = places[first + l];
            const spb_index col = distinct[first + l];
            const uint32_t number = numbers[at];
            sorted[rank] = col, firsts[rank] = number, rank_at[at] = (uint16_t)rank;
        }
    }

    spb_duplicate *restrict duplicates = work->duplicates + work->duplicate_count;
    const uint32_t origin = (uint32_t)work->entries;
    spb_index collides = 0;
    for (int start = 0; start < length; start += 64) {
        for (uint64_t bits = repeats[start / 64]; bits; bits &= bits - 1) {
            const int at = start + __builtin_ctzll(bits), first = first_of[at];
            collides |= cols[first] ^ cols[at];
            *duplicates++ = (spb_duplicate){origin + rank_at[first], numbers[at]};
        }
    }
    if (collides)
        return false;
    work->entries += count, work->duplicate_count += length - count;
    return true;
}

/* In a regular mesh, and among the unknowns of one node in any mesh, a row is often the row before
 * it with a constant added to its columns and another to its numbers. So then is its result.
 * Returns false, having added nothing, for other rows. It reads and writes up to 16 elements more.
 */
SPB_INLINE bool repeat_row(assembly *work, const spb_index *cols, const uint32_t *numbers,
                           int64_t length) {
    enum { STEP = 16 };
    if (length != work->last_length || length < STEP)
        return false;
    const spb_offset *now = (const spb_offset *)cols, *before = now - length;
    const spb_offset col_shift = now[0] - before[0];
    const uint32_t number_shift = numbers[0] - numbers[-length];
    if (now[length - 1] - before[length - 1] != col_shift)
        return false;
    spb_offset differs = 0;
    for (int64_t k = 0; k < length; k++)
        differs |=
            (now[k] - before[k] - col_shift) | (numbers[k] - numbers[k - length] - number_shift);
    if (differs)
        return false;
    const int64_t entries = work->last_entries, repeats = length - entries;
    spb_index *restrict entry_cols = work->entry_cols + work->entries;
    uint32_t *restrict firsts = work->firsts + work->entries;
    for (int64_t k = 0; k < entries; k += STEP) {
        spb_offset some_cols[STEP];
        uint32_t some_firsts[STEP];
        for (int l = 0; l < STEP; l++) {
            some_cols[l] = (spb_offset)entry_cols[k + l - entries] + col_shift;
            some_firsts[l] = firsts[k + l - entries] + number_shift;
        }
        memcpy(entry_cols + k, some_cols, sizeof some_cols);
        memcpy(firsts + k, some_firsts, sizeof some_firsts);
    }
    spb_duplicate *duplicates = work->duplicates + work->duplicate_count;
    for (int64_t k = 0; k < repeats; k += STEP / 2) {
        spb_duplicate some[STEP / 2];
        memcpy(some, duplicates + k - repeats, sizeof some);
#pragma omp simd
        for (int l = 0; l < STEP / 2; l++)
            some[l].entry += (uint32_t)entries, some[l].number += number_shift;
        memcpy(duplicates + k, some, sizeof some);
    }
    work->entries += entries, work->duplicate_count += repeats;
    return true;
}

SPB_INLINE void merge_row(assembly_job *state, assembly *work, int64_t begin, int64_t length,
                          int worker) {
    const spb_index *cols = work->cols + begin;
    const uint32_t *numbers = work->numbers + begin;
    if (repeat_row(work, cols, numbers, length))
        return;
    const int64_t entries_before = work->entries;
    spb_index unsorted = 0;
    uint32_t interleaved = 0;
    for (int64_t k = 1; k < length; k++)
        unsorted |= cols[k] <= cols[k - 1], interleaved |= numbers[k] < numbers[k - 1];
    if (!unsorted) {
        memcpy(work->entry_cols + work->entries, cols, length * sizeof *cols);
        memcpy(work->firsts + work->entries, numbers, length * sizeof *numbers);
        work->entries += length;
    } else if (interleaved || length > MARKED_ROW || !mark_row(work, cols, numbers, (int)length)) {
        sort_row(work, cols, numbers, length, state->job, !interleaved, &state->clustered[worker]);
    }
    work->last_length = length, work->last_entries = work->entries - entries_before;
}

static assembly work_space(const assembly_job *state, int worker) {
    const int64_t room = state->largest;
    assembly work = {.marks = (uint16_t *)(state->scratch + worker * state->scratch_bytes)};
    work.cols = (spb_index *)(work.marks + MARK_COUNT);
    work.entry_cols = work.cols + room;
    work.numbers = (uint32_t *)(work.entry_cols + room);
    work.firsts = work.numbers + room;
    work.duplicates = (spb_duplicate *)(work.firsts + room);
    work.items = (uint64_t *)(work.duplicates + room);
    return work;
}

static void assemble_rows(void *context, int64_t task, int worker) {
    assembly_job *state = context;
    const spb_build *job = state->job;
    const spb_ptr *run_ptr = state->runs.row_ptr;
    const int64_t low = share_of_rows(run_ptr, job->n_rows, state->tasks, task);
    const int64_t high = share_of_rows(run_ptr, job->n_rows, state->tasks, task + 1);
    const int64_t run = run_ptr[low] - job->base, stop = run_ptr[high] - job->base;
    assembly work = work_space(state, worker);
    const int64_t count = state->runs.stride == 1
                              ? collect_runs(state, run, stop, &work, 1)
                              : collect_runs(state, run, stop, &work, state->runs.stride);
    spb_offset widest = 0;
    for (int64_t k = 0; k < count; k++)
        widest = SPB_MAX(widest, distance(work.cols[k], job->base));
    if (widest >= (uint64_t)job->n_cols || (spb_index)widest < 0) {
        RAISE(state->invalid);
        claim(&state->order, task, 0);
        return;
    }
    spb_ptr *ends = (spb_ptr *)job->row_ptr + 1;
    for (int64_t row = low, begin = 0; row < high; row++) {
        int64_t length = 0;
        for (int64_t r = run_ptr[row] - job->base; r < run_ptr[row + 1] - job->base; r++)
            length += state->runs.lengths[r];
        merge_row(state, &work, begin, length, worker);
        ends[row] = (spb_ptr)work.entries;
        begin += length;
    }

    const int64_t first = claim(&state->order, task, work.entries);
    for (int64_t row = low; row < high; row++)
        ends[row] += (spb_ptr)(first + job->base);
    memcpy((spb_index *)job->col_idx + first, work.entry_cols, work.entries * sizeof(spb_index));
    char *out = (char *)job->result + first * job->target_bytes;
    job->fold(job->params, job->values, work.firsts, work.entries, false, out);
    job->fold_into(job->params, job->values, work.duplicates, work.duplicate_count, out);
}

static void size_task(void *context, int64_t task, int worker) {
    assembly_job *state = context;
    const spb_build *job = state->job;
    const spb_ptr *run_ptr = state->runs.row_ptr;
    const int64_t stop = run_ptr[share_of_rows(run_ptr, job->n_rows, state->tasks, task + 1)];
    int64_t count = 0;
    for (int64_t r = run_ptr[share_of_rows(run_ptr, job->n_rows, state->tasks, task)]; r < stop;
         r++)
        count += state->runs.lengths[r - job->base];
    int64_t largest = __atomic_load_n(&state->largest, __ATOMIC_RELAXED);
    while (count > largest && !__atomic_compare_exchange_n(&state->largest, &largest, count, true,
                                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

/* Returns false if this way does not suit the tuples, or they are not all in range. */
static bool assemble(const spb_handle *handle, const spb_build *job) {
    const bool items_fit = bit_length(job->count) + bit_length(job->n_cols) <= 63;
    if (job->keeps_duplicates || job->casts || job->count < LEAST_ASSEMBLY ||
        job->count >= INT32_MAX || job->n_rows > job->count || !items_fit)
        return false;
    assembly_job state = {.job = job, .runs.stride = sample_stride(job)};
    const int workers = tuple_workers(handle, job, job->count);
    bool done = state.runs.stride && group_runs(handle, job, &state.runs);
    if (done) {
        state.tasks = job->count / ASSEMBLY_TASK;
        handle->run(workers, state.tasks, size_task, &state);
        done = state.largest <= LARGEST_ASSEMBLY_TASK;
    }
    if (done) {
        state.largest = (state.largest / SPB_LINE + 2) * SPB_LINE;
        const size_t tuple_bytes = 2 * (sizeof(spb_index) + sizeof(uint32_t) + sizeof(uint64_t));
        state.scratch_bytes =
            MARK_COUNT * sizeof(uint16_t) + state.largest * (tuple_bytes + sizeof(spb_duplicate));
        done = (state.scratch = allocate(workers * state.scratch_bytes));
    }
    if (done) {
        *(spb_ptr *)job->row_ptr = job->base;
        handle->run_in_order(workers, state.tasks, assemble_rows, &state);
    }
    free(state.scratch);
    free_runs(&state.runs);
    return done && !state.invalid;
}
