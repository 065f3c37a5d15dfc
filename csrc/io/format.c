/* Writes lines of numbers, each float in the fewest digits that read back as the same. */
#include <stdlib.h>

#include "io/shortest.h"
#include "io/text.h"

/* With an exponent only below 10^-4 and from 10^16, as Python writes them. */
SPB_INLINE char *write_decimal(char *p, shortest number) {
    /* Seventeen digits, the first of which is not zero. Most doubles lack at most one. */
    while (number.digits < TENS[8] * TENS[7])
        number.digits *= 10, number.power--;
    const bool lacks = number.digits < TENS[8] * TENS[8];
    const uint64_t digits = number.digits * (1 + 9 * lacks), above = digits / TENS[8];
    const int point = number.power - lacks + 17; /* digits before it */
    const char first = (char)('0' + above / TENS[8]);
    const uint64_t middle = eight_digits(above % TENS[8]), last = eight_digits(digits % TENS[8]);
    const int count = last     ? 17 - (__builtin_clzll(last) >> 3)
                      : middle ? 9 - (__builtin_clzll(middle) >> 3)
                               : 1;
    if (point >= -3 && point <= 1) { /* D.DDD or 0.00DDDD, with no branch between the two */
        const int lead = (2 - point) & -(point < 1);
        memcpy(p, "0.000000", 8);
        p[lead] = first;
        p += lead + 1 + (point == 1);
        write_word(write_word(p, middle, 8), last, 8);
        return p + count - 1 - ((point == 1) & (count == 1));
    }
    *p = first;
    if (point > 1 && point <= 16) {
        const uint128 rest = (uint128)last << 64 | middle, fraction = rest >> 8 * (point - 1);
        write_word(write_word(p + 1, middle, 8), last, 8);
        p[point] = '.';
        write_word(write_word(p + point + 1, (uint64_t)fraction, 8), fraction >> 64, 8);
        return p + (count > point ? count + 1 : point);
    }
    p[1] = '.';
    write_word(write_word(p + 2, middle, 8), last, 8);
    p += count + (count > 1);
    p[0] = 'e', p[1] = point > 0 ? '+' : '-', p[2] = '0';
    return write_short(p + 2 + (abs(point - 1) < 10), abs(point - 1));
}

SPB_INLINE char *write_real(char *p, uint64_t bits, int fraction_bits, int exponent_bits) {
    const uint64_t fraction = bits & ((1ull << fraction_bits) - 1);
    const int all_ones = (1 << exponent_bits) - 1, biased = bits >> fraction_bits & all_ones;
    if (biased == all_ones && fraction)
        return memcpy(p, "nan", 3), p + 3;
    *p = '-';
    p += bits >> (fraction_bits + exponent_bits);
    if (biased == all_ones)
        return memcpy(p, "inf", 3), p + 3;
    if (!biased && !fraction)
        return *p = '0', p + 1;
    const uint64_t mantissa = fraction | (uint64_t)(biased > 0) << fraction_bits;
    const int exponent = SPB_MAX(biased, 1) - all_ones / 2 - fraction_bits;
    if (exponent <= 0 && -exponent <= __builtin_ctzll(mantissa))
        return write_whole(p, mantissa >> -exponent);
    return write_decimal(p, shortest_decimal(mantissa, exponent, !fraction && biased > 1));
}

SPB_INLINE char *write_number(char *p, const spb_grammar *g, const void *values, int64_t k) {
    const int bytes = g->number_bytes;
    uint64_t bits = bytes == 8   ? ((const uint64_t *)values)[k]
                    : bytes == 4 ? ((const uint32_t *)values)[k]
                    : bytes == 2 ? ((const uint16_t *)values)[k]
                                 : ((const uint8_t *)values)[k];
    if (g->kind == 'f')
        return bytes == 8 ? write_real(p, bits, 52, 11) : write_real(p, bits, 23, 8);
    const uint64_t negative = (g->kind == 'i') & bits >> (8 * bytes - 1);
    *p = '-';
    return write_whole(p + negative, ((bits ^ -negative) + negative) & ~0ull >> (64 - 8 * bytes));
}

static int64_t format(const spb_grammar *grammar, const spb_records *records, int64_t begin,
                      int64_t end, char *text) {
    const spb_grammar g = *grammar; /* copies, which no store to the text can change */
    const spb_records in = *records;
    const char record_end = g.flowing ? g.separator : '\n';
    char *p = text;
    for (int64_t k = begin; k < end; k++) {
        for (int axis = 0; axis < g.indices; axis++) {
            p = write_whole(p, spb_index_at(in.indices[axis], g.index_bytes, k) + g.base);
            *p++ = g.separator;
        }
        for (int part = 0; part < g.numbers; part++) {
            p = write_number(p, &g, in.values, k * g.numbers + part);
            *p++ = g.separator;
        }
        p[-1] = record_end;
    }
    return p - text;
}

typedef struct {
    const spb_grammar *grammar;
    const spb_records *records;
    int64_t begin, end, piece_records, slot_bytes;
    char *text;
    int64_t *lengths;
} format_job;

static void format_piece(void *context, int64_t piece, int worker) {
    (void)worker;
    const format_job *job = context;
    const int64_t begin = job->begin + piece * job->piece_records;
    const int64_t end = SPB_MIN(begin + job->piece_records, job->end);
    job->lengths[piece] =
        format(job->grammar, job->records, begin, end, job->text + piece * job->slot_bytes);
}

void spb_format(const spb_handle *handle, const spb_grammar *grammar, const spb_records *in,
                int64_t begin, int64_t end, int64_t piece_records, char *text, int64_t slot_bytes,
                int64_t *lengths) {
    format_job job = {grammar, in, begin, end, piece_records, slot_bytes, text, lengths};
    const int64_t pieces = (end - begin + piece_records - 1) / piece_records;
    handle->run(handle->threads, pieces, format_piece, &job);
}
