#include "fit/penalised/design.h"

#include <math.h>

enum { SAMPLED_ROWS = 32 };

/* A column whose mean exceeds its spread by this factor is shifted, to avoid cancellation. */
static const double LARGEST_MEAN_TO_SPREAD = 100;

void ms_gather_scaled(const double *column, ms_rows rows, double centre, double multiplier,
                      double *block)
{
    if (rows.index)
        for (size_t i = 0; i < rows.count; i++)
            block[i] = (column[rows.index[i]] - centre) * multiplier;
    else
        for (size_t i = 0; i < rows.count; i++)
            block[i] = (column[rows.first + i] - centre) * multiplier;
}

static double shift_for(const double *values, size_t count)
{
    double spread = 0;
    for (size_t i = 1; i < count && i < SAMPLED_ROWS; i++)
        spread = fmax(spread, fabs(values[i] - values[0]));
    return count > 0 && fabs(values[0]) > LARGEST_MEAN_TO_SPREAD * spread ? values[0] : 0;
}

static ms_status check_finite(ms_task *task, const ms_target *target, const char *name,
                              const double *values, ms_arena *arena, ms_regression *design)
{
    for (size_t i = 0; i < design->rows && !design->error; i++) {
        if (isfinite(values[i]))
            continue;
        size_t row = ms_table_row_number(target->data->table, ms_rows_at(target->rows, i));
        MS_NEED(task,
                design->error = ms_arena_printf(arena, "%s is not finite in row %zu", name, row));
    }
    return MODSEL_OK;
}

/* Takes the next column of `pending`, which is refilled with all consecutive computed columns at
 * once, because neighbours such as the degrees of a polynomial share work. */
static ms_status take_computed(ms_task *task, const ms_basis *basis, size_t column,
                               const ms_target *target, ms_arena *arena, ms_matrix *pending,
                               ms_matrix *computed)
{
    const ms_table *table = target->data->table;
    if (pending->columns == 0) {
        size_t end = column + 1;
        while (end < basis->count && !ms_basis_borrow(basis, end, table))
            end++;
        MS_TRY(ms_matrix_new(task, arena, target->rows.count, end - column, pending));
        MS_TRY(ms_basis_fill(task, basis, column, table, target->rows, *pending));
    }
    *computed = ms_matrix_part(*pending, 0, pending->rows, 0, 1);
    *pending = ms_matrix_part(*pending, 0, pending->rows, 1, pending->columns - 1);
    return MODSEL_OK;
}

static ms_status make_column(ms_task *task, const ms_basis *basis, size_t column,
                             const ms_target *target, ms_arena *arena, ms_matrix *pending,
                             ms_regression *design, const double **values, double *shift)
{
    ms_rows rows = target->rows;
    const double *borrowed = ms_basis_borrow(basis, column, target->data->table);
    if (borrowed && !rows.index) {
        *values = borrowed + rows.first;
        if (!design->intercept || shift_for(*values, rows.count) == 0)
            return MODSEL_OK;
    }
    ms_matrix computed;
    if (borrowed) {
        MS_TRY(ms_matrix_new(task, arena, rows.count, 1, &computed));
        ms_gather_scaled(borrowed, rows, 0, 1, computed.values);
    } else {
        MS_TRY(take_computed(task, basis, column, target, arena, pending, &computed));
        MS_TRY(check_finite(task, target, basis->columns[column].name, computed.values, arena,
                            design));
    }
    *values = computed.values;
    *shift = design->intercept ? shift_for(computed.values, rows.count) : 0;
    for (size_t i = 0; *shift != 0 && i < rows.count; i++)
        computed.values[i] -= *shift;
    return MODSEL_OK;
}

static ms_status take_offset_from_response(ms_task *task, ms_arena *arena, ms_regression *design)
{
    double *y;
    MS_ALLOC(task, arena, y, design->rows);
    for (size_t i = 0; i < design->rows; i++)
        y[i] = design->y[i] - (design->offset ? design->offset[i] : 0);
    design->y_shift = design->intercept ? shift_for(y, design->rows) : 0;
    for (size_t i = 0; i < design->rows; i++)
        y[i] -= design->y_shift;
    design->y = y;
    design->offset = NULL;
    return MODSEL_OK;
}

ms_status ms_regression_make(ms_task *task, const ms_basis *basis, const ms_target *target,
                             const bool *free_terms, bool standardize, ms_arena *arena,
                             ms_regression *design)
{
    size_t first = basis->count > 0 && basis->columns[0].term == SIZE_MAX;
    size_t count = basis->count - first;
    const double **columns;
    double *shifts;
    double *ones;
    bool *is_free = NULL;
    MS_ALLOC(task, arena, columns, count + 1);
    MS_ALLOC(task, arena, shifts, count);
    MS_ALLOC(task, arena, ones, target->rows.count);
    if (free_terms)
        MS_ALLOC(task, arena, is_free, count);
    *design = (ms_regression){.rows = target->rows.count,
                              .count = count,
                              .columns = columns,
                              .labels = basis->columns + first,
                              .shifts = shifts,
                              .free = is_free,
                              .intercept = first,
                              .standardize = standardize,
                              .likelihood = target->data->likelihood,
                              .response = target->y,
                              .response_offset = target->offset,
                              .y = target->y,
                              .weights = target->weights,
                              .offset = target->offset,
                              .error = target->error};
    ms_matrix pending = {0};
    for (size_t j = 0; j < count && !design->error; j++) {
        MS_TRY(make_column(task, basis, first + j, target, arena, &pending, design, &columns[j],
                           &shifts[j]));
        if (free_terms)
            is_free[j] = free_terms[basis->columns[first + j].term];
    }
    for (size_t i = 0; i < design->rows; i++)
        ones[i] = 1;
    columns[count] = ones;
    if (design->y && ms_likelihood_is_quadratic(&design->likelihood))
        MS_TRY(take_offset_from_response(task, arena, design));
    return MODSEL_OK;
}
