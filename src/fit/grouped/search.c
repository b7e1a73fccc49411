/* With the other parameters held, the levels of a factor are separate small problems, each of which
 * the multi-start solver searches. That alternates with a descent in all the parameters. The shared
 * ones start from the pooled fit, and from the fits of single groups, since pooling curves that
 * differ much can give a shape that none of them has. */
#include "fit/grouped/search.h"

#include "fit/nonlinear/solver.h"
#include "numeric/sort.h"

#include <math.h>
#include <string.h>

static const double TOLERANCE =
    1e-9;                           /* on the relative fall in deviance; enough to compare optima */
static const double MIN_GAIN = 0.1; /* in log-likelihood, for an optimum to count as another */
static const double SAME_DEVIANCE = 1e-6; /* relative; an equivalent optimum replaces none */
/* A level whose mean deviance is this many times that of all the rows gets a whole search. */
static const double MISFIT_RATIO = 2;

enum {
    MAX_STEPS = 60,
    MAX_ROUNDS = 8,      /* of alternation; two are usual */
    BRIEF_STARTS = 3,    /* for a level that fits about as well as the others */
    FEW_LEVELS = 12,     /* up to this many, every level gets a whole search */
    OWN_FITS = 7,        /* groups fitted alone, which is enough for a robust median */
    LEVEL_SEARCHES = 48, /* shared out among the starts from those; there is always one */
};

typedef struct level_rows {
    size_t count;
    size_t *starts; /* where each level's rows begin in `index`, and where the last ends */
    uint32_t *index;
} level_rows;

typedef struct search {
    ms_grouped_problem *problem;
    ms_task *task;
    uint64_t stream;
    level_rows *by_factor;
    bool has_breaks; /* a descent cannot move these, so the shared parameters are searched too */
} search;

