#pragma once

#include "cpu/kernel.h"

#ifdef __AVX512BW__
#include <immintrin.h>
#endif

/* A bit for each of 64 bytes that are 0 or 1. */
SPB_INLINE uint64_t bits_of(const uint8_t *flags) {
#if defined(__AVX512BW__)
    const __m512i all = _mm512_loadu_si512(flags);
    return _mm512_test_epi8_mask(all, all);
#else
    uint64_t bits = 0;
    for (int word = 0; word < 8; word++) {
        uint64_t eight;
        __builtin_memcpy(&eight, flags + 8 * word, 8);
        bits |= (eight * 0x0102040810204080u) >> 56 << 8 * word;
    }
    return bits;
#endif
}
