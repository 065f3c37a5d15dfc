/* Compresses ascending row indices into row pointers. Both count from `base`. */
#include "cpu/compress.h"

typedef struct {
    const spb_params *p;
    int64_t tasks;
} coo2csr_job;

static void compress_task(void *context, int64_t task, int worker) {
    const coo2csr_job *job = context;
    const spb_params *p = job->p;
    const int64_t pairs = p->row_idx_size - 1, end = spb_split(pairs, job->tasks, task + 1);
    const bool bypass = p->out_row_ptr_size * sizeof(spb_ptr) >= BYPASS_BYTES;
    for (int64_t k = spb_split(pairs, job->tasks, task); k < end; k += COMPRESS_PIECE)
        compress(p->row_idx + k, (int)SPB_MIN(COMPRESS_PIECE, end - k), k + 1, p->base,
                 p->out_row_ptr, bypass);
    if (bypass)
        bypass_fence();
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    const int64_t nnz = p->row_idx_size, size = p->out_row_ptr_size;
    fill_pointers(p->out_row_ptr, 0, nnz ? p->row_idx[0] - p->base + 1 : size, p->base);
    if (nnz == 0)
        return spbench_status_success;
    fill_pointers(p->out_row_ptr, p->row_idx[nnz - 1] - p->base + 1, size, nnz + p->base);
    int workers = spb_workers(handle, p->row_idx_size * sizeof(spb_index) +
                                          p->out_row_ptr_size * sizeof(spb_ptr));
    coo2csr_job job = {p, workers == 1 ? 1 : 4 * workers};
    handle->run(workers, job.tasks, compress_task, &job);
    return spbench_status_success;
}
