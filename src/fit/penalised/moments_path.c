/* Solves the path of a least-squares problem from its moments, without reading any row. */
#include "fit/penalised/path.h"
#include "fit/penalised/quadratic.h"

#include <math.h>
#include <string.h>

/* Recomputes the scores, so that the duality gap does not inherit the solver's rounding errors. */
static void evaluate(ms_quadratic *quadratic, const double *null_scores, ms_iterate *at)
{
    size_t count = quadratic->size;
    memcpy(quadratic->scores, null_scores, count * sizeof *null_scores);
    for (size_t j = 0; j < count; j++)
        if (quadratic->values[j] != 0)
            ms_axpy(count, -quadratic->values[j], ms_matrix_column(quadratic->hessian, j),
                    quadratic->scores);
    ms_iterate_set_least_squares_loss(at, null_scores);
}

ms_status ms_moments_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid,
                                const ms_problem *problem, ms_arena *arena, ms_path_fit *solutions,
                                ms_path_start *start)
{
    MS_SCRATCH(scratch);
    ms_quadratic quadratic;
    double *null_scores;
    const size_t count = problem->regression->count;
    MS_TRY(ms_quadratic_new(task, count, count, 0, &scratch, &quadratic));
    MS_ALLOC(task, &scratch, null_scores, count);
    quadratic.size = count;
    for (size_t j = 0; j < count; j++) {
        double *column = ms_matrix_column(quadratic.hessian, j);
        for (size_t i = 0; i <= j; i++)
            column[i] = ms_problem_product(problem, i, j);
        quadratic.diagonal[j] = column[j];
        quadratic.factors[j] = problem->factors[j];
        quadratic.scores[j] = null_scores[j] = ms_problem_product(problem, j, count);
    }
    ms_matrix_mirror(quadratic.hessian);
    ms_iterate at = {.count = quadratic.size,
                     .values = quadratic.values,
                     .factors = quadratic.factors,
                     .scores = quadratic.scores,
                     .loss = problem->y_square / 2,
                     .pearson = problem->y_square,
                     .curvature = 1,
                     .null_curvature = 1,
                     .null_loss = problem->y_square / 2};
    ms_path_cursor cursor = ms_path_cursor_start(problem, penalty, grid);
    while (cursor.index < grid.count) {
        MS_TRY(ms_quadratic_solve(task, &quadratic, &cursor.penalty, ms_iterate_rounding_bound(&at),
                                  ms_path_cursor_min_decrease(&cursor, &at)));
        cursor.iterations++;
        evaluate(&quadratic, null_scores, &at);
        double gap = at.null_loss > 0 ? ms_penalty_gap(&cursor.penalty, &at) / at.null_loss : 0;
        if (ms_path_cursor_should_advance(&cursor, gap))
            MS_TRY(ms_path_cursor_advance(task, &cursor, problem, &at, problem->y_centre, gap,
                                          arena, solutions));
    }
    if (start)
        memcpy(start->scores, quadratic.scores, quadratic.size * sizeof *start->scores);
    return MODSEL_OK;
}
