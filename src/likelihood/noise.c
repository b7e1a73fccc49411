#include "likelihood/noise.h"

#include <math.h>

enum { MAX_ROUNDS = 100, MAX_NEWTON_STEPS = 50, MAX_HALVINGS = 30 };

/* All are in the logarithm of a parameter. The difference step balances truncation against the
 * rounding of nll, and the longest step keeps Newton's method near where it was taken. */
static const double DIFFERENCE_STEP = 1e-3, LONGEST_STEP = 2, STEP_TOLERANCE = 1e-7;
/* A round that lowers nll by less than this ends the alternation. */
static const double NLL_TOLERANCE = 1e-9;

typedef struct noise_problem {
    ms_target target;
    ms_likelihood *likelihood;
    double *means;
} noise_problem;

static double nll_of(const noise_problem *p, const ms_likelihood *likelihood)
{
    const ms_target *target = &p->target;
    double nll = ms_deviance_of_means(likelihood, target->rows.count, target->y, target->weights,
                                      p->means, NULL) /
                 2;
    for (size_t i = 0; i < target->rows.count; i++)
        nll += likelihood->family->saturated_nll(target->y[i], ms_weight(target->weights, i),
                                                 likelihood->noise);
    return nll;
}

static ms_likelihood moved(const noise_problem *p, size_t j, double step)
{
    ms_likelihood likelihood = *p->likelihood;
    const ms_noise_parameter *range = &likelihood.family->noise[j];
    likelihood.noise[j] = fmin(fmax(likelihood.noise[j] * exp(step), range->lower), range->upper);
    return likelihood;
}

static ms_likelihood starting_values(const noise_problem *p)
{
    ms_likelihood likelihood = *p->likelihood;
    const ms_family *family = likelihood.family;
    double rough[MS_MAX_NOISE];
    family->starting_noise(&(ms_observations){p->target.rows.count, p->target.y, p->means, NULL},
                           p->target.weights, rough);
    for (size_t j = 0; j < family->noise_count; j++)
        if (!likelihood.fixed[j])
            likelihood.noise[j] =
                fmin(fmax(rough[j], family->noise[j].lower), family->noise[j].upper);
    return likelihood;
}

/* Lowers `*nll` by Newton's method in the logarithm of one parameter, with central differences.
 * Returns the parameter's standard error at the given means. */
static double minimise(const noise_problem *p, size_t j, double *nll)
{
    const ms_noise_parameter *range = &p->likelihood->family->noise[j];
    double curvature = NAN, step = INFINITY;
    for (int steps = 0; steps < MAX_NEWTON_STEPS && fabs(step) > STEP_TOLERANCE; steps++) {
        ms_likelihood up = *p->likelihood, down = up;
        up.noise[j] *= exp(DIFFERENCE_STEP);
        down.noise[j] *= exp(-DIFFERENCE_STEP);
        double above = nll_of(p, &up), below = nll_of(p, &down);
        double slope = (above - below) / (2 * DIFFERENCE_STEP);
        curvature = (above - 2 * *nll + below) / (DIFFERENCE_STEP * DIFFERENCE_STEP);
        step = slope == 0 ? 0 : -slope / fmax(curvature, fabs(slope) / LONGEST_STEP);
        for (int halvings = 0; fabs(step) > STEP_TOLERANCE; halvings++) {
            const ms_likelihood trial = moved(p, j, step);
            bool moves = trial.noise[j] != p->likelihood->noise[j] && halvings < MAX_HALVINGS;
            double value = moves ? nll_of(p, &trial) : NAN;
            if (value < *nll) {
                *p->likelihood = trial;
                *nll = value;
                break;
            }
            step = moves ? step / 2 : 0;
        }
    }
    double value = p->likelihood->noise[j];
    return value > range->lower && value < range->upper ? value / sqrt(curvature) : NAN;
}

static ms_status start(ms_task *task, ms_data *data, ms_rows rows, ms_arena *arena,
                       noise_problem *p)
{
    p->likelihood = &data->likelihood;
    MS_TRY(ms_target_make(task, data, rows, NULL, arena, &p->target));
    MS_ALLOC(task, arena, p->means, rows.count);
    double sum = 0, total = 0;
    for (size_t i = 0; i < rows.count; i++) {
        sum += ms_weight(p->target.weights, i) * p->target.y[i];
        total += ms_weight(p->target.weights, i);
    }
    for (size_t i = 0; i < rows.count; i++)
        p->means[i] = sum / total;
    data->likelihood = starting_values(p);
    return MODSEL_OK;
}

ms_status ms_noise_fit(ms_task *task, ms_data *data, ms_rows rows, ms_mean_fitter fit_means,
                       void *state, ms_noise_estimate *estimate)
{
    MS_SCRATCH(scratch);
    noise_problem p;
    MS_TRY(start(task, data, rows, &scratch, &p));
    *estimate = (ms_noise_estimate){{NAN, NAN}, false};
    for (size_t round = 0; round < MAX_ROUNDS && !estimate->converged; round++) {
        bool fitted;
        MS_TRY(fit_means(task, state, data, round, p.means, &fitted));
        if (!fitted)
            break;
        /* The likelihood is flat towards a limit such as the Poisson's, so a parameter enters and
         * leaves an end of its range by way of the starting values. */
        const ms_likelihood fresh = starting_values(&p);
        const double before = nll_of(&p, p.likelihood);
        double nll = nll_of(&p, &fresh);
        if (nll < before)
            data->likelihood = fresh;
        nll = fmin(nll, before);
        for (size_t j = 0; j < data->likelihood.family->noise_count; j++)
            if (!data->likelihood.fixed[j])
                estimate->se[j] = minimise(&p, j, &nll);
        estimate->converged = !(before - nll > NLL_TOLERANCE);
    }
    return MODSEL_OK;
}
