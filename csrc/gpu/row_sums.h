/* A sum for each row of CSR. The pointers may hold anything: a broken one is reported, and no entry
 * is read through it.
 *
 * In `sum_rows` a few lanes share each row, as many as suit the mean length. A row that is too long
 * for them gets the whole wavefront, as long as that has taken few. Any other is cut into pieces
 * and listed, and `sum_pieces` then spreads the pieces over the device. No block waits for another,
 * and the matrix and the wavefront's size fix the order of all additions.
 *
 * The file that includes this one first defines:
 *   spb_identity() and spb_op(x, y), the monoid;
 *   term(p, k, is_first, &broken), what entry k adds to its row;
 *   finish_row(p, row, sum, has_entries). */
#pragma once

#include "gpu/findings.h"
#include "gpu/fold.h"

enum { IN_FLIGHT = 4, ROUND = IN_FLIGHT * SPB_WAVE };

/* The pieces of a row lie together in the list, and the first counts those that are finished. */
struct alignas(16) piece {
    int64_t row;
    uint32_t number, finished;
    words_of<spb_value> sum;
};

/* A lane's part of the sum of `count` entries from `first` on, which `lanes` lanes share. A place
 * past the end repeats the last entry, so that no branch keeps the loads from starting together. */
SPB_INLINE spb_value lane_sum(const spb_params &p, int64_t first, int count, int lanes,
                              bool starts_row, bool *broken) {
    spb_value sum = spb_identity();
    for (int k = LANE & (lanes - 1); k < count; k += IN_FLIGHT * lanes) {
        spb_value terms[IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            const int place = SPB_MIN(k + u * lanes, count - 1);
            terms[u] = term(p, first + place, starts_row && place == 0, broken);
        }
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            if (k + u * lanes < count)
                sum = spb_op(sum, terms[u]);
        }
    }
    return sum;
}

SPB_INLINE uint32_t pieces_in(int64_t length) {
    return (uint32_t)((length + SPB_PIECE - 1) / SPB_PIECE);
}

/* The wavefront lists one row. Only rows that overlap can fill the list, and those are broken. */
SPB_INLINE void list_pieces(const spb_params &p, int64_t row, int64_t length) {
    const uint32_t count = pieces_in(length);
    uint64_t first = LANE ? 0 : atomicAdd(p.piece_counts + p.turn, (uint64_t)count);
    first = shuffle(first, 0);
    for (uint32_t number = LANE; number < count && first + count <= p.pieces_size;
         number += SPB_WAVE)
        ((piece *)p.pieces)[first + number] = {row, number};
    report(p, SPB_LONG_ROWS, LANE == 0);
}

SPB_KERNEL(THREADS, SPB_RESIDENT) sum_rows(const spb_params p) {
    /* Launches take turns between two counts of pieces, and each clears the other's. */
    if (blockIdx.x == 0 && THREAD == 0)
        p.piece_counts[1 - p.turn] = 0;
    const int lanes = 1 << p.group_bits;
    const int64_t row = ((int64_t)blockIdx.x * THREADS + THREAD) >> p.group_bits;
    const bool inside = row < p.row_ptr_size - 1, leads = inside && (LANE & (lanes - 1)) == 0;
    const spb_ptr begin = inside ? p.row_ptr[row] : p.base,
                  end = inside ? p.row_ptr[row + 1] : begin;
    bool broken = begin < p.base || begin > end || end > p.nnz + p.base;
    broken |= row == 0 && begin != p.base;
    const spb_ptr length = broken ? 0 : end - begin;
    const bool is_short = length <= lanes * SPB_FEW_ENTRIES;

    spb_value sum = lane_sum(p, begin - p.base, is_short ? (int)length : 0, lanes, true, &broken);
    sum = group_total(sum, lanes);
    bool is_listed = false;
    int rounds_left = SPB_ROUNDS;
    for (lane_set left = ballot(leads && !is_short); left; left ^= (lane_set)1 << last_lane(left)) {
        const int leader = last_lane(left);
        const spb_ptr their_length = shuffle(length, leader);
        if (their_length > rounds_left * ROUND) {
            is_listed |= LANE == leader;
            list_pieces(p, shuffle(row, leader), their_length);
            continue;
        }
        rounds_left -= (int)(their_length + ROUND - 1) / ROUND;
        const spb_ptr first = shuffle(begin, leader) - p.base;
        const spb_value part = lane_sum(p, first, (int)their_length, SPB_WAVE, true, &broken);
        const spb_value total = group_total(part, SPB_WAVE);
        if (LANE == leader)
            sum = total;
    }
    if (leads && !is_listed)
        finish_row(p, row, sum, length > 0);
    report(p, SPB_BROKEN, broken);
}

/* A wavefront sums a piece. The one that finishes a row's last piece adds them all, in order. */
SPB_KERNEL(THREADS, SPB_RESIDENT) sum_pieces(const spb_params p) {
    const uint64_t listed = p.piece_counts[p.turn];
    if (listed > p.pieces_size)
        return;
    bool broken = false;
    for (uint64_t k = blockIdx.x * WAVES + WAVE; k < listed; k += gridDim.x * WAVES) {
        piece *mine = (piece *)p.pieces + k, *first = mine - mine->number;
        const int64_t row = mine->row, skipped = (int64_t)mine->number * SPB_PIECE;
        const int64_t begin = p.row_ptr[row] - p.base, length = p.row_ptr[row + 1] - p.row_ptr[row];
        const int count = (int)SPB_MIN(length - skipped, SPB_PIECE);
        spb_value sum = lane_sum(p, begin + skipped, count, SPB_WAVE, !skipped, &broken);
        sum = group_total(sum, SPB_WAVE);
        const uint32_t pieces = pieces_in(length);
        if (pieces > 1) {
            bool is_last = false;
            if (LANE == 0) {
                publish(&mine->sum, sum);
                is_last = atomicAdd(&first->finished, 1u) == pieces - 1;
            }
            if (!ballot(is_last))
                continue;
            __threadfence();
            sum = spb_identity();
#pragma unroll 4
            for (uint32_t number = LANE; number < pieces; number += SPB_WAVE)
                sum = spb_op(sum, load_published<spb_value>(&first[number].sum));
            sum = group_total(sum, SPB_WAVE);
        }
        if (LANE == 0)
            finish_row(p, row, sum, true);
    }
    report(p, SPB_BROKEN, broken);
}
