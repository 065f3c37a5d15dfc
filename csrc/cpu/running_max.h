/* The running maximum of 32-bit integers, a vector at a time. */
#pragma once

#include "cpu/bypass.h"

#if defined(__AVX512F__)

#define HAS_RUNNING_MAX 1
typedef __m512i lanes_t;
#define lanes_of(x) _mm512_set1_epi32(x)
#define lanes_max(x, y) _mm512_max_epi32(x, y)
#define lanes_from(x, index) _mm512_permutexvar_epi32(index, x)
#define lanes_bypass(to, x) _mm512_stream_si512(to, x)

#elif defined(__AVX2__)

#define HAS_RUNNING_MAX 1
typedef __m256i lanes_t;
#define lanes_of(x) _mm256_set1_epi32(x)
#define lanes_max(x, y) _mm256_max_epi32(x, y)
#define lanes_from(x, index) _mm256_permutevar8x32_epi32(x, index)
#define lanes_bypass(to, x) _mm256_stream_si256(to, x)

#else
#define HAS_RUNNING_MAX 0
#endif

/* out[k] is the largest of `least` and in[0] to in[k]. Both start on a cache line, and are
 * taken in whole lines. */
SPB_INLINE void running_max(int32_t *out, const int32_t *in, int count, int32_t least,
                            bool bypass) {
#if HAS_RUNNING_MAX
    enum { WIDTH = sizeof(lanes_t) / sizeof(int32_t) };
    /* Read from further left, these say for each lane which lies so many lanes before it. */
    static const int32_t earlier[24] = {0, 0, 0, 0, 0, 0, 0,  0,  0,  1,  2,  3,
                                        4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    lanes_t so_far = lanes_of(least);
    for (int k = 0; k < count; k += WIDTH) {
        lanes_t x = *(const lanes_t *)(in + k), index;
#pragma GCC unroll 4
        for (int distance = 1; distance < WIDTH; distance *= 2) {
            __builtin_memcpy(&index, earlier + 8 - distance, sizeof index);
            x = lanes_max(x, lanes_from(x, index));
        }
        if (bypass)
            lanes_bypass((lanes_t *)(out + k), lanes_max(x, so_far));
        else
            *(lanes_t *)(out + k) = lanes_max(x, so_far);
        so_far = lanes_max(so_far, lanes_from(x, lanes_of(WIDTH - 1)));
    }
#else
    for (int k = 0; k < count; k++)
        out[k] = least = SPB_MAX(least, in[k]);
#endif
}
