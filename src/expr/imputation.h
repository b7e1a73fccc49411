/* Fills the gaps of predictors: with the median of the training rows, or with a level of its own.
 */
#pragma once

#include "table/table.h"

#define MS_MISSING_LEVEL "(missing)"

/* Records the `gaps` of each column of a view that `is_imputed`, and returns whether there are any.
 * Such a column becomes dense. With `adds_level`, a factor also gains MS_MISSING_LEVEL. */
ms_status ms_imputation_find_gaps(ms_task *task, ms_table *view, bool adds_level, ms_arena *arena,
                                  bool *has_gaps);

/* Finds what fills a column's gaps, from `rows` alone. A factor with no gap in them takes its most
 * frequent level, since no fit to them could predict a level of its own. */
ms_status ms_imputation_learn(ms_task *task, const ms_column *column, ms_rows rows, double *fill);

/* Puts each column's `fill` in its gaps, in a copy of its values, and computes the comparisons that
 * are derived from it again. */
ms_status ms_imputation_apply(ms_task *task, ms_table *view, ms_arena *arena);
