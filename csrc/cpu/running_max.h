/* The running maximum of 32-bit integers that are not negative, a vector at a time. */
#pragma once

#include "cpu/bypass.h"

/* Whether it is worth using for the sake of bypassing the cache, which NEON's does not do. */
#ifdef __AVX2__
#define HAS_RUNNING_MAX 1
#else
#define HAS_RUNNING_MAX 0
#endif

/* out[k] is the largest of `least` and in[0] to in[k]. Both start on a cache line, and are
 * taken in whole lines. */
SPB_INLINE void running_max(int32_t *out, const int32_t *in, int count, int32_t least,
                            bool bypass) {
#if defined(__AVX512F__)
    /* Read from further left, these say for each lane which lies so many lanes before it. */
    static const int32_t earlier[24] = {0, 0, 0, 0, 0, 0, 0,  0,  0,  1,  2,  3,
                                        4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    __m512i so_far = _mm512_set1_epi32(least);
    for (int k = 0; k < count; k += 16) {
        __m512i x = *(const __m512i *)(in + k);
#pragma GCC unroll 4
        for (int distance = 1; distance < 16; distance *= 2) {
            const __m512i index = _mm512_loadu_si512(earlier + 8 - distance);
            x = _mm512_max_epi32(x, _mm512_permutexvar_epi32(index, x));
        }
        if (bypass)
            _mm512_stream_si512((__m512i *)(out + k), _mm512_max_epi32(x, so_far));
        else
            *(__m512i *)(out + k) = _mm512_max_epi32(x, so_far);
        so_far = _mm512_max_epi32(so_far, _mm512_permutexvar_epi32(_mm512_set1_epi32(15), x));
    }
#elif defined(__AVX2__)
    /* Moves between the halves of a vector are slow, so there is only one. */
    __m256i so_far = _mm256_set1_epi32(least);
#pragma GCC unroll 2
    for (int k = 0; k < count; k += 8) {
        __m256i x = *(const __m256i *)(in + k);
        x = _mm256_max_epi32(x, _mm256_slli_epi64(x, 32));
        x = _mm256_max_epi32(x, _mm256_shuffle_epi32(x, 0x54));
        const __m256i ends = _mm256_shuffle_epi32(x, 0xff);
        const __m256i crossed = _mm256_max_epi32(so_far, _mm256_permute2x128_si256(ends, ends, 1));
        x = _mm256_max_epi32(x, _mm256_blend_epi32(so_far, crossed, 0xf0));
        if (bypass)
            _mm256_stream_si256((__m256i *)(out + k), x);
        else
            *(__m256i *)(out + k) = x;
        so_far = _mm256_max_epi32(crossed, ends);
    }
#elif defined(SPB_NEON)
    const int32x4_t zeros = vdupq_n_s32(0);
    int32x4_t so_far = vdupq_n_s32(least);
#pragma GCC unroll 2
    for (int k = 0; k < count; k += 4) {
        int32x4_t x = vld1q_s32(in + k);
        x = vmaxq_s32(x, vextq_s32(zeros, x, 3));
        x = vmaxq_s32(vmaxq_s32(x, vextq_s32(zeros, x, 2)), so_far);
        vst1q_s32(out + k, x);
        so_far = vdupq_laneq_s32(x, 3);
    }
#else
    for (int k = 0; k < count; k++)
        out[k] = least = SPB_MAX(least, in[k]);
#endif
}
