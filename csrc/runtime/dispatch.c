/* The table of built-in kernels, and the choice of an instruction-set path. */
#include "runtime/runtime.h"

#define KERNEL(hash, isa, entry) spbench_status entry(const spb_handle *, const void *);
#define LATER(hash, isa, entry)
#include "kernels.def"
#undef KERNEL
#undef LATER

typedef struct {
    uint64_t hash;
    spb_isa isa;
    spb_kernel entry;
    const char *name; /* of a kernel that the build left out, to be compiled on first use */
} row;

/* The paths of one kernel stand together, narrowest first. Those that C itself calls come first. */
static row table[] = {
#define KERNEL(hash, isa, entry) {hash, isa, entry, NULL},
#define LATER(hash, isa, entry) {hash, isa, NULL, #entry},
#include "kernels.def"
};

static spb_compile compile;

void spb_compile_with(spb_compile function) {
    compile = function;
}

spb_kernel spb_prebuilt(uint64_t hash, spb_isa isa) {
    row *found = NULL;
    for (row *kernel = table; kernel < table + sizeof table / sizeof *table; kernel++) {
        if (kernel->hash == hash && kernel->isa <= isa)
            found = kernel;
        else if (found)
            break;
    }
    if (!found)
        return NULL;
    spb_kernel entry = __atomic_load_n(&found->entry, __ATOMIC_ACQUIRE);
    if (!entry && compile && (entry = compile(found->name, found->isa)))
        __atomic_store_n(&found->entry, entry, __ATOMIC_RELEASE);
    return entry;
}

spbench_status spb_run_prebuilt(uint64_t hash, const spb_handle *handle, const void *params) {
    const spb_kernel entry = spb_prebuilt(hash, handle->isa);
    return entry ? entry(handle, params) : spbench_status_arch_mismatch;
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
