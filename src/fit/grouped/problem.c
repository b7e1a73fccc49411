#include "fit/grouped/problem.h"

#include "design/factor_level.h"
#include "likelihood/errors.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Marquardt's damping, as a share of the diagonal. Above the last, no step can be told from 0. */
static const double FIRST_DAMPING = 1e-3, MIN_DAMPING = 1e-10, MAX_DAMPING = 1e20;
/* At the limit on steps, a last gain in log-likelihood below this counts as convergence. */
static const double NEGLIGIBLE_GAIN = 1e-7;

size_t ms_grouped_block_factor(const ms_predictor *layout, size_t *block_size)
{
    size_t best = 0, most = 0;
    *block_size = 0;
    for (size_t f = 0; f < layout->basis.factor_count; f++) {
        size_t size = 0;
        for (size_t j = 0; j < layout->grouped.count; j++)
            size += layout->grouped.parameters[j].factor == f;
        if (size * layout->basis.factors[f].level_count <= most)
            continue;
        most = size * layout->basis.factors[f].level_count;
        *block_size = size;
        best = f;
    }
    return best;
}

static ms_status number_unknowns(ms_grouped_problem *p, ms_arena *arena)
{
    const ms_predictor *layout = p->layout;
    ms_arrow *arrow = &p->normal;
    p->block_factor = ms_grouped_block_factor(layout, &arrow->block_size);
    arrow->block_count = layout->basis.factors[p->block_factor].level_count;
    MS_ALLOC(p->task, arena, p->unknown_of, layout->count);
    MS_ALLOC(p->task, arena, p->order, layout->grouped.count);
    for (size_t j = 0, inner = 0, outer = arrow->block_size; j < layout->grouped.count; j++) {
        const ms_grouped_parameter parameter = layout->grouped.parameters[j];
        const bool in_block = parameter.factor == p->block_factor;
        for (size_t level = 0; level < ms_group_level_count(layout, j); level++)
            p->unknown_of[parameter.first + level] =
                in_block ? level * arrow->block_size + inner
                         : ms_arrow_border_start(arrow) + arrow->border_size++;
        p->order[in_block ? inner++ : outer++] = j;
    }
    p->factor = *arrow;
    MS_TRY(ms_arrow_allocate(p->task, arena, arrow));
    return ms_arrow_allocate(p->task, arena, &p->factor);
}

static ms_status find_row_levels(ms_grouped_problem *p, ms_rows rows, ms_arena *arena)
{
    const ms_basis *basis = &p->layout->basis;
    MS_ALLOC(p->task, arena, p->levels, basis->factor_count);
    for (size_t f = 0; f < basis->factor_count; f++) {
        const ms_basis_factor *factor = &basis->factors[f];
        const ms_column *labels = &p->table.columns[ms_expr_root(factor->value).index];
        MS_ALLOC(p->task, arena, p->levels[f], rows.count);
        for (size_t i = 0; i < rows.count; i++)
            p->levels[f][i] =
                (uint32_t)ms_factor_level(factor, ms_column_at(labels, ms_rows_at(rows, i)));
    }
    return MODSEL_OK;
}

static ms_status add_parameter_columns(ms_grouped_problem *p, const ms_table *table,
                                       ms_arena *arena, ms_expr *expr)
{
    const size_t count = p->layout->grouped.count;
    bool *grouped;
    p->first_column = table->column_count;
    p->table = (ms_table){.row_count = table->row_count,
                          .column_count = table->column_count + count,
                          .origin = table->origin};
    MS_ALLOC(p->task, arena, p->table.columns, p->table.column_count);
    MS_ALLOC(p->task, arena, p->own_values, count);
    MS_ALLOC(p->task, arena, grouped, count);
    memcpy(p->table.columns, table->columns, table->column_count * sizeof(ms_column));
    for (size_t j = 0; j < count; j++) {
        grouped[j] = ms_group_factor(p->layout, j) != NULL;
        if (grouped[j])
            MS_ALLOC(p->task, arena, p->own_values[j], table->row_count);
        p->table.columns[p->first_column + j] =
            (ms_column){.name = p->formula->parameters[j].name, .values = p->own_values[j]};
    }
    return ms_expr_with_parameter_columns(p->task, p->layout->expr, grouped, p->first_column, true,
                                          arena, expr);
}

