/* Spreads square blocks, which are stored by rows, over the rows of CSR. Their zeros stay. */
#include "cpu/moving.h"

enum {
    TASKS_PER_WORKER = 8,
    /* A large output is made in pieces that stay in L1, and then sent past the cache. */
    PIECE_BYTES = 8 << 10,
    PREFETCH_BYTES = 4 << 10,
};

typedef struct {
    const spb_params *p;
    int64_t tasks;
    bool bypass;
} bsr2csr_job;

/* Block rows [first, last), to arrays that begin with their entries. */
SPB_INLINE void spread_rows(const spb_params *p, int64_t first, int64_t last,
                            spb_index *restrict cols, char *restrict out, int64_t dim,
                            size_t bytes) {
    const spb_ptr *row_ptr = p->row_ptr;
    const spb_index *block_cols = p->col_idx;
    const char *values = p->values;
    const int64_t base = p->base, origin = (row_ptr[first] - base) * dim * dim;
    spb_ptr *restrict ends = p->out_row_ptr + 1;
    for (int64_t block_row = first; block_row < last; block_row++) {
        const int64_t begin = row_ptr[block_row] - base,
                      blocks = row_ptr[block_row + 1] - base - begin;
        const int64_t start = begin * dim * dim, length = blocks * dim;
        for (int64_t r = 0; r < dim; r++)
            ends[block_row * dim + r] = (spb_ptr)(start + (r + 1) * length + base);
        for (int64_t b = 0; b < blocks; b++) {
            __builtin_prefetch(values + (start + b * dim * dim) * bytes + PREFETCH_BYTES);
            const spb_index left = (spb_index)((block_cols[begin + b] - base) * dim + base);
            for (int64_t r = 0; r < dim; r++) {
                const int64_t k = start - origin + r * length + b * dim;
                for (int64_t c = 0; c < dim; c++)
                    cols[k + c] = left + (spb_index)c;
                memcpy(out + k * bytes, values + (start + (b * dim + r) * dim) * bytes,
                       dim * bytes);
            }
        }
    }
}

SPB_INLINE void spread(const bsr2csr_job *job, int64_t first, int64_t stop, int64_t dim,
                       size_t bytes) {
    const spb_params *p = job->p;
    _Alignas(SPB_LINE) spb_index cols[PIECE_BYTES / sizeof(spb_index)];
    _Alignas(SPB_LINE) char values[PIECE_BYTES];
    const int64_t most = PIECE_BYTES / SPB_MAX(bytes, sizeof *cols) / (dim * dim);
    for (int64_t last; first < stop; first = last) {
        last = job->bypass ? first + 1 : stop;
        while (last < stop && p->row_ptr[last + 1] - p->row_ptr[first] <= most)
            last++;
        const int64_t blocks = p->row_ptr[last] - p->row_ptr[first];
        const int64_t start = (p->row_ptr[first] - p->base) * dim * dim;
        spb_index *out_cols = p->out_col_idx + start;
        char *out = (char *)p->out_values + start * bytes;
        const bool staged = job->bypass && blocks <= most;
        spread_rows(p, first, last, staged ? cols : out_cols, staged ? values : out, dim, bytes);
        if (staged) {
            copy_out(out_cols, cols, blocks * dim * dim * sizeof *cols, true);
            copy_out(out, values, blocks * dim * dim * bytes, true);
        }
    }
    bypass_fence();
}

static void spread_task(void *context, int64_t task, int worker) {
    const bsr2csr_job *job = context;
    const spb_params *p = job->p;
    const int64_t first = share_of_rows(p->row_ptr, p->row_ptr_size - 1, job->tasks, task);
    const int64_t last = share_of_rows(p->row_ptr, p->row_ptr_size - 1, job->tasks, task + 1);
    const size_t bytes = p->value_bytes;
    /* A small block's rows are each one move, where their size is known. */
    if (p->block_dim == 1)
        WITH_VALUE_BYTES(bytes, spread, job, first, last, 1);
    else if (p->block_dim == 2)
        WITH_VALUE_BYTES(bytes, spread, job, first, last, 2);
    else if (p->block_dim == 3)
        WITH_VALUE_BYTES(bytes, spread, job, first, last, 3);
    else if (p->block_dim == 4)
        WITH_VALUE_BYTES(bytes, spread, job, first, last, 4);
    else
        spread(job, first, last, p->block_dim, bytes);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    const int64_t written = p->values_size * (sizeof(spb_index) + p->value_bytes);
    int workers = spb_workers(handle, written);
    bsr2csr_job job = {p, workers == 1 ? 1 : workers * TASKS_PER_WORKER, written >= BYPASS_BYTES};
    p->out_row_ptr[0] = p->base;
    handle->run(workers, job.tasks, spread_task, &job);
    return spbench_status_success;
}
