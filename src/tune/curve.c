#include "tune/curve.h"

#include "fit/spectral/leave_one_out.h"
#include "score/criteria.h"
#include "score/gaussian_marginal.h"
#include "score/leave_one_out.h"
#include "tune/record.h"

#include <math.h>

enum { MOST_ROWS_LEFT_OUT = 20000 };

ms_status ms_training_evidence(ms_task *task, const ms_training *training, const ms_target *target,
                               ms_lambdas grid, double *values)
{
    MS_SCRATCH(scratch);
    const ms_spectrum *spectrum = &training->smoother.spectrum;
    const ms_problem *problem = &training->problem;
    size_t count = spectrum->count - spectrum->flat;
    double *singular_values;
    double *rotated;
    MS_ALLOC(task, &scratch, singular_values, count);
    MS_ALLOC(task, &scratch, rotated, count);
    for (size_t k = 0; k < count; k++) {
        singular_values[k] =
            sqrt((double)problem->rows.count * spectrum->squares[spectrum->flat + k]);
        rotated[k] = sqrt(problem->weight) * spectrum->projections[spectrum->flat + k];
    }
    ms_gaussian_marginal marginal = ms_gaussian_marginal_of(target, problem->design->intercept);
    marginal.flat_count = spectrum->flat;
    marginal.flat_log_determinant = spectrum->flat_log_determinant;
    const ms_ridge_spectrum parts = {count, singular_values, rotated,
                                     problem->weight * spectrum->unexplained};
    for (size_t k = 0; k < grid.count; k++)
        values[k] = ms_ridge_evidence(&marginal, &parts, grid.lambdas[k]);
    return MODSEL_OK;
}

/* Cross-validation with a fold for each row or group, by the criterion's own loss whatever the
 * options say. */
static ms_status refit_without_each_row(ms_task *task, ms_tuning_judge *judge, ms_curve curve,
                                        ms_arena *arena)
{
    MS_SCRATCH(scratch);
    ms_tuning_set set = *judge->set;
    const char *unit = set.request->data->groups ? "group" : "row";
    ms_split split;
    MS_TRY(ms_split_leave_one_out(task, set.request->data, set.request->rows, &scratch, &split));
    if (split.fold_count < 2 || split.fold_count > MOST_ROWS_LEFT_OUT)
        return ms_fail(
            task, MODSEL_ERROR_DATA,
            "tuning by %s refits once for each %s, and takes from 2 to %d %ss; use tune=cv",
            judge->criterion->name, unit, MOST_ROWS_LEFT_OUT, unit);
    set.split = &split;
    set.cells = (ms_cells){0};

    const ms_options *given = task->options;
    const ms_tuning_set *given_set = judge->set;
    ms_options options = *given;
    bool is_press = judge->criterion == &ms_criterion_press;
    options.metric = is_press ? "mse" : NULL;
    options.aggregate = MS_AGGREGATE_POOLED;
    task->options = &options;
    judge->set = &set;
    ms_status status = ms_curve_cross_validate(task, judge, is_press, curve, arena);
    task->options = given;
    judge->set = given_set;
    return status;
}

/* On the response's scale, which a propagated sigma makes differ from the design's. */
static double response_weight(const ms_request *request)
{
    double total = 0;
    for (size_t i = 0; i < request->rows.count; i++)
        total += ms_data_weight(request->data, ms_rows_at(request->rows, i));
    return total;
}

/* Gives each of the places `out` its residual at each lambda, from a fit to the other rows. */
static ms_status refit_path(ms_task *task, const ms_tuning_judge *judge, ms_lambdas grid,
                            ms_rows out, ms_arena *arena, const double **refitted)
{
    MS_SCRATCH(scratch);
    const ms_tuning_set *set = judge->set;
    uint32_t *others;
    MS_ALLOC(task, &scratch, others, set->places.count);
    for (size_t i = 0, found = 0; i < set->places.count; i++) {
        if (found < out.count && ms_rows_at(out, found) == i)
            found++;
        else
            others[i - found] = (uint32_t)ms_rows_at(set->places, i);
    }
    const ms_rows train = {others, 0, set->places.count - out.count};
    if (train.count == 0)
        return MODSEL_OK;
    const ms_basis *basis;
    const ms_regression *design;
    ms_training training;
    ms_path_fit *solutions;
    MS_ALLOC(task, &scratch, solutions, grid.count);
    MS_TRY(ms_tuning_set_design_for(task, set, train, &scratch, &basis, &design));
    MS_TRY(ms_training_make(task, set->plan, design, train, NULL, judge->training->gamma,
                            grid.lambdas[grid.count - 1], &scratch, &training));
    MS_TRY(ms_training_solve(task, &training, grid, &scratch, solutions));
    for (size_t i = 0; i < out.count; i++) {
        const size_t row = ms_rows_at(set->places, ms_rows_at(out, i));
        ms_matrix eta;
        MS_TRY(ms_matrix_new(task, arena, 1, grid.count, &eta));
        MS_TRY(ms_training_apply(task, &training, solutions, (ms_rows){NULL, row, 1}, eta));
        for (size_t k = 0; k < grid.count; k++)
            eta.values[k] = design->y[row] - ms_matrix_column(eta, k)[0];
        refitted[ms_rows_at(out, i)] = eta.values;
    }
    return MODSEL_OK;
}

