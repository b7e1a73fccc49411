#include "score/bayes/landscape.h"

#include "numeric/distributions.h"
#include "numeric/integrate/importance.h"
#include "numeric/integrate/quadrature.h"
#include "numeric/integrate/triangle.h"

#include <string.h>

enum { STARTS_FROM_SAMPLE = 64 };

static const double PEAK_SHARE = 0.15; /* of a proposal, for the known peaks */
static const double MISSED_SHARE = 0.003;
static const double MISSED_MASS = 1;      /* nats */
static const double MISSED_HEIGHT = 4;    /* nats */
static const double NEARLY_NORMAL = 0.08; /* in total variation */
/* With no prior to draw from, a search starts this many standard deviations round the peak. */
static const double FLAT_REACH = 5;

uint64_t ms_bayes_seed(const ms_task *task, const ms_scoring *scoring)
{
    return (uint64_t)task->options->seed + 0x9e3779b97f4a7c15U * scoring->request->stream;
}

bool ms_landscape_has_a_start(const ms_landscape *landscape)
{
    for (size_t j = 0; j < landscape->density->dimension; j++)
        if (!landscape->axes[j].proper)
            return landscape->peaks.mixture.count > 0;
    return true;
}

/* This and the next are of the highest peak. */
static double centre_of(const ms_landscape *landscape, size_t j)
{
    return landscape->peaks.mixture.components[0].centre[j];
}

static double spread_of(const ms_landscape *landscape, size_t j)
{
    const double *column = ms_matrix_column(landscape->peaks.mixture.components[0].root, j);
    return sqrt(ms_dot(j + 1, column, column));
}

double ms_landscape_near_peak(const ms_landscape *landscape, size_t axis, double deviations)
{
    return centre_of(landscape, axis) + deviations * spread_of(landscape, axis);
}

static void draw_from_priors(const void *state, ms_random *random, double *point)
{
    const ms_landscape *landscape = state;
    for (size_t j = 0; j < landscape->density->dimension; j++)
        point[j] =
            landscape->axes[j].proper
                ? ms_axis_quantile(&landscape->axes[j], ms_random_uniform(random))
                : ms_landscape_near_peak(landscape, j, FLAT_REACH * ms_random_normal(random));
}

static double log_density_of_priors(const void *state, const double *point)
{
    const ms_landscape *landscape = state;
    double sum = 0;
    for (size_t j = 0; j < landscape->density->dimension; j++) {
        if (landscape->axes[j].proper) {
            sum += ms_axis_at(&landscape->axes[j], point[j]).log_density;
            continue;
        }
        double spread = FLAT_REACH * spread_of(landscape, j);
        double z = (point[j] - centre_of(landscape, j)) / spread;
        sum -= log(spread) + (z * z + MS_LOG_TWO_PI) / 2;
    }
    return sum;
}

/* Whether some known peak holds mass that the population lacks. */
static bool misses_peak(const ms_landscape *landscape, const ms_population *population)
{
    const ms_density *density = landscape->density;
    if (population->count == 0)
        return true;
    for (size_t k = 0; k < landscape->peaks.mixture.count; k++) {
        const ms_component *peak = &landscape->peaks.mixture.components[k];
        double height =
            density->log_value(density->state, 0, peak->centre) - population->log_integral;
        double log_share = height + ms_root_log_determinant(peak->root, density->dimension) +
                           (double)density->dimension / 2 * MS_LOG_TWO_PI;
        if (log_share > log(MISSED_SHARE) &&
            height > ms_mixture_log_density(&population->mixture, peak->centre) + MISSED_HEIGHT)
            return true;
    }
    return false;
}

ms_status ms_landscape_explore(ms_task *task, const ms_landscape *landscape, ms_arena *arena,
                               ms_population *population, bool *rough)
{
    const ms_density *density = landscape->density;
    *population = (ms_population){.mixture = ms_mixture_empty(density->dimension)};
    *rough = false;
    if (!ms_landscape_has_a_start(landscape))
        return MODSEL_OK;
    if (!landscape->all_peaks_known) {
        ms_reference priors = {draw_from_priors, log_density_of_priors, landscape};
        MS_TRY(ms_temper(task, density, &priors, NULL, ~landscape->seed, arena, population));
    }
    if (landscape->peaks.mixture.count == 0)
        return MODSEL_OK;
    if (misses_peak(landscape, population)) {
        ms_population first = *population;
        ms_mixture_merge(&first.mixture, &landscape->peaks.mixture, 0.5);
        MS_TRY(ms_temper(task, density, NULL, &first.mixture, landscape->seed, arena, population));
        *rough = !landscape->all_peaks_known && !landscape->peaks.thorough &&
                 (first.count == 0 || population->log_integral > first.log_integral + MISSED_MASS);
    }
    ms_mixture_merge(&population->mixture, &landscape->peaks.mixture, PEAK_SHARE);
    return MODSEL_OK;
}

