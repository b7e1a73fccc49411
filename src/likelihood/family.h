/* Families and links. Functions work on blocks of rows; `weights` may be NULL, meaning all 1. */
#pragma once

#include "base/task.h"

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

typedef struct ms_family {
    const char *name;
    const ms_link *canonical_link;
    bool has_dispersion;
    /* NULL where `y` is a possible response at this weight; else what a response must be. */
    const char *(*check)(double y, double weight);
    /* The variance function, at unit weight and dispersion. */
    void (*variance)(size_t count, const double *mean, double *variance);
    /* Returns the weighted deviance (the rss, for the Gaussian), and writes each row's term to
     * `each` unless that is NULL. It is infinite or NaN where a mean is impossible. */
    double (*deviance)(size_t count, const double *y, const double *mean, const double *weights,
                       double *each);
    /* The row's part of nll that no model changes: nll = deviance/(2 dispersion) + the sum of
     * these, plus (n/2) ln(dispersion) where the family has one. */
    double (*constant)(double y, double weight);
} ms_family;

extern const ms_family ms_gaussian, ms_binomial, ms_poisson;
extern const ms_link ms_link_identity, ms_link_log, ms_link_logit, ms_link_probit, ms_link_square,
    ms_link_inverse;

/* Returns the deviance that is lost where a binomial mean is clamped or rounded near 0 or 1 and the
 * outcome is the opposite. Adds each row's term to `each` unless that is NULL. */
double ms_tail_deviance(const ms_family *family, const ms_link *link, size_t count, const double *y,
                        const double *eta, const double *weights, double *each);

/* NULL for an unknown name. */
const ms_family *ms_family_find(const char *name);
const ms_link *ms_link_find(const char *name);
