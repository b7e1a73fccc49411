#include "fit/nonlinear/precision.h"

#include "fit/nonlinear/state.h"

#include <math.h>
#include <string.h>

/* A scaled coefficient below this takes no part in a dependence. */
#define MIN_COEFFICIENT 1e-7
#define ROUNDING_RATIO 1e-14   /* a term this far below the largest is rounding error */
#define MIN_COLUMN_NORM 1e-290 /* a shorter column has lost digits to underflow */
#define CLEAR_PIVOT 1e-6       /* well above the rank tolerance */

/* Almost every point has the generic rank, so a few with finite deviance are enough. */
enum { MAX_POINTS = 8, MAX_DRAWS = 40 };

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
    return fabs(model->norms[column] * values[j]) < ROUNDING_RATIO * largest;
}

/* Overwrites x with the solution of R x = b, for the leading triangle of the pivoted QR. */
static void back_substitute(const ms_fitter *f, size_t rank, double *x)
{
    size_t size = f->model.parameters.count + 1;
    ms_triangle_solve((ms_matrix){f->subproblem.triangle, rank, rank, size}, MS_PLAIN, x);
}

/* Returns the rank of the free columns, and marks those in a linear dependence. */
static size_t find_dependences(ms_fitter *f, bool *dependent)
{
    const uint32_t *parameters = f->model.parameters.items;
    ms_trust_step *s = &f->subproblem;
    size_t size = f->model.parameters.count + 1;
    size_t rank = ms_trust_step_pivot(s, &f->model, MS_RANK_TOLERANCE);
    for (size_t k = 0; k < s->free.count; k++)
        dependent[parameters[s->free.items[k]]] = k >= rank;
    for (size_t k = rank; k < s->free.count; k++) {
        double *coefficients = s->triangle + k * size;
        back_substitute(f, rank, coefficients);
        for (size_t i = 0; i < rank; i++)
            dependent[parameters[s->free.items[i]]] |= fabs(coefficients[i]) > MIN_COEFFICIENT;
    }
    return rank;
}

/* In a*(x > t)*exp(t - x), the columns of `a` and t are proportional, but only t moves the jump, so
 * it counts as a threshold. Removes such columns from the free ones, and returns their number. */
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

/* Returns the rank plus the number of parameters with no derivative. Leaves the rank in `*rank` and
 * the pivoted triangle in the subproblem. */
static size_t df_at(ms_fitter *f, const double *values, size_t *rank, bool *dependent)
{
    ms_linearisation *model = &f->model;
    ms_trust_step *s = &f->subproblem;
    size_t count = f->shape->parameter_count;
    model->reduction = MS_QR;
    ms_objective_linearise(&f->objective, values, model);
    *rank = 0;
    if (model->deviance == INFINITY)
        return 0;
    size_t without_derivative = count - model->parameters.count;
    memset(dependent, 0, count * sizeof *dependent);
    s->free.count = 0;
    for (uint32_t k = 0; k < model->parameters.count; k++) {
        if (!isfinite(model->norms[k]))
            without_derivative++;
        else if (model->norms[k] < MIN_COLUMN_NORM || is_rounding_error(f, values, k))
            dependent[model->parameters.items[k]] = true;
        else
            s->free.items[s->free.count++] = k;
    }
    *rank = find_dependences(f, dependent);
    size_t jumps = set_jumps_aside(f, dependent);
    if (jumps > 0)
        *rank = find_dependences(f, dependent);
    return *rank + without_derivative + jumps;
}

/* Whether the rank is unambiguous: no column is zero, and no pivot is near the tolerance. */
static bool has_clear_rank(const ms_fitter *f, size_t rank)
{
    size_t size = f->model.parameters.count + 1;
    return rank > 0 && f->subproblem.free.count + 1 == size &&
           f->subproblem.triangle[(rank - 1) * (size + 1)] > CLEAR_PIVOT;
}

/* The generic rank is the maximum over all points. Random points, and one just below the fit, are
 * tried until two show the same dependences or the structural bound is reached. `hidden` says that
 * the dependent parameters are not yet known, so that a point is tried in any case. */
