/* Makes a plan: for each tuple, the entry that it belongs to. `slots` arrives with each tuple's own
 * number, and `firsts` has the number of each entry's first tuple, as build with `first` gives it.
 */
#include "cpu/moving.h"
#include "cpu/plan.h"

/* The last steps of a search compare so many columns at once. col_idx has room for as many more. */
enum { WINDOW = 16, TASK = 64 * SPB_PLAN_BLOCK };

static void mark_firsts(void *context, int64_t task, int worker) {
    const spb_params *p = context;
    uint32_t *restrict slots = p->slots;
    const uint32_t *restrict firsts = p->firsts;
    const int64_t end = SPB_MIN((task + 1) * TASK, p->firsts_size);
    for (int64_t entry = task * TASK; entry < end; entry++)
        slots[firsts[entry]] = (uint32_t)entry | SPB_FIRST;
}

SPB_INLINE uint32_t entry_of(const spb_index *col_idx, uint32_t begin, uint32_t length,
                             spb_index col) {
    for (uint32_t half; length > WINDOW; length -= half)
        half = length / 2, begin += col_idx[begin + half] <= col ? half : 0;
#if defined(__AVX512F__)
    if (sizeof col == 4)
        return begin + __builtin_ctz(_mm512_cmpeq_epi32_mask(_mm512_loadu_si512(col_idx + begin),
                                                             _mm512_set1_epi32((int)col)));
#endif
    const spb_index *window = col_idx + begin;
    uint32_t before = 0;
#pragma omp simd reduction(+ : before)
    for (uint32_t k = 0; k < WINDOW; k++)
        before += (k < length) & (window[k] < col);
    return begin + before;
}

static void find_entries(void *context, int64_t task, int worker) {
    const spb_params copy = *(const spb_params *)context, *p = &copy;
    const int64_t stop = SPB_MIN((task + 1) * TASK, p->slots_size);
    for (int64_t first = task * TASK; first < stop; first += SPB_PLAN_BLOCK) {
        const int count = (int)SPB_MIN(SPB_PLAN_BLOCK, stop - first);
        uint32_t *slots = p->slots + first, places[SPB_PLAN_BLOCK], begins[SPB_PLAN_BLOCK],
                 lengths[SPB_PLAN_BLOCK];
        int unknown = 0;
        for (int k = 0; p->firsts_size < p->slots_size && k < count; k++)
            places[unknown] = k, unknown += !(slots[k] & SPB_FIRST);
        for (int k = 0; k < unknown; k++) {
            const spb_ptr *row_ptr = p->row_ptr + (p->rows[first + places[k]] - p->base);
            begins[k] = (uint32_t)(row_ptr[0] - p->base),
            lengths[k] = (uint32_t)(row_ptr[1] - row_ptr[0]);
            __builtin_prefetch(p->col_idx + begins[k]);
        }
        for (int k = 0; k < unknown; k++)
            slots[places[k]] =
                entry_of(p->col_idx, begins[k], lengths[k], p->cols[first + places[k]]);
        uint32_t low = -1, high = 0;
        for (int k = 0; k < count; k++)
            low = SPB_MIN(low, slots[k] & ~SPB_FIRST), high = SPB_MAX(high, slots[k] & ~SPB_FIRST);
        ((spb_reach *)p->reaches)[first / SPB_PLAN_BLOCK] = (spb_reach){low, high};
    }
}

spbench_status SPB_ENTRY(const spb_handle *handle, const void *params) {
    const spb_params *p = params;
    const int workers = spb_workers(handle, p->slots_size * 16);
    handle->run(workers, (p->firsts_size + TASK - 1) / TASK, mark_firsts, (void *)p);
    handle->run(workers, (p->slots_size + TASK - 1) / TASK, find_entries, (void *)p);
    return spbench_status_success;
}
