#include "fit/penalised/newton.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A step that leaves more than this fraction of the gap is taken to have a stale Hessian. */
static const double SLOW_GAP_RATIO = 0.1;
/* The iterations charged to a stale Hessian for a slow step, and for any other. */
static const double SLOW_STEP_COST = 2, FAST_STEP_COST = 0.5;
/* These are the costs, in multiplications, of one row's link and deviance, and of gathering and
 * centring one cell, which dominates for a small Hessian. */
static const double LINK_COST = 200, GATHER_COST = 30;

/* A relative increase in the objective below this is rounding error. */
static const double OBJECTIVE_ROUNDING = 1e-11;
/* The null loss scales the tolerances, so its re-estimate is at least this fraction of it. */
static const double MIN_NULL_LOSS_RATIO = 1e-4;
static const double BACKTRACK_FACTOR = 0.4;

enum { MAX_BACKTRACKS = 30, MAX_JUMP_BACKTRACKS = 2 };

static void finish_with(ms_newton *newton, ms_path_fit solution)
{
    while (!ms_newton_is_done(newton))
        newton->solutions[newton->cursor.index++] = solution;
}

/* A response that is all 0, or all 1, has its optimum at an infinite intercept. Half a row of the
 * other kind keeps it finite, so that such a fold adds the same loss at every lambda. */
static void start_intercept(ms_newton *newton)
{
    const ms_problem *problem = newton->problem;
    const ms_regression *regression = problem->regression;
    bool on_boundary = false;
    double intercept = 0;
    if (regression->intercept) {
        double mean = problem->y_centre;
        on_boundary = !(ms_likelihood_variance(&regression->likelihood, mean) > 0);
        double half_row = 0.5 / ((double)problem->rows.count + 1);
        if (on_boundary)
            mean = mean > 0.5 ? 1 - half_row : half_row;
        intercept = regression->likelihood.link->apply(mean);
        if (regression->target.offset)
            intercept -= ms_dot(regression->design.row_count, newton->row_weights,
                                regression->target.offset);
    }
    newton->values[regression->count] = intercept;
    bool is_constant =
        problem->y_square == 0 && !regression->target.offset &&
        (regression->intercept || ms_likelihood_is_quadratic(&regression->likelihood));
    if (on_boundary || is_constant)
        finish_with(newton, (ms_path_fit){.intercept = intercept, .df = NAN, .converged = true});
}

ms_status ms_newton_init(ms_task *task, const ms_problem *problem, ms_penalty penalty,
                         ms_lambdas grid, ms_path_fit *solutions, ms_arena *arena,
                         ms_newton *newton)
{
    const ms_regression *regression = problem->regression;
    *newton = (ms_newton){.problem = problem,
                          .cursor = ms_path_cursor_start(problem, penalty, grid),
                          .solutions = solutions,
                          .score_slope = 1};
    MS_TRY(ms_working_set_init(task, problem, arena, &newton->set));
    MS_ALLOC(task, arena, newton->values, regression->count + 1);
    MS_ALLOC(task, arena, newton->scores, regression->count + 1);
    if (!newton->cursor.steps_are_exact || !penalty.kind->is_convex) {
        MS_ALLOC(task, arena, newton->anchor, regression->count + 1);
        MS_ALLOC(task, arena, newton->score_errors, regression->count + 1);
    }
    MS_ALLOC(task, arena, newton->row_weights, regression->design.row_count);
    MS_ALLOC(task, arena, newton->curvatures, regression->design.row_count);
    newton->at = (ms_iterate){.count = regression->count + 1,
                              .values = newton->values,
                              .factors = problem->factors,
                              .scores = newton->scores};
    newton->scored = ms_rows_all(newton->at.count);
    ms_problem_row_weights(problem, newton->row_weights);
    start_intercept(newton);
    return MODSEL_OK;
}

static double penalty_of(const ms_newton *newton)
{
    double sum = 0;
    for (size_t position = 0; position < newton->set.quadratic.size; position++) {
        size_t j = newton->set.columns[position];
        sum += ms_penalty_value(&newton->cursor.penalty, newton->at.factors[j], newton->values[j]);
    }
    return sum;
}

