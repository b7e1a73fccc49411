/* McCullagh & Nelder (1989), section 2.5, with steps halved until the deviance falls. */
#include "fit/linear/solve.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_ITERATIONS = 500, MOST_HALVINGS = 40 };

/* A step's gain is the fall in deviance that it promises, in units of the dispersion. */
static const double NEAR_GAIN = 1e-6; /* from here on, rounding may hide the fall */
static const double SETTLED_GAIN = 1e-10;
static const double FINAL_GAIN = 1e-19;

/* Where the gain is spent and yet a row's linear predictor still moves this far, its mean being
 * this near an impossible one, the optimum lies at infinity. */
static const double DRIFT = 0.01;
static const double EDGE = 1e-7;

typedef struct point {
    double *coefficients;
    double *eta;
    double deviance;
} point;

typedef struct scoring {
    ms_task *task;
    const ms_linear_problem *problem;
    const ms_target *target;
    size_t rows;
    size_t columns;
    ms_design_qr *factor;
    bool *allowed;
    point now;
    point trial;
    double *step;
    double *room[2]; /* from the coefficients to their bounds */
    double *weights;
    double *residuals;
} scoring;

static bool is_at_edge(const ms_data *data, double y, double mean, double distance)
{
    bool extreme = y == 0 || (y == 1 && data->family == &ms_binomial);
    return extreme && !data->family->has_dispersion && fabs(y - mean) <= distance;
}

void ms_fisher_weights(const ms_target *target, const double *eta, double *weights,
                       double *residuals)
{
    const ms_data *data = target->data;
    double mean[MS_DESIGN_BLOCK], slope[MS_DESIGN_BLOCK], variance[MS_DESIGN_BLOCK];
    for (size_t first = 0, count; first < target->rows.count; first += count) {
        count = ms_rows_block(target->rows, first, MS_DESIGN_BLOCK).count;
        data->link->invert(count, eta + first, mean, slope);
        data->family->variance(count, mean, variance);
        for (size_t i = 0, row = first; i < count; i++, row++) {
            double weight = slope[i] * (slope[i] / variance[i]);
            /* A link holds such a mean off the edge, which would give it a pull that it lacks. */
            bool spent = weight < EDGE && is_at_edge(data, target->y[row], mean[i], DBL_EPSILON);
            bool counts = weight > 0 && isfinite(weight) && !spent;
            weights[row] = counts ? weight * (target->weights ? target->weights[row] : 1) : 0;
            if (residuals)
                residuals[row] = counts ? (target->y[row] - mean[i]) / slope[i] : 0;
        }
    }
}

double ms_deviance_at(const ms_target *target, const double *eta)
{
    double mean[MS_DESIGN_BLOCK], sum = 0;
    for (size_t first = 0, count; first < target->rows.count; first += count) {
        count = ms_rows_block(target->rows, first, MS_DESIGN_BLOCK).count;
        const ms_data *data = target->data;
        const double *y = target->y + first,
                     *weights = target->weights ? target->weights + first : NULL;
        data->link->invert(count, eta + first, mean, NULL);
        sum += data->family->deviance(count, y, mean, weights, NULL) +
               ms_tail_deviance(data->family, data->link, count, y, eta + first, weights, NULL);
    }
    return sum;
}

/* Brings the trial within the bounds, and finds its linear predictor and deviance. */
static ms_status evaluate_trial(scoring *s)
{
    const ms_linear_problem *problem = s->problem;
    double *coefficients = s->trial.coefficients;
    for (size_t j = 0; problem->lower && j < s->columns; j++)
        if (s->allowed[j])
            coefficients[j] = fmin(fmax(coefficients[j], problem->lower[j]), problem->upper[j]);
    for (size_t i = 0; i < s->rows; i++)
        s->trial.eta[i] = s->target->offset ? s->target->offset[i] : 0;
    MS_TRY(ms_design_add(s->task, problem->design, coefficients, s->trial.eta));
    s->trial.deviance = ms_deviance_at(s->target, s->trial.eta);
    return MODSEL_OK;
}

static void take_trial(scoring *s)
{
    point old = s->now;
    s->now = s->trial;
    s->trial = old;
}

/* Linear predictors that the first coefficients may be made to resemble, in the order tried. */
typedef enum {
    GUESS_GIVEN,
    GUESS_RESPONSE,
    GUESS_MEAN,
    GUESS_MEAN_DESPITE_OFFSET,
    GUESS_COUNT
} guess;

static double softened(const ms_data *data, double y, double weight)
{
    if (data->family == &ms_binomial)
        return (weight * y + 0.5) / (weight + 1);
    return data->family == &ms_poisson ? y + 0.1 : y;
}

