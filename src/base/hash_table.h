/* A hash table with linear probing. It holds only the numbers of items, in order of insertion: the
 * caller keeps the items and compares their keys. A zeroed table is empty and ready. */
#pragma once

#include "base/task.h"

typedef struct ms_hash_table {
    struct ms_hash_slot {
        uint32_t hash;
        uint32_t item; /* its number plus 1; 0 when the slot is free */
    } * slots;
    size_t count, slot_count;
} ms_hash_table;

/* A search for one key. Set `hash`, and zero the rest. */
typedef struct ms_hash_probe {
    uint32_t hash, steps, item;
} ms_hash_probe;

/* Reserves capacity for `count` items in all. */
ms_status ms_hash_table_reserve(ms_task *task, ms_arena *arena, ms_hash_table *table, size_t count);

/* Sets `probe->item` to the next item with the probe's hash; false when there is no other. */
static inline bool ms_hash_table_next(const ms_hash_table *table, ms_hash_probe *probe)
{
    for (; table->count > 0; probe->steps++) {
        struct ms_hash_slot slot =
            table->slots[(probe->hash + probe->steps) & (table->slot_count - 1)];
        if (!slot.item)
            break;
        if (slot.hash == probe->hash) {
            probe->item = slot.item - 1;
            probe->steps++;
            return true;
        }
    }
    return false;
}

/* Adds an item, for which capacity must be reserved, and returns its number. */
uint32_t ms_hash_table_add(ms_hash_table *table, uint32_t hash);
