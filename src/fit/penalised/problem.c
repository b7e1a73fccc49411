#include "fit/penalised/problem.h"

#include "numeric/columns.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 1024 };

/* A column whose spread is at most this fraction of its mean varies only by rounding. */
static const double ROUNDING = 8 * DBL_EPSILON;
/* The variance cancels if the squared mean exceeds this fraction of the mean square. */
static const double MAX_CANCELLATION = 0.99;

void ms_problem_row_weights(const ms_problem *problem, double *row_weights)
{
    const ms_regression *design = problem->design;
    memset(row_weights, 0, design->rows * sizeof *row_weights);
    for (size_t i = 0; i < problem->rows.count; i++) {
        size_t row = ms_rows_at(problem->rows, i);
        row_weights[row] = ms_weight(design->weights, row) / problem->weight;
    }
}

/* Computes the mean and variance of column `j`. The column after the last is the response. */
static void describe(const ms_problem *problem, const double *row_weights, size_t j, double *mean,
                     double *variance)
{
    const ms_regression *design = problem->design;
    if (problem->moments) {
        *mean = problem->moments->means[j];
        *variance = ms_matrix_column(problem->moments->products, j)[j] / problem->weight;
        return;
    }
    const double *column = j < design->count ? design->columns[j] : design->y;
    double pivot = column[ms_rows_at(problem->rows, 0)];
    double sums[2];
    ms_column_shifted_moments(design->rows, column, row_weights, pivot, sums);
    *mean = pivot + sums[0];
    if (sums[0] * sums[0] > MAX_CANCELLATION * sums[1]) /* the pivot was an outlier */
        ms_column_shifted_moments(design->rows, column, row_weights, *mean, sums);
    *variance = sums[1] < sums[0] * sums[0] ? 0 : sums[1] - sums[0] * sums[0];
}

static void standardise(ms_problem *problem, size_t j, double mean, double variance)
{
    const ms_regression *design = problem->design;
    double spread = sqrt(variance);
    double size = design->intercept ? spread : sqrt(variance + mean * mean);
    bool constant = spread <= ROUNDING * fabs(mean + design->shifts[j]);
    problem->factors[j] = 1;
    if (!isfinite(size) && problem->overflow_column == SIZE_MAX)
        problem->overflow_column = j;
    if (!isfinite(size) || size == 0 || (constant && design->intercept))
        return;
    problem->centres[j] = design->intercept ? mean : 0;
    problem->scales[j] = size;
    problem->kept++;
    if (design->free && design->free[j]) {
        problem->factors[j] = 0;
        return;
    }
    problem->penalised++;
    if (!design->standardize)
        problem->factors[j] = 1 / size;
    else if (!constant)
        problem->factors[j] = spread / size;
}

ms_status ms_problem_make(ms_task *task, const ms_regression *design, ms_rows rows,
                          const ms_moments *moments, ms_arena *arena, ms_problem *problem)
{
    MS_SCRATCH(scratch);
    *problem = (ms_problem){
        .design = design, .rows = rows, .moments = moments, .overflow_column = SIZE_MAX};
    MS_ALLOC(task, arena, problem->centres, design->count + 1);
    MS_ALLOC(task, arena, problem->scales, design->count + 1);
    MS_ALLOC(task, arena, problem->factors, design->count + 1);
    double *row_weights = NULL;
    if (moments) {
        problem->weight = moments->weight;
    } else {
        for (size_t i = 0; i < rows.count; i++)
            problem->weight += ms_weight(design->weights, ms_rows_at(rows, i));
        MS_ALLOC(task, &scratch, row_weights, design->rows);
        ms_problem_row_weights(problem, row_weights);
    }
    double mean;
    double variance;
    for (size_t j = 0; j < design->count; j++) {
        describe(problem, row_weights, j, &mean, &variance);
        standardise(problem, j, mean, variance);
    }
    problem->scales[design->count] = design->intercept;
    describe(problem, row_weights, design->count, &mean, &variance);
    problem->y_centre = design->intercept ? mean : 0;
    problem->y_square = design->intercept ? variance : variance + mean * mean;
    return MODSEL_OK;
}

