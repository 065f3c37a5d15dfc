/* y = alpha A x + beta y for BSR, where x and y are whole blocks long. A block's zeros cannot be
 * told from its entries, so a row that comes to NaN is summed again without them. */
#include "cpu/product.h"

/* So many rows of a block row are summed at once. */
enum { STRIP = 8 };

SPB_INLINE int64_t block_rows(const spb_params *p) {
    return (p->rows + p->block_dim - 1) / p->block_dim;
}

SPB_INLINE int64_t group_start(const spb_params *p, int64_t block_row) {
    return p->row_ptr[block_row] - p->base;
}

SPB_INLINE int64_t group_from(const spb_params *p, int64_t work) {
    return group_from_pointers(p->row_ptr, block_rows(p), work);
}

static spb_value sum_without_zeros(const spb_params *p, int64_t begin, int64_t end, int64_t row) {
    const int64_t side = p->block_dim;
    spb_value sum = 0;
    for (int64_t block = begin; block < end; block++) {
        const spb_value *values = p->values + (block * side + row) * side;
        const spb_value *x = p->x + (p->col_idx[block] - p->base) * side;
        for (int64_t col = 0; col < side; col++)
            sum += values[col] == 0 ? 0 : times(values[col], x[col]);
    }
    return sum;
}

/* Sums `count` rows of some blocks, from the blocks' row `top` on. */
SPB_INLINE void sum_strip(const spb_params *p, int64_t begin, int64_t end, int64_t side,
                          int64_t top, int64_t count, bool prefetches, spb_value *sums) {
    spb_value totals[STRIP] = {0};
    for (int64_t block = begin; block < end; block++) {
        const spb_value *values = p->values + (block * side + top) * side;
        const spb_value *x = p->x + (p->col_idx[block] - p->base) * side;
        if (prefetches)
            prefetch_x(p->x, (spb_index)((spb_offset)p->col_idx[block + X_AHEAD / 2] * side));
        for (int64_t ahead = 0; ahead < count * side; ahead += SPB_LINE / sizeof *values)
            spb_prefetch_stream(values + ahead + STREAM_AHEAD);
        for (int64_t row = 0; row < count; row++) {
            spb_value sum = times(values[row * side], x[0]);
            for (int64_t col = 1; col < side; col++)
                sum += times(values[row * side + col], x[col]);
            totals[row] += sum;
        }
    }
    for (int64_t row = 0; row < count; row++) {
        const bool is_nan = totals[row] != totals[row];
        sums[row] = is_nan ? sum_without_zeros(p, begin, end, top + row) : totals[row];
    }
}

SPB_INLINE void multiply_blocks(const spb_params *p, int64_t first, int64_t last, int64_t side) {
    const scaling scale = scaling_of(p);
    const int64_t stop = group_start(p, last);
    const bool prefetches =
        stop + X_AHEAD <= p->blocks && is_scattered(p, group_start(p, first), stop);
    spb_value sums[STRIP];
    for (int64_t block_row = first; block_row < last; block_row++) {
        const int64_t begin = group_start(p, block_row), end = group_start(p, block_row + 1);
        for (int64_t top = 0; top < side; top += STRIP) {
            const int64_t count = SPB_MIN(STRIP, side - top);
            sum_strip(p, begin, end, side, top, count, prefetches, sums);
            for (int64_t row = 0; row < count; row++)
                store(scale, p->out_y + block_row * side + top + row, sums[row]);
        }
    }
}

/* The usual sides are constants, so that their loops are unrolled. */
static bool multiply_groups(const spb_params *p, int64_t first, int64_t last) {
    if (p->block_dim == 2)
        multiply_blocks(p, first, last, 2);
    else if (p->block_dim == 3)
        multiply_blocks(p, first, last, 3);
    else if (p->block_dim == 4)
        multiply_blocks(p, first, last, 4);
    else
        multiply_blocks(p, first, last, p->block_dim);
    return true;
}

static bool sum_part(const spb_params *p, int64_t block_row, int64_t begin, int64_t end,
                     spb_value *sums) {
    const int64_t side = p->block_dim;
    for (int64_t top = 0; top < side; top += STRIP)
        sum_strip(p, begin, end, side, top, SPB_MIN(STRIP, side - top), false, sums + top);
    return true;
}

static void store_group(const spb_params *p, int64_t block_row, const spb_value *sums) {
    for (int64_t row = 0; row < p->block_dim; row++)
        store(scaling_of(p), p->out_y + block_row * p->block_dim + row, sums[row]);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    return multiply(handle, p, block_rows(p), p->block_dim, p->block_dim * p->block_dim);
}
