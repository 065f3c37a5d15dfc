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

/* `names` has room for `name` after its last one, so this reads nothing beyond it. */
SPB_INLINE bool has_name(const spb_numbering *table, int64_t number, const char *name,
                         size_t length) {
    const char *stored = name_of(table, number);
    return !memcmp(stored, name, length) && stored[length] == '\n';
}

/* `name` is null for an id that is a number. */
SPB_INLINE int64_t number_of(spb_numbering *table, uint64_t key, const char *name, size_t length) {
    uint64_t at = first_slot(table, key);
    for (const spb_id_slot *slot; (slot = &table->slots[at])->successor; at = next_slot(table, at))
        if (slot->key == key && (!name || has_name(table, slot->successor - 1, name, length)))
            return slot->successor - 1;
    fill_slot(&table->slots[at], key, table->count + 1);
    table->ids[table->count] = name ? SPB_NAME_BIT | table->name_bytes : key;
    if (name) {
        memcpy(table->names + table->name_bytes, name, length);
        table->name_bytes += length;
        table->names[table->name_bytes++] = '\n';
    }
    return table->count++;
}

/* Comparing a name takes two more loads, each of which depends on the one before. */
SPB_INLINE void prefetch_names(const spb_numbering *table, const uint64_t *keys) {
    const uint64_t far = successor_in_line(table, keys[LOOK_AHEAD / 2]) - 1;
    const uint64_t near = successor_in_line(table, keys[LOOK_AHEAD / 4]) - 1;
    if (far < (uint64_t)table->count)
        __builtin_prefetch(&table->ids[far]);
    if (near < (uint64_t)table->count && table->ids[near] & SPB_NAME_BIT)
        __builtin_prefetch(name_of(table, near));
}

void spb_number_ids(spb_numbering *numbering, const uint64_t *keys, const spb_name *names,
                    const char *text, int64_t count, int32_t *numbers) {
    spb_numbering table = *numbering; /* a copy, which no store to an array can change */
    for (int64_t k = 0; k < count; k++) {
        const bool is_far_from_end = k + LOOK_AHEAD < count;
        if (is_far_from_end)
            __builtin_prefetch(&table.slots[first_slot(&table, keys[k + LOOK_AHEAD])]);
        if (names && keys[k] & SPB_NAME_BIT) {
            if (is_far_from_end)
                prefetch_names(&table, keys + k);
            numbers[k] = number_of(&table, keys[k], text + names[k].offset, names[k].length);
        } else {
            const int64_t successor = successor_in_line(&table, keys[k]);
            numbers[k] = successor ? successor - 1 : number_of(&table, keys[k], NULL, 0);
        }
    }
    *numbering = table;
}

void spb_find_ids(const spb_numbering *numbering, const uint64_t *keys, int64_t count,
                  int32_t *numbers) {
    const spb_numbering table = *numbering;
    for (int64_t k = 0; k < count; k++) {
        if (k + LOOK_AHEAD < count)
            __builtin_prefetch(&table.slots[first_slot(&table, keys[k + LOOK_AHEAD])]);
        numbers[k] = successor_in_line(&table, keys[k]) - 1;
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
