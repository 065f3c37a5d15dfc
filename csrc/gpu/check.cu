/* Small kernels for a caller's arrays. None uses an element as an address, so the arrays may hold
 * anything. */
#include "gpu/findings.h"

/* Pointers must ascend from base to nnz + base. A negative nnz stands for any. The number of
 * entries that the last pointer gives goes to the host. */
SPB_KERNEL(SPB_THREADS, 1) check_pointers(const spb_params p) {
    const int64_t last = p.row_ptr_size - 1;
    bool broken = false;
    if (blockIdx.x == 0 && THREAD == 0) {
        const int64_t nnz = (int64_t)p.row_ptr[last] - p.base;
        broken = p.row_ptr[0] != p.base || (p.nnz >= 0 && nnz != p.nnz);
        report_count(p, nnz);
    }
#pragma unroll 4
    FOR_EACH(k, last) {
        broken |= p.row_ptr[k] > p.row_ptr[k + 1];
    }
    report(p, SPB_BROKEN, broken);
}

/* The arrays have one length, and each either type. */
SPB_KERNEL(SPB_THREADS, 1) compare(const spb_params p) {
    bool differs = false;
#pragma unroll 4
    FOR_EACH(k, p.indices_size) {
        differs |= p.row_ptr[k] != p.indices[k];
    }
    report(p, SPB_BROKEN, differs);
}

/* Copies the first `filler_bytes` of the filler to each slot that is not present. */
SPB_KERNEL(SPB_THREADS, 1) fill_absent(const spb_params p) {
    FOR_EACH(k, p.present_size) {
        for (int byte = 0; !p.present[k] && byte < p.filler_bytes; byte++) {
            const uint64_t half = byte < 8 ? p.filler_low : p.filler_high;
            p.slots[k * p.filler_bytes + byte] = (uint8_t)(half >> byte % 8 * 8);
        }
    }
}