static void make_guess(const scoring *s, guess kind, double *wanted)
{
    const ms_target *target = s->target;
    const ms_data *data = target->data;
    if (kind == GUESS_GIVEN) {
        for (size_t i = 0; i < s->rows; i++)
            wanted[i] = s->problem->start[i] - (target->offset ? target->offset[i] : 0);
        return;
    }
    double total = 0, sum = 0, lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < s->rows; i++) {
        double weight = target->weights ? target->weights[i] : 1;
        total += weight;
        sum += weight * target->y[i];
        lowest = fmin(lowest, target->offset ? target->offset[i] : 0);
        highest = fmax(highest, target->offset ? target->offset[i] : 0);
    }
    double typical = data->link->apply(softened(data, sum / total, total));
    typical = isfinite(typical) ? typical : 0;
    for (size_t i = 0; i < s->rows; i++) {
        double own = NAN, offset = target->offset ? target->offset[i] : 0;
        if (kind == GUESS_RESPONSE)
            own = data->link->apply(
                softened(data, target->y[i], target->weights ? target->weights[i] : 1));
        if (kind == GUESS_MEAN_DESPITE_OFFSET) /* all on the side of 0 where the mean is */
            offset = typical > 0 ? lowest : highest;
        wanted[i] = (isfinite(own) ? own : typical) - offset;
    }
}

/* The first factorisation, at the prior weights, also settles which columns are kept. */
static ms_status try_guess(scoring *s, guess kind, ms_design_qr *factor)
{
    make_guess(s, kind, s->residuals);
    MS_TRY(ms_design_reduce(s->task, s->problem->design, s->target->weights, s->residuals, factor));
    MS_TRY(ms_qr_factor(s->task, &factor->qr, s->problem->inflations, NULL));
    for (size_t k = 0; k < factor->qr.rank; k++)
        s->allowed[factor->qr.kept[k]] = true;
    ms_qr_solve(&factor->qr, s->trial.coefficients);
    MS_TRY(evaluate_trial(s));
    if (s->trial.deviance < s->now.deviance)
        take_trial(s);
    return MODSEL_OK;
}

static ms_status find_start(scoring *s, ms_design_qr *factor)
{
    const ms_data *data = s->target->data;
    /* With a canonical link any possible start leads to the one optimum. */
    bool any_will_do = data->link == data->family->canonical_link;
    s->now.deviance = INFINITY;
    for (guess kind = s->problem->start ? GUESS_GIVEN : GUESS_RESPONSE; kind < GUESS_COUNT;
         kind++) {
        MS_TRY(try_guess(s, kind, factor));
        if (isfinite(s->now.deviance) && (any_will_do || kind != GUESS_RESPONSE))
            break;
    }
    return MODSEL_OK;
}

/* Near a barrier the likelihood bends far more than is expected, and Fisher's steps overshoot. */
static void stiffen(const scoring *s)
{
    const ms_data *data = s->target->data;
    for (size_t i = 0; i < s->rows; i++) {
        double y = s->target->y[i], mean;
        data->link->invert(1, &s->now.eta[i], &mean, NULL);
        double observed_to_expected = data->family == &ms_binomial
                                          ? y * (1 - mean) / mean + (1 - y) * mean / (1 - mean)
                                          : y / mean;
        s->weights[i] *= fmax(observed_to_expected, 1);
        s->residuals[i] /= fmax(observed_to_expected, 1);
    }
}

static ms_status find_step(scoring *s, double *gain)
{
    ms_qr *qr = &s->factor->qr;
    ms_fisher_weights(s->target, s->now.eta, s->weights, s->residuals);
    if (s->problem->barrier)
        stiffen(s);
    MS_TRY(ms_design_reduce(s->task, s->problem->design, s->weights, s->residuals, s->factor));
    MS_TRY(ms_qr_factor(s->task, qr, NULL, s->allowed));
    if (!s->problem->lower) {
        ms_qr_solve(qr, s->step);
        *gain = ms_dot(qr->rank, qr->projected, qr->projected);
        return MODSEL_OK;
    }
    for (size_t j = 0; j < s->columns; j++) {
        s->room[0][j] = s->problem->lower[j] - s->now.coefficients[j];
        s->room[1][j] = s->problem->upper[j] - s->now.coefficients[j];
    }
    MS_TRY(ms_bounded_solve(s->task, qr, s->room[0], s->room[1], s->step));
    *gain = 0;
    for (size_t row = 0; row < qr->rank; row++) {
        double moved = 0;
        for (size_t k = row; k < qr->rank; k++)
            moved += ms_matrix_column(qr->r, k)[row] * s->step[qr->kept[k]];
        *gain += moved * moved;
    }
    return MODSEL_OK;
}

/* Leaves in the trial the longest step that is below `ceiling` by its share of `fall`, if any is.
 */
static ms_status search_line(scoring *s, double ceiling, double fall, bool *found)
{
    *found = false;
    for (int halvings = 0; halvings < MOST_HALVINGS && !*found; halvings++) {
        for (size_t j = 0; j < s->columns; j++)
            s->trial.coefficients[j] = s->now.coefficients[j] + ldexp(s->step[j], -halvings);
        MS_TRY(evaluate_trial(s));
        *found = s->trial.deviance <= ceiling - ldexp(fall, -halvings);
    }
    return MODSEL_OK;
}

/* Whether some row's mean is at the edge, with its linear predictor `drift` or more from the
 * trial's. */
