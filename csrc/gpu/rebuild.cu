/* New values into a plan. `order` lists the tuples as they are sorted, and entry e has those from
 * firsts[e] on. A thread folds each entry in that order, and so gives the bits of build. */
#include "gpu/wave.h"

enum { IN_FLIGHT = 4 };

SPB_INLINE spb_value tuple_at(const spb_params &p, int64_t k) {
    return spb_load(p.values[p.order[k]], 0, 0);
}

/* Folds the tuples from k up to `end` into x. */
SPB_INLINE spb_value with_duplicates(const spb_params &p, spb_value x, int64_t k, int64_t end) {
    for (; k < end; k += IN_FLIGHT) {
        spb_value next[IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++)
            next[u] = tuple_at(p, SPB_MIN(k + u, end - 1));
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            if (k + u < end)
                x = spb_op(x, next[u]);
        }
    }
    return x;
}

/* A thread takes ENTRIES entries. The pattern is copied too, unless the result has it already. */
template <int ENTRIES> SPB_INLINE void fold_entries(const spb_params &p) {
    const int64_t mine = (int64_t)blockIdx.x * ENTRIES * SPB_THREADS + THREAD,
                  last = p.result_size - 1;
    const bool has_duplicates = p.result_size < p.values_size;
    int32_t firsts[ENTRIES], ends[ENTRIES];
    spb_index cols[ENTRIES];
    spb_value values[ENTRIES];
#pragma unroll
    for (int u = 0; u < ENTRIES; u++) {
        const int32_t entry = (int32_t)SPB_MIN(mine + u * SPB_THREADS, last);
        firsts[u] = has_duplicates ? p.firsts[entry] : entry;
        ends[u] = !has_duplicates ? 0 : entry < last ? p.firsts[entry + 1] : (int32_t)p.values_size;
        cols[u] = p.out_col_idx_size ? load_once(p.col_idx + entry) : 0;
    }
#pragma unroll
    for (int u = 0; u < ENTRIES; u++)
        values[u] = tuple_at(p, firsts[u]);
#pragma unroll
    for (int u = 0; u < ENTRIES; u++) {
        const int64_t entry = mine + u * SPB_THREADS;
        if (entry > last)
            break;
        const spb_value x = with_duplicates(p, values[u], (int64_t)firsts[u] + 1, ends[u]);
        p.result[entry] = SPB_CAST_OUT(x);
        if (p.out_col_idx_size)
            p.out_col_idx[entry] = cols[u];
    }
}

SPB_KERNEL(SPB_THREADS, 1) rebuild(const spb_params p) {
    if ((int64_t)blockIdx.x * p.thread_entries * SPB_THREADS < p.result_size) {
        if (p.thread_entries == 1)
            fold_entries<1>(p);
        else
            fold_entries<SPB_THREAD_ENTRIES>(p);
    }
    FOR_EACH(row, p.out_row_ptr_size) {
        p.out_row_ptr[row] = p.row_ptr[row];
    }
}
