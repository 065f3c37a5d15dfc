/* The arithmetic of y = alpha A x + beta y. */
#pragma once

#include "cpu/moving.h"
#include "cpu/times.h"

/* How many entries ahead of their use the matrix's own arrays are fetched. */
enum { STREAM_AHEAD = 1024 };
/* A vector of so many bytes stays in a core's own cache. */
enum { CACHED_BYTES = 512 << 10 };

/* Alpha and beta, copied so that a store to y does not make the compiler load them again. */
typedef struct {
    spb_value alpha, beta;
    bool is_plain, reads_y;
} scaling;

SPB_INLINE scaling scaling_of(const spb_params *p) {
    const spb_value alpha = p->alpha[0], beta = p->beta[0];
    return (scaling){alpha, beta, alpha == 1 && beta == 0, beta != 0};
}

/* With a beta of 0, y may hold anything beforehand. */
SPB_INLINE void store(scaling scale, spb_value *y, spb_value sum) {
    if (__builtin_expect(scale.is_plain, true))
        *y = sum;
    else if (scale.reads_y)
        *y = times(scale.alpha, sum) + times(scale.beta, *y);
    else
        *y = times(scale.alpha, sum);
}
