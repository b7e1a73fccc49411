#include "likelihood/scatter.h"

#include "likelihood/covariance.h"
#include "likelihood/sigma_estimate.h"

#include <math.h>
#include <string.h>

typedef struct scatter {
    ms_errors errors;
    const ms_errors *covariance;
    const ms_errors *independent;
} scatter;

typedef struct workspace {
    ms_sigma_rows at;
    /* The strict lower triangle keeps the known covariance, and the upper takes the factor. */
    ms_matrix matrix;
    double *diagonal;
} workspace;

static ms_status prepare(ms_task *task, const ms_errors *errors, const ms_target *target,
                         ms_arena *arena, void **state, const char **failure)
{
    (void)failure;
    const scatter *self = (const scatter *)errors;
    const size_t rows = target->rows.count;
    workspace *work;
    MS_ALLOC(task, arena, work, 1);
    MS_ALLOC(task, arena, work->diagonal, rows);
    MS_TRY(ms_matrix_new(task, arena, rows, rows, &work->matrix));
    ms_covariance_copy(self->covariance, target->data, target->rows, work->matrix);
    for (size_t i = 0; i < rows; i++)
        work->diagonal[i] = ms_matrix_column(work->matrix, i)[i];
    *state = work;
    return ms_sigma_rows_new(task, ms_variance_function_of(self->independent), target->data,
                             target->rows, arena, &work->at);
}

/* The scatter starts as the whole of the error. */
static ms_status start(ms_task *task, void *state, const double *residuals, const double *means,
                       size_t attempt, double *values)
{
    (void)means, (void)attempt;
    workspace *work = state;
    ms_sigma_estimate estimate;
    MS_TRY(ms_sigma_search(task, &work->at, residuals, &estimate));
    values[0] = estimate.values[0];
    return MODSEL_OK;
}

static ms_status whiten(ms_task *task, void *state, const double *values, const double *means,
                        ms_matrix columns, double *log_determinant)
{
    (void)means;
    workspace *work = state;
    const ms_matrix r = work->matrix;
    MS_TRY(ms_sigma_rows_evaluate(task, &work->at, values, false));
    for (size_t j = 0; j < r.columns; j++) {
        double *column = ms_matrix_column(r, j);
        for (size_t i = 0; i < j; i++)
            column[i] = ms_matrix_column(r, i)[j];
        column[j] = work->diagonal[j] + work->at.sigmas[j] * work->at.sigmas[j];
    }
    *log_determinant = ms_matrix_cholesky(r) ? 0 : NAN;
    if (isnan(*log_determinant))
        return MODSEL_OK;
    for (size_t j = 0; j < r.columns; j++)
        *log_determinant += 2 * log(ms_matrix_column(r, j)[j]);
    ms_triangle_solve_many(r, MS_TRANSPOSED, columns);
    return ms_task_poll(task);
}

static void report(const ms_errors *errors, const double *values, double dispersion,
                   double *reported)
{
    const ms_errors *independent = ((const scatter *)errors)->independent;
    independent->structure->report(independent, values, dispersion, reported);
}

static ms_status find_variances(ms_task *task, const ms_errors *errors, const double *values,
                                const ms_error_rows *at, double *variances)
{
    MS_SCRATCH(scratch);
    const scatter *self = (const scatter *)errors;
    double *added;
    MS_ALLOC(task, &scratch, added, at->rows.count);
    MS_TRY(self->covariance->structure->variances(task, self->covariance, NULL, at, variances));
    MS_TRY(self->independent->structure->variances(task, self->independent, values, at, added));
    ms_axpy(at->rows.count, 1, added, variances);
    return MODSEL_OK;
}

static ms_status draw(ms_task *task, const ms_errors *errors, const double *values,
                      const ms_error_rows *at, ms_random *random, double *draws)
{
    MS_SCRATCH(scratch);
    const scatter *self = (const scatter *)errors;
    double *added;
    MS_ALLOC(task, &scratch, added, at->rows.count);
    MS_TRY(self->covariance->structure->draw(task, self->covariance, NULL, at, random, draws));
    MS_TRY(self->independent->structure->draw(task, self->independent, values, at, random, added));
    ms_axpy(at->rows.count, 1, added, draws);
    return MODSEL_OK;
}

ms_status ms_scatter_errors_new(ms_task *task, const ms_errors *covariance,
                                const ms_variance_function *function, ms_arena *arena,
                                const ms_errors **errors)
{
    static const ms_error_structure structure = {.name = "sigma",
                                                 .prepare = prepare,
                                                 .start = start,
                                                 .whiten = whiten,
                                                 .report = report,
                                                 .variances = find_variances,
                                                 .draw = draw};
    const ms_errors *typed = &function->errors;
    if (typed->reads_means || typed->count > 1)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s cannot be added to %s; an added scatter may have one parameter, and "
                       "cannot depend on fitted",
                       typed->text, covariance->text);
    /* Only the square of the scatter matters. Saying so makes 0 a boundary that can be reached. */
    const size_t size = function->sigma.count;
    ms_node *nodes;
    scatter *self;
    MS_ALLOC(task, arena, nodes, size + 1);
    MS_ALLOC(task, arena, self, 1);
    memcpy(nodes, function->sigma.nodes, size * sizeof *nodes);
    nodes[size].op = MS_OP_ABS;
    MS_TRY(ms_variance_function_new(task, typed->text, (ms_expr){nodes, size + 1}, typed->count,
                                    function->parameters, arena, &self->independent));
    self->covariance = covariance;
    self->errors = *self->independent;
    self->errors.structure = &structure;
    self->errors.is_diagonal = false;
    *errors = &self->errors;
    return MODSEL_OK;
}
