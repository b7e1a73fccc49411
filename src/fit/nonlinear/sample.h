/* A weighted sample of a large table's rows, on which starts are screened. */
#pragma once

#include "expr/expr.h"
#include "likelihood/target.h"

enum { MS_SAMPLE_ROWS = 1024 }; /* enough to rank optima, and few enough to stay in cache */

/* The sample's deviance estimates that of `whole`, times the sampling fraction. */
ms_status ms_target_sample(ms_task *task, const ms_target *whole, ms_expr expr, ms_arena *arena,
                           ms_target *sample);

/* Finds the positions, among `rows`, of a column's minimum and maximum. */
void ms_find_ends(const ms_column *column, ms_rows rows, size_t ends[2]);

/* Lists up to `max` distinct variables of the tree, and returns how many. */
size_t ms_list_variables(ms_expr expr, size_t max, uint32_t *columns);
