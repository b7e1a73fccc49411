/* A criterion along a grid of penalties. */
#pragma once

#include "tune/tuning_set.h"

/* Arrays have a value for each of the grid's lambdas. */
typedef struct ms_curve {
    ms_lambdas grid;
    double *scores; /* NaN where there is none */
    double *errors;
    ms_path_fit *solutions; /* on all the set's rows; NULL where they are not wanted */
} ms_curve;

typedef struct ms_tuning_judge {
    const ms_tuning_set *set;
    const ms_training *training; /* of all the set's rows */
    const ms_criterion *criterion;
    double reference_variance;
    const char *unavailable; /* why some lambda had no score */
    bool unconverged;        /* some fit along the way */
} ms_tuning_judge;

/* Fills the curve. Only the solutions and the judge's reason are allocated in `arena`. */
ms_status ms_curve_score(ms_task *task, ms_tuning_judge *judge, ms_curve curve, ms_arena *arena);

/* As that, by the held-out loss over the set's split: the task's metric. `on_left_side` keeps
 * squared errors on the left side's scale. */
ms_status ms_curve_cross_validate(ms_task *task, ms_tuning_judge *judge, bool on_left_side,
                                  ms_curve curve, ms_arena *arena);

/* The empirical Bayes criterion of a ridge or kernel smoother. */
ms_status ms_training_evidence(ms_task *task, const ms_training *training, const ms_target *target,
                               ms_lambdas grid, double *values);

static inline ms_curve ms_curve_part(ms_curve curve, size_t first, size_t count)
{
    return (ms_curve){{count, curve.grid.lambdas + first, curve.grid.exact},
                      curve.scores + first,
                      curve.errors + first,
                      curve.solutions ? curve.solutions + first : NULL};
}
