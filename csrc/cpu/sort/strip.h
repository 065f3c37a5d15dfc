/* A strip is some consecutive rows whose tuples fit in cache. This groups them by row, and sorts
 * the columns of each row. merge.h makes entries of them. */
#pragma once

#include "cpu/sort/keys.h"
#include "cpu/sort/radix.h"

enum {
    /* A longer row is radix-sorted. */
    LONGEST_NETWORK = 32 * KEY_LANES,
    /* A strip with more tuples has a giant row, which the buckets share out better. */
    LARGEST_STRIP = 1 << 19,
    /* Loops may read and write this many elements past a strip's last tuple. */
    STRIP_SLACK = 192,
};

/* One thread's work space. A tuple's number is its place once the tuples are grouped by row. */
typedef struct {
    _Alignas(SPB_LONGEST_LINE) int64_t count;
    int64_t rows;
    uint32_t *ends;  /* of the rows. ends[-1] is 0 */
    spb_index *cols; /* by number */
    char *values;    /* by number */
    spb_index *sorted_cols;
    uint32_t *order;    /* the number of each tuple in sorted_cols */
    uint8_t *is_first;  /* in its row, and later in its entry */
    uint32_t *lists[2]; /* which any step may use */
    uint64_t *items;    /* likewise, for two items a tuple */
    bool clustered;
    char *memory;
    size_t bytes;
} strip;

SPB_INLINE void *take_lines(char **next, size_t bytes) {
    /* One line more keeps arrays of equal size out of each other's cache sets. */
    void *start = *next;
    *next += whole_lines(bytes) + SPB_LINE;
    return start;
}

/* Makes room for `count` tuples in `rows` rows. Nothing that the strip held stays. */
static bool prepare_strip(strip *work, int64_t count, int64_t rows, size_t value_bytes) {
    const size_t size = count + STRIP_SLACK;
    const size_t bytes =
        size * (2 * sizeof(spb_index) + value_bytes + 29) + rows * 4 + 24 * SPB_LINE;
    if (bytes > work->bytes) {
        free(work->memory);
        work->memory = allocate(bytes + bytes / 4);
        work->bytes = work->memory ? bytes + bytes / 4 : 0;
    }
    if (!work->memory || count > INT32_MAX - STRIP_SLACK)
        return false;
    char *next = work->memory + SPB_LINE;
    work->count = count, work->rows = rows;
    work->ends = take_lines(&next, rows * sizeof *work->ends);
    work->cols = take_lines(&next, size * sizeof *work->cols);
    work->values = take_lines(&next, size * value_bytes);
    work->sorted_cols = take_lines(&next, size * sizeof *work->sorted_cols);
    work->order = take_lines(&next, size * sizeof *work->order);
    work->is_first = take_lines(&next, size);
    work->lists[0] = take_lines(&next, size * sizeof(uint32_t));
    work->lists[1] = take_lines(&next, size * sizeof(uint32_t));
    work->items = take_lines(&next, 2 * size * sizeof *work->items);
    work->ends[-1] = 0, work->cols[-1] = work->sorted_cols[-1] = 0;
    return true;
}

SPB_INLINE void rank_group(const uint32_t *rows, uint32_t *counts, uint32_t *ranks, int group) {
    size_t row[GROUP_OF_TUPLES];
#pragma GCC unroll 8
    for (int g = 0; g < group; g++)
        row[g] = rows[g], IN_REGISTER(row[g]);
#pragma GCC unroll 8
    for (int g = 0; g < group; g++) {
        uint32_t rank = counts[row[g]]++;
        IN_REGISTER(rank);
        ranks[g] = rank;
    }
}

SPB_INLINE void move_group(const strip *work, const uint32_t *rows, const uint32_t *sources,
                           tuples in, int64_t k, int group, size_t bytes) {
    const uint32_t *starts = work->ends - 1, *ranks = work->order;
    size_t at[GROUP_OF_TUPLES];
#pragma GCC unroll 8
    for (int g = 0; g < group; g++)
        at[g] = starts[rows[k + g]] + ranks[k + g], IN_REGISTER(at[g]);
#pragma GCC unroll 8
    for (int g = 0; g < group; g++) {
        const size_t source = sources ? sources[k + g] : (size_t)(k + g);
        work->cols[at[g]] = in.cols[source];
        memcpy(work->values + at[g] * bytes, in.values + source * bytes, bytes);
    }
}

