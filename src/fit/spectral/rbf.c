#include "fit/spectral/rbf.h"

#include "expr/kernels/kernels.h"
#include "numeric/sort.h"

#include <math.h>

enum { BLOCK_ROWS = 256, BLOCK_POINTS = 128 }; /* a block of values stays in the cache */

/* |u|^2 + |v|^2 - 2 u'v has lost four digits below this fraction of its terms. */
static const double MIN_RELATIVE_DISTANCE = 1e-4;
/* exp(-230) is 1e-100. Products of smaller values are subnormal, which slows BLAS a hundredfold. */
static const double MIN_EXPONENT = -230;

static void compress(ms_compression by, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (values[i] - by.median) / by.width;
    ms_kernels_map(MS_OP_ASINH, count, values, values);
    for (size_t i = 0; i < count; i++)
        values[i] *= by.stretch;
}

static double sum_of_squares_about_mean(size_t count, const double *values)
{
    double mean = 0, sum = 0;
    for (size_t i = 0; i < count; i++)
        mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        sum += (values[i] - mean) * (values[i] - mean);
    return sum;
}

/* Overwrites the values. */
static ms_compression learn_compression(size_t count, double *values)
{
    ms_compression found = {.stretch = 1};
    found.median = ms_order_statistic(count, values, count / 2) / 2;
    found.median += ms_order_statistic(count, values, (count - 1) / 2) / 2;
    for (size_t i = 0; i < count; i++)
        found.width += fabs(values[i] - found.median) / (double)count;
    if (!(found.width > 0))
        return (ms_compression){found.median, 1, 1};
    const double before = sum_of_squares_about_mean(count, values);
    compress(found, count, values);
    found.stretch = sqrt(before / sum_of_squares_about_mean(count, values));
    return found;
}

ms_status ms_rbf_new(ms_task *task, const ms_problem *problem, ms_rbf_form form, ms_arena *arena,
                     ms_rbf **kernel)
{
    MS_SCRATCH(scratch);
    MS_ALLOC(task, arena, *kernel, 1);
    (*kernel)->form = form;
    if (!form.compresses)
        return MODSEL_OK;
    ms_compression *compressions;
    double *column;
    MS_ALLOC(task, arena, compressions, problem->kept);
    MS_ALLOC(task, &scratch, column, problem->rows.count);
    for (size_t j = 0, next = 0; j < problem->regression->count; j++) {
        if (problem->scales[j] == 0)
            continue;
        ms_problem_gather(problem, problem->regression, j, problem->rows, problem->factors[j],
                          column);
        compressions[next++] = learn_compression(problem->rows.count, column);
        MS_TRY(ms_task_poll(task));
    }
    (*kernel)->compressions = compressions;
    return MODSEL_OK;
}

ms_status ms_rbf_points(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                        const ms_regression *regression, ms_rows rows, ms_arena *arena,
                        ms_matrix *points)
{
    MS_TRY(ms_matrix_new(task, arena, rows.count, problem->kept, points));
    for (size_t j = 0, next = 0; j < regression->count; j++)
        if (problem->scales[j] > 0)
            ms_problem_gather(problem, regression, j, rows, problem->factors[j],
                              ms_matrix_column(*points, next++));
    for (size_t j = 0; kernel->compressions && j < points->columns; j++)
        compress(kernel->compressions[j], rows.count, ms_matrix_column(*points, j));
    return MODSEL_OK;
}

static void add_row_squares(ms_matrix matrix, double *squares)
{
    for (size_t j = 0; j < matrix.columns; j++) {
        const double *column = ms_matrix_column(matrix, j);
        for (size_t i = 0; i < matrix.rows; i++)
            squares[i] += column[i] * column[i];
    }
}

static double squared_distance(ms_matrix a, size_t a_row, ms_matrix b, size_t b_row)
{
    double sum = 0;
    for (size_t j = 0; j < a.columns; j++) {
        double difference = ms_matrix_column(a, j)[a_row] - ms_matrix_column(b, j)[b_row];
        sum += difference * difference;
    }
    return sum;
}

/* The kernel, or minus its derivative in gamma d^2. */
typedef enum { VALUES, SLOPES } quantity;

