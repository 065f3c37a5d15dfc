/* Finds runs: tuples of one row that follow each other at a fixed stride. An element matrix gives a
 * run for each of its rows. The stride is 1 if it is stored by rows, and its side if by columns. */
#pragma once

#include "cpu/sort/keys.h"
#include "cpu/sort/tuples.h"
#include "cpu/sorting.h"

enum {
    /* Fewer tuples sort in cache anyway, and the sample would not pay. */
    LEAST_FOR_RUNS = 1 << 17,
    /* The side of the largest element matrix that is recognised when it is stored by columns. */
    LARGEST_STRIDE = 96,
    /* No run crosses from one chunk of tuples into the next. */
    RUN_CHUNK = 1 << 14,
    /* Runs pay only if they have this many tuples for every two runs. */
    TUPLES_IN_TWO_RUNS = 5,
};

/* The runs of each row, in input order. Row pointers and starts count from the job's base. */
typedef struct {
    int stride;
    spb_ptr *row_ptr;
    spb_index *starts;
    uint16_t *lengths;
} row_runs;

/* The stride at which sampled tuples repeat their rows most often, or 0 if they seldom do. */
static int sample_stride(const spb_build *job) {
    enum { WINDOWS = 8, WINDOW = 256, SAMPLES = WINDOWS * WINDOW };
    if (job->count < LEAST_FOR_RUNS || job->count >= INT32_MAX || job->n_rows > job->count)
        return 0;
    int repeats[LARGEST_STRIDE + 1] = {0}, by_column = 0, best = 1;
    for (int w = 0; w < WINDOWS; w++) {
        const int64_t first = spb_split(job->count - WINDOW - LARGEST_STRIDE, WINDOWS - 1, w);
        const spb_index *rows = (const spb_index *)job->rows + first;
        by_column += is_by_column(rows, (const spb_index *)job->cols + first, WINDOW);
        for (int stride = 1; stride <= LARGEST_STRIDE; stride++) {
            int found = 0;
            for (int k = 0; k < WINDOW; k++)
                found += rows[k] == rows[k + stride];
            repeats[stride] += found;
        }
    }
    for (int stride = 2; stride <= LARGEST_STRIDE; stride++)
        best = repeats[stride] > repeats[best] ? stride : best;
    const bool long_enough = (SAMPLES - repeats[best]) * TUPLES_IN_TWO_RUNS <= 2 * SAMPLES;
    return long_enough && by_column < WINDOWS ? best : 0;
}

typedef struct {
    const spb_build *job;
    int stride;
    int64_t *firsts; /* For each chunk, its number of runs, and then the place of its first. */
    uint64_t *marks; /* a bit for each tuple that starts a run */
    spb_index *rows, *starts;
    uint16_t *lengths;
} runs_job;

static void mark_runs(void *context, int64_t chunk, int worker) {
    const runs_job *state = context;
    const int64_t begin = chunk * RUN_CHUNK;
    const int count = (int)SPB_MIN(RUN_CHUNK, state->job->count - begin), stride = state->stride;
    const spb_index *rows = (const spb_index *)state->job->rows + begin;
    int found = 0;
    for (int k = 0; k < count; k += 64) {
        uint8_t differs[64];
        for (int at = 0; at < 64 * (int)sizeof *rows; at += SPB_LINE)
            spb_prefetch_stream((const char *)(rows + k + 512) + at);
        if (k >= stride && k + 64 <= count) {
            for (int l = 0; l < 64; l++)
                differs[l] = rows[k + l] != rows[k + l - stride];
        } else {
            for (int at = k; at < k + 64; at++)
                differs[at - k] = at < count && (at < stride || rows[at] != rows[at - stride]);
        }
        found += __builtin_popcountll(state->marks[(begin + k) / 64] = bits_of(differs));
    }
    state->firsts[chunk] = found;
}

