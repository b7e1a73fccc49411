#include "fit/nonlinear/state.h"

#include "fit/nonlinear/sample.h"
#include "language/description.h"

#include <math.h>
#include <string.h>

/* Another optimum must lower nll by more than this to replace the one reached from the start. */
#define WORTH_LEAVING_START 0.1
#define FINEST_TOLERANCE 1e-20

/* The most steps of a descent, by whether the plan is brief. */
static const size_t PLAIN_STEPS[] = {100, 40}, PROJECTED_STEPS[] = {600, 80};

ms_status ms_solver_new(ms_task *task, ms_expr expr, size_t parameter_count,
                        const ms_declaration *declarations, const ms_target *target,
                        ms_arena *arena, ms_solver **solver)
{
    ms_solver *s;
    size_t count = parameter_count;
    MS_ALLOC(task, arena, s, 1);
    s->task = task;
    s->arena = arena;
    s->count = count;
    MS_ALLOC(task, arena, s->lower, 5 * count);
    s->upper = s->lower + count;
    s->sharpness = s->upper + count;
    s->spare = s->sharpness + count;
    for (size_t j = 0; j < count; j++) {
        s->lower[j] = declarations ? declarations[j].lower : -INFINITY;
        s->upper[j] = declarations ? declarations[j].upper : INFINITY;
    }
    MS_TRY(ms_shape_find(task, expr, count, arena, &s->shape));
    bool *linear;
    MS_ALLOC(task, arena, linear, count);
    for (size_t j = 0; j < count; j++)
        linear[j] = s->shape.roles[j].linear;
    MS_TRY(ms_tape_compile_with(task, &(ms_tape_options){.marked = linear}, expr, count, arena,
                                &s->tape));
    *solver = s;
    return ms_fitter_init(&s->whole, task, s->tape, &s->shape, s->lower, s->upper, target, arena);
}

ms_status ms_solver_prepare_search(ms_solver *solver)
{
    ms_solver *s = solver;
    if (s->drawer)
        return MODSEL_OK;
    const ms_target *target = s->whole.objective.target;
    ms_rows rows = target->rows;
    s->sample = &s->whole;
    if (rows.count > MS_SAMPLE_ROWS * 3 / 2) {
        MS_TRY(ms_target_sample(s->task, target, s->shape.expr, s->arena, &s->sampled));
        target = &s->sampled;
        MS_ALLOC(s->task, s->arena, s->sample, 1);
        MS_TRY(ms_fitter_init(s->sample, s->task, s->tape, &s->shape, s->lower, s->upper, target,
                              s->arena));
    }
    return ms_drawer_new(s->task, &s->shape, s->lower, s->upper, target, rows, s->arena,
                         &s->drawer);
}

/* A descent from the user's start goes on where it was, and leaves kinks near where they were put.
 */
static ms_status descend_fully(ms_solver *s, const ms_solve_plan *plan, bool from_start,
                               ms_point *point)
{
    bool curved = s->shape.linear.count < s->count;
    ms_descent descent = {fmax(plan->tolerance, FINEST_TOLERANCE),
                          PROJECTED_STEPS[plan->brief],
                          .project = curved,
                          .exact = true,
                          .resumes = from_start && !point->converged,
                          .last = true};
    ms_descend(&s->whole, &descent, point);
    if (s->shape.breaks.count == 0 || point->deviance == INFINITY)
        return ms_solver_status(s);
    MS_SCRATCH(scratch);
    ms_point before;
    MS_ALLOC(s->task, &scratch, before.values, s->count);
    ms_point_copy(&before, point, s->count);
    descent.resumes = false;
    MS_TRY(ms_solver_move_breaks(s, &s->whole, from_start, point));
    if (point->deviance < before.deviance)
        ms_descend(&s->whole, &descent, point);
    if (from_start && !plan->warm &&
        ms_fitter_gain(&s->whole, before.deviance, point->deviance) <= WORTH_LEAVING_START)
        ms_point_copy(point, &before, s->count);
    return ms_solver_status(s);
}

ms_status ms_solver_polish(ms_solver *solver, const ms_solve_plan *plan, ms_point *point)
{
    return descend_fully(solver, plan, false, point);
}

/* Projection ignores the starts of the linear parameters, and so may swap two like terms or flip a
 * sign. It is kept for when the plain descent crawls. */
