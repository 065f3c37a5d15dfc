/* The second step of C = A B: the columns of each row in ascending order, and their values.
 * `report` tells whether any value is zero. Pointers that are not C's give invalid_value. */
#include "cpu/spgemm.h"
#include "cpu/times.h"
#include "cpu/sort/keys.h"

/* Where a row has at least one of so many columns, a look at all marks is quicker than a sort. */
enum { SCANNED_COLUMNS = 4 * KEY_LANES };

/* How a row's columns are found. A REGULAR row is as long as the one before it, as in a mesh. Its
 * columns are listed with a branch for each term, which the CPU then predicts. */
typedef enum { LISTED, REGULAR, SCANNED, HASHED } method;

/* Adds up a row's terms, and lists its columns unless they are to be scanned for. It returns their
 * number, or stops as soon as a hash table has more than `expected`. */
SPB_INLINE int64_t sum_row(const spb_params *p, int64_t i, const accumulator *row, int bits,
                           int64_t expected, method how, bool fetches_ahead) {
    const int64_t base = p->base;
    const spb_value *values = p->values, *second_values = p->second_values;
    const spb_index *second_cols = p->second_col_idx;
    const spb_ptr *second_ptr = p->second_row_ptr;
    const accumulator table = *row;
    spb_value *sums = table.sums;
    int64_t count = 0;
    for (int64_t k = p->row_ptr[i] - base, end = p->row_ptr[i + 1] - base; k < end; k++) {
        if (fetches_ahead)
            fetch_ahead(p, k, sizeof(spb_value));
        const spb_value factor = values[k];
        const spb_ptr *ends = second_ptr + (p->col_idx[k] - base);
        for (int64_t t = ends[0] - base, last = ends[1] - base; t < last; t++) {
            const spb_index col = second_cols[t];
            const int64_t slot = how == HASHED ? hashed_slot(&table, bits, table.stamp, col) : col;
            sums[slot] += times(factor, second_values[t]);
            if (how == REGULAR && table.marks[slot] == table.stamp)
                continue;
            if (how == HASHED)
                table.list[count] = col;
            else if (how != SCANNED)
                ((int32_t *)table.list)[count] = (int32_t)col;
            count += how != SCANNED && table.marks[slot] != table.stamp;
            table.marks[slot] = table.stamp;
            if (how == HASHED && count > expected)
                return count;
        }
    }
    return count;
}

static int64_t scan_marks(const accumulator *row) {
    const accumulator table = *row;
    int64_t count = 0;
    for (int32_t first = 0; first < table.slots; first += KEY_LANES) {
        const key_vector marks = *(const key_vector *)(table.marks + first);
        const unsigned used = lanes_below(marks ^ (int32_t)table.stamp, 1);
        store_chosen((int32_t *)table.list + count, LANE_NUMBERS + first, used);
        count += count_lanes(used);
    }
    return count;
}

SPB_INLINE void sort_keys(int32_t *keys, int64_t count) {
    key_vector *vectors = (key_vector *)keys;
    const int whole = (int)(count / KEY_LANES), rest = (int)(count % KEY_LANES);
    vectors[whole] = (vectors[whole] | (LANE_NUMBERS >= rest)) & INT32_MAX;
    if (count <= KEY_LANES)
        sort_vectors(vectors, 1);
    else if (count <= 2 * KEY_LANES)
        sort_vectors(vectors, 2);
    else
        sort_vectors(vectors, whole + (rest > 0));
}

static int by_column(const void *one, const void *other) {
    const spb_index x = *(const spb_index *)one, y = *(const spb_index *)other;
    return (x > y) - (x < y);
}

/* Leaves the sorted columns of a hash table in `out`. */
static void sort_hashed(int64_t cols, const accumulator *row, int64_t count, spb_index *out) {
    if (cols >= INT32_MAX) {
        qsort(memcpy(out, row->list, count * sizeof *out), count, sizeof *out, by_column);
        return;
    }
    int32_t *keys = (int32_t *)row->list;
    for (int64_t k = 0; sizeof *out > sizeof *keys && k < count; k++)
        keys[k] = (int32_t)row->list[k];
    sort_keys(keys, count);
    for (int64_t k = 0; k < count; k++)
        out[k] = keys[k];
}

/* Returns false if the row has not the length that the pointers give it. */
SPB_INLINE bool make_row(const spb_params *p, int64_t i, accumulator *row, int64_t expected,
                         method how, bool fetches_ahead, bool *has_zeros) {
    const int bits = how == HASHED ? bits_for(expected) : 0;
    const uint32_t stamp = next_stamp(row);
    int64_t count = sum_row(p, i, row, bits, expected, how, fetches_ahead);
    if (how == SCANNED)
        count = scan_marks(row);
    if (count != expected)
        return false;
    spb_index *out_cols = p->out_col_idx + (p->out_row_ptr[i] - p->base);
    spb_value *out_values = (spb_value *)p->out_values + (p->out_row_ptr[i] - p->base);
    spb_value *sums = row->sums;
    int32_t *keys = (int32_t *)row->list;
    if (how == LISTED || how == REGULAR)
        sort_keys(keys, count);
    else if (how == HASHED)
        sort_hashed(p->second_cols, row, count, out_cols);
    bool is_any_zero = false;
    for (int64_t k = 0; k < count; k++) {
        const int64_t slot = how == HASHED ? hashed_slot(row, bits, stamp, out_cols[k]) : keys[k];
        const spb_value sum = sums[slot];
        if (how != HASHED)
            out_cols[k] = (spb_index)slot;
        out_values[k] = sum;
        is_any_zero |= sum == 0;
        sums[slot] = 0;
    }
    *has_zeros |= is_any_zero;
    return true;
}

SPB_INLINE void make_rows(spgemm_job *job, const spb_params *p, int64_t task, int worker) {
    accumulator *row = &job->accumulators[worker];
    const bool is_dense = job->is_dense, fetches_ahead = job->fetches_ahead;
    bool has_zeros = false, is_valid = !RAISED(job->is_invalid);
    const int64_t last = share_of_rows(p->row_ptr, p->rows, job->tasks, task + 1);
    for (int64_t i = share_of_rows(p->row_ptr, p->rows, job->tasks, task); i < last && is_valid;
         i++) {
        const int64_t count = p->out_row_ptr[i + 1] - p->out_row_ptr[i];
        const int64_t slots = is_dense ? p->second_cols + 1 : (int64_t)1 << bits_for(count);
        if (slots > row->slots && !reserve(row, slots, is_dense, sizeof(spb_value))) {
            RAISE(job->lacks_memory);
            return;
        }
        if (!is_dense)
            is_valid = make_row(p, i, row, count, HASHED, fetches_ahead, &has_zeros);
        else if (count * SCANNED_COLUMNS >= p->second_cols)
            is_valid = make_row(p, i, row, count, SCANNED, fetches_ahead, &has_zeros);
        else if (i && count == p->out_row_ptr[i] - p->out_row_ptr[i - 1] && !fetches_ahead)
            is_valid = make_row(p, i, row, count, REGULAR, false, &has_zeros);
        else
            is_valid = make_row(p, i, row, count, LISTED, fetches_ahead, &has_zeros);
    }
    if (!is_valid)
        RAISE(job->is_invalid);
    if (has_zeros)
        RAISE(job->has_zeros);
}

static void rows_task(void *context, int64_t task, int worker) {
    WITH_KNOWN_BASE(make_rows, context, task, worker);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    spgemm_job job = {.p = params};
    const spbench_status status = run_rows(handle, &job, rows_task, sizeof(spb_value));
    *job.p->report = job.has_zeros;
    return status;
}
