/* Ascending row indices as row pointers, a piece at a time, with no branch on a row's length. */
#pragma once

#include "cpu/moving.h"
#include "cpu/running_max.h"
#include "cpu/set_bits.h"

enum {
    COMPRESS_PIECE = 1024,
    /* A piece that spans more rows has long runs of empty ones, and fills each run in a loop. */
    MARKED_ROWS = 16 * COMPRESS_PIECE,
    MARKS = 2048,
};

/* Writes each k below `count` for which rows[k] and rows[k + 1] differ, and returns how many. It
 * may write 16 elements more. */
SPB_INLINE int find_changes(const spb_index *rows, int count, int32_t *restrict changes) {
    int k = 0, found = 0;
#if defined(__AVX512F__)
    __m512i places = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    for (; k + 16 <= count; k += 16, places = _mm512_add_epi32(places, _mm512_set1_epi32(16))) {
#define DIFFER(bits, at)                                                                           \
    _mm512_cmpneq_epi##bits##_mask(_mm512_loadu_si512(rows + (at)),                                \
                                   _mm512_loadu_si512(rows + (at) + 1))
        __builtin_prefetch(rows + k + COMPRESS_PIECE);
        unsigned differ =
            sizeof *rows == 4 ? DIFFER(32, k) : DIFFER(64, k) | DIFFER(64, k + 8) << 8;
        _mm512_storeu_si512(changes + found, _mm512_maskz_compress_epi32(differ, places));
        found += __builtin_popcount(differ);
    }
#elif defined(__AVX2__)
#define SAME(bits, at)                                                                             \
    _mm256_cmpeq_epi##bits(_mm256_loadu_si256((const __m256i *)(rows + (at))),                     \
                           _mm256_loadu_si256((const __m256i *)(rows + (at) + 1)))
#define SAME_OF_8(at)                                                                              \
    (unsigned)(sizeof *rows == 4 ? _mm256_movemask_ps((__m256)SAME(32, at))                        \
                                 : _mm256_movemask_pd((__m256d)SAME(64, at)) |                     \
                                       _mm256_movemask_pd((__m256d)SAME(64, at + 4)) << 4)
    /* Among long rows, 32 entries seldom hold more than two changes. */
    for (const bool few = rows[count] - rows[0] <= count / 24; few && k + 32 <= count; k += 32) {
        __builtin_prefetch(rows + k + COMPRESS_PIECE);
        __builtin_prefetch(rows + k + COMPRESS_PIECE + 16);
        unsigned differ = ~(SAME_OF_8(k) | SAME_OF_8(k + 8) << 8 | SAME_OF_8(k + 16) << 16 |
                            SAME_OF_8(k + 24) << 24);
        int32_t *next = changes + found;
        found += __builtin_popcount(differ);
        do {
            *next++ = k + __builtin_ctzll(differ | 1ull << 32), differ &= differ - 1;
            *next++ = k + __builtin_ctzll(differ | 1ull << 32), differ &= differ - 1;
        } while (differ);
    }
    for (; k + 8 <= count; k += 8) {
        __builtin_prefetch(rows + k + COMPRESS_PIECE);
        unsigned differ = 255 ^ SAME_OF_8(k);
        __m256i places = places_of_set_bits(differ);
        _mm256_storeu_si256((__m256i *)(changes + found),
                            _mm256_add_epi32(places, _mm256_set1_epi32(k)));
        found += __builtin_popcount(differ);
    }
#endif
#pragma GCC unroll 4
    for (; k < count; k++) {
        changes[found] = k;
        found += rows[k] != rows[k + 1];
    }
    return found;
}

SPB_INLINE void fill_pointers(spb_ptr *row_ptr, int64_t begin, int64_t end, int64_t value) {
    for (int64_t row = begin; row < end; row++)
        row_ptr[row] = (spb_ptr)value;
}

/* A row's last entry has marked the next row, and the empty ones after it take the running maximum.
 */
SPB_INLINE void write_marked(spb_ptr *out, int32_t *marks, int size, int32_t least, spb_ptr start,
                             bool bypass) {
    _Alignas(SPB_LINE) spb_ptr piece[MARKS];
    spb_ptr *restrict target = bypass ? piece : out;
    running_max(marks, marks, size, least, false);
    for (int row = 0; row < size; row++)
        target[row] = start + marks[row];
    if (bypass)
        copy_out(out, piece, size * sizeof *out, true);
}

/* lasts[j] becomes the last entry that lies at most j rows after the first, for each row before
 * rows[count], and for up to 16 more. A binary search in a table of bytes finds 16 at once. It
 * gives up without NEON, or where a block of entries spans too many rows for bytes. */
