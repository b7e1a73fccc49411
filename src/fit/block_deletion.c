/* Solves (I - H) e = r as a system in the group's rows or the components, whichever are fewer. */
#include "fit/block_deletion.h"

#include "numeric/cholesky.h"

#include <math.h>

static double filter_factor(const ms_hat_form *form, size_t k)
{
    return form->filter_factors ? form->filter_factors[k] : 1;
}

/* Overwrites x with the solution of (identity I - A) x = b, and destroys A. */
static void solve_complement(const ms_hat_form *form, ms_matrix a, double *x)
{
    for (size_t j = 0; j < a.columns; j++)
        for (size_t i = 0; i <= j; i++)
            ms_matrix_column(a, j)[i] = (i == j ? form->identity : 0) - ms_matrix_column(a, j)[i];
    bool definite = ms_matrix_cholesky(a);
    for (size_t j = 0; j < a.columns && definite; j++)
        definite = ms_matrix_column(a, j)[j] * ms_matrix_column(a, j)[j] > form->min_pivot;
    if (definite)
        ms_cholesky_solve(a, x);
    for (size_t j = 0; j < a.columns && !definite; j++)
        x[j] = NAN;
}

static ms_status solve_by_rows(ms_task *task, ms_matrix z, const ms_hat_form *forms,
                               ms_matrix residuals)
{
    MS_SCRATCH(scratch);
    ms_matrix scaled, block;
    MS_TRY(ms_matrix_new(task, &scratch, z.rows, z.columns, &scaled));
    MS_TRY(ms_matrix_new(task, &scratch, z.rows, z.rows, &block));
    for (size_t c = 0; c < residuals.columns; c++) {
        for (size_t k = 0; k < z.columns; k++)
            for (size_t i = 0; i < z.rows; i++)
                ms_matrix_column(scaled, k)[i] =
                    filter_factor(&forms[c], k) * ms_matrix_column(z, k)[i];
        ms_matrix_multiply(1, scaled, MS_PLAIN, z, MS_TRANSPOSED, 0, block);
        solve_complement(&forms[c], block, ms_matrix_column(residuals, c));
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

/* Woodbury's identity: with U = Z diag(filter_factors)^(1/2), e = r + U (I - U'U)^-1 U'r. */
static ms_status solve_by_components(ms_task *task, ms_matrix z, const ms_hat_form *forms,
                                     ms_matrix residuals)
{
    MS_SCRATCH(scratch);
    ms_matrix gram, block;
    double *roots, *x;
    MS_TRY(ms_matrix_new(task, &scratch, z.columns, z.columns, &gram));
    MS_TRY(ms_matrix_new(task, &scratch, z.columns, z.columns, &block));
    MS_ALLOC(task, &scratch, roots, z.columns);
    MS_ALLOC(task, &scratch, x, z.columns);
    ms_matrix_gram(z, MS_TRANSPOSED, 0, gram);
    for (size_t c = 0; c < residuals.columns; c++) {
        ms_matrix_apply(1, z, MS_TRANSPOSED, ms_matrix_column(residuals, c), 0, x);
        for (size_t k = 0; k < z.columns; k++) {
            roots[k] = sqrt(filter_factor(&forms[c], k));
            x[k] *= roots[k];
            for (size_t j = 0; j <= k; j++)
                ms_matrix_column(block, k)[j] = roots[j] * roots[k] * ms_matrix_column(gram, k)[j];
        }
        solve_complement(&forms[c], block, x);
        for (size_t k = 0; k < z.columns; k++)
            x[k] *= roots[k];
        ms_matrix_apply(1, z, MS_PLAIN, x, 1, ms_matrix_column(residuals, c));
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

ms_status ms_delete_block(ms_task *task, ms_matrix z, const ms_hat_form *forms, ms_matrix residuals)
{
    if (z.columns == 0)
        return MODSEL_OK;
    return (z.rows <= z.columns ? solve_by_rows : solve_by_components)(task, z, forms, residuals);
}
