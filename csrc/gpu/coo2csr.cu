/* Compresses ascending row indices into row pointers. Both count from `base`. The indices may hold
 * anything: a wavefront that meets a wrong one reports it, and writes nothing. */
#include "gpu/findings.h"
#include "gpu/row_starts.h"

typedef packet<spb_index> indices;
enum { WIDTH = indices::SIZE };

/* The indices from `first` on. Past the end, they repeat the last one. */
SPB_INLINE indices indices_at(const spb_params &p, int64_t first) {
    if (first + WIDTH <= p.row_idx_size)
        return load_once((const indices *)(p.row_idx + first));
    indices some;
#pragma unroll
    for (int l = 0; l < WIDTH; l++)
        some.item[l] = p.row_idx[SPB_MIN(first + l, p.row_idx_size - 1)];
    return some;
}

/* Writes the pointers of the rows after `before`, up to the last of `rows`. */
SPB_INLINE void write_pointers(const spb_params &p, int64_t first, spb_index before, indices rows) {
    const spb_index last = rows.item[WIDTH - 1];
    bool broken = before > rows.item[0] || before < p.base - (first == 0);
    broken |= rows.item[0] < p.base || last >= p.out_row_ptr_size - 1 + p.base;
#pragma unroll
    for (int l = 1; l < WIDTH; l++)
        broken |= rows.item[l - 1] > rows.item[l];
    spb_ptr *row_ptr = p.out_row_ptr - p.base;
    if (!ballot(broken || (spb_offset)last - (spb_offset)before > SHORT_GAP)) {
        for (spb_index row = before + 1; row <= last; row++) {
            spb_ptr start = (spb_ptr)(first + p.base);
#pragma unroll
            for (int l = 0; l < WIDTH - 1; l++)
                start += rows.item[l] < row;
            row_ptr[row] = start;
        }
        return;
    }
    /* Unordered indices could have a long gap at every entry, so the work ends at the first. */
    report(p, SPB_BROKEN, broken);
    if (ballot(broken || is_found_by_now(p, SPB_BROKEN)))
        return;
#pragma unroll
    for (int l = 0; l < WIDTH; l++)
        start_rows(row_ptr, l ? rows.item[l - 1] : before, rows.item[l], first + l + p.base);
}

SPB_KERNEL(SPB_THREADS, 1) compress(const spb_params p) {
    const int64_t count = p.row_idx_size, block = (int64_t)blockIdx.x * SPB_IN_FLIGHT * SPB_THREADS;
    if (block * WIDTH < count) {
        indices rows[SPB_IN_FLIGHT];
        spb_index before[SPB_IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < SPB_IN_FLIGHT; u++) {
            const int64_t first = (block + u * SPB_THREADS + THREAD) * WIDTH;
            rows[u] = indices_at(p, first);
            before[u] = first ? p.row_idx[SPB_MIN(first, count) - 1] : p.base - 1;
        }
#pragma unroll
        for (int u = 0; u < SPB_IN_FLIGHT; u++)
            write_pointers(p, (block + u * SPB_THREADS + THREAD) * WIDTH, before[u], rows[u]);
    }
    const int64_t last_row = count ? (int64_t)p.row_idx[count - 1] - p.base : -1;
    if (last_row >= -1 && last_row < p.out_row_ptr_size)
        end_rows(p.out_row_ptr, p.out_row_ptr_size, last_row, count + p.base);
}
