/* Chooses which of several equivalent optima to report. They differ by a relabelling, a sign or a
 * whole period. */
#include "fit/nonlinear/state.h"

#include <math.h>
#include <string.h>

#define TIED_LENGTH 1e-2         /* description lengths this close do not decide */
#define SAME_POINT_DISTANCE 1e-3 /* closer points are one optimum, found twice */
#define ROUNDING_RATIO 1e-12     /* the relative rise in deviance that rounding can explain */

/* Returns the Canberra distance, over the entries of `b` that are not NaN. */
static double distance(size_t count, const double *a, const double *b)
{
    double sum = 0;
    for (size_t j = 0; j < count; j++)
        if (!isnan(b[j]) && a[j] != b[j])
            sum += fabs(a[j] - b[j]) / (fabs(a[j]) + fabs(b[j]));
    return sum;
}

/* A negative width or rate is less conventional than a negative coefficient, so it counts twice. */
static size_t sign_penalty(const ms_shape *shape, const double *values)
{
    size_t sum = 0;
    for (size_t j = 0; j < shape->parameter_count; j++)
        sum += values[j] < 0 ? 2 - shape->roles[j].linear : 0;
    return sum;
}

ms_status ms_solver_prefers(ms_solver *solver, ms_fitter *fitter, const double *hint,
                            const double *a, const double *b, bool *prefers)
{
    size_t count = solver->count;
    *prefers = false;
    if (distance(count, a, b) < SAME_POINT_DISTANCE)
        return MODSEL_OK;
    double a_data, a_values, b_data, b_values;
    MS_TRY(ms_solver_length_on(solver, fitter, a, &a_data, &a_values));
    MS_TRY(ms_solver_length_on(solver, fitter, b, &b_data, &b_values));
    double saved = (b_data + b_values) - (a_data + a_values);
    if (fabs(saved) > TIED_LENGTH)
        *prefers = saved > 0;
    else if (hint)
        *prefers = distance(count, a, hint) < distance(count, b, hint);
    else
        *prefers = sign_penalty(&solver->shape, a) < sign_penalty(&solver->shape, b);
    return MODSEL_OK;
}

/* Moves to `candidate` if it fits as well, perhaps after a linear refit, and is preferred. */
static ms_status try_equivalent(ms_solver *s, double *candidate, ms_point *point)
{
    for (size_t j = 0; j < s->count; j++)
        if (!(candidate[j] >= s->lower[j] && candidate[j] <= s->upper[j]))
            return MODSEL_OK;
    double deviance = ms_objective_deviance(&s->whole.objective, candidate);
    if (deviance < INFINITY && !ms_optima_tie(&s->whole, deviance, point->deviance)) {
        ms_fitter_solve_linear(&s->whole, candidate);
        deviance = ms_fitter_project(&s->whole, candidate);
        if (ms_optima_tie(&s->whole, deviance, point->deviance))
            deviance = ms_objective_deviance(&s->whole.objective, candidate);
    }
    bool prefers = false;
    double rounding = ms_objective_rounding(&s->whole.objective, point->deviance);
    if (deviance <= point->deviance + MS_TIE_ROUNDING_FACTOR * rounding ||
        deviance <= point->deviance * (1 + ROUNDING_RATIO))
        MS_TRY(ms_solver_prefers(s, &s->whole, NULL, candidate, point->values, &prefers));
    if (prefers)
        ms_point_copy(point, &(ms_point){candidate, deviance, point->converged}, s->count);
    return ms_solver_status(s);
}

/* Tries each phase modulo a whole turn, and then a half turn. */
static ms_status reduce_phases(ms_solver *s, size_t sinusoid, ms_point *point)
{
    MS_SCRATCH(scratch);
    double *slopes, *candidate = s->work;
    MS_TRY(ms_solver_wave_slopes(s, sinusoid, point->values, &scratch, &slopes));
    for (size_t j = 0; j < s->count; j++) {
        for (int half_turns = 2; fabs(slopes[j]) > 0 && half_turns > 0; half_turns--) {
            memcpy(candidate, point->values, s->count * sizeof *candidate);
            candidate[j] = remainder(candidate[j], half_turns * M_PI / slopes[j]);
            if (candidate[j] != point->values[j])
                MS_TRY(try_equivalent(s, candidate, point));
        }
    }
    return MODSEL_OK;
}

ms_status ms_solver_canonicalise(ms_solver *solver, ms_point *point)
{
    const ms_shape *shape = &solver->shape;
    double *candidate = solver->work;
    for (size_t j = 0; j < solver->count; j++) {
        if (point->values[j] >= 0 || shape->roles[j].linear)
            continue;
        memcpy(candidate, point->values, solver->count * sizeof *candidate);
        candidate[j] = -candidate[j];
        MS_TRY(try_equivalent(solver, candidate, point));
    }
    for (size_t k = 0; k < shape->sinusoids.count; k++) {
        size_t sinusoid = shape->sinusoids.items[k];
        MS_TRY(reduce_phases(solver, sinusoid, point));
        memcpy(candidate, point->values, solver->count * sizeof *candidate);
        for (const ms_node *at = &shape->expr.nodes[shape->branches[sinusoid].first];
             at < &shape->expr.nodes[sinusoid]; at++)
            if (at->op == MS_OP_PARAMETER)
                candidate[at->index] = -point->values[at->index];
        MS_TRY(try_equivalent(solver, candidate, point));
    }
    return MODSEL_OK;
}
