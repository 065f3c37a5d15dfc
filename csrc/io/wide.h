/* Parses eight lines at a time with AVX-512, one in each lane. It takes only the plainest lines:
 * two indices of up to eight digits and perhaps a value, with one byte between them, and LF.
 *
 * A first pass lists the gaps of a span of text, which are its separators and line ends. The second
 * fetches the words that end at those gaps, and checks every byte that lies between two of them. */
#pragma once

#include "io/digits.h"
#include "io/text.h"

enum {
    WIDE_LOOKS_BACK = 24, /* bytes before a line */
    WIDE_SPAN = 4096,     /* bytes, which stay in the first cache with their gaps */
};

#ifdef __x86_64__
#include <immintrin.h>

#define WIDE_TARGET                                                                                \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512cd,avx512vl,avx512vbmi2,popcnt")))
#define WIDE SPB_INLINE WIDE_TARGET

/* Each lane holds a number, or eight bytes of text. */
typedef uint64_t lanes __attribute__((vector_size(64)));

static bool wide_takes(const spb_grammar *g) {
    const bool has_plain_value = g->numbers == 1 && g->number_bytes == 8;
    return g->indices == 2 && g->index_bytes == 4 && !g->flowing &&
           (g->numbers == 0 || has_plain_value) && g->isa == SPB_AVX512 &&
           __builtin_cpu_supports("avx512vbmi2");
}

WIDE lanes all(uint64_t x) {
    return (lanes)_mm512_set1_epi64(x);
}

WIDE __mmask8 equal(lanes x, uint64_t y) {
    return _mm512_cmpeq_epu64_mask((__m512i)x, (__m512i)all(y));
}

WIDE __mmask8 at_most(lanes x, uint64_t y) {
    return _mm512_cmple_epu64_mask((__m512i)x, (__m512i)all(y));
}

WIDE lanes choose(__mmask8 where, lanes yes, lanes no) {
    return (lanes)_mm512_mask_blend_epi64(where, (__m512i)no, (__m512i)yes);
}

/* Unlike C's shifts, these give zero for 64 bits or more. */
WIDE lanes shift_up(lanes x, lanes bits) {
    return (lanes)_mm512_sllv_epi64((__m512i)x, (__m512i)bits);
}

WIDE lanes shift_down(lanes x, lanes bits) {
    return (lanes)_mm512_srlv_epi64((__m512i)x, (__m512i)bits);
}

WIDE lanes leading_zeros(lanes x) {
    return (lanes)_mm512_lzcnt_epi64((__m512i)x);
}

WIDE lanes words_at(const void *start, lanes offsets) {
    return (lanes)_mm512_i64gather_epi64((__m512i)offsets, start, 1);
}

/* The last `count` bytes of each word, which are all of them for a count above eight. */
WIDE lanes last_bytes(lanes words, lanes count) {
    return words & ~shift_down(all(-1), 8 * count);
}

WIDE lanes first_of_last_bytes(lanes words, lanes count) {
    return shift_down(words, 64 - 8 * count) & 255;
}

/* The number that the last `count` bytes spell. Where one is no digit, `flaws` gets a bit. */
WIDE lanes last_digits(lanes words, lanes count, lanes *flaws) {
    __m512i x = (__m512i)last_bytes(words ^ EACH_BYTE('0'), count);
    *flaws |= (lanes)_mm512_subs_epu8(x, _mm512_set1_epi8(9));
    x = _mm512_maddubs_epi16(x, _mm512_set1_epi16(1 << 8 | 10));
    x = _mm512_madd_epi16(x, _mm512_set1_epi32(1 << 16 | 100));
    return (lanes)_mm512_mul_epu32(x, (__m512i)all(10000)) + ((lanes)x >> 32);
}

/* Eight lines as they are read, item by item. */
typedef struct {
    const char *text;
    lanes begin, end; /* of the current item, as offsets in `text` */
    lanes flaws;
    __mmask8 good;
} eight_lines;

WIDE __m256i wide_index(const spb_grammar *g, eight_lines *lines, int axis) {
    const lanes length = lines->end - lines->begin, words = words_at(lines->text - 8, lines->end);
    const lanes index = last_digits(words, length, &lines->flaws) - g->base;
    lines->good &= at_most(length - 1, 7) &
                   _mm512_cmplt_epu64_mask((__m512i)index, (__m512i)all(g->sizes[axis]));
    return _mm512_cvtepi64_epi32((__m512i)index);
}

