/* Compares likelihoods, to decide which scores can rank the candidates that have them. */
#pragma once

#include "likelihood/likelihood.h"

/* The ways in which the likelihoods of a run's candidates differ. */
typedef struct ms_likelihood_mix {
    bool families;
    bool links;
    bool noise;        /* in family, in fixed noise parameters or in the structure of the errors */
    bool incomparable; /* some give probabilities and others densities */
    bool by_logloss;   /* they differ, and all can give that metric, which is then the default */
} ms_likelihood_mix;

/* Whether the two describe the same distribution about a given mean, whatever their links. */
bool ms_likelihood_same_noise(const ms_likelihood *a, const ms_likelihood *b);

/* Records how the two differ. */
void ms_likelihood_mix_add(ms_likelihood_mix *mix, const ms_likelihood *a, const ms_likelihood *b,
                           bool has_weights);

/* Whether every response that `source` can draw is possible in `family`. */
bool ms_family_covers(const ms_family *family, const ms_family *source);

/* Returns a family whose deviance is defined for the predictions of both. */
const ms_family *ms_common_loss_family(const ms_likelihood_mix *mix, const ms_family *a,
                                       const ms_family *b);
