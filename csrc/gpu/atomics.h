/* The monoids that have an atomic instruction. Those work on 32 bits or more, so a narrower total
 * is widened by value, and the result's first bytes are the narrow result. */
#pragma once

enum { ATOMIC_MIN, ATOMIC_MAX, ATOMIC_ADD, ATOMIC_OR, ATOMIC_AND, ATOMIC_XOR };

template <bool FIRST, class A, class B> struct choose {
    typedef A type;
};
template <class A, class B> struct choose<false, A, B> {
    typedef B type;
};

typedef choose<sizeof(spb_value) == 8, int64_t, int32_t>::type signed_word;
typedef choose<sizeof(spb_value) == 8, uint64_t, uint32_t>::type unsigned_word;

SPB_INLINE unsigned_word widened(spb_value x) {
    unsigned_word word = 0;
    if (SPB_INTEGER)
        return (unsigned_word)x;
    memcpy(&word, &x, sizeof x);
    return word;
}

/* A float's min or max starts from the NaN whose bits lose to every number in atomic_extreme. */
SPB_INLINE unsigned_word starting_word() {
    const spb_value identity = spb_identity();
    if (identity == identity)
        return widened(identity);
    return ~(unsigned_word)0 >> (SPB_ATOMIC == ATOMIC_MIN);
}

/* Floats other than NaN order as their bits do, but backwards among the negative ones. */
SPB_INLINE void atomic_extreme(unsigned_word *total, unsigned_word x, bool least) {
    const bool is_signed = (spb_value)-1 < (spb_value)1;
    const bool backwards = !SPB_INTEGER && (signed_word)x < 0;
    if (is_signed && !backwards && least)
        atomicMin((signed_word *)total, (signed_word)x);
    else if (is_signed && !backwards)
        atomicMax((signed_word *)total, (signed_word)x);
    else if (least != backwards)
        atomicMin(total, x);
    else
        atomicMax(total, x);
}

SPB_INLINE void atomic_combine(unsigned_word *total, unsigned_word x) {
    if (SPB_ATOMIC == ATOMIC_MIN || SPB_ATOMIC == ATOMIC_MAX)
        atomic_extreme(total, x, SPB_ATOMIC == ATOMIC_MIN);
    else if (SPB_ATOMIC == ATOMIC_ADD)
        atomicAdd(total, x);
    else if (SPB_ATOMIC == ATOMIC_OR)
        atomicOr(total, x);
    else if (SPB_ATOMIC == ATOMIC_AND)
        atomicAnd(total, x);
    else /* the negated forms differ from exclusive or by their identity */
        atomicXor(total, x ^ widened(spb_identity()));
}

enum {
    NARROW_EXTREME = (SPB_ATOMIC == ATOMIC_MIN || SPB_ATOMIC == ATOMIC_MAX) && !SPB_CASTS &&
    sizeof(spb_value) < 4
};

/* The least or greatest of the narrow values in a packet. Words order as their top bits do, so a
 * value needs only shifting to the top, and no unpacking. */
SPB_INLINE spb_value narrow_extreme(packet<uint32_t> words) {
    typedef choose<((spb_value)-1 < (spb_value)1), int32_t, uint32_t>::type ordered;
    enum { BITS = SPB_MIN(8 * sizeof(spb_value), 32) };
    ordered best = words.item[0];
#pragma unroll
    for (int k = 1; k < 128 / BITS; k++) {
        const ordered x = words.item[k % 4] << k / 4 * BITS;
        best = SPB_ATOMIC == ATOMIC_MIN ? SPB_MIN(best, x) : SPB_MAX(best, x);
    }
    return (spb_value)(best >> (32 - BITS));
}
