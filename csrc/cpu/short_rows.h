/* Ascending row indices as row pointers, where a row has only a few entries. A binary search in
 * registers finds the ends of 32 rows at once, with no store for each entry. */
#pragma once

#include "cpu/bypass.h"

#ifdef __AVX512BW__
#define HAS_SHORT_ROWS 1

enum {
    /* A search takes this many rows, as 16-bit lanes, and looks at this many entries. */
    SEARCHED_ROWS = 32,
    WINDOW = 64,
    /* A block of entries is sized to span this many rows, so that few need a second search. */
    BLOCK_ROWS = 25,
    /* Blocks that take their steps together, since each step waits for the one before. */
    BLOCKS = 4,
    /* Entries that are judged at once. If they span fewer or more rows, `compress` is faster. */
    SHORT_PIECE = 1024,
    LEAST_SPAN = SHORT_PIECE / 4,
    MOST_SPAN = SHORT_PIECE * 5 / 4,
    PREFETCH_ENTRIES = 2048,
    PER_LINE = SPB_LINE / sizeof(int32_t),
};

SPB_INLINE bool has_short_rows(const int32_t *rows, int64_t k, int64_t end) {
    if (k + SHORT_PIECE + WINDOW > end)
        return false;
    const int32_t span = rows[k + SHORT_PIECE] - rows[k];
    /* A window may reach past the piece, and its rows must still fit in 16 bits. */
    return LEAST_SPAN <= span && span <= MOST_SPAN &&
           rows[k + SHORT_PIECE + WINDOW] - rows[k] <= INT16_MAX;
}

