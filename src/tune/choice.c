#include "tune/choice.h"

#include "resample/labels.h"
#include "score/criteria.h"
#include "tune/bandwidth.h"

#include <math.h>

/* The grid has 100 points, as in glmnet, and grows by a third while its best point is at an end. */
enum { GRID_POINTS = 100, EXTENSION_POINTS = 33, MAX_EXTENSIONS = 6 };

/* A grid stops growing once its last step gains less than this, relatively or in nats. */
static const double NEGLIGIBLE_RATIO = 1e-6;
static const double NEGLIGIBLE_NATS = 1e-4;

/* Scores within this relative tolerance differ only by the order of summation. */
static const double TIE_TOLERANCE = 1e-13;

static const double LAMBDA_TOLERANCE = 1e-8;

/* A tuning curve whose grid of lambdas can be extended at both ends. */
typedef struct grid_search {
    ms_curve_scorer scorer;
    double sign; /* -1 where higher is better */
    ms_curve curve;
    double *lambdas;
    size_t first;
    size_t end;
} grid_search;

static ms_status explain_no_solution(ms_task *task, const ms_training *training, double lambda)
{
    const ms_smoother *smoother = &training->smoother;
    if (!training->plan->solver->is_smoother)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "with every coefficient at 0 the %s link gives no possible mean; add an "
                       "intercept, or use another link",
                       training->problem.regression->likelihood.link->name);
    if (smoother->filter == MS_FILTER_DESCENT)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "descent diverges at rate %g; use a rate below %g, or standardize=true",
                       smoother->rate, 2 / smoother->spectrum.largest);
    return ms_fail(task, MODSEL_ERROR_DATA,
                   "at lambda %g the objective has no minimum; lambda must be above %g", lambda,
                   -ms_spectrum_smallest(&smoother->spectrum));
}

static ms_status solve_exactly(ms_task *task, const ms_training *training, double lambda,
                               ms_arena *arena, ms_path_fit *solution)
{
    MS_TRY(ms_training_solve(task, training, (ms_lambdas){1, &lambda, true}, arena, solution));
    return isnan(solution->intercept) ? explain_no_solution(task, training, lambda) : MODSEL_OK;
}

ms_status ms_tuning_reuse(ms_task *task, const ms_tuning_set *set, ms_tuned_settings settings,
                          ms_arena *arena, const ms_training **training, ms_path_fit *solution)
{
    ms_training *own;
    ms_tuning_set fixed = *set;
    MS_TRY(ms_bandwidth_fix(task, settings.gamma, settings.relevances, settings.compresses, arena,
                            &fixed));
    MS_TRY(ms_tuning_set_train(task, &fixed, 0, SIZE_MAX, settings.gamma, settings.lambda, arena,
                               &own, NULL));
    if (!isnan(settings.rate))
        own->smoother.rate = settings.rate;
    *training = own;
    return solution ? solve_exactly(task, own, settings.lambda, arena, solution) : MODSEL_OK;
}

/* Returns the first, and so the simplest, of the best points, or SIZE_MAX if none has a score. */
static size_t find_best(const grid_search *search)
{
    size_t best = SIZE_MAX;
    const double *scores = search->curve.scores;
    for (size_t k = search->first; k < search->end; k++)
        if (isfinite(scores[k]) &&
            (best == SIZE_MAX || search->sign * scores[k] < search->sign * scores[best]))
            best = k;
    for (size_t k = search->first; best != SIZE_MAX && k < best; k++)
        if (fabs(scores[k] - scores[best]) <= TIE_TOLERANCE * fabs(scores[best]))
            return k;
    return best;
}

