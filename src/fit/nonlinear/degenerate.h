/* Recognises a copy of a repeat that describes no feature of the data. */
#pragma once

#include "fit/nonlinear/solver.h"
#include "learner/fit.h"

typedef enum ms_degeneracy {
    MS_COPY_SOUND,
    MS_COPY_VANISHED, /* it is negligible on every row */
    MS_COPY_SPIKE     /* it reaches too few points to determine its parameters */
} ms_degeneracy;

/* Finds the worst state of any copy, and that copy's number. */
ms_status ms_find_degenerate_copy(ms_task *task, const ms_formula *formula, const ms_target *target,
                                  const double *values, double deviance, ms_degeneracy *state,
                                  uint32_t *copy);

/* Adds the warning degenerate_copy if there is one. */
ms_status ms_warn_of_degenerate_copy(ms_task *task, const ms_formula *formula,
                                     const ms_target *target, const double *values, double deviance,
                                     ms_arena *arena, ms_fit *fit);
