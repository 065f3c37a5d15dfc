/* What the ways of sorting tuples share: arrays, memory and comparisons. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cpu/build.h"

typedef struct {
    spb_index *rows, *cols;
    char *values;
} tuples;

SPB_INLINE bool ascends(spb_index major, spb_index minor, spb_index next_major,
                        spb_index next_minor) {
    return (major < next_major) | ((major == next_major) & (minor < next_minor));
}

/* How far `index` lies past `low`. An index below it gives a distance too large to be valid. */
SPB_INLINE spb_offset distance(spb_index index, spb_index low) {
    return (spb_offset)index - (spb_offset)low;
}

SPB_INLINE int bit_length(uint64_t x) {
    return x ? 64 - __builtin_clzll(x) : 0;
}

SPB_INLINE int tuple_workers(const spb_handle *handle, const spb_build *job, int64_t count) {
    return spb_workers(handle, count * (2 * sizeof(spb_index) + job->source_bytes));
}

/* Calls `function` with the size of a value last, as a constant where it is a common one. */
#define WITH_VALUE_BYTES(bytes, function, ...)                                                     \
    ((bytes) == 8    ? function(__VA_ARGS__, 8)                                                    \
     : (bytes) == 4  ? function(__VA_ARGS__, 4)                                                    \
     : (bytes) == 1  ? function(__VA_ARGS__, 1)                                                    \
     : (bytes) == 2  ? function(__VA_ARGS__, 2)                                                    \
     : (bytes) == 16 ? function(__VA_ARGS__, 16)                                                   \
                     : function(__VA_ARGS__, bytes))

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

SPB_INLINE size_t whole_lines(size_t bytes) {
    return (bytes + SPB_LINE - 1) / SPB_LINE * SPB_LINE;
}

/* Work space that starts on a cache line, in huge pages where it is large: a fault for every 4 KiB
 * would cost more than the sort. Release it with free. */
static void *allocate(size_t bytes) {
    if (bytes < HUGE_PAGE)
        return aligned_alloc(SPB_LINE, whole_lines(bytes));
    bytes = (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *memory = aligned_alloc(HUGE_PAGE, bytes);
#ifdef MADV_HUGEPAGE
    if (memory)
        madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

/* Faults in one part of fresh memory. Threads that first meet on a huge page would each clear it.
 */
static void touch(void *memory, size_t bytes, int64_t parts, int64_t part) {
    int64_t end = spb_split(bytes, parts, part + 1);
    for (int64_t at = spb_split(bytes, parts, part); at < end; at += PAGE)
        ((volatile char *)memory)[at] = 0;
}

#define RAISE(flag) __atomic_store_n(&(flag), true, __ATOMIC_RELAXED)
#define RAISED(flag) __atomic_load_n(&(flag), __ATOMIC_RELAXED)
