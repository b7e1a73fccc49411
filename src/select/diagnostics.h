/* Regression diagnostics of one fit: residuals, explained deviance, leverage and influence. */
#pragma once

#include "learner/learner.h"

typedef struct ms_notable_row {
    size_t row;      /* as messages number it */
    double residual; /* standardised */
    double leverage;
    double cooks_distance;
    bool high_leverage;
    bool influential;
} ms_notable_row;

typedef struct ms_diagnostics {
    /* The five-number summary of the deviance residuals. For the Gaussian family these are the
     * weighted residuals of the transformed response. */
    double residual_quantiles[5];
    double sigma;          /* sqrt(rss/(n - df)); NaN for other families */
    double explained;      /* R^2, or the proportion of the null deviance explained */
    double overdispersion; /* Pearson's chi^2/(n - df), where the dispersion is not estimated */
    size_t high_leverage_count;
    size_t influential_count;
    size_t notable_count;
    const ms_notable_row *notable; /* the most influential few */

    /* A fit to classes has only `explained` and this confusion matrix: the total weight of the rows
     * at [observed * class_count + predicted]. */
    size_t class_count;
    const char *const *classes;
    const double *confusion;
} ms_diagnostics;

/* `*diagnostics` is NULL for a fit with no residuals to check. */
ms_status ms_diagnose(ms_task *task, const ms_learner *learner, const ms_request *request,
                      const ms_fit *fit, ms_arena *arena, const ms_diagnostics **diagnostics);
