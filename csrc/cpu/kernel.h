/* What every CPU kernel shares. A kernel is `spbench_status entry(handle, parameter block)`. It
 * reaches threads and service kernels through the handle, so it links against nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "include/spbench.h"

#define SPB_INLINE static inline __attribute__((always_inline, unused))
#define SPB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SPB_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Every aarch64 CPU has NEON. SPB_WITHOUT_NEON is for measuring what its paths gain. */
#if defined(__aarch64__) && !defined(SPB_WITHOUT_NEON)
#define SPB_NEON
#endif

enum { SPB_MAX_THREADS = 1024, SPB_MAX_VALUE_BYTES = 64 };
/* The shortest cache line, by which loops align and prefetch. The longest, which is Apple's, keeps
 * apart what different threads write. */
enum { SPB_LINE = 64, SPB_LONGEST_LINE = 128 };

typedef enum { SPB_PORTABLE, SPB_AVX2, SPB_AVX512 } spb_isa;
typedef struct spb_handle spb_handle;
typedef struct spb_build spb_build;

typedef spbench_status (*spb_kernel)(const spb_handle *handle, const void *params);
typedef void (*spb_task)(void *context, int64_t task, int worker);

/* The generic tier's functions. An operator has the signature of a GraphBLAS binary operator. */
typedef void (*spb_plain_op)(void *z, const void *x, const void *y);
typedef void (*spb_plain_cast)(void *z, const void *x);
typedef void (*spb_plain_map)(void *z, const void *x, int64_t i, int64_t j);

/* One operator's share of a value: all of it, unless several monoids are fused. */
typedef struct {
    spb_plain_op op;
    spb_plain_cast cast;
    spb_plain_map map; /* or null */
    size_t offset;
} spb_stage;

struct spb_handle {
    int threads;
    spb_isa isa;
    bool quiet; /* Python logs its own calls, so its handles log nothing. */
    /* Runs tasks 0 to count - 1 on at most `workers` threads, the caller among them. A thread
     * starts with the same run of tasks each time, whose data its own caches may still hold. */
    void (*run)(int workers, int64_t count, spb_task task, void *context);
    /* The same, but tasks start in order, so that earlier ones tend to finish first. */
    void (*run_in_order)(int workers, int64_t count, spb_task task, void *context);
    /* build's sort, for the index widths in the job. */
    spbench_status (*sort)(const spb_handle *handle, const spb_build *job);
};

/* Below this many bytes a thread, waking one costs more than it saves. */
enum { SPB_BYTES_PER_WORKER = 256 << 10 };

SPB_INLINE int spb_workers(const spb_handle *handle, int64_t bytes) {
    return (int)SPB_MAX(1, SPB_MIN(handle->threads, bytes / SPB_BYTES_PER_WORKER));
}

/* For a loop that waits for another thread. */
SPB_INLINE void spb_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Into L2 only. A loop that reads as fast as memory allows is slower if it prefetches into L1. */
SPB_INLINE void spb_prefetch_stream(const void *address) {
    __builtin_prefetch(address, 0, 2);
}

/* Where part `part` of `parts` equal parts of `total` begins. */
SPB_INLINE int64_t spb_split(int64_t total, int64_t parts, int64_t part) {
    return total / parts * part + SPB_MIN(part, total % parts);
}

SPB_INLINE int64_t spb_index_at(const void *array, int bytes, int64_t k) {
    return bytes == 4 ? ((const int32_t *)array)[k] : ((const int64_t *)array)[k];
}

/* The first of `count` ascending elements that is at least `value`, or `count`. */
SPB_INLINE int64_t spb_lower_bound(const void *array, int bytes, int64_t count, int64_t value) {
    int64_t low = 0;
    while (low < count) {
        int64_t middle = low + (count - low) / 2;
        if (spb_index_at(array, bytes, middle) < value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
