#include "fit/spectral/smoother.h"

#include <math.h>

enum { BLOCK_ROWS = 256 };

double ms_spectrum_smallest(const ms_spectrum *spectrum)
{
    double smallest = INFINITY;
    for (size_t k = spectrum->unpenalised_count; k < spectrum->count; k++)
        smallest = fmin(smallest, spectrum->squares[k]);
    return smallest;
}

ms_filter_factor ms_smoother_filter_factor(const ms_smoother *smoother, size_t k, double lambda)
{
    const ms_filter_factor none = {NAN, NAN};
    if (k < smoother->spectrum.unpenalised_count || smoother->filter == MS_FILTER_WHOLE)
        return (ms_filter_factor){1, 0};
    double eigenvalue = smoother->spectrum.squares[k];
    if (smoother->filter == MS_FILTER_RIDGE) {
        double sum = eigenvalue + lambda;
        return sum > 0 ? (ms_filter_factor){eigenvalue / sum, lambda / sum} : none;
    }
    double steps = round(1 / lambda);
    double step_size = smoother->rate * eigenvalue;
    if (step_size < 1)
        return (ms_filter_factor){-expm1(steps * log1p(-step_size)),
                                  exp(steps * log1p(-step_size))};
    double complement = pow(1 - step_size, steps);
    return step_size < 2 ? (ms_filter_factor){1 - complement, complement} : none;
}

ms_status ms_smoother_solve(ms_task *task, const ms_smoother *smoother, ms_lambdas grid,
                            ms_arena *arena, ms_path_fit *solutions)
{
    MS_SCRATCH(scratch);
    const ms_spectrum *spectrum = &smoother->spectrum;
    ms_matrix coefficients;
    MS_TRY(ms_matrix_new(task, &scratch, spectrum->count, grid.count, &coefficients));
    for (size_t i = 0; i < grid.count; i++) {
        double df = 0;
        double mean_square = spectrum->unexplained;
        for (size_t k = 0; k < spectrum->count; k++) {
            ms_filter_factor factor = ms_smoother_filter_factor(smoother, k, grid.lambdas[i]);
            double residual = factor.complement * spectrum->projections[k];
            ms_matrix_column(coefficients, i)[k] = factor.value * spectrum->projections[k];
            df += factor.value;
            mean_square += residual * residual;
        }
        solutions[i] = (ms_path_fit){
            .deviance = mean_square * spectrum->problem->weight, .df = df, .converged = true};
    }
    MS_TRY(ms_spectrum_solutions(task, spectrum, coefficients, arena, solutions));
    for (size_t i = 0; i < grid.count; i++)
        if (isnan(solutions[i].df))
            solutions[i] = (ms_path_fit){.intercept = NAN, .deviance = NAN, .df = NAN};
    return MODSEL_OK;
}

ms_status ms_smoother_hat(ms_task *task, const ms_smoother *smoother, double lambda,
                          const ms_regression *at, ms_matrix hat)
{
    MS_SCRATCH(scratch);
    const ms_spectrum *spectrum = &smoother->spectrum;
    const ms_problem *problem = spectrum->problem;
    ms_matrix training, block;
    MS_TRY(ms_matrix_new(task, &scratch, problem->rows.count, spectrum->count, &training));
    MS_TRY(ms_spectrum_components(task, spectrum, problem->regression, problem->rows, training));
    for (size_t k = 0; k < spectrum->count; k++) {
        double factor = ms_smoother_filter_factor(smoother, k, lambda).value / problem->weight;
        for (size_t i = 0; i < training.rows; i++)
            ms_matrix_column(training, k)[i] *=
                factor *
                ms_weight(problem->regression->target.weights, ms_rows_at(problem->rows, i));
    }
    ms_rows rows = ms_rows_all(at->design.row_count);
    MS_TRY(ms_matrix_new(task, &scratch, ms_rows_block(rows, 0, BLOCK_ROWS).count, spectrum->count,
                         &block));
    for (size_t first = 0; first < rows.count; first += BLOCK_ROWS) {
        ms_rows slice = ms_rows_block(rows, first, BLOCK_ROWS);
        block.rows = slice.count;
        MS_TRY(ms_spectrum_components(task, spectrum, at, slice, block));
        ms_matrix_multiply(1, block, MS_PLAIN, training, MS_TRANSPOSED, 0,
                           ms_matrix_part(hat, first, slice.count, 0, hat.columns));
    }
    return MODSEL_OK;
}
