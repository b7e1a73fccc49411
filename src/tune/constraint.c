/* Finds the penalty that meets a budget or a df. Both fall as lambda rises, so the root is
 * bracketed and then found in ln lambda by the Illinois method (Dowell & Jarratt 1971). */
#include "tune/choice.h"

#include <math.h>

/* The limits only guard against endless loops. Every BISECTION_PERIOD-th step is a bisection. */
enum { MAX_EXPANSIONS = 30, MAX_STEPS = 200, BISECTION_PERIOD = 4 };

static const double BRACKET_FACTOR = 10;
static const double ZERO_RATIO = 1e-8; /* a lambda this far below the grid counts as 0 */
static const double TOLERANCE = 1e-11; /* relative, and beyond the digits that are printed */

typedef struct endpoint {
    double lambda;
    double excess; /* over the budget or df */
} endpoint;

/* The sum of |b|^q in the penalty's units. An elastic net's budget is the lasso's. */
static double penalty_sum(const ms_training *training, const ms_path_fit *solution)
{
    double sum = 0;
    if (solution->classes) {
        for (size_t k = 0; k < training->problem.regression->class_count; k++)
            sum += penalty_sum(training, &solution->classes[k]);
        return sum;
    }
    for (size_t k = 0; k < solution->count; k++) {
        size_t j = solution->columns[k];
        double unit = training->problem.factors[j] * training->problem.scales[j];
        sum += pow(fabs(unit * solution->values[k]), training->plan->penalty.q);
    }
    return sum;
}

static ms_status evaluate(ms_task *task, const ms_training *training, double lambda, endpoint *at)
{
    MS_SCRATCH(scratch);
    const ms_tuned_plan *plan = training->plan;
    ms_path_fit solution;
    const ms_solve_job job = {{1, &lambda, true}, 1,    &training, &(ms_path_fit *){&solution},
                              !isnan(plan->df),   false};
    MS_TRY(plan->solver->solve(task, &job, &scratch));
    *at = (endpoint){lambda, job.wants_df ? solution.df - plan->df
                                          : penalty_sum(training, &solution) - plan->budget};
    return MODSEL_OK;
}

static ms_status illinois(ms_task *task, const ms_training *training, double tolerance,
                          endpoint low, endpoint high, double *lambda)
{
    int last_side = 0;
    for (int step = 0; step < MAX_STEPS && high.lambda > low.lambda * (1 + TOLERANCE); step++) {
        /* Below q = 1 the sum jumps, and only bisection is sure to find where. */
        double fraction =
            (step + 1) % BISECTION_PERIOD == 0 ? 0.5 : low.excess / (low.excess - high.excess);
        endpoint middle;
        MS_TRY(evaluate(task, training, low.lambda * pow(high.lambda / low.lambda, fraction),
                        &middle));
        if (!(fabs(middle.excess) > tolerance)) {
            high = middle;
            break;
        }
        int side = middle.excess > 0 ? -1 : 1;
        *(side < 0 ? &low : &high) = middle;
        if (side == last_side)
            (side < 0 ? &high : &low)->excess /= 2;
        last_side = side;
    }
    *lambda = high.lambda;
    return MODSEL_OK;
}

static ms_status find_root(ms_task *task, const ms_training *training, double *lambda)
{
    const ms_tuned_plan *plan = training->plan;
    double tolerance = TOLERANCE * (isnan(plan->df) ? plan->budget : plan->df);
    ms_lambda_span span;
    endpoint high;
    MS_TRY(plan->solver->span(task, training, &span));
    MS_TRY(evaluate(task, training, span.top, &high));
    endpoint low = high;
    for (int step = 0; step < MAX_EXPANSIONS && high.excess > tolerance; step++) {
        low = high;
        MS_TRY(evaluate(task, training, high.lambda * BRACKET_FACTOR, &high));
    }
    if (high.excess > tolerance && !isnan(plan->df))
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "df counts the intercept and the free columns, so it cannot be below %g",
                       plan->df + high.excess);
    *lambda = high.lambda;
    if (!(high.excess < -tolerance))
        return MODSEL_OK;
    while (low.excess <= 0 && low.lambda > ZERO_RATIO * span.bottom) {
        high = low;
        MS_TRY(evaluate(task, training, low.lambda / BRACKET_FACTOR, &low));
    }
    *lambda = 0;
    return low.excess > 0 ? illinois(task, training, tolerance, low, high, lambda) : MODSEL_OK;
}

ms_status ms_meet_constraint(ms_task *task, const ms_training *training, double *lambda)
{
    /* The constraint is on the penalised fit, before it is relaxed. */
    ms_tuned_plan plan = *training->plan;
    ms_training penalised = *training;
    plan.relax = false;
    penalised.plan = &plan;
    penalised.smoother.filter = plan.filter;
    return find_root(task, &penalised, lambda);
}
