/* A place on the ridge is reached by holding some parameters and fitting the rest again. A
 * parameter costs the logarithm of its size, so the shortest places are mostly those where as many
 * as possible are 0. These are all visited; what is left of the ridge is then walked downhill. */
#include "fit/nonlinear/shortest.h"

#include <math.h>
#include <string.h>

enum { MOST_REFITS = 200 };

static const double SAME_NLL = 1e-7;
static const double LEAST_SAVING = 1e-4; /* nats */
/* Logarithms of the factors by which a walk changes a parameter. */
static const double LONGEST_STRIDE = 1.5;
static const double SHORTEST_STRIDE = 0.005;

typedef struct ridge {
    ms_task *task;
    const ms_formula *formula;
    const ms_target *target;
    ms_solver *solver;
    bool *redundant;
    ms_declaration *bounds; /* a held parameter's are equal */
    double nll;
    int refits_left;
    /* The shortest place so far. */
    double *values;
    double deviance;
    double length;
} ridge;

static ms_status measure(const ridge *r, const double *values, double *length)
{
    double residual;
    MS_TRY(ms_solver_length(r->solver, values, &residual, length));
    *length += residual;
    return MODSEL_OK;
}

static double nearest_allowed(const ridge *r, size_t j, double value)
{
    return fmin(fmax(value, r->formula->parameters[j].lower), r->formula->parameters[j].upper);
}

static void hold(ridge *r, size_t j, double value)
{
    r->bounds[j].lower = r->bounds[j].upper = nearest_allowed(r, j, value);
}

static void release(ridge *r, size_t j)
{
    r->bounds[j] = r->formula->parameters[j];
}

/* Goes from `from` to the place where parameter j is `value`, or as near as its bounds allow, and
 * leaves it held there. The length is infinite where there is no such place. */
static ms_status visit(ridge *r, const double *from, size_t j, double value, double *place,
                       double *length)
{
    const ms_formula *formula = r->formula;
    *length = INFINITY;
    if (r->refits_left-- <= 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_solver *held;
    ms_solution solution;
    hold(r, j, value);
    MS_TRY(ms_solver_new(r->task, formula->right, formula->parameter_count, r->bounds, r->target,
                         &scratch, &held));
    MS_TRY(ms_solve(held, &(ms_solve_plan){.start = from, .starts = 1, .brief = true}, place,
                    &solution));
    if (!solution.converged || !(ms_target_nll(r->target, solution.deviance) <= r->nll + SAME_NLL))
        return MODSEL_OK;
    MS_TRY(measure(r, place, length));
    if (*length < r->length - LEAST_SAVING) {
        memcpy(r->values, place, formula->parameter_count * sizeof *place);
        r->deviance = solution.deviance;
        r->length = *length;
    }
    return MODSEL_OK;
}

/* Every way to set up to `most` more parameters, from `first` on, to 0. */
static ms_status visit_zeros(ridge *r, const double *from, size_t first, size_t most)
{
    MS_SCRATCH(scratch);
    double *place;
    MS_ALLOC(r->task, &scratch, place, r->formula->parameter_count);
    for (size_t j = first; most > 0 && j < r->formula->parameter_count; j++) {
        double length = INFINITY;
        if (r->redundant[j])
            MS_TRY(visit(r, from, j, 0, place, &length));
        if (length < INFINITY)
            MS_TRY(visit_zeros(r, place, j + 1, most - 1));
        release(r, j);
    }
    return MODSEL_OK;
}

/* Scales parameter j up or down, by shorter strides as they stop paying. It ends at once where the
 * ridge is level, as that of a*b*x is. */
static ms_status walk(ridge *r, size_t j, double *place)
{
    bool level = false;
    for (double stride = LONGEST_STRIDE; fabs(stride) >= SHORTEST_STRIDE && !level;) {
        double before = r->length;
        level = true;
        for (int side = 0; side < 2 && r->length == before; side++) {
            double length;
            MS_TRY(visit(r, r->values, j, r->values[j] * exp(stride), place, &length));
            level &= length == INFINITY || fabs(length - before) <= LEAST_SAVING;
            stride = r->length == before ? -stride : stride;
        }
        stride /= r->length == before ? 2 : 1;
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
    ridge r = {task,
               formula,
               target,
               solver,
               .nll = ms_target_nll(target, solution->deviance),
               .refits_left = MOST_REFITS,
               .values = values,
               .deviance = solution->deviance};
    size_t df;
    MS_ALLOC(task, &scratch, r.redundant, count);
    MS_TRY(ms_solver_df(solver, values, &df, r.redundant));
    if (df == count || df >= target->rows.count)
        return MODSEL_OK;
    double *place;
    MS_NEED(task, place = ms_arena_copy(&scratch, values, count, sizeof *values));
    MS_NEED(task, r.bounds = ms_arena_copy(&scratch, formula->parameters, count, sizeof *r.bounds));
    MS_TRY(measure(&r, values, &r.length));
    MS_TRY(visit_zeros(&r, place, 0, count - df));

    size_t zeros = 0;
    for (size_t j = 0; j < count; j++)
        if (r.redundant[j] && values[j] == 0) {
            hold(&r, j, 0);
            zeros++;
        }
    for (size_t j = 0; j < count && zeros < count - df; j++)
        if (r.redundant[j] && values[j] != 0)
            MS_TRY(walk(&r, j, place));
    solution->deviance = r.deviance;
    return MODSEL_OK;
}
