#include "fit/penalised/problem.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A column whose spread is at most this fraction of its mean varies only by rounding. */
static const double ROUNDING = 8 * DBL_EPSILON;
/* The variance cancels if the squared mean exceeds this fraction of the mean square. */
static const double MAX_CANCELLATION = 0.99;

void ms_problem_row_weights(const ms_problem *problem, double *row_weights)
{
    const ms_regression *regression = problem->regression;
    memset(row_weights, 0, regression->design.row_count * sizeof *row_weights);
    for (size_t i = 0; i < problem->rows.count; i++) {
        size_t row = ms_rows_at(problem->rows, i);
        row_weights[row] = ms_weight(regression->target.weights, row) / problem->weight;
    }
}

/* Computes the mean and variance of column `j`. The column after the last is the response. */
static void describe(const ms_problem *problem, const double *row_weights, size_t j, double *mean,
                     double *variance)
{
    const ms_regression *regression = problem->regression;
    if (problem->moments) {
        *mean = problem->moments->means[j];
        *variance = ms_matrix_column(problem->moments->products, j)[j] / problem->weight;
        return;
    }
    const ms_design column = j < regression->count ? ms_design_columns(&regression->design, j, 1)
                                                   : ms_regression_response(regression);
    double pivot, sums[2];
    ms_design_gather(&column, 0, ms_rows_slice(problem->rows, 0, 1), 0, 1, &pivot);
    ms_design_column_sums_given(&column, 0, row_weights, 1, pivot, sums);
    *mean = pivot + sums[0];
    if (sums[0] * sums[0] > MAX_CANCELLATION * sums[1]) /* the pivot was an outlier */
        ms_design_column_sums_given(&column, 0, row_weights, 1, *mean, sums);
    *variance = sums[1] < sums[0] * sums[0] ? 0 : sums[1] - sums[0] * sums[0];
}

static void standardise(ms_problem *problem, size_t j, double mean, double variance)
{
    const ms_regression *regression = problem->regression;
    double spread = sqrt(variance);
    double size = regression->intercept ? spread : sqrt(variance + mean * mean);
    bool constant = spread <= ROUNDING * fabs(mean + regression->shifts[j]);
    problem->factors[j] = 1;
    if (!isfinite(size) && problem->overflow_column == SIZE_MAX)
        problem->overflow_column = j;
    if (!isfinite(size) || size == 0 || (constant && regression->intercept))
        return;
    problem->centres[j] = regression->intercept ? mean : 0;
    problem->scales[j] = size;
    problem->kept++;
    if (regression->free && regression->free[j]) {
        problem->factors[j] = 0;
        return;
    }
    problem->penalised++;
    if (!regression->standardize)
        problem->factors[j] = 1 / size;
    else if (!constant)
        problem->factors[j] = spread / size;
}

ms_status ms_problem_make(ms_task *task, const ms_regression *regression, ms_rows rows,
                          const ms_moments *moments, ms_arena *arena, ms_problem *problem)
{
    MS_SCRATCH(scratch);
    *problem = (ms_problem){
        .regression = regression, .rows = rows, .moments = moments, .overflow_column = SIZE_MAX};
    MS_ALLOC(task, arena, problem->centres, regression->count + 1);
    MS_ALLOC(task, arena, problem->scales, regression->count + 1);
    MS_ALLOC(task, arena, problem->factors, regression->count + 1);
    double *row_weights = NULL;
    if (moments) {
        problem->weight = moments->weight;
    } else {
        for (size_t i = 0; i < rows.count; i++)
            problem->weight += ms_weight(regression->target.weights, ms_rows_at(rows, i));
        MS_ALLOC(task, &scratch, row_weights, regression->design.row_count);
        ms_problem_row_weights(problem, row_weights);
    }
    double mean;
    double variance;
    for (size_t j = 0; j < regression->count; j++) {
        describe(problem, row_weights, j, &mean, &variance);
        standardise(problem, j, mean, variance);
    }
    problem->scales[regression->count] = regression->intercept;
    describe(problem, row_weights, regression->count, &mean, &variance);
    problem->y_centre = regression->intercept ? mean : 0;
    problem->y_square = regression->intercept ? variance : variance + mean * mean;
    return MODSEL_OK;
}

