/* Sampling units, which a split never divides: groups if the data has them, and otherwise rows. */
#pragma once

#include "base/random.h"
#include "likelihood/data.h"
#include "resample/labels.h"

typedef struct ms_units {
    const ms_data *data;
    ms_rows rows;
    ms_labels labels;
    const double *sizes; /* in rows; NULL for all 1 */
} ms_units;

/* Rows with equal values of `grouping` form one unit; it may be NULL. */
ms_status ms_units_make(ms_task *task, const ms_data *data, ms_rows rows, const double *grouping,
                        ms_arena *arena, ms_units *units);

/* "groups" or "rows", for messages. */
const char *ms_units_noun(const ms_units *units);

/* Whether the response of these rows is binomial, with both 0 and 1 and nothing else. */
bool ms_has_two_classes(const ms_data *data, ms_rows rows);

/* The class `value` (0 or 1) as the user's table spells it. */
const char *ms_class_name(const ms_data *data, int value);

/* Fills `order` with a random permutation of the units. Assigning them cyclically to `folds` folds
 * stratifies the response if that is requested, and otherwise balances the folds' sizes. */
ms_status ms_units_shuffle(ms_task *task, const ms_units *units, size_t folds, ms_random *random,
                           uint32_t *order);

/* Rearranges `assigned`, which has an item of `size` bytes for each unit in turn, so that the rows
 * take them in the order of time. Nothing changes for groups, or for a random scheme. */
ms_status ms_units_follow_time(ms_task *task, const ms_units *units, void *assigned, size_t size);

/* Refuses a group whose rows differ in `column`, which the option `option` names. */
ms_status ms_require_whole_groups(ms_task *task, const ms_data *data, ms_rows rows,
                                  const double *column, const char *option);
