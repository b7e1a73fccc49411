/* Maximum likelihood for a family's noise parameters, whatever fits the means. The two are fitted
 * in turn, as in R's glm.nb(), which converges quickly because they are nearly orthogonal.
 *
 * The old values of free parameters are never read, so a fit to other rows cannot leak through
 * them. Of a target, only the responses, the weights and the scale floor are read. */
#pragma once

#include "likelihood/target.h"

typedef struct ms_noise_estimate {
    ms_likelihood likelihood;
    double nll;
    double se[MS_MAX_NOISE]; /* NaN for a parameter that is fixed or at an end of its range */
    bool converged;
    const char *failure; /* why the likelihood has no maximum; else NULL */
} ms_noise_estimate;

/* Whether the family has parameters to estimate. Structured errors have their own method. */
static inline bool ms_noise_is_free(const ms_likelihood *likelihood)
{
    return !likelihood->errors && ms_likelihood_free_count(likelihood) > 0;
}

/* Gives the free parameters rough values for a constant mean. `work` has a value for each row. */
void ms_noise_start(const ms_target *target, double *work, ms_likelihood *likelihood);

/* Gives a family with heavy tails its heaviest, and a smaller scale, as another start. */
void ms_noise_make_robust(const ms_target *target, ms_likelihood *likelihood);

/* Moves the free parameters to their optimum at these means, and returns the fall in nll. Unless
 * they are `warm`, they start afresh. */
double ms_noise_update(const ms_target *target, const double *means, bool warm,
                       ms_likelihood *likelihood);

/* Describes the optimum that ms_noise_update() found. */
ms_noise_estimate ms_noise_describe(const ms_target *target, const double *means,
                                    const ms_likelihood *likelihood);

/* Whether `other` is a different optimum, and the one to keep. */
bool ms_noise_is_better(const ms_noise_estimate *other, const ms_noise_estimate *best);

/* Fits the means at the noise parameters that `likelihood` holds. `gain` is the fall in nll from
 * their last update; it is infinite where the fit must not start from the one before. Clears
 * `*fitted` where there is no fit. */
typedef struct ms_mean_fitter {
    ms_status (*fit)(ms_task *task, void *state, const ms_likelihood *likelihood, double gain,
                     double *means, bool *fitted);
    /* Optional. Says that the last fit is the best so far. With it, a family that has heavy tails
     * is fitted from a second start, since its likelihood may have several maxima. */
    void (*keep)(void *state);
    void *state;
} ms_mean_fitter;

/* Alternates the two fits to convergence. The estimate's nll is infinite if no means were found. */
ms_status ms_noise_fit(ms_task *task, const ms_target *target, const ms_mean_fitter *fitter,
                       ms_noise_estimate *estimate);

/* Alternates further from `estimate`, after the fitter has been given better means. */
ms_status ms_noise_resume(ms_task *task, const ms_target *target, const ms_mean_fitter *fitter,
                          ms_noise_estimate *estimate);
