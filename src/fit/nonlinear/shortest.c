/* A point on the ridge is reached by fixing some parameters and refitting the rest. A parameter
 * costs the logarithm of its size, so the patterns of zeros are enumerated first, and coordinate
 * descent follows. */
#include "fit/nonlinear/shortest.h"

#include <math.h>
#include <string.h>

enum { MAX_REFITS = 200 }; /* bounds the cost, since the patterns of zeros grow exponentially */

static const double SAME_NLL = 1e-7;   /* a refit that loses more has left the ridge */
static const double MIN_SAVING = 1e-4; /* in nats; less cannot affect a ranking */
/* Logarithms of the factors by which the line search changes a parameter. */
static const double MAX_LOG_STEP = 1.5;
static const double MIN_LOG_STEP = 0.005;

typedef struct ridge {
    ms_task *task;
    const ms_formula *formula;
    const ms_target *target;
    ms_solver *solver;
    bool *redundant;
    ms_declaration *bounds; /* lower and upper are equal for a fixed parameter */
    double nll;
    int refits_left;
    /* The point with the shortest description so far. */
    double *values;
    double deviance;
    double length;
} ridge;

static ms_status description_length(const ridge *r, const double *values, double *length)
{
    double residual;
    MS_TRY(ms_solver_length(r->solver, values, &residual, length));
    *length += residual;
    return MODSEL_OK;
}

static void fix(ridge *r, size_t j, double value)
{
    const ms_declaration *declared = &r->formula->parameters[j];
    r->bounds[j].lower = r->bounds[j].upper = fmin(fmax(value, declared->lower), declared->upper);
}

static void release(ridge *r, size_t j)
{
    r->bounds[j] = r->formula->parameters[j];
}

/* Refits from `from` with parameter j fixed at `value`, or its nearest bound, and leaves it fixed.
 * The length is infinite if the result is off the ridge. */
static ms_status refit_fixed(ridge *r, const double *from, size_t j, double value, double *point,
                             double *length)
{
    const ms_formula *formula = r->formula;
    *length = INFINITY;
    if (r->refits_left-- <= 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_solver *constrained;
    ms_solution solution;
    fix(r, j, value);
    MS_TRY(ms_solver_new(r->task, formula->right, formula->parameter_count, r->bounds, r->target,
                         &scratch, &constrained));
    MS_TRY(ms_solve(constrained, &(ms_solve_plan){.start = from, .starts = 1, .brief = true}, point,
                    &solution));
    if (!solution.converged || !(ms_target_nll(r->target, solution.deviance) <= r->nll + SAME_NLL))
        return MODSEL_OK;
    MS_TRY(description_length(r, point, length));
    if (*length < r->length - MIN_SAVING) {
        memcpy(r->values, point, formula->parameter_count * sizeof *point);
        r->deviance = solution.deviance;
        r->length = *length;
    }
    return MODSEL_OK;
}

/* Tries every way to set up to `max` more parameters, from `first` on, to 0. */
static ms_status try_zeros(ridge *r, const double *from, size_t first, size_t max)
{
    MS_SCRATCH(scratch);
    double *point;
    MS_ALLOC(r->task, &scratch, point, r->formula->parameter_count);
    for (size_t j = first; max > 0 && j < r->formula->parameter_count; j++) {
        double length = INFINITY;
        if (r->redundant[j])
            MS_TRY(refit_fixed(r, from, j, 0, point, &length));
        if (length < INFINITY)
            MS_TRY(try_zeros(r, point, j + 1, max - 1));
        release(r, j);
    }
    return MODSEL_OK;
}

/* A line search on the logarithm of parameter j, with step halving. It ends at once where the
 * length is constant, as for a*b*x. */
static ms_status line_search(ridge *r, size_t j, double *point)
{
    bool flat = false;
    for (double step = MAX_LOG_STEP; fabs(step) >= MIN_LOG_STEP && !flat;) {
        double before = r->length;
        flat = true;
        for (int side = 0; side < 2 && r->length == before; side++) {
            double length;
            MS_TRY(refit_fixed(r, r->values, j, r->values[j] * exp(step), point, &length));
            flat &= length == INFINITY || fabs(length - before) <= MIN_SAVING;
            step = r->length == before ? -step : step;
        }
        step /= r->length == before ? 2 : 1;
    }
    release(r, j);
    return MODSEL_OK;
}

ms_status ms_shorten_optimum(ms_task *task, const ms_formula *formula, const ms_target *target,
                             ms_solver *solver, double *values, ms_solution *solution)
{
    size_t count = formula->parameter_count;
    if (!solution->converged || solution->deviance == INFINITY || count == 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ridge r = {task, formula, target, solver, .refits_left = MAX_REFITS, .values = values};
    r.deviance = solution->deviance;
    r.nll = ms_target_nll(target, r.deviance);
    size_t df;
    MS_ALLOC(task, &scratch, r.redundant, count);
    MS_TRY(ms_solver_df(solver, values, &df, r.redundant));
    if (df == count || df >= target->rows.count)
        return MODSEL_OK;
    double *point;
    MS_NEED(task, point = ms_arena_copy(&scratch, values, count, sizeof *values));
    MS_NEED(task, r.bounds = ms_arena_copy(&scratch, formula->parameters, count, sizeof *r.bounds));
    MS_TRY(description_length(&r, values, &r.length));
    MS_TRY(try_zeros(&r, point, 0, count - df));

    size_t zeros = 0;
    for (size_t j = 0; j < count; j++)
        if (r.redundant[j] && values[j] == 0) {
            fix(&r, j, 0);
            zeros++;
        }
    for (size_t j = 0; j < count && zeros < count - df; j++)
        if (r.redundant[j] && values[j] != 0)
            MS_TRY(line_search(&r, j, point));
    solution->deviance = r.deviance;
    return MODSEL_OK;
}
