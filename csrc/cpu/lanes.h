/* Independent accumulators. Each field of a struct has an array of its own, so that several
 * monoids in one pass, or a value with its position, vectorise as a plain number does. */
#pragma once

#include "cpu/values.h"

#define FIELD_ARRAY(T, name, path, count) T name[count];
#define GET_FIELD(T, name, path, lanes, l, value) value path = (lanes).name[l];
#define SET_FIELD(T, name, path, lanes, l, value) (lanes).name[l] = value path;

#define LANES_OF(count)                                                                            \
    struct {                                                                                       \
        SPB_FIELDS(FIELD_ARRAY, count)                                                             \
    }

#define LANE(lanes, l)                                                                             \
    ({                                                                                             \
        spb_value got;                                                                             \
        SPB_FIELDS(GET_FIELD, lanes, l, got) got;                                                  \
    })

#define SET_LANE(lanes, l, value)                                                                  \
    ({                                                                                             \
        const spb_value set = value;                                                               \
        SPB_FIELDS(SET_FIELD, lanes, l, set)                                                       \
    })

#define ADD_TO_LANE(p, lanes, l, value) SET_LANE(lanes, l, combine(p, LANE(lanes, l), value))

/* By halves, so that the order is fixed. Integers are exact in any order, and the compiler does
 * better with a plain loop over narrow ones. */
#define MERGE_LANES(p, lanes, count)                                                               \
    ({                                                                                             \
        spb_value merged = identity(p);                                                            \
        if (SPB_INTEGER) {                                                                         \
            _Pragma("GCC unroll 1") for (int l = 0; l < (count); l++) merged =                     \
                combine(p, merged, LANE(lanes, l));                                                \
        } else {                                                                                   \
            _Pragma("GCC unroll 8") for (int half = (count) / 2; half > 0; half /= 2) {            \
                _Pragma("omp simd") for (int l = 0; l < half; l++)                                 \
                    ADD_TO_LANE(p, lanes, l, LANE(lanes, l + half));                               \
            }                                                                                      \
            merged = LANE(lanes, 0);                                                               \
        }                                                                                          \
        merged;                                                                                    \
    })