/* Replaces each gamma d^2 of a block's column. */
static void apply_shape(ms_rbf_form form, quantity wanted, size_t count, double *values)
{
    double exponents[BLOCK_ROWS];
    for (size_t i = 0; i < count; i++)
        exponents[i] = form.is_matern ? 6 * values[i] : values[i];
    if (form.is_matern)
        ms_kernels_map(MS_OP_SQRT, count, exponents, exponents);
    for (size_t i = 0; i < count; i++)
        exponents[i] = -exponents[i] < MIN_EXPONENT ? MIN_EXPONENT : -exponents[i];
    ms_kernels_map(MS_OP_EXP, count, exponents, values);
    for (size_t i = 0; form.is_matern && i < count; i++)
        values[i] *= wanted == SLOPES ? 3 : 1 - exponents[i];
}

static void fill_block(ms_rbf_form form, quantity wanted, ms_matrix at, const double *at_squares,
                       ms_matrix points, ms_matrix values)
{
    double squares[BLOCK_POINTS] = {0};
    add_row_squares(points, squares);
    ms_matrix_multiply(-2, at, MS_PLAIN, points, MS_TRANSPOSED, 0, values);
    for (size_t k = 0; k < points.rows; k++) {
        double *column = ms_matrix_column(values, k);
        for (size_t i = 0; i < at.rows; i++) {
            double terms = at_squares[i] + squares[k], distance = terms + column[i];
            if (!(distance > MIN_RELATIVE_DISTANCE * terms))
                distance = squared_distance(at, i, points, k);
            column[i] = form.gamma * distance;
        }
        apply_shape(form, wanted, at.rows, column);
    }
}

static ms_status fill(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                      quantity wanted, const ms_regression *regression, ms_rows rows,
                      ms_matrix values)
{
    for (size_t first = 0; first < rows.count; first += BLOCK_ROWS) {
        MS_SCRATCH(scratch);
        ms_matrix at;
        double squares[BLOCK_ROWS] = {0};
        MS_TRY(ms_rbf_points(task, problem, kernel, regression,
                             ms_rows_block(rows, first, BLOCK_ROWS), &scratch, &at));
        add_row_squares(at, squares);
        for (size_t k = 0; k < kernel->points.rows; k += BLOCK_POINTS) {
            size_t count = ms_min_size(kernel->points.rows - k, BLOCK_POINTS);
            fill_block(kernel->form, wanted, at, squares,
                       ms_matrix_part(kernel->points, k, count, 0, at.columns),
                       ms_matrix_part(values, first, at.rows, k, count));
            MS_TRY(ms_task_poll(task));
        }
    }
    return MODSEL_OK;
}

ms_status ms_rbf_fill(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                      const ms_regression *regression, ms_rows rows, ms_matrix values)
{
    return fill(task, problem, kernel, VALUES, regression, rows, values);
}

/* The derivative in u_j is 2 gamma times the sum over the points of a_k slope_k (p_kj - u_j). */
ms_status ms_rbf_squared_gradients(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                                   const double *coefficients, double *sums)
{
    for (size_t j = 0; j < problem->kept; j++)
        sums[j] = 0;
    for (size_t first = 0; first < problem->rows.count; first += BLOCK_ROWS) {
        MS_SCRATCH(scratch);
        ms_rows rows = ms_rows_block(problem->rows, first, BLOCK_ROWS);
        ms_matrix at, values, moments;
        double totals[BLOCK_ROWS] = {0};
        MS_TRY(ms_rbf_points(task, problem, kernel, problem->regression, rows, &scratch, &at));
        MS_TRY(ms_matrix_new(task, &scratch, rows.count, kernel->points.rows, &values));
        MS_TRY(ms_matrix_new(task, &scratch, rows.count, at.columns, &moments));
        MS_TRY(fill(task, problem, kernel, SLOPES, problem->regression, rows, values));
        for (size_t k = 0; k < values.columns; k++)
            for (size_t i = 0; i < rows.count; i++)
                totals[i] += ms_matrix_column(values, k)[i] *= coefficients[k];
        ms_matrix_multiply(1, values, MS_PLAIN, kernel->points, MS_PLAIN, 0, moments);
        for (size_t j = 0; j < at.columns; j++) {
            for (size_t i = 0; i < rows.count; i++) {
                double slope =
                    2 * kernel->form.gamma *
                    (ms_matrix_column(moments, j)[i] - totals[i] * ms_matrix_column(at, j)[i]);
                sums[j] += slope * slope;
            }
        }
    }
    return MODSEL_OK;
}
