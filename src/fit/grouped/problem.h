/* The deviance of a grouped formula, its normal equations and its local minimisation. The levels of
 * the factor with the most parameters are the blocks of an arrow, and all else is its border. */
#pragma once

#include "expr/tape.h"
#include "fit/grouped/arrow.h"
#include "fit/nonlinear/descent.h"
#include "learner/by_group.h"

typedef struct ms_grouped_problem {
    ms_task *task;
    const ms_formula *formula;
    const ms_predictor *layout;
    const ms_declaration *declarations; /* one for each value */
    /* The table gains a column for each parameter of the tree, from `first_column` on. That of a
     * grouped one holds each row's own value. */
    ms_data data;
    ms_table table;
    size_t first_column;
    double **own_values;
    ms_target target;
    uint32_t **levels; /* for each factor, the level of each of the target's rows */

    size_t block_factor;
    size_t *unknown_of; /* for each value */
    size_t *order;      /* the tree's parameters, those of the blocks first */
    ms_arrow normal, factor;

    ms_evaluator *evaluator;
    ms_residuals residuals;
    double *shared, *slopes; /* for each parameter of the tree */
    size_t *unknowns, *columns;
    double *step, *damping, *scales, *trial; /* for each value */
} ms_grouped_problem;

/* Returns the factor that has the most parameters in all. */
size_t ms_grouped_block_factor(const ms_predictor *layout, size_t *block_size);

/* The errors are taken as independent. Check `target.error` before going on. */
ms_status ms_grouped_problem_init(ms_grouped_problem *problem, ms_task *task,
                                  const ms_formula *formula, const ms_predictor *layout,
                                  const ms_declaration *declarations, const ms_data *data,
                                  ms_rows rows, ms_arena *arena);

/* Returns the place among the values of the tree's j-th parameter in the target's i-th row. */
static inline size_t ms_grouped_position(const ms_grouped_problem *problem, size_t j, size_t i)
{
    const ms_grouped_parameter parameter = problem->layout->grouped.parameters[j];
    return parameter.first +
           (parameter.factor == MS_SHARED ? 0 : problem->levels[parameter.factor][i]);
}

/* Fills in the columns of the grouped parameters. */
void ms_grouped_set_values(ms_grouped_problem *problem, const double *values);

/* Returns the deviance, and with `linearises` fills in `normal` if that is finite. */
double ms_grouped_deviance(ms_grouped_problem *problem, const double *values, bool linearises);

/* Moves `point` to a local minimum within bounds by Levenberg-Marquardt. It stops at a relative
 * fall in deviance of `tolerance`, or after `max_steps`. */
ms_status ms_grouped_descend(ms_grouped_problem *problem, double tolerance, size_t max_steps,
                             ms_point *point);
