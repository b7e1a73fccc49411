/* Chooses the solver for a path on sparse columns. */
#include "fit/penalised/sparse_columns.h"

/* Up to this many columns, a problem too ill-conditioned for the iterative solvers is passed to
 * those that factor a dense Hessian. */
enum { MAX_FACTORED_COLUMNS = 4096 };

static ms_status solve_iteratively(ms_task *task, ms_penalty penalty, ms_lambdas grid,
                                   const ms_problem *problem, ms_arena *arena,
                                   ms_path_fit *solutions, ms_path_start *start)
{
    MS_SCRATCH(scratch);
    ms_sparse_columns columns;
    MS_TRY(ms_sparse_columns_make(task, problem, &penalty, &scratch, &columns));
    const ms_path_cursor cursor = ms_path_cursor_start(problem, penalty, grid);
    if (cursor.steps_are_exact && ms_sparse_gram_is_small(&columns))
        return ms_sparse_gram_path_solve(task, cursor, &columns, arena, solutions, start);
    return ms_sparse_rows_path_solve(task, cursor, &columns, arena, solutions, start);
}

ms_status ms_sparse_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid,
                               const ms_problem *problem, ms_arena *arena, ms_path_fit *solutions,
                               ms_path_start *start)
{
    /* The general solver knows the answers for a constant response. */
    if (problem->y_square > 0) {
        MS_TRY(solve_iteratively(task, penalty, grid, problem, arena, solutions, start));
        bool converged = true;
        for (size_t k = 0; k < grid.count; k++)
            converged &= solutions[k].converged;
        if (converged || problem->kept > MAX_FACTORED_COLUMNS)
            return MODSEL_OK;
    }
    return ms_rows_path_solve(task, penalty, grid, 1, &problem, arena, &solutions, start);
}
