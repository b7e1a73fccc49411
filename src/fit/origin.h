/* Detects a loss of rank that is due only to a variable lying far from 0, as Unix timestamps do.
 * Double precision cannot then represent the fit, which fails with that reason. */
#pragma once

#include "learner/fit.h"
#include "numeric/summary.h"

ms_range ms_column_range(const ms_table *table, size_t column, ms_rows rows);

/* Returns |midpoint| / half-width, or 0 for a range of a single value. */
double ms_range_remoteness(ms_range range);

/* Returns a number with few decimal digits near the range's midpoint. */
double ms_range_origin(ms_range range);

/* Returns the variable of greatest remoteness, or MS_NO_COLUMN if none is far from 0. */
size_t ms_remote_column(const ms_expr *exprs, size_t count, const ms_table *table, ms_rows rows);

typedef struct ms_rank_test {
    const ms_expr *exprs; /* every expression that the model computes from the table */
    size_t expr_count;
    size_t parameter_count;
    /* Finds the model's rank on synthetic least-squares data. */
    ms_status (*rank)(ms_task *task, const ms_data *data, const void *state, size_t *rank);
    const void *state;
} ms_rank_test;

/* Sets `*column` to a variable whose distance from 0 lowers the rank, or to MS_NO_COLUMN. */
ms_status ms_origin_costs_rank(ms_task *task, const ms_rank_test *test, const ms_table *table,
                               ms_rows rows, size_t *column);

/* Fails the fit, with `symptom` and the advice to subtract an origin from `column`. */
ms_status ms_fit_fail_by_origin(ms_task *task, ms_arena *arena, ms_fit *fit, const char *symptom,
                                const ms_table *table, size_t column, ms_rows rows);
