/* Solves the paths of the folds of a tall, narrow design on Taylor expansions of their losses. One
 * pass over the rows serves every fold at several lambdas, and a solution is accepted only where
 * the bound on the remainder shows its objective to be within the tolerance. */
#pragma once

#include "fit/penalised/path.h"

/* Whether the method applies. The folds are then best solved all together. */
bool ms_taylor_path_suits(const ms_regression *regression, const ms_penalty *penalty,
                          ms_lambdas grid);

/* As ms_path_solve(). What the expansions cannot solve is left to ms_rows_path_solve(). */
ms_status ms_taylor_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                               const ms_problem *const *problems, ms_arena *arena,
                               ms_path_fit *const *solutions);
