/* Functions of the prebuilt library that are not part of its public interface. Those marked
 * SPBENCH_API are for the Python package alone. */
#pragma once

#include "cpu/kernel.h"

/* The cores that the calling thread may run on. The pool never uses more threads than these. */
int spb_usable_cores(void);

void spb_pool_run(int workers, int64_t count, spb_task task, void *context);
void spb_pool_run_in_order(int workers, int64_t count, spb_task task, void *context);

SPBENCH_API spb_isa spb_best_isa(void);
SPBENCH_API void spb_set_isa(spb_handle *handle, spb_isa isa);

/* The kernel with this hash for the widest path up to `isa`, or null. */
SPBENCH_API spb_kernel spb_prebuilt(uint64_t hash, spb_isa isa);
