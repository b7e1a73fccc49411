#include "likelihood/errors.h"

#include <math.h>

ms_status ms_errors_variances(ms_task *task, const ms_likelihood *likelihood,
                              const ms_error_rows *at, double *variances)
{
    const ms_errors *errors = likelihood->errors;
    if (errors)
        MS_TRY(errors->structure->variances(task, errors, likelihood->error_values, at, variances));
    for (size_t i = 0; i < at->rows.count; i++)
        variances[i] = (errors ? variances[i] : 1) / ms_weight(at->weights, i);
    return MODSEL_OK;
}

ms_status ms_errors_draw(ms_task *task, const ms_likelihood *likelihood, const ms_error_rows *at,
                         double dispersion, ms_random *random, double *responses)
{
    MS_SCRATCH(scratch);
    const ms_errors *errors = likelihood->errors;
    double *draws;
    MS_ALLOC(task, &scratch, draws, at->rows.count);
    MS_TRY(errors->structure->draw(task, errors, likelihood->error_values, at, random, draws));
    for (size_t i = 0; i < at->rows.count; i++)
        responses[i] = at->means[i] + sqrt(dispersion / ms_weight(at->weights, i)) * draws[i];
    return MODSEL_OK;
}

ms_status ms_errors_whiten(ms_task *task, const ms_likelihood *likelihood, const ms_target *target,
                           const double *means, ms_matrix columns, double *log_determinant)
{
    MS_SCRATCH(scratch);
    const ms_errors *errors = likelihood->errors;
    const char *failure = NULL;
    void *state;
    for (size_t j = 0; target->weights && j < columns.columns; j++)
        for (size_t i = 0; i < columns.rows; i++)
            ms_matrix_column(columns, j)[i] *= sqrt(target->weights[i]);
    *log_determinant = 0;
    if (!errors || columns.columns == 0)
        return MODSEL_OK;
    MS_TRY(errors->structure->prepare(task, errors, target, &scratch, &state, &failure));
    if (failure)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s", failure);
    return errors->structure->whiten(task, state, likelihood->error_values, means, columns,
                                     log_determinant);
}

ms_status ms_errors_residuals(ms_task *task, const ms_likelihood *likelihood,
                              const ms_target *target, const double *means, double *residuals,
                              double *log_determinant)
{
    const size_t rows = target->rows.count;
    double unwanted;
    for (size_t i = 0; i < rows; i++)
        residuals[i] = target->y[i] - means[i];
    return ms_errors_whiten(task, likelihood, target, means, (ms_matrix){residuals, rows, 1, rows},
                            log_determinant ? log_determinant : &unwanted);
}
