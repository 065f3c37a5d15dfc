/* Expands row pointers into one row index for each entry. Both count from `base`. */
#include "gpu/wave.h"

/* A row with more entries than this for each of its lanes goes to the whole block. */
enum { LONG_ROW = 8 };

/* Gives each row 2^group_bits lanes. */
SPB_KERNEL(SPB_LANES_THREADS, 4) lanes(const spb_params p) {
    __shared__ uint16_t long_rows[SPB_LANES_THREADS];
    __shared__ uint32_t long_count;
    const int group = 1 << p.group_bits;
    const int64_t first = (int64_t)blockIdx.x * (SPB_LANES_THREADS >> p.group_bits);
    const int64_t row = first + (THREAD >> p.group_bits);
    const bool inside = row < p.row_ptr_size - 1;
    const spb_ptr begin = inside ? p.row_ptr[row] - p.base : 0;
    const spb_ptr length = inside ? p.row_ptr[row + 1] - p.base - begin : 0;
    const bool is_long = length > LONG_ROW * group;
    if (THREAD == 0)
        long_count = 0;
    for (int k = THREAD & (group - 1); !is_long && k < length; k += group)
        p.row_idx[begin + k] = (spb_index)(row + p.base);
    if (!__syncthreads_or(is_long))
        return;
    if (is_long && (THREAD & (group - 1)) == 0)
        long_rows[atomicAdd(&long_count, 1u)] = (uint16_t)(row - first);
    __syncthreads();
    for (uint32_t l = 0; l < long_count; l++) {
        const int64_t each = first + long_rows[l], end = p.row_ptr[each + 1] - p.base;
        for (int64_t k = (int64_t)p.row_ptr[each] - p.base + THREAD; k < end;
             k += SPB_LANES_THREADS)
            p.row_idx[k] = (spb_index)(each + p.base);
    }
}

enum {
    THREADS = SPB_THREADS,
    WIDTH = packet<spb_index>::SIZE,
    /* A tile's entries are written from a multiple of this on, so that stores fill cache lines. */
    ALIGNMENT = 32,
    WINDOW = SPB_TILE + ALIGNMENT,
    /* Entries that a wavefront writes with one store. */
    STRIPE = SPB_WAVE * WIDTH,
    ROWS_IN_FLIGHT = 4,
};
static_assert(WINDOW % (THREADS * 8) == 0 && WINDOW < 1 << 16, "marks are 16 bits wide");

struct alignas(2 * WIDTH) marks {
    uint16_t row[WIDTH];
};

/* Gives each block an equal share of rows and entries together, so that neither one huge row nor
 * a long run of empty ones stalls it. Each row marks its first entry in shared memory, and each
 * entry then takes the last mark at or before it. */
SPB_KERNEL(THREADS, 2048 / THREADS) balanced(const spb_params p) {
    __shared__ packet<uint16_t> window[WINDOW / 8];
    __shared__ int64_t edge_row[2], edge_entry[2];
    uint16_t *mark = (uint16_t *)window;
    const int64_t m = p.row_ptr_size - 1;
    if (WAVE < 2) {
        const int64_t work = ((int64_t)blockIdx.x + WAVE) * SPB_TILE;
        const int64_t row =
            wave_search(m, [&](int64_t r) { return p.row_ptr[r] - p.base + r <= work; });
        if (LANE == 0)
            edge_row[WAVE] = row, edge_entry[WAVE] = SPB_MIN(work - row, p.row_idx_size);
    }
    for (int k = THREAD; k < WINDOW / 8; k += THREADS)
        window[k] = {};
    __syncthreads();

    const int64_t origin = edge_entry[0] / ALIGNMENT * ALIGNMENT;
    const int begin = (int)(edge_entry[0] - origin), end = (int)(edge_entry[1] - origin);
    const int rows = (int)(edge_row[1] - edge_row[0]) + 1;
    const spb_ptr *row_ptr = p.row_ptr + edge_row[0];
    const spb_ptr shift = (spb_ptr)(origin + p.base);
    for (int first = 1 + THREAD; first < rows; first += ROWS_IN_FLIGHT * THREADS) {
        spb_ptr start[ROWS_IN_FLIGHT], stop[ROWS_IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < ROWS_IN_FLIGHT; u++) {
            const int r = SPB_MIN(first + u * THREADS, rows - 1);
            start[u] = row_ptr[r] - shift, stop[u] = row_ptr[r + 1] - shift;
        }
#pragma unroll
        for (int u = 0; u < ROWS_IN_FLIGHT; u++) {
            const int r = first + u * THREADS;
            const int from = (int)start[u], to = (int)SPB_MIN(stop[u], (spb_ptr)end);
            if (r >= rows || from >= to)
                continue;
            /* A row also marks each stripe that it reaches into, so stripes stand alone. */
            for (int k = from; k < to; k = (k | (STRIPE - 1)) + 1)
                mark[k] = (uint16_t)r;
        }
    }
    __syncthreads();

    const spb_index first_row = (spb_index)(edge_row[0] + p.base);
    spb_index *out = p.row_idx + origin;
    for (int stripe = WAVE * STRIPE; stripe < end; stripe += THREADS * WIDTH) {
        const int k = stripe + LANE * WIDTH;
        const marks mine = *(const marks *)(mark + k);
        uint32_t row[WIDTH];
#pragma unroll
        for (int l = 0; l < WIDTH; l++)
            row[l] = l ? SPB_MAX(row[l - 1], (uint32_t)mine.row[l]) : mine.row[0];
        const lane_set marked = ballot(row[WIDTH - 1] != 0) & EARLIER_LANES;
        const uint32_t earlier = shuffle(row[WIDTH - 1], last_lane(marked | 1));
        packet<spb_index> result;
#pragma unroll
        for (int l = 0; l < WIDTH; l++)
            result.item[l] = first_row + SPB_MAX(row[l], marked ? earlier : 0);
        if (k >= begin && k + WIDTH <= end) {
            *(packet<spb_index> *)(out + k) = result;
            continue;
        }
#pragma unroll
        for (int l = 0; l < WIDTH; l++) {
            if (k + l >= begin && k + l < end)
                out[k + l] = result.item[l];
        }
    }
}
