/* Fits a generalised linear model, adding a barrier method or further starts where one run of
 * Fisher scoring may miss the optimum. */
#include "fit/linear/softmax.h"

#include <math.h>

static const double BARRIERS[] = {1e-2, 1e-4, 1e-6, 1e-8, 1e-10}; /* see follow_barrier() */

/* Further starts are linearisations with these powers of the Fisher weights. */
static const double WEIGHT_POWERS[] = {1, 0.5};
static const double IMPROVEMENT_RATIO = 1 - 1e-9; /* a smaller gain is the same optimum */

/* Deviances under different noise parameters cannot be compared. */
static bool is_no_worse(const ms_linear_problem *problem, const ms_linear_solution *first,
                        const ms_linear_solution *second)
{
    return problem->fits_noise ? first->noise.nll <= second->noise.nll
                               : first->deviance <= second->deviance;
}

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
    ms_target fitted = *target;
    if (problem->fits_noise)
        MS_TRY(ms_target_under(task, &solution->noise.likelihood, arena, &fitted));
    solution->deviance = ms_target_deviance(&fitted, solution->eta);
    solution->noise.nll = ms_target_nll(&fitted, solution->deviance);
    solution->on_boundary = true;
    return MODSEL_OK;
}

/* Sets `*start` to the least-squares fit to the link of the response, or to NULL if that fails.
 * `trimmed` multiplies the weights, unless it is NULL. */
static ms_status linearise(ms_task *task, const ms_linear_problem *problem, double weight_power,
                           const double *trimmed, ms_arena *arena, const double **start)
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
        weights[i] = isfinite(eta[i]) ? pow(weights[i], weight_power) * ms_weight(trimmed, i) : 0;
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

static ms_status try_start(ms_task *task, const ms_linear_problem *problem, double weight_power,
                           const double *trimmed, ms_arena *arena, ms_linear_solution *solution)
{
    MS_SCRATCH(scratch);
    ms_linear_problem restart = *problem;
    restart.robust_start = trimmed;
    ms_linear_solution other;
    MS_TRY(linearise(task, problem, weight_power, trimmed, &scratch, &restart.start));
    if (!restart.start)
        return MODSEL_OK;
    MS_TRY(ms_fisher_scoring(task, &restart, &scratch, &other));
    if (other.failure || !other.converged)
        return MODSEL_OK;
    if (solution->failure ||
        (problem->fits_noise ? ms_noise_is_better(&other.noise, &solution->noise)
                             : other.deviance < IMPROVEMENT_RATIO * solution->deviance)) {
        *solution = other;
        ms_arena_adopt(arena, &scratch);
    }
    return MODSEL_OK;
}

/* With a non-identity link the sum of squares may have several local minima. The inverse link has
 * one for each partition of the rows by the sign of the linear predictor. Under heavy tails there
 * may be one for each set of rows that can pass for the outliers. */
static ms_status try_other_starts(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                                  ms_linear_solution *solution)
{
    const ms_likelihood *likelihood = &problem->target->data->likelihood;
    const bool heavy = ms_family_has_heavy_tails(likelihood->family);
    if (!heavy || likelihood->link != &ms_link_identity)
        for (size_t w = 0; w < MS_COUNT_OF(WEIGHT_POWERS); w++)
            MS_TRY(try_start(task, problem, WEIGHT_POWERS[w], NULL, arena, solution));
    if (!heavy)
        return MODSEL_OK;
    double *trimmed;
    MS_ALLOC(task, arena, trimmed, problem->target->rows.count);
    for (ms_trimming by = 0; by < MS_TRIMMINGS; by++) {
        MS_TRY(ms_trimmed_weights(task, problem, solution->qr, by, trimmed));
        MS_TRY(try_start(task, problem, 0, trimmed, arena, solution));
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
    if (interior.failure || (solution->converged && is_no_worse(problem, solution, &interior)))
        return MODSEL_OK;
    /* The optimum may be interior, so it is sought again without the barrier. */
    ms_linear_problem restart = *problem;
    restart.start = interior.eta;
    MS_TRY(ms_fisher_scoring(task, &restart, arena, &unconstrained));
    bool improved = !unconstrained.failure && unconstrained.converged &&
                    is_no_worse(problem, &unconstrained, &interior);
    *solution = improved ? unconstrained : interior;
    return MODSEL_OK;
}
