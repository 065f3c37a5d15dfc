/* As many values side by side as a vector register holds. A wider vector would be kept in
 * memory. It follows scaling.h. */
#pragma once

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
#ifndef MOST_LANES
#define MOST_LANES 64
#endif
enum { LANE_COUNT = SPB_COMPLEX ? 1 : SPB_MIN(MOST_LANES, VECTOR_BYTES / sizeof(spb_value)) };
#include "cpu/value_lanes.h"
