/* The learner that fits a nonlinear formula by maximum likelihood. */
#include "fit/learners.h"

#include "expr/evaluate.h"
#include "fit/clustered.h"
#include "fit/formula_errors.h"
#include "fit/gls/formula.h"
#include "fit/gls/reweighted_search.h"
#include "fit/nonlinear/breakdown.h"
#include "fit/nonlinear/centre.h"
#include "fit/nonlinear/degenerate.h"
#include "fit/nonlinear/equivalent.h"
#include "fit/nonlinear/grow.h"
#include "fit/nonlinear/phase.h"
#include "fit/nonlinear/shape.h"
#include "fit/nonlinear/shortest.h"
#include "language/copies.h"

#include <math.h>
#include <string.h>

/* These are the relative falls in deviance at which to stop. The reported fit of a typed formula
 * runs to rounding error, but a fold or an imported formula needs fewer digits. */
#define FOLD_TOLERANCE 1e-14
#define IMPORT_TOLERANCE 1e-8
/* A relative change in deviance moves nll by rows/2 times as much, so the tolerance shrinks above
 * this many rows. */
#define IMPORT_ROWS 100.0
/* Scaled deviances that are this close belong to one optimum. */
#define SAME_DEVIANCE 1e-6

/* `right` is the right side as typed, or the centred one that a predictor holds. */
static ms_status make_solver(const ms_formula *formula, ms_expr right, ms_task *task,
                             const ms_request *request, ms_arena *arena, ms_target *target,
                             ms_solver **solver)
{
    MS_TRY(ms_target_make(task, request->data, request->rows, &formula->transform, arena, target));
    return ms_solver_new(task, right, formula->parameter_count, formula->parameters, target, arena,
                         solver);
}

static bool has_every_start(const ms_formula *formula)
{
    for (size_t j = 0; j < formula->parameter_count; j++)
        if (isnan(formula->parameters[j].start))
            return false;
    return true;
}

/* Returns ms_solve_plan's `starts`. An imported formula is only refined from its own values. */
static size_t start_count(const ms_task *task, const ms_formula *formula)
{
    if (task->options->starts > 0)
        return (size_t)task->options->starts;
    return formula->imported && has_every_start(formula);
}

static double tolerance_for(const ms_formula *formula, const ms_request *request)
{
    if (formula->imported && !request->warm)
        return IMPORT_TOLERANCE * fmin(1, IMPORT_ROWS / (double)request->rows.count);
    return request->detail && !formula->imported ? 0 : FOLD_TOLERANCE;
}

/* Finds the estimates, from the warm start alone if an earlier search found a single optimum. */
static ms_status find_values(ms_task *task, const ms_formula *formula, const ms_request *request,
                             ms_solver *solver, double *values, ms_solution *solution)
{
    MS_SCRATCH(scratch);
    double *start;
    bool complete = has_every_start(formula);
    MS_ALLOC(task, &scratch, start, formula->parameter_count);
    for (size_t j = 0; j < formula->parameter_count; j++)
        start[j] = values[j] = formula->parameters[j].start;
    if (task->options->no_refit && complete) {
        solution->converged = true;
        return ms_solver_deviance(solver, values, &solution->deviance);
    }
    ms_solve_plan plan = {.starts = 1,
                          .tolerance = tolerance_for(formula, request),
                          .brief = formula->imported && task->options->starts == 0,
                          .stream = request->stream};
    const ms_fit *warm = request->warm;
    const bool continues = warm && request->continues;
    ms_solution continued = {.deviance = INFINITY};
    double *continued_values;
    MS_ALLOC(task, &scratch, continued_values, formula->parameter_count);
    if ((continues || (request->trust_search && warm->optima == MS_OPTIMA_ONE)) &&
        ms_expr_equal(warm->predictor->expr, formula->right)) {
        plan.start = warm->predictor->values;
        plan.warm = true;
        MS_TRY(ms_solve(solver, &plan, values, solution));
        if (solution->deviance < INFINITY && !(continues && request->detail))
            return MODSEL_OK;
        continued = *solution;
        memcpy(continued_values, values, formula->parameter_count * sizeof *values);
    }
    plan.start = start;
    plan.warm = false;
    plan.starts = start_count(task, formula);
    if (ms_expr_copy_count(formula->right) > 0)
        MS_TRY(ms_solve_by_growing(solver, formula, &plan, values, solution));
    else
        MS_TRY(ms_solve(solver, &plan, values, solution));
    if (continued.deviance < solution->deviance - SAME_DEVIANCE) {
        *solution = continued;
        solution->multimodal = true;
        memcpy(values, continued_values, formula->parameter_count * sizeof *values);
    }
    return MODSEL_OK;
}

