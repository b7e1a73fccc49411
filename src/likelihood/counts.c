#include "likelihood/counts.h"

#include "numeric/distributions.h"

#include <math.h>

enum { BISECTIONS = 60 }; /* exhaust a double's 53 bits */

static const double NEGLIGIBLE_MASS = 1e-18; /* below the resolution of a uniform draw */
/* A count is taken as normal above this mean, if its coefficient of variation is small. */
static const double LARGE_COUNT = 1e7, SMALL_CV = 0.01;
static const double NEGLIGIBLE_VARIANCE = 1e-6; /* of a count's mean, relative to the Poisson's */

/* Fractions pass, with ln(y!) read as ln Gamma(y + 1), since rates are often fitted as counts. */
const char *ms_count_check(double y, double weight)
{
    (void)weight;
    return y >= 0 && isfinite(y) ? NULL : "a count, so not negative";
}

/* R's offset, which keeps the logarithm of a zero count finite. */
double ms_count_starting_mean(double y, double weight)
{
    (void)weight;
    return y + 0.1;
}

double ms_count_saturated_nll(double y)
{
    return y == 0 ? 0 : y - y * log(y) + ms_log_gamma(y + 1);
}

double ms_count_draw(ms_random *random, double mode, double at_mode, double rise, double fall)
{
    double remaining = ms_random_uniform(random) - at_mode;
    double above = at_mode;
    double below = at_mode;
    double count = mode;
    for (size_t step = 1; remaining > 0 && above + below > NEGLIGIBLE_MASS; step++) {
        count = mode + (double)step;
        above *= fmax(rise - fall * (count - 1), 0) / count;
        remaining -= above;
        if (remaining <= 0)
            break;
        count = mode - (double)step;
        below *= count >= 0 ? (count + 1) / (rise - fall * count) : 0;
        remaining -= below;
    }
    return remaining > 0 ? mode : count;
}

/* A Poisson count with a gamma-distributed mean has this negative binomial distribution. */
static double count_cdf(double count, double mean, double mean_variance)
{
    if (mean_variance < NEGLIGIBLE_VARIANCE * mean)
        return 1 - ms_gamma_cdf(mean, count + 1);
    return ms_beta_cdf(mean / (mean + mean_variance), mean * mean / mean_variance, count + 1);
}

double ms_count_quantile(double probability, double mean, double mean_variance)
{
    double sd = sqrt(mean + mean_variance);
    if (!(mean > 0) || !isfinite(sd))
        return mean == 0 ? 0 : NAN;
    if (mean > LARGE_COUNT && sd < SMALL_CV * mean)
        return round(mean + sd * ms_normal_quantile(probability));
    /* Cantelli's inequality brackets it. */
    double below = fmax(floor(mean - sd * sqrt((1 - probability) / probability)) - 1, -1);
    double above = ceil(mean + sd * sqrt(probability / (1 - probability)));
    for (int step = 0; step < BISECTIONS && above - below > 1; step++) {
        double middle = floor(below + (above - below) / 2);
        double reached = count_cdf(middle, mean, mean_variance);
        if (isnan(reached))
            return NAN;
        *(reached >= probability ? &above : &below) = middle;
    }
    return above;
}
