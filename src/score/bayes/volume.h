/* The Riemannian volume of a model: the integral of the root of the Fisher matrix's determinant. */
#pragma once

#include "score/bayes/posterior.h"

/* Integrates the Fisher matrix per row over the bounds of the axes, which must be finite. */
ms_status ms_model_volume(ms_task *task, const ms_posterior *posterior, uint64_t seed,
                          ms_integral *volume);
