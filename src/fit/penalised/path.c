#include "fit/penalised/path.h"

#include <math.h>
#include <string.h>

/* Duality gaps, as shares of the null loss. A gap bounds a smooth penalty's coefficients only to
 * its square root, so an exact fit takes one more step unless it is already POLISHED. The
 * lasso's gap is in proportion to the error in the gradient, where the objective's error goes with
 * its square, so along a grid it widens as lambda falls, staying inside what glmnet leaves. */
static const double EXACT_GAP = 1e-9;
static const double POLISHED_GAP = 1e-15;
static const double GRID_GAP = 1e-8;
static const double LASSO_GRID_GAP = 1e-4;
static const double PASSING_GAP = 1e-2;

/* The most that lambda falls by from one stop to the next, until it is a FAR_BELOW share of the
 * top. Small steps keep working sets small, and lead a non-convex fit to a good optimum. */
static const double CONVEX_STEP = 0.6;
static const double NON_CONVEX_STEP = 0.9;
static const double FAR_BELOW = 1e-6;

static const double LEAST_FALL = 1e-22;

enum { MOST_ROUNDS = 200, ROUNDS_AFTER_FAILURE = 20 };

ms_path_cursor ms_path_cursor_start(const ms_problem *problem, ms_penalty penalty, ms_lambdas grid)
{
    penalty.lambda = INFINITY;
    return (ms_path_cursor){.grid = grid,
                            .penalty = penalty,
                            .previous = INFINITY,
                            .steps_are_exact = ms_regression_is_least_squares(problem->design)};
}

static bool is_on_grid(const ms_path_cursor *cursor)
{
    return cursor->index < cursor->grid.count &&
           cursor->penalty.lambda == cursor->grid.lambdas[cursor->index];
}

/* The duality gap to reach at this stop, as a share of the null loss. */
static double tolerance_of(const ms_path_cursor *cursor)
{
    if (isinf(cursor->penalty.lambda) || !ms_penalty_is_convex(&cursor->penalty))
        return EXACT_GAP;
    if (!is_on_grid(cursor))
        return PASSING_GAP;
    if (cursor->grid.exact)
        return EXACT_GAP;
    if (!ms_penalty_is_lasso(&cursor->penalty) || cursor->steps_are_exact)
        return GRID_GAP;
    return fmin(EXACT_GAP * pow(fmax(cursor->top / cursor->penalty.lambda, 1), 4), LASSO_GRID_GAP);
}

bool ms_path_cursor_may_leave(ms_path_cursor *cursor, double gap)
{
    bool close = gap <= tolerance_of(cursor);
    bool polishes = cursor->grid.exact && is_on_grid(cursor);
    bool done =
        gap <= POLISHED_GAP || (close && (polishes ? cursor->was_close : cursor->rounds > 0));
    cursor->was_close = close;
    return done || cursor->rounds >= (cursor->has_failed ? ROUNDS_AFTER_FAILURE : MOST_ROUNDS);
}

double ms_path_cursor_fall(const ms_path_cursor *cursor, const ms_iterate *at)
{
    double share = tolerance_of(cursor) * pow(0.01, cursor->rounds + 1);
    double noise = cursor->rounds > 2 ? ms_iterate_noise(at) : 0;
    return fmax(at->null_loss * fmax(share, LEAST_FALL),
                (double)at->count * noise * noise / at->curvature);
}

double ms_path_top(const ms_problem *problem, const ms_penalty *penalty, const ms_path_start *start)
{
    double top = 0;
    for (size_t j = 0; j < problem->design->count; j++)
        if (problem->factors[j] > 0)
            top = fmax(top, ms_penalty_lambda_to_zero(penalty, problem->factors[j],
                                                      start->curvature, start->pulls[j]));
    /* Lest rounding let the first column in. */
    return top * (1 + 1e-12);
}

ms_status ms_path_cursor_leave(ms_task *task, ms_path_cursor *cursor, const ms_problem *problem,
                               const ms_iterate *at, double intercept, double gap, ms_arena *arena,
                               ms_path_fit *solutions)
{
    ms_penalty *penalty = &cursor->penalty;
    if (is_on_grid(cursor)) {
        ms_path_fit *solution = &solutions[cursor->index];
        *solution = (ms_path_fit){.deviance = 2 * at->loss * problem->weight,
                                  .df = NAN,
                                  .converged = gap <= tolerance_of(cursor)};
        MS_TRY(ms_problem_solution(task, problem, at->values, intercept, arena, solution));
        cursor->index++;
    }
    if (isinf(penalty->lambda) && ms_penalty_selects(penalty))
        cursor->top =
            ms_path_top(problem, penalty, &(ms_path_start){(double *)at->pulls, at->curvature});
    cursor->previous = cursor->top > 0 ? fmin(penalty->lambda, cursor->top) : penalty->lambda;
    cursor->rounds = 0;
    cursor->has_failed = !cursor->was_close;
    cursor->was_close = false;
    if (cursor->index == cursor->grid.count)
        return MODSEL_OK;
    double step = ms_penalty_is_convex(penalty) ? CONVEX_STEP : NON_CONVEX_STEP;
    bool leads_in = cursor->top > 0 && cursor->previous > FAR_BELOW * cursor->top;
    penalty->lambda =
        fmax(cursor->grid.lambdas[cursor->index], leads_in ? step * cursor->previous : 0);
    return ms_task_poll(task);
}

static bool has_moments(const ms_problem *problem)
{
    return problem->moments && ms_regression_is_least_squares(problem->design);
}

ms_status ms_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                        const ms_problem *const *problems, ms_arena *arena,
                        ms_path_fit *const *solutions)
{
    for (size_t i = 0; i < count; i++)
        if (!has_moments(problems[i]))
            return ms_rows_path_solve(task, penalty, grid, count, problems, arena, solutions, NULL);
    for (size_t i = 0; i < count; i++)
        MS_TRY(ms_moments_path_solve(task, penalty, grid, problems[i], arena, solutions[i], NULL));
    return MODSEL_OK;
}

ms_status ms_path_find_start(ms_task *task, const ms_problem *problem, ms_arena *arena,
                             ms_path_start *start)
{
    MS_SCRATCH(scratch);
    const ms_penalty lasso = {.alpha = 1};
    const ms_lambdas grid = {1, &(const double){INFINITY}, false};
    ms_path_fit solution;
    MS_ALLOC(task, arena, start->pulls, problem->design->count);
    start->curvature = 1;
    if (has_moments(problem))
        return ms_moments_path_solve(task, lasso, grid, problem, &scratch, &solution, start);
    return ms_rows_path_solve(task, lasso, grid, 1, &problem, &scratch, &(ms_path_fit *){&solution},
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
    MS_TRY(ms_path_solve(task, (ms_penalty){.alpha = 1}, grid, 1, &(const ms_problem *){&narrow},
                         arena, &solution));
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
