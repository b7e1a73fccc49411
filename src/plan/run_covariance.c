/* Reads --covariance, and checks that it suits the run. */
#include "plan/run_errors.h"

#include "likelihood/covariance.h"
#include "table/matrix_file.h"

ms_status ms_run_read_covariance(ms_run *run, ms_task *task, ms_arena *arena)
{
    const ms_options *options = task->options;
    const char *path = options->covariance;
    const size_t rows = run->table->row_count;
    if (!path)
        return MODSEL_OK;
    if (options->sigma || options->weights)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--covariance gives every row's variance, so it takes no --%s",
                       options->sigma ? "sigma" : "weights");
    if (!ms_likelihood_is_quadratic(&run->default_likelihood))
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--covariance needs the gaussian family with the identity link");
    if (rows > MS_MAX_COVARIANCE_ROWS)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "--covariance takes at most %d rows, and the table has %zu",
                       MS_MAX_COVARIANCE_ROWS, rows);
    ms_matrix matrix;
    const ms_errors *errors;
    MS_TRY(ms_square_matrix_read(task, path, MS_MAX_COVARIANCE_ROWS, arena, &matrix));
    if (matrix.rows != rows)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "the covariance in %s is the wrong size: it is %zu by %zu, but the table "
                       "has %zu rows%s",
                       path, matrix.rows, matrix.rows, rows,
                       run->own_rows < rows ? ", those of --test included"
                       : run->rows_dropped  ? ", the dropped ones included"
                                            : "");
    MS_TRY(ms_covariance_errors_new(task, path, matrix, &run->data, arena, &errors));
    run->default_likelihood = ms_likelihood_with_errors(run->default_likelihood, errors);
    run->default_likelihood.propagates_sigma = options->sigma_units == MS_SIGMA_RESPONSE;
    run->data.likelihood = run->default_likelihood;
    return MODSEL_OK;
}
