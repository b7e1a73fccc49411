/* Generalised additive models: ordinary terms and penalised splines. This has the stages of a fit,
 * and their common state. The model's columns are the ordinary ones, then each smooth's. A response
 * of classes has all of them for each class but the first. */
#pragma once

#include "design/working_basis.h"
#include "fit/smooth/reml.h"
#include "fit/smooth/smooth.h"
#include "learner/learner.h"
#include "likelihood/classes.h"

enum { MS_MAX_ADDITIVE_COEFFICIENTS = 4000 }; /* the work grows as their cube */

/* The part of a fit that is kept for refits and leverages. */
typedef struct ms_additive_state {
    size_t block_count;
    const ms_penalty_block *blocks;
    /* These are set only in detail, and not for classes. */
    const double *leverages;
    ms_matrix root; /* of the predictor's covariance, at unit dispersion */
} ms_additive_state;

typedef struct ms_additive_fit {
    ms_task *task;
    const ms_terms *terms;
    bool smooths_all; /* every numeric term that has enough values is smooth */
    const ms_request *request;
    ms_arena *arena;
    ms_arena *scratch;
    ms_fit *fit;
    ms_target target;

    ms_basis ordinary; /* the raw columns that are not collinear */
    ms_working_basis working;
    MS_LIST(ms_smooth) smooths;
    ms_bands bands; /* the working columns, then the B-splines */
    size_t columns;
    size_t predictors;              /* linear ones: 1, or one fewer than the classes that occur */
    size_t classes[MS_MAX_CLASSES]; /* the places of those classes */

    ms_reml reml;
    ms_likelihood likelihood; /* with the latest noise parameters */
    ms_matrix eta;            /* a column for each linear predictor, offset included */
    double *weights;          /* of the last step */
    double weight_scale;      /* which those have been multiplied by, to free them of the noise */
    double *last_step;        /* of the coefficients */
    bool converged;
    size_t knots; /* of a smooth that gives no number itself; 0 for the default */
} ms_additive_fit;

/* Builds the columns from the training rows. Like the next, it may mark the fit as failed. */
ms_status ms_additive_design(ms_additive_fit *f);

/* From the bands' columns to the model's, and back: out = T' in, and out = T in. */
void ms_additive_project(const ms_additive_fit *f, ms_matrix in, ms_matrix out);
void ms_additive_expand(const ms_additive_fit *f, ms_matrix in, ms_matrix out);

/* Finds the coefficients, which it leaves in `reml.origin`, the smoothing and the noise. */
ms_status ms_additive_solve(ms_additive_fit *f);

/* Returns the deviance at `eta`. */
ms_status ms_additive_deviance(const ms_additive_fit *f, double *deviance);

ms_status ms_additive_record(ms_additive_fit *f);
