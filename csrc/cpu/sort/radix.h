/* A stable sort of 64-bit items by a range of their bits, for arrays that fit in cache. */
#pragma once

#include "cpu/sort/tuples.h"

enum {
    /* Wider digits write to more cache lines at once than L1 and L2 serve well. */
    DIGIT_BITS = 11,
    FEW_ITEMS = 24,
};

/* Gives up, with the items still a permutation, once it has made more than `budget` moves. */
static bool insertion_sort(uint64_t *items, int64_t count, int64_t budget) {
    for (int64_t k = 1; k < count; k++) {
        uint64_t item = items[k];
        if (__builtin_expect(items[k - 1] < item, 1))
            continue;
        int64_t at = k;
        for (; at > 0 && items[at - 1] > item; at--)
            items[at] = items[at - 1];
        items[at] = item;
        if ((budget -= k - at) < 0)
            return false;
    }
    return true;
}

/* One stable pass. With `counts`, it also counts the next digit. Loading four items before any
 * store spares the CPU from guessing whether a store overlaps the next load. */
SPB_INLINE void distribute(const uint64_t *items, uint64_t *sorted, int64_t count, int low,
                           int bits, uint32_t *next, uint32_t *counts) {
    const uint32_t mask = (1u << bits) - 1;
    for (int64_t k = 0, group = 4; k < count; group = 1) {
#define EACH for (int g = 0; g < 4 && g < group; g++)
        for (; k + group <= count; k += group) {
            uint64_t item[4];
            uint32_t place[4];
            EACH item[g] = items[k + g];
            EACH place[g] = next[item[g] >> low & mask]++;
            EACH sorted[place[g]] = item[g];
            if (counts)
                EACH counts[item[g] >> low >> bits & mask]++;
        }
#undef EACH
    }
}

SPB_INLINE int widest_digit(int64_t count) {
    return SPB_MIN(DIGIT_BITS, bit_length(count));
}

/* Sorts stably by bits [low, high). Returns `items` or `spare`, whichever holds the result. */
static uint64_t *radix_sort(uint64_t *items, uint64_t *spare, int64_t count, int low, int high) {
    int passes = (high - low + widest_digit(count) - 1) / widest_digit(count);
    const int bits = (high - low + passes - 1) / passes;
    const uint32_t mask = (1u << bits) - 1;
    uint32_t next[1 << DIGIT_BITS], counts[1 << DIGIT_BITS];
    memset(counts, 0, sizeof *counts << bits);
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++)
        counts[items[k] >> low & mask]++;
    for (; passes > 0; passes--, low += bits) {
#pragma GCC unroll 4
        for (uint32_t digit = 0, place = 0; digit <= mask; digit++) {
            next[digit] = place;
            place += counts[digit];
        }
        if (passes > 1) {
            memset(counts, 0, sizeof *counts << bits);
            distribute(items, spare, count, low, bits, next, counts);
        } else {
            distribute(items, spare, count, low, bits, next, NULL);
        }
        uint64_t *sorted = spare;
        spare = items, items = sorted;
    }
    return items;
}

static bool is_sorted(const uint64_t *items, int64_t count) {
    uint64_t descents = 0; /* in the top bit, which no item has */
    for (int64_t k = 1; k < count && !(descents >> 63);) {
        for (int64_t stop = SPB_MIN(k + 64, count); k < stop; k++)
            descents |= items[k] - items[k - 1];
    }
    return !(descents >> 63);
}

/* Sorts items that are distinct, and ascending wherever their bits [low, high) agree.
 *
 * Where keys are spread evenly, the top two digits leave so few ties that insertion settles them
 * for less than another pass. `clustered` records that this failed, for the caller's next array. */
static uint64_t *sort_items(uint64_t *items, uint64_t *spare, int64_t count, int low, int high,
                            bool *clustered) {
    if (low >= high || is_sorted(items, count))
        return items;
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count, INT64_MAX);
        return items;
    }
    int top = high - 2 * widest_digit(count);
    if (low < top && !*clustered) {
        uint64_t *sorted = radix_sort(items, spare, count, top, high);
        if (insertion_sort(sorted, count, count / 8))
            return sorted;
        *clustered = true;
        spare = sorted == items ? spare : items, items = sorted;
    }
    return radix_sort(items, spare, count, low, high);
}
