/* What the kernels that move entries share: values of any size, and work space. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cpu/bypass.h"

/* Calls `function` with the size of a value last, as a constant where it is a common one. */
#define WITH_VALUE_BYTES(bytes, function, ...)                                                     \
    ((bytes) == 8    ? function(__VA_ARGS__, 8)                                                    \
     : (bytes) == 4  ? function(__VA_ARGS__, 4)                                                    \
     : (bytes) == 0  ? function(__VA_ARGS__, 0)                                                    \
     : (bytes) == 1  ? function(__VA_ARGS__, 1)                                                    \
     : (bytes) == 2  ? function(__VA_ARGS__, 2)                                                    \
     : (bytes) == 16 ? function(__VA_ARGS__, 16)                                                   \
                     : function(__VA_ARGS__, bytes))

/* Keeps GCC from gathering scalars in a vector, which it would then pass through memory. */
#define IN_REGISTER(x) ({ __asm__("" : "+r"(x)); })

/* A larger page, such as Apple's, is only touched several times. */
enum { SMALLEST_PAGE = 4096, HUGE_PAGE = 2 << 20 };

SPB_INLINE size_t whole_lines(size_t bytes) {
    return (bytes + SPB_LINE - 1) / SPB_LINE * SPB_LINE;
}

/* Work space that starts on a cache line, in huge pages where it is large: a fault for every 4 KiB
 * would cost more than the sort. Release it with free. */
static inline void *allocate(size_t bytes) {
    if (bytes < HUGE_PAGE)
        return aligned_alloc(SPB_LONGEST_LINE, (bytes + SPB_LONGEST_LINE - 1) & -SPB_LONGEST_LINE);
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
static inline void touch(void *memory, size_t bytes, int64_t parts, int64_t part) {
    int64_t end = spb_split(bytes, parts, part + 1);
    for (int64_t at = spb_split(bytes, parts, part); at < end; at += SMALLEST_PAGE)
        ((volatile char *)memory)[at] = 0;
}

#define RAISE(flag) __atomic_store_n(&(flag), true, __ATOMIC_RELAXED)
#define RAISED(flag) __atomic_load_n(&(flag), __ATOMIC_RELAXED)

/* `array + offset` if `wanted`, and else `other`, with no branch for the CPU to guess. */
SPB_INLINE void *either(bool wanted, const void *array, size_t offset, const void *other) {
    return (void *)((uintptr_t)other +
                    (((uintptr_t)array + offset - (uintptr_t)other) & -(uintptr_t)wanted));
}

/* As memcpy. With `bypass`, whole lines go past the cache, and the caller fences. */
static inline void copy_out(void *to, const void *from, size_t bytes, bool bypass) {
    size_t at = bypass ? SPB_MIN(bytes_to_line(to), bytes) : bytes;
    memcpy(to, from, at);
    for (; at + SPB_LINE <= bytes; at += SPB_LINE)
        bypass_line((char *)to + at, (const char *)from + at);
    if (at < bytes)
        memcpy((char *)to + at, (const char *)from + at, bytes - at);
}

/* The first row of a task, where tasks get equal shares of rows and entries together. */
static inline int64_t share_of_rows(const spb_ptr *row_ptr, int64_t rows, int64_t tasks,
                                    int64_t task) {
    int64_t low = 0, work = spb_split(row_ptr[rows] - row_ptr[0] + rows, tasks, task);
    while (low < rows) {
        int64_t middle = low + (rows - low) / 2;
        if (row_ptr[middle] - row_ptr[0] + middle < work)
            low = middle + 1;
        else
            rows = middle;
    }
    return low;
}