WIDE lanes wide_integer(const spb_grammar *g, eight_lines *lines) {
    const lanes length = lines->end - lines->begin, words = words_at(lines->text - 8, lines->end);
    const __mmask8 negative = equal(first_of_last_bytes(words, length), '-');
    const lanes count = choose(negative, length - 1, length);
    const lanes magnitude = last_digits(words, count, &lines->flaws);
    const lanes limit = choose(negative, all(g->most_negative), all(g->most_positive));
    lines->good &=
        at_most(count - 1, 7) & _mm512_cmple_epu64_mask((__m512i)magnitude, (__m512i)limit);
    return choose(negative, -magnitude, magnitude);
}

/* digits * 10^power, as a sum of two doubles that errs by less than 2^-100 of it. A lane stays good
 * only if a larger error, either way, would round to the same double. */
WIDE __m512d wide_scale(lanes digits, lanes power, __mmask8 *good) {
    enum {
        MOST_POWER = 280, /* keeps every result a normal number */
        NEAREST = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC,
    };
    const __mmask8 in_range = at_most(power + MOST_POWER, 2 * MOST_POWER);
    const lanes offsets = choose(in_range, power - LEAST_POWER, all(0)) * sizeof *POWERS;
    const lanes high = words_at(&POWERS->high, offsets), low = words_at(&POWERS->low, offsets);
    const __m512d ten = _mm512_cvtepu64_pd((__m512i)(high >> 11 << 11));
    const __m512d ten_rest = _mm512_cvtepu64_pd((__m512i)(high << 53 | low >> 11)) * 0x1p-53;
    const __m512d number = _mm512_cvtepu64_pd((__m512i)digits);
    const __m512d number_rest = _mm512_cvtepi64_pd((__m512i)digits - _mm512_cvttpd_epu64(number));

    const __m512d product = number * ten, margin = product * 0x1p-95;
    const __m512d rest =
        _mm512_fmsub_pd(number, ten, product) + (number * ten_rest + number_rest * ten);
    const __m512d below = _mm512_add_round_pd(product, rest - margin, NEAREST);
    const __m512d above = _mm512_add_round_pd(product, rest + margin, NEAREST);
    *good &= in_range & _mm512_cmp_pd_mask(below, above, _CMP_EQ_OQ);
    const __m512i exponent = _mm512_mul_epi32((__m512i)power, (__m512i)all(LOG2_OF_TEN)) >> 19;
    return _mm512_scalef_pd(above, _mm512_cvtepi64_pd(exponent - 63));
}

/* Takes an exponent such as e-7 off the end of the item, and returns it, or else zero. */
WIDE lanes wide_exponent(eight_lines *lines) {
    const lanes words =
        last_bytes(words_at(lines->text - 8, lines->end), lines->end - lines->begin);
    const __mmask64 marks =
        _mm512_cmpeq_epi8_mask((__m512i)(words | EACH_BYTE(32)), _mm512_set1_epi8('e'));
    const lanes after_mark = leading_zeros((lanes)_mm512_movm_epi8(marks)) / 8;
    const __mmask8 marked = at_most(after_mark, 7);
    const lanes length = choose(marked, after_mark, all(0));
    const lanes sign = first_of_last_bytes(words, length);
    const __mmask8 negative = equal(sign, '-');
    const lanes count = choose(negative | equal(sign, '+'), length - 1, length);
    const lanes magnitude = last_digits(words, count, &lines->flaws);
    lines->good &= ~(marked & equal(count, 0));
    lines->end = choose(marked, lines->end - length - 1, lines->end);
    return choose(negative, -magnitude, magnitude);
}

/* The number that the item's last `count` digits spell. It must have no more than 19 that count. */
WIDE lanes wide_fraction(eight_lines *lines, lanes count) {
    lanes parts[3];
    lines->good &= at_most(count, 24);
    for (int k = 0; k < 3; k++) {
        parts[k] =
            last_digits(words_at(lines->text - 8 * (k + 1), lines->end), count, &lines->flaws);
        count = (lanes)_mm512_subs_epu16((__m512i)count, (__m512i)all(8));
    }
    lines->good &= at_most(parts[2], 999);
    return (parts[2] * TENS[8] + parts[1]) * TENS[8] + parts[0];
}

/* 10^count, up to 10^19. */
WIDE lanes wide_tens(lanes count) {
    const lanes eights = {1, TENS[8], TENS[8] * TENS[8]};
    return (lanes)_mm512_permutexvar_epi64((__m512i)count, _mm512_loadu_si512(TENS)) *
           (lanes)_mm512_permutexvar_epi64((__m512i)(count / 8), (__m512i)eights);
}

