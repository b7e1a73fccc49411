/* The solver of each penalised method, and the range of its automatic grid of lambdas. */
#include "tune/solver.h"

#include "fit/spectral/binomial_path.h"

#include <math.h>

/* The grid of a sparse penalty ends at this fraction of lambda_max, as glmnet's does. */
static const double TALL_MIN_RATIO = 1e-4, WIDE_MIN_RATIO = 1e-2;
/* A ridge's grid comes this close to both ends of its range of df. */
static const double DF_MARGIN = 0.01;
/* The grid of a bridge with q > 1 starts where the largest coefficient shrinks to this fraction. */
static const double BRIDGE_SHRINKAGE = 1e-3;
/* A kernel's eigenvalues are accurate to about 1e-15, so smaller penalties would fit rounding. */
static const double MIN_KERNEL_LAMBDA = 1e-12;
/* A binomial kernel's grid falls from this multiple of its largest eigenvalue, where the fit is
 * nearly constant, in steps of about 3. */
static const double BINOMIAL_KERNEL_TOP = 10, BINOMIAL_KERNEL_RATIO = 1e-8;
enum { BINOMIAL_KERNEL_POINTS = 18 };
/* These are gradient descent's default rate times the largest eigenvalue. When the number of steps
 * is tuned, a small rate allows stopping before the leading component is fitted. */
static const double FULL_STEP = 1;
static const double TUNING_STEP = 0.01;
static const double DECAY_TIMES = 10; /* descent ends with every component within exp(-10) */
static const double MIN_LAMBDA = 1e-150, MAX_LAMBDA = 1e150; /* their squares stay in range */
enum { MAX_DENSE_CELLS = 1 << 24 }; /* 128 MB, for the dense copy of a wide sparse design */

/* A bridge with q > 1 zeroes no coefficient, so its grid's ends come from one-column fits. */
static void span_smooth_bridge(const ms_problem *problem, double q, const ms_path_start *start,
                               double min_ratio, ms_lambda_span *span)
{
    double score = 0;
    double size = 0;
    for (size_t j = 0; j < problem->regression->count; j++) {
        double factor = problem->factors[j];
        score = factor > 0 ? fmax(score, fabs(start->scores[j]) / factor) : score;
        size = fmax(size, fabs(start->scores[j]) * factor / start->curvature);
    }
    span->top = fmin(score / pow(BRIDGE_SHRINKAGE * size, q - 1), MAX_LAMBDA);
    span->bottom =
        fmax(fmin(min_ratio * score / pow(size, q - 1), min_ratio * span->top), MIN_LAMBDA);
    span->is_open_above = true;
}

static ms_status span_path(ms_task *task, const ms_training *training, ms_lambda_span *span)
{
    MS_SCRATCH(scratch);
    const ms_problem *problem = &training->problem;
    const ms_penalty *penalty = &training->plan->penalty;
    ms_path_start start;
    MS_TRY(ms_path_find_start(task, problem, &scratch, &start));
    double min_ratio =
        problem->regression->count > problem->rows.count ? WIDE_MIN_RATIO : TALL_MIN_RATIO;
    const ms_penalty lasso = MS_LASSO;
    *span = (ms_lambda_span){.top = 1, .bottom = 1, .floor = 1};
    if (!(ms_path_lambda_max(problem, &lasso, &start) > 0))
        return MODSEL_OK;
    span->floor = 0;
    if (!penalty->kind->selects) {
        span_smooth_bridge(problem, penalty->q, &start, min_ratio, span);
        return MODSEL_OK;
    }
    span->top = ms_path_lambda_max(problem, penalty, &start);
    span->bottom = min_ratio * span->top;
    return MODSEL_OK;
}

static ms_status finish_path(ms_task *task, const ms_solve_job *job, ms_arena *arena)
{
    const ms_tuned_plan *plan = job->trainings[0]->plan;
    for (size_t i = 0; plan->relax && i < job->count; i++)
        MS_TRY(ms_path_relax(task, &job->trainings[i]->problem, job->grid.count, arena,
                             job->solutions[i]));
    const bool is_only_shown = !job->grid.exact && job->is_cross_validated;
    for (size_t k = 0; job->wants_df && k < job->grid.count; k++) {
        ms_penalty penalty = plan->relax ? MS_LASSO : plan->penalty;
        penalty.lambda = job->grid.lambdas[k];
        MS_TRY((is_only_shown ? ms_path_fit_find_cheap_df : ms_path_fit_find_df)(
            task, &job->trainings[0]->problem, &penalty, &job->solutions[0][k]));
    }
    return MODSEL_OK;
}

