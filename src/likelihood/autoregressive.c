/* Stationary autoregressive errors of order 1 or 2. V is their correlation matrix, and the working
 * parameters are the inverse hyperbolic tangents of the partial autocorrelations, so that every
 * value is stationary (Jones 1980). The Kalman filter gives the exact likelihood across gaps. */
#include "likelihood/errors.h"

#include "numeric/sort.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_ORDER = 2 };

/* At this bound a partial autocorrelation is within 1e-10 of 1. */
#define MAX_WORKING_VALUE 12
/* A start nearer than this to a unit root would lie where the likelihood is flat. */
static const double MAX_START = 0.99;

typedef struct observation {
    double group, step;
    size_t position; /* among the rows */
} observation;

typedef struct series {
    size_t order, count;
    observation *in_order; /* by group, and then by time */
} series;

/* Over some steps the state (e[t], e[t - 1]) is multiplied by `a`, and gains the covariance `q`. */
typedef struct transition {
    double a[2][2], q[2][2];
} transition;

/* The filter's update at one row. Its state is the last error, which is known, and the estimate of
 * the one a step before that, which has the variance `uncertainty`. */
typedef struct update {
    transition over_gap;
    double gain, deviation, log_variance, uncertainty;
} update;

static int compare_observations(const void *first, const void *second)
{
    const observation *a = first, *b = second;
    return a->group != b->group ? MS_COMPARE(a->group, b->group)
           : a->step != b->step ? MS_COMPARE(a->step, b->step)
                                : MS_COMPARE(a->position, b->position);
}

/* Returns the steps since the last row of the same series, or infinity for its first. */
static double gap_before(const series *s, size_t i)
{
    const observation *at = &s->in_order[i];
    return i > 0 && at[-1].group == at->group ? at->step - at[-1].step : INFINITY;
}

static ms_status order_rows(ms_task *task, const ms_errors *errors, const ms_data *data,
                            ms_rows rows, ms_arena *arena, series *s)
{
    *s = (series){errors->count, .count = rows.count};
    MS_ALLOC(task, arena, s->in_order, rows.count);
    bool sorted = true;
    for (size_t i = 0; i < rows.count; i++) {
        const size_t row = ms_rows_at(rows, i);
        s->in_order[i] = (observation){
            data->groups ? data->groups[row] : 0,
            data->steps ? data->steps[row] : (double)ms_table_row_number(data->table, row), i};
        sorted &= i == 0 || compare_observations(&s->in_order[i - 1], &s->in_order[i]) < 0;
    }
    if (!sorted)
        qsort(s->in_order, rows.count, sizeof *s->in_order, compare_observations);
    return MODSEL_OK;
}

static ms_status prepare(ms_task *task, const ms_errors *errors, const ms_target *target,
                         ms_arena *arena, void **state, const char **failure)
{
    const ms_table *table = target->data->table;
    series *s;
    size_t followers = 0;
    MS_ALLOC(task, arena, s, 1);
    MS_TRY(order_rows(task, errors, target->data, target->rows, arena, s));
    *state = s;
    for (size_t i = 1; i < s->count; i++) {
        followers += isfinite(gap_before(s, i));
        if (gap_before(s, i) > 0)
            continue;
        MS_NEED(
            task,
            *failure = ms_arena_printf(
                arena,
                "rows %zu and %zu have the same time, and %s needs one row at each; if the "
                "table holds several series, name their column in --group",
                ms_table_row_number(table, ms_rows_at(target->rows, s->in_order[i - 1].position)),
                ms_table_row_number(table, ms_rows_at(target->rows, s->in_order[i].position)),
                errors->text));
        return MODSEL_OK;
    }
    if (followers < s->order)
        *failure = "too few rows follow another of their group to estimate an autocorrelation";
    return MODSEL_OK;
}

/* Starts from the correlation of successive residuals, taken as that at their mean gap. */
static ms_status start(ms_task *task, void *state, const double *residuals, const double *means,
                       size_t attempt, double *values)
{
    (void)task, (void)means, (void)attempt;
    const series *s = state;
    double products = 0, squares = 0, log_gaps = 0, pairs = 0;
    for (size_t i = 1; i < s->count; i++) {
        if (isinf(gap_before(s, i)))
            continue;
        const double a = residuals[s->in_order[i - 1].position];
        const double b = residuals[s->in_order[i].position];
        products += a * b;
        squares += (a * a + b * b) / 2;
        log_gaps += log(gap_before(s, i));
        pairs++;
    }
    const double correlation = squares > 0 ? fmin(fabs(products) / squares, MAX_START) : 0;
    values[0] = atanh(copysign(pow(correlation, exp(-log_gaps / pairs)), products));
    for (size_t j = 1; j < s->order; j++)
        values[j] = 0;
    return MODSEL_OK;
}

/* 1 - tanh(value)^2, without its cancellation. */
static double complement(double value)
{
    return 1 / (cosh(value) * cosh(value));
}

/* The Durbin-Levinson recursion gives the coefficients and the innovations' variance. */
static transition one_step(size_t order, const double *values)
{
    const double second = order > 1 ? values[1] : 0;
    return (transition){{{tanh(values[0]) * (1 - tanh(second)), tanh(second)}, {1, 0}},
                        {{complement(values[0]) * complement(second), 0}, {0, 0}}};
}

