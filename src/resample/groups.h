/* Sorts rows by group, for sums and matrix blocks that are computed a group at a time. */
#pragma once

#include "base/task.h"
#include "table/rows.h"

typedef struct ms_groups {
    size_t count;
    const uint32_t *places; /* positions among the rows, by group in order of first appearance */
    const size_t *starts;   /* `count` + 1 offsets into `places` */
    /* A batch is a range of whole groups that are evaluated together. */
    size_t batch_count;
    const size_t *batch_starts; /* each batch's first group, and then `count` */
} ms_groups;

/* `column` holds the group of each of the table's rows. */
ms_status ms_groups_find(ms_task *task, const double *column, ms_rows rows, ms_arena *arena,
                         ms_groups *groups);

typedef struct ms_group_batch {
    size_t first; /* the index of its first group */
    size_t count;
    const uint32_t *places;
    ms_rows rows;   /* the table's rows at those positions */
    size_t *starts; /* `count` + 1 offsets into `places` */
} ms_group_batch;

/* `rows` must be in the same order as the rows that were grouped. */
ms_status ms_groups_batch(ms_task *task, const ms_groups *groups, size_t index, ms_rows rows,
                          ms_arena *arena, ms_group_batch *batch);
