/* Random generation of responses and predictor values, for simulation. */
#pragma once

#include "base/random.h"
#include "language/formula.h"
#include "likelihood/data.h"

/* `weight` is a precision, a number of trials, or an exposure; the draw's mean is `mean`. */
double ms_draw_response(const ms_family *family, ms_random *random, double mean, double weight,
                        double dispersion);

/* The same data with another response, which is borrowed, in `y` and in the table alike. */
ms_status ms_data_with_response(ms_task *task, const ms_data *data, const double *y,
                                ms_arena *arena, ms_data *changed);

double ms_prior_quantile(const ms_prior *prior, double probability);
