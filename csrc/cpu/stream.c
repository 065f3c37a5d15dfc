/* The memory floor: reads all of `source` and writes all of `target`, interleaved, and does
 * nothing else. Both are whole cache lines. With `bypass` the stores go past the cache.
 *
 * A thread walks `streams` parts of each array side by side, which is 1 or MANY_STREAMS. Hardware
 * fetches only so far ahead in one stream, so on many CPUs it takes several to keep memory busy.
 * One stream is for data in cache, where prefetching only takes time. */
#include "cpu/bypass.h"

enum {
    WORDS = SPB_LINE / sizeof(uint64_t),
    MANY_STREAMS = 4,
    /* Lines of one stream that are read and written together before the next read. */
    STEP_LINES = 16,
    PREFETCH_LINES = 16,
    /* Fewer bytes are likely to be in cache, where interleaving only takes time. */
    CACHED_BYTES = 1 << 20,
};

/* As wide as a register, since a wider vector would be kept in memory. */
#if defined(__AVX512F__)
typedef uint64_t vector __attribute__((vector_size(64)));
#elif defined(__AVX2__)
typedef uint64_t vector __attribute__((vector_size(32)));
#else
typedef uint64_t vector __attribute__((vector_size(16)));
#endif
enum { VECTORS = SPB_LINE / sizeof(vector) };

/* Reads lines [line, end) of each stream. A stream starts `stride` lines after the one before. */
SPB_INLINE void read_lines(const uint64_t *source, int64_t line, int64_t end, int streams,
                           int64_t stride) {
#pragma GCC unroll 4
    for (; line < end; line++)
        for (int stream = 0; stream < streams; stream++) {
            const uint64_t *words = source + (stream * stride + line) * WORDS;
            if (streams > 1)
                spb_prefetch_stream(words + PREFETCH_LINES * WORDS);
            for (int k = 0; k < VECTORS; k++)
                (void)((const volatile vector *)words)[k];
        }
}

SPB_INLINE void write_lines(uint64_t *target, int64_t line, int64_t end, int streams,
                            int64_t stride, bool bypass) {
    const vector content = (vector){0} + (uint64_t)end;
    vector whole_line[VECTORS];
    for (int k = 0; k < VECTORS; k++)
        whole_line[k] = content;
    for (; line < end; line++)
        for (int stream = 0; stream < streams; stream++) {
            uint64_t *words = target + (stream * stride + line) * WORDS;
            if (bypass)
                bypass_line(words, whole_line);
            else
                for (int k = 0; k < VECTORS; k++)
                    ((vector *)words)[k] = content;
        }
}

SPB_INLINE void move_lines(const uint64_t *source, int64_t source_lines, uint64_t *target,
                           int64_t target_lines, int streams, bool bypass) {
    const int64_t reads = source_lines / streams, writes = target_lines / streams;
    const int64_t steps = 1 + (reads + writes) / STEP_LINES;
    const double reads_per_step = (double)reads / steps, writes_per_step = (double)writes / steps;
    int64_t read = 0, written = 0;
    for (int64_t step = 1; step <= steps; step++) {
        const int64_t read_end = step == steps ? reads : (int64_t)(step * reads_per_step);
        const int64_t write_end = step == steps ? writes : (int64_t)(step * writes_per_step);
        read_lines(source, read, read_end, streams, reads);
        write_lines(target, written, write_end, streams, writes, bypass);
        read = read_end, written = write_end;
    }
    read_lines(source, reads * streams, source_lines, 1, 0);
    write_lines(target, writes * streams, target_lines, 1, 0, bypass);
}

typedef struct {
    const spb_params *p;
    int64_t tasks;
    bool cached;
} stream_job;

static void stream_task(void *context, int64_t task, int worker) {
    const stream_job *job = context;
    const spb_params *p = job->p;
    const int64_t first_read = spb_split(p->source_size / WORDS, job->tasks, task);
    const int64_t first_write = spb_split(p->target_size / WORDS, job->tasks, task);
    const int64_t reads = spb_split(p->source_size / WORDS, job->tasks, task + 1) - first_read;
    const int64_t writes = spb_split(p->target_size / WORDS, job->tasks, task + 1) - first_write;
    const uint64_t *source = p->source + first_read * WORDS;
    uint64_t *target = p->target + first_write * WORDS;
    if (job->cached && p->streams == 1 && !p->bypass) {
        read_lines(source, 0, reads, 1, 0);
        write_lines(target, 0, writes, 1, 0, false);
    } else if (p->streams == 1) {
        move_lines(source, reads, target, writes, 1, p->bypass);
    } else {
        move_lines(source, reads, target, writes, MANY_STREAMS, p->bypass);
    }
    if (p->bypass)
        bypass_fence();
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    int64_t bytes = (p->source_size + p->target_size) * sizeof(uint64_t);
    int workers = spb_workers(handle, bytes);
    stream_job job = {p, workers == 1 ? 1 : 4 * workers, bytes / workers <= CACHED_BYTES};
    handle->run(workers, job.tasks, stream_task, &job);
    return spbench_status_success;
}
