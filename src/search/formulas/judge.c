#include "search/formulas/judge.h"

#include "base/random.h"
#include "expr/evaluate.h"
#include "fit/nonlinear/shortest.h"
#include "score/criteria.h"

#include <math.h>

/* Curves are one where they differ by this share of the response's size. That size is capped at a
 * multiple of its spread, lest a large constant hide every difference. */
static const double SAME_CURVE = 1e-6;
static const double SPREADS = 100;
/* A gap in nll within which two descents have found the same optimum. */
static const double SAME_OPTIMUM = 1e-4;

enum { SIMULATED_STARTS = 6 };

/* One tree on the judge's rows. */
typedef struct trial {
    const ms_judge *judge;
    ms_arena *arena;
    ms_node nodes[MS_TREE_MAX_SIZE];
    ms_expr expr;
    size_t count; /* of parameters */
    ms_solver *solver;
    double nll;
} trial;

static ms_status open_trial(trial *t, const ms_judge *judge, ms_task *task, const ms_tree *tree,
                            ms_arena *arena)
{
    *t =
        (trial){.judge = judge, .arena = arena, .count = ms_tree_parameters(tree), .nll = INFINITY};
    t->expr = ms_tree_expr(tree, judge->plan->grammar, t->nodes);
    return ms_solver_new(task, t->expr, t->count, NULL, &judge->target, arena, &t->solver);
}

static ms_status score_by_length(const trial *t, const ms_task *task, ms_leader *leader)
{
    const ms_target *target = &t->judge->target;
    size_t df = t->count;
    if (df >= target->rows.count)
        MS_TRY(ms_solver_df(t->solver, leader->values, &df, NULL));
    if (df >= target->rows.count)
        return MODSEL_OK;
    double residual;
    double parameters;
    MS_TRY(ms_solver_length(t->solver, leader->values, &residual, &parameters));
    ms_structure structure = ms_structure_of(t->expr);
    leader->score = residual +
                    ms_structure_length(&structure, task->options->alphabet, target->data) +
                    parameters;
    return MODSEL_OK;
}

static ms_status score_by_fit(const trial *t, ms_task *task, double deviance, ms_leader *leader)
{
    const ms_plan *plan = t->judge->plan;
    size_t df;
    MS_TRY(ms_solver_df(t->solver, leader->values, &df, NULL));
    ms_fit fit = ms_fit_blank(plan->request->rows.count);
    ms_fit_set_likelihood(&fit, &t->judge->target, deviance, (double)df);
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
    leader->score = score.value;
    return MODSEL_OK;
}

static ms_status trace_curve(const trial *t, ms_task *task, ms_leader *leader)
{
    const ms_target *target = &t->judge->target;
    size_t rows = target->rows.count;
    double *fitted;
    MS_ALLOC(task, t->arena, fitted, rows);
    MS_TRY(
        ms_expr_evaluate(task, t->expr, leader->values, target->data->table, target->rows, fitted));
    for (size_t i = 0; target->offset && i < rows; i++)
        fitted[i] += target->offset[i];
    target->data->link->invert(rows, fitted, fitted, NULL);
    for (size_t p = 0; p < MS_CURVE_PROJECTIONS; p++) {
        leader->curve[p] = ms_dot(rows, t->judge->directions[p], fitted);
        if (!isfinite(leader->curve[p]))
            leader->score = INFINITY;
    }
    return MODSEL_OK;
}

static ms_status score(trial *t, ms_task *task, ms_leader *leader)
{
    double deviance;
    leader->score = INFINITY;
    MS_TRY(ms_solver_deviance(t->solver, leader->values, &deviance));
    if (!isfinite(deviance))
        return MODSEL_OK;
    t->nll = ms_target_nll(&t->judge->target, deviance);
    MS_TRY(t->judge->plan->criterion == &ms_criterion_mdl
               ? score_by_length(t, task, leader)
               : score_by_fit(t, task, deviance, leader));
    for (size_t j = 0; j < t->count; j++)
        leader->score = isfinite(leader->values[j]) ? leader->score : INFINITY;
    return isfinite(leader->score) ? trace_curve(t, task, leader) : MODSEL_OK;
}

ms_status ms_judge_score(const ms_judge *judge, ms_task *task, ms_leader *leader)
{
    MS_SCRATCH(scratch);
    trial t;
    MS_TRY(open_trial(&t, judge, task, &leader->tree, &scratch));
    return score(&t, task, leader);
}

