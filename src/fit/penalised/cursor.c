/* The sequence of lambdas that a path visits, and the convergence test at each. */
#include "fit/penalised/path.h"

#include <math.h>

/* Tolerances on the duality gap, relative to the null loss. A gap bounds the error of a smooth
 * penalty's coefficients only by its square root, so an exact fit takes one more step unless it is
 * within POLISHED_GAP. The lasso's gap is linear in the gradient's error while the objective's
 * error is quadratic, so its tolerance on a grid widens as lambda decreases. */
static const double EXACT_GAP = 1e-9;
static const double POLISHED_GAP = 1e-15;
static const double GRID_GAP = 1e-8;
static const double LASSO_GRID_GAP = 1e-4;
static const double INTERMEDIATE_GAP = 1e-2;

/* The smallest ratios of successive lambdas, down to MIN_CONTINUATION_RATIO times lambda_max. Small
 * steps keep working sets small, and lead a non-convex fit to a good optimum. */
static const double CONVEX_STEP = 0.6;
static const double NON_CONVEX_STEP = 0.9;
static const double MIN_CONTINUATION_RATIO = 1e-6;

/* Each iteration tightens the inner tolerance by this factor, down to the relative floor. */
static const double TIGHTENING = 0.01, MIN_DECREASE = 1e-22;
/* An iterative solver aims at this fraction of the tolerance, as it does not measure the gap. */
static const double GAP_MARGIN = 0.3;
/* The last step of an exact fit takes a gradient of about the root of EXACT_GAP down to 1e-11. */
static const double POLISHING_REDUCTION = 1e-6;
/* This margin on lambda_max stops rounding error from admitting the first column. */
static const double LAMBDA_MAX_MARGIN = 1e-12;
/* Under heavy tails the intercept has no closed form, and the scores inherit its error. */
static const double ITERATED_MARGIN = 1e-7;

enum { MAX_ITERATIONS = 200, ITERATIONS_AFTER_FAILURE = 20 };

ms_path_cursor ms_path_cursor_start(const ms_problem *problem, ms_penalty penalty, ms_lambdas grid)
{
    penalty.lambda = INFINITY;
    return (ms_path_cursor){.grid = grid,
                            .penalty = penalty,
                            .previous = INFINITY,
                            .steps_are_exact =
                                ms_likelihood_is_quadratic(&problem->regression->likelihood)};
}

static bool is_on_grid(const ms_path_cursor *cursor)
{
    return cursor->index < cursor->grid.count &&
           cursor->penalty.lambda == cursor->grid.lambdas[cursor->index];
}

static double tolerance_of(const ms_path_cursor *cursor)
{
    if (isinf(cursor->penalty.lambda) || !cursor->penalty.kind->is_convex)
        return EXACT_GAP;
    if (!is_on_grid(cursor))
        return INTERMEDIATE_GAP;
    if (cursor->grid.exact)
        return EXACT_GAP;
    if (!cursor->penalty.kind->is_norm || cursor->steps_are_exact)
        return GRID_GAP;
    return fmin(EXACT_GAP * pow(fmax(cursor->lambda_max / cursor->penalty.lambda, 1), 4),
                LASSO_GRID_GAP);
}

bool ms_path_cursor_should_advance(ms_path_cursor *cursor, double gap)
{
    bool close = gap <= tolerance_of(cursor);
    bool polishes = cursor->grid.exact && is_on_grid(cursor);
    bool done = gap <= POLISHED_GAP ||
                (close && (polishes ? cursor->was_within_tolerance : cursor->iterations > 0));
    cursor->was_within_tolerance = close;
    return done ||
           cursor->iterations >= (cursor->has_failed ? ITERATIONS_AFTER_FAILURE : MAX_ITERATIONS);
}

double ms_path_cursor_min_decrease(const ms_path_cursor *cursor, const ms_iterate *at)
{
    double fraction = tolerance_of(cursor) * pow(TIGHTENING, cursor->iterations + 1);
    double rounding_bound = cursor->iterations > 2 ? ms_iterate_rounding_bound(at) : 0;
    return fmax(at->null_loss * fmax(fraction, MIN_DECREASE),
                (double)at->count * rounding_bound * rounding_bound / at->curvature);
}

double ms_path_cursor_reduction(const ms_path_cursor *cursor, double gap)
{
    if (cursor->grid.exact && is_on_grid(cursor) && gap <= EXACT_GAP)
        return POLISHING_REDUCTION;
    const double ratio = GAP_MARGIN * fmin(tolerance_of(cursor) / gap, 1);
    return cursor->penalty.kind->is_norm ? ratio : sqrt(ratio);
}

double ms_path_lambda_max(const ms_problem *problem, const ms_penalty *penalty,
                          const ms_path_start *start)
{
    double lambda_max = 0;
    for (size_t j = 0; j < problem->regression->count; j++)
        if (problem->factors[j] > 0)
            lambda_max =
                fmax(lambda_max, ms_penalty_lambda_to_zero(*penalty, problem->factors[j],
                                                           start->curvature, start->scores[j]));
    const bool iterated = ms_family_has_heavy_tails(problem->regression->likelihood.family);
    return lambda_max * (1 + (iterated ? ITERATED_MARGIN : LAMBDA_MAX_MARGIN));
}

ms_path_fit *ms_path_cursor_claim(ms_path_cursor *cursor, double gap, ms_path_fit *solutions)
{
    if (!is_on_grid(cursor))
        return NULL;
    solutions[cursor->index] = (ms_path_fit){.df = NAN, .converged = gap <= tolerance_of(cursor)};
    return &solutions[cursor->index++];
}

ms_status ms_path_cursor_move(ms_task *task, ms_path_cursor *cursor, const ms_problem *problem,
                              const ms_path_start *start)
{
    ms_penalty *penalty = &cursor->penalty;
    if (isinf(penalty->lambda) && penalty->kind->selects)
        cursor->lambda_max = ms_path_lambda_max(problem, penalty, start);
    cursor->previous =
        cursor->lambda_max > 0 ? fmin(penalty->lambda, cursor->lambda_max) : penalty->lambda;
    cursor->iterations = 0;
    cursor->has_failed = !cursor->was_within_tolerance;
    cursor->was_within_tolerance = false;
    if (cursor->index == cursor->grid.count)
        return MODSEL_OK;
    double step = penalty->kind->is_convex ? CONVEX_STEP : NON_CONVEX_STEP;
    bool continues =
        cursor->lambda_max > 0 && cursor->previous > MIN_CONTINUATION_RATIO * cursor->lambda_max;
    penalty->lambda =
        fmax(cursor->grid.lambdas[cursor->index], continues ? step * cursor->previous : 0);
    return ms_task_poll(task);
}

ms_status ms_path_cursor_advance(ms_task *task, ms_path_cursor *cursor, const ms_problem *problem,
                                 const ms_iterate *at, double intercept, double gap,
                                 ms_arena *arena, ms_path_fit *solutions)
{
    ms_path_fit *solution = ms_path_cursor_claim(cursor, gap, solutions);
    if (solution) {
        solution->deviance = 2 * at->loss * problem->weight / problem->regression->dispersion;
        MS_TRY(ms_problem_solution(task, problem, at->values, intercept, arena, solution));
    }
    return ms_path_cursor_move(task, cursor, problem,
                               &(ms_path_start){(double *)at->scores, at->curvature});
}
