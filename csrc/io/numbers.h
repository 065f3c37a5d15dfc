/* Numbers in every spelling, correctly rounded. */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "io/digits.h"

/* digits * 10^power, by one wide product as Eisel and Lemire do (Number Parsing at a Gigabyte per
 * Second, 2021). It gives up where the table's error could change the rounding, or the result is no
 * normal number. With `single`, also where rounding it again to a float could differ from rounding
 * once. */
SPB_INLINE bool scale(uint64_t digits, int64_t power, bool single, double *out) {
    if (digits == 0)
        return *out = 0, true;
    if (power < LEAST_POWER || power > GREATEST_POWER)
        return false;
    int zeros = __builtin_clzll(digits);
    digits <<= zeros;
    uint128 product = (uint128)digits * POWERS[power - LEAST_POWER].high;
    product += (uint128)digits * POWERS[power - LEAST_POWER].low >> 64; /* less than 2 too small */
    uint64_t high = product >> 64;
    int top = high >> 63, spare = 10 + top;
    uint64_t rest = high & ((1u << spare) - 1), half = 1u << (spare - 1);
    int64_t exponent = binary_exponent(power) + 1086 - zeros + top;
    if ((uint64_t)product + 2 <= 2 && rest + ((uint64_t)product != 0) == half)
        return false;
    uint64_t bits = ((uint64_t)(exponent - 1) << 52) + (high >> spare) + (rest >= half);
    memcpy(out, &bits, 8);
    if (single)
        return exponent > 1023 - 126 && exponent < 1023 + 127 && (bits & 0x1fffffff) != 0x10000000;
    return exponent > 0 && exponent < 2046;
}

/* More than the 768 digits that can decide how a double rounds. */
enum { MOST_DIGITS = 800 };

typedef struct {
    bool negative, is_special;
    bool digits_only, unusual; /* of its spelling */
    double special;
    int count; /* of digits, which have no zeros at either end */
    int64_t power;
    char digits[MOST_DIGITS + 32];
} decimal;

static const char *read_special(const char *p, decimal *d) {
    int length = !strncasecmp(p, "infinity", 8)                           ? 8
                 : !strncasecmp(p, "inf", 3) || !strncasecmp(p, "nan", 3) ? 3
                                                                          : 0;
    d->is_special = true, d->digits_only = false, d->special = (*p | 32) == 'n' ? NAN : INFINITY;
    return length ? p + length : NULL;
}

/* Fortran writes D for an exponent, and drops the letter when the exponent has three digits. */
static const char *read_exponent(const char *p, decimal *d) {
    bool lettered = (*p | 32) == 'e' || (*p | 32) == 'd';
    if (!lettered && *p != '+' && *p != '-')
        return p;
    d->digits_only = false, d->unusual |= (*p | 32) != 'e';
    p += lettered;
    bool negative = *p == '-';
    const char *first = p += *p == '+' || *p == '-';
    int64_t exponent = 0;
    for (; is_digit(*p); p++)
        exponent = SPB_MIN(10 * exponent + (*p - '0'), 1ll << 40);
    d->power += negative ? -exponent : exponent;
    return (lettered ? p > first : p == first + 3) ? p : NULL;
}

/* Returns the number's end, or null if there is none. */
static const char *read_decimal(const char *p, decimal *d) {
    d->negative = *p == '-', d->unusual = *p == '+', d->is_special = false, d->digits_only = true;
    d->count = 0, d->power = 0;
    p += *p == '-' || *p == '+';
    if (!is_digit(p[*p == '.']))
        return read_special(p, d);
    for (; is_digit(*p) || (*p == '.' && d->digits_only); p++) {
        if (*p == '.') {
            d->digits_only = false;
            continue;
        }
        d->power -= !d->digits_only;
        if (d->count == MOST_DIGITS) { /* of the rest, it matters only whether all are zero */
            d->power++;
            if (*p != '0')
                d->digits[MOST_DIGITS - 1] = '1';
        } else if (d->count || *p != '0') {
            d->digits[d->count++] = *p;
        }
    }
    for (; d->count && d->digits[d->count - 1] == '0'; d->count--)
        d->power++;
    return read_exponent(p, d);
}

/* False unless it is a whole number below 2^64. */
static bool magnitude_of(const decimal *d, uint64_t *out) {
    *out = 0;
    if (d->is_special || (d->count && d->power < 0))
        return false;
    for (int64_t k = 0; d->count && k < d->count + d->power; k++) {
        int digit = k < d->count ? d->digits[k] - '0' : 0;
        if (__builtin_mul_overflow(*out, 10, out) || __builtin_add_overflow(*out, digit, out))
            return false;
    }
    return true;
}

/* Without the sign. The hard cases go to the C library, in a spelling that no locale affects. */
static double real_of(decimal *d, bool single) {
    if (d->is_special)
        return d->special;
    uint64_t first = 0;
    int taken = SPB_MIN(d->count, 19);
    for (int k = 0; k < taken; k++)
        first = 10 * first + (d->digits[k] - '0');
    double below, above;
    int64_t power = d->power + d->count - taken;
    if (scale(first, power, single, &below) &&
        scale(first + (taken < d->count), power, single, &above) && below == above)
        return below;
    char *p = d->digits + d->count;
    *p++ = 'e', *p++ = d->power < 0 ? '-' : '+';
    *write_whole(p, llabs(d->power)) = '\0';
    return single ? strtof(d->digits, NULL) : strtod(d->digits, NULL);
}
