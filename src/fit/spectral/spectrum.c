#include "fit/spectral/spectrum.h"

#include <math.h>

enum { BLOCK_ROWS = 256 };       /* bounds the memory for features, and the time between polls */
enum { SOLUTIONS_AT_ONCE = 25 }; /* bounds the memory for a wide design */

static ms_status fill_components(ms_task *task, const ms_spectrum *spectrum,
                                 const ms_regression *regression, ms_rows rows,
                                 ms_matrix components)
{
    MS_SCRATCH(scratch);
    ms_matrix features;
    MS_TRY(ms_matrix_new(task, &scratch, rows.count, spectrum->loadings.rows, &features));
    if (spectrum->kernel)
        MS_TRY(ms_rbf_fill(task, spectrum->problem, spectrum->kernel, regression, rows, features));
    for (size_t j = 0; !spectrum->kernel && j < regression->count; j++)
        ms_problem_gather(spectrum->problem, regression, j, rows, 1, ms_matrix_column(features, j));
    for (size_t k = 0; k < spectrum->count; k++)
        for (size_t i = 0; i < rows.count; i++)
            ms_matrix_column(components, k)[i] = spectrum->constants[k];
    ms_matrix_multiply(1, features, MS_PLAIN, spectrum->loadings, MS_PLAIN, 1, components);
    return ms_task_poll(task);
}

ms_status ms_spectrum_components(ms_task *task, const ms_spectrum *spectrum,
                                 const ms_regression *regression, ms_rows rows,
                                 ms_matrix components)
{
    for (size_t first = 0; first < rows.count; first += BLOCK_ROWS) {
        ms_rows block = ms_rows_block(rows, first, BLOCK_ROWS);
        MS_TRY(
            fill_components(task, spectrum, regression, block,
                            ms_matrix_part(components, first, block.count, 0, components.columns)));
    }
    return MODSEL_OK;
}

ms_status ms_spectrum_solutions(ms_task *task, const ms_spectrum *spectrum, ms_matrix coefficients,
                                ms_arena *arena, ms_path_fit *solutions)
{
    MS_SCRATCH(scratch);
    size_t features = spectrum->loadings.rows;
    ms_rows all = ms_rows_all(coefficients.columns);
    ms_matrix values;
    MS_TRY(ms_matrix_new(task, &scratch, features, ms_rows_block(all, 0, SOLUTIONS_AT_ONCE).count,
                         &values));
    for (size_t first = 0; first < all.count; first += SOLUTIONS_AT_ONCE) {
        values.columns = ms_rows_block(all, first, SOLUTIONS_AT_ONCE).count;
        ms_matrix block = ms_matrix_part(coefficients, 0, spectrum->count, first, values.columns);
        ms_matrix_multiply(1, spectrum->loadings, MS_PLAIN, block, MS_PLAIN, 0, values);
        for (size_t k = 0; k < values.columns; k++) {
            ms_path_fit *solution = &solutions[first + k];
            const double *column = ms_matrix_column(values, k);
            double constant =
                ms_dot(spectrum->count, spectrum->constants, ms_matrix_column(block, k));
            if (!spectrum->kernel) {
                MS_TRY(ms_problem_solution(task, spectrum->problem, column, constant, arena,
                                           solution));
                continue;
            }
            solution->intercept = constant;
            solution->count = features;
            solution->columns = NULL;
            MS_NEED(task,
                    solution->values = ms_arena_copy(arena, column, features, sizeof *column));
        }
    }
    return MODSEL_OK;
}

