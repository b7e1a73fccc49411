/* Replaces fitted constants by whole numbers, simple fractions and multiples of pi. */
#pragma once

#include "language/simplify/simplify.h"

typedef struct ms_snap_scorer {
    /* Refits `tree` from its own values, and writes the estimates to `values` and the description
     * length, or infinity, to `length`. */
    ms_status (*refit)(ms_task *task, void *state, ms_valued_expr tree, double *values,
                       double *length);
    void *state;
    ms_simplifier simplifier;
} ms_snap_scorer;

/* Fixes one parameter at a time, simplifies and refits, for as long as the description shortens.
 * `tree` and `length` are those of a fit, and are updated. */
ms_status ms_snap(ms_task *task, const ms_snap_scorer *scorer, ms_arena *arena,
                  ms_valued_expr *tree, double *length);
