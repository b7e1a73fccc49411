#include "tune/curve.h"

#include "fit/spectral/binomial_path.h"
#include "fit/spectral/leave_one_out.h"
#include "score/gaussian_marginal.h"
#include "score/leave_one_out.h"
#include "tune/record.h"

#include <math.h>

enum { MAX_LOO_REFITS = 20000 }; /* each refit is a whole path, so more would take too long */

ms_status ms_training_evidence(ms_task *task, const ms_training *training, const ms_target *target,
                               ms_lambdas grid, double *values)
{
    MS_SCRATCH(scratch);
    const ms_spectrum *spectrum = &training->smoother.spectrum;
    const ms_problem *problem = &training->problem;
    size_t count = spectrum->count - spectrum->unpenalised_count;
    double *singular_values;
    double *rotated;
    MS_ALLOC(task, &scratch, singular_values, count);
    MS_ALLOC(task, &scratch, rotated, count);
    for (size_t k = 0; k < count; k++) {
        singular_values[k] =
            sqrt((double)problem->rows.count * spectrum->squares[spectrum->unpenalised_count + k]);
        rotated[k] = sqrt(problem->weight) * spectrum->projections[spectrum->unpenalised_count + k];
    }
    ms_gaussian_marginal marginal = ms_gaussian_marginal_of(target, problem->regression->intercept);
    marginal.flat_count = spectrum->unpenalised_count;
    marginal.unpenalised_log_determinant = spectrum->unpenalised_log_determinant;
    const ms_ridge_spectrum parts = {count, singular_values, rotated,
                                     problem->weight * spectrum->unexplained};
    for (size_t k = 0; k < grid.count; k++)
        values[k] = ms_ridge_evidence(&marginal, &parts, grid.lambdas[k]);
    return MODSEL_OK;
}

/* Cross-validates with a fold for each row or group, using the criterion's loss as the metric. */
static ms_status refit_without_each_row(ms_task *task, ms_curve_scorer *scorer, ms_curve curve,
                                        ms_arena *arena)
{
    MS_SCRATCH(scratch);
    ms_tuning_set set = *scorer->set;
    const char *unit = set.request->data->groups ? "group" : "row";
    ms_split split;
    MS_TRY(ms_split_leave_one_out(task, set.request->data, set.request->rows, &scratch, &split));
    if (split.fold_count < 2 || split.fold_count > MAX_LOO_REFITS)
        return ms_fail(
            task, MODSEL_ERROR_DATA,
            "tuning by %s refits once for each %s, and takes from 2 to %d %ss; use tune=cv",
            scorer->criterion->name, unit, MAX_LOO_REFITS, unit);
    set.split = &split;
    set.cells = (ms_cells){0};

    bool is_press = ms_criterion_has(scorer->criterion, MS_SUMS_RESIDUALS);
    ms_curve_scorer own = *scorer;
    own.set = &set;
    own.metric =
        is_press ? &ms_metrics[MS_METRIC_MSE] : ms_metric_default(set.request->data->loss_family);
    own.aggregate = MS_AGGREGATE_POOLED;
    MS_TRY(ms_curve_cross_validate(task, &own, is_press, curve, arena));
    scorer->unavailable = own.unavailable;
    scorer->unconverged = own.unconverged;
    return MODSEL_OK;
}

/* Sums the weights of the untransformed response, which differ if sigma is propagated. */
static double response_weight(const ms_request *request)
{
    double total = 0;
    for (size_t i = 0; i < request->rows.count; i++)
        total += ms_weight(request->data->weights, ms_rows_at(request->rows, i));
    return total;
}

