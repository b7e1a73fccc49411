/* Builds the Bayesian model of a formula. */
#pragma once

#include "score/bayes/model.h"

/* Sets the parameters, and the tape or the design; with too many parameters, only `count`. */
ms_status ms_formula_model(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                           ms_bayes_model *model);
