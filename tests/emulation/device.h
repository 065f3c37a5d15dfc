/* The device language of CUDA, or with EMULATE_HIP of HIP, for a C++ compiler. */
#include "machine.h"

extern "C" {
Machine *machine;
float fmaxf(float, float);
void *memcpy(void *, const void *, unsigned long);
double ldexp(double, int), fabs(double), hypot(double, double), sqrt(double), fmin(double, double),
    fmax(double, double);
}

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
/* The driver fills this section with noise before each block. */
#define __shared__ __attribute__((section("shared"))) static
#define threadIdx machine->thread
#define blockIdx machine->block
#define blockDim machine->block_size
#define gridDim machine->grid_size

#define __syncthreads() machine->meet(BARRIER, 0, 0)
#define __syncthreads_or(x) (machine->meet(BARRIER, bool(x), 0) != 0)
#define __threadfence()
#define __int_as_float(bits) __builtin_bit_cast(float, bits)

#if EMULATE_HIP
#define __ballot(x) machine->meet(BALLOT, bool(x), 0)
#define __shfl(word, from) (unsigned)machine->meet(SHUFFLE, word, from)
#define __builtin_amdgcn_wave_barrier() machine->meet(SYNC_WAVE, 0, 0)
#define __builtin_amdgcn_fence(...)
#define __popcll __builtin_popcountll
#define __clzll __builtin_clzll
#else
#define __ballot_sync(lanes, x) (unsigned)machine->meet(BALLOT, bool(x), 0)
#define __shfl_sync(lanes, word, from) (unsigned)machine->meet(SHUFFLE, word, from)
#define __syncwarp() machine->meet(SYNC_WAVE, 0, 0)
#define __popc __builtin_popcount
#define __clz __builtin_clz
#endif

#if EMULATE_HIP
#define clock64() (machine->cycles() % (1 << 20)) /* as on gfx11 */
#define wall_clock64() (machine->cycles() / (CYCLE_KHZ / WALL_CLOCK_KHZ))
#else
#define clock64() machine->cycles()
#endif

#define ATOMIC(name, result)                                                                       \
    template <class T> static T name(T *place, T y) {                                              \
        static_assert(sizeof(T) >= 4, "a GPU has no narrower atomics");                            \
        T x = *place;                                                                              \
        *place = result;                                                                           \
        return x;                                                                                  \
    }
ATOMIC(atomicAdd, x + y)
ATOMIC(atomicMin, y < x ? y : x)
ATOMIC(atomicMax, y > x ? y : x)
ATOMIC(atomicOr, x | y)
ATOMIC(atomicAnd, x &y)
ATOMIC(atomicXor, x ^ y)

/* Follows the kernels, which give spb_params its meaning. */
#define MODULE_EXPORTS                                                                             \
    __shared__ char never_empty __attribute__((used));                                             \
    extern "C" char __start_shared[], __stop_shared[];                                             \
    extern "C" {                                                                                   \
    char *shared_memory[2] = {__start_shared, __stop_shared};                                      \
    unsigned long params_size = sizeof(spb_params);                                                \
    void call(void (*kernel)(spb_params), const spb_params *p) {                                   \
        kernel(*p);                                                                                \
    }                                                                                              \
    }
