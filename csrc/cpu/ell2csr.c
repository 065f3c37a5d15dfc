/* Drops ELL's padding, which follows each row's entries. The layout is that of csr2ell.c. */
#include "cpu/placing.h"

/* Rows whose output stays in cache while each slot of theirs is read as one run. */
enum { TILE = 512 };

typedef struct {
    const spb_params *p;
    placer places;
} ell2csr_job;

SPB_INLINE void copy_slots(const spb_params *p, int64_t first, int64_t count, int64_t used,
                           const spb_ptr *starts, room to, size_t bytes) {
    spb_index *out_cols = to.cols, no_col = 0;
    char *out_values = to.values, no_value[SPB_MAX_VALUE_BYTES] = {0};
    for (int64_t slot = 0; slot < used; slot++) {
        const int64_t at = slot * p->rows + first;
        const spb_index *cols = p->col_idx + at;
        const char *values = (const char *)p->values + at * bytes;
        for (int64_t r = 0; r < count; r++) {
            const int64_t k = starts[r] + slot;
            *(spb_index *)either(cols[r] >= 0, out_cols, k * sizeof *cols, &no_col) = cols[r];
            memcpy(either(cols[r] >= 0, out_values, k * bytes, no_value), values + r * bytes,
                   bytes);
        }
    }
}

static void compress_tile(void *context, int64_t task, int worker) {
    ell2csr_job *job = context;
    const spb_params *p = job->p;
    const int64_t rows = p->rows, first = task * TILE, count = SPB_MIN(TILE, rows - first);
    spb_ptr starts[TILE];
    memset(starts, 0, count * sizeof *starts);
    int64_t used = 0, total = 0;
    for (; used < p->ell_width; used++) {
        const spb_index *cols = p->col_idx + used * rows + first;
        spb_ptr found = 0;
        for (int64_t r = 0; r < count; r++)
            starts[r] += cols[r] >= 0, found += cols[r] >= 0;
        if (!found)
            break;
        total += found;
    }
    if (p->size_query) {
        report_count(&job->places, task, total);
        return;
    }
    const room to = take_room(&job->places, task, worker, total, p->out_row_ptr + first + 1, count);
    if (!to.cols)
        return;
    spb_ptr end = 0;
    for (int64_t r = 0; r < count; r++) {
        const spb_ptr length = starts[r];
        starts[r] = end;
        p->out_row_ptr[first + r + 1] = (end += length) + to.first;
    }
    WITH_VALUE_BYTES((size_t)p->value_bytes, copy_slots, p, first, count, used, starts, to);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    ell2csr_job job = {.p = p};
    int workers = spb_workers(handle, p->col_idx_size * (sizeof(spb_index) + p->value_bytes));
    job.places = (placer){
        .output = {p->out_col_idx, p->out_values, p->base},
        .value_bytes = p->value_bytes,
        .capacity = p->nnz,
    };
    const int64_t tiles = (p->rows + TILE - 1) / TILE;
    const int64_t entries = run_placing(handle, &job.places, workers, tiles, compress_tile, &job);
    if (!p->size_query)
        p->out_row_ptr[0] = p->base;
    return report_size(entries, p->size_query, p->nnz);
}
