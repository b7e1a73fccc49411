/* Link functions, which map the mean of the response to the linear predictor. */
#pragma once

#include <stddef.h>

typedef struct ms_link {
    const char *name;
    /* The mean from the linear predictor and, unless `slope` is NULL, its derivative. `mean` may be
     * `eta`. A mean that does not exist is NaN. */
    void (*invert)(size_t count, const double *eta, double *mean, double *slope);
    double (*apply)(double mean);
    /* For a link that clamps the mean away from 0 and 1, else NULL. Returns ln min(mu, 1 - mu) of
     * the unclamped mean at |eta| = `distance`, which must exceed `tail`. */
    double (*log_tail)(double distance);
    double tail;
} ms_link;

extern const ms_link ms_link_identity, ms_link_log, ms_link_logit, ms_link_probit, ms_link_square,
    ms_link_inverse;

#define MS_LINK_NAMES "identity|log|logit|probit|square|inverse"

/* Returns NULL for an unknown name. */
const ms_link *ms_link_find(const char *name);
