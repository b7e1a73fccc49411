#include "fit/gls/gls.h"

#include "fit/gls/alternate.h"
#include "fit/gls/sigma_precision.h"
#include "likelihood/variance_function.h"
#include "numeric/box_newton.h"

#include <math.h>
#include <string.h>

enum { MAX_ROUNDS = 200 };

/* A round of relinearising that lowers nll by less than this is the last. */
static const double NLL_TOLERANCE = 1e-9;
static const double FREE_SCALE_TOLERANCE = 1e-4; /* well above the optimiser's error */
static const double RELATIVE_STEP = 1e-6;        /* for differences in the dispersion */

/* The profile likelihood. Every evaluation starts from the best means so far, so that a wild trial
 * of the errors' parameters cannot carry the means to another optimum. */
typedef struct profile {
    ms_gls_means means;
    ms_box_problem box;
    double best_nll;
    double *best_values, *best_means;
} profile;

static void copy_means(const profile *p, double *values, double *means, const double *from_values,
                       const double *from_means)
{
    memcpy(values, from_values, p->means.problem->count * sizeof *values);
    memcpy(means, from_means, p->means.problem->target->rows.count * sizeof *means);
}

static void keep_means(profile *p, double nll)
{
    p->best_nll = nll;
    copy_means(p, p->best_values, p->best_means, p->means.point.values, p->means.point.means);
}

static ms_status profile_nll(ms_task *task, void *state, const double *error_values, double *nll)
{
    (void)task;
    profile *p = state;
    const ms_gls_point *point = &p->means.point;
    MS_TRY(ms_gls_means_profile(&p->means, error_values));
    *nll = point->nll;
    if (ms_gls_means_are_linear(&p->means))
        return MODSEL_OK;
    if (*nll < p->best_nll)
        keep_means(p, *nll);
    else
        copy_means(p, point->values, point->means, p->best_values, p->best_means);
    return MODSEL_OK;
}

static ms_status estimate_by_newton(ms_task *task, profile *p, ms_gls_solution *solution)
{
    MS_SCRATCH(scratch);
    const ms_errors *errors = p->means.errors;
    const size_t rows = p->means.problem->target->rows.count;
    double *residuals, *means, *values, best = INFINITY;
    MS_ALLOC(task, &scratch, residuals, rows);
    MS_ALLOC(task, &scratch, values, errors->count);
    MS_NEED(task, means = ms_arena_copy(&scratch, p->means.point.means, rows, sizeof *means));
    ms_gls_means_residuals(&p->means, residuals);
    for (size_t attempt = 0; attempt == 0 || attempt < errors->start_count; attempt++) {
        double nll;
        bool converged;
        MS_TRY(errors->structure->start(task, p->means.state, residuals, means, attempt, values));
        MS_TRY(ms_box_minimise(task, &p->box, values, &nll, &converged));
        if (attempt > 0 && !(nll < best - NLL_TOLERANCE))
            continue;
        best = nll;
        solution->converged = converged;
        memcpy(solution->error_values, values, errors->count * sizeof *values);
    }
    return MODSEL_OK;
}

/* Gathers the independent columns of the Jacobian that no bound holds, and then the residuals. */
static ms_status linear_model(ms_task *task, ms_gls_means *m, bool with_jacobian, ms_matrix *model)
{
    const ms_gls_problem *problem = m->problem;
    const bool needs_rank = with_jacobian && problem->expr.count > 0;
    if (needs_rank) {
        MS_TRY(ms_gls_means_linearise(m));
        MS_TRY(ms_qr_factor(task, &m->qr, NULL, NULL));
    }
    MS_TRY(ms_gls_means_linearise(m));
    *model = ms_matrix_part(m->qr.a, 0, m->qr.a.rows, 0, 0);
    for (size_t k = 0, count = needs_rank ? m->qr.rank : problem->count; k <= count; k++) {
        const size_t j = k == count ? problem->count : needs_rank ? m->qr.kept[k] : k;
        if (k < count && (!with_jacobian || (problem->allowed && !problem->allowed[j]) ||
                          (problem->lower && (m->point.values[j] <= problem->lower[j] ||
                                              m->point.values[j] >= problem->upper[j]))))
            continue;
        memmove(ms_matrix_column(*model, model->columns++), ms_matrix_column(m->qr.a, j),
                model->rows * sizeof(double));
    }
    return MODSEL_OK;
}

