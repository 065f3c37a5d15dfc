/* What users' text may use in a kernel. */
#pragma once

#include "cpu/definition_prelude.h"

/* As in the C library, whose functions the compiler would call once for each entry. */
#define SPB_EXTREME(T, name, beats)                                                                \
    SPB_INLINE T spb_##name(T x, T y) {                                                            \
        return y beats x || x != x ? y : x;                                                        \
    }
SPB_EXTREME(double, fmin, <)
SPB_EXTREME(double, fmax, >)
SPB_EXTREME(float, fminf, <)
SPB_EXTREME(float, fmaxf, >)
#define fmin(x, y) spb_fmin(x, y)
#define fmax(x, y) spb_fmax(x, y)
#define fminf(x, y) spb_fminf(x, y)
#define fmaxf(x, y) spb_fmaxf(x, y)
