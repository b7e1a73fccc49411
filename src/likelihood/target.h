/* The one scale: the full negative log-likelihood of the response as it stands in the file. */
#pragma once

#include "likelihood/data.h"
#include "likelihood/transform.h"

/* The share of the response's mean square that rounding alone leaves as squared error. */
#define MS_ROUNDING_SHARE_OF_SQUARES 1e-28

/* The response of some rows, ready for fitting. Arrays have one value for each of those rows. */
typedef struct ms_target {
    const ms_data *data;
    ms_rows rows;
    const double *y;       /* on the left side's scale */
    const double *weights; /* on that scale too; NULL for all 1 */
    const double *offset;  /* NULL for all 0 */
    double constant;       /* the part of nll that no model changes, the Jacobian included */
    double variance_floor; /* (1e-14 rms(y))^2 */
    /* Why no model with this left side can be fitted, naming the row; else NULL. */
    const char *fault;
} ms_target;

/* Copies nothing for a run of rows with a plain left side. */
ms_status ms_target_make(ms_task *task, const ms_data *data, ms_rows rows, const ms_transform *left,
                         ms_arena *arena, ms_target *target);

/* Whether predictions need Duan's smearing. Noise that is stated on the response's own scale leaves
 * the plain inverse as the mean. */
static inline bool ms_is_smeared(const ms_data *data, const ms_transform *left)
{
    return (left->kind == MS_TRANSFORM_LOG || left->kind == MS_TRANSFORM_ROOT) &&
           !data->propagates_sigma;
}

/* The precision of one row on the left side's scale. */
double ms_transform_weight(const ms_data *data, const ms_transform *left, size_t row);

/* The dispersion at its optimum for this deviance: the known variance, the floored deviance/n, or
 * 1 for a family with none. */
double ms_target_dispersion(const ms_target *target, double deviance);

/* nll at that dispersion. */
double ms_target_nll(const ms_target *target, double deviance);
