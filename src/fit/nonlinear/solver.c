#include "fit/nonlinear/state.h"

#include "fit/nonlinear/sample.h"
#include "language/description.h"

#include <math.h>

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
    s->root_information = s->upper + count;
    s->work = s->root_information + count;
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
    if (solver->sampler)
        return MODSEL_OK;
    const ms_target *target = solver->whole.objective.target;
    ms_rows rows = target->rows;
    solver->sample = &solver->whole;
    if (rows.count > MS_SAMPLE_ROWS * 3 / 2) {
        MS_TRY(ms_target_sample(solver->task, target, solver->shape.expr, solver->arena,
                                &solver->sampled));
        target = &solver->sampled;
        MS_ALLOC(solver->task, solver->arena, solver->sample, 1);
        MS_TRY(ms_fitter_init(solver->sample, solver->task, solver->tape, &solver->shape,
                              solver->lower, solver->upper, target, solver->arena));
    }
    return ms_sampler_new(solver->task, &solver->shape, solver->lower, solver->upper, target, rows,
                          solver->arena, &solver->sampler);
}

ms_status ms_solver_polish(ms_solver *s, const ms_solve_plan *plan, bool from_start,
                           ms_point *point)
{
    bool nonlinear = s->shape.linear.count < s->count;
    ms_descent descent = {fmax(plan->tolerance, MS_MIN_TOLERANCE),
                          plan->brief ? MS_BRIEF_PROJECTED_STEPS : MS_PROJECTED_STEPS,
                          .project = nonlinear,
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
        ms_fitter_gain(&s->whole, before.deviance, point->deviance) <= MS_MIN_GAIN_OVER_START)
        ms_point_copy(point, &before, s->count);
    return ms_solver_status(s);
}

ms_status ms_solver_deviance(ms_solver *solver, const double *values, double *deviance)
{
    *deviance = ms_objective_deviance(&solver->whole.objective, values);
    return ms_solver_status(solver);
}

static void find_root_information(ms_fitter *fitter, const double *values, double *root_information)
{
    ms_linearisation *model = &fitter->model;
    model->reduction = MS_NORMAL_EQUATIONS;
    ms_objective_linearise(&fitter->objective, values, model);
    ms_fitter_root_information(fitter, root_information);
}

ms_status ms_solver_root_information(ms_solver *solver, const double *values,
                                     double *root_information)
{
    find_root_information(&solver->whole, values, root_information);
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
    find_root_information(fitter, values, solver->root_information);
    ms_estimates estimates = {.count = solver->count,
                              .values = values,
                              .root_information = solver->root_information,
                              .nll = ms_target_nll(target, fitter->model.deviance),
                              .rows = target->rows.count,
                              .noise_count = ms_data_noise_count(target->data),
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