/* Appends up to `count` lambdas, from top * ratio^first down, and scores them. */
static ms_status extend_below(ms_task *task, grid_search *search, ms_lambda_span span, double ratio,
                              int first, int count, ms_arena *arena)
{
    size_t start = search->end;
    bool whole_steps = search->scorer.set->plan->filter == MS_FILTER_DESCENT;
    for (int step = first; step < first + count; step++) {
        double lambda = fmax(span.top * pow(ratio, step), span.floor);
        lambda = whole_steps ? 1 / round(1 / lambda) : lambda;
        if (search->end == search->first || lambda < search->lambdas[search->end - 1])
            search->lambdas[search->end++] = lambda;
    }
    if (search->end == start)
        return MODSEL_OK;
    return ms_curve_score(task, &search->scorer,
                          ms_curve_part(search->curve, start, search->end - start), arena);
}

static bool is_improving(const grid_search *search, size_t edge, size_t neighbour)
{
    if (search->end - search->first < 2 || find_best(search) != edge)
        return false;
    const double *scores = search->curve.scores;
    ms_scale scale = search->scorer.criterion->scale;
    double negligible = scale == MS_SCALE_DEVIANCE || scale == MS_SCALE_NATS
                            ? NEGLIGIBLE_NATS
                            : NEGLIGIBLE_RATIO * fabs(scores[edge]);
    return fabs(scores[edge] - scores[neighbour]) > negligible;
}

static ms_status search_span(ms_task *task, grid_search *search, ms_arena *arena)
{
    const ms_training *training = search->scorer.training;
    ms_lambda_span span;
    MS_TRY(training->plan->solver->span(task, training, &span));
    int points = span.points ? span.points : GRID_POINTS;
    double ratio = pow(span.bottom / span.top, 1.0 / (points - 1));
    MS_TRY(extend_below(task, search, span, ratio, 0, points, arena));
    /* A coarse path may end early, and the lambdas that it did not reach are dropped. */
    while (span.points && search->end > search->first + 1 &&
           isnan(search->curve.scores[search->end - 1]))
        search->end--;
    for (int extension = 0; !span.points && extension < MAX_EXTENSIONS &&
                            is_improving(search, search->end - 1, search->end - 2);
         extension++)
        MS_TRY(extend_below(task, search, span, ratio, points + extension * EXTENSION_POINTS,
                            EXTENSION_POINTS, arena));
    if (!span.is_open_above || !is_improving(search, search->first, search->first + 1))
        return MODSEL_OK;
    for (int step = 1; step <= EXTENSION_POINTS; step++)
        search->lambdas[--search->first] = span.top / pow(ratio, step);
    return ms_curve_score(task, &search->scorer,
                          ms_curve_part(search->curve, search->first, EXTENSION_POINTS), arena);
}

/* Empirical Bayes estimates a ratio of variances, which should not be rounded to a grid. A ternary
 * search in ln lambda moves the best point to the optimum between its neighbours. */
static ms_status refine_evidence(ms_task *task, grid_search *search, ms_arena *arena)
{
    size_t best = find_best(search);
    if (best == SIZE_MAX || best == search->first || best + 1 == search->end)
        return MODSEL_OK;
    double high = search->lambdas[best - 1];
    double low = search->lambdas[best + 1];
    while (high > low * (1 + LAMBDA_TOLERANCE)) {
        double third = cbrt(high / low);
        const double inner[] = {high / third, low * third};
        double values[2];
        MS_TRY(ms_training_evidence(task, search->scorer.training, search->scorer.set->target,
                                    (ms_lambdas){2, inner, true}, values));
        if (values[0] < values[1])
            low = inner[1];
        else
            high = inner[0];
    }
    search->lambdas[best] = high;
    return ms_curve_score(task, &search->scorer, ms_curve_part(search->curve, best, 1), arena);
}

