/* Reads a column of new rows as the column that a model was fitted to. */
#pragma once

#include "table/dictionary.h"
#include "table/table.h"

/* Converts `column` to the kind of `known`, which needs no values. If that is a factor, `column`
 * gets its spellings of the levels, but not its codes. A clash of kinds sets the column's error. */
ms_status ms_column_match(ms_task *task, const ms_column *known, size_t count, ms_arena *arena,
                          ms_column *column);

/* Enters a level in a dictionary whose words are the bytes of the values that levels spell. A
 * word's `line` is its level, or SIZE_MAX where two levels spell one value. */
ms_status ms_index_level_by_value(ms_task *task, double value, size_t level, ms_arena *arena,
                                  ms_dictionary *index);
