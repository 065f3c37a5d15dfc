/* The wide parser, on the lanes that the including file defines.
 *
 * A first pass lists the gaps of a span of text, which are its separators and line ends. A gap is
 * twice its offset, plus one if it is a line end. The second pass fetches the words that end at
 * those gaps, and checks every byte that lies between two of them. */
#pragma once

/* The last `count` bytes of each word, which are all of them for a count above eight. */
WIDE lanes last_bytes(lanes words, lanes count) {
    return words & ~shift_down(all(-1), 8 * count);
}

WIDE lanes first_of_last_bytes(lanes words, lanes count) {
    return shift_down(words, 64 - 8 * count) & 255;
}

/* The number that the last `count` bytes spell. Where one is no digit, `flaws` gets a bit. */
WIDE lanes last_digits(lanes words, lanes count, lanes *flaws) {
    const lanes digits = last_bytes(words ^ EACH_BYTE('0'), count), fours = join_fours(digits);
    *flaws |= bytes_less(digits, all(EACH_BYTE(9)));
    return short_product(fours, all(10000)) + (fours >> 32);
}

/* How many bytes come before the first that is not zero, or 8. */
WIDE lanes bytes_before(lanes marks) {
    return sum_of_bytes(~marks & (marks - 1) & EACH_BYTE(128)) >> 7;
}

/* Lines as they are read, item by item. */
typedef struct {
    const char *text;
    const uint16_t *gaps; /* from the end of the line before them */
    int item, items;
    lanes length; /* of the current item */
    lanes flaws;
    choice good;
} some_lines;

WIDE void go_to_item(some_lines *lines, int item) {
    const lanes before = gaps_at(lines->gaps, item, lines->items);
    const lanes after = gaps_at(lines->gaps, item + 1, lines->items);
    lines->item = item;
    lines->length = after / 2 - before / 2 - 1;
    lines->flaws |= (after & 1) ^ (item == lines->items - 1);
}

/* The word that ends `back` bytes before the end of the current item. */
WIDE lanes word_before_end(const some_lines *lines, int back) {
    return words_at_gaps(lines->text - back - 8, lines->gaps, lines->item + 1, lines->items);
}

WIDE lanes wide_index(const spb_grammar *g, some_lines *lines, int axis) {
    go_to_item(lines, axis);
    const lanes index =
        last_digits(word_before_end(lines, 0), lines->length, &lines->flaws) - g->base;
    lines->good &= at_most(lines->length - 1, all(7)) & ~at_most(all(g->sizes[axis]), index);
    return index;
}

WIDE lanes wide_integer(const spb_grammar *g, some_lines *lines) {
    const lanes length = lines->length, words = word_before_end(lines, 0);
    const choice negative = equal(first_of_last_bytes(words, length), '-');
    const lanes count = choose(negative, length - 1, length);
    const lanes magnitude = last_digits(words, count, &lines->flaws);
    const lanes limit = choose(negative, all(g->most_negative), all(g->most_positive));
    lines->good &= at_most(count - 1, all(7)) & at_most(magnitude, limit);
    return choose(negative, -magnitude, magnitude);
}

/* Each power of ten as the sum of two doubles. This range keeps every term a normal number. */
enum { MOST_POWER = 270 };
static const double TWO_DOUBLES[2 * MOST_POWER + 1][2] = {
#include "powers_as_doubles.def"
};

/* digits * 10^power, as a sum of two doubles that errs by less than 2^-100 of it. A lane stays good
 * only if a larger error, either way, would round to the same double. */
WIDE reals wide_scale(lanes digits, lanes power, choice *good) {
    const choice in_range = at_most(power + MOST_POWER, all(2 * MOST_POWER));
    reals ten, ten_rest;
    pairs_at(TWO_DOUBLES, choose(in_range, power + MOST_POWER, all(0)), &ten, &ten_rest);
    /* Each half of the digits becomes the fraction of a power of two, which is then taken away. */
    const reals high = (reals)(digits >> 32 | 0x4530000000000000) - 0x1p84;
    const reals low = (reals)((digits & UINT32_MAX) | 0x4330000000000000) - 0x1p52;
    const reals number = high + low, number_rest = (high - number) + low;

    const reals product = number * ten, margin = product * 0x1p-95;
    const reals rest = exact_rest(number, ten, product) + (number * ten_rest + number_rest * ten);
    const reals below = product + (rest - margin), above = product + (rest + margin);
    *good &= in_range & equal((lanes)below ^ (lanes)above, 0);
    return above;
}

