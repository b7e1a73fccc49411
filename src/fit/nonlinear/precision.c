#include "fit/nonlinear/precision.h"

#include "fit/nonlinear/state.h"

#include <math.h>
#include <string.h>

/* A scaled coefficient below this takes no part in a dependence. */
#define INVOLVED 1e-7

enum { MOST_POINTS = 8, MOST_DRAWS = 40 };

/* In (a*x)/(a*z) the column of `a` is the rounding error of two terms that cancel. */
static bool is_rounding_error(const ms_fitter *f, const double *values, size_t column)
{
    const ms_linearisation *model = &f->model;
    size_t j = model->parameters.items[column];
    if (f->shape->roles[j].uses < 2 || f->shape->roles[j].linear)
        return false;
    double largest = sqrt(model->deviance);
    for (size_t k = 0; k < model->parameters.count; k++)
        largest = fmax(largest, fabs(model->norms[k] * values[model->parameters.items[k]]));
    return fabs(model->norms[column] * values[j]) < 1e-14 * largest;
}

/* Overwrites x with the solution of R x = b, for the stepper's leading triangle. */
static void back_substitute(const ms_fitter *f, size_t rank, double *x)
{
    size_t size = f->model.parameters.count + 1;
    for (size_t k = rank; k-- > 0;) {
        const double *column = f->subproblem.triangle + k * size;
        x[k] /= column[k];
        for (size_t i = 0; i < k; i++)
            x[i] -= column[i] * x[k];
    }
}

/* Returns the rank of the stepper's free columns, and marks those in a dependence. */
static size_t find_dependences(ms_fitter *f, bool *dependent)
{
    const uint32_t *parameters = f->model.parameters.items;
    ms_trust_step *s = &f->subproblem;
    size_t size = f->model.parameters.count + 1;
    size_t rank = ms_trust_step_pivot(s, &f->model, MS_RANK_TOLERANCE);
    for (size_t k = 0; k < s->free.count; k++)
        dependent[parameters[s->free.items[k]]] = k >= rank;
    for (size_t k = rank; k < s->free.count; k++) {
        double *shares = s->triangle + k * size;
        back_substitute(f, rank, shares);
        for (size_t i = 0; i < rank; i++)
            dependent[parameters[s->free.items[i]]] |= fabs(shares[i]) > INVOLVED;
    }
    return rank;
}

/* In a*(x > t)*exp(t - x), `a` can stand in for the slope by t, but cannot move the jump: so t
 * counts as a threshold. Takes such columns from the free ones, and returns how many. */
static size_t set_jumps_aside(ms_fitter *f, bool *dependent)
{
    ms_indices *columns = &f->subproblem.free;
    size_t before = columns->count;
    columns->count = 0;
    for (size_t k = 0; k < before; k++) {
        size_t j = f->model.parameters.items[columns->items[k]];
        if (dependent[j] && f->shape->roles[j].moves_jump)
            dependent[j] = false;
        else
            columns->items[columns->count++] = columns->items[k];
    }
    return before - columns->count;
}

/* The number of parameters that count at these values: the rank, and those with no derivative.
 * Leaves the rank in `*rank` and the pivoted triangle in the stepper. */
static size_t count_at(ms_fitter *f, const double *values, size_t *rank, bool *dependent)
{
    ms_linearisation *model = &f->model;
    ms_trust_step *s = &f->subproblem;
    size_t count = f->shape->parameter_count;
    model->reduction = MS_QR;
    ms_objective_linearise(&f->objective, values, model);
    *rank = 0;
    if (model->deviance == INFINITY)
        return 0;
    size_t without_slope = count - model->parameters.count;
    memset(dependent, 0, count * sizeof *dependent);
    s->free.count = 0;
    for (uint32_t k = 0; k < model->parameters.count; k++) {
        if (!isfinite(model->norms[k]))
            without_slope++;
        else if (model->norms[k] < 1e-290 || is_rounding_error(f, values, k))
            dependent[model->parameters.items[k]] = true;
        else
            s->free.items[s->free.count++] = k;
    }
    *rank = find_dependences(f, dependent);
    size_t jumps = set_jumps_aside(f, dependent);
    if (jumps > 0)
        *rank = find_dependences(f, dependent);
    return *rank + without_slope + jumps;
}

/* No sign of saturation: every column has a slope, and none is nearly dependent. */
static bool is_clear_cut(const ms_fitter *f, size_t rank)
{
    size_t size = f->model.parameters.count + 1;
    return rank > 0 && f->subproblem.free.count + 1 == size &&
           f->subproblem.triangle[(rank - 1) * (size + 1)] > 1e-6;
}

