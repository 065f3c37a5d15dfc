/* y = alpha A x + beta y for CSR. The pointers must be valid. The columns may be in any order, and
 * are checked on the way, which spares a caller a pass over them. */
#include "cpu/product.h"

/* A row this long is summed in four interleaved sums, so that additions need not wait. */
enum { LONG_ROW = 16, LANE_COUNT = 4 };
#include "cpu/value_lanes.h"

/* Columns are checked so many at a time, just before they are used. */
enum { CHECKED_TOGETHER = 128 };
enum { MOST_CACHED_ENTRIES = 1 << 19 };

SPB_INLINE int64_t group_start(const spb_params *p, int64_t row) {
    return p->row_ptr[row] - p->base;
}

SPB_INLINE int64_t group_from(const spb_params *p, int64_t work) {
    return group_from_pointers(p->row_ptr, p->rows, work);
}

typedef struct {
    const spb_index *col_idx;
    const spb_value *values, *x; /* x is shifted by the base, so that a column indexes it. */
    int64_t checked;             /* The columns before this entry are in range. */
} reader;

SPB_INLINE reader reader_at(const spb_params *p, int64_t begin) {
    const uintptr_t shifted = (uintptr_t)p->x - p->base * sizeof(spb_value);
    return (reader){p->col_idx, p->values, (const spb_value *)shifted, begin};
}

SPB_INLINE bool are_columns(const spb_params *p, int64_t begin, int64_t count) {
    const spb_index *cols = p->col_idx + begin;
    const spb_offset base = p->base;
    spb_offset largest = 0;
    for (int64_t k = 0; k < count; k++)
        largest = SPB_MAX(largest, (spb_offset)cols[k] - base);
    return !count || largest < (uint64_t)p->cols;
}

/* Checks the next columns, and asks for those that lie further on. */
SPB_INLINE bool check_further(const spb_params *p, reader *in) {
    const int64_t first = in->checked, count = SPB_MIN(CHECKED_TOGETHER, p->nnz - first);
    for (int k = 0; k < CHECKED_TOGETHER; k += SPB_LINE / sizeof *in->col_idx)
        spb_prefetch_stream(in->col_idx + first + k + STREAM_AHEAD);
    in->checked += count;
    return are_columns(p, first, count);
}

/* Where the arrays are expected. A cached matrix has its columns checked beforehand. */
typedef enum { CACHED, STREAMED, SCATTERED } place;

/* Makes ready the entries from `k` up to `end`. */
SPB_INLINE bool read_up_to(const spb_params *p, reader *in, int64_t k, int64_t end, place where) {
    if (where == CACHED)
        return true;
    while (__builtin_expect(in->checked < end, false)) {
        if (!check_further(p, in))
            return false;
    }
    spb_prefetch_stream(in->values + k + STREAM_AHEAD);
    return true;
}

SPB_INLINE spb_value element(const reader *in, int64_t k, place where) {
    if (where == SCATTERED)
        prefetch_x(in->x, in->col_idx[k + X_AHEAD]);
    return in->x[in->col_idx[k]];
}

SPB_INLINE bool sum_entries(const spb_params *p, reader *in, int64_t k, int64_t end, place where,
                            spb_value *result) {
    spb_value sum = 0;
    if (end - k >= LONG_ROW) {
        lanes sums = LANES(0);
        for (; k + LANE_COUNT <= end; k += LANE_COUNT) {
            if (!read_up_to(p, in, k, k + LANE_COUNT, where))
                return false;
            const lanes x = LANES(element(in, k, where), element(in, k + 1, where),
                                  element(in, k + 2, where), element(in, k + 3, where));
            add_products(&sums, in->values + k, &x);
        }
        sum = (LANE(sums, 0) + LANE(sums, 2)) + (LANE(sums, 1) + LANE(sums, 3));
    }
    if (!read_up_to(p, in, k, end, where))
        return false;
    const int64_t left = end - k;
#pragma GCC unroll 16
    for (int next = 0; next < LONG_ROW - 1; next++) {
        if (next >= left)
            break;
        sum += times(in->values[k + next], element(in, k + next, where));
    }
    *result = sum;
    return true;
}

SPB_INLINE bool multiply_rows(const spb_params *p, int64_t first, int64_t last, place where) {
    const scaling scale = scaling_of(p);
    const spb_ptr *row_ptr = p->row_ptr;
    const int64_t base = p->base;
    spb_value *y = p->out_y, sum;
    int64_t begin = group_start(p, first);
    reader in = reader_at(p, begin);
    for (int64_t row = first; row < last; row++) {
        const int64_t end = row_ptr[row + 1] - base;
        if (!sum_entries(p, &in, begin, end, where, &sum))
            return false;
        store(scale, y + row, sum);
        begin = end;
    }
    return true;
}

static place place_of(const spb_params *p, int64_t begin, int64_t end) {
    if (end + X_AHEAD <= p->nnz && is_scattered(p, begin, end))
        return SCATTERED;
    return p->nnz <= MOST_CACHED_ENTRIES ? CACHED : STREAMED;
}

static bool multiply_groups(const spb_params *p, int64_t first, int64_t last) {
    const int64_t begin = group_start(p, first), end = group_start(p, last);
    const place where = place_of(p, begin, end);
    if (where == SCATTERED)
        return multiply_rows(p, first, last, SCATTERED);
    if (where == STREAMED)
        return multiply_rows(p, first, last, STREAMED);
    const bool in_range = p->is_prepared || are_columns(p, begin, end - begin);
    return in_range && multiply_rows(p, first, last, CACHED);
}

static bool sum_part(const spb_params *p, int64_t row, int64_t begin, int64_t end,
                     spb_value *sums) {
    reader in = reader_at(p, begin);
    *sums = 0;
    const place where = place_of(p, begin, end) == SCATTERED ? SCATTERED : STREAMED;
    return sum_entries(p, &in, begin, end, where, sums);
}

static void store_group(const spb_params *p, int64_t row, const spb_value *sums) {
    store(scaling_of(p), p->out_y + row, *sums);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    return multiply(handle, p, p->rows, 1, 1);
}
