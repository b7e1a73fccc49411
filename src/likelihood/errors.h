/* Gaussian errors that have a structure: autocorrelation, random effects, a variance function or a
 * known covariance. The weighted errors sqrt(w_i) (y_i - mean_i) have the covariance dispersion V,
 * and a structure says how V depends on its parameters. The dispersion is profiled out, unless it
 * is known or V absorbs it. A structure is one file with a constant descriptor and a constructor,
 * and the generalised least squares of fit/gls fits them all. */
#pragma once

#include "likelihood/target.h"
#include "numeric/matrix.h"

typedef struct ms_errors ms_errors;

/* Some rows of a data set, whose errors are drawn or described. Arrays have a value for each. */
typedef struct ms_error_rows {
    const ms_data *data; /* its response is not read, so the rows may be new ones */
    ms_rows rows;
    const double *weights; /* of the transformed response; NULL for all 1 */
    const double *means;   /* of the transformed response, offset included */
} ms_error_rows;

/* `values` always holds the working parameters, on which the optimiser acts. */
typedef struct ms_error_structure {
    const char *name; /* as in a `with` clause, or the option's */

    const char *why_no_estimate; /* optional: the likely reason if no values have a finite nll */

    /* Makes what the next three need for the target's rows, such as their order. The target
     * outlives the state, and one thread uses it at a time. Sets `*failure` to the reason if these
     * rows cannot be fitted. */
    ms_status (*prepare)(ms_task *task, const ms_errors *errors, const ms_target *target,
                         ms_arena *arena, void **state, const char **failure);

    /* Writes starting values from a fit with independent errors, whose residuals are weighted.
     * Each `attempt` from 0 to `start_count` - 1 gives another start, and the best optimum is kept.
     * A structure with no parameters does not need it. */
    ms_status (*start)(ms_task *task, void *state, const double *residuals, const double *means,
                       size_t attempt, double *values);

    /* Multiplies the columns, whose rows are the target's and are already weighted, by some A with
     * A'A = V^-1. Gives ln det V, which is not finite where `values` are impossible. `means` may be
     * NULL unless the structure `reads_means`. */
    ms_status (*whiten)(ms_task *task, void *state, const double *values, const double *means,
                        ms_matrix columns, double *log_determinant);

    /* Optional: replaces the general optimiser, and then `start` is not needed. Maximises the
     * likelihood of the linear model whose weighted [X y] is `columns`, which it must not change. X
     * has full rank, and may have no columns. `values` hold an earlier estimate if `warm`. */
    ms_status (*estimate)(ms_task *task, void *state, ms_matrix columns, bool warm, double *values,
                          bool *converged);

    /* Optional: replaces the finite differences of the likelihood. Writes the variances of the
     * reported values by the delta method, with the dispersion profiled; NaN for none. `columns` is
     * as above, and `values` is the estimate. */
    ms_status (*profile_variances)(ms_task *task, void *state, ms_matrix columns,
                                   const double *values, double *variances);

    /* Optional, for a diagonal V that absorbs the scale, and then `start` is not needed. Maximises
     * the likelihood at given means, from `values` if `warm`. The residuals are weighted. `*rank`
     * counts the parameters that are not redundant. */
    ms_status (*estimate_at_means)(ms_task *task, void *state, const double *residuals,
                                   const double *means, bool warm, double *values, size_t *rank,
                                   bool *converged);

    /* Optional, for random effects. Returns the number of groups among the prepared rows. */
    size_t (*group_count)(const void *state);

    /* Writes the `reported_count` values that a user sees. Their standard errors follow by the
     * delta method. */
    void (*report)(const ms_errors *errors, const double *values, double dispersion,
                   double *reported);

    /* The inverse of `report`, for a study's truth. Returns false if no working values give these.
     * A structure with no parameters does not need it. */
    bool (*from_reported)(const ms_errors *errors, const double *reported, double *values);

    /* Writes the diagonal of V, so that a row's marginal variance is dispersion V_ii/w_i. It is NaN
     * where it is unknown. */
    ms_status (*variances)(ms_task *task, const ms_errors *errors, const double *values,
                           const ms_error_rows *at, double *variances);

    /* Draws from the normal distribution with mean 0 and covariance V. */
    ms_status (*draw)(ms_task *task, const ms_errors *errors, const double *values,
                      const ms_error_rows *at, ms_random *random, double *draws);

    /* Optional. Sets `used[column]` for each column that `variances` reads. */
    void (*mark_columns)(const ms_errors *errors, bool *used);
} ms_error_structure;

