#include "likelihood/noise.h"

#include "numeric/summary.h"

#include <math.h>

enum { MAX_ROUNDS = 200, MAX_NEWTON_STEPS = 100 };

/* Steps are in the logarithms of the parameters. The longest keeps Newton's method near where it
 * was taken. Below the next, the quadratic model holds and nll need not be checked; and after a
 * step below the last, the error is about its square. */
static const double LONGEST_STEP = 2, TRUSTED_STEP = 0.05, LAST_STEP = 1e-4;
/* A round that lowers nll by less than this ends the alternation. */
static const double NLL_TOLERANCE = 1e-11;
/* Two fits whose nll are this close have found the same optimum. */
static const double SAME_OPTIMUM = 1e-6;
/* A robust start has this fraction of the scale, so that it favours a close fit to most rows. */
static const double ROBUST_SCALE = 0.25;
/* A scale within the first factor of its floor has collapsed. That is no exact fit if some residual
 * is larger than it by the second. */
static const double COLLAPSED = 100, INEXACT = 1e5;

static ms_observations observations(const ms_target *target, const double *means,
                                    const ms_likelihood *likelihood)
{
    return (ms_observations){target->rows.count, target->y, means, likelihood->noise};
}

static double nll_of(const ms_target *target, const double *means, const ms_likelihood *likelihood)
{
    const size_t count = target->rows.count;
    return ms_deviance_of_means(likelihood, count, target->y, target->weights, means, NULL) / 2 +
           ms_saturated_nll(likelihood, count, target->y, target->weights, NULL);
}

static ms_range range_of(const ms_target *target, const ms_likelihood *likelihood, size_t j)
{
    const ms_noise_parameter *parameter = &likelihood->family->noise[j];
    return (ms_range){fmax(parameter->lower, parameter->is_scale ? target->scale_floor : 0),
                      parameter->upper};
}

static void set_free(const ms_target *target, const double *values, ms_likelihood *likelihood)
{
    for (size_t j = 0; j < likelihood->family->noise_count; j++) {
        const ms_range range = range_of(target, likelihood, j);
        if (!likelihood->fixed[j])
            likelihood->noise[j] = fmin(fmax(values[j], range.low), range.high);
    }
}

static void start_at(const ms_target *target, const double *means, ms_likelihood *likelihood)
{
    double rough[MS_MAX_NOISE];
    const ms_observations rows = observations(target, means, likelihood);
    likelihood->family->starting_noise(&rows, target->weights, rough);
    set_free(target, rough, likelihood);
}

void ms_noise_start(const ms_target *target, double *work, ms_likelihood *likelihood)
{
    const double mean = ms_weighted_mean(target->rows.count, target->y, target->weights);
    for (size_t i = 0; i < target->rows.count; i++)
        work[i] = mean;
    start_at(target, work, likelihood);
}

void ms_noise_make_robust(const ms_target *target, ms_likelihood *likelihood)
{
    const ms_family *family = likelihood->family;
    double values[MS_MAX_NOISE];
    for (size_t j = 0; j < family->noise_count; j++)
        values[j] = family->noise[j].is_scale ? ROBUST_SCALE * likelihood->noise[j]
                                              : family->noise[j].lower;
    set_free(target, values, likelihood);
}

/* A parameter that is fixed, or pressed against an end of its range, gets no gradient and an
 * infinite curvature. */
static ms_noise_slopes slopes_at(const ms_target *target, const double *means,
                                 const ms_likelihood *likelihood)
{
    const ms_observations rows = observations(target, means, likelihood);
    ms_noise_slopes slopes = likelihood->family->noise_derivatives(&rows, target->weights);
    for (size_t j = 0; j < MS_MAX_NOISE; j++) {
        const ms_range range = range_of(target, likelihood, j);
        const double value = likelihood->noise[j];
        if (j < likelihood->family->noise_count && !likelihood->fixed[j] &&
            (value > range.low || slopes.gradient[j] < 0) &&
            (value < range.high || (slopes.gradient[j] > 0 && !likelihood->family->noise[j].limit)))
            continue;
        slopes.gradient[j] = 0;
        slopes.hessian[j][j] = INFINITY;
    }
    return slopes;
}

