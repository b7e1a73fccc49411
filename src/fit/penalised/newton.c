#include "fit/penalised/newton.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A step that leaves more than this share of the gap was slowed by an old Hessian. */
static const double SLOW = 0.1;
/* What a link and a deviance cost for one row, in products. */
static const double LINK_COST = 200;
/* Likewise for gathering and centring one cell, which is most of a small Hessian's cost. */
static const double GATHER_COST = 30;

static const double SHORTENING = 0.4;

enum { MOST_SHORTENINGS = 30, MOST_SHORTENINGS_OF_JUMP = 2 };

static void finish_with(ms_newton *newton, ms_path_fit solution)
{
    while (!ms_newton_is_done(newton))
        newton->solutions[newton->cursor.index++] = solution;
}

/* A response that is all 0, or all 1, has its optimum at an infinite intercept. Half a row of the
 * other kind keeps it finite, so that such a fold adds the same loss at every lambda. */
static double starting_mean(const ms_problem *problem, bool *on_edge)
{
    const ms_regression *design = problem->design;
    double variance;
    design->family->variance(1, &problem->y_centre, &variance);
    *on_edge = !(variance > 0);
    double half_row = 0.5 / ((double)problem->rows.count + 1);
    if (!*on_edge)
        return problem->y_centre;
    return problem->y_centre > 0.5 ? 1 - half_row : half_row;
}

static void start_intercept(ms_newton *newton)
{
    const ms_problem *problem = newton->problem;
    const ms_regression *design = problem->design;
    bool on_edge = false;
    double intercept = 0;
    if (design->intercept) {
        intercept = design->link->apply(starting_mean(problem, &on_edge));
        if (design->offset)
            intercept -= ms_dot(design->rows, newton->shares, design->offset);
    }
    newton->values[design->count] = intercept;
    bool is_flat = problem->y_square == 0 && !design->offset &&
                   (design->intercept || ms_regression_is_least_squares(design));
    if (on_edge || is_flat)
        finish_with(newton, (ms_path_fit){.intercept = intercept, .df = NAN, .converged = true});
}

ms_status ms_newton_init(ms_task *task, const ms_problem *problem, ms_penalty penalty,
                         ms_lambdas grid, ms_path_fit *solutions, ms_arena *arena,
                         ms_newton *newton)
{
    const ms_regression *design = problem->design;
    *newton = (ms_newton){.problem = problem,
                          .cursor = ms_path_cursor_start(problem, penalty, grid),
                          .solutions = solutions};
    MS_TRY(ms_working_set_init(task, problem, arena, &newton->set));
    MS_ALLOC(task, arena, newton->values, design->count + 1);
    MS_ALLOC(task, arena, newton->pulls, design->count + 1);
    if (!newton->cursor.steps_are_exact || !ms_penalty_is_convex(&penalty)) {
        MS_ALLOC(task, arena, newton->anchor, design->count + 1);
        MS_ALLOC(task, arena, newton->misses, design->count + 1);
    }
    MS_ALLOC(task, arena, newton->shares, design->rows);
    MS_ALLOC(task, arena, newton->curvatures, design->rows);
    newton->at = (ms_iterate){.count = design->count + 1,
                              .values = newton->values,
                              .factors = problem->factors,
                              .pulls = newton->pulls};
    ms_problem_shares(problem, newton->shares);
    start_intercept(newton);
    return MODSEL_OK;
}

static double penalty_of(const ms_newton *newton)
{
    double sum = 0;
    for (size_t place = 0; place < newton->set.quadratic.size; place++) {
        size_t j = newton->set.columns[place];
        sum += ms_penalty_value(&newton->cursor.penalty, newton->at.factors[j], newton->values[j]);
    }
    return sum;
}

/* `pulls` times the way from the anchor. */
static double along_step(const ms_newton *newton, const double *pulls)
{
    double sum = 0;
    for (size_t place = 0; place < newton->set.quadratic.size; place++) {
        size_t j = newton->set.columns[place];
        sum += pulls[j] * (newton->values[j] - newton->anchor[j]);
    }
    return sum;
}

static void renew_hessian(ms_newton *newton)
{
    ms_working_set_reweight(&newton->set, newton->curvatures);
    newton->waste = 0;
    newton->last_fall = 0;
    if (newton->misses)
        memset(newton->misses, 0, newton->at.count * sizeof *newton->misses);
}

