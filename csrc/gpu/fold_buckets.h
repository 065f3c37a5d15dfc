/* The second half of the build that buckets.h describes. A bucket's entries are written from its
 * own start on. Without duplicates that is their final place, and the rows' first slots are the row
 * pointers. Otherwise `close_gaps` moves the entries together. */
#pragma once

#include "gpu/sort_bucket.h"

SPB_INLINE void write_entry(const spb_params &p, uint32_t place, uint64_t key, spb_value value) {
    const uint64_t col = key >> p.place_bits & (((uint64_t)1 << p.col_bits) - 1);
    p.col_idx[place] = (spb_index)col + p.base;
    p.result[place] = SPB_CAST_OUT(value);
}

SPB_INLINE int row_start(const spb_params &p, uint32_t start, uint64_t key) {
    return (int)(key >> (p.place_bits + p.col_bits)) - (int)(start % SPB_WINDOW);
}

SPB_INLINE bool is_same_entry(const spb_params &p, uint64_t key, uint64_t other) {
    return !((key ^ other) >> p.place_bits);
}

/* A map that reads an entry's position is left to the radix sort, so these get none. */
SPB_INLINE spb_value loaded(spb_source value) {
    return spb_load(value, 0, 0);
}

/* Returns the number of entries. A thread folds each, in the order of the input. */
SPB_INLINE int fold_in_stage(const spb_params &p, stage &s, uint32_t start, int size) {
    __shared__ int entries_of_wave[WAVES];
    const record *records = (const record *)p.records + start;
    sort_into(s, records, size, [&](uint64_t key) { return row_start(p, start, key); });
    const int first = WAVE * ITEMS * SPB_WAVE + LANE;
    lane_set new_entries[ITEMS];
    int entry = 0, entries = 0;
#pragma unroll
    for (int u = 0, k = first; u < ITEMS; u++, k += SPB_WAVE) {
        new_entries[u] =
            ballot(k < size && (k == 0 || !is_same_entry(p, s.keys[k], s.keys[k - 1])));
        entry += count_lanes(new_entries[u]);
    }
    if (LANE == 0)
        entries_of_wave[WAVE] = entry;
    __syncthreads();
    entry = 0;
    for (int wave = 0; wave < WAVES; wave++) {
        entry += wave < WAVE ? entries_of_wave[wave] : 0;
        entries += entries_of_wave[wave];
    }
    if (entries == size) {
        FOR_MY_ITEMS(u, k, size) write_entry(p, start + k, s.keys[k], loaded(s.values[k]));
        return entries;
    }
#pragma unroll
    for (int u = 0, k = first; u < ITEMS; u++, k += SPB_WAVE) {
        if (new_entries[u] >> LANE & 1)
            s.firsts[entry + count_lanes(new_entries[u] & EARLIER_LANES)] = (uint16_t)k;
        entry += count_lanes(new_entries[u]);
    }
    if (THREAD == 0)
        s.firsts[entries] = (uint16_t)size;
    __syncthreads();
    for (entry = THREAD; entry < entries; entry += THREADS) {
        const int k = s.firsts[entry], end = s.firsts[entry + 1];
        spb_value value = loaded(s.values[k]);
        for (int next = k + 1; next < end; next++)
            value = spb_op(value, loaded(s.values[next]));
        write_entry(p, start + entry, s.keys[k], value);
        if (row_start(p, start, s.keys[k]) == k)
            p.entry_at_slot[start + k] = (uint16_t)entry;
    }
    return entries;
}

SPB_INLINE int fold_long_bucket(const spb_params &p, stage &s, uint32_t start, int size) {
    record *records = (record *)p.records + start;
    uint16_t *order = p.order + start;
    order_long_bucket(s, records, size, order);
    int entries = 0;
    for (int k = THREAD; k - THREAD < size; k += THREADS) {
        const record mine = records[order[SPB_MIN(k, size - 1)]];
        const bool is_new =
            k < size && (k == 0 || !is_same_entry(p, mine.key, records[order[k - 1]].key));
        int new_entries;
        const int entry = entries + block_scan<THREADS>((int)is_new, &new_entries);
        entries += new_entries;
        if (!is_new)
            continue;
        spb_value value = loaded(mine.value);
        for (int next = k + 1; next < size && is_same_entry(p, mine.key, records[order[next]].key);
             next++)
            value = spb_op(value, loaded(records[order[next]].value));
        write_entry(p, start + entry, mine.key, value);
        if (row_start(p, start, mine.key) == k)
            p.entry_at_slot[start + k] = (uint16_t)entry;
    }
    return entries;
}

SPB_KERNEL(THREADS, SPB_RESIDENT) fold_buckets(const spb_params p) {
    __shared__ stage s;
    if (is_stopped(p))
        return;
    for (int bucket = blockIdx.x; bucket < p.starts_size - 1; bucket += gridDim.x) {
        const uint32_t start = p.starts[bucket];
        const int size = (int)(p.starts[bucket + 1] - start);
        const int entries = size == 0      ? 0
                            : size <= ROOM ? fold_in_stage(p, s, start, size)
                                           : fold_long_bucket(p, s, start, size);
        if (THREAD == 0)
            p.entries[bucket] = entries;
        report(p, SPB_DUPLICATES, THREAD == 0 && entries < size);
    }
}

/* Once `entries` has the place of each bucket's entries: that of the row which begins at a slot. An
 * empty row has the slot of the next. A bucket without duplicates has noted no entries. */
SPB_INLINE uint32_t entry_at(const spb_params &p, uint32_t slot) {
    if (slot == p.spread_result_size)
        return (uint32_t)p.result_size;
    const uint32_t bucket = slot / SPB_WINDOW, start = p.starts[bucket], first = p.entries[bucket];
    const bool has_duplicates = p.entries[bucket + 1] - first < p.starts[bucket + 1] - start;
    return first + (has_duplicates ? p.entry_at_slot[slot] : slot - start);
}

SPB_KERNEL(THREADS, 1) close_gaps(const spb_params p) {
    const uint32_t from = p.starts[blockIdx.x], to = p.entries[blockIdx.x];
    const int count = (int)(p.entries[blockIdx.x + 1] - to);
#pragma unroll 4
    for (int k = THREAD; k < count; k += THREADS) {
        p.col_idx[to + k] = p.spread_col_idx[from + k];
        p.result[to + k] = p.spread_result[from + k];
    }
    FOR_EACH(row, p.row_ptr_size) {
        const uint32_t slot = (uint32_t)(p.row_ptr[row] - p.base);
        p.row_ptr[row] = (spb_ptr)entry_at(p, slot) + p.base;
    }
}
