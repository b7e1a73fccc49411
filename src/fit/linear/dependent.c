#include "fit/linear/dependent.h"

#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

/* Far above the rounding error of a squared pivot, and far below a well-conditioned one. */
static const double DEPENDENT_PIVOT = 1e-9;

/* Tests whether column `j` is exactly a whole-number combination of earlier ones. `relation` starts
 * as its coordinates, and `residuals` is workspace. */
static bool is_combination(const ms_design *design, const double *weights, ms_matrix r, size_t j,
                           double *relation, double *residuals)
{
    if (ms_design_column_cost(design, j) == 0)
        return true;
    if (j > 0)
        ms_triangle_solve(ms_matrix_part(r, 0, j, 0, j), MS_PLAIN, relation);
    for (size_t k = 0; k < j; k++)
        relation[k] = rint(relation[k]);
    relation[j] = -1;
    const ms_design leading = ms_design_columns(design, 0, j + 1);
    memset(residuals, 0, design->row_count * sizeof *residuals);
    ms_design_apply_rows(&leading, relation, 0, design->row_count, residuals);
    for (size_t i = 0; i < design->row_count; i++)
        if (residuals[i] != 0 && ms_weight(weights, i) != 0)
            return false;
    return true;
}

ms_status ms_factor_independent(ms_task *task, const ms_design *design, const double *weights,
                                ms_matrix r, bool *dependent, bool *exact)
{
    MS_SCRATCH(scratch);
    double *relation, *residuals = NULL;
    MS_ALLOC(task, &scratch, relation, r.columns);
    MS_TRY(ms_cholesky_semidefinite(task, r, DEPENDENT_PIVOT, dependent));
    *exact = true;
    for (size_t j = 0; j < r.columns && *exact; j++) {
        if (!dependent[j])
            continue;
        if (!residuals)
            MS_ALLOC(task, &scratch, residuals, design->row_count);
        double *column = ms_matrix_column(r, j);
        for (size_t k = 0; k < j; k++) {
            relation[k] = ms_matrix_column(r, k)[j] = column[k];
            column[k] = 0;
        }
        *exact = is_combination(design, weights, r, j, relation, residuals);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

void ms_restore_dependent(ms_matrix a, const bool *dependent)
{
    const size_t count = a.columns - 1;
    size_t first = 0;
    while (first < count && !dependent[first])
        first++;
    for (size_t j = first; j < count; j++)
        for (size_t k = 0; dependent[j] && k < j; k++) {
            ms_matrix_column(a, j)[k] = ms_matrix_column(a, k)[j];
            ms_matrix_column(a, k)[j] = 0;
        }
    for (size_t j = first; j <= count; j++) {
        double *column = ms_matrix_column(a, j);
        size_t rank = first;
        for (size_t i = first; i <= j && i < count; i++) {
            const double value = column[i];
            column[i] = 0;
            if (!dependent[i])
                column[rank++] = value;
        }
    }
}
