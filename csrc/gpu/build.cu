/* The kernels of build that know its operator. One thread folds the duplicates of an entry, one
 * after another, which gives the same bits as on the CPU. */
#include "gpu/keys.h"
#include "gpu/row_starts.h"

#include "gpu/fold_buckets.h"

/* Folds the duplicates that follow sorted tuple k. In a long run, a batch's loads start together.
 */
SPB_INLINE spb_value with_duplicates(const spb_params &p, spb_value x, int64_t k, spb_key key,
                                     int64_t i, int64_t j) {
    enum { BATCH = 16 };
    auto is_duplicate = [&](int64_t other) {
        return other < p.values_size && key_at(p, other) == key;
    };
    if (!is_duplicate(++k))
        return x;
    for (; is_duplicate(k + BATCH - 1); k += BATCH) {
#pragma unroll
        for (int u = 0; u < BATCH; u++)
            x = spb_op(x, spb_load(p.values[k + u], i, j));
    }
    for (; is_duplicate(k); k++)
        x = spb_op(x, spb_load(p.values[k], i, j));
    return x;
}

/* Turns sorted tuples into CSR. counts[wavefront] is where its entries begin. */
SPB_KERNEL(THREADS, 1) merge(const spb_params p) {
    const int64_t part = (int64_t)blockIdx.x * WAVES + WAVE, count = p.values_size;
    const range mine = share(p, part);
    int64_t written = p.counts[part];
    for (int64_t at = mine.begin + LANE; at - LANE < mine.end; at += SPB_WAVE) {
        const int64_t k = SPB_MIN(at, count - 1);
        const spb_key key = key_at(p, k), before = key_at(p, SPB_MAX(k - 1, 0));
        const spb_source value = p.values[k];
        const bool is_first = at < mine.end && (k == 0 || key != before);
        const lane_set firsts = ballot(is_first);
        const int64_t entry = written + count_lanes(firsts & EARLIER_LANES);
        const int64_t row = (int64_t)(key >> p.col_bits);
        if (is_first) {
            const int64_t i = row + p.base;
            const int64_t j = (int64_t)(key & (((spb_key)1 << p.col_bits) - 1)) + p.base;
            const spb_value x = with_duplicates(p, spb_load(value, i, j), k, key, i, j);
            p.col_idx[entry] = (spb_index)j;
            p.result[entry] = SPB_CAST_OUT(x);
        }
        start_rows(p.row_ptr,
                   !is_first ? row
                   : k       ? (int64_t)(before >> p.col_bits)
                             : -1,
                   row, entry + p.base);
        written += count_lanes(firsts);
    }
    const int64_t last_row = count ? (int64_t)(key_at(p, count - 1) >> p.col_bits) : -1;
    end_rows(p.row_ptr, p.row_ptr_size, last_row, p.result_size + p.base);
}
