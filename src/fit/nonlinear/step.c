#include "fit/nonlinear/step.h"

#include "numeric/pivoted_qr.h"
#include "numeric/short_dot.h"

#include <math.h>
#include <string.h>

/* Added to the unit diagonal of the normal equations, and far enough above their rounding errors to
 * keep the step of a redundant parameter small. A pivot near it is unreliable. */
#define RIDGE 1e-13
#define WEAK_PIVOT 1e-9
#define RADIUS_SLACK 0.25 /* the step need only roughly match the radius */

#define DAMPING_GROWTH 10   /* while the damping has no upper bracket */
#define DAMPING_SHRINK 1e-3 /* while it has no lower one (Moré 1978, section 5) */

enum { MAX_DAMPING_ITERATIONS = 12 }; /* MINPACK's lmpar has a like limit of 10 */

ms_status ms_trust_step_init(ms_trust_step *subproblem, ms_task *task, const ms_kernels *kernels,
                             size_t max_columns, ms_arena *arena)
{
    size_t size = max_columns + 1, padded = ms_round_up(size, MS_LANES);
    *subproblem = (ms_trust_step){.kernels = kernels};
    MS_ALLOC(task, arena, subproblem->free.items, 2 * size);
    MS_ALLOC(task, arena, subproblem->columns, size);
    MS_ALLOC(task, arena, subproblem->work, padded * (2 * size + 6) + size * size + MS_LANES);
    subproblem->moving.items = subproblem->free.items + size;
    subproblem->weights = subproblem->work + padded * 2 * size;
    subproblem->lowest = subproblem->weights + padded;
    subproblem->highest = subproblem->lowest + padded;
    subproblem->step = subproblem->highest + padded;
    subproblem->vector = subproblem->step + padded;
    subproblem->inverses = subproblem->vector + padded;
    subproblem->triangle = subproblem->inverses + padded;
    return MODSEL_OK;
}

double ms_linearisation_score(const ms_linearisation *model, size_t column)
{
    size_t size = model->parameters.count + 1;
    const double *residuals = model->reduced + (size - 1) * size;
    if (model->reduction == MS_NORMAL_EQUATIONS)
        return residuals[column];
    return ms_short_dot(column + 1, model->reduced + column * size, residuals);
}

/* Copies the residuals' column, less the effect of the steps that are fixed at a bound. */
static void remaining_residuals(const ms_trust_step *s, const ms_linearisation *model, double *out)
{
    size_t size = model->parameters.count + 1;
    memcpy(out, model->reduced + (size - 1) * size, size * sizeof *out);
    for (size_t j = 0; s->moving.count < s->free.count && j + 1 < size; j++)
        for (size_t i = 0; i < size; i++)
            out[i] -= s->step[j] * model->reduced[j * size + i];
}

/* This and factor_qr() leave the damped system as U' D U, with U's unit diagonal omitted: row k of
 * U starts at `work[k * stride]`, and ends with the right side after forward substitution. */
static void factor_normal_equations(ms_trust_step *s, const ms_linearisation *model, double damping,
                                    size_t stride)
{
    size_t size = model->parameters.count + 1, count = s->moving.count;
    const uint32_t *moving = s->moving.items;
    const double *rows = model->reduced;
    if (count + 1 < size) {
        rows = s->triangle;
        remaining_residuals(s, model, s->vector);
        for (size_t k = 0; k < count; k++) {
            double *row = s->triangle + k * (count + 1);
            for (size_t j = 0; j < count; j++)
                row[j] = model->reduced[moving[k] * size + moving[j]];
            row[count] = s->vector[moving[k]];
        }
    }
    for (size_t k = 0; k < count; k++)
        s->vector[k] = RIDGE + damping * s->weights[moving[k]] * s->weights[moving[k]];
    s->kernels->ldl_factor(count, rows, s->vector, RIDGE, s->work, s->inverses);
    for (size_t k = 0; k < count; k++) {
        if (s->inverses[k] < 1 / WEAK_PIVOT)
            continue;
        double step = s->work[k * stride + count];
        s->ill_conditioned = true;
        s->weak_gain += step * step / s->inverses[k];
    }
}

