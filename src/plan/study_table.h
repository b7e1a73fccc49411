/* The table on which a study with a truth is prepared: its test points, and last a response column
 * that the simulation fills. */
#pragma once

#include "language/formula.h"
#include "language/statement.h"

typedef struct ms_study_table {
    ms_table table;
    const ms_prior *draws; /* for each drawn column; NULL for a fixed design */
    ms_statement truth;
    const double *parameters;
} ms_study_table;

/* From the `truth` option, and either `design` or, where that is NULL, the `draw` option. */
ms_status ms_study_table_make(ms_task *task, const ms_table *design, ms_arena *arena,
                              ms_study_table *made);
