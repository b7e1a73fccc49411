/* The learner that fits a linear or generalised linear model. */
#include "fit/learners.h"

#include "fit/linear/lost_rank.h"

#include <math.h>
#include <string.h>

static bool has_bounds(const ms_terms_fit *f)
{
    for (size_t j = 0; f->declarations && j < f->free.count; j++) {
        const ms_declaration *declaration = f->free_declarations[j];
        if (declaration && (isfinite(declaration->lower) || isfinite(declaration->upper)))
            return true;
    }
    return false;
}

/* Under the canonical link the deviance is convex, so a warm start cannot change a finite optimum.
 * Under separation there is none, and the result would depend on the start. */
static ms_status solve_glm(ms_terms_fit *f, ms_linear_problem problem)
{
    const ms_request *request = f->request;
    const ms_data *data = request->data;
    const ms_terms_state *warm = request->warm ? request->warm->state : NULL;
    if (warm && !warm->separated && ms_likelihood_is_canonical(&data->likelihood)) {
        double *eta;
        MS_TRY(ms_terms_state_predict(f->task, warm, data, request->rows, f->scratch, &eta));
        problem.start = eta;
        MS_TRY(ms_glm_solve(f->task, &problem, f->scratch, &f->solution));
        if (!f->solution.failure && f->solution.converged && !f->solution.separated)
            return MODSEL_OK;
        problem.start = NULL;
    }
    MS_TRY(ms_terms_fit_start(f, &problem.start));
    return ms_glm_solve(f->task, &problem, f->scratch, &f->solution);
}

/* Fits the free columns. Bounds apply to raw coefficients, so the columns are not centred when the
 * bounds are `enforced`. */
static ms_status solve(ms_terms_fit *f, bool enforced)
{
    const ms_request *request = f->request;
    const ms_table *table = request->data->table;
    MS_TRY(ms_working_basis_make(f->task, &f->free, table, request->rows,
                                 enforced ? MS_CENTRE_NOTHING : MS_CENTRE_FULLY, f->arena,
                                 &f->working));
    if (f->working.nonfinite_column)
        return ms_fit_fail(f->task, f->arena, f->fit, "%s is not finite in row %zu",
                           f->terms->items[f->working.nonfinite_column->term].text,
                           ms_table_row_number(table, f->working.nonfinite_row));
    bool direct = ms_likelihood_is_quadratic(&request->data->likelihood) && !enforced;
    MS_TRY(ms_design_new(f->task, &f->working.basis, table, request->rows, !direct, f->scratch,
                         &f->design));
    ms_linear_problem problem = {.design = &f->design,
                                 .inflations = f->working.inflations,
                                 .target = &f->target,
                                 .precise = request->detail,
                                 .fits_noise = ms_noise_is_free(&request->data->likelihood)};
    if (enforced)
        MS_TRY(ms_terms_fit_bounds(f, &problem));
    MS_TRY(direct ? ms_least_squares(f->task, &problem, f->scratch, &f->solution)
                  : solve_glm(f, problem));
    if (!f->solution.failure && request->data->likelihood.errors)
        MS_TRY(ms_gls_refine_linear(f->task, &problem, f->scratch, &f->solution, &f->gls));
    if (f->solution.failure)
        return ms_fit_fail(f->task, f->arena, f->fit, "%s", f->solution.failure);
    if (problem.fits_noise) {
        ms_request *fitted = ms_arena_copy(f->scratch, request, 1, sizeof *request);
        MS_NEED(f->task, f->request = fitted);
        MS_TRY(ms_target_under(f->task, &f->solution.noise.likelihood, f->arena, &f->target));
        fitted->data = f->target.data;
    }
    if (!request->detail && !f->declarations)
        return MODSEL_OK;
    MS_ALLOC(f->task, f->scratch, f->raw, f->free.count);
    return ms_working_basis_restore(f->task, &f->working, f->solution.qr, f->solution.coefficients,
                                    f->raw);
}

