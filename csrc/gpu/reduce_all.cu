/* Reduces `values` to one, in one launch and with one atomic for each block. Where the monoid has
 * an atomic instruction, that adds the block's total to the result. Otherwise it counts the blocks,
 * and the last to finish makes a second pass over their totals, in a fixed order.
 *
 * Launches take turns between two states, and each makes the other's ready. The blocks' totals lie
 * behind the states. */
#include "gpu/entries.h"
#include "gpu/fold.h"
#include "include/terminal.h"
#ifdef SPB_ATOMIC
#include "gpu/atomics.h"
#endif

/* Words, or narrow values would take a register each while they are in flight. */
typedef packet<uint32_t> source_packet;
enum {
    WIDTH = packet<spb_source>::SIZE,
    IN_FLIGHT = 4,
    /* Steps between two looks at the stop flag, on which all wavefronts would otherwise queue. */
    POLL = 8,
};

struct alignas(SPB_STATE_BYTES) state {
    char result[64];
    uint32_t stop, finished;
};

SPB_INLINE void make_ready(state *next) {
#ifdef SPB_ATOMIC
    *(unsigned_word *)next->result = starting_word();
#endif
    next->stop = next->finished = 0;
}

SPB_KERNEL(SPB_WAVE, 1) start(const spb_params p) {
    if (THREAD == 0)
        make_ready((state *)p.states + p.turn);
}

SPB_INLINE spb_value packet_total(const spb_params &p, source_packet words, int64_t at) {
#ifdef SPB_ATOMIC
    if (NARROW_EXTREME)
        return narrow_extreme(words);
#endif
    packet<spb_source> x;
    memcpy(&x, &words, sizeof x);
    spb_value total = spb_identity();
#pragma unroll
    for (int l = 0; l < WIDTH; l++)
        total = spb_op(total, entry_at(p, x.item[l], at * WIDTH + l));
    return total;
}

SPB_INLINE spb_value thread_total(const spb_params &p, volatile uint32_t *stop) {
    const source_packet *__restrict__ packets = (const source_packet *)p.values;
    const int64_t count = p.values_size / WIDTH, stride = (int64_t)gridDim.x * THREADS;
    const int64_t me = (int64_t)blockIdx.x * THREADS + THREAD, last = count * WIDTH + me;
    spb_value total = spb_identity();
    if (last < p.values_size)
        total = spb_op(total, entry_at(p, p.values[last], last));
    for (int64_t first = me, step = 0; first < count; first += IN_FLIGHT * stride, step++) {
        source_packet loaded[IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            if (first + u * stride < count)
                loaded[u] = packets[first + u * stride];
        }
        const bool stopped = SPB_TERMINAL && step % POLL == 1 && *stop;
        spb_value part = spb_identity();
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            if (first + u * stride < count)
                part = spb_op(part, packet_total(p, loaded[u], first + u * stride));
        }
        total = spb_op(total, part);
        if (stopped)
            break;
        if (SPB_IS_TERMINAL(total)) {
            *stop = 1;
            break;
        }
    }
    return total;
}

SPB_INLINE void second_pass(const spb_params &p, state *mine, spb_value total) {
    words_of<spb_value> *partials = (words_of<spb_value> *)((state *)p.states + 2);
    bool is_last = false;
    if (THREAD == 0) {
        publish(partials + blockIdx.x, total);
        is_last = atomicAdd(&mine->finished, 1u) == gridDim.x - 1;
    }
    if (!__syncthreads_or(is_last))
        return;
    __threadfence();
    total = spb_identity();
    for (uint32_t block = THREAD; block < gridDim.x; block += THREADS)
        total = spb_op(total, load_published<spb_value>(partials + block));
    total = block_total(total);
    if (THREAD == 0)
        *(spb_value *)mine->result = total;
}

SPB_KERNEL(THREADS, SPB_RESIDENT) reduce(const spb_params p) {
    state *mine = (state *)p.states + p.turn;
    if (blockIdx.x == 0 && THREAD == 0)
        make_ready((state *)p.states + (1 - p.turn));
    if (SPB_ANY) {
        if (THREAD == 0)
            *(spb_value *)mine->result =
                p.values_size ? entry_at(p, p.values[0], 0) : spb_identity();
        return;
    }
    const spb_value total = block_total(thread_total(p, &mine->stop));
#ifdef SPB_ATOMIC
    if (THREAD == 0 && total == total)
        atomic_combine((unsigned_word *)mine->result, widened(total));
#else
    second_pass(p, mine, total);
#endif
}

/* Copies the result to the host's memory. */
SPB_KERNEL(SPB_WAVE, 1) send(const spb_params p) {
    if (THREAD == 0)
        *(spb_value *)p.for_host = *(const spb_value *)((const state *)p.states + p.turn)->result;
}
