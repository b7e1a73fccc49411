/* Double precision can fail in three ways: the Jacobian loses numerical rank, terms cancel
 * catastrophically, or a parameter overflows. */
#include "fit/nonlinear/breakdown.h"

#include "expr/evaluate.h"
#include "fit/nonlinear/state.h"
#include "fit/origin.h"

#include <math.h>

/* A smaller difference in nll is under a tenth of a unit of AIC, and is ignored. */
#define NOTABLE_NLL 0.05
/* A very poor fit has so large an nll that this relative error must also be allowed. */
#define NLL_RELATIVE_ERROR 1e-10
/* The ratio of the deviance to the response's sum of squares in a fit exact to eight digits. */
#define NEARLY_EXACT 1e-16
/* The relative gain in deviance at which a fit that is only compared may stop. */
#define REFIT_TOLERANCE 1e-10

/* Magnitudes, as |log10|, that are suspect and that are at the limit; doubles end at 308. */
enum { FAR_DECADES = 250, LAST_DECADES = 302 };

typedef struct counted_formula {
    const ms_formula *formula;
    size_t df; /* on the actual data */
} counted_formula;

/* Finds the generic rank of a tree, starting from distinct values of moderate size. */
static ms_status df_of(ms_task *task, ms_expr expr, size_t count, const ms_target *target,
                       size_t *df)
{
    MS_SCRATCH(scratch);
    ms_solver *solver;
    double *values;
    MS_ALLOC(task, &scratch, values, count);
    for (size_t j = 0; j < count; j++)
        values[j] = 1 / sqrt(2.0 + (double)j);
    MS_TRY(ms_solver_new(task, expr, count, NULL, target, &scratch, &solver));
    return ms_solver_df(solver, values, df, NULL);
}

static ms_status generic_rank(ms_task *task, const ms_data *data, const void *state, size_t *rank)
{
    const counted_formula *counted = state;
    const ms_target target = {.data = data, .rows = ms_rows_all(data->count), .y = data->y};
    MS_TRY(df_of(task, counted->formula->right, counted->formula->parameter_count, &target, rank));
    *rank = *rank > counted->df ? *rank : counted->df;
    return MODSEL_OK;
}

/* Fails the fit if rank was lost only because a variable lies far from its origin. */
static ms_status check_rank(ms_solver *s, const ms_fitted_formula *fitted, size_t df,
                            ms_arena *arena, ms_fit *fit)
{
    const ms_target *target = fitted->target;
    size_t max_rank = s->count, column = MS_NO_COLUMN;
    if (df < max_rank)
        MS_TRY(ms_shape_max_rank(s->task, &s->shape, s->arena, &max_rank));
    const ms_rank_test test = {&fitted->formula->right, 1, s->count, generic_rank,
                               &(counted_formula){fitted->formula, df}};
    if (df < max_rank && df < target->rows.count)
        MS_TRY(ms_origin_costs_rank(s->task, &test, target->data->table, target->rows, &column));
    if (column == MS_NO_COLUMN)
        return MODSEL_OK;
    return ms_fit_fail_by_origin(s->task, arena, fit,
                                 "rounding error hides the difference between some parameters",
                                 target->data->table, column, target->rows);
}

static size_t remote_column(const ms_fitted_formula *fitted)
{
    return ms_remote_column(&fitted->formula->right, 1, fitted->target->data->table,
                            fitted->target->rows);
}

/* Fails the fit if `rounding`, the error in nll, matters. A nearly exact fit gets only a warning,
 * since its curve is right and its nll depends on rounding in any case. */
