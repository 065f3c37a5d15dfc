/* Folds values into the entries that a plan gives them. Each task owns a range of entries, and goes
 * in input order through the blocks of tuples that reach into it. */
#pragma once

#include "cpu/plan.h"
#include "cpu/tuple_values.h"

typedef struct {
    const spb_params *p;
    const void *values;
    void *totals; /* in the operator's type */
    int64_t tasks;
} rebuild_job;

SPB_INLINE void add_tuple(const spb_params *p, void *totals, uint32_t slot, spb_value value) {
    const uint32_t entry = slot & ~SPB_FIRST;
    if (!(slot & SPB_FIRST))
        value = combine(p, read_value(p, totals, entry), value);
    write_value(p, totals, entry, value);
}

/* Firsts and others are added in two loops, so that none needs a guess of the CPU's. */
SPB_INLINE void add_mixed(const spb_params *p, const rebuild_job *job, int64_t first, int count,
                          uint32_t low, uint32_t size) {
    const uint32_t *slots = p->slots + first;
    uint16_t firsts[SPB_PLAN_BLOCK], others[SPB_PLAN_BLOCK];
    size_t first_count = 0, other_count = 0;
#pragma GCC unroll 4
    for (int k = 0; k < count; k++) {
        firsts[first_count] = others[other_count] = (uint16_t)k;
        first_count += slots[k] - (low | SPB_FIRST) < size, other_count += slots[k] - low < size;
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < first_count; k++)
        add_tuple(p, job->totals, slots[firsts[k]] | SPB_FIRST,
                  read_tuple(p, job->values, first + firsts[k]));
#pragma GCC unroll 4
    for (size_t k = 0; k < other_count; k++)
        add_tuple(p, job->totals, slots[others[k]] & ~SPB_FIRST,
                  read_tuple(p, job->values, first + others[k]));
}

/* Whether nearly all of a block's tuples are firsts, or others, or else alternate as those shortly
 * before them did. The CPU then guesses right. */
SPB_INLINE bool is_predictable(const uint32_t *slots, int count) {
    uint32_t changes = 0;
    for (int k = 1; k < count; k++)
        changes += (slots[k] ^ slots[k - 1]) >> 31;
    return changes <= SPB_PLAN_BLOCK / 16;
}

static void rebuild_range(void *context, int64_t task, int worker) {
    const rebuild_job shared = *(const rebuild_job *)context, *job = &shared;
    const spb_params copy = *job->p, *p = &copy; /* which no store can alias */
    const spb_reach *reaches = (const spb_reach *)p->reaches;
    const uint32_t low = (uint32_t)spb_split(p->result_size, job->tasks, task);
    const uint32_t high = (uint32_t)spb_split(p->result_size, job->tasks, task + 1);
    for (int64_t first = 0; first < p->values_size; first += SPB_PLAN_BLOCK) {
        const spb_reach reach = reaches[first / SPB_PLAN_BLOCK];
        const int count = (int)SPB_MIN(SPB_PLAN_BLOCK, p->values_size - first);
        if (reach.high < low || reach.low >= high)
            continue;
        if (reach.low < low || reach.high >= high || !is_predictable(p->slots + first, count)) {
            add_mixed(p, job, first, count, low, high - low);
            continue;
        }
#pragma GCC unroll 4
        for (int64_t k = first; k < first + count; k++)
            add_tuple(p, job->totals, p->slots[k], read_tuple(p, job->values, k));
    }
    for (uint32_t entry = low; job->totals != p->result && entry < high; entry++) {
        spb_value total = read_value(p, job->totals, entry);
        write_target(p, p->result, entry, total);
    }
}

/* More tasks balance better, but read a block once for each task that it reaches into. */
static int64_t count_tasks(const spb_handle *handle, const spb_params *p) {
    enum { SAMPLES = 64, TASKS_PER_WORKER = 8 };
    const int workers = spb_workers(handle, p->values_size * 8);
    const spb_reach *reaches = (const spb_reach *)p->reaches;
    int64_t spans = 0;
    for (int s = 0; s < SAMPLES && workers > 1; s++) {
        const spb_reach reach = reaches[p->reaches_size / 2 * s / SAMPLES];
        spans += reach.high - reach.low;
    }
    const bool is_local = spans / SAMPLES * workers * TASKS_PER_WORKER * 8 < p->result_size;
    return workers > 1 && is_local ? workers * TASKS_PER_WORKER : workers;
}

static spbench_status rebuild(const spb_handle *handle, const spb_params *p, const void *values) {
    rebuild_job job = {p, values, p->result, count_tasks(handle, p)};
    if (SPB_CASTS && !(job.totals = __builtin_malloc(p->result_size * VALUE_BYTES(p) + 1)))
        return spbench_status_memory_error;
    handle->run(spb_workers(handle, p->values_size * 8), job.tasks, rebuild_range, &job);
    if (SPB_CASTS)
        __builtin_free(job.totals);
    return spbench_status_success;
}
