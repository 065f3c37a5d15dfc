/* Tuples whose columns arrive ascending within each row, as in a file sorted by column: count the
 * rows, then put each tuple straight in its place. That pays only where nearby tuples go to few
 * cache lines, as in a banded, a flat or a small matrix. Threads split the tuples, and each counts
 * the window of rows that its own reach. If a row turns out to be out of order, or to have
 * duplicates, the rows are then merged strip by strip. */
#pragma once

#include "cpu/sort/merge.h"

enum {
    CHUNK = 4096,
    /* An output this small stays in cache however it is written. */
    CACHED_BYTES = 4 << 20,
    /* Rows whose counts are turned into places at once, in L1. */
    ROW_TILE = 4096,
};

/* Rows [low, high), counted from 0, each with a count that becomes its next place. */
typedef struct {
    int64_t low, high;
    spb_ptr *next;
} window;

typedef struct {
    const spb_build *job;
    int64_t parts;
    window *windows;
    char *values;
    bool cached, failed, unproven, unsorted;
    spb_ptr *tile_starts;
} direct_job;

/* Whether sampled chunks each touch few groups of neighbouring rows. */
static bool is_local(const spb_build *job) {
    enum { WINDOWS = 8, GROUP_BITS = 3, SLOTS = 4096 };
    int64_t groups = 0, window = SPB_MIN(CHUNK, job->count);
    for (int w = 0; w < WINDOWS; w++) {
        const spb_index *rows = job->rows;
        rows += spb_split(job->count - window, WINDOWS, w);
        uint8_t seen[SLOTS] = {0};
        for (int64_t k = 0; k < window; k++)
            seen[(uint32_t)((spb_offset)rows[k] >> GROUP_BITS) * 0x9E3779B1u >> 20] = 1;
        for (int slot = 0; slot < SLOTS; slot++)
            groups += seen[slot];
    }
    return groups < WINDOWS * window / 4;
}

/* Whether, by a sample, each part keeps to rows of its own, or else fills whole cache lines of
 * each. In a small output, threads that write side by side only pass its lines back and forth. */
static bool parts_keep_apart(const spb_build *job, int64_t parts) {
    enum { SAMPLES = 16, LEAST_RUN = 128 };
    if (job->n_rows * parts <= job->count / LEAST_RUN)
        return true;
    uint64_t rows = 0;
    for (int64_t part = 0, step = job->count / (parts * SAMPLES); part < parts; part++) {
        const spb_index *sample = (const spb_index *)job->rows + part * SAMPLES * step;
        spb_offset low = -1, high = 0;
        for (int s = 0; s < SAMPLES; s++)
            low = SPB_MIN(low, (spb_offset)sample[s * step]),
            high = SPB_MAX(high, (spb_offset)sample[s * step]);
        rows += high - low;
    }
    return rows <= (uint64_t)job->n_rows + job->n_rows / 4;
}

static void find_window(void *context, int64_t part, int worker) {
    direct_job *state = context;
    const spb_build *job = state->job;
    const spb_index *rows = job->rows, base = job->base;
    const int64_t end = spb_split(job->count, state->parts, part + 1);
    spb_offset low = -1, high = 0;
    for (int64_t k = spb_split(job->count, state->parts, part); k < end; k++) {
        low = SPB_MIN(low, distance(rows[k], base));
        high = SPB_MAX(high, distance(rows[k], base));
    }
    if (high >= (uint64_t)job->n_rows)
        RAISE(state->failed);
    else
        state->windows[part] = (window){low, high + 1, NULL};
}

static void count_window(void *context, int64_t part, int worker) {
    const direct_job *state = context;
    const spb_build *job = state->job;
    const window mine = state->windows[part];
    const int64_t begin = spb_split(job->count, state->parts, part);
    memset(mine.next, 0, (mine.high - mine.low) * sizeof(spb_ptr));
    count_rows((const spb_index *)job->rows + begin,
               spb_split(job->count, state->parts, part + 1) - begin, mine.low + job->base,
               mine.next);
}

static void sum_windows(void *context, int64_t tile, int worker) {
    direct_job *state = context;
    const spb_build *job = state->job;
    const int64_t low = tile * ROW_TILE, high = SPB_MIN(low + ROW_TILE, job->n_rows);
    spb_ptr *restrict ends = (spb_ptr *)job->row_ptr + 1, total = 0;
    memset(ends + low, 0, (high - low) * sizeof *ends);
    for (const window *each = state->windows; each < state->windows + state->parts; each++) {
        const window one = *each;
        for (int64_t row = SPB_MAX(low, one.low); row < SPB_MIN(high, one.high); row++)
            ends[row] += one.next[row - one.low], total += one.next[row - one.low];
    }
    state->tile_starts[tile] = total;
}

