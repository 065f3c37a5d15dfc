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
    /* Buckets that the scatter aims at: the cache lines that it is filling stay in L1. */
    FAN_OUT = 256,
    /* A bucket and its sort keys fit in L2. */
    BUCKET = 1 << 14,
    /* The largest that sorts well out of L3. Past it, more buckets cost less than larger ones. */
    LARGE_BUCKET = 1 << 17,
    /* A bucket may exceed the size aimed at by this factor before it is cut again. */
    SLACK = 4,
    /* One cache line of 32-bit indices. Longer batches crowd each other out of the cache. */
    BATCH = 16,
    /* Fewer tuples than this stay in cache between the scatter and the sort. */
    CACHED_TUPLES = 1 << 18,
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
    return (tuples){all.rows + box->begin, all.cols ? all.cols + box->begin : NULL,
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

SPB_INLINE int64_t height_of(const bucket *box) {
    return (int64_t)box->row_high - box->row_low + 1;
}

/* A box whose keys do not fit can still be sorted row by row. */
SPB_INLINE bool can_be_sorted(const spb_build *job, const bucket *box) {
    return keys_fit(box) || (!job->keeps_duplicates && height_of(box) <= SLACK * BUCKET);
}

typedef struct {
    const spb_build *job;
    tuples from, to, home; /* `from` has no columns while they are pointers */
    size_t bytes;          /* of a value */
    int64_t count, parts, bins, children;
    const spb_index *keys; /* the rows or the columns */
    spb_index low;
    spb_offset span;
    int shift;
    bool by_row, bypass, unordered, invalid;
    /* For each part, its count in each bin, which turns into its next place in each child. Then,
     * for each part, its first place in each child. */
    int64_t *places;
    char *batches;
    size_t batches_bytes; /* of each part */
    uint16_t *bucket_of;
    int64_t *totals; /* of each bin */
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
        for (; k + GROUP_OF_TUPLES <= end; k += GROUP_OF_TUPLES) {
            size_t bins[GROUP_OF_TUPLES];
            spb_prefetch_stream(keys + k + 2048);
#pragma GCC unroll 8
            for (int g = 0; g < GROUP_OF_TUPLES; g++)
                bins[g] = distance(keys[k + g], low) >> shift, IN_REGISTER(bins[g]);
#pragma GCC unroll 8
            for (int g = 0; g < GROUP_OF_TUPLES; g++)
                counts[bins[g]]++;
        }
        for (; k < end; k++)
            counts[distance(keys[k], low) >> shift]++;
    }
}

static void touch_part(void *context, int64_t part, int worker) {
    const partition_job *state = context;
    if (state->by_row)
        touch(state->to.rows, state->count * sizeof(spb_index), state->parts, part);
    touch(state->to.cols, state->count * sizeof(spb_index), state->parts, part);
    touch(state->to.values, state->count * state->bytes, state->parts, part);
}

/* How many tuples a bucket gathers before they are written: whole cache lines of each array. */
SPB_INLINE int64_t batch_size(size_t bytes) {
    return bytes % 2 ? 4 * BATCH : bytes % 4 ? 2 * BATCH : BATCH;
}

/* A batch holds records of a key, a column and a value, so that a tuple touches one cache line. */
SPB_INLINE size_t record_bytes(size_t bytes) {
    return 2 * sizeof(spb_index) + bytes;
}

/* One line longer than needed, so that batches that fill in step fall in different cache sets. */
SPB_INLINE size_t batch_stride(size_t bytes) {
    return batch_size(bytes) * record_bytes(bytes) + SPB_LINE;
}

SPB_INLINE void unpack(const char *restrict records, int64_t count, spb_index *restrict keys,
                       spb_index *restrict cols, char *restrict values, size_t bytes) {
    for (int64_t k = 0; k < count; k++) {
        const char *record = records + k * record_bytes(bytes);
        if (keys)
            memcpy(keys + k, record, sizeof *keys);
        memcpy(cols + k, record + sizeof *keys, sizeof *cols);
        memcpy(values + k * bytes, record + 2 * sizeof *keys, bytes);
    }
}

/* Writes places [begin, end) out of one batch. */
SPB_INLINE void write_some(const partition_job *state, const char *batch, int64_t begin,
                           int64_t end, size_t bytes) {
    const tuples to = state->to;
    unpack(batch + begin % batch_size(bytes) * record_bytes(bytes), end - begin,
           state->by_row ? to.rows + begin : NULL, to.cols + begin, to.values + begin * bytes,
           bytes);
}

SPB_INLINE void write_lines(void *to, const void *from, size_t bytes) {
    for (size_t at = 0; at < bytes; at += SPB_LINE)
        bypass_line((char *)to + at, (const char *)from + at);
}

