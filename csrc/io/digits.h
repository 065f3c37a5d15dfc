/* Decimal digits, eight at a time in one word, and powers of ten. */
#pragma once

#include <string.h>

#include "cpu/kernel.h"

#ifdef __SSE2__
#include <emmintrin.h>
#elif defined(SPB_NEON)
#include <arm_neon.h>
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the first digit must be a word's lowest byte"
#endif

typedef unsigned __int128 uint128;

#define EACH_BYTE(x) (0x0101010101010101u * (x))
#define LIKELY(x) __builtin_expect(!!(x), 1)

static const uint64_t TENS[9] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

/* The first 128 bits of each power of ten, cut off and not rounded. */
enum { LEAST_POWER = -342, GREATEST_POWER = 324 };
static const struct {
    uint64_t high, low;
} POWERS[GREATEST_POWER - LEAST_POWER + 1] = {
#include "powers_of_ten.def"
};

enum { LOG2_OF_TEN = 1741647 }; /* times 2^19 */

/* floor(log2(10^k)), for every power in the table. */
SPB_INLINE int binary_exponent(int k) {
    return (k * LOG2_OF_TEN) >> 19;
}

SPB_INLINE bool is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

/* Bit k is set where p[k] is no digit, for 32 bytes; all higher bits are set too. */
SPB_INLINE uint64_t non_digits(const char *p) {
    uint64_t mask = ~0ull << 32;
#ifdef __SSE2__
    for (int k = 0; k < 32; k += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(p + k));
        __m128i digits_least = _mm_add_epi8(bytes, _mm_set1_epi8(128 - '0'));
        mask |= (uint64_t)_mm_movemask_epi8(_mm_cmpgt_epi8(digits_least, _mm_set1_epi8(9 - 128)))
                << k;
    }
#elif defined(SPB_NEON)
    /* Each byte keeps its own bit, and sums of neighbours then gather eight bits in one byte. */
    const uint8x16_t bits = (uint8x16_t)vdupq_n_u64(0x8040201008040201u);
    const uint8x16_t front = vld1q_u8((const uint8_t *)p), back = vld1q_u8((const uint8_t *)p + 16);
    uint8x16_t sums =
        vpaddq_u8((uint8x16_t)(front - '0' > 9) & bits, (uint8x16_t)(back - '0' > 9) & bits);
    sums = vpaddq_u8(sums, sums);
    mask |= vgetq_lane_u32((uint32x4_t)vpaddq_u8(sums, sums), 0);
#else
    for (int k = 0; k < 32; k += 8) {
        uint64_t word;
        memcpy(&word, p + k, 8);
        word ^= EACH_BYTE('0');
        word = (word | ((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x76))) & EACH_BYTE(0x80);
        mask |= (word * 0x0002040810204081) >> 56 << k; /* which gathers the top bit of each byte */
    }
#endif
    return mask;
}

/* The number that `count` digits spell, from none to eight. Each step joins all neighbours at once.
 */
SPB_INLINE uint64_t read_short(const char *p, size_t count) {
    /* A product moves them to the top, as a shift by 64 could not. */
    static const uint64_t to_top[9] = {0,       1ull << 56, 1ull << 48, 1ull << 40, 1ull << 32,
                                       1 << 24, 1 << 16,    1 << 8,     1};
    uint64_t word;
    memcpy(&word, p, 8);
    word = (word & EACH_BYTE(15)) * to_top[count];
    word = (word * (10 * 256 + 1)) >> 8 & 0x00ff00ff00ff00ff;
    word = (word * (100 * 65536 + 1)) >> 16 & 0x0000ffff0000ffff;
    return (word * (10000 * (1ull << 32) + 1)) >> 32;
}

/* `number` with up to 24 more digits after it. It wraps if it overflows. */
SPB_INLINE uint64_t append_digits(uint64_t number, const char *p, size_t count) {
    if (count <= 8)
        return number * TENS[count] + read_short(p, count);
    const size_t second = SPB_MIN(count - 8, 8), third = count - 8 - second;
    number = number * TENS[8] + read_short(p, 8);
    return (number * TENS[second] + read_short(p + 8, second)) * TENS[third] +
           read_short(p + 16, third);
}

/* The eight digits of x < 10^8, as bytes from 0 to 9. Each step halves all groups at once. */
SPB_INLINE uint64_t eight_digits(uint64_t x) {
    uint64_t fours = x / 10000 | x % 10000 << 32;
    uint64_t hundreds = (fours * 10486) >> 20 & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103) >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

SPB_INLINE char *write_word(char *p, uint64_t digits, int count) {
    digits |= EACH_BYTE('0');
    memcpy(p, &digits, 8);
    return p + count;
}

SPB_INLINE char *write_short(char *p, uint64_t x) {
    uint64_t digits = eight_digits(x);
    int zeros = __builtin_ctzll(digits | 1ull << 56) >> 3;
    return write_word(p, digits >> 8 * zeros, 8 - zeros);
}

SPB_INLINE char *write_whole(char *p, uint64_t x) {
    if (LIKELY(x < TENS[8]))
        return write_short(p, x);
    uint64_t above = x / TENS[8];
    p = above < TENS[8]
            ? write_short(p, above)
            : write_word(write_short(p, above / TENS[8]), eight_digits(above % TENS[8]), 8);
    return write_word(p, eight_digits(x % TENS[8]), 8);
}
