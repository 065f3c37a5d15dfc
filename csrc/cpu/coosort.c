/* Sorts tuples stably by row and then column, and gives the place in the input of each. */
#include "cpu/sorting.h"

/* Tuples that are checked and then copied while they are in L1. */
enum { TILE = 1024 };

typedef struct {
    const spb_params *p;
    int64_t parts;
    spb_ptr *places;
    bool unsorted;
} coosort_job;

static void copy_if_sorted(void *context, int64_t part, int worker) {
    coosort_job *job = context;
    const spb_params *p = job->p;
    const spb_index *rows = p->row_idx, *cols = p->col_idx;
    const int64_t stop = spb_split(p->row_idx_size, job->parts, part + 1);
    const bool bypass = p->row_idx_size * 3 * sizeof(spb_index) >= BYPASS_BYTES;
    for (int64_t begin = spb_split(p->row_idx_size, job->parts, part), end; begin < stop;
         begin = end) {
        end = SPB_MIN((begin / TILE + 1) * TILE, stop);
        spb_index disorder = 0;
        for (int64_t k = SPB_MAX(begin, 1); k < end; k++)
            disorder |=
                (rows[k] < rows[k - 1]) | ((rows[k] == rows[k - 1]) & (cols[k] < cols[k - 1]));
        if (disorder || RAISED(job->unsorted)) {
            RAISE(job->unsorted);
            break;
        }
        spb_ptr places[TILE];
        for (int k = 0; k < end - begin; k++)
            places[k] = (spb_ptr)begin + k;
        copy_out(p->out_row_idx + begin, rows + begin, (end - begin) * sizeof *rows, bypass);
        copy_out(p->out_col_idx + begin, cols + begin, (end - begin) * sizeof *cols, bypass);
        copy_out(p->out_permutation + begin, places, (end - begin) * sizeof *places, bypass);
    }
    bypass_fence();
}

static void number_tuples(void *context, int64_t part, int worker) {
    const coosort_job *job = context;
    spb_ptr *places = job->places,
            end = (spb_ptr)spb_split(job->p->row_idx_size, job->parts, part + 1);
    for (spb_ptr k = (spb_ptr)spb_split(job->p->row_idx_size, job->parts, part); k < end; k++)
        places[k] = k;
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    coosort_job state = {.p = p,
                         .parts = spb_workers(handle, p->row_idx_size * 3 * sizeof(spb_index))};
    handle->run(state.parts, state.parts, copy_if_sorted, &state);
    if (!state.unsorted)
        return spbench_status_success;
    if (!(state.places = allocate(p->row_idx_size * sizeof(spb_ptr))))
        return spbench_status_memory_error;
    handle->run(state.parts, state.parts, number_tuples, &state);
    const spb_build job = {
        .rows = p->row_idx,
        .cols = p->col_idx,
        .values = state.places,
        .count = p->row_idx_size,
        .n_rows = p->rows,
        .n_cols = p->cols,
        .base = p->base,
        .row_idx = p->out_row_idx,
        .col_idx = p->out_col_idx,
        .result = p->out_permutation,
    };
    spbench_status status = sort_moving(handle, job, sizeof(spb_ptr));
    free(state.places);
    return status;
}
