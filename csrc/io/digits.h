/* Decimal digits, eight at a time in one word, and powers of ten. */
#pragma once

#include <string.h>

#include "cpu/kernel.h"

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

/* floor(log2(10^k)), for every power in the table. */
SPB_INLINE int binary_exponent(int k) {
    return (k * 1741647) >> 19;
}

SPB_INLINE bool is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

/* Appends the digits at `p` to `*number`, which wraps if it overflows. Returns their end. */
SPB_INLINE const char *read_digits(const char *p, uint64_t *number) {
    for (;; p += 8) {
        uint64_t word;
        memcpy(&word, p, 8);
        word ^= EACH_BYTE('0');
        /* A carry from one byte spoils only those after it, which no longer count. */
        uint64_t others = (word | (word + EACH_BYTE(0x76))) & EACH_BYTE(0x80);
        int count = others ? __builtin_ctzll(others) >> 3 : 8;
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * (10 * 256 + 1)) >> 8 & 0x00ff00ff00ff00ff;
        word = (word * (100 * 65536 + 1)) >> 16 & 0x0000ffff0000ffff;
        *number = *number * TENS[count] + ((word * (10000 * (1ull << 32) + 1)) >> 32);
        if (count < 8 || !is_digit(p[8]))
            return p + count;
    }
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
