/* Formula predictors in which some parameters take one value for each level of a factor, as V does
 * in V[g]*x. The tree keeps one node for such a parameter, and `values` lists its levels in turn.
 */
#pragma once

#include "learner/predictor.h"

static inline bool ms_predictor_is_grouped(const ms_predictor *predictor)
{
    return predictor->kind == MS_PREDICTOR_FORMULA && predictor->grouped.count > 0;
}

/* Returns the factor of the tree's j-th parameter, or NULL if all rows share its value. */
static inline const ms_basis_factor *ms_group_factor(const ms_predictor *predictor, size_t j)
{
    const size_t factor = predictor->grouped.parameters[j].factor;
    return factor == MS_SHARED ? NULL : &predictor->basis.factors[factor];
}

static inline size_t ms_group_level_count(const ms_predictor *predictor, size_t j)
{
    const ms_basis_factor *factor = ms_group_factor(predictor, j);
    return factor ? factor->level_count : 1;
}

/* Replaces each parameter j that is `marked` by the column `first_column + j`. With `keeps`, the
 * parameter is added to that column, so that at 0 it yields the derivative in each row's own value.
 * Without, the other parameters are numbered anew, in order. */
ms_status ms_expr_with_parameter_columns(ms_task *task, ms_expr expr, const bool *marked,
                                         size_t first_column, bool keeps, ms_arena *arena,
                                         ms_expr *result);

/* Evaluates the tree, with the mean of the levels for a level that training lacked. `slopes`, if it
 * has values, gets a column for each parameter of the tree: the derivative in the row's own value.
 */
ms_status ms_grouped_evaluate(ms_task *task, const ms_predictor *predictor, const ms_table *table,
                              ms_rows rows, double *values, ms_matrix slopes);

/* Computes ms_predictor_gradient(). */
ms_status ms_grouped_gradient(ms_task *task, const ms_predictor *predictor, const ms_table *table,
                              ms_rows rows, ms_matrix gradient, double *work);

/* Finds the standard error of a function with this gradient in `values`, from a compact root. */
ms_status ms_grouped_standard_error(ms_task *task, const ms_predictor *predictor,
                                    const double *gradient, double *error);

/* Writes the tree with indicators, as (V1*(g == 1) + V2*(g == 2))*x, so that it has a parameter for
 * each of `values`. It holds only for the levels of the training rows. */
ms_status ms_grouped_expand(ms_task *task, const ms_predictor *predictor, ms_arena *arena,
                            ms_expr *expr);
