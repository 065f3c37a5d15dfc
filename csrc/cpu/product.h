/* What the kernels of y = alpha A x + beta y share, for the layouts that hold A by rows.
 *
 * A layout is a sequence of groups (rows, block rows, slices), each with some lanes that are rows,
 * and some items (entries, blocks, steps). Tasks get equal shares of groups and items together,
 * and a group longer than a share is summed in parts. The shares depend on the matrix alone, so
 * the result has the same bits on any number of threads.
 *
 * A kernel defines the functions that are only declared here, and calls `multiply`. */
#pragma once

#include "cpu/scaling.h"
#include "cpu/scattered.h"

/* The first item of a group. That of the group after the last is the number of items. */
SPB_INLINE int64_t group_start(const spb_params *p, int64_t group);
/* The first group for which `group_start + group` is at least `work`, or the number of groups. */
SPB_INLINE int64_t group_from(const spb_params *p, int64_t work);
/* Writes y for whole groups. This and the next return false if they met a column out of range. */
static bool multiply_groups(const spb_params *p, int64_t first, int64_t last);
/* Writes each lane's sum over some of a group's items. */
static bool sum_part(const spb_params *p, int64_t group, int64_t begin, int64_t end,
                     spb_value *sums);
static void store_group(const spb_params *p, int64_t group, const spb_value *sums);

/* A task has at least so many slots, and many threads still get several tasks each. */
enum { LEAST_TASK_SLOTS = 2048, MOST_TASKS = 128 };
/* Between a solver's calls the threads stay awake, so they are worth using for this much less. */
enum { EAGERNESS = 6 };
/* How many entries ahead of their use the elements of a scattered x are fetched. */
enum { X_AHEAD = 128 };

/* Whether fetching x ahead pays: x outgrows the cache, and the entries fall all over it. */
static inline bool is_scattered(const spb_params *p, int64_t begin, int64_t end) {
    return p->cols * p->nrhs * sizeof(spb_value) >= CACHED_BYTES &&
           are_scattered(p->col_idx + begin, end - begin, sizeof(spb_value));
}

/* The column need not be valid, since a prefetch never faults. */
SPB_INLINE void prefetch_x(const spb_value *x, spb_index col) {
    spb_prefetch_stream((const void *)((uintptr_t)x + (uintptr_t)col * sizeof *x));
}

/* `group_from` for a layout with pointers. */
SPB_INLINE int64_t group_from_pointers(const spb_ptr *pointers, int64_t groups, int64_t work) {
    int64_t low = 0;
    while (low < groups) {
        const int64_t middle = low + (groups - low) / 2;
        if (pointers[middle] - pointers[0] + middle < work)
            low = middle + 1;
        else
            groups = middle;
    }
    return low;
}

typedef struct {
    const spb_params *p;
    int64_t lanes, share;
    /* A task may have a part of the group before its own, and a part of its last group. For each
     * part these hold its group, or -1, and its sums. */
    int64_t *part_groups;
    spb_value *part_sums;
    bool out_of_range;
} product_job;

/* Sums the items of a long group that lie in the task's share. It skips a short group. */
static bool takes_part(product_job *job, int64_t task, int64_t group, int64_t part) {
    const int64_t start = group_start(job->p, group), stop = group_start(job->p, group + 1);
    if (stop - start <= job->share)
        return false;
    const int64_t begin = SPB_MAX(start, task * job->share - group);
    const int64_t end = SPB_MIN(stop, (task + 1) * job->share - group);
    if (begin < end) {
        job->part_groups[part] = group;
        if (!sum_part(job->p, group, begin, end, job->part_sums + part * job->lanes))
            RAISE(job->out_of_range);
    }
    return true;
}

static void product_task(void *context, int64_t task, int worker) {
    product_job *job = context;
    const int64_t first = group_from(job->p, task * job->share);
    int64_t last = group_from(job->p, (task + 1) * job->share);
    job->part_groups[2 * task] = job->part_groups[2 * task + 1] = -1;
    if (first > 0)
        takes_part(job, task, first - 1, 2 * task);
    if (last > first && takes_part(job, task, last - 1, 2 * task + 1))
        last--;
    if (last > first && !multiply_groups(job->p, first, last))
        RAISE(job->out_of_range);
}

/* Adds up each long group's parts from left to right. */
static void join_parts(const product_job *job, int64_t parts) {
    spb_value *total = NULL;
    int64_t group = -1;
    for (int64_t part = 0; part < parts; part++) {
        spb_value *sums = job->part_sums + part * job->lanes;
        if (job->part_groups[part] < 0)
            continue;
        if (job->part_groups[part] == group) {
            for (int64_t lane = 0; lane < job->lanes; lane++)
                total[lane] += sums[lane];
            continue;
        }
        if (total)
            store_group(job->p, group, total);
        group = job->part_groups[part];
        total = sums;
    }
    if (total)
        store_group(job->p, group, total);
}

static spbench_status multiply(const spb_handle *handle, const spb_params *p, int64_t groups,
                               int64_t lanes, int64_t slots_in_item) {
    const int64_t work = group_start(p, groups) + groups;
    const int64_t share = SPB_MAX(LEAST_TASK_SLOTS / slots_in_item, work / MOST_TASKS) + 1;
    const int64_t tasks = (work + share - 1) / share;
    if (tasks <= 1) {
        const bool in_range = groups == 0 || multiply_groups(p, 0, groups);
        return in_range ? spbench_status_success : spbench_status_invalid_value;
    }
    int64_t part_groups[2 * MOST_TASKS];
    spb_value *part_sums = malloc(2 * tasks * lanes * sizeof *part_sums);
    if (!part_sums)
        return spbench_status_memory_error;
    product_job job = {p, lanes, share, part_groups, part_sums, false};
    const int64_t bytes = work * slots_in_item * (sizeof(spb_value) + sizeof(spb_index));
    handle->run(spb_workers(handle, p->is_prepared ? EAGERNESS * bytes : bytes), tasks,
                product_task, &job);
    join_parts(&job, 2 * tasks);
    free(part_sums);
    return job.out_of_range ? spbench_status_invalid_value : spbench_status_success;
}
