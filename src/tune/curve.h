/* The tuning curve: a criterion evaluated along a grid of penalties. */
#pragma once

#include "resample/metric.h"
#include "tune/tuning_set.h"

/* Arrays have a value for each of the grid's lambdas. */
typedef struct ms_curve {
    ms_lambdas grid;
    double *scores; /* NaN where there is none */
    double *errors;
    ms_path_fit *solutions; /* on all the set's rows; NULL where they are not wanted */
} ms_curve;

typedef struct ms_curve_scorer {
    const ms_tuning_set *set;
    const ms_training *training; /* of all the set's rows */
    const ms_criterion *criterion;
    const ms_metric *metric; /* this and the aggregate are for cross-validation */
    ms_aggregate aggregate;
    double reference_variance;
    const char *unavailable; /* why some lambda had no score */
    bool unconverged;        /* some fit on the grid did not converge */
} ms_curve_scorer;

/* Fills the curve. Only the solutions and the scorer's message are allocated in `arena`. */
ms_status ms_curve_score(ms_task *task, ms_curve_scorer *scorer, ms_curve curve, ms_arena *arena);

/* Fills the curve with the scorer's metric, cross-validated over the set's split. With
 * `transformed`, squared errors are those of the transformed response. */
ms_status ms_curve_cross_validate(ms_task *task, ms_curve_scorer *scorer, bool transformed,
                                  ms_curve curve, ms_arena *arena);

/* Computes minus the log marginal likelihood of a ridge or kernel smoother at each lambda. */
ms_status ms_training_evidence(ms_task *task, const ms_training *training, const ms_target *target,
                               ms_lambdas grid, double *values);

static inline ms_curve ms_curve_part(ms_curve curve, size_t first, size_t count)
{
    return (ms_curve){{count, curve.grid.lambdas + first, curve.grid.exact},
                      curve.scores + first,
                      curve.errors + first,
                      curve.solutions ? curve.solutions + first : NULL};
}
