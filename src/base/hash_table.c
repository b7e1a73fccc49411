/* Insertion into a hash table, which is kept at most half full so that probes are short. */
#include "base/hash_table.h"

static void place(ms_hash_table *table, struct ms_hash_slot slot)
{
    size_t at = slot.hash;
    while (table->slots[at &= table->slot_count - 1].item)
        at++;
    table->slots[at] = slot;
}

ms_status ms_hash_table_reserve(ms_task *task, ms_arena *arena, ms_hash_table *table, size_t count)
{
    if (2 * count <= table->slot_count)
        return MODSEL_OK;
    ms_hash_table larger = {.count = table->count, .slot_count = 8};
    while (larger.slot_count < 2 * count)
        larger.slot_count *= 2;
    MS_ALLOC(task, arena, larger.slots, larger.slot_count);
    for (size_t i = 0; i < table->slot_count; i++)
        if (table->slots[i].item)
            place(&larger, table->slots[i]);
    ms_arena_release(arena, table->slots, table->slot_count * sizeof *table->slots);
    *table = larger;
    return MODSEL_OK;
}

uint32_t ms_hash_table_add(ms_hash_table *table, uint32_t hash)
{
    place(table, (struct ms_hash_slot){hash, (uint32_t)++table->count});
    return (uint32_t)table->count - 1;
}
