/* The stable radix sort, which knows index widths and the size of a value. It goes from the lowest
 * digit up. For each digit, every block counts its share of the tuples, a scan turns the counts
 * into places, and every block scatters its share. No block waits for another. */
#include "gpu/findings.h"
#include "gpu/keys.h"
#include "gpu/scan.h"

enum {
    RADIX_BITS = 8,
    RADIX = 1 << RADIX_BITS,
    /* A tile's keys, and then its values, are put in order in this much shared memory, so that
     * the tuples of one digit leave it as one run. */
    STAGE_BYTES = 32 << 10,
    TILE = STAGE_BYTES / SPB_MAX(8, SPB_MAX(sizeof(spb_key), sizeof(spb_item))),
    ITEMS = TILE / THREADS,
    IN_FLIGHT = 4,
};
static_assert(THREADS == RADIX && SPB_TILE % TILE == 0, "a thread keeps the books of one digit");

/* Reports how much sorting the tuples need, and any that lies outside the matrix. Behind the
 * buckets, it has work only if they have declined. */
SPB_KERNEL(THREADS, 1) inspect(const spb_params p) {
    if (p.follows_buckets && !is_found(p, SPB_DECLINED))
        return;
    bool outside = false, by_row = true, by_col = true;
#pragma unroll 4
    FOR_EACH(k, p.rows_size) {
        const int64_t before = SPB_MAX(k - 1, 0);
        const spb_index i = p.rows[k], j = p.cols[k], i0 = p.rows[before], j0 = p.cols[before];
        outside |= is_outside(i, p.base, p.n_rows) | is_outside(j, p.base, p.n_cols);
        by_row &= i0 < i || (i0 == i && j0 <= j);
        by_col &= j0 <= j;
    }
    report(p, SPB_BROKEN, __syncthreads_or(outside) && THREAD == 0);
    report(p, SPB_NOT_BY_ROW, __syncthreads_or(!by_row) && THREAD == 0);
    report(p, SPB_NOT_BY_COL, __syncthreads_or(!by_col) && THREAD == 0);
}

SPB_INLINE uint32_t digit_of(const spb_params &p, spb_key key) {
    return (uint32_t)(key >> p.shift) & ((1u << p.digit_bits) - 1);
}

/* counts[digit][block] is the number of the block's tuples that have the digit. */
SPB_KERNEL(SPB_COUNT_THREADS, 1) count_digits(const spb_params p) {
    enum { COPIES = 8 }; /* so that lanes with one digit seldom meet */
    __shared__ uint32_t counts[RADIX][COPIES];
    for (int k = THREAD; k < RADIX * COPIES; k += SPB_COUNT_THREADS)
        counts[k / COPIES][k % COPIES] = 0;
    __syncthreads();
    const range mine = share(p, blockIdx.x);
    for (int64_t k = mine.begin + THREAD; k < mine.end; k += IN_FLIGHT * SPB_COUNT_THREADS) {
        spb_key keys[IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++)
            keys[u] = key_at(p, SPB_MIN(k + u * SPB_COUNT_THREADS, mine.end - 1));
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            if (k + u * SPB_COUNT_THREADS < mine.end)
                atomicAdd(&counts[digit_of(p, keys[u])][THREAD % COPIES], 1u);
        }
    }
    __syncthreads();
    if (THREAD < RADIX) {
        int64_t sum = 0;
        for (int copy = 0; copy < COPIES; copy++)
            sum += counts[THREAD][(copy + THREAD) % COPIES];
        p.counts[(int64_t)THREAD * p.parts + blockIdx.x] = sum;
    }
}

/* Block b turns row b of `counts` into its sums so far, and writes the whole to totals[b]. */
SPB_KERNEL(SPB_SCAN_THREADS, 1) scan(const spb_params p) {
    const int64_t total = scan_in_place(p.counts + (int64_t)blockIdx.x * p.parts, p.parts);
    if (THREAD == 0)
        p.totals[blockIdx.x] = total;
}

/* How many of the wavefront's earlier tuples have this digit. Adds this step's to `counts`. */
SPB_INLINE uint32_t rank_in_wave(uint16_t *counts, uint32_t digit) {
    lane_set peers = ~(lane_set)0;
#pragma unroll
    for (int bit = 0; bit < RADIX_BITS; bit++) {
        const bool set = digit >> bit & 1;
        const lane_set others = ballot(set);
        peers &= set ? others : ~others;
    }
    const uint32_t rank = counts[digit] + count_lanes(peers & EARLIER_LANES);
    sync_wave();
    if (LANE == last_lane(peers))
        counts[digit] = (uint16_t)(rank + 1);
    sync_wave();
    return rank;
}

