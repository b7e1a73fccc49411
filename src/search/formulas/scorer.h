/* Fits and scores one function of the search, as its formula learner would be scored. */
#pragma once

#include "search/formulas/best_trees.h"
#include "search/formulas/plan.h"

enum { MS_SCORER_MAX_PARAMETERS = 32 };

typedef struct ms_formula_score {
    double score; /* infinite if the formula cannot be scored */
    double nll;
    ms_fingerprint curve;
} ms_formula_score;

/* It is immutable after initialisation, so threads can share it. */
typedef struct ms_tree_scorer {
    const ms_search_plan *plan;
    ms_target target;
    const double *directions[MS_CURVE_PROJECTIONS]; /* on which fitted values are projected */
} ms_tree_scorer;

ms_status ms_tree_scorer_init(ms_tree_scorer *scorer, ms_task *task, const ms_search_plan *plan,
                              ms_arena *arena);

/* Scores any tree at the values of its `count` parameters. */
ms_status ms_formula_score_at(const ms_tree_scorer *scorer, ms_task *task, ms_expr expr,
                              size_t count, double *values, ms_formula_score *found);

/* First moves the values to the nearest optimum. */
ms_status ms_formula_refit(const ms_tree_scorer *scorer, ms_task *task, ms_expr expr, size_t count,
                           double *values, ms_formula_score *found);

/* Fits a function's equivalent trees, the first of which has the shortest code, and gives the best.
 * The score is infinite if none can be scored. */
ms_status ms_tree_fit(const ms_tree_scorer *scorer, ms_task *task, const ms_tree *trees,
                      size_t count, ms_scored_tree *scored);

/* Recomputes the score and the projections from the parameters, bit for bit as in the fit. */
ms_status ms_tree_score(const ms_tree_scorer *scorer, ms_task *task, ms_scored_tree *scored);
