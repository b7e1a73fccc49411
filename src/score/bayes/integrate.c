#include "score/bayes/integrate.h"

#include "numeric/integrate/importance.h"
#include "numeric/integrate/quadrature.h"
#include "numeric/sort.h"

/* Errors of an integral's logarithm: aimed at, warned of, and refused. */
static const double TOLERANCE = 0.003;
static const double KNOWN_PEAKS_TOLERANCE = 0.01;
static const double IMPRECISE = 0.05;
static const double WORTHLESS = 0.5;

/* Knots at the prior's quantiles, spaced unevenly so that no periodic function can hide between
 * them, and round the known peak. */
static ms_status make_line(ms_task *task, const ms_landscape *landscape, size_t j, ms_arena *arena,
                           ms_line *line)
{
    static const double ROUND_PEAK[] = {-64, -16, -4, -1.5, 0, 1.5, 4, 16, 64};
    const ms_axis *axis = &landscape->axes[j];
    size_t quantiles = axis->proper && !landscape->all_peaks_known
                           ? ms_quadrature_knots(landscape->density, j)
                           : 0;
    double *knots;
    MS_ALLOC(task, arena, knots, quantiles + MS_COUNT_OF(ROUND_PEAK) + 2);
    size_t count = 0;
    for (size_t i = 0; i < quantiles; i++) {
        double shift = 0.25 + fmod(0.6180339887498949 * (double)(i * i + 1), 1) / 2;
        knots[count++] = ms_axis_quantile(axis, ((double)i + shift) / (double)quantiles);
    }
    for (size_t i = 0; landscape->peaks.mixture.count > 0 && i < MS_COUNT_OF(ROUND_PEAK); i++) {
        double knot = ms_landscape_near_peak(landscape, j, ROUND_PEAK[i]);
        knots[count++] = fmin(fmax(knot, axis->lowest), axis->highest);
    }
    ms_sort_doubles(count, knots);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (knots[i] > knots[distinct - 1])
            knots[distinct++] = knots[i];
    if (distinct == 1) {
        knots[distinct++] = axis->highest;
        knots[0] = axis->lowest;
    }
    /* Past an axis's limits its value is held, so a bounded function leaves just the prior's tail.
     */
    double margin = landscape->singular_edges ? 0 : 8;
    *line = (ms_line){distinct, knots, axis->lowest - margin, axis->highest + margin};
    return MODSEL_OK;
}

ms_status ms_landscape_integrate(ms_task *task, const ms_landscape *landscape,
                                 ms_integral *integral)
{
    MS_SCRATCH(scratch);
    const ms_density *density = landscape->density;
    *integral = (ms_integral){.error = INFINITY};
    if (!ms_landscape_has_a_start(landscape))
        return MODSEL_OK;
    if (density->dimension <= MS_QUADRATURE_DIMENSIONS) {
        ms_line lines[MS_QUADRATURE_DIMENSIONS];
        for (size_t j = 0; j < density->dimension; j++)
            MS_TRY(make_line(task, landscape, j, &scratch, &lines[j]));
        return ms_quadrature(task, density, lines, integral);
    }
    if (landscape->all_peaks_known) {
        MS_TRY(ms_importance_sample(task, density, &landscape->peaks.mixture, landscape->seed,
                                    KNOWN_PEAKS_TOLERANCE, false, integral));
        if (integral->error <= KNOWN_PEAKS_TOLERANCE)
            return MODSEL_OK;
    }
    ms_population population;
    bool rough;
    MS_TRY(ms_landscape_explore(task, landscape, &scratch, &population, &rough));
    if (population.count == 0) {
        integral->error = INFINITY;
        return MODSEL_OK;
    }
    MS_TRY(ms_importance_sample(task, density, &population.mixture, ~landscape->seed, TOLERANCE,
                                true, integral));
    integral->error =
        hypot(integral->error, ms_population_uncovered(&population, integral->log_value));
    integral->rough = rough;
    return MODSEL_OK;
}

ms_status ms_warn_of_narrow_peaks(ms_task *task, ms_scoring *scoring)
{
    return ms_warn(task, scoring->arena, &scoring->warnings, "narrow_peaks",
                   "the posterior's peaks are so narrow or so many that some may have been missed, "
                   "which no stated error covers; narrow the bounds or priors");
}

ms_status ms_integral_judge(ms_task *task, ms_scoring *scoring, const char *name,
                            const ms_integral *integral, ms_score *score)
{
    if (integral->log_value == -INFINITY)
        return ms_score_refuse(task, scoring, score,
                               "no parameter values were found, within the bounds and priors, at "
                               "which the model is possible and depends on them; check `where`");
    if (!isfinite(integral->log_value) || !(integral->error <= WORTHLESS))
        return ms_score_refuse(task, scoring, score,
                               "its integral %s; narrow the bounds or priors, or use fbf or mdl",
                               integral->log_value == INFINITY
                                   ? "is infinite, or overflows"
                                   : "did not settle within the budget, and may be infinite");
    score->se = integral->error;
    if (integral->rough)
        MS_TRY(ms_warn_of_narrow_peaks(task, scoring));
    if (integral->error > IMPRECISE)
        MS_TRY(ms_warn(task, scoring->arena, &scoring->warnings, "imprecise",
                       "%s still has a numerical error of %.2g at the end of its budget", name,
                       integral->error));
    return MODSEL_OK;
}
