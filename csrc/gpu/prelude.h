/* What a generated header may use on a GPU. NVRTC and hiprtc have no standard headers. */
#pragma once

/* Macros, since hiprtc declares some of these names as other types of the same size. */
#define int8_t spb_int8
#define int16_t spb_int16
#define int32_t spb_int32
#define int64_t spb_int64
#define uint8_t spb_uint8
#define uint16_t spb_uint16
#define uint32_t spb_uint32
#define uint64_t spb_uint64
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef unsigned __int128 uint128_t;
typedef uint8_t spb_bool;

#undef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define SPB_NAN __int_as_float(0x7fc00000)

#define SPB_INLINE static __device__ __forceinline__
/* A kernel that is launched with so many threads a block, and keeps so many blocks resident. */
#define SPB_KERNEL(threads, blocks) extern "C" __global__ void __launch_bounds__(threads)
#define SPB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SPB_MAX(a, b) ((a) > (b) ? (a) : (b))

#ifdef __CUDACC_RTC__
#undef SPB_KERNEL
#define SPB_KERNEL(threads, blocks) extern "C" __global__ void __launch_bounds__(threads, blocks)
#define SPB_OFFSET(member) __INTADDR__(&((spb_params *)0)->member)
#else
#define SPB_OFFSET(member) __builtin_offsetof(spb_params, member)
#endif
#define SPB_ASSERT_OFFSET(member, offset)                                                          \
    static_assert(SPB_OFFSET(member) == (offset), "offset of " #member)

/* Laid out as C's complex types are, and with the same arithmetic as on the CPU. */
template <class T> struct spb_complex {
    T re, im;
    spb_complex() = default;
    __device__ spb_complex(T real, T imaginary = 0) : re(real), im(imaginary) {}
    template <class U> __device__ spb_complex(spb_complex<U> x) : re((T)x.re), im((T)x.im) {}
    friend __device__ spb_complex operator+(spb_complex x, spb_complex y) {
        return {x.re + y.re, x.im + y.im};
    }
    friend __device__ spb_complex operator-(spb_complex x, spb_complex y) {
        return {x.re - y.re, x.im - y.im};
    }
    friend __device__ spb_complex operator*(spb_complex x, spb_complex y) {
        return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
    }
    friend __device__ bool operator==(spb_complex x, spb_complex y) {
        return x.re == y.re && x.im == y.im;
    }
    friend __device__ bool operator!=(spb_complex x, spb_complex y) {
        return !(x == y);
    }
};
typedef spb_complex<float> spb_fc32;
typedef spb_complex<double> spb_fc64;

#define SPB_REAL(x) ((x).re)
#define SPB_IMAG(x) ((x).im)
#define SPB_COMPLEX_TIMES(z, x, y) z = x * y

#include "include/casts.h"
