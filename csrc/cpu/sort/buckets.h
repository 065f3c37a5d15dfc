/* Tuples in any order: partition them into buckets, then sort and fold each in cache.
 *
 * The output arrays double as the partition's staging arrays. A bucket takes all it needs out of
 * them, then learns from its predecessor where its entries start, and tells its successor. By then
 * every earlier bucket has been taken out too, so its entries may overwrite them. */
#pragma once

#include "cpu/sort/partition.h"
#include "cpu/sort/radix.h"

enum { TINY_BUCKET = 256, BUCKETS_PER_THREAD = 8 };

typedef struct {
    bucket_list list;
    char *scratch;
    size_t scratch_bytes; /* of each worker */
    int64_t largest;
    bool invalid, clustered[SPB_MAX_THREADS];
    chain order;
} bucket_job;

/* Where a bucket's entries start. Tuples that are kept apart stay in their bucket's own places. */
SPB_INLINE int64_t claim_entries(bucket_job *state, int64_t index, int64_t entries) {
    return state->list.job->row_idx ? state->list.buckets[index].begin
                                    : claim(&state->order, index, entries);
}

/* An item is a tuple's row, column and number, from the high bits to the low. */
typedef struct {
    spb_index col_low;
    int col_shift, row_shift;
    bool cols_ascend;
} item_format;

/* Returns false if a tuple lies outside the box. */
static bool make_items(const bucket *box, tuples in, uint64_t *restrict items,
                       item_format *format) {
    const spb_index *restrict rows = in.rows, *restrict cols = in.cols, row_low = box->row_low;
    const int64_t count = box->count;
    spb_index low = cols[0], high = cols[0], descends = 0;
    for (int64_t k = 1; k < count; k++) {
        low = SPB_MIN(low, cols[k]), high = SPB_MAX(high, cols[k]);
        descends |= cols[k] < cols[k - 1];
    }
    if (low < box->col_low || high > box->col_high)
        return false;
    const int col_shift = bit_length(count - 1), row_shift = col_shift + bit_length(high - low);
    *format = (item_format){low, col_shift, row_shift, !descends};
    if (box->row_low == box->row_high) { /* its rows are checked, and may not have been staged */
        for (int64_t k = 0; k < count; k++)
            items[k] = (uint64_t)distance(cols[k], low) << col_shift | k;
        return true;
    }
    spb_offset widest = 0;
    for (int64_t k = 0; k < count; k++) {
        widest = SPB_MAX(widest, distance(rows[k], row_low));
        items[k] = (uint64_t)distance(rows[k], row_low) << row_shift |
                   (uint64_t)distance(cols[k], low) << col_shift | k;
    }
    return widest <= distance(box->row_high, row_low);
}

/* Fills `order` for the fold, and returns the number of distinct entries. */
static int64_t mark_repeats(const uint64_t *restrict items, int64_t count, int col_shift,
                            bool merges, uint32_t *restrict order) {
    const uint64_t number = ((uint64_t)1 << col_shift) - 1;
    int64_t repeats = 0;
    order[0] = (uint32_t)(items[0] & number);
    for (int64_t k = 1; k < count; k++) {
        uint64_t repeat = merges & ((items[k] ^ items[k - 1]) >> col_shift == 0);
        order[k] = (uint32_t)((items[k] & number) | repeat << 31);
        repeats += repeat;
    }
    return count - repeats;
}

static int64_t drop_repeats(uint64_t *items, const uint32_t *order, int64_t count) {
    int64_t kept = 0;
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++) {
        items[kept] = items[k];
        kept += !(order[k] & SPB_REPEAT);
    }
    return kept;
}

/* Writes the ends of the box's rows, if it holds their last columns. */
static void write_row_ends(const spb_build *job, const bucket *box, const uint64_t *items,
                           int64_t entries, int row_shift, int64_t first) {
    if (job->row_idx || box->col_high - job->base != job->n_cols - 1)
        return;
    spb_ptr *ends = (spb_ptr *)job->row_ptr + (box->row_low - job->base) + 1;
    spb_ptr end = (spb_ptr)(first + job->base);
    int64_t rows = box->row_high - box->row_low + 1;
    memset(ends, 0, rows * sizeof *ends);
#pragma GCC unroll 4
    for (int64_t k = 0; k < entries; k++)
        ends[items[k] >> row_shift] = (spb_ptr)(end + k + 1);
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; row++)
        ends[row] = end = SPB_MAX(end, ends[row]);
}

