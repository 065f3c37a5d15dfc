/* Parses lines of numbers. A fast parser takes the usual line, and hands any other to a careful
 * one. Neither says what is wrong with a line: spbench/formats/text/faults.py does. */
#include "io/numbers.h"
#include "io/text.h"

SPB_INLINE bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

SPB_INLINE bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

SPB_INLINE const char *skip_blanks(const char *p) {
    while (is_blank(*p))
        p++;
    return p;
}

SPB_INLINE const char *skip_line_end(const char *p) {
    return p + 1 + (p[0] == '\r' && p[1] == '\n');
}

SPB_INLINE void store_whole(void *array, int bytes, int64_t k, uint64_t x) {
    if (bytes == 4)
        ((uint32_t *)array)[k] = (uint32_t)x;
    else if (bytes == 8)
        ((uint64_t *)array)[k] = x;
    else if (bytes == 2)
        ((uint16_t *)array)[k] = (uint16_t)x;
    else
        ((uint8_t *)array)[k] = (uint8_t)x;
}

SPB_INLINE bool store_index(const spb_grammar *g, spb_records *out, int axis, uint64_t index) {
    store_whole(out->indices[axis], g->index_bytes, out->count, index - g->base);
    return index - g->base < g->sizes[axis];
}

SPB_INLINE bool store_integer(const spb_grammar *g, spb_records *out, bool negative,
                              uint64_t magnitude) {
    uint64_t sign = -(uint64_t)negative;
    store_whole(out->values, g->number_bytes, out->count, (magnitude ^ sign) - sign);
    return magnitude <= g->most_positive + (sign & (g->most_negative - g->most_positive));
}

SPB_INLINE void store_real(const spb_grammar *g, spb_records *out, int part, bool negative,
                           double magnitude) {
    uint64_t bits;
    memcpy(&bits, &magnitude, 8);
    bits |= (uint64_t)negative << 63;
    memcpy(&magnitude, &bits, 8);
    if (g->number_bytes == 8)
        ((double *)out->values)[out->count * g->numbers + part] = magnitude;
    else
        ((float *)out->values)[out->count * g->numbers + part] = (float)magnitude;
}

/* The fast parser's steps return where they end, or null. */

SPB_INLINE const char *fast_whole(const char *first, uint64_t *number) {
    *number = 0;
    const char *p = read_digits(first, number);
    return LIKELY((size_t)(p - first - 1) < 19) ? p : NULL;
}

SPB_INLINE const char *fast_real(const char *first, bool single, double *number) {
    uint64_t digits = 0;
    const char *p = first;
    if (first[1] == '.' && is_digit(*first))
        digits = *p++ - '0';
    else if ((p = read_digits(p, &digits)) == first)
        return NULL;
    int64_t count = p - first, power = 0;
    if (*p == '.') {
        const char *fraction = p + 1;
        p = read_digits(fraction, &digits);
        power = fraction - p, count -= power;
    }
    for (; count > 19 && (*first == '0' || *first == '.'); first++)
        count -= *first == '0';
    if ((*p | 32) == 'e') {
        uint64_t exponent, sign = -(uint64_t)(p[1] == '-');
        if (!(p = fast_whole(p + 1 + ((p[1] == '-') | (p[1] == '+')), &exponent)) || exponent > 999)
            return NULL;
        power += (int64_t)((exponent ^ sign) - sign);
    }
    return count <= 19 && scale(digits, power, single, number) ? p : NULL;
}

SPB_INLINE const char *fast_record(const spb_grammar *g, const char *p, spb_records *out,
                                   int indices, int numbers, bool real) {
    uint64_t whole;
    double magnitude;
#pragma GCC unroll 4
    for (int item = 0; item < indices + numbers; item++) {
        if (item && !LIKELY(*p == g->separator || is_blank(*p)))
            return NULL;
        p = skip_blanks(p + (item > 0));
        const bool negative = item >= indices && *p == '-';
        if (item >= indices && real) {
            if (!(p = fast_real(p + negative, g->number_bytes == 4, &magnitude)))
                return NULL;
            store_real(g, out, item - indices, negative, magnitude);
        } else if (!(p = fast_whole(p + negative, &whole)) ||
                   !(item < indices ? store_index(g, out, item, whole)
                                    : store_integer(g, out, negative, whole))) {
            return NULL;
        }
    }
    if (LIKELY(*p == '\n'))
        return out->lines++, p + 1;
    const char *after = skip_blanks(p);
    if (is_line_end(*after))
        return out->lines++, skip_line_end(after);
    return g->flowing && after > p ? after : NULL;
}

