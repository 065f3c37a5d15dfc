/* Kernels that serve the clock. */
#include "gpu/wave.h"

enum { THREADS = SPB_THREADS, IN_FLIGHT = 4 };

/* The memory floor: reads all of `source` and writes all of `target`, and does nothing else. */
SPB_KERNEL(THREADS, 2048 / THREADS) stream(const spb_params p) {
    typedef packet<uint32_t> words;
    const words *__restrict__ source = (const words *)p.source;
    words *__restrict__ target = (words *)p.target;
    const int64_t reads = p.source_size / 16, writes = p.target_size / 16;
    const int64_t stride = (int64_t)gridDim.x * THREADS * IN_FLIGHT;
    uint32_t sum = 0;
    for (int64_t first = (int64_t)blockIdx.x * THREADS * IN_FLIGHT + THREAD;
         first < SPB_MAX(reads, writes); first += stride) {
        words loaded[IN_FLIGHT] = {};
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            if (first + u * THREADS < reads)
                loaded[u] = source[first + u * THREADS];
        }
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            const uint32_t word = (uint32_t)first;
            if (first + u * THREADS < writes)
                target[first + u * THREADS] = {{word, word, word, word}};
        }
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++)
            sum |= loaded[u].item[0] | loaded[u].item[1] | loaded[u].item[2] | loaded[u].item[3];
    }
    if (sum == ~0u) /* never, but the compiler cannot know */
        *(uint32_t *)p.source = sum;
}

/* Holds the stream back while the host queues the calls that are to be timed. */
SPB_KERNEL(SPB_WAVE, 1) delay(const spb_params p) {
    for (const int64_t start = clock64(); clock64() - start < p.cycles;)
        continue;
}
