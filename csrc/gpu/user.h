/* What users' text may use on a GPU, beyond the mathematical functions that the compilers know. */
#pragma once

/* clang-format off */
#ifndef NAN
#define NAN __int_as_float(0x7fc00000)
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#ifndef DBL_MAX
#define DBL_MAX 1.7976931348623157e308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.220446049250313e-16
#define FLT_MAX 3.40282347e38f
#define FLT_MIN 1.17549435e-38f
#define FLT_EPSILON 1.19209290e-7f
#endif
#ifndef INT_MAX
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#endif
#ifndef INT64_MAX
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807ll
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295u
#define UINT64_MAX 18446744073709551615ull
#endif
/* clang-format on */

SPB_INLINE double creal(spb_fc64 x) {
    return x.re;
}

SPB_INLINE double cimag(spb_fc64 x) {
    return x.im;
}

SPB_INLINE double cabs(spb_fc64 x) {
    return hypot(x.re, x.im);
}

template <class T> SPB_INLINE spb_complex<T> conj(spb_complex<T> x) {
    return {x.re, -x.im};
}
