/* Tuples in column order whose columns are long, as in a count matrix or a transposition of long
 * rows. A direct scatter would write to every row at once. Here each column keeps a cursor, and
 * the tuples of one band of rows are placed before those of the next, so that the lines which are
 * being written stay in cache. Threads split the tuples. */
#pragma once

#include "cpu/sort/direct.h"

enum {
    /* The rows of a band. Each has two lines that it is filling, and two that it will fill next. */
    NARROW_BAND = 256,
    WIDE_BAND = 4096,
    /* A band is widened until a column has this many tuples in it, and must have the least. */
    TUPLES_IN_BAND = 48,
    LEAST_IN_BAND = 6,
    CURSORS_AHEAD = 4,
};

/* What is left of one column, within one thread's tuples. */
typedef struct {
    int64_t next, end;
    spb_index col;
} cursor;

typedef struct {
    direct_job direct;
    int64_t band, first_col, cols;
    cursor *cursors; /* A part has those from its first column's number plus its own, on. */
    int64_t first_cursor[SPB_MAX_THREADS], cursor_count[SPB_MAX_THREADS];
} bands_job;

/* Where the column of tuple k ends, up to `stop`. */
static int64_t column_end(const spb_build *job, int64_t k, int64_t stop) {
    enum { GROUP = 64 };
    const spb_index *cols = job->cols, col = cols[k];
    for (; k + GROUP <= stop; k += GROUP) {
        spb_index differs = 0;
        for (int at = 0; at < GROUP * (int)sizeof *cols; at += SPB_LINE)
            spb_prefetch_stream((const char *)(cols + k + 512) + at);
        for (int g = 0; g < GROUP; g++)
            differs |= cols[k + g] ^ col;
        if (differs)
            break;
    }
    while (k < stop && cols[k] == col)
        k++;
    return k;
}

/* Counts the rows of tuples [begin, end), unless they fail to ascend or are out of range. */
static bool count_column(const spb_build *job, int64_t begin, int64_t end, spb_ptr *counts) {
    enum { PIECE = 256 };
    const spb_index *rows = job->rows;
    for (int64_t k = begin, stop; k < end; k = stop) {
        stop = SPB_MIN(k + PIECE, end);
        spb_index descends = 0;
        for (int64_t at = 0; at < (stop - k) * (int64_t)sizeof *rows; at += SPB_LINE)
            spb_prefetch_stream((const char *)(rows + k + 2 * PIECE) + at);
        for (int64_t at = SPB_MAX(k, begin + 1); at < stop; at++)
            descends |= rows[at] <= rows[at - 1];
        if (descends || rows[k] < job->base || rows[stop - 1] - job->base >= job->n_rows)
            return false;
        count_rows(rows + k, stop - k, job->base, counts);
    }
    return true;
}

static int64_t column_at(const spb_build *job, int64_t k) {
    return job->col_ptr ? row_holding(pointers_of(job), k) + job->base
                        : ((const spb_index *)job->cols)[k];
}

/* Checks and counts a part's tuples, and sets a cursor at the start of each of its columns. */
static void survey_part(void *context, int64_t part, int worker) {
    bands_job *state = context;
    const spb_build *job = state->direct.job;
    const spb_index *rows = job->rows, *cols = job->cols;
    const int64_t stop = spb_split(job->count, state->direct.parts, part + 1);
    int64_t k = spb_split(job->count, state->direct.parts, part), count = 0;
    const int64_t last_col = column_at(job, stop - 1);
    spb_ptr *counts = memset(state->direct.windows[part].next, 0, job->n_rows * sizeof *counts);
    cursor *cursors = state->cursors + state->first_cursor[part];
    if (cols && k > 0 && !ascends(cols[k - 1], rows[k - 1], cols[k], rows[k]))
        RAISE(state->direct.failed);
    for (int64_t col = column_at(job, k) - 1, end; k < stop; k = end) {
        const int64_t previous = col;
        col = cols ? cols[k] : col + 1;
        if (col <= previous || col > last_col || RAISED(state->direct.failed))
            break;
        end = cols
                  ? column_end(job, k, stop)
                  : SPB_MIN(((const spb_ptr *)job->col_ptr)[col - job->base + 1] - job->base, stop);
        if (!count_column(job, k, end, counts))
            break;
        cursors[count] = (cursor){k, end, (spb_index)col};
        count += end > k;
    }
    if (k < stop)
        RAISE(state->direct.failed);
    state->cursor_count[part] = count;
}

SPB_INLINE void place_in_band(const spb_build *job, spb_ptr *next, int64_t k, int group,
                              spb_index col, size_t bytes) {
    spb_index *out_cols = job->col_idx;
    char *out = job->result;
    int64_t at[4];
    for (int g = 0; g < group; g++)
        at[g] = distance(((const spb_index *)job->rows)[k + g], job->base);
    for (int g = 0; g < group; g++)
        at[g] = next[at[g]]++ - job->base;
#pragma GCC unroll 4
    for (int g = 0; g < group; g++) {
        out_cols[at[g]] = col;
        memcpy(out + at[g] * bytes, (const char *)job->values + (k + g) * bytes, bytes);
        spb_prefetch_stream(out + at[g] * bytes + SPB_LINE);
        spb_prefetch_stream((char *)(out_cols + at[g]) + SPB_LINE);
    }
}

