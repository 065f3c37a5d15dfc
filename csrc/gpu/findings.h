/* What kernels tell each other and the host, as spbench/kernels/gpu/queue.py describes it.
 *
 * On the device a finding holds the serial number of the current wait, so it needs no clearing. The
 * host has a byte for each finding in its own memory, which kernels write directly. */
#pragma once

#include "gpu/wave.h"

/* Whether an earlier kernel has reported it. The answer is the same in all threads, unless the
 * running kernel reports this finding too. */
SPB_INLINE bool is_found(const spb_params &p, int finding) {
    return p.findings[finding] == p.serial;
}

/* This sees the running kernel's reports too. It passes by the nearest cache, so it is slow. */
SPB_INLINE bool is_found_by_now(const spb_params &p, int finding) {
    return ((volatile int64_t *)p.findings)[finding] == p.serial;
}

SPB_INLINE void report(const spb_params &p, int finding, bool holds) {
    if (holds && !is_found(p, finding)) {
        p.findings[finding] = p.serial;
        ((uint8_t *)p.reports)[finding] = 1;
    }
}

/* One number goes to the host with the findings. */
SPB_INLINE void report_count(const spb_params &p, int64_t count) {
    p.reports[1] = count;
}

/* Whether an index, which counts from `base`, is not below `limit`. A negative one is not. */
template <class T> SPB_INLINE bool is_outside(T index, int base, int64_t limit) {
    return (uint64_t)index - base >= (uint64_t)limit;
}
