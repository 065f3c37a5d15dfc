/* What the ways of sorting tuples share: arrays, memory and comparisons. */
#pragma once

#include "cpu/build.h"
#include "cpu/expand.h"
#include "cpu/moving.h"

typedef struct {
    spb_index *rows, *cols;
    char *values;
} tuples;

/* On many virtual machines a load waits until the addresses of all earlier stores are known. So a
 * loop that scatters finds the addresses for a group of tuples before it stores any. */
enum { GROUP_OF_TUPLES = 8 };

SPB_INLINE bool ascends(spb_index major, spb_index minor, spb_index next_major,
                        spb_index next_minor) {
    return (major < next_major) | ((major == next_major) & (minor < next_minor));
}

/* How far `index` lies past `low`. An index below it gives a distance too large to be valid. */
SPB_INLINE spb_offset distance(spb_index index, spb_index low) {
    return (spb_offset)index - (spb_offset)low;
}

SPB_INLINE int bit_length(uint64_t x) {
    return x ? 64 - __builtin_clzll(x) : 0;
}

SPB_INLINE int tuple_workers(const spb_handle *handle, const spb_build *job, int64_t count) {
    return spb_workers(handle, count * (2 * sizeof(spb_index) + job->source_bytes));
}

/* Reads the input's columns in ascending pieces, whether it has indices or pointers for them. */
enum { COLUMN_PIECE = 1024 };

typedef struct {
    int64_t col;
    spb_index piece[COLUMN_PIECE + MAX_WIDTH];
} column_reader;

SPB_INLINE pointers pointers_of(const spb_build *job) {
    return (pointers){job->col_ptr, job->n_cols, job->count, job->base};
}

SPB_INLINE void seek_columns(const spb_build *job, column_reader *reader, int64_t k) {
    reader->col = job->col_ptr ? row_holding(pointers_of(job), k) : 0;
}

SPB_INLINE const spb_index *read_columns(const spb_build *job, column_reader *reader, int64_t begin,
                                         int64_t end) {
    if (!job->col_ptr)
        return (const spb_index *)job->cols + begin;
    reader->col = expand(pointers_of(job), reader->col, begin, end, reader->piece);
    return reader->piece;
}

/* Whether tuples are in strict column order, and so have no duplicates. */
SPB_INLINE bool is_by_column(const spb_index *rows, const spb_index *cols, int64_t count) {
    spb_index disorder = 0;
    for (int64_t k = 1; k < count; k++)
        disorder |= !ascends(cols[k - 1], rows[k - 1], cols[k], rows[k]);
    return !disorder;
}

/* Here and below, loading four tuples before any store spares the CPU from guessing whether a store
 * overlaps the next load. */
SPB_INLINE void count_rows(const spb_index *rows, int64_t count, spb_index low, spb_ptr *counts) {
    int64_t k = 0;
    for (; k + 4 <= count; k += 4) {
        const spb_offset a = distance(rows[k], low), b = distance(rows[k + 1], low);
        const spb_offset c = distance(rows[k + 2], low), d = distance(rows[k + 3], low);
        counts[a]++, counts[b]++, counts[c]++, counts[d]++;
    }
    for (; k < count; k++)
        counts[distance(rows[k], low)]++;
}

/* Turns counts into the places that they start at, and returns the end of the last. */
SPB_INLINE spb_ptr counts_to_places(spb_ptr *counts, int64_t size, spb_ptr start) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < size; k++) {
        spb_ptr length = counts[k];
        counts[k] = start;
        start += length;
    }
    return start;
}

SPB_INLINE void place_group(tuples in, int64_t k, int group, spb_index low, spb_ptr *next,
                            tuples out, int64_t base, bool ahead, size_t bytes) {
    int64_t at[4];
    for (int g = 0; g < group; g++)
        at[g] = distance(in.rows[k + g], low);
    for (int g = 0; g < group; g++)
        at[g] = next[at[g]]++ - base;
#pragma GCC unroll 4
    for (int g = 0; g < group; g++) {
        out.cols[at[g]] = in.cols[k + g];
        memcpy(out.values + at[g] * bytes, in.values + (k + g) * bytes, bytes);
        if (ahead) {
            __builtin_prefetch(out.values + at[g] * bytes + 4 * SPB_LINE, 1);
            __builtin_prefetch((char *)(out.cols + at[g]) + 2 * SPB_LINE, 1);
        }
    }
}

/* Puts each tuple at its row's next place, which counts from `base`. Where the rows advance through
 * memory together, `ahead` fetches the lines that they will reach, and the input as data that need
 * not stay in cache. */
SPB_INLINE void place_tuples(tuples in, int64_t count, spb_index low, spb_ptr *next, tuples out,
                             int64_t base, bool ahead, size_t bytes) {
    int64_t k = 0;
    for (; k + 4 <= count; k += 4) {
        if (ahead) {
            __builtin_prefetch(in.values + k * bytes + 16 * SPB_LINE, 0, 0);
            __builtin_prefetch((char *)(in.rows + k) + 8 * SPB_LINE, 0, 0);
        }
        place_group(in, k, 4, low, next, out, base, ahead, bytes);
    }
    for (; k < count; k++)
        place_group(in, k, 1, low, next, out, base, false, bytes);
}
