/* Gathers entries into square blocks, stored by rows and filled up with zeros. The blocks of a
 * block row have ascending columns, so finding them is a merge of its rows. */
#include "cpu/placing.h"

/* Rows and entries of one task, whose blocks are zeroed and filled while they are in L2. */
enum { TASK_WORK = 8192 };

typedef struct {
    const spb_params *p;
    int64_t tasks;
    bool failed;
    placer places;
} csr2bsr_job;

/* A task's blocks, and for each of its entries the place among their values. */
typedef struct {
    int64_t origin, count;
    int64_t *places, *cursors;
    spb_index *cols;
} found_blocks;

/* Takes the least column that any row has left, one entry a step, so that only the end branches. */
static void merge_pair(const spb_params *p, const spb_ptr *row_ptr, found_blocks *found) {
    const spb_index *col_idx = p->col_idx;
    const int64_t base = p->base, upper_end = row_ptr[1] - base, lower_end = row_ptr[2] - base;
    int64_t upper = row_ptr[0] - base, lower = upper_end, block = found->count - 1, last = -1;
    for (int64_t left = lower_end - upper; left > 0; left--) {
        const int64_t above = col_idx[upper] | -(int64_t)(upper == upper_end);
        const int64_t below =
            col_idx[lower - (lower == lower_end)] | -(int64_t)(lower == lower_end);
        const int64_t second = (uint64_t)below < (uint64_t)above;
        const int64_t col = (int64_t)SPB_MIN((uint64_t)above, (uint64_t)below) - base;
        block += col >> 1 != last;
        last = col >> 1;
        found->cols[block] = (spb_index)(last + base);
        found->places[upper + ((lower - upper) & -second) - found->origin] =
            4 * block + 2 * second + (col & 1);
        lower += second, upper += 1 - second;
    }
    found->count = block + 1;
}

/* As merge_pair, but with branches. In a regular matrix the CPU predicts them, and runs ahead. */
static void merge_regular_pair(const spb_params *p, const spb_ptr *row_ptr, found_blocks *found) {
    const int64_t base = p->base, start = row_ptr[0] - base;
    const spb_index *cols = p->col_idx + start;
    int64_t *places = found->places + (start - found->origin), block = found->count;
    spb_index *block_cols = found->cols;
    const int64_t upper_end = row_ptr[1] - row_ptr[0], lower_end = row_ptr[2] - row_ptr[0];
    for (int64_t upper = 0, lower = upper_end; upper < upper_end || lower < lower_end; block++) {
        const int64_t above = upper < upper_end ? cols[upper] : INT64_MAX;
        const int64_t below = lower < lower_end ? cols[lower] : INT64_MAX;
        const int64_t block_col = (SPB_MIN(above, below) - base) >> 1, left = 2 * block_col + base;
        block_cols[block] = (spb_index)(block_col + base);
        for (; upper < upper_end && cols[upper] - left < 2; upper++)
            places[upper] = 4 * block + (cols[upper] - left);
        for (; lower < lower_end && cols[lower] - left < 2; lower++)
            places[lower] = 4 * block + 2 + (cols[lower] - left);
    }
    found->count = block;
}

/* Whether a pair of rows looks like the pair before it, moved along the diagonal. */
SPB_INLINE bool is_regular(const spb_params *p, const spb_ptr *row_ptr) {
    const int64_t length = row_ptr[2] - row_ptr[0];
    const spb_index *cols = p->col_idx + (row_ptr[0] - p->base);
    return row_ptr - p->row_ptr >= 2 && length && row_ptr[0] - row_ptr[-2] == length &&
           cols[0] - cols[-length] == 2;
}

/* Two rows with the same columns, as a node with two unknowns gives them, need no merge. Returns
 * false, having changed nothing, for others. */
static bool pair_twins(const spb_params *p, const spb_ptr *row_ptr, found_blocks *found) {
    const int64_t base = p->base, length = row_ptr[1] - row_ptr[0];
    const spb_index *cols = p->col_idx + (row_ptr[0] - base);
    if (length != row_ptr[2] - row_ptr[1] || length == 0 || cols[0] != cols[length] ||
        memcmp(cols, cols + length, length * sizeof *cols))
        return false;
    int64_t *places = found->places + (row_ptr[0] - base - found->origin);
    spb_index *block_cols = found->cols;
    int64_t block = found->count - 1, last = -1;
    for (int64_t k = 0; k < length; k++) {
        const int64_t col = cols[k] - base;
        block += col >> 1 != last;
        last = col >> 1;
        block_cols[block] = (spb_index)(last + base);
        places[k] = 4 * block + (col & 1), places[length + k] = 4 * block + 2 + (col & 1);
    }
    found->count = block + 1;
    return true;
}

