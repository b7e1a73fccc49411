/* Student's family, y = mu + sigma t(nu), whose fit resists outliers (Lange, Little & Taylor 1989).
 * The functions let a weight multiply its row's log-likelihood, which the solvers rely on. That is
 * not what a precision means here, so the family takes no weights from a user. */
#include "expr/kernels/kernels.h"
#include "likelihood/family.h"
#include "numeric/distributions.h"
#include "numeric/stirling.h"
#include "numeric/summary.h"
#include "table/rows.h"

#include <float.h>
#include <math.h>

enum { SIGMA, NU };

/* Lange, Little & Taylor found 4 to suit many data sets. The geometric mean of |t(4)| is 0.6. */
static const double STARTING_NU = 4, GEOMETRIC_MEAN = 0.6;

static const char *check(double y, double weight)
{
    (void)weight;
    return isfinite(y) ? NULL : "a finite number";
}

static double starting_mean(double y, double weight)
{
    (void)weight;
    return y;
}

static double saturated_nll(double y, double weight, const double *noise)
{
    (void)y;
    const double half = noise[NU] / 2;
    return weight * (log(noise[SIGMA]) + 0.5 * (MS_LOG_TWO_PI + 1) - half * log1p(0.5 / half) +
                     ms_stirling_error(half) - ms_stirling_error(half + 0.5));
}

static double standardised_square(const ms_observations *rows, size_t i)
{
    double z = (rows->y[i] - rows->mean[i]) / rows->noise[SIGMA];
    return z * z;
}

static void unit_deviances(const ms_observations *rows, double *deviances)
{
    const double nu = rows->noise[NU];
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] = standardised_square(rows, i) / nu;
    ms_kernels_map(MS_OP_LOG1P, rows->count, deviances, deviances);
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] *= nu + 1;
}

static double dispersion(const double *noise)
{
    return noise[SIGMA] * noise[SIGMA];
}

static void variance(const ms_observations *rows, double *variances)
{
    const double nu = rows->noise[NU];
    for (size_t i = 0; i < rows->count; i++)
        variances[i] = dispersion(rows->noise) * (nu + 3) / (nu + 1);
}

static double response_variance(const double *noise)
{
    return noise[NU] > 2 ? dispersion(noise) * noise[NU] / (noise[NU] - 2) : INFINITY;
}

static void score_weights(const ms_observations *rows, double *weights)
{
    const double nu = rows->noise[NU];
    for (size_t i = 0; i < rows->count; i++)
        weights[i] = (nu + 1) / (nu + standardised_square(rows, i)) / dispersion(rows->noise);
}

static void starting_noise(const ms_observations *rows, const double *weights, double *noise)
{
    (void)weights;
    noise[SIGMA] = ms_geometric_distance(rows->count, rows->y, rows->mean) / GEOMETRIC_MEAN;
    noise[NU] = STARTING_NU;
}

static ms_noise_slopes noise_derivatives(const ms_observations *rows, const double *weights)
{
    const double nu = rows->noise[NU], half = nu / 2;
    double total = 0, logs = 0, shares = 0, spreads = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const double z = standardised_square(rows, i) / nu, weight = ms_weight(weights, i);
        const double share = z / (1 + z);
        total += weight;
        logs += weight * log1p(z);
        shares += weight * share;
        spreads += weight * share / (1 + z);
    }
    /* These are the derivatives of the normalising constant in nu/2. */
    const ms_stirling_slopes below = ms_stirling_derivatives(half);
    const ms_stirling_slopes above = ms_stirling_derivatives(half + 0.5);
    const double first = below.first - above.first - log1p(1 / nu) + 1 / (nu + 1);
    const double second = below.second - above.second + 2 / (nu * (nu + 1) * (nu + 1));
    const double common = half * (total * first + logs), mixed = (nu + 1) * spreads - nu * shares;
    return (ms_noise_slopes){
        {total - (nu + 1) * shares, common - (nu + 1) * shares / 2},
        {{2 * (nu + 1) * spreads, mixed},
         {mixed, common + total * half * half * second + mixed - (nu + 1) * spreads / 2}}};
}

static double draw(const ms_response_distribution *of, ms_random *random)
{
    const double half = of->noise[NU] / 2, normal = ms_random_normal(random);
    return of->mean + of->noise[SIGMA] * normal * sqrt(half / ms_random_gamma(random, half));
}

/* The errors of the mean and of sigma are pooled with the noise, in a way that becomes the exact
 * Gaussian interval as nu grows. */
static double quantile(const ms_response_distribution *of, double mean_variance, double probability)
{
    return of->mean +
           sqrt(of->dispersion * dispersion(of->noise) + mean_variance) *
               ms_student_quantile(probability, 1 / (1 / of->noise[NU] + of->inverse_dof));
}

const ms_family ms_student = {
    .name = "student",
    .default_link = &ms_link_identity,
    .convex_links = (const ms_link *const[]){NULL},
    .min_mean = -INFINITY,
    .max_mean = INFINITY,
    .noise_count = 2,
    .noise = {[SIGMA] = {"sigma", DBL_MIN, DBL_MAX, .neutral = 1, .is_scale = true},
              [NU] = {"nu", 1, 200, .neutral = 200}},
    .check = check,
    .starting_mean = starting_mean,
    .starting_noise = starting_noise,
    .noise_derivatives = noise_derivatives,
    .dispersion = dispersion,
    .unit_deviances = unit_deviances,
    .saturated_nll = saturated_nll,
    .variance = variance,
    .score_weights = score_weights,
    .response_variance = response_variance,
    .draw = draw,
    .quantile = quantile,
};