static void factor_qr(ms_trust_step *s, const ms_linearisation *model, double damping,
                      size_t stride)
{
    size_t size = model->parameters.count + 1, count = s->moving.count;
    size_t rows = ms_round_up(size + (damping > 0 ? count : 0), s->kernels->width);
    remaining_residuals(s, model, s->vector);
    memset(s->work, 0, (count + 1) * rows * sizeof *s->work);
    for (size_t k = 0; k <= count; k++) {
        s->columns[k] = s->work + k * rows;
        memcpy(s->columns[k], k < count ? model->reduced + s->moving.items[k] * size : s->vector,
               size * sizeof *s->work);
        if (k < count && damping > 0)
            s->columns[k][size + k] = sqrt(damping) * s->weights[s->moving.items[k]];
    }
    double *r = memset(s->triangle, 0, (count + 1) * (count + 1) * sizeof *r);
    s->kernels->qr_update(rows, count + 1, s->columns, r);
    for (size_t k = 0; k < count; k++) {
        double pivot = r[k * (count + 1) + k], inverse = pivot == 0 ? 0 : 1 / pivot;
        s->inverses[k] = inverse * inverse;
        for (size_t j = k + 1; j <= count; j++)
            s->work[k * stride + j] = r[j * (count + 1) + k] * inverse;
    }
}

static size_t stride_of(const ms_trust_step *s)
{
    return (s->moving.count + s->kernels->width) & ~(s->kernels->width - 1);
}

static void solve_damped(ms_trust_step *s, const ms_linearisation *model, double damping)
{
    size_t count = s->moving.count, stride = stride_of(s);
    for (size_t k = 0; k < count; k++)
        s->step[s->moving.items[k]] = 0;
    if (model->reduction == MS_NORMAL_EQUATIONS)
        factor_normal_equations(s, model, damping, stride);
    else
        factor_qr(s, model, damping, stride);
    double *rhs = s->work + count;
    for (size_t k = count; k-- > 0;) {
        double step = s->step[s->moving.items[k]] = rhs[k * stride];
        for (size_t i = k; i-- > 0;)
            rhs[i * stride] -= s->work[i * stride + k] * step;
    }
    double squares = 0;
    for (size_t k = 0; k < s->free.count; k++) {
        double scaled = s->step[s->free.items[k]] * s->weights[s->free.items[k]];
        squares += scaled * scaled;
    }
    s->length = sqrt(squares);
}

/* Newton's correction to the damping (Moré 1978, equation 5.4). */
static double damping_correction(ms_trust_step *s, double radius)
{
    size_t count = s->moving.count, stride = stride_of(s);
    double squares = 0, *rhs = s->work + count;
    for (size_t k = 0; k < count; k++) {
        double weight = s->weights[s->moving.items[k]];
        rhs[k * stride] = weight * (weight * s->step[s->moving.items[k]] / s->length);
    }
    for (size_t k = 0; k < count; k++) {
        double entry = rhs[k * stride];
        squares += entry * entry * s->inverses[k];
        for (size_t j = k + 1; j < count; j++)
            rhs[j * stride] -= s->work[k * stride + j] * entry;
    }
    return (s->length - radius) / (radius * squares);
}

/* Finds the damping whose step has length `radius`, by safeguarded Newton iteration. The last
 * damping is usually close, so zero is tried only if that was zero or the iteration points
 * there. */
