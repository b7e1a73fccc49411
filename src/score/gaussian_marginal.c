#include "score/gaussian_marginal.h"

#include "numeric/distributions.h"

#include <math.h>

ms_gaussian_marginal ms_gaussian_marginal_of(const ms_target *target, bool intercept)
{
    size_t rows = target->rows.count;
    double total_weight = target->weights ? 0 : (double)rows;
    for (size_t i = 0; target->weights && i < rows; i++)
        total_weight += target->weights[i];
    return (ms_gaussian_marginal){.rows = rows,
                                  .constant = target->constant,
                                  .known_variance = target->data->likelihood.known_variance,
                                  .variance_floor = target->variance_floor,
                                  .flat_count = intercept ? 1 : 0,
                                  .unpenalised_log_determinant = intercept ? log(total_weight) : 0};
}

/* Once the flat-prior columns are projected out, y has covariance sigma^2 C. `log_determinant` is
 * ln det C and `quadratic` is y' C^-1 y. Returns NaN where no degree of freedom is left for
 * sigma. */
static double evidence(const ms_gaussian_marginal *marginal, double log_determinant,
                       double quadratic)
{
    double flat = (double)marginal->flat_count;
    double half_dof = ((double)marginal->rows - flat) / 2;
    double shared =
        marginal->constant +
        (log_determinant + marginal->unpenalised_log_determinant - flat * MS_LOG_TWO_PI) / 2;
    if (marginal->known_variance > 0)
        return shared + half_dof * log(marginal->known_variance) +
               quadratic / (2 * marginal->known_variance);
    if (half_dof <= 0)
        return NAN;
    double min_quadratic = (double)marginal->rows * marginal->variance_floor;
    return shared - ms_log_gamma(half_dof) +
           half_dof * log((quadratic < min_quadratic ? min_quadratic : quadratic) / 2);
}

/* Liang, Paulo, Molina, Clyde & Berger (2008), section 2.1. */
double ms_g_prior_evidence(const ms_gaussian_marginal *marginal, double rss, double null_rss,
                           size_t columns)
{
    double g = (double)marginal->rows;
    return evidence(marginal, (double)columns * log1p(g), (null_rss + g * rss) / (1 + g));
}

double ms_ridge_evidence(const ms_gaussian_marginal *marginal, const ms_ridge_spectrum *spectrum,
                         double lambda)
{
    if (!(lambda > 0))
        return NAN;
    double penalty = (double)marginal->rows * lambda;
    double log_determinant = 0;
    double quadratic = spectrum->outside_rss;
    for (size_t j = 0; j < spectrum->count; j++) {
        double signal = spectrum->singular_values[j] * spectrum->singular_values[j] / penalty;
        log_determinant += log1p(signal);
        quadratic += spectrum->rotated[j] * spectrum->rotated[j] / (1 + signal);
    }
    return evidence(marginal, log_determinant, quadratic);
}
