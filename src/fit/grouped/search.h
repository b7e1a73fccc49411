/* Finds the global optimum of a grouped formula, from the pooled fit and from each group's own. */
#pragma once

#include "fit/grouped/problem.h"

/* `pooled` receives the pooled fit, repeated for every level. `best` arrives as a known
 * point, or with infinite deviance. It leaves at least as good as both, and its
 * deviance is infinite if no finite fit was found. */
ms_status ms_grouped_search(ms_grouped_problem *problem, uint64_t stream, double *pooled,
                            ms_point *best);
