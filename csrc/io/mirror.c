/* From one stored triangle to both. */
#include <string.h>

#include "cpu/kernel.h"

SPB_INLINE int64_t mirror(char *rows, char *cols, char *values, int64_t count, int index_bytes,
                          size_t value_bytes) {
    int64_t end = count;
    for (int64_t k = 0; k < count; k++) {
        const int64_t i = spb_index_at(rows, index_bytes, k),
                      j = spb_index_at(cols, index_bytes, k);
        memcpy(rows + end * index_bytes, cols + k * index_bytes, index_bytes);
        memcpy(cols + end * index_bytes, rows + k * index_bytes, index_bytes);
        memcpy(values + end * value_bytes, values + k * value_bytes, value_bytes);
        end += i != j;
    }
    return end;
}

/* Appends the transpose of each tuple off the diagonal; the arrays have room for twice `count`.
 * Returns the new count. */
SPBENCH_API int64_t spb_mirror(void *rows, void *cols, void *values, int64_t count, int index_bytes,
                               size_t value_bytes) {
    if (index_bytes == 4 && value_bytes == 8)
        return mirror(rows, cols, values, count, 4, 8);
    return mirror(rows, cols, values, count, index_bytes, value_bytes);
}
