#include "search/formulas/scorer.h"

#include "base/random.h"
#include "expr/evaluate.h"
#include "fit/nonlinear/shortest.h"
#include "numeric/summary.h"
#include "score/criterion.h"

#include <math.h>
#include <string.h>

/* Fits are duplicates if they differ by this fraction of the response's norm. The norm is capped at
 * a multiple of the centred norm, so that a large mean does not hide every difference. */
static const double SAME_CURVE = 1e-6;
static const double MAX_NORM_RATIO = 100;
/* Two fits whose negative log-likelihoods are this close have found the same optimum. */
static const double SAME_OPTIMUM = 1e-4;

enum { SIMULATED_STARTS = 6 }; /* few, since a simulation repeats the search many times */

/* The state of fitting one tree. */
typedef struct tree_fit {
    const ms_tree_scorer *scorer;
    ms_arena *arena;
    ms_expr expr;
    size_t count; /* of parameters */
    double *values;
    ms_target target; /* with the tree's own noise parameters */
    ms_solver *solver;
    ms_formula_score found;
} tree_fit;

static ms_status start_fit(tree_fit *t, const ms_tree_scorer *scorer, ms_task *task, ms_expr expr,
                           size_t count, double *values, ms_arena *arena)
{
    *t = (tree_fit){.scorer = scorer,
                    .arena = arena,
                    .expr = expr,
                    .count = count,
                    .found = {.score = INFINITY, .nll = INFINITY}};
    t->values = values;
    t->target = scorer->target;
    return ms_solver_new(task, t->expr, t->count, NULL, &t->target, arena, &t->solver);
}

static bool has_noise(const tree_fit *t)
{
    return ms_noise_is_free(&t->target.data->likelihood);
}

static ms_status set_noise(tree_fit *t, ms_task *task, const ms_likelihood *likelihood)
{
    MS_TRY(ms_target_under(task, likelihood, t->arena, &t->target));
    return ms_solver_new(task, t->expr, t->count, NULL, &t->target, t->arena, &t->solver);
}

static ms_status find_means(const tree_fit *t, ms_task *task, const double *values, double *means)
{
    const ms_target *target = &t->target;
    MS_TRY(ms_expr_evaluate(task, t->expr, values, target->data->table, target->rows, means));
    for (size_t i = 0; target->offset && i < target->rows.count; i++)
        means[i] += target->offset[i];
    target->data->likelihood.link->invert(target->rows.count, means, means, NULL);
    return MODSEL_OK;
}

static ms_status score_by_length(tree_fit *t, const ms_task *task)
{
    const ms_target *target = &t->target;
    size_t df = t->count;
    if (df >= target->rows.count)
        MS_TRY(ms_solver_df(t->solver, t->values, &df, NULL));
    if (df >= target->rows.count)
        return MODSEL_OK;
    double residual;
    double parameters;
    MS_TRY(ms_solver_length(t->solver, t->values, &residual, &parameters));
    ms_structure structure = ms_structure_of(t->expr);
    t->found.score = residual +
                     ms_structure_length(&structure, task->options->alphabet, target->data) +
                     parameters;
    return MODSEL_OK;
}

static ms_status score_by_fit(tree_fit *t, ms_task *task, double deviance)
{
    const ms_search_plan *plan = t->scorer->plan;
    size_t df;
    MS_TRY(ms_solver_df(t->solver, t->values, &df, NULL));
    ms_fit fit = ms_fit_blank(plan->request->rows.count);
    ms_fit_set_likelihood(&fit, &t->target, deviance, (double)df);
    fit.structure = ms_structure_of(t->expr);
    fit.columns = fit.structure.variables;
    fit.vc = ms_solver_is_linear(t->solver) ? (double)df : NAN;
    ms_scoring scoring = {.request = plan->request,
                          .fit = &fit,
                          .reference_variance = plan->goal->reference_variance,
                          .mixed_transforms = plan->goal->mixed_transforms,
                          .arena = t->arena,
                          .scratch = t->arena};
    ms_score score;
    MS_TRY(ms_criterion_score(plan->criterion, task, &scoring, &score));
    t->found.score = score.value;
    return MODSEL_OK;
}