static ms_status search_grid(ms_task *task, grid_search *search, ms_arena *arena)
{
    const ms_tuning_set *set = search->scorer.set;
    ms_numbers listed = set->plan->lambdas;
    size_t capacity =
        listed.count ? listed.count : GRID_POINTS + (MAX_EXTENSIONS + 1) * EXTENSION_POINTS;
    search->lambdas = listed.items;
    if (!listed.count)
        MS_ALLOC(task, arena, search->lambdas, capacity);
    /* An information criterion sums over rows, which magnifies the error of an inexact fit. */
    bool exact = listed.count > 0 || search->scorer.criterion->scale == MS_SCALE_DEVIANCE;
    search->curve = (ms_curve){.grid = {capacity, search->lambdas, exact}};
    MS_ALLOC(task, arena, search->curve.scores, capacity);
    MS_ALLOC(task, arena, search->curve.errors, capacity);
    /* A local optimum depends on the path to it, so the one that was scored must be kept. */
    if (set->request->detail || !set->plan->penalty.kind->is_convex)
        MS_ALLOC(task, arena, search->curve.solutions, capacity);
    search->first = listed.count ? 0 : EXTENSION_POINTS;
    search->end = listed.count ? listed.count : EXTENSION_POINTS;
    if (listed.count)
        return ms_curve_score(task, &search->scorer, search->curve, arena);
    MS_TRY(search_span(task, search, arena));
    return ms_criterion_has(search->scorer.criterion, MS_MARGINAL_LIKELIHOOD)
               ? refine_evidence(task, search, arena)
               : MODSEL_OK;
}

/* The noise variance of cp and risk is known, or comes from this model's unpenalised fit. Using the
 * run's largest model would make one candidate's fit depend on the others. */
static ms_status find_reference_variance(ms_task *task, const ms_tuning_set *set, double *variance)
{
    MS_SCRATCH(scratch);
    const ms_learner *full = set->plan->learner.full_model;
    const ms_request request = {.data = set->request->data, .rows = set->request->rows};
    *variance =
        request.data->likelihood.known_variance > 0 ? request.data->likelihood.known_variance : NAN;
    if (!isnan(*variance))
        return MODSEL_OK;
    ms_fit fit = ms_fit_blank(request.rows.count);
    if (full && set->basis->count < request.rows.count)
        MS_TRY(full->ops->fit(full, task, &request, &scratch, &fit));
    *variance = (double)fit.rows * fit.dispersion / ((double)fit.rows - fit.df);
    if (ms_fit_usable(&fit) && *variance > 0)
        return MODSEL_OK;
    return ms_fail(task, MODSEL_ERROR_DATA,
                   "%s cannot choose the penalty: without one, this model leaves no residuals to "
                   "estimate the noise from; give --sigma, or use tune=cv",
                   set->plan->criterion->name);
}

/* Chooses a substitute for cv where there are no folds. With several groups that is loo, even if it
 * needs refits, because no other criterion keeps groups whole. */
static ms_status replace_cv(ms_task *task, const ms_tuning_set *set, const ms_criterion **criterion)
{
    MS_SCRATCH(scratch);
    const ms_request *request = set->request;
    ms_labels groups = {0};
    if (request->data->groups)
        MS_TRY(ms_labels_find(task, request->data->groups, request->rows, &scratch, &groups));
    if (groups.count > 1)
        *criterion = &ms_criterion_loo;
    else if (set->plan->solver->is_smoother)
        *criterion = groups.count == 1 ? &ms_criterion_gcv : &ms_criterion_loo;
    else
        *criterion =
            set->regression->count > set->indices.count ? &ms_criterion_ebic : &ms_criterion_aic;
    return MODSEL_OK;
}

static ms_status start_search(ms_task *task, ms_tuning_set *set, ms_arena *arena,
                              grid_search *search)
{
    const ms_tuned_plan *plan = set->plan;
    const ms_criterion *criterion = plan->criterion;
    if (ms_criterion_has(criterion, MS_CROSS_VALIDATES) && !set->request->split)
        MS_TRY(replace_cv(task, set, &criterion));
    *search = (grid_search){.scorer = {.set = set, .criterion = criterion}, .sign = 1};
    if (criterion->needs & MS_NEEDS_VARIANCE)
        MS_TRY(find_reference_variance(task, set, &search->scorer.reference_variance));
    if (!ms_criterion_has(criterion, MS_CROSS_VALIDATES))
        return MODSEL_OK;
    MS_TRY(ms_metric_choose(task, set->request->data, &search->scorer.metric));
    search->scorer.aggregate = task->options->aggregate;
    search->sign = search->scorer.metric->higher_is_better ? -1 : 1;
    return ms_tuning_set_split(task, set, set->request->split, arena);
}