SPB_INLINE __m512i lane_numbers(void) {
    return _mm512_set_epi16(31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14,
                            13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
}

/* The rows of 32 entries, counted from `first_row`, in 16 bits each. */
SPB_INLINE __m512i narrowed(const int32_t *rows, int32_t first_row) {
    const __m512i low_halves =
        _mm512_permutex2var_epi16(_mm512_loadu_si512(rows), _mm512_slli_epi16(lane_numbers(), 1),
                                  _mm512_loadu_si512(rows + 16));
    return _mm512_sub_epi16(low_halves, _mm512_set1_epi16((int16_t)first_row));
}

/* The blocks start `size` entries apart. Lane j of lasts[b] becomes the last entry in block b's
 * window that lies at most `skipped` + j rows after the block's first. */
SPB_INLINE void find_lasts(const int32_t *rows, int blocks, int size, int skipped, __m512i *lasts) {
    const __m512i wanted = _mm512_add_epi16(lane_numbers(), _mm512_set1_epi16((int16_t)skipped));
    __m512i front[BLOCKS], back[BLOCKS];
#pragma GCC unroll 4
    for (int b = 0; b < blocks; b++) {
        const int32_t *block = rows + b * size;
        front[b] = narrowed(block, block[0]);
        back[b] = narrowed(block + WINDOW / 2, block[0]);
        lasts[b] = _mm512_setzero_si512();
    }
#pragma GCC unroll 6
    for (int step = WINDOW / 2; step > 0; step /= 2) {
#pragma GCC unroll 4
        for (int b = 0; b < blocks; b++) {
            const __m512i tried = _mm512_or_si512(lasts[b], _mm512_set1_epi16((int16_t)step));
            const __m512i row = _mm512_permutex2var_epi16(front[b], tried, back[b]);
            lasts[b] = _mm512_mask_mov_epi16(lasts[b], _mm512_cmple_epi16_mask(row, wanted), tried);
        }
    }
}

SPB_INLINE void store_pointers(int32_t *out, __m512i lasts, int32_t start) {
    const __m512i front = _mm512_cvtepu16_epi32(_mm512_castsi512_si256(lasts));
    const __m512i back = _mm512_cvtepu16_epi32(_mm512_extracti64x4_epi64(lasts, 1));
    _mm512_storeu_si512(out, _mm512_add_epi32(front, _mm512_set1_epi32(start)));
    _mm512_storeu_si512(out + PER_LINE, _mm512_add_epi32(back, _mm512_set1_epi32(start)));
}

/* Writes the pointers of the rows after rows[0], up to rows[BLOCKS * size], and at most
 * SEARCHED_ROWS elements more. `start` is the pointer to rows[1]. */
SPB_INLINE void compress_blocks(const int32_t *rows, int size, int32_t start, int32_t *out) {
    int firsts[BLOCKS + 1];
#pragma GCC unroll 5
    for (int b = 0; b <= BLOCKS; b++)
        firsts[b] = rows[b * size] - rows[0];
    for (int k = 0; k < BLOCKS * size; k += PER_LINE)
        spb_prefetch_stream(rows + k + PREFETCH_ENTRIES);
    __m512i lasts[BLOCKS];
    find_lasts(rows, BLOCKS, size, 0, lasts);
#pragma GCC unroll 4
    for (int b = 0; b < BLOCKS; b++) {
        store_pointers(out + firsts[b], lasts[b], start + b * size);
        for (int row = firsts[b] + SEARCHED_ROWS; __builtin_expect(row < firsts[b + 1], 0);
             row += SEARCHED_ROWS) {
            find_lasts(rows + b * size, 1, size, row - firsts[b], &lasts[b]);
            store_pointers(out + row, lasts[b], start + b * size);
        }
    }
}

/* Pointers wait here until their cache line is whole. Those in [begin, end) belong at the same
 * places of `target`, which starts on a line. */
typedef struct {
    _Alignas(SPB_LINE) int32_t pointers[PER_LINE + MOST_SPAN + SEARCHED_ROWS];
    int32_t *target;
    int begin, end;
} staging;

/* Sends the whole lines, and moves the rest to the front. */
SPB_INLINE void send_lines(staging *staged, bool bypass) {
    const int whole = staged->end / PER_LINE * PER_LINE;
    if (!whole)
        return;
    int at = staged->begin;
    for (; at % PER_LINE; at++) /* The very first line may begin with another task's pointers. */
        staged->target[at] = staged->pointers[at];
    for (; at < whole; at += PER_LINE) {
        if (bypass)
            bypass_line(staged->target + at, staged->pointers + at);
        else
            __builtin_memcpy(staged->target + at, staged->pointers + at, SPB_LINE);
    }
    __builtin_memcpy(staged->pointers, staged->pointers + whole, SPB_LINE);
    staged->target += whole;
    staged->begin = 0;
    staged->end -= whole;
}

/* As `compress`, from entry k for as long as has_short_rows holds, which it must at first. Returns
 * the entry at which it stopped, which is below `end`. With `bypass` the caller fences. */
static __attribute__((noinline, unused)) int64_t compress_short_rows(const int32_t *rows, int64_t k,
                                                                     int64_t end, int32_t base,
                                                                     int32_t *row_ptr,
                                                                     bool bypass) {
    int32_t *out = row_ptr + (rows[k] - base) + 1;
    staging staged;
    staged.begin = staged.end = (int)((uintptr_t)out % SPB_LINE / sizeof *out);
    staged.target = out - staged.begin;
    do {
        const int64_t stop = k + SHORT_PIECE;
        const int size = SPB_MIN(WINDOW, BLOCK_ROWS * SHORT_PIECE / (rows[stop] - rows[k]));
        for (; k + BLOCKS * size <= stop; k += BLOCKS * size) {
            int32_t *next = staged.pointers + staged.end;
            staged.end += rows[k + BLOCKS * size] - rows[k];
            compress_blocks(rows + k, size, (int32_t)(k + 1 + base), next);
        }
        send_lines(&staged, bypass);
    } while (has_short_rows(rows, k, end));
    for (int at = staged.begin; at < staged.end; at++)
        staged.target[at] = staged.pointers[at];
    return k;
}
#else
#define HAS_SHORT_ROWS 0
#endif
