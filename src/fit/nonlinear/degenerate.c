#include "fit/nonlinear/degenerate.h"

#include "expr/evaluate.h"
#include "language/copies.h"

#include <math.h>

/* A copy reaches a row where it has this fraction of its height, or stands this many residual
 * standard deviations clear of 0. */
#define REACHED_FRACTION 0.1
#define REACHED_DEVIATIONS 3.0
/* A copy this much smaller than the largest is lost in the tolerance of the fit. */
#define VANISHED_FRACTION 1e-9

enum {
    ENOUGH_POINTS = 3,      /* to determine a height, a position and a width */
    ENOUGH_CLEAR_POINTS = 2 /* noise rarely puts two neighbours far out on the same side */
};

static bool is_same_point(ms_expr copy, const ms_table *table, size_t a, size_t b)
{
    for (const ms_node *at = copy.nodes; at < copy.nodes + copy.count; at++)
        if (at->op == MS_OP_VARIABLE && ms_column_at(&table->columns[at->index], a) !=
                                            ms_column_at(&table->columns[at->index], b))
            return false;
    return true;
}

/* Counts up to ENOUGH_POINTS. Replicates are one point. With an infinite `height`, only the points
 * that stand clear of the noise count. */
static size_t count_points(ms_expr copy, const ms_target *target, const double *curve,
                           double height, double deviance)
{
    const double variance = ms_likelihood_is_quadratic(&target->data->likelihood)
                                ? deviance / (double)target->rows.count
                                : INFINITY;
    size_t points[ENOUGH_POINTS], count = 0;
    for (size_t i = 0; i < target->rows.count && count < ENOUGH_POINTS; i++) {
        const double noise = sqrt(variance / (target->weights ? target->weights[i] : 1));
        bool is_new = fabs(curve[i]) > fmin(REACHED_FRACTION * height, REACHED_DEVIATIONS * noise);
        const size_t row = ms_rows_at(target->rows, i);
        for (size_t k = 0; is_new && k < count; k++)
            is_new = !is_same_point(copy, target->data->table, row, points[k]);
        if (is_new)
            points[count++] = row;
    }
    return count;
}

ms_status ms_find_degenerate_copy(ms_task *task, const ms_formula *formula, const ms_target *target,
                                  const double *values, double deviance, ms_degeneracy *state,
                                  uint32_t *copy)
{
    MS_SCRATCH(scratch);
    double *curve, lowest = INFINITY, highest = 0;
    MS_ALLOC(task, &scratch, curve, target->rows.count);
    *state = MS_COPY_SOUND;
    for (uint32_t c = ms_expr_copy_count(formula->right); c > 0; c--) {
        const ms_expr tree = ms_copy_subtree(formula->right, c);
        size_t own = 0;
        for (size_t j = 0; j < formula->parameter_count; j++)
            own += formula->parameters[j].place.copy == c;
        if (own == 0)
            continue;
        MS_TRY(ms_expr_evaluate(task, tree, values, target->data->table, target->rows, curve));
        double height = 0;
        for (size_t i = 0; i < target->rows.count; i++)
            height = fmax(height, fabs(curve[i]));
        highest = fmax(highest, height);
        if (height < lowest) {
            lowest = height;
            *copy = c;
        }
        if (height > 0 &&
            count_points(tree, target, curve, height, deviance) < ms_min_size(own, ENOUGH_POINTS) &&
            count_points(tree, target, curve, INFINITY, deviance) < ENOUGH_CLEAR_POINTS) {
            *state = MS_COPY_SPIKE;
            *copy = c;
            return MODSEL_OK;
        }
    }
    if (lowest <= VANISHED_FRACTION * highest)
        *state = MS_COPY_VANISHED;
    return MODSEL_OK;
}

ms_status ms_warn_of_degenerate_copy(ms_task *task, const ms_formula *formula,
                                     const ms_target *target, const double *values, double deviance,
                                     ms_arena *arena, ms_fit *fit)
{
    ms_degeneracy state = MS_COPY_SOUND;
    uint32_t copy = 0;
    if (ms_expr_copy_count(formula->right) > 0)
        MS_TRY(ms_find_degenerate_copy(task, formula, target, values, deviance, &state, &copy));
    if (state == MS_COPY_SOUND)
        return MODSEL_OK;
    const size_t key =
        ms_copy_key(formula->right, formula->parameter_count, formula->parameters, copy);
    return ms_warn(task, arena, &fit->warnings, "degenerate_copy",
                   "the copy with %s %s, so the data do not support this many copies",
                   formula->parameters[key].name,
                   state == MS_COPY_SPIKE ? "is a spike on one or two points" : "has vanished");
}
