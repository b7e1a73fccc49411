/* Rewrites a polynomial in a variable that lies far from its origin as one about the variable's
 * middle. The two formulas describe the same curves, but the terms of the second do not cancel. */
#pragma once

#include "fit/nonlinear/solver.h"
#include "learner/fit.h"

/* Adds `weight` times parameter `from` to parameter `to`. */
typedef struct ms_shift_step {
    size_t to, from;
    long double weight;
} ms_shift_step;

typedef struct ms_centred_formula {
    ms_formula formula; /* the original formula if there are no steps */
    /* Applied in order, these map the centred parameters to the original ones. */
    MS_LIST(ms_shift_step) steps;
} ms_centred_formula;

/* Puts nothing in `arena` unless it finds something to centre. */
ms_status ms_formula_centre(ms_task *task, const ms_formula *formula, const ms_table *table,
                            ms_rows rows, ms_arena *arena, ms_centred_formula *centred);

/* Converts the centred formula's estimates, standard errors and information to those of the
 * original. `solver` and `predictor` belong to the centred formula, and are not converted. */
ms_status ms_centred_restore(const ms_centred_formula *centred, ms_solver *solver,
                             const ms_predictor *predictor, ms_parameter *parameters);
