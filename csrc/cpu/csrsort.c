/* Sorts the columns of each row stably, and gives the place in the input of each. */
#include "cpu/network.h"
#include "cpu/ranks.h"
#include "cpu/sort/radix.h"
#include "cpu/sorting.h"

enum {
    /* Up to here, comparing every column with every other beats a sort, since nothing branches. */
    RANKED_ROW = 128,
    /* A longer row does not sort in cache, and goes to build's sort with all threads. */
    GIANT_ROW = 1 << 16,
    /* Rows that are simply copied if none has two entries. */
    TILE = 64,
    TASKS_PER_WORKER = 8,
};

typedef struct {
    const spb_params *p;
    int64_t tasks;
    int col_bits;
    bool giants, failed;
} csrsort_job;

/* An entry's place in its row is the number of smaller columns. It reads up to RANK_LANES past the
 * row, if that is `safe`. Returns false if a column repeats, which leaves a place unfilled. */
SPB_INLINE bool rank_row(const spb_params *p, int64_t begin, int length, bool safe) {
    const spb_index *cols = p->col_idx + begin;
    spb_index *restrict sorted = p->out_col_idx + begin;
    spb_ptr *restrict places = p->out_permutation + begin;
    spb_index sum_of_ranks = 0;
    for (int first = 0; first < length; first += RANK_LANES) {
        const int count = SPB_MIN(RANK_LANES, length - first);
        spb_index padded[RANK_LANES] = {0};
        const spb_index *from =
            safe ? cols + first : memcpy(padded, cols + first, count * sizeof *cols);
        spb_index ranks[RANK_LANES];
        rank_keys(from, cols, length, ranks);
        for (int l = 0; l < count; l++) {
            const spb_index rank = ranks[l];
            sorted[rank] = cols[first + l], places[rank] = (spb_ptr)(begin + first + l);
            sum_of_ranks += rank;
        }
    }
    return sum_of_ranks == length * (length - 1) / 2;
}

/* For the rare short row in which a column repeats. */
static __attribute__((noinline)) void insert_row(const spb_params *p, int64_t begin, int length) {
    spb_index *sorted = p->out_col_idx + begin;
    spb_ptr *places = p->out_permutation + begin;
    for (int k = 0; k < length; k++) {
        const spb_index col = p->col_idx[begin + k];
        int at = k;
        for (; at > 0 && sorted[at - 1] > col; at--)
            sorted[at] = sorted[at - 1], places[at] = places[at - 1];
        sorted[at] = col, places[at] = (spb_ptr)(begin + k);
    }
}

static void radix_row(const csrsort_job *job, int64_t begin, int64_t length, uint64_t *scratch) {
    const spb_params *p = job->p;
    const spb_index *restrict cols = p->col_idx + begin;
    spb_index *restrict sorted = p->out_col_idx + begin;
    spb_ptr *restrict places = p->out_permutation + begin;
    const int shift = bit_length(length - 1);
    for (int64_t k = 0; k < length; k++)
        scratch[k] = (uint64_t)cols[k] << shift | k;
    bool clustered = true; /* a row is too short to win back a wrong guess */
    const uint64_t *items =
        sort_items(scratch, scratch + length, length, shift, shift + job->col_bits, &clustered);
    for (int64_t k = 0; k < length; k++) {
        sorted[k] = (spb_index)(items[k] >> shift);
        places[k] = (spb_ptr)(begin + (items[k] & (((uint64_t)1 << shift) - 1)));
    }
}

SPB_INLINE bool is_giant(const csrsort_job *job, int64_t length) {
    return length > RANKED_ROW && (length > GIANT_ROW || job->col_bits + bit_length(length) > 63);
}

SPB_INLINE void sort_row(csrsort_job *job, int64_t row, uint64_t **scratch) {
    const spb_params *p = job->p;
    const int64_t begin = p->row_ptr[row] - p->base, length = p->row_ptr[row + 1] - p->row_ptr[row];
    const size_t scratch_bytes = 2 * SPB_MIN(GIANT_ROW, p->col_idx_size) * sizeof **scratch;
    if (__builtin_expect(length <= RANKED_ROW, 1)) {
        const bool distinct = __builtin_expect(begin + length + RANK_LANES <= p->col_idx_size, 1)
                                  ? rank_row(p, begin, (int)length, true)
                                  : rank_row(p, begin, (int)length, false);
        if (!distinct)
            insert_row(p, begin, (int)length);
    } else if (is_giant(job, length)) {
        RAISE(job->giants);
    } else if (*scratch || (*scratch = malloc(scratch_bytes))) {
        radix_row(job, begin, length, *scratch);
    } else {
        RAISE(job->failed);
    }
}

