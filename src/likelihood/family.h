/* Families: the distributions of a response. A family is one file with a constant descriptor, and
 * one line in families.c. Other code asks the descriptor what a family can do, never its name. */
#pragma once

#include "base/random.h"
#include "base/task.h"
#include "likelihood/link.h"

enum { MS_MAX_NOISE = 2, MS_LIKELIHOOD_BLOCK = 256, MS_TAYLOR_ORDER = 4 };

/* A positive parameter of the distribution other than its mean, such as a shape. */
typedef struct ms_noise_parameter {
    const char *name;
    double lower, upper;
    double neutral; /* its value in the held-out deviance, which all candidates must share */
    bool is_scale;  /* it has the units of the response */
    /* Where `upper` stands for infinity, what the family then is; else NULL. */
    const char *limit;
} ms_noise_parameter;

/* The derivatives of nll in the logarithms of the noise parameters. */
typedef struct ms_noise_slopes {
    double gradient[MS_MAX_NOISE];
    double hessian[MS_MAX_NOISE][MS_MAX_NOISE];
} ms_noise_slopes;

/* At most MS_LIKELIHOOD_BLOCK rows, and the values of the noise parameters. */
typedef struct ms_observations {
    size_t count;
    const double *y;
    const double *mean;
    const double *noise;
} ms_observations;

/* The distribution of one new response. */
typedef struct ms_response_distribution {
    double mean;
    double weight; /* a precision, a number of trials, or an exposure */
    double dispersion;
    const double *noise;
    double inverse_dof; /* of the dispersion's estimate; 0 where it is known */
} ms_response_distribution;

/* The terms of Fisher scoring for each row (McCullagh & Nelder 1989, section 2.5). */
typedef struct ms_working_terms {
    double *weights;   /* the Fisher information for the linear predictor, at unit dispersion */
    double *residuals; /* the score for the linear predictor, over the weight */
    double *means;     /* may be NULL, which lets a family skip them */
    /* Gives no weight to a row whose mean has reached its response at an end of the range. The link
     * clamps such a mean, so its gradient there is spurious. */
    bool drops_saturated;
    /* Takes a family's `score_weights` for the information. They make a step of the EM algorithm,
     * which is long even where every residual is far out in the tails. */
    bool majorises;
} ms_working_terms;

typedef struct ms_family {
    const char *name;
    const ms_link *default_link;
    const ms_link *canonical_link; /* NULL where it is not among the links */
    /* The links, ending in NULL, under which the deviance is convex in the linear predictor. */
    const ms_link *const *convex_links;
    /* The deviance is the weighted residual sum of squares. The variance is then a dispersion with
     * a closed-form estimate, and the response may be transformed. */
    bool is_quadratic;
    bool is_discrete; /* so that an end of the range of means can be observed */
    bool is_binary;   /* the mean is a probability, and the weights are trials */
    /* The response is a class, and each class has a linear predictor (see classes.h). Of the
     * functions below it has `check`, `saturated_nll` and `unit_deviances`, which takes the value
     * of ms_class_outcome() as a row's mean. */
    bool is_categorical;
    double min_mean, max_mean; /* the range of the means */
    size_t noise_count;
    ms_noise_parameter noise[MS_MAX_NOISE];

    /* Returns NULL where `y` is a possible response at this weight; else what a response must be.
     */
    const char *(*check)(double y, double weight);
    /* Returns a mean near `y` that lies strictly inside the range. */
    double (*starting_mean)(double y, double weight);
    /* Writes rough values of the noise parameters, such as moment estimates, for any number of
     * rows. Only a family that has such parameters needs it. */
    void (*starting_noise)(const ms_observations *rows, const double *weights, double *noise);
    /* Likewise for any number of rows, and only for such a family. */
    ms_noise_slopes (*noise_derivatives)(const ms_observations *rows, const double *weights);
    /* Optional. Returns the dispersion that the noise parameters stand for. The deviance and the
     * variance function below include it already. */
    double (*dispersion)(const double *noise);

    /* Each row's deviance at unit weight. It is infinite or NaN where a mean is impossible. */
    void (*unit_deviances)(const ms_observations *rows, double *deviances);
    /* Returns the row's nll where its mean equals its response: nll = deviance/(2 dispersion) + the
     * sum of these, plus (n/2) ln(dispersion). A continuous family is one of location or, if its
     * means are positive, of scale, so that `y` adds nothing or ln y. */
    double (*saturated_nll)(double y, double weight, const double *noise);
    /* The variance function, at unit weight and dispersion: the inverse of the Fisher information
     * for the mean. It does not read the responses. */
    void (*variance)(const ms_observations *rows, double *variance);
    /* Only for a family with heavy tails, whose score for the mean is not (y - mu)/V. The first
     * writes the score over y - mu, and the second returns the variance of a response. */
    void (*score_weights)(const ms_observations *rows, double *weights);
    double (*response_variance)(const double *noise);
    /* Optional. Returns the deviance and writes the working terms under the canonical link, faster
     * or more accurately than they follow from the means. */
    double (*canonical_terms)(size_t count, const double *y, const double *weights,
                              const double *eta, const ms_working_terms *terms);

    /* Optional. Writes half of each row's deviance under the canonical link, and its derivatives in
     * the linear predictor. The next derivative is nowhere larger than `max_next_derivative`. */
    void (*canonical_derivatives)(size_t count, const double *y, const double *eta,
                                  double derivatives[MS_TAYLOR_ORDER + 1][MS_LIKELIHOOD_BLOCK]);
    double max_next_derivative;

    double (*draw)(const ms_response_distribution *of, ms_random *random);
    /* Optional. Returns a quantile of a new response whose mean is estimated with the variance
     * `mean_variance`. A quadratic family needs none, since its quantiles are those of t. */
    double (*quantile)(const ms_response_distribution *of, double mean_variance,
                       double probability);
} ms_family;

static inline bool ms_family_has_heavy_tails(const ms_family *family)
{
    return family->score_weights;
}

/* The families in turn; NULL past the last, or for an unknown name. */
const ms_family *ms_family_at(size_t index);
const ms_family *ms_family_find(const char *name);

/* Returns the noise parameter of that name, or NULL. */
const ms_noise_parameter *ms_family_find_noise(const ms_family *family, const char *name);

/* The help of --family, whose value lists the names. */
extern const modsel_option ms_family_option;

/* Returns the family of a response for which none is named. Numbers have 0 levels. */
const ms_family *ms_family_default(size_t level_count);