/* A landscape while its peaks are sought. */
typedef struct survey {
    const ms_posterior *posterior;
    const ms_peak *peak;
    size_t first;
    ms_arena *arena;
    ms_landscape *landscape;
} survey;

static ms_status climb_from(ms_task *task, const survey *s, ms_starts starts)
{
    return ms_peaks_find(task, s->posterior, s->peak, starts, s->first,
                         s->landscape->density->dimension, s->arena, &s->landscape->peaks);
}

static ms_status test_normality(ms_task *task, ms_landscape *landscape)
{
    double distance = NAN;
    if (landscape->peaks.mixture.count > 0)
        MS_TRY(ms_importance_distance(task, landscape->density, &landscape->peaks.mixture,
                                      ~landscape->seed, &distance));
    landscape->nearly_normal = distance <= NEARLY_NORMAL;
    return MODSEL_OK;
}

/* Draws from the posterior of a sample of the rows, which is wider than that of them all and far
 * cheaper to explore, and the centres of its clusters. None where it may have hidden peaks. */
static ms_status starts_from_sample(ms_task *task, const survey *s, ms_arena *arena,
                                    ms_starts *starts)
{
    MS_SCRATCH(scratch);
    uint64_t seed = s->landscape->seed;
    ms_bayes_model model;
    ms_posterior posterior;
    ms_peak peak;
    ms_landscape landscape;
    ms_population population;
    bool rough;
    MS_TRY(ms_bayes_model_sample(task, s->posterior->model, seed, &scratch, &model));
    MS_TRY(ms_posterior_on_axes(task, &model, s->posterior->axes, &scratch, &posterior));
    MS_TRY(ms_peak_from(task, &posterior, 0, s->peak->point, &scratch, &peak));
    MS_TRY(ms_landscape_for_draws(task, &posterior, &peak, seed, &scratch, &landscape));
    MS_TRY(ms_landscape_explore(task, &landscape, &scratch, &population, &rough));
    *starts = (ms_starts){0};
    if (population.count == 0 || rough)
        return MODSEL_OK;
    size_t dimension = posterior.density.dimension;
    size_t stride = population.count / STARTS_FROM_SAMPLE - 1; /* so as to take different walkers */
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

/* Many rows mostly leave a few normal peaks. Where those that a sample of the rows leads to are
 * such, nothing need be tempered on all the rows. */
static ms_status search_for_peaks(ms_task *task, const survey *s)
{
    MS_SCRATCH(scratch);
    ms_landscape *landscape = s->landscape;
    ms_starts starts = {0};
    if (ms_bayes_model_is_long(s->posterior->model))
        MS_TRY(starts_from_sample(task, s, &scratch, &starts));
    if (starts.count > 0) {
        MS_TRY(climb_from(task, s, starts));
        if (landscape->peaks.thorough && landscape->peaks.shaped)
            MS_TRY(test_normality(task, landscape));
        landscape->all_peaks_known = landscape->nearly_normal;
        if (landscape->all_peaks_known)
            return MODSEL_OK;
    }
    MS_TRY(ms_starts_from_priors(task, s->posterior, s->peak, landscape->seed, &scratch, &starts));
    return climb_from(task, s, starts);
}

ms_status ms_landscape_for_integral(ms_task *task, const ms_posterior *posterior,
                                    const ms_peak *peak, const ms_density *density, size_t first,
                                    uint64_t seed, ms_arena *arena, ms_landscape *landscape)
{
    *landscape = (ms_landscape){density, posterior->axes + first, .seed = seed};
    const survey s = {posterior, peak, first, arena, landscape};
    bool one_peak = ms_posterior_has_one_peak(posterior);
    if (!one_peak && density->dimension > MS_QUADRATURE_DIMENSIONS)
        return search_for_peaks(task, &s);
    MS_TRY(climb_from(task, &s, (ms_starts){0}));
    landscape->all_peaks_known = one_peak && landscape->peaks.mixture.count > 0;
    return MODSEL_OK;
}

ms_status ms_landscape_for_draws(ms_task *task, const ms_posterior *posterior, const ms_peak *peak,
                                 uint64_t seed, ms_arena *arena, ms_landscape *landscape)
{
    *landscape = (ms_landscape){&posterior->density, posterior->axes, .seed = seed};
    const survey s = {posterior, peak, 0, arena, landscape};
    bool has_range = !ms_variance_has_one_peak(posterior);
    for (size_t j = 0; j < posterior->model->count; j++)
        has_range |= posterior->axes[j].proper;
    if (has_range && !ms_posterior_has_one_peak(posterior))
        return search_for_peaks(task, &s);
    MS_TRY(climb_from(task, &s, (ms_starts){0}));
    landscape->all_peaks_known = landscape->peaks.mixture.count > 0;
    return test_normality(task, landscape);
}
