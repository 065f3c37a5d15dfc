/* Y = alpha A X + beta Y for CSR, where X and Y have nrhs columns and are stored by rows. The
 * pointers must be valid. The columns may be in any order, and are checked on the way.
 *
 * A row of Y is summed in registers, one panel of its columns at a time. */
#include "cpu/product.h"
#include "cpu/register_lanes.h"

/* The widest panel fills eight vector registers. Complex values are not vectorised. */
enum { WIDEST = SPB_COMPLEX ? 4 : SPB_MIN(64, 8 * LANE_COUNT) };
/* So many bytes of a scattered X are on their way at a time. */
enum { BYTES_AHEAD = 3072 };

SPB_INLINE int64_t group_start(const spb_params *p, int64_t row) {
    return p->row_ptr[row] - p->base;
}

SPB_INLINE int64_t group_from(const spb_params *p, int64_t work) {
    return group_from_pointers(p->row_ptr, p->rows, work);
}

/* Some entries of a row, and where their sums go. */
typedef struct {
    int64_t begin, end;
    int64_t ahead; /* How many entries early a row of X is fetched, or 0. */
    scaling scale;
    spb_value *y;
} row_part;

SPB_INLINE void prefetch_panel(uintptr_t address, int width) {
    const int bytes = width * sizeof(spb_value);
    for (int at = 0; at < bytes; at += SPB_LINE)
        spb_prefetch_stream((const void *)(address + at));
    spb_prefetch_stream((const void *)(address + bytes - 1)); /* A row need not start a line. */
}

static void store_all(scaling scale, spb_value *y, const spb_value *sums, int64_t count) {
    for (int64_t j = 0; j < count; j++)
        store(scale, y + j, sums[j]);
}

/* A panel is whole vectors, or else narrower than one. */
SPB_INLINE bool multiply_panel(const spb_params *p, const row_part *part, int64_t nrhs,
                               int64_t left, int width) {
    const spb_value *x = p->x + left;
    const int whole = width / LANE_COUNT, rest = width % LANE_COUNT;
    lanes vectors[WIDEST / LANE_COUNT] = {0};
    spb_value singles[LANE_COUNT] = {0};
    for (int64_t k = part->begin; k < part->end; k++) {
        const uint64_t col = (uint64_t)p->col_idx[k] - p->base;
        if (__builtin_expect(col >= (uint64_t)p->cols, false))
            return false;
        if (part->ahead) {
            const uint64_t later = (uint64_t)p->col_idx[k + part->ahead] - p->base;
            prefetch_panel((uintptr_t)x + later * nrhs * sizeof *x, width);
        }
        const spb_value value = p->values[k], *row = x + col * nrhs;
        const lanes factor = ALL_LANES(value);
#pragma GCC unroll 8
        for (int j = 0; j < whole; j++)
            add_products(&vectors[j], row + j * LANE_COUNT, &factor);
        for (int j = 0; j < rest; j++)
            singles[j] += times(row[j], value);
    }
    spb_value *y = part->y + left, sums[WIDEST];
    spb_value *target = part->scale.is_plain ? y : sums;
#pragma GCC unroll 8
    for (int j = 0; j < whole; j++)
        memcpy(target + j * LANE_COUNT, &vectors[j], sizeof(lanes));
    for (int j = 0; j < rest; j++)
        target[j] = singles[j];
    if (!part->scale.is_plain)
        store_all(part->scale, y, sums, width);
    return true;
}

/* Each width is a constant, so that a panel's loops become a few vector instructions. */
SPB_INLINE bool multiply_part(const spb_params *p, const row_part *part, int64_t nrhs) {
    int64_t left = 0;
    for (; left + WIDEST <= nrhs; left += WIDEST) {
        if (!multiply_panel(p, part, nrhs, left, WIDEST))
            return false;
    }
#define NARROWER(width)                                                                            \
    if (width < WIDEST && nrhs & width) {                                                          \
        if (!multiply_panel(p, part, nrhs, left, SPB_MIN(width, WIDEST)))                          \
            return false;                                                                          \
        left += width;                                                                             \
    }
    NARROWER(32) NARROWER(16) NARROWER(8) NARROWER(4) NARROWER(2) NARROWER(1) return true;
}

static int64_t entries_ahead(const spb_params *p, int64_t begin, int64_t end) {
    const int64_t row_bytes = p->nrhs * sizeof(spb_value);
    const int64_t ahead = SPB_MAX(4, BYTES_AHEAD / SPB_MAX(SPB_LINE, row_bytes));
    return end + ahead <= p->nnz && is_scattered(p, begin, end) ? ahead : 0;
}

SPB_INLINE bool multiply_rows(const spb_params *given, int64_t first, int64_t last, int64_t nrhs) {
    const spb_params copy = *given, *p = &copy; /* which no store to y can change */
    row_part part = {.end = group_start(p, first), .scale = scaling_of(p)};
    part.ahead = entries_ahead(p, part.end, group_start(p, last));
    for (int64_t row = first; row < last; row++) {
        part.begin = part.end;
        part.end = group_start(p, row + 1);
        part.y = p->out_y + row * nrhs;
        spb_prefetch_stream(p->values + part.end + STREAM_AHEAD / 4);
        spb_prefetch_stream(p->col_idx + part.end + STREAM_AHEAD / 4);
        if (!multiply_part(p, &part, nrhs))
            return false;
    }
    return true;
}

static bool multiply_groups(const spb_params *p, int64_t first, int64_t last) {
    if (p->nrhs == 8) /* With so few columns, choosing the panels would be much of a short row. */
        return multiply_rows(p, first, last, 8);
    return multiply_rows(p, first, last, p->nrhs);
}

static bool sum_part(const spb_params *p, int64_t row, int64_t begin, int64_t end,
                     spb_value *sums) {
    const row_part part = {begin, end, entries_ahead(p, begin, end), {.is_plain = true}, sums};
    return multiply_part(p, &part, p->nrhs);
}

static void store_group(const spb_params *p, int64_t row, const spb_value *sums) {
    store_all(scaling_of(p), p->out_y + row * p->nrhs, sums, p->nrhs);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    return p->nrhs ? multiply(handle, p, p->rows, p->nrhs, p->nrhs) : spbench_status_success;
}
