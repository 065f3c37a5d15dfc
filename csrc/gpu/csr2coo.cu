/* Expands row pointers into one row index for each entry. Both count from `base`. The kernels do
 * nothing if the check of the pointers, which runs before them, has found them broken. */
#include "gpu/findings.h"

/* A row with more entries than this for each of its lanes goes to the whole block. */
enum { LONG_ROW = 8 };

/* Gives each row 2^group_bits lanes. */
SPB_KERNEL(SPB_LANES_THREADS, 4) lanes(const spb_params p) {
    __shared__ uint16_t long_rows[SPB_LANES_THREADS];
    __shared__ uint32_t long_count;
    if (p.is_checked && is_found(p, SPB_BROKEN))
        return;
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
        p.out_row_idx[begin + k] = (spb_index)(row + p.base);
    if (!__syncthreads_or(is_long))
        return;
    if (is_long && (THREAD & (group - 1)) == 0)
        long_rows[atomicAdd(&long_count, 1u)] = (uint16_t)(row - first);
    __syncthreads();
    for (uint32_t l = 0; l < long_count; l++) {
        const int64_t each = first + long_rows[l], end = p.row_ptr[each + 1] - p.base;
        for (int64_t k = (int64_t)p.row_ptr[each] - p.base + THREAD; k < end;
             k += SPB_LANES_THREADS)
            p.out_row_idx[k] = (spb_index)(each + p.base);
    }
}

enum {
    THREADS = SPB_THREADS,
    WIDTH = packet<spb_index>::SIZE,
    /* A tile's entries are written from a multiple of this on, so that stores fill cache lines. */
    ALIGNMENT = 32,
    WINDOW = SPB_TILE + ALIGNMENT,
    /* The part of the window that a wavefront writes, and what it writes with one store. */
    SEGMENT = WINDOW / (THREADS / SPB_WAVE),
    STRIPE = SPB_WAVE * WIDTH,
    ROWS_IN_FLIGHT = 4,
};
static_assert((WINDOW & (WINDOW - 1)) == 0, "segments begin where the low bits are zero");
static_assert(SPB_MOST_TILES * SPB_TILE < 1 << 16,
              "a mark, a row counted from the block's first, is 16 bits wide");

/* Where a tile begins: the row that is open there, and the next entry. */
struct edge {
    int64_t row, entry;
};

/* Rows (after, last] each mark their first entry, and the start of any segment that they reach
 * into, so that segments stand alone. Pointers less `shift` are places in the window. */
SPB_INLINE void mark_rows(uint16_t *mark, const spb_ptr *row_ptr, int after, int last,
                          spb_ptr shift, int end) {
#pragma unroll 1
    for (int first = after + 1 + THREAD; first <= last; first += ROWS_IN_FLIGHT * THREADS) {
        const spb_ptr *mine = row_ptr + first;
        spb_ptr start[ROWS_IN_FLIGHT] = {}, stop[ROWS_IN_FLIGHT] = {};
#pragma unroll
        for (int u = 0; u < ROWS_IN_FLIGHT; u++) {
            if (u * THREADS <= last - first)
                start[u] = mine[u * THREADS], stop[u] = mine[u * THREADS + 1];
        }
#pragma unroll
        for (int u = 0; u < ROWS_IN_FLIGHT; u++) {
            if (start[u] == stop[u])
                continue;
            const int to = (int)SPB_MIN(stop[u] - shift, (spb_ptr)end);
            int k = (int)(start[u] - shift);
#pragma unroll 1
            do
                mark[k] = (uint16_t)(first + u * THREADS);
            while ((k = (k | (SEGMENT - 1)) + 1) < to);
        }
    }
}

/* The rows of a lane's entries in one stripe: for each, the greatest mark at or before it. `*open`
 * is the row that was open before the stripe, and becomes that after it. The marks of earlier tiles
 * are no greater, and so need no clearing. */
