/* From one stored triangle to both. */
#include <string.h>

#include "cpu/kernel.h"

SPB_INLINE int64_t mirror(char *rows, char *cols, char *values, int64_t count, int64_t *upper,
                          int index_bytes, size_t value_bytes) {
    int64_t end = count, above = 0;
    for (int64_t k = 0; k < count; k++) {
        const int64_t i = spb_index_at(rows, index_bytes, k),
                      j = spb_index_at(cols, index_bytes, k);
        memcpy(rows + end * index_bytes, cols + k * index_bytes, index_bytes);
        memcpy(cols + end * index_bytes, rows + k * index_bytes, index_bytes);
        memcpy(values + end * value_bytes, values + k * value_bytes, value_bytes);
        end += i != j, above += i < j;
    }
    return *upper = above, end;
}

/* Appends the transpose of each tuple off the diagonal; the arrays have room for twice `count`.
 * Returns the new count, and in `upper` how many of the given tuples lie above the diagonal. */
SPBENCH_API int64_t spb_mirror(void *rows, void *cols, void *values, int64_t count, int64_t *upper,
                               int index_bytes, size_t value_bytes) {
    if (index_bytes == 4 && value_bytes == 8)
        return mirror(rows, cols, values, count, upper, 4, 8);
    return mirror(rows, cols, values, count, upper, index_bytes, value_bytes);
}
