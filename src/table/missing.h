/* Missing values that the `na-values` option names, and numeric codes that it should have named. */
#pragma once

#include "table/table.h"

/* Whether the option lists this text, in any Unicode normalisation. */
ms_status ms_na_values_list(ms_task *task, const char *text, bool *is_listed);

/* Makes the listed numbers and levels missing, in a copy of the values. */
ms_status ms_column_apply_na_values(ms_task *task, size_t count, ms_arena *arena,
                                    ms_column *column);

/* Replaces `*table` by a view in which the listed numbers and levels are missing, if any are
 * listed. This serves tables from any source, whenever the option was set. */
ms_status ms_table_apply_na_values(ms_task *task, ms_arena *arena, const ms_table **table);

/* A quick test of whether all the values are finite, and none is -99, -999 or -9999. */
bool ms_is_complete(const double *values, size_t count);

/* Refuses such a code if it lies far outside the column's other values, unless the option has the
 * word `none`. The table's rows from `own_rows` on are those of a test table. */
ms_status ms_table_refuse_missing_codes(ms_task *task, const ms_table *table, size_t column,
                                        size_t own_rows);
