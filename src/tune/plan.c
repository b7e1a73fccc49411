#include "tune/plan.h"

#include "numeric/sort.h"
#include "score/criteria.h"
#include "tune/solver.h"

#include <math.h>

static ms_status fail_plan(ms_task *task, const ms_tuned_plan *plan, const char *reason)
{
    return ms_fail(task, MODSEL_ERROR_MODEL, "%s: %s", plan->name, reason);
}

static ms_status read_positive(ms_task *task, const ms_statement *statement, const char *name,
                               double *value)
{
    MS_TRY(ms_argument_number(task, statement, name, -INFINITY, INFINITY, value));
    if (ms_argument_find(statement, name) && !(*value > 0))
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s: %s must be above 0, not %g",
                       statement->kind->name, name, *value);
    return MODSEL_OK;
}

static ms_status read_penalty(ms_task *task, const ms_statement *statement,
                              const ms_penalised_method *method, ms_arena *arena,
                              ms_tuned_plan *plan)
{
    double shape = method->shape;
    MS_TRY(ms_argument_number(task, statement, "alpha", 0, 1, &shape));
    MS_TRY(read_positive(task, statement, "q", &shape));
    plan->penalty = method->smoother ? MS_RIDGE : method->penalty(shape);
    MS_TRY(ms_argument_flag(task, statement, "standardize", &plan->standardize));
    MS_TRY(ms_argument_flag(task, statement, "relax", &plan->relax));
    if (ms_argument_find(statement, "free")) {
        bool *free_terms;
        MS_ALLOC(task, arena, free_terms, statement->terms->count);
        MS_TRY(ms_argument_terms(task, statement, "free", free_terms));
        plan->free_terms = free_terms;
    }
    return MODSEL_OK;
}

static ms_status choose_solver(ms_task *task, const ms_penalised_method *method,
                               const ms_data *data, ms_tuned_plan *plan)
{
    bool least_squares = ms_likelihood_is_quadratic(&data->likelihood);
    const ms_family *family = data->likelihood.family;
    if (method->smoother == &ms_tuned_solver_kernel && !least_squares) {
        plan->solver = &ms_tuned_solver_binomial_kernel;
        if (family->max_mean == 1 && !family->is_categorical)
            return MODSEL_OK;
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: it needs the gaussian family with the identity link or the binomial "
                       "family, not the %s family "
                       "with the %s link; use ridge, lasso, enet or bridge",
                       plan->name, family->name, data->likelihood.link->name);
    }
    if (method->smoother && !least_squares)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: it needs the gaussian family with the identity link, not the %s family "
                       "with the %s link; use ridge, lasso, enet or bridge",
                       plan->name, data->likelihood.family->name, data->likelihood.link->name);
    if (plan->relax && data->likelihood.family->is_categorical)
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s: relax is not available for the %s family",
                       plan->name, data->likelihood.family->name);
    if (method->smoother)
        plan->solver = method->smoother;
    else if (!plan->penalty.kind->is_quadratic)
        plan->solver = &ms_tuned_solver_path;
    else
        plan->solver = least_squares ? &ms_tuned_solver_columns : &ms_tuned_solver_ridge_path;
    return MODSEL_OK;
}

static ms_status read_list(ms_task *task, const ms_statement *statement, const char *name,
                           ms_arena *arena, ms_numbers *values)
{
    if (!ms_argument_find(statement, name))
        return MODSEL_OK;
    MS_TRY(ms_argument_numbers(task, statement, name, arena, values));
    if (values->count == 0)
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s: the list for %s is empty",
                       statement->kind->name, name);
    if (values->count > MS_MAX_LISTED_LAMBDAS)
        return ms_fail(task, MODSEL_ERROR_LIMIT, "%s: %s lists %zu values, and the limit is %d",
                       statement->kind->name, name, values->count, MS_MAX_LISTED_LAMBDAS);
    return MODSEL_OK;
}

/* Sorts into descending order, and removes repeats. */
static void sort_distinct(ms_numbers *values)
{
    if (values->count == 0)
        return;
    size_t count = 0;
    for (size_t i = 0; i < values->count; i++)
        values->items[i] *= -1;
    ms_sort_doubles(values->count, values->items);
    for (size_t i = 0; i < values->count; i++)
        if (count == 0 || -values->items[i] != values->items[count - 1])
            values->items[count++] = -values->items[i];
    values->count = count;
}