/* In evaluations of the loss and its gradient. */
static double hessian_cost(const ms_newton *newton)
{
    const ms_quadratic *quadratic = &newton->set.quadratic;
    double size = (double)quadratic->size;
    double rows = (double)newton->problem->design->rows;
    if (!quadratic->hessian.values)
        return 0;
    double products = size * (GATHER_COST + size * (0.5 + size / (3 * rows)));
    return products / ((double)newton->at.count + size + LINK_COST);
}

/* A new Hessian is bought once the old one has wasted about as much as a new one costs. */
static void consider_hessian(ms_newton *newton, double gap)
{
    if (newton->cursor.rounds > 0)
        newton->waste += gap > SLOW * newton->last_gap ? 2 : 0.5;
    if (newton->waste + 1 >= hessian_cost(newton))
        renew_hessian(newton);
}

static bool has_jumped(const ms_newton *newton)
{
    if (ms_penalty_is_convex(&newton->cursor.penalty) || isinf(newton->cursor.penalty.lambda))
        return false;
    for (size_t j = 0; j < newton->at.count; j++)
        if ((newton->values[j] == 0) != (newton->anchor[j] == 0))
            return true;
    return false;
}

/* No gap shows whether a non-convex fit has its zeros right: they must also have stopped moving. */
static bool zeros_have_settled(const ms_newton *newton)
{
    const ms_penalty *penalty = &newton->cursor.penalty;
    if (ms_penalty_is_convex(penalty) || isinf(penalty->lambda))
        return true;
    return newton->cursor.rounds > 0 && !(newton->jumped && newton->has_stepped) &&
           (newton->set.quadratic.forbids_jumps ||
            !ms_working_set_is_short(&newton->set, penalty, &newton->at));
}

/* The sequential strong rule (Tibshirani et al. 2012), with a margin: it is only a guess at which
 * columns will enter, and the gap, which is over all columns, catches those that it misses. */
static double screening_share(const ms_path_cursor *cursor)
{
    double fall = cursor->rounds > 0 ? 0 : cursor->previous / cursor->penalty.lambda - 1;
    return !ms_penalty_is_convex(&cursor->penalty) ? 0.8 : fall < 0.15 ? 0.98 - fall : 0.83;
}

/* An old Hessian errs in the same way from one lambda to the next, since the path keeps its
 * direction. So what it missed on the way to the last stop is allowed for on the way to this. */
static void note_misses(ms_newton *newton)
{
    const ms_working_set *set = &newton->set;
    for (size_t place = 0; place < set->quadratic.size; place++)
        newton->misses[set->columns[place]] +=
            newton->pulls[set->columns[place]] - set->quadratic.pulls[place];
}

static void allow_for_misses(ms_newton *newton)
{
    const ms_path_cursor *cursor = &newton->cursor;
    double fall = cursor->previous - cursor->penalty.lambda;
    bool is_like_last =
        fall > 0 && fall <= newton->last_fall && ms_penalty_is_convex(&cursor->penalty);
    for (size_t j = 0; j < newton->at.count; j++) {
        newton->misses[j] = is_like_last ? newton->misses[j] * fall / newton->last_fall : 0;
        newton->pulls[j] += newton->misses[j];
    }
    newton->last_fall = fall;
}

static ms_status step(ms_task *task, ms_newton *newton)
{
    ms_path_cursor *cursor = &newton->cursor;
    MS_TRY(ms_working_set_update(task, &newton->set, &cursor->penalty, &newton->at,
                                 fmin(screening_share(cursor), 1)));
    bool allows = cursor->rounds == 0 && !cursor->steps_are_exact;
    if (allows)
        allow_for_misses(newton);
    newton->anchor_loss = newton->at.loss;
    newton->anchor_penalty = penalty_of(newton);
    if (newton->anchor)
        memcpy(newton->anchor, newton->values, newton->at.count * sizeof *newton->anchor);
    MS_TRY(ms_working_set_step(task, &newton->set, &cursor->penalty, &newton->at,
                               ms_path_cursor_fall(cursor, &newton->at), newton->values));
    if (!cursor->steps_are_exact)
        newton->anchor_slope =
            (allows ? along_step(newton, newton->misses) : 0) - along_step(newton, newton->pulls);
    newton->shortenings = 0;
    newton->jumped = has_jumped(newton);
    newton->has_stepped = true;
    cursor->rounds++;
    return MODSEL_OK;
}

