/* Local minimisation of the deviance by Levenberg-Marquardt, within bounds. */
#pragma once

#include "fit/nonlinear/shape.h"
#include "fit/nonlinear/step.h"

enum { MS_TIE_ROUNDING_FACTOR = 4 }; /* deviances within this many rounding errors are equal */

/* An expression tree and the rows to fit it to, with the workspace of a descent. */
typedef struct ms_fitter {
    const ms_shape *shape;
    const double *lower, *upper;
    ms_objective objective;
    ms_trust_step subproblem;
    ms_linearisation model; /* in all the differentiable parameters */
    ms_linearisation part;  /* in the linear parameters alone */
    double *scales, *trial, *work, *start, *pattern_from, *pattern_to;
    double radius; /* of the trust region when the last descent ended */
} ms_fitter;

typedef struct ms_descent {
    double tolerance;         /* on the relative fall in deviance */
    size_t evaluations;       /* the limit on trial steps */
    bool project;             /* solve for the linear parameters at every trial point */
    bool exact;               /* switch to QR if the normal equations are ill-conditioned */
    bool stops_when_slow;     /* stop once progress is slow, so that projection can take over */
    bool resumes;             /* keep the last trust region, which restrains weak parameters */
    bool checks_cancellation; /* reject points spoilt by cancellation; set by ms_descend() */
    bool last;                /* accept a negligible gain as convergence at the evaluation limit */
} ms_descent;

typedef struct ms_point {
    double *values;
    double deviance;
    bool converged;
} ms_point;

ms_status ms_fitter_init(ms_fitter *fitter, ms_task *task, const ms_tape *tape,
                         const ms_shape *shape, const double *lower, const double *upper,
                         const ms_target *target, ms_arena *arena);

/* Moves `point` to a local minimum. Its deviance never increases. */
void ms_descend(ms_fitter *fitter, const ms_descent *descent, ms_point *point);

/* Bounds how far cancellation may have lowered a deviance, since minimisation favours negative
 * rounding errors. The bound is usually 0. */
double ms_fitter_rounding_bound(ms_fitter *fitter, const double *values, double deviance);

/* Solves for the linear parameters, ignoring their values, and returns the deviance. Outside least
 * squares it takes the first step of a GLM fit, and keeps it if the deviance falls. */
double ms_fitter_solve_linear(ms_fitter *fitter, double *values);

/* Does the same from linear parameters that are nearly right, as variable projection needs. */
double ms_fitter_project(ms_fitter *fitter, double *values);

static inline double ms_fitter_clamp(const ms_fitter *fitter, size_t parameter, double value)
{
    double lower = fitter->lower[parameter], upper = fitter->upper[parameter];
    return value < lower ? lower : value > upper ? upper : value;
}

/* Returns the gain in log-likelihood when the deviance goes from `from` to `to`. */
static inline double ms_fitter_gain(const ms_fitter *fitter, double from, double to)
{
    const ms_target *target = fitter->objective.target;
    return ms_target_nll(target, from) - ms_target_nll(target, to);
}

static inline void ms_point_copy(ms_point *to, const ms_point *from, size_t count)
{
    for (size_t j = 0; j < count; j++)
        to->values[j] = from->values[j];
    to->deviance = from->deviance;
    to->converged = from->converged;
}

/* Finds the roots of the Fisher information's diagonal from `model`; thresholds get NaN. */
void ms_fitter_root_information(const ms_fitter *fitter, double *root_information);

/* Whether two deviances are equal, up to rounding or a negligible difference in nll. */
bool ms_optima_tie(const ms_fitter *fitter, double a, double b);
