#include "tune/tuning_set.h"

#include <math.h>

/* A training set's moments are a sum over cells, so with many cells recomputing is cheaper. The
 * cells may take as much memory as the design plus EXTRA_VALUES. */
enum { MAX_CELLS = 64, EXTRA_VALUES = 1 << 22 };

/* A kernel with relevances keeps every level, so that all of them are equally far apart. */
static ms_status learn_basis(ms_task *task, const ms_tuned_plan *plan, const ms_table *table,
                             ms_rows rows, ms_arena *arena, ms_basis *basis)
{
    const bool has_relevances = plan->relevances || (plan->chooses_bandwidth && plan->standardize);
    return (has_relevances ? ms_basis_learn_one_hot : ms_basis_learn)(task, plan->learner.terms,
                                                                      table, rows, arena, basis);
}

ms_status ms_tuning_set_make(ms_task *task, const ms_tuned_plan *plan, const ms_request *request,
                             ms_arena *basis_arena, ms_arena *arena, ms_tuning_set *set)
{
    ms_target *target;
    ms_basis *basis;
    ms_regression *regression;
    MS_ALLOC(task, arena, target, 1);
    MS_ALLOC(task, arena, basis, 1);
    MS_ALLOC(task, arena, regression, 1);
    *set = (ms_tuning_set){.plan = plan,
                           .request = request,
                           .target = target,
                           .basis = basis,
                           .regression = regression,
                           .indices = ms_rows_all(request->rows.count)};
    MS_TRY(ms_target_make(task, request->data, request->rows, &plan->learner.transform, arena,
                          target));
    MS_TRY(learn_basis(task, plan, request->data->table, request->rows, basis_arena, basis));
    return ms_regression_make(task, basis, target, plan->free_terms, plan->standardize, arena,
                              regression);
}

static ms_status measure_cells(ms_task *task, const ms_tuning_set *set, size_t repeat,
                               ms_arena *arena)
{
    MS_SCRATCH(scratch);
    size_t count = set->indices.count;
    size_t cell_count = set->split->fold_count + 1;
    const int32_t *fold_of = set->split->fold_of + repeat * count;
    ms_rows *sets;
    uint32_t *indices;
    size_t *next;
    MS_ALLOC(task, &scratch, sets, cell_count);
    MS_ALLOC(task, &scratch, indices, count);
    MS_ALLOC(task, &scratch, next, cell_count);
    for (size_t i = 0; i < count; i++)
        sets[fold_of[i] + 1].count++;
    for (size_t cell = 0, first = 0; cell < cell_count; first += sets[cell++].count) {
        next[cell] = first;
        sets[cell].index = indices + first;
    }
    for (size_t i = 0; i < count; i++)
        indices[next[fold_of[i] + 1]++] = (uint32_t)ms_rows_at(set->indices, i);
    return ms_regression_moments(task, set->regression, cell_count, sets, arena,
                                 ms_cells_at(set->cells, repeat, -1));
}

ms_status ms_tuning_set_split(ms_task *task, ms_tuning_set *set, const ms_split *split,
                              ms_arena *arena)
{
    set->split = split;
    if (!split || set->cells.items || set->target->data->has_gaps ||
        split->fold_count > MAX_CELLS ||
        !ms_tuned_plan_uses_moments(set->plan, set->regression, set->indices.count))
        return MODSEL_OK;
    size_t columns = set->regression->count;
    size_t count = split->repeat_count * (split->fold_count + 1);
    if (count * columns * columns > set->indices.count * columns + EXTRA_VALUES)
        return MODSEL_OK;
    set->cells.fold_count = split->fold_count;
    MS_ALLOC(task, arena, set->cells.items, count);
    for (size_t repeat = 0; repeat < split->repeat_count; repeat++)
        MS_TRY(measure_cells(task, set, repeat, arena));
    return MODSEL_OK;
}

/* Finds a fold's rows, as indices into the design. */
static ms_status find_fold_rows(ms_task *task, const ms_tuning_set *set, size_t repeat, size_t fold,
                                ms_arena *arena, ms_rows *train, ms_rows *held_out)
{
    ms_split of_indices = *set->split;
    of_indices.rows = set->indices;
    return ms_split_rows(task, &of_indices, repeat, fold, arena, train, held_out);
}

