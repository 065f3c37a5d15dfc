/* The entries of a CSR matrix as values, with their positions where a map asks for them. */
#pragma once

#include "cpu/values.h"

/* Entries between two tests for the terminal value, and the most whose rows are found at once.
 * Narrow integers take more, or merging the lanes would cost as much as filling them. */
enum { BLOCK = SPB_INTEGER && !SPB_READS_ROW ? 32768 / SPB_FIELD_BYTES : 4096 };

/* Entry k, which lies in `row`, counted from 0. A map sees positions in the arrays' own base. */
SPB_INLINE spb_value read_entry(const spb_params *p, const void *values, int64_t k, int64_t row) {
    int64_t i = 0, j = 0;
#if SPB_READS_ROW
    i = row + p->base;
#endif
#if SPB_READS_COL
    j = has_positions(p) ? spb_index_at(p->col_idx, p->index_bytes, k) : 0;
#endif
    return read_source(p, values, k, i, j);
}

#if SPB_READS_ROW

enum { ROW_STORE = 16 }; /* a short row takes one store, whose excess the next row overwrites */

typedef struct {
    int64_t row[BLOCK + ROW_STORE];
} block_rows;

/* The rows of entries [begin, end), of which there are at most BLOCK. */
static void find_rows(const spb_params *p, block_rows *rows, int64_t begin, int64_t end) {
    if (!has_positions(p)) {
        __builtin_memset(rows, 0, (end - begin) * sizeof(int64_t));
        return;
    }
    int64_t origin = begin + p->base, count = end - begin;
    int64_t row = spb_lower_bound(p->row_ptr, p->ptr_bytes, p->row_ptr_size, origin + 1) - 1;
    for (int64_t k = 0; k < count; row++) {
        int64_t next = SPB_MIN(spb_index_at(p->row_ptr, p->ptr_bytes, row + 1) - origin, count);
        do {
            for (int l = 0; l < ROW_STORE; l++)
                rows->row[k + l] = row;
        } while ((k += ROW_STORE) < next);
        k = next;
    }
}

#define row_of(rows, k) ((rows)->row[k])

#else

typedef char block_rows;
#define find_rows(p, rows, begin, end) ((void)(rows), (void)(begin))
#define row_of(rows, k) 0

#endif
