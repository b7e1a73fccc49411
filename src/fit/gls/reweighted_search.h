/* A formula's global search is one of least squares, and very unequal variances can make another of
 * its optima the best. This repeats the search with the weights that each fit implies. */
#pragma once

#include "learner/learner.h"

/* Searches with these weights for the data's rows, and then fits under the request's errors. */
typedef ms_status (*ms_weighted_search)(const ms_learner *learner, ms_task *task,
                                        const ms_request *request, const double *weights,
                                        ms_arena *arena, ms_fit *fit);

ms_status ms_search_reweighted(ms_weighted_search search, const ms_learner *learner, ms_task *task,
                               const ms_request *request, ms_arena *arena, ms_fit *fit);