static ms_status raise_to_generic(ms_solver *s, const double *values, bool hidden, size_t *df,
                                  bool *redundant)
{
    size_t rows = s->whole.objective.target->rows.count, max_rank;
    MS_TRY(ms_shape_max_rank(s->task, &s->shape, s->arena, &max_rank));
    max_rank = ms_min_size(max_rank, rows);
    hidden |= *df > max_rank; /* Rounding error has inflated the rank. */
    *df = ms_min_size(*df, max_rank);
    bool is_linear = ms_solver_is_linear(s) && s->whole.objective.plain;
    if ((*df == max_rank && !hidden) || is_linear)
        return ms_solver_status(s);
    bool *dependent;
    MS_ALLOC(s->task, s->arena, dependent, s->count);
    MS_TRY(ms_solver_prepare_search(s));
    ms_random random = ms_random_stream(0, "generic values", 0);
    double *generic = s->work;
    size_t points = 0;
    for (int draw = 0; draw < MAX_DRAWS && points < MAX_POINTS && (*df < max_rank || hidden);
         draw++) {
        for (size_t j = 0; j < s->count; j++)
            generic[j] = draw == 1 && values[j] != 0
                             ? values[j] * (0.7 + 0.25 * ms_random_uniform(&random))
                             : NAN;
        /* Draws alternate, since bounds may either force saturation or keep the formula finite. */
        ms_sampler_draw(s->sampler, &random, draw % 2 == 1, generic);
        size_t rank, found = df_at(s->sample, generic, &rank, dependent);
        if (s->sample->model.deviance == INFINITY)
            continue;
        points++;
        if (found > *df && *df < max_rank) {
            *df = ms_min_size(found, max_rank);
            hidden = false;
            memcpy(redundant, dependent, s->count * sizeof *redundant);
        } else if (found == *df && hidden && has_clear_rank(s->sample, rank)) {
            hidden = false;
            for (size_t j = 0; j < s->count; j++)
                redundant[j] |= dependent[j];
        } else if (found == *df && draw != 1 && has_clear_rank(s->sample, rank) &&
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
    *df = df_at(&solver->whole, values, &rank, redundant);
    return raise_to_generic(solver, values, false, df, redundant);
}

ms_status ms_solver_precision(ms_solver *solver, const double *values, ms_arena *arena,
                              ms_precision *precision)
{
    ms_fitter *f = &solver->whole;
    size_t rank;
    MS_ALLOC(solver->task, solver->arena, precision->root_information, solver->count);
    MS_ALLOC(solver->task, solver->arena, precision->redundant, solver->count);
    MS_ALLOC(solver->task, solver->arena, precision->undetermined, solver->count);
    precision->df = df_at(f, values, &rank, precision->redundant);
    MS_TRY(ms_solver_status(solver));
    ms_fitter_root_information(f, precision->root_information);
    double deviance = f->model.deviance;
    double noise = ms_objective_cancellation(&f->objective, values, deviance);
    precision->rounding = noise > 0 ? ms_fitter_gain(f, deviance + noise, deviance) : 0;
    for (size_t j = 0; j < solver->count; j++)
        precision->undetermined[j] = true;
    for (size_t k = 0; k < rank; k++) {
        size_t j = f->model.parameters.items[f->subproblem.free.items[k]];
        precision->undetermined[j] = precision->redundant[j];
    }

    MS_TRY(ms_matrix_new(solver->task, arena, solver->count, rank, &precision->root));
    for (size_t k = 0; k < rank; k++) {
        double *unit = memset(solver->work, 0, rank * sizeof *unit);
        unit[k] = 1;
        back_substitute(f, k + 1, unit);
        for (size_t i = 0; i <= k; i++) {
            size_t column = f->subproblem.free.items[i];
            ms_matrix_column(precision->root, k)[f->model.parameters.items[column]] =
                unit[i] / f->model.norms[column];
        }
    }
    /* In (a + b^2)*x at b = 0, the zero derivative in b hides its dependence on a. */
    bool hidden =
        precision->df < solver->count && f->subproblem.free.count < f->model.parameters.count;
    MS_TRY(raise_to_generic(solver, values, hidden, &precision->df, precision->redundant));
    for (size_t j = 0; j < solver->count; j++)
        precision->undetermined[j] |= precision->redundant[j];
    return MODSEL_OK;
}
