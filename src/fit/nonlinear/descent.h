/* Local minimisation of the deviance by Levenberg-Marquardt, within bounds. */
#pragma once

#include "fit/nonlinear/shape.h"
#include "fit/nonlinear/step.h"

enum { MS_TIE_ROUNDING_FACTOR = 4 }; /* deviances within this many rounding errors are equal */

/* A tree on some rows, with the workspace of a descent. */
typedef struct ms_fitter {
    const ms_shape *shape;
    const double *lower, *upper;
    ms_objective objective;
    ms_trust_step subproblem;
    ms_linearisation model; /* by all the smooth parameters */
    ms_linearisation part;  /* by the linear ones */
    double *scales, *trial, *work, *start, *pattern_from, *pattern_to;
    double radius; /* at which the last descent ended */
} ms_fitter;

typedef struct ms_descent {
    double tolerance;         /* on the relative gain in deviance */
    size_t evaluations;       /* at most */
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

/* The deviance never increases. */
void ms_descend(ms_fitter *fitter, const ms_descent *descent, ms_point *point);

/* A bound on how far cancellation may have lowered a deviance, since minimisation favours negative
 * rounding errors. It is usually 0. */
double ms_fitter_rounding_bound(ms_fitter *fitter, const double *values, double deviance);

/* Sets the linear parameters to their best values, whatever they were, and returns the deviance.
 * Under a link that is one step of Fisher scoring from the response, kept if it helps. */
double ms_fitter_solve_linear(ms_fitter *fitter, double *values);

/* The same, from linear parameters that are nearly right. */
double ms_fitter_project(ms_fitter *fitter, double *values);

static inline double ms_fitter_clamp(const ms_fitter *fitter, size_t parameter, double value)
{
    double lower = fitter->lower[parameter], upper = fitter->upper[parameter];
    return value < lower ? lower : value > upper ? upper : value;
}

/* How much lower nll is at deviance `to` than at `from`. */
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

/* See ms_estimates; from the fitter's last linearisation by all smooth parameters. */
void ms_fitter_root_information(const ms_fitter *fitter, double *root_information);

/* Whether two deviances belong to equal optima. */
bool ms_optima_tie(const ms_fitter *fitter, double a, double b);
