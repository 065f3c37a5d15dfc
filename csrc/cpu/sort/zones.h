/* Tuples whose neighbours in the input lie in nearby rows, as in an assembly of elements, or in
 * many sweeps over the rows. A map notes the least and the greatest row of each block of tuples.
 * Each strip of rows then collects its own from the blocks that reach into it, in input order.
 * The map tells beforehand how often that reads each block. */
#pragma once

#include "cpu/sort/merge.h"

enum {
    BLOCK = 128,
    /* The tuples of a strip, whose work space stays in L2. */
    STRIP = 1 << 14,
    BLOCKS_IN_TASK = 1024,
};

/* The rows of a block, counted from 0, and then the strips that these lie in. */
typedef struct {
    uint32_t low, high;
} zone;

typedef struct {
    merger merger;
    int64_t blocks, strips, strip_size;
    zone *zones;
    uint32_t *samples;   /* the row of one tuple in each block */
    uint32_t *first_row; /* of each strip */
    uint32_t *list_ends; /* where each strip's blocks end in `lists`. list_ends[-1] is 0 */
    uint32_t *lists;
} zones_job;

/* Returns false if a row is out of range. */
SPB_INLINE bool find_zone(const spb_build *job, int64_t first, int64_t count, zone *found) {
    const spb_index *rows = (const spb_index *)job->rows + first, base = job->base;
    spb_offset low = -1, high = 0;
    for (int64_t k = 0; k < count; k++)
        low = SPB_MIN(low, distance(rows[k], base)), high = SPB_MAX(high, distance(rows[k], base));
    *found = (zone){(uint32_t)low, (uint32_t)high};
    return high < (uint64_t)job->n_rows;
}

/* How often a block would be read, by a sample. This spares scattered tuples the whole map. */
static double expected_visits(const spb_build *job, int most_visits) {
    enum { SAMPLES = 64 };
    const double strips_per_row = (double)job->count / STRIP / (double)job->n_rows;
    double visits = 0;
    for (int s = 0; s < SAMPLES; s++) {
        zone found;
        /* Steps of the golden ratio keep in time with no pattern of the input. */
        const uint64_t share = (uint32_t)((s + 1) * 0x9E3779B9u);
        find_zone(job, share * (job->count - BLOCK) >> 32, BLOCK, &found);
        visits += SPB_MIN((found.high - found.low) * strips_per_row, 4 * most_visits);
    }
    return 1 + visits / SAMPLES;
}

static void map_blocks(void *context, int64_t task, int worker) {
    zones_job *state = context;
    const spb_build copy = *state->merger.job, *job = &copy;
    const spb_index *rows = job->rows;
    bool valid = true;
    const int64_t stop = SPB_MIN((task + 1) * BLOCKS_IN_TASK, state->blocks);
    for (int64_t block = task * BLOCKS_IN_TASK; block < stop; block++) {
        const int64_t first = block * BLOCK, count = SPB_MIN(BLOCK, job->count - first);
        for (size_t at = 0; at < BLOCK * sizeof *rows; at += SPB_LINE)
            spb_prefetch_stream((const char *)(rows + first) + 4096 + at);
        valid &= count == BLOCK ? find_zone(job, first, BLOCK, &state->zones[block])
                                : find_zone(job, first, count, &state->zones[block]);
        state->samples[block] =
            (uint32_t)distance(rows[first + SPB_MIN(block % BLOCK, count - 1)], job->base);
    }
    if (!valid)
        RAISE(state->merger.invalid);
}

/* Groups bins of rows into strips, by the samples that fall into them. `bins` then has the strip of
 * each. Returns false if a strip would be too large. */
static bool cut_strips(zones_job *state, uint32_t *bins, int64_t bin_count, int shift) {
    for (int64_t block = 0; block < state->blocks; block++)
        bins[state->samples[block] >> shift]++;
    for (int64_t bin = 0, work = state->strip_size; bin < bin_count; bin++) {
        const int64_t own = (int64_t)bins[bin] * BLOCK + (1ll << shift) / 4;
        if (own > LARGEST_STRIP)
            return false;
        if (work + own / 2 >= state->strip_size)
            state->first_row[state->strips++] = (uint32_t)(bin << shift), work = 0;
        work += own;
        bins[bin] = (uint32_t)state->strips - 1;
    }
    state->first_row[state->strips] = (uint32_t)state->merger.job->n_rows;
    return true;
}

/* Lists the blocks of each strip. Returns false if there are too many. */
static bool list_blocks(zones_job *state, const uint32_t *strip_of, int shift, int most_visits) {
    uint32_t *next = state->list_ends;
    int64_t visits = 0;
    for (zone *each = state->zones; each < state->zones + state->blocks; each++) {
        *each = (zone){strip_of[each->low >> shift], strip_of[each->high >> shift]};
        next[each->low]++, next[each->high + 1]--;
        visits += each->high - each->low + 1;
    }
    if (visits > 2 * most_visits * state->blocks ||
        !(state->lists = malloc(visits * sizeof(uint32_t))))
        return false;
    for (uint32_t s = 0, start = 0, length = 0; s < state->strips; s++, start += length)
        length += next[s], next[s] = start;
    for (uint32_t block = 0; block < state->blocks; block++) {
        for (uint32_t s = state->zones[block].low; s <= state->zones[block].high; s++)
            state->lists[next[s]++] = block;
    }
    return true;
}

