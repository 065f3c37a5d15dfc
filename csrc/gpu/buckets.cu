/* Drops tuples into the buckets that buckets.h describes. It knows index widths and the size of a
 * value. `row_ptr` first counts each row's tuples, and then has each row's first slot. */
#include "gpu/buckets.h"
#include "gpu/scan.h"

enum { THREADS = SPB_THREADS, IN_FLIGHT = SPB_IN_FLIGHT, TILE = THREADS * IN_FLIGHT };
typedef record_of<spb_item> record;

/* A place below `count` that is spread evenly by `number`, and the same in every run. */
SPB_INLINE uint32_t random_place(uint32_t number, int64_t count) {
    uint32_t bits = (number + 1) * 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    return (uint32_t)((uint64_t)(bits ^ bits >> 16) * count >> 32);
}

/* Declines if a sample of the tuples is in order, or if it meets the same rows so often that a
 * typical tuple must lie in a long row. */
SPB_INLINE void judge_by_sample(const spb_params &p) {
    enum { SAMPLES = 2 * SPB_SCAN_THREADS, SLOTS = 2 * SAMPLES };
    __shared__ uint32_t winners[SLOTS], repeats[SLOTS];
    const int64_t count = p.values_size;
    uint32_t rows[2], slots[2], pairs = 0, all_pairs;
    bool descends = false;
    for (int u = 0; u < 2; u++) {
        const uint32_t number = u * SPB_SCAN_THREADS + THREAD, k = random_place(number, count);
        const uint32_t before = k - (k > 0), other = random_place(number + 1, count);
        const spb_index row = p.rows[k], row_before = p.rows[before], other_row = p.rows[other];
        descends |= (row_before > row) | ((row_before == row) & (p.cols[before] > p.cols[k]));
        descends |= other < k ? other_row > row : other_row < row;
        rows[u] = (uint32_t)row, slots[u] = random_place(rows[u], SLOTS);
    }
    for (int slot = THREAD; slot < SLOTS; slot += SPB_SCAN_THREADS)
        winners[slot] = repeats[slot] = 0;
    __syncthreads();
    for (int u = 0; u < 2; u++)
        atomicMax(winners + slots[u], rows[u]);
    const bool is_in_order = !__syncthreads_or(descends);
    for (int u = 0; u < 2; u++)
        pairs += winners[slots[u]] == rows[u] ? atomicAdd(repeats + slots[u], 1u) : 0;
    block_scan<SPB_SCAN_THREADS>(pairs, &all_pairs);
    /* Two samples share a row with a chance of a typical tuple's row length over `count`. */
    const int64_t allowed = (int64_t)SAMPLES * SAMPLES / 2 * SPB_TYPICAL_ROW / count;
    report(p, SPB_DECLINED, THREAD == 0 && (is_in_order || all_pairs > allowed + 3));
}

/* The first block takes the sample, while the others clear the counts. */
SPB_KERNEL(SPB_SCAN_THREADS, 1) begin(const spb_params p) {
    if (blockIdx.x == 0)
        return judge_by_sample(p);
    for (int64_t row = (int64_t)(blockIdx.x - 1) * SPB_SCAN_THREADS + THREAD; row < p.row_ptr_size;
         row += (int64_t)(gridDim.x - 1) * SPB_SCAN_THREADS)
        p.row_ptr[row] = 0;
}

/* Lanes with one id form a group, and only its last lane touches memory. Neighbours always do. The
 * first GATHERED ids gather their lanes wherever those are, as long as that finds any. */
template <int GATHERED> SPB_INLINE lane_set group_of(int id) {
    const lane_set firsts = ballot((shuffle(id, SPB_MAX(LANE - 1, 0)) != id) | (LANE == 0));
    const lane_set up_to_me = 2 * EARLIER_LANES + 1, later = firsts & ~up_to_me;
    lane_set group = (later & -later) - ((lane_set)1 << last_lane(firsts & up_to_me));
    lane_set left = firsts;
    for (int round = 0; round < GATHERED && left; round++) {
        const bool is_mine = shuffle(id, last_lane(left)) == id;
        const lane_set alike = ballot(is_mine);
        if (round > 0 && count_lanes(alike & firsts) == 1)
            break;
        group = is_mine ? alike : group;
        left &= ~alike;
    }
    return group;
}

SPB_KERNEL(THREADS, 1) count_rows(const spb_params p) {
    if (ballot(is_stopped(p)))
        return;
    bool broken = false;
    for (int64_t tile = blockIdx.x; tile * TILE < p.values_size; tile += gridDim.x) {
        const int64_t first = tile * TILE + THREAD;
        spb_index rows[IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++)
            rows[u] = p.rows[SPB_MIN(first + u * THREADS, p.values_size - 1)];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            const bool outside = is_outside(rows[u], p.base, p.row_ptr_size - 1);
            const bool counts = !outside && first + u * THREADS < p.values_size;
            const int row = counts ? (int)(rows[u] - p.base) : -1;
            const lane_set group = group_of<0>(row);
            /* A count is below 2^31, and so lies in the first word of a pointer of either width. */
            if (counts && last_lane(group) == LANE)
                atomicAdd((uint32_t *)(p.row_ptr + row), (uint32_t)count_lanes(group));
            broken |= outside;
        }
    }
    report(p, SPB_BROKEN, broken);
}

