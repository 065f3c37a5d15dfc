/* Runs one block at a time, each thread as a fiber, in seeded random order. It says nothing of
 * memory ordering, or of blocks that run at once. */
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include <cstdint>
#include <cstring>

#include "machine.h"

enum { MOST_THREADS = 1024, STACK_BYTES = 64 << 10 };

/* A wavefront or the block. Words alternate between two rows, since one thread may reach the next
 * meeting before another has read the last. */
struct Party {
    int arrived, round;
    Meeting kind;
    unsigned words[2][MOST_THREADS];
    uint64_t mask[2];
};

/* swapcontext makes a system call, so it only starts each fiber, once. Functions that jump are
 * noipa, or GCC would take them to preserve registers. */
typedef void *Jump[5];

static Machine machine;
static int wave_size;
static Jump host, fibers[MOST_THREADS];
static Party waves[MOST_THREADS / 32], block;
static int ready[MOST_THREADS], ready_count, unfinished;
static bool diverged;
static void (*thread_body)();

[[noreturn]] __attribute__((noipa)) static void jump(Jump to) {
    __builtin_longjmp(to, 1);
}

[[noreturn]] static void run_another() {
    static uint64_t random = 1;
    if (ready_count == 0 || diverged)
        jump(host);
    random = random * 6364136223846793005u + 1442695040888963407u;
    int pick = (random >> 32) * ready_count >> 32;
    machine.thread.x = ready[pick];
    ready[pick] = ready[--ready_count];
    jump(fibers[machine.thread.x]);
}

__attribute__((noipa)) static void wait_for_turn(int me) {
    if (!__builtin_setjmp(fibers[me]))
        run_another();
}

static unsigned long long meet(Meeting kind, unsigned word, int from) {
    const int me = machine.thread.x, size = kind == BARRIER ? machine.block_size.x : wave_size;
    const int place = me % size;
    Party &party = kind == BARRIER ? block : waves[me / size];
    const int row = party.round % 2;
    if (party.arrived == 0)
        party.kind = kind, party.mask[row] = 0;
    diverged |= party.kind != kind || from < 0 || from >= size;
    party.words[row][place] = word;
    party.mask[row] |= uint64_t(word != 0) << place % 64;
    if (++party.arrived == size) {
        party.arrived = 0, party.round++;
        for (int k = 0; k < size; k++)
            ready[ready_count++] = me - place + k;
    }
    wait_for_turn(me);
    return kind == SHUFFLE ? party.words[row][from] : party.mask[row];
}

static Jump starts[MOST_THREADS];

static void fiber(int me) {
    if (!__builtin_setjmp(starts[me]))
        jump(host);
    thread_body();
    unfinished--;
    run_another();
}

__attribute__((noipa)) static void create_fiber(int number) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp =
        mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    context.uc_stack.ss_size = STACK_BYTES - number % 64 * 64; /* or all share their cache sets */
    makecontext(&context, (void (*)())fiber, 1, number);
    if (!__builtin_setjmp(host))
        setcontext(&context);
}

/* False if some threads wait for others that never come, or meet them at another kind of call. */
__attribute__((noipa)) static bool run_block(int threads) {
    static int created;
    while (created < threads)
        create_fiber(created++);
    for (Party &wave : waves)
        wave.arrived = 0;
    block.arrived = 0, diverged = false, machine.meet = meet;
    ready_count = unfinished = threads;
    for (int k = 0; k < threads; k++)
        ready[k] = k, memcpy(fibers[k], starts[k], sizeof(Jump));
    if (!__builtin_setjmp(host))
        run_another();
    return unfinished == 0;
}
