/* The first step of C = A B: C's row pointers, and in `report` the number of its entries.
 *
 * If that number is above `most`, the count stops early. It then reports what it has found so far,
 * and gives invalid_size, as it does if the number is too large for a pointer. */
#include "cpu/spgemm.h"

/* A thread adds to the shared count after so many entries. */
enum { COUNT_STEP = 1 << 20 };

/* With a hash table, it gives up and returns -1 when the table has become too full. */
SPB_INLINE int64_t count_row(const spb_params *p, int64_t i, accumulator *row, int bits,
                             bool is_dense, bool fetches_ahead) {
    const int64_t base = p->base, limit = ((int64_t)1 << bits) / SLOTS_PER_ENTRY;
    const spb_index *col_idx = p->col_idx, *second_cols = p->second_col_idx;
    const spb_ptr *second_ptr = p->second_row_ptr;
    const uint32_t stamp = next_stamp(row);
    const accumulator table = *row;
    const int64_t all = p->second_cols;
    int64_t count = 0;
    for (int64_t k = p->row_ptr[i] - base, end = p->row_ptr[i + 1] - base; k < end && count < all;
         k++) {
        if (fetches_ahead)
            fetch_ahead(p, k, 0);
        const spb_ptr *ends = second_ptr + (col_idx[k] - base);
        const spb_index *col = second_cols + (ends[0] - base);
        for (const spb_index *last = second_cols + (ends[1] - base); col < last; col++) {
            const int64_t slot = is_dense ? *col : hashed_slot(&table, bits, stamp, *col);
            count += table.marks[slot] != stamp;
            table.marks[slot] = stamp;
            if (!is_dense && count > limit)
                return -1;
        }
    }
    return count;
}

/* The table starts at the size that `guess` entries need. It returns -1 if memory runs out. */
SPB_INLINE int64_t count_hashed(const spb_params *p, int64_t i, accumulator *row, int64_t guess,
                                bool fetches_ahead) {
    for (int bits = bits_for(guess); reserve(row, (int64_t)1 << bits, false, 0); bits += 2) {
        const int64_t count = count_row(p, i, row, bits, false, fetches_ahead);
        if (count >= 0)
            return count;
    }
    return -1;
}

SPB_INLINE void count_rows(spgemm_job *job, const spb_params *p, int64_t task, int worker) {
    accumulator *row = &job->accumulators[worker];
    if (__atomic_load_n(&job->entries, __ATOMIC_RELAXED) > p->most)
        return;
    const bool is_dense = job->is_dense, fetches_ahead = job->fetches_ahead;
    int64_t count = is_dense && !reserve(row, p->second_cols + 1, true, 0) ? -1 : 0, unshared = 0;
    const int64_t last = share_of_rows(p->row_ptr, p->rows, job->tasks, task + 1);
    for (int64_t i = share_of_rows(p->row_ptr, p->rows, job->tasks, task); i < last && count >= 0;
         i++) {
        count = is_dense ? count_row(p, i, row, 0, true, fetches_ahead)
                         : count_hashed(p, i, row, 2 * count, fetches_ahead);
        p->out_row_ptr[i + 1] = (spb_ptr)count;
        if ((unshared += count) >= COUNT_STEP) {
            if (__atomic_add_fetch(&job->entries, unshared, __ATOMIC_RELAXED) > p->most)
                return;
            unshared = 0;
        }
    }
    if (count < 0)
        RAISE(job->lacks_memory);
    __atomic_add_fetch(&job->entries, unshared, __ATOMIC_RELAXED);
}

static void count_task(void *context, int64_t task, int worker) {
    WITH_KNOWN_BASE(count_rows, context, task, worker);
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    spgemm_job job = {.p = p};
    const spbench_status status = run_rows(handle, &job, count_task, 0);
    if (status)
        return status;
    *p->report = job.entries;
    if (job.entries > p->most || (sizeof(spb_ptr) == 4 && job.entries + p->base > INT32_MAX))
        return spbench_status_invalid_size;
    spb_ptr *pointers = p->out_row_ptr, total = pointers[0] = p->base;
    for (int64_t i = 1, rows = p->rows; i <= rows; i++)
        pointers[i] = total += pointers[i];
    return spbench_status_success;
}