ms_status ms_grouped_problem_init(ms_grouped_problem *problem, ms_task *task,
                                  const ms_formula *formula, const ms_predictor *layout,
                                  const ms_declaration *declarations, const ms_data *data,
                                  ms_rows rows, ms_arena *arena)
{
    ms_grouped_problem *p = problem;
    const size_t count = layout->grouped.count;
    ms_expr expr;
    const ms_tape *tape;
    *p = (ms_grouped_problem){task, formula, layout, declarations, .data = *data};
    p->data.table = &p->table;
    p->data.likelihood = ms_likelihood_without_errors(data->likelihood);
    MS_TRY(add_parameter_columns(p, data->table, arena, &expr));
    MS_TRY(find_row_levels(p, rows, arena));
    MS_TRY(number_unknowns(p, arena));
    MS_TRY(ms_target_make(task, &p->data, rows, &formula->transform, arena, &p->target));
    MS_TRY(ms_tape_compile(task, expr, count, arena, &tape));
    MS_TRY(ms_evaluator_new_once(task, tape, &p->table, rows, arena, &p->evaluator));
    MS_ALLOC(task, arena, p->shared, count);
    MS_ALLOC(task, arena, p->slopes, count);
    MS_ALLOC(task, arena, p->unknowns, count);
    MS_ALLOC(task, arena, p->columns, count);
    MS_ALLOC(task, arena, p->step, layout->count);
    MS_ALLOC(task, arena, p->damping, layout->count);
    MS_ALLOC(task, arena, p->scales, layout->count);
    MS_ALLOC(task, arena, p->trial, layout->count);
    return ms_residuals_init(&p->residuals, task, ms_tape_options_of(tape)->kernels, &p->target,
                             ms_evaluator_block_rows(p->evaluator), arena);
}

void ms_grouped_set_values(ms_grouped_problem *problem, const double *values)
{
    const ms_rows rows = problem->target.rows;
    for (size_t j = 0; j < problem->layout->grouped.count; j++) {
        const ms_grouped_parameter parameter = problem->layout->grouped.parameters[j];
        const double *own = values + parameter.first;
        problem->shared[j] = parameter.factor == MS_SHARED ? *own : 0;
        for (size_t i = 0; parameter.factor != MS_SHARED && i < rows.count; i++)
            problem->own_values[j][ms_rows_at(rows, i)] = own[problem->levels[parameter.factor][i]];
    }
}

/* A row has one slope for each parameter of the tree, however many levels there are. */
static void add_rows(ms_grouped_problem *p, size_t first, size_t rows)
{
    const size_t count = p->layout->grouped.count, stride = ms_evaluator_block_rows(p->evaluator);
    const size_t last = ms_arrow_width(&p->normal) - 1, block_size = p->normal.block_size;
    const double *jacobian = ms_evaluator_backward(p->evaluator, p->residuals.scales);
    for (size_t i = 0; i < rows; i++) {
        for (size_t a = 0; a < count; a++) {
            const double slope = jacobian[p->order[a] * stride + i];
            p->unknowns[a] = p->unknown_of[ms_grouped_position(p, p->order[a], first + i)];
            p->columns[a] = a < block_size ? a : ms_arrow_column(&p->normal, p->unknowns[a]);
            p->slopes[a] = isfinite(slope) ? slope : 0;
        }
        for (size_t a = 0; a < count; a++) {
            double *row = ms_arrow_row(&p->normal, p->unknowns[a]);
            for (size_t b = a; b < count; b++)
                row[p->columns[b]] += p->slopes[a] * p->slopes[b];
            row[last] += p->slopes[a] * p->residuals.values[i];
        }
    }
}

