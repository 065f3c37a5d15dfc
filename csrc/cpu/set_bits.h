/* The places of a byte's set bits, for packing the chosen lanes of a vector. BMI2's pdep and pext
 * could compute them, but take hundreds of cycles on AMD's CPUs before Zen 3. */
#pragma once

#include <stdint.h>

#define SET_BELOW(byte, bit) __builtin_popcount((byte) & ((1 << (bit)) - 1))
#define PLACE(byte, bit) ((uint64_t)((byte) >> (bit) & 1) * (bit) << 8 * SET_BELOW(byte, bit))
#define PLACES_1(b)                                                                                \
    (PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) |           \
     PLACE(b, 7))
#define PLACES_4(b) PLACES_1(b), PLACES_1(b + 1), PLACES_1(b + 2), PLACES_1(b + 3)
#define PLACES_16(b) PLACES_4(b), PLACES_4(b + 4), PLACES_4(b + 8), PLACES_4(b + 12)
#define PLACES_64(b) PLACES_16(b), PLACES_16(b + 16), PLACES_16(b + 32), PLACES_16(b + 48)

#ifdef __AVX2__
#include <immintrin.h>

/* In ascending order, one in each lane. The lanes after them are zero. */
static inline __m256i places_of_set_bits(unsigned byte) {
    static const uint64_t table[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128),
                                        PLACES_64(192)};
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&table[byte & 255]));
}
#endif
