/* A tuning set: the rows on which one penalty is chosen, with their design and folds. */
#pragma once

#include "tune/solver.h"

/* A cell holds one fold's moments. Each repeat's first cell is for rows that are never held out. */
typedef struct ms_cells {
    size_t fold_count;
    ms_moments *items; /* NULL where they are not kept */
} ms_cells;

static inline ms_moments *ms_cells_at(ms_cells cells, size_t repeat, int32_t fold)
{
    return &cells.items[repeat * (cells.fold_count + 1) + (size_t)(fold + 1)];
}

typedef struct ms_tuning_set {
    const ms_tuned_plan *plan;
    const ms_request *request;
    /* In nested cross-validation these three are the outer level's, and have more rows. */
    const ms_target *target;
    const ms_basis *basis;
    const ms_regression *regression;
    ms_rows indices; /* the indices of the request's rows in the design */

    const ms_split *split; /* the folds for tuning, or NULL */
    ms_cells cells;
} ms_tuning_set;

/* Makes a set with no split. Nothing can be fitted if the design has an error. A predictor points
 * into the basis, so the basis has an arena of its own. */
ms_status ms_tuning_set_make(ms_task *task, const ms_tuned_plan *plan, const ms_request *request,
                             ms_arena *basis_arena, ms_arena *arena, ms_tuning_set *set);

/* Sets the split, and computes each fold's moments where that saves time. */
ms_status ms_tuning_set_split(ms_task *task, ms_tuning_set *set, const ms_split *split,
                              ms_arena *arena);

/* Prepares a fold's training rows, or all the set's rows if `fold` is SIZE_MAX. Their design is the
 * set's own, unless they lack a factor's level or the end of a range, or the data have gaps. */
ms_status ms_tuning_set_train(ms_task *task, const ms_tuning_set *set, size_t repeat, size_t fold,
                              double gamma, double min_lambda, ms_arena *arena,
                              ms_training **training, ms_rows *held_out);

/* Makes the tuning set of an outer fold, whose request is `request`. It reuses the remaining outer
 * cells if those are its inner folds. */
ms_status ms_tuning_set_of_fold(ms_task *task, const ms_tuning_set *outer, size_t repeat,
                                size_t fold, const ms_request *request, ms_arena *arena,
                                ms_tuning_set *inner, ms_rows *held_out);

/* Copies a fold's predictions to their places in `all`, whose columns are laid out like the split's
 * `fold_of`. */
void ms_tuning_set_scatter(const ms_tuning_set *set, size_t repeat, size_t fold, ms_matrix own,
                           ms_matrix all);
