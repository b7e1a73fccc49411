/* The learner of a formula with a parameter for each group, as in V[g]*x/(K + x). */
#include "fit/learners.h"

#include "fit/formula_errors.h"
#include "fit/gls/gls.h"
#include "fit/grouped/layout.h"
#include "fit/grouped/precision.h"
#include "fit/grouped/search.h"
#include "fit/nonlinear/diagnostics.h"
#include "likelihood/errors.h"

#include <math.h>
#include <string.h>

enum {
    /* Up to this many parameters, the cubic cost of indicators is small, and the fit gains the
     * accuracy of QR and every diagnostic of a plain formula. */
    MAX_EXPANDED = 64,
    MAX_SEARCHED = 12, /* up to this many, random starts in all of them at once still help */
    MAX_FINAL_STEPS = 600
};

static ms_status expand(ms_task *task, const ms_formula *formula, const ms_predictor *layout,
                        const ms_declaration *declarations, ms_arena *arena,
                        const ms_learner **learner)
{
    ms_formula *expanded;
    MS_NEED(task, expanded = ms_arena_copy(arena, formula, 1, sizeof *formula));
    expanded->parameter_count = layout->count;
    expanded->parameters = declarations;
    expanded->is_expansion = true;
    MS_TRY(ms_grouped_expand(task, layout, arena, &expanded->right));
    return ms_formula_learner_new(task, expanded, arena, learner);
}

static ms_status expand_fitted(const ms_learner *learner, ms_task *task, const ms_table *table,
                               const ms_fit *fit, ms_arena *arena, const ms_learner **expanded)
{
    ms_declaration *declarations;
    MS_TRY(ms_grouped_declarations(task, learner->formula, fit->predictor, table, arena,
                                   &declarations));
    return expand(task, learner->formula, fit->predictor, declarations, arena, expanded);
}

/* Finishes the fit with indicators, from `point` if that is finite. */
static ms_status fit_expanded(const ms_grouped_problem *problem, const ms_request *request,
                              const ms_point *point, bool searches, ms_arena *arena, ms_fit *fit)
{
    ms_task *task = problem->task;
    const ms_predictor *layout = problem->layout;
    ms_declaration *started;
    const ms_learner *expanded;
    ms_predictor *predictor;
    MS_NEED(task,
            started = ms_arena_copy(arena, problem->declarations, layout->count, sizeof *started));
    for (size_t k = 0; k < layout->count && point->deviance < INFINITY; k++)
        started[k].start = point->values[k];
    MS_TRY(expand(task, problem->formula, layout, started, arena, &expanded));
    const ms_options *options = task->options;
    ms_options own = *options;
    own.starts = searches ? options->starts : 1;
    task->options = &own;
    const ms_status status = expanded->ops->fit(expanded, task, request, arena, fit);
    task->options = options;
    if (status != MODSEL_OK || !ms_fit_usable(fit))
        return status;
    MS_NEED(task, predictor = ms_arena_copy(arena, fit->predictor, 1, sizeof *predictor));
    predictor->expr = layout->expr;
    predictor->basis = layout->basis;
    predictor->grouped = layout->grouped;
    fit->predictor = predictor;
    return MODSEL_OK;
}

/* Sets the standard errors, the bounds and the warnings about both. */
static ms_status add_detail(ms_grouped_problem *problem, ms_precision *precision, ms_arena *arena,
                            ms_fit *fit, ms_parameter *parameters, ms_predictor *predictor)
{
    ms_task *task = problem->task;
    const ms_formula listed = {.parameter_count = predictor->count,
                               .parameters = problem->declarations};
    MS_TRY(ms_warn_of_parameters(task, &listed, predictor->values, precision, arena, fit));
    MS_TRY(ms_formula_add_standard_errors(task, &problem->target, precision, arena, fit, parameters,
                                          predictor));
    predictor->grouped.block_factor = problem->block_factor;
    predictor->grouped.block_size = problem->normal.block_size;
    return ms_formula_record_bounds(task, &listed, arena, fit, parameters);
}

