/* Folds values into the entries of a plan. `order` lists the tuples by their entries, and those of
 * one entry in input order. `starts` tells where each entry begins in it. Each task owns a range of
 * entries, so the work is shared evenly whatever the order of the tuples is. */
#pragma once

#include "cpu/tuple_values.h"

typedef struct {
    const spb_params *p;
    const void *values;
    int64_t tasks;
} rebuild_job;

/* `order` has room for so many more, which are zeros. _LOOK_AHEAD in kernels/cpu/plan.py. */
enum { LOOK_AHEAD = 64 };

SPB_INLINE spb_value next_tuple(const spb_params *p, const void *values, uint32_t k) {
    __builtin_prefetch((const char *)values + (size_t)p->order[k + LOOK_AHEAD] * SOURCE_BYTES(p));
    return read_tuple(p, values, p->order[k]);
}

static int64_t first_entry_of(const rebuild_job *job, int64_t task) {
    const spb_params *p = job->p;
    return spb_lower_bound(p->starts, sizeof *p->starts, p->result_size,
                           spb_split(p->values_size, job->tasks, task));
}

static void rebuild_range(void *context, int64_t task, int worker) {
    const rebuild_job *job = context;
    const spb_params copy = *job->p, *p = &copy; /* which no store can alias */
    const void *values = job->values;
    const int64_t begin = first_entry_of(job, task), end = first_entry_of(job, task + 1);
    uint32_t k = p->starts[begin];
    if (p->starts[end] - k == end - begin) {
        for (int64_t entry = begin; entry < end; entry++) {
            spb_value value = next_tuple(p, values, k++);
            write_target(p, p->result, entry, value);
        }
        return;
    }
    for (int64_t entry = begin; entry < end; entry++) {
        spb_value total = next_tuple(p, values, k++);
        for (const uint32_t stop = p->starts[entry + 1]; k < stop; k++)
            total = combine(p, total, next_tuple(p, values, k));
        write_target(p, p->result, entry, total);
    }
}

static spbench_status rebuild(const spb_handle *handle, const spb_params *p, const void *values) {
    enum { TASKS_PER_WORKER = 8 };
    const int workers = spb_workers(handle, p->values_size * 16);
    rebuild_job job = {p, values, workers == 1 ? 1 : workers * TASKS_PER_WORKER};
    handle->run(workers, job.tasks, rebuild_range, &job);
    return spbench_status_success;
}
