/* Minimises a negative log-likelihood of a few bounded parameters by the projected Newton method
 * (Bertsekas 1982), with derivatives by finite differences. The steps of those follow the
 * curvature, so the parameters may have any scale. */
#pragma once

#include "numeric/matrix.h"

typedef struct ms_box_problem {
    size_t count;
    const double *lower; /* either may be NULL */
    const double *upper;
    /* `*nll` is infinite or NaN where `values` are impossible. */
    ms_status (*nll)(ms_task *task, void *state, const double *values, double *nll);
    void *state;
} ms_box_problem;

/* Moves `values` to a local minimum. `*nll` is infinite if the start is impossible. */
ms_status ms_box_minimise(ms_task *task, const ms_box_problem *problem, double *values, double *nll,
                          bool *converged);

/* Writes the Hessian at `values`, and a short step in each parameter that stays within bounds. */
ms_status ms_box_hessian(ms_task *task, const ms_box_problem *problem, const double *values,
                         ms_matrix hessian, double *steps);

static inline bool ms_box_is_at_bound(const ms_box_problem *problem, const double *values, size_t j)
{
    return (problem->lower && values[j] <= problem->lower[j]) ||
           (problem->upper && values[j] >= problem->upper[j]);
}
