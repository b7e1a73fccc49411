#include "fit/penalised/taylor_path.h"

#include "fit/penalised/quadratic.h"
#include "fit/penalised/taylor.h"

#include <math.h>
#include <string.h>

/* The objective's excess over its minimum, relative to the null loss. It is far below the duality
 * gaps of cursor.c, because a gap usually overstates the excess. */
static const double TOLERANCE = 1e-11;
/* After a Newton step of this squared length, relative to the null loss, the next is negligible. */
static const double LAST_STEP = 1e-10;
/* With a larger error in its gradient, an expansion no longer even predicts the solution. */
static const double MAX_ERROR = 1e-2;
static const double SCORE_ROUNDING = 1e-13;

enum {
    WIDTH = MS_TAYLOR_MAX_WIDTH,
    /* With fewer rows, the folds' solutions lie too far apart to share an expansion. */
    MIN_ROWS_PER_COLUMN = 500,
    MIN_PROBLEMS = 3,
    MAX_STEPS = 8, /* on one expansion; and expansions for one solution */
    /* Beyond this and one for each lambda, as when the classes are nearly separated, passes cost
     * more than they save. */
    EXTRA_PASSES = 20
};

typedef struct fold_path {
    const ms_problem *problem;
    size_t number;
    ms_path_fit *solutions;
    size_t index;   /* of the next lambda */
    int expansions; /* that were made for that solution */
    double null_loss;
    ms_quadratic quadratic;
    /* Each of its columns is a slope times the expansion's, plus a shift. */
    double slopes[WIDTH];
    double shifts[WIDTH];
} fold_path;

bool ms_taylor_path_suits(const ms_regression *regression, const ms_penalty *penalty,
                          ms_lambdas grid)
{
    const size_t width = regression->count + 1;
    /* Only a null model in closed form is exact enough to select nothing at lambda_max. */
    const bool has_plain_null =
        regression->intercept && !regression->free && !regression->target.offset;
    return regression->likelihood.family->canonical_derivatives &&
           ms_likelihood_is_canonical(&regression->likelihood) && has_plain_null && !grid.exact &&
           penalty->kind->is_convex && penalty->kind->is_piecewise_quadratic && width <= WIDTH &&
           regression->design.row_count >= MIN_ROWS_PER_COLUMN * width;
}

static void find_coefficients(const fold_path *path, double *coefficients)
{
    const ms_quadratic *quadratic = &path->quadratic;
    for (size_t j = 0; j < quadratic->size; j++)
        coefficients[j] = path->slopes[j] * quadratic->values[j];
    coefficients[quadratic->size - 1] += ms_dot(quadratic->size, path->shifts, quadratic->values);
}

/* Converts a symmetric matrix from the expansion's columns to the path's. */
static void convert(const fold_path *path, ms_matrix from, ms_matrix to)
{
    const size_t last = from.columns - 1;
    const double *a = path->slopes, *b = path->shifts, *constant = ms_matrix_column(from, last);
    for (size_t j = 0; j <= last; j++)
        for (size_t i = 0; i <= last; i++)
            ms_matrix_column(to, j)[i] = a[i] * a[j] * ms_matrix_column(from, j)[i] +
                                         a[i] * b[j] * constant[i] + b[i] * a[j] * constant[j] +
                                         b[i] * b[j] * constant[last];
}

static double null_intercept(const ms_problem *problem)
{
    return problem->regression->likelihood.link->apply(problem->y_centre);
}

static ms_status start_path(ms_task *task, const ms_taylor *taylor, ms_arena *arena,
                            fold_path *path)
{
    const ms_problem *problem = path->problem;
    const size_t width = taylor->width;
    MS_TRY(ms_quadratic_new(task, width, width, 0, arena, &path->quadratic));
    path->quadratic.size = width;
    memcpy(path->quadratic.factors, problem->factors, width * sizeof *problem->factors);
    path->quadratic.values[width - 1] = null_intercept(problem);
    for (size_t j = 0; j < width; j++) {
        if (problem->scales[j] == 0)
            continue;
        path->slopes[j] = taylor->scales[j] / problem->scales[j];
        path->shifts[j] = (taylor->centres[j] - problem->centres[j]) / problem->scales[j];
    }
    ms_taylor_value value;
    ms_taylor_evaluate(taylor, path->number, taylor->point, &value);
    path->null_loss = value.loss;
    return MODSEL_OK;
}

/* Takes a proximal Newton step, and gives its squared length and the loss at its end. */
static ms_status step(ms_task *task, const ms_penalty *penalty, ms_taylor_value *value,
                      fold_path *path, double *length)
{
    ms_quadratic *quadratic = &path->quadratic;
    const size_t width = quadratic->size;
    double change[WIDTH], scores[WIDTH], product[WIDTH];
    convert(path, (ms_matrix){value->hessian[0], width, width, WIDTH}, quadratic->hessian);
    for (size_t j = 0; j < width; j++) {
        quadratic->diagonal[j] = ms_matrix_column(quadratic->hessian, j)[j];
        quadratic->scores[j] = scores[j] =
            -path->slopes[j] * value->gradient[j] - path->shifts[j] * value->gradient[width - 1];
        change[j] = -quadratic->values[j];
    }
    quadratic->root_ridge = NAN;
    MS_TRY(ms_active_set_solve(task, quadratic, penalty, SCORE_ROUNDING));
    ms_axpy(width, 1, quadratic->values, change);
    ms_matrix_apply(1, quadratic->hessian, MS_PLAIN, change, 0, product);
    *length = fabs(ms_dot(width, change, product));
    value->loss += *length / 2 - ms_dot(width, change, scores);
    return MODSEL_OK;
}

