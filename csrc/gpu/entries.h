/* The stored entries of a matrix, as a reduction's monoid takes them. */
#pragma once

#include "gpu/findings.h"

/* Entry k, whose stored value is x. */
SPB_INLINE spb_value entry_at(const spb_params &p, spb_source x, int64_t k) {
    int64_t i = 0, j = 0;
#if SPB_READS_ROW
    i = p.row_idx[k];
#endif
#if SPB_READS_COL
    j = p.col_idx[k];
#endif
    return spb_load(x, i, j);
}

/* Reports a sum that may have overflowed. Only the host can tell, since an entry may be infinite.
 */
SPB_INLINE void report_unless_finite(const spb_params &p, spb_value sum) {
#if SPB_FLOAT_SUM
    report(p, SPB_NOT_FINITE, sum - sum != spb_value(0));
#endif
}
