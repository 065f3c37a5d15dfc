/* Turns a strip whose tuples are grouped by row into entries of the result. */
#pragma once

#include "cpu/placing.h"
#include "cpu/sort/strip.h"

/* What the tasks of a method share, each of which merges one strip. */
typedef struct {
    const spb_build *job;
    placer places;
    strip *strips; /* for each worker */
    bool invalid, lacks_memory;
} merger;

static spbench_status run_merger(const spb_handle *handle, merger *state, int64_t tasks,
                                 spb_task task, void *context) {
    const spb_build *job = state->job;
    const int workers = (int)SPB_MIN(tuple_workers(handle, job, job->count), tasks);
    if (!(state->strips = allocate(workers * sizeof(strip))))
        return spbench_status_memory_error;
    memset(state->strips, 0, workers * sizeof(strip));
    state->places = (placer){
        .output = {job->col_idx, job->result, job->base},
        .value_bytes = job->target_bytes,
        .capacity = job->count,
    };
    if (job->row_ptr)
        *(spb_ptr *)job->row_ptr = job->base;
    state->lacks_memory |= run_placing(handle, &state->places, workers, tasks, task, context) < 0;
    for (int worker = 0; worker < workers; worker++)
        free(state->strips[worker].memory);
    free(state->strips);
    return state->lacks_memory ? spbench_status_memory_error
           : state->invalid    ? spbench_status_invalid_value
                               : spbench_status_success;
}

/* The worker's strip with room for these tuples. Without memory it is null, and the task is over.
 */
static strip *strip_for(merger *state, int64_t task, int worker, int64_t count, int64_t rows) {
    if (prepare_strip(&state->strips[worker], count, rows, state->job->source_bytes))
        return &state->strips[worker];
    RAISE(state->lacks_memory);
    report_count(&state->places, task, 0);
    return NULL;
}

/* Marks the first tuple of each row. Returns false if a column is out of range. */
static bool survey_strip(const spb_build *job, const strip *work, col_range *range, bool *ascend) {
    const int64_t count = work->count, rows = work->rows;
    const uint32_t *restrict ends = work->ends;
    const spb_index *restrict cols = work->cols;
    uint8_t *restrict is_first = memset(work->is_first, 0, count + STRIP_SLACK);
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; row++)
        is_first[ends[row - 1]] = 1;
    spb_index low = count ? cols[0] : job->base, high = low;
    uint8_t descends = 0;
    for (int64_t k = 0; k < count; k++) {
        low = SPB_MIN(low, cols[k]), high = SPB_MAX(high, cols[k]);
        descends |= (cols[k] < cols[k - 1]) & ~is_first[k];
    }
    *range = (col_range){low, bit_length(distance(high, low))}, *ascend = !descends;
    return low >= job->base && high - job->base < job->n_cols;
}

/* Also marks the first tuple of each entry, and returns how many entries there are. */
static int64_t mark_entries(const strip *work, const spb_index *restrict cols) {
    uint8_t *restrict is_first = work->is_first;
    const int64_t count = work->count;
    uint32_t entries = 0;
    for (int64_t k = 0; k < count; k++)
        entries += is_first[k] |= cols[k] != cols[k - 1];
    return entries;
}

/* Lists the number of each entry's first tuple over `order`, and its column over `cols`. The other
 * tuples go into the lists as their entries and their numbers. The rows' ends then count entries.
 */
static void separate_duplicates(const strip *work, spb_index *cols) {
    enum { ALL = (1 << KEY_LANES) - 1 };
    const int64_t count = work->count, rows = work->rows;
    uint32_t *order = work->order, *entries = work->lists[0], *numbers = work->lists[1];
    uint64_t *marks = work->items;
    int32_t found = 0;
    for (int32_t k = 0; k <= count; k += 64) {
        uint64_t bits = marks[k / 32] = bits_of(work->is_first + k);
        marks[k / 32 + 1] = found;
        for (int32_t at = k; at < k + 64; at += KEY_LANES, bits >>= KEY_LANES) {
            const unsigned firsts = bits & ALL;
            const key_vector some = *(key_vector *)(order + at);
            /* The d-th duplicate, at place p, follows the first tuples of p - d entries. */
            store_chosen(entries + (at - found), LANE_NUMBERS + (at - 1), firsts ^ ALL);
            store_chosen(numbers + (at - found), some, firsts ^ ALL);
            store_chosen(order + found, some, firsts);
            if (sizeof *cols == 4)
                store_chosen(cols + found, *(key_vector *)(cols + at), firsts);
            for (int lane = 0, next = found; sizeof *cols > 4 && lane < KEY_LANES; lane++)
                cols[next] = cols[at + lane], next += firsts >> lane & 1;
            found += count_lanes(firsts);
        }
    }
    uint32_t *ends = work->ends;
    for (int64_t row = 0; row < rows; row++) {
        const uint64_t *mark = marks + ends[row] / 64 * 2;
        ends[row] =
            (uint32_t)mark[1] + __builtin_popcountll(mark[0] & ((1ull << ends[row] % 64) - 1));
    }
    for (uint32_t d = 0, duplicates = (uint32_t)count - ends[rows - 1]; d < duplicates; d++)
        entries[d] -= d;
}

/* Sorts the rows, merges duplicates, and writes the entries. `ends` gets those of the rows, unless
 * it is null. */
static void merge_strip(merger *state, int64_t task, int worker, spb_ptr *ends) {
    const spb_build *job = state->job;
    strip *work = &state->strips[worker];
    const int64_t count = work->count, rows = ends ? work->rows : 0;
    col_range range;
    bool ascend;
    if (!survey_strip(job, work, &range, &ascend)) {
        RAISE(state->invalid);
        report_count(&state->places, task, 0);
        return;
    }
    if (!ascend)
        sort_rows(work, range);
    spb_index *cols = ascend ? work->cols : work->sorted_cols;
    const int64_t entries = job->keeps_duplicates ? count : mark_entries(work, cols);
    const room to = take_room(&state->places, task, worker, entries, ends, rows);

    uint32_t *restrict order = work->order;
    for (uint32_t k = 0; ascend && entries < count && k < (uint32_t)count; k++)
        order[k] = k;
    if (entries == count) {
        job->fold(job->params, work->values, ascend ? NULL : order, count, false, to.values);
    } else if (job->fold_into) {
        separate_duplicates(work, cols);
        job->fold(job->params, work->values, order, entries, false, to.values);
        job->fold_into(job->params, work->values, work->lists[0], work->lists[1], count - entries,
                       to.values);
    } else {
        for (int64_t k = 0; k < count; k++)
            order[k] |= work->is_first[k] ? 0 : SPB_REPEAT;
        job->fold(job->params, work->values, order, count, false, to.values);
        separate_duplicates(work, cols);
    }
    memcpy(to.cols, cols, entries * sizeof *cols);
    const uint32_t *restrict row_ends = work->ends;
    for (int64_t row = 0; row < rows; row++)
        ends[row] = to.first + (spb_ptr)row_ends[row];
}
