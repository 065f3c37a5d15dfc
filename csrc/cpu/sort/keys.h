/* Vectors of 32-bit keys that are not negative: sorting a few of them, and picking some lanes. */
#pragma once

#include "cpu/bits.h"
#include "cpu/set_bits.h"
#include "cpu/moving.h"

#if defined(__AVX512F__)
enum { KEY_LANES = 16 };
#define LANE_NUMBERS ((key_vector){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#elif defined(__AVX2__)
enum { KEY_LANES = 8 };
#define LANE_NUMBERS ((key_vector){0, 1, 2, 3, 4, 5, 6, 7})
#else
enum { KEY_LANES = 4 };
#define LANE_NUMBERS ((key_vector){0, 1, 2, 3})
#endif

typedef int32_t key_vector __attribute__((vector_size(4 * KEY_LANES), aligned(4)));
typedef spb_offset index_lanes
    __attribute__((vector_size(sizeof(spb_index) * KEY_LANES), aligned(4)));

#if defined(__AVX512F__)
#define lesser(x, y) ((key_vector)_mm512_min_epi32((__m512i)(x), (__m512i)(y)))
#define greater(x, y) ((key_vector)_mm512_max_epi32((__m512i)(x), (__m512i)(y)))
#elif defined(__AVX2__)
#define lesser(x, y) ((key_vector)_mm256_min_epi32((__m256i)(x), (__m256i)(y)))
#define greater(x, y) ((key_vector)_mm256_max_epi32((__m256i)(x), (__m256i)(y)))
#elif defined(SPB_NEON)
#define lesser(x, y) ((key_vector)vminq_s32((int32x4_t)(x), (int32x4_t)(y)))
#define greater(x, y) ((key_vector)vmaxq_s32((int32x4_t)(x), (int32x4_t)(y)))
#else
#define lesser(x, y) ((x) ^ (((x) ^ (y)) & ((x) > (y))))
#define greater(x, y) ((y) ^ (((x) ^ (y)) & ((x) > (y))))
#endif

/* Lane l gets the key of lane l ^ flip. */
SPB_INLINE key_vector flipped(key_vector x, int flip) {
#if defined(__AVX512F__)
    return (key_vector)(flip == 1   ? _mm512_shuffle_epi32((__m512i)x, 0xb1)
                        : flip == 2 ? _mm512_shuffle_epi32((__m512i)x, 0x4e)
                        : flip == 3
                            ? _mm512_shuffle_epi32((__m512i)x, 0x1b)
                            : _mm512_permutexvar_epi32((__m512i)(LANE_NUMBERS ^ flip), (__m512i)x));
#elif defined(__AVX2__)
    return (key_vector)(flip == 1   ? _mm256_shuffle_epi32((__m256i)x, 0xb1)
                        : flip == 2 ? _mm256_shuffle_epi32((__m256i)x, 0x4e)
                        : flip == 3 ? _mm256_shuffle_epi32((__m256i)x, 0x1b)
                                    : _mm256_permutevar8x32_epi32((__m256i)x,
                                                                  (__m256i)(LANE_NUMBERS ^ flip)));
#elif defined(SPB_NEON)
    const int32x4_t swapped = flip & 1 ? vrev64q_s32((int32x4_t)x) : (int32x4_t)x;
    return (key_vector)(flip & 2 ? vextq_s32(swapped, swapped, 2) : swapped);
#else
    return (key_vector){x[flip], x[1 ^ flip], x[2 ^ flip], x[3 ^ flip]};
#endif
}

/* Of two lanes that `flip` pairs, the one that has the bit `upper` gets the greater key. */
SPB_INLINE key_vector exchanged(key_vector x, int flip, int upper) {
    const key_vector other = flipped(x, flip);
#if defined(__AVX512F__)
    const __mmask16 uppers = upper == 1   ? 0xaaaa
                             : upper == 2 ? 0xcccc
                             : upper == 4 ? 0xf0f0
                                          : 0xff00;
    return (key_vector)_mm512_mask_max_epi32((__m512i)lesser(x, other), uppers, (__m512i)x,
                                             (__m512i)other);
#elif defined(__AVX2__)
    const __m256i low = (__m256i)lesser(x, other), high = (__m256i)greater(x, other);
    return (key_vector)(upper == 1   ? _mm256_blend_epi32(low, high, 0xaa)
                        : upper == 2 ? _mm256_blend_epi32(low, high, 0xcc)
                                     : _mm256_blend_epi32(low, high, 0xf0));
#elif defined(SPB_NEON)
    return (key_vector)vbslq_s32((uint32x4_t)((LANE_NUMBERS & upper) != 0),
                                 (int32x4_t)greater(x, other), (int32x4_t)lesser(x, other));
#else
    return x ^ ((x ^ other) & ((x > other) ^ ((LANE_NUMBERS & upper) != 0)));
#endif
}

SPB_INLINE key_vector merged_lanes(key_vector x, int first_step) {
#pragma GCC unroll 4
    for (int step = 8; step > 0; step /= 2)
        x = step <= first_step ? exchanged(x, step, step) : x;
    return x;
}

/* Sorts each group of `width` lanes. */
SPB_INLINE key_vector sorted_lanes(key_vector x, int width) {
#pragma GCC unroll 4
    for (int size = 2; size <= 16; size *= 2)
        x = size <= width ? merged_lanes(exchanged(x, size - 1, size / 2), size / 4) : x;
    return x;
}

/* Batcher's bitonic sort, in the form whose every comparison puts the lesser key first. A count
 * that is no power of two then just leaves out the comparisons with what would come after it. */
