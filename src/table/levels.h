/* The spellings of levels: which count as one, and how they match those of another column. */
#pragma once

#include "table/table.h"

/* Merges the levels of a factor that differ only in Unicode normalisation, or in the letter case of
 * yes and no, and turns true and false into 1 and 0. `values` are the column's, changed in place.
 * A column that changes keeps its `original`. */
ms_status ms_column_merge_spellings(ms_task *task, size_t count, double *values, ms_arena *arena,
                                    ms_column *column);

/* Makes a factor or boolean column, or one with an `original`, a factor that is spelt as `known`
 * is. An exact match comes first, since a saved model may keep `Yes` and `yes` apart. */
ms_status ms_column_respell(ms_task *task, const ms_column *known, size_t count, ms_arena *arena,
                            ms_column *column);

/* Gives the value that typed text stands for in a column of any kind, or NaN if there is none. */
ms_status ms_column_value_of(ms_task *task, const ms_column *column, const char *text,
                             double *value);
