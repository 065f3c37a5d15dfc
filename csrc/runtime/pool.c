/* One pool of threads for the process. It grows on demand and starts empty again after a fork.
 * It serves one caller at a time; another runs its tasks on its own thread meanwhile. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "runtime/runtime.h"

/* How long an idle thread stays awake: past the gap between two phases or two calls from Python,
 * and below the pause that the runner leaves between back ends. On a virtual machine, waking a
 * thread can cost its caller 100 microseconds. */
enum { AWAKE_NANOSECONDS = 500000 };
/* A thread that has lost its core for so long shares it with one that does not give way, such as
 * OpenBLAS's, which spin for a tenth of a second after each call. It then sleeps between batches
 * for a while: a thread that is woken gets the core at once, and one that has yielded does not. */
enum { DISPLACED_NANOSECONDS = 1000000, CROWDED_NANOSECONDS = 200000000 };

/* Its tasks are cut into shares. A worker takes its own first, and then helps with the others'. */
typedef struct {
    spb_task task;
    void *context;
    int64_t count;
    int shares, helpers;
} batch;

/* A thread's mailbox. The caller offers a batch, and may take back an offer that is still open. */
enum { IDLE, OFFERED, WORKING };

typedef struct {
    _Alignas(SPB_LONGEST_LINE) atomic_int state;
    atomic_bool asleep;
    int64_t crowded_until;
    pthread_t thread;
    int avoided; /* the core that the thread is kept off, or -1 */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    _Alignas(SPB_LONGEST_LINE) _Atomic int64_t next; /* task of its share */
} mailbox;

static struct {
    atomic_flag busy;
    int threads;
    batch *work;
    mailbox boxes[SPB_MAX_THREADS]; /* box 0 is the caller's */
} pool = {.busy = ATOMIC_FLAG_INIT};

static void relax(int spins) {
    if (spins % 64 == 63)
        sched_yield();
    spb_pause();
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ll + time.tv_nsec;
}

static void drain(const batch *work, int worker) {
    for (int k = 0; k < work->shares; k++) {
        const int share = (worker + k) % work->shares;
        const int64_t end = spb_split(work->count, work->shares, share + 1);
        _Atomic int64_t *next = &pool.boxes[share].next;
        for (int64_t task; *next < end && (task = atomic_fetch_add(next, 1)) < end;)
            work->task(work->context, task, worker);
    }
}

static void await_offer(mailbox *box) {
    int64_t time = now();
    const int64_t deadline = time < box->crowded_until ? time : time + AWAKE_NANOSECONDS;
    for (int spins = 0; time < deadline; spins++) {
        if (box->state == OFFERED)
            return;
        relax(spins);
        const int64_t before = time;
        if ((time = now()) - before > DISPLACED_NANOSECONDS)
            box->crowded_until = time + CROWDED_NANOSECONDS;
    }
    pthread_mutex_lock(&box->lock);
    box->asleep = true;
    if (box->state != OFFERED)
        pthread_cond_wait(&box->wake, &box->lock);
    box->asleep = false;
    pthread_mutex_unlock(&box->lock);
}

static void wake(mailbox *box) {
    if (!box->asleep)
        return;
    pthread_mutex_lock(&box->lock);
    pthread_cond_signal(&box->wake);
    pthread_mutex_unlock(&box->lock);
}

/* Waking a thread is slow, so each one wakes a few more, as in a tree. */
static void wake_children(int parent, int helpers) {
    enum { CHILDREN = 4 };
    for (int child = CHILDREN * parent + 1; child <= SPB_MIN(CHILDREN * (parent + 1), helpers);
         child++)
        wake(&pool.boxes[child]);
}

static void *serve(void *argument) {
    mailbox *box = argument;
    const int worker = (int)(box - pool.boxes);
    for (;;) {
        await_offer(box);
        if (atomic_compare_exchange_strong(&box->state, &(int){OFFERED}, WORKING)) {
            wake_children(worker, pool.work->helpers);
            drain(pool.work, worker);
            box->state = IDLE;
        }
    }
    return NULL;
}