/* Within a row, the parts' tuples follow each other. */
static void place_windows(void *context, int64_t tile, int worker) {
    direct_job *state = context;
    const int64_t low = tile * ROW_TILE, high = SPB_MIN(low + ROW_TILE, state->job->n_rows);
    spb_ptr *restrict ends = (spb_ptr *)state->job->row_ptr + 1;
    counts_to_places(ends + low, high - low, state->tile_starts[tile]);
    for (const window *each = state->windows; each < state->windows + state->parts; each++) {
        const window one = *each;
        for (int64_t row = SPB_MAX(low, one.low); row < SPB_MIN(high, one.high); row++) {
            spb_ptr count = one.next[row - one.low];
            one.next[row - one.low] = ends[row];
            ends[row] += count;
        }
    }
}

/* Turns the windows' counts into places, and writes the row pointers. */
static bool merge_windows(const spb_handle *handle, direct_job *state) {
    const int64_t tiles = (state->job->n_rows + ROW_TILE - 1) / ROW_TILE;
    if (!(state->tile_starts = malloc(tiles * sizeof(spb_ptr))))
        return false;
    handle->run(state->parts, tiles, sum_windows, state);
    counts_to_places(state->tile_starts, tiles, state->job->base);
    handle->run(state->parts, tiles, place_windows, state);
    free(state->tile_starts);
    return true;
}

/* If all tuples continue strict column order, with their columns in range, the rows need no check
 * afterwards. */
static bool continues_by_column(const spb_build *job, int64_t begin, int64_t end) {
    const spb_index *rows = job->rows, *cols = job->cols;
    begin -= begin > 0;
    return is_by_column(rows + begin, cols + begin, end - begin) && cols[begin] >= job->base &&
           cols[end - 1] - job->base < job->n_cols;
}

static void place_part(void *context, int64_t part, int worker) {
    direct_job *state = context;
    const spb_build *job = state->job;
    const window mine = state->windows[part];
    const int64_t stop = spb_split(job->count, state->parts, part + 1), base = job->base;
    const tuples out = {NULL, job->col_idx, state->values};
    int64_t k = spb_split(job->count, state->parts, part);
    column_reader reader;
    seek_columns(job, &reader, k);
    for (int64_t end; k < stop; k = end) {
        end = SPB_MIN(k + COLUMN_PIECE, stop);
        const tuples in = {(spb_index *)job->rows + k,
                           (spb_index *)read_columns(job, &reader, k, end),
                           (char *)job->values + k * job->source_bytes};
        if (!job->col_ptr && !RAISED(state->unproven) && !continues_by_column(job, k, end))
            RAISE(state->unproven);
        if (state->cached)
            WITH_VALUE_BYTES(job->source_bytes, place_tuples, in, end - k, mine.low + base,
                             mine.next, out, base, false);
        else
            WITH_VALUE_BYTES(job->source_bytes, place_tuples, in, end - k, mine.low + base,
                             mine.next, out, base, true);
    }
}

/* The duplicates in rows [row, last), or -1 if their columns descend or are out of range.
 * Neighbours are compared throughout, and those across the start of a row are then taken back. */
static int64_t inspect_rows(const spb_build *job, int64_t row, int64_t last) {
    const spb_index *col_idx = job->col_idx, base = job->base;
    const spb_ptr *row_ptr = job->row_ptr;
    const int64_t begin = row_ptr[row] - base, end = row_ptr[last] - base;
    if (begin == end)
        return 0;
    spb_offset widest = distance(col_idx[begin], base);
    spb_ptr descents = 0, ties = 0;
    for (int64_t k = begin + 1; k < end;) {
        for (int64_t stop = SPB_MIN(k + CHUNK, end); k < stop; k++) {
            descents += col_idx[k] < col_idx[k - 1], ties += col_idx[k] == col_idx[k - 1];
            widest = SPB_MAX(widest, distance(col_idx[k], base));
        }
        for (; row_ptr[row + 1] - base < k; row++) {
            const int64_t at = SPB_MAX(row_ptr[row + 1] - base, begin + 1);
            const bool filled = row_ptr[row + 1] != row_ptr[row];
            descents -= filled & (col_idx[at] < col_idx[at - 1]);
            ties -= filled & (col_idx[at] == col_idx[at - 1]);
        }
    }
    return descents || widest >= (uint64_t)job->n_cols ? -1 : ties;
}

typedef struct {
    int64_t row, tuple;
} strip_start;

typedef struct {
    merger merger;
    const char *values;
    strip_start *starts; /* which are noted before any task rewrites a row pointer */
} placed_job;