SPB_INLINE packet<spb_index> stripe_rows(const uint16_t *mark, spb_index first_row,
                                         uint32_t *open) {
    struct alignas(2 * WIDTH) pairs {
        uint32_t pair[WIDTH / 2];
    };
    const pairs mine = *(const pairs *)mark;
    uint32_t row[WIDTH], greatest = *open;
#pragma unroll
    for (int l = 0; l < WIDTH; l++) {
        const uint32_t each = l % 2 ? mine.pair[l / 2] >> 16 : mine.pair[l / 2] & 0xffff;
        row[l] = greatest = SPB_MAX(greatest, each);
    }
    const lane_set marked = ballot(greatest > *open) & EARLIER_LANES;
    const uint32_t theirs = shuffle(greatest, last_lane(marked | 1)), earlier = marked ? theirs : 0;
    *open = shuffle(SPB_MAX(greatest, earlier), SPB_WAVE - 1);
    packet<spb_index> rows;
#pragma unroll
    for (int l = 0; l < WIDTH; l++)
        rows.item[l] = first_row + SPB_MAX(row[l], earlier);
    return rows;
}

/* Writes the wavefront's segment of entries [begin, end). */
SPB_INLINE void write_rows(const uint16_t *mark, spb_index *out, spb_index first_row, uint32_t open,
                           int begin, int end) {
    const int first = WAVE * SEGMENT, mine = first + LANE * WIDTH;
    mark += mine, out += mine;
    if (first >= begin && first + SEGMENT <= end) {
#pragma unroll
        for (int k = 0; k < SEGMENT; k += STRIPE)
            store_once(out + k, stripe_rows(mark + k, first_row, &open));
        return;
    }
#pragma unroll 1
    for (int k = 0; k < SPB_MIN(SEGMENT, end - first); k += STRIPE) {
        const packet<spb_index> rows = stripe_rows(mark + k, first_row, &open);
        if (mine + k >= begin && mine + k + WIDTH <= end) {
            store_once(out + k, rows);
            continue;
        }
#pragma unroll
        for (int l = 0; l < WIDTH; l++) {
            if (mine + k + l >= begin && mine + k + l < end)
                out[k + l] = rows.item[l];
        }
    }
}

/* Gives each block `tiles` equal shares of rows and entries together, so that neither one huge row
 * nor a long run of empty ones stalls it. Its wavefronts search for all their edges at once. */
SPB_KERNEL(THREADS, SPB_RESIDENT) balanced(const spb_params p) {
    __shared__ packet<uint32_t> window[WINDOW / 8];
    __shared__ edge edges[SPB_MOST_TILES + 1];
    if (p.is_checked && is_found(p, SPB_BROKEN))
        return;
    for (int e = WAVE; e <= p.tiles; e += THREADS / SPB_WAVE) {
        const int64_t work = ((int64_t)blockIdx.x * p.tiles + e) * SPB_TILE;
        const int64_t row = wave_search(
            p.row_ptr_size - 1, [&](int64_t r) { return p.row_ptr[r] - p.base + r <= work; });
        if (LANE == 0)
            edges[e] = {row, SPB_MIN(work - row, p.out_row_idx_size)};
    }
    for (int k = THREAD; k < WINDOW / 8; k += THREADS)
        window[k] = {};
    for (int tile = 0; tile < p.tiles; tile++) {
        __syncthreads();
        const int64_t first_row = edges[0].row;
        const edge from = edges[tile], to = edges[tile + 1];
        const int64_t origin = from.entry & -ALIGNMENT;
        const int begin = (int)(from.entry - origin), end = (int)(to.entry - origin);
        const int open = (int)(from.row - first_row), last = (int)(to.row - first_row);
        uint16_t *mark = (uint16_t *)window;
        mark_rows(mark, p.row_ptr + first_row, open, last, (spb_ptr)(origin + p.base), end);
        __syncthreads();
        write_rows(mark, p.out_row_idx + origin, (spb_index)(first_row + p.base), open, begin, end);
    }
}
