/* Checks an array from a caller against a rule, and returns invalid_value if it breaks it. `major`
 * holds the row pointers for SPB_SORTED_ROWS, and the major indices for SPB_SORTED_TUPLES. */
#include "cpu/moving.h"
#include "cpu/rules.h"

/* Elements that are checked together, while they are in L1. */
enum { TILE = 4096 };

typedef struct {
    const spb_params *p;
    int64_t tasks;
    bool broken;
} check_job;

static bool pointers_ascend(const spb_ptr *pointers, int64_t begin, int64_t end) {
    spb_ptr descends = 0;
    for (int64_t k = SPB_MAX(begin, 1); k < end; k++)
        descends |= pointers[k] < pointers[k - 1];
    return !descends;
}

static bool are_in_range(const spb_params *p, int64_t begin, int64_t end) {
    const spb_index *indices = p->array;
    const spb_offset base = p->base;
    spb_offset largest = 0;
    for (int64_t k = begin; k < end; k++)
        largest = SPB_MAX(largest, (spb_offset)indices[k] - base);
    /* A negative index has wrapped around, to the upper half. */
    return largest < (uint64_t)p->limit && (spb_index)(largest + base) >= (spb_index)base;
}

static bool indices_ascend(const spb_index *indices, int64_t begin, int64_t end) {
    spb_index descends = 0;
    for (int64_t k = SPB_MAX(begin, 1); k < end; k++)
        descends |= indices[k] < indices[k - 1];
    return !descends;
}

/* Marks the places where the indices fail to rise, and clears the marks where a row starts. `*row`
 * is the first row that starts at `begin` or later, and moves on past `end`. */
static bool rows_are_sorted(const spb_params *p, int64_t begin, int64_t end, int64_t *row) {
    const spb_index *cols = p->array;
    const spb_ptr *row_ptr = p->major;
    const int64_t origin = begin + p->base, length = end - begin;
    uint8_t falls[TILE];
    for (int64_t k = SPB_MAX(begin, 1); k < end; k++)
        falls[k - begin] = cols[k] <= cols[k - 1];
    int64_t next = *row;
    for (; next + 4 <= p->rows && row_ptr[next + 3] - origin < length; next += 4) {
        const int64_t a = row_ptr[next], b = row_ptr[next + 1];
        const int64_t c = row_ptr[next + 2], d = row_ptr[next + 3];
        falls[a - origin] = falls[b - origin] = falls[c - origin] = falls[d - origin] = 0;
    }
    for (; row_ptr[next] - origin < length; next++)
        falls[row_ptr[next] - origin] = 0;
    *row = next;
    uint8_t faults = 0;
    for (int64_t k = 0; k < length; k++)
        faults |= falls[k];
    return !faults;
}

static bool tuples_are_sorted(const spb_params *p, int64_t begin, int64_t end) {
    const spb_index *major = p->major, *minor = p->array;
    spb_index faults = 0;
    for (int64_t k = SPB_MAX(begin, 1); k < end; k++)
        faults |=
            (major[k] < major[k - 1]) | ((major[k] == major[k - 1]) & (minor[k] <= minor[k - 1]));
    return !faults;
}

static bool is_padded(const spb_params *p, int64_t begin, int64_t end) {
    const spb_index *cols = p->array, base = p->base;
    const int64_t rows = p->rows, last = p->limit - 1 + base;
    spb_index faults = 0;
    for (int64_t k = begin; k < end; k++)
        faults |= (cols[k] != -1) & ((cols[k] < base) | (cols[k] > last));
    for (int64_t k = SPB_MAX(begin, rows); k < end; k++)
        faults |= (cols[k] != -1) & (cols[k - rows] == -1);
    return !faults;
}

static bool tile_obeys(const spb_params *p, int64_t begin, int64_t end, int64_t *row) {
    switch (p->rule) {
    case SPB_POINTERS:
        return pointers_ascend(p->array, begin, end);
    case SPB_ASCENDING:
        return are_in_range(p, begin, end) && indices_ascend(p->array, begin, end);
    case SPB_SORTED_ROWS:
        return are_in_range(p, begin, end) && rows_are_sorted(p, begin, end, row);
    case SPB_SORTED_TUPLES:
        return are_in_range(p, begin, end) && tuples_are_sorted(p, begin, end);
    case SPB_PADDED:
        return is_padded(p, begin, end);
    default:
        return are_in_range(p, begin, end);
    }
}

static void check_task(void *context, int64_t task, int worker) {
    check_job *job = context;
    const spb_params *p = job->p;
    int64_t begin = spb_split(p->count, job->tasks, task), row = 0;
    const int64_t stop = spb_split(p->count, job->tasks, task + 1);
    if (p->rule == SPB_SORTED_ROWS)
        row = spb_lower_bound(p->major, sizeof(spb_ptr), p->rows + 1, begin + p->base);
    for (; begin < stop && !RAISED(job->broken); begin += TILE) {
        if (!tile_obeys(p, begin, SPB_MIN(begin + TILE, stop), &row))
            RAISE(job->broken);
    }
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    const spb_ptr *pointers = p->array;
    if (p->rule == SPB_POINTERS &&
        (pointers[0] != p->base || pointers[p->count - 1] != p->limit + p->base))
        return spbench_status_invalid_value;
    /* A check is so quick that it takes twice the usual bytes to pay for a thread. */
    const int workers = spb_workers(handle, p->count * sizeof(spb_index) / 2);
    check_job job = {p, workers, false};
    handle->run(workers, job.tasks, check_task, &job);
    return job.broken ? spbench_status_invalid_value : spbench_status_success;
}
