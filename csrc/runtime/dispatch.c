/* The table of prebuilt kernels, and the choice of an instruction-set path. */
#include "runtime/runtime.h"

#define KERNEL(hash, isa, entry) spbench_status entry(const spb_handle *, const void *);
#include "kernels.def"
#undef KERNEL

typedef struct {
    uint64_t hash;
    spb_isa isa;
    spb_kernel entry;
} row;

/* The paths of one kernel stand together, narrowest first. Those that C itself calls come first. */
static const row table[] = {
#define KERNEL(hash, isa, entry) {hash, isa, entry},
#include "kernels.def"
};

spb_kernel spb_prebuilt(uint64_t hash, spb_isa isa) {
    spb_kernel found = NULL;
    for (const row *kernel = table; kernel < table + sizeof table / sizeof *table; kernel++) {
        if (kernel->hash == hash && kernel->isa <= isa)
            found = kernel->entry;
        else if (found)
            break;
    }
    return found;
}

spb_isa spb_best_isa(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return SPB_PORTABLE;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return avx512 ? SPB_AVX512 : SPB_AVX2;
#else
    return SPB_PORTABLE;
#endif
}