/* A run ends where the next one in its lane starts. Tuple k is in the lane k % stride. */
static void measure_runs(const uint16_t *starts, int found, int count, int stride,
                         uint16_t *lengths) {
    if (stride == 1) {
        for (int r = 0; r < found - 1; r++)
            lengths[r] = starts[r + 1] - starts[r];
        lengths[found - 1] = (uint16_t)(count - starts[found - 1]);
        return;
    }
    const uint64_t reciprocal = UINT32_MAX / stride + 1; /* exact for numbers of 16 bits */
    int next_step[LARGEST_STRIDE];
    for (int lane = 0; lane < stride; lane++)
        next_step[lane] = (count - lane + stride - 1) / stride;
    for (int r = found - 1; r >= 0; r--) {
        const int step = (int)(starts[r] * reciprocal >> 32), lane = starts[r] - step * stride;
        lengths[r] = (uint16_t)(next_step[lane] - step);
        next_step[lane] = step;
    }
}

static void list_runs(void *context, int64_t chunk, int worker) {
    runs_job *state = context;
    const spb_build *job = state->job;
    const int64_t begin = chunk * RUN_CHUNK;
    const int count = (int)SPB_MIN(RUN_CHUNK, job->count - begin);
    const spb_index *rows = (const spb_index *)job->rows + begin;
    uint16_t starts[RUN_CHUNK];
    const int64_t first = state->firsts[chunk];
    int found = 0;
    for (int k = 0; k < count; k += 64) {
        for (uint64_t bits = state->marks[(begin + k) / 64]; bits; bits &= bits - 1)
            starts[found++] = (uint16_t)(k + __builtin_ctzll(bits));
    }
    if (found)
        measure_runs(starts, found, count, state->stride, state->lengths + first);
    spb_index *restrict run_rows = state->rows + first, *restrict run_starts =
                                                            state->starts + first;
    const spb_index origin = (spb_index)(begin + job->base);
    for (int r = 0; r < found; r++)
        run_rows[r] = rows[starts[r]], run_starts[r] = origin + starts[r];
}

static void free_runs(row_runs *runs) {
    free(runs->row_ptr), free(runs->starts), free(runs->lengths);
}

/* The runs are themselves tuples in column order: a row, a start and a length. So the sort groups
 * them. Returns false if the runs are too short, or a row is out of range. */
static bool group_runs(const spb_handle *handle, const spb_build *job, row_runs *runs) {
    const int64_t chunks = (job->count + RUN_CHUNK - 1) / RUN_CHUNK;
    const int workers = tuple_workers(handle, job, job->count);
    runs_job state = {.job = job, .stride = runs->stride};
    if (!(state.firsts = allocate(chunks * (sizeof(int64_t) + RUN_CHUNK / 8))))
        return false;
    state.marks = (uint64_t *)state.firsts + chunks;
    handle->run(workers, chunks, mark_runs, &state);
    int64_t count = 0;
    for (int64_t chunk = 0, found; chunk < chunks; chunk++, count += found)
        found = state.firsts[chunk], state.firsts[chunk] = count;
    if (count <= job->count * 2 / TUPLES_IN_TWO_RUNS) {
        state.rows = allocate(count * sizeof *state.rows);
        state.starts = allocate(count * sizeof *state.starts);
        state.lengths = allocate(count * sizeof *state.lengths);
    }
    bool done = state.rows && state.starts && state.lengths;
    if (done) {
        handle->run(workers, chunks, list_runs, &state);
        const spb_build sorting = {
            .rows = state.rows,
            .cols = state.starts,
            .values = state.lengths,
            .count = count,
            .n_rows = job->n_rows,
            .n_cols = job->count,
            .base = job->base,
            .row_ptr = runs->row_ptr = allocate((job->n_rows + 1) * sizeof *runs->row_ptr),
            .col_idx = runs->starts = allocate(count * sizeof *runs->starts),
            .result = runs->lengths = allocate(count * sizeof *runs->lengths),
        };
        done = runs->row_ptr && runs->starts && runs->lengths &&
               !sort_moving(handle, sorting, sizeof *runs->lengths);
    }
    free(state.firsts), free(state.rows), free(state.starts), free(state.lengths);
    return done;
}
