#include "design/storage.h"
#include "numeric/columns.h"

enum {
    MAX_STORED_VALUES = 1 << 24, /* 128 MiB of doubles */
    SUM_ROWS = 1024              /* this many sums stay in the L1 cache while the columns pass */
};

static bool is_stored(const ms_design *design)
{
    return design->held.values || design->columns;
}

ms_status ms_design_new(ms_task *task, const ms_basis *basis, const ms_table *table, ms_rows rows,
                        bool reread, ms_arena *arena, ms_design *design)
{
    *design = (ms_design){rows.count, basis->count, .basis = basis, .table = table, .rows = rows};
    size_t first;
    bool streams = !reread || rows.count * basis->count > MAX_STORED_VALUES ||
                   ms_basis_dominant_dummies(basis, &first) > 0;
    if (rows.count > MS_DESIGN_BLOCK && streams)
        return ms_matrix_new(task, arena, MS_DESIGN_BLOCK, basis->count, &design->buffer);
    MS_TRY(ms_matrix_new(task, arena, rows.count, basis->count, &design->held));
    return ms_basis_fill(task, basis, 0, table, rows, design->held);
}

ms_status ms_design_block(ms_task *task, const ms_design *design, size_t first, ms_matrix *block)
{
    ms_rows rows = ms_rows_block(ms_rows_all(design->row_count), first, MS_DESIGN_BLOCK);
    if (design->held.values) {
        *block = ms_matrix_part(design->held, first, rows.count, 0, design->column_count);
        return MODSEL_OK;
    }
    *block = ms_matrix_part(design->buffer, 0, rows.count, 0, design->column_count);
    MS_TRY(ms_task_poll(task));
    return ms_design_copy(task, design, rows, 0, *block);
}

ms_status ms_design_copy(ms_task *task, const ms_design *design, ms_rows rows, size_t first_column,
                         ms_matrix out)
{
    if (!is_stored(design))
        return ms_basis_fill(task, design->basis, first_column, design->table,
                             ms_rows_slice(design->rows, rows.first, rows.count), out);
    for (size_t j = 0; j < out.columns; j++)
        ms_design_gather(design, first_column + j, rows, 0, 1, ms_matrix_column(out, j));
    return MODSEL_OK;
}

ms_status ms_design_apply(ms_task *task, const ms_design *design, const double *coefficients,
                          double *values)
{
    if (!is_stored(design))
        return ms_basis_add(task, design->basis, coefficients, design->table, design->rows, values);
    for (size_t first = 0; first < design->row_count; first += MS_DESIGN_BLOCK)
        for (size_t j = 0; j < design->column_count; j++)
            ms_axpy(ms_min_size(design->row_count - first, MS_DESIGN_BLOCK), coefficients[j],
                    ms_design_column(design, j) + first, values + first);
    return MODSEL_OK;
}

ms_status ms_design_reserve(ms_task *task, size_t rows, size_t capacity, ms_arena *arena,
                            ms_design *design)
{
    *design = (ms_design){.row_count = rows};
    MS_ALLOC(task, arena, design->columns, capacity);
    return MODSEL_OK;
}

void ms_design_share(ms_design *design, size_t position, const ms_design *source, size_t j)
{
    design->columns[position] = ms_design_column(source, j);
    design->column_count += position == design->column_count;
}

ms_design ms_design_columns(const ms_design *design, size_t first, size_t count)
{
    if (design->columns)
        return (ms_design){design->row_count, count, .columns = design->columns + first};
    return ms_design_of_matrix(ms_matrix_part(design->held, 0, design->row_count, first, count));
}

void ms_design_apply_rows(const ms_design *design, const double *coefficients, size_t first,
                          size_t count, double *values)
{
    if (design->columns)
        for (size_t i = 0; i < count; i += SUM_ROWS)
            ms_columns_combine(design->column_count, design->columns, coefficients, first + i,
                               ms_min_size(count - i, SUM_ROWS), values + i);
    else if (design->column_count > 0)
        ms_matrix_apply(1, ms_matrix_part(design->held, first, count, 0, design->column_count),
                        MS_PLAIN, coefficients, 1, values);
}

void ms_design_apply_transposed(const ms_design *design, ms_matrix vectors, ms_matrix products)
{
    if (design->columns)
        ms_columns_cross(design->columns, vectors, products);
    else
        ms_matrix_multiply(1, design->held, MS_TRANSPOSED, vectors, MS_PLAIN, 0, products);
}

void ms_design_gather(const ms_design *design, size_t j, ms_rows rows, double centre,
                      double multiplier, double *values)
{
    const double *column = ms_design_column(design, j);
    if (rows.index)
        for (size_t i = 0; i < rows.count; i++)
            values[i] = (column[rows.index[i]] - centre) * multiplier;
    else
        for (size_t i = 0; i < rows.count; i++)
            values[i] = (column[rows.first + i] - centre) * multiplier;
}

void ms_design_add_column(const ms_design *design, size_t j, const double *weights, double centre,
                          double multiplier, double *values)
{
    const double *column = ms_design_column(design, j);
    for (size_t i = 0; i < design->row_count; i++)
        values[i] += multiplier * weights[i] * (column[i] - centre);
}

double ms_design_column_dot(const ms_design *design, size_t j, const double *vector)
{
    return ms_dot(design->row_count, ms_design_column(design, j), vector);
}

void ms_design_column_sums(const ms_design *design, size_t j, const double *weights, double centre,
                           double sums[2])
{
    ms_column_shifted_moments(design->row_count, ms_design_column(design, j), weights, centre,
                              sums);
}
