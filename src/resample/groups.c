#include "resample/groups.h"

#include "resample/labels.h"

enum { MIN_BATCH_ROWS = 256 }; /* This amortises the overhead of evaluating a model. */

ms_status ms_groups_find(ms_task *task, const double *column, ms_rows rows, ms_arena *arena,
                         ms_groups *groups)
{
    MS_SCRATCH(scratch);
    ms_labels labels;
    uint32_t *places;
    size_t *starts, *batch_starts, batches = 0;
    MS_TRY(ms_labels_find(task, column, rows, &scratch, &labels));
    MS_ALLOC(task, arena, places, rows.count);
    MS_ALLOC(task, arena, starts, labels.count + 1);
    MS_ALLOC(task, arena, batch_starts, rows.count / MIN_BATCH_ROWS + 2);
    /* A counting sort, which keeps the order of the rows within each group. */
    for (size_t i = 0; i < rows.count; i++)
        starts[ms_labels_at(&labels, i)]++;
    for (size_t g = 1; g <= labels.count; g++)
        starts[g] += starts[g - 1];
    for (size_t i = rows.count; i-- > 0;)
        places[--starts[ms_labels_at(&labels, i)]] = (uint32_t)i;
    for (size_t g = 1; g <= labels.count; g++)
        if (g == labels.count || starts[g] - starts[batch_starts[batches]] >= MIN_BATCH_ROWS)
            batch_starts[++batches] = g;
    *groups = (ms_groups){labels.count, places, starts, batches, batch_starts};
    return MODSEL_OK;
}

ms_status ms_groups_batch(ms_task *task, const ms_groups *groups, size_t index, ms_rows rows,
                          ms_arena *arena, ms_group_batch *batch)
{
    size_t first = groups->batch_starts[index], count = groups->batch_starts[index + 1] - first;
    const size_t *starts = groups->starts + first;
    *batch = (ms_group_batch){first, count, .places = groups->places + starts[0]};
    MS_ALLOC(task, arena, batch->starts, count + 1);
    for (size_t g = 0; g <= count; g++)
        batch->starts[g] = starts[g] - starts[0];
    uint32_t *chosen;
    MS_ALLOC(task, arena, chosen, batch->starts[count]);
    for (size_t i = 0; i < batch->starts[count]; i++)
        chosen[i] = (uint32_t)ms_rows_at(rows, batch->places[i]);
    batch->rows = (ms_rows){chosen, 0, batch->starts[count]};
    return ms_task_poll(task);
}