/* Writes the row within the strip and the place in the input of each of the strip's tuples, up to
 * `room` of them, and returns how many there are. */
static int64_t collect(const zones_job *state, int64_t task, uint32_t *restrict rows,
                       uint32_t *restrict sources, int64_t room) {
    const spb_build copy = *state->merger.job, *job = &copy;
    const spb_index *all_rows = job->rows;
    const uint32_t height = state->first_row[task + 1] - state->first_row[task];
    const spb_index low = (spb_index)state->first_row[task] + job->base;
    const uint32_t *next = state->lists + state->list_ends[task - 1];
    const uint32_t *stop = state->lists + state->list_ends[task];
    enum { STEP = SPB_MIN(8, BLOCK / KEY_LANES) };
    int64_t count = 0;
    for (; next < stop; next++) {
        const int64_t first = (int64_t)*next * BLOCK, end = SPB_MIN(first + BLOCK, job->count);
        const spb_index *ahead = all_rows + (int64_t)next[SPB_MIN(4, stop - next - 1)] * BLOCK;
        for (size_t at = 0; at < BLOCK * sizeof *ahead; at += SPB_LINE)
            __builtin_prefetch((const char *)ahead + at);
        int64_t k = first;
        for (; k + STEP * KEY_LANES <= end; k += STEP * KEY_LANES) {
            /* No load follows a store whose address it would have to wait for. */
            key_vector some[STEP];
            unsigned inside[STEP];
#pragma GCC unroll 8
            for (int v = 0; v < STEP; v++) {
                some[v] = load_distances(all_rows + k + v * KEY_LANES, low);
                inside[v] = lanes_below(some[v], height);
            }
            int64_t at = SPB_MIN(count, room);
            count -= at;
#pragma GCC unroll 8
            for (int v = 0; v < STEP; v++) {
                store_chosen(rows + at, some[v], inside[v]);
                store_chosen(sources + at, LANE_NUMBERS + (int32_t)(k + v * KEY_LANES), inside[v]);
                at += count_lanes(inside[v]);
            }
            count += at;
        }
        for (; k < end; k++) {
            rows[SPB_MIN(count, room)] = (uint32_t)distance(all_rows[k], low);
            sources[SPB_MIN(count, room)] = (uint32_t)k;
            count += distance(all_rows[k], low) < height;
        }
    }
    return count;
}

static void build_strip(void *context, int64_t task, int worker) {
    zones_job *state = context;
    const spb_build *job = state->merger.job;
    const int64_t low = state->first_row[task], rows = state->first_row[task + 1] - low;
    strip *work = NULL;
    /* The samples only estimate a strip's tuples, so it may need a second try with more room. */
    for (int64_t room = 0, count = 2 * state->strip_size; !work || count > room;) {
        if (!(work = strip_for(&state->merger, task, worker, room = count, rows)))
            return;
        work->count = count = collect(state, task, work->lists[0], work->lists[1], room);
    }
    const tuples in = {NULL, (spb_index *)job->cols, (char *)job->values};
    group_by_row(work, work->lists[0], work->lists[1], in, job->source_bytes);
    merge_strip(&state->merger, task, worker, (spb_ptr *)job->row_ptr + low + 1);
}

/* Returns false if this way does not suit the tuples, or they are not all in range. */
static bool sort_by_zones(const spb_handle *handle, const spb_build *job, int most_visits) {
    if (job->count > INT32_MAX - BLOCK || job->n_rows > SPB_MIN(16 * job->count, INT32_MAX))
        return false;
    const double visits = expected_visits(job, most_visits);
    if (visits > most_visits)
        return false;
    zones_job state = {.merger.job = job, .blocks = (job->count + BLOCK - 1) / BLOCK};
    /* Larger strips overflow L2, but fewer of them read each block. */
    state.strip_size = visits > 3 ? 2 * STRIP : STRIP;
    /* A strip has about eight bins or more. */
    const int shift = bit_length(job->n_rows / (16 * (job->count + job->n_rows / 4) / STRIP));
    const int64_t bin_count = ((job->n_rows - 1) >> shift) + 1;
    uint32_t *bins = calloc(3 * (bin_count + 2), sizeof *bins);
    state.zones = allocate(state.blocks * (sizeof(zone) + sizeof(uint32_t)));
    bool done = bins && state.zones;
    if (done) {
        state.first_row = bins + bin_count, state.list_ends = state.first_row + bin_count + 2;
        state.samples = (uint32_t *)(state.zones + state.blocks);
        const int64_t tasks = (state.blocks + BLOCKS_IN_TASK - 1) / BLOCKS_IN_TASK;
        handle->run(tuple_workers(handle, job, job->count), tasks, map_blocks, &state);
        done = !state.merger.invalid && cut_strips(&state, bins, bin_count, shift) &&
               list_blocks(&state, bins, shift, most_visits) &&
               !run_merger(handle, &state.merger, state.strips, build_strip, &state);
    }
    free(bins), free(state.zones), free(state.lists);
    return done;
}
