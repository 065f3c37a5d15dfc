/* A stable sort of 64-bit items by a range of their bits, for arrays that fit in cache. */
#pragma once

#include "cpu/sort/tuples.h"

enum {
    /* Wider digits write to more cache lines at once than L1 and L2 serve well. */
    DIGIT_BITS = 11,
    FEW_ITEMS = 24,
};

static void insertion_sort(uint64_t *items, int64_t count) {
    for (int64_t k = 1; k < count; k++) {
        uint64_t item = items[k];
        int64_t at = k;
        for (; at > 0 && items[at - 1] > item; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Sorts by bits [low, high), which must leave the items wholly ascending. Returns `items` or
 * `spare`, whichever holds the result. */
static uint64_t *radix_sort(uint64_t *items, uint64_t *spare, int64_t count, int low, int high) {
    if (count <= FEW_ITEMS || low >= high) {
        if (low < high)
            insertion_sort(items, count);
        return items;
    }
    int widest = SPB_MIN(DIGIT_BITS, bit_length(count));
    int passes = (high - low + widest - 1) / widest, bits = (high - low + passes - 1) / passes;
    const uint32_t mask = (1u << bits) - 1;
    uint32_t tables[2][1 << DIGIT_BITS], *next = tables[0], *counts = tables[1];
    memset(counts, 0, sizeof *counts << bits);
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++)
        counts[items[k] >> low & mask]++;
    for (; passes > 0; passes--, low += bits) {
        for (uint32_t digit = 0, place = 0; digit <= mask; digit++) {
            next[digit] = place;
            place += counts[digit];
        }
        if (passes > 1) {
            memset(counts, 0, sizeof *counts << bits);
#pragma GCC unroll 4
            for (int64_t k = 0; k < count; k++) {
                uint64_t item = items[k], digits = item >> low;
                spare[next[digits & mask]++] = item;
                counts[digits >> bits & mask]++;
            }
        } else {
#pragma GCC unroll 4
            for (int64_t k = 0; k < count; k++) {
                uint64_t item = items[k];
                spare[next[item >> low & mask]++] = item;
            }
        }
        uint64_t *sorted = spare;
        spare = items, items = sorted;
    }
    return items;
}
