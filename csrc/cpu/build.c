/* Turns tuples in any order into CSR with sorted columns, folding duplicates in input order.
 * The last row pointer gives the number of entries. An index out of range is invalid_value.
 * Given the order of a plan, it sorts nothing, and writes only the values. */
#include "cpu/build.h"
#include "cpu/rebuild.h"
#include "cpu/tuple_values.h"

typedef struct {
    const spb_params *p;
    void *mapped;
    int parts;
} map_job;

static void map_part(void *context, int64_t part, int worker) {
    const map_job *job = context;
    const spb_params *p = job->p;
    int64_t end = spb_split(p->values_size, job->parts, part + 1);
    for (int64_t k = spb_split(p->values_size, job->parts, part); k < end; k++) {
        int64_t i = spb_index_at(p->rows, p->index_bytes, k);
        int64_t j = spb_index_at(p->cols, p->index_bytes, k);
        write_value(p, job->mapped, k, read_source(p, p->values, k, i, j));
    }
}

enum { GROUP = 4 };

/* Whether none of a group of tuples is repeated by the next. */
SPB_INLINE bool stand_alone(const uint32_t *order) {
    return !((order[1] | order[2] | order[3] | order[4]) & SPB_REPEAT);
}

static void fold(const void *params, const void *values, const uint32_t *order, int64_t count,
                 bool one_entry, void *out) {
    const spb_params *p = params;
    if (order) {
        for (int64_t k = 0, entry = 0; k < count; entry++) {
            for (; k + GROUP < count && stand_alone(order + k); k += GROUP, entry += GROUP) {
#pragma GCC unroll 4
                for (int g = 0; g < GROUP; g++) {
                    spb_value value = read_tuple(p, values, order[k + g]);
                    write_target(p, out, entry + g, value);
                }
            }
            spb_value total = read_tuple(p, values, order[k++]);
            for (; k < count && order[k] & SPB_REPEAT; k++)
                total = combine(p, total, read_tuple(p, values, order[k] ^ SPB_REPEAT));
            write_target(p, out, entry, total);
        }
    } else if (one_entry) {
        spb_value total = read_tuple(p, values, 0);
        for (int64_t k = 1; k < count; k++)
            total = combine(p, total, read_tuple(p, values, k));
        write_target(p, out, 0, total);
    } else if (SPB_CASTS) {
        for (int64_t k = 0; k < count; k++) {
            spb_value value = read_tuple(p, values, k);
            write_target(p, out, k, value);
        }
    } else {
        __builtin_memcpy(out, values, count * SOURCE_BYTES(p));
    }
}

SPB_INLINE void fold_one(const spb_params *p, void *out, uint32_t entry, spb_value value) {
    write_value(p, out, entry, combine(p, read_value(p, out, entry), value));
}

/* An entry's duplicates follow each other, and each must wait for the one before it. So the list is
 * cut between entries into stretches that advance side by side. */
static void fold_into(const void *params, const void *values, const uint32_t *entries,
                      const uint32_t *numbers, int64_t count, void *out) {
    enum { STRETCHES = 6 };
    const spb_params *p = params;
    int64_t starts[STRETCHES + 1] = {0}, shortest = count;
    for (int s = 1; s <= STRETCHES; s++) {
        int64_t k = SPB_MAX(spb_split(count, STRETCHES, s), starts[s - 1]);
        while (k > 0 && k < count && entries[k] == entries[k - 1])
            k++;
        starts[s] = k, shortest = SPB_MIN(shortest, k - starts[s - 1]);
    }
    for (int64_t k = 0; k < shortest; k++) {
        /* All are loaded before any is stored, so that no load waits for a store. */
        uint32_t some[STRETCHES];
        spb_value loaded[STRETCHES];
#pragma GCC unroll 8
        for (int s = 0; s < STRETCHES; s++)
            some[s] = entries[starts[s] + k],
            loaded[s] = read_tuple(p, values, numbers[starts[s] + k]);
#pragma GCC unroll 8
        for (int s = 0; s < STRETCHES; s++)
            fold_one(p, out, some[s], loaded[s]);
    }
    for (int s = 0; s < STRETCHES; s++) {
        for (int64_t k = starts[s] + shortest; k < starts[s + 1]; k++)
            fold_one(p, out, entries[k], read_tuple(p, values, numbers[k]));
    }
}

static spbench_status build(const spb_handle *handle, const spb_params *p, const void *values) {
    if (p->order)
        return rebuild(handle, p, values);
    if (SPB_MIN(p->col_idx_capacity, p->result_capacity) < p->values_size + SPB_LINE)
        return spbench_status_invalid_size;
    const spb_build job = {
        .rows = p->rows,
        .cols = p->cols,
        .values = values,
        .count = p->values_size,
        .n_rows = p->row_ptr_size - 1,
        .n_cols = p->n_cols,
        .base = p->base,
        .ptr_bytes = p->ptr_bytes,
        .index_bytes = p->index_bytes,
        .row_ptr = p->row_ptr,
        .col_idx = p->col_idx,
        .result = p->result,
        .source_bytes = has_positions(p) ? VALUE_BYTES(p) : SOURCE_BYTES(p),
        .target_bytes = TARGET_BYTES(p),
        .casts = SPB_CASTS,
        .fold = fold,
        .fold_into = SPB_CASTS ? NULL : fold_into,
        .params = p,
        .method = p->method,
    };
    return handle->sort(handle, &job);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    if (!has_positions(p) || p->values_size == 0)
        return build(handle, p, p->values);
    size_t bytes = p->values_size * VALUE_BYTES(p);
    map_job map = {p, __builtin_malloc(bytes), spb_workers(handle, bytes)};
    if (!map.mapped)
        return spbench_status_memory_error;
    handle->run(map.parts, map.parts, map_part, &map);
    spbench_status status = build(handle, p, map.mapped);
    __builtin_free(map.mapped);
    return status;
}