static ms_status solve_path(ms_task *task, const ms_solve_job *job, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const ms_problem **problems;
    MS_ALLOC(task, &scratch, problems, job->count);
    for (size_t i = 0; i < job->count; i++)
        problems[i] = &job->trainings[i]->problem;
    MS_TRY(ms_path_solve(task, job->trainings[0]->plan->penalty, job->grid, job->count, problems,
                         arena, job->solutions, NULL));
    return finish_path(task, job, arena);
}

/* Finds the ends of a ridge's grid from the eigenvalues, each multiplied by `curvature`. */
static ms_lambda_span span_ridge(const ms_spectrum *spectrum, double curvature)
{
    double sum = 0;
    double inverse_sum = 0;
    for (size_t k = spectrum->unpenalised_count; k < spectrum->count; k++) {
        sum += spectrum->squares[k];
        inverse_sum += 1 / spectrum->squares[k];
    }
    if (sum == 0)
        return (ms_lambda_span){.top = 1, .bottom = 1, .floor = 1};
    return (ms_lambda_span){.top = curvature * sum / DF_MARGIN,
                            .bottom = curvature * DF_MARGIN / inverse_sum,
                            .is_open_above = true};
}

bool ms_ridge_is_too_large_to_decompose(const ms_regression *regression)
{
    const size_t rows = regression->design.row_count, columns = regression->count;
    return regression->is_sparse && regression->class_count == 0 &&
           (columns > rows ? rows > MS_GRAM_LIMIT || rows * columns > MAX_DENSE_CELLS
                           : columns > MS_GRAM_LIMIT);
}

/* Takes the diagonal of the Gram matrix for its eigenvalues. The top of the grid is then the same.
 * The bottom, which extends itself, is where the df is within DF_MARGIN of its largest relatively,
 * because smaller penalties are slow to solve iteratively. */
static ms_status span_by_diagonal(ms_task *task, const ms_problem *problem, double curvature,
                                  ms_lambda_span *span)
{
    MS_SCRATCH(scratch);
    ms_spectrum diagonal = {0};
    MS_ALLOC(task, &scratch, diagonal.squares, problem->penalised);
    for (size_t j = 0; j < problem->regression->count; j++)
        if (problem->scales[j] > 0 && problem->factors[j] > 0)
            diagonal.squares[diagonal.count++] = 1 / (problem->factors[j] * problem->factors[j]);
    *span = span_ridge(&diagonal, curvature);
    span->bottom *= (double)diagonal.count + (diagonal.count == 0);
    return MODSEL_OK;
}

static ms_status span_ridge_path(ms_task *task, const ms_training *training, ms_lambda_span *span)
{
    MS_SCRATCH(scratch);
    ms_problem problem = training->problem;
    ms_moments moments;
    ms_spectrum spectrum;
    ms_path_start start;
    MS_TRY(ms_path_find_start(task, &problem, &scratch, &start));
    if (ms_ridge_is_too_large_to_decompose(problem.regression))
        return span_by_diagonal(task, &problem, start.curvature, span);
    if (problem.kept < problem.rows.count) {
        MS_TRY(
            ms_regression_moments(task, problem.regression, 1, &problem.rows, &scratch, &moments));
        problem.moments = &moments;
    }
    MS_TRY(ms_spectrum_of_columns(task, &problem, 0, &scratch, &spectrum));
    *span = span_ridge(&spectrum, start.curvature);
    return MODSEL_OK;
}

static ms_status solve_ridge_path(ms_task *task, const ms_solve_job *job, ms_arena *arena)
{
    if (job->trainings[0]->problem.kept < job->trainings[0]->problem.rows.count ||
        ms_ridge_is_too_large_to_decompose(job->trainings[0]->problem.regression))
        return solve_path(task, job, arena);
    bool relax = job->trainings[0]->plan->relax;
    for (size_t i = 0; i < job->count; i++) {
        MS_SCRATCH(scratch);
        ms_spectrum spectrum;
        MS_TRY(ms_spectrum_of_columns(task, &job->trainings[i]->problem, 0, &scratch, &spectrum));
        MS_TRY(ms_row_space_solve(task, &spectrum, job->grid, job->wants_df && i == 0 && !relax,
                                  arena, job->solutions[i]));
    }
    return relax ? finish_path(task, job, arena) : MODSEL_OK;
}

