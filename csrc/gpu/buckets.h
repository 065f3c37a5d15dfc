/* build by buckets, for rows that are short.
 *
 * If the tuples were in row order, each would have a slot. The rows whose first slots lie in one
 * window of SPB_WINDOW slots form a bucket. One pass drops each tuple into its bucket, in any
 * order, and then one block sorts and folds each bucket in shared memory. No block waits for
 * another. buckets.cu has the first half of this, and fold_buckets.h the second.
 *
 * The host queues all the kernels at once. If one finds that the radix sort would be faster, it
 * reports that the buckets have declined, and the later ones do nothing. */
#pragma once

#include "gpu/findings.h"

/* From the top, the key has the row's first slot within the window, the column, and the tuple's
 * place in the input. That last part puts duplicates back in their order. */
template <class Value> struct alignas(16) record_of {
    uint64_t key;
    alignas(sizeof(Value)) Value value; /* A complex number lies where its mere bytes would. */
};

SPB_INLINE bool is_stopped(const spb_params &p) {
    return is_found(p, SPB_DECLINED) | is_found(p, SPB_BROKEN);
}