static ms_status read_grid(ms_task *task, const ms_statement *statement, ms_arena *arena,
                           ms_tuned_plan *plan)
{
    ms_numbers *lambdas = &plan->lambdas;
    bool in_steps = plan->filter == MS_FILTER_DESCENT;
    MS_TRY(read_list(task, statement, in_steps ? "steps" : "lambda", arena, lambdas));
    for (size_t i = 0; i < lambdas->count; i++) {
        double value = lambdas->items[i];
        if (in_steps && !(value >= 1 && value <= MS_MAX_STEPS && value == floor(value)))
            return fail_plan(task, plan, "steps must be a whole number from 1 to 1e15");
        if (value < 0 && !plan->solver->is_smoother)
            return fail_plan(task, plan, "lambda may be negative only in a gaussian ridge");
        lambdas->items[i] = in_steps ? 1 / value : value;
    }
    if (plan->filter == MS_FILTER_WHOLE)
        MS_PUSH(task, arena, lambdas, 0);
    MS_TRY(read_list(task, statement, "gamma", arena, &plan->gammas));
    for (size_t i = 0; i < plan->gammas.count; i++)
        if (!(plan->gammas.items[i] > 0))
            return fail_plan(task, plan, "gamma must be above 0");
    if (plan->gammas.count == 0)
        MS_PUSH(task, arena, &plan->gammas, NAN);
    sort_distinct(lambdas);
    sort_distinct(&plan->gammas);

    MS_TRY(ms_argument_number(task, statement, "budget", 0, INFINITY, &plan->budget));
    MS_TRY(read_positive(task, statement, "df", &plan->df));
    MS_TRY(read_positive(task, statement, "rate", &plan->rate));
    if ((lambdas->count > 0) + !isnan(plan->budget) + !isnan(plan->df) > 1)
        return fail_plan(task, plan, "lambda, budget and df each set the penalty; give only one");
    return MODSEL_OK;
}

static ms_status read_kernel(ms_task *task, const ms_statement *statement, ms_arena *arena,
                             ms_tuned_plan *plan)
{
    ms_numbers relevances = {0};
    plan->rank = MS_DEFAULT_KERNEL_RANK;
    MS_TRY(ms_argument_count(task, statement, "rank", 1, MS_MAX_KERNEL_RANK, &plan->rank));
    int shape = 0;
    MS_TRY(ms_argument_word(task, statement, "shape", "gaussian matern", &shape));
    plan->is_matern = shape == 1;
    MS_TRY(ms_argument_flag(task, statement, "compress", &plan->compresses));
    plan->is_compression_given = ms_argument_find(statement, "compress") != NULL;
    MS_TRY(read_list(task, statement, "relevance", arena, &relevances));
    if (relevances.count > 0 && relevances.count != statement->terms->count)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: relevance needs a number for each of the %zu terms, and has %zu",
                       plan->name, statement->terms->count, relevances.count);
    for (size_t t = 0; t < relevances.count; t++)
        if (!(relevances.items[t] > 0 && isfinite(relevances.items[t])))
            return fail_plan(task, plan, "relevance must be above 0");
    plan->relevances = relevances.items;
    return MODSEL_OK;
}

/* Whether leaving out rows, or groups, estimates what the run's own folds and metric would. */
static bool loo_can_replace_cv(const ms_options *options, const ms_data *data,
                               const ms_tuned_plan *plan)
{
    return !options->metric && !options->time && !options->fold_column &&
           options->scheme != MS_SCHEME_BLOCKS && options->scheme != MS_SCHEME_FORWARD &&
           (!data->groups || plan->solver->is_smoother);
}

bool ms_tuned_plan_has_evidence(const ms_tuned_plan *plan)
{
    return plan->solver->is_smoother && plan->filter == MS_FILTER_RIDGE && !plan->relax;
}

/* Returns the reason why the criterion cannot tune this plan, or NULL if it can. */
static const char *why_cannot_tune(const ms_tuned_plan *plan, const ms_criterion *criterion,
                                   const ms_data *data)
{
    if (criterion->never_ranks)
        return "it never ranks";
    if (ms_criterion_refuses_family(criterion, data->likelihood.family))
        return "it is not available for a response of classes";
    if (criterion->needs & MS_NEEDS_PARTS)
        return "its rows are kept back for comparing the tuned models";
    if (criterion->needs_one_scale && !data->likelihood.family->is_quadratic)
        return "it needs the gaussian family";
    if (ms_criterion_has(criterion, MS_MARGINAL_LIKELIHOOD))
        return ms_tuned_plan_has_evidence(plan) ? NULL : "it needs a gaussian ridge or kernel";
    if (ms_criterion_has(criterion, MS_VC_BOUND))
        return plan->rank > 0 ? "this kernel's VC dimension is infinite" : NULL;
    if (criterion->scale == MS_SCALE_NATS ||
        ((criterion->needs & MS_NEEDS_LEARNER) && criterion->scale == MS_SCALE_DEVIANCE))
        return "it does not apply to shrunken estimates";
    return NULL;
}

