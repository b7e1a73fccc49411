#include "likelihood/covariance.h"

#include "numeric/staged.h"

#include <math.h>

/* In units of a correlation, this allows for entries that were printed with six digits. */
static const double SYMMETRY_TOLERANCE = 1e-5;
/* A row whose variance, given the earlier rows, is a smaller share than this is their combination
 * but for rounding. */
static const double MIN_CONDITIONAL_SHARE = 1e-13;

/* The Cholesky factor R of the covariance R'R of some rows. */
typedef struct cholesky_factor {
    size_t *places; /* of the rows in the whole matrix */
    ms_matrix r;
    double log_determinant;
} cholesky_factor;

typedef struct known_covariance {
    ms_errors errors;
    ms_matrix matrix;
    cholesky_factor of_run; /* which most fits share */
} known_covariance;

static size_t place_of(const ms_data *data, ms_rows rows, size_t i)
{
    return ms_table_row_number(data->table, ms_rows_at(rows, i)) - 1;
}

void ms_covariance_copy(const ms_errors *errors, const ms_data *data, ms_rows rows, ms_matrix part)
{
    const ms_matrix matrix = ((const known_covariance *)errors)->matrix;
    for (size_t j = 0; j < rows.count; j++) {
        const double *column = ms_matrix_column(matrix, place_of(data, rows, j));
        for (size_t i = 0; i < rows.count; i++)
            ms_matrix_column(part, j)[i] = column[place_of(data, rows, i)];
    }
}

/* Clears `*definite` unless the rows' covariance is positive definite. */
static ms_status factor_rows(ms_task *task, const known_covariance *known, const ms_data *data,
                             ms_rows rows, ms_arena *arena, cholesky_factor *factor, bool *definite)
{
    bool is_shared = known->of_run.places && rows.count == known->of_run.r.rows;
    for (size_t i = 0; is_shared && i < rows.count; i++)
        is_shared = place_of(data, rows, i) == known->of_run.places[i];
    *definite = true;
    *factor = is_shared ? known->of_run : (cholesky_factor){0};
    if (is_shared)
        return MODSEL_OK;
    MS_ALLOC(task, arena, factor->places, rows.count);
    MS_TRY(ms_matrix_new(task, arena, rows.count, rows.count, &factor->r));
    for (size_t j = 0; j < rows.count; j++)
        factor->places[j] = place_of(data, rows, j);
    ms_covariance_copy(&known->errors, data, rows, factor->r);
    MS_TRY(ms_staged_cholesky(task, factor->r, definite));
    for (size_t j = 0; *definite && j < rows.count; j++) {
        const double pivot = ms_matrix_column(factor->r, j)[j];
        const size_t place = factor->places[j];
        factor->log_determinant += 2 * log(pivot);
        *definite =
            pivot * pivot > MIN_CONDITIONAL_SHARE * ms_matrix_column(known->matrix, place)[place];
    }
    return MODSEL_OK;
}

static ms_status prepare(ms_task *task, const ms_errors *errors, const ms_target *target,
                         ms_arena *arena, void **state, const char **failure)
{
    cholesky_factor *factor;
    bool definite;
    MS_ALLOC(task, arena, factor, 1);
    MS_TRY(factor_rows(task, (const known_covariance *)errors, target->data, target->rows, arena,
                       factor, &definite));
    if (!definite)
        *failure = "the covariance of these rows is not positive definite";
    *state = factor;
    return MODSEL_OK;
}

static ms_status whiten(ms_task *task, void *state, const double *values, const double *means,
                        ms_matrix columns, double *log_determinant)
{
    (void)values, (void)means;
    const cholesky_factor *factor = state;
    ms_triangle_solve_many(factor->r, MS_TRANSPOSED, columns);
    *log_determinant = factor->log_determinant;
    return ms_task_poll(task);
}

static void report(const ms_errors *errors, const double *values, double dispersion,
                   double *reported)
{
    (void)errors, (void)values, (void)dispersion, (void)reported;
}

static ms_status variances(ms_task *task, const ms_errors *errors, const double *values,
                           const ms_error_rows *at, double *diagonal)
{
    (void)task, (void)values;
    const ms_matrix matrix = ((const known_covariance *)errors)->matrix;
    for (size_t i = 0; i < at->rows.count; i++) {
        const size_t place = place_of(at->data, at->rows, i);
        diagonal[i] = place < matrix.rows ? ms_matrix_column(matrix, place)[place] : NAN;
    }
    return MODSEL_OK;
}

static ms_status draw(ms_task *task, const ms_errors *errors, const double *values,
                      const ms_error_rows *at, ms_random *random, double *draws)
{
    (void)values;
    MS_SCRATCH(scratch);
    cholesky_factor factor;
    bool definite;
    MS_TRY(factor_rows(task, (const known_covariance *)errors, at->data, at->rows, &scratch,
                       &factor, &definite));
    for (size_t i = 0; i < at->rows.count; i++)
        draws[i] = ms_random_normal(random);
    for (size_t i = at->rows.count; i-- > 0;)
        draws[i] = definite ? ms_dot(i + 1, ms_matrix_column(factor.r, i), draws) : NAN;
    return MODSEL_OK;
}

static ms_status symmetrise(ms_task *task, const char *name, ms_matrix matrix)
{
    for (size_t j = 0; j < matrix.columns; j++)
        for (size_t i = 0; i < j; i++) {
            double *upper = ms_matrix_column(matrix, j) + i,
                   *lower = ms_matrix_column(matrix, i) + j;
            const double scale = sqrt(fabs(ms_matrix_column(matrix, i)[i])) *
                                 sqrt(fabs(ms_matrix_column(matrix, j)[j]));
            if (fabs(*upper - *lower) > SYMMETRY_TOLERANCE * scale)
                return ms_fail(task, MODSEL_ERROR_DATA,
                               "the covariance in %s is not symmetric: row %zu, column %zu is "
                               "%.9g, but row %zu, column %zu is %.9g",
                               name, i + 1, j + 1, *upper, j + 1, i + 1, *lower);
            *upper = *lower = *upper / 2 + *lower / 2;
        }
    return MODSEL_OK;
}

ms_status ms_covariance_errors_new(ms_task *task, const char *name, ms_matrix matrix,
                                   const ms_data *data, ms_arena *arena, const ms_errors **errors)
{
    static const ms_error_structure structure = {.name = "covariance",
                                                 .prepare = prepare,
                                                 .whiten = whiten,
                                                 .report = report,
                                                 .variances = variances,
                                                 .draw = draw};
    const ms_rows rows = ms_rows_all(data->count);
    known_covariance *known;
    cholesky_factor factor;
    bool definite;
    MS_TRY(symmetrise(task, name, matrix));
    for (size_t i = 0; i < rows.count; i++) {
        const size_t place = place_of(data, rows, i);
        if (!(ms_matrix_column(matrix, place)[place] > 0))
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "the covariance in %s is not positive definite: the variance of row "
                           "%zu is %g",
                           name, place + 1, ms_matrix_column(matrix, place)[place]);
    }
    MS_ALLOC(task, arena, known, 1);
    *known =
        (known_covariance){{&structure, "--covariance", .absorbs_scale = true}, .matrix = matrix};
    MS_TRY(factor_rows(task, known, data, rows, arena, &factor, &definite));
    if (!definite)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "the covariance in %s is not positive definite: it gives some combination "
                       "of the rows a variance of 0 or less; check that it includes each row's own "
                       "error, and has enough digits",
                       name);
    known->of_run = factor;
    *errors = &known->errors;
    return MODSEL_OK;
}
