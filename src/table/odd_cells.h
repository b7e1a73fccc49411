/* Odd cells: the one or very few cells of a numeric column that are not numbers. */
#pragma once

#include "table/table.h"

/* If the column is numbers but for a few odd cells, makes those missing, and sets `*note` to a
 * sentence that names them. Otherwise the column is unchanged, and `*note` is NULL. */
ms_status ms_column_blank_odd_cells(ms_task *task, const ms_table *table, ms_arena *arena,
                                    ms_column *column, const char **note);

/* Replaces `*table` by a view in which that is done, with its note, to each column whose namesake
 * in `known` has `skips_odd_cells`. */
ms_status ms_table_blank_odd_cells(ms_task *task, const ms_table *known, ms_arena *arena,
                                   const ms_table **table);
