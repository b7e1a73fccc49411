/* Annealed importance sampling (Neal 2001) from a fixed proposal. Its draws are independent and its
 * estimate is unbiased, so their spread is a valid standard error, which tempering alone does not
 * give. */
#pragma once

#include "numeric/integrate/metropolis.h"

/* Draws until the error is `tolerance` or the budget is spent. Plain importance sampling is tried
 * first, and annealing, if `may_anneal`, where its weights are too uneven. The error is infinite
 * where the weights' tail stays too heavy to trust. */
ms_status ms_importance_sample(ms_task *task, const ms_density *target, const ms_mixture *proposal,
                               uint64_t seed, double tolerance, bool may_anneal,
                               ms_integral *integral);

/* The total variation distance, from 0 to 1, between the normalised target and the proposal's
 * normal components, estimated from a few hundred draws. NaN where they all miss the target. */
ms_status ms_importance_distance(ms_task *task, const ms_density *target,
                                 const ms_mixture *proposal, uint64_t seed, double *distance);