static ms_status sort_rows(search *s, size_t factor, ms_arena *arena)
{
    const ms_rows rows = s->problem->target.rows;
    const uint32_t *levels = s->problem->levels[factor];
    level_rows *sorted = &s->by_factor[factor];
    sorted->count = s->problem->layout->basis.factors[factor].level_count;
    MS_ALLOC(s->task, arena, sorted->starts, sorted->count + 2);
    MS_ALLOC(s->task, arena, sorted->index, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        sorted->starts[levels[i] + 2]++;
    for (size_t level = 2; level <= sorted->count; level++)
        sorted->starts[level] += sorted->starts[level - 1];
    for (size_t i = 0; i < rows.count; i++)
        sorted->index[sorted->starts[levels[i] + 1]++] = (uint32_t)ms_rows_at(rows, i);
    return MODSEL_OK;
}

static ms_rows rows_of(const search *s, size_t factor, size_t level)
{
    if (factor == MS_SHARED)
        return s->problem->target.rows;
    const level_rows *sorted = &s->by_factor[factor];
    return (ms_rows){sorted->index + sorted->starts[level], 0,
                     sorted->starts[level + 1] - sorted->starts[level]};
}

static ms_status make_solver(const search *s, const ms_formula *formula, ms_rows rows,
                             ms_arena *arena, ms_solver **solver)
{
    ms_target *target;
    MS_ALLOC(s->task, arena, target, 1);
    MS_TRY(ms_target_make(s->task, &s->problem->data, rows, &formula->transform, arena, target));
    return ms_solver_new(s->task, formula->right, formula->parameter_count, formula->parameters,
                         target, arena, solver);
}

/* Fits the formula to some rows as if it had no groups. */
static ms_status fit_ungrouped(const search *s, ms_rows rows, double *values, double *deviance)
{
    MS_SCRATCH(scratch);
    const ms_formula *formula = s->problem->formula;
    ms_solver *solver;
    ms_solution solution;
    double *start;
    MS_ALLOC(s->task, &scratch, start, formula->parameter_count);
    for (size_t j = 0; j < formula->parameter_count; j++)
        start[j] = formula->parameters[j].start;
    const ms_solve_plan plan = {start, (size_t)s->task->options->starts, TOLERANCE,
                                .stream = s->stream};
    MS_TRY(make_solver(s, formula, rows, &scratch, &solver));
    MS_TRY(ms_solve(solver, &plan, values, &solution));
    *deviance = solution.deviance;
    return MODSEL_OK;
}

static void repeat_for_levels(const ms_predictor *layout, const double *ungrouped, double *values)
{
    for (size_t j = 0; j < layout->grouped.count; j++)
        for (size_t level = 0; level < ms_group_level_count(layout, j); level++)
            *values++ = ungrouped[j];
}

/* Gives the formula in the parameters of one factor, and where each has its first value. */
static ms_status hold_others(const search *s, size_t factor, const double *values, ms_arena *arena,
                             ms_formula *part, size_t **firsts)
{
    const ms_formula *whole = s->problem->formula;
    const ms_grouped_parameter *parameters = s->problem->layout->grouped.parameters;
    ms_declaration *declarations;
    ms_node *nodes;
    bool *held;
    MS_ALLOC(s->task, arena, declarations, whole->parameter_count);
    MS_ALLOC(s->task, arena, *firsts, whole->parameter_count);
    MS_ALLOC(s->task, arena, held, whole->parameter_count);
    MS_ALLOC(s->task, arena, nodes, whole->right.count);
    *part = (ms_formula){.transform = whole->transform, .parameters = declarations};
    for (size_t j = 0; j < whole->parameter_count; j++) {
        held[j] = parameters[j].factor != factor;
        if (held[j])
            continue;
        (*firsts)[part->parameter_count] = parameters[j].first;
        declarations[part->parameter_count++] = whole->parameters[j];
    }
    for (size_t i = 0; i < whole->right.count; i++) {
        const ms_node node = nodes[i] = whole->right.nodes[i];
        if (node.op == MS_OP_PARAMETER && held[node.index] &&
            parameters[node.index].factor == MS_SHARED)
            nodes[i] = (ms_node){MS_OP_NUMBER, 0, values[parameters[node.index].first]};
    }
    return ms_expr_with_parameter_columns(s->task, (ms_expr){nodes, whole->right.count}, held,
                                          s->problem->first_column, false, arena, &part->right);
}

/* Searches each level of a factor, or else the shared parameters. `usual` is the mean deviance of a
 * row in the best fit so far. */
static ms_status search_levels(const search *s, size_t factor, double usual, double *values)
{
    MS_SCRATCH(scratch);
    ms_formula part;
    size_t *firsts;
    double *start, *found;
    MS_TRY(hold_others(s, factor, values, &scratch, &part, &firsts));
    MS_ALLOC(s->task, &scratch, start, part.parameter_count);
    MS_ALLOC(s->task, &scratch, found, part.parameter_count);
    ms_grouped_set_values(s->problem, values);
    const size_t levels = factor == MS_SHARED ? 1 : s->by_factor[factor].count;
    for (size_t level = 0; level < levels && part.parameter_count > 0; level++) {
        MS_SCRATCH(own);
        const ms_rows rows = rows_of(s, factor, level);
        ms_solver *solver;
        ms_solution solution;
        MS_TRY(ms_task_poll(s->task));
        for (size_t j = 0; j < part.parameter_count; j++)
            start[j] = values[firsts[j] + level];
        ms_solve_plan plan = {start,         levels > FEW_LEVELS ? BRIEF_STARTS : 0,
                              TOLERANCE,     .warm = true,
                              .brief = true, .stream = s->stream + level};
        MS_TRY(make_solver(s, &part, rows, &own, &solver));
        MS_TRY(ms_solve(solver, &plan, found, &solution));
        if (plan.starts > 0 && !(solution.deviance < MISFIT_RATIO * usual * (double)rows.count)) {
            if (solution.deviance < INFINITY)
                memcpy(start, found, part.parameter_count * sizeof *start);
            plan.starts = 0;
            MS_TRY(ms_solve(solver, &plan, found, &solution));
        }
        for (size_t j = 0; j < part.parameter_count && solution.deviance < INFINITY; j++)
            values[firsts[j] + level] = found[j];
    }
    return MODSEL_OK;
}

static bool gains(const search *s, double from, double to)
{
    const ms_target *target = &s->problem->target;
    return to < from &&
           (from == INFINITY || ms_target_nll(target, from) - ms_target_nll(target, to) > MIN_GAIN);
}

/* Goes on while each round beats `to_beat` and the round before. */
static ms_status alternate(search *s, double to_beat, ms_point *point)
{
    ms_grouped_problem *p = s->problem;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        const double usual = to_beat / (double)p->target.rows.count;
        for (size_t f = 0; f < p->layout->basis.factor_count; f++)
            MS_TRY(search_levels(s, f, usual, point->values));
        if (s->has_breaks)
            MS_TRY(search_levels(s, MS_SHARED, usual, point->values));
        MS_TRY(ms_grouped_descend(p, TOLERANCE, MAX_STEPS, point));
        s->stream += p->layout->count; /* so that each round draws other starts */
        if (!gains(s, to_beat, point->deviance))
            break;
        to_beat = point->deviance;
    }
    return MODSEL_OK;
}