SPB_INLINE void write_whole(const partition_job *state, const char *batch, int64_t begin,
                            size_t bytes) {
    const int64_t size = batch_size(bytes);
    _Alignas(SPB_LINE) spb_index keys[4 * BATCH], cols[4 * BATCH];
    _Alignas(SPB_LINE) char values[4 * BATCH * SPB_MAX_VALUE_BYTES];
    unpack(batch, size, keys, cols, values, bytes);
    if (state->by_row)
        write_lines(state->to.rows + begin, keys, size * sizeof *keys);
    write_lines(state->to.cols + begin, cols, size * sizeof *cols);
    if (bytes)
        write_lines(state->to.values + begin * bytes, values, size * bytes);
}

SPB_INLINE void take_places(const uint32_t *children, int64_t *next, int64_t *places, int group) {
    size_t some[GROUP_OF_TUPLES];
#pragma GCC unroll 8
    for (int g = 0; g < group; g++)
        some[g] = children[g], IN_REGISTER(some[g]);
#pragma GCC unroll 8
    for (int g = 0; g < group; g++) {
        int64_t place = next[some[g]]++;
        IN_REGISTER(place);
        places[g] = place;
    }
}

enum { SCATTER_TILE = 64 };

/* Some tuples on their way into the batches. */
typedef struct {
    spb_index pairs[2 * SCATTER_TILE]; /* of a key and a column */
    const char *values;
    uint32_t children[SCATTER_TILE];
    int64_t places[SCATTER_TILE];
    uint32_t offsets[SCATTER_TILE]; /* of the record, doubled, plus 1 if it fills its batch */
} scatter_tile;

SPB_INLINE void add_to_batches(const partition_job *state, const scatter_tile *tile, int64_t t,
                               int group, char *batches, const int64_t *first, size_t bytes) {
    const int64_t size = batch_size(bytes);
    size_t offsets[4];
#pragma GCC unroll 4
    for (int g = 0; g < group; g++)
        offsets[g] = tile->offsets[t + g], IN_REGISTER(offsets[g]);
#pragma GCC unroll 4
    for (int g = 0; g < group; g++, t++) {
        char *record = batches + offsets[g] / 2;
        memcpy(record, tile->pairs + 2 * t, 2 * sizeof(spb_index));
        memcpy(record + 2 * sizeof(spb_index), tile->values + t * bytes, bytes);
        if (__builtin_expect(offsets[g] % 2 == 0, 1))
            continue;
        const char *batch = record - (size - 1) * record_bytes(bytes);
        const int64_t begin = tile->places[t] + 1 - size, own = first[tile->children[t]];
        if (begin >= own && state->bypass)
            write_whole(state, batch, begin, bytes);
        else
            write_some(state, batch, SPB_MAX(begin, own), begin + size, bytes);
    }
}

/* Writing tuples one by one to hundreds of places would miss the TLB and the cache each time, so
 * they gather in batches that stay in cache. */
SPB_INLINE void scatter_sized(const partition_job *state, int64_t part, size_t bytes) {
    enum { TILE = SCATTER_TILE, AHEAD = 4 * TILE };
    const tuples from = state->from;
    const spb_index *keys = state->keys, low = state->low;
    const uint16_t *bucket_of = state->bucket_of;
    const int shift = state->shift;
    const uint64_t size = batch_size(bytes), record = record_bytes(bytes);
    char *batches = state->batches + part * state->batches_bytes;
    int64_t *next = state->places + part * state->bins, *first = next + state->parts * state->bins;
    memcpy(first, next, state->children * sizeof *next);
    int64_t end = spb_split(state->count, state->parts, part + 1);
    const int64_t start = spb_split(state->count, state->parts, part);
    column_reader reader;
    seek_columns(state->job, &reader, start);
    const spb_index *cols = NULL;
    for (int64_t k = start; k < end; k += TILE, cols += TILE) {
        const int64_t count = SPB_MIN(TILE, end - k);
        if ((k - start) % COLUMN_PIECE == 0)
            cols = from.cols ? from.cols + k
                             : read_columns(state->job, &reader, k, SPB_MIN(k + COLUMN_PIECE, end));
        for (size_t at = 0; at < TILE * sizeof *keys; at += SPB_LINE) {
            __builtin_prefetch((char *)(keys + k + AHEAD) + at);
            __builtin_prefetch((char *)(cols + AHEAD) + at);
        }
        for (size_t at = 0; at < TILE * bytes; at += SPB_LINE)
            __builtin_prefetch(from.values + (k + AHEAD) * bytes + at);
        scatter_tile tile;
        tile.values = from.values + k * bytes;
        int64_t t;
        for (t = 0; t < count; t++)
            tile.pairs[2 * t] = keys[k + t], tile.pairs[2 * t + 1] = cols[t];
#pragma GCC unroll 4
        for (t = 0; t < count; t++)
            tile.children[t] = bucket_of[distance(keys[k + t], low) >> shift];
        for (t = 0; t + GROUP_OF_TUPLES <= count; t += GROUP_OF_TUPLES)
            take_places(tile.children + t, next, tile.places + t, GROUP_OF_TUPLES);
        for (; t < count; t++)
            take_places(tile.children + t, next, tile.places + t, 1);
        for (t = 0; t < count; t++) {
            const uint32_t slot = (uint32_t)tile.places[t] % size;
            const uint32_t offset =
                tile.children[t] * (uint32_t)batch_stride(bytes) + slot * (uint32_t)record;
            tile.offsets[t] = 2 * offset + (slot == size - 1);
        }
        for (t = 0; t + 4 <= count; t += 4)
            add_to_batches(state, &tile, t, 4, batches, first, bytes);
        for (; t < count; t++)
            add_to_batches(state, &tile, t, 1, batches, first, bytes);
    }
    for (int64_t child = 0; child < state->children; child++) {
        int64_t begin = SPB_MAX(first[child], next[child] - next[child] % (int64_t)size);
        write_some(state, batches + child * batch_stride(bytes), begin, next[child], bytes);
    }
    bypass_fence();
}

