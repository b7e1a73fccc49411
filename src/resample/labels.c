#include "resample/labels.h"

#include "base/hash_table.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

ms_status ms_labels_find(ms_task *task, const double *column, ms_rows rows, ms_arena *arena,
                         ms_labels *labels)
{
    *labels = (ms_labels){.count = rows.count};
    if (!column)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_hash_table index = {0};
    MS_LIST(double) distinct = {0};
    uint32_t *of, *first;
    MS_ALLOC(task, arena, of, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        double value = column[ms_rows_at(rows, i)] + 0.0; /* -0 becomes 0 */
        ms_hash_probe probe = {.hash = (uint32_t)ms_hash(0, &value, sizeof value)};
        bool found = false;
        while (!found && ms_hash_table_next(&index, &probe))
            found = distinct.items[probe.item] == value ||
                    (isnan(value) && isnan(distinct.items[probe.item]));
        if (!found) {
            MS_TRY(ms_hash_table_reserve(task, &scratch, &index, index.count + 1));
            MS_PUSH(task, &scratch, &distinct, value);
        }
        of[i] = found ? probe.item : ms_hash_table_add(&index, probe.hash);
    }
    MS_ALLOC(task, arena, first, index.count);
    for (size_t i = rows.count; i-- > 0;)
        first[of[i]] = (uint32_t)i;
    *labels = (ms_labels){index.count, of, first};
    return MODSEL_OK;
}

typedef struct keyed_item {
    double key;
    uint32_t position;
    uint32_t item;
} keyed_item;

static int compare_keyed(const void *left, const void *right)
{
    const keyed_item *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

ms_status ms_sort_by_key(ms_task *task, const double *keys, uint32_t *items, size_t count)
{
    MS_SCRATCH(scratch);
    keyed_item *keyed;
    MS_ALLOC(task, &scratch, keyed, count);
    for (size_t i = 0; i < count; i++)
        keyed[i] = (keyed_item){keys[items[i]], (uint32_t)i, items[i]};
    qsort(keyed, count, sizeof *keyed, compare_keyed);
    for (size_t i = 0; i < count; i++)
        items[i] = keyed[i].item;
    return MODSEL_OK;
}