static ms_status narrow_moments(ms_task *task, const ms_moments *moments,
                                const ms_regression *narrow, const uint32_t *columns,
                                ms_arena *arena, const ms_moments **made)
{
    ms_moments *own;
    MS_ALLOC(task, arena, own, 1);
    MS_TRY(ms_moments_new(task, narrow->count, arena, own));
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
    const ms_regression *whole = problem->regression;
    ms_regression *regression;
    double *shifts;
    MS_NEED(task, regression = ms_arena_copy(arena, whole, 1, sizeof *whole));
    MS_TRY(ms_design_reserve(task, regression->design.row_count, count + 1, arena,
                             &regression->design));
    MS_ALLOC(task, arena, shifts, count);
    *narrow = *problem;
    MS_ALLOC(task, arena, narrow->centres, count + 1);
    MS_ALLOC(task, arena, narrow->scales, count + 1);
    MS_ALLOC(task, arena, narrow->factors, count + 1);
    for (size_t j = 0; j <= count; j++) {
        size_t column = j < count ? columns[j] : whole->count;
        ms_design_share(&regression->design, j, &whole->design, column);
        narrow->centres[j] = problem->centres[column];
        narrow->scales[j] = problem->scales[column];
        if (j < count)
            shifts[j] = whole->shifts[column];
    }
    regression->count = narrow->kept = count;
    regression->shifts = shifts;
    regression->free = NULL;
    regression->is_sparse = ms_regression_is_sparse(&regression->design);
    narrow->regression = regression;
    narrow->penalised = 0;
    if (problem->moments)
        MS_TRY(
            narrow_moments(task, problem->moments, regression, columns, arena, &narrow->moments));
    return MODSEL_OK;
}

void ms_problem_gather(const ms_problem *problem, const ms_regression *regression, size_t j,
                       ms_rows rows, double divisor, double *values)
{
    double centre = problem->centres[j] + (problem->regression->shifts[j] - regression->shifts[j]);
    double scale = problem->scales[j] * divisor;
    ms_design_gather(&regression->design, j, rows, centre, scale > 0 ? 1 / scale : 0, values);
}

void ms_problem_scores(const ms_problem *problem, const double *products, double *scores)
{
    size_t count = problem->regression->count;
    for (size_t j = 0; j <= count; j++)
        scores[j] = problem->scales[j] > 0
                        ? (products[j] - problem->centres[j] * products[count]) / problem->scales[j]
                        : 0;
}

double ms_problem_product(const ms_problem *problem, size_t i, size_t j)
{
    const ms_moments *moments = problem->moments;
    size_t response = problem->regression->count;
    double scale =
        (i < response ? problem->scales[i] : 1) * (j < response ? problem->scales[j] : 1);
    if (scale == 0)
        return 0;
    double product = ms_matrix_column(moments->products, j)[i] / problem->weight;
    if (!problem->regression->intercept)
        product += moments->means[i] * moments->means[j];
    return product / scale;
}

ms_status ms_problem_solution(ms_task *task, const ms_problem *problem, const double *values,
                              double intercept, ms_arena *arena, ms_path_fit *solution)
{
    size_t count = 0;
    for (size_t j = 0; j < problem->regression->count; j++)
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

ms_status ms_path_fit_apply(ms_task *task, const ms_path_fit *solution,
                            const ms_regression *regression, double *eta)
{
    MS_SCRATCH(scratch);
    ms_design active;
    MS_TRY(
        ms_design_reserve(task, regression->design.row_count, solution->count, &scratch, &active));
    for (size_t k = 0; k < solution->count; k++)
        ms_design_share(&active, k, &regression->design, solution->columns[k]);
    for (size_t i = 0; i < regression->design.row_count; i++)
        eta[i] = solution->intercept;
    ms_design_apply_rows(&active, solution->values, 0, regression->design.row_count, eta);
    return MODSEL_OK;
}
