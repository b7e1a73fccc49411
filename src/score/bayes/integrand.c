#include "score/bayes/integrand.h"

#include "numeric/distributions.h"
#include "numeric/integrate/importance.h"
#include "numeric/integrate/quadrature.h"
#include "numeric/integrate/triangle.h"

#include <string.h>

enum { STARTS_FROM_SAMPLE = 64 }; /* as many as a mixture may have modes */

static const double MODE_WEIGHT = 0.15;      /* of the known modes, in the final proposal */
static const double MISSED_FRACTION = 0.003; /* A mode with less of the mass may be missed. */
/* A mode counts as missed where the particles' mixture understates its log density by this. */
static const double MISSED_LOG_DENSITY = 4;
static const double MISSED_MASS = 1;      /* A log integral that rises by this had missed mass. */
static const double NEARLY_NORMAL = 0.08; /* the total variation distance that counts as normal */
/* Under a flat prior, the search starts within this many standard deviations of the mode. */
static const double FLAT_START_SDS = 5;

uint64_t ms_bayes_seed(const ms_task *task, const ms_scoring *scoring)
{
    return (uint64_t)task->options->seed + 0x9e3779b97f4a7c15U * scoring->request->stream;
}

bool ms_integrand_has_start(const ms_integrand *integrand)
{
    for (size_t j = 0; j < integrand->density->dimension; j++)
        if (!integrand->axes[j].proper)
            return integrand->modes.mixture.count > 0;
    return true;
}

/* The marginal standard deviation at the highest mode. */
static double sd_of(const ms_integrand *integrand, size_t j)
{
    const double *column = ms_matrix_column(integrand->modes.mixture.components[0].root, j);
    return sqrt(ms_dot(j + 1, column, column));
}

double ms_integrand_near_mode(const ms_integrand *integrand, size_t axis, double deviations)
{
    return integrand->modes.mixture.components[0].centre[axis] +
           deviations * sd_of(integrand, axis);
}

static void draw_from_priors(const void *state, ms_random *random, double *point)
{
    const ms_integrand *integrand = state;
    for (size_t j = 0; j < integrand->density->dimension; j++)
        point[j] =
            integrand->axes[j].proper
                ? ms_axis_quantile(&integrand->axes[j], ms_random_uniform(random))
                : ms_integrand_near_mode(integrand, j, FLAT_START_SDS * ms_random_normal(random));
}

static double log_density_of_priors(const void *state, const double *point)
{
    const ms_integrand *integrand = state;
    double sum = 0;
    for (size_t j = 0; j < integrand->density->dimension; j++) {
        if (integrand->axes[j].proper) {
            sum += ms_axis_at(&integrand->axes[j], point[j]).log_density;
            continue;
        }
        double sd = FLAT_START_SDS * sd_of(integrand, j);
        double z = (point[j] - integrand->modes.mixture.components[0].centre[j]) / sd;
        sum -= log(sd) + (z * z + MS_LOG_TWO_PI) / 2;
    }
    return sum;
}

/* Whether some known mode holds mass, by Laplace's method, that the particles lack. */
static bool misses_mode(const ms_integrand *integrand, const ms_population *population)
{
    const ms_density *density = integrand->density;
    if (population->count == 0)
        return true;
    for (size_t k = 0; k < integrand->modes.mixture.count; k++) {
        const ms_component *mode = &integrand->modes.mixture.components[k];
        double log_density =
            density->log_value(density->state, 0, mode->centre) - population->log_integral;
        double log_fraction = log_density +
                              ms_root_log_determinant(mode->root, density->dimension) +
                              (double)density->dimension / 2 * MS_LOG_TWO_PI;
        if (log_fraction > log(MISSED_FRACTION) &&
            log_density >
                ms_mixture_log_density(&population->mixture, mode->centre) + MISSED_LOG_DENSITY)
            return true;
    }
    return false;
}

ms_status ms_integrand_sample(ms_task *task, const ms_integrand *integrand, ms_arena *arena,
                              ms_population *population, bool *may_miss_modes)
{
    const ms_density *density = integrand->density;
    *population = (ms_population){.mixture = ms_mixture_empty(density->dimension)};
    *may_miss_modes = false;
    if (!ms_integrand_has_start(integrand))
        return MODSEL_OK;
    if (!integrand->all_modes_known) {
        ms_reference priors = {draw_from_priors, log_density_of_priors, integrand};
        MS_TRY(ms_temper(task, density, &priors, NULL, ~integrand->seed, arena, population));
    }
    if (integrand->modes.mixture.count == 0)
        return MODSEL_OK;
    if (misses_mode(integrand, population)) {
        ms_population first = *population;
        ms_mixture_merge(&first.mixture, &integrand->modes.mixture, 0.5);
        MS_TRY(ms_temper(task, density, NULL, &first.mixture, integrand->seed, arena, population));
        *may_miss_modes =
            !integrand->all_modes_known && !integrand->modes.well_covered &&
            (first.count == 0 || population->log_integral > first.log_integral + MISSED_MASS);
    }
    ms_mixture_merge(&population->mixture, &integrand->modes.mixture, MODE_WEIGHT);
    return MODSEL_OK;
}

/* The state of a search for an integrand's modes. */
typedef struct mode_job {
    const ms_posterior *posterior;
    const ms_mode *mode;
    size_t first;
    ms_arena *arena;
    ms_integrand *integrand;
} mode_job;