/* Applies the structure's own method to the linearised model (Lindstrom & Bates 1990). If that
 * raises nll, later rounds apply it to the residuals alone, which cannot. */
static ms_status estimate_by_structure(ms_task *task, profile *p, ms_gls_solution *solution)
{
    MS_SCRATCH(scratch);
    const ms_errors *errors = p->means.errors;
    bool with_jacobian = !p->means.problem->holds_means;
    double *values, best = INFINITY;
    MS_ALLOC(task, &scratch, values, errors->count);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        ms_matrix model;
        double nll = NAN;
        bool converged;
        memcpy(values, solution->error_values, errors->count * sizeof *values);
        MS_TRY(linear_model(task, &p->means, with_jacobian, &model));
        MS_TRY(errors->structure->estimate(task, p->means.state, model, round > 0, values,
                                           &converged));
        const bool is_exact = ms_gls_means_are_linear(&p->means);
        if (!is_exact)
            MS_TRY(profile_nll(task, p, values, &nll));
        if (round == 0 || nll < best) {
            memcpy(solution->error_values, values, errors->count * sizeof *values);
            solution->converged = converged;
        }
        if (is_exact || !(fabs(best - nll) > NLL_TOLERANCE) || (nll > best && !with_jacobian))
            return MODSEL_OK;
        with_jacobian &= nll < best;
        best = fmin(best, nll);
    }
    solution->converged = false;
    return MODSEL_OK;
}

static ms_status estimate_by_alternating(ms_task *task, profile *p, ms_gls_solution *solution)
{
    double nll;
    MS_TRY(ms_gls_alternate(&p->means, solution));
    keep_means(p, INFINITY);
    return solution->converged
               ? MODSEL_OK
               : ms_box_minimise(task, &p->box, solution->error_values, &nll, &solution->converged);
}

static ms_status reject_collapse(const ms_gls_means *m, ms_arena *arena, ms_gls_solution *solution)
{
    const ms_target *target = m->problem->target;
    size_t position;
    MS_TRY(ms_gls_find_collapsed_row(m, solution->error_values, &position));
    if (position != SIZE_MAX)
        MS_NEED(m->task,
                solution->failure = ms_arena_printf(
                    arena,
                    "the likelihood has no maximum: the model can fit row %zu exactly while %s "
                    "goes to 0 there; bound sigma's parameters in `where`, or give it a floor",
                    ms_table_row_number(target->data->table, ms_rows_at(target->rows, position)),
                    m->errors->text));
    return MODSEL_OK;
}

static ms_status report_at(ms_task *task, profile *p, const double *values, double *reported)
{
    double nll;
    MS_TRY(profile_nll(task, p, values, &nll));
    p->means.errors->structure->report(
        p->means.errors, values,
        ms_target_dispersion(p->means.problem->target, p->means.point.deviance), reported);
    return MODSEL_OK;
}

/* The delta method, with the observed information of the profile likelihood. A value that depends
 * on a parameter at a bound has no variance. */