double ms_grouped_deviance(ms_grouped_problem *problem, const double *values, bool linearises)
{
    ms_grouped_problem *p = problem;
    const size_t rows = p->target.rows.count, block = ms_evaluator_block_rows(p->evaluator);
    double deviance = 0;
    ms_grouped_set_values(p, values);
    ms_evaluator_set(p->evaluator, p->shared);
    if (linearises)
        memset(p->normal.entries, 0,
               p->layout->count * ms_arrow_width(&p->normal) * sizeof(double));
    for (size_t first = 0; first < rows && deviance < INFINITY; first += block) {
        const size_t count = ms_min_size(rows - first, block);
        deviance +=
            ms_residuals_find(&p->residuals, linearises ? MS_WORKING_RESIDUALS : MS_DEVIANCE_ONLY,
                              first, count, ms_evaluator_forward(p->evaluator, first));
        if (linearises && deviance < INFINITY)
            add_rows(p, first, count);
    }
    return deviance < INFINITY ? fmax(deviance, 0) : INFINITY;
}

/* Takes a damped step to `trial`, and returns the fall in deviance that it predicts. A parameter at
 * a bound is held there while the gradient points outwards. */
static double take_step(ms_grouped_problem *p, const double *values, double damping)
{
    const size_t count = p->layout->count;
    for (size_t k = 0; k < count; k++) {
        const size_t u = p->unknown_of[k];
        const double downhill = ms_arrow_right_side(&p->normal, u);
        const bool is_held = downhill < 0 ? values[k] <= p->declarations[k].lower
                                          : values[k] >= p->declarations[k].upper;
        p->scales[u] = fmax(p->scales[u], ms_arrow_diagonal(&p->normal, u));
        p->damping[u] = is_held ? INFINITY : damping * p->scales[u];
    }
    ms_arrow_factor(&p->normal, p->damping, &p->factor);
    for (size_t u = 0; u < count; u++)
        p->step[u] = ms_arrow_right_side(&p->factor, u);
    ms_arrow_back_substitute(&p->factor, p->step);
    double predicted = 0;
    for (size_t k = 0; k < count; k++) {
        const size_t u = p->unknown_of[k];
        const double step = p->step[u];
        p->trial[k] =
            fmin(fmax(values[k] + step, p->declarations[k].lower), p->declarations[k].upper);
        if (step != 0)
            predicted += step * (ms_arrow_right_side(&p->normal, u) + p->damping[u] * step);
    }
    return predicted;
}

/* The damping follows Nielsen (1999). */
ms_status ms_grouped_descend(ms_grouped_problem *problem, double tolerance, size_t max_steps,
                             ms_point *point)
{
    ms_grouped_problem *p = problem;
    const size_t count = p->layout->count;
    double damping = FIRST_DAMPING, growth = 2, gain = INFINITY;
    memset(p->scales, 0, count * sizeof *p->scales);
    point->deviance = ms_grouped_deviance(p, point->values, true);
    point->converged = false;
    for (size_t steps = 0; steps < max_steps && point->deviance < INFINITY; steps++) {
        MS_TRY(ms_task_poll(p->task));
        const double predicted = take_step(p, point->values, damping);
        const double deviance = ms_grouped_deviance(p, p->trial, false);
        const double fall = point->deviance - deviance;
        point->converged =
            damping > MAX_DAMPING || predicted <= fmax(tolerance, DBL_EPSILON) * point->deviance;
        if (fall > 0) {
            gain = ms_target_nll(&p->target, point->deviance) - ms_target_nll(&p->target, deviance);
            memcpy(point->values, p->trial, count * sizeof *p->trial);
            point->deviance = deviance;
        }
        if (point->converged)
            return MODSEL_OK;
        if (fall > 0)
            ms_grouped_deviance(p, point->values, true);
        damping *= fall > 0 ? fmax(1.0 / 3, 1 - pow(2 * fall / predicted - 1, 3)) : growth;
        damping = fmax(damping, MIN_DAMPING);
        growth = fall > 0 ? 2 : 2 * growth;
    }
    point->converged = gain < NEGLIGIBLE_GAIN;
    return MODSEL_OK;
}
