/* Chooses between a descent from the given start and a multi-start search. */
#include "fit/nonlinear/state.h"

#include <math.h>

/* Variable projection ignores the starts of the linear parameters, so it may exchange two like
 * terms or flip a sign. It is used only if plain Levenberg-Marquardt is slow. */
static ms_status follow_start(ms_solver *s, const ms_solve_plan *plan, ms_point *point)
{
    double tolerance = fmax(plan->tolerance, MS_MIN_TOLERANCE);
    for (size_t j = 0; j < s->count; j++)
        point->values[j] = ms_fitter_clamp(&s->whole, j, plan->start[j]);
    ms_descent plain = {tolerance, plan->brief ? MS_BRIEF_PLAIN_STEPS : MS_PLAIN_STEPS,
                        .exact = true, .stops_when_slow = plan->brief && s->shape.linear.count > 0};
    ms_descend(&s->whole, &plain, point);
    if (point->deviance < INFINITY && (!point->converged || s->shape.breaks.count > 0))
        return ms_solver_polish(s, plan, true, point);
    return ms_solver_status(s);
}

/* A GLM with its canonical link has a concave log-likelihood, so one descent is enough. */
static bool is_convex(const ms_solver *s)
{
    const ms_data *data = s->whole.objective.target->data;
    return ms_solver_is_linear(s) && ms_likelihood_is_canonical(&data->likelihood);
}

ms_status ms_solve(ms_solver *solver, const ms_solve_plan *plan, double *values,
                   ms_solution *solution)
{
    ms_point point = {values, INFINITY, false};
    *solution = (ms_solution){0};
    bool complete_start = plan->start || solver->count == 0;
    for (size_t j = 0; j < solver->count; j++) {
        complete_start = complete_start && !isnan(plan->start[j]);
        values[j] = ms_fitter_clamp(&solver->whole, j, 0);
    }
    if (complete_start) {
        MS_TRY(follow_start(solver, plan, &point));
    } else if (is_convex(solver)) {
        ms_fitter_solve_linear(&solver->whole, values);
        MS_TRY(ms_solver_polish(solver, plan, false, &point));
    }
    bool done = solver->count == 0 || (complete_start && plan->starts == 1) ||
                (is_convex(solver) && (!complete_start || point.converged));
    if (!done) {
        ms_solve_plan rest = *plan;
        rest.starts -= complete_start && plan->starts > 0;
        ms_point other = {.deviance = INFINITY};
        MS_ALLOC(solver->task, solver->arena, other.values, solver->count);
        MS_TRY(ms_solver_search(solver, &rest, point.deviance < INFINITY ? &point : NULL, &other,
                                solution));
        double gain = ms_fitter_gain(&solver->whole, point.deviance, other.deviance);
        solution->multimodal |= point.deviance < INFINITY && gain > MS_MIN_GAIN_OVER_START;
        solution->uncertain &= point.deviance == INFINITY || gain > MS_MIN_GAIN_OVER_START;
        if (gain > MS_MIN_GAIN_OVER_START || (point.deviance == INFINITY && !complete_start) ||
            (gain >= 0 && other.converged && !point.converged))
            ms_point_copy(&point, &other, solver->count);
    }
    solution->deviance = point.deviance;
    solution->converged = point.converged;
    return ms_solver_status(solver);
}