/* Computes the residuals of the rows `out` at each lambda, from a fit to the other rows. */
static ms_status refit_path(ms_task *task, const ms_curve_scorer *scorer, ms_lambdas grid,
                            ms_rows out, ms_arena *arena, const double **refitted)
{
    MS_SCRATCH(scratch);
    ms_tuning_set set = *scorer->set;
    if (out.count == set.indices.count)
        return MODSEL_OK;
    int32_t *fold_of;
    MS_ALLOC(task, &scratch, fold_of, set.indices.count);
    for (size_t i = 0; i < out.count; i++)
        fold_of[ms_rows_at(out, i)] = 1;
    set.split = &(ms_split){set.indices, 2, 1, fold_of, false};
    set.cells = (ms_cells){0};
    ms_rows held_out;
    ms_training *training;
    ms_path_fit *solutions;
    MS_ALLOC(task, &scratch, solutions, grid.count);
    MS_TRY(ms_tuning_set_train(task, &set, 0, 1, scorer->training->gamma,
                               grid.lambdas[grid.count - 1], &scratch, &training, &held_out));
    MS_TRY(ms_training_solve(task, training, grid, &scratch, solutions));
    for (size_t i = 0; i < out.count; i++) {
        const size_t row = ms_rows_at(held_out, i);
        ms_matrix eta;
        MS_TRY(ms_matrix_new(task, arena, 1, grid.count, &eta));
        MS_TRY(ms_training_apply(task, training, solutions, (ms_rows){NULL, row, 1}, eta));
        for (size_t k = 0; k < grid.count; k++)
            eta.values[k] =
                training->problem.regression->target.y[row] - ms_matrix_column(eta, k)[0];
        refitted[ms_rows_at(out, i)] = eta.values;
    }
    return MODSEL_OK;
}

/* Scores by the leverage shortcut: loo on the response's scale, and press on the transformed. */
static ms_status use_leverages(ms_task *task, const ms_curve_scorer *scorer, ms_curve curve)
{
    const ms_training *training = scorer->training;
    const ms_transform *transform = &training->plan->learner.transform;
    const ms_request *request = scorer->set->request;
    MS_SCRATCH(scratch);
    ms_groups *groups = NULL;
    if (request->data->groups) {
        MS_ALLOC(task, &scratch, groups, 1);
        MS_TRY(ms_groups_find(task, request->data->groups, request->rows, &scratch, groups));
    }
    bool *has_own_level;
    const double **refitted;
    MS_ALLOC(task, &scratch, has_own_level, request->rows.count);
    MS_ALLOC(task, &scratch, refitted, request->rows.count);
    if (!training->plan->approximates_loo)
        MS_TRY(ms_find_singleton_levels(task, request, scorer->set->basis, groups, has_own_level));
    for (size_t unit = 0; unit < (groups ? groups->count : request->rows.count); unit++) {
        const ms_rows out = ms_left_out_positions(groups, unit);
        if (has_own_level[ms_rows_at(out, 0)])
            MS_TRY(refit_path(task, scorer, curve.grid, out, &scratch, refitted));
    }
    if (ms_criterion_has(scorer->criterion, MS_SUMS_RESIDUALS) ||
        transform->kind == MS_TRANSFORM_PLAIN)
        return ms_smoother_press(task, &training->smoother, curve.grid, groups, NULL, refitted,
                                 curve.scores, curve.errors);
    const ms_target *target = scorer->set->target;
    double *smearings;
    double *buffer;
    MS_ALLOC(task, &scratch, smearings, curve.grid.count);
    MS_ALLOC(task, &scratch, buffer, 2 * target->rows.count);
    const double *weights = target->data->weights;
    MS_TRY(ms_training_smearing(task, training, curve.solutions, curve.grid.count, smearings));
    const ms_back_transform back = {
        transform, smearings, ms_rows_gather(target->rows, target->data->y, buffer),
        weights ? ms_rows_gather(target->rows, weights, buffer + target->rows.count) : NULL,
        response_weight(scorer->set->request)};
    return ms_smoother_press(task, &training->smoother, curve.grid, groups, &back, refitted,
                             curve.scores, curve.errors);
}

static ms_status leave_one_out(ms_task *task, ms_curve_scorer *scorer, ms_curve curve,
                               ms_arena *arena)
{
    const ms_problem *problem = &scorer->training->problem;
    double multiplier = ms_criterion_has(scorer->criterion, MS_SUMS_RESIDUALS)
                            ? 1
                            : 1 / (double)problem->rows.count;
    if (scorer->set->plan->solver->is_smoother) {
        MS_TRY(use_leverages(task, scorer, curve));
        scorer->unavailable = scorer->set->request->data->groups
                                  ? "some group cannot be predicted from the others"
                                  : "some row has a leverage of 1";
    } else {
        MS_TRY(refit_without_each_row(task, scorer, curve, arena));
        bool sums_squares = ms_criterion_has(scorer->criterion, MS_SUMS_RESIDUALS) ||
                            problem->regression->likelihood.family->is_quadratic;
        double weight = ms_criterion_has(scorer->criterion, MS_SUMS_RESIDUALS)
                            ? problem->weight
                            : response_weight(scorer->set->request);
        multiplier = sums_squares ? multiplier * weight : 1;
    }
    for (size_t k = 0; k < curve.grid.count; k++) {
        curve.scores[k] *= multiplier;
        curve.errors[k] *= multiplier;
    }
    return MODSEL_OK;
}