SPB_INLINE bool search_last_entries(const spb_index *rows, int count, int32_t *lasts) {
#ifdef SPB_NEON
    enum { BLOCK = 32 };
    if (sizeof *rows != 4 || count % BLOCK)
        return false;
    for (int k = 0; k < count; k += BLOCK) {
        const int32_t *block = (const int32_t *)rows + k;
        const int span = block[BLOCK] - block[0];
        if (span > 240)
            return false;
        uint8x16x2_t distances;
        for (int half = 0; half < 2; half++) {
            const uint16_t *words = (const uint16_t *)(block + 16 * half);
            const uint16x8_t front = vuzp1q_u16(vld1q_u16(words), vld1q_u16(words + 8));
            const uint16x8_t back = vuzp1q_u16(vld1q_u16(words + 16), vld1q_u16(words + 24));
            distances.val[half] =
                vuzp1q_u8((uint8x16_t)front, (uint8x16_t)back) - (uint8_t)block[0];
        }
        uint8x16_t wanted = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        for (int row = 0; row < span; row += 16, wanted += 16) {
            uint8x16_t last = {0};
#pragma GCC unroll 5
            for (int step = BLOCK / 2; step > 0; step /= 2) {
                const uint8x16_t tried = last | (uint8_t)step;
                last = vbslq_u8(vcleq_u8(vqtbl2q_u8(distances, tried), wanted), tried, last);
            }
            const uint16x8_t low = vaddw_u8(vdupq_n_u16(k), vget_low_u8(last));
            const uint16x8_t high = vaddw_high_u8(vdupq_n_u16(k), last);
            uint32_t *to = (uint32_t *)lasts + (block[0] - rows[0]) + row;
            vst1q_u32(to, vmovl_u16(vget_low_u16(low)));
            vst1q_u32(to + 4, vmovl_high_u16(low));
            vst1q_u32(to + 8, vmovl_u16(vget_low_u16(high)));
            vst1q_u32(to + 12, vmovl_high_u16(high));
        }
    }
    return true;
#else
    return false;
#endif
}

/* Writes the pointers of the rows after rows[0], up to rows[count], where rows[1] is that of
 * `entry`. `count` is at most a piece. With `bypass` the caller fences. */
static inline void compress(const spb_index *rows, int count, int64_t entry, int64_t base,
                            spb_ptr *row_ptr, bool bypass) {
    const int64_t first = rows[0], span = rows[count] - first;
    const spb_ptr start = (spb_ptr)(entry + base);
    spb_ptr *out = row_ptr + (first - base) + 1;
    if (span == 0)
        return;
    /* Where rows are short, marking every entry costs less than finding those that end a row. */
    if (span > count / 4 && span <= MARKS) {
        _Alignas(SPB_LINE) int32_t marks[MARKS + SPB_LINE];
        if (search_last_entries(rows, count, marks)) {
            for (int row = 0; row < span; row++)
                out[row] = start + marks[row];
            return;
        }
        memset(marks, 0, whole_lines(span * sizeof *marks));
        int k = 0;
        for (; k + 8 <= count; k += 8) {
            int64_t group[8];
            __builtin_prefetch(rows + k + COMPRESS_PIECE);
#pragma GCC unroll 8
            for (int g = 0; g < 8; g++) {
                group[g] = (spb_offset)rows[k + g] - (spb_offset)first;
                __asm__("" : "+r"(group[g])); /* or GCC passes them through memory */
            }
#pragma GCC unroll 8
            for (int g = 0; g < 8; g++)
                marks[group[g]] = k + g;
        }
        for (; k < count; k++)
            marks[rows[k] - first] = k;
        write_marked(out, marks, (int)span, 0, start, bypass);
        return;
    }
    int32_t changes[COMPRESS_PIECE + 16];
    const int found = find_changes(rows, count, changes);
    if (span == found) {
        for (int k = 0; k < found; k++)
            out[k] = start + changes[k];
        return;
    }
    if (span > MARKED_ROWS) {
        for (int k = 0; k < found; k++)
            fill_pointers(out, rows[changes[k]] - first, rows[changes[k] + 1] - first,
                          start + changes[k]);
        return;
    }
    for (int low = 0, k = 0, size; low < span; low += size) {
        _Alignas(SPB_LINE) int32_t marks[MARKS];
        size = (int)SPB_MIN(MARKS, span - low);
        memset(marks, 0, whole_lines(size * sizeof *marks));
        const int32_t least = k ? changes[k - 1] : 0;
        for (; k < found && rows[changes[k]] - first - low < size; k++)
            marks[rows[changes[k]] - first - low] = changes[k];
        write_marked(out + low, marks, size, least, start, bypass);
    }
}
