/* Reduction across lanes and blocks, in an order that the launch alone fixes. */
#pragma once

#include "gpu/wave.h"

enum { THREADS = SPB_THREADS, WAVES = THREADS / SPB_WAVE };

/* Each lane of a group of `lanes` gets the group's total. The first has it in a fixed order. */
SPB_INLINE spb_value group_total(spb_value value, int lanes) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value = spb_op(value, shuffle(value, LANE ^ distance));
    return value;
}

/* The first thread gets the block's total. */
SPB_INLINE spb_value block_total(spb_value value) {
    __shared__ spb_value of_wave[WAVES];
    value = group_total(value, SPB_WAVE);
    __syncthreads(); /* the last call has read of_wave */
    if (LANE == 0)
        of_wave[WAVE] = value;
    __syncthreads();
    return WAVE ? value : group_total(of_wave[LANE % WAVES], WAVES);
}
