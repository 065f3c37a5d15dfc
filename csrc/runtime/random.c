/* The random stream behind generated matrices. It must never change.
 *
 * Word k of the stream `key` is SplitMix64's output for the state key + (k + 1) * gamma (Steele,
 * Lea and Flood, 2014), so any thread can compute any word. */
#include "runtime/runtime.h"

SPB_INLINE uint64_t word(uint64_t key, uint64_t k) {
    uint64_t z = key + (k + 1) * 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return z ^ z >> 31;
}

enum { DRAWS_PER_TASK = 1 << 18 };

typedef struct {
    uint64_t key, limit;
    int64_t count;
    uint64_t *out, *cols;
    int scale;
} draw_job;

static void run(const spb_handle *handle, spb_task task, draw_job job) {
    handle->run(handle->threads, (job.count + DRAWS_PER_TASK - 1) / DRAWS_PER_TASK, task, &job);
}

static void draw_uniform(void *context, int64_t task, int worker) {
    (void)worker;
    const draw_job job = *(draw_job *)context;
    for (int64_t k = task * DRAWS_PER_TASK; k < SPB_MIN((task + 1) * DRAWS_PER_TASK, job.count);
         k++)
        job.out[k] = (unsigned __int128)word(job.key, k) * job.limit >> 64;
}

/* `count` numbers below `limit`. */
SPBENCH_API void spb_uniform(const spb_handle *handle, uint64_t key, uint64_t limit, int64_t count,
                             uint64_t *out) {
    run(handle, draw_uniform, (draw_job){.key = key, .limit = limit, .count = count, .out = out});
}

static void draw_rmat(void *context, int64_t task, int worker) {
    (void)worker;
    /* The quadrants have probabilities 0.57, 0.19, 0.19 and 0.05. A word decides two levels. */
    const uint32_t percent = UINT32_MAX / 100, a = 57 * percent, b = 76 * percent, c = 95 * percent;
    const draw_job job = *(draw_job *)context;
    const int words = (job.scale + 1) / 2, excess = job.scale % 2;
    for (int64_t k = task * DRAWS_PER_TASK; k < SPB_MIN((task + 1) * DRAWS_PER_TASK, job.count);
         k++) {
        uint64_t row = 0, col = 0;
        for (int w = 0; w < words; w++) {
            uint64_t bits = word(job.key, k * words + w);
            for (int half = 0; half < 2; half++, bits >>= 32) {
                uint32_t draw = (uint32_t)bits;
                row = row << 1 | (draw >= b);
                col = col << 1 | ((draw >= a) ^ (draw >= b) ^ (draw >= c));
            }
        }
        job.out[k] = row >> excess, job.cols[k] = col >> excess;
    }
}

/* `count` edges of an R-MAT graph with 2^scale vertices. */
SPBENCH_API void spb_rmat(const spb_handle *handle, uint64_t key, int scale, int64_t count,
                          uint64_t *rows, uint64_t *cols) {
    run(handle, draw_rmat,
        (draw_job){.key = key, .count = count, .out = rows, .cols = cols, .scale = scale});
}