SPB_INLINE void move_to_rows(const strip *shared, const uint32_t *rows, const uint32_t *sources,
                             tuples in, size_t bytes) {
    const strip work = *shared; /* which no store can alias */
    int64_t k = 0;
    for (; k + GROUP_OF_TUPLES <= work.count; k += GROUP_OF_TUPLES)
        move_group(&work, rows, sources, in, k, GROUP_OF_TUPLES, bytes);
    for (; k < work.count; k++)
        move_group(&work, rows, sources, in, k, 1, bytes);
}

/* It also fetches the tuples that `sources` lists, since the counting leaves memory idle. */
static void count_by_row(const strip *work, const uint32_t *rows, const uint32_t *sources,
                         tuples in, size_t bytes) {
    uint32_t *ends = memset(work->ends, 0, work->rows * sizeof *ends), *ranks = work->order;
    const int64_t count = work->count, row_count = work->rows;
    int64_t k = 0;
    for (; k + GROUP_OF_TUPLES <= count; k += GROUP_OF_TUPLES) {
        const size_t source = sources ? sources[k] : (size_t)k;
        spb_prefetch_stream(in.cols + source);
        spb_prefetch_stream(in.values + source * bytes);
        rank_group(rows + k, ends, ranks + k, GROUP_OF_TUPLES);
    }
    for (; k < count; k++)
        rank_group(rows + k, ends, ranks + k, 1);
    uint32_t end = 0;
#pragma GCC unroll 4
    for (int64_t row = 0; row < row_count; row++)
        ends[row] = end += ends[row];
}

/* Tuple k lies in row rows[k] of the strip, and is number sources[k] of `in`, or else number k. */
static void group_by_row(strip *work, const uint32_t *rows, const uint32_t *sources, tuples in,
                         size_t value_bytes) {
    count_by_row(work, rows, sources, in, value_bytes);
    if (sources)
        WITH_VALUE_BYTES(value_bytes, move_to_rows, work, rows, sources, in);
    else
        WITH_VALUE_BYTES(value_bytes, move_to_rows, work, rows, NULL, in);
}

/* The columns of a strip lie in [low, low + 2^bits). */
typedef struct {
    spb_index low;
    int bits;
} col_range;

/* A key is a column's distance above its place in the row, which takes `shift` bits. */
SPB_INLINE void sort_by_keys(const strip *work, uint32_t begin, int length, spb_index low,
                             int shift, int lanes) {
    const int vectors = (lanes + KEY_LANES - 1) / KEY_LANES;
    const spb_index *cols = work->cols + begin;
    spb_index *sorted_cols = work->sorted_cols + begin;
    uint32_t *order = work->order + begin;
    key_vector keys[LONGEST_NETWORK / KEY_LANES];
    for (int v = 0; v < vectors; v++) {
        const key_vector places = LANE_NUMBERS + v * KEY_LANES;
        const key_vector inside = places < length;
        const key_vector distances = load_distances(cols + v * KEY_LANES, low) & inside;
        keys[v] = distances << shift | places | (~inside & INT32_MAX);
    }
    if (lanes < KEY_LANES)
        keys[0] = sorted_lanes(keys[0], lanes);
    else
        sort_vectors(keys, vectors);
    for (int v = 0; v < vectors; v++) {
        store_distances(sorted_cols + v * KEY_LANES, keys[v] >> shift, low);
        *(key_vector *)(order + v * KEY_LANES) = (keys[v] & ((1 << shift) - 1)) + (int32_t)begin;
    }
}

