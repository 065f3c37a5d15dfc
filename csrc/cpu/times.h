/* The product of two values, with the same bits on every path. */
#pragma once

SPB_INLINE spb_value times(spb_value a, spb_value b) {
#if SPB_COMPLEX
    spb_value product;
    SPB_COMPLEX_TIMES(product, a, b);
    return product;
#else
    return a * b;
#endif
}
