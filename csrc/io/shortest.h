/* The shortest decimal that reads back as a given float, by Giulietti's method (The Schubfach way
 * to render doubles, 2020). */
#pragma once

#include "io/digits.h"

typedef struct {
    uint64_t digits;
    int power;
} shortest;

/* factor * x / 2^128, made odd unless it is whole: that keeps how it compares with even numbers. */
SPB_INLINE uint64_t scaled(uint128 factor, uint64_t x) {
    uint128 product = (factor >> 64) * x + ((uint128)(uint64_t)factor * x >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* Of mantissa * 2^exponent, which is not zero. At a power of two the float below is `closer`. */
SPB_INLINE shortest shortest_decimal(uint64_t mantissa, int exponent, bool closer) {
    /* The power of ten at which the interval that rounds to it holds one to ten whole numbers. */
    const int power = (exponent * 1262611 - (closer ? 524031 : 0)) >> 22;
    const int shift = exponent + binary_exponent(-power) + 1, row = -power - LEAST_POWER;
    const uint128 factor = ((uint128)POWERS[row].high << 64 | POWERS[row].low) + 1;
    /* All three in quarters. The interval's ends belong to it if the mantissa is even. */
    const uint64_t value = scaled(factor, 4 * mantissa << shift), odd = mantissa & 1;
    const uint64_t least = scaled(factor, (4 * mantissa - 2 + closer) << shift) + odd;
    const uint64_t most = scaled(factor, (4 * mantissa + 2) << shift) - odd;
    const uint64_t below = value / 4, tens = below / 10 * 10;
    const bool down = least <= 4 * below, up = 4 * below + 4 <= most;
    const bool nearer_up = value + (below & 1) > 4 * below + 2;
    const bool ten_down = least <= 4 * tens, ten_up = 4 * tens + 40 <= most;
    /* By masks, since no branch could predict these. */
    const uint64_t take_ten = -(uint64_t)((ten_down != ten_up) & (tens > 0));
    const uint64_t digits = below + (up & (nearer_up | !down));
    return (shortest){digits ^ (take_ten & (digits ^ (tens + 10 * ten_up))), power};
}