/* A structure with its settings, which embeds this as the first member of its own struct. It is
 * constant once made. */
struct ms_errors {
    const ms_error_structure *structure;
    const char *text; /* the setting as it is typed, such as "ar=1" */

    size_t count;        /* of working parameters, each of which adds 1 to k */
    const double *lower; /* their bounds; NULL for none */
    const double *upper;
    size_t start_count; /* 0 is taken as 1 */

    size_t reported_count;
    const char *const *names; /* of the reported values, among them "sigma" if there is one */

    bool absorbs_scale; /* V is the covariance itself, so the dispersion is 1 */
    bool is_diagonal;   /* the rows are independent */
    bool reads_means;   /* V depends on the means; it must then be diagonal */
};

/* Returns the likelihood with these errors, whose parameters are yet to be estimated. It must be
 * Gaussian with the identity link, or its fits fail. */
static inline ms_likelihood ms_likelihood_with_errors(ms_likelihood likelihood,
                                                      const ms_errors *errors)
{
    likelihood.errors = errors;
    likelihood.error_values = NULL;
    if (errors && errors->absorbs_scale)
        likelihood.known_variance = 1;
    return likelihood;
}

/* Returns the likelihood with independent errors, and their variance estimated if the structure
 * absorbed it. */
static inline ms_likelihood ms_likelihood_without_errors(ms_likelihood likelihood)
{
    if (likelihood.errors && likelihood.errors->absorbs_scale)
        likelihood.known_variance = 0;
    return ms_likelihood_with_errors(likelihood, NULL);
}

/* Whether standard errors are cluster-robust: the rows have groups, and no structure correlates
 * them. */
static inline bool ms_data_is_clustered(const ms_data *data)
{
    return data->groups && (!data->likelihood.errors || data->likelihood.errors->is_diagonal);
}

/* `errors` may be NULL. */
static inline void ms_errors_mark_columns(const ms_errors *errors, bool *used)
{
    if (errors && errors->structure->mark_columns)
        errors->structure->mark_columns(errors, used);
}

/* Returns stationary autoregressive errors of order 1 or 2, and NULL for any other. */
const ms_errors *ms_autoregressive_errors(size_t order);

/* The functions below take the likelihood of a fit, which holds the estimates. */

/* Writes each row's marginal variance at unit dispersion, V_ii/w_i. V is the identity where the
 * errors have no structure. */
ms_status ms_errors_variances(ms_task *task, const ms_likelihood *likelihood,
                              const ms_error_rows *at, double *variances);

/* Writes the means plus errors that are drawn at this dispersion. */
ms_status ms_errors_draw(ms_task *task, const ms_likelihood *likelihood, const ms_error_rows *at,
                         double dispersion, ms_random *random, double *responses);

/* Weights and whitens columns that have a value for each of the target's rows; gives ln det V. */
ms_status ms_errors_whiten(ms_task *task, const ms_likelihood *likelihood, const ms_target *target,
                           const double *means, ms_matrix columns, double *log_determinant);

/* Writes the weighted and whitened residuals from `means`, whose squares sum to the deviance. Gives
 * ln det V unless `log_determinant` is NULL. */
ms_status ms_errors_residuals(ms_task *task, const ms_likelihood *likelihood,
                              const ms_target *target, const double *means, double *residuals,
                              double *log_determinant);