static ms_status project_fit(tree_fit *t, ms_task *task)
{
    size_t rows = t->target.rows.count;
    double *fitted;
    MS_ALLOC(task, t->arena, fitted, rows);
    MS_TRY(find_means(t, task, t->values, fitted));
    t->found.curve.scale = 1; /* the directions are in units of the tolerance */
    for (size_t p = 0; p < MS_CURVE_PROJECTIONS; p++) {
        t->found.curve.projections[p] = ms_dot(rows, t->scorer->directions[p], fitted);
        if (!isfinite(t->found.curve.projections[p]))
            t->found.score = INFINITY;
    }
    return MODSEL_OK;
}

/* The noise parameters follow from the values alone, which is all that a checkpoint holds. */
static ms_status profile_noise(tree_fit *t, ms_task *task, const double *values, bool *exists)
{
    ms_likelihood likelihood = t->target.data->likelihood;
    double *means;
    MS_ALLOC(task, t->arena, means, t->target.rows.count);
    MS_TRY(find_means(t, task, values, means));
    ms_noise_update(&t->target, means, false, &likelihood);
    *exists = !ms_noise_describe(&t->target, means, &likelihood).failure;
    return set_noise(t, task, &likelihood);
}

static ms_status score(tree_fit *t, ms_task *task)
{
    double deviance;
    t->found.score = INFINITY;
    bool exists = true;
    if (has_noise(t))
        MS_TRY(profile_noise(t, task, t->values, &exists));
    MS_TRY(ms_solver_deviance(t->solver, t->values, &deviance));
    if (!exists || !isfinite(deviance))
        return MODSEL_OK;
    t->found.nll = ms_target_nll(&t->target, deviance);
    MS_TRY(ms_criterion_has(t->scorer->plan->criterion, MS_CODE_LENGTH)
               ? score_by_length(t, task)
               : score_by_fit(t, task, deviance));
    for (size_t j = 0; j < t->count; j++)
        t->found.score = isfinite(t->values[j]) ? t->found.score : INFINITY;
    return isfinite(t->found.score) ? project_fit(t, task) : MODSEL_OK;
}

ms_status ms_formula_score_at(const ms_tree_scorer *scorer, ms_task *task, ms_expr expr,
                              size_t count, double *values, ms_formula_score *found)
{
    MS_SCRATCH(scratch);
    tree_fit t;
    MS_TRY(start_fit(&t, scorer, task, expr, count, values, &scratch));
    MS_TRY(score(&t, task));
    *found = t.found;
    return MODSEL_OK;
}

ms_status ms_tree_score(const ms_tree_scorer *scorer, ms_task *task, ms_scored_tree *scored)
{
    ms_node nodes[MS_TREE_MAX_SIZE];
    ms_formula_score found;
    MS_TRY(ms_formula_score_at(scorer, task,
                               ms_tree_expr(&scored->tree, scorer->plan->grammar, nodes),
                               ms_tree_parameters(&scored->tree), scored->values, &found));
    scored->score = found.score;
    scored->curve = found.curve;
    return MODSEL_OK;
}

static ms_status minimise_length(const tree_fit *t, ms_task *task, double *values,
                                 ms_solution *solution)
{
    ms_declaration unbounded[MS_SCORER_MAX_PARAMETERS];
    for (size_t j = 0; j < t->count; j++)
        unbounded[j] = (ms_declaration){.lower = -INFINITY, .upper = INFINITY};
    const ms_formula formula = {
        .right = t->expr, .parameter_count = t->count, .parameters = unbounded};
    return ms_shorten_optimum(task, &formula, &t->target, t->solver, values, solution);
}