static ms_status find_smearing(const ms_grouped_problem *problem, ms_predictor *predictor)
{
    MS_SCRATCH(scratch);
    const ms_target *target = &problem->target;
    double *residuals;
    if (!ms_is_smeared(target->data, &predictor->transform))
        return MODSEL_OK;
    MS_ALLOC(problem->task, &scratch, residuals, target->rows.count);
    MS_TRY(ms_predict_link(problem->task, predictor, target->data, target->rows, residuals));
    for (size_t i = 0; i < target->rows.count; i++)
        residuals[i] = target->y[i] - residuals[i];
    predictor->smearing = ms_transform_smearing(&predictor->transform, target->rows.count,
                                                residuals, target->weights);
    return MODSEL_OK;
}

/* Finishes the fit in time linear in the levels. */
static ms_status fit_blocks(ms_grouped_problem *problem, const ms_request *request,
                            const double *pooled, ms_point *point, ms_arena *arena, ms_fit *fit)
{
    ms_task *task = problem->task;
    const ms_predictor *layout = problem->layout;
    if (point->deviance == INFINITY)
        return ms_fit_fail(task, arena, fit,
                           "no start was found at which the formula is finite in every row; look "
                           "for a log, root or power of a negative number, or a division by zero");
    if (!point->converged)
        MS_TRY(ms_grouped_descend(problem, 0, MAX_FINAL_STEPS, point));
    ms_precision precision;
    ms_predictor *predictor;
    ms_parameter *parameters;
    MS_TRY(ms_grouped_precision(problem, point->values, pooled, arena, &precision));
    ms_fit_set_likelihood(fit, &problem->target, point->deviance, (double)precision.df);
    fit->columns = ms_structure_of(layout->expr).variables + layout->basis.factor_count;
    if (!point->converged) {
        fit->status = MS_FIT_NOT_CONVERGED;
        fit->message = "the fit was still improving when its steps ran out: some group's optimum "
                       "may lie at infinity; try bounds in `where`";
    }
    MS_NEED(task, predictor = ms_arena_copy(arena, layout, 1, sizeof *layout));
    MS_ALLOC(task, arena, parameters, layout->count);
    predictor->likelihood = request->data->likelihood;
    predictor->values = point->values;
    for (size_t k = 0; k < layout->count; k++)
        parameters[k] = (ms_parameter){problem->declarations[k].name, point->values[k], NAN,
                                       precision.root_information[k]};
    fit->predictor = predictor;
    fit->parameter_count = layout->count;
    fit->parameters = parameters;
    MS_TRY(find_smearing(problem, predictor));
    return request->detail ? add_detail(problem, &precision, arena, fit, parameters, predictor)
                           : MODSEL_OK;
}

/* Whether the fit needs the whole Jacobian, as errors that tie groups together do. */
static bool needs_indicators(const ms_data *data)
{
    return data->likelihood.errors || ms_data_is_clustered(data);
}