static void sort_rows(void *context, int64_t task, int worker) {
    csrsort_job *job = context;
    const spb_params *p = job->p;
    const spb_ptr *row_ptr = p->row_ptr;
    const int64_t last = share_of_rows(row_ptr, p->row_ptr_size - 1, job->tasks, task + 1);
    const spb_index *cols = p->col_idx;
    spb_index *sorted = p->out_col_idx;
    spb_ptr *places = p->out_permutation;
    /* The network's excess is overwritten by later rows, which must be this task's own. */
    const int64_t base = p->base,
                  last_networked = HAS_NETWORK && job->col_bits <= NETWORK_COLUMN_BITS
                                       ? row_ptr[last] - base - NETWORK_LANES
                                       : -1;
    uint64_t *scratch = NULL;
    for (int64_t row = share_of_rows(row_ptr, p->row_ptr_size - 1, job->tasks, task), stop;
         row < last; row = stop) {
        stop = SPB_MIN(row + TILE, last);
        const int64_t begin = row_ptr[row] - base, end = row_ptr[stop] - base;
        spb_ptr longest = 0;
        for (int64_t r = row; r < stop; r++)
            longest = SPB_MAX(longest, row_ptr[r + 1] - row_ptr[r]);
        if (longest <= 1) {
            for (int64_t k = begin; k < end; k++)
                sorted[k] = cols[k], places[k] = (spb_ptr)k;
            continue;
        }
        for (; row < stop; row++) {
            const int64_t k = row_ptr[row] - base, length = row_ptr[row + 1] - row_ptr[row];
            if (length <= NETWORK_LANES && k <= last_networked)
                sort_by_network(cols + k, (int)length, (int)k, sorted + k, places + k);
            else
                sort_row(job, row, &scratch);
        }
    }
    free(scratch);
}

/* As the tuples of a matrix of one row. */
static spbench_status sort_giant(const spb_handle *handle, const spb_params *p, int64_t begin,
                                 int64_t length) {
    const size_t indices = whole_lines(length * sizeof(spb_index));
    char *space = allocate(2 * indices + length * sizeof(spb_ptr));
    if (!space)
        return spbench_status_memory_error;
    spb_index *rows = (spb_index *)space;
    spb_ptr *places = p->out_permutation + begin, row_ptr[2];
    for (int64_t k = 0; k < length; k++)
        rows[k] = p->base, places[k] = (spb_ptr)(begin + k);
    const spb_build job = {
        .rows = rows,
        .cols = p->col_idx + begin,
        .values = places,
        .count = length,
        .n_rows = 1,
        .n_cols = p->cols,
        .base = p->base,
        .row_ptr = row_ptr,
        .col_idx = space + indices,
        .result = space + 2 * indices,
    };
    spbench_status status = sort_moving(handle, job, sizeof(spb_ptr));
    if (!status) {
        memcpy(p->out_col_idx + begin, job.col_idx, length * sizeof(spb_index));
        memcpy(places, job.result, length * sizeof(spb_ptr));
    }
    free(space);
    return status;
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    int workers = spb_workers(handle, p->col_idx_size * 32 + p->row_ptr_size * sizeof(spb_ptr));
    csrsort_job job = {p, workers == 1 ? 1 : workers * TASKS_PER_WORKER, bit_length(p->cols), false,
                       false};
    handle->run(workers, job.tasks, sort_rows, &job);
    spbench_status status = job.failed ? spbench_status_memory_error : spbench_status_success;
    for (int64_t row = 0; job.giants && !status && row < p->row_ptr_size - 1; row++) {
        int64_t length = p->row_ptr[row + 1] - p->row_ptr[row];
        if (is_giant(&job, length))
            status = sort_giant(handle, p, p->row_ptr[row] - p->base, length);
    }
    return status;
}
