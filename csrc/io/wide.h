/* The wide parser takes several lines at a time, one in each lane of a vector. It takes only the
 * plainest lines: two indices of up to eight digits and perhaps a value, with one byte between
 * them, and LF. io/wide_lines.h has it, for any width. */
#pragma once

#include "io/text.h"

enum {
    WIDE_LOOKS_BACK = 32, /* bytes before a line */
    WIDE_SPAN = 4096,     /* bytes, which stay in the first cache with their gaps */
};

/* Parses from the start of a line on, and returns the start of the first line that it leaves. */
typedef const char *spb_wide_parser(const spb_grammar *g, const char *p, const char *end,
                                    spb_records *out);

#ifdef __x86_64__
#include <xmmintrin.h>

spb_wide_parser spb_parse_avx2, spb_parse_avx512;

/* Returns null if none can read this grammar here. They round to nearest in floating point. */
static inline spb_wide_parser *wide_parser_for(const spb_grammar *g) {
    const bool has_plain_value = g->numbers == 1 && g->number_bytes == 8;
    if (g->indices != 2 || g->index_bytes != 4 || g->flowing || (g->numbers && !has_plain_value))
        return NULL;
    if (g->isa == SPB_PORTABLE || _MM_GET_ROUNDING_MODE() != _MM_ROUND_NEAREST)
        return NULL;
    if (g->isa == SPB_AVX512 && __builtin_cpu_supports("avx512vbmi2"))
        return spb_parse_avx512;
    return __builtin_cpu_supports("fma") ? spb_parse_avx2 : NULL;
}
#else
#define wide_parser_for(g) NULL
#endif