static ms_status prepare_columns(ms_task *task, double min_lambda, ms_arena *arena,
                                 ms_training *training)
{
    const ms_tuned_plan *plan = training->plan;
    ms_smoother *smoother = &training->smoother;
    smoother->filter = plan->relax ? MS_FILTER_WHOLE : plan->filter;
    MS_TRY(ms_spectrum_of_columns(task, &training->problem,
                                  smoother->filter == MS_FILTER_RIDGE ? min_lambda : 0, arena,
                                  &smoother->spectrum));
    double step = plan->lambdas.count > 0 ? FULL_STEP : TUNING_STEP;
    double largest = smoother->spectrum.largest;
    smoother->rate = !isnan(plan->rate) ? plan->rate : largest > 0 ? step / largest : step;
    return MODSEL_OK;
}

static ms_status prepare_kernel(ms_task *task, double min_lambda, ms_arena *arena,
                                ms_training *training)
{
    (void)min_lambda;
    training->smoother.filter = MS_FILTER_RIDGE;
    double gamma = training->gamma;
    MS_TRY(ms_kernel_scale(task, training->plan->relevances, arena, &training->problem));
    if (isnan(gamma))
        MS_TRY(ms_kernel_default_gamma(task, &training->problem, &gamma));
    const ms_rbf_form form = {gamma, training->plan->is_matern, training->plan->compresses};
    return ms_spectrum_of_kernel(task, &training->problem, form, training->plan->rank, arena,
                                 &training->smoother.spectrum);
}

/* Each lambda costs several Newton steps, so the grid is coarse, and is not extended. */
static ms_status span_binomial_kernel(ms_task *task, const ms_training *training,
                                      ms_lambda_span *span)
{
    (void)task;
    double top = fmax(BINOMIAL_KERNEL_TOP * training->smoother.spectrum.largest, MIN_KERNEL_LAMBDA);
    double bottom = BINOMIAL_KERNEL_RATIO * top;
    *span = (ms_lambda_span){
        .top = top, .bottom = bottom, .floor = bottom, .points = BINOMIAL_KERNEL_POINTS};
    return MODSEL_OK;
}

static ms_status solve_binomial_kernel(ms_task *task, const ms_solve_job *job, ms_arena *arena)
{
    for (size_t i = 0; i < job->count; i++)
        MS_TRY(ms_binomial_path_solve(task, &job->trainings[i]->smoother.spectrum, job->grid, arena,
                                      job->solutions[i], NULL, NULL));
    return MODSEL_OK;
}

static ms_status span_smoother(ms_task *task, const ms_training *training, ms_lambda_span *span)
{
    (void)task;
    const ms_smoother *smoother = &training->smoother;
    *span = span_ridge(&smoother->spectrum, 1);
    if (smoother->filter == MS_FILTER_DESCENT) {
        double steps = DECAY_TIMES / (smoother->rate * ms_spectrum_smallest(&smoother->spectrum));
        *span = (ms_lambda_span){.top = 1, .floor = 1 / MS_MAX_STEPS};
        span->bottom = 1 / fmin(fmax(steps, 1), MS_MAX_STEPS);
    } else if (smoother->spectrum.kernel) {
        span->floor = fmax(span->floor, MIN_KERNEL_LAMBDA);
        span->bottom = fmax(span->bottom, span->floor);
        span->top = fmax(span->top, span->bottom);
    }
    return MODSEL_OK;
}

static ms_status solve_smoother(ms_task *task, const ms_solve_job *job, ms_arena *arena)
{
    for (size_t i = 0; i < job->count; i++)
        MS_TRY(ms_smoother_solve(task, &job->trainings[i]->smoother, job->grid, arena,
                                 job->solutions[i]));
    return MODSEL_OK;
}

const ms_tuned_solver ms_tuned_solver_path = {false, MS_GRAM_LIMIT, NULL, span_path, solve_path};
const ms_tuned_solver ms_tuned_solver_ridge_path = {false, 0, NULL, span_ridge_path,
                                                    solve_ridge_path};
const ms_tuned_solver ms_tuned_solver_columns = {true, SIZE_MAX, prepare_columns, span_smoother,
                                                 solve_smoother};
const ms_tuned_solver ms_tuned_solver_kernel = {true, 0, prepare_kernel, span_smoother,
                                                solve_smoother};
const ms_tuned_solver ms_tuned_solver_binomial_kernel = {
    false, 0, prepare_kernel, span_binomial_kernel, solve_binomial_kernel};
