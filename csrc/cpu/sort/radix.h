/* A stable sort of 64-bit items by a range of their bits, for arrays that fit in cache. */
#pragma once

#include "cpu/sort/tuples.h"

enum {
    /* Wider digits write to more cache lines at once than L1 and L2 serve well. */
    DIGIT_BITS = 11,
    /* Unless such digits sort all the bits in one pass or two. */
    WIDE_DIGIT_BITS = 14,
    FEW_ITEMS = 24,
};

/* Gives up, with the items still a permutation, once it has made more than `budget` moves. */
static bool insertion_sort(uint64_t *items, int64_t count, int64_t budget) {
    for (int64_t k = 1; k < count; k++) {
#pragma GCC unroll 8
        for (; k < count - 1; k++) {
            if (__builtin_expect(items[k - 1] > items[k], 0))
                break;
        }
        const uint64_t item = items[k];
        int64_t at = k;
        for (; at > 0 && items[at - 1] > item; at--)
            items[at] = items[at - 1];
        items[at] = item;
        if ((budget -= k - at) < 0)
            return false;
    }
    return true;
}

SPB_INLINE void distribute_group(const uint64_t *items, uint64_t *sorted, int group, int low,
                                 int bits, uint32_t *next, uint32_t *counts) {
    const uint32_t mask = (1u << bits) - 1;
    uint64_t item[4];
    uint32_t place[4];
    for (int g = 0; g < group; g++) {
        item[g] = items[g];
        __asm__(""
                : "+r"(item[g])); /* or GCC loads them as a vector, and passes it through memory */
    }
    for (int g = 0; g < group; g++)
        place[g] = next[item[g] >> low & mask]++;
    for (int g = 0; g < group; g++)
        sorted[place[g]] = item[g];
    for (int g = 0; counts && g < group; g++)
        counts[item[g] >> low >> bits & mask]++;
}

/* One stable pass. With `counts`, it also counts the next digit. */
SPB_INLINE void distribute(const uint64_t *items, uint64_t *sorted, int64_t count, int low,
                           int bits, uint32_t *next, uint32_t *counts) {
    int64_t k = 0;
    for (; k + 4 <= count; k += 4)
        distribute_group(items + k, sorted, 4, low, bits, next, counts);
    for (; k < count; k++)
        distribute_group(items + k, sorted, 1, low, bits, next, counts);
}

SPB_INLINE int widest_digit(int64_t count) {
    return SPB_MIN(DIGIT_BITS, bit_length(count));
}

SPB_INLINE int passes_for(int64_t count, int bits) {
    const int wide = SPB_MIN(WIDE_DIGIT_BITS, bit_length(count));
    return bits <= 2 * wide ? 1 + (bits > wide)
                            : (bits + widest_digit(count) - 1) / widest_digit(count);
}

/* Sorts stably by bits [low, high). Returns `items` or `spare`, whichever holds the result. */
static uint64_t *radix_sort(uint64_t *items, uint64_t *spare, int64_t count, int low, int high) {
    int passes = passes_for(count, high - low);
    const int bits = (high - low + passes - 1) / passes;
    const uint32_t mask = (1u << bits) - 1;
    uint32_t next[1 << bits], counts[1 << bits];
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
    if (passes_for(count, high - low) > 2 && !*clustered) {
        uint64_t *sorted = radix_sort(items, spare, count, top, high);
        if (insertion_sort(sorted, count, count / 8))
            return sorted;
        *clustered = true;
        spare = sorted == items ? spare : items, items = sorted;
    }
    return radix_sort(items, spare, count, low, high);
}