static void merge_rows(const spb_params *p, const spb_ptr *row_ptr, int64_t rows,
                       found_blocks *found) {
    const spb_index *col_idx = p->col_idx;
    const int64_t base = p->base, dim = p->block_dim;
    int64_t least = INT64_MAX;
    for (int64_t r = 0; r < rows; r++) {
        found->cursors[r] = row_ptr[r] - base;
        if (row_ptr[r] < row_ptr[r + 1])
            least = SPB_MIN(least, col_idx[row_ptr[r] - base] - base);
    }
    for (; least < INT64_MAX; found->count++) {
        const int64_t block_col = (spb_offset)least / (spb_offset)dim,
                      left = block_col * dim + base;
        found->cols[found->count] = (spb_index)(block_col + base);
        least = INT64_MAX;
        for (int64_t r = 0; r < rows; r++) {
            int64_t k = found->cursors[r], end = row_ptr[r + 1] - base;
            for (; k < end && col_idx[k] - left < dim; k++)
                found->places[k - found->origin] =
                    (found->count * dim + r) * dim + (col_idx[k] - left);
            found->cursors[r] = k;
            if (k < end)
                least = SPB_MIN(least, col_idx[k] - base);
        }
    }
}

SPB_INLINE void scatter_values(const char *values, const int64_t *places, int64_t count, char *out,
                               size_t bytes) {
    for (int64_t k = 0; k < count; k++)
        memcpy(out + places[k] * bytes, values + k * bytes, bytes);
}

static void gather_task(void *context, int64_t task, int worker) {
    csr2bsr_job *job = context;
    const spb_params *p = job->p;
    const int64_t rows = p->row_ptr_size - 1, dim = p->block_dim;
    const size_t bytes = p->value_bytes;
    const int64_t first = (share_of_rows(p->row_ptr, rows, job->tasks, task) + dim - 1) / dim;
    const int64_t last = (share_of_rows(p->row_ptr, rows, job->tasks, task + 1) + dim - 1) / dim;
    found_blocks found = {.origin = p->row_ptr[SPB_MIN(first * dim, rows)] - p->base};
    const int64_t entries = p->row_ptr[SPB_MIN(last * dim, rows)] - p->base - found.origin;
    if (!(found.places = malloc((2 * entries + SPB_MIN(dim, rows) + 1) * sizeof(int64_t)))) {
        RAISE(job->failed);
        report_count(&job->places, task, 0);
        return;
    }
    found.cols = (spb_index *)(found.places + entries), found.cursors = found.places + 2 * entries;
    for (int64_t block_row = first; block_row < last; block_row++) {
        const spb_ptr *row_ptr = p->row_ptr + block_row * dim;
        const int64_t height = SPB_MIN(dim, rows - block_row * dim);
        if (dim != 2 || height != 2)
            merge_rows(p, row_ptr, height, &found);
        else if (!pair_twins(p, row_ptr, &found))
            (is_regular(p, row_ptr) ? merge_regular_pair : merge_pair)(p, row_ptr, &found);
        if (!p->size_query)
            p->out_row_ptr[block_row + 1] = (spb_ptr)found.count;
    }
    room to = {0};
    if (p->size_query)
        report_count(&job->places, task, found.count);
    else
        to = take_room(&job->places, task, worker, found.count, p->out_row_ptr + first + 1,
                       last - first);
    if (!to.cols) {
        free(found.places);
        return;
    }
    for (int64_t block_row = first; block_row < last; block_row++)
        p->out_row_ptr[block_row + 1] += to.first;
    memcpy(to.cols, found.cols, found.count * sizeof(spb_index));
    char *out = memset(to.values, 0, found.count * dim * dim * bytes);
    WITH_VALUE_BYTES(bytes, scatter_values, (const char *)p->values + found.origin * bytes,
                     found.places, entries, out);
    free(found.places);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    const int64_t work = p->row_ptr_size + p->col_idx_size;
    csr2bsr_job job = {.p = p, .tasks = work / TASK_WORK + 1};
    if (!p->size_query)
        p->out_row_ptr[0] = p->base;
    job.places = (placer){
        .output = {p->out_col_idx, p->out_values, p->base},
        .value_bytes = (size_t)p->block_dim * p->block_dim * p->value_bytes,
        .capacity = p->blocks,
    };
    const int workers = spb_workers(handle, work * 32);
    const int64_t blocks = run_placing(handle, &job.places, workers, job.tasks, gather_task, &job);
    return report_size(job.failed ? -1 : blocks, p->size_query, p->blocks);
}