SPB_INLINE void place_bands(const bands_job *state, int64_t part, size_t bytes) {
    const spb_build copy = *state->direct.job, *job = &copy; /* which no store can alias */
    const spb_index *rows = job->rows;
    spb_ptr *next = state->direct.windows[part].next;
    cursor *cursors = state->cursors + state->first_cursor[part];
    const int64_t count = state->cursor_count[part];
    for (int64_t low = 0; low < job->n_rows; low += state->band) {
        const int64_t high = low + state->band + job->base;
        for (int64_t c = 0, taken = 0; c < count; c++) {
            /* A column a little further on is likely to have as many in the band as the last. */
            const int64_t ahead = cursors[SPB_MIN(c + CURSORS_AHEAD, count - 1)].next;
            const int64_t expected = SPB_MIN(taken, 4 * TUPLES_IN_BAND) + 8;
            for (size_t at = 0; at < expected * sizeof *rows; at += SPB_LINE)
                spb_prefetch_stream((const char *)(rows + ahead) + at);
            for (size_t at = 0; at < expected * bytes; at += SPB_LINE)
                spb_prefetch_stream((const char *)job->values + ahead * bytes + at);
            const cursor column = cursors[c];
            int64_t k = column.next;
            for (; k + 4 <= column.end && rows[k + 3] < high; k += 4)
                place_in_band(job, next, k, 4, column.col, bytes);
            for (; k < column.end && rows[k] < high; k++)
                place_in_band(job, next, k, 1, column.col, bytes);
            taken = k - column.next;
            cursors[c].next = k;
        }
    }
}

static void place_bands_of_part(void *context, int64_t part, int worker) {
    const bands_job *state = context;
    WITH_VALUE_BYTES(state->direct.job->source_bytes, place_bands, state, part);
}

static void touch_output(void *context, int64_t part, int worker) {
    const direct_job *state = context;
    const spb_build *job = state->job;
    touch(job->col_idx, job->count * sizeof(spb_index), state->parts, part);
    touch(job->result, job->count * job->source_bytes, state->parts, part);
}

/* Chooses the band, and gives each part room for its cursors. False if bands do not suit. */
static bool plan_bands(const spb_build *job, bands_job *state) {
    int64_t col = state->first_col = column_at(job, 0);
    const int64_t last_col = column_at(job, job->count - 1);
    if (col < job->base || last_col < col || last_col - job->base >= job->n_cols)
        return false;
    state->cols = last_col - col + 1;
    const int64_t length = job->count / state->cols;
    state->band = NARROW_BAND;
    while (state->band < WIDE_BAND && length * state->band / TUPLES_IN_BAND < job->n_rows)
        state->band *= 2;
    if (job->n_rows <= state->band || length * state->band / LEAST_IN_BAND < job->n_rows)
        return false;
    /* Every part has a count for each row, and these must stay few beside the tuples. */
    const int64_t parts = SPB_MIN(state->direct.parts, 1 + job->count / (4 * job->n_rows));
    for (int64_t part = 0; part < parts; part++) {
        const int64_t low = column_at(job, spb_split(job->count, parts, part));
        const int64_t high = column_at(job, spb_split(job->count, parts, part + 1) - 1);
        if (low < col || high < low || high > last_col)
            return false;
        state->first_cursor[part] = low - state->first_col + part;
        col = high;
    }
    state->direct.parts = parts;
    return true;
}

/* Returns false if this way does not suit the tuples, or they are not all in range. */
static bool scatter_in_bands(const spb_handle *handle, const spb_build *job) {
    if (job->casts || job->count * (sizeof(spb_index) + job->source_bytes) <= CACHED_BYTES)
        return false;
    window windows[SPB_MAX_THREADS];
    bands_job state = {.direct = {.job = job,
                                  .parts = tuple_workers(handle, job, job->count),
                                  .windows = windows}};
    if (!plan_bands(job, &state))
        return false;
    const int parts = (int)state.direct.parts;
    const size_t counts_bytes = whole_lines(job->n_rows * sizeof(spb_ptr));
    char *memory = allocate(parts * counts_bytes + (state.cols + parts) * sizeof(cursor));
    if (!memory)
        return false;
    for (int part = 0; part < parts; part++)
        windows[part] = (window){0, job->n_rows, (spb_ptr *)(memory + part * counts_bytes)};
    state.cursors = (cursor *)(memory + parts * counts_bytes);
    handle->run(parts, parts, survey_part, &state);
    state.direct.failed = state.direct.failed || !merge_windows(handle, &state.direct);
    if (!state.direct.failed) {
        *(spb_ptr *)job->row_ptr = job->base;
        if (parts > 1)
            handle->run(parts, parts, touch_output, &state.direct);
        handle->run(parts, parts, place_bands_of_part, &state);
    }
    free(memory);
    return !state.direct.failed;
}
