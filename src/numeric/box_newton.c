#include "numeric/box_newton.h"

#include "numeric/step_halving.h"

#include <string.h>

enum { MAX_ITERATIONS = 500, MAX_RESCALINGS = 8 };

/* A difference step is this many standard errors, which balances truncation against rounding. It
 * is tried again if it was wrong by more than STEP_SLACK, and changes by at most MAX_RESCALING. */
static const double STEP_IN_ERRORS = 5e-3, STEP_SLACK = 8, MAX_RESCALING = 100;
/* The first and the longest difference step, relative to the parameter. */
static const double FIRST_STEP = 1e-3, LONGEST_STEP = 0.1;
/* In units of the difference steps, a curvature below this is rounding error. */
static const double MIN_CURVATURE = 1e-12;
/* An iteration that lowers nll by less than this is the last. */
static const double NLL_TOLERANCE = 1e-9;

typedef struct newton {
    ms_task *task;
    const ms_box_problem *problem;
    double *values, nll;
    /* Each parameter is probed at the offsets `steps` and `ratios` times that: -1, or 2 near a
     * bound. The derivatives are in units of the steps. */
    double *steps, *ratios, *first, *second;
    double *gradient;
    ms_matrix hessian;
    double *trial, *direction, *eigenvalues;
    size_t *free;
} newton;

static double clamped(const ms_box_problem *problem, size_t j, double value)
{
    value = problem->lower ? fmax(value, problem->lower[j]) : value;
    return problem->upper ? fmin(value, problem->upper[j]) : value;
}

static ms_status evaluate_trial(const newton *s, double *nll)
{
    for (size_t j = 0; j < s->problem->count; j++)
        s->trial[j] = clamped(s->problem, j, s->trial[j]);
    MS_TRY(s->problem->nll(s->task, s->problem->state, s->trial, nll));
    if (!isfinite(*nll))
        *nll = INFINITY;
    return MODSEL_OK;
}

/* Gives the rise in nll where parameter j moves by `a` steps, and parameter k by `b`. */
static ms_status probe(const newton *s, size_t j, double a, size_t k, double b, double *rise)
{
    memcpy(s->trial, s->values, s->problem->count * sizeof *s->trial);
    s->trial[j] += a * s->steps[j];
    s->trial[k] += b * s->steps[k];
    MS_TRY(evaluate_trial(s, rise));
    *rise -= s->nll;
    return MODSEL_OK;
}

static void place_probes(const newton *s, size_t j, double length)
{
    const double value = s->values[j];
    const double above = clamped(s->problem, j, value + 2 * length) - value;
    const double below = value - clamped(s->problem, j, value - 2 * length);
    const bool central = fmin(above, below) >= length;
    s->ratios[j] = central ? -1 : 2;
    s->steps[j] = central ? length : above >= below ? above / 2 : -below / 2;
}

static ms_status differentiate_along(const newton *s, size_t j)
{
    const double longest = LONGEST_STEP * fmax(fabs(s->values[j]), 1);
    double length = fabs(s->steps[j]), curvature = 0;
    for (int tries = 0; tries < MAX_RESCALINGS; tries++) {
        place_probes(s, j, length);
        const double ratio = s->ratios[j];
        MS_TRY(probe(s, j, 1, j, 0, &s->first[j]));
        MS_TRY(probe(s, j, ratio, j, 0, &s->second[j]));
        curvature = 2 * (s->second[j] - ratio * s->first[j]) / (ratio * (ratio - 1));
        double factor = isfinite(curvature) ? STEP_IN_ERRORS / sqrt(fabs(curvature)) : 0;
        factor = fmin(fmax(factor, 1 / MAX_RESCALING), fmin(MAX_RESCALING, longest / length));
        if (factor < STEP_SLACK && factor > 1 / STEP_SLACK)
            break;
        length *= factor;
    }
    s->gradient[j] = isfinite(curvature) ? s->first[j] - curvature / 2 : 0;
    ms_matrix_column(s->hessian, j)[j] = isfinite(curvature) ? curvature : 0;
    return MODSEL_OK;
}

static ms_status differentiate(const newton *s)
{
    for (size_t j = 0; j < s->problem->count; j++) {
        MS_TRY(differentiate_along(s, j));
        for (size_t k = 0; k < j; k++) {
            double first, second;
            MS_TRY(probe(s, j, 1, k, 1, &first));
            MS_TRY(probe(s, j, s->ratios[j], k, s->ratios[k], &second));
            first -= s->first[j] + s->first[k];
            second -= s->second[j] + s->second[k];
            const double mixed = (first + second / (s->ratios[j] * s->ratios[k])) / 2;
            ms_matrix_column(s->hessian, j)[k] = isfinite(mixed) ? mixed : 0;
        }
    }
    ms_matrix_mirror(s->hessian);
    return ms_task_poll(s->task);
}

/* Newton's step in the parameters that no bound holds, with the eigenvalues made positive. It goes
 * at least one standard error along a direction of negative curvature, so as to leave a saddle. */