static ms_status variances_by_differences(ms_task *task, profile *p,
                                          const ms_gls_solution *solution, double *variances)
{
    MS_SCRATCH(scratch);
    const ms_errors *errors = p->means.errors;
    const ms_target *target = &solution->target;
    const size_t count = errors->count, reported = errors->reported_count;
    const double dispersion = ms_target_dispersion(target, solution->deviance);
    const double *values = solution->error_values;
    ms_matrix hessian, slopes;
    double *steps, *moved, *at;
    MS_TRY(ms_matrix_new(task, &scratch, count, count, &hessian));
    MS_TRY(ms_matrix_new(task, &scratch, count, reported, &slopes));
    MS_ALLOC(task, &scratch, steps, count);
    MS_ALLOC(task, &scratch, at, reported);
    MS_NEED(task, moved = ms_arena_copy(&scratch, values, count, sizeof *moved));
    if (count > 0)
        MS_TRY(ms_box_hessian(task, &p->box, values, hessian, steps));
    for (size_t j = 0; j < count; j++) {
        const bool held = ms_box_is_at_bound(&p->box, values, j);
        moved[j] += steps[j];
        if (held)
            errors->structure->report(errors, moved, dispersion, at);
        else
            MS_TRY(report_at(task, p, moved, at));
        moved[j] = values[j];
        for (size_t r = 0; r < reported; r++) {
            const double slope = (at[r] - solution->noise[r].value) / steps[j];
            ms_matrix_column(slopes, r)[j] = held && slope != 0 ? NAN : slope;
        }
        for (size_t k = 0; held && k < count; k++)
            ms_matrix_column(hessian, j)[k] = ms_matrix_column(hessian, k)[j] = k == j;
    }
    const bool definite = count == 0 || ms_matrix_cholesky(hessian);
    for (size_t r = 0; r < reported; r++) {
        double *column = ms_matrix_column(slopes, r);
        if (count > 0 && definite)
            ms_triangle_solve(hessian, MS_TRANSPOSED, column);
        variances[r] = definite ? ms_dot(count, column, column) : NAN;
    }
    return MODSEL_OK;
}

/* The dispersion follows the other parameters, and given them its logarithm has the variance 2/n.
 */
static ms_status add_standard_errors(ms_task *task, profile *p, const ms_gls_solution *solution)
{
    MS_SCRATCH(scratch);
    const ms_errors *errors = p->means.errors;
    const ms_target *target = &solution->target;
    const double dispersion = ms_target_dispersion(target, solution->deviance);
    const double *values = solution->error_values;
    double *variances, *at;
    MS_ALLOC(task, &scratch, variances, errors->reported_count);
    MS_ALLOC(task, &scratch, at, errors->reported_count);
    if (errors->structure->profile_variances) {
        ms_matrix model;
        MS_TRY(linear_model(task, &p->means, !p->means.problem->holds_means, &model));
        MS_TRY(
            errors->structure->profile_variances(task, p->means.state, model, values, variances));
    } else {
        MS_TRY(variances_by_differences(task, p, solution, variances));
    }
    errors->structure->report(errors, values, dispersion * (1 + RELATIVE_STEP), at);
    const double spread =
        ms_data_estimates_variance(target->data) ? sqrt(2 / (double)target->rows.count) : 0;
    for (size_t r = 0; r < errors->reported_count; r++) {
        const double se =
            hypot(sqrt(variances[r]), spread * (at[r] - solution->noise[r].value) / RELATIVE_STEP);
        solution->noise[r].se = se > 0 ? se : NAN;
    }
    return MODSEL_OK;
}

static ms_status divide_weights(ms_task *task, const ms_gls_means *m, ms_arena *arena,
                                ms_gls_solution *solution)
{
    ms_target *target = &solution->target;
    const ms_error_rows at = {target->data, target->rows, target->weights, m->point.means};
    double *weights;
    MS_ALLOC(task, arena, weights, at.rows.count);
    MS_TRY(m->errors->structure->variances(task, m->errors, solution->error_values, &at, weights));
    for (size_t i = 0; i < at.rows.count; i++)
        weights[i] = ms_weight(at.weights, i) / weights[i];
    target->weights = weights;
    return MODSEL_OK;
}

