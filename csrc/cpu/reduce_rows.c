/* Reduces each row of a CSR matrix to result[row], and sets present[row] where it has entries. */
#include "cpu/fold.h"

enum {
    /* A short row is read this many entries at a time, with those past its end masked out: a
     * loop over single entries would mispredict its exit once a row. */
    GROUP = SPB_INTEGER && SPB_FIELD_BYTES < 4 ? 16 : 8,
    SHORT_ROW = 32 * GROUP,
    /* A row this long is shared among all threads. */
    GIANT_ROW = 1 << 18,
    /* Rows whose pointers are widened at once, so that one kernel serves both widths. */
    TILE = 256,
    TASKS_PER_WORKER = 8,
};

/* The position of a lane, as wide as a value, so that the mask needs no conversion. */
typedef __typeof__(__builtin_choose_expr(
    SPB_FIELD_BYTES == 1, (int8_t)0,
    __builtin_choose_expr(SPB_FIELD_BYTES == 2, (int16_t)0,
                          __builtin_choose_expr(SPB_FIELD_BYTES == 4, 0, (int64_t)0)))) lane_t;

/* With `overread`, whole groups are loaded: the caller knows that they lie inside the array. */
SPB_INLINE spb_value fold_short(const spb_params *p, const char *values, int64_t row, int64_t k,
                                int64_t end, bool overread) {
    static const lane_t position[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const spb_value none = identity(p);
    LANES_OF(GROUP) lanes;
    for (int l = 0; l < GROUP; l++)
        SET_LANE(lanes, l, none);
    for (; end - k > GROUP; k += GROUP) {
        __builtin_prefetch(values + k * SOURCE_BYTES(p) + PREFETCH_BYTES);
#pragma omp simd
        for (int l = 0; l < GROUP; l++)
            ADD_TO_LANE(p, lanes, l, read_entry(p, values, k + l, row));
    }
    __builtin_prefetch(values + k * SOURCE_BYTES(p) + PREFETCH_BYTES);
    lane_t left = (lane_t)(end - k);
#pragma omp simd
    for (int l = 0; l < GROUP; l++) {
        spb_value entry = overread || l < left ? read_entry(p, values, k + l, row) : none;
        ADD_TO_LANE(p, lanes, l, position[l] < left ? entry : none);
    }
    return MERGE_LANES(p, lanes, GROUP);
}

typedef struct {
    const spb_handle *handle;
    const spb_params *p;
    int64_t tasks;
} rows_job;

SPB_INLINE int64_t row_start(const spb_params *p, int64_t row) {
    return spb_index_at(p->row_ptr, p->ptr_bytes, row) - p->base;
}

/* Tasks get equal shares of entries and rows together, since an empty row costs too. */
static int64_t first_row(const spb_params *p, int64_t tasks, int64_t task) {
    int64_t low = 0, high = p->result_size;
    int64_t work = spb_split(p->values_size + p->result_size, tasks, task);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (row_start(p, middle) + middle < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static __attribute__((noinline)) void reduce_odd_row(const rows_job *job, int64_t row,
                                                     int64_t begin, int64_t end) {
    const spb_params *p = job->p;
    if (end - begin <= SHORT_ROW)
        write_value(p, p->result, row, fold_short(p, p->values, row, begin, end, false));
    else if (end - begin < GIANT_ROW)
        write_value(p, p->result, row, fold_range(job->handle, 1, p, begin, end));
}

static void reduce_task(void *context, int64_t task, int worker) {
    const rows_job *job = context;
    const spb_params *p = job->p;
    const char *values = p->values;
    void *result = p->result;
    const int64_t last = first_row(p, job->tasks, task + 1), safe = p->values_capacity - GROUP;
    for (int64_t row = first_row(p, job->tasks, task); row < last; row += TILE) {
        int64_t start[TILE + 1], count = SPB_MIN(TILE, last - row);
        for (int64_t r = 0; r <= count; r++)
            start[r] = row_start(p, row + r);
        uint8_t *restrict present = p->present + row;
        for (int64_t r = 0; r < count; r++)
            present[r] = start[r + 1] != start[r];
        for (int64_t r = 0; r < count; r++) {
            int64_t begin = start[r], end = start[r + 1];
            if (is_any(p))
                write_value(p, result, row + r,
                            begin < p->values_size ? read_source(p, values, begin, 0, 0)
                                                   : identity(p));
            else if (__builtin_expect(end - begin <= SHORT_ROW && end <= safe, 1))
                /* A map must never see an entry with the position of another. */
                write_value(p, result, row + r,
                            fold_short(p, values, row + r, begin, end, !has_positions(p)));
            else
                reduce_odd_row(job, row + r, begin, end);
        }
    }
}

/* Every giant row holds an entry whose number is a multiple of GIANT_ROW. */
static void reduce_giant_rows(const spb_handle *handle, const spb_params *p) {
    for (int64_t k = 0; k < p->values_size;) {
        int64_t row = spb_lower_bound(p->row_ptr, p->ptr_bytes, p->row_ptr_size, k + p->base + 1);
        int64_t begin = row_start(p, row - 1), end = row_start(p, row);
        if (end - begin >= GIANT_ROW) {
            int workers = spb_workers(handle, (end - begin) * SOURCE_BYTES(p));
            write_value(p, p->result, row - 1, fold_range(handle, workers, p, begin, end));
        }
        k = (end + GIANT_ROW - 1) / GIANT_ROW * GIANT_ROW;
    }
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    int workers = spb_workers(handle, p->values_size * SOURCE_BYTES(p) + p->result_size * 32);
    rows_job job = {handle, p, workers == 1 ? 1 : workers * TASKS_PER_WORKER};
    handle->run(workers, job.tasks, reduce_task, &job);
    reduce_giant_rows(handle, p);
    return spbench_status_success;
}