/* Moves from the optimum with independent errors to the nearest under the request's, which
 * `target` is then given. */
static ms_status fit_errors(ms_task *task, const ms_formula *formula, const ms_request *request,
                            ms_arena *arena, double *values, ms_precision *precision,
                            ms_target *target, ms_gls_solution *gls, ms_fit *fit)
{
    MS_TRY(ms_target_make(task, request->data, request->rows, &formula->transform, arena, target));
    const bool holds_means = task->options->no_refit && has_every_start(formula);
    MS_TRY(ms_gls_refine_formula(task, formula, target, holds_means, arena, values,
                                 request->detail ? precision : NULL, gls));
    if (gls->failure)
        return ms_fit_fail(task, arena, fit, "%s", gls->failure);
    *target = gls->target;
    ms_fit_set_likelihood(fit, target, gls->deviance, fit->df);
    return MODSEL_OK;
}

/* The information is that of the formula as typed, whatever was centred. */
static ms_status whiten_information(ms_task *task, const ms_formula *formula,
                                    const ms_request *request, const ms_fit *fit,
                                    ms_parameter *parameters)
{
    MS_SCRATCH(scratch);
    const size_t count = formula->parameter_count;
    ms_matrix jacobian;
    double *values, *means;
    MS_TRY(ms_matrix_new(task, &scratch, request->rows.count, count, &jacobian));
    MS_ALLOC(task, &scratch, values, count);
    MS_ALLOC(task, &scratch, means, request->rows.count);
    for (size_t j = 0; j < count; j++)
        values[j] = parameters[j].value;
    MS_TRY(ms_expr_differentiate(task, formula->right, values, count, request->data->table,
                                 request->rows, means, jacobian.values, jacobian.stride));
    return ms_gls_root_information(task, fit, request, jacobian, parameters);
}

static void mark_not_converged(ms_fit *fit)
{
    fit->status = MS_FIT_NOT_CONVERGED;
    fit->message = "the fit was still improving when its steps ran out: the optimum may lie at "
                   "infinity; try starts or bounds in `where`";
}

static ms_status warn_of_solution(ms_task *task, const ms_formula *formula, const ms_target *target,
                                  const double *values, const ms_solution *solution,
                                  ms_arena *arena, ms_fit *fit)
{
    if (solution->uncertain)
        MS_TRY(
            ms_warn(task, arena, &fit->warnings, "optimum_uncertain",
                    "the search's starts ended at different optima and did not confirm the best, "
                    "so a better fit may exist; try another --seed, a large --starts, or starts "
                    "and bounds in `where`"));
    return ms_warn_of_degenerate_copy(task, formula, target, values, solution->deviance, arena,
                                      fit);
}