/* Copies the solution out of the workspace, which the standard errors will overwrite. */
static ms_status keep_solution(ms_task *task, const ms_gls_means *m, ms_arena *arena,
                               ms_gls_solution *solution)
{
    const ms_errors *errors = m->errors;
    const size_t count = m->problem->count, rank = m->qr.rank;
    ms_qr *information;
    double *reported;
    solution->converged &= m->converged;
    solution->deviance = m->point.deviance;
    if (errors->structure->group_count)
        solution->group_count = errors->structure->group_count(m->state);
    solution->target = *m->problem->target;
    solution->target.constant += m->point.log_determinant / 2;
    MS_NEED(task, solution->values = ms_arena_copy(arena, m->point.values, count, sizeof(double)));
    if (errors->is_diagonal)
        MS_TRY(divide_weights(task, m, arena, solution));
    MS_ALLOC(task, arena, information, 1);
    MS_NEED(task, information->kept = ms_arena_copy(arena, m->qr.kept, rank, sizeof(size_t)));
    MS_TRY(ms_matrix_new(task, arena, rank, rank, &information->r));
    for (size_t k = 0; k < rank; k++)
        memcpy(ms_matrix_column(information->r, k), ms_matrix_column(m->qr.r, k),
               (k + 1) * sizeof(double));
    information->rank = rank;
    solution->information = information;
    MS_ALLOC(task, arena, reported, errors->reported_count);
    MS_ALLOC(task, arena, solution->noise, errors->reported_count);
    errors->structure->report(errors, solution->error_values,
                              ms_target_dispersion(&solution->target, solution->deviance),
                              reported);
    for (size_t r = 0; r < errors->reported_count; r++)
        solution->noise[r] = (ms_parameter){errors->names[r], reported[r], .se = NAN};
    return MODSEL_OK;
}

/* The likelihood has no maximum where the residuals are too few or vanish. */
static const char *why_inestimable(const ms_gls_means *m)
{
    const ms_gls_problem *problem = m->problem;
    const ms_target *target = problem->target;
    const size_t rows = target->rows.count;
    size_t count = m->errors->count + ms_data_estimates_variance(target->data);
    for (size_t j = 0; j < problem->count; j++)
        count += !problem->allowed || problem->allowed[j];
    if (rows < count)
        return "there are fewer rows than parameters of the means and the errors together";
    ms_gls_means_residuals(m, m->residuals);
    if (ms_dot(rows, m->residuals, m->residuals) <= (double)rows * target->variance_floor)
        return "the model fits exactly, which leaves no errors whose structure could be estimated";
    return NULL;
}

ms_status ms_gls_solve(ms_task *task, const ms_gls_problem *problem, ms_arena *arena,
                       ms_gls_solution *solution)
{
    MS_SCRATCH(scratch);
    const ms_errors *errors = problem->target->data->likelihood.errors;
    const char *failure = NULL;
    profile p;
    p.box = (ms_box_problem){errors->count, errors->lower, errors->upper, profile_nll, &p};
    *solution = (ms_gls_solution){.converged = true};
    MS_TRY(ms_gls_means_new(task, problem, &scratch, &p.means, &failure));
    if (!failure && errors->count > 0)
        failure = why_inestimable(&p.means);
    if (failure) {
        MS_NEED(task, solution->failure = ms_arena_printf(arena, "%s", failure));
        return MODSEL_OK;
    }
    MS_ALLOC(task, arena, solution->error_values, errors->count);
    MS_ALLOC(task, &scratch, p.best_values, problem->count);
    MS_ALLOC(task, &scratch, p.best_means, problem->target->rows.count);
    keep_means(&p, INFINITY);
    if (errors->structure->estimate_at_means)
        MS_TRY(estimate_by_alternating(task, &p, solution));
    else if (errors->count > 0)
        MS_TRY(errors->structure->estimate ? estimate_by_structure(task, &p, solution)
                                           : estimate_by_newton(task, &p, solution));
    MS_TRY(ms_gls_means_finish(&p.means, solution->error_values));
    if (p.means.point.nll == INFINITY) {
        solution->failure = errors->structure->why_no_estimate;
        if (solution->failure)
            return MODSEL_OK;
        MS_NEED(task, solution->failure = ms_arena_printf(
                          arena,
                          "no values were found at which %s gives every row a positive and "
                          "finite variance",
                          errors->text));
        return MODSEL_OK;
    }
    if (errors->structure->estimate_at_means && (errors->count > 0 || errors->reads_means))
        MS_TRY(reject_collapse(&p.means, arena, solution));
    if (solution->failure)
        return MODSEL_OK;
    MS_TRY(keep_solution(task, &p.means, arena, solution));
    if (!problem->detail || solution->redundant_count > 0)
        return MODSEL_OK;
    return ms_variance_function_of(errors)
               ? ms_gls_sigma_standard_errors(&p.means, &p.box, solution)
               : add_standard_errors(task, &p, solution);
}

