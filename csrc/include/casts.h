/* Conversions between value types, the same on the CPU and the GPU. The platform's prelude
 * defines SPB_REAL and SPB_IMAG. */
#pragma once

/* Truncate and saturate; NaN gives 0. A 64-bit limit rounds up as a double, hence >=. */
#define SPB_SATURATE(T, low, high, x)                                                              \
    ((x) != (x) ? (T)0 : (x) <= (double)(low) ? (low) : (x) >= (double)(high) ? (high) : (T)(x))

#define SPB_COMPLEX_TO_BOOL(x) (SPB_REAL(x) != 0 || SPB_IMAG(x) != 0)