static void apply_rule(const grid_search *found, ms_tuning_choice *choice)
{
    ms_curve curve = ms_curve_part(found->curve, found->first, found->end - found->first);
    size_t best = find_best(found) - found->first;
    *choice = (ms_tuning_choice){.training = found->scorer.training,
                                 .criterion = found->scorer.criterion,
                                 .curve = curve,
                                 .best = best,
                                 .within_one_se = SIZE_MAX,
                                 .unconverged = found->scorer.unconverged};
    for (size_t k = best + 1; k-- > 0;)
        if (found->sign * (curve.scores[k] - curve.scores[best]) <= curve.errors[best])
            choice->within_one_se = k;
}

static ms_status tune(ms_task *task, ms_tuning_set *set, ms_arena *arena, ms_tuning_choice *choice)
{
    const ms_tuned_plan *plan = set->plan;
    grid_search blank;
    MS_TRY(start_search(task, set, arena, &blank));
    double min_lambda = plan->lambdas.count ? plan->lambdas.items[plan->lambdas.count - 1] : 0;
    double best_score = INFINITY;
    MS_SCRATCH(winner);
    for (size_t i = 0; i < plan->gammas.count; i++) {
        MS_SCRATCH(own);
        grid_search found = blank;
        ms_training *training;
        MS_TRY(ms_tuning_set_train(task, set, 0, SIZE_MAX, plan->gammas.items[i], min_lambda, &own,
                                   &training, NULL));
        found.scorer.training = training;
        MS_TRY(search_grid(task, &found, &own));
        size_t best = find_best(&found);
        if (best != SIZE_MAX && found.sign * found.curve.scores[best] < best_score) {
            best_score = found.sign * found.curve.scores[best];
            apply_rule(&found, choice);
            ms_arena_free(&winner);
            ms_arena_adopt(&winner, &own);
        } else if (isinf(best_score) && i + 1 == plan->gammas.count) {
            MS_TRY(
                solve_exactly(task, training, found.lambdas[found.first], &own, &choice->solution));
            return ms_fail(task, MODSEL_ERROR_DATA, "%s cannot choose the penalty: %s",
                           found.scorer.criterion->name,
                           found.scorer.unavailable ? found.scorer.unavailable : "it has no value");
        }
    }
    ms_arena_adopt(arena, &winner);
    size_t chosen =
        plan->one_se && choice->within_one_se != SIZE_MAX ? choice->within_one_se : choice->best;
    choice->lambda = choice->curve.grid.lambdas[chosen];
    if (plan->penalty.kind->is_convex)
        return solve_exactly(task, choice->training, choice->lambda, arena, &choice->solution);
    choice->solution = choice->curve.solutions[chosen];
    return MODSEL_OK;
}

ms_status ms_tuning_choose(ms_task *task, ms_tuning_set *set, ms_arena *arena,
                           ms_tuning_choice *choice)
{
    if (set->plan->chooses_bandwidth)
        MS_TRY(ms_bandwidth_choose(task, arena, set));
    const ms_tuned_plan *plan = set->plan;
    *choice = (ms_tuning_choice){0};
    if (plan->criterion)
        return tune(task, set, arena, choice);
    ms_training *training;
    choice->lambda = plan->lambdas.count ? plan->lambdas.items[0] : 0;
    MS_TRY(ms_tuning_set_train(task, set, 0, SIZE_MAX, plan->gammas.items[0], choice->lambda, arena,
                               &training, NULL));
    choice->training = training;
    if (!plan->lambdas.count)
        MS_TRY(ms_meet_constraint(task, training, &choice->lambda));
    return solve_exactly(task, training, choice->lambda, arena, &choice->solution);
}
