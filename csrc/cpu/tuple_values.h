/* The value of a tuple, as build and rebuild fold it. */
#pragma once

#include "cpu/values.h"

/* The fold does not know where its values lie, so a map that asks is applied before the sort. */
SPB_INLINE spb_value read_tuple(const spb_params *p, const void *values, int64_t k) {
    return has_positions(p) ? read_value(p, values, k) : read_source(p, values, k, 0, 0);
}
