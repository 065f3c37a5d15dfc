/* Parses lines of numbers. The wide parser takes runs of the plainest lines, a fast one the usual
 * line, and a careful one any other. None says what is wrong with a line:
 * spbench/files/formats/text/numbers.py does. */
#include "io/numbers.h"
#include "io/text.h"
#include "io/wide.h"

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

/* The fast parser finds the lengths of a line's numbers in one mask, so that no number waits for
 * the bytes of the one before it. A run of digits that the mask cuts short fails the next test. */
typedef struct {
    const char *start;
    uint64_t mask;
} window;

/* This and the next two return where they end, or null. */
SPB_INLINE const char *fast_whole(window *w, const char *p, uint64_t *number) {
    size_t at = p - w->start, count = __builtin_ctzll(w->mask >> at % 64);
    if (!LIKELY(at + count < 32)) {
        *w = (window){p, non_digits(p)};
        count = __builtin_ctzll(w->mask);
    }
    if (LIKELY(count - 1 < 8))
        return *number = read_short(p, count), p + count;
    return count - 1 < 19 ? (*number = append_digits(0, p, count), p + count) : NULL;
}

/* Whether a number has a point or an exponent differs from line to line, so neither takes a branch.
 */
SPB_INLINE const char *fast_real(const char *p, bool single, double *number) {
    const uint64_t mask = non_digits(p);
    const size_t before = __builtin_ctzll(mask), fraction = before + (p[before] == '.');
    const size_t after = __builtin_ctzll(mask >> fraction), mark = fraction + after;
    size_t count = before + after;
    if (!LIKELY(before && count <= 24))
        return NULL;
    for (const char *first = p; count > 19 && (*first == '0' || *first == '.'); first++)
        count -= *first == '0';
    const uint64_t whole = before == 1 ? (uint64_t)(*p - '0') : append_digits(0, p, before);
    const uint64_t digits = append_digits(whole, p + fraction, after);

    const size_t marked = (p[mark] | 32) == 'e', sign = -(size_t)(p[mark + 1] == '-');
    const size_t exponent = mark + marked + (marked & (sign | (p[mark + 1] == '+')));
    const size_t length = __builtin_ctzll(mask >> exponent);
    if (!LIKELY(count <= 19 && length - marked <= 2))
        return NULL;
    const int64_t power = (int64_t)(((read_short(p + exponent, length) ^ sign) - sign) - after);
    return scale(digits, power, single, number) ? p + exponent + length : NULL;
}

SPB_INLINE const char *fast_record(const spb_grammar *g, const char *p, spb_records *out) {
    window w = {p, non_digits(p)};
    uint64_t whole;
    double magnitude;
#pragma GCC unroll 4
    for (int item = 0; item < g->indices + g->numbers; item++) {
        if (item && !LIKELY(*p == g->separator || is_blank(*p)))
            return NULL;
        p += item > 0;
        if (!LIKELY(*p > ' '))
            p = skip_blanks(p);
        if (item < g->indices) {
            if (!LIKELY((p = fast_whole(&w, p, &whole)) && store_index(g, out, item, whole)))
                return NULL;
            continue;
        }
        const bool negative = *p == '-';
        if (g->kind != 'f') {
            if (!LIKELY((p = fast_whole(&w, p + negative, &whole)) &&
                        store_integer(g, out, negative, whole)))
                return NULL;
        } else if (LIKELY(p = fast_real(p + negative, g->number_bytes == 4, &magnitude))) {
            store_real(g, out, item - g->indices, negative, magnitude);
        } else {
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

/* Returns the start of the first record that is not a usual one, or `end`. It works on copies,
 * which no store to an array can change. */
SPB_INLINE const char *fast_records(const spb_grammar g, const char *p, const char *end,
                                    spb_records *records) {
    spb_records out = *records;
    for (const char *next; p < end && LIKELY(next = fast_record(&g, p, &out)); p = next)
        out.count++;
    records->count = out.count, records->lines = out.lines;
    return p;
}

static const char *fast(const spb_grammar *g, const char *p, const char *end, spb_records *out) {
    if (g->indices != 2 || g->index_bytes != 4 || g->numbers == 2)
        return fast_records(*g, p, end, out);
    if (g->numbers == 0)
        return fast_records(shaped(*g, 0, 'i'), p, end, out);
    if (g->kind == 'f')
        return fast_records(shaped(*g, 1, 'f'), p, end, out);
    return fast_records(shaped(*g, 1, 'i'), p, end, out);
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
        const bool is_lost = !d->is_special && (isinf(magnitude) || (magnitude == 0 && d->count));
        if (is_lost && out->out_of_range < 0)
            out->out_of_range = offset;
        store_real(g, out, item - g->indices, d->negative, magnitude);
        out->unusual |= is_lost;
        return true;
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

/* Parses the records that begin before `stop`. Returns where the next begins, or null at a fault.
 */
static const char *one_by_one(const spb_grammar *g, const char *text, const char *p,
                              const char *stop, spb_records *out) {
    while (p && (p = fast(g, p, stop, out)) < stop) {
        const int64_t offset = p - text;
        if (!(p = careful(g, p, offset, out)))
            out->fault = offset;
    }
    return p;
}

void spb_parse(const spb_grammar *g, const char *text, int64_t length, spb_records *out) {
    out->count = out->lines = out->skipped = 0;
    out->fault = out->out_of_range = -1;
    out->unusual = false;
    const char *p = text, *end = text + length;
    /* Each time that the wide parser gives up early, it pauses for twice as many bytes. */
    enum { LEAST_PAUSE = 256 };
    _Static_assert(+LEAST_PAUSE >= +WIDE_LOOKS_BACK, "the first pause keeps it inside the text");
    spb_wide_parser *wide = wide_parser_for(g);
    int64_t pause = wide ? LEAST_PAUSE : length;
    while ((p = one_by_one(g, text, p, p + SPB_MIN(pause, end - p), out)) && p < end) {
        const char *start = p;
        p = wide(g, p, end, out);
        pause = p - start < WIDE_SPAN / 2 ? 2 * pause : LEAST_PAUSE;
    }
}
