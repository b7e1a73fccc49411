/* Computes a linear predictor from a basis, reading only the entries of its sparse columns. */
#include "design/storage.h"

#include <math.h>

static bool all_zero(size_t count, const double *values)
{
    for (size_t j = 0; j < count; j++)
        if (values[j] != 0)
            return false;
    return true;
}

/* Adds the columns of a run to the rows that have no cell, which need every one of them. */
static ms_status add_to_others(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                               const double *coefficients, const ms_table *table, ms_rows rows,
                               const ms_entries *others, double *sums)
{
    MS_SCRATCH(scratch);
    uint32_t *index;
    double *values;
    MS_ALLOC(task, &scratch, index, others->count);
    MS_ALLOC(task, &scratch, values, others->count);
    for (size_t k = 0; k < others->count; k++)
        index[k] = (uint32_t)ms_rows_at(rows, others->rows[k]);
    const ms_rows picked = {index, 0, others->count};
    const ms_basis_column *column = &basis->columns[first];
    if (column->piece_count > 1) {
        MS_TRY(ms_basis_add_dense(task, basis, first, count, coefficients, table, picked, values));
        for (size_t k = 0; k < others->count; k++)
            sums[others->rows[k]] += values[k];
        return MODSEL_OK;
    }
    /* Every unseen level of a factor on its own has the same effect. */
    const double *levels;
    double effect = 0;
    bool known = false;
    MS_TRY(ms_basis_values(task, column->pieces->value, table, picked, values, &levels));
    for (size_t k = 0; k < others->count; k++) {
        if (!known && isfinite(levels[k])) {
            MS_TRY(ms_basis_add_dense(task, basis, first, count, coefficients, table,
                                      ms_rows_slice(picked, k, 1), &effect));
            known = true;
        }
        sums[others->rows[k]] += isfinite(levels[k]) ? effect : NAN;
    }
    return MODSEL_OK;
}

static ms_status add_sparse(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                            const double *coefficients, const ms_table *table, ms_rows rows,
                            double *sums)
{
    MS_SCRATCH(scratch);
    ms_entries *entries, others;
    MS_ALLOC(task, &scratch, entries, count);
    MS_TRY(ms_basis_entries(task, basis, first, count, table, rows, &scratch, entries, &others));
    for (size_t j = 0; j < count; j++)
        if (coefficients[first + j] != 0)
            ms_entries_add(&entries[j], coefficients[first + j], 0, rows.count, sums);
    if (others.count == 0)
        return MODSEL_OK;
    return add_to_others(task, basis, first, count, coefficients, table, rows, &others, sums);
}

ms_status ms_basis_add(ms_task *task, const ms_basis *basis, const double *coefficients,
                       const ms_table *table, ms_rows rows, double *sums)
{
    for (size_t j = 0, count; j < basis->count; j += count) {
        count = ms_basis_sparse_run(basis, j, table);
        if (count == 0) {
            count = ms_basis_dense_run(basis, j, table);
            MS_TRY(ms_basis_add_dense(task, basis, j, count, coefficients, table, rows, sums));
        } else if (!all_zero(count, coefficients + j)) {
            MS_TRY(add_sparse(task, basis, j, count, coefficients, table, rows, sums));
        }
    }
    return MODSEL_OK;
}
