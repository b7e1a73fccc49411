/* Converts the best trees to ordinary formula learners. */
#pragma once

#include "language/simplify/simplify.h"
#include "search/formulas/best_trees.h"
#include "search/formulas/plan.h"

/* The formulas must be sorted by score, and are copied. Each learner starts at their values. */
ms_status ms_members_of(ms_task *task, const ms_search_plan *plan, const ms_valued_expr *found,
                        size_t count, ms_arena *arena, ms_search_result *result);

/* The trees must be sorted by score. Each learner starts at its tree's optimum. */
ms_status ms_members_make(ms_task *task, const ms_search_plan *plan, const ms_best_trees *best,
                          ms_arena *arena, ms_search_result *result);
