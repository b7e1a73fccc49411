/* The response to be fitted, and the full negative log-likelihood (nll) of its original values. */
#pragma once

#include "likelihood/data.h"
#include "likelihood/transform.h"

/* The fraction of the response's mean square that rounding alone leaves as squared error. */
#define MS_RELATIVE_VARIANCE_FLOOR 1e-28

/* The response of some rows, ready for fitting. Arrays have one value for each of those rows. */
typedef struct ms_target {
    const ms_data *data;
    ms_rows rows;
    const double *y;       /* transformed */
    const double *weights; /* of the transformed response; NULL for all 1 */
    const double *offset;  /* NULL for all 0 */
    double constant;       /* the part of nll that no model changes, the Jacobian included */
    double variance_floor; /* (1e-14 rms(y))^2 */
    double scale_floor;    /* the least value of a noise parameter that has the units of y */
    /* If no model with this transform can be fitted, this says why and names the row. */
    const char *error;
} ms_target;

/* Copies nothing for consecutive rows of an untransformed response. */
ms_status ms_target_make(ms_task *task, const ms_data *data, ms_rows rows,
                         const ms_transform *transform, ms_arena *arena, ms_target *target);

/* Moves an untransformed target to a copy of its data that has another likelihood. */
ms_status ms_target_under(ms_task *task, const ms_likelihood *likelihood, ms_arena *arena,
                          ms_target *target);

/* Returns whether predictions need Duan's smearing. They do not if the noise is additive on the
 * untransformed scale, where the plain inverse is the mean. */
static inline bool ms_is_smeared(const ms_data *data, const ms_transform *transform)
{
    return (transform->kind == MS_TRANSFORM_LOG || transform->kind == MS_TRANSFORM_ROOT) &&
           !data->likelihood.propagates_sigma;
}

/* Returns the precision of one row's transformed response. */
double ms_transform_weight(const ms_data *data, const ms_transform *transform, size_t row);

/* Returns the maximum-likelihood dispersion: the known variance, deviance/n (at least the variance
 * floor), or 1 for a family with none. */
double ms_target_dispersion(const ms_target *target, double deviance);

/* Returns the negative log-likelihood at that dispersion. */
double ms_target_nll(const ms_target *target, double deviance);

/* ms_deviance() and ms_working_terms_at() on all the target's rows. `eta` includes the offset. */
double ms_target_deviance(const ms_target *target, const double *eta);
void ms_target_working_terms(const ms_target *target, const double *eta, double *weights,
                             double *residuals);

/* Returns a bound on the rounding error of a deviance that is not quadratic, in machine epsilons.
 */
double ms_target_rounding(const ms_target *target);

/* Returns the link of the i-th row's starting mean. */
double ms_target_starting_predictor(const ms_target *target, size_t i);
