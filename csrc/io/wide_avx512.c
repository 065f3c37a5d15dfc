/* The wide parser on eight lanes. io/wide_avx2.c says what each step does. */
#include "io/digits.h"
#include "io/wide.h"

#ifdef __x86_64__
#include <immintrin.h>

#define WIDE_ENTRY spb_parse_avx512
#define WIDE_TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2,popcnt")))
#define WIDE SPB_INLINE WIDE_TARGET

enum { LANES = 8 };
typedef uint64_t lanes __attribute__((vector_size(64)));
typedef __m512d reals;
typedef __mmask8 choice;

#define ON_LANES(name, intrinsic)                                                                  \
    WIDE lanes name(lanes x, lanes y) {                                                            \
        return (lanes)intrinsic((__m512i)x, (__m512i)y);                                           \
    }
ON_LANES(shift_up, _mm512_sllv_epi64)
ON_LANES(shift_down, _mm512_srlv_epi64)
ON_LANES(bytes_less, _mm512_subs_epu8)
ON_LANES(short_product, _mm512_mul_epu32)

WIDE lanes all(uint64_t x) {
    return (lanes)_mm512_set1_epi64(x);
}
WIDE choice equal(lanes x, uint64_t y) {
    return _mm512_cmpeq_epu64_mask((__m512i)x, (__m512i)all(y));
}
WIDE choice at_most(lanes x, lanes y) {
    return _mm512_cmple_epu64_mask((__m512i)x, (__m512i)y);
}
WIDE lanes choose(choice where, lanes yes, lanes no) {
    return (lanes)_mm512_mask_blend_epi64(where, (__m512i)no, (__m512i)yes);
}
WIDE bool is_everywhere(choice where) {
    return where == 0xff;
}
WIDE lanes equal_bytes(lanes x, lanes y) {
    return (lanes)_mm512_movm_epi8(_mm512_cmpeq_epi8_mask((__m512i)x, (__m512i)y));
}
WIDE lanes sum_of_bytes(lanes x) {
    return (lanes)_mm512_sad_epu8((__m512i)x, _mm512_setzero_si512());
}
WIDE lanes join_fours(lanes digits) {
    const __m512i twos = _mm512_maddubs_epi16((__m512i)digits, _mm512_set1_epi16(1 << 8 | 10));
    return (lanes)_mm512_madd_epi16(twos, _mm512_set1_epi32(1 << 16 | 100));
}
WIDE reals exact_rest(reals x, reals y, reals product) {
    return _mm512_fmsub_pd(x, y, product);
}
WIDE void store_narrow(int32_t *out, lanes x) {
    _mm256_storeu_si256((__m256i *)out, _mm512_cvtepi64_epi32((__m512i)x));
}
WIDE lanes tens(lanes count) {
    const lanes eights = {1, TENS[8], TENS[8] * TENS[8]};
    return (lanes)_mm512_permutexvar_epi64((__m512i)count, _mm512_loadu_si512(TENS)) *
           (lanes)_mm512_permutexvar_epi64((__m512i)(count / 8), (__m512i)eights);
}
WIDE void pairs_at(const double (*table)[2], lanes places, reals *first, reals *second) {
    *first = _mm512_i64gather_pd((__m512i)(2 * places), *table, 8);
    *second = _mm512_i64gather_pd((__m512i)(2 * places), *table + 1, 8);
}
WIDE lanes gaps_at(const uint16_t *gaps, int first, int step) {
    const lanes places = (lanes){0, 1, 2, 3, 4, 5, 6, 7} * step + first;
    const __mmask32 low_words = 0x11111111;
    return (lanes)_mm512_maskz_permutexvar_epi16(low_words, (__m512i)places,
                                                 _mm512_loadu_si512(gaps));
}
WIDE lanes words_at_gaps(const char *text, const uint16_t *gaps, int first, int step) {
    return (lanes)_mm512_i64gather_epi64((__m512i)(gaps_at(gaps, first, step) / 2), text, 1);
}

/* Of 64 bytes, only the first 32 gaps are listed. Plain lines have no more, and one that is left
 * out is a flaw in the item around it. */
WIDE int list_gaps(const char *text, int length, char separator, uint16_t *gaps) {
    const lanes steps = {0, 1, 2, 3, 4, 5, 6, 7};
    const __m512i offsets = (__m512i)(steps * EACH_BYTE(16) + 0x0e0c0a0806040200);
    int count = 0;
    /* Four loads come before their stores, since a load may wait for an earlier store's address. */
    for (int at = 0; at + 256 <= length; at += 256) {
        __m512i bytes[4];
        for (int k = 0; k < 4; k++)
            bytes[k] = _mm512_loadu_si512(text + at + 64 * k);
        for (int k = 0; k < 4; k++) {
            const __mmask64 ends = _mm512_cmpeq_epi8_mask(bytes[k], _mm512_set1_epi8('\n'));
            const __mmask64 found = ends |
                                    _mm512_cmpeq_epi8_mask(bytes[k], _mm512_set1_epi8(separator)) |
                                    _mm512_cmpeq_epi8_mask(bytes[k], _mm512_set1_epi8('\t'));
            __m512i list = _mm512_mask_add_epi8(offsets, ends, offsets, _mm512_set1_epi8(1));
            list = _mm512_mask_compress_epi8(list, found, list);
            list = _mm512_cvtepu8_epi16(_mm512_castsi512_si256(list));
            list = _mm512_add_epi16(list, _mm512_set1_epi16(2 * (at + 64 * k + 1)));
            _mm512_storeu_si512(gaps + count, list);
            count += SPB_MIN(__builtin_popcountll(found), 32);
        }
    }
    return count;
}

#include "io/wide_lines.h"
#endif