static ms_status check_cancellation(ms_solver *s, const ms_fitted_formula *fitted, double rounding,
                                    ms_arena *arena, ms_fit *fit)
{
    if (!(rounding > fmax(NOTABLE_NLL, NLL_RELATIVE_ERROR * fabs(fit->nll))))
        return MODSEL_OK;
    const char *symptom;
    MS_NEED(s->task,
            symptom = ms_arena_printf(
                s->arena, "large terms cancel, so that rounding may move nll by %.1g", rounding));
    if (ms_data_estimates_variance(fitted->target->data) &&
        fit->deviance <= NEARLY_EXACT * s->whole.objective.magnitude)
        return ms_warn(s->task, arena, &fit->warnings, "rounding_error",
                       "the fit is exact to eight digits or more, but %s", symptom);
    size_t column = remote_column(fitted);
    if (column == MS_NO_COLUMN)
        return ms_fit_fail(s->task, arena, fit,
                           "%s; rewrite the formula, or bound its parameters in `where`", symptom);
    return ms_fit_fail_by_origin(s->task, arena, fit, symptom, fitted->target->data->table, column,
                                 fitted->target->rows);
}

/* Overflow stops a descent as if at an optimum. `root_information` may be NULL. */
static ms_status check_range(ms_task *task, const ms_fitted_formula *fitted,
                             const double *root_information, ms_arena *arena, ms_fit *fit)
{
    for (size_t j = 0; j < fitted->formula->parameter_count; j++) {
        double value = fitted->values[j], decades = fabs(log10(fabs(value)));
        if (value == 0 || decades < FAR_DECADES)
            continue;
        double derivative_decades =
            root_information ? fabs(log10(root_information[j] * sqrt(fit->dispersion))) : 0;
        if (fmax(decades, derivative_decades) < LAST_DECADES)
            continue;
        fit->status = MS_FIT_NOT_CONVERGED;
        MS_NEED(task, fit->message = ms_arena_printf(
                          arena, "%s reached %.0e, at the end of the range of numbers",
                          fitted->formula->parameters[j].name, value));
        size_t column = remote_column(fitted);
        if (column == MS_NO_COLUMN)
            break;
        return ms_fit_fail_by_origin(task, arena, fit, fit->message, fitted->target->data->table,
                                     column, fitted->target->rows);
    }
    return MODSEL_OK;
}

/* Returns the exponential of a multiple of the variable at `leaf`, such as exp(-r*t) or b^t, or
 * else 0. Only a factor, which may overflow, can absorb a shift of its origin. */
static size_t exponential_above(const ms_shape *shape, size_t leaf)
{
    for (size_t node = leaf, parent; (parent = shape->branches[node].parent) != node;
         node = parent) {
        ms_op op = shape->expr.nodes[parent].op;
        if (op == MS_OP_EXP || (op == MS_OP_POW && node + 1 == parent))
            return shape->branches[parent].has_parameter ? parent : 0;
        if (op != MS_OP_MUL && op != MS_OP_DIV && op != MS_OP_NEG)
            break;
    }
    return 0;
}

/* Copies the tree with t - origin in place of a variable t. With `free_origin`, a new parameter is
 * subtracted too. */
static ms_status move_origin(const ms_solver *s, size_t column, double origin, bool free_origin,
                             ms_arena *arena, ms_expr *moved)
{
    const ms_expr expr = s->shape.expr;
    const ms_node shift[] = {{MS_OP_NUMBER, .value = origin},
                             {.op = MS_OP_SUB},
                             {MS_OP_PARAMETER, .index = (uint32_t)s->count},
                             {.op = MS_OP_SUB}};
    ms_node *nodes;
    MS_ALLOC(s->task, arena, nodes, (1 + MS_COUNT_OF(shift)) * expr.count);
    *moved = (ms_expr){nodes, 0};
    for (const ms_node *at = expr.nodes; at < expr.nodes + expr.count; at++) {
        nodes[moved->count++] = *at;
        for (size_t k = 0;
             at->op == MS_OP_VARIABLE && at->index == column && k < (free_origin ? 4 : 2); k++)
            nodes[moved->count++] = shift[k];
    }
    return MODSEL_OK;
}

