#include "fit/penalised/regression.h"

#include "design/borrow.h"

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

ms_status ms_regression_make(ms_task *task, const ms_basis *basis, const ms_target *target,
                             const bool *free_terms, bool standardize, ms_arena *arena,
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
        .error = target->error};
    MS_TRY(ms_design_borrow(task, basis, target->data->table, target->rows, arena,
                            &regression->design, shifts, &regression->error));
    if (target->y && ms_likelihood_is_quadratic(&regression->likelihood))
        MS_TRY(take_offset_from_response(task, arena, regression));
    return MODSEL_OK;
}

ms_status ms_regression_moments(ms_task *task, const ms_regression *regression, size_t set_count,
                                const ms_rows *sets, ms_arena *arena, ms_moments *moments)
{
    const ms_design columns = ms_design_columns(&regression->design, 0, regression->count);
    return ms_design_gram(task, &columns, regression->target.y, regression->target.weights,
                          set_count, sets, arena, moments);
}
