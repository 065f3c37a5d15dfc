/* The wide parser on four lanes. It uses no gather, which is slow on many CPUs that have AVX2. */
#include "io/digits.h"
#include "io/wide.h"

#ifdef __x86_64__
#include <immintrin.h>

#define WIDE_ENTRY spb_parse_avx2
#define WIDE_TARGET __attribute__((target("avx2,fma,bmi,bmi2,popcnt")))
#define WIDE SPB_INLINE WIDE_TARGET

enum { LANES = 4 };
/* Each lane holds a number, or eight bytes of text. */
typedef uint64_t lanes __attribute__((vector_size(32)));
typedef __m256d reals;
/* For each lane, yes or no. */
typedef lanes choice;

#define ON_LANES(name, intrinsic)                                                                  \
    WIDE lanes name(lanes x, lanes y) {                                                            \
        return (lanes)intrinsic((__m256i)x, (__m256i)y);                                           \
    }
/* Unlike C's shifts, these give zero for 64 bits or more. */
ON_LANES(shift_up, _mm256_sllv_epi64)
ON_LANES(shift_down, _mm256_srlv_epi64)
/* The difference of each pair of bytes, but not below zero. */
ON_LANES(bytes_less, _mm256_subs_epu8)
/* The product of the lower halves. */
ON_LANES(short_product, _mm256_mul_epu32)
/* All bits of each byte that is equal. */
ON_LANES(equal_bytes, _mm256_cmpeq_epi8)

WIDE lanes all(uint64_t x) {
    return (lanes)_mm256_set1_epi64x(x);
}
WIDE choice equal(lanes x, uint64_t y) {
    return (choice)(x == all(y));
}
WIDE choice at_most(lanes x, lanes y) {
    return (choice)(x <= y);
}
WIDE lanes choose(choice where, lanes yes, lanes no) {
    return (where & yes) | (~where & no);
}
WIDE bool is_everywhere(choice where) {
    return _mm256_movemask_pd((__m256d)where) == 15;
}
WIDE lanes sum_of_bytes(lanes x) {
    return (lanes)_mm256_sad_epu8((__m256i)x, _mm256_setzero_si256());
}
/* From eight digits to two numbers of four digits each. */
WIDE lanes join_fours(lanes digits) {
    const __m256i twos = _mm256_maddubs_epi16((__m256i)digits, _mm256_set1_epi16(1 << 8 | 10));
    return (lanes)_mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
}
/* What rounding took from the product of x and y. */
WIDE reals exact_rest(reals x, reals y, reals product) {
    return _mm256_fmsub_pd(x, y, product);
}
WIDE void store_narrow(int32_t *out, lanes x) {
    const __m128 low = _mm256_castps256_ps128((__m256)x),
                 high = _mm256_extractf128_ps((__m256)x, 1);
    _mm_storeu_ps((float *)out, _mm_shuffle_ps(low, high, 0x88));
}

WIDE lanes four_words(const void *a, const void *b, const void *c, const void *d) {
    double words[4];
    memcpy(words, a, 8), memcpy(words + 1, b, 8), memcpy(words + 2, c, 8), memcpy(words + 3, d, 8);
    const reals low = _mm256_blend_pd(_mm256_set1_pd(words[0]), _mm256_set1_pd(words[1]), 2);
    const reals high = _mm256_blend_pd(_mm256_set1_pd(words[2]), _mm256_set1_pd(words[3]), 8);
    return (lanes)_mm256_blend_pd(low, high, 12);
}

/* 10^count, for a count of up to 19. */
WIDE lanes tens(lanes count) {
    const __m256i low = _mm256_setr_epi32(1, 10, 100, 1000, 10000, 100000, 1000000, 10000000);
    const lanes rest = (lanes)_mm256_permutevar8x32_epi32(low, (__m256i)count);
    const lanes eight = choose(equal(count / 8, 0), all(1), all(TENS[8]));
    const lanes sixteen = choose(equal(count / 16, 0), all(1), all(TENS[8]));
    return short_product(rest, eight) * (sixteen & UINT32_MAX);
}

WIDE void pairs_at(const double (*table)[2], lanes places, reals *first, reals *second) {
    const reals even = _mm256_loadu2_m128d(table[places[2]], table[places[0]]);
    const reals odd = _mm256_loadu2_m128d(table[places[3]], table[places[1]]);
    *first = _mm256_unpacklo_pd(even, odd), *second = _mm256_unpackhi_pd(even, odd);
}

/* A gap for each lane, from `first` on and `step` apart. The step is 2 or 3. */
WIDE lanes gaps_at(const uint16_t *gaps, int first, int step) {
    const __m256i halves =
        _mm256_loadu2_m128i((const __m128i *)(gaps + 2 * step), (const __m128i *)gaps);
    const lanes places = (lanes){0, 1, 0, 1} * step + first;
    return (lanes)_mm256_shuffle_epi8(halves, (__m256i)(places * 0x0202 + 0xffffffffffff0100));
}

/* The words that begin at the offsets of those gaps. */
WIDE lanes words_at_gaps(const char *text, const uint16_t *gaps, int first, int step) {
    return four_words(text + gaps[first] / 2, text + gaps[first + step] / 2,
                      text + gaps[first + 2 * step] / 2, text + gaps[first + 3 * step] / 2);
}

WIDE uint64_t bits_of(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

/* Lists the gaps in whole blocks of the text, and returns their count. Offsets count from 1. */
WIDE int list_gaps(const char *text, int length, char separator, uint16_t *gaps) {
    enum { AT_ONCE = 8 };
    int count = 0;
    for (int at = 0; at + 64 <= length; at += 64) {
        __m256i ends[2], others[2];
        for (int k = 0; k < 2; k++) {
            const __m256i bytes = _mm256_loadu_si256((const __m256i *)(text + at) + k);
            ends[k] = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n'));
            others[k] = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(separator)) |
                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\t'));
        }
        const uint64_t line_ends = bits_of(ends[0], ends[1]);
        uint64_t found = line_ends | bits_of(others[0], others[1]);
        uint16_t *out = gaps + count;
        count += __builtin_popcountll(found);
        do { /* It writes some too many, so that the branch is easy to guess. */
#pragma GCC unroll 8
            for (int k = 0; k < AT_ONCE; k++, found &= found - 1) {
                const uint64_t place = _tzcnt_u64(found);
                *out++ = 2 * (at + 1 + place) + (line_ends >> place % 64 & 1);
            }
        } while (found);
    }
    return count;
}

#include "io/wide_lines.h"
#endif
