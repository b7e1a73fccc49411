/* A likelihood: a family, a link, and what is known of the noise. Each candidate has its own. The
 * functions take any number of rows, and `weights` may be NULL for all 1. */
#pragma once

#include "likelihood/family.h"

typedef struct ms_likelihood {
    const ms_family *family;
    const ms_link *link;
    /* A quadratic family's variance at unit weight: sigma^2, or 1 with a column of sigmas; 0 where
     * it is to be estimated. */
    double known_variance;
    /* Sigma and the weights are those of y, so a transform g(y) has the weights w/g'(y)^2. */
    bool propagates_sigma;
    double noise[MS_MAX_NOISE];     /* the values of the family's noise parameters */
    bool fixed[MS_MAX_NOISE];       /* the others are estimated afresh by every fit */
    const struct ms_errors *errors; /* their structure (errors.h); NULL for independent ones */
    const double *error_values;     /* its working parameters, in the likelihood of a fit */
    /* The column of the candidate's own offset, which adds to the data's. It is a derived column,
     * so never the first, and 0 stands for none. */
    size_t offset;
} ms_likelihood;

/* Returns the family with its default link, and neutral noise parameters. */
ms_likelihood ms_likelihood_of(const ms_family *family);

/* Whether maximum likelihood is weighted least squares, which has faster methods. */
static inline bool ms_likelihood_is_quadratic(const ms_likelihood *likelihood)
{
    return likelihood->family->is_quadratic && likelihood->link == &ms_link_identity;
}

/* Whether Fisher scoring is Newton's method, so that it converges from any feasible start. */
static inline bool ms_likelihood_is_canonical(const ms_likelihood *likelihood)
{
    return likelihood->link == likelihood->family->canonical_link;
}

/* Whether the deviance is convex in the linear predictor. */
bool ms_likelihood_is_convex(const ms_likelihood *likelihood);

/* Returns how many noise parameters are estimated, the dispersion aside. */
size_t ms_likelihood_free_count(const ms_likelihood *likelihood);

/* Where the j-th noise parameter stands for infinity, returns what the family then is; else NULL.
 */
const char *ms_likelihood_limit(const ms_likelihood *likelihood, size_t j);

/* Whether the response is an end of the range of means, and the mean within `distance` of it. */
bool ms_likelihood_is_saturated(const ms_likelihood *likelihood, double y, double mean,
                                double distance);

/* Returns the variance of a response, at unit weight and dispersion. */
double ms_likelihood_variance(const ms_likelihood *likelihood, double mean);

/* Returns the derivative of a row's log-likelihood in its mean, at unit weight and dispersion. */
double ms_likelihood_score(const ms_likelihood *likelihood, double y, double mean);

/* `weight` is a precision, a number of trials, or an exposure; the draw's mean is `mean`. */
double ms_likelihood_draw(const ms_likelihood *likelihood, ms_random *random, double mean,
                          double weight, double dispersion);

/* Returns the weighted deviance at these means, and writes each row's term to `each` unless that is
 * NULL. It is infinite or NaN where a mean is impossible. */
double ms_deviance_of_means(const ms_likelihood *likelihood, size_t count, const double *y,
                            const double *weights, const double *means, double *each);

/* Does the same from the linear predictor, which keeps the tails that the means round away. */
double ms_deviance(const ms_likelihood *likelihood, size_t count, const double *y,
                   const double *weights, const double *eta, double *each);

/* Returns the sum of the family's `saturated_nll`, and writes each row's unless `each` is NULL. */
double ms_saturated_nll(const ms_likelihood *likelihood, size_t count, const double *y,
                        const double *weights, double *each);

/* Writes the working terms (`residuals` may be NULL), which are 0 for a row that has no weight or
 * no information. `*deviance`, unless it is NULL, gets that of the rows that have weight. */
void ms_working_terms_at(const ms_likelihood *likelihood, size_t count, const double *y,
                         const double *weights, const double *eta, const ms_working_terms *terms,
                         double *deviance);

/* Returns the observed over the expected information for a mean near an end of its range. */
double ms_boundary_information_ratio(const ms_likelihood *likelihood, double y, double mean);
