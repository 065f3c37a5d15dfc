/* Tasks whose entries follow each other in an output, though each learns only as it runs how many
 * it has. No task waits for another. One that finds an earlier count missing writes into a parcel,
 * which its thread delivers later. */
#pragma once

#include <sched.h>

#include "cpu/moving.h"

/* Where a task writes. Its row ends count from `first`. */
typedef struct {
    spb_index *cols;
    char *values;
    spb_ptr first;
} room;

typedef struct parcel {
    struct parcel *next;
    int64_t task, count, rows;
    spb_ptr *ends;
    room content;
} parcel;

/* What one thread knows: the tasks before `known` have `sum` entries. */
typedef struct {
    _Alignas(SPB_LONGEST_LINE) int64_t known;
    int64_t sum;
    parcel *oldest, *newest;
} courier;

typedef struct {
    room output; /* with the index base as `first` */
    size_t value_bytes;
    int64_t capacity;
    int workers;
    int64_t *counts; /* of each task plus one, or 0 while that is unknown */
    courier *couriers;
} placer;

static inline bool start_placing(placer *places, int workers, int64_t tasks) {
    const size_t bytes = workers * sizeof(courier) + tasks * sizeof(int64_t);
    if (!(places->couriers = allocate(bytes)))
        return false;
    memset(places->couriers, 0, bytes);
    places->workers = workers;
    places->counts = (int64_t *)(places->couriers + workers);
    return true;
}

static inline bool knows_start(const placer *places, courier *mine, int64_t task) {
    for (; mine->known < task; mine->known++) {
        const int64_t count = __atomic_load_n(&places->counts[mine->known], __ATOMIC_ACQUIRE);
        if (!count)
            return false;
        mine->sum += count - 1;
    }
    return true;
}

/* Threads that first meet on a fresh huge page would each clear one. So whoever writes bytes
 * [begin, end) maps the pages that begin a little further on. An old kernel just refuses. */
static inline void map_ahead(char *array, size_t begin, size_t end, size_t size) {
#ifdef __linux__
    enum { POPULATE_WRITE = 23, LEAD = HUGE_PAGE / 2 };
    size_t at = begin + LEAD;
    at += -(uintptr_t)(array + at) % HUGE_PAGE;
    for (; at < end + LEAD && at + HUGE_PAGE <= size; at += HUGE_PAGE)
        madvise(array + at, HUGE_PAGE, POPULATE_WRITE);
#endif
}

/* The place of `count` entries that start at `start`. It has no arrays if they do not fit. */
static inline room final_room(const placer *places, int64_t start, int64_t count) {
    const room all = places->output;
    const size_t index = sizeof(spb_index), value = places->value_bytes;
    const int64_t end = start + count;
    if (end > places->capacity)
        return (room){0};
    if (places->workers > 1) {
        map_ahead((char *)all.cols, start * index, end * index, places->capacity * index);
        map_ahead(all.values, start * value, end * value, places->capacity * value);
    }
    return (room){all.cols + start, all.values + start * value, (spb_ptr)(all.first + start)};
}

static inline void deliver(const placer *places, courier *mine) {
    for (parcel *next; (next = mine->oldest) && knows_start(places, mine, next->task); free(next)) {
        const room to = final_room(places, mine->sum, next->count);
        if (to.cols) {
            memcpy(to.cols, next->content.cols, next->count * sizeof(spb_index));
            memcpy(to.values, next->content.values, next->count * places->value_bytes);
            spb_ptr *restrict ends = next->ends;
            for (int64_t row = 0, rows = next->rows; row < rows; row++)
                ends[row] += to.first;
        }
        mine->oldest = next->next;
    }
}

static inline void report_count(const placer *places, int64_t task, int64_t count) {
    __atomic_store_n(&places->counts[task], count + 1, __ATOMIC_RELEASE);
}

/* Each task calls this or report_count once, and the tasks must have been started in order. The
 * task then fills the room, and the ends of its `rows` rows. From this call on, other tasks may
 * write anywhere in the output after its entries. */
static inline room take_room(const placer *places, int64_t task, int worker, int64_t count,
                             spb_ptr *ends, int64_t rows) {
    courier *mine = &places->couriers[worker];
    report_count(places, task, count);
    for (;; sched_yield()) { /* It waits only while there is no memory for a parcel. */
        deliver(places, mine);
        if (!mine->oldest && knows_start(places, mine, task))
            return final_room(places, mine->sum, count);
        const size_t head = whole_lines(sizeof(parcel));
        const size_t values = head + whole_lines(count * sizeof(spb_index));
        char *memory = malloc(values + count * places->value_bytes);
        if (!memory)
            continue;
        parcel *made = (parcel *)memory;
        *made =
            (parcel){NULL, task, count, rows, ends, {(void *)(memory + head), memory + values, 0}};
        *(mine->oldest ? &mine->newest->next : &mine->oldest) = made;
        return (mine->newest = made)->content;
    }
}

static inline void deliver_rest(void *context, int64_t task, int worker) {
    const placer *places = context;
    deliver(places, &places->couriers[task]);
}

/* Runs the tasks and delivers what is left. Returns the number of entries, or -1 without memory. */
static inline int64_t run_placing(const spb_handle *handle, placer *places, int workers,
                                  int64_t tasks, spb_task task, void *context) {
    if (!start_placing(places, workers, tasks))
        return -1;
    handle->run_in_order(workers, tasks, task, context);
    int laden = 0;
    for (int worker = 0; worker < workers; worker++)
        laden += places->couriers[worker].oldest != NULL;
    handle->run(SPB_MAX(laden, 1), workers, deliver_rest, places);
    knows_start(places, places->couriers, tasks);
    const int64_t total = places->couriers->sum;
    free(places->couriers);
    return total;
}

/* Answers a query for the size, or checks that there was room for `total` entries. */
static inline spbench_status report_size(int64_t total, int64_t *size_query, int64_t size) {
    if (total < 0)
        return spbench_status_memory_error;
    if (size_query)
        *size_query = total;
    return size_query || total <= size ? spbench_status_success : spbench_status_invalid_size;
}
