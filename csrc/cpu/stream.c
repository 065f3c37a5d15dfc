/* The memory floor: reads all of `source` and writes all of `target`, interleaved, and does
 * nothing else. With `bypass` the stores go past the cache. */
#include "cpu/bypass.h"

enum {
    WORDS = SPB_LINE / sizeof(uint64_t),
    /* Bytes read and written together before the next read. */
    STEP_BYTES = 4096,
    PREFETCH_WORDS = 256,
};

SPB_INLINE uint64_t read_words(const uint64_t *source, int64_t k, int64_t end) {
    uint64_t lanes[2 * WORDS] = {0}, sum = 0;
    for (; k + 2 * WORDS <= end; k += 2 * WORDS) {
        spb_prefetch_stream(source + k + PREFETCH_WORDS);
        spb_prefetch_stream(source + k + PREFETCH_WORDS + WORDS);
#pragma omp simd
        for (int l = 0; l < 2 * WORDS; l++)
            lanes[l] ^= source[k + l];
    }
    for (; k < end; k++)
        sum ^= source[k];
    for (int l = 0; l < 2 * WORDS; l++)
        sum ^= lanes[l];
    return sum;
}

SPB_INLINE void write_words(uint64_t *target, int64_t k, int64_t end, uint64_t word, bool bypass) {
    if (bypass) {
        const uint64_t line[WORDS] = {word, word, word, word, word, word, word, word};
        for (; k < end && bytes_to_line(target + k); k++)
            target[k] = word;
        for (; k + WORDS <= end; k += WORDS)
            bypass_line(target + k, line);
    }
    for (; k < end; k++)
        target[k] = word;
}

typedef struct {
    const spb_params *p;
    int64_t tasks, steps;
} stream_job;

/* Where a step begins in an array: at a whole number of line pairs. */
SPB_INLINE int64_t step_start(int64_t size, int64_t steps, int64_t step) {
    return step == steps ? size : spb_split(size / (2 * WORDS), steps, step) * 2 * WORDS;
}

static void stream_task(void *context, int64_t task, int worker) {
    const stream_job *job = context;
    const spb_params *p = job->p;
    int64_t step = spb_split(job->steps, job->tasks, task);
    int64_t last = spb_split(job->steps, job->tasks, task + 1);
    int64_t read = step_start(p->source_size, job->steps, step);
    int64_t written = step_start(p->target_size, job->steps, step);
    for (; step < last; step++) {
        int64_t read_end = step_start(p->source_size, job->steps, step + 1);
        int64_t write_end = step_start(p->target_size, job->steps, step + 1);
        volatile uint64_t sum = read_words(p->source, read, read_end);
        (void)sum;
        write_words(p->target, written, write_end, step, p->bypass);
        read = read_end, written = write_end;
    }
    if (p->bypass)
        bypass_fence();
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    int64_t bytes = (p->source_size + p->target_size) * sizeof(uint64_t);
    int workers = spb_workers(handle, bytes);
    stream_job job = {p, workers == 1 ? 1 : 4 * workers, 1 + bytes / STEP_BYTES};
    if (p->source_size == 0 || p->target_size == 0)
        job.steps = job.tasks;
    handle->run(workers, job.tasks, stream_task, &job);
    return spbench_status_success;
}
