/* Cuts tuples, stably, into buckets that each sort in cache.
 *
 * A bucket is a box of the matrix. A histogram over its rows, or over its columns once it is a
 * single row, is grouped into smaller boxes of about equal counts. A box that is still too full is
 * cut again. The boxes tile the matrix in CSR order. */
#pragma once

#include "cpu/sort/tuples.h"

enum {
    /* The histogram's counters, and the table from bin to bucket, stay in L1 or near it. */
    BIN_BITS = 13,
    /* The scatter writes to this many places at once, at most, for its first choice of size. */
    FAN_OUT = 1024,
    /* A bucket and its sort keys fit in L2. */
    BUCKET = 1 << 13,
    /* A bucket may exceed the size aimed at by this factor before it is cut again. */
    SLACK = 8,
};

typedef struct {
    spb_index row_low, row_high, col_low, col_high; /* inclusive */
    int64_t begin, count;
    bool moved; /* whether its tuples are in the staging arrays, or still in the input */
} bucket;

typedef struct {
    const spb_handle *handle;
    const spb_build *job;
    tuples input, staged;
    int64_t target; /* tuples in a bucket */
    bucket *buckets;
    int64_t size, capacity;
} bucket_list;

SPB_INLINE tuples tuples_of(const bucket_list *list, const bucket *box) {
    tuples all = box->moved ? list->staged : list->input;
    return (tuples){all.rows + box->begin, all.cols + box->begin,
                    all.values + box->begin * list->job->source_bytes};
}

SPB_INLINE bool is_cell(const bucket *box) {
    return box->row_low == box->row_high && box->col_low == box->col_high;
}

/* Whether a tuple's row, column and number within the box fit one 64-bit sort key. */
SPB_INLINE bool keys_fit(const bucket *box) {
    return box->count == 0 || bit_length(box->row_high - box->row_low) +
                                      bit_length(box->col_high - box->col_low) +
                                      bit_length(box->count - 1) <=
                                  63;
}

typedef struct {
    tuples from, to;
    size_t bytes; /* of a value */
    int64_t count, parts, bins;
    const spb_index *keys; /* the rows or the columns */
    spb_index low;
    spb_offset span;
    int shift;
    bool by_row, fresh, unordered, invalid;
    int64_t *places; /* for each part: its count in each bin, then its place in each bucket */
    uint16_t *bucket_of;
} partition_job;

static void count_bins(void *context, int64_t part, int worker) {
    partition_job *state = context;
    const spb_index *keys = state->keys, low = state->low;
    const int shift = state->shift;
    int64_t *counts = state->places + part * state->bins;
    int64_t k = spb_split(state->count, state->parts, part);
    int64_t stop = spb_split(state->count, state->parts, part + 1);
    for (int64_t end; k < stop; k = end) {
        end = SPB_MIN(k + 1024, stop);
        spb_offset widest = distance(keys[k], low), descends = 0;
        for (int64_t at = SPB_MAX(k, 1); at < end; at++) {
            widest = SPB_MAX(widest, distance(keys[at], low));
            descends |= distance(keys[at], low) >> shift < distance(keys[at - 1], low) >> shift;
        }
        if (widest > state->span) {
            RAISE(state->invalid);
            return;
        }
        if (descends && !RAISED(state->unordered))
            RAISE(state->unordered);
#pragma GCC unroll 4
        for (int64_t at = k; at < end; at++)
            counts[distance(keys[at], low) >> shift]++;
    }
}

static void touch_part(void *context, int64_t part, int worker) {
    const partition_job *state = context;
    if (state->by_row)
        touch(state->to.rows, state->count * sizeof(spb_index), state->parts, part);
    touch(state->to.cols, state->count * sizeof(spb_index), state->parts, part);
    touch(state->to.values, state->count * state->bytes, state->parts, part);
}

SPB_INLINE void scatter_sized(const partition_job *state, int64_t part, size_t bytes) {
    const tuples from = state->from, to = state->to;
    const spb_index *keys = state->keys, low = state->low;
    const uint16_t *bucket_of = state->bucket_of;
    const int shift = state->shift;
    const bool by_row = state->by_row;
    int64_t *next = state->places + part * state->bins;
    int64_t end = spb_split(state->count, state->parts, part + 1);
    for (int64_t k = spb_split(state->count, state->parts, part); k < end; k++) {
        int64_t at = next[bucket_of[distance(keys[k], low) >> shift]]++;
        if (by_row) {
            to.rows[at] = keys[k];
            __builtin_prefetch((char *)(to.rows + at) + SPB_LINE / 2, 1);
        }
        to.cols[at] = from.cols[k];
        memcpy(to.values + at * bytes, from.values + k * bytes, bytes);
        __builtin_prefetch((char *)(to.cols + at) + SPB_LINE / 2, 1);
        __builtin_prefetch(to.values + at * bytes + SPB_LINE / 2, 1);
    }
}

static void scatter_part(void *context, int64_t part, int worker) {
    const partition_job *state = context;
    WITH_VALUE_BYTES(state->bytes, scatter_sized, state, part);
}

