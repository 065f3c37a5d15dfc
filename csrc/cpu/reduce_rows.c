/* Reduces each row of a CSR matrix to result[row], and sets present[row] where it has entries. */
#include "cpu/fold.h"

enum {
    /* A short row is read this many entries at a time, with those past its end masked out: a
     * loop over single entries would mispredict its exit once a row. */
    GROUP = SPB_INTEGER && SPB_FIELD_BYTES < 4 ? 16 : 8,
    HALF = GROUP / 2,
    SHORT_ROW = 32 * GROUP,
    /* A row this long is shared among all threads. */
    GIANT_ROW = 1 << 18,
    /* Rows whose pointers are widened at once, so that one kernel serves both widths. */
    TILE = 256,
    /* Rows whose lanes are merged together, so that every step of that fills whole vectors. */
    BATCH = SPB_FIELD_BYTES < 4 ? 64 : 16,
    TASKS_PER_WORKER = 8,
};

/* The position of a lane, as wide as a value, so that the mask needs no conversion. */
typedef __typeof__(__builtin_choose_expr(
    SPB_FIELD_BYTES == 1, (int8_t)0,
    __builtin_choose_expr(SPB_FIELD_BYTES == 2, (int16_t)0,
                          __builtin_choose_expr(SPB_FIELD_BYTES == 4, 0, (int64_t)0)))) lane_t;

typedef LANES_OF(BATCH *HALF) batch_lanes;

/* Folds entries [k, end) into HALF lanes, for the batch's row r: first `head` of them, and then
 * whole groups. With `overread` the head is loaded as a whole group too, which the caller knows to
 * lie inside the array. */
SPB_INLINE void fold_short(const spb_params *p, const char *values, int64_t row, int64_t k,
                           int64_t head, int64_t end, bool overread, batch_lanes *batch,
                           int64_t r) {
    static const lane_t position[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const spb_value none = identity(p);
    const lane_t length = (lane_t)head;
    LANES_OF(GROUP) lanes;
    __builtin_prefetch(values + k * SOURCE_BYTES(p) + PREFETCH_BYTES);
#pragma omp simd
    for (int l = 0; l < GROUP; l++) {
        spb_value entry = overread || l < length ? read_entry(p, values, k + l, row) : none;
        SET_LANE(lanes, l, combine(p, none, position[l] < length ? entry : none));
    }
    for (k += head; k < end; k += GROUP) {
        spb_prefetch_stream(values + k * SOURCE_BYTES(p) + PREFETCH_BYTES);
#pragma omp simd
        for (int l = 0; l < GROUP; l++)
            ADD_TO_LANE(p, lanes, l, read_entry(p, values, k + l, row));
    }
#pragma omp simd
    for (int l = 0; l < HALF; l++)
        SET_LANE(*batch, r * HALF + l, combine(p, LANE(lanes, l), LANE(lanes, l + HALF)));
}

/* Neighbours are merged until lane r holds all of row r. */
SPB_INLINE void merge_batch(const spb_params *p, batch_lanes *batch) {
    for (int count = BATCH * HALF / 2; count >= BATCH; count /= 2)
        for (int k = 0; k < count; k += BATCH) {
#pragma omp simd
            for (int l = k; l < k + BATCH; l++)
                SET_LANE(*batch, l, combine(p, LANE(*batch, 2 * l), LANE(*batch, 2 * l + 1)));
        }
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

/* A row that is long, or near the end of the array. A giant one is left for later. */
static __attribute__((noinline)) void fold_odd_row(const rows_job *job, int64_t row, int64_t begin,
                                                   int64_t end, batch_lanes *batch, int64_t r) {
    const spb_params *p = job->p;
    const int64_t length = end - begin <= SHORT_ROW ? end - begin : 0;
    fold_short(p, p->values, row, begin, length % GROUP, begin + length, false, batch, r);
    if (end - begin > SHORT_ROW && end - begin < GIANT_ROW)
        SET_LANE(*batch, r * HALF, fold_range(job->handle, 1, p, begin, end));
}

/* With `one_group`, no row has more, and so nothing depends on a row's length but its mask. */
SPB_INLINE void reduce_batch(const rows_job *job, int64_t row, const int64_t *start, int64_t count,
                             bool one_group) {
    const spb_params *p = job->p;
    const char *values = p->values;
    const int64_t safe = p->values_capacity - GROUP;
    /* A map must never see an entry with the position of another. */
    const bool overread = !has_positions(p);
    _Alignas(SPB_LINE) batch_lanes batch;
    if (one_group && count == BATCH && start[BATCH] <= safe) {
#pragma GCC unroll 4
        for (int64_t r = 0; r < BATCH; r++)
            fold_short(p, values, row + r, start[r], start[r + 1] - start[r], start[r + 1],
                       overread, &batch, r);
    } else {
        for (int64_t r = 0; r < count; r++) {
            const uint64_t length = start[r + 1] - start[r];
            if (__builtin_expect(length <= SHORT_ROW && start[r + 1] <= safe, 1))
                fold_short(p, values, row + r, start[r], length % GROUP, start[r + 1], overread,
                           &batch, r);
            else
                fold_odd_row(job, row + r, start[r], start[r + 1], &batch, r);
        }
        for (int64_t l = count * HALF; l < BATCH * HALF; l++)
            SET_LANE(batch, l, identity(p));
    }
    merge_batch(p, &batch);
    void *result = p->result;
    if (count == BATCH) /* a known count makes this a few vector stores */
        for (int64_t r = 0; r < BATCH; r++)
            write_value(p, result, row + r, LANE(batch, r));
    else
        for (int64_t r = 0; r < count; r++)
            write_value(p, result, row + r, LANE(batch, r));
}

static void reduce_task(void *context, int64_t task, int worker) {
    const rows_job *job = context;
    const spb_params *p = job->p;
    const int64_t last = first_row(p, job->tasks, task + 1);
    for (int64_t row = first_row(p, job->tasks, task); row < last; row += TILE) {
        int64_t start[TILE + 1], count = SPB_MIN(TILE, last - row);
        for (int64_t r = 0; r <= count; r++)
            start[r] = row_start(p, row + r);
        uint8_t *restrict present = p->present + row;
        int64_t room = 0; /* negative if a row has more than a group */
        for (int64_t r = 0; r < count; r++) {
            present[r] = start[r + 1] != start[r];
            room |= GROUP - (start[r + 1] - start[r]);
        }
        for (int64_t r = 0; is_any(p) && r < count; r++)
            write_value(p, p->result, row + r,
                        start[r] < p->values_size ? read_source(p, p->values, start[r], 0, 0)
                                                  : identity(p));
        for (int64_t r = 0; !is_any(p) && r < count; r += BATCH)
            reduce_batch(job, row + r, start + r, SPB_MIN(BATCH, count - r), room >= 0);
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
