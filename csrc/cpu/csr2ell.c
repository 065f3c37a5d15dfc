/* Pads each row to ell_width slots. Slot s of row r is element s * rows + r, and one with no entry
 * has the column -1 and the value 0. */
#include "cpu/moving.h"

/* Rows whose entries stay in cache while each slot of theirs is written as one run. */
enum { TILE = 512, LARGEST_VALUE = 16 };
/* A tile with fewer entries than one in so many slots is padded whole, and then takes them. */
enum { SPARSE = 6 };

/* Both ways of padding return whether every row fitted. */
SPB_INLINE bool pad_then_place(const spb_params *p, int64_t first, int64_t count, size_t bytes) {
    const int64_t rows = p->row_ptr_size - 1, base = p->base, width = p->ell_width;
    const spb_ptr *row_ptr = p->row_ptr + first;
    const spb_index *col_idx = p->col_idx;
    const char *values = p->values;
    int16_t live[TILE];
    int64_t left = 0;
    for (int64_t r = 0; r < count; r++) {
        live[left] = (int16_t)r;
        left += row_ptr[r + 1] > row_ptr[r];
    }
    for (int64_t slot = 0; slot < width; slot++) {
        const int64_t at = slot * rows + first, had = left;
        spb_index *cols = memset(p->out_col_idx + at, -1, count * sizeof *cols);
        char *slots = memset((char *)p->out_values + at * bytes, 0, count * bytes);
        left = 0;
        for (int64_t n = 0; n < had; n++) {
            const int64_t r = live[n], k = row_ptr[r] - base + slot;
            cols[r] = col_idx[k];
            memcpy(slots + r * bytes, values + k * bytes, bytes);
            live[left] = (int16_t)r;
            left += k + 1 < row_ptr[r + 1] - base;
        }
    }
    return left == 0;
}

SPB_INLINE bool pad_tile(const spb_params *p, int64_t first, size_t bytes) {
    static const char zero[LARGEST_VALUE];
    static const spb_index none = -1;
    const int64_t rows = p->row_ptr_size - 1, count = SPB_MIN(TILE, rows - first), base = p->base;
    const bool bypass = p->out_col_idx_size * (sizeof(spb_index) + bytes) >= BYPASS_BYTES;
    const spb_ptr *row_ptr = p->row_ptr + first;
    const spb_index *col_idx = p->col_idx;
    const char *values = p->values;
    if (!bypass && (int64_t)(row_ptr[count] - row_ptr[0]) * SPARSE < count * p->ell_width)
        return pad_then_place(p, first, count, bytes);
    spb_ptr shortest = (spb_ptr)p->ell_width, longest = 0;
    for (int64_t r = 0; r < count; r++) {
        shortest = SPB_MIN(shortest, row_ptr[r + 1] - row_ptr[r]);
        longest = SPB_MAX(longest, row_ptr[r + 1] - row_ptr[r]);
    }
    _Alignas(SPB_LINE) spb_index cols[TILE];
    _Alignas(SPB_LINE) char slots[TILE * LARGEST_VALUE];
    for (int64_t slot = 0; slot < p->ell_width; slot++) {
        for (int64_t r = 0; slot < shortest && r < count; r++) {
            const int64_t k = row_ptr[r] - base + slot;
            cols[r] = col_idx[k];
            memcpy(slots + r * bytes, values + k * bytes, bytes);
        }
        /* Past the longest row, the buffers stay as they are: all padding. */
        for (int64_t r = 0; slot >= shortest && slot <= longest && r < count; r++) {
            const int64_t k = row_ptr[r] - base + slot;
            const bool has = slot < row_ptr[r + 1] - row_ptr[r];
            cols[r] = *(const spb_index *)either(has, col_idx, k * sizeof *cols, &none);
            memcpy(slots + r * bytes, either(has, values, k * bytes, zero), bytes);
        }
        const int64_t at = slot * rows + first;
        copy_out(p->out_col_idx + at, cols, count * sizeof *cols, bypass);
        copy_out((char *)p->out_values + at * bytes, slots, count * bytes, bypass);
    }
    if (bypass)
        bypass_fence();
    return longest <= p->ell_width;
}

typedef struct {
    const spb_params *p;
    bool too_narrow;
} csr2ell_job;

static void pad_task(void *context, int64_t task, int worker) {
    csr2ell_job *job = context;
    if (!WITH_VALUE_BYTES((size_t)job->p->value_bytes, pad_tile, job->p, task * TILE))
        RAISE(job->too_narrow);
}

static int64_t longest_row(const spb_params *p) {
    spb_ptr longest = 0;
    for (int64_t row = 0; row < p->rows; row++)
        longest = SPB_MAX(longest, p->row_ptr[row + 1] - p->row_ptr[row]);
    return longest;
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    if (p->size_query) {
        *p->size_query = longest_row(p);
        return spbench_status_success;
    }
    int workers = spb_workers(handle, p->out_col_idx_size * (sizeof(spb_index) + p->value_bytes));
    csr2ell_job job = {p, false};
    handle->run(workers, (p->rows + TILE - 1) / TILE, pad_task, &job);
    return job.too_narrow ? spbench_status_invalid_size : spbench_status_success;
}
