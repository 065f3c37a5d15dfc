/* Expands row pointers into one row index for each entry. Both count from `base`.
 * Threads split the entries, not the rows. */
#include "cpu/expand.h"
#include "cpu/running_max.h"

enum {
    PER_LINE = SPB_LINE / sizeof(spb_index),
    /* A large output is made in pieces that stay in L1, and then sent past the cache. */
    PIECE = 1024 / sizeof(spb_index),
    PREFETCH_ROWS = 1024,
};

SPB_INLINE pointers input(const spb_params *p) {
    return (pointers){p->row_ptr, p->row_ptr_size - 1, p->out_row_idx_size, p->base};
}

#if HAS_RUNNING_MAX
/* Each row writes its number at its first entry, and an entry's row is then the running maximum:
 * one narrow store for each row, and no branch on its length. Old marks are smaller, so they need
 * no clearing. It stops short of `end`, and returns where. `*from` is as `row` in expand. */
static int64_t expand_by_marks(const spb_params *p, int64_t *from, int64_t k, int64_t end) {
    enum { MARKS = 1024, ROWS = 8 };
    _Alignas(SPB_LINE) int32_t marks[MARKS] = {0};
    const spb_ptr *row_ptr = p->row_ptr;
    const int64_t base = p->base;
    int64_t row = *from;
    for (; k + MARKS <= end; k += MARKS) {
        const int64_t first = row, origin = k + base;
        for (; row + ROWS < p->row_ptr_size && row_ptr[row + ROWS] - origin < MARKS; row += ROWS) {
            __builtin_prefetch(row_ptr + row + PREFETCH_ROWS);
            int64_t at[ROWS];
#pragma GCC unroll 8
            for (int r = 0; r < ROWS; r++) {
                at[r] = row_ptr[row + r + 1];
                __asm__("" : "+r"(at[r])); /* all loads before any store, and no vector */
            }
#pragma GCC unroll 8
            for (int r = 0; r < ROWS; r++)
                marks[at[r] - origin] = (int32_t)(row + base + r + 1);
        }
        for (int64_t at; (at = row_ptr[row + 1] - origin) < MARKS;)
            marks[at] = (int32_t)(++row + base);
        running_max((int32_t *)p->out_row_idx + k, marks, MARKS, (int32_t)(first + base), true);
    }
    *from = row;
    return k;
}
#endif

typedef struct {
    const spb_params *p;
    int64_t tasks;
} csr2coo_job;

static void expand_task(void *context, int64_t task, int worker) {
    const csr2coo_job *job = context;
    const spb_params *p = job->p;
    int64_t k = spb_split(p->out_row_idx_size, job->tasks, task);
    int64_t end = spb_split(p->out_row_idx_size, job->tasks, task + 1);
    int64_t row = row_holding(input(p), k);
    if (p->out_row_idx_size * sizeof(spb_index) >= BYPASS_BYTES) {
        int64_t aligned = k + bytes_to_line(p->out_row_idx + k) / sizeof(spb_index);
        row = expand_within(input(p), row, k, aligned, p->out_row_idx);
        k = aligned;
#if HAS_RUNNING_MAX
        if (sizeof(spb_index) == 4)
            k = expand_by_marks(p, &row, k, end);
#endif
        for (; k + PIECE <= end; k += PIECE) {
            _Alignas(SPB_LINE) spb_index piece[PIECE + MAX_WIDTH];
            int64_t from = row;
            row = expand(input(p), row, k, k + PIECE, piece);
            for (; from < row; from += SPB_LINE / sizeof(spb_ptr))
                __builtin_prefetch(p->row_ptr + from + PREFETCH_ROWS);
            for (int at = 0; at < PIECE; at += PER_LINE)
                bypass_line(p->out_row_idx + k + at, piece + at);
        }
        bypass_fence();
    }
    expand_within(input(p), row, k, end, p->out_row_idx);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    if (p->out_row_idx_size == 0)
        return spbench_status_success;
    int workers = spb_workers(handle, p->out_row_idx_size * sizeof(spb_index));
    /* Equal numbers of entries can differ much in rows, so a worker gets several tasks. */
    csr2coo_job job = {p, workers == 1 ? 1 : 4 * workers};
    handle->run(workers, job.tasks, expand_task, &job);
    return spbench_status_success;
}