ms_status ms_gls_record(ms_task *task, const ms_gls_solution *solution, ms_arena *arena,
                        ms_fit *fit, ms_predictor *predictor)
{
    ms_likelihood likelihood = solution->target.data->likelihood;
    const ms_errors *errors = likelihood.errors;
    MS_NEED(task, likelihood.error_values =
                      ms_arena_copy(arena, solution->error_values, errors->count, sizeof(double)));
    fit->likelihood = predictor->likelihood = likelihood;
    /* However many rows there are, the groups alone determine the variance between them. */
    if (solution->group_count > 0)
        fit->interval_dof = fmin(fit->interval_dof, (double)solution->group_count - 1);
    fit->noise_count = errors->reported_count;
    MS_NEED(task, fit->noise =
                      ms_arena_copy(arena, solution->noise, fit->noise_count, sizeof *fit->noise));
    fit->k -= (double)solution->redundant_count;
    if (solution->redundant_count > 0)
        MS_TRY(ms_warn(task, arena, &fit->warnings, "redundant_noise",
                       "the data determine only %zu of the %zu parameters of %s, so k counts that "
                       "many and they have no standard errors",
                       errors->count - solution->redundant_count, errors->count, errors->text));
    /* Where V's own parameters have set its scale, the deviance equals the number of rows. The
     * intervals then allow for that estimate as they do for a dispersion. */
    const double rows = (double)fit->rows;
    if (errors->absorbs_scale && errors->count > 0 &&
        fabs(fit->deviance - rows) < FREE_SCALE_TOLERANCE * rows)
        fit->interval_dof = rows - fit->df;
    if (!solution->converged) {
        fit->status = MS_FIT_NOT_CONVERGED;
        fit->message = "the likelihood was still rising when the steps ran out; the parameters of "
                       "the errors may have no finite estimate";
    }
    return MODSEL_OK;
}

ms_status ms_gls_root_information(ms_task *task, const ms_fit *fit, const ms_request *request,
                                  ms_matrix jacobian, ms_parameter *parameters)
{
    MS_SCRATCH(scratch);
    ms_target target;
    double *means, log_determinant;
    MS_ALLOC(task, &scratch, means, jacobian.rows);
    MS_TRY(ms_target_make(task, request->data, request->rows, &fit->predictor->transform, &scratch,
                          &target));
    MS_TRY(ms_predict_link(task, fit->predictor, request->data, request->rows, means));
    MS_TRY(ms_errors_whiten(task, &fit->likelihood, &target, means, jacobian, &log_determinant));
    for (size_t j = 0; j < jacobian.columns; j++) {
        const double *column = ms_matrix_column(jacobian, j);
        if (!isnan(parameters[j].root_information))
            parameters[j].root_information =
                sqrt(ms_dot(jacobian.rows, column, column)) / sqrt(fit->dispersion);
    }
    return MODSEL_OK;
}

ms_status ms_gls_nll_at(ms_task *task, const ms_fit *fit, const ms_target *target,
                        const double *means, double *nll)
{
    MS_SCRATCH(scratch);
    double *residuals, log_determinant;
    MS_ALLOC(task, &scratch, residuals, target->rows.count);
    MS_TRY(ms_errors_residuals(task, &fit->likelihood, target, means, residuals, &log_determinant));
    *nll = ms_target_nll(target, ms_dot(target->rows.count, residuals, residuals)) +
           log_determinant / 2;
    if (!isfinite(*nll))
        *nll = INFINITY;
    return MODSEL_OK;
}
