/* Tuples already in CSR order: one pass checks them, copies them and writes the row pointers. If
 * that meets a duplicate, a pass that counts each part's entries goes before a second try. */
#pragma once

#include "cpu/compress.h"
#include "cpu/sort/tuples.h"

typedef struct {
    const spb_build *job;
    int64_t parts, entries;
    int64_t *first; /* entry of each part, once they are counted */
    bool failed, duplicates;
} ordered_job;

SPB_INLINE bool repeats(const spb_build *job, int64_t k) {
    const spb_index *rows = job->rows, *cols = job->cols;
    return (rows[k] == rows[k - 1]) & (cols[k] == cols[k - 1]);
}

/* The first tuple from k on that starts an entry. */
static int64_t entry_start(const spb_build *job, int64_t k) {
    enum { GROUP = 64 };
    const spb_index *rows = job->rows, *cols = job->cols;
    for (; k > 0 && k + GROUP <= job->count && repeats(job, k); k += GROUP) {
        spb_index differs = 0;
        for (int g = 0; g < GROUP; g++)
            differs |= (rows[k + g] ^ rows[k - 1]) | (cols[k + g] ^ cols[k - 1]);
        if (differs)
            break;
    }
    while (k > 0 && k < job->count && repeats(job, k))
        k++;
    return k;
}

/* The duplicates among tuples [begin, end), or -1 if they are out of order or of range. */
SPB_INLINE int64_t inspect(const spb_build *job, int64_t begin, int64_t end) {
    const spb_index *rows = job->rows, *cols = job->cols, base = job->base;
    const int64_t before = begin - (begin > 0);
    spb_offset widest = distance(cols[begin], base), disorder = 0, duplicates = 0;
    for (int64_t k = before + 1; k < end; k++) {
        disorder |= ascends(rows[k], cols[k], rows[k - 1], cols[k - 1]);
        duplicates += (rows[k] == rows[k - 1]) & (cols[k] == cols[k - 1]);
        widest = SPB_MAX(widest, distance(cols[k], base));
    }
    bool outside = widest >= (uint64_t)job->n_cols || rows[before] < base ||
                   distance(rows[end - 1], base) >= (uint64_t)job->n_rows;
    return disorder || outside ? -1 : (int64_t)duplicates;
}

static void count_entries(void *context, int64_t part, int worker) {
    ordered_job *state = context;
    const spb_build *job = state->job;
    const int64_t stop = entry_start(job, spb_split(job->count, state->parts, part + 1));
    int64_t k = entry_start(job, spb_split(job->count, state->parts, part)), entries = stop - k;
    for (; k < stop && !RAISED(state->failed); k += COMPRESS_PIECE) {
        int64_t duplicates = inspect(job, k, SPB_MIN(k + COMPRESS_PIECE, stop));
        if (duplicates < 0)
            RAISE(state->failed);
        entries -= duplicates;
    }
    state->first[part + 1] = entries;
}

/* Writes the entries of a piece that has duplicates, from `entry` on. A longer piece than usual is
 * one entry. */
static void merge_piece(const spb_build *job, int64_t begin, int64_t count, int64_t entry) {
    const spb_index *rows = (const spb_index *)job->rows + begin,
                    *cols = (const spb_index *)job->cols + begin;
    const int marked = count > COMPRESS_PIECE ? 1 : (int)count;
    uint32_t order[COMPRESS_PIECE];
    spb_index kept_rows[COMPRESS_PIECE + 2], kept_cols[COMPRESS_PIECE + 1];
    order[0] = 0;
    for (int k = 1; k < marked; k++)
        order[k] = k | (uint32_t)((rows[k] == rows[k - 1]) & (cols[k] == cols[k - 1])) << 31;
    int kept = 0;
    kept_rows[0] = rows[-(begin > 0)];
#pragma GCC unroll 4
    for (int k = 0; k < marked; k++) {
        kept_rows[kept + 1] = rows[k], kept_cols[kept] = cols[k];
        kept += !(order[k] & SPB_REPEAT);
    }
    memcpy((spb_index *)job->col_idx + entry, kept_cols, kept * sizeof *cols);
    compress(kept_rows, kept, entry, job->base, job->row_ptr, false);
    job->fold(job->params, (const char *)job->values + begin * job->source_bytes,
              kept > 1 ? order : NULL, count, kept == 1,
              (char *)job->result + entry * job->target_bytes);
}

