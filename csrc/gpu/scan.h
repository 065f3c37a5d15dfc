/* The sums so far of an array, by one block of at most SPB_SCAN_THREADS. */
#pragma once

#include "gpu/wave.h"

/* Replaces each count by the sum of those before it, and returns the sum of all. */
template <class T> SPB_INLINE T scan_in_place(T *counts, int size) {
    enum { RUN = 4 }; /* neighbouring counts that one thread takes */
    T so_far = 0;
    for (int k = THREAD * RUN; k - THREAD * RUN < size; k += blockDim.x * RUN) {
        T mine[RUN], sum = 0, total;
#pragma unroll
        for (int u = 0; u < RUN; u++)
            sum += mine[u] = k + u < size ? counts[k + u] : 0;
        sum = so_far + block_scan<SPB_SCAN_THREADS>(sum, &total);
#pragma unroll
        for (int u = 0; u < RUN; sum += mine[u++]) {
            if (k + u < size)
                counts[k + u] = sum;
        }
        so_far += total;
    }
    return so_far;
}
