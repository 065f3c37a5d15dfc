/* Sorts a row of at most eight 32-bit columns in vectors, with no branch on its length. */
#pragma once

#include "cpu/sort/keys.h"

enum { NETWORK_LANES = 8, NETWORK_COLUMN_BITS = 28 };

#ifdef __AVX2__
#define HAS_NETWORK (sizeof(spb_ptr) == 4)

/* The lanes in `upper` take the larger of themselves and their partner, and the others the smaller.
 */
#define EXCHANGE(x, partner, upper)                                                                \
    do {                                                                                           \
        const __m256i other = partner;                                                             \
        x = _mm256_blend_epi32(_mm256_min_epi32(x, other), _mm256_max_epi32(x, other), upper);     \
    } while (0)

/* Reads and writes eight elements. A key is a column above its lane's number. */
SPB_INLINE void sort_by_network(const void *cols, int length, int first, void *sorted,
                                void *places) {
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    const __m256i beyond =
        _mm256_srli_epi32(_mm256_cmpgt_epi32(lanes, _mm256_set1_epi32(length - 1)), 1);
    __m256i x = _mm256_slli_epi32(_mm256_loadu_si256(cols), 3) | lanes | beyond;
    /* Batcher's bitonic sort: pairs, fours, then all eight. */
    EXCHANGE(x, _mm256_shuffle_epi32(x, 0xb1), 0xaa);
    EXCHANGE(x, _mm256_shuffle_epi32(x, 0x1b), 0xcc);
    EXCHANGE(x, _mm256_shuffle_epi32(x, 0xb1), 0xaa);
    EXCHANGE(x, _mm256_permutevar8x32_epi32(x, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0)), 0xf0);
    EXCHANGE(x, _mm256_shuffle_epi32(x, 0x4e), 0xcc);
    EXCHANGE(x, _mm256_shuffle_epi32(x, 0xb1), 0xaa);
    _mm256_storeu_si256(sorted, _mm256_srli_epi32(x, 3));
    _mm256_storeu_si256(places,
                        _mm256_add_epi32(x & _mm256_set1_epi32(7), _mm256_set1_epi32(first)));
}

#elif defined(SPB_NEON)
#define HAS_NETWORK (sizeof(spb_ptr) == 4)

/* The same, in two vectors of four. */
SPB_INLINE void sort_by_network(const void *cols, int length, int first, void *sorted,
                                void *places) {
    key_vector keys[2];
    for (int half = 0; half < 2; half++) {
        const key_vector lanes = LANE_NUMBERS + 4 * half;
        const key_vector shifted = (key_vector)((uint32x4_t)((const key_vector *)cols)[half] << 3);
        keys[half] = shifted | lanes | ((lanes >= length) & INT32_MAX);
    }
    sort_vectors(keys, 2);
    for (int half = 0; half < 2; half++) {
        ((key_vector *)sorted)[half] = keys[half] >> 3;
        ((key_vector *)places)[half] = (keys[half] & 7) + first;
    }
}

#else
#define HAS_NETWORK 0
#define sort_by_network(...) ((void)0)
#endif
