/* What the public conversion functions share. Those functions are generated from the operations'
 * declarations, by tools/generate/c_functions.py. */
#pragma once

#include "cpu/rules.h"
#include "runtime/runtime.h"

/* Wide enough that no formula of a caller's sizes overflows. */
typedef __int128 spb_size;

typedef struct {
    const void *data;
    int element_bytes;
    spb_size length;
    spb_size limit; /* of its elements, as in its rule; 0 for values */
    bool holds_pointers;
    spb_rule rule;
} spb_array;

/* Checks all sizes, then all addresses, then the contents of the inputs. */
spbench_status spb_check_arrays(const spb_handle *handle, const spb_array *arrays, int count,
                                int ptr_bytes, int index_bytes, spb_size rows, int base);

/* A kernel may form addresses within an empty array, so a null one gets a stand-in. */
void *spb_or_empty(const void *array);

/* The bits of SPBENCH_LAYER. */
enum { SPB_TRACE = 1, SPB_BENCH = 2 };

/* Prints to standard error, if SPBENCH_LAYER has the bit. */
__attribute__((format(printf, 3, 4))) void spb_log(const spb_handle *handle, int bit,
                                                   const char *format, ...);