static double dot_with_step(const ms_newton *newton, const double *scores)
{
    double sum = 0;
    for (size_t position = 0; position < newton->set.quadratic.size; position++) {
        size_t j = newton->set.columns[position];
        sum += scores[j] * (newton->values[j] - newton->anchor[j]);
    }
    return sum;
}

static void renew_hessian(ms_newton *newton)
{
    memcpy(newton->set.weights, newton->curvatures,
           newton->problem->regression->design.row_count * sizeof(double));
    newton->set.reweighted = true;
    newton->extra_iterations = 0;
    newton->last_lambda_step = 0;
    if (newton->score_errors)
        memset(newton->score_errors, 0, newton->at.count * sizeof *newton->score_errors);
}

/* Returns the cost of a Hessian in evaluations of the loss and its gradient. */
static double hessian_cost(const ms_newton *newton)
{
    const ms_quadratic *quadratic = &newton->set.quadratic;
    double size = (double)quadratic->size;
    double rows = (double)newton->problem->regression->design.row_count;
    if (!quadratic->hessian.values)
        return 0;
    double products = size * (GATHER_COST + size * (0.5 + size / (3 * rows)));
    return products / ((double)newton->at.count + size + LINK_COST);
}

/* The Hessian is recomputed once the extra iterations due to its age have cost as much. */
static void renew_hessian_if_stale(ms_newton *newton, double gap)
{
    if (newton->cursor.iterations > 0)
        newton->extra_iterations +=
            gap > SLOW_GAP_RATIO * newton->last_gap ? SLOW_STEP_COST : FAST_STEP_COST;
    if (newton->extra_iterations + 1 >= hessian_cost(newton))
        renew_hessian(newton);
}

static bool has_jumped(const ms_newton *newton)
{
    if (newton->cursor.penalty.kind->is_convex || isinf(newton->cursor.penalty.lambda))
        return false;
    for (size_t j = 0; j < newton->at.count; j++)
        if ((newton->values[j] == 0) != (newton->anchor[j] == 0))
            return true;
    return false;
}

/* A non-convex fit has no duality gap, so its support must also have stopped changing. */
static bool support_is_stable(const ms_newton *newton)
{
    const ms_penalty *penalty = &newton->cursor.penalty;
    if (penalty->kind->is_convex || isinf(penalty->lambda))
        return true;
    return newton->cursor.iterations > 0 && !(newton->jumped && newton->has_stepped) &&
           (newton->set.quadratic.forbids_jumps ||
            !ms_working_set_misses_violator(&newton->set, penalty, &newton->at));
}

/* The sequential strong rule (Tibshirani et al. 2012), as a fraction of the threshold, with a
 * safety margin. The duality gap is over all columns, so it catches any that screening misses. */
static double screening_fraction(const ms_path_cursor *cursor, double slope)
{
    const double non_convex = 0.8, short_step = 0.15, with_margin = 0.98, long_step_floor = 0.83;
    if (!cursor->penalty.kind->is_convex)
        return non_convex;
    double step = cursor->iterations > 0 ? 0 : cursor->previous / cursor->penalty.lambda - 1;
    return step < short_step ? with_margin - slope * step : long_step_floor;
}

/* Below lambda_max every lambda takes a step, so an advance goes no further than the next. */
double ms_newton_min_relevant_score(const ms_newton *newton)
{
    const ms_path_cursor *cursor = &newton->cursor;
    if (!(cursor->penalty.lambda < cursor->lambda_max))
        return 0;
    const double *lambdas = cursor->grid.lambdas + cursor->index;
    const bool moves_on =
        lambdas[0] == cursor->penalty.lambda && cursor->index + 1 < cursor->grid.count;
    ms_path_cursor next = *cursor;
    next.previous = cursor->penalty.lambda;
    next.penalty.lambda = lambdas[moves_on];
    next.iterations = 0;
    return screening_fraction(&next, newton->score_slope) *
           ms_penalty_threshold(&next.penalty, 1, 1);
}

