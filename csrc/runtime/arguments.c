/* Checks and logs the arguments of the public conversion functions. */
#include "runtime/arguments.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cpu/prelude.h"
#include "hashes.h"

#include "check_params.h"

bool spb_obeys(const spb_handle *handle, int rule, int ptr_bytes, int index_bytes,
               const void *array, int64_t count, int64_t limit, int base, const void *major,
               int64_t rows) {
    const spb_params params = {.array = array,
                               .major = major,
                               .count = count,
                               .limit = limit,
                               .rows = rows,
                               .base = base,
                               .rule = rule};
    const uint64_t hash = HASH_check(ptr_bytes, index_bytes);
    return spb_run_prebuilt(hash, handle, &params) == spbench_status_success;
}

static bool fits(const spb_array *array, int base) {
    const spb_size largest = array->limit + base - !array->holds_pointers;
    const bool countable = array->length <= INT64_MAX / SPB_MAX_VALUE_BYTES;
    return countable && largest <= (array->element_bytes == 4 ? INT32_MAX : INT64_MAX);
}

spbench_status spb_check_arrays(const spb_handle *handle, const spb_array *arrays, int count,
                                int ptr_bytes, int index_bytes, spb_size rows, int base) {
    const spb_array *end = arrays + count;
    for (const spb_array *array = arrays; array < end; array++) {
        const int bytes = array->element_bytes;
        if (bytes < 0 || bytes > 16 || (bytes & (bytes - 1)) || !fits(array, base))
            return spbench_status_invalid_size;
    }
    for (const spb_array *array = arrays; array < end; array++) {
        if (!array->data && array->length && array->element_bytes)
            return spbench_status_invalid_pointer;
    }
    const void *pointers = NULL;
    for (const spb_array *array = arrays; array < end; array++) {
        if (array->rule && !spb_obeys(handle, array->rule, ptr_bytes, index_bytes, array->data,
                                      array->length, array->limit, base, pointers, rows))
            return spbench_status_invalid_value;
        if (array->rule == SPB_POINTERS)
            pointers = array->data;
    }
    return spbench_status_success;
}

void *spb_or_empty(const void *array) {
    static _Alignas(SPB_LINE) char empty[SPB_LINE];
    return array ? (void *)array : empty;
}

void spb_log(const spb_handle *handle, int bit, const char *format, ...) {
    const char *layer = handle && handle->quiet ? NULL : getenv("SPBENCH_LAYER");
    if (!layer || !(strtol(layer, NULL, 0) & bit))
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
}
