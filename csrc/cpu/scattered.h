#pragma once

#include "cpu/kernel.h"

/* Whether a sample of neighbouring indices falls on many different cache lines of an array. */
static inline bool are_scattered(const spb_index *indices, int64_t count, size_t element_bytes) {
    enum { SAMPLE = 128 };
    if (count < SAMPLE)
        return false;
    const spb_index *sample = indices + (count - SAMPLE) / 2;
    uint8_t seen[1024] = {0};
    int lines = 0;
    for (int k = 0; k < SAMPLE; k++) {
        const uint32_t line = (uint32_t)((spb_offset)sample[k] * element_bytes / SPB_LINE);
        const uint32_t bucket = line * 2654435761u >> 22;
        lines += !seen[bucket];
        seen[bucket] = 1;
    }
    return lines > SAMPLE / 2;
}