/* A stale Hessian makes similar errors at successive lambdas, because the path keeps its direction.
 * Its errors in predicting the scores are therefore extrapolated to the next lambda. */
static void accumulate_score_errors(ms_newton *newton)
{
    const ms_working_set *set = &newton->set;
    for (size_t position = 0; position < set->quadratic.size; position++)
        newton->score_errors[set->columns[position]] +=
            newton->scores[set->columns[position]] - set->quadratic.scores[position];
}

static void extrapolate_score_errors(ms_newton *newton)
{
    const ms_path_cursor *cursor = &newton->cursor;
    double decrease = cursor->previous - cursor->penalty.lambda;
    bool is_like_last =
        decrease > 0 && decrease <= newton->last_lambda_step && cursor->penalty.kind->is_convex;
    for (size_t j = 0; j < newton->at.count; j++) {
        newton->score_errors[j] =
            is_like_last ? newton->score_errors[j] * decrease / newton->last_lambda_step : 0;
        newton->scores[j] += newton->score_errors[j];
    }
    newton->last_lambda_step = decrease;
}

/* The strong rule lets a score move as fast as lambda. On a wide design few do, and each candidate
 * costs a column of the Hessian, so the rule tightens until it misses a column. */
static void adapt_score_slope(ms_newton *newton)
{
    const double decay = 0.8, rise = 0.3;
    newton->score_slope = newton->cursor.iterations == 0 ? decay * newton->score_slope
                                                         : fmin(newton->score_slope + rise, 1);
}

static ms_status step(ms_task *task, ms_newton *newton)
{
    ms_path_cursor *cursor = &newton->cursor;
    if (newton->scored.index)
        adapt_score_slope(newton);
    MS_TRY(ms_working_set_update(task, &newton->set, &cursor->penalty, &newton->at, newton->scored,
                                 fmin(screening_fraction(cursor, newton->score_slope), 1)));
    bool extrapolates = cursor->iterations == 0 && !cursor->steps_are_exact;
    if (extrapolates)
        extrapolate_score_errors(newton);
    newton->anchor_loss = newton->at.loss;
    newton->anchor_penalty = penalty_of(newton);
    if (newton->anchor)
        memcpy(newton->anchor, newton->values, newton->at.count * sizeof *newton->anchor);
    MS_TRY(ms_working_set_step(task, &newton->set, &cursor->penalty, &newton->at,
                               ms_path_cursor_min_decrease(cursor, &newton->at), newton->values));
    if (!cursor->steps_are_exact)
        newton->anchor_slope = (extrapolates ? dot_with_step(newton, newton->score_errors) : 0) -
                               dot_with_step(newton, newton->scores);
    newton->backtracks = 0;
    newton->jumped = has_jumped(newton);
    newton->has_stepped = true;
    cursor->iterations++;
    return MODSEL_OK;
}

/* Returns the fraction of the last step to try instead, or 1 to accept it. The objective must not
 * increase. Rounding hides a small increase, so a steep upward slope at the end also rejects it. */
static double step_fraction(const ms_newton *newton)
{
    if (!newton->has_stepped || newton->cursor.steps_are_exact)
        return 1;
    double added_penalty = penalty_of(newton) - newton->anchor_penalty;
    double increase = newton->at.loss - newton->anchor_loss + added_penalty;
    double first_slope = newton->anchor_slope + added_penalty;
    double last_slope = added_penalty - dot_with_step(newton, newton->scores);
    double rounding =
        OBJECTIVE_ROUNDING * (newton->anchor_loss + newton->anchor_penalty + newton->at.null_loss);
    if (!(increase <= rounding) || !isfinite(newton->at.curvature)) {
        int limit = newton->jumped ? MAX_JUMP_BACKTRACKS : MAX_BACKTRACKS;
        bool may_decrease = first_slope < 0 || newton->backtracks > 0;
        return may_decrease && newton->backtracks < limit ? BACKTRACK_FACTOR : 0;
    }
    if (newton->backtracks == 0 && first_slope < 0 && last_slope > -first_slope / 2 &&
        !newton->jumped)
        return fmax(first_slope / (first_slope - last_slope), BACKTRACK_FACTOR);
    return 1;
}