static void fit_radius(ms_trust_step *s, const ms_linearisation *model, double radius)
{
    double damping = radius < INFINITY ? s->damping : 0, low = 0, high = INFINITY;
    bool tried_undamped = false;
    for (int round = 0; round < MAX_DAMPING_ITERATIONS; round++) {
        solve_damped(s, model, s->damping = damping);
        tried_undamped |= damping == 0;
        bool too_long = s->length > (1 + RADIUS_SLACK) * radius;
        if (!too_long && (damping == 0 || s->length >= (1 - RADIUS_SLACK) * radius))
            return;
        if (too_long)
            low = damping;
        else
            high = damping;
        damping += damping_correction(s, radius);
        if (!(damping > low && damping < high))
            damping = !tried_undamped && low == 0 ? 0
                      : high == INFINITY          ? DAMPING_GROWTH * low + RIDGE
                      : low > 0                   ? sqrt(low * high)
                                                  : DAMPING_SHRINK * high;
    }
}

/* Fixes the column that first meets its bound along the step, or returns false if none does. */
static bool fix_at_bound(ms_trust_step *s)
{
    size_t first = s->moving.count;
    double earliest = INFINITY, fixed_step = 0;
    for (size_t k = 0; k < s->moving.count; k++) {
        size_t j = s->moving.items[k];
        double bound = s->step[j] < 0 ? s->lowest[j] : s->highest[j];
        if (fabs(s->step[j]) > fabs(bound) && bound / s->step[j] < earliest) {
            earliest = bound / s->step[j];
            fixed_step = bound;
            first = k;
        }
    }
    if (first == s->moving.count)
        return false;
    s->step[s->moving.items[first]] = fixed_step;
    s->moving.items[first] = s->moving.items[--s->moving.count];
    return true;
}

static void predict_gain(ms_trust_step *s, const ms_linearisation *model)
{
    size_t count = model->parameters.count, size = count + 1;
    bool normal = model->reduction == MS_NORMAL_EQUATIONS;
    if (normal && !s->ill_conditioned && s->moving.count == s->free.count) {
        /* The step solves the damped equations, so no product with the matrix is needed. */
        s->slope = ms_short_dot(count, s->step, model->reduced + count * size);
        s->gain = s->slope + s->damping * s->length * s->length;
        return;
    }
    double *restrict image = memset(s->vector, 0, size * sizeof *s->vector);
    for (size_t j = 0; j < count; j++) {
        double step = s->step[j];
        for (size_t i = 0; i < size; i++)
            image[i] += step * model->reduced[j * size + i];
    }
    s->slope = normal ? image[count] : ms_short_dot(count, image, model->reduced + count * size);
    s->gain = 2 * s->slope - ms_short_dot(count, image, normal ? s->step : image);
}

void ms_trust_step_solve(ms_trust_step *subproblem, const ms_linearisation *model, double radius)
{
    memset(subproblem->step, 0, model->parameters.count * sizeof *subproblem->step);
    memcpy(subproblem->moving.items, subproblem->free.items,
           subproblem->free.count * sizeof *subproblem->free.items);
    subproblem->moving.count = subproblem->free.count;
    subproblem->ill_conditioned = false;
    subproblem->weak_gain = 0;
    fit_radius(subproblem, model, radius);
    while (fix_at_bound(subproblem))
        solve_damped(subproblem, model, subproblem->damping);
    predict_gain(subproblem, model);
}

size_t ms_trust_step_pivot(ms_trust_step *subproblem, const ms_linearisation *model,
                           double tolerance)
{
    size_t size = model->parameters.count + 1, count = subproblem->free.count;
    size_t rows = ms_round_up(size, subproblem->kernels->width);
    uint32_t *order = subproblem->free.items;
    memset(subproblem->work, 0, count * 2 * rows * sizeof *subproblem->work);
    for (size_t k = 0; k < count; k++)
        subproblem->columns[k] =
            memcpy(subproblem->work + k * 2 * rows, model->reduced + order[k] * size,
                   size * sizeof *subproblem->work);
    size_t rank =
        ms_pivoted_qr(rows, count, subproblem->columns, order, tolerance, subproblem->kernels->dot);
    for (size_t k = 0; k < count; k++)
        memcpy(subproblem->triangle + k * size, subproblem->columns[k] + rows,
               size * sizeof *subproblem->triangle);
    return rank;
}
