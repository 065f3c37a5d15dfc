/* Tuples as keys: the row above the column, in only the bits that the shape needs. */
#pragma once

#include "gpu/wave.h"

enum { THREADS = SPB_THREADS, WAVES = THREADS / SPB_WAVE };

/* Until a pass of the sort has written keys, they are made from the input as it is read. */
SPB_INLINE spb_key key_at(const spb_params &p, int64_t k) {
    if (p.keys_size)
        return p.keys[k];
    return (spb_key)(spb_offset)(p.rows[k] - p.base) << p.col_bits |
           (spb_offset)(p.cols[k] - p.base);
}

struct range {
    int64_t begin, end;
};

/* The tuples of a block in the sort, or of a wavefront in the merge. */
SPB_INLINE range share(const spb_params &p, int64_t part) {
    const int64_t begin = SPB_MIN(part * p.share, p.values_size);
    return {begin, SPB_MIN(begin + p.share, p.values_size)};
}