static ms_status search_and_fit(const ms_learner *learner, ms_task *task, const ms_request *request,
                                const double *weights, ms_arena *arena, ms_fit *fit)
{
    ms_centred_formula centred = {.formula = *learner->formula};
    if (!task->options->no_refit && !learner->formula->is_expansion)
        MS_TRY(ms_formula_centre(task, learner->formula, request->data->table, request->rows, arena,
                                 &centred));
    const ms_formula *formula = &centred.formula;
    size_t count = formula->parameter_count;
    MS_SCRATCH(scratch);
    ms_target target;
    ms_solver *solver;
    ms_solution solution = {0};
    double *values;
    *fit = ms_fit_blank(request->rows.count);
    if (request->rows.count == 0)
        return ms_fit_fail(task, arena, fit, "there are no rows to fit");
    const bool has_errors = request->data->likelihood.errors;
    ms_data independent = *request->data;
    independent.likelihood = ms_likelihood_without_errors(independent.likelihood);
    independent.weights = weights;
    ms_request searched = *request;
    if (has_errors)
        searched.data = &independent;
    MS_TRY(make_solver(formula, formula->right, task, &searched, &scratch, &target, &solver));
    if (target.error)
        return ms_fit_fail(task, arena, fit, "%s", target.error);
    MS_ALLOC(task, arena, values, count);
    MS_TRY(find_values(task, formula, request, solver, values, &solution));
    ms_fitted_formula fitted = {formula, &target, values};
    if (solution.deviance == INFINITY)
        return ms_explain_failure(task, &fitted, arena, fit);

    /* Typed starts determine the intended phase and signs. Imported signs are also kept. */
    bool started = has_every_start(learner->formula);
    if (request->detail && !(started && (!formula->imported || task->options->no_refit)))
        MS_TRY(ms_solver_reduce_phases(solver, !formula->imported, values, &solution.deviance));

    ms_copies_sort(formula, values);
    ms_precision precision;
    if (request->detail)
        MS_TRY(ms_solver_precision(solver, values, arena, &precision));
    else
        MS_TRY(ms_solver_df(solver, values, &precision.df, NULL));
    if (request->detail && precision.df < count && !started &&
        ms_expr_copy_count(formula->right) == 0) {
        MS_TRY(ms_shorten_optimum(task, formula, &target, solver, values, &solution));
        MS_TRY(ms_solver_reduce_phases(solver, true, values, &solution.deviance));
        MS_TRY(ms_solver_precision(solver, values, arena, &precision));
    }
    ms_fit_set_likelihood(fit, &target, solution.deviance, (double)precision.df);
    if (start_count(task, formula) != 1)
        fit->optima = solution.multimodal ? MS_OPTIMA_SEVERAL : MS_OPTIMA_ONE;
    fit->structure = ms_structure_of(learner->formula->right);
    fit->columns = fit->structure.variables;
    fit->vc = ms_solver_is_linear(solver) ? fit->df : NAN;
    if (!solution.converged)
        mark_not_converged(fit);
    MS_TRY(ms_check_breakdown(solver, &fitted, &precision, request->detail, arena, fit));
    ms_target final = target;
    ms_gls_solution gls;
    if (has_errors && ms_fit_usable(fit))
        MS_TRY(fit_errors(task, formula, request, arena, values, &precision, &final, &gls, fit));
    fitted.target = &final;
    if (!ms_fit_usable(fit))
        return MODSEL_OK;

    ms_predictor *predictor;
    ms_parameter *parameters;
    MS_ALLOC(task, arena, predictor, 1);
    MS_ALLOC(task, arena, parameters, count);
    *predictor = (ms_predictor){.kind = MS_PREDICTOR_FORMULA,
                                .likelihood = request->data->likelihood,
                                .transform = formula->transform,
                                .count = count,
                                .values = values,
                                .expr = formula->right};
    for (size_t j = 0; j < count; j++)
        parameters[j] = (ms_parameter){formula->parameters[j].name, values[j], NAN,
                                       request->detail ? precision.root_information[j] : NAN};
    fit->predictor = predictor;
    fit->parameter_count = count;
    fit->parameters = parameters;
    if (has_errors)
        MS_TRY(ms_gls_record(task, &gls, arena, fit, predictor));
    MS_TRY(ms_find_smearing(task, &fitted, &predictor->smearing));
    if (!request->detail)
        return MODSEL_OK;
    MS_TRY(warn_of_solution(task, formula, &target, values, &solution, arena, fit));
    MS_TRY(ms_diagnose_fit(task, &fitted, &precision, arena, fit));
    MS_TRY(ms_formula_add_standard_errors(task, &final, &precision, arena, fit, parameters,
                                          predictor));
    /* An imported formula's parameters have no meaning, and redundancy has its own warning. */
    if (!formula->imported && !task->options->no_refit && solution.converged &&
        precision.df == count && !has_errors)
        MS_TRY(ms_warn_of_equivalent_optimum(solver, arena, fit));
    MS_TRY(ms_centred_restore(&centred, solver, predictor, parameters));
    if (has_errors)
        MS_TRY(whiten_information(task, learner->formula, request, fit, parameters));
    return ms_formula_record_bounds(task, learner->formula, arena, fit, parameters);
}

