/* From one start to the optimum below it. */
#pragma once

#include "fit/nonlinear/shape.h"
#include "fit/nonlinear/step.h"

/* A tree on some rows, with the workspace of a descent. */
typedef struct ms_fitter {
    const ms_shape *shape;
    const double *lower, *upper;
    ms_objective objective;
    ms_stepper stepper;
    ms_linearisation model; /* by all the smooth parameters */
    ms_linearisation part;  /* by the linear ones */
    double *scales, *trial, *spare, *start, *trend_from, *trend_to;
    double radius; /* at which the last descent ended */
} ms_fitter;

typedef struct ms_descent {
    double tolerance;   /* on the relative gain in deviance */
    size_t evaluations; /* at most */
    bool project;       /* solve for the linear parameters at every trial point */
    bool exact;         /* turn to QR where the normal equations fall short */
    bool hands_over;    /* stops as soon as it crawls, for one with projection to resume */
    bool resumes;       /* keeps the last descent's trust region, lest a weak parameter fly off */
    bool wary;          /* refuses points that rounding has put in doubt; set by ms_descend() */
    bool last;          /* no other follows, so a crawl that gains next to nothing will do */
} ms_descent;

typedef struct ms_point {
    double *values;
    double deviance;
    bool converged;
} ms_point;

ms_status ms_fitter_init(ms_fitter *fitter, ms_task *task, const ms_tape *tape,
                         const ms_shape *shape, const double *lower, const double *upper,
                         const ms_target *target, ms_arena *arena);

/* Never ends higher than it began. */
void ms_descend(ms_fitter *fitter, const ms_descent *descent, ms_point *point);

/* By how much a deviance may be too low, since a search among values that rounding has made
 * ragged finds the luckiest. Usually 0. */
double ms_fitter_doubt(ms_fitter *fitter, const double *values, double deviance);

/* Sets the linear parameters to their best values, whatever they were, and returns the deviance.
 * Under a link that is one step of Fisher scoring from the response, kept if it helps. */
double ms_fitter_complete(ms_fitter *fitter, double *values);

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
void ms_fitter_sharpness(const ms_fitter *fitter, double *sharpness);
