/* Tells when a model has lost rank only because a variable's values lie far from its origin, as
 * Unix timestamps do. Doubles then cannot hold the fit, and it fails with that reason. */
#pragma once

#include "learner/fit.h"

typedef struct ms_range {
    double low, high;
} ms_range;

ms_range ms_column_range(const ms_table *table, size_t column, ms_rows rows);

/* How many half widths the range's middle lies from 0; 0 for a single value. */
double ms_range_remoteness(ms_range range);

/* A number of few decimal digits near the range's middle. */
double ms_range_origin(ms_range range);

/* The variable of `exprs` that lies farthest from its origin; MS_NO_COLUMN where none is far. */
size_t ms_remote_column(const ms_expr *exprs, size_t count, const ms_table *table, ms_rows rows);

typedef struct ms_rank_test {
    const ms_expr *exprs; /* all that the model computes from the table */
    size_t expr_count;
    size_t parameter_count;
    /* The model's rank on all the rows of made-up least-squares data. */
    ms_status (*rank)(ms_task *task, const ms_data *data, const void *state, size_t *rank);
    const void *state;
} ms_rank_test;

/* Sets `*column` to a variable whose origin costs the model rank; else to MS_NO_COLUMN. */
ms_status ms_origin_costs_rank(ms_task *task, const ms_rank_test *test, const ms_table *table,
                               ms_rows rows, size_t *column);

/* Fails the fit, with `symptom` and the advice to subtract an origin from `column`. */
ms_status ms_fit_fail_by_origin(ms_task *task, ms_arena *arena, ms_fit *fit, const char *symptom,
                                const ms_table *table, size_t column, ms_rows rows);
