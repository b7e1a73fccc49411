/* A smoother's leverages h, and its leave-one-out residuals r/(1 - h), or those that leave
 * out whole groups. */
#pragma once

#include "fit/spectral/smoother.h"
#include "resample/groups.h"

/* Each has a value for each training row, or is NULL. A residual is NaN where h is 1. */
ms_status ms_smoother_leave_out(ms_task *task, const ms_smoother *smoother, double lambda,
                                double *leverages, double *residuals);

/* The residuals with each group of the training rows left out in turn; NaN for a group that no
 * other can predict. */
ms_status ms_smoother_leave_groups_out(ms_task *task, const ms_smoother *smoother, double lambda,
                                       const ms_groups *groups, double *residuals);

/* How a residual on the left side's scale becomes one on the response's. */
typedef struct ms_way_back {
    const ms_transform *left;
    const double *smearings; /* for each lambda */
    const double *y;         /* for each of the design's rows */
    const double *weights;   /* likewise, on the response's scale; NULL for all 1 */
    double total_weight;     /* of the rows that are left out in turn */
} ms_way_back;

/* For each lambda, the weighted sum of those residuals' squares, and its standard error. They stay
 * on the left side's scale where `back` is NULL. `groups` is NULL to leave out single rows.
 * `refitted` has, for each training row, NULL or the residuals at each lambda that replace the
 * leverages'. */
ms_status ms_smoother_press(ms_task *task, const ms_smoother *smoother, ms_lambdas grid,
                            const ms_groups *groups, const ms_way_back *back,
                            const double *const *refitted, double *press, double *se);
