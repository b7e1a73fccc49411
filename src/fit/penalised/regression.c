#include "fit/penalised/regression.h"

#include "design/borrow.h"

#include <math.h>

/* With fewer columns than this, or more of the cells filled, exact solves with a dense Hessian are
 * as fast as iterative ones. */
enum { MIN_SPARSE_COLUMNS = 128 };
static const double MAX_SPARSE_DENSITY = 0.15;

bool ms_regression_is_sparse(const ms_design *design)
{
    return design->column_count > MIN_SPARSE_COLUMNS &&
           (double)ms_design_cost(design) <=
               MAX_SPARSE_DENSITY * (double)design->row_count * (double)design->column_count;
}

static ms_status take_offset_from_response(ms_task *task, ms_arena *arena,
                                           ms_regression *regression)
{
    ms_target *target = &regression->target;
    double *y;
    MS_ALLOC(task, arena, y, target->rows.count);
    for (size_t i = 0; i < target->rows.count; i++)
        y[i] = target->y[i] - (target->offset ? target->offset[i] : 0);
    regression->y_shift = regression->intercept ? ms_shift_if_large(target->rows.count, y) : 0;
    target->y = y;
    target->offset = NULL;
    return MODSEL_OK;
}

/* The design is that of `rows`, which stand for the target's. */
static ms_status make_at(ms_task *task, const ms_basis *basis, const ms_target *target,
                         ms_rows rows, const bool *free_terms, bool standardize, ms_arena *arena,
                         ms_regression *regression)
{
    size_t first = ms_basis_has_intercept(basis), count = basis->count - first;
    const ms_likelihood *likelihood = &target->data->likelihood;
    double *shifts;
    bool *is_free = NULL;
    MS_ALLOC(task, arena, shifts, count);
    if (free_terms)
        MS_ALLOC(task, arena, is_free, count);
    for (size_t j = 0; free_terms && j < count; j++)
        is_free[j] = free_terms[basis->columns[first + j].term];
    *regression = (ms_regression){
        .count = count,
        .labels = basis->columns + first,
        .shifts = shifts,
        .free = is_free,
        .intercept = first,
        .standardize = standardize,
        .class_count = ms_data_class_count(target->data),
        .likelihood = *likelihood,
        .dispersion =
            likelihood->family->dispersion ? likelihood->family->dispersion(likelihood->noise) : 1,
        .original = target,
        .target = *target,
        .basis = basis,
        .error = target->error};
    MS_TRY(ms_design_borrow(task, basis, target->data->table, rows, arena, &regression->design,
                            shifts, &regression->error));
    regression->is_sparse = !regression->error && ms_regression_is_sparse(&regression->design);
    if (target->y && ms_likelihood_is_quadratic(&regression->likelihood))
        MS_TRY(take_offset_from_response(task, arena, regression));
    return MODSEL_OK;
}

ms_status ms_regression_make(ms_task *task, const ms_basis *basis, const ms_target *target,
                             const bool *free_terms, bool standardize, ms_arena *arena,
                             ms_regression *regression)
{
    return make_at(task, basis, target, target->rows, free_terms, standardize, arena, regression);
}

ms_status ms_regression_make_for_fold(ms_task *task, const ms_basis *basis, const ms_target *target,
                                      size_t trained, const bool *free_terms, bool standardize,
                                      ms_arena *arena, ms_regression *regression)
{
    const ms_rows rows = target->rows;
    bool *unseen, has_unseen = false;
    uint32_t *index;
    MS_ALLOC(task, arena, unseen, rows.count);
    MS_ALLOC(task, arena, index, rows.count);
    for (size_t f = 0; f < basis->factor_count; f++) {
        const ms_basis_factor *factor = &basis->factors[f];
        for (size_t first = 0; first < rows.count; first += MS_DESIGN_BLOCK) {
            const ms_rows block = ms_rows_block(rows, first, MS_DESIGN_BLOCK);
            double buffer[MS_DESIGN_BLOCK];
            const double *values;
            MS_TRY(
                ms_basis_values(task, factor->value, target->data->table, block, buffer, &values));
            for (size_t i = 0; i < block.count; i++) {
                const size_t k = ms_level_index(factor->levels, factor->level_count, values[i]);
                if (isfinite(values[i]) &&
                    (k == factor->level_count || factor->levels[k] != values[i]))
                    has_unseen = unseen[first + i] = true;
            }
        }
    }
    for (size_t i = 0; i < rows.count; i++)
        index[i] = (uint32_t)ms_rows_at(rows, unseen[i] ? trained : i);
    MS_TRY(make_at(task, basis, target, has_unseen ? (ms_rows){index, 0, rows.count} : rows,
                   free_terms, standardize, arena, regression));
    regression->unseen = has_unseen ? unseen : NULL;
    return MODSEL_OK;
}

ms_status ms_regression_moments(ms_task *task, const ms_regression *regression, size_t set_count,
                                const ms_rows *sets, ms_arena *arena, ms_moments *moments)
{
    const ms_design columns = ms_design_columns(&regression->design, 0, regression->count);
    return ms_design_gram(task, &columns, regression->target.y, regression->target.weights,
                          set_count, sets, arena, moments);
}