static void scatter_part(void *context, int64_t part, int worker) {
    const partition_job *state = context;
    WITH_VALUE_BYTES(state->bytes, scatter_sized, state, part);
}

static void copy_home(void *context, int64_t part, int worker) {
    const partition_job *state = context;
    const tuples from = state->to, to = state->home;
    int64_t k = spb_split(state->count, state->parts, part);
    int64_t count = spb_split(state->count, state->parts, part + 1) - k;
    if (state->by_row)
        memcpy(to.rows + k, from.rows + k, count * sizeof(spb_index));
    memcpy(to.cols + k, from.cols + k, count * sizeof(spb_index));
    memcpy(to.values + k * state->bytes, from.values + k * state->bytes, count * state->bytes);
}

static void sum_bins(void *context, int64_t share, int worker) {
    const partition_job *state = context;
    const int64_t begin = spb_split(state->bins, state->parts, share);
    const int64_t end = spb_split(state->bins, state->parts, share + 1);
    int64_t *restrict totals = state->totals;
    for (int64_t part = 0; part < state->parts; part++) {
        const int64_t *counts = state->places + part * state->bins;
        for (int64_t bin = begin; bin < end; bin++)
            totals[bin] += counts[bin];
    }
}

/* A child's number is never above its bins', so their counts are read before it is written. */
static void count_children(void *context, int64_t part, int worker) {
    const partition_job *state = context;
    const uint16_t *child = state->bucket_of;
    int64_t *counts = state->places + part * state->bins, total = 0;
    for (int64_t bin = 0, bins = state->bins; bin < bins; bin++)
        counts[child[bin]] = total =
            (bin && child[bin] == child[bin - 1] ? total : 0) + counts[bin];
}

