/* Reports whether the columns of each row of CSR are in range and ascend strictly. The kernels are
 * in row_sums.h, and a row's sum says whether it is out of order. */
#include "gpu/findings.h"

typedef uint32_t spb_value;

SPB_INLINE spb_value spb_identity() {
    return 0;
}

SPB_INLINE spb_value spb_op(spb_value earlier, spb_value later) {
    return earlier | later;
}

SPB_INLINE spb_value term(const spb_params &p, int64_t k, bool is_first, bool *broken) {
    const spb_index col = p.col_idx[k], before = p.col_idx[k - !is_first];
    *broken |= is_outside(col, p.base, p.n_cols);
    return !is_first && before >= col;
}

SPB_INLINE void finish_row(const spb_params &p, int64_t, spb_value is_unordered, bool) {
    report(p, SPB_NOT_CANONICAL, is_unordered);
}

#include "gpu/row_sums.h"