/* If the Hessian is at least m times the metric, an error e in the gradient leaves the objective
 * within e^2/2m of its minimum. */
static bool is_within_tolerance(const ms_taylor *taylor, const fold_path *path, double error)
{
    const size_t width = taylor->width;
    const double least = error * error / (2 * TOLERANCE * path->null_loss);
    double values[WIDTH * WIDTH];
    const ms_matrix surplus = {values, width, width, width};
    convert(path, taylor->metric, surplus);
    for (size_t j = 0; j < width; j++) {
        double *column = ms_matrix_column(surplus, j);
        for (size_t i = 0; i <= j; i++)
            column[i] = ms_matrix_column(path->quadratic.hessian, j)[i] - least * column[i];
        column[j] += MS_TAYLOR_JITTER;
    }
    return ms_matrix_cholesky(surplus);
}

/* Minimises the expansion. `*loss` is NaN unless that also solves the problem itself. */
static ms_status minimise(ms_task *task, const ms_taylor *taylor, const ms_penalty *penalty,
                          fold_path *path, double *loss)
{
    ms_taylor_value value = {.loss = NAN};
    double length = INFINITY, coefficients[WIDTH];
    *loss = NAN;
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        find_coefficients(path, coefficients);
        const double error = ms_taylor_error(taylor, path->number, coefficients);
        if (!(error <= MAX_ERROR))
            break;
        if (length <= LAST_STEP * path->null_loss) {
            *loss = is_within_tolerance(taylor, path, error) ? value.loss : NAN;
            break;
        }
        ms_taylor_evaluate(taylor, path->number, coefficients, &value);
        MS_TRY(step(task, penalty, &value, path, &length));
    }
    return MODSEL_OK;
}

/* Records solutions for as long as the expansion holds. */
static ms_status advance(ms_task *task, const ms_taylor *taylor, ms_penalty penalty,
                         ms_lambdas grid, ms_arena *arena, fold_path *path)
{
    for (; path->index < grid.count; path->index++, path->expansions = 0) {
        double loss;
        penalty.lambda = grid.lambdas[path->index];
        MS_TRY(minimise(task, taylor, &penalty, path, &loss));
        if (isnan(loss))
            break;
        const double *values = path->quadratic.values;
        ms_path_fit *solution = &path->solutions[path->index];
        *solution = (ms_path_fit){
            .deviance = 2 * loss * path->problem->weight, .df = NAN, .converged = true};
        MS_TRY(ms_problem_solution(task, path->problem, values, values[taylor->width - 1], arena,
                                   solution));
    }
    return MODSEL_OK;
}

/* Each expansion is about the predicted solution of the path that is furthest behind. */
static ms_status follow_paths(ms_task *task, ms_taylor *taylor, ms_penalty penalty, ms_lambdas grid,
                              ms_arena *arena, fold_path *paths)
{
    for (size_t passes = 0;; passes++) {
        fold_path *last = NULL;
        for (fold_path *path = paths; path < paths + taylor->problem_count; path++) {
            if (path->expansions > MAX_STEPS)
                continue;
            MS_TRY(advance(task, taylor, penalty, grid, arena, path));
            if (path->index < (last ? last->index : grid.count))
                last = path;
        }
        if (!last || passes == grid.count + EXTRA_PASSES)
            return MODSEL_OK;
        last->expansions++;
        find_coefficients(last, taylor->point);
        MS_TRY(ms_taylor_expand(task, taylor));
    }
}

ms_status ms_taylor_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                               const ms_problem *const *problems, ms_arena *arena,
                               ms_path_fit *const *solutions)
{
    MS_SCRATCH(scratch);
    bool usable = count >= MIN_PROBLEMS && count <= MS_TAYLOR_MAX_PROBLEMS;
    for (size_t i = 0; i < count; i++)
        usable &= problems[i]->y_square > 0 && isfinite(null_intercept(problems[i]));
    ms_taylor taylor;
    fold_path *paths;
    MS_ALLOC(task, &scratch, paths, count);
    if (usable)
        MS_TRY(ms_taylor_new(task, count, problems, null_intercept(problems[0]), &scratch, &taylor,
                             &usable));
    for (size_t i = 0; usable && i < count; i++) {
        paths[i] = (fold_path){problems[i], i, .solutions = solutions[i]};
        MS_TRY(start_path(task, &taylor, &scratch, &paths[i]));
    }
    if (usable)
        MS_TRY(follow_paths(task, &taylor, penalty, grid, arena, paths));
    for (size_t i = 0; i < count; i++) {
        const size_t done = paths[i].index;
        const ms_lambdas rest = {grid.count - done, grid.lambdas + done, grid.exact};
        ms_path_fit *remaining = solutions[i] + done;
        if (rest.count > 0)
            MS_TRY(
                ms_rows_path_solve(task, penalty, rest, 1, &problems[i], arena, &remaining, NULL));
    }
    return MODSEL_OK;
}
