/* Reduces the values of each column with atomics, for the monoids whose result does not depend on
 * the order in which the entries arrive. The columns may hold anything: a wrong one is reported.
 *
 * A float sum would depend on that order, so it is made in integers. One pass finds the greatest
 * exponent of each column. The next scales each value by that, and adds it as two words of
 * `word_bits` bits, which leaves room for every carry. That keeps more bits of the greatest value
 * than a double has, so the sum is at least as exact as one that is made in order. */
#include "gpu/entries.h"

enum { IN_FLIGHT = 4 };

/* Calls `use(column, value)` for every entry that lies inside the matrix, in LANES lanes each. */
template <int LANES, class Use> SPB_INLINE void for_each_entry(const spb_params &p, Use use) {
    enum { STEP = SPB_THREADS / LANES };
    const int64_t first = (int64_t)blockIdx.x * IN_FLIGHT * STEP + THREAD / LANES;
    spb_index cols[IN_FLIGHT];
    spb_source values[IN_FLIGHT];
#pragma unroll
    for (int u = 0; u < IN_FLIGHT; u++) {
        const int64_t k = SPB_MIN(first + u * STEP, p.values_size - 1);
        cols[u] = load_once(p.col_idx + k), values[u] = p.values[k];
    }
#pragma unroll
    for (int u = 0; u < IN_FLIGHT; u++) {
        const bool broken = is_outside(cols[u], p.base, p.result_size);
        report(p, SPB_BROKEN, broken);
        if (!broken && first + u * STEP < p.values_size)
            use(cols[u] - p.base, spb_load(values[u], 0, 0));
    }
}

#if SPB_FLOAT_SUM

typedef SPB_REAL_TYPE real;
/* A complex number is two sums. An exponent is stored above NO_ENTRY, and zero has the lowest. */
enum { PARTS = sizeof(spb_value) / sizeof(real), NO_ENTRY = 0, BIAS = 1023, NOT_FINITE = 2048 };

struct parts_of {
    real part[PARTS];
};

SPB_INLINE parts_of split(spb_value value) {
    parts_of parts;
    memcpy(&parts, &value, sizeof value);
    return parts;
}

/* The magnitude of x is below 2 to the power of this less BIAS. */
SPB_INLINE uint32_t exponent_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof x);
    return (uint32_t)(bits >> 52 & 0x7ff) + 1;
}

SPB_KERNEL(SPB_THREADS, 1) start(const spb_params p) {
    FOR_EACH(k, p.result_size * PARTS) {
        p.exponents[k] = NO_ENTRY;
        ((packet<uint64_t> *)p.totals)[k] = {};
    }
}

SPB_KERNEL(SPB_THREADS, 1) find_exponents(const spb_params p) {
    for_each_entry<1>(p, [&](int64_t col, spb_value value) {
        for (int part = 0; part < PARTS; part++) {
            const uint32_t exponent = exponent_of(split(value).part[part]);
            if (exponent > p.exponents[col * PARTS + part])
                atomicMax(p.exponents + col * PARTS + part, exponent);
        }
    });
}

/* Two lanes add the two words of a value, so that both go to memory in one request. */
SPB_KERNEL(SPB_THREADS, 1) combine(const spb_params p) {
    for_each_entry<2>(p, [&](int64_t col, spb_value value) {
        for (int part = 0; part < PARTS; part++) {
            const int64_t slot = col * PARTS + part;
            const int exponent = p.exponents[slot];
            if (exponent == NOT_FINITE)
                continue;
            const double scaled =
                ldexp((double)split(value).part[part], p.word_bits + BIAS - exponent);
            const int64_t high = (int64_t)scaled;
            const int64_t low =
                (int64_t)((scaled - (double)high) * (double)((int64_t)1 << p.word_bits));
            if (const int64_t word = THREAD % 2 ? low : high)
                atomicAdd(p.totals + 2 * slot + THREAD % 2, (uint64_t)word);
        }
    });
}

SPB_INLINE double sum_in(const spb_params &p, int64_t slot) {
    const int bits = p.word_bits;
    const int64_t one = (int64_t)1 << bits, low = (int64_t)p.totals[2 * slot + 1];
    /* After the carry the low word is less than half a unit, so the words cannot cancel. */
    const int64_t carry = (low + one / 2) >> bits, high = (int64_t)p.totals[2 * slot] + carry;
    const double sum = (double)high + (double)(low - carry * one) / (double)one;
    return ldexp(sum, (int)p.exponents[slot] - BIAS - bits);
}

/* If an entry is not finite, that is reported, and the host makes the sums in another way. */
SPB_KERNEL(SPB_THREADS, 1) finish(const spb_params p) {
    FOR_EACH(col, p.result_size) {
        parts_of sums;
        for (int part = 0; part < PARTS; part++) {
            sums.part[part] = (real)sum_in(p, col * PARTS + part);
            report(p, SPB_NOT_FINITE, p.exponents[col * PARTS + part] == NOT_FINITE);
        }
        spb_value sum;
        memcpy(&sum, &sums, sizeof sum);
        p.result[col] = sum;
        p.present[col] = p.exponents[col * PARTS] != NO_ENTRY;
        report_unless_finite(p, sum);
    }
}

#else

#include "gpu/atomics.h"

SPB_KERNEL(SPB_THREADS, 1) start(const spb_params p) {
    FOR_EACH(col, p.result_size) {
        ((unsigned_word *)p.totals)[col] = starting_word();
        p.present[col] = false;
    }
}

SPB_KERNEL(SPB_THREADS, 1) combine(const spb_params p) {
    for_each_entry<1>(p, [&](int64_t col, spb_value value) {
        if (value == value)
            atomic_combine((unsigned_word *)p.totals + col, widened(value));
        if (!p.present[col])
            p.present[col] = true;
    });
}

SPB_KERNEL(SPB_THREADS, 1) finish(const spb_params p) {
    FOR_EACH(col, p.result_size) {
        memcpy(p.result + col, (unsigned_word *)p.totals + col, sizeof(spb_value));
    }
}

#endif