static ms_status read_criterion(ms_task *task, const ms_statement *statement, const ms_data *data,
                                ms_tuned_plan *plan)
{
    int rule = 0;
    MS_TRY(ms_argument_word(task, statement, "rule", "min 1se", &rule));
    plan->one_se = rule == 1;
    const ms_criterion *criterion = &ms_criterion_cv;
    const ms_argument *tune = ms_argument_find(statement, "tune");
    /* Each fold of a kernel costs a decomposition, where leave-one-out needs only one. */
    bool is_open_kernel =
        plan->rank > 0 && plan->lambdas.count == 0 && isnan(plan->gammas.items[0]);
    if (!tune && is_open_kernel && loo_can_replace_cv(task->options, data, plan)) {
        plan->approximates_loo = true;
        criterion = &ms_criterion_loo;
    }
    if (tune)
        criterion = tune->count == 1 ? ms_criterion_find(tune->items[0]) : NULL;
    if (!criterion)
        return fail_plan(task, plan,
                         "tune must name one criterion, such as cv, loo, gcv, aic or ebic");
    const char *reason = why_cannot_tune(plan, criterion, data);
    if (reason)
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s: %s cannot tune it, because %s; use tune=cv",
                       plan->name, criterion->name, reason);
    if (plan->one_se && !ms_criterion_holds_out(criterion))
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: rule=1se needs a standard error, which %s lacks; use tune=cv or "
                       "tune=loo",
                       plan->name, criterion->name);
    /* Other criteria would not count the bandwidths among the degrees of freedom. */
    plan->chooses_bandwidth = is_open_kernel && ms_criterion_holds_out(criterion);
    bool is_set = plan->lambdas.count == 1 || !isnan(plan->budget) || !isnan(plan->df);
    plan->criterion = is_set && plan->gammas.count == 1 ? NULL : criterion;
    return MODSEL_OK;
}

/* Gives a least-squares ridge the path solver if its design is sparse and large, unless it needs
 * what only a spectrum has. A basis that is past a limit is left for the fit to report. */
static ms_status reconsider_ridge(ms_task *task, const ms_data *data, ms_tuned_plan *plan)
{
    const ms_criterion *criterion = plan->criterion;
    if (plan->solver != &ms_tuned_solver_columns || !ms_tuned_plan_has_evidence(plan) ||
        (plan->lambdas.count > 0 && plan->lambdas.items[plan->lambdas.count - 1] <= 0) ||
        (criterion && (ms_criterion_has(criterion, MS_LEAVES_ONE_OUT) ||
                       ms_criterion_has(criterion, MS_MARGINAL_LIKELIHOOD))))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    const ms_target rows = {.data = data, .rows = ms_rows_all(data->count)};
    ms_basis basis;
    ms_regression regression;
    ms_status status =
        ms_basis_learn(task, plan->learner.terms, data->table, rows.rows, &scratch, &basis);
    if (status != MODSEL_OK || basis.count <= MS_GRAM_LIMIT)
        return status == MODSEL_ERROR_LIMIT ? MODSEL_OK : status;
    MS_TRY(ms_regression_make(task, &basis, &rows, NULL, false, &scratch, &regression));
    if (ms_ridge_is_too_large_to_decompose(&regression))
        plan->solver = &ms_tuned_solver_ridge_path;
    return MODSEL_OK;
}

ms_status ms_tuned_plan_read(ms_task *task, const ms_statement *statement, const ms_data *data,
                             ms_arena *arena, ms_tuned_plan *plan)
{
    const ms_penalised_method *method = statement->kind->settings;
    *plan = (ms_tuned_plan){.learner = {.transform = statement->terms->transform,
                                        .terms = statement->terms,
                                        .has_path = true,
                                        .for_prediction = true},
                            .name = statement->kind->name,
                            .filter = method->filter,
                            .standardize = method->standardize,
                            .smeared = ms_is_smeared(data, &statement->terms->transform),
                            .budget = NAN,
                            .df = NAN,
                            .rate = NAN};
    MS_TRY(ms_arguments_allow(task, statement, method->arguments));
    MS_TRY(read_penalty(task, statement, method, arena, plan));
    MS_TRY(choose_solver(task, method, data, plan));
    MS_TRY(read_grid(task, statement, arena, plan));
    MS_TRY(ms_argument_count(task, statement, "stability", 2, MS_MAX_HALF_SAMPLES,
                             &plan->learner.stability));
    if (method->smoother == &ms_tuned_solver_kernel)
        MS_TRY(read_kernel(task, statement, arena, plan));
    MS_TRY(read_criterion(task, statement, data, plan));
    MS_TRY(reconsider_ridge(task, data, plan));
    plan->learner.needs_split =
        plan->criterion && ms_criterion_has(plan->criterion, MS_CROSS_VALIDATES);
    return MODSEL_OK;
}
