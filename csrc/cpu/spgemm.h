/* What the two steps of C = A B share. Both follow Gustavson's method: a row of C is the sum of the
 * rows of B that the row of A names. One thread makes each row, and adds its terms in the order in
 * which A and B store them, so the result has the same bits on any number of threads.
 *
 * A thread collects a row in its accumulator, which has a slot for each column of B. Where that
 * would take too much memory, it is a hash table that is only as large as the row needs. */
#pragma once

#include "cpu/moving.h"
#include "cpu/scattered.h"

/* Dense accumulators may together take this much, or as much as the inputs take. */
enum { DENSE_BYTES = 64 << 20 };
/* Clearing a dense accumulator must not take longer than the product. */
enum { DENSE_COLUMNS_PER_TERM = 16 };
/* What a core keeps near. Beyond it, scattered accesses wait for memory. */
enum { NEAR_BYTES = 2 << 20 };
enum { SLOTS_PER_ENTRY = 4, LEAST_SLOTS = 1024 };
/* Rows differ much in their work, so each thread gets many tasks. */
enum { TASKS_PER_WORKER = 64 };
/* Room for a whole vector after the last element of an array. */
enum { SPARE_SLOTS = 32 };

typedef struct {
    _Alignas(SPB_LONGEST_LINE) int64_t slots;
    uint32_t stamp;  /* of the current row */
    uint32_t *marks; /* A slot is in use if it has that stamp, so no row needs to clear them. */
    spb_index *keys; /* the column in each slot of a hash table */
    spb_index *list; /* the row's columns, as they were found */
    void *sums;      /* zero between rows */
} accumulator;

typedef struct {
    const spb_params *p;
    int64_t tasks, entries;
    int workers;
    bool is_dense, fetches_ahead, lacks_memory, is_invalid, has_zeros;
    accumulator *accumulators;
} spgemm_job;

/* Calls `function` with a copy of the parameters, which no store can change. The compiler knows its
 * base, which shortens the way to each row of B. */
#define WITH_KNOWN_BASE(function, job, ...)                                                        \
    do {                                                                                           \
        spb_params copy = *((spgemm_job *)(job))->p;                                               \
        if (copy.base == 0)                                                                        \
            copy.base = 0, function(job, &copy, __VA_ARGS__);                                      \
        else                                                                                       \
            copy.base = 1, function(job, &copy, __VA_ARGS__);                                      \
    } while (0)

static bool reserve(accumulator *row, int64_t slots, bool is_dense, size_t value_bytes) {
    if (slots <= row->slots)
        return true;
    const size_t count = slots + SPARE_SLOTS;
    const size_t marks = whole_lines(count * sizeof *row->marks);
    const size_t sums = whole_lines(count * value_bytes);
    const size_t keys = is_dense ? 0 : whole_lines(count * sizeof *row->keys);
    const size_t list = value_bytes ? count * sizeof *row->list : 0;
    free(row->marks);
    char *memory = allocate(marks + sums + keys + list);
    *row = (accumulator){0};
    if (!memory)
        return false;
    memset(memory, 0, marks + sums);
    *row = (accumulator){.slots = slots,
                         .marks = (uint32_t *)memory,
                         .sums = memory + marks,
                         .keys = (spb_index *)(memory + marks + sums),
                         .list = (spb_index *)(memory + marks + sums + keys)};
    return true;
}

SPB_INLINE uint32_t next_stamp(accumulator *row) {
    if (__builtin_expect(row->stamp == UINT32_MAX, false)) {
        memset(row->marks, 0, row->slots * sizeof *row->marks);
        row->stamp = 0;
    }
    return ++row->stamp;
}

/* A hash table for so many entries has 2 to the power of this many slots. */
SPB_INLINE int bits_for(int64_t entries) {
    return 64 - __builtin_clzll(SPB_MAX(SLOTS_PER_ENTRY * entries, LEAST_SLOTS) - 1);
}

/* The slot that has the column, or the free one that is to have it. */
SPB_INLINE int64_t hashed_slot(const accumulator *row, int bits, uint32_t stamp, spb_index col) {
    uint64_t slot = (uint64_t)col * 0x9e3779b97f4a7c15u >> (64 - bits);
    while (__builtin_expect((row->marks[slot] == stamp) & (row->keys[slot] != col), false))
        slot = (slot + 1) & (((uint64_t)1 << bits) - 1);
    row->keys[slot] = col;
    return slot;
}

/* Fetches the rows of B that later entries of A name, and the pointers of yet later ones. */
SPB_INLINE void fetch_ahead(const spb_params *p, int64_t k, size_t value_bytes) {
    enum { ROWS_AHEAD = 8, POINTERS_AHEAD = 24 };
    if (k + POINTERS_AHEAD >= p->nnz)
        return;
    __builtin_prefetch(p->second_row_ptr + p->col_idx[k + POINTERS_AHEAD] - p->base);
    const int64_t start = p->second_row_ptr[p->col_idx[k + ROWS_AHEAD] - p->base] - p->base;
    __builtin_prefetch(p->second_col_idx + start);
    if (value_bytes)
        __builtin_prefetch((const char *)p->second_values + start * value_bytes);
}

static bool suits_dense(const spb_params *p, int workers, double terms, size_t value_bytes) {
    const size_t slot_bytes = sizeof(uint32_t) + value_bytes;
    const double bytes = (double)p->second_cols * slot_bytes;
    const double input_bytes = (double)(p->nnz + p->second_nnz) * (sizeof(spb_index) + value_bytes);
    if (p->second_cols >= INT32_MAX - SPARE_SLOTS ||
        p->second_cols > DENSE_COLUMNS_PER_TERM * terms + LEAST_SLOTS ||
        workers * bytes > SPB_MAX(DENSE_BYTES, input_bytes))
        return false;
    /* A short row's hash table stays in the cache. */
    return bytes <= NEAR_BYTES || terms > (double)LEAST_SLOTS * p->rows ||
           !are_scattered(p->second_col_idx, p->second_nnz, slot_bytes);
}

static spbench_status run_rows(const spb_handle *handle, spgemm_job *job, spb_task task,
                               size_t value_bytes) {
    const spb_params *p = job->p;
    /* An estimate, as if all rows of B were equally long. */
    const double terms = (double)p->nnz * (1 + (double)p->second_nnz / SPB_MAX(p->cols, 1));
    job->workers = spb_workers(handle, (int64_t)SPB_MIN(16 * (terms + p->rows), 1e15));
    job->tasks = job->workers == 1 ? 1 : SPB_MIN(TASKS_PER_WORKER * job->workers, p->rows);
    job->is_dense = suits_dense(p, job->workers, terms, value_bytes);
    job->fetches_ahead = p->second_nnz * (sizeof(spb_index) + value_bytes) > NEAR_BYTES &&
                         are_scattered(p->col_idx, p->nnz, sizeof(spb_ptr));
    if (!(job->accumulators = allocate(job->workers * sizeof(accumulator))))
        return spbench_status_memory_error;
    memset(job->accumulators, 0, job->workers * sizeof(accumulator));
    handle->run(job->workers, job->tasks, task, job);
    for (int worker = 0; worker < job->workers; worker++)
        free(job->accumulators[worker].marks);
    free(job->accumulators);
    return job->lacks_memory ? spbench_status_memory_error
           : job->is_invalid ? spbench_status_invalid_value
                             : spbench_status_success;
}