static ms_status fit_formula(const ms_learner *learner, ms_task *task, const ms_request *request,
                             ms_arena *arena, ms_fit *fit)
{
    return ms_search_reweighted(search_and_fit, learner, task, request, arena, fit);
}

static ms_status nll_at(const ms_learner *learner, ms_task *task, const ms_request *request,
                        const ms_fit *fit, const double *values, double *nll)
{
    MS_SCRATCH(scratch);
    ms_target target;
    if (request->data->likelihood.errors) {
        const ms_predictor typed = {MS_PREDICTOR_FORMULA, .values = values,
                                    .expr = learner->formula->right};
        double *means;
        MS_ALLOC(task, &scratch, means, request->rows.count);
        MS_TRY(ms_target_make(task, request->data, request->rows, &learner->transform, &scratch,
                              &target));
        MS_TRY(ms_predict_link(task, &typed, request->data, request->rows, means));
        return ms_gls_nll_at(task, fit, &target, means, nll);
    }
    ms_solver *solver;
    double deviance;
    MS_TRY(make_solver(learner->formula, learner->formula->right, task, request, &scratch, &target,
                       &solver));
    MS_TRY(ms_solver_deviance(solver, values, &deviance));
    *nll = ms_target_nll(&target, deviance);
    return MODSEL_OK;
}

static ms_status find_leverages(const ms_learner *learner, ms_task *task, const ms_request *request,
                                const ms_fit *fit, double *leverages, bool *exact)
{
    const ms_formula *formula = learner->formula;
    const ms_data *data = request->data;
    if (data->likelihood.errors) {
        for (size_t i = 0; i < request->rows.count; i++)
            leverages[i] = NAN;
        *exact = false;
        return MODSEL_OK;
    }
    MS_SCRATCH(scratch);
    ms_target target;
    ms_solver *solver;
    ms_precision precision;
    MS_TRY(make_solver(formula, fit->predictor->expr, task, request, &scratch, &target, &solver));
    MS_TRY(ms_solver_precision(solver, fit->predictor->values, &scratch, &precision));
    *exact = ms_solver_is_linear(solver) && ms_likelihood_is_quadratic(&data->likelihood) &&
             !task->options->no_refit;
    for (size_t j = 0; j < formula->parameter_count; j++)
        *exact &=
            formula->parameters[j].lower == -INFINITY && formula->parameters[j].upper == INFINITY;
    ms_formula centred = *formula;
    centred.right = fit->predictor->expr;
    return ms_find_leverages(task, &(ms_fitted_formula){&centred, &target, fit->predictor->values},
                             precision.root, leverages);
}

