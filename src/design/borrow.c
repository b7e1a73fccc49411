#include "design/borrow.h"

#include "design/storage.h"

#include <math.h>

enum { SAMPLED_ROWS = 32 }; /* enough for a rough estimate of the spread */

/* A column whose mean exceeds its spread by this factor is shifted, to avoid cancellation. */
static const double LARGEST_MEAN_TO_SPREAD = 100;

static bool needs_shift(size_t count, const double *values)
{
    double spread = 0;
    for (size_t i = 1; i < count && i < SAMPLED_ROWS; i++)
        spread = fmax(spread, fabs(values[i] - values[0]));
    return count > 0 && fabs(values[0]) > LARGEST_MEAN_TO_SPREAD * spread;
}

double ms_shift_if_large(size_t count, double *values)
{
    double shift = needs_shift(count, values) ? values[0] : 0;
    for (size_t i = 0; shift != 0 && i < count; i++)
        values[i] -= shift;
    return shift;
}

/* Sets `*error` if a stored column, which is column `source` of the basis, is not finite. */
static ms_status check_finite(ms_task *task, const ms_design *design, size_t j,
                              const ms_basis_column *source, const ms_table *table, ms_rows rows,
                              ms_arena *arena, const char **error)
{
    const bool sparse = ms_design_is_sparse(design, j);
    const double *values = sparse ? design->entries[j].values : design->columns[j];
    const size_t count = values ? ms_design_column_cost(design, j) : 0;
    for (size_t k = 0; k < count && !*error; k++)
        if (!isfinite(values[k])) {
            const size_t row = ms_rows_at(rows, sparse ? design->entries[j].rows[k] : k);
            MS_NEED(task, *error = ms_arena_printf(arena, "%s is not finite in row %zu",
                                                   source->name, ms_table_row_number(table, row)));
        }
    return MODSEL_OK;
}

/* Computes all the consecutive columns from `first` on that cannot be borrowed, because neighbours
 * such as the degrees of a polynomial share work. Copies just one that can. */
static ms_status hold_columns(ms_task *task, const ms_basis *basis, size_t first,
                              const ms_table *table, ms_rows rows, ms_arena *arena, ms_matrix *held)
{
    const double *source = ms_basis_borrow(basis, first, table);
    size_t end = first + 1;
    while (!source && end < basis->count && !ms_basis_borrow(basis, end, table) &&
           ms_basis_sparse_run(basis, end, table) == 0)
        end++;
    MS_TRY(ms_matrix_new(task, arena, rows.count, end - first, held));
    if (source) {
        for (size_t i = 0; i < rows.count; i++)
            held->values[i] = source[ms_rows_at(rows, i)];
        return MODSEL_OK;
    }
    return ms_basis_fill(task, basis, first, table, rows, *held);
}

ms_status ms_design_borrow(ms_task *task, const ms_basis *basis, const ms_table *table,
                           ms_rows rows, ms_arena *arena, ms_design *design, double *shifts,
                           const char **error)
{
    const bool intercept = ms_basis_has_intercept(basis);
    const size_t count = basis->count - intercept;
    MS_TRY(ms_design_reserve(task, rows.count, count + 1, arena, design));
    design->column_count = count + 1;
    for (size_t j = 0; j < count && !*error;) {
        const double *source = ms_basis_borrow(basis, intercept + j, table);
        if (source && !rows.index && !(intercept && needs_shift(rows.count, source + rows.first))) {
            design->columns[j++] = source + rows.first;
            continue;
        }
        const size_t stored = ms_basis_sparse_run(basis, intercept + j, table);
        if (stored > 0)
            MS_TRY(ms_design_store_sparse(task, basis, intercept + j, stored, table, rows, arena,
                                          design, j));
        for (size_t k = 0; k < stored; k++, j++) {
            MS_TRY(check_finite(task, design, j, &basis->columns[intercept + j], table, rows, arena,
                                error));
            /* A column that is mostly nonzero was copied, and may have a large mean. */
            if (intercept && design->columns[j] && design->entries[j].values)
                shifts[j] = ms_shift_if_large(rows.count, (double *)design->columns[j]);
        }
        if (stored > 0)
            continue;
        ms_matrix held;
        MS_TRY(hold_columns(task, basis, intercept + j, table, rows, arena, &held));
        for (size_t k = 0; k < held.columns; k++, j++) {
            design->columns[j] = ms_matrix_column(held, k);
            if (!source)
                MS_TRY(check_finite(task, design, j, &basis->columns[intercept + j], table, rows,
                                    arena, error));
            shifts[j] = intercept ? ms_shift_if_large(rows.count, ms_matrix_column(held, k)) : 0;
        }
    }
    double *ones;
    MS_ALLOC(task, arena, ones, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        ones[i] = 1;
    design->columns[count] = ones;
    return MODSEL_OK;
}
