/* The default g-prior, for the evidence of a terms model that states no prior. */
#pragma once

#include "score/bayes/model.h"

/* The evidence in closed form, for least squares. */
double ms_default_evidence_exact(const ms_scoring *scoring);

/* Gives a generalised linear model the g-prior of Sabanes Bove & Held (2011): a flat intercept, and
 * the other coefficients normal, with n times the inverse of their Fisher matrix at the null model
 * as covariance. The model is rewritten in coefficients that are independent under that prior. */
ms_status ms_default_prior_apply(ms_task *task, const ms_scoring *scoring, ms_bayes_model *model,
                                 ms_score *score);
