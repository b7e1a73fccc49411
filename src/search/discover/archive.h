/* The formulas that `discover` has fitted: one for each distinct curve, in bounded memory. Its
 * contents depend only on what was added, and in what order. */
#pragma once

#include "base/hash_table.h"
#include "search/discover/problem.h"

typedef struct ms_fitted_draft {
    ms_draft draft;
    ms_formula_score fit;
    bool is_snapped; /* its constants have been tried at simple values */
} ms_fitted_draft;

/* A tree that was fitted, whether or not it was kept. */
typedef struct ms_tried_tree {
    uint64_t key;
    double nll; /* the least that it reached */
} ms_tried_tree;

typedef struct ms_archive {
    MS_LIST(ms_fitted_draft);
    MS_LIST(ms_tried_tree) tried;
    ms_hash_table tried_index;
    size_t rows; /* on which the formulas are scored */
    ms_arena *arena;
} ms_archive;

/* Keys a tree without regard to its parameters' values, or to the order of its terms and factors.
 */
uint64_t ms_draft_key(const ms_draft *draft);

/* Returns the least nll of the tree with this key, or NaN if it was never fitted. */
double ms_archive_tried(const ms_archive *archive, uint64_t key);
ms_status ms_archive_record(ms_archive *archive, ms_task *task, ms_tried_tree tried);

/* Of two formulas with one curve, the better stays. One with no finite score is ignored. */
ms_status ms_archive_add(ms_archive *archive, ms_task *task, const ms_fitted_draft *fitted);

/* Leaves the best `overall` and the best `of_each_size`, the best first. */
void ms_archive_prune(ms_archive *archive, size_t overall, size_t of_each_size);

/* Removes each formula that beats one in fewer of its variables by less than the code length of
 * choosing the others, which a description length omits. Among many columns, some would otherwise
 * enter by chance. The archive must be in order. */
void ms_archive_drop_chance_variables(ms_archive *archive, size_t variable_count);

/* Keys a formula's size, number of parameters, functions and variables. */
uint64_t ms_draft_shape(const ms_draft *draft);
