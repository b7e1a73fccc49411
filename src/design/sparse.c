/* The storage of sparse columns, and their products with vectors. */
#include "design/storage.h"

#include <math.h>

/* A weight found by subtraction keeps about ten digits at this fraction of the total. */
static const double MIN_RELATIVE_REST = 1e-6;

/* Centring by subtraction would cancel in a column that is mostly nonzero, so that is dense. */
static ms_status store_column(ms_task *task, ms_entries entries, ms_arena *arena, ms_design *design,
                              size_t position)
{
    double *values = NULL;
    if (2 * entries.count > design->row_count) {
        MS_ALLOC(task, arena, values, design->row_count);
        ms_entries_add(&entries, 1, 0, design->row_count, values);
    }
    design->columns[position] = values;
    design->entries[position] = entries;
    return MODSEL_OK;
}

ms_status ms_basis_store_dense(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                               const ms_table *table, ms_rows rows, ms_arena *arena,
                               const double **columns)
{
    ms_matrix held;
    MS_TRY(ms_matrix_new(task, arena, rows.count, count, &held));
    for (size_t j = 0; j < count; j++)
        columns[j] = ms_matrix_column(held, j);
    return ms_basis_fill(task, basis, first, table, rows, held);
}

ms_status ms_design_store_sparse(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                                 const ms_table *table, ms_rows rows, ms_arena *arena,
                                 ms_design *design, size_t position)
{
    ms_entries *entries = design->entries + position, others;
    MS_TRY(ms_basis_entries(task, basis, first, count, table, rows, arena, entries, &others));
    if (others.count > 0)
        return ms_basis_store_dense(task, basis, first, count, table, rows, arena,
                                    design->columns + position);
    for (size_t j = 0; j < count; j++)
        MS_TRY(store_column(task, entries[j], arena, design, position + j));
    return MODSEL_OK;
}

/* Returns the first entry at or after `row`. */
static size_t find_entry(const ms_entries *entries, size_t row)
{
    size_t low = 0, high = row > 0 ? entries->count : 0;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (entries->rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ms_entries_add(const ms_entries *entries, double multiplier, size_t first, size_t count,
                    double *values)
{
    for (size_t k = find_entry(entries, first);
         k < entries->count && entries->rows[k] < first + count; k++)
        values[entries->rows[k] - first] += multiplier * ms_entry_value(entries, k);
}

void ms_entries_gather(const ms_entries *entries, ms_rows rows, double centre, double multiplier,
                       double *values)
{
    for (size_t i = 0; i < rows.count; i++)
        values[i] = (0 - centre) * multiplier;
    if (!rows.index) {
        for (size_t k = find_entry(entries, rows.first);
             k < entries->count && entries->rows[k] < rows.first + rows.count; k++)
            values[entries->rows[k] - rows.first] =
                (ms_entry_value(entries, k) - centre) * multiplier;
        return;
    }
    for (size_t i = 0, k = 0; i < rows.count; i++) { /* a merge, while the rows ascend */
        const size_t row = rows.index[i];
        if (i == 0 || row < rows.index[i - 1])
            k = find_entry(entries, row);
        while (k < entries->count && entries->rows[k] < row)
            k++;
        if (k < entries->count && entries->rows[k] == row)
            values[i] = (ms_entry_value(entries, k) - centre) * multiplier;
    }
}

double ms_entries_dot(const ms_entries *entries, const double *vector)
{
    double sum = 0;
    for (size_t k = 0; k < entries->count; k++)
        sum += ms_entry_value(entries, k) * vector[entries->rows[k]];
    return sum;
}

void ms_entries_sums(const ms_entries *entries, size_t row_count, const double *weights,
                     double total, double centre, double sums[2])
{
    double weight = 0, sum = 0, squares = 0;
    for (size_t k = 0; k < entries->count; k++) {
        const double w = weights[entries->rows[k]], deviation = ms_entry_value(entries, k) - centre;
        weight += w;
        sum += w * deviation;
        squares += w * deviation * deviation;
    }
    double rest = total - weight; /* the weight of the zeros */
    /* Where the entries have nearly all of the weight, that difference has lost its digits, and a
     * column that is constant on the weighted rows would seem to vary. */
    if (centre != 0 && total > 0 && fabs(rest) <= MIN_RELATIVE_REST * total) {
        rest = 0;
        for (size_t i = 0, k = 0; i < row_count; i++)
            if (k < entries->count && entries->rows[k] == i)
                k++;
            else
                rest += weights[i];
    }
    sums[0] = sum - rest * centre;
    sums[1] = squares + rest * centre * centre;
}

ms_status ms_design_by_rows(ms_task *task, const ms_design *design, ms_arena *arena,
                            ms_design_rows *by_rows)
{
    if (design->by_rows) {
        *by_rows = *design->by_rows;
        return MODSEL_OK;
    }
    ms_design *dense = &by_rows->dense;
    size_t *starts;
    MS_TRY(ms_design_reserve(task, design->row_count, design->column_count, arena, dense));
    MS_ALLOC(task, arena, by_rows->dense_columns, design->column_count);
    MS_ALLOC(task, arena, starts, design->row_count + 1);
    for (size_t j = 0; j < design->column_count; j++) {
        if (ms_design_is_sparse(design, j)) {
            for (size_t k = 0; k < design->entries[j].count; k++)
                starts[design->entries[j].rows[k]]++;
            continue;
        }
        by_rows->dense_columns[dense->column_count] = j;
        ms_design_share(dense, dense->column_count, design, j);
    }
    for (size_t i = 0; i < design->row_count; i++)
        starts[i + 1] += starts[i];
    MS_ALLOC(task, arena, by_rows->columns, starts[design->row_count]);
    MS_ALLOC(task, arena, by_rows->values, starts[design->row_count]);
    for (size_t j = design->column_count; j-- > 0;)
        for (size_t k = 0; ms_design_is_sparse(design, j) && k < design->entries[j].count; k++) {
            const size_t at = --starts[design->entries[j].rows[k]];
            by_rows->columns[at] = (uint32_t)j;
            by_rows->values[at] = ms_entry_value(&design->entries[j], k);
        }
    by_rows->starts = starts;
    return MODSEL_OK;
}