/* Builds the design whose columns are the components, other than the intercept's. */
static ms_status rotate(ms_task *task, const ms_spectrum *spectrum, ms_arena *arena,
                        ms_regression *rotated)
{
    const ms_regression *regression = spectrum->problem->regression;
    ms_matrix components;
    double *shifts;
    *rotated = *regression;
    rotated->count = spectrum->count - regression->intercept;
    rotated->free = NULL;
    MS_TRY(ms_matrix_new(task, arena, regression->design.row_count, spectrum->count, &components));
    MS_TRY(ms_spectrum_components(task, spectrum, regression,
                                  ms_rows_all(regression->design.row_count), components));
    const ms_design held = ms_design_of_matrix(components);
    MS_TRY(ms_design_reserve(task, regression->design.row_count, rotated->count + 1, arena,
                             &rotated->design));
    MS_ALLOC(task, arena, shifts, rotated->count);
    for (size_t k = 0; k < rotated->count; k++)
        ms_design_share(&rotated->design, k, &held, k + regression->intercept);
    ms_design_share(&rotated->design, rotated->count, &regression->design, regression->count);
    rotated->is_sparse = false;
    rotated->shifts = shifts;
    return MODSEL_OK;
}

/* Converts fits on the components to fits on the problem's own columns. */
static ms_status rotate_back(ms_task *task, const ms_spectrum *spectrum, size_t count,
                             ms_arena *arena, ms_path_fit *solutions)
{
    MS_SCRATCH(scratch);
    size_t first = spectrum->problem->regression->intercept;
    ms_matrix coefficients;
    MS_TRY(ms_matrix_new(task, &scratch, spectrum->count, count, &coefficients));
    for (size_t i = 0; i < count; i++) {
        double *column = ms_matrix_column(coefficients, i);
        if (spectrum->count > 0 && (first || isnan(solutions[i].intercept)))
            column[0] = solutions[i].intercept;
        for (size_t k = 0; k < solutions[i].count; k++)
            column[first + solutions[i].columns[k]] = solutions[i].values[k];
    }
    return ms_spectrum_solutions(task, spectrum, coefficients, arena, solutions);
}

static ms_status rotate_classes_back(ms_task *task, const ms_spectrum *spectrum, ms_arena *arena,
                                     ms_path_fit *solution)
{
    size_t count = spectrum->problem->regression->class_count;
    MS_NEED(task,
            solution->classes = ms_arena_copy(arena, solution->classes, count, sizeof *solution));
    for (ms_path_fit *own = solution->classes; own < solution->classes + count; own++) {
        if (isfinite(own->intercept))
            MS_TRY(rotate_back(task, spectrum, 1, arena, own));
        solution->count = own->count > solution->count ? own->count : solution->count;
    }
    return MODSEL_OK;
}

ms_status ms_row_space_solve(ms_task *task, const ms_spectrum *spectrum, ms_lambdas grid,
                             bool wants_df, ms_arena *arena, ms_path_fit *solutions)
{
    MS_SCRATCH(scratch);
    size_t first = spectrum->problem->regression->intercept;
    ms_regression regression;
    ms_problem problem;
    MS_TRY(rotate(task, spectrum, &scratch, &regression));
    MS_TRY(ms_problem_make(task, &regression, spectrum->problem->rows, NULL, &scratch, &problem));
    for (size_t k = first; k < spectrum->count; k++)
        problem.factors[k - first] = k < spectrum->unpenalised_count
                                         ? 0
                                         : problem.scales[k - first] / sqrt(spectrum->squares[k]);
    MS_TRY(ms_path_solve(task, MS_RIDGE, grid, 1, &(const ms_problem *){&problem}, &scratch,
                         &solutions, NULL));
    ms_penalty penalty = MS_RIDGE;
    for (size_t i = 0; i < grid.count; i++) {
        penalty.lambda = grid.lambdas[i];
        if (wants_df)
            MS_TRY(ms_path_fit_find_df(task, &problem, &penalty, &solutions[i]));
        if (solutions[i].classes)
            MS_TRY(rotate_classes_back(task, spectrum, arena, &solutions[i]));
    }
    return regression.class_count ? MODSEL_OK
                                  : rotate_back(task, spectrum, grid.count, arena, solutions);
}
