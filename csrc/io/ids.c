#include "io/ids.h"

#include <string.h>

/* A large table misses the cache for nearly every key, so this many look-ups are kept in flight. */
enum { LOOK_AHEAD = 32 };

/* A search begins at the start of a cache line, so that it rarely needs a second one. */
enum { SLOTS_PER_LINE = 64 / sizeof(spb_id_slot) };

SPB_INLINE uint64_t first_slot(const spb_numbering *table, uint64_t key) {
    const uint64_t hash = spb_mixed(key ^ table->seed) * 0xBF58476D1CE4E5B9u;
    return hash >> (64 - table->slot_bits) & -(uint64_t)SLOTS_PER_LINE;
}

/* The successor of the key if it is in its first line, or else 0. Which slot holds it is random, so
 * this takes no branch. If names share a key, the result means nothing. */
SPB_INLINE int64_t successor_in_line(const spb_numbering *table, uint64_t key) {
    const spb_id_slot *line = &table->slots[first_slot(table, key)];
    int64_t successor = 0;
#pragma GCC unroll 4
    for (int k = 0; k < SLOTS_PER_LINE; k++) {
        const int64_t stored = __atomic_load_n(&line[k].successor, __ATOMIC_ACQUIRE);
        successor |= stored & -(int64_t)(__atomic_load_n(&line[k].key, __ATOMIC_RELAXED) == key);
    }
    return successor;
}

/* The key comes first, so that a thread which sees the successor also sees the key. */
SPB_INLINE void fill_slot(spb_id_slot *slot, uint64_t key, int64_t successor) {
    __atomic_store_n(&slot->key, key, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->successor, successor, __ATOMIC_RELEASE);
}

SPB_INLINE uint64_t next_slot(const spb_numbering *table, uint64_t slot) {
    return (slot + 1) & ((1ull << table->slot_bits) - 1);
}

SPB_INLINE const char *name_of(const spb_numbering *table, int64_t number) {
    return table->names + (table->ids[number] & ~SPB_NAME_BIT);
}

/* It stops at the stored name's line feed, since another thread may be writing what follows. */
SPB_INLINE bool has_name(const spb_numbering *table, int64_t number, const char *name,
                         size_t length) {
    const char *stored = name_of(table, number);
    size_t same = 0;
    while (same < length && stored[same] == name[same])
        same++;
    return same == length && stored[length] == '\n';
}

/* `name` is null for an id that is a number. */
SPB_INLINE int64_t number_of(spb_numbering *table, uint64_t key, const char *name, size_t length) {
    uint64_t at = first_slot(table, key);
    for (const spb_id_slot *slot; (slot = &table->slots[at])->successor; at = next_slot(table, at))
        if (slot->key == key && (!name || has_name(table, slot->successor - 1, name, length)))
            return slot->successor - 1;
    table->ids[table->count] = name ? SPB_NAME_BIT | table->name_bytes : key;
    if (name) {
        memcpy(table->names + table->name_bytes, name, length);
        table->name_bytes += length;
        table->names[table->name_bytes++] = '\n';
    }
    fill_slot(&table->slots[at], key, table->count + 1);
    return table->count++;
}

void spb_number_ids(spb_numbering *numbering, const uint64_t *keys, int64_t count,
                    int32_t *numbers) {
    spb_numbering table = *numbering; /* a copy, which no store to an array can change */
    for (int64_t k = 0; k < count; k++) {
        if (k + LOOK_AHEAD < count)
            __builtin_prefetch(&table.slots[first_slot(&table, keys[k + LOOK_AHEAD])]);
        const int64_t successor = successor_in_line(&table, keys[k]);
        numbers[k] = successor ? successor - 1 : number_of(&table, keys[k], NULL, 0);
    }
    *numbering = table;
}

/* The successor of the first slot in the key's line that has it, or else 0. */
SPB_INLINE int64_t first_successor(const spb_numbering *table, uint64_t key) {
    const spb_id_slot *line = &table->slots[first_slot(table, key)];
    for (int k = 0; k < SLOTS_PER_LINE; k++) {
        const int64_t stored = __atomic_load_n(&line[k].successor, __ATOMIC_ACQUIRE);
        if (__atomic_load_n(&line[k].key, __ATOMIC_RELAXED) == key)
            return stored;
    }
    return 0;
}

/* Names may share a key, so each is compared. That takes two more loads, each of which depends on
 * the one before. */
static void confirm_names(const spb_numbering *table, const spb_nodes *nodes, int side) {
    int32_t *numbers = nodes->numbers[side];
    for (int64_t k = 0; k < nodes->count; k++) {
        if (k + LOOK_AHEAD < nodes->count && numbers[k + LOOK_AHEAD] >= 0)
            __builtin_prefetch(&table->ids[numbers[k + LOOK_AHEAD]]);
        const int64_t near = k + LOOK_AHEAD / 2;
        if (near < nodes->count && numbers[near] >= 0 &&
            nodes->keys[2 * near + side] & SPB_NAME_BIT)
            __builtin_prefetch(name_of(table, numbers[near]));
        if (numbers[k] < 0 || !(nodes->keys[2 * k + side] & SPB_NAME_BIT))
            continue;
        const spb_name name = nodes->names[2 * k + side];
        if (!has_name(table, numbers[k], nodes->text + name.offset, name.length))
            numbers[k] = -1;
    }
}

int64_t spb_find_nodes(spb_numbering *const *numberings, const spb_nodes *nodes) {
    int64_t unknown = 0;
    for (int side = 0; side < 2; side++) {
        /* Only the members that no thread changes. */
        const spb_numbering *own = numberings[side];
        const spb_numbering table = {.slots = own->slots,
                                     .slot_bits = own->slot_bits,
                                     .seed = own->seed,
                                     .ids = own->ids,
                                     .names = own->names};
        const uint64_t *keys = nodes->keys + side;
        int32_t *numbers = nodes->numbers[side];
        uint64_t all_keys = 0;
        for (int64_t k = 0; k < nodes->count; k++) {
            const uint64_t key = keys[2 * k];
            if (k + LOOK_AHEAD < nodes->count)
                __builtin_prefetch(&table.slots[first_slot(&table, keys[2 * (k + LOOK_AHEAD)])]);
            all_keys |= key;
            numbers[k] = (key & SPB_NAME_BIT ? first_successor(&table, key)
                                             : successor_in_line(&table, key)) -
                         1;
        }
        if (all_keys & SPB_NAME_BIT)
            confirm_names(&table, nodes, side);
        for (int64_t k = 0; k < nodes->count; k++)
            unknown += numbers[k] < 0;
    }
    return unknown;
}

void spb_number_nodes(spb_numbering *const *numberings, const spb_nodes *nodes) {
    for (int64_t k = 0; k < 2 * nodes->count; k++) {
        int32_t *number = &nodes->numbers[k % 2][k / 2];
        if (*number >= 0)
            continue;
        const uint64_t key = nodes->keys[k];
        const spb_name name = key & SPB_NAME_BIT ? nodes->names[k] : (spb_name){0};
        const char *text = key & SPB_NAME_BIT ? nodes->text + name.offset : NULL;
        *number = number_of(numberings[k % 2], key, text, name.length);
    }
}

void spb_rehash_ids(spb_numbering *numbering, const spb_id_slot *old, int64_t count) {
    const spb_numbering table = *numbering;
    for (int64_t k = 0; k < count; k++) {
        if (!old[k].successor)
            continue;
        uint64_t at = first_slot(&table, old[k].key);
        while (table.slots[at].successor)
            at = next_slot(&table, at);
        fill_slot(&table.slots[at], old[k].key, old[k].successor);
    }
}
