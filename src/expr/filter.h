/* Applies --filter to a table. */
#pragma once

#include "table/table.h"

/* Makes a view in which the rows that fail `condition` are missing in every column, so that the
 * others keep their numbers. `(*removed)[row]` marks them. Levels that only they had are gone. A
 * sparse column has zeros in those rows instead, and so stays sparse. */
ms_status ms_filter_apply(ms_task *task, const char *condition, const ms_table *table,
                          ms_arena *arena, ms_table *view, const bool **removed, size_t *kept);