static ms_status narrow_moments(ms_task *task, const ms_moments *moments,
                                const ms_regression *narrow, const uint32_t *columns,
                                ms_arena *arena, const ms_moments **made)
{
    ms_moments *own;
    MS_ALLOC(task, arena, own, 1);
    MS_TRY(ms_moments_new(task, narrow, arena, own));
    size_t response = moments->products.columns - 1;
    own->weight = moments->weight;
    for (size_t j = 0; j <= narrow->count; j++) {
        size_t column = j < narrow->count ? columns[j] : response;
        const double *products = ms_matrix_column(moments->products, column);
        own->means[j] = moments->means[column];
        for (size_t i = 0; i <= j; i++)
            ms_matrix_column(own->products, j)[i] = products[i < j ? columns[i] : column];
    }
    *made = own;
    return MODSEL_OK;
}

ms_status ms_problem_narrow(ms_task *task, const ms_problem *problem, size_t count,
                            const uint32_t *columns, ms_arena *arena, ms_problem *narrow)
{
    const ms_regression *whole = problem->design;
    ms_regression *design;
    const double **values;
    double *shifts;
    MS_NEED(task, design = ms_arena_copy(arena, whole, 1, sizeof *whole));
    MS_ALLOC(task, arena, values, count + 1);
    MS_ALLOC(task, arena, shifts, count);
    *narrow = *problem;
    MS_ALLOC(task, arena, narrow->centres, count + 1);
    MS_ALLOC(task, arena, narrow->scales, count + 1);
    MS_ALLOC(task, arena, narrow->factors, count + 1);
    for (size_t j = 0; j <= count; j++) {
        size_t column = j < count ? columns[j] : whole->count;
        values[j] = whole->columns[column];
        narrow->centres[j] = problem->centres[column];
        narrow->scales[j] = problem->scales[column];
        if (j < count)
            shifts[j] = whole->shifts[column];
    }
    design->count = narrow->kept = count;
    design->columns = values;
    design->shifts = shifts;
    design->free = NULL;
    narrow->design = design;
    narrow->penalised = 0;
    if (problem->moments)
        MS_TRY(narrow_moments(task, problem->moments, design, columns, arena, &narrow->moments));
    return MODSEL_OK;
}

void ms_problem_gather(const ms_problem *problem, const ms_regression *design, size_t j,
                       ms_rows rows, double divisor, double *values)
{
    double centre = problem->centres[j] + (problem->design->shifts[j] - design->shifts[j]);
    double scale = problem->scales[j] * divisor;
    ms_gather_scaled(design->columns[j], rows, centre, scale > 0 ? 1 / scale : 0, values);
}

double ms_problem_product(const ms_problem *problem, size_t i, size_t j)
{
    const ms_moments *moments = problem->moments;
    size_t response = problem->design->count;
    double scale =
        (i < response ? problem->scales[i] : 1) * (j < response ? problem->scales[j] : 1);
    if (scale == 0)
        return 0;
    double product = ms_matrix_column(moments->products, j)[i] / problem->weight;
    if (!problem->design->intercept)
        product += moments->means[i] * moments->means[j];
    return product / scale;
}

ms_status ms_problem_solution(ms_task *task, const ms_problem *problem, const double *values,
                              double intercept, ms_arena *arena, ms_path_fit *solution)
{
    size_t count = 0;
    for (size_t j = 0; j < problem->design->count; j++)
        count += values[j] != 0;
    uint32_t *columns;
    double *coefficients;
    MS_ALLOC(task, arena, columns, count);
    MS_ALLOC(task, arena, coefficients, count);
    for (size_t j = 0, k = 0; k < count; j++) {
        if (values[j] == 0)
            continue;
        columns[k] = (uint32_t)j;
        coefficients[k] = values[j] / problem->scales[j];
        intercept -= coefficients[k++] * problem->centres[j];
    }
    solution->intercept = intercept;
    solution->count = count;
    solution->columns = columns;
    solution->values = coefficients;
    return MODSEL_OK;
}

ms_status ms_path_fit_apply(ms_task *task, const ms_path_fit *solution, const ms_regression *design,
                            double *eta)
{
    MS_SCRATCH(scratch);
    const double **columns;
    MS_ALLOC(task, &scratch, columns, solution->count);
    for (size_t k = 0; k < solution->count; k++)
        columns[k] = design->columns[solution->columns[k]];
    for (size_t i = 0; i < design->rows; i++)
        eta[i] = solution->intercept;
    for (size_t first = 0; first < design->rows; first += BLOCK_ROWS) {
        size_t rows = ms_rows_block(ms_rows_all(design->rows), first, BLOCK_ROWS).count;
        ms_columns_combine(solution->count, columns, solution->values, first, rows, eta + first);
    }
    return MODSEL_OK;
}
