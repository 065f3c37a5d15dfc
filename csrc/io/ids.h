/* Numbers the ids of a graph's nodes from 0, in the order in which they first appear.
 * csrc/runtime/bindings.h declares the same. */
#pragma once

#include "cpu/kernel.h"

/* An id's key is the id itself if it is a plain number below 2^63. Any other id is a name, whose
 * key is this bit and a hash. */
#define SPB_NAME_BIT (1ull << 63)

typedef struct {
    uint32_t offset, length;
} spb_name;

typedef struct {
    uint64_t key;
    int64_t successor; /* the id's number plus one, so that an empty slot is all zeros */
} spb_id_slot;

/* A hash table with linear probing. The caller owns the arrays, and keeps room in all of them.
 * There are at least four slots, and they are quickest if they begin at a cache line. */
typedef struct {
    spb_id_slot *slots;
    int slot_bits;
    uint64_t seed; /* random, so that no file makes its keys collide each time */
    uint64_t *ids; /* for each number, its key, or the name bit and the name's offset in `names` */
    char *names;   /* each ends with a line feed */
    int64_t count, name_bytes;
} spb_numbering;

SPB_INLINE uint64_t spb_mixed(uint64_t word) {
    const unsigned __int128 product = (unsigned __int128)word * 0x9E3779B97F4A7C15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Gives each key its number. Without `names`, the keys may be any 64 bits, and none is a name. */
SPBENCH_API void spb_number_ids(spb_numbering *numbering, const uint64_t *keys,
                                const spb_name *names, const char *text, int64_t count,
                                int32_t *numbers);

/* Gives most keys that have a number that number, and the others -1. No key is a name. It reads
 * only the slots, which another thread may fill meanwhile. */
SPBENCH_API void spb_find_ids(const spb_numbering *numbering, const uint64_t *keys, int64_t count,
                              int32_t *numbers);

/* Fills the numbering's empty table from its earlier, smaller one. */
SPBENCH_API void spb_rehash_ids(spb_numbering *numbering, const spb_id_slot *old, int64_t count);
