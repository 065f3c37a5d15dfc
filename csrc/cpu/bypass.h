/* Stores that bypass the cache. An ordinary store first reads its line from memory, which
 * doubles the traffic of an output too large to stay cached. */
#pragma once

#include "cpu/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(SPB_NEON)
#include <arm_neon.h>
#endif

/* An output this large does not stay in cache. */
enum { BYPASS_BYTES = 24 << 20 };

/* Copies one cache line to `to`, which is aligned to one. */
SPB_INLINE void bypass_line(void *to, const void *from) {
#if defined(__SANITIZE_ADDRESS__) /* which does not see the stores below */
    __builtin_memcpy(to, from, SPB_LINE);
#endif
#if defined(__AVX512F__)
    _mm512_stream_si512(to, _mm512_loadu_si512(from));
#elif defined(__AVX2__)
    for (int k = 0; k < 2; k++)
        _mm256_stream_si256((__m256i *)to + k, _mm256_loadu_si256((const __m256i *)from + k));
#elif defined(__x86_64__)
    for (int k = 0; k < 4; k++)
        _mm_stream_si128((__m128i *)to + k, _mm_loadu_si128((const __m128i *)from + k));
#else
    __builtin_memcpy(to, from, SPB_LINE);
#endif
}

/* Orders earlier bypassing stores before whatever tells another thread that they are done. */
SPB_INLINE void bypass_fence(void) {
#ifdef __x86_64__
    _mm_sfence();
#endif
}

SPB_INLINE size_t bytes_to_line(const void *address) {
    return -(uintptr_t)address % SPB_LINE;
}
