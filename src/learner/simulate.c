#include "learner/simulate.h"

#include "numeric/distributions.h"

#include <math.h>

/* Above this variance, a count differs from a rounded normal by less than any simulation sees. */
static const double NORMAL_VARIANCE = 1e8;
static const double NEGLIGIBLE_MASS = 1e-18; /* below the resolution of a uniform draw */

/* Draws a count with p(k + 1)/p(k) = (rise - fall k)/(k + 1), by inversion outwards from the mode
 * (Kemp 1986). The cost is proportional to the standard deviation. */
static double draw_count(ms_random *random, double mode, double at_mode, double rise, double fall)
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

static double draw_poisson(ms_random *random, double mean)
{
    if (!(mean > 0))
        return mean == 0 ? 0 : NAN;
    if (mean > NORMAL_VARIANCE)
        return round(mean + sqrt(mean) * ms_random_normal(random));
    double mode = floor(mean);
    return draw_count(random, mode, exp(mode * log(mean) - mean - ms_log_gamma(mode + 1)), mean, 0);
}

static double draw_binomial(ms_random *random, double trials, double p)
{
    if (trials == 1 || p <= 0 || p >= 1)
        return ms_random_uniform(random) < p ? trials : 0;
    double variance = trials * p * (1 - p);
    if (!(variance <= NORMAL_VARIANCE))
        return round(trials * p + sqrt(variance) * ms_random_normal(random));
    double mode = floor((trials + 1) * p);
    double odds = p / (1 - p);
    double at_mode = exp(ms_log_choose(trials, mode) + mode * log(odds) + trials * log1p(-p));
    return draw_count(random, mode, at_mode, trials * odds, odds);
}

double ms_draw_response(const ms_family *family, ms_random *random, double mean, double weight,
                        double dispersion)
{
    if (family == &ms_poisson)
        return draw_poisson(random, mean * weight) / weight;
    if (family == &ms_binomial) {
        double trials = fmax(round(weight), 1);
        return draw_binomial(random, trials, mean) / trials;
    }
    return mean + sqrt(dispersion / weight) * ms_random_normal(random);
}

ms_status ms_data_with_response(ms_task *task, const ms_data *data, const double *y,
                                ms_arena *arena, ms_data *changed)
{
    const ms_table *old = data->table;
    ms_table *table = ms_arena_copy(arena, old, 1, sizeof *table);
    MS_NEED(task, table);
    table->arena = (ms_arena){0};
    MS_NEED(task, table->columns =
                      ms_arena_copy(arena, old->columns, old->column_count, sizeof(ms_column)));
    table->columns[data->response].values = y;
    *changed = *data;
    changed->table = table;
    changed->y = y;
    return MODSEL_OK;
}

double ms_prior_quantile(const ms_prior *prior, double probability)
{
    double first = prior->first;
    double second = prior->second;
    switch (prior->kind) {
    case MS_PRIOR_NORMAL:
        return first + second * ms_normal_quantile(probability);
    case MS_PRIOR_UNIFORM:
        return first + (second - first) * probability;
    case MS_PRIOR_LOGUNIFORM:
        return first * pow(second / first, probability);
    case MS_PRIOR_GAMMA:
        return ms_gamma_quantile(probability, first) / second;
    case MS_PRIOR_INVGAMMA:
        return second / ms_gamma_quantile(1 - probability, first);
    case MS_PRIOR_BETA:
        return ms_beta_quantile(probability, first, second);
    case MS_PRIOR_CAUCHY:
        return first + second * tan(MS_PI * (probability - 0.5));
    default:
        return NAN;
    }
}
