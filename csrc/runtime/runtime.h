/* Functions of the prebuilt library that are not part of its public interface. Those marked
 * SPBENCH_API are for the Python package alone. */
#pragma once

#include "cpu/kernel.h"

/* The cores that the calling thread may run on. The pool never uses more threads than these. */
SPBENCH_API int spb_usable_cores(void);
/* For tests: from now on there are this many, or with 0 the real ones. */
SPBENCH_API void spb_pretend_cores(int cores);

void spb_pool_run(int workers, int64_t count, spb_task task, void *context);
void spb_pool_run_in_order(int workers, int64_t count, spb_task task, void *context);

SPBENCH_API spb_isa spb_best_isa(void);
SPBENCH_API void spb_set_up_for_python(spb_handle *handle, spb_isa isa);

/* Whether an array obeys one of the rules in cpu/rules.h. cpu/check.c says what `major` is. */
SPBENCH_API bool spb_obeys(const spb_handle *handle, int rule, int ptr_bytes, int index_bytes,
                           const void *array, int64_t count, int64_t limit, int base,
                           const void *major, int64_t rows);

SPBENCH_API bool spb_equal(const spb_handle *handle, const void *one, const void *other,
                           size_t bytes);

/* The kernel with this hash for the widest path up to `isa`, or null. */
SPBENCH_API spb_kernel spb_prebuilt(uint64_t hash, spb_isa isa);
spbench_status spb_run_prebuilt(uint64_t hash, const spb_handle *handle, const void *params);

/* A build in a clone leaves out the rare kernels. Python compiles one when it is first used. */
typedef spb_kernel (*spb_compile)(const char *name, int isa);
SPBENCH_API void spb_compile_with(spb_compile function);
