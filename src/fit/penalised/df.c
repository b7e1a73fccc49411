/* The degrees of freedom of a penalised fit: the trace of H (H + D)^-1 over its non-zero
 * coefficients, H and D being the second derivatives of the loss and of the penalty there. For the
 * lasso D is 0, and that is their number (Zou, Hastie & Tibshirani 2007). */
#include "fit/penalised/path.h"
#include "fit/penalised/softmax_loss.h"
#include "fit/penalised/sparse_columns.h"
#include "fit/spectral/spectrum.h"

#include <float.h>
#include <math.h>

/* Inverting a larger matrix at every lambda would take far longer than a sparse path itself. */
enum { MAX_OPTIONAL_ORDER = 500 };

/* Builds the weighted least-squares problem of the solution's columns at the Fisher weights. */
static ms_status linearise(ms_task *task, const ms_problem *narrow, const ms_regression *whole,
                           const ms_path_fit *solution, ms_arena *arena, ms_problem *linear)
{
    ms_regression *regression;
    MS_NEED(task, regression = ms_arena_copy(arena, narrow->regression, 1, sizeof *regression));
    if (!ms_likelihood_is_quadratic(&whole->likelihood)) {
        double *eta, *weights;
        MS_ALLOC(task, arena, eta, whole->design.row_count);
        MS_ALLOC(task, arena, weights, whole->design.row_count);
        MS_TRY(ms_path_fit_apply(task, solution, whole, eta));
        if (whole->target.offset)
            ms_axpy(whole->design.row_count, 1, whole->target.offset, eta);
        ms_working_terms_at(&whole->likelihood, whole->design.row_count, whole->target.y,
                            whole->target.weights, eta, &(ms_working_terms){.weights = weights},
                            NULL);
        for (size_t i = 0; i < whole->design.row_count; i++)
            weights[i] = fmax(weights[i] * whole->dispersion, sqrt(DBL_MIN));
        regression->target.weights = weights;
    }
    ms_moments *moments = NULL;
    if (regression->count < narrow->rows.count) {
        MS_ALLOC(task, arena, moments, 1);
        MS_TRY(ms_regression_moments(task, regression, 1, &narrow->rows, arena, moments));
    }
    return ms_problem_make(task, regression, narrow->rows, moments, arena, linear);
}

/* Overwrites H, given by its upper triangle. Leaves `*trace` unchanged if H + D is not positive
 * definite. */
static ms_status trace_by_cholesky(ms_task *task, ms_matrix hessian,
                                   const double *penalty_curvatures, ms_arena *arena, double *trace)
{
    size_t count = hessian.rows;
    ms_matrix inverse;
    MS_TRY(ms_matrix_new(task, arena, count, count, &inverse));
    for (size_t j = 0; j < count; j++) {
        ms_matrix_column(hessian, j)[j] += penalty_curvatures[j];
        ms_matrix_column(inverse, j)[j] = 1;
    }
    if (!ms_matrix_cholesky(hessian))
        return MODSEL_OK;
    ms_triangle_solve_many(hessian, MS_TRANSPOSED, inverse);
    *trace = (double)count;
    for (size_t j = 0; j < count; j++)
        *trace -= penalty_curvatures[j] *
                  ms_dot(count, ms_matrix_column(inverse, j), ms_matrix_column(inverse, j));
    return MODSEL_OK;
}

/* `*trace` must be NaN, and stays so if H + D is not positive definite. */
static ms_status trace_by_columns(ms_task *task, const ms_problem *linear,
                                  const double *penalty_curvatures, ms_arena *arena, double *trace)
{
    size_t count = linear->regression->count;
    ms_matrix hessian;
    MS_TRY(ms_matrix_new(task, arena, count, count, &hessian));
    for (size_t j = 0; j < count; j++)
        for (size_t i = 0; i <= j; i++)
            ms_matrix_column(hessian, j)[i] = ms_problem_product(linear, i, j);
    MS_TRY(trace_by_cholesky(task, hessian, penalty_curvatures, arena, trace));
    *trace += linear->regression->intercept;
    return MODSEL_OK;
}

/* Computes the trace as that of a ridge fit at lambda = 1 whose squared penalty factors are D. */
static ms_status trace_by_spectrum(ms_task *task, ms_problem linear,
                                   const double *penalty_curvatures, ms_arena *arena, double *trace)
{
    linear.penalised = 0;
    MS_ALLOC(task, arena, linear.factors, linear.regression->count + 1);
    for (size_t j = 0; j < linear.regression->count; j++) {
        linear.factors[j] = penalty_curvatures[j] > 0 ? sqrt(penalty_curvatures[j]) : 0;
        linear.penalised += penalty_curvatures[j] > 0 && linear.scales[j] > 0;
    }
    ms_spectrum spectrum;
    MS_TRY(ms_spectrum_of_columns(task, &linear, 1, arena, &spectrum));
    *trace = (double)spectrum.unpenalised_count;
    for (size_t k = spectrum.unpenalised_count; k < spectrum.count; k++)
        *trace += spectrum.squares[k] / (spectrum.squares[k] + 1);
    return MODSEL_OK;
}

