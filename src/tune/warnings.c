/* The warnings and checks of a penalised fit. */
#include "base/text.h"
#include "score/criterion.h"
#include "tune/record.h"

#include <float.h>
#include <math.h>

enum { MAX_COLUMNS_NAMED = 10 };

/* An unpenalised fit of separated classes stops about this near to 0 or 1. */
static const double SEPARATED = 1e-8;
/* A column is at risk once the cut-off for singular values reaches this fraction of its scale. */
static const double MAX_CUTOFF_RATIO = 0.01;
/* When df exceeds this fraction of the rows, a small rss says little about the noise. */
static const double NEARLY_INTERPOLATES = 0.75;
static const double DF_TOLERANCE = 1e-9; /* above the error of the root finder that meets a df */

static ms_status warn_of_constants(ms_task *task, const ms_problem *problem, ms_arena *arena,
                                   ms_fit *fit)
{
    const ms_regression *regression = problem->regression;
    if (problem->kept == regression->count)
        return MODSEL_OK;
    MS_TEXT(names);
    for (size_t j = 0; j < regression->count; j++)
        if (problem->scales[j] == 0 && ms_text_next_item(&names, MAX_COLUMNS_NAMED))
            ms_text_add(&names, regression->labels[j].name);
    MS_TRY(ms_text_end_list(&names, task, MAX_COLUMNS_NAMED));
    size_t count = names.item_count;
    return ms_warn(task, arena, &fit->warnings, "constant_column", "%s %s constant, and left out",
                   ms_text_string(&names), count > 1 ? "are" : "is");
}

/* Without standardising, the SVD loses columns that are below the rounding error of the largest. */
static ms_status check_scales(ms_task *task, const ms_training *training)
{
    const ms_problem *problem = &training->problem;
    size_t largest = SIZE_MAX;
    size_t smallest = SIZE_MAX;
    if (!training->plan->penalty.kind->is_quadratic || training->plan->standardize)
        return MODSEL_OK;
    for (size_t j = 0; j < problem->regression->count; j++) {
        if (problem->scales[j] == 0 || problem->factors[j] == 0)
            continue;
        if (largest == SIZE_MAX || problem->scales[j] > problem->scales[largest])
            largest = j;
        if (smallest == SIZE_MAX || problem->scales[j] < problem->scales[smallest])
            smallest = j;
    }
    if (largest == SIZE_MAX)
        return MODSEL_OK;
    const ms_regression *regression = problem->regression;
    const double ratio = problem->scales[largest] / problem->scales[smallest];
    if (ratio * DBL_EPSILON *
            fmax((double)regression->design.row_count, (double)regression->count) <
        MAX_CUTOFF_RATIO)
        return MODSEL_OK;
    return ms_fail(task, MODSEL_ERROR_DATA,
                   "%s is %.0e times the size of %s, which rounding would hide; rescale them, or "
                   "use standardize=true",
                   regression->labels[largest].name, ratio, regression->labels[smallest].name);
}

static ms_status warn_of_overfitting(ms_task *task, const ms_tuning_set *set,
                                     const ms_criterion *criterion, ms_arena *arena, ms_fit *fit)
{
    size_t rows = set->indices.count;
    bool by_likelihood = criterion->scale == MS_SCALE_DEVIANCE;
    if (by_likelihood && !ms_criterion_has(criterion, MS_PENALISES_SEARCH) &&
        set->regression->count > rows)
        return ms_warn(task, arena, &fit->warnings, "picks_noise",
                       "with more columns (%zu) than rows (%zu), %s along a path picks noise; use "
                       "tune=ebic or tune=cv",
                       set->regression->count, rows, criterion->title);
    /* GCV stays close to leave-one-out for a smoother, but does not count a choice of columns. */
    bool can_overfit = by_likelihood ? ms_data_estimates_variance(set->request->data)
                                     : ms_criterion_has(criterion, MS_AVERAGES_LEVERAGES) &&
                                           set->plan->penalty.kind->selects;
    if (!can_overfit || fit->df <= NEARLY_INTERPOLATES * (double)rows)
        return MODSEL_OK;
    return ms_warn(task, arena, &fit->warnings, "picks_noise",
                   "%s chose %.3g degrees of freedom for %zu rows, where too few residuals are "
                   "left to tell signal from noise; use tune=cv",
                   criterion->title, fit->df, rows);
}