static transition followed_by(const transition *first, const transition *second)
{
    transition both = {{{0}}, {{0}}};
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) {
            both.q[i][j] = second->q[i][j];
            for (int k = 0; k < 2; k++) {
                both.a[i][j] += second->a[i][k] * first->a[k][j];
                for (int l = 0; l < 2; l++)
                    both.q[i][j] += second->a[i][k] * first->q[k][l] * second->a[j][l];
            }
        }
    return both;
}

/* Repeated squaring takes a time that is logarithmic in the gap. */
static transition over_steps(transition step, double gap)
{
    transition total = {{{1, 0}, {0, 1}}, {{0}}};
    for (uint64_t left = (uint64_t)gap; left > 0; left /= 2) {
        if (left % 2)
            total = followed_by(&total, &step);
        step = followed_by(&step, &step);
    }
    return total;
}

static void advance(const series *s, const double *values, size_t i, update *u)
{
    const double gap = gap_before(s, i);
    /* Among consecutive rows the update soon stops changing. */
    if (gap == 1 && gap_before(s, i - 1) == 1 && gap_before(s, i - 2) == 1)
        return;
    if (isinf(gap)) {
        *u =
            (update){.gain = tanh(values[0]), .deviation = 1, .uncertainty = complement(values[0])};
        return;
    }
    const transition step = one_step(s->order, values), t = gap == 1 ? step : over_steps(step, gap);
    const double variance = t.q[0][0] + u->uncertainty * t.a[0][1] * t.a[0][1];
    const double covariance = t.q[0][1] + u->uncertainty * t.a[0][1] * t.a[1][1];
    const double earlier = t.q[1][1] + u->uncertainty * t.a[1][1] * t.a[1][1];
    *u = (update){t, covariance / variance, sqrt(variance), log(variance),
                  fmax(earlier - covariance * covariance / variance, 0)};
}

/* Replaces errors by their standardised innovations or, if `inverse`, the reverse. */
static ms_status filter(ms_task *task, const series *s, const double *values, bool inverse,
                        ms_matrix columns, double *log_determinant)
{
    MS_SCRATCH(scratch);
    double *states;
    long double sum = 0;
    update u = {.gain = 0};
    MS_ALLOC(task, &scratch, states, 2 * columns.columns);
    for (size_t i = 0; i < s->count; i++) {
        advance(s, values, i, &u);
        sum += u.log_variance;
        const transition *t = &u.over_gap;
        for (size_t j = 0; j < columns.columns; j++) {
            double *cell = ms_matrix_column(columns, j) + s->in_order[i].position;
            double *state = states + 2 * j;
            const double expected = t->a[0][0] * state[0] + t->a[0][1] * state[1];
            const double innovation = inverse ? *cell * u.deviation : *cell - expected;
            state[1] = t->a[1][0] * state[0] + t->a[1][1] * state[1] + u.gain * innovation;
            state[0] = inverse ? expected + innovation : *cell;
            *cell = inverse ? state[0] : innovation / u.deviation;
        }
    }
    *log_determinant = (double)sum;
    return MODSEL_OK;
}

static ms_status whiten(ms_task *task, void *state, const double *values, const double *means,
                        ms_matrix columns, double *log_determinant)
{
    (void)means;
    return filter(task, state, values, false, columns, log_determinant);
}

static void report(const ms_errors *errors, const double *values, double dispersion,
                   double *reported)
{
    const transition step = one_step(errors->count, values);
    reported[0] = sqrt(dispersion);
    for (size_t j = 0; j < errors->count; j++)
        reported[1 + j] = step.a[0][j];
}

static bool from_reported(const ms_errors *errors, const double *reported, double *values)
{
    const double second = errors->count > 1 ? reported[2] : 0;
    values[0] = atanh(reported[1] / (1 - second));
    if (errors->count > 1)
        values[1] = atanh(second);
    return isfinite(values[0]) && fabs(second) < 1;
}

static ms_status variances(ms_task *task, const ms_errors *errors, const double *values,
                           const ms_error_rows *at, double *diagonal)
{
    (void)task, (void)errors, (void)values;
    for (size_t i = 0; i < at->rows.count; i++)
        diagonal[i] = 1;
    return MODSEL_OK;
}

static ms_status draw(ms_task *task, const ms_errors *errors, const double *values,
                      const ms_error_rows *at, ms_random *random, double *draws)
{
    MS_SCRATCH(scratch);
    const size_t count = at->rows.count;
    series s;
    double log_determinant;
    MS_TRY(order_rows(task, errors, at->data, at->rows, &scratch, &s));
    for (size_t i = 0; i < count; i++)
        draws[i] = ms_random_normal(random);
    return filter(task, &s, values, true, (ms_matrix){draws, count, 1, count}, &log_determinant);
}

const ms_errors *ms_autoregressive_errors(size_t order)
{
    static const ms_error_structure structure = {.name = "ar",
                                                 .prepare = prepare,
                                                 .start = start,
                                                 .whiten = whiten,
                                                 .report = report,
                                                 .from_reported = from_reported,
                                                 .variances = variances,
                                                 .draw = draw};
    static const double lower[] = {-MAX_WORKING_VALUE, -MAX_WORKING_VALUE};
    static const double upper[] = {MAX_WORKING_VALUE, MAX_WORKING_VALUE};
    static const char *const names[] = {"sigma", "ar1", "ar2"};
    static const ms_errors of_order[MAX_ORDER] = {
        {&structure, "ar=1", 1, lower, upper, .reported_count = 2, .names = names},
        {&structure, "ar=2", 2, lower, upper, .reported_count = 3, .names = names}};
    return order >= 1 && order <= MAX_ORDER ? &of_order[order - 1] : NULL;
}