static void backtrack(ms_newton *newton, double fraction)
{
    /* A change of support that backtracking rejects is not tried again at this lambda. */
    newton->set.quadratic.forbids_jumps |= fraction == 0 && newton->jumped;
    for (size_t j = 0; j < newton->at.count; j++)
        newton->values[j] =
            fraction == 0 ? newton->anchor[j]
                          : newton->anchor[j] + fraction * (newton->values[j] - newton->anchor[j]);
    newton->anchor_slope *= fraction;
    newton->backtracks++;
    newton->has_stepped = fraction > 0;
}

/* Gives the duality gap relative to the null loss. A column with no value or score adds nothing. */
static ms_status find_gap(ms_task *task, const ms_newton *newton, double *gap)
{
    MS_SCRATCH(scratch);
    ms_iterate at = newton->at;
    if (newton->scored.index) {
        double *copies;
        at.count = newton->scored.count;
        MS_ALLOC(task, &scratch, copies, 3 * at.count);
        at.values = ms_rows_gather(newton->scored, at.values, copies);
        at.factors = ms_rows_gather(newton->scored, at.factors, copies + at.count);
        at.scores = ms_rows_gather(newton->scored, at.scores, copies + 2 * at.count);
    }
    *gap = ms_penalty_gap(&newton->cursor.penalty, &at) / at.null_loss;
    return MODSEL_OK;
}

/* Advances past every lambda at which this iterate has converged. `*gap` is the gap at the next. */
static ms_status advance_while_converged(ms_task *task, ms_newton *newton, ms_arena *arena,
                                         double *gap)
{
    ms_path_cursor *cursor = &newton->cursor;
    ms_iterate *at = &newton->at;
    while (!ms_newton_is_done(newton)) {
        bool must_step = cursor->steps_are_exact && cursor->iterations == 0 &&
                         cursor->penalty.lambda < cursor->lambda_max;
        *gap = INFINITY;
        if (!must_step && support_is_stable(newton))
            MS_TRY(find_gap(task, newton, gap));
        if (!ms_path_cursor_should_advance(cursor, *gap))
            break;
        /* An offset or free terms can make the start's loss far larger than the null loss. */
        if (isinf(cursor->penalty.lambda))
            at->null_loss = fmax(at->loss, MIN_NULL_LOSS_RATIO * at->null_loss);
        MS_TRY(ms_path_cursor_advance(task, cursor, newton->problem, at,
                                      newton->values[at->count - 1], *gap, arena,
                                      newton->solutions));
    }
    return MODSEL_OK;
}

ms_status ms_newton_advance(ms_task *task, ms_newton *newton, ms_arena *arena)
{
    ms_iterate *at = &newton->at;
    double fraction = step_fraction(newton);
    if (fraction < 1) {
        backtrack(newton, fraction);
        return MODSEL_OK;
    }
    if (!isfinite(at->loss) || !(at->curvature > 0) || !isfinite(at->curvature)) {
        finish_with(newton, (ms_path_fit){.intercept = NAN, .deviance = NAN, .df = NAN});
        return MODSEL_OK;
    }
    bool is_exact = newton->cursor.steps_are_exact;
    if (at->null_curvature == 0) {
        /* A loss with a dispersion has the response's units, so no absolute floor suits it. */
        bool has_units = is_exact || newton->problem->regression->likelihood.family->dispersion;
        at->null_loss = has_units ? at->loss : fmax(at->loss, DBL_EPSILON * at->curvature);
        at->null_curvature = at->curvature;
    }
    if (!is_exact)
        accumulate_score_errors(newton);
    double gap = INFINITY;
    MS_TRY(advance_while_converged(task, newton, arena, &gap));
    if (ms_newton_is_done(newton))
        return MODSEL_OK;
    if (newton->cursor.iterations == 0)
        newton->set.quadratic.forbids_jumps = false;
    if (!newton->has_stepped || newton->backtracks > 0)
        renew_hessian(newton);
    else if (!is_exact)
        renew_hessian_if_stale(newton, gap);
    newton->last_gap = gap;
    return step(task, newton);
}