/* Lists the non-zero coefficients of the classes, with every intercept but the reference's. */
static size_t list_active(const ms_softmax_loss *loss, const ms_path_fit *classes, uint32_t *active)
{
    size_t count = 0;
    for (size_t k = 0; k < loss->class_count; k++) {
        for (size_t i = 0; i < classes[k].count; i++)
            active[count++] = (uint32_t)(k * loss->width + classes[k].columns[i]);
        if (loss->problem->regression->intercept && k != loss->reference &&
            loss->frequencies[k] > 0)
            active[count++] = (uint32_t)((k + 1) * loss->width - 1);
    }
    return count;
}

/* Only differences between classes bear on the fit, so the rank of H lacks one for each column that
 * every class uses. That rank is the df of the lasso, and of a penalty lost in rounding. */
static ms_status find_df_of_classes(ms_task *task, const ms_problem *problem,
                                    const ms_penalty *penalty, ms_path_fit *solution)
{
    MS_SCRATCH(scratch);
    ms_softmax_loss loss;
    uint32_t *active;
    size_t *uses;
    MS_TRY(ms_softmax_loss_init(task, problem, &scratch, &loss));
    MS_ALLOC(task, &scratch, active, loss.class_count * loss.width);
    MS_ALLOC(task, &scratch, uses, loss.width);
    size_t count = list_active(&loss, solution->classes, active), present = 0, rank = 0;
    for (size_t k = 0; k < loss.class_count; k++)
        present += loss.frequencies[k] > 0;
    for (size_t i = 0; i < count; i++)
        rank += ++uses[active[i] % loss.width] < present;
    solution->df = (double)ms_min_size(rank, problem->rows.count * (present - 1));
    if (penalty->kind->is_norm || penalty->lambda == 0 || solution->count == 0)
        return MODSEL_OK;

    ms_matrix hessian;
    double *penalty_curvatures, trace = NAN;
    MS_TRY(ms_softmax_check_size(task, count));
    MS_TRY(ms_matrix_new(task, &scratch, count, count, &hessian));
    MS_ALLOC(task, &scratch, penalty_curvatures, count);
    for (size_t i = 0; i < count; i++)
        penalty_curvatures[i] =
            ms_penalty_curvature(penalty, problem->factors[active[i] % loss.width], 1);
    MS_TRY(ms_softmax_loss_evaluate(task, &loss, solution->classes, &(ms_iterate){0}));
    MS_TRY(ms_softmax_loss_hessian(task, &loss, active, hessian));
    MS_TRY(trace_by_cholesky(task, hessian, penalty_curvatures, &scratch, &trace));
    solution->df = fmin(solution->df, trace);
    return MODSEL_OK;
}

static ms_status find_df(ms_task *task, const ms_problem *problem, const ms_penalty *penalty,
                         bool is_optional, ms_path_fit *solution)
{
    if (isnan(solution->intercept))
        return MODSEL_OK;
    if (solution->classes)
        return find_df_of_classes(task, problem, penalty, solution);
    double rows = (double)problem->rows.count;
    solution->df = fmin((double)solution->count + problem->regression->intercept, rows);
    if (penalty->kind->is_norm || solution->count == 0)
        return MODSEL_OK;
    if (problem->regression->is_sparse && penalty->lambda > 0) {
        MS_TRY(ms_sparse_find_df(task, problem, penalty, solution,
                                 is_optional ? MAX_OPTIONAL_ORDER : SIZE_MAX, &solution->df));
        if (is_optional || !isnan(solution->df))
            return MODSEL_OK;
    }

    MS_SCRATCH(scratch);
    ms_problem narrow;
    MS_TRY(ms_problem_narrow(task, problem, solution->count, solution->columns, &scratch, &narrow));
    ms_problem linear = narrow;
    if (!narrow.moments || !ms_likelihood_is_quadratic(&problem->regression->likelihood))
        MS_TRY(linearise(task, &narrow, problem->regression, solution, &scratch, &linear));
    double *penalty_curvatures;
    MS_ALLOC(task, &scratch, penalty_curvatures, solution->count);
    for (size_t k = 0; k < solution->count; k++) {
        double unit = problem->factors[solution->columns[k]] * narrow.scales[k];
        double penalty_curvature = ms_penalty_curvature(penalty, unit, solution->values[k]) *
                                   problem->weight /
                                   (linear.weight * linear.scales[k] * linear.scales[k]);
        penalty_curvatures[k] = fmin(penalty_curvature, 1 / DBL_EPSILON / DBL_EPSILON);
    }
    double trace = NAN;
    if (linear.moments && penalty->lambda > 0)
        MS_TRY(trace_by_columns(task, &linear, penalty_curvatures, &scratch, &trace));
    if (isnan(trace))
        MS_TRY(trace_by_spectrum(task, linear, penalty_curvatures, &scratch, &trace));
    solution->df = fmin(fmax(trace, 0), rows);
    return MODSEL_OK;
}

ms_status ms_path_fit_find_df(ms_task *task, const ms_problem *problem, const ms_penalty *penalty,
                              ms_path_fit *solution)
{
    return find_df(task, problem, penalty, false, solution);
}

ms_status ms_path_fit_find_cheap_df(ms_task *task, const ms_problem *problem,
                                    const ms_penalty *penalty, ms_path_fit *solution)
{
    return find_df(task, problem, penalty, true, solution);
}