static ms_status shorten(const trial *t, ms_task *task, double *values, ms_solution *solution)
{
    ms_declaration unbounded[MS_TREE_MAX_PARAMETERS];
    for (size_t j = 0; j < t->count; j++)
        unbounded[j] = (ms_declaration){.lower = -INFINITY, .upper = INFINITY};
    const ms_formula formula = {
        .right = t->expr, .parameter_count = t->count, .parameters = unbounded};
    return ms_shorten_optimum(task, &formula, &t->judge->target, t->solver, values, solution);
}

/* The starts depend on the tree, not on its place in the order of the search. */
static ms_status fit(trial *t, ms_task *task, ms_leader *leader)
{
    size_t starts = (size_t)task->options->starts;
    if (starts == 0 && t->judge->plan->goal->simulated)
        starts = SIMULATED_STARTS;
    const ms_solve_plan plan = {.starts = starts,
                                .enumerated = true,
                                .stream = ms_hash(0, &leader->tree, sizeof leader->tree)};
    ms_solution solution;
    MS_TRY(ms_solve(t->solver, &plan, leader->values, &solution));
    if (t->judge->plan->criterion == &ms_criterion_mdl)
        MS_TRY(shorten(t, task, leader->values, &solution));
    leader->score = INFINITY;
    return isfinite(solution.deviance) ? score(t, task, leader) : MODSEL_OK;
}

/* A dearer orientation can win only by setting a parameter below its precision to zero. */
static ms_status orientation_matters(const trial *t, const ms_leader *leader, bool *matters)
{
    double sharpness[MS_TREE_MAX_PARAMETERS];
    *matters = !isfinite(leader->score);
    if (*matters || t->judge->plan->criterion != &ms_criterion_mdl)
        return MODSEL_OK;
    MS_TRY(ms_solver_sharpness(t->solver, leader->values, sharpness));
    for (size_t j = 0; j < t->count; j++)
        *matters |= !(fabs(leader->values[j]) * sharpness[j] >= sqrt(12));
    return MODSEL_OK;
}

ms_status ms_judge_fit(const ms_judge *judge, ms_task *task, const ms_tree *spellings, size_t count,
                       ms_leader *leader)
{
    *leader = (ms_leader){.score = INFINITY};
    double nll = INFINITY;
    bool goes_on = true;
    for (size_t i = 0; i < count && goes_on; i++) {
        MS_SCRATCH(scratch);
        trial t;
        ms_leader next = {.tree = spellings[i]};
        MS_TRY(open_trial(&t, judge, task, &next.tree, &scratch));
        MS_TRY(fit(&t, task, &next));
        if (i == 0 && count > 1)
            MS_TRY(orientation_matters(&t, &next, &goes_on));
        /* A score belongs to the function's optimum, so a better fit wins whatever it costs. */
        bool wins = fabs(t.nll - nll) > SAME_OPTIMUM ? t.nll < nll
                                                     : next.score < leader->score - SAME_OPTIMUM;
        if (wins && isfinite(next.score)) {
            *leader = next;
            nll = t.nll;
        }
    }
    return MODSEL_OK;
}

static double weight_of(const ms_target *target, size_t i)
{
    return target->weights ? target->weights[i] : 1;
}

/* Not a mean but a sum over the rows, like the projections. */
static double response_size(const ms_target *target)
{
    double weight = 0;
    double sum = 0;
    for (size_t i = 0; i < target->rows.count; i++) {
        weight += weight_of(target, i);
        sum += weight_of(target, i) * target->y[i];
    }
    double size = 0;
    double spread = 0;
    for (size_t i = 0; i < target->rows.count; i++) {
        size = hypot(size, sqrt(weight_of(target, i)) * target->y[i]);
        spread = hypot(spread, sqrt(weight_of(target, i)) * (target->y[i] - sum / weight));
    }
    return spread > SAME_CURVE * SAME_CURVE * size ? fmin(size, SPREADS * spread)
           : size > 0                              ? size
                                                   : 1;
}

ms_status ms_judge_init(ms_judge *judge, ms_task *task, const ms_plan *plan, ms_arena *arena)
{
    const ms_request *request = plan->request;
    *judge = (ms_judge){.plan = plan};
    const ms_target *target = &judge->target;
    MS_TRY(ms_target_make(task, request->data, request->rows, plan->left, arena, &judge->target));
    double unit = SAME_CURVE * response_size(target);
    for (size_t p = 0; p < MS_CURVE_PROJECTIONS; p++) {
        ms_random random = ms_random_stream(0, "curves of a search", p);
        double *direction;
        MS_ALLOC(task, arena, direction, request->rows.count);
        for (size_t i = 0; i < request->rows.count; i++)
            direction[i] = ms_random_normal(&random) * sqrt(weight_of(target, i)) / unit;
        judge->directions[p] = direction;
    }
    return MODSEL_OK;
}
