/* What a generated header may use on the CPU. It includes little, to keep compilation quick. */
#pragma once

#include "cpu/kernel.h"
#include "include/casts.h"

typedef uint8_t spb_bool;
typedef float _Complex spb_fc32;
typedef double _Complex spb_fc64;

#ifndef INFINITY
#define INFINITY __builtin_inff()
#endif

#define SPB_NAN __builtin_nanf("")

#define SPB_REAL(x) (__real__(x))
#define SPB_IMAG(x) (__imag__(x))

/* Hides a value from the optimiser. GCC fuses the products of a complex multiplication into its
 * sums even under -ffp-contract=off, wherever the instruction set has FMA. */
#ifdef __x86_64__
#define SPB_OPAQUE(x) __asm__("" : "+x"(x))
#elif defined(__aarch64__)
#define SPB_OPAQUE(x) __asm__("" : "+w"(x))
#else
#define SPB_OPAQUE(x) __asm__("" : "+m"(x))
#endif

/* The textbook product, without C's recovery of infinities, as in NumPy and on the GPU. */
#define SPB_COMPLEX_TIMES(z, x, y)                                                                 \
    do {                                                                                           \
        __typeof__(SPB_REAL(z) + 0) rr = SPB_REAL(x) * SPB_REAL(y);                                \
        __typeof__(rr) ii = SPB_IMAG(x) * SPB_IMAG(y);                                             \
        SPB_OPAQUE(rr);                                                                            \
        SPB_OPAQUE(ii);                                                                            \
        SPB_REAL(z) = rr - ii;                                                                     \
        SPB_IMAG(z) = SPB_REAL(x) * SPB_IMAG(y) + SPB_IMAG(x) * SPB_REAL(y);                       \
    } while (0)

#define SPB_ASSERT_OFFSET(member, offset)                                                          \
    _Static_assert(offsetof(spb_params, member) == (offset), "offset of " #member)

/* Operators ignore some of their arguments. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A loop that is worth vectorising for most operators cannot be for some. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