/* loo is on the response's scale, and press on the left side's. */
static ms_status use_leverages(ms_task *task, const ms_tuning_judge *judge, ms_curve curve)
{
    const ms_training *training = judge->training;
    const ms_transform *left = &training->plan->learner.left;
    const ms_request *request = judge->set->request;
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
    MS_TRY(ms_find_own_levels(task, request, judge->set->basis, groups, has_own_level));
    for (size_t unit = 0; unit < (groups ? groups->count : request->rows.count); unit++) {
        const ms_rows out = ms_left_out_places(groups, unit);
        if (has_own_level[ms_rows_at(out, 0)])
            MS_TRY(refit_path(task, judge, curve.grid, out, &scratch, refitted));
    }
    if (judge->criterion == &ms_criterion_press || left->kind == MS_TRANSFORM_PLAIN)
        return ms_smoother_press(task, &training->smoother, curve.grid, groups, NULL, refitted,
                                 curve.scores, curve.errors);
    const ms_target *target = judge->set->target;
    double *smearings;
    double *buffer;
    MS_ALLOC(task, &scratch, smearings, curve.grid.count);
    MS_ALLOC(task, &scratch, buffer, 2 * target->rows.count);
    const double *weights = target->data->weights;
    MS_TRY(ms_training_smearing(task, training, curve.solutions, curve.grid.count, smearings));
    const ms_way_back back = {
        left, smearings, ms_rows_gather(target->rows, target->data->y, buffer),
        weights ? ms_rows_gather(target->rows, weights, buffer + target->rows.count) : NULL,
        response_weight(judge->set->request)};
    return ms_smoother_press(task, &training->smoother, curve.grid, groups, &back, refitted,
                             curve.scores, curve.errors);
}

static ms_status leave_one_out(ms_task *task, ms_tuning_judge *judge, ms_curve curve,
                               ms_arena *arena)
{
    const ms_problem *problem = &judge->training->problem;
    double multiplier = judge->criterion == &ms_criterion_loo ? 1 / (double)problem->rows.count : 1;
    if (judge->set->plan->solver->is_smoother) {
        MS_TRY(use_leverages(task, judge, curve));
        judge->unavailable = judge->set->request->data->groups
                                 ? "some group cannot be predicted from the others"
                                 : "some row has a leverage of 1";
    } else {
        MS_TRY(refit_without_each_row(task, judge, curve, arena));
        bool sums_squares =
            judge->criterion == &ms_criterion_press || problem->design->family == &ms_gaussian;
        double weight = judge->criterion == &ms_criterion_press
                            ? problem->weight
                            : response_weight(judge->set->request);
        multiplier = sums_squares ? multiplier * weight : 1;
    }
    for (size_t k = 0; k < curve.grid.count; k++) {
        curve.scores[k] *= multiplier;
        curve.errors[k] *= multiplier;
    }
    return MODSEL_OK;
}

static ms_status score_solution(ms_task *task, ms_tuning_judge *judge, ms_path_fit *solution,
                                ms_arena *arena, double *value)
{
    MS_SCRATCH(scratch);
    const ms_tuning_set *set = judge->set;
    const ms_problem *problem = &judge->training->problem;
    if (problem->moments &&
        solution->deviance < MS_LEAST_REMAINDER * problem->y_square * problem->weight) {
        double *means;
        MS_ALLOC(task, &scratch, means, set->places.count);
        MS_TRY(ms_training_measure(task, judge->training, solution, means));
    }
    ms_fit fit = ms_fit_blank(set->places.count);
    ms_record_numbers(set, judge->training, solution, &fit);
    if (judge->criterion->needs & MS_NEEDS_LEARNER)
        MS_TRY(ms_record_predictor(task, set, judge->training, solution, &scratch, &fit));
    ms_scoring scoring = {.learner = &set->plan->learner,
                          .request = set->request,
                          .fit = &fit,
                          .reference_variance = judge->reference_variance,
                          .arena = &scratch,
                          .scratch = &scratch};
    ms_score score;
    MS_TRY(ms_criterion_score(judge->criterion, task, &scoring, &score));
    *value = score.value;
    if (score.unavailable && !judge->unavailable)
        MS_NEED(task, judge->unavailable = ms_arena_printf(arena, "%s", score.unavailable));
    return MODSEL_OK;
}

ms_status ms_curve_score(ms_task *task, ms_tuning_judge *judge, ms_curve curve, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const ms_criterion *criterion = judge->criterion;
    bool leaves_one_out = ms_criterion_leaves_one_out(criterion);
    for (size_t k = 0; k < curve.grid.count; k++)
        curve.scores[k] = curve.errors[k] = NAN;
    if (criterion == &ms_criterion_cv)
        return ms_curve_cross_validate(task, judge, false, curve, arena);
    if (leaves_one_out && !judge->set->plan->solver->is_smoother)
        return leave_one_out(task, judge, curve, arena);
    bool keeps_solutions = curve.solutions;
    if (!keeps_solutions)
        MS_ALLOC(task, &scratch, curve.solutions, curve.grid.count);
    MS_TRY(ms_training_solve(task, judge->training, curve.grid, keeps_solutions ? arena : &scratch,
                             curve.solutions));
    if (leaves_one_out)
        return leave_one_out(task, judge, curve, arena);
    if (criterion == &ms_criterion_evidence)
        return ms_training_evidence(task, judge->training, judge->set->target, curve.grid,
                                    curve.scores);
    for (size_t k = 0; k < curve.grid.count; k++) {
        if (isnan(curve.solutions[k].intercept))
            continue;
        judge->unconverged |= !curve.solutions[k].converged;
        MS_TRY(score_solution(task, judge, &curve.solutions[k], arena, &curve.scores[k]));
    }
    return MODSEL_OK;
}