typedef struct noisy_fit {
    tree_fit *tree;
    const ms_solve_plan *plan;
    double values[MS_SCORER_MAX_PARAMETERS], *best_values;
    ms_solution solution, *best;
} noisy_fit;

static ms_status fit_means(ms_task *task, void *state, const ms_likelihood *likelihood, double gain,
                           double *means, bool *fitted)
{
    noisy_fit *f = state;
    double start[MS_SCORER_MAX_PARAMETERS];
    memcpy(start, f->values, sizeof start);
    const ms_solve_plan warm = {.start = start,
                                .starts = 1,
                                .tolerance = f->plan->tolerance,
                                .warm = true,
                                .brief = f->plan->brief,
                                .enumerated = true};
    MS_TRY(set_noise(f->tree, task, likelihood));
    /* A brief descent that ran out of steps would do so again in every alternation. */
    if (!f->plan->brief || !isfinite(gain) || f->solution.converged)
        MS_TRY(
            ms_solve(f->tree->solver, isfinite(gain) ? &warm : f->plan, f->values, &f->solution));
    *fitted = isfinite(f->solution.deviance);
    return *fitted ? find_means(f->tree, task, f->values, means) : MODSEL_OK;
}

static void keep_fit(void *state)
{
    noisy_fit *f = state;
    memcpy(f->best_values, f->values, f->tree->count * sizeof *f->values);
    *f->best = f->solution;
}

static ms_status solve_with_noise(tree_fit *t, ms_task *task, const ms_solve_plan *plan,
                                  double *values, ms_solution *solution)
{
    noisy_fit f = {t, plan, .best_values = values, .best = solution};
    ms_noise_estimate estimate;
    MS_TRY(ms_noise_fit(task, &t->scorer->target, &(ms_mean_fitter){fit_means, keep_fit, &f},
                        &estimate));
    MS_TRY(set_noise(t, task, &estimate.likelihood));
    return isfinite(solution->deviance) ? ms_solver_deviance(t->solver, values, &solution->deviance)
                                        : MODSEL_OK;
}

static ms_status fit(tree_fit *t, ms_task *task, const ms_solve_plan *plan)
{
    ms_solution solution;
    MS_TRY(has_noise(t) ? solve_with_noise(t, task, plan, t->values, &solution)
                        : ms_solve(t->solver, plan, t->values, &solution));
    if (ms_criterion_has(t->scorer->plan->criterion, MS_CODE_LENGTH))
        MS_TRY(minimise_length(t, task, t->values, &solution));
    return isfinite(solution.deviance) ? score(t, task) : MODSEL_OK;
}

ms_status ms_formula_refit(const ms_tree_scorer *scorer, ms_task *task, ms_expr expr, size_t count,
                           double *values, ms_formula_score *found)
{
    MS_SCRATCH(scratch);
    double start[MS_SCORER_MAX_PARAMETERS];
    memcpy(start, values, count * sizeof *values);
    const ms_solve_plan plan = {.start = start,
                                .starts = 1,
                                .tolerance = SAME_CURVE * SAME_CURVE,
                                .brief = true,
                                .enumerated = true};
    tree_fit t;
    MS_TRY(start_fit(&t, scorer, task, expr, count, values, &scratch));
    MS_TRY(fit(&t, task, &plan));
    *found = t.found;
    return MODSEL_OK;
}

/* The starting values depend only on the tree, not on the order of the search. */
static ms_status fit_from_random_starts(tree_fit *t, ms_task *task, ms_scored_tree *scored)
{
    size_t starts = (size_t)task->options->starts;
    if (starts == 0 && t->scorer->plan->goal->simulated)
        starts = SIMULATED_STARTS;
    const ms_solve_plan plan = {.starts = starts,
                                .enumerated = true,
                                .stream = ms_hash(0, &scored->tree, sizeof scored->tree)};
    MS_TRY(fit(t, task, &plan));
    scored->score = t->found.score;
    scored->curve = t->found.curve;
    return MODSEL_OK;
}