static ms_status warn_of_tuning(ms_task *task, const ms_tuning_set *set,
                                const ms_tuning_choice *choice, ms_arena *arena, ms_fit *fit)
{
    const ms_tuned_plan *plan = set->plan;
    const ms_criterion *criterion = choice->criterion;
    ms_warnings *warnings = &fit->warnings;
    if (criterion != plan->criterion)
        MS_TRY(ms_warn(task, arena, warnings, "no_folds",
                       "there are no folds to tune on, so %s chose the penalty", criterion->name));
    MS_TRY(warn_of_overfitting(task, set, criterion, arena, fit));
    if (choice->unconverged)
        MS_TRY(ms_warn(task, arena, warnings, "path_not_converged",
                       "some of the fits that were compared did not converge"));
    size_t count = plan->lambdas.count;
    const ms_problem *problem = &choice->training->problem;
    bool at_top =
        choice->best == 0 && choice->curve.solutions[0].count > problem->kept - problem->penalised;
    bool at_bottom = choice->best + 1 == count && plan->lambdas.items[count - 1] != 0;
    if (count > 1 && (at_top || at_bottom))
        MS_TRY(ms_warn(task, arena, warnings, "at_bound",
                       "the best penalty is the %s of those listed, so a better one may lie "
                       "beyond; list more, or none for a grid that extends itself",
                       at_top ? "largest" : "smallest"));
    return MODSEL_OK;
}

static bool is_separated(const ms_tuning_set *set, const ms_tuning_choice *choice,
                         const double *means)
{
    const ms_regression *regression = set->regression;
    const ms_problem *problem = &choice->training->problem;
    if (!regression->likelihood.family->is_discrete)
        return false;
    if (problem->y_square == 0 && regression->intercept && regression->class_count == 0)
        return ms_likelihood_is_saturated(&regression->likelihood, regression->target.y[0],
                                          regression->target.y[0], 0);
    if (choice->lambda > 0 && !set->plan->relax && problem->penalised == problem->kept)
        return false;
    for (size_t i = 0; i < regression->design.row_count; i++)
        if (means[i] < SEPARATED || means[i] > regression->likelihood.family->max_mean - SEPARATED)
            return true;
    return false;
}

ms_status ms_record_warnings(ms_task *task, const ms_tuning_set *set,
                             const ms_tuning_choice *choice, const double *means, ms_arena *arena,
                             ms_fit *fit)
{
    const ms_tuned_plan *plan = set->plan;
    ms_warnings *warnings = &fit->warnings;
    MS_TRY(warn_of_constants(task, &choice->training->problem, arena, fit));
    MS_TRY(check_scales(task, choice->training));
    if (choice->criterion)
        MS_TRY(warn_of_tuning(task, set, choice, arena, fit));
    if (!plan->penalty.kind->is_convex)
        MS_TRY(ms_warn(task, arena, warnings, "local_optimum",
                       "with q below 1 the objective is not convex, so this optimum is local: the "
                       "one reached by lowering the penalty from the empty model"));
    if (fit->df < plan->df * (1 - DF_TOLERANCE))
        MS_TRY(ms_warn(task, arena, warnings, "at_bound",
                       "df=%g is more than these columns have, so the fit has no penalty and %g",
                       plan->df, fit->df));
    if (is_separated(set, choice, means))
        MS_TRY(ms_warn(task, arena, warnings, "separation",
                       "some fitted means are at the edge of their range, so the unpenalised "
                       "coefficients may be infinite, and their values here arbitrary"));
    return MODSEL_OK;
}
