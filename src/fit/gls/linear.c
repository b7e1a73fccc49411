#include "fit/gls/linear.h"

ms_status ms_gls_refine_linear(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                               ms_linear_solution *solution, ms_gls_solution *gls)
{
    MS_SCRATCH(scratch);
    const size_t rows = problem->design->row_count, count = problem->design->column_count;
    ms_matrix design;
    double *start;
    bool *allowed;
    MS_TRY(ms_matrix_new(task, &scratch, rows, count, &design));
    MS_TRY(ms_design_copy(task, problem->design, ms_rows_all(rows), 0, design));
    MS_ALLOC(task, &scratch, start, count);
    MS_ALLOC(task, &scratch, allowed, count);
    for (size_t j = 0; j < count; j++)
        start[j] = (double)solution->coefficients[j];
    for (size_t k = 0; k < solution->qr->rank; k++)
        allowed[solution->qr->kept[k]] = true;
    MS_TRY(ms_gls_solve(task,
                        &(ms_gls_problem){problem->target, count, start, problem->lower,
                                          problem->upper, .detail = problem->precise,
                                          .design = design, .allowed = allowed},
                        arena, gls));
    solution->failure = gls->failure;
    if (gls->failure)
        return MODSEL_OK;
    for (size_t j = 0; j < count; j++)
        solution->coefficients[j] = gls->values[j];
    solution->converged = gls->converged;
    solution->deviance = gls->deviance;
    solution->information = gls->information;
    solution->eta = NULL;
    return MODSEL_OK;
}
