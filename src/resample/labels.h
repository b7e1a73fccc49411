/* Numbers the distinct values of a column, such as groups, the user's folds or factor levels. */
#pragma once

#include "base/task.h"
#include "table/rows.h"

typedef struct ms_labels {
    size_t count;
    /* Each row's label, numbered in order of first appearance; NULL for one label per row. */
    const uint32_t *of;
    const uint32_t *first; /* the position of each label's first row; NULL where `of` is */
} ms_labels;

/* A NULL `column` gives each row its own label. */
ms_status ms_labels_find(ms_task *task, const double *column, ms_rows rows, ms_arena *arena,
                         ms_labels *labels);

static inline size_t ms_labels_at(const ms_labels *labels, size_t position)
{
    return labels->of ? labels->of[position] : position;
}

/* Reorders `items` by `keys[item]`, keeping the order of ties. No key may be NaN. */
ms_status ms_sort_by_key(ms_task *task, const double *keys, uint32_t *items, size_t count);
