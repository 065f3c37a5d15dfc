/* Sorts one bucket's records by their keys, which are all different. */
#pragma once

#include "gpu/buckets.h"

enum {
    ROOM = SPB_ROOM,
    ITEMS = ROOM / SPB_THREADS,
    /* So many tuples of a row are ranked by counting the lesser ones. */
    RUN = SPB_RUN,
};
typedef record_of<spb_source> record;

struct stage {
    uint64_t keys[ROOM];
    spb_source values[ROOM];
    union {
        uint32_t lengths[SPB_WINDOW]; /* of the row that begins at each slot */
        uint16_t firsts[ROOM + 1];    /* the first tuple of each entry, once they are sorted */
    };
};

/* A thread's items, of the `size` that the block has. */
#define FOR_MY_ITEMS(u, k, size)                                                                   \
    _Pragma("unroll") for (int u = 0, k = THREAD; u < ITEMS; u++, k += SPB_THREADS) if (k < (size))

/* How many of `size` ascending keys are less than `key`. */
SPB_INLINE int count_below(const uint64_t *keys, int size, uint64_t key) {
    int low = 0;
    while (size > 0) {
        const int half = size / 2;
        const bool is_below = keys[low + half] < key;
        low += is_below ? half + 1 : 0;
        size = is_below ? size - half - 1 : half;
    }
    return low;
}

/* Sorts up to ROOM records into the stage. They are first grouped by row, where `row_start(key)`
 * says where a row begins. Each run of a row is ranked by counting, and then runs are merged in
 * pairs, by searching each other. */
template <class RowStart>
SPB_INLINE void sort_into(stage &s, const record *from, int size, RowStart row_start) {
    uint64_t keys[ITEMS];
    spb_source values[ITEMS];
    int places[ITEMS], longest = 0;
    FOR_MY_ITEMS(u, k, size) {
        const record each = from[k];
        keys[u] = each.key, values[u] = each.value;
    }
    __syncthreads(); /* the stage's last content has been read */
    for (int slot = THREAD; slot < SPB_WINDOW; slot += SPB_THREADS)
        s.lengths[slot] = 0;
    __syncthreads();
    FOR_MY_ITEMS(u, k, size) {
        const int start = row_start(keys[u]), place = start + atomicAdd(s.lengths + start, 1u);
        s.keys[place] = keys[u], s.values[place] = values[u];
    }
    __syncthreads();
    FOR_MY_ITEMS(u, k, size) { /* Neighbouring lanes now hold one row, and read the same keys. */
        keys[u] = s.keys[k];
        const int start = row_start(keys[u]), length = s.lengths[start];
        const int first = start + (k - start) / RUN * RUN,
                  end = SPB_MIN(first + RUN, start + length);
        places[u] = first;
#pragma unroll 4
        for (int other = first; other < end; other++)
            places[u] += s.keys[other] < keys[u];
        longest = SPB_MAX(longest, length);
    }
    for (int run = RUN; __syncthreads_or(longest > run); run *= 2) {
        FOR_MY_ITEMS(u, k, size) s.keys[places[u]] = keys[u];
        __syncthreads();
        FOR_MY_ITEMS(u, k, size) {
            const int start = row_start(keys[u]), length = s.lengths[start];
            const int own = places[u] - start, other = (own & -run) ^ run;
            places[u] -= own & run;
            places[u] += count_below(s.keys + start + other, SPB_MIN(run, length - other), keys[u]);
        }
    }
    FOR_MY_ITEMS(u, k, size) s.keys[places[u]] = keys[u], values[u] = s.values[k];
    __syncthreads();
    FOR_MY_ITEMS(u, k, size) s.values[places[u]] = values[u];
}

/* For a bucket of more than ROOM records, which is rare. Each chunk of it is sorted where it lies,
 * and `order` then lists all the records by the number of lesser keys in all chunks. */
SPB_INLINE void order_long_bucket(stage &s, record *records, int size, uint16_t *order) {
    for (int chunk = 0; chunk < size; chunk += ROOM) {
        sort_into(s, records + chunk, SPB_MIN(size - chunk, ROOM), [](uint64_t) { return 0; });
        __syncthreads();
        FOR_MY_ITEMS(u, k, size - chunk) records[chunk + k] = {s.keys[k], s.values[k]};
    }
    for (int chunk = 0; chunk < size; chunk += ROOM) {
        int ranks[ITEMS] = {};
        for (int other = 0; other < size; other += ROOM) {
            __syncthreads();
            FOR_MY_ITEMS(u, k, size - other) s.keys[k] = records[other + k].key;
            __syncthreads();
            FOR_MY_ITEMS(u, k, size - chunk) {
                ranks[u] +=
                    count_below(s.keys, SPB_MIN(size - other, ROOM), records[chunk + k].key);
            }
        }
        FOR_MY_ITEMS(u, k, size - chunk) order[ranks[u]] = (uint16_t)(chunk + k);
    }
    __syncthreads();
}
