/* From one stored triangle to both, on the pool. */
#include <string.h>

#include "cpu/kernel.h"

enum { PARTS = 256 };

typedef struct {
    char *rows, *cols, *values;
    int64_t count, parts;
    int index_bytes;
    size_t value_bytes;
    int64_t above[PARTS], below[PARTS], starts[PARTS + 1];
} triangle;

#define COUNT_SIDES(index)                                                                         \
    for (int64_t k = spb_split(t->count, t->parts, part); k < end; k++) {                          \
        above += ((const index *)t->rows)[k] < ((const index *)t->cols)[k];                        \
        below += ((const index *)t->rows)[k] > ((const index *)t->cols)[k];                        \
    }

static void count_part(void *context, int64_t part, int worker) {
    (void)worker;
    triangle *t = context;
    const int64_t end = spb_split(t->count, t->parts, part + 1);
    int64_t above = 0, below = 0;
    if (t->index_bytes == 4)
        COUNT_SIDES(int32_t)
    else
        COUNT_SIDES(int64_t)
    t->above[part] = above, t->below[part] = below;
}

/* Returns the number of workers. */
static int count_parts(const spb_handle *handle, triangle *t) {
    const int workers = spb_workers(handle, t->count * 2 * t->index_bytes);
    t->parts = workers == 1 ? 1 : SPB_MIN(4 * workers, PARTS);
    handle->run(workers, t->parts, count_part, t);
    return workers;
}

/* Adds the numbers of tuples above and below the diagonal to `sides`. */
SPBENCH_API void spb_count_sides(const spb_handle *handle, void *rows, void *cols, int64_t count,
                                 int index_bytes, int64_t *sides) {
    triangle t = {.rows = rows, .cols = cols, .count = count, .index_bytes = index_bytes};
    count_parts(handle, &t);
    for (int part = 0; part < t.parts; part++)
        sides[0] += t.above[part], sides[1] += t.below[part];
}

SPB_INLINE void mirror(const triangle *t, int64_t part, int index_bytes, size_t value_bytes) {
    char *rows = t->rows, *cols = t->cols, *values = t->values;
    const int64_t stop = t->starts[part + 1];
    for (int64_t k = spb_split(t->count, t->parts, part), end = t->starts[part]; end < stop; k++) {
        const int64_t i = spb_index_at(rows, index_bytes, k),
                      j = spb_index_at(cols, index_bytes, k);
        memcpy(rows + end * index_bytes, cols + k * index_bytes, index_bytes);
        memcpy(cols + end * index_bytes, rows + k * index_bytes, index_bytes);
        memcpy(values + end * value_bytes, values + k * value_bytes, value_bytes);
        end += i != j;
    }
}

static void mirror_part(void *context, int64_t part, int worker) {
    (void)worker;
    const triangle *t = context;
    if (t->index_bytes == 4 && t->value_bytes == 8)
        mirror(t, part, 4, 8);
    else
        mirror(t, part, t->index_bytes, t->value_bytes);
}

/* Appends the transpose of each tuple off the diagonal; the arrays have room for twice `count`.
 * Returns the new count. */
SPBENCH_API int64_t spb_mirror(const spb_handle *handle, void *rows, void *cols, void *values,
                               int64_t count, int index_bytes, size_t value_bytes) {
    triangle t = {.rows = rows,
                  .cols = cols,
                  .values = values,
                  .count = count,
                  .index_bytes = index_bytes,
                  .value_bytes = value_bytes,
                  .starts = {count}};
    const int workers = count_parts(handle, &t);
    for (int part = 0; part < t.parts; part++)
        t.starts[part + 1] = t.starts[part] + t.above[part] + t.below[part];
    handle->run(workers, t.parts, mirror_part, &t);
    return t.starts[t.parts];
}
