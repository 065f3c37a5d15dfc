/* Compresses ascending row indices into row pointers. Both count from `base`.
 *
 * Each entry writes its end as the start of the next row, and a row's pointer is then the running
 * maximum. No branch depends on a row's length, and old marks are smaller, so they need no
 * clearing. */
#include "cpu/moving.h"
#include "cpu/running_max.h"

enum { MARKS = 1024, GROUP = 16, LONG_RUN = 128, PREFETCH_ENTRIES = 1024 };

typedef struct {
    const spb_params *p;
    int64_t tasks;
} coo2csr_job;

/* Marks entries from k on, as long as their row is below `origin + count`. Returns the next. */
SPB_INLINE int64_t mark(const spb_params *p, spb_ptr *restrict marks, int64_t origin, int64_t count,
                        int64_t k, int64_t end) {
    const spb_index *rows = p->row_idx;
    const int64_t base = p->base;
    for (; k + GROUP <= end && rows[k + GROUP - 1] - origin < count; k += GROUP) {
        __builtin_prefetch(rows + k + PREFETCH_ENTRIES);
        while (k + LONG_RUN + GROUP <= end && rows[k + LONG_RUN + GROUP - 1] == rows[k])
            k += LONG_RUN;
#pragma GCC unroll 16
        for (int g = 0; g < GROUP; g++)
            marks[rows[k + g] - origin] = (spb_ptr)(k + g + 1 + base);
    }
    for (; k < end && rows[k] - origin < count; k++)
        marks[rows[k] - origin] = (spb_ptr)(k + 1 + base);
    return k;
}

SPB_INLINE void write_pointers(spb_ptr *out, spb_ptr *marks, int count, spb_ptr least,
                               bool bypass) {
#if HAS_RUNNING_MAX
    if (sizeof(spb_ptr) == 4) {
        if (bypass && count == MARKS) {
            running_max((int32_t *)out, (int32_t *)marks, count, (int32_t)least, true);
        } else {
            running_max((int32_t *)marks, (int32_t *)marks, count, (int32_t)least, false);
            memcpy(out, marks, count * sizeof *out);
        }
        return;
    }
#endif
    for (int k = 0; k < count; k++)
        marks[k] = least = SPB_MAX(least, marks[k]);
    copy_out(out, marks, count * sizeof *out, bypass);
}

/* A task writes the pointers after the row before its entries, up to that of its last entry. */
static void compress_task(void *context, int64_t task, int worker) {
    const coo2csr_job *job = context;
    const spb_params *p = job->p;
    int64_t k = spb_split(p->row_idx_size, job->tasks, task);
    const int64_t end = spb_split(p->row_idx_size, job->tasks, task + 1);
    const int64_t stop =
        task + 1 == job->tasks ? p->out_row_ptr_size : p->row_idx[end - 1] - p->base + 1;
    const bool bypass =
        p->out_row_ptr_size * sizeof(spb_ptr) + p->row_idx_size * sizeof(spb_index) >= BYPASS_BYTES;
    _Alignas(SPB_LINE) spb_ptr marks[MARKS] = {0};
    for (int64_t row = k ? p->row_idx[k - 1] - p->base + 1 : 0, count; row < stop; row += count) {
        spb_ptr *out = p->out_row_ptr + row, least = (spb_ptr)(k + p->base);
        count = SPB_MIN(stop - row, MARKS - (int64_t)((uintptr_t)out % SPB_LINE / sizeof *out));
        k = mark(p, marks, row + p->base - 1, count, k, end);
        write_pointers(out, marks, (int)count, least, bypass);
    }
    if (bypass)
        bypass_fence();
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    int workers = spb_workers(handle, p->row_idx_size * sizeof(spb_index));
    coo2csr_job job = {p, workers == 1 ? 1 : 4 * workers};
    handle->run(workers, job.tasks, compress_task, &job);
    return spbench_status_success;
}
