/* Tuples whose columns arrive ascending within each row, as in a file sorted by column: count the
 * rows, then put each tuple straight in its place. That pays only where nearby tuples go to few
 * cache lines, as in a banded or a small matrix. Each thread owns a range of rows, and reads only
 * the chunks of input that reach into it. */
#pragma once

#include "cpu/sort/tuples.h"

enum {
    CHUNK = 4096,
    /* An output this small stays in cache however it is written. */
    CACHED_BYTES = 2 << 20,
};

typedef struct {
    spb_offset low, high;
} row_range;

typedef struct {
    const spb_build *job;
    int64_t parts, chunks;
    row_range *reach; /* of each chunk */
    int64_t *first;   /* entry of each part */
    char *values;
    bool failed, unproven;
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

static void measure_chunks(void *context, int64_t part, int worker) {
    direct_job *state = context;
    const spb_build *job = state->job;
    const spb_index *rows = job->rows, base = job->base;
    int64_t last = spb_split(state->chunks, state->parts, part + 1);
    for (int64_t chunk = spb_split(state->chunks, state->parts, part); chunk < last; chunk++) {
        spb_offset low = -1, high = 0;
        for (int64_t k = chunk * CHUNK, end = SPB_MIN(k + CHUNK, job->count); k < end; k++) {
            low = SPB_MIN(low, distance(rows[k], base));
            high = SPB_MAX(high, distance(rows[k], base));
        }
        state->reach[chunk] = (row_range){low, high};
        if (high >= (uint64_t)job->n_rows)
            RAISE(state->failed);
    }
}

/* Rows [low, high) of a part. */
SPB_INLINE row_range rows_of(const direct_job *state, int64_t part) {
    int64_t n_rows = state->job->n_rows;
    return (row_range){spb_split(n_rows, state->parts, part),
                       spb_split(n_rows, state->parts, part + 1)};
}

SPB_INLINE bool reaches(row_range chunk, row_range part) {
    return chunk.high >= part.low && chunk.low < part.high;
}

static void count_rows(void *context, int64_t part, int worker) {
    direct_job *state = context;
    const spb_build *job = state->job;
    const row_range mine = rows_of(state, part);
    const spb_index *rows = job->rows, low = mine.low + job->base;
    const spb_offset span = mine.high - mine.low;
    spb_ptr *counts = (spb_ptr *)job->row_ptr + mine.low + 1;
    memset(counts, 0, span * sizeof *counts);
    int64_t total = 0;
    for (int64_t chunk = 0; chunk < state->chunks; chunk++) {
        if (!reaches(state->reach[chunk], mine))
            continue;
#pragma GCC unroll 4
        for (int64_t k = chunk * CHUNK, end = SPB_MIN(k + CHUNK, job->count); k < end; k++) {
            if (distance(rows[k], low) < span)
                counts[distance(rows[k], low)]++;
        }
    }
    for (spb_offset row = 0; row < span; row++)
        total += counts[row];
    state->first[part + 1] = total;
}

/* Whether a chunk continues strict column order, with its columns in range. If all do, the rows
 * need no check afterwards. */
static bool is_by_column(const spb_build *job, int64_t chunk) {
    const spb_index *rows = job->rows, *cols = job->cols;
    const int64_t begin = chunk * CHUNK, end = SPB_MIN(begin + CHUNK, job->count);
    spb_index disorder = 0;
    for (int64_t k = SPB_MAX(begin, 1); k < end; k++)
        disorder |= !ascends(cols[k - 1], rows[k - 1], cols[k], rows[k]);
    return !disorder && cols[begin] >= job->base && cols[end - 1] - job->base < job->n_cols;
}

SPB_INLINE void place_chunk(const direct_job *state, int64_t chunk, row_range mine, size_t bytes) {
    const spb_build *job = state->job;
    const spb_index *rows = job->rows, *cols = job->cols, low = mine.low + job->base;
    const char *values = job->values;
    spb_ptr *next = (spb_ptr *)job->row_ptr + mine.low + 1;
    spb_index *col_idx = job->col_idx;
    char *placed = state->values;
    for (int64_t k = chunk * CHUNK, end = SPB_MIN(k + CHUNK, job->count); k < end; k++) {
        spb_offset row = distance(rows[k], low);
        if (row < mine.high - mine.low) {
            int64_t at = next[row]++;
            col_idx[at] = cols[k];
            memcpy(placed + at * bytes, values + k * bytes, bytes);
            __builtin_prefetch(placed + at * bytes + 4 * SPB_LINE, 1);
            __builtin_prefetch((char *)(col_idx + at) + 2 * SPB_LINE, 1);
        }
    }
}

/* Whether entries [begin, end), the rows `mine`, have ascending columns that are in range: each
 * descent must be at the start of a row. */
static bool rows_ascend(const spb_build *job, row_range mine, int64_t begin, int64_t end) {
    const spb_index *col_idx = job->col_idx, base = job->base;
    const spb_ptr *ends = (spb_ptr *)job->row_ptr + 1;
    if (begin == end)
        return true;
    spb_offset widest = distance(col_idx[begin], base);
    spb_ptr descents = 0;
    for (int64_t k = begin + 1, row = mine.low, start = begin; k < end;) {
        for (int64_t stop = SPB_MIN(k + CHUNK, end); k < stop; k++) {
            descents += col_idx[k] <= col_idx[k - 1];
            widest = SPB_MAX(widest, distance(col_idx[k], base));
        }
        for (; ends[row] < k; start = ends[row++]) {
            int64_t at = SPB_MAX(ends[row], begin + 1);
            descents -= (ends[row] != start) & (col_idx[at] <= col_idx[at - 1]);
        }
    }
    return descents == 0 && widest < (uint64_t)job->n_cols;
}

static void place_rows(void *context, int64_t part, int worker) {
    direct_job *state = context;
    const spb_build *job = state->job;
    const row_range mine = rows_of(state, part);
    /* Each row's start goes one place up, where the scatter advances it to the row's end. */
    spb_ptr *next = (spb_ptr *)job->row_ptr + 1, start = (spb_ptr)state->first[part];
#pragma GCC unroll 4
    for (spb_offset row = mine.low; row < mine.high; row++) {
        spb_ptr length = next[row];
        next[row] = start;
        start += length;
    }
    for (int64_t chunk = 0; chunk < state->chunks; chunk++) {
        if (!reaches(state->reach[chunk], mine))
            continue;
        WITH_VALUE_BYTES(job->source_bytes, place_chunk, state, chunk, mine);
        if (!RAISED(state->unproven) && !is_by_column(job, chunk))
            RAISE(state->unproven);
    }
}

static void finish_rows(void *context, int64_t part, int worker) {
    direct_job *state = context;
    const spb_build *job = state->job;
    const row_range mine = rows_of(state, part);
    const int64_t begin = state->first[part], end = state->first[part + 1];
    if (state->unproven && !rows_ascend(job, mine, begin, end)) {
        RAISE(state->failed);
        return;
    }
    spb_ptr *ends = (spb_ptr *)job->row_ptr + 1;
    for (spb_offset row = job->base ? mine.low : mine.high; row < mine.high; row++)
        ends[row]++;
    if (job->casts)
        job->fold(job->params, state->values + begin * job->source_bytes, NULL, end - begin, false,
                  (char *)job->result + begin * job->target_bytes);
}

static bool run_direct(const spb_handle *handle, direct_job *state, bool cached) {
    handle->run(state->parts, state->parts, measure_chunks, state);
    if (state->failed)
        return false;
    int64_t reads = 0;
    for (int64_t part = 0; part < state->parts; part++) {
        row_range mine = rows_of(state, part);
        for (int64_t chunk = 0; chunk < state->chunks; chunk++)
            reads += reaches(state->reach[chunk], mine);
    }
    /* Threads that must pick their tuples out of shared chunks gain nothing. */
    if (2 * reads > 3 * state->chunks + 2 * state->parts) {
        if (!cached && state->parts > 2)
            return false;
        state->parts = 1;
    }
    handle->run(state->parts, state->parts, count_rows, state);
    state->first[0] = 0;
    for (int64_t part = 0; part < state->parts; part++)
        state->first[part + 1] += state->first[part];
    handle->run(state->parts, state->parts, place_rows, state);
    handle->run(state->parts, state->parts, finish_rows, state);
    *(spb_ptr *)state->job->row_ptr = state->job->base;
    return !state->failed;
}

/* Returns false if this way does not suit the tuples, or they are not all in range. */
static bool scatter_directly(const spb_handle *handle, const spb_build *job) {
    bool cached = job->count * (sizeof(spb_index) + job->source_bytes) <= CACHED_BYTES;
    if (!cached && !is_local(job))
        return false;
    int64_t first[SPB_MAX_THREADS + 1];
    direct_job state = {.job = job, .first = first};
    state.parts = tuple_workers(handle, job, job->count);
    state.chunks = (job->count + CHUNK - 1) / CHUNK;
    state.reach = malloc(state.chunks * sizeof *state.reach);
    state.values = job->casts ? allocate(job->count * job->source_bytes) : job->result;
    bool done = state.reach && state.values && run_direct(handle, &state, cached);
    free(state.reach);
    if (job->casts)
        free(state.values);
    return done;
}
