/* A partition of rows into cross-validation folds, possibly repeated. resample/ makes these. */
#pragma once

#include "table/rows.h"

#include <stdbool.h>

typedef struct ms_split {
    ms_rows rows;
    size_t fold_count;
    size_t repeat_count;
    /* `fold_of[repeat * rows.count + i]` is the fold, from 0, that holds out the i-th of `rows`; -1
     * for a row that only ever trains. */
    const int32_t *fold_of;
    /* Each fold trains on the rows with a lower `fold_of`, not on all the others. */
    bool forward;
} ms_split;

static inline bool ms_split_trains(const ms_split *split, size_t repeat, size_t fold, size_t i)
{
    int32_t own = split->fold_of[repeat * split->rows.count + i];
    return split->forward ? own < (int32_t)fold : own != (int32_t)fold;
}