/* Returns the curvature in one parameter when the other follows it to its optimum. */
static double profile_curvature(const ms_noise_slopes *slopes, size_t j)
{
    _Static_assert(MS_MAX_NOISE == 2, "the Hessian is inverted in closed form");
    const double mixed = slopes->hessian[0][1];
    return slopes->hessian[j][j] - mixed * (mixed / slopes->hessian[1 - j][1 - j]);
}

/* Writes Newton's step, or else a scaled gradient. Returns whether the step can be trusted. */
static bool find_step(const ms_noise_slopes *slopes, double *step)
{
    const double *gradient = slopes->gradient;
    const bool is_convex = slopes->hessian[1][1] > 0 && profile_curvature(slopes, 0) > 0;
    for (size_t j = 0; j < MS_MAX_NOISE; j++) {
        double follows = slopes->hessian[0][1] * gradient[1 - j] / slopes->hessian[1 - j][1 - j];
        step[j] = is_convex          ? (follows - gradient[j]) / profile_curvature(slopes, j)
                  : gradient[j] == 0 ? 0
                                     : -gradient[j] / fmax(slopes->hessian[j][j],
                                                           fabs(gradient[j]) / LONGEST_STEP);
    }
    return is_convex && hypot(step[0], step[1]) < TRUSTED_STEP;
}

static ms_likelihood moved(const ms_target *target, const ms_likelihood *from, const double *step,
                           double fraction)
{
    ms_likelihood to = *from;
    double values[MS_MAX_NOISE];
    for (size_t j = 0; j < MS_MAX_NOISE; j++)
        values[j] = from->noise[j] * exp(fraction * step[j]);
    set_free(target, values, &to);
    return to;
}

/* Halves the step until nll falls, and returns the fall, or 0. */
static double line_search(const ms_target *target, const double *means, const double *step,
                          ms_likelihood *likelihood)
{
    const double length = hypot(step[0], step[1]), before = nll_of(target, means, likelihood);
    double fraction = fmin(1, LONGEST_STEP / length);
    while (fraction * length > LAST_STEP) {
        const ms_likelihood trial = moved(target, likelihood, step, fraction);
        const double fall = before - nll_of(target, means, &trial);
        if (fall > 0) {
            *likelihood = trial;
            return fall;
        }
        fraction /= 2;
    }
    return 0;
}

/* The likelihood is flat towards a limit such as the Poisson's, so a parameter enters and leaves it
 * by way of the starting values. Returns the fall in nll. */
static double cross_limit(const ms_target *target, const double *means, ms_likelihood *likelihood)
{
    ms_likelihood fresh = *likelihood;
    if (!likelihood->family->is_discrete && !ms_likelihood_limit(likelihood, 0))
        return 0;
    start_at(target, means, &fresh);
    if (!ms_likelihood_limit(&fresh, 0) == !ms_likelihood_limit(likelihood, 0))
        return 0;
    const double fall = nll_of(target, means, likelihood) - nll_of(target, means, &fresh);
    if (!(fall > 0))
        return 0;
    *likelihood = fresh;
    return fall;
}

double ms_noise_update(const ms_target *target, const double *means, bool warm,
                       ms_likelihood *likelihood)
{
    if (!warm)
        start_at(target, means, likelihood);
    double gain = warm ? cross_limit(target, means, likelihood) : 0;
    for (int steps = 0; steps < MAX_NEWTON_STEPS; steps++) {
        ms_noise_slopes slopes = slopes_at(target, means, likelihood);
        double step[MS_MAX_NOISE], fall;
        bool trusted = find_step(&slopes, step);
        /* Newton's step may point out of the range although the gradient does not. */
        const ms_likelihood trial = moved(target, likelihood, step, 1);
        for (size_t j = 0; j < MS_MAX_NOISE; j++)
            if (fabs(step[j]) > LAST_STEP && trial.noise[j] == likelihood->noise[j]) {
                slopes.hessian[0][1] = 0;
                trusted = find_step(&slopes, step);
            }
        if (trusted) {
            fall = -(slopes.gradient[0] * step[0] + slopes.gradient[1] * step[1]) / 2;
            *likelihood = moved(target, likelihood, step, 1);
        } else {
            fall = line_search(target, means, step, likelihood);
        }
        gain += fall;
        if (!(fall > 0) || !(hypot(step[0], step[1]) > LAST_STEP))
            break;
    }
    return gain;
}