static void copy_back(void *context, int64_t part, int worker) {
    const partition_job *state = context;
    const tuples from = state->to, to = state->from;
    int64_t k = spb_split(state->count, state->parts, part);
    int64_t count = spb_split(state->count, state->parts, part + 1) - k;
    if (state->by_row)
        memcpy(to.rows + k, from.rows + k, count * sizeof(spb_index));
    memcpy(to.cols + k, from.cols + k, count * sizeof(spb_index));
    memcpy(to.values + k * state->bytes, from.values + k * state->bytes, count * state->bytes);
}

/* Groups the bins into `children`, turns the counts into places, and returns how many there are. */
static int64_t group_bins(const bucket_list *list, const bucket *box, partition_job *state,
                          bucket *children) {
    int64_t size = 0, begin = box->begin;
    for (int64_t bin = 0; bin < state->bins; bin++) {
        bucket one = *box;
        one.begin = begin, one.count = 0;
        for (int64_t part = 0; part < state->parts; part++)
            one.count += state->places[part * state->bins + bin];
        begin += one.count;
        spb_index low = state->low + (spb_index)(bin << state->shift);
        spb_index high =
            state->low + SPB_MIN(state->span, ((uint64_t)(bin + 1) << state->shift) - 1);
        *(state->by_row ? &one.row_low : &one.col_low) = low;
        *(state->by_row ? &one.row_high : &one.col_high) = high;

        bucket merged = size ? children[size - 1] : one;
        merged.count += one.count, merged.row_high = one.row_high, merged.col_high = one.col_high;
        bool joins = size && merged.count <= list->target && keys_fit(&merged);
        size += !joins;
        children[size - 1] = joins ? merged : one;
        state->bucket_of[bin] = (uint16_t)(size - 1);
        /* A child's number is never above its bins', so their counts are read before it is. */
        for (int64_t part = 0; part < state->parts; part++) {
            int64_t *counts = state->places + part * state->bins;
            counts[size - 1] = (joins ? counts[size - 1] : 0) + counts[bin];
        }
    }
    for (int64_t child = 0, place = 0; child < size; child++) {
        for (int64_t part = 0; part < state->parts; part++) {
            int64_t *slot = state->places + part * state->bins + child, count = *slot;
            *slot = place;
            place += count;
        }
    }
    return size;
}

/* Moves the box's tuples to their children in the staging arrays. */
static bool move_tuples(const bucket_list *list, const bucket *box, partition_job *state) {
    bucket staged = *box;
    staged.moved = true;
    state->to = tuples_of(list, &staged);
    char *spare = NULL;
    if (box->moved) {
        size_t column = box->count * sizeof(spb_index), indices = (1 + state->by_row) * column;
        if (!(spare = allocate(indices + box->count * state->bytes)))
            return false;
        state->to = (tuples){(spb_index *)(spare + column), (spb_index *)spare, spare + indices};
    }
    if (state->parts > 1)
        list->handle->run(state->parts, state->parts, touch_part, state);
    list->handle->run(state->parts, state->parts, scatter_part, state);
    if (spare)
        list->handle->run(state->parts, state->parts, copy_back, state);
    free(spare);
    return true;
}

static spbench_status append(bucket_list *list, const bucket *box) {
    if (list->size == list->capacity) {
        bucket *grown = realloc(list->buckets, (2 * list->capacity + 4) * sizeof *grown);
        if (!grown)
            return spbench_status_memory_error;
        list->buckets = grown, list->capacity = 2 * list->capacity + 4;
    }
    list->buckets[list->size++] = *box;
    return spbench_status_success;
}

/* Appends the box to the list, as one bucket or as many. */
static spbench_status partition(bucket_list *list, const bucket *box) {
    if (is_cell(box) || (box->count <= SLACK * list->target && keys_fit(box)))
        return append(list, box);

    partition_job state = {.from = tuples_of(list, box), .count = box->count};
    state.bytes = list->job->source_bytes;
    state.parts = tuple_workers(list->handle, list->job, box->count);
    state.by_row = box->row_low < box->row_high;
    state.keys = state.by_row ? state.from.rows : state.from.cols;
    state.low = state.by_row ? box->row_low : box->col_low;
    state.span = distance(state.by_row ? box->row_high : box->col_high, state.low);
    int bits = SPB_MAX(4, SPB_MIN(BIN_BITS, bit_length(box->count) - 8));
    state.shift = SPB_MAX(0, bit_length(state.span) - bits);
    state.bins = (state.span >> state.shift) + 1;
    state.places = calloc(state.parts * state.bins, sizeof *state.places);
    state.bucket_of = malloc(state.bins * sizeof *state.bucket_of);
    bucket *children = malloc(state.bins * sizeof *children);

    spbench_status status = spbench_status_memory_error;
    int64_t size = 0;
    if (state.places && state.bucket_of && children) {
        list->handle->run(state.parts, state.parts, count_bins, &state);
        size = state.invalid ? 0 : group_bins(list, box, &state, children);
        if (state.invalid)
            status = spbench_status_invalid_value;
        else if (!state.unordered || move_tuples(list, box, &state))
            status = spbench_status_success;
    }
    free(state.places);
    free(state.bucket_of);
    for (int64_t child = 0; child < size && !status; child++) {
        children[child].moved |= state.unordered;
        status = partition(list, &children[child]);
    }
    free(children);
    return status;
}