/* An exponent such as e-7 at the end of the item, or else zero. `bytes` gets its length. */
WIDE lanes wide_exponent(some_lines *lines, lanes last_word, lanes *bytes) {
    const lanes words = last_bytes(last_word, lines->length);
    *bytes = 8 - bytes_before(equal_bytes(words | EACH_BYTE(32), all(EACH_BYTE('e'))));
    const lanes length = bytes_less(*bytes, all(1)), sign = first_of_last_bytes(words, length);
    const choice negative = equal(sign, '-');
    const lanes count = choose(negative | equal(sign, '+'), length - 1, length);
    const lanes magnitude = last_digits(words, count, &lines->flaws);
    lines->good &= equal(*bytes, 0) | ~equal(count, 0);
    return choose(negative, -magnitude, magnitude);
}

/* The number that the `count` digits before the exponent spell. No more than 19 of them may count.
 */
WIDE lanes wide_fraction(some_lines *lines, lanes last_word, lanes exponent_bytes, lanes count) {
    lanes parts[3];
    lines->good &= at_most(count, all(24));
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        const lanes earlier = word_before_end(lines, 8 * (k + 1));
        const lanes words =
            shift_up(last_word, 8 * exponent_bytes) | shift_down(earlier, 64 - 8 * exponent_bytes);
        parts[k] = last_digits(words, count, &lines->flaws);
        count = bytes_less(count, all(8)), last_word = earlier;
    }
    lines->good &= at_most(parts[2], all(999));
    return (short_product(parts[2], all(TENS[8])) + parts[1]) * TENS[8] + parts[0];
}

WIDE lanes wide_real(some_lines *lines) {
    lanes head = words_at_gaps(lines->text + 1, lines->gaps, lines->item, lines->items);
    const choice negative = equal(head & 255, '-');
    head = choose(negative, head >> 8, head);
    const lanes excess = bytes_less(head ^ EACH_BYTE('0'), all(EACH_BYTE(9)));
    const lanes before = bytes_before(~equal_bytes(excess, all(0)));
    const lanes whole = last_digits(shift_up(head, 64 - 8 * before), before, &lines->flaws);
    const choice has_point = equal(shift_down(head, 8 * before) & 255, '.');

    lanes exponent_bytes;
    const lanes last_word = word_before_end(lines, 0);
    const lanes exponent = wide_exponent(lines, last_word, &exponent_bytes);
    lanes after = lines->length - exponent_bytes - before;
    after = choose(negative, after - 1, after);
    after = choose(has_point, after - 1, after);
    lines->good &= ~equal(before, 0) & (has_point | equal(after, 0)) &
                   (at_most(before + after, all(19)) | equal(whole, 0));

    const lanes digits =
        whole * tens(after) + wide_fraction(lines, last_word, exponent_bytes, after);
    const lanes bits = (lanes)wide_scale(digits, exponent - after, &lines->good);
    return choose(negative, bits | 1ull << 63, bits);
}

WIDE const char *wide_spans(const spb_grammar g, const char *p, const char *end, spb_records *out) {
    const int items = 2 + g.numbers;
    int32_t *rows = out->indices[0], *cols = out->indices[1];
    uint64_t *values = out->values;
    int64_t count = out->count;
    /* Offsets count from the line end before the span. */
    uint16_t gaps[1 + WIDE_SPAN + 64];
    gaps[0] = 1;
    for (bool going = true; going;) {
        const int listed = list_gaps(p, SPB_MIN(end - p, WIDE_SPAN), g.separator, gaps + 1);
        int taken = 0;
        for (; taken + LANES * items <= listed; taken += LANES * items, count += LANES) {
            some_lines lines = {p - 1, gaps + taken, .items = items, .good = equal(all(0), 0)};
            const lanes row = wide_index(&g, &lines, 0), col = wide_index(&g, &lines, 1);
            lanes value = {0};
            if (g.numbers) {
                go_to_item(&lines, 2);
                value = g.kind == 'f' ? wide_real(&lines) : wide_integer(&g, &lines);
            }
            if (!LIKELY(is_everywhere(lines.good & equal(lines.flaws, 0)))) {
                going = false;
                break;
            }
            store_narrow(rows + count, row);
            store_narrow(cols + count, col);
            if (g.numbers)
                memcpy(values + count, &value, sizeof value);
        }
        if (!taken)
            break;
        p += gaps[taken] / 2;
    }
    out->lines += count - out->count;
    out->count = count;
    return p;
}

WIDE_TARGET const char *WIDE_ENTRY(const spb_grammar *g, const char *p, const char *end,
                                   spb_records *out) {
    if (g->numbers == 0)
        return wide_spans(shaped(*g, 0, 'i'), p, end, out);
    if (g->kind == 'f')
        return wide_spans(shaped(*g, 1, 'f'), p, end, out);
    return wide_spans(shaped(*g, 1, 'i'), p, end, out);
}