/* Sends the values of tuples [begin, end) past the cache, and meanwhile fetches the next piece. */
static void stream_values(const spb_build *job, int64_t begin, int64_t end, int64_t entry) {
    enum { STEP = 64, AHEAD_BYTES = 2048 };
    const size_t bytes = job->source_bytes, size = (end - begin) * bytes;
    const char *from = (const char *)job->values + begin * bytes;
    char *to = (char *)job->result + entry * bytes;
    size_t at = SPB_MIN(size, bytes_to_line(to));
    memcpy(to, from, at);
    for (int64_t k = 0; k < end - begin; k += STEP) {
        for (size_t line = 0; line < STEP * sizeof(spb_index); line += SPB_LINE) {
            spb_prefetch_stream((const char *)((const spb_index *)job->rows + end + k) + line);
            spb_prefetch_stream((const char *)((const spb_index *)job->cols + end + k) + line);
        }
        for (; at + SPB_LINE <= SPB_MIN(size, (k + STEP) * bytes); at += SPB_LINE) {
            spb_prefetch_stream(from + at + AHEAD_BYTES);
            bypass_line(to + at, from + at);
        }
    }
    memcpy(to + at, from + at, size - at);
}

/* Each piece is checked and then copied while it is in L1. */
static void copy_part(void *context, int64_t part, int worker) {
    ordered_job *state = context;
    const spb_build *job = state->job;
    const int64_t stop = entry_start(job, spb_split(job->count, state->parts, part + 1));
    int64_t begin = entry_start(job, spb_split(job->count, state->parts, part));
    int64_t entry = state->first ? state->first[part] : begin;
    const bool bypass = job->count * (sizeof(spb_index) + job->target_bytes) >= BYPASS_BYTES;
    for (int64_t end; begin < stop; begin = end) {
        end = SPB_MIN(begin + COMPRESS_PIECE, stop);
        while (end > begin && end < stop && repeats(job, end))
            end--;
        const bool long_entry = end == begin;
        end = long_entry ? entry_start(job, begin + 1) : end;
        const int64_t duplicates = inspect(job, begin, long_entry ? begin + 1 : end);
        if (duplicates < 0)
            RAISE(state->failed);
        else if ((duplicates || long_entry) && !state->first)
            RAISE(state->duplicates);
        if (RAISED(state->failed) || (!state->first && RAISED(state->duplicates)))
            break;
        if (duplicates || long_entry) {
            merge_piece(job, begin, end - begin, entry);
            entry += long_entry ? 1 : end - begin - duplicates;
            continue;
        }
        const int before = begin > 0;
        copy_out((spb_index *)job->col_idx + entry, (const spb_index *)job->cols + begin,
                 (end - begin) * sizeof(spb_index), bypass);
        compress((const spb_index *)job->rows + begin - before, (int)(end - begin) + before - 1,
                 entry + 1 - before, job->base, job->row_ptr, false);
        if (bypass && !job->casts)
            stream_values(job, begin, end, entry);
        else
            job->fold(job->params, (const char *)job->values + begin * job->source_bytes, NULL,
                      end - begin, false, (char *)job->result + entry * job->target_bytes);
        entry += end - begin;
    }
    bypass_fence();
    if (part == state->parts - 1)
        state->entries = entry;
}

/* Returns false if the tuples are not in that order, or not all in range. */
static bool copy_ordered(const spb_handle *handle, const spb_build *job) {
    int64_t first[SPB_MAX_THREADS + 1];
    const int parts = tuple_workers(handle, job, job->count);
    ordered_job state = {.job = job, .parts = parts, .first = parts == 1 ? first : NULL};
    first[0] = 0;
    handle->run(parts, parts, copy_part, &state);
    if (state.duplicates && !state.failed) {
        state.first = first;
        handle->run(parts, parts, count_entries, &state);
        for (int part = 0; part < parts; part++)
            first[part + 1] += first[part];
        if (!state.failed)
            handle->run(parts, parts, copy_part, &state);
    }
    if (state.failed)
        return false;
    const spb_index *rows = job->rows;
    fill_pointers(job->row_ptr, 0, rows[0] - job->base + 1, job->base);
    fill_pointers(job->row_ptr, rows[job->count - 1] - job->base + 1, job->n_rows + 1,
                  state.entries + job->base);
    return true;
}
