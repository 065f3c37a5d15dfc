/* The oracle of users' definitions: their plain functions, applied one value after another. */
#include <string.h>

#include "cpu/kernel.h"

SPBENCH_API void spb_map_each(spb_plain_map map, const char *x, size_t x_bytes, const int64_t *i,
                              const int64_t *j, int64_t count, char *z, size_t z_bytes) {
    for (int64_t k = 0; k < count; k++)
        map(z + k * z_bytes, x + k * x_bytes, i ? i[k] : 0, j ? j[k] : 0);
}

/* totals[k] is the fold of a segment up to its value k. It starts from `identity`, or with none
 * from the segment's first value. */
SPBENCH_API void spb_running_totals(spb_plain_op op, const char *identity, const char *values,
                                    size_t bytes, int64_t count, const int64_t *starts,
                                    int64_t segments, char *totals) {
    for (int64_t s = 0; s < segments; s++) {
        const char *before = identity;
        for (int64_t k = starts[s]; k < (s + 1 < segments ? starts[s + 1] : count); k++) {
            char *total = totals + k * bytes;
            if (before)
                op(total, before, values + k * bytes);
            else
                memcpy(total, values + k * bytes, bytes);
            before = total;
        }
    }
}