/* The share of the last step to try instead; 1 where it will do. The objective must not rise, and
 * since rounding hides a small rise, nor may it be climbing steeply where the step ends. */
static double share_to_keep(const ms_newton *newton)
{
    if (!newton->has_stepped || newton->cursor.steps_are_exact)
        return 1;
    double added_penalty = penalty_of(newton) - newton->anchor_penalty;
    double rise = newton->at.loss - newton->anchor_loss + added_penalty;
    double first_slope = newton->anchor_slope + added_penalty;
    double last_slope = added_penalty - along_step(newton, newton->pulls);
    double rounding = 1e-11 * (newton->anchor_loss + newton->anchor_penalty + newton->at.null_loss);
    if (!(rise <= rounding) || !isfinite(newton->at.curvature)) {
        int most = newton->jumped ? MOST_SHORTENINGS_OF_JUMP : MOST_SHORTENINGS;
        bool may_fall = first_slope < 0 || newton->shortenings > 0;
        return may_fall && newton->shortenings < most ? SHORTENING : 0;
    }
    if (newton->shortenings == 0 && first_slope < 0 && last_slope > -first_slope / 2 &&
        !newton->jumped)
        return fmax(first_slope / (first_slope - last_slope), SHORTENING);
    return 1;
}

static void shorten(ms_newton *newton, double share)
{
    /* A jump that no share of makes good is not tried again at this lambda. */
    newton->set.quadratic.forbids_jumps |= share == 0 && newton->jumped;
    for (size_t j = 0; j < newton->at.count; j++)
        newton->values[j] =
            share == 0 ? newton->anchor[j]
                       : newton->anchor[j] + share * (newton->values[j] - newton->anchor[j]);
    newton->anchor_slope *= share;
    newton->shortenings++;
    newton->has_stepped = share > 0;
}

/* Leaves every stop that this iterate is good enough for. `*gap` is the gap at the next. */
static ms_status leave_stops(ms_task *task, ms_newton *newton, ms_arena *arena, double *gap)
{
    ms_path_cursor *cursor = &newton->cursor;
    ms_iterate *at = &newton->at;
    while (!ms_newton_is_done(newton)) {
        bool must_step =
            cursor->steps_are_exact && cursor->rounds == 0 && cursor->penalty.lambda < cursor->top;
        *gap = !must_step && zeros_have_settled(newton)
                   ? ms_penalty_gap(&cursor->penalty, at) / at->null_loss
                   : INFINITY;
        if (!ms_path_cursor_may_leave(cursor, *gap))
            break;
        /* An offset or free terms can make the start's loss far larger than the null loss. */
        if (isinf(cursor->penalty.lambda))
            at->null_loss = fmax(at->loss, 1e-4 * at->null_loss);
        MS_TRY(ms_path_cursor_leave(task, cursor, newton->problem, at,
                                    newton->values[at->count - 1], *gap, arena, newton->solutions));
    }
    return MODSEL_OK;
}

ms_status ms_newton_advance(ms_task *task, ms_newton *newton, ms_arena *arena)
{
    ms_iterate *at = &newton->at;
    double share = share_to_keep(newton);
    if (share < 1) {
        shorten(newton, share);
        return MODSEL_OK;
    }
    if (!isfinite(at->loss) || !(at->curvature > 0) || !isfinite(at->curvature)) {
        finish_with(newton, (ms_path_fit){.intercept = NAN, .deviance = NAN, .df = NAN});
        return MODSEL_OK;
    }
    bool is_exact = newton->cursor.steps_are_exact;
    if (at->null_curvature == 0) {
        at->null_loss = is_exact ? at->loss : fmax(at->loss, DBL_EPSILON * at->curvature);
        at->null_curvature = at->curvature;
    }
    if (!is_exact)
        note_misses(newton);
    double gap = INFINITY;
    MS_TRY(leave_stops(task, newton, arena, &gap));
    if (ms_newton_is_done(newton))
        return MODSEL_OK;
    if (newton->cursor.rounds == 0)
        newton->set.quadratic.forbids_jumps = false;
    if (!newton->has_stepped || newton->shortenings > 0)
        renew_hessian(newton);
    else if (!is_exact)
        consider_hessian(newton, gap);
    newton->last_gap = gap;
    return step(task, newton);
}