static void reset_in_child(void) {
    pool.threads = 0;
    atomic_flag_clear(&pool.busy);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

/* A thread that cannot be started only leaves more tasks to the others. */
static void grow(int threads) {
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    while (pool.threads < threads) {
        mailbox *box = &pool.boxes[pool.threads + 1];
        box->state = IDLE;
        box->asleep = false;
        pthread_mutex_init(&box->lock, NULL);
        pthread_cond_init(&box->wake, NULL);
        box->avoided = -1;
        if (pthread_create(&box->thread, NULL, serve, box))
            break;
        pthread_detach(box->thread);
        pool.threads++;
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

static atomic_int pretended_cores;

void spb_pretend_cores(int cores) {
    pretended_cores = cores;
}

int spb_usable_cores(void) {
    if (pretended_cores)
        return pretended_cores;
#ifdef __linux__
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed))
        return CPU_COUNT(&allowed);
#endif
    return (int)SPB_MAX(1, sysconf(_SC_NPROCESSORS_ONLN));
}

#ifdef __linux__
/* Linux wakes a thread on its caller's core if no core is idle, as while BLAS's threads spin. The
 * two would then take turns there, so any other core serves a helper better. */
static void keep_off_own_core(mailbox *box) {
    const int core = sched_getcpu();
    cpu_set_t others;
    if (core < 0 || box->avoided == core || sched_getaffinity(0, sizeof others, &others))
        return;
    CPU_CLR(core, &others);
    pthread_setaffinity_np(box->thread, sizeof others, &others);
    box->avoided = core;
}

static void allow_own_core(mailbox *box) {
    cpu_set_t all;
    if (box->avoided >= 0 && !sched_getaffinity(0, sizeof all, &all))
        pthread_setaffinity_np(box->thread, sizeof all, &all);
    box->avoided = -1;
}
#else
#define keep_off_own_core(box) ((void)0)
#define allow_own_core(box) ((void)0)
#endif

/* A helper that has lost its core gets this one only if the caller sleeps. */
static void await_idle(mailbox *box) {
    enum { PATIENCE_NANOSECONDS = 200000, NAP_NANOSECONDS = 20000 };
    if (box->state == IDLE)
        return;
    const int64_t deadline = now() + PATIENCE_NANOSECONDS;
    for (unsigned spins = 0; box->state != IDLE; spins++) {
        if (now() < deadline) {
            relax(spins % 64);
        } else {
            allow_own_core(box);
            nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
        }
    }
}

/* Asking the system would be a tenth of a small product, so a recent answer serves. */
static int recent_cores(void) {
    static _Thread_local int64_t asked_at;
    static _Thread_local int cores;
    const int64_t time = now();
    if (pretended_cores || !cores || time - asked_at > AWAKE_NANOSECONDS) {
        cores = spb_usable_cores();
        asked_at = pretended_cores ? 0 : time;
    }
    return cores;
}

static void run(int workers, int64_t count, spb_task task, void *context, bool in_order) {
    int helpers = (int)SPB_MIN(workers, count) - 1;
    /* A thread that had no core would only hold up the task that it has begun. */
    if (helpers > 0) {
        const int other_cores = recent_cores() - 1;
        helpers = SPB_MIN(helpers, other_cores);
    }
    if (helpers <= 0 || atomic_flag_test_and_set(&pool.busy)) {
        for (int64_t k = 0; k < count; k++)
            task(context, k, 0);
        return;
    }
    if (pool.threads < helpers)
        grow(helpers);
    helpers = SPB_MIN(helpers, pool.threads);
    for (int helper = 1; helper <= helpers; helper++)
        keep_off_own_core(&pool.boxes[helper]);
    batch work = {task, context, count, in_order ? 1 : helpers + 1, helpers};
    for (int share = 0; share < work.shares; share++)
        atomic_store_explicit(&pool.boxes[share].next, spb_split(count, work.shares, share),
                              memory_order_relaxed);
    pool.work = &work;
    /* Backwards, so that no thread starts before its children have their offers. */
    for (mailbox *box = pool.boxes + helpers; box > pool.boxes; box--)
        box->state = OFFERED;
    wake_children(0, helpers);
    drain(&work, 0);
    for (mailbox *box = pool.boxes + 1; box <= pool.boxes + helpers; box++) {
        atomic_compare_exchange_strong(&box->state, &(int){OFFERED}, IDLE);
        await_idle(box);
    }
    atomic_flag_clear(&pool.busy);
}

void spb_pool_run(int workers, int64_t count, spb_task task, void *context) {
    run(workers, count, task, context, false);
}

void spb_pool_run_in_order(int workers, int64_t count, spb_task task, void *context) {
    run(workers, count, task, context, true);
}