SPB_INLINE void sort_vectors(key_vector *keys, int count) {
    for (int k = 0; k < count; k++)
        keys[k] = sorted_lanes(keys[k], KEY_LANES);
    for (int half = 1; half < count; half *= 2) {
        for (int high = half; high < count; high = (high + 1) | half) {
            const int low = high ^ (2 * half - 1);
            const key_vector x = keys[low], y = flipped(keys[high], KEY_LANES - 1);
            keys[low] = lesser(x, y), keys[high] = flipped(greater(x, y), KEY_LANES - 1);
        }
        for (int step = half / 2; step > 0; step /= 2) {
            for (int high = step; high < count; high = (high + 1) | step) {
                const key_vector x = keys[high - step], y = keys[high];
                keys[high - step] = lesser(x, y), keys[high] = greater(x, y);
            }
        }
        for (int k = 0; k < count; k++)
            keys[k] = merged_lanes(keys[k], KEY_LANES / 2);
    }
}

/* Writes the lanes whose bits are set in `chosen`, and may write a whole vector. */
SPB_INLINE void store_chosen(void *to, key_vector x, unsigned chosen) {
#if defined(__AVX512F__)
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi32((__mmask16)chosen, (__m512i)x));
#elif defined(__AVX2__)
    _mm256_storeu_si256(to, _mm256_permutevar8x32_epi32((__m256i)x, places_of_set_bits(chosen)));
#elif defined(SPB_NEON)
    /* For each choice, the bytes of its lanes. */
    enum { A = 0x03020100, B = 0x07060504, C = 0x0b0a0908, D = 0x0f0e0d0c };
    static const uint32_t bytes[16][4] = {
        {0}, {A},    {B},    {A, B},    {C},    {A, C},    {B, C},    {A, B, C},
        {D}, {A, D}, {B, D}, {A, B, D}, {C, D}, {A, C, D}, {B, C, D}, {A, B, C, D}};
    vst1q_u8(to, vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)vld1q_u32(bytes[chosen & 15])));
#else
    int32_t *out = to;
    for (int lane = 0; lane < KEY_LANES; lane++)
        *out = x[lane], out += chosen >> lane & 1;
#endif
}

/* A bit for each lane that is below `limit`, as an unsigned number. */
SPB_INLINE unsigned lanes_below(key_vector x, uint32_t limit) {
#if defined(__AVX512F__)
    unsigned bits = _mm512_cmplt_epu32_mask((__m512i)x, _mm512_set1_epi32(limit));
    IN_REGISTER(bits); /* GCC 12 may otherwise spill 16 bits of the mask, and load 32. */
    return bits;
#elif defined(__AVX2__)
    return _mm256_movemask_ps((__m256)((x ^ INT32_MIN) < (int32_t)(limit ^ 0x80000000u)));
#elif defined(SPB_NEON)
    return vaddvq_u32(vcltq_u32((uint32x4_t)x, vdupq_n_u32(limit)) & (uint32x4_t){1, 2, 4, 8});
#else
    unsigned bits = 0;
    for (int lane = 0; lane < KEY_LANES; lane++)
        bits |= ((uint32_t)x[lane] < limit) << lane;
    return bits;
#endif
}

SPB_INLINE int count_lanes(unsigned bits) {
    return KEY_LANES == 4 ? (int)(0x4332322132212110u >> 4 * bits & 7) : __builtin_popcount(bits);
}

#if defined(__AVX2__) && !defined(__AVX512F__)
/* GCC would pass a vector of two registers through memory. */
#define WIDE_INDICES_IN_HALVES
#endif

/* How far some indices lie past `low`, in 32 bits. */
SPB_INLINE key_vector load_distances(const spb_index *indices, spb_index low) {
#ifdef WIDE_INDICES_IN_HALVES
    if (sizeof low == 8) {
        const float *words = (const float *)indices;
        const __m256 even =
            _mm256_shuffle_ps(_mm256_loadu_ps(words), _mm256_loadu_ps(words + 8), 0x88);
        const __m256i narrow = _mm256_permute4x64_epi64((__m256i)even, 0xd8);
        return (key_vector)_mm256_sub_epi32(narrow, _mm256_set1_epi32((int32_t)low));
    }
#endif
    return __builtin_convertvector(*(const index_lanes *)indices - (spb_offset)low, key_vector);
}

/* The distances are not negative. */
SPB_INLINE void store_distances(spb_index *indices, key_vector x, spb_index low) {
#ifdef WIDE_INDICES_IN_HALVES
    if (sizeof low == 8) {
        const __m128i halves[] = {_mm256_castsi256_si128((__m256i)x),
                                  _mm256_extracti128_si256((__m256i)x, 1)};
        for (int half = 0; half < 2; half++)
            _mm256_storeu_si256(
                (__m256i *)indices + half,
                _mm256_add_epi64(_mm256_cvtepi32_epi64(halves[half]), _mm256_set1_epi64x(low)));
        return;
    }
#endif
    *(index_lanes *)indices = __builtin_convertvector(x, index_lanes) + (spb_offset)low;
}

/* Copies a vector's worth of indices, each with `step` added. */
SPB_INLINE void copy_indices(spb_index *to, const spb_index *from, spb_offset step) {
    typedef spb_offset one_register __attribute__((vector_size(sizeof(key_vector)), aligned(4)));
    for (size_t k = 0; k < sizeof *to / 4; k++)
        ((one_register *)to)[k] = ((const one_register *)from)[k] + step;
}
