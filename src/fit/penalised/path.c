#include "fit/penalised/path.h"

#include "fit/penalised/taylor_path.h"

#include <math.h>
#include <string.h>

ms_status ms_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                        const ms_problem *const *problems, ms_arena *arena,
                        ms_path_fit *const *solutions, ms_path_start *start)
{
    if (ms_path_is_sparse(problems[0]->regression, &penalty) && !problems[0]->moments) {
        for (size_t i = 0; i < count; i++)
            MS_TRY(
                ms_sparse_path_solve(task, penalty, grid, problems[i], arena, solutions[i], start));
        return MODSEL_OK;
    }
    if (!start && ms_taylor_path_suits(problems[0]->regression, &penalty, grid))
        return ms_taylor_path_solve(task, penalty, grid, count, problems, arena, solutions);
    bool has_classes = problems[0]->regression->class_count > 0;
    for (size_t i = 0; !has_classes && i < count; i++)
        if (!problems[i]->moments ||
            !ms_likelihood_is_quadratic(&problems[i]->regression->likelihood))
            return ms_rows_path_solve(task, penalty, grid, count, problems, arena, solutions,
                                      start);
    for (size_t i = 0; i < count; i++)
        MS_TRY((has_classes ? ms_softmax_path_solve : ms_moments_path_solve)(
            task, penalty, grid, problems[i], arena, solutions[i], start));
    return MODSEL_OK;
}

ms_status ms_path_find_start(ms_task *task, const ms_problem *problem, ms_arena *arena,
                             ms_path_start *start)
{
    MS_SCRATCH(scratch);
    const ms_lambdas grid = {1, &(const double){INFINITY}, false};
    ms_path_fit solution;
    MS_ALLOC(task, arena, start->scores, problem->regression->count);
    start->curvature = 1;
    return ms_path_solve(task, MS_LASSO, grid, 1, &problem, &scratch, &(ms_path_fit *){&solution},
                         start);
}

static ms_status relax(ms_task *task, const ms_problem *problem, ms_arena *arena,
                       ms_path_fit *solution)
{
    MS_SCRATCH(scratch);
    ms_problem narrow;
    MS_TRY(ms_problem_narrow(task, problem, solution->count, solution->columns, &scratch, &narrow));
    const uint32_t *chosen = solution->columns;
    bool converged = solution->converged;
    const ms_lambdas grid = {1, &(const double){0}, true};
    MS_TRY(ms_path_solve(task, MS_LASSO, grid, 1, &(const ms_problem *){&narrow}, arena, &solution,
                         NULL));
    uint32_t *columns;
    MS_ALLOC(task, arena, columns, solution->count);
    for (size_t k = 0; k < solution->count; k++)
        columns[k] = chosen[solution->columns[k]];
    solution->columns = columns;
    solution->converged &= converged;
    return MODSEL_OK;
}

ms_status ms_path_relax(ms_task *task, const ms_problem *problem, size_t count, ms_arena *arena,
                        ms_path_fit *solutions)
{
    ms_path_fit before = {.count = SIZE_MAX};
    for (size_t i = 0; i < count; i++) {
        ms_path_fit own = solutions[i];
        if (isnan(own.intercept))
            continue;
        if (own.count == before.count &&
            (own.count == 0 ||
             memcmp(own.columns, before.columns, own.count * sizeof *own.columns) == 0))
            solutions[i] = solutions[i - 1];
        else
            MS_TRY(relax(task, problem, arena, &solutions[i]));
        before = own;
    }
    return MODSEL_OK;
}