/* Sums the cells of a fold's training rows, or gives NULL if the set has no cells. */
static ms_status sum_cells(ms_task *task, const ms_tuning_set *set, size_t repeat, size_t fold,
                           ms_arena *arena, const ms_moments **moments)
{
    *moments = NULL;
    if (!set->cells.items)
        return MODSEL_OK;
    ms_moments *sum;
    MS_ALLOC(task, arena, sum, 1);
    MS_TRY(ms_moments_new(task, set->regression->count, arena, sum));
    ms_moments_add(sum, ms_cells_at(set->cells, repeat, -1));
    for (size_t other = 0; other < set->cells.fold_count; other++)
        if (set->split->forward ? other < fold : other != fold)
            ms_moments_add(sum, ms_cells_at(set->cells, repeat, (int32_t)other));
    *moments = sum;
    return MODSEL_OK;
}

static bool is_data_dependent(const ms_terms *terms)
{
    for (size_t term = 0; term < terms->count; term++) {
        for (size_t k = 0; k < terms->items[term].atom_count; k++) {
            const ms_atom *atom = &terms->items[term].atoms[k];
            if (atom->kind == MS_ATOM_FACTOR || atom->kind == MS_ATOM_NATURAL_SPLINE ||
                (atom->kind == MS_ATOM_LEGENDRE && isnan(atom->lower)))
                return true;
        }
    }
    return false;
}

/* `part` was learnt from some of `whole`'s rows. */
static bool is_same_basis(const ms_basis *whole, const ms_basis *part)
{
    if (whole->count != part->count || whole->factor_count != part->factor_count)
        return false;
    for (size_t k = 0; k < whole->factor_count; k++)
        if (whole->factors[k].level_count != part->factors[k].level_count)
            return false;
    for (size_t j = 0; j < whole->count; j++) {
        for (size_t k = 0; k < whole->columns[j].piece_count; k++) {
            const ms_piece *a = &whole->columns[j].pieces[k];
            const ms_piece *b = &part->columns[j].pieces[k];
            if (a->kind == MS_PIECE_LEGENDRE && (a->centre != b->centre || a->scale != b->scale))
                return false;
            if (a->kind == MS_PIECE_SPLINE && !ms_spline_same_knots(a->spline, b->spline))
                return false;
        }
    }
    return true;
}

/* Finds the basis that these training rows alone give, and the design in it. */
static ms_status design_for(ms_task *task, const ms_tuning_set *set, ms_rows train, ms_arena *arena,
                            const ms_basis **basis, const ms_regression **regression)
{
    const ms_tuned_plan *plan = set->plan;
    *basis = set->basis;
    *regression = set->regression;
    const bool has_gaps = set->target->data->has_gaps;
    if (!has_gaps && !is_data_dependent(plan->learner.terms))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    uint32_t *rows;
    ms_basis *own_basis;
    ms_regression *own_regression;
    MS_ALLOC(task, &scratch, rows, train.count);
    MS_ALLOC(task, arena, own_basis, 1);
    MS_ALLOC(task, arena, own_regression, 1);
    for (size_t i = 0; i < train.count; i++)
        rows[i] = (uint32_t)ms_rows_at(set->target->rows, ms_rows_at(train, i));
    ms_target *target = ms_arena_copy(arena, set->target, 1, sizeof *target);
    MS_NEED(task, target);
    MS_TRY(ms_data_impute(task, (ms_rows){rows, 0, train.count}, arena, &target->data));
    MS_TRY(learn_basis(task, plan, target->data->table, (ms_rows){rows, 0, train.count}, arena,
                       own_basis));
    if (!has_gaps && is_same_basis(set->basis, own_basis))
        return MODSEL_OK;
    *basis = own_basis;
    *regression = own_regression;
    /* A kernel reads the held-out rows from the design, so it needs their own values there. */
    const bool is_linear = plan->solver == &ms_tuned_solver_path ||
                           plan->solver == &ms_tuned_solver_ridge_path ||
                           plan->solver == &ms_tuned_solver_columns;
    if (set->regression->is_sparse && is_linear)
        MS_TRY(ms_regression_make_for_fold(task, own_basis, target, ms_rows_at(train, 0),
                                           plan->free_terms, plan->standardize, arena,
                                           own_regression));
    else
        MS_TRY(ms_regression_make(task, own_basis, target, plan->free_terms, plan->standardize,
                                  arena, own_regression));
    if (own_regression->error)
        return ms_fail(task, MODSEL_ERROR_DATA, "in one of the folds, %s", own_regression->error);
    return MODSEL_OK;
}

