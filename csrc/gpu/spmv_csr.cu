/* y = alpha A x + beta y for CSR, where x is not empty. The kernels are in row_sums.h. */
#include "gpu/findings.h"

SPB_INLINE spb_value spb_identity() {
    return 0;
}

SPB_INLINE spb_value spb_op(spb_value earlier, spb_value later) {
    return earlier + later;
}

SPB_INLINE spb_value term(const spb_params &p, int64_t k, bool, bool *broken) {
    const spb_offset col = (spb_offset)p.col_idx[k] - p.base, last = (spb_offset)(p.x_size - 1);
    *broken |= col > last;
    spb_value factor = p.values[k];
#if SPB_COMPLEX
    factor.im = p.conjugates ? -factor.im : factor.im;
#endif
    return factor * p.x[SPB_MIN(col, last)];
}

SPB_INLINE spb_value number(double real, double imaginary) {
#if SPB_COMPLEX
    return spb_fc64(real, imaginary);
#else
    return (spb_value)real;
#endif
}

/* With a beta of 0, y may hold anything beforehand. */
SPB_INLINE void finish_row(const spb_params &p, int64_t row, spb_value sum, bool) {
    const spb_value alpha = number(p.alpha, p.alpha_imag), beta = number(p.beta, p.beta_imag);
    const spb_value scaled = alpha == spb_value(1) ? sum : alpha * sum;
    p.y[row] = beta == spb_value(0) ? scaled : scaled + beta * p.y[row];
}

#include "gpu/row_sums.h"
