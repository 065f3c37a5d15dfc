/* Compresses ascending row indices into row pointers. Both count from `base`. */
#include "cpu/compress.h"
#include "cpu/short_rows.h"

enum {
    /* From this mean length on, searching for each row's start costs less than reading its entries.
     */
    LONG_ROW = 256,
    /* Searches that take their steps together, so that their loads overlap. */
    SEARCHES = 16,
};

typedef struct {
    const spb_params *p;
    int64_t tasks;
} coo2csr_job;

static void compress_task(void *context, int64_t task, int worker) {
    const coo2csr_job *job = context;
    const spb_params *p = job->p;
    const int64_t pairs = p->row_idx_size - 1, end = spb_split(pairs, job->tasks, task + 1);
    const bool bypass = p->out_row_ptr_size * sizeof(spb_ptr) >= BYPASS_BYTES;
    for (int64_t k = spb_split(pairs, job->tasks, task); k < end; k += COMPRESS_PIECE) {
#if HAS_SHORT_ROWS
        const int32_t *rows = (const int32_t *)p->row_idx;
        if (sizeof(spb_ptr) == 4 && has_short_rows(rows, k, end))
            k = compress_short_rows(rows, k, end, p->base, (int32_t *)p->out_row_ptr, bypass);
#endif
        compress(p->row_idx + k, (int)SPB_MIN(COMPRESS_PIECE, end - k), k + 1, p->base,
                 p->out_row_ptr, bypass);
    }
    if (bypass)
        bypass_fence();
}

static void search_task(void *context, int64_t task, int worker) {
    const coo2csr_job *job = context;
    const spb_params *p = job->p;
    const int64_t last = spb_split(p->out_row_ptr_size, job->tasks, task + 1), base = p->base;
    const spb_index *rows = p->row_idx;
    for (int64_t row = spb_split(p->out_row_ptr_size, job->tasks, task); row < last;
         row += SEARCHES) {
        int64_t low[SEARCHES] = {0};
        for (int64_t size = p->row_idx_size, half; (half = size / 2) > 0; size -= half) {
#pragma GCC unroll 16
            for (int s = 0; s < SEARCHES; s++)
                low[s] += half & -(int64_t)(rows[low[s] + half] < row + s + base);
        }
        for (int s = 0; s < SPB_MIN(SEARCHES, last - row); s++)
            p->out_row_ptr[row + s] = (spb_ptr)(low[s] + (rows[low[s]] < row + s + base) + base);
    }
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    const int64_t nnz = p->row_idx_size, size = p->out_row_ptr_size;
    fill_pointers(p->out_row_ptr, 0, nnz ? p->row_idx[0] - p->base + 1 : size, p->base);
    if (nnz == 0)
        return spbench_status_success;
    fill_pointers(p->out_row_ptr, p->row_idx[nnz - 1] - p->base + 1, size, nnz + p->base);
    const bool searches = nnz / LONG_ROW >= size;
    int workers =
        spb_workers(handle, ((searches ? size * LONG_ROW : nnz) + size) * sizeof(spb_index));
    coo2csr_job job = {p, workers == 1 ? 1 : 4 * workers};
    handle->run(workers, job.tasks, searches ? search_task : compress_task, &job);
    return spbench_status_success;
}