static ms_status find_group_left_out(const ms_learner *learner, ms_task *task,
                                     const ms_request *request, const ms_fit *fit,
                                     double *residuals)
{
    MS_SCRATCH(scratch);
    ms_target target;
    ms_solver *solver;
    ms_precision precision;
    ms_predictor predictor = *fit->predictor;
    MS_TRY(
        make_solver(learner->formula, predictor.expr, task, request, &scratch, &target, &solver));
    MS_TRY(ms_solver_precision(solver, predictor.values, &scratch, &precision));
    predictor.root = precision.root;
    return ms_cluster_left_out(task, &target, &predictor, residuals);
}

/* In a*(x + b) either parameter is linear, but not both. Conjugate ones are preferred, since least
 * squares integrates them out exactly. */
static ms_status list_parameters(const ms_learner *learner, ms_task *task,
                                 const ms_request *request, const ms_fit *fit, ms_arena *arena,
                                 ms_parametric *parametric)
{
    const ms_formula *formula = learner->formula;
    size_t count = parametric->count = parametric->declaration_count = formula->parameter_count;
    parametric->declarations = formula->parameters;
    parametric->variance = formula->variance;
    parametric->other_count = formula->noise_count;
    parametric->others = formula->noise;
    parametric->expr = formula->right;
    MS_SCRATCH(scratch);
    ms_shape shape;
    bool *linear;
    MS_ALLOC(task, &scratch, linear, count);
    MS_ALLOC(task, arena, parametric->parameters, count);
    MS_TRY(ms_shape_find(task, formula->right, count, &scratch, &shape));
    for (int pass = ms_likelihood_is_quadratic(&request->data->likelihood) ? 0 : 1; pass < 2;
         pass++)
        for (size_t j = 0; j < count; j++)
            if (!linear[j] && (pass == 1 || ms_declaration_is_conjugate(&formula->parameters[j]))) {
                linear[j] = true;
                MS_TRY(ms_shape_is_affine(task, &shape, linear, &linear[j]));
            }
    for (size_t j = 0; j < count; j++)
        parametric->parameters[j] =
            (ms_free_parameter){formula->parameters[j], fit->parameters[j].value, linear[j]};
    return MODSEL_OK;
}

ms_status ms_formula_redeclare(const ms_learner *learner, ms_task *task,
                               const ms_declaration *declarations, ms_arena *arena,
                               const ms_learner **redeclared)
{
    ms_formula *formula;
    MS_NEED(task, formula = ms_arena_copy(arena, learner->formula, 1, sizeof *formula));
    formula->parameters = declarations;
    return ms_formula_learner_new(task, formula, arena, redeclared);
}

ms_status ms_formula_learner_new(ms_task *task, const ms_formula *formula, ms_arena *arena,
                                 const ms_learner **learner)
{
    static const ms_learner_ops ops = {.fit = fit_formula,
                                       .nll_at = nll_at,
                                       .leverages = find_leverages,
                                       .group_left_out = find_group_left_out,
                                       .parameters = list_parameters,
                                       .redeclare = ms_formula_redeclare};
    if (formula->parameter_count > MS_MAX_FORMULA_PARAMETERS)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "the formula has %zu parameters, and the limit is %d; write a large linear "
                       "model as terms, with ~",
                       formula->parameter_count, MS_MAX_FORMULA_PARAMETERS);
    if (ms_formula_is_grouped(formula) && ms_expr_copy_count(formula->right) > 0)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "repeat cannot be combined with vary or with a parameter for each group, as "
                       "in V[g]; write the copies out, or fit each group with --filter");
    ms_learner *made;
    MS_ALLOC(task, arena, made, 1);
    *made = (ms_learner){.ops = ms_formula_is_grouped(formula) ? &ms_grouped_formula_ops : &ops,
                         .transform = formula->transform,
                         .formula = formula,
                         .fits_errors = true,
                         .full_model = made};
    *learner = made;
    return MODSEL_OK;
}

ms_status ms_formula_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                           ms_arena *arena, const ms_learner **learner)
{
    (void)data;
    return ms_formula_learner_new(task, statement->formula, arena, learner);
}