/* Stores the fixed and the linearly independent columns, their coefficients and the R factor. */
static ms_status keep_state(ms_terms_fit *f)
{
    const ms_qr *qr = f->solution.qr, *information = f->solution.information;
    const size_t count = qr->rank + f->all.count - f->free.count;
    ms_basis_column *columns, *kept;
    double *values;
    MS_ALLOC(f->task, f->arena, f->state, 1);
    MS_ALLOC(f->task, f->arena, columns, count);
    MS_ALLOC(f->task, f->arena, kept, qr->rank);
    MS_ALLOC(f->task, f->arena, values, count);
    for (size_t j = 0, free = 0, k = 0, next = 0; j < f->all.count; j++) {
        if (f->declarations && f->declarations[j] && f->declarations[j]->fixed) {
            columns[next] = f->all.columns[j];
            values[next++] = f->declarations[j]->start;
            continue;
        }
        if (k < qr->rank && qr->kept[k] == free) {
            columns[next] = kept[k++] = f->working.basis.columns[free];
            values[next++] = (double)f->solution.coefficients[free];
        }
        free++;
    }
    *f->state = (ms_terms_state){.basis = {count, columns, f->all.factor_count, f->all.factors},
                                 .values = values,
                                 .all = f->all,
                                 .kept = {qr->rank, kept, f->all.factor_count, f->all.factors},
                                 .bounded = has_bounds(f),
                                 .separated = f->solution.separated};
    if (information->rank < qr->rank)
        return MODSEL_OK;
    MS_TRY(ms_matrix_new(f->task, f->arena, qr->rank, qr->rank, &f->state->triangle));
    for (size_t k = 0; k < qr->rank; k++)
        memcpy(ms_matrix_column(f->state->triangle, k), ms_matrix_column(information->r, k),
               (k + 1) * sizeof(double));
    return MODSEL_OK;
}

static ms_status make_predictor(ms_terms_fit *f)
{
    const ms_data *data = f->request->data;
    const ms_rows rows = f->request->rows;
    MS_ALLOC(f->task, f->arena, f->predictor, 1);
    *f->predictor = (ms_predictor){.kind = MS_PREDICTOR_LINEAR,
                                   .likelihood = data->likelihood,
                                   .transform = f->terms->transform,
                                   .count = f->state->basis.count,
                                   .values = f->state->values,
                                   .basis = f->state->basis};
    if (!ms_is_smeared(data, &f->terms->transform))
        return MODSEL_OK;
    double *residuals;
    MS_TRY(ms_terms_state_predict(f->task, f->state, data, rows, f->scratch, &residuals));
    data->likelihood.link->invert(rows.count, residuals, residuals, NULL);
    for (size_t i = 0; i < rows.count; i++)
        residuals[i] = f->target.y[i] - residuals[i];
    f->predictor->smearing =
        ms_transform_smearing(&f->terms->transform, rows.count, residuals, f->target.weights);
    return MODSEL_OK;
}

static ms_status record_fit(ms_terms_fit *f)
{
    ms_fit *fit = f->fit;
    const ms_qr *qr = f->solution.qr;
    const bool has_errors = f->request->data->likelihood.errors;
    if (has_errors)
        f->target = f->gls.target;
    MS_TRY(keep_state(f));
    MS_TRY(make_predictor(f));
    ms_fit_set_likelihood(fit, &f->target, f->solution.deviance, (double)qr->rank);
    if (ms_noise_is_free(&f->target.data->likelihood))
        MS_TRY(ms_fit_set_noise(f->task, &f->solution.noise, f->arena, fit));
    fit->vc = fit->df;
    fit->columns = qr->rank - (qr->rank > 0 && f->state->kept.columns[0].piece_count == 0);
    fit->state = f->state;
    fit->predictor = f->predictor;
    if (!f->solution.converged) {
        fit->status = MS_FIT_NOT_CONVERGED;
        fit->message = "the likelihood was still rising when the steps ran out; try another "
                       "--link, or fewer terms";
    }
    if (has_errors)
        MS_TRY(ms_gls_record(f->task, &f->gls, f->arena, fit, f->predictor));
    MS_TRY(ms_terms_fit_structure(f, &fit->structure));
    if (!f->request->detail)
        return MODSEL_OK;
    MS_NEED(f->task,
            f->state->estimated = ms_arena_copy(f->arena, qr->kept, qr->rank, sizeof *qr->kept));
    return ms_terms_fit_report(f);
}

