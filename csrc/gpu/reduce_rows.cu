/* Reduces each row to result[row], and sets present[row] where it has entries. The kernels that
 * fold are in row_sums.h. */
#include "gpu/entries.h"

SPB_INLINE spb_value term(const spb_params &p, int64_t k, bool, bool *) {
    return entry_at(p, p.values[k], k);
}

SPB_INLINE void finish_row(const spb_params &p, int64_t row, spb_value sum, bool has_entries) {
    p.result[row] = sum;
    p.present[row] = has_entries;
    report_unless_finite(p, sum);
}

/* The monoid `any` needs only the first entry of each row. The pointers have been checked. */
SPB_KERNEL(SPB_THREADS, 1) take_first(const spb_params p) {
    if (is_found(p, SPB_BROKEN))
        return;
    FOR_EACH(row, p.result_size) {
        const int64_t k = p.row_ptr[row] - p.base;
        const bool has_entries = p.row_ptr[row + 1] > p.row_ptr[row];
        finish_row(p, row, has_entries ? entry_at(p, p.values[k], k) : spb_identity(), has_entries);
    }
}

#include "gpu/row_sums.h"