static void merge_placed_strip(void *context, int64_t task, int worker) {
    placed_job *state = context;
    const spb_build *job = state->merger.job;
    const strip_start start = state->starts[task], end = state->starts[task + 1];
    const int64_t count = end.tuple - start.tuple, rows = end.row - start.row;
    const strip *work = strip_for(&state->merger, task, worker, count, rows);
    if (!work)
        return;
    spb_ptr *ends = (spb_ptr *)job->row_ptr + start.row + 1;
    for (int64_t row = 0; row < rows; row++)
        work->ends[row] = (uint32_t)(ends[row] - job->base - start.tuple);
    memcpy(work->cols, (spb_index *)job->col_idx + start.tuple, count * sizeof(spb_index));
    memcpy(work->values, state->values + start.tuple * job->source_bytes,
           count * job->source_bytes);
    merge_strip(&state->merger, task, worker, ends);
}

/* Sorts and merges tuples that lie in the output, grouped by row. */
static bool merge_placed(const spb_handle *handle, const spb_build *job, const char *values) {
    const spb_ptr *row_ptr = job->row_ptr;
    const int64_t tasks = (job->count + job->n_rows) / (4 * CHUNK) + 1;
    placed_job state = {{.job = job}, values, malloc((tasks + 1) * sizeof(strip_start))};
    for (int64_t task = 0; state.starts && task <= tasks; task++) {
        const int64_t row = share_of_rows(row_ptr, job->n_rows, tasks, task);
        state.starts[task] = (strip_start){row, row_ptr[row] - job->base};
    }
    const bool done =
        state.starts && !run_merger(handle, &state.merger, tasks, merge_placed_strip, &state);
    free(state.starts);
    return done;
}

static void finish_rows(void *context, int64_t part, int worker) {
    direct_job *state = context;
    const spb_build *job = state->job;
    const spb_ptr *row_ptr = job->row_ptr;
    const int64_t first = share_of_rows(row_ptr, job->n_rows, state->parts, part);
    const int64_t last = share_of_rows(row_ptr, job->n_rows, state->parts, part + 1);
    const int64_t begin = row_ptr[first] - job->base;
    const int64_t duplicates = state->unproven ? inspect_rows(job, first, last) : 0;
    if (duplicates < 0 || (duplicates && !job->keeps_duplicates))
        RAISE(state->unsorted);
    else if (job->casts)
        job->fold(job->params, state->values + begin * job->source_bytes, NULL,
                  row_ptr[last] - row_ptr[first], false,
                  (char *)job->result + begin * job->target_bytes);
}

/* Gives each window its next places, and the row pointers their values. Returns the memory of the
 * windows, which is the row pointers' own where one thread does it all. */
static spb_ptr *prepare_windows(const spb_handle *handle, direct_job *state) {
    const spb_build *job = state->job;
    int64_t rows = 0;
    for (int64_t part = 0; state->parts > 1 && part < state->parts; part++)
        rows += state->windows[part].high - state->windows[part].low;
    if (state->parts > 1 && rows > job->n_rows + job->count / 4)
        return NULL;
    if (state->parts == 1) {
        state->windows[0] = (window){0, job->n_rows, (spb_ptr *)job->row_ptr + 1};
        count_window(state, 0, 0);
        counts_to_places(state->windows[0].next, job->n_rows, job->base);
        return job->row_ptr;
    }
    spb_ptr *memory = allocate(rows * sizeof *memory + state->parts * SPB_LINE), *next = memory;
    if (!memory)
        return NULL;
    for (window *each = state->windows; each < state->windows + state->parts; each++) {
        each->next = next;
        next += whole_lines((each->high - each->low) * sizeof *next) / sizeof *next;
    }
    handle->run(state->parts, state->parts, count_window, state);
    if (merge_windows(handle, state))
        return memory;
    free(memory);
    return NULL;
}

/* Returns false if this way does not suit the tuples, or they are not all in range. */
static bool scatter_directly(const spb_handle *handle, const spb_build *job) {
    window windows[SPB_MAX_THREADS];
    direct_job state = {
        .job = job, .windows = windows, .parts = tuple_workers(handle, job, job->count)};
    state.cached = job->count * (sizeof(spb_index) + job->source_bytes) <= CACHED_BYTES;
    if (!state.cached && !is_local(job))
        return false;
    if (state.cached && state.parts > 1 && !parts_keep_apart(job, state.parts))
        state.parts = 1;
    if (state.parts > 1 || !job->col_ptr)
        handle->run(state.parts, state.parts, find_window, &state);
    spb_ptr *memory = state.failed ? NULL : prepare_windows(handle, &state);
    if (!memory)
        return false;
    *(spb_ptr *)job->row_ptr = job->base;
    state.values = job->casts ? allocate(job->count * job->source_bytes) : job->result;
    state.failed = !state.values;
    if (state.values)
        handle->run(state.parts, state.parts, place_part, &state);
    if (state.values && (state.unproven || job->casts))
        handle->run(state.parts, state.parts, finish_rows, &state);
    if (state.unsorted)
        state.failed = !merge_placed(handle, job, state.values);
    if (memory != job->row_ptr)
        free(memory);
    if (job->casts)
        free(state.values);
    return !state.failed;
}