static ms_status fit_terms(const ms_learner *learner, ms_task *task, const ms_request *request,
                           ms_arena *arena, ms_fit *fit)
{
    MS_SCRATCH(scratch);
    const ms_rows rows = request->rows;
    ms_terms_fit f = {task, learner->terms, request, arena, &scratch, .fit = fit};
    *fit = ms_fit_blank(rows.count);
    if (rows.count == 0)
        return ms_fit_fail(task, arena, fit, "there are no rows to fit");
    MS_TRY(ms_target_make(task, request->data, rows, &learner->transform, &scratch, &f.target));
    if (f.target.error)
        return ms_fit_fail(task, arena, fit, "%s", f.target.error);
    MS_TRY(ms_basis_learn(task, f.terms, request->data->table, rows, arena, &f.all));
    if (f.all.count > MS_MAX_RANK && rows.count > MS_MAX_RANK)
        return ms_fit_fail(task, arena, fit,
                           "the model has %zu columns, and the limit without a penalty is %d; "
                           "use lasso or ridge",
                           f.all.count, MS_MAX_RANK);
    MS_TRY(ms_terms_fit_declare(&f));
    MS_TRY(solve(&f, false));
    if (ms_fit_usable(fit) && has_bounds(&f) && ms_terms_fit_violates_bounds(&f))
        MS_TRY(solve(&f, true));
    if (ms_fit_usable(fit))
        MS_TRY(ms_terms_fit_check_rank(&f));
    if (!ms_fit_usable(fit))
        return MODSEL_OK;
    return f.solution.softmax ? ms_terms_fit_record_classes(&f) : record_fit(&f);
}

static ms_status list_parameters(const ms_learner *learner, ms_task *task,
                                 const ms_request *request, const ms_fit *fit, ms_arena *arena,
                                 ms_parametric *parametric)
{
    const ms_terms_state *state = fit->state;
    const ms_terms *terms = learner->terms;
    ms_terms_fit f = {
        task, terms, request, arena, arena, .all = state->all, .target = parametric->target};
    MS_TRY(ms_terms_fit_declare(&f));
    parametric->target = f.target;
    parametric->basis = f.free;
    parametric->count = f.free.count;
    parametric->intercept = f.free.count > 0 && f.free.columns[0].piece_count == 0;
    parametric->declaration_count = parametric->other_count = terms->declaration_count;
    parametric->declarations = parametric->others = terms->declarations;
    for (size_t d = 0; d < terms->declaration_count; d++)
        if (strcmp(terms->declarations[d].name, "sigma2") == 0)
            parametric->variance = &terms->declarations[d];
    MS_ALLOC(task, arena, parametric->parameters, f.free.count);
    for (size_t j = 0; j < f.free.count; j++) {
        ms_free_parameter *parameter = &parametric->parameters[j];
        *parameter = (ms_free_parameter){{NULL, NAN, -INFINITY, .upper = INFINITY}, NAN, true};
        if (f.declarations && f.free_declarations[j])
            parameter->declaration = *f.free_declarations[j];
        parameter->declaration.name = f.free.columns[j].name;
    }
    for (size_t k = 0; k < fit->parameter_count; k++)
        parametric->parameters[state->estimated[k]].estimate = fit->parameters[k].value;
    return MODSEL_OK;
}

static ms_status redeclare(const ms_learner *learner, ms_task *task,
                           const ms_declaration *declarations, ms_arena *arena,
                           const ms_learner **redeclared)
{
    ms_terms *terms;
    MS_NEED(task, terms = ms_arena_copy(arena, learner->terms, 1, sizeof *terms));
    terms->declarations = declarations;
    return ms_terms_learner_new(task, terms, arena, redeclared);
}

static const ms_learner_ops OPS = {.fit = fit_terms,
                                   .fits_noise = true,
                                   .nll_at = ms_terms_nll_at,
                                   .leverages = ms_terms_leverages,
                                   .group_left_out = ms_terms_group_left_out,
                                   .hat = ms_terms_hat,
                                   .parameters = list_parameters,
                                   .redeclare = redeclare};

ms_status ms_terms_learner_new(ms_task *task, const ms_terms *terms, ms_arena *arena,
                               const ms_learner **learner)
{
    ms_learner *made;
    MS_ALLOC(task, arena, made, 1);
    *made = (ms_learner){.ops = &OPS,
                         .transform = terms->transform,
                         .terms = terms,
                         .fits_errors = true,
                         .full_model = made};
    *learner = made;
    return MODSEL_OK;
}

ms_status ms_terms_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                         ms_arena *arena, const ms_learner **learner)
{
    if (ms_terms_find_smooth(statement->terms))
        return ms_additive_build(task, statement, data, arena, learner);
    if (data->likelihood.family->is_categorical && statement->terms->declaration_count > 0)
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s: `where` is not available for the %s family",
                       statement->name, data->likelihood.family->name);
    MS_TRY(ms_terms_check_declarations(task, statement->terms, data));
    return ms_terms_learner_new(task, statement->terms, arena, learner);
}