static ms_status follow_start(ms_solver *s, const ms_solve_plan *plan, ms_point *point)
{
    double tolerance = fmax(plan->tolerance, FINEST_TOLERANCE);
    for (size_t j = 0; j < s->count; j++)
        point->values[j] = ms_fitter_clamp(&s->whole, j, plan->start[j]);
    ms_descent plain = {tolerance, PLAIN_STEPS[plan->brief], .exact = true,
                        .hands_over = plan->brief && s->shape.linear.count > 0};
    ms_descend(&s->whole, &plain, point);
    if (point->deviance < INFINITY && (!point->converged || s->shape.breaks.count > 0))
        return descend_fully(s, plan, true, point);
    return ms_solver_status(s);
}

static bool is_convex(const ms_solver *s)
{
    const ms_data *data = s->whole.objective.target->data;
    return s->shape.linear.count == s->count && data->link == data->family->canonical_link;
}

ms_status ms_solve(ms_solver *solver, const ms_solve_plan *plan, double *values,
                   ms_solution *solution)
{
    ms_solver *s = solver;
    ms_point point = {values, INFINITY, false};
    *solution = (ms_solution){0};
    bool whole_start = plan->start || s->count == 0;
    for (size_t j = 0; j < s->count; j++) {
        whole_start = whole_start && !isnan(plan->start[j]);
        values[j] = ms_fitter_clamp(&s->whole, j, 0);
    }
    if (whole_start) {
        MS_TRY(follow_start(s, plan, &point));
    } else if (is_convex(s)) {
        ms_fitter_complete(&s->whole, values);
        MS_TRY(ms_solver_polish(s, plan, &point));
    }
    bool done = s->count == 0 || (whole_start && plan->starts == 1) ||
                (is_convex(s) && (!whole_start || point.converged));
    if (!done) {
        ms_solve_plan rest = *plan;
        rest.starts -= whole_start && plan->starts > 0;
        ms_point other = {.deviance = INFINITY};
        MS_ALLOC(s->task, s->arena, other.values, s->count);
        MS_TRY(ms_solver_search(s, &rest, point.deviance < INFINITY ? &point : NULL, &other,
                                solution));
        double gain = ms_fitter_gain(&s->whole, point.deviance, other.deviance);
        solution->multimodal |= point.deviance < INFINITY && gain > WORTH_LEAVING_START;
        solution->uncertain &= point.deviance == INFINITY || gain > WORTH_LEAVING_START;
        if (gain > WORTH_LEAVING_START || (point.deviance == INFINITY && !whole_start) ||
            (gain >= 0 && other.converged && !point.converged))
            ms_point_copy(&point, &other, s->count);
    }
    solution->deviance = point.deviance;
    solution->converged = point.converged;
    return ms_solver_status(s);
}

ms_status ms_solver_deviance(ms_solver *solver, const double *values, double *deviance)
{
    *deviance = ms_objective_deviance(&solver->whole.objective, values);
    return ms_solver_status(solver);
}

static void find_sharpness(ms_fitter *fitter, const double *values, double *sharpness)
{
    ms_linearisation *model = &fitter->model;
    model->reduction = MS_BY_PRODUCTS;
    ms_objective_linearise(&fitter->objective, values, model);
    ms_fitter_sharpness(fitter, sharpness);
}

ms_status ms_solver_sharpness(ms_solver *solver, const double *values, double *sharpness)
{
    find_sharpness(&solver->whole, values, sharpness);
    return ms_solver_status(solver);
}

static ms_status nll_at(ms_task *task, const void *state, const double *values, double *nll)
{
    (void)task;
    ms_objective *objective = *(ms_objective *const *)state;
    *nll = ms_target_nll(objective->target, ms_objective_deviance(objective, values));
    return objective->status;
}

ms_status ms_solver_length_on(ms_solver *solver, ms_fitter *fitter, const double *values,
                              double *residual, double *parameters)
{
    ms_objective *objective = &fitter->objective;
    const ms_target *target = objective->target;
    find_sharpness(fitter, values, solver->sharpness);
    ms_estimates estimates = {.count = solver->count,
                              .values = values,
                              .sharpness = solver->sharpness,
                              .nll = ms_target_nll(target, fitter->model.deviance),
                              .rows = target->rows.count,
                              .estimates_variance = ms_data_estimates_variance(target->data),
                              .nll_at = nll_at,
                              .state = &objective};
    MS_TRY(ms_estimates_length(solver->task, &estimates, residual, parameters));
    return objective->status;
}

ms_status ms_solver_length(ms_solver *solver, const double *values, double *residual,
                           double *parameters)
{
    return ms_solver_length_on(solver, &solver->whole, values, residual, parameters);
}

bool ms_solver_is_linear(const ms_solver *solver)
{
    return solver->shape.linear.count == solver->count;
}
