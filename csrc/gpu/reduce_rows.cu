/* Reduces each row to result[row], and sets present[row] where it has entries. The kernels that
 * fold are in row_tiles.h. */
#include "gpu/fold.h"

/* As steps_of in spbench/kernels/gpu/reduce.py. */
enum { STEPS = SPB_MIN(SPB_THREAD_BYTES / sizeof(spb_value), SPB_MOST_STEPS) | 1 };

SPB_INLINE spb_value empty_sum() {
    return spb_identity();
}

SPB_INLINE spb_value combine(spb_value earlier, spb_value later) {
    return spb_op(earlier, later);
}

/* Puts `count` entries in `terms`. All of a thread's loads are issued before the first is needed.
 */
SPB_INLINE void load_terms(const spb_params &p, int64_t first, int count, spb_value *terms) {
    spb_source values[STEPS] = {};
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        if (step * THREADS + THREAD < count)
            values[step] = p.values[first + step * THREADS + THREAD];
    }
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        const int place = step * THREADS + THREAD;
        if (place < count)
            terms[place] = entry_at(p, values[step], first + place);
    }
}

SPB_INLINE void finish_row(const spb_params &p, int64_t row, spb_value sum) {
    p.result[row] = sum;
    p.present[row] = p.row_ptr[row + 1] > p.row_ptr[row];
}

/* The monoid `any` needs only the first entry of each row. */
SPB_KERNEL(THREADS, 1) take_first(const spb_params p) {
    const int64_t row = (int64_t)blockIdx.x * THREADS + THREAD;
    if (row >= p.result_size)
        return;
    const int64_t k = p.row_ptr[row] - p.base;
    const bool has_entries = p.row_ptr[row + 1] > p.row_ptr[row];
    finish_row(p, row, has_entries ? entry_at(p, p.values[k], k) : spb_identity());
}

#include "gpu/row_tiles.h"