/* If the global optimum overflows, the search may return a plausible local one. The formula is
 * therefore refitted about a nearby origin, provided that it is invariant to shifts, as it is when
 * a free origin adds nothing to its rank. */
static ms_status fit_about_near_origin(ms_solver *s, const ms_fitted_formula *fitted, size_t column,
                                       double *values, ms_solution *solution)
{
    MS_SCRATCH(scratch);
    const ms_target *target = fitted->target;
    ms_range range = ms_column_range(target->data->table, column, target->rows);
    double origin = range.low - (range.high - range.low) / 2; /* so that logs and powers exist */
    ms_expr moved, free_origin;
    size_t df, free_origin_df;
    MS_TRY(move_origin(s, column, origin, false, &scratch, &moved));
    MS_TRY(move_origin(s, column, origin, true, &scratch, &free_origin));
    MS_TRY(df_of(s->task, moved, s->count, target, &df));
    MS_TRY(df_of(s->task, free_origin, s->count + 1, target, &free_origin_df));
    if (df == 0 || free_origin_df != df || df >= target->rows.count)
        return MODSEL_OK;
    ms_solver *near;
    MS_TRY(ms_solver_new(s->task, moved, s->count, fitted->formula->parameters, target, &scratch,
                         &near));
    return ms_solve(near, &(ms_solve_plan){.tolerance = REFIT_TOLERANCE}, values, solution);
}

static ms_status check_overflow(ms_solver *s, const ms_fitted_formula *fitted, ms_arena *arena,
                                ms_fit *fit)
{
    MS_SCRATCH(scratch);
    const ms_target *target = fitted->target;
    const ms_table *table = target->data->table;
    const ms_expr expr = s->shape.expr;
    ms_solution near = {.deviance = INFINITY};
    double *values;
    MS_ALLOC(s->task, &scratch, values, s->count);
    for (size_t leaf = 0, column = MS_NO_COLUMN; leaf < expr.count; leaf++) {
        size_t node =
            expr.nodes[leaf].op == MS_OP_VARIABLE ? exponential_above(&s->shape, leaf) : 0;
        if (node == 0 || ms_remote_column(&(ms_expr){expr.nodes + leaf, 1}, 1, table,
                                          target->rows) == MS_NO_COLUMN)
            continue;
        if (column != expr.nodes[leaf].index) {
            column = expr.nodes[leaf].index;
            near.deviance = INFINITY;
            MS_TRY(fit_about_near_origin(s, fitted, column, values, &near));
        }
        if (!(ms_fitter_gain(&s->whole, fit->deviance, near.deviance) > NOTABLE_NLL))
            continue;
        double size;
        MS_TRY(ms_expr_evaluate(s->task, ms_expr_subtree(expr, node), values, table,
                                ms_rows_slice(target->rows, 0, 1), &size));
        if (fabs(log10(size)) > FAR_DECADES)
            return ms_fit_fail_by_origin(s->task, arena, fit,
                                         "the best fit lies beyond the range of numbers", table,
                                         column, target->rows);
    }
    return MODSEL_OK;
}

ms_status ms_check_breakdown(ms_solver *solver, const ms_fitted_formula *fitted,
                             const ms_precision *precision, bool detail, ms_arena *arena,
                             ms_fit *fit)
{
    const bool refits = !solver->task->options->no_refit;
    if (refits)
        MS_TRY(check_range(solver->task, fitted, detail ? precision->root_information : NULL, arena,
                           fit));
    if (ms_fit_usable(fit))
        MS_TRY(check_rank(solver, fitted, precision->df, arena, fit));
    if (ms_fit_usable(fit) && detail)
        MS_TRY(check_cancellation(solver, fitted, precision->rounding, arena, fit));
    /* A single descent promises only a local optimum. */
    if (ms_fit_usable(fit) && detail && refits && !fitted->formula->imported &&
        solver->task->options->starts != 1)
        MS_TRY(check_overflow(solver, fitted, arena, fit));
    return MODSEL_OK;
}