static ms_status find_modes_from(ms_task *task, const mode_job *s, ms_starts starts)
{
    return ms_modes_find(task, s->posterior, s->mode, starts, s->first,
                         s->integrand->density->dimension, s->arena, &s->integrand->modes);
}

static ms_status test_normality(ms_task *task, ms_integrand *integrand)
{
    double distance = NAN;
    if (integrand->modes.mixture.count > 0)
        MS_TRY(ms_importance_distance(task, integrand->density, &integrand->modes.mixture,
                                      ~integrand->seed, &distance));
    integrand->nearly_normal = distance <= NEARLY_NORMAL;
    return MODSEL_OK;
}

/* Takes starts from the posterior of a subsample of the rows, which is wider and far cheaper to
 * explore: some draws, and the centres of their mixture. Gives none if it may have hidden modes. */
static ms_status starts_from_sample(ms_task *task, const mode_job *s, ms_arena *arena,
                                    ms_starts *starts)
{
    MS_SCRATCH(scratch);
    uint64_t seed = s->integrand->seed;
    ms_bayes_model model;
    ms_posterior posterior;
    ms_mode mode;
    ms_integrand integrand;
    ms_population population;
    bool may_miss_modes;
    MS_TRY(ms_bayes_model_subsample(task, s->posterior->model, seed, &scratch, &model));
    MS_TRY(ms_posterior_on_axes(task, &model, s->posterior->axes, &scratch, &posterior));
    MS_TRY(ms_mode_from(task, &posterior, 0, s->mode->point, &scratch, &mode));
    MS_TRY(ms_integrand_for_draws(task, &posterior, &mode, seed, &scratch, &integrand));
    MS_TRY(ms_integrand_sample(task, &integrand, &scratch, &population, &may_miss_modes));
    *starts = (ms_starts){0};
    if (population.count == 0 || may_miss_modes)
        return MODSEL_OK;
    size_t dimension = posterior.density.dimension;
    /* The -1 avoids taking the same particle from each sweep. */
    size_t stride = population.count / STARTS_FROM_SAMPLE - 1;
    starts->count = STARTS_FROM_SAMPLE + population.mixture.count;
    MS_ALLOC(task, arena, starts->points, starts->count * dimension);
    for (size_t i = 0; i < starts->count; i++)
        memcpy(starts->points + i * dimension,
               i < STARTS_FROM_SAMPLE
                   ? population.points + i * stride * dimension
                   : population.mixture.components[i - STARTS_FROM_SAMPLE].centre,
               dimension * sizeof *starts->points);
    return MODSEL_OK;
}

/* With many rows the posterior usually has a few nearly normal modes. If a subsample leads to such
 * modes, no tempering on all the rows is needed. */
static ms_status search_for_modes(ms_task *task, const mode_job *s)
{
    MS_SCRATCH(scratch);
    ms_integrand *integrand = s->integrand;
    ms_starts starts = {0};
    if (ms_bayes_model_has_many_rows(s->posterior->model))
        MS_TRY(starts_from_sample(task, s, &scratch, &starts));
    if (starts.count > 0) {
        MS_TRY(find_modes_from(task, s, starts));
        if (integrand->modes.well_covered && integrand->modes.has_covariance)
            MS_TRY(test_normality(task, integrand));
        integrand->all_modes_known = integrand->nearly_normal;
        if (integrand->all_modes_known)
            return MODSEL_OK;
    }
    MS_TRY(ms_starts_from_priors(task, s->posterior, s->mode, integrand->seed, &scratch, &starts));
    return find_modes_from(task, s, starts);
}

ms_status ms_integrand_for_integral(ms_task *task, const ms_posterior *posterior,
                                    const ms_mode *mode, const ms_density *density, size_t first,
                                    uint64_t seed, ms_arena *arena, ms_integrand *integrand)
{
    *integrand = (ms_integrand){density, posterior->axes + first, .seed = seed};
    const mode_job s = {posterior, mode, first, arena, integrand};
    bool unimodal = ms_posterior_is_unimodal(posterior);
    if (!unimodal && density->dimension > MS_QUADRATURE_DIMENSIONS)
        return search_for_modes(task, &s);
    MS_TRY(find_modes_from(task, &s, (ms_starts){0}));
    integrand->all_modes_known = unimodal && integrand->modes.mixture.count > 0;
    return MODSEL_OK;
}

ms_status ms_integrand_for_draws(ms_task *task, const ms_posterior *posterior, const ms_mode *mode,
                                 uint64_t seed, ms_arena *arena, ms_integrand *integrand)
{
    *integrand = (ms_integrand){&posterior->density, posterior->axes, .seed = seed};
    const mode_job s = {posterior, mode, 0, arena, integrand};
    bool needs_search = !ms_variance_is_unimodal(posterior);
    for (size_t j = 0; j < posterior->model->count; j++)
        needs_search |= posterior->axes[j].proper;
    if (needs_search && !ms_posterior_is_unimodal(posterior))
        return search_for_modes(task, &s);
    MS_TRY(find_modes_from(task, &s, (ms_starts){0}));
    integrand->all_modes_known = integrand->modes.mixture.count > 0;
    return test_normality(task, integrand);
}
