/* y = alpha A x + beta y for sliced ELL. A step whose columns are consecutive reads x as one
 * vector, and leaves its columns unread. Padding takes a zero in place of an element of x. */
#include "cpu/product.h"

enum { SLICE = 8 };
#define MOST_LANES SLICE
#include "cpu/register_lanes.h"
enum { VECTORS = SLICE / LANE_COUNT };

SPB_INLINE int64_t slice_count(const spb_params *p) {
    return (p->rows + SLICE - 1) / SLICE;
}

SPB_INLINE int64_t group_start(const spb_params *p, int64_t slice) {
    return p->row_ptr[slice] - p->base;
}

SPB_INLINE int64_t group_from(const spb_params *p, int64_t work) {
    return group_from_pointers(p->row_ptr, slice_count(p), work);
}

SPB_INLINE spb_value element_or_zero(const spb_value *x, int64_t col, int64_t base) {
    static const spb_value zero;
    return *(const spb_value *)either(col >= 0, x, (col - base) * sizeof *x, &zero);
}

SPB_INLINE void add_gathered(lanes *totals, const spb_value *values, const spb_value *x,
                             const spb_index *cols, int64_t base, bool has_padding) {
#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++) {
        lanes elements = {0};
#pragma GCC unroll 8
        for (int k = 0; k < LANE_COUNT; k++) {
            const int64_t col = cols[v * LANE_COUNT + k];
            LANE(elements, k) = has_padding ? element_or_zero(x, col, base) : x[col - base];
        }
        add_products(&totals[v], values + v * LANE_COUNT, &elements);
    }
}

SPB_INLINE void sum_steps(const spb_params *p, int64_t begin, int64_t end, bool prefetches,
                          spb_value *sums) {
    const spb_value *x = p->x;
    const int64_t base = p->base;
    lanes totals[VECTORS] = {0};
    for (int64_t step = begin; step < end; step++) {
        const spb_value *values = p->values + step * SLICE;
        const spb_index *cols = p->col_idx + step * SLICE, run = p->col_runs[step];
        spb_prefetch_stream(values + STREAM_AHEAD);
        if (run >= 0) {
            if (p->col_runs[SPB_MIN(step + STREAM_AHEAD / SLICE, p->steps - 1)] < 0)
                spb_prefetch_stream(cols + STREAM_AHEAD);
#pragma GCC unroll 8
            for (int v = 0; v < VECTORS; v++) {
                lanes elements;
                memcpy(&elements, x + (run - base) + v * LANE_COUNT, sizeof elements);
                add_products(&totals[v], values + v * LANE_COUNT, &elements);
            }
        } else {
            spb_prefetch_stream(cols + STREAM_AHEAD);
            for (int k = 0; prefetches && k < SLICE; k++)
                prefetch_x(x, cols[k + X_AHEAD]);
            /* A slice's rows get no longer from one to the next, so its padding comes last. */
            if (__builtin_expect(cols[SLICE - 1] >= 0, true))
                add_gathered(totals, values, x, cols, base, false);
            else
                add_gathered(totals, values, x, cols, base, true);
        }
    }
#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++)
        memcpy(sums + v * LANE_COUNT, &totals[v], sizeof(lanes));
}

SPB_INLINE void store_slice(const spb_params *p, scaling scale, int64_t slice,
                            const spb_value *sums) {
    const spb_index *rows = p->row_idx + slice * SLICE;
    const int64_t count = SPB_MIN(SLICE, p->rows - slice * SLICE), base = p->base;
    spb_value *y = p->out_y;
    spb_prefetch_stream(y + rows[0] + STREAM_AHEAD / 4);
    spb_prefetch_stream(p->col_runs + p->row_ptr[slice] + STREAM_AHEAD / 2);
    spb_prefetch_stream(rows + STREAM_AHEAD / 4);
    if (count == SLICE && scale.is_plain) {
        for (int k = 0; k < SLICE; k++)
            y[rows[k] - base] = sums[k];
        return;
    }
    for (int64_t k = 0; k < count; k++)
        store(scale, y + (rows[k] - base), sums[k]);
}

SPB_INLINE void multiply_slices(const spb_params *p, int64_t first, int64_t last, bool prefetches) {
    const spb_params copy = *p; /* which no store to y can change */
    const scaling scale = scaling_of(p);
    spb_value sums[SLICE];
    for (int64_t slice = first; slice < last; slice++) {
        sum_steps(&copy, group_start(&copy, slice), group_start(&copy, slice + 1), prefetches,
                  sums);
        store_slice(&copy, scale, slice, sums);
    }
}

static bool wants_prefetch(const spb_params *p, int64_t begin, int64_t end) {
    return end * SLICE + X_AHEAD <= p->steps * SLICE && is_scattered(p, begin * SLICE, end * SLICE);
}

static bool multiply_groups(const spb_params *p, int64_t first, int64_t last) {
    if (wants_prefetch(p, group_start(p, first), group_start(p, last)))
        multiply_slices(p, first, last, true);
    else
        multiply_slices(p, first, last, false);
    return true;
}

static bool sum_part(const spb_params *p, int64_t slice, int64_t begin, int64_t end,
                     spb_value *sums) {
    sum_steps(p, begin, end, wants_prefetch(p, begin, end), sums);
    return true;
}

static void store_group(const spb_params *p, int64_t slice, const spb_value *sums) {
    store_slice(p, scaling_of(p), slice, sums);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    return multiply(handle, p, slice_count(p), SLICE, SLICE);
}
