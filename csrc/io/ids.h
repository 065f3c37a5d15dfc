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
    int64_t most_ids, most_name_bytes;
} spb_numbering;

SPB_INLINE bool spb_has_room(const spb_numbering *table, int64_t ids, int64_t name_bytes) {
    return table->count + ids <= table->most_ids &&
           table->name_bytes + name_bytes <= table->most_name_bytes;
}

/* The two nodes of each of `count` edges, as spb_pick_cells gives them, and room for their numbers.
 */
typedef struct {
    const uint64_t *keys;
    const spb_name *names;
    const char *text;
    int64_t count;
    int32_t *numbers[2];
} spb_nodes;

SPB_INLINE uint64_t spb_mixed(uint64_t word) {
    const unsigned __int128 product = (unsigned __int128)word * 0x9E3779B97F4A7C15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Gives each key its number. The keys may be any 64 bits, and none is a name. */
SPBENCH_API void spb_number_ids(spb_numbering *numbering, const uint64_t *keys, int64_t count,
                                int32_t *numbers);

/* Gives most nodes that have a number that number, and the others -1. Returns the count of those.
 * Another thread may add to the numberings meanwhile. */
int64_t spb_find_nodes(spb_numbering *const *numberings, const spb_nodes *nodes);

/* Numbers the nodes that have -1. */
void spb_number_nodes(spb_numbering *const *numberings, const spb_nodes *nodes);

/* Fills the numbering's empty table from its earlier, smaller one. */
SPBENCH_API void spb_rehash_ids(spb_numbering *numbering, const spb_id_slot *old, int64_t count);