SPB_KERNEL(THREADS, SPB_RESIDENT) scatter(const spb_params p) {
    __shared__ packet<char> stage[STAGE_BYTES / 16];
    __shared__ uint16_t counts[WAVES][RADIX];
    __shared__ uint8_t digits[TILE];
    __shared__ int64_t offsets[RADIX]; /* from a place in the stage to one in the output */
    spb_key *staged_keys = (spb_key *)stage;
    spb_item *staged_values = (spb_item *)stage;

    int64_t all;
    int64_t next = block_scan<THREADS>(p.totals[THREAD], &all);
    next += p.counts[(int64_t)THREAD * p.parts + blockIdx.x];
    const range mine = share(p, blockIdx.x);
    const int first = WAVE * SPB_WAVE * ITEMS + LANE;
    for (int64_t begin = mine.begin; begin < mine.end; begin += TILE) {
        const int count = (int)SPB_MIN((int64_t)TILE, mine.end - begin);
        spb_key keys[ITEMS];
        uint32_t places[ITEMS];
        /* Keys past the end have the last digit and come last, so they stay past the end. */
#pragma unroll
        for (int u = 0; u < ITEMS; u++) {
            const int k = first + u * SPB_WAVE;
            keys[u] = k < count ? key_at(p, begin + k) : ~(spb_key)0;
        }
        for (int digit = LANE; digit < RADIX; digit += SPB_WAVE)
            counts[WAVE][digit] = 0;
        sync_wave();
#pragma unroll
        for (int u = 0; u < ITEMS; u++)
            places[u] = rank_in_wave(counts[WAVE], digit_of(p, keys[u]));
        __syncthreads();

        uint32_t of_digit = 0, of_tile;
        for (int wave = 0; wave < WAVES; wave++)
            of_digit += counts[wave][THREAD];
        uint32_t place = block_scan<THREADS>(of_digit, &of_tile);
        offsets[THREAD] = next - place;
        next += of_digit;
        for (int wave = 0; wave < WAVES; wave++) {
            const uint32_t of_wave = counts[wave][THREAD];
            counts[wave][THREAD] = (uint16_t)place;
            place += of_wave;
        }
        __syncthreads();

#pragma unroll
        for (int u = 0; u < ITEMS; u++) {
            places[u] += counts[WAVE][digit_of(p, keys[u])];
            staged_keys[places[u]] = keys[u];
        }
        spb_item values[ITEMS];
#pragma unroll
        for (int u = 0; u < ITEMS; u++)
            values[u] = p.values[begin + SPB_MIN(first + u * SPB_WAVE, count - 1)];
        __syncthreads();
#pragma unroll 4
        for (int k = THREAD; k < count; k += THREADS) {
            const spb_key key = staged_keys[k];
            digits[k] = (uint8_t)digit_of(p, key);
            p.sorted_keys[offsets[digit_of(p, key)] + k] = key;
        }
        __syncthreads();
#pragma unroll
        for (int u = 0; u < ITEMS; u++)
            staged_values[places[u]] = values[u];
        __syncthreads();
#pragma unroll 4
        for (int k = THREAD; k < count; k += THREADS)
            p.sorted_values[offsets[digits[k]] + k] = staged_values[k];
    }
}

/* counts[wavefront] is the number of entries that begin in its share of the sorted tuples. */
SPB_KERNEL(THREADS, 1) count_entries(const spb_params p) {
    const int64_t part = (int64_t)blockIdx.x * WAVES + WAVE;
    const range mine = share(p, part);
    int64_t count = 0;
#pragma unroll 4
    for (int64_t k = mine.begin + LANE; k < mine.end; k += SPB_WAVE)
        count += (k == 0) | (key_at(p, k) != key_at(p, SPB_MAX(k - 1, 0)));
    for (int distance = SPB_WAVE / 2; distance > 0; distance /= 2)
        count += shuffle(count, LANE ^ distance);
    if (LANE == 0)
        p.counts[part] = count;
}

/* Turns those counts into the places where the shares' entries begin, and reports their number. */
SPB_KERNEL(SPB_SCAN_THREADS, 1) place_entries(const spb_params p) {
    const int64_t total = scan_in_place(p.counts, p.parts);
    if (THREAD == 0)
        report_count(p, total);
}
