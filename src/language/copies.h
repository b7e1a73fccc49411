/* The copies of a formula's repeats: which are exchangeable, and what orders them. */
#pragma once

#include "expr/copy_marks.h"
#include "language/formula.h"

/* Returns the subtree of a copy, which is empty if `expr` has none of that number. */
ms_expr ms_copy_subtree(ms_expr expr, uint32_t copy);

/* Returns the index of a copy's parameter in `slot`, or `count` if it has no free one there. */
size_t ms_copy_parameter(size_t count, const ms_declaration *parameters, uint32_t copy,
                         uint32_t slot);

/* Returns the parameter that orders a copy among its like: its position, or else its rate. Returns
 * `count` for a copy with no free parameter. */
size_t ms_copy_key(ms_expr expr, size_t count, const ms_declaration *parameters, uint32_t copy);

/* Whether exchanging the parameters of two copies changes neither the curve, the bounds nor the
 * prior. */
bool ms_copies_are_exchangeable(ms_expr expr, size_t count, const ms_declaration *parameters,
                                uint32_t a, uint32_t b);

/* Sorts the exchangeable copies by their keys, except those that were given different starts. */
void ms_copies_sort(const ms_formula *formula, double *values);