static bool has_collapsed(const ms_target *target, const double *means, double scale)
{
    for (size_t i = 0; scale <= COLLAPSED * target->scale_floor && i < target->rows.count; i++)
        if (fabs(target->y[i] - means[i]) > INEXACT * scale)
            return true;
    return false;
}

ms_noise_estimate ms_noise_describe(const ms_target *target, const double *means,
                                    const ms_likelihood *likelihood)
{
    ms_noise_estimate estimate = {*likelihood, nll_of(target, means, likelihood),
                                  .converged = true};
    const ms_noise_slopes slopes = slopes_at(target, means, likelihood);
    for (size_t j = 0; j < likelihood->family->noise_count; j++) {
        const double value = likelihood->noise[j];
        estimate.se[j] =
            isfinite(slopes.hessian[j][j]) ? value / sqrt(profile_curvature(&slopes, j)) : NAN;
        if (likelihood->family->noise[j].is_scale && !likelihood->fixed[j] &&
            has_collapsed(target, means, value))
            estimate.failure = "the model passes exactly through most of the rows, so the "
                               "likelihood grows without limit as sigma shrinks; fix a larger nu, "
                               "as in `with nu=30`, or use fewer parameters or another family";
    }
    return estimate;
}

bool ms_noise_is_better(const ms_noise_estimate *other, const ms_noise_estimate *best)
{
    return other->converged && !other->failure &&
           (best->failure || !best->converged || other->nll < best->nll - SAME_OPTIMUM);
}

static ms_status alternate(ms_task *task, const ms_target *target, const ms_mean_fitter *fitter,
                           ms_likelihood likelihood, double gain, ms_noise_estimate *estimate)
{
    MS_SCRATCH(scratch);
    double *means;
    MS_ALLOC(task, &scratch, means, target->rows.count);
    for (size_t round = 0; round < MAX_ROUNDS && gain > NLL_TOLERANCE; round++) {
        bool fitted;
        MS_TRY(fitter->fit(task, fitter->state, &likelihood, gain, means, &fitted));
        if (!fitted) {
            *estimate = (ms_noise_estimate){likelihood, INFINITY, .se = {NAN, NAN}};
            return MODSEL_OK;
        }
        const double fall = ms_noise_update(target, means, round > 0, &likelihood);
        gain = round > 0 ? fall : (double)target->rows.count;
    }
    *estimate = ms_noise_describe(target, means, &likelihood);
    estimate->converged = !(gain > SAME_OPTIMUM);
    return MODSEL_OK;
}

ms_status ms_noise_fit(ms_task *task, const ms_target *target, const ms_mean_fitter *fitter,
                       ms_noise_estimate *estimate)
{
    MS_SCRATCH(scratch);
    double *means;
    MS_ALLOC(task, &scratch, means, target->rows.count);
    ms_likelihood start = target->data->likelihood;
    ms_noise_start(target, means, &start);
    MS_TRY(alternate(task, target, fitter, start, INFINITY, estimate));
    if (!fitter->keep)
        return MODSEL_OK;
    fitter->keep(fitter->state);
    if (!ms_family_has_heavy_tails(start.family) || !isfinite(estimate->nll))
        return MODSEL_OK;

    start = estimate->likelihood;
    ms_noise_make_robust(target, &start);
    ms_noise_estimate other;
    MS_TRY(alternate(task, target, fitter, start, INFINITY, &other));
    if (ms_noise_is_better(&other, estimate)) {
        *estimate = other;
        fitter->keep(fitter->state);
    }
    return MODSEL_OK;
}

ms_status ms_noise_resume(ms_task *task, const ms_target *target, const ms_mean_fitter *fitter,
                          ms_noise_estimate *estimate)
{
    MS_TRY(alternate(task, target, fitter, estimate->likelihood, (double)target->rows.count,
                     estimate));
    fitter->keep(fitter->state);
    return MODSEL_OK;
}
