/* Turns tuples in any order into CSR with sorted columns, folding duplicates in input order.
 * The last row pointer gives the number of entries. An index out of range is invalid_value. */
#include "cpu/build.h"
#include "cpu/values.h"

/* The fold does not know where its values lie, so a map that asks is applied before the sort. */
SPB_INLINE spb_value read_tuple(const spb_params *p, const void *values, int64_t k) {
    return has_positions(p) ? read_value(p, values, k) : read_source(p, values, k, 0, 0);
}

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

static void fold_into(const void *params, const void *values, const spb_duplicate *duplicates,
                      int64_t count, void *out) {
    const spb_params *p = params;
    int64_t k = 0;
    /* A group is loaded before any of it is stored, so that no load waits for a store. */
    for (; k + GROUP <= count; k += GROUP) {
        uint32_t entries[GROUP];
        spb_value loaded[GROUP];
#pragma GCC unroll 4
        for (int g = 0; g < GROUP; g++) {
            entries[g] = duplicates[k + g].entry;
            loaded[g] = read_tuple(p, values, duplicates[k + g].number);
        }
#pragma GCC unroll 4
        for (int g = 0; g < GROUP; g++)
            write_value(p, out, entries[g], combine(p, read_value(p, out, entries[g]), loaded[g]));
    }
    for (; k < count; k++) {
        const spb_value total = read_value(p, out, duplicates[k].entry);
        const spb_value value = read_tuple(p, values, duplicates[k].number);
        write_value(p, out, duplicates[k].entry, combine(p, total, value));
    }
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    if (SPB_MIN(p->col_idx_capacity, p->result_capacity) < p->values_size + SPB_LINE)
        return spbench_status_invalid_size;
    spb_build job = {
        .rows = p->rows,
        .cols = p->cols,
        .values = p->values,
        .count = p->values_size,
        .n_rows = p->row_ptr_size - 1,
        .n_cols = p->n_cols,
        .base = p->base,
        .ptr_bytes = p->ptr_bytes,
        .index_bytes = p->index_bytes,
        .row_ptr = p->row_ptr,
        .col_idx = p->col_idx,
        .result = p->result,
        .source_bytes = SOURCE_BYTES(p),
        .target_bytes = TARGET_BYTES(p),
        .casts = SPB_CASTS,
        .fold = fold,
        .fold_into = SPB_CASTS ? NULL : fold_into,
        .params = p,
    };
    if (!has_positions(p) || job.count == 0)
        return handle->sort(handle, &job);
    size_t bytes = job.count * VALUE_BYTES(p);
    map_job map = {p, __builtin_malloc(bytes), spb_workers(handle, bytes)};
    if (!map.mapped)
        return spbench_status_memory_error;
    handle->run(map.parts, map.parts, map_part, &map);
    job.values = map.mapped, job.source_bytes = VALUE_BYTES(p);
    spbench_status status = handle->sort(handle, &job);
    __builtin_free(map.mapped);
    return status;
}
