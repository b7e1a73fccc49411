/* Shortens a fitted tree by fixing and tying its parameters. */
#pragma once

#include "search/discover/local/fitter.h"

typedef struct ms_fitted_draft {
    ms_draft draft;
    double rss;
    double length; /* infinite if there is no fit */
} ms_fitted_draft;

/* Fits the canonical form of `draft`. Then, for as long as the description shortens, it imposes the
 * constraint that a Wald test finds cheapest: that a parameter is 0, a simple number, or equal to
 * another. */
ms_fitted_draft ms_fit_and_prune(ms_draft_fitter *fitter, const ms_draft *draft,
                                 ms_op_set operators);