static bool reaches_edge(const scoring *s, double drift)
{
    const ms_data *data = s->target->data;
    for (size_t i = 0; i < s->rows && !data->family->has_dispersion; i++) {
        if (fabs(s->trial.eta[i] - s->now.eta[i]) < drift)
            continue;
        double mean;
        data->link->invert(1, &s->now.eta[i], &mean, NULL);
        if (is_at_edge(data, s->target->y[i], mean, EDGE))
            return true;
    }
    return false;
}

/* What gains are measured in: the dispersion, but no less than the deviance's rounding error. */
static double gain_unit(const scoring *s)
{
    double size = 0;
    bool dispersed = s->target->data->family->has_dispersion;
    for (size_t i = 0; i < s->rows; i++) {
        double y = s->target->y[i];
        size += (s->target->weights ? s->target->weights[i] : 1) * (dispersed ? y * y : y + 1);
    }
    if (dispersed)
        return s->now.deviance / (double)s->rows + 1e-18 * size + DBL_MIN;
    return fmax(1, DBL_EPSILON * size / NEAR_GAIN);
}

static ms_status iterate(scoring *s, ms_linear_solution *solution)
{
    const ms_data *data = s->target->data;
    bool quadratic = data->link == data->family->canonical_link;
    double previous_gain = INFINITY;
    while (!solution->converged && solution->iterations++ < MOST_ITERATIONS) {
        double gain, unit = gain_unit(s);
        bool found;
        MS_TRY(find_step(s, &gain));
        gain /= unit;
        /* Fisher's steps overshoot where the link is not canonical, so trust them only at the end.
         */
        double slack = gain > NEAR_GAIN ? 0
                       : quadratic      ? NEAR_GAIN * unit
                                        : 1e-14 * s->now.deviance;
        /* A probit's confident miss bends the likelihood far more than is expected, and steps that
         * barely gain would swing across the optimum for ever (Armijo 1966). */
        double fall = data->link == &ms_link_probit && gain > NEAR_GAIN ? gain * unit / 4 : 0;
        MS_TRY(search_line(s, s->now.deviance + slack, fall, &found));
        if (!found) {
            solution->converged = gain <= NEAR_GAIN;
            break;
        }
        take_trial(s);
        if (gain <= SETTLED_GAIN) {
            solution->separated = s->factor->qr.rank < solution->qr->rank ? reaches_edge(s, 0)
                                                                          : reaches_edge(s, DRIFT);
            solution->converged =
                solution->separated || gain <= FINAL_GAIN || (quadratic && !s->problem->precise);
        }
        solution->converged |= gain <= SETTLED_GAIN && gain >= previous_gain;
        previous_gain = gain;
        MS_TRY(ms_task_poll(s->task));
    }
    solution->converged |= previous_gain <= NEAR_GAIN;
    bool has_edge = isfinite(data->link->apply(0)) ||
                    (data->family == &ms_binomial && isfinite(data->link->apply(1)));
    solution->on_boundary = has_edge && !solution->separated && reaches_edge(s, 0);
    return MODSEL_OK;
}

static ms_status allocate(scoring *s, ms_arena *arena)
{
    double **by_row[] = {&s->now.eta, &s->trial.eta, &s->weights, &s->residuals};
    double **by_column[] = {&s->now.coefficients, &s->trial.coefficients, &s->step, &s->room[0],
                            &s->room[1]};
    for (size_t i = 0; i < MS_COUNT_OF(by_row); i++)
        MS_ALLOC(s->task, arena, *by_row[i], s->rows);
    for (size_t i = 0; i < MS_COUNT_OF(by_column); i++)
        MS_ALLOC(s->task, arena, *by_column[i], s->columns);
    MS_ALLOC(s->task, arena, s->allowed, s->columns);
    MS_ALLOC(s->task, arena, s->factor, 1);
    return ms_design_qr_new(s->task, s->problem->design, arena, s->factor);
}

ms_status ms_fisher_scoring(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                            ms_linear_solution *solution)
{
    scoring s = {.task = task,
                 .problem = problem,
                 .target = problem->target,
                 .rows = problem->design->row_count,
                 .columns = problem->design->column_count};
    ms_design_qr *first;
    MS_TRY(allocate(&s, arena));
    MS_ALLOC(task, arena, first, 1);
    MS_TRY(ms_design_qr_new(task, problem->design, arena, first));
    *solution = (ms_linear_solution){.qr = &first->qr, .information = &s.factor->qr};
    MS_TRY(find_start(&s, first));
    if (!isfinite(s.now.deviance)) {
        solution->failure = "no coefficients were found that give every row a possible mean; try "
                            "another --link, or give starts with `where`";
        return MODSEL_OK;
    }
    MS_TRY(iterate(&s, solution));
    solution->deviance = fmax(s.now.deviance, 0);
    solution->eta = s.now.eta;
    MS_ALLOC(task, arena, solution->coefficients, s.columns);
    for (size_t j = 0; j < s.columns; j++)
        solution->coefficients[j] = s.now.coefficients[j];
    return MODSEL_OK;
}