WIDE lanes wide_real(eight_lines *lines) {
    lanes head = words_at(lines->text, lines->begin);
    const __mmask8 negative = equal(head & 255, '-');
    head = choose(negative, head >> 8, head);
    const lanes others = (lanes)_mm512_movm_epi8(
        _mm512_cmpgt_epu8_mask((__m512i)(head ^ EACH_BYTE('0')), _mm512_set1_epi8(9)));
    const lanes before = 8 - leading_zeros(~others & (others - 1)) / 8;
    const lanes whole = last_digits(shift_up(head, 64 - 8 * before), before, &lines->flaws);
    const __mmask8 has_point = equal(shift_down(head, 8 * before) & 255, '.');

    const lanes exponent = wide_exponent(lines);
    lanes after = lines->end - lines->begin - before;
    after = choose(negative, after - 1, after);
    after = choose(has_point, after - 1, after);
    lines->good &= ~equal(before, 0) & (has_point | equal(after, 0)) &
                   (at_most(before + after, 19) | equal(whole, 0));
    const lanes digits = whole * wide_tens(after) + wide_fraction(lines, after);
    const lanes bits = (lanes)wide_scale(digits, exponent - after, &lines->good);
    return choose(negative, bits | 1ull << 63, bits);
}

/* A gap is twice its offset, plus one if it is a line end. Of 64 bytes, only the first 32 gaps are
 * listed. Plain lines have no more, and one that is left out is a flaw in the item around it. */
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
            list = _mm512_add_epi16(list, _mm512_set1_epi16(2 * (at + 64 * k)));
            _mm512_storeu_si512(gaps + count, list);
            count += SPB_MIN(__builtin_popcountll(found), 32);
        }
    }
    return count;
}

/* Moves on to the item between gaps `item` and `item + 1` of each line. `gaps` begins with the end
 * of the line before the eight. */
WIDE void next_item(eight_lines *lines, __m512i gaps, int item, int items) {
    const lanes steps = {0, 1, 2, 3, 4, 5, 6, 7}, firsts = steps * items + item;
    const __mmask32 low_words = 0x11111111;
    const lanes before = (lanes)_mm512_maskz_permutexvar_epi16(low_words, (__m512i)firsts, gaps);
    const lanes gap = (lanes)_mm512_maskz_permutexvar_epi16(low_words, (__m512i)(firsts + 1), gaps);
    lines->begin = (before / 2 + 1) & (2 * WIDE_SPAN - 1);
    lines->end = gap / 2;
    lines->flaws |= (gap & 1) ^ (item == items - 1);
}

WIDE const char *wide_spans(const spb_grammar g, const char *p, const char *end, spb_records *out) {
    const int items = 2 + g.numbers;
    int32_t *rows = out->indices[0], *cols = out->indices[1];
    uint64_t *values = out->values;
    int64_t count = out->count;
    uint16_t gaps[1 + WIDE_SPAN / 2 + 32] = {UINT16_MAX}; /* the line end at offset -1 */
    for (bool going = true; going;) {
        const int listed = list_gaps(p, SPB_MIN(end - p, WIDE_SPAN), g.separator, gaps + 1);
        int taken = 0;
        for (; taken + 8 * items <= listed; taken += 8 * items, count += 8) {
            const __m512i their_gaps = _mm512_loadu_si512(gaps + taken);
            eight_lines lines = {.text = p, .good = 0xff};
            next_item(&lines, their_gaps, 0, items);
            const __m256i row = wide_index(&g, &lines, 0);
            next_item(&lines, their_gaps, 1, items);
            const __m256i col = wide_index(&g, &lines, 1);
            lanes value = {0};
            if (g.numbers) {
                next_item(&lines, their_gaps, 2, items);
                value = g.kind == 'f' ? wide_real(&lines) : wide_integer(&g, &lines);
            }
            if (!LIKELY((lines.good & equal(lines.flaws, 0)) == 0xff)) {
                going = false;
                break;
            }
            _mm256_storeu_si256((__m256i *)(rows + count), row);
            _mm256_storeu_si256((__m256i *)(cols + count), col);
            if (g.numbers)
                _mm512_storeu_si512(values + count, (__m512i)value);
        }
        if (!taken)
            break;
        p += gaps[taken] / 2 + 1;
    }
    out->lines += count - out->count;
    out->count = count;
    return p;
}

/* Parses from the start of a line on, and returns the start of the first line that it leaves. */
WIDE_TARGET static const char *wide(const spb_grammar *g, const char *p, const char *end,
                                    spb_records *out) {
    if (g->numbers == 0)
        return wide_spans(shaped(*g, 0, 'i'), p, end, out);
    if (g->kind == 'f')
        return wide_spans(shaped(*g, 1, 'f'), p, end, out);
    return wide_spans(shaped(*g, 1, 'i'), p, end, out);
}
#else
#define wide_takes(g) false
#define wide(g, p, end, out) (p)
#endif
