/* Wavefronts: all that differs between CUDA and HIP, and what the kernels build on it. Every lane
 * of a wavefront must reach these functions together. */
#pragma once

#ifdef __AMDGCN_WAVEFRONT_SIZE
static_assert(SPB_WAVE == __AMDGCN_WAVEFRONT_SIZE, "the device's wavefront is not the compiler's");
#endif

#if SPB_HIP

typedef uint64_t lane_set;
#define ballot(predicate) __ballot(predicate)
#define shuffle_word(word, from) __shfl(word, from)

/* Orders the lanes' accesses to shared memory. */
SPB_INLINE void sync_wave() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#define count_lanes(mask) ((int)__popcll(mask))
#define last_lane(mask) (63 - (int)__clzll(mask))

#else

typedef uint32_t lane_set;
#define ballot(predicate) __ballot_sync(~0u, predicate)
#define shuffle_word(word, from) __shfl_sync(~0u, word, from)
#define sync_wave() __syncwarp()
#define count_lanes(mask) __popc(mask)
#define last_lane(mask) (31 - __clz(mask))

#endif

#define THREAD ((int)threadIdx.x)
#define LANE ((int)(threadIdx.x % SPB_WAVE))
#define WAVE ((int)(threadIdx.x / SPB_WAVE))
#define EARLIER_LANES (((lane_set)1 << LANE) - 1)

/* The whole grid takes the numbers below `count`, SPB_THREADS to a block at a time. */
#define FOR_EACH(k, count)                                                                         \
    for (int64_t k = (int64_t)blockIdx.x * SPB_THREADS + THREAD; k < (count);                      \
         k += (int64_t)gridDim.x * SPB_THREADS)

/* Any value as whole words, which is how it goes through a shuffle or a volatile load. */
template <class T> struct words_of {
    uint32_t word[(sizeof(T) + 3) / 4];
};

template <class T> SPB_INLINE T shuffle(T value, int from) {
    words_of<T> words = {};
    memcpy(&words, &value, sizeof(T));
#pragma unroll
    for (uint32_t &word : words.word)
        word = shuffle_word(word, from);
    memcpy(&value, &words, sizeof(T));
    return value;
}

/* A value that another block has written in this launch, which the nearest cache may not have. It
 * must lie on whole words of its own. */
template <class T> SPB_INLINE T load_published(const void *from) {
    words_of<T> words;
    for (unsigned w = 0; w < sizeof words / 4; w++)
        words.word[w] = ((const volatile uint32_t *)from)[w];
    T value;
    memcpy(&value, &words, sizeof value);
    return value;
}

template <class T> SPB_INLINE void publish(void *to, T value) {
    words_of<T> words = {};
    memcpy(&words, &value, sizeof value);
    for (unsigned w = 0; w < sizeof words / 4; w++)
        ((volatile uint32_t *)to)[w] = words.word[w];
    __threadfence();
}

/* Sixteen bytes, which one instruction loads or stores. */
template <class T> struct alignas(16) packet {
    enum { SIZE = 16 / sizeof(T) };
    T item[SIZE];
};

/* A store that the cache gives up first, which leaves it to data that is read again. */
template <class T> SPB_INLINE void store_once(T *to, packet<T> x) {
#ifdef __CUDACC_RTC__
    uint4 words;
    memcpy(&words, &x, sizeof x);
    __stcs((uint4 *)to, words);
#else
    *(packet<T> *)to = x;
#endif
}

/* A load of data that is not read again, which the cache likewise gives up first. */
template <class T> SPB_INLINE T load_once(const T *from) {
#ifdef __CUDACC_RTC__
    T value;
    if constexpr (sizeof(T) == 16 && alignof(T) == 16) {
        const uint4 words = __ldcs((const uint4 *)from);
        memcpy(&value, &words, sizeof value);
    } else {
        value = __ldcs(from);
    }
    return value;
#else
    return *from;
#endif
}

/* The last of 0 to count - 1 for which `holds`, which is true of 0 and of no later one once it is
 * false. The lanes probe together, at places that all searches share and so find in the cache. */
template <class Test> SPB_INLINE int64_t wave_search(int64_t count, Test holds) {
    int64_t found = 0, step = 1;
    while (step * SPB_WAVE < count)
        step *= SPB_WAVE;
    for (; step > 0; step /= SPB_WAVE) {
        int64_t probe = found + LANE * step;
        found += (count_lanes(ballot(probe < count && holds(probe))) - 1) * step;
    }
    return found;
}

/* The sum over the block's earlier threads, and over all of them, of which there are at most
 * THREADS. */
template <int THREADS, class T> SPB_INLINE T block_scan(T value, T *total) {
    __shared__ T of_wave[THREADS / SPB_WAVE];
    T sum = value;
#pragma unroll
    for (int distance = 1; distance < SPB_WAVE; distance *= 2) {
        T earlier = shuffle(sum, SPB_MAX(LANE - distance, 0));
        sum += LANE >= distance ? earlier : 0;
    }
    __syncthreads(); /* the last call has read of_wave */
    if (LANE == SPB_WAVE - 1)
        of_wave[WAVE] = sum;
    __syncthreads();
    *total = 0;
#pragma unroll
    for (int wave = 0; wave < THREADS / SPB_WAVE && wave * SPB_WAVE < blockDim.x; wave++) {
        sum += wave < WAVE ? of_wave[wave] : 0;
        *total += of_wave[wave];
    }
    return sum - value;
}
