/* The evidence, -ln p(y), of Gaussian linear models in closed form. Some coefficients have a flat
 * prior, the others a normal prior whose variance is proportional to sigma^2, and an unknown
 * variance has the prior 1/sigma^2. */
#pragma once

#include "likelihood/target.h"

/* An improper prior leaves an arbitrary constant in the evidence, which cancels only between models
 * that share that prior. These are the values of an evidence's `basis`. */
enum {
    MS_EVIDENCE_PROPER = 0,
    MS_EVIDENCE_DEFAULT = 1,      /* a flat intercept */
    MS_EVIDENCE_NO_INTERCEPT = 2, /* the default prior, with no flat coefficient */
    MS_EVIDENCE_FREE_TERMS = 3    /* and up: flat coefficients beside the intercept */
};

typedef struct ms_gaussian_marginal {
    size_t rows;
    double constant;       /* ms_target's: what 2 pi, weights and a response transform add to nll */
    double known_variance; /* 0 where it is not known */
    double variance_floor; /* ms_target's */
    /* The columns F with a flat prior, and ln det F'WF: for an intercept, 1 and ln(sum w). */
    size_t flat_count;
    double unpenalised_log_determinant;
} ms_gaussian_marginal;

/* This sums the weights, so make it once and reuse it for many models. */
ms_gaussian_marginal ms_gaussian_marginal_of(const ms_target *target, bool intercept);

/* The evidence under Zellner's g-prior with g = n. `columns` is the model's rank without the
 * intercept, and `null_rss` is the rss of the intercept alone, or of the empty model if there is no
 * intercept. It increases with both `rss` and `columns`, so it serves for branch and bound. */
double ms_g_prior_evidence(const ms_gaussian_marginal *marginal, double rss, double null_rss,
                           size_t columns);

/* The penalised columns and the response, both weighted and with the flat columns projected out. */
typedef struct ms_ridge_spectrum {
    size_t count;
    /* d, on the scale where ridge's df is sum d^2/(d^2 + n lambda) */
    const double *singular_values;
    const double *rotated; /* U'y */
    double outside_rss;    /* of the part of y that U does not span */
} ms_ridge_spectrum;

/* The evidence of ridge regression, whose penalised coefficients are independent normals of
 * variance sigma^2/(n lambda). Minimising it is empirical Bayes. NaN unless lambda is positive. */
double ms_ridge_evidence(const ms_gaussian_marginal *marginal, const ms_ridge_spectrum *spectrum,
                         double lambda);