static bool all_equal(const spb_index *indices, int64_t count, spb_index value) {
    spb_index difference = 0;
    for (int64_t k = 0; k < count; k++)
        difference |= indices[k] ^ value;
    return !difference;
}

/* A box of one cell can be of any size, and needs no sort. */
static void fold_cell(bucket_job *state, int64_t index) {
    const spb_build *job = state->list.job;
    const bucket *box = &state->list.buckets[index];
    const tuples in = tuples_of(&state->list, box);
    if (!all_equal(in.cols, box->count, box->col_low))
        RAISE(state->invalid);
    if (job->keeps_duplicates) {
        const int64_t first = claim_entries(state, index, box->count), end = first + box->count;
        for (int64_t k = first; job->row_idx && k < end; k++)
            ((spb_index *)job->row_idx)[k] = box->row_low;
        for (int64_t k = first; k < end; k++)
            ((spb_index *)job->col_idx)[k] = box->col_low;
        memmove((char *)job->result + first * job->source_bytes, in.values,
                box->count * job->source_bytes);
        write_row_ends(job, box, NULL, 0, 0, end);
        return;
    }
    _Alignas(16) char value[SPB_MAX_VALUE_BYTES];
    job->fold(job->params, in.values, NULL, box->count, true, value);
    int64_t first = claim_entries(state, index, 1);
    ((spb_index *)job->col_idx)[first] = box->col_low;
    memcpy((char *)job->result + first * job->target_bytes, value, job->target_bytes);
    write_row_ends(job, box, NULL, 0, 0, first + 1);
}

/* Tuples in strict column order need only be counted by row and put in place. Returns false, having
 * changed nothing, for others. */
static bool place_bucket(bucket_job *state, int64_t index, char *scratch) {
    const spb_build *job = state->list.job;
    const bucket *box = &state->list.buckets[index];
    const int64_t count = box->count, rows = (int64_t)box->row_high - box->row_low + 1;
    tuples in = tuples_of(&state->list, box);
    /* Only a histogram has shown the rows to be inside the box. */
    if (job->casts || job->row_idx || rows == 1 || rows == job->n_rows || !count)
        return false;
    if (!job->col_ptr && !(is_by_column(in.rows, in.cols, SPB_MIN(count, 32)) &&
                           is_by_column(in.rows, in.cols, count) && in.cols[0] >= box->col_low &&
                           in.cols[count - 1] <= box->col_high))
        return false;
    spb_ptr *next = (spb_ptr *)job->row_ptr + (box->row_low - job->base) + 1;
    memset(next, 0, rows * sizeof *next);
    count_rows(in.rows, count, box->row_low, next);
    if (box->moved) {
        in.cols = memcpy(scratch, in.cols, count * sizeof(spb_index));
        in.values = memcpy(scratch + state->largest * sizeof(spb_index), in.values,
                           count * job->source_bytes);
    }
    counts_to_places(next, rows, (spb_ptr)(claim_entries(state, index, count) + job->base));
    const tuples out = {NULL, job->col_idx, job->result};
    WITH_VALUE_BYTES(job->source_bytes, place_tuples, in, count, box->row_low, next, out, job->base,
                     false);
    return true;
}

