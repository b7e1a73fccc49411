#include "score/bayes/integrate.h"

#include "numeric/integrate/importance.h"
#include "numeric/integrate/quadrature.h"
#include "numeric/sort.h"

/* These are errors of a log integral, in nats. Known modes need no margin for missed mass. */
static const double TOLERANCE = 0.003;
static const double KNOWN_MODES_TOLERANCE = 0.01;
static const double WARNING_ERROR = 0.05; /* This changes a Bayes factor by 5%. */
static const double MAX_ERROR = 0.5;      /* Beyond this, the score is refused. */
static const double TAIL_MARGIN = 8; /* This far out, the prior's tail is a plain exponential. */

/* Places knots around the known mode and at the prior's quantiles. The golden ratio spaces the
 * latter unevenly, so that no periodic function is aliased. */
static ms_status make_grid(ms_task *task, const ms_integrand *integrand, size_t j, ms_arena *arena,
                           ms_line_grid *line)
{
    /* In standard deviations, spaced geometrically to reach heavy tails. */
    static const double MODE_OFFSETS[] = {-64, -16, -4, -1.5, 0, 1.5, 4, 16, 64};
    const ms_axis *axis = &integrand->axes[j];
    size_t quantiles = axis->proper && !integrand->all_modes_known
                           ? ms_quadrature_knots(integrand->density, j)
                           : 0;
    double *knots;
    MS_ALLOC(task, arena, knots, quantiles + MS_COUNT_OF(MODE_OFFSETS) + 2);
    size_t count = 0;
    for (size_t i = 0; i < quantiles; i++) {
        double shift = 0.25 + fmod(0.6180339887498949 * (double)(i * i + 1), 1) / 2;
        knots[count++] = ms_axis_quantile(axis, ((double)i + shift) / (double)quantiles);
    }
    for (size_t i = 0; integrand->modes.mixture.count > 0 && i < MS_COUNT_OF(MODE_OFFSETS); i++) {
        double knot = ms_integrand_near_mode(integrand, j, MODE_OFFSETS[i]);
        knots[count++] = fmin(fmax(knot, axis->min_coordinate), axis->max_coordinate);
    }
    ms_sort_doubles(count, knots);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (knots[i] > knots[distinct - 1])
            knots[distinct++] = knots[i];
    if (distinct == 1) {
        knots[distinct++] = axis->max_coordinate;
        knots[0] = axis->min_coordinate;
    }
    /* Past an axis's limits the value is clamped, so only the prior's tail still varies. */
    double margin = integrand->singular_edges ? 0 : TAIL_MARGIN;
    *line = (ms_line_grid){distinct, knots, axis->min_coordinate - margin,
                           axis->max_coordinate + margin};
    return MODSEL_OK;
}

ms_status ms_integrand_integrate(ms_task *task, const ms_integrand *integrand,
                                 ms_integral *integral)
{
    MS_SCRATCH(scratch);
    const ms_density *density = integrand->density;
    *integral = (ms_integral){.error = INFINITY};
    if (!ms_integrand_has_start(integrand))
        return MODSEL_OK;
    if (density->dimension <= MS_QUADRATURE_DIMENSIONS) {
        ms_line_grid lines[MS_QUADRATURE_DIMENSIONS];
        for (size_t j = 0; j < density->dimension; j++)
            MS_TRY(make_grid(task, integrand, j, &scratch, &lines[j]));
        return ms_quadrature(task, density, lines, integral);
    }
    if (integrand->all_modes_known) {
        MS_TRY(ms_importance_sample(task, density, &integrand->modes.mixture, integrand->seed,
                                    KNOWN_MODES_TOLERANCE, false, integral));
        if (integral->error <= KNOWN_MODES_TOLERANCE)
            return MODSEL_OK;
    }
    ms_population population;
    bool may_miss_modes;
    MS_TRY(ms_integrand_sample(task, integrand, &scratch, &population, &may_miss_modes));
    if (population.count == 0) {
        integral->error = INFINITY;
        return MODSEL_OK;
    }
    MS_TRY(ms_importance_sample(task, density, &population.mixture, ~integrand->seed, TOLERANCE,
                                true, integral));
    integral->error =
        hypot(integral->error, ms_population_uncovered(&population, integral->log_value));
    integral->may_miss_modes = may_miss_modes;
    return MODSEL_OK;
}

ms_status ms_warn_of_narrow_modes(ms_task *task, ms_scoring *scoring)
{
    return ms_warn(task, scoring->arena, &scoring->warnings, "narrow_peaks",
                   "the posterior's peaks are so narrow or so many that some may have been missed, "
                   "which no stated error covers; narrow the bounds or priors");
}

ms_status ms_integral_check(ms_task *task, ms_scoring *scoring, const char *name,
                            const ms_integral *integral, ms_score *score)
{
    if (integral->log_value == -INFINITY)
        return ms_score_refuse(task, scoring, score,
                               "no parameter values were found, within the bounds and priors, at "
                               "which the model is possible and depends on them; check `where`");
    if (!isfinite(integral->log_value) || !(integral->error <= MAX_ERROR))
        return ms_score_refuse(task, scoring, score,
                               "its integral %s; narrow the bounds or priors, or use fbf or mdl",
                               integral->log_value == INFINITY
                                   ? "is infinite, or overflows"
                                   : "did not settle within the budget, and may be infinite");
    score->se = integral->error;
    if (integral->may_miss_modes)
        MS_TRY(ms_warn_of_narrow_modes(task, scoring));
    if (integral->error > WARNING_ERROR)
        MS_TRY(ms_warn(task, scoring->arena, &scoring->warnings, "imprecise",
                       "%s still has a numerical error of %.2g at the end of its budget", name,
                       integral->error));
    return MODSEL_OK;
}