/* A block sums the lengths of its share of the rows. */
SPB_KERNEL(THREADS, 1) sum_lengths(const spb_params p) {
    const int64_t first = blockIdx.x * p.share, end = SPB_MIN(first + p.share, p.row_ptr_size);
    uint32_t sum = 0, longest = 0, total;
#pragma unroll 4
    for (int64_t row = first + THREAD; row < end; row += THREADS) {
        const uint32_t length = (uint32_t)p.row_ptr[row];
        sum += length, longest = SPB_MAX(longest, length);
    }
    block_scan<THREADS>(sum, &total);
    if (THREAD == 0)
        p.share_sums[blockIdx.x] = total;
    report(p, SPB_DECLINED, longest > p.longest_row);
}

/* A row that reaches into a later window ends its bucket, and the next begins behind the row. */
SPB_INLINE void start_buckets(const spb_params &p, uint32_t slot, uint32_t next_slot) {
    for (uint32_t bucket = slot / SPB_WINDOW + 1; bucket <= next_slot / SPB_WINDOW; bucket++)
        p.starts[bucket] = p.cursors[bucket * SPB_SPREAD] = next_slot;
}

/* Turns the rows' lengths into their first slots, and finds where each bucket starts. */
SPB_KERNEL(THREADS, 1) find_buckets(const spb_params p) {
    if (is_stopped(p))
        return;
    if (blockIdx.x == 0 && THREAD == 0) {
        p.starts[0] = p.cursors[0] = 0;
        p.starts[p.starts_size - 1] = (uint32_t)p.values_size;
    }
    uint32_t earlier = 0, so_far;
    for (uint32_t block = THREAD; block < blockIdx.x; block += THREADS)
        earlier += p.share_sums[block];
    block_scan<THREADS>(earlier, &so_far);
    const int64_t first = blockIdx.x * p.share, end = SPB_MIN(first + p.share, p.row_ptr_size);
    for (int64_t tile = first; tile < end; tile += TILE) {
        const int64_t row = tile + THREAD * IN_FLIGHT;
        uint32_t lengths[IN_FLIGHT], slot = 0, total;
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++)
            slot += lengths[u] = row + u < end ? (uint32_t)p.row_ptr[row + u] : 0;
        slot = so_far + block_scan<THREADS>(slot, &total);
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; slot += lengths[u++]) {
            if (row + u < end)
                p.row_ptr[row + u] = (spb_ptr)slot + p.base;
            start_buckets(p, slot, slot + lengths[u]);
        }
        so_far += total;
    }
}

/* Each bucket is written at one front, so the cache joins the stores into whole lines. */
SPB_KERNEL(THREADS, 1) drop_tuples(const spb_params p) {
    if (ballot(is_stopped(p)))
        return;
    bool broken = false;
    for (int64_t tile = blockIdx.x; tile * TILE < p.values_size; tile += gridDim.x) {
        const int64_t first = tile * TILE + THREAD;
        spb_index rows[IN_FLIGHT], cols[IN_FLIGHT];
        spb_item values[IN_FLIGHT];
        uint32_t slots[IN_FLIGHT], fronts[IN_FLIGHT];
        lane_set groups[IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            const int64_t k = SPB_MIN(first + u * THREADS, p.values_size - 1);
            rows[u] = load_once(p.rows + k), cols[u] = load_once(p.cols + k);
            values[u] = load_once(p.values + k);
        }
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++)
            slots[u] = (uint32_t)(p.row_ptr[rows[u] - p.base] - p.base);
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            const int bucket = first + u * THREADS < p.values_size ? slots[u] / SPB_WINDOW : -1;
            groups[u] = group_of<SPB_GATHERED>(bucket), fronts[u] = 0;
            if (bucket >= 0 && last_lane(groups[u]) == LANE)
                fronts[u] =
                    atomicAdd(p.cursors + bucket * SPB_SPREAD, (uint32_t)count_lanes(groups[u]));
        }
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            const int64_t k = first + u * THREADS;
            const uint32_t place =
                shuffle(fronts[u], last_lane(groups[u])) + count_lanes(groups[u] & EARLIER_LANES);
            const uint64_t position =
                (uint64_t)(slots[u] % SPB_WINDOW) << p.col_bits | ((uint64_t)cols[u] - p.base);
            if (k < p.values_size)
                ((record *)p.records)[place] = {position << p.place_bits | k, values[u]};
            broken |= is_outside(cols[u], p.base, p.n_cols);
        }
    }
    report(p, SPB_BROKEN, broken);
}

/* Where there were duplicates, this turns the buckets' numbers of entries into their places. */
SPB_KERNEL(SPB_SCAN_THREADS, 1) place_entries(const spb_params p) {
    if (!is_found(p, SPB_DUPLICATES))
        return;
    const int buckets = (int)p.starts_size - 1;
    const uint32_t total = scan_in_place(p.entries, buckets);
    if (THREAD == 0)
        report_count(p, p.entries[buckets] = total);
}
