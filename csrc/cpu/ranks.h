/* Sorting a few indices by comparing each with every other, in which nothing branches. */
#pragma once

#include <string.h>

#include "cpu/kernel.h"

enum { RANK_LANES = 16 };

/* As wide as a register, since a wider vector would be kept in memory. */
#if defined(__AVX512F__)
typedef spb_index index_vector __attribute__((vector_size(64)));
#elif defined(__AVX2__)
typedef spb_index index_vector __attribute__((vector_size(32)));
#else
typedef spb_index index_vector __attribute__((vector_size(16)));
#endif

/* For each of RANK_LANES keys, how many of `count` indices are smaller. */
SPB_INLINE void rank_keys(const spb_index *keys, const spb_index *indices, int count,
                          spb_index *ranks) {
    enum { WIDTH = sizeof(index_vector) / sizeof(spb_index), VECTORS = RANK_LANES / WIDTH };
    index_vector loaded[VECTORS], smaller[VECTORS] = {0};
#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++)
        memcpy(&loaded[v], keys + v * WIDTH, sizeof(index_vector));
#pragma GCC unroll 2
    for (int k = 0; k < count; k++) {
#pragma GCC unroll 8
        for (int v = 0; v < VECTORS; v++)
            smaller[v] -= indices[k] < loaded[v];
    }
#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++) {
        const index_vector part = smaller[v];
        memcpy(ranks + v * WIDTH, &part, sizeof part);
    }
}
