/* Row pointers from the places at which the row of sorted entries changes. */
#pragma once

#include "gpu/wave.h"

/* Empty rows whose pointers one lane writes; the wavefront shares a longer run. */
enum { SHORT_GAP = 16 };

/* Gives rows (after, last] the pointer `start`. A lane with nothing to write has after == last. */
SPB_INLINE void start_rows(spb_ptr *row_ptr, int64_t after, int64_t last, int64_t start) {
    const bool is_long = last - after > SHORT_GAP;
    for (int64_t row = after + 1; !is_long && row <= last; row++)
        row_ptr[row] = (spb_ptr)start;
    for (lane_set left = ballot(is_long); left; left ^= (lane_set)1 << last_lane(left)) {
        const int lane = last_lane(left);
        const int64_t end = shuffle(last, lane), theirs = shuffle(start, lane);
        for (int64_t row = shuffle(after, lane) + 1 + LANE; row <= end; row += SPB_WAVE)
            row_ptr[row] = (spb_ptr)theirs;
    }
}

/* The whole grid gives the rows after `last`, of `size` pointers, the pointer `end`. */
SPB_INLINE void end_rows(spb_ptr *row_ptr, int64_t size, int64_t last, int64_t end) {
    FOR_EACH(k, size - last - 1) {
        row_ptr[last + 1 + k] = (spb_ptr)end;
    }
}
