/* A linear smoother's leverages h, and its leave-one-out and leave-group-out residuals. */
#pragma once

#include "fit/spectral/smoother.h"
#include "resample/groups.h"

/* Leaves out each training row in turn or, with `groups`, each group; only rows have leverages.
 * Each array has a value for each row, or is NULL. A residual is NaN if the others cannot predict
 * it. */
ms_status ms_smoother_leave_out(ms_task *task, const ms_smoother *smoother, double lambda,
                                const ms_groups *groups, double *leverages, double *residuals);

/* The back-transform of residuals from the transformed scale to that of the response. */
typedef struct ms_back_transform {
    const ms_transform *transform;
    const double *smearings; /* for each lambda */
    const double *y;         /* for each of the design's rows */
    const double *weights;   /* likewise, on the response's scale; NULL for all 1 */
    double total_weight;     /* of the training rows */
} ms_back_transform;

/* Computes PRESS and its standard error for each lambda, on the transformed scale if `back` is
 * NULL. `groups` is NULL to leave out single rows. For each training row, `refitted` has NULL or
 * residuals from explicit refits at each lambda, which replace those from the leverages. */
ms_status ms_smoother_press(ms_task *task, const ms_smoother *smoother, ms_lambdas grid,
                            const ms_groups *groups, const ms_back_transform *back,
                            const double *const *refitted, double *press, double *se);
