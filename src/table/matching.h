/* Reads a column of new rows as the column that a model was fitted to. */
#pragma once

#include "table/table.h"

/* Converts `column` to the kind of `known`, which needs no values. If that is a factor, `column`
 * gets its spellings of the levels, but not its codes. A clash of kinds sets the column's error. */
ms_status ms_column_match(ms_task *task, const ms_column *known, size_t count, ms_arena *arena,
                          ms_column *column);
