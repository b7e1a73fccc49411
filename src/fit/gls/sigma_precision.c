/* A row's information is u u' + 2 v v', where u is the gradient of its mean over sigma, and v that
 * of ln sigma, both in all the parameters (Carroll & Ruppert 1988, section 3.3). */
#include "fit/gls/sigma_precision.h"

#include "likelihood/sigma_rows.h"

#include <math.h>

static const double RELATIVE_STEP = 1e-6; /* for central differences in the mean */

/* Writes the derivative of ln sigma in each row's mean, and leaves `at` evaluated at `means`. */
static ms_status find_mean_slopes(ms_task *task, ms_sigma_rows *at, const double *values,
                                  const double *means, double *slopes)
{
    static const int sides[] = {1, -1, 0};
    for (size_t k = 0; k < MS_COUNT_OF(sides); k++) {
        for (size_t i = 0; i < at->count; i++)
            at->means[i] = means[i] * (1 + sides[k] * RELATIVE_STEP);
        MS_TRY(ms_sigma_rows_evaluate(task, at, values, sides[k] == 0));
        for (size_t i = 0; i < at->count; i++)
            slopes[i] += sides[k] * log(at->sigmas[i]);
    }
    for (size_t i = 0; i < at->count; i++) {
        slopes[i] /= 2 * RELATIVE_STEP * means[i];
        slopes[i] = isfinite(slopes[i]) ? slopes[i] : 0;
    }
    return MODSEL_OK;
}

/* Scales a column to a largest entry of 1, and returns the divisor. */
static double normalise(size_t count, double *column)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(column[i]));
    for (size_t i = 0; largest > 0 && i < count; i++)
        column[i] /= largest;
    return largest;
}

ms_status ms_gls_sigma_standard_errors(ms_gls_means *m, const ms_gls_solution *solution)
{
    MS_SCRATCH(scratch);
    const ms_gls_problem *problem = m->problem;
    const ms_errors *errors = m->errors;
    const double *values = solution->error_values;
    ms_sigma_rows *at = m->state;
    const size_t rows = at->count;
    /* The two kinds of parameter are orthogonal unless sigma depends on the means. */
    const size_t first = errors->reads_means && !problem->holds_means ? problem->count : 0;
    double *mean_slopes, *unit, scales[MS_MAX_SIGMA_PARAMETERS];
    bool *is_free;
    ms_qr qr;
    MS_ALLOC(m->task, &scratch, mean_slopes, rows);
    MS_ALLOC(m->task, &scratch, is_free, first + errors->count);
    MS_TRY(ms_qr_new(m->task, 2 * rows, first + errors->count, &scratch, &qr));
    MS_TRY(find_mean_slopes(m->task, at, values, m->point.means, mean_slopes));
    MS_TRY(ms_gls_means_linearise(m));
    for (size_t j = 0; j < first; j++) {
        const double *gradient = ms_matrix_column(m->qr.a, j), value = m->point.values[j];
        double *column = ms_matrix_column(qr.a, j);
        for (size_t i = 0; i < rows; i++) {
            column[i] = gradient[i] / at->sigmas[i];
            column[rows + i] = M_SQRT2 * mean_slopes[i] * gradient[i] / m->root_weights[i];
        }
        is_free[j] = !problem->lower || (value > problem->lower[j] && value < problem->upper[j]);
    }
    for (size_t j = 0; j < errors->count; j++) {
        double *column = ms_matrix_column(qr.a, first + j) + rows;
        ms_axpy(rows, M_SQRT2, ms_matrix_column(at->slopes, j), column);
        scales[j] = normalise(rows, column);
        is_free[first + j] = values[j] > errors->lower[j] && values[j] < errors->upper[j];
    }
    MS_TRY(ms_qr_factor(m->task, &qr, NULL, is_free));
    for (size_t k = 0; k < qr.rank; k++) {
        if (qr.kept[k] < first)
            continue;
        const size_t j = qr.kept[k] - first;
        MS_ALLOC(m->task, &scratch, unit, qr.rank);
        unit[k] = 1;
        ms_triangle_solve(qr.r, MS_TRANSPOSED, unit);
        const double chain = at->function->is_squared[j] ? 2 * sqrt(values[j]) : 1;
        solution->noise[j].se = sqrt(ms_dot(qr.rank, unit, unit)) / scales[j] / chain;
    }
    return MODSEL_OK;
}
