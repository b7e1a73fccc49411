/* Detects a posterior that flat priors leave improper. */
#pragma once

#include "score/bayes/mode.h"

/* Where a flat prior with no bound is taken to end, in standard deviations from the mode. */
enum { MS_FLAT_PRIOR_SDS = 1024 };

typedef struct ms_tails {
    /* Parameters with flat priors whose posterior still has mass far from the mode. */
    bool improper[MS_MAX_DIMENSIONS];
    bool any_improper;
    /* The name of one whose tail mass is negligible but has stopped falling, or NULL. */
    const char *level;
} ms_tails;

/* `redundant` says that the fit has fewer degrees of freedom than parameters. */
ms_status ms_tails_probe(ms_task *task, const ms_posterior *posterior, const ms_mode *mode,
                         bool redundant, ms_tails *tails);