static ms_status find_direction(const newton *s)
{
    size_t count = 0;
    for (size_t j = 0; j < s->problem->count; j++) {
        s->direction[j] = 0;
        if (!ms_box_is_at_bound(s->problem, s->values, j) || s->first[j] < 0)
            s->free[count++] = j;
    }
    if (count == 0)
        return MODSEL_OK;
    const ms_matrix vectors = ms_matrix_part(s->hessian, 0, count, 0, count);
    for (size_t j = 0; j < count; j++)
        for (size_t k = 0; k <= j; k++)
            ms_matrix_column(vectors, j)[k] = ms_matrix_column(s->hessian, s->free[j])[s->free[k]];
    MS_TRY(ms_matrix_eigen(s->task, vectors, s->eigenvalues));
    for (size_t k = 0; k < count; k++) {
        const double *vector = ms_matrix_column(vectors, k);
        const double curvature = fmax(fabs(s->eigenvalues[k]), MIN_CURVATURE);
        double slope = 0;
        for (size_t j = 0; j < count; j++)
            slope += vector[j] * s->gradient[s->free[j]];
        double length = fabs(slope) / curvature;
        if (s->eigenvalues[k] < -MIN_CURVATURE)
            length = fmax(length, 1 / sqrt(curvature));
        for (size_t j = 0; j < count; j++)
            s->direction[s->free[j]] -= copysign(length, slope) * vector[j] * s->steps[s->free[j]];
    }
    return MODSEL_OK;
}

/* Halves the step until nll falls, or until it is shorter than the difference steps. */
static ms_status search_line(newton *s)
{
    const size_t count = s->problem->count;
    double length = 0;
    for (size_t j = 0; j < count; j++)
        length = fmax(length, fabs(s->direction[j] / s->steps[j]));
    for (int halvings = 0; ms_halved_step(halvings, count, s->values, s->direction, s->trial);
         halvings++) {
        double nll;
        MS_TRY(evaluate_trial(s, &nll));
        if (nll < s->nll) {
            memcpy(s->values, s->trial, count * sizeof *s->values);
            s->nll = nll;
            break;
        }
        if (!(ldexp(length, -halvings) > 1))
            break;
    }
    return MODSEL_OK;
}

/* Where a bound spoils Newton's direction, a step in one parameter may still lower nll. */
static ms_status search_axes(newton *s)
{
    const double before = s->nll;
    for (size_t j = 0; j < s->problem->count && s->nll == before; j++) {
        if (!(fmin(s->first[j], s->second[j]) < -NLL_TOLERANCE))
            continue;
        memset(s->direction, 0, s->problem->count * sizeof *s->direction);
        const double sign = s->first[j] < s->second[j] ? 1 : s->ratios[j];
        s->direction[j] = sign * s->steps[j] / STEP_IN_ERRORS;
        MS_TRY(search_line(s));
    }
    return MODSEL_OK;
}

static ms_status begin(newton *s, const double *values, ms_arena *arena)
{
    const size_t count = s->problem->count;
    double **arrays[] = {&s->values,   &s->steps, &s->ratios,    &s->first,      &s->second,
                         &s->gradient, &s->trial, &s->direction, &s->eigenvalues};
    for (size_t a = 0; a < MS_COUNT_OF(arrays); a++)
        MS_ALLOC(s->task, arena, *arrays[a], count);
    MS_ALLOC(s->task, arena, s->free, count);
    MS_TRY(ms_matrix_new(s->task, arena, count, count, &s->hessian));
    for (size_t j = 0; j < count; j++) {
        s->trial[j] = s->values[j] = clamped(s->problem, j, values[j]);
        s->steps[j] = FIRST_STEP * (s->values[j] == 0 ? 1 : s->values[j]);
    }
    return evaluate_trial(s, &s->nll);
}

ms_status ms_box_minimise(ms_task *task, const ms_box_problem *problem, double *values, double *nll,
                          bool *converged)
{
    MS_SCRATCH(scratch);
    newton s = {.task = task, .problem = problem};
    MS_TRY(begin(&s, values, &scratch));
    *converged = false;
    for (int iteration = 0; iteration < MAX_ITERATIONS && s.nll < INFINITY && !*converged;
         iteration++) {
        const double before = s.nll;
        MS_TRY(differentiate(&s));
        MS_TRY(find_direction(&s));
        MS_TRY(search_line(&s));
        if (s.nll == before)
            MS_TRY(search_axes(&s));
        *converged = before - s.nll < NLL_TOLERANCE;
    }
    memcpy(values, s.values, problem->count * sizeof *values);
    *nll = s.nll;
    return MODSEL_OK;
}

ms_status ms_box_hessian(ms_task *task, const ms_box_problem *problem, const double *values,
                         ms_matrix hessian, double *steps)
{
    MS_SCRATCH(scratch);
    newton s = {.task = task, .problem = problem};
    MS_TRY(begin(&s, values, &scratch));
    MS_TRY(differentiate(&s));
    for (size_t j = 0; j < problem->count; j++) {
        steps[j] = s.steps[j];
        for (size_t k = 0; k < problem->count; k++)
            ms_matrix_column(hessian, j)[k] =
                ms_matrix_column(s.hessian, j)[k] / s.steps[j] / s.steps[k];
    }
    return MODSEL_OK;
}
