/* Turns sorted tuples into CSR. The first tuple of an entry folds its duplicates, one after
 * another, which gives the same bits as on the CPU. counts[wavefront] is where its entries begin.
 */
#include "gpu/keys.h"
#include "gpu/row_starts.h"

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
            spb_value x = spb_load(value, i, j);
            for (int64_t next = k + 1; next < count && key_at(p, next) == key; next++)
                x = spb_op(x, spb_load(p.values[next], i, j));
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
    end_rows(p.row_ptr, p.row_ptr_size, last_row, p.totals[0] + p.base);
}
