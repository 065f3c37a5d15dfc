/* Tuples in any order: partition them into buckets, then sort and fold each in cache.
 *
 * The output arrays double as the partition's staging arrays. A bucket takes all it needs out of
 * them before it reports its count. Its entries go to the output only once every earlier bucket has
 * done so too, and so may overwrite those. */
#pragma once

#include "cpu/sort/partition.h"
#include "cpu/sort/merge.h"

enum {
    BUCKETS_PER_THREAD = 8,
    /* Rows that are this long on average are sorted one by one, and shorter ones all at once. */
    LONG_ROWS = 6,
};

typedef struct {
    bucket_list list;
    merger merger;
} bucket_job;

/* The ends of the box's rows, or null unless it holds their last columns. */
SPB_INLINE spb_ptr *row_ends_of(const spb_build *job, const bucket *box) {
    if (job->row_idx || box->col_high - job->base != job->n_cols - 1)
        return NULL;
    return (spb_ptr *)job->row_ptr + (box->row_low - job->base) + 1;
}

/* Tuples that are kept apart stay in their bucket's own places. */
static room room_for(bucket_job *state, int64_t index, int worker, int64_t entries) {
    const spb_build *job = state->list.job;
    const bucket *box = &state->list.buckets[index];
    spb_ptr *ends = row_ends_of(job, box);
    if (!job->keeps_duplicates)
        return take_room(&state->merger.places, index, worker, entries, ends,
                         ends ? height_of(box) : 0);
    report_count(&state->merger.places, index, entries);
    return (room){(spb_index *)job->col_idx + box->begin,
                  (char *)job->result + box->begin * job->target_bytes,
                  (spb_ptr)(box->begin + job->base)};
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

static void write_row_ends(const spb_build *job, const bucket *box, const uint64_t *items,
                           int64_t entries, int row_shift, spb_ptr end) {
    spb_ptr *ends = row_ends_of(job, box);
    if (!ends)
        return;
    const int64_t rows = height_of(box);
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
static void fold_cell(bucket_job *state, int64_t index, int worker) {
    const spb_build *job = state->list.job;
    const bucket *box = &state->list.buckets[index];
    const tuples in = tuples_of(&state->list, box);
    if (!all_equal(in.cols, box->count, box->col_low))
        RAISE(state->merger.invalid);
    _Alignas(16) char value[SPB_MAX_VALUE_BYTES];
    if (!job->keeps_duplicates)
        job->fold(job->params, in.values, NULL, box->count, true, value);
    const int64_t entries = job->keeps_duplicates ? box->count : 1;
    const room to = room_for(state, index, worker, entries);
    for (int64_t k = 0; job->row_idx && k < entries; k++)
        ((spb_index *)job->row_idx)[box->begin + k] = box->row_low;
    for (int64_t k = 0; k < entries; k++)
        to.cols[k] = box->col_low;
    memmove(to.values, job->keeps_duplicates ? in.values : value, entries * job->target_bytes);
    write_row_ends(job, box, NULL, 0, 0, (spb_ptr)(to.first + entries));
}

/* Tuples in strict column order need only be counted by row and put in place. Returns false, having
 * changed nothing, for others. */
static bool place_bucket(bucket_job *state, int64_t index, int worker, const strip *work) {
    const spb_build *job = state->list.job;
    const bucket *box = &state->list.buckets[index];
    const int64_t count = box->count, rows = height_of(box);
    tuples in = tuples_of(&state->list, box);
    /* Only a histogram has shown the rows to be inside the box. */
    if (job->casts || job->row_idx || rows == 1 || rows == job->n_rows)
        return false;
    if (!job->col_ptr && !(is_by_column(in.rows, in.cols, SPB_MIN(count, 32)) &&
                           is_by_column(in.rows, in.cols, count) && in.cols[0] >= box->col_low &&
                           in.cols[count - 1] <= box->col_high))
        return false;
    spb_ptr *next = memset(row_ends_of(job, box), 0, rows * sizeof *next);
    count_rows(in.rows, count, box->row_low, next);
    if (box->moved) {
        in.cols = memcpy(work->cols, in.cols, count * sizeof(spb_index));
        in.values = memcpy(work->values, in.values, count * job->source_bytes);
    }
    const room to = room_for(state, index, worker, count);
    counts_to_places(next, rows, to.first);
    const tuples out = {NULL, to.cols, to.values};
    WITH_VALUE_BYTES(job->source_bytes, place_tuples, in, count, box->row_low, next, out, to.first,
                     false);
    return true;
}

/* These two return false if a tuple lies outside the box. */
static bool sort_row_by_row(bucket_job *state, int64_t index, int worker, strip *work) {
    const spb_build *job = state->list.job;
    const bucket *box = &state->list.buckets[index];
    const tuples in = tuples_of(&state->list, box);
    const spb_index low = box->row_low;
    const int64_t count = box->count;
    uint32_t *restrict rows = work->lists[0];
    spb_offset widest = 0;
    if (height_of(box) == 1) { /* its rows are checked, and may not have been staged */
        memset(rows, 0, count * sizeof *rows);
    } else {
        for (int64_t k = 0; k < count; k++)
            rows[k] = (uint32_t)distance(in.rows[k], low),
            widest = SPB_MAX(widest, distance(in.rows[k], low));
    }
    if (widest > distance(box->row_high, low))
        return false;
    group_by_row(work, rows, NULL, in, job->source_bytes);
    merge_strip(&state->merger, index, worker, row_ends_of(job, box));
    return true;
}

static bool sort_at_once(bucket_job *state, int64_t index, int worker, strip *work) {
    const spb_build *job = state->list.job;
    const bucket *box = &state->list.buckets[index];
    const int64_t count = box->count;
    tuples in = tuples_of(&state->list, box);
    uint64_t *one = work->items, *other = one + count + SPB_LINE;
    item_format format;
    if (!make_items(box, in, one, &format))
        return false;
    int high = format.row_shift + bit_length(box->row_high - box->row_low);
    int low = format.cols_ascend ? format.row_shift : format.col_shift;
    uint64_t *items = sort_items(one, other, count, low, high, &work->clustered);
    uint32_t *order = (uint32_t *)(items == one ? other : one);
    int64_t entries = mark_repeats(items, count, format.col_shift, !job->keeps_duplicates, order);
    if (box->moved)
        in.values = memcpy(work->values, in.values, count * job->source_bytes);

    const room to = room_for(state, index, worker, entries);
    job->fold(job->params, in.values, order, count, false, to.values);
    if (entries < count)
        drop_repeats(items, order, count);
    spb_index *restrict col_idx = to.cols;
    const uint64_t below_row = ((uint64_t)1 << format.row_shift) - 1;
    for (int64_t k = 0; k < entries; k++)
        col_idx[k] = format.col_low + (spb_index)((items[k] & below_row) >> format.col_shift);
    if (job->row_idx) {
        spb_index *restrict row_idx = (spb_index *)job->row_idx + box->begin,
                            row_low = box->row_low;
        for (int64_t k = 0; k < entries; k++)
            row_idx[k] = row_low + (spb_index)(items[k] >> format.row_shift);
    }
    write_row_ends(job, box, items, entries, format.row_shift, to.first);
    return true;
}

static void sort_bucket(void *context, int64_t index, int worker) {
    bucket_job *state = context;
    const spb_build *job = state->list.job;
    const bucket *box = &state->list.buckets[index];
    if (!box->count) {
        write_row_ends(job, box, NULL, 0, 0, room_for(state, index, worker, 0).first);
        return;
    }
    if (is_cell(box)) {
        fold_cell(state, index, worker);
        return;
    }
    const int64_t length = box->count / height_of(box);
    const bool suits_networks =
        length >= LONG_ROWS && length <= LONGEST_NETWORK / 4 && KEY_LANES > 4;
    const bool by_rows = !job->keeps_duplicates && (suits_networks || !keys_fit(box));
    strip *work =
        strip_for(&state->merger, index, worker, box->count, by_rows ? height_of(box) : 0);
    if (!work || place_bucket(state, index, worker, work))
        return;
    if (!(by_rows ? sort_row_by_row : sort_at_once)(state, index, worker, work)) {
        RAISE(state->merger.invalid);
        report_count(&state->merger.places, index, 0);
    }
}

SPB_INLINE void *first_line(void *array) {
    return (char *)array + bytes_to_line(array);
}

static spbench_status sort_in_buckets(const spb_handle *handle, const spb_build *job) {
    /* A box of one row trusts its rows: any but this one comes out of a histogram of them. */
    if (job->n_rows == 1 && !all_equal(job->rows, job->count, job->base))
        return spbench_status_invalid_value;
    bucket_job state = {.list = {.handle = handle, .job = job}, .merger.job = job};
    bucket_list *list = &state.list;
    bool stage_in_result = job->source_bytes == job->target_bytes;
    list->input = (tuples){(spb_index *)job->rows, (spb_index *)job->cols, (char *)job->values};
    list->staged.rows = job->row_idx ? job->row_idx : allocate(job->count * sizeof(spb_index));
    list->staged.cols = first_line(job->col_idx);
    list->staged.values =
        stage_in_result ? first_line(job->result) : allocate(job->count * job->source_bytes);
    const int buckets = SPB_MAX(FAN_OUT, BUCKETS_PER_THREAD * handle->threads);
    list->target = SPB_MAX(BUCKET, SPB_MIN(LARGE_BUCKET, job->count / buckets));

    spb_index low = job->base;
    bucket all = {low, low + (job->n_rows - 1), low, low + (job->n_cols - 1), 0, job->count, false};
    spbench_status status = spbench_status_memory_error;
    if (list->staged.rows && list->staged.values)
        status = partition(list, &all);
    if (!status)
        status = run_merger(handle, &state.merger, list->size, sort_bucket, &state);
    free(list->buckets);
    if (!job->row_idx)
        free(list->staged.rows);
    if (!stage_in_result)
        free(list->staged.values);
    return status;
}