static ms_status fit_grouped(const ms_learner *learner, ms_task *task, const ms_request *request,
                             ms_arena *arena, ms_fit *fit)
{
    MS_SCRATCH(scratch);
    const ms_formula *formula = learner->formula;
    const ms_data *data = request->data;
    *fit = ms_fit_blank(request->rows.count);
    if (request->rows.count == 0)
        return ms_fit_fail(task, arena, fit, "there are no rows to fit");
    ms_predictor layout;
    size_t block_size;
    MS_TRY(ms_grouped_layout(task, formula, data->table, request->rows, arena, &layout));
    const size_t count = layout.count, factor = ms_grouped_block_factor(&layout, &block_size);
    const size_t coupled =
        count -
        (needs_indicators(data) ? 0 : block_size * layout.basis.factors[factor].level_count);
    if (coupled > MS_MAX_FORMULA_PARAMETERS)
        return ms_fit_fail(task, arena, fit, "it has %zu parameters %s, and the limit is %d",
                           coupled,
                           needs_indicators(data) ? "with --group or a structure for the errors"
                                                  : "besides those of its largest grouping",
                           MS_MAX_FORMULA_PARAMETERS);
    ms_declaration *declarations;
    ms_grouped_problem problem;
    MS_TRY(ms_grouped_declarations(task, formula, &layout, data->table, arena, &declarations));
    MS_TRY(ms_grouped_problem_init(&problem, task, formula, &layout, declarations, data,
                                   request->rows, &scratch));
    if (problem.target.error)
        return ms_fit_fail(task, arena, fit, "%s", problem.target.error);

    ms_point point = {.deviance = INFINITY};
    double *pooled = NULL;
    bool is_given = task->options->no_refit;
    MS_ALLOC(task, arena, point.values, count);
    for (size_t k = 0; k < count; k++) {
        point.values[k] = declarations[k].start;
        is_given &= !isnan(point.values[k]);
    }
    const bool continues = request->warm && request->continues;
    if (continues)
        memcpy(point.values, request->warm->predictor->values, count * sizeof *point.values);
    if (is_given || continues)
        point.deviance = ms_grouped_deviance(&problem, point.values, false);
    const bool searches = !is_given && (request->detail || point.deviance == INFINITY);
    if (searches) {
        MS_ALLOC(task, &scratch, pooled, count);
        MS_TRY(ms_grouped_search(&problem, request->stream, pooled, &point));
    }
    point.converged = is_given;
    MS_TRY(
        count <= MAX_EXPANDED || needs_indicators(data)
            ? fit_expanded(&problem, request, &point, count <= MAX_SEARCHED && searches, arena, fit)
            : fit_blocks(&problem, request, pooled, &point, arena, fit));
    fit->structure = ms_structure_of(formula->right);
    return MODSEL_OK;
}

static ms_status find_leverages(const ms_learner *learner, ms_task *task, const ms_request *request,
                                const ms_fit *fit, double *leverages, bool *exact)
{
    MS_SCRATCH(scratch);
    ms_grouped_problem problem;
    *exact = false;
    if (request->data->likelihood.errors) {
        for (size_t i = 0; i < request->rows.count; i++)
            leverages[i] = NAN;
        return MODSEL_OK;
    }
    MS_TRY(ms_grouped_problem_init(&problem, task, learner->formula, fit->predictor, NULL,
                                   request->data, request->rows, &scratch));
    return ms_grouped_leverages(&problem, fit->predictor->values, leverages);
}

static ms_status nll_at(const ms_learner *learner, ms_task *task, const ms_request *request,
                        const ms_fit *fit, const double *values, double *nll)
{
    MS_SCRATCH(scratch);
    ms_target target;
    ms_predictor moved = *fit->predictor;
    double *eta;
    moved.values = values;
    MS_ALLOC(task, &scratch, eta, request->rows.count);
    MS_TRY(
        ms_target_make(task, request->data, request->rows, &learner->transform, &scratch, &target));
    MS_TRY(ms_predict_link(task, &moved, request->data, request->rows, eta));
    if (request->data->likelihood.errors)
        return ms_gls_nll_at(task, fit, &target, eta, nll);
    *nll = ms_target_nll(&target, ms_target_deviance(&target, eta));
    return MODSEL_OK;
}

static ms_status list_parameters(const ms_learner *learner, ms_task *task,
                                 const ms_request *request, const ms_fit *fit, ms_arena *arena,
                                 ms_parametric *parametric)
{
    const ms_formula *formula = learner->formula;
    const ms_learner *expanded;
    MS_TRY(expand_fitted(learner, task, request->data->table, fit, arena, &expanded));
    MS_TRY(expanded->ops->parameters(expanded, task, request, fit, arena, parametric));
    parametric->declaration_count = formula->parameter_count;
    parametric->declarations = formula->parameters;
    return MODSEL_OK;
}

const ms_learner_ops ms_grouped_formula_ops = {.fit = fit_grouped,
                                               .nll_at = nll_at,
                                               .leverages = find_leverages,
                                               .parameters = list_parameters,
                                               .redeclare = ms_formula_redeclare};
