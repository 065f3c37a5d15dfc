/* Reduction of a range of entries. The order of operations depends on the length alone: lanes
 * within a block, blocks within a segment, then segments. So a float sum has the same bits at any
 * thread count and vector width. */
#pragma once

#include "cpu/entries.h"
#include "cpu/lanes.h"

enum {
    /* Independent accumulators. Integers are exact in any order, so narrow ones take more. */
    LANES = SPB_INTEGER ? 128 / SPB_FIELD_BYTES : 16,
    /* The most partial results: they live on the stack, and bound the useful threads. */
    SEGMENTS = 256,
    /* Far enough ahead to cover the latency of memory across a page boundary. */
    PREFETCH_BYTES = 2048,
    /* Fewer values are likely to be in cache, where prefetching only takes time. */
    CACHED_BYTES = 1 << 20,
};

static spb_value fold_block(const spb_params *p, int64_t begin, int64_t end) {
    const char *values = p->values;
    block_rows rows;
    find_rows(p, &rows, begin, end);
    LANES_OF(LANES) lanes;
    for (int l = 0; l < LANES; l++)
        SET_LANE(lanes, l, identity(p));
    const bool fetches = p->values_size * SOURCE_BYTES(p) > CACHED_BYTES;
    int64_t k = begin;
    for (; k + LANES <= end; k += LANES) {
        for (size_t at = 0; fetches && at < LANES * SOURCE_BYTES(p); at += SPB_LINE)
            spb_prefetch_stream(values + k * SOURCE_BYTES(p) + at + PREFETCH_BYTES);
#pragma omp simd
        for (int l = 0; l < LANES; l++)
            ADD_TO_LANE(p, lanes, l, read_entry(p, values, k + l, row_of(&rows, k + l - begin)));
    }
    for (int l = 0; l < end - k; l++)
        ADD_TO_LANE(p, lanes, l, read_entry(p, values, k + l, row_of(&rows, k + l - begin)));
    return MERGE_LANES(p, lanes, LANES);
}

typedef struct {
    const spb_params *p;
    int64_t begin, end, segment;
    bool stop;
    spb_value partial[SEGMENTS];
} fold_job;

static void fold_segment(void *context, int64_t task, int worker) {
    fold_job *job = context;
    const spb_params *p = job->p;
    int64_t begin = job->begin + task * job->segment;
    int64_t end = SPB_MIN(begin + job->segment, job->end);
    spb_value total = identity(p);
    for (; begin < end && !__atomic_load_n(&job->stop, __ATOMIC_RELAXED); begin += BLOCK) {
        total = combine(p, total, fold_block(p, begin, SPB_MIN(begin + BLOCK, end)));
        if (is_terminal(p, total))
            __atomic_store_n(&job->stop, true, __ATOMIC_RELAXED);
    }
    job->partial[task] = total;
}

/* Reduces entries [begin, end), of which there is at least one, on `workers` threads. */
static spb_value fold_range(const spb_handle *handle, int workers, const spb_params *p,
                            int64_t begin, int64_t end) {
    if (is_any(p))
        return read_source(p, p->values, begin, 0, 0);
    if (end - begin <= BLOCK)
        return fold_block(p, begin, end);
    enum { LEAST_BLOCKS = 4 }; /* so that a segment outweighs handing it out */
    int64_t blocks = (end - begin + BLOCK - 1) / BLOCK;
    fold_job job;
    job.p = p, job.begin = begin, job.end = end, job.stop = false;
    job.segment = SPB_MAX(LEAST_BLOCKS, (blocks + SEGMENTS - 1) / SEGMENTS) * BLOCK;
    int64_t segments = (end - begin + job.segment - 1) / job.segment;
    handle->run(workers, segments, fold_segment, &job);
    spb_value total = job.partial[0];
    for (int64_t s = 1; s < segments; s++)
        total = combine(p, total, job.partial[s]);
    return total;
}
