/* A fit's free parameters, ordered and compiled for the Bayesian criteria. */
#pragma once

#include "design/design.h"
#include "expr/tape.h"
#include "numeric/integrate/density.h"
#include "score/criterion.h"

typedef struct ms_bayes_parameter {
    ms_declaration declaration;
    double estimate;
    size_t position; /* in the reported order */
} ms_bayes_parameter;

typedef struct ms_bayes_model {
    ms_target target; /* its offset includes the part of the model that has no free parameter */

    const ms_tape *tape; /* NULL if the model is linear in all its parameters */
    ms_design design;    /* only if it is */
    /* For linear least squares, the triangular factor [R z] of [X y], which is sufficient because
     * |y - X b|^2 = |z - R b|^2. Otherwise it has no rows. */
    ms_matrix root;

    /* The parameters are ordered: conjugate (linear, with normal priors, under least squares), then
     * nonlinear, then the other linear ones. */
    size_t count;
    size_t conjugate_count;
    size_t nonlinear_count;
    ms_bayes_parameter *parameters;

    double dispersion;           /* 0 where it is a parameter */
    ms_bayes_parameter variance; /* sigma2, with a lower bound of at least 0 */

    /* The family's free noise parameters, which take the variance's place after the others. With
     * any, the dispersion is 1, the target's constant is 0, and a deviance is twice the whole nll.
     */
    size_t noise_count;
    ms_bayes_parameter noise[MS_MAX_NOISE];
    size_t noise_places[MS_MAX_NOISE]; /* among the family's */
} ms_bayes_model;

/* Sets `scoring->parametric`, unless the learner offers no parameters. */
ms_status ms_scoring_find_parameters(ms_task *task, ms_scoring *scoring);

/* Refuses `score` where the learner offers no parameters, or too many. */
ms_status ms_bayes_model_make(ms_task *task, ms_scoring *scoring, ms_arena *arena,
                              ms_bayes_model *model, ms_score *score);

/* Whether there are so many rows that exploring a subsample first saves time. */
bool ms_bayes_model_has_many_rows(const ms_bayes_model *model);

/* The model on a stratified subsample of about a thousand rows. Its likelihood is off by a
 * constant. */
ms_status ms_bayes_model_subsample(ms_task *task, const ms_bayes_model *model, uint64_t seed,
                                   ms_arena *arena, ms_bayes_model *sample);

/* The number of rows that one evaluation of the likelihood reads. */
static inline size_t ms_bayes_sufficient_rows(const ms_bayes_model *model)
{
    return model->root.rows > 0 ? model->root.rows : model->target.rows.count;
}

static inline size_t ms_bayes_dimension(const ms_bayes_model *model)
{
    return model->count + (model->dispersion == 0) + model->noise_count;
}

/* The variance, or the noise parameters, come last. */
static inline const ms_bayes_parameter *ms_bayes_parameter_at(const ms_bayes_model *model, size_t j)
{
    return j < model->count         ? &model->parameters[j]
           : model->noise_count > 0 ? &model->noise[j - model->count]
                                    : &model->variance;
}

/* Returns the dispersion at these values of the parameters. */
static inline double ms_bayes_dispersion(const ms_bayes_model *model, const double *values)
{
    return model->dispersion > 0 ? model->dispersion : values[model->count];
}

double ms_bayes_log_likelihood(const ms_bayes_model *model, double deviance, double dispersion);
