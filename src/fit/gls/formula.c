#include "fit/gls/formula.h"

#include <math.h>
#include <string.h>

/* The root is the inverse of R, with rows of zeros for the parameters that R leaves out. */
static ms_status set_root(ms_task *task, const ms_qr *information, size_t count, ms_arena *arena,
                          ms_precision *precision)
{
    MS_SCRATCH(scratch);
    const size_t rank = information->rank;
    ms_matrix inverse;
    MS_TRY(ms_matrix_new(task, &scratch, rank, rank, &inverse));
    MS_TRY(ms_matrix_new(task, arena, count, rank, &precision->root));
    for (size_t k = 0; k < rank; k++)
        ms_matrix_column(inverse, k)[k] = 1;
    if (rank > 0)
        ms_triangle_solve_many(information->r, MS_PLAIN, inverse);
    for (size_t j = 0, k = 0; j < count; j++) {
        const bool kept = k < rank && information->kept[k] == j;
        for (size_t c = 0; kept && c < rank; c++)
            ms_matrix_column(precision->root, c)[j] = ms_matrix_column(inverse, c)[k];
        precision->undetermined[j] |= !kept;
        k += kept;
    }
    return MODSEL_OK;
}

ms_status ms_gls_refine_formula(ms_task *task, const ms_formula *formula, const ms_target *target,
                                bool holds_means, ms_arena *arena, double *values,
                                ms_precision *precision, ms_gls_solution *gls)
{
    MS_SCRATCH(scratch);
    const size_t count = formula->parameter_count;
    double *lower, *upper;
    bool bounded = false;
    MS_ALLOC(task, &scratch, lower, count);
    MS_ALLOC(task, &scratch, upper, count);
    for (size_t j = 0; j < count; j++) {
        lower[j] = formula->parameters[j].lower;
        upper[j] = formula->parameters[j].upper;
        bounded |= isfinite(lower[j]) || isfinite(upper[j]);
    }
    MS_TRY(ms_gls_solve(task,
                        &(ms_gls_problem){target, count, values, bounded ? lower : NULL,
                                          bounded ? upper : NULL, holds_means,
                                          .detail = precision != NULL, .expr = formula->right},
                        arena, gls));
    if (gls->failure)
        return MODSEL_OK;
    memcpy(values, gls->values, count * sizeof *values);
    return precision ? set_root(task, gls->information, count, arena, precision) : MODSEL_OK;
}
