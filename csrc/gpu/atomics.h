/* The monoids that have an atomic instruction. Those work on 32 bits or more, so a narrower total
 * is widened by value, and the result's first bytes are the narrow result. */
#pragma once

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

#define ATOMIC_MIN(total, x) atomic_extreme(total, x, true)
#define ATOMIC_MAX(total, x) atomic_extreme(total, x, false)
#define ATOMIC_ADD(total, x) atomicAdd(total, x)
#define ATOMIC_OR(total, x) atomicOr(total, x)
#define ATOMIC_AND(total, x) atomicAnd(total, x)
/* The negated forms differ from exclusive or by their identity. */
#define ATOMIC_XOR(total, x) atomicXor(total, (x) ^ widened(spb_identity()))