/* An orientation (x*a or x/a) with a longer code can win only by zeroing a parameter below its MDL
 * precision, sqrt(12 / information) (Bartlett, Desmond & Ferreira 2023). */
static ms_status orientation_matters(const tree_fit *t, const ms_scored_tree *scored, bool *matters)
{
    double root_information[MS_TREE_MAX_PARAMETERS];
    *matters = !isfinite(scored->score);
    if (*matters || !ms_criterion_has(t->scorer->plan->criterion, MS_CODE_LENGTH))
        return MODSEL_OK;
    MS_TRY(ms_solver_root_information(t->solver, scored->values, root_information));
    for (size_t j = 0; j < t->count; j++)
        *matters |= !(fabs(scored->values[j]) * root_information[j] >= sqrt(12));
    return MODSEL_OK;
}

ms_status ms_tree_fit(const ms_tree_scorer *scorer, ms_task *task, const ms_tree *trees,
                      size_t count, ms_scored_tree *scored)
{
    *scored = (ms_scored_tree){.score = INFINITY};
    double nll = INFINITY;
    bool goes_on = true;
    for (size_t i = 0; i < count && goes_on; i++) {
        MS_SCRATCH(scratch);
        tree_fit t;
        ms_scored_tree next = {.tree = trees[i]};
        ms_node nodes[MS_TREE_MAX_SIZE];
        MS_TRY(start_fit(&t, scorer, task, ms_tree_expr(&next.tree, scorer->plan->grammar, nodes),
                         ms_tree_parameters(&next.tree), next.values, &scratch));
        MS_TRY(fit_from_random_starts(&t, task, &next));
        if (i == 0 && count > 1)
            MS_TRY(orientation_matters(&t, &next, &goes_on));
        /* A score is defined at the optimum, so the better fit wins whatever its code length. */
        bool wins = fabs(t.found.nll - nll) > SAME_OPTIMUM
                        ? t.found.nll < nll
                        : next.score < scored->score - SAME_OPTIMUM;
        if (wins && isfinite(next.score)) {
            *scored = next;
            nll = t.found.nll;
        }
    }
    return MODSEL_OK;
}

static double weight_of(const ms_target *target, size_t i)
{
    return ms_weight(target->weights, i);
}

/* Gives a weighted Euclidean norm, not a mean, to match the scale of the projections. */
static double response_norm(const ms_target *target)
{
    double mean = ms_weighted_mean(target->rows.count, target->y, target->weights);
    double size = 0;
    double spread = 0;
    for (size_t i = 0; i < target->rows.count; i++) {
        size = hypot(size, sqrt(weight_of(target, i)) * target->y[i]);
        spread = hypot(spread, sqrt(weight_of(target, i)) * (target->y[i] - mean));
    }
    return spread > SAME_CURVE * SAME_CURVE * size ? fmin(size, MAX_NORM_RATIO * spread)
           : size > 0                              ? size
                                                   : 1;
}

ms_status ms_tree_scorer_init(ms_tree_scorer *scorer, ms_task *task, const ms_search_plan *plan,
                              ms_arena *arena)
{
    const ms_request *request = plan->request;
    *scorer = (ms_tree_scorer){.plan = plan};
    const ms_target *target = &scorer->target;
    MS_TRY(ms_target_make(task, request->data, request->rows, plan->left, arena, &scorer->target));
    double unit = SAME_CURVE * response_norm(target);
    for (size_t p = 0; p < MS_CURVE_PROJECTIONS; p++) {
        ms_random random = ms_random_stream(0, "curves of a search", p);
        double *direction;
        MS_ALLOC(task, arena, direction, request->rows.count);
        for (size_t i = 0; i < request->rows.count; i++)
            direction[i] = ms_random_normal(&random) * sqrt(weight_of(target, i)) / unit;
        scorer->directions[p] = direction;
    }
    return MODSEL_OK;
}
