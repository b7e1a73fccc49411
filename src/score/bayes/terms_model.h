/* Builds the Bayesian model of a terms model. Its parameters are the reported ones, since priors
 * name those, even where the fit used a better conditioned basis. */
#pragma once

#include "score/bayes/model.h"

/* Sets the parameters and the design; with too many parameters, only `count`. */
ms_status ms_terms_model(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                         ms_bayes_model *model);

/* Adds the columns with fixed coefficients to `*offset`, which may be NULL. */
ms_status ms_terms_fixed_offset(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                                const double **offset);

/* The declaration of `name` in the `where` clause, or NULL. */
const ms_declaration *ms_terms_declaration(const ms_terms *terms, const char *name);

/* Whether `where` gives a prior or a bound to any parameter. */
bool ms_terms_have_priors(const ms_terms *terms);

bool ms_terms_have_free_intercept(const ms_terms *terms);
