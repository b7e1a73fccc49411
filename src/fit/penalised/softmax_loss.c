#include "fit/penalised/softmax_loss.h"

#include "likelihood/classes.h"

#include <float.h>
#include <math.h>

ms_status ms_softmax_loss_init(ms_task *task, const ms_problem *problem, ms_arena *arena,
                               ms_softmax_loss *loss)
{
    const ms_regression *regression = problem->regression;
    size_t rows = regression->design.row_count, classes = regression->class_count;
    *loss = (ms_softmax_loss){problem, classes, .width = regression->count + 1};
    MS_ALLOC(task, arena, loss->row_weights, rows);
    MS_ALLOC(task, arena, loss->frequencies, classes);
    MS_TRY(ms_matrix_new(task, arena, rows, classes, &loss->probabilities));
    MS_TRY(ms_matrix_new(task, arena, rows, classes, &loss->residuals));
    MS_TRY(ms_matrix_new(task, arena, loss->width, classes, &loss->products));
    ms_problem_row_weights(problem, loss->row_weights);
    for (size_t i = 0; i < problem->rows.count; i++) {
        size_t row = ms_rows_at(problem->rows, i);
        loss->frequencies[(size_t)regression->target.y[row]] += loss->row_weights[row];
    }
    while (loss->frequencies[loss->reference] == 0)
        loss->reference++;
    return MODSEL_OK;
}

static void add_class(ms_softmax_loss *loss, size_t k, ms_iterate *at)
{
    const double *y = loss->problem->regression->target.y;
    const double *p = ms_matrix_column(loss->probabilities, k);
    double *residuals = ms_matrix_column(loss->residuals, k);
    double pearson = 0, curvature = 0;
    for (size_t i = 0; i < loss->problem->rows.count; i++) {
        size_t row = ms_rows_at(loss->problem->rows, i);
        double residual = (y[row] == (double)k) - p[row];
        residuals[row] = loss->row_weights[row] * residual;
        pearson += residuals[row] * residual / (p[row] + DBL_MIN);
        curvature += loss->row_weights[row] * p[row] * (1 - p[row]);
    }
    at->pearson += pearson;
    at->curvature += curvature;
}

ms_status ms_softmax_loss_evaluate(ms_task *task, ms_softmax_loss *loss, const ms_path_fit *classes,
                                   ms_iterate *at)
{
    const ms_problem *problem = loss->problem;
    for (size_t k = 0; k < loss->class_count; k++)
        MS_TRY(ms_path_fit_apply(task, &classes[k], problem->regression,
                                 ms_matrix_column(loss->probabilities, k)));
    const double *y = problem->regression->target.y;
    at->loss = ms_softmax_deviance(loss->probabilities, y, loss->row_weights) / 2;
    at->pearson = at->curvature = 0;
    for (size_t k = 0; k < loss->class_count; k++)
        add_class(loss, k, at);
    /* The centred coefficients of a column span one dimension fewer than there are classes. */
    at->curvature = fmax(at->curvature / (double)(loss->class_count - 1), DBL_EPSILON);
    return ms_task_poll(task);
}

void ms_softmax_loss_scores(const ms_softmax_loss *loss, double *scores)
{
    const ms_problem *problem = loss->problem;
    ms_design_apply_transposed(&problem->regression->design, loss->residuals, loss->products);
    for (size_t k = 0; k < loss->class_count; k++)
        ms_problem_scores(problem, ms_matrix_column(loss->products, k), scores + k * loss->width);
}

ms_status ms_softmax_check_size(ms_task *task, size_t size)
{
    if (size <= MS_MAX_SOFTMAX_COEFFICIENTS)
        return MODSEL_OK;
    return ms_fail(
        task, MODSEL_ERROR_LIMIT,
        "over all the classes %zu coefficients may be non-zero, and the limit is %d; use "
        "fewer terms, or lasso with a larger lambda",
        size, MS_MAX_SOFTMAX_COEFFICIENTS);
}

/* The block of classes k and m is Z' diag(w p_k (delta_km - p_m)) Z. With A_k = diag(sqrt(w) p_k) Z
 * it is -A_k'A_m off the diagonal. A diagonal block is formed apart, since p_k - p_k^2 cancels. */
static void add_rows_to_hessian(const ms_softmax_loss *loss, const uint32_t *coefficients,
                                ms_rows rows, ms_matrix a, ms_matrix b, ms_matrix hessian)
{
    const ms_problem *problem = loss->problem;
    for (size_t first = 0, end = 0; first < hessian.rows; first = end) {
        size_t k = coefficients[first] / loss->width;
        double between[MS_DESIGN_BLOCK], within[MS_DESIGN_BLOCK];
        for (size_t i = 0; i < rows.count; i++) {
            size_t row = ms_rows_at(rows, i);
            double p = ms_matrix_column(loss->probabilities, k)[row];
            between[i] = sqrt(loss->row_weights[row]) * p;
            within[i] = sqrt(loss->row_weights[row] * p * (1 - p));
        }
        for (; end < hessian.rows && coefficients[end] / loss->width == k; end++) {
            double *z = ms_matrix_column(a, end), *copy = ms_matrix_column(b, end);
            size_t j = coefficients[end] % loss->width;
            ms_design_gather(&problem->regression->design, j, rows, problem->centres[j],
                             1 / problem->scales[j], z);
            for (size_t i = 0; i < rows.count; i++) {
                copy[i] = within[i] * z[i];
                z[i] *= between[i];
            }
        }
        size_t count = end - first;
        ms_matrix_gram(ms_matrix_part(b, 0, rows.count, first, count), MS_TRANSPOSED, 1,
                       ms_matrix_part(hessian, first, count, first, count));
        if (first > 0)
            ms_matrix_multiply(-1, ms_matrix_part(a, 0, rows.count, 0, first), MS_TRANSPOSED,
                               ms_matrix_part(a, 0, rows.count, first, count), MS_PLAIN, 1,
                               ms_matrix_part(hessian, 0, first, first, count));
    }
}

ms_status ms_softmax_loss_hessian(ms_task *task, const ms_softmax_loss *loss,
                                  const uint32_t *coefficients, ms_matrix hessian)
{
    MS_SCRATCH(scratch);
    ms_rows rows = loss->problem->rows;
    size_t block_rows = ms_min_size(rows.count, MS_DESIGN_BLOCK);
    ms_matrix a, b;
    MS_TRY(ms_matrix_new(task, &scratch, block_rows, hessian.rows, &a));
    MS_TRY(ms_matrix_new(task, &scratch, block_rows, hessian.rows, &b));
    ms_matrix_clear(hessian);
    for (size_t first = 0; first < rows.count; first += block_rows) {
        add_rows_to_hessian(loss, coefficients, ms_rows_block(rows, first, block_rows), a, b,
                            hessian);
        MS_TRY(ms_task_poll(task));
    }
    ms_matrix_mirror(hessian);
    return MODSEL_OK;
}
