/* Spreads square blocks, which are stored by rows, over the rows of CSR. Their zeros stay. */
#include "cpu/moving.h"

enum { TASKS_PER_WORKER = 8 };

typedef struct {
    const spb_params *p;
    int64_t tasks;
} bsr2csr_job;

SPB_INLINE void spread(const spb_params *p, int64_t first, int64_t last, int64_t dim,
                       size_t bytes) {
    const spb_ptr *row_ptr = p->row_ptr;
    const spb_index *block_cols = p->col_idx;
    const char *values = p->values;
    const int64_t base = p->base;
    spb_ptr *restrict ends = p->out_row_ptr + 1;
    spb_index *restrict cols = p->out_col_idx;
    char *restrict out = p->out_values;
    for (int64_t block_row = first; block_row < last; block_row++) {
        const int64_t begin = row_ptr[block_row] - base,
                      blocks = row_ptr[block_row + 1] - base - begin;
        const int64_t start = begin * dim * dim, length = blocks * dim;
        for (int64_t r = 0; r < dim; r++)
            ends[block_row * dim + r] = (spb_ptr)(start + (r + 1) * length + base);
        for (int64_t b = 0; b < blocks; b++) {
            const spb_index left = (spb_index)((block_cols[begin + b] - base) * dim + base);
            for (int64_t r = 0; r < dim; r++) {
                const int64_t k = start + r * length + b * dim;
                for (int64_t c = 0; c < dim; c++)
                    cols[k + c] = left + (spb_index)c;
                memcpy(out + k * bytes, values + (start + (b * dim + r) * dim) * bytes,
                       dim * bytes);
            }
        }
    }
}

static void spread_task(void *context, int64_t task, int worker) {
    const bsr2csr_job *job = context;
    const spb_params *p = job->p;
    const int64_t first = share_of_rows(p->row_ptr, p->row_ptr_size - 1, job->tasks, task);
    const int64_t last = share_of_rows(p->row_ptr, p->row_ptr_size - 1, job->tasks, task + 1);
    const size_t bytes = p->value_bytes;
    /* A small block's rows are each one move, where their size is known. */
    if (p->block_dim == 1)
        WITH_VALUE_BYTES(bytes, spread, p, first, last, 1);
    else if (p->block_dim == 2)
        WITH_VALUE_BYTES(bytes, spread, p, first, last, 2);
    else if (p->block_dim == 3)
        WITH_VALUE_BYTES(bytes, spread, p, first, last, 3);
    else if (p->block_dim == 4)
        WITH_VALUE_BYTES(bytes, spread, p, first, last, 4);
    else
        spread(p, first, last, p->block_dim, bytes);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    int workers = spb_workers(handle, p->values_size * (sizeof(spb_index) + p->value_bytes));
    bsr2csr_job job = {p, workers == 1 ? 1 : workers * TASKS_PER_WORKER};
    p->out_row_ptr[0] = p->base;
    handle->run(workers, job.tasks, spread_task, &job);
    return spbench_status_success;
}
