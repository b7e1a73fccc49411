/* Fits a generalised linear model, adding a barrier method or further starts where one run of
 * Fisher scoring may miss the optimum. */
#include "fit/linear/softmax.h"

#include <math.h>

static const double BARRIERS[] = {1e-2, 1e-4, 1e-6, 1e-8, 1e-10}; /* see follow_barrier() */

/* Further starts are linearisations with these powers of the Fisher weights. */
static const double WEIGHT_POWERS[] = {1, 0.5};
static const double IMPROVEMENT_RATIO = 1 - 1e-9; /* a smaller gain is the same optimum */

/* Where a link can leave the family's range of means, as in a log-binomial model, step halving
 * stalls at the boundary. Moving each response slightly inwards adds a logarithmic barrier, which
 * is then reduced in stages (Fiacco & McCormick 1968). */
static ms_status follow_barrier(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                                ms_linear_solution *solution)
{
    const ms_target *target = problem->target;
    ms_target perturbed = *target;
    ms_linear_problem stage = *problem;
    double *y;
    MS_ALLOC(task, arena, y, target->rows.count);
    perturbed.y = y;
    stage.target = &perturbed;
    stage.start = NULL;
    stage.barrier = true;
    for (size_t b = 0; b < MS_COUNT_OF(BARRIERS); b++) {
        for (size_t i = 0; i < target->rows.count; i++) {
            y[i] = fmax(target->y[i], BARRIERS[b]);
            y[i] = fmin(y[i], target->data->likelihood.family->max_mean - BARRIERS[b]);
        }
        MS_TRY(ms_fisher_scoring(task, &stage, arena, solution));
        if (solution->failure)
            return MODSEL_OK;
        stage.start = solution->eta;
    }
    solution->deviance = ms_target_deviance(target, solution->eta);
    solution->on_boundary = true;
    return MODSEL_OK;
}

/* Sets `*start` to the least-squares fit to the link of the response, or to NULL if that fails. */
static ms_status linearise(ms_task *task, const ms_linear_problem *problem, double weight_power,
                           ms_arena *arena, const double **start)
{
    const ms_target *target = problem->target;
    const size_t rows = target->rows.count, columns = problem->design->column_count;
    double *eta, *weights, *coefficients;
    MS_ALLOC(task, arena, eta, rows);
    MS_ALLOC(task, arena, weights, rows);
    MS_ALLOC(task, arena, coefficients, columns);
    for (size_t i = 0; i < rows; i++)
        eta[i] = target->data->likelihood.link->apply(target->y[i]);
    ms_target_working_terms(target, eta, weights, NULL);
    for (size_t i = 0; i < rows; i++) {
        weights[i] = isfinite(eta[i]) ? pow(weights[i], weight_power) : 0;
        eta[i] = isfinite(eta[i]) ? eta[i] : 0;
    }
    ms_target linked = *target;
    linked.y = eta;
    linked.weights = weights;
    const ms_linear_problem plain = {problem->design, problem->inflations, .target = &linked};
    ms_linear_solution solution;
    MS_TRY(ms_least_squares(task, &plain, arena, &solution));
    *start = solution.failure ? NULL : eta;
    for (size_t j = 0; j < columns; j++)
        coefficients[j] = (double)solution.coefficients[j];
    for (size_t i = 0; i < rows; i++)
        eta[i] = target->offset ? target->offset[i] : 0;
    return ms_design_apply(task, problem->design, coefficients, eta);
}

/* With a non-identity link the sum of squares may have several local minima. The inverse link has
 * one for each partition of the rows by the sign of the linear predictor. */
static ms_status try_other_starts(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                                  ms_linear_solution *solution)
{
    for (size_t w = 0; w < MS_COUNT_OF(WEIGHT_POWERS); w++) {
        ms_linear_problem restart = *problem;
        ms_linear_solution other;
        MS_TRY(linearise(task, problem, WEIGHT_POWERS[w], arena, &restart.start));
        if (!restart.start)
            continue;
        MS_TRY(ms_fisher_scoring(task, &restart, arena, &other));
        if (!other.failure && other.converged &&
            (solution->failure || other.deviance < IMPROVEMENT_RATIO * solution->deviance))
            *solution = other;
    }
    return MODSEL_OK;
}

ms_status ms_glm_solve(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                       ms_linear_solution *solution)
{
    const ms_data *data = problem->target->data;
    if (data->likelihood.family->is_categorical)
        return ms_softmax_solve(task, problem, arena, solution);
    MS_TRY(ms_fisher_scoring(task, problem, arena, solution));
    if (!data->likelihood.family->is_discrete && !ms_likelihood_is_convex(&data->likelihood))
        return try_other_starts(task, problem, arena, solution);
    if (solution->failure || !solution->on_boundary)
        return MODSEL_OK;
    ms_linear_solution interior, unconstrained;
    MS_TRY(follow_barrier(task, problem, arena, &interior));
    if (interior.failure || (solution->converged && solution->deviance <= interior.deviance))
        return MODSEL_OK;
    /* The optimum may be interior, so it is sought again without the barrier. */
    ms_linear_problem restart = *problem;
    restart.start = interior.eta;
    MS_TRY(ms_fisher_scoring(task, &restart, arena, &unconstrained));
    bool improved = !unconstrained.failure && unconstrained.converged &&
                    unconstrained.deviance <= interior.deviance;
    *solution = improved ? unconstrained : interior;
    return MODSEL_OK;
}