/* Fits some evenly spaced groups alone, each into a column of `fits`. */
static ms_status fit_single_groups(const search *s, ms_matrix *fits)
{
    const size_t factor = s->problem->block_factor, levels = s->by_factor[factor].count;
    const size_t wanted = ms_min_size(levels, OWN_FITS);
    fits->columns = 0;
    for (size_t k = 0; k < wanted; k++) {
        size_t level = k * levels / wanted;
        while (level + 1 < (k + 1) * levels / wanted &&
               rows_of(s, factor, level).count <= fits->rows)
            level++;
        const ms_rows rows = rows_of(s, factor, level);
        double deviance = INFINITY;
        if (rows.count >= fits->rows)
            MS_TRY(fit_ungrouped(s, rows, ms_matrix_column(*fits, fits->columns), &deviance));
        fits->columns += deviance < INFINITY;
    }
    return MODSEL_OK;
}

/* Measures how far each fit is from the median, by its ranks in the parameters outside the blocks.
 */
static void measure_from_median(const search *s, ms_matrix fits, double *distances)
{
    for (size_t k = 0; k < fits.columns; k++)
        for (size_t a = s->problem->normal.block_size; a < fits.rows; a++) {
            const size_t j = s->problem->order[a];
            int excess = 0;
            for (size_t other = 0; other < fits.columns; other++)
                excess +=
                    MS_COMPARE(ms_matrix_column(fits, k)[j], ms_matrix_column(fits, other)[j]);
            distances[k] += fabs((double)excess);
        }
}

static ms_status start_from_groups(search *s, ms_point *best)
{
    MS_SCRATCH(scratch);
    const ms_predictor *layout = s->problem->layout;
    ms_matrix fits;
    ms_point point;
    double distances[OWN_FITS] = {0};
    MS_TRY(ms_matrix_new(s->task, &scratch, layout->grouped.count, OWN_FITS, &fits));
    MS_ALLOC(s->task, &scratch, point.values, layout->count);
    MS_TRY(fit_single_groups(s, &fits));
    measure_from_median(s, fits, distances);
    const size_t tries = 1 + LEVEL_SEARCHES / s->problem->normal.block_count;
    for (size_t tried = 0; tried < ms_min_size(tries, fits.columns); tried++) {
        size_t nearest = 0;
        for (size_t k = 1; k < fits.columns; k++)
            nearest = distances[k] < distances[nearest] ? k : nearest;
        distances[nearest] = INFINITY;
        repeat_for_levels(layout, ms_matrix_column(fits, nearest), point.values);
        MS_TRY(alternate(s, best->deviance, &point));
        if (point.deviance < best->deviance * (1 - SAME_DEVIANCE))
            ms_point_copy(best, &point, layout->count);
    }
    return MODSEL_OK;
}

ms_status ms_grouped_search(ms_grouped_problem *problem, uint64_t stream, double *pooled,
                            ms_point *best)
{
    MS_SCRATCH(scratch);
    const ms_predictor *layout = problem->layout;
    search s = {problem, problem->task, .stream = stream};
    ms_shape shape;
    double *values, deviance;
    MS_TRY(ms_shape_find(s.task, layout->expr, layout->grouped.count, &scratch, &shape));
    s.has_breaks = shape.breaks.count > 0;
    MS_ALLOC(s.task, &scratch, values, layout->grouped.count);
    MS_TRY(fit_ungrouped(&s, problem->target.rows, values, &deviance));
    repeat_for_levels(layout, values, pooled);
    ms_point point;
    MS_NEED(s.task, point.values = ms_arena_copy(&scratch, pooled, layout->count, sizeof *pooled));
    MS_TRY(ms_grouped_descend(problem, TOLERANCE, MAX_STEPS, &point));
    if (best->deviance < INFINITY)
        MS_TRY(ms_grouped_descend(problem, TOLERANCE, MAX_STEPS, best));
    if (point.deviance <= best->deviance)
        ms_point_copy(best, &point, layout->count);
    const bool is_convex = shape.linear.count == layout->grouped.count &&
                           ms_likelihood_is_canonical(&problem->data.likelihood);
    if (is_convex || s.task->options->starts == 1)
        return MODSEL_OK;
    MS_ALLOC(s.task, &scratch, s.by_factor, layout->basis.factor_count);
    for (size_t f = 0; f < layout->basis.factor_count; f++)
        MS_TRY(sort_rows(&s, f, &scratch));
    MS_TRY(alternate(&s, best->deviance, best));
    return problem->normal.border_size > 0 ? start_from_groups(&s, best) : MODSEL_OK;
}