static ms_status approximate_loo(ms_task *task, ms_curve_scorer *scorer, ms_curve curve,
                                 ms_arena *arena)
{
    MS_SCRATCH(scratch);
    ms_path_fit *solutions = curve.solutions;
    if (!solutions)
        MS_ALLOC(task, &scratch, solutions, curve.grid.count);
    MS_TRY(ms_binomial_path_solve(task, &scorer->training->smoother.spectrum, curve.grid,
                                  curve.solutions ? arena : &scratch, solutions, curve.scores,
                                  curve.errors));
    for (size_t k = 0; k < curve.grid.count; k++)
        scorer->unconverged |= !isnan(solutions[k].intercept) && !solutions[k].converged;
    return MODSEL_OK;
}

static ms_status score_solution(ms_task *task, ms_curve_scorer *scorer, ms_path_fit *solution,
                                ms_arena *arena, double *value)
{
    MS_SCRATCH(scratch);
    const ms_tuning_set *set = scorer->set;
    const ms_problem *problem = &scorer->training->problem;
    if ((problem->moments || (problem->regression->is_sparse &&
                              ms_likelihood_is_quadratic(&problem->regression->likelihood))) &&
        solution->deviance < MS_MIN_RELATIVE_REMAINDER * problem->y_square * problem->weight) {
        double *means;
        MS_ALLOC(task, &scratch, means, set->indices.count);
        MS_TRY(ms_training_measure(task, scorer->training, solution, means));
    }
    ms_fit fit = ms_fit_blank(set->indices.count);
    ms_record_numbers(set, scorer->training, solution, &fit);
    if (scorer->criterion->needs & MS_NEEDS_LEARNER)
        MS_TRY(ms_record_predictor(task, set, scorer->training, solution, &scratch, &fit));
    ms_scoring scoring = {.learner = &set->plan->learner,
                          .request = set->request,
                          .fit = &fit,
                          .reference_variance = scorer->reference_variance,
                          .arena = &scratch,
                          .scratch = &scratch};
    ms_score score;
    MS_TRY(ms_criterion_score(scorer->criterion, task, &scoring, &score));
    *value = score.value;
    if (score.unavailable && !scorer->unavailable)
        MS_NEED(task, scorer->unavailable = ms_arena_printf(arena, "%s", score.unavailable));
    return MODSEL_OK;
}

ms_status ms_curve_score(ms_task *task, ms_curve_scorer *scorer, ms_curve curve, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const ms_criterion *criterion = scorer->criterion;
    bool leaves_one_out = ms_criterion_has(criterion, MS_LEAVES_ONE_OUT);
    for (size_t k = 0; k < curve.grid.count; k++)
        curve.scores[k] = curve.errors[k] = NAN;
    if (ms_criterion_has(criterion, MS_CROSS_VALIDATES))
        return ms_curve_cross_validate(task, scorer, false, curve, arena);
    if (scorer->set->plan->approximates_loo && !scorer->set->plan->solver->is_smoother)
        return approximate_loo(task, scorer, curve, arena);
    if (leaves_one_out && !scorer->set->plan->solver->is_smoother)
        return leave_one_out(task, scorer, curve, arena);
    bool keeps_solutions = curve.solutions;
    if (!keeps_solutions)
        MS_ALLOC(task, &scratch, curve.solutions, curve.grid.count);
    MS_TRY(ms_training_solve(task, scorer->training, curve.grid, keeps_solutions ? arena : &scratch,
                             curve.solutions));
    if (leaves_one_out)
        return leave_one_out(task, scorer, curve, arena);
    if (ms_criterion_has(criterion, MS_MARGINAL_LIKELIHOOD))
        return ms_training_evidence(task, scorer->training, scorer->set->target, curve.grid,
                                    curve.scores);
    for (size_t k = 0; k < curve.grid.count; k++) {
        if (isnan(curve.solutions[k].intercept))
            continue;
        scorer->unconverged |= !curve.solutions[k].converged;
        MS_TRY(score_solution(task, scorer, &curve.solutions[k], arena, &curve.scores[k]));
    }
    return MODSEL_OK;
}
