/* Finds a shorter spelling of a formula with fitted constants. */
#pragma once

#include "expr/expr.h"
#include "likelihood/data.h"

/* A tree, and a value for each of its parameters. */
typedef struct ms_valued_expr {
    ms_expr expr;
    size_t parameter_count;
    const double *values;
} ms_valued_expr;

typedef struct ms_simplifier {
    const ms_data *data;
    ms_rows rows;        /* on which a new spelling is checked */
    ms_op_set operators; /* those that it may use besides the formula's own */
} ms_simplifier;

/* Folds redundant parameters away, gathers like terms and factors, and takes out common factors.
 * The result has the same values on the rows, which is checked, and can fit every curve near this
 * one that `given` can. Its parameters are numbered from the left. If no spelling has a shorter
 * description, or `given` is not finite on every row, the result is `given` itself, with the same
 * pointers. */
ms_status ms_simplify(ms_task *task, const ms_simplifier *simplifier, ms_valued_expr given,
                      ms_arena *arena, ms_valued_expr *simplified);
