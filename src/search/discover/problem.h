/* The problem on which `discover` fits and compares its formulas: the run's likelihood on a bounded
 * number of rows, in a table of its own whose column v is variable v. */
#pragma once

#include "language/simplify/simplify.h"
#include "search/discover/draft.h"
#include "search/discover/poles.h"
#include "search/formulas/scorer.h"

enum { MS_DISCOVERY_MAX_ROWS = 2000, MS_DISCOVERY_MAX_VARIABLES = 256 };

/* It points into itself, so it must not be moved. Threads can share it. */
typedef struct ms_discovery {
    size_t variable_count;                         /* those that vary on these rows; may be 0 */
    ms_draft *definitions;                         /* of each, in the columns of the run's table */
    bool is_indicator[MS_DISCOVERY_MAX_VARIABLES]; /* all its values are 0 or 1 */
    ms_table table;
    ms_row_paths paths;
    ms_data data;
    ms_request request;
    ms_search_plan plan; /* by description length, whatever the run's criterion */
    ms_tree_scorer scorer;
    ms_simplifier simplifier; /* its operators are all that a formula may have */
} ms_discovery;

/* Each of the terms is one numeric atom. */
ms_status ms_discovery_init(ms_discovery *problem, ms_task *task, const ms_search_plan *plan,
                            const ms_terms *terms, ms_arena *arena);

/* Writes the linear predictor, offset included, for each of the problem's rows. */
ms_status ms_discovery_predict(const ms_discovery *problem, ms_task *task, const ms_draft *draft,
                               double *eta);

/* Writes a formula in the columns of the run's table. */
ms_draft ms_discovery_expand(const ms_discovery *problem, const ms_draft *draft);

/* Whether the formula keeps to the allowed operators and size. Of those with no variable, only a
 * free constant does, since a mean that happens to be near a whole number is no law. Nor is a
 * function of an indicator alone, such as cos(x), which only hides a constant. */
bool ms_discovery_allows(const ms_discovery *problem, const ms_draft *draft);

/* Makes `score` infinite if the formula has a pole, is undefined or oscillates between the rows. */
ms_status ms_discovery_refuse_singular(const ms_discovery *problem, ms_task *task,
                                       const ms_draft *draft, double *score);

/* Draws at most `count` of the rows without replacement, and keeps their order. */
ms_status ms_rows_draw(ms_task *task, ms_rows rows, size_t count, uint64_t stream, ms_arena *arena,
                       ms_rows *drawn);
