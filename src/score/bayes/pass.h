/* Evaluates a model's deviance and Fisher matrix by blocks of rows. Each thread needs its own. */
#pragma once

#include "score/bayes/model.h"

typedef struct ms_pass ms_pass;

/* Makes a pass over `count` of the model's rows, from `first` on. */
ms_status ms_pass_new(ms_task *task, const ms_bayes_model *model, size_t first, size_t count,
                      ms_arena *arena, ms_pass **pass);

/* Makes a pass with the same total deviance as one over all the rows, from the model's triangular
 * factor if it has one. */
ms_status ms_pass_new_sufficient(ms_task *task, const ms_bayes_model *model, ms_arena *arena,
                                 ms_pass **pass);

/* Returns the deviance and, unless `row_deviances` is NULL, writes each row's. It is not finite
 * where the model is impossible. The last sum is cached. */
double ms_pass_deviance(ms_pass *pass, const double *values, double *row_deviances);

typedef enum { MS_MEANS_POSSIBLE, MS_MEANS_IMPOSSIBLE, MS_MEANS_OVERFLOW } ms_means;

/* Sets the square `root` to the triangular factor of [J r] at unit dispersion: J holds the first
 * parameters' columns of the Jacobian, so that J'J is their Fisher matrix, and r the working
 * residuals. */
ms_means ms_pass_factor(ms_pass *pass, const double *values, ms_matrix root);

/* The derivatives in the noise parameters, if the model has any, in the last ms_pass_factor(). */
const ms_noise_slopes *ms_pass_noise_slopes(const ms_pass *pass);

/* The least distance of any mean from an end of its range, in the last ms_pass_factor(). */
double ms_pass_min_margin(const ms_pass *pass);

/* The approximate cost of one evaluation, in the units of ms_density. */
double ms_pass_cost(const ms_bayes_model *model);
