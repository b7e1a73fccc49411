/* The table of a study with a known true model (--truth). It holds the test points, and a last
 * column for the simulated response. */
#pragma once

#include "language/formula.h"
#include "language/statement.h"

typedef struct ms_study_table {
    ms_table table;
    const ms_prior *draws; /* for each drawn column; NULL for a fixed design */
    ms_statement truth;
    const double *parameters;
} ms_study_table;

/* The predictors come from `design` or, if that is NULL, from the `draw` option. */
ms_status ms_study_table_make(ms_task *task, const ms_table *design, ms_arena *arena,
                              ms_study_table *result);
