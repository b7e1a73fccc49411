/* The spectrum of a radial kernel. With an intercept the kernel is centred, as in kernel PCA
 * (Schoelkopf, Smola & Mueller 1998), which leaves the intercept unpenalised. */
#include "fit/spectral/nystrom.h"

#include "numeric/columns.h"

#include <math.h>

/* No eigenvalue of the weighted kernel exceeds 1, so this is its rounding error. */
static const double NEGLIGIBLE = 1e-15;

static bool is_indicator(const ms_basis_column *column)
{
    for (size_t k = 0; k < column->piece_count; k++)
        if (column->pieces[k].kind != MS_PIECE_INDICATOR)
            return false;
    return true;
}

ms_status ms_kernel_scale(ms_task *task, const double *relevances, ms_arena *arena,
                          ms_problem *problem)
{
    if (!relevances)
        return MODSEL_OK;
    const ms_regression *regression = problem->regression;
    const ms_basis_column *labels = regression->labels;
    double *factors;
    MS_NEED(task, factors = ms_arena_copy(arena, problem->factors, regression->count + 1,
                                          sizeof *factors));
    for (size_t first = 0, end; first < regression->count; first = end) {
        double variance = 0;
        for (end = first; end < regression->count && labels[end].term == labels[first].term; end++)
            variance += pow(problem->scales[end] * factors[end], 2);
        for (size_t j = first; j < end; j++) {
            if (regression->standardize && problem->scales[j] > 0 && is_indicator(&labels[j]))
                factors[j] = sqrt(variance) / problem->scales[j];
            factors[j] /= relevances[labels[j].term];
        }
    }
    problem->factors = factors;
    return MODSEL_OK;
}

ms_status ms_kernel_default_gamma(ms_task *task, const ms_problem *problem, double *gamma)
{
    MS_SCRATCH(scratch);
    const ms_regression *regression = problem->regression;
    const size_t rows = problem->rows.count;
    double *weights, *column, variance = 0;
    MS_ALLOC(task, &scratch, weights, rows);
    MS_ALLOC(task, &scratch, column, rows);
    for (size_t i = 0; i < rows; i++)
        weights[i] =
            ms_weight(regression->target.weights, ms_rows_at(problem->rows, i)) / problem->weight;
    for (size_t j = 0; j < regression->count; j++) {
        if (problem->scales[j] == 0)
            continue;
        double sums[2];
        ms_problem_gather(problem, regression, j, problem->rows, problem->factors[j], column);
        ms_column_shifted_moments(rows, column, weights, ms_dot(rows, weights, column), sums);
        variance += sums[1];
        MS_TRY(ms_task_poll(task));
    }
    *gamma = variance > 0 ? 1 / variance : 1;
    return MODSEL_OK;
}

static void centre_and_weight(ms_matrix kernel, const double *weights, const double *roots,
                              const double *means)
{
    double overall = ms_dot(kernel.rows, weights, means);
    for (size_t k = 0; k < kernel.columns; k++) {
        double *column = ms_matrix_column(kernel, k);
        for (size_t i = 0; i <= k; i++)
            column[i] = (column[i] - means[i] - means[k] + overall) * roots[i] * roots[k];
    }
}

ms_status ms_spectrum_of_kernel(ms_task *task, const ms_problem *problem, ms_rbf_form form,
                                size_t rank, ms_arena *arena, ms_spectrum *spectrum)
{
    if (problem->rows.count > rank)
        return ms_spectrum_of_landmarks(task, problem, form, rank, arena, spectrum);
    MS_SCRATCH(scratch);
    const ms_regression *regression = problem->regression;
    size_t rows = problem->rows.count;
    ms_rbf *kernel;
    ms_matrix vectors, work;
    MS_TRY(ms_rbf_new(task, problem, form, arena, &kernel));
    MS_TRY(ms_matrix_new(task, &scratch, rows, rows, &vectors));
    MS_TRY(ms_matrix_new(task, &scratch, rows, 5, &work));
    double *weights = ms_matrix_column(work, 0);
    double *roots = ms_matrix_column(work, 1);
    double *means = ms_matrix_column(work, 2);
    double *response = ms_matrix_column(work, 3);
    double *values = ms_matrix_column(work, 4);
    for (size_t i = 0; i < rows; i++) {
        size_t row = ms_rows_at(problem->rows, i);
        weights[i] = ms_weight(regression->target.weights, row) / problem->weight;
        roots[i] = sqrt(weights[i]);
        response[i] = roots[i] * (regression->target.y[row] - problem->y_centre);
    }
    MS_TRY(ms_rbf_points(task, problem, kernel, regression, problem->rows, arena, &kernel->points));
    MS_TRY(ms_rbf_fill(task, problem, kernel, regression, problem->rows, vectors));
    if (regression->intercept)
        ms_matrix_apply(1, vectors, MS_PLAIN, weights, 0, means);
    centre_and_weight(vectors, weights, roots, means);
    MS_TRY(ms_matrix_eigen(task, vectors, values));

    size_t last = regression->intercept;
    while (last < rows && values[last] <= NEGLIGIBLE)
        last++;
    MS_TRY(ms_spectrum_start(task, problem, rows, rows - last, arena, spectrum));
    spectrum->kernel = kernel;
    for (size_t k = rows; k-- > last; spectrum->count++) {
        const double *vector = ms_matrix_column(vectors, k);
        double *loadings = ms_matrix_column(spectrum->loadings, spectrum->count);
        for (size_t i = 0; i < rows; i++)
            loadings[i] = roots[i] * vector[i] / values[k];
        if (regression->intercept)
            ms_axpy(rows, -ms_dot(rows, roots, vector) / values[k], weights, loadings);
        spectrum->constants[spectrum->count] = -ms_dot(rows, means, loadings);
        spectrum->squares[spectrum->count] = values[k];
        spectrum->largest = fmax(spectrum->largest, values[k]);
        double projection = spectrum->projections[spectrum->count] = ms_dot(rows, vector, response);
        ms_axpy(rows, -projection, vector, response);
    }
    spectrum->unexplained = ms_dot(rows, response, response);
    spectrum->loadings.columns = spectrum->count;
    return MODSEL_OK;
}