/* Returns the start of the first record that is not a usual one, or `end`. */
SPB_INLINE const char *fast_records(const spb_grammar *grammar, const char *p, const char *end,
                                    spb_records *records, int indices, int numbers, bool real) {
    const spb_grammar g = *grammar; /* copies, which no store to an array can change */
    spb_records out = *records;
    for (const char *next; p < end && (next = fast_record(&g, p, &out, indices, numbers, real));
         p = next)
        out.count++;
    records->count = out.count, records->lines = out.lines;
    return p;
}

static const char *fast(const spb_grammar *g, const char *p, const char *end, spb_records *out) {
    if (g->indices == 2 && g->numbers == 0)
        return fast_records(g, p, end, out, 2, 0, false);
    if (g->indices == 2 && g->numbers == 1)
        return g->kind == 'f' ? fast_records(g, p, end, out, 2, 1, true)
                              : fast_records(g, p, end, out, 2, 1, false);
    return fast_records(g, p, end, out, g->indices, g->numbers, g->kind == 'f');
}

/* Spreadsheets put quotes around numbers. */
static const char *skip_filling(const char *p) {
    while (is_blank(*p) || *p == '"')
        p++;
    return p;
}

static bool ends_content(char c) {
    return is_line_end(c) || c == '%' || c == '#';
}

static bool careful_item(const spb_grammar *g, decimal *d, int item, int64_t offset,
                         spb_records *out) {
    uint64_t whole;
    if (item >= g->indices && g->kind == 'f') {
        double magnitude = real_of(d, g->number_bytes == 4);
        bool overflows = isinf(magnitude) && !d->is_special;
        if (overflows && out->overflow < 0)
            out->overflow = offset;
        store_real(g, out, item - g->indices, d->negative, magnitude);
        out->unusual |= overflows;
        return !overflows || g->number_bytes == 8;
    }
    out->unusual |= !d->digits_only;
    if (!magnitude_of(d, &whole))
        return false;
    if (item < g->indices)
        return (!d->negative || !whole) && store_index(g, out, item, whole);
    return (d->digits_only || !g->digits_only) && store_integer(g, out, d->negative, whole);
}

/* One record, or a line without one. Returns where the next begins, or null at a fault. */
static const char *careful(const spb_grammar *g, const char *p, int64_t offset, spb_records *out) {
    const char *start = p;
    const int due = g->indices + g->numbers;
    int items = 0, separators = 0;
    for (decimal d; !ends_content(*(p = skip_filling(p)));) {
        if (*p == g->separator) {
            p++, separators++;
            continue;
        }
        if (items == due && g->flowing)
            return out->count++, p;
        /* An empty cell before an item would move it to another column. */
        if (items == due || separators > (items > 0) || !(p = read_decimal(p, &d)))
            return NULL;
        if (!ends_content(*p) && *p != g->separator && skip_filling(p) == p)
            return NULL;
        if (!careful_item(g, &d, items++, offset, out))
            return NULL;
        out->unusual |= d.unusual, separators = 0;
    }
    if (items && items < due)
        return NULL;
    out->unusual |= !items || !is_line_end(*p) || memchr(start, '"', p - start);
    if (items)
        out->count++;
    else
        out->skips[out->skipped++] = (uint32_t)out->count;
    while (!is_line_end(*p))
        p++;
    return out->lines++, skip_line_end(p);
}

void spb_parse(const spb_grammar *g, const char *text, int64_t length, spb_records *out) {
    out->count = out->lines = out->skipped = 0;
    out->fault = out->overflow = -1;
    out->unusual = false;
    for (const char *p = text, *end = text + length; (p = fast(g, p, end, out)) < end;) {
        int64_t offset = p - text;
        if (!(p = careful(g, p, offset, out))) {
            out->fault = offset;
            return;
        }
    }
}