/* Groups the bins into `children`, turns the counts into places, and returns how many there are. */
static int64_t group_bins(const bucket_list *list, const bucket *box, partition_job *state,
                          bucket *children) {
    int64_t size = 0, begin = box->begin;
    state->totals = state->places + 2 * state->parts * state->bins;
    list->handle->run(state->parts, state->parts, sum_bins, state);
    for (int64_t bin = 0; bin < state->bins; bin++) {
        bucket one = *box;
        one.begin = begin, one.count = state->totals[bin];
        begin += one.count;
        spb_index low = state->low + (spb_index)(bin << state->shift);
        spb_index high =
            state->low + SPB_MIN(state->span, ((uint64_t)(bin + 1) << state->shift) - 1);
        *(state->by_row ? &one.row_low : &one.col_low) = low;
        *(state->by_row ? &one.row_high : &one.col_high) = high;

        bucket merged = size ? children[size - 1] : one;
        merged.count += one.count, merged.row_high = one.row_high, merged.col_high = one.col_high;
        bool joins = size && merged.count <= list->target && can_be_sorted(list->job, &merged);
        size += !joins;
        children[size - 1] = joins ? merged : one;
        state->bucket_of[bin] = (uint16_t)(size - 1);
    }
    list->handle->run(state->parts, state->parts, count_children, state);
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
    /* Batches need arrays that start on a cache line, which only the first box is sure of. */
    bool in_place = !box->moved && box->begin == 0;
    size_t column = whole_lines(box->count * sizeof(spb_index));
    size_t indices = (1 + state->by_row) * column;
    char *spare = in_place ? NULL : allocate(indices + box->count * state->bytes);
    size_t batch_bytes = batch_stride(state->bytes);
    state->batches_bytes = state->children * batch_bytes;
    state->batches = allocate(state->parts * state->batches_bytes);
    state->bypass = box->count >= CACHED_TUPLES;
    bool allocated = state->batches && (in_place || spare);
    if (allocated) {
        state->to = in_place ? list->staged
                             : (tuples){(void *)(spare + column), (void *)spare, spare + indices};
        if (state->parts > 1 && state->bypass)
            list->handle->run(state->parts, state->parts, touch_part, state);
        list->handle->run(state->parts, state->parts, scatter_part, state);
        bucket staged = *box;
        staged.moved = true;
        state->home = tuples_of(list, &staged);
        if (spare)
            list->handle->run(state->parts, state->parts, copy_home, state);
    }
    free(state->batches);
    free(spare);
    return allocated;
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

SPB_INLINE bool is_bucket(const bucket_list *list, const bucket *box) {
    return is_cell(box) || (box->count <= SLACK * list->target && can_be_sorted(list->job, box));
}

static spbench_status partition(bucket_list *list, const bucket *box);

/* A child that one thread cuts further, into a list of its own. */
typedef struct {
    const bucket *box;
    bucket_list list;
    spbench_status status;
} branch;

static void partition_branch(void *context, int64_t task, int worker) {
    branch *mine = (branch *)context + task;
    mine->status = partition(&mine->list, mine->box);
}

/* Children that are too full are cut at the same time, one by each thread. Only a child that has
 * much of the `total` gets all threads to itself. */
static spbench_status partition_children(bucket_list *list, const bucket *children, int64_t size,
                                         int64_t total) {
    spb_handle alone = *list->handle;
    alone.threads = 1;
    const int workers = tuple_workers(list->handle, list->job, total);
    branch *branches = workers > 1 ? malloc(size * sizeof *branches) : NULL;
    int64_t count = 0;
    for (const bucket *child = children; branches && child < children + size; child++) {
        if (is_bucket(list, child) || child->count > total / (2 * workers))
            continue;
        branch *next = &branches[count++];
        *next = (branch){.box = child, .list = *list};
        next->list.handle = &alone, next->list.buckets = NULL;
        next->list.size = next->list.capacity = 0;
    }
    list->handle->run(workers, count, partition_branch, branches);
    spbench_status status = spbench_status_success;
    for (int64_t child = 0, taken = 0; child < size && !status; child++) {
        if (taken == count || branches[taken].box != &children[child]) {
            status = partition(list, &children[child]);
            continue;
        }
        const branch *cut = &branches[taken++];
        status = cut->status;
        for (int64_t k = 0; k < cut->list.size && !status; k++)
            status = append(list, &cut->list.buckets[k]);
    }
    while (count > 0)
        free(branches[--count].list.buckets);
    free(branches);
    return status;
}

/* Appends the box to the list, as one bucket or as many. */
static spbench_status partition(bucket_list *list, const bucket *box) {
    if (box->count == 0 && list->job->row_idx) /* which has no row pointers to write */
        return spbench_status_success;
    const tuples from = tuples_of(list, box);
    if (from.cols && is_bucket(list, box))
        return append(list, box);

    partition_job state = {
        .job = list->job, .from = from, .count = box->count, .unordered = !from.cols};
    state.bytes = list->job->source_bytes;
    state.parts = tuple_workers(list->handle, list->job, box->count);
    state.by_row = box->row_low < box->row_high || !from.cols;
    state.keys = state.by_row ? state.from.rows : state.from.cols;
    state.low = state.by_row ? box->row_low : box->col_low;
    state.span = distance(state.by_row ? box->row_high : box->col_high, state.low);
    /* Each part has a histogram of its own, so many parts get coarser ones. */
    const int most_bits = BIN_BITS - SPB_MIN(3, bit_length((state.parts - 1) / 16));
    int bits = SPB_MAX(4, SPB_MIN(most_bits, bit_length(box->count) - 8));
    state.shift = SPB_MAX(0, bit_length(state.span) - bits);
    state.bins = (state.span >> state.shift) + 1;
    state.places = calloc((2 * state.parts + 1) * state.bins, sizeof *state.places);
    state.bucket_of = malloc(state.bins * sizeof *state.bucket_of);
    bucket *children = malloc(state.bins * sizeof *children);

    spbench_status status = spbench_status_memory_error;
    int64_t size = 0;
    if (state.places && state.bucket_of && children) {
        list->handle->run(state.parts, state.parts, count_bins, &state);
        size = state.children = state.invalid ? 0 : group_bins(list, box, &state, children);
        if (state.invalid)
            status = spbench_status_invalid_value;
        else if (!state.unordered || move_tuples(list, box, &state))
            status = spbench_status_success;
    }
    free(state.places);
    free(state.bucket_of);
    for (int64_t child = 0; child < size; child++)
        children[child].moved |= state.unordered;
    if (!status)
        status = partition_children(list, children, size, box->count);
    free(children);
    return status;
}
