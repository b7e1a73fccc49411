/* The learner of a formula with a parameter for each group, as in V[g]*x/(K + x). */
#include "fit/learners.h"

#include "fit/gls/gls.h"
#include "fit/grouped/layout.h"
#include "fit/nonlinear/solver.h"

#include <math.h>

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

static ms_status start_pooled(ms_task *task, const ms_formula *formula, const ms_request *request,
                              const ms_predictor *layout, ms_declaration *declarations)
{
    MS_SCRATCH(scratch);
    ms_data data = *request->data;
    data.likelihood = ms_likelihood_without_errors(data.likelihood);
    ms_target target;
    ms_solver *solver;
    ms_solution solution;
    double *start, *values;
    const size_t count = formula->parameter_count;
    MS_TRY(ms_target_make(task, &data, request->rows, &formula->transform, &scratch, &target));
    if (target.error || task->options->no_refit)
        return MODSEL_OK;
    MS_ALLOC(task, &scratch, start, count);
    MS_ALLOC(task, &scratch, values, count);
    for (size_t j = 0; j < count; j++)
        start[j] = formula->parameters[j].start;
    MS_TRY(ms_solver_new(task, formula->right, count, formula->parameters, &target, &scratch,
                         &solver));
    MS_TRY(ms_solve(solver, &(ms_solve_plan){start, .stream = request->stream}, values, &solution));
    for (size_t j = 0; j < count && solution.deviance < INFINITY; j++)
        for (size_t level = 0; level < ms_group_level_count(layout, j); level++)
            declarations[layout->grouped.parameters[j].first + level].start = values[j];
    return MODSEL_OK;
}

static ms_status fit_grouped(const ms_learner *learner, ms_task *task, const ms_request *request,
                             ms_arena *arena, ms_fit *fit)
{
    const ms_formula *formula = learner->formula;
    const ms_table *table = request->data->table;
    *fit = ms_fit_blank(request->rows.count);
    if (request->rows.count == 0)
        return ms_fit_fail(task, arena, fit, "there are no rows to fit");
    ms_predictor layout, *predictor;
    ms_declaration *declarations;
    const ms_learner *expanded;
    MS_TRY(ms_grouped_layout(task, formula, table, request->rows, arena, &layout));
    MS_TRY(ms_grouped_declarations(task, formula, &layout, table, arena, &declarations));
    if (!request->warm || !request->continues || request->detail)
        MS_TRY(start_pooled(task, formula, request, &layout, declarations));
    MS_TRY(expand(task, formula, &layout, declarations, arena, &expanded));
    /* A fit to the same rows has the same levels, so its values suit the expansion. */
    ms_request own = *request;
    ms_fit warm;
    ms_predictor start;
    if (request->warm && request->continues) {
        warm = *request->warm;
        start = *warm.predictor;
        start.expr = expanded->formula->right;
        warm.predictor = &start;
        own.warm = &warm;
    }
    MS_TRY(expanded->ops->fit(expanded, task, &own, arena, fit));
    if (!ms_fit_usable(fit))
        return MODSEL_OK;
    MS_NEED(task, predictor = ms_arena_copy(arena, fit->predictor, 1, sizeof *predictor));
    predictor->expr = layout.expr;
    predictor->basis = layout.basis;
    predictor->grouped = layout.grouped;
    fit->predictor = predictor;
    fit->structure = ms_structure_of(formula->right);
    return MODSEL_OK;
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
    if (request->data->likelihood.errors) {
        moved.likelihood = (ms_likelihood){0};
        MS_TRY(ms_predict_link(task, &moved, request->data, request->rows, eta));
        return ms_gls_nll_at(task, fit, &target, eta, nll);
    }
    MS_TRY(ms_grouped_evaluate(task, &moved, request->data->table, request->rows, eta,
                               (ms_matrix){0}));
    for (size_t i = 0; target.offset && i < request->rows.count; i++)
        eta[i] += target.offset[i];
    *nll = ms_target_nll(&target, ms_target_deviance(&target, eta));
    return MODSEL_OK;
}

static ms_status list_parameters(const ms_learner *learner, ms_task *task,
                                 const ms_request *request, const ms_fit *fit, ms_arena *arena,
                                 ms_parametric *parametric)
{
    const ms_formula *formula = learner->formula;
    ms_declaration *declarations;
    const ms_learner *expanded;
    MS_TRY(ms_grouped_declarations(task, formula, fit->predictor, request->data->table, arena,
                                   &declarations));
    MS_TRY(expand(task, formula, fit->predictor, declarations, arena, &expanded));
    MS_TRY(expanded->ops->parameters(expanded, task, request, fit, arena, parametric));
    parametric->declaration_count = formula->parameter_count;
    parametric->declarations = formula->parameters;
    return MODSEL_OK;
}

const ms_learner_ops ms_grouped_formula_ops = {.fit = fit_grouped,
                                               .nll_at = nll_at,
                                               .parameters = list_parameters,
                                               .redeclare = ms_formula_redeclare};
