/* Scores one subset: from its deviance, by fitting a GLM, or by fitting its learner. */
#include "fit/gls/linear.h"
#include "score/gaussian_marginal.h"
#include "search/linear/problem.h"

#include <math.h>
#include <string.h>

ms_status ms_subset_score(const ms_subset_problem *problem, ms_task *task, double deviance,
                          size_t rank, double *score)
{
    static const ms_predictor UNUSED = {0};
    const ms_request *request = problem->request;
    size_t columns = rank - (rank > 0 && problem->intercept);
    deviance = deviance < problem->min_deviance ? problem->min_deviance : deviance;
    *score = INFINITY;
    if (rank >= request->rows.count || isnan(deviance))
        return MODSEL_OK;
    ms_score found;
    if (ms_criterion_has(problem->criterion, MS_MARGINAL_LIKELIHOOD)) {
        found.value =
            ms_g_prior_evidence(&problem->marginal, deviance, problem->null_deviance, columns);
    } else {
        ms_fit fit = {.columns = columns, .vc = (double)rank, .predictor = &UNUSED};
        ms_fit_set_likelihood(&fit, &problem->target, deviance,
                              (double)(rank * problem->predictor_count));
        ms_scoring scoring = {.request = request,
                              .fit = &fit,
                              .reference_variance = problem->goal->reference_variance,
                              .mixed_transforms = problem->goal->mixed_transforms};
        MS_TRY(ms_criterion_score(problem->criterion, task, &scoring, &found));
    }
    *score = isnan(found.value) ? INFINITY : found.value;
    return MODSEL_OK;
}

static ms_status evaluate_learner(const ms_subset_problem *problem, ms_task *task,
                                  ms_term_list subset, ms_arena *scratch, ms_subset_fit *result)
{
    MS_NEED(task, subset.items =
                      ms_arena_copy(scratch, subset.items, subset.count, sizeof *subset.items));
    ms_term_list_sort(subset);
    ms_request request = {.data = problem->request->data,
                          .rows = problem->request->rows,
                          .detail = true,
                          .stream = problem->request->stream};
    ms_fit fit;
    ms_scoring scoring = {.request = &request,
                          .fit = &fit,
                          .reference_variance = problem->goal->reference_variance,
                          .mixed_transforms = problem->goal->mixed_transforms,
                          .arena = scratch,
                          .scratch = scratch};
    MS_TRY(ms_term_search_learner(problem->search, task, subset, scratch, &scoring.learner));
    MS_TRY(ms_learner_fit(scoring.learner, task, &request, scratch, &fit));
    if (!ms_fit_usable(&fit))
        return MODSEL_OK;
    ms_score score;
    MS_TRY(ms_criterion_score(problem->criterion, task, &scoring, &score));
    *result = (ms_subset_fit){isnan(score.value) ? INFINITY : score.value, fit.deviance,
                              (size_t)fit.df / problem->predictor_count};
    return MODSEL_OK;
}

/* Builds the subset's columns from those of the design. */
static ms_status gather(const ms_subset_problem *problem, ms_task *task, ms_term_list subset,
                        ms_arena *scratch, ms_matrix *matrix, double **inflations)
{
    const ms_design *design = &problem->design;
    const ms_column_run intercept = {0, problem->intercept};
    size_t width = intercept.count;
    for (size_t i = 0; i < subset.count; i++)
        width += problem->runs[subset.items[i]].count;
    MS_TRY(ms_matrix_new(task, scratch, design->row_count, width, matrix));
    MS_ALLOC(task, scratch, *inflations, width);
    for (size_t i = 0, at = 0; i <= subset.count; i++) {
        ms_column_run run = i == 0 ? intercept : problem->runs[subset.items[i - 1]];
        MS_TRY(ms_design_copy(task, design, ms_rows_all(matrix->rows), run.first,
                              ms_matrix_part(*matrix, 0, matrix->rows, at, run.count)));
        for (size_t c = 0; c < run.count; c++)
            (*inflations)[at++] = problem->working.inflations[run.first + c];
    }
    return MODSEL_OK;
}

/* Gives the subset its own error structure. Its deviance is then the one at which the search's
 * target has the profile nll. */
static ms_status solve_with_errors(const ms_subset_problem *subsets, ms_task *task,
                                   const ms_linear_problem *problem, ms_arena *arena,
                                   ms_linear_solution *solution)
{
    const ms_target *searched = problem->target;
    ms_linear_problem own = *problem;
    ms_target target;
    ms_gls_solution gls;
    MS_TRY(ms_target_make(task, searched->data, searched->rows,
                          &subsets->search->base.terms->transform, arena, &target));
    own.target = &target;
    MS_TRY(ms_least_squares(task, &own, arena, solution));
    if (!solution->failure)
        MS_TRY(ms_gls_refine_linear(task, &own, arena, solution, &gls));
    if (solution->failure)
        return MODSEL_OK;
    const double excess = 2 * (gls.target.constant - searched->constant);
    if (ms_data_estimates_variance(target.data))
        solution->deviance *= exp(excess / (double)target.rows.count);
    else
        solution->deviance += excess * target.data->likelihood.known_variance;
    return MODSEL_OK;
}

ms_status ms_subset_evaluate(const ms_subset_problem *problem, ms_task *task, ms_term_list subset,
                             const double *start, double *eta, ms_subset_fit *result)
{
    MS_SCRATCH(scratch);
    *result = (ms_subset_fit){INFINITY, NAN, 0};
    if (problem->needs_learners)
        return evaluate_learner(problem, task, subset, &scratch, result);
    if (start && isnan(start[0]))
        start = NULL;
    ms_matrix matrix;
    double *inflations;
    MS_TRY(gather(problem, task, subset, &scratch, &matrix, &inflations));
    const ms_design design = ms_design_of_matrix(matrix);
    const bool has_noise = ms_noise_is_free(&problem->request->data->likelihood);
    /* Under heavy tails, the optimum that is found may depend on the start. */
    if (ms_family_has_heavy_tails(problem->request->data->likelihood.family))
        start = NULL;
    const ms_linear_problem fitting = {&design, inflations, &problem->target, .start = start,
                                       .fits_noise = has_noise};
    ms_linear_solution solution;
    if (problem->request->data->likelihood.errors)
        MS_TRY(solve_with_errors(problem, task, &fitting, &scratch, &solution));
    else
        MS_TRY(ms_glm_solve(task, &fitting, &scratch, &solution));
    /* Each subset has its own noise parameters. Its deviance is then twice the profile nll, less
     * the constant of the search's target, so that it still never rises as terms are added. */
    if (has_noise)
        solution.deviance = 2 * (solution.noise.nll - problem->target.constant);
    if (!solution.failure && start && !solution.converged)
        return ms_subset_evaluate(problem, task, subset, NULL, eta, result);
    if (eta)
        eta[0] = NAN;
    if (solution.failure)
        return MODSEL_OK;
    if (eta && solution.eta && solution.converged && !solution.separated && !solution.on_boundary)
        memcpy(eta, solution.eta, matrix.rows * sizeof *eta);
    result->rank = solution.qr->rank;
    result->deviance = solution.converged ? solution.deviance : NAN;
    return ms_subset_score(problem, task, solution.deviance, result->rank, &result->score);
}