ms_status ms_tuning_set_train(ms_task *task, const ms_tuning_set *set, size_t repeat, size_t fold,
                              double gamma, double min_lambda, ms_arena *arena,
                              ms_training **training, ms_rows *held_out)
{
    ms_rows train = set->indices;
    const ms_basis *basis;
    const ms_regression *regression = set->regression;
    const ms_moments *moments = NULL;
    if (fold != SIZE_MAX) {
        MS_TRY(find_fold_rows(task, set, repeat, fold, arena, &train, held_out));
        MS_TRY(design_for(task, set, train, arena, &basis, &regression));
    }
    if (regression == set->regression)
        MS_TRY(sum_cells(task, set, repeat, fold, arena, &moments));
    MS_ALLOC(task, arena, *training, 1);
    return ms_training_make(task, set->plan, regression, train, moments, gamma, min_lambda, arena,
                            *training);
}

/* Leaves `inner` with no cells unless each of its folds is one of the outer ones. */
static ms_status inherit_cells(ms_task *task, const ms_tuning_set *outer, size_t repeat,
                               size_t fold, const ms_split *split, ms_arena *arena,
                               ms_tuning_set *inner)
{
    const ms_split *whole = outer->split;
    if (whole->forward || split->repeat_count != 1 || split->fold_count + 1 != whole->fold_count)
        return MODSEL_OK;
    ms_cells cells = {split->fold_count, NULL};
    MS_ALLOC(task, arena, cells.items, split->fold_count + 1);
    const int32_t *outer_fold_of = whole->fold_of + repeat * whole->rows.count;
    for (size_t i = 0, position = 0; i < whole->rows.count; i++) {
        if (!ms_split_trains(whole, repeat, fold, i))
            continue;
        const ms_moments *given = ms_cells_at(outer->cells, repeat, outer_fold_of[i]);
        int32_t own = split->fold_of[position++];
        if (own != outer_fold_of[i] - (outer_fold_of[i] > (int32_t)fold))
            return MODSEL_OK;
        *ms_cells_at(cells, 0, own) = *given;
    }
    inner->cells = cells;
    return MODSEL_OK;
}

ms_status ms_tuning_set_of_fold(ms_task *task, const ms_tuning_set *outer, size_t repeat,
                                size_t fold, const ms_request *request, ms_arena *arena,
                                ms_tuning_set *inner, ms_rows *held_out)
{
    *inner = (ms_tuning_set){.plan = outer->plan, .request = request, .target = outer->target};
    MS_TRY(find_fold_rows(task, outer, repeat, fold, arena, &inner->indices, held_out));
    MS_TRY(design_for(task, outer, inner->indices, arena, &inner->basis, &inner->regression));
    if (inner->regression != outer->regression || !outer->cells.items)
        return MODSEL_OK;
    if (request->split)
        return inherit_cells(task, outer, repeat, fold, request->split, arena, inner);
    const ms_moments *moments;
    MS_TRY(sum_cells(task, outer, repeat, fold, arena, &moments));
    inner->cells.items = (ms_moments *)moments; /* one cell, of rows never held out */
    return MODSEL_OK;
}

void ms_tuning_set_scatter(const ms_tuning_set *set, size_t repeat, size_t fold, ms_matrix own,
                           ms_matrix all)
{
    enum { BLOCK_ROWS = 1024 }; /* so that each column is written in long ascending runs */
    size_t positions[BLOCK_ROWS], position = repeat * set->indices.count;
    for (size_t first = 0; first < own.rows; first += BLOCK_ROWS) {
        const size_t count = ms_min_size(own.rows - first, BLOCK_ROWS);
        for (size_t i = 0; i < count; position++) {
            positions[i] = position;
            i += set->split->fold_of[position] == (int32_t)fold;
        }
        for (size_t k = 0; k < own.columns; k++) {
            const double *values = ms_matrix_column(own, k) + first;
            double *column = ms_matrix_column(all, k);
            for (size_t i = 0; i < count; i++)
                column[positions[i]] = values[i];
        }
    }
}
