/* Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao & Gabry 2024). */
#pragma once

#include <stddef.h>

/* Above this shape, importance weights give no reliable mean; above 1 they have none. */
#define MS_PARETO_LIMIT 0.7

/* Replaces the largest of 25 or more weights by the quantiles of a generalised Pareto distribution
 * fitted to them, and returns its shape k: minus infinity where the largest are all equal. */
double ms_pareto_smooth(size_t count, double *weights);
