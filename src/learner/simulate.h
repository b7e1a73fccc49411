/* Simulated data: another response, and quantiles from which predictors are drawn. */
#pragma once

#include "language/formula.h"
#include "likelihood/data.h"

/* The same data with another response, which is borrowed, in `y` and in the table alike. */
ms_status ms_data_with_response(ms_task *task, const ms_data *data, const double *y,
                                ms_arena *arena, ms_data *changed);

double ms_prior_quantile(const ms_prior *prior, double probability);
