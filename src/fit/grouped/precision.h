/* The rank, standard errors and leverages of a grouped formula, in time linear in its levels. */
#pragma once

#include "fit/grouped/problem.h"
#include "fit/nonlinear/precision.h"

/* The root has the compact form of ms_predictor's `grouped.block_size`. df is the larger of the
 * ranks at `values` and at `generic`, which may be NULL. */
ms_status ms_grouped_precision(ms_grouped_problem *problem, const double *values,
                               const double *generic, ms_arena *arena, ms_precision *precision);

ms_status ms_grouped_leverages(ms_grouped_problem *problem, const double *values,
                               double *leverages);