static void sort_bucket(void *context, int64_t index, int worker) {
    bucket_job *state = context;
    const spb_build *job = state->list.job;
    const bucket *box = &state->list.buckets[index];
    const int64_t count = box->count;
    if (count && is_cell(box)) {
        fold_cell(state, index);
        return;
    }
    tuples in = tuples_of(&state->list, box);
    uint64_t *one = (uint64_t *)(state->scratch + worker * state->scratch_bytes);
    uint64_t *other = one + state->largest;
    if (place_bucket(state, index, (char *)one))
        return;
    item_format format;
    if (!count || !make_items(box, in, one, &format)) {
        if (count)
            RAISE(state->invalid);
        write_row_ends(job, box, NULL, 0, 0, claim_entries(state, index, 0));
        return;
    }
    int high = format.row_shift + bit_length(box->row_high - box->row_low);
    int low = format.cols_ascend ? format.row_shift : format.col_shift;
    uint64_t *items = sort_items(one, other, count, low, high, &state->clustered[worker]);
    uint32_t *order = (uint32_t *)(items == one ? other : one);
    int64_t entries = mark_repeats(items, count, format.col_shift, !job->keeps_duplicates, order);
    if (box->moved)
        in.values = memcpy(other + state->largest, in.values, count * job->source_bytes);

    int64_t first = claim_entries(state, index, entries);
    job->fold(job->params, in.values, order, count, false,
              (char *)job->result + first * job->target_bytes);
    if (entries < count)
        drop_repeats(items, order, count);
    spb_index *restrict col_idx = (spb_index *)job->col_idx + first;
    const uint64_t below_row = ((uint64_t)1 << format.row_shift) - 1;
    for (int64_t k = 0; k < entries; k++)
        col_idx[k] = format.col_low + (spb_index)((items[k] & below_row) >> format.col_shift);
    if (job->row_idx) {
        spb_index *restrict row_idx = (spb_index *)job->row_idx + first, row_low = box->row_low;
        for (int64_t k = 0; k < entries; k++)
            row_idx[k] = row_low + (spb_index)(items[k] >> format.row_shift);
    }
    write_row_ends(job, box, items, entries, format.row_shift, first);
}

static spbench_status sort_buckets(bucket_job *state) {
    const bucket_list *list = &state->list;
    for (int64_t index = 0; index < list->size; index++) {
        if (!is_cell(&list->buckets[index]))
            state->largest = SPB_MAX(state->largest, list->buckets[index].count);
    }
    state->largest = (state->largest / SPB_LINE + 1) * SPB_LINE;
    state->scratch_bytes = state->largest * (2 * sizeof(uint64_t) + list->job->source_bytes);
    int workers = tuple_workers(list->handle, list->job, list->job->count);
    /* Buckets take turns, and passing a turn to another thread costs more than a tiny bucket. */
    const bool tiny = list->job->count / list->size < TINY_BUCKET;
    workers = tiny ? 1 : (int)SPB_MIN(workers, list->size);
    if (!(state->scratch = allocate(workers * state->scratch_bytes)))
        return spbench_status_memory_error;
    list->handle->run_in_order(workers, list->size, sort_bucket, state);
    free(state->scratch);
    return state->invalid ? spbench_status_invalid_value : spbench_status_success;
}

SPB_INLINE void *first_line(void *array) {
    return (char *)array + bytes_to_line(array);
}

static spbench_status sort_in_buckets(const spb_handle *handle, const spb_build *job) {
    /* A box of one row trusts its rows: any but this one comes out of a histogram of them. */
    if (job->n_rows == 1 && !all_equal(job->rows, job->count, job->base))
        return spbench_status_invalid_value;
    bucket_job state = {.list = {.handle = handle, .job = job}};
    bucket_list *list = &state.list;
    bool stage_in_result = job->source_bytes == job->target_bytes;
    list->input = (tuples){(spb_index *)job->rows, (spb_index *)job->cols, (char *)job->values};
    list->staged.rows = job->row_idx ? job->row_idx : allocate(job->count * sizeof(spb_index));
    list->staged.cols = first_line(job->col_idx);
    list->staged.values =
        stage_in_result ? first_line(job->result) : allocate(job->count * job->source_bytes);
    const int buckets = SPB_MAX(FAN_OUT, BUCKETS_PER_THREAD * handle->threads);
    list->target = SPB_MAX(BUCKET, SPB_MIN(LARGE_BUCKET, job->count / buckets));
    if (job->row_ptr)
        *(spb_ptr *)job->row_ptr = job->base;

    spb_index low = job->base;
    bucket all = {low, low + (job->n_rows - 1), low, low + (job->n_cols - 1), 0, job->count, false};
    spbench_status status = spbench_status_memory_error;
    if (list->staged.rows && list->staged.values)
        status = partition(list, &all);
    if (!status)
        status = sort_buckets(&state);
    free(list->buckets);
    if (!job->row_idx)
        free(list->staged.rows);
    if (!stage_in_result)
        free(list->staged.values);
    return status;
}