/* For any row. Columns too wide for one item take two rounds, the low bits first. */
static void sort_by_items(strip *work, uint32_t begin, int64_t length, col_range range) {
    const spb_index *cols = work->cols + begin;
    spb_index *sorted_cols = work->sorted_cols + begin, descends = 0;
    uint32_t *order = work->order + begin;
    for (int64_t k = 0; k < length; k++)
        descends |= k && cols[k] < cols[k - 1], sorted_cols[k] = cols[k],
                                                order[k] = begin + (uint32_t)k;
    for (int64_t k = 1; descends && length <= FEW_ITEMS && k < length; k++) {
        int64_t at = k;
        for (; at > 0 && sorted_cols[at - 1] > cols[k]; at--)
            sorted_cols[at] = sorted_cols[at - 1], order[at] = order[at - 1];
        sorted_cols[at] = cols[k], order[at] = begin + (uint32_t)k;
    }
    if (!descends || length <= FEW_ITEMS)
        return;
    const int shift = bit_length(length - 1);
    for (int done = 0, bits; (bits = SPB_MIN(range.bits - done, 63 - shift)); done += bits) {
        uint64_t *items = work->items;
        for (int64_t k = 0; k < length; k++) {
            const uint64_t part = (uint64_t)distance(sorted_cols[k], range.low) >> done;
            items[k] = (part & ((1ull << bits) - 1)) << shift | k;
        }
        items = sort_items(items, items + length, length, shift, shift + bits, &work->clustered);
        const uint32_t *before = memcpy(work->lists[0], order, length * sizeof *order);
        for (int64_t k = 0; k < length; k++) {
            order[k] = before[items[k] & ((1ull << shift) - 1)];
            sorted_cols[k] = work->cols[order[k]];
        }
    }
}

/* In a regular mesh, and among the unknowns of one node in any mesh, a row is often the row before
 * it with a constant added to its columns. So then is its result. Returns false for other rows. */
SPB_INLINE bool repeat_row(const strip *work, uint32_t begin, int length, spb_index low) {
    const spb_index *now = work->cols + begin, *before = now - length;
    const spb_offset step = distance(now[0], before[0]);
    if (distance(now[length - 1], before[length - 1]) != step)
        return false;
    key_vector differs = {0};
    for (int k = 0; k < length; k += KEY_LANES) {
        const key_vector gaps =
            load_distances(now + k, low) ^ load_distances(before + k, low - step);
        differs |= gaps & (LANE_NUMBERS < length - k);
    }
    if (lanes_below(differs, 1) != (1u << KEY_LANES) - 1)
        return false;
    spb_index *sorted_cols = work->sorted_cols + begin;
    uint32_t *order = work->order + begin;
    for (int k = 0; k < length; k += KEY_LANES) {
        copy_indices(sorted_cols + k, sorted_cols + k - length, step);
        *(key_vector *)(order + k) = *(key_vector *)(order + k - length) + length;
    }
    return true;
}

static void sort_long_row(strip *work, uint32_t begin, int length, spb_index low, int shift) {
    sort_by_keys(work, begin, length, low, shift, SPB_MAX(length, KEY_LANES));
}

/* Fills sorted_cols and order. Equal columns keep the order of their numbers. */
static void sort_rows(strip *shared, col_range range) {
    const strip copy = *shared, *work = &copy; /* which no store can alias */
    const int shift = SPB_MIN(31 - range.bits, bit_length(LONGEST_NETWORK - 1));
    const int64_t longest = shift < 0 ? -1 : 1 << shift;
    const bool are_short = work->count <= work->rows * (KEY_LANES / 2);
    int64_t last_length = 0;
    for (int64_t row = 0, length; row < work->rows; row++, last_length = length) {
        const uint32_t begin = work->ends[row - 1];
        length = work->ends[row] - begin;
        if (length > longest)
            sort_by_items(shared, begin, length, range);
        else if (are_short && length <= KEY_LANES / 2)
            sort_by_keys(work, begin, (int)length, range.low, shift, KEY_LANES / 2);
        else if (length <= KEY_LANES)
            sort_by_keys(work, begin, (int)length, range.low, shift, KEY_LANES);
        else if (length == last_length && repeat_row(work, begin, (int)length, range.low))
            continue;
        else if (length <= 2 * KEY_LANES)
            sort_by_keys(work, begin, (int)length, range.low, shift, 2 * KEY_LANES);
        else
            sort_long_row(shared, begin, (int)length, range.low, shift);
    }
}