/* No point has a higher rank than a generic one, so the highest seen is the best estimate. Points
 * are drawn, but for one near the fit, until two show the very same dependences or the tree allows
 * no more. With `hidden` one is drawn even so, to learn which parameters share a job. */
static ms_status raise_to_generic(ms_solver *s, const double *values, bool hidden, size_t *df,
                                  bool *redundant)
{
    size_t rows = s->whole.objective.target->rows.count, most;
    MS_TRY(ms_shape_most_rank(s->task, &s->shape, s->arena, &most));
    most = most < rows ? most : rows;
    hidden |= *df > most; /* rounding has passed for a rank */
    *df = *df < most ? *df : most;
    bool is_linear = s->shape.linear.count == s->count && s->whole.objective.plain;
    if ((*df == most && !hidden) || is_linear)
        return ms_solver_status(s);
    bool *dependent;
    MS_ALLOC(s->task, s->arena, dependent, s->count);
    MS_TRY(ms_solver_prepare_search(s));
    ms_random random = ms_random_stream(0, "generic values", 0);
    double *generic = s->spare;
    size_t points = 0;
    for (int draw = 0; draw < MOST_DRAWS && points < MOST_POINTS && (*df < most || hidden);
         draw++) {
        for (size_t j = 0; j < s->count; j++)
            generic[j] = draw == 1 && values[j] != 0
                             ? values[j] * (0.7 + 0.25 * ms_random_uniform(&random))
                             : NAN;
        /* Bounds may hold a parameter where it is saturated, or where alone the formula exists. */
        ms_sampler_draw(s->sampler, &random, draw % 2 == 1, generic);
        size_t rank, found = count_at(s->sample, generic, &rank, dependent);
        if (s->sample->model.deviance == INFINITY)
            continue;
        points++;
        if (found > *df && *df < most) {
            *df = found < most ? found : most;
            hidden = false;
            memcpy(redundant, dependent, s->count * sizeof *redundant);
        } else if (found == *df && hidden && is_clear_cut(s->sample, rank)) {
            hidden = false;
            for (size_t j = 0; j < s->count; j++)
                redundant[j] |= dependent[j];
        } else if (found == *df && draw != 1 && is_clear_cut(s->sample, rank) &&
                   memcmp(redundant, dependent, s->count * sizeof *redundant) == 0) {
            break;
        }
    }
    return ms_solver_status(s);
}

ms_status ms_solver_df(ms_solver *solver, const double *values, size_t *df, bool *redundant)
{
    size_t rank;
    if (!redundant)
        MS_ALLOC(solver->task, solver->arena, redundant, solver->count);
    *df = count_at(&solver->whole, values, &rank, redundant);
    return raise_to_generic(solver, values, false, df, redundant);
}

ms_status ms_solver_precision(ms_solver *solver, const double *values, ms_arena *arena,
                              ms_precision *precision)
{
    ms_solver *s = solver;
    ms_fitter *f = &s->whole;
    ms_precision *p = precision;
    size_t rank;
    MS_ALLOC(s->task, s->arena, p->sharpness, s->count);
    MS_ALLOC(s->task, s->arena, p->redundant, s->count);
    MS_ALLOC(s->task, s->arena, p->undetermined, s->count);
    p->df = count_at(f, values, &rank, p->redundant);
    MS_TRY(ms_solver_status(s));
    ms_fitter_root_information(f, p->sharpness);
    double deviance = f->model.deviance;
    double noise = ms_objective_cancellation(&f->objective, values, deviance);
    p->rounding = noise > 0 ? ms_fitter_gain(f, deviance + noise, deviance) : 0;
    for (size_t j = 0; j < s->count; j++)
        p->undetermined[j] = true;
    for (size_t k = 0; k < rank; k++) {
        size_t j = f->model.parameters.items[f->subproblem.free.items[k]];
        p->undetermined[j] = p->redundant[j];
    }

    MS_TRY(ms_matrix_new(s->task, arena, s->count, rank, &p->root));
    for (size_t k = 0; k < rank; k++) {
        double *unit = memset(s->spare, 0, rank * sizeof *unit);
        unit[k] = 1;
        back_substitute(f, k + 1, unit);
        for (size_t i = 0; i <= k; i++) {
            size_t column = f->subproblem.free.items[i];
            ms_matrix_column(p->root, k)[f->model.parameters.items[column]] =
                unit[i] / f->model.norms[column];
        }
    }
    /* At b = 0 the slope by b vanishes, and nothing shows that `a` shares its job in (a + b^2)*x.
     */
    bool hidden = p->df < s->count && f->subproblem.free.count < f->model.parameters.count;
    MS_TRY(raise_to_generic(s, values, hidden, &p->df, p->redundant));
    for (size_t j = 0; j < s->count; j++)
        p->undetermined[j] |= p->redundant[j];
    return MODSEL_OK;
}
