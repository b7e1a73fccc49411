/* The columns and the kinds of model that a run's models may refer to. */
#pragma once

#include "language/kind.h"
#include "table/table.h"

typedef struct ms_scope {
    const ms_table *table;
    size_t response;
    bool counts_successes; /* the response is a cbind() */
    size_t dot_count;
    const size_t *dot; /* the columns that `.` stands for, in the table's order */
    size_t variable_count;
    const size_t *variables; /* the columns that another tool's x0, x1, ... count */
    const ms_model_kind *kinds;
    struct ms_memo *memo; /* for the formulas of the run; or NULL */
} ms_scope;
