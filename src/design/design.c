#include "design/storage.h"
#include "numeric/columns.h"

enum {
    MAX_STORED_VALUES = 1 << 24, /* 128 MiB of doubles */
    SUM_ROWS = 1024              /* this many sums stay in the L1 cache while the columns pass */
};

static size_t count_dense(const ms_basis *basis, const ms_table *table)
{
    size_t count = 0;
    for (size_t j = 0; j < basis->count;) {
        const size_t dense = ms_basis_dense_run(basis, j, table);
        count += dense;
        j += dense > 0 ? dense : ms_basis_sparse_run(basis, j, table);
    }
    return count;
}

static ms_status store_apart(ms_task *task, bool reread, ms_arena *arena, ms_design *design)
{
    const ms_basis *basis = design->basis;
    MS_ALLOC(task, arena, design->columns, basis->count);
    MS_ALLOC(task, arena, design->entries, basis->count);
    for (size_t j = 0, count; j < basis->count; j += count) {
        count = ms_basis_sparse_run(basis, j, design->table);
        if (count > 0) {
            MS_TRY(ms_design_store_sparse(task, basis, j, count, design->table, design->rows, arena,
                                          design, j));
            continue;
        }
        count = ms_basis_dense_run(basis, j, design->table);
        MS_TRY(ms_basis_store_dense(task, basis, j, count, design->table, design->rows, arena,
                                    design->columns + j));
    }
    if (reread) {
        ms_design_rows *by_rows;
        MS_ALLOC(task, arena, by_rows, 1);
        MS_TRY(ms_design_by_rows(task, design, arena, by_rows));
        design->by_rows = by_rows;
    }
    return ms_matrix_new(task, arena, MS_DESIGN_BLOCK, basis->count, &design->buffer);
}

ms_status ms_design_new(ms_task *task, const ms_basis *basis, const ms_table *table, ms_rows rows,
                        bool reread, ms_arena *arena, ms_design *design)
{
    *design = (ms_design){rows.count, basis->count, .basis = basis, .table = table, .rows = rows};
    const size_t dense = rows.count > MS_DESIGN_BLOCK ? count_dense(basis, table) : basis->count;
    const bool fits = rows.count * dense <= MAX_STORED_VALUES;
    /* Where most columns are sparse, storing the others costs less than computing all of them. */
    if (dense < basis->count && (fits || 2 * dense < basis->count))
        return store_apart(task, reread, arena, design);
    const bool streams = !reread || !fits;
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
    if (!ms_design_is_stored(design))
        return ms_basis_fill(task, design->basis, first_column, design->table,
                             ms_rows_slice(design->rows, rows.first, rows.count), out);
    for (size_t j = 0; j < out.columns; j++)
        ms_design_gather(design, first_column + j, rows, 0, 1, ms_matrix_column(out, j));
    return MODSEL_OK;
}

ms_status ms_design_apply(ms_task *task, const ms_design *design, const double *coefficients,
                          double *values)
{
    if (!ms_design_is_stored(design))
        return ms_basis_add(task, design->basis, coefficients, design->table, design->rows, values);
    if (ms_design_has_sparse(design)) {
        ms_design_apply_rows(design, coefficients, 0, design->row_count, values);
        return MODSEL_OK;
    }
    for (size_t first = 0; first < design->row_count; first += MS_DESIGN_BLOCK)
        for (size_t j = 0; j < design->column_count; j++)
            ms_axpy(ms_min_size(design->row_count - first, MS_DESIGN_BLOCK), coefficients[j],
                    ms_design_column(design, j) + first, values + first);
    return MODSEL_OK;
}

/* Returns the first sparse column from `j` on, or else the number of columns. */
static size_t next_sparse(const ms_design *design, size_t j)
{
    while (j < design->column_count && design->columns[j])
        j++;
    return j;
}

bool ms_design_has_sparse(const ms_design *design)
{
    return design->columns && next_sparse(design, 0) < design->column_count;
}

size_t ms_design_cost(const ms_design *design)
{
    size_t cost = 0;
    for (size_t j = 0; j < design->column_count; j++)
        cost += ms_design_column_cost(design, j);
    return cost;
}

ms_status ms_design_reserve(ms_task *task, size_t rows, size_t capacity, ms_arena *arena,
                            ms_design *design)
{
    *design = (ms_design){.row_count = rows};
    MS_ALLOC(task, arena, design->columns, capacity);
    MS_ALLOC(task, arena, design->entries, capacity);
    return MODSEL_OK;
}

void ms_design_share(ms_design *design, size_t position, const ms_design *source, size_t j)
{
    design->columns[position] = ms_design_column(source, j);
    if (ms_design_is_sparse(source, j))
        design->entries[position] = source->entries[j];
    design->column_count += position == design->column_count;
}

ms_design ms_design_columns(const ms_design *design, size_t first, size_t count)
{
    if (design->columns)
        return (ms_design){design->row_count, count, .columns = design->columns + first,
                           .entries = design->entries + first};
    return ms_design_of_matrix(ms_matrix_part(design->held, 0, design->row_count, first, count));
}

void ms_design_apply_rows(const ms_design *design, const double *coefficients, size_t first,
                          size_t count, double *values)
{
    if (!design->columns) {
        if (design->column_count > 0)
            ms_matrix_apply(1, ms_matrix_part(design->held, first, count, 0, design->column_count),
                            MS_PLAIN, coefficients, 1, values);
        return;
    }
    for (size_t j = 0, end; j < design->column_count; j = end + 1) {
        end = next_sparse(design, j);
        for (size_t i = 0; j < end && i < count; i += SUM_ROWS)
            ms_columns_combine(end - j, design->columns + j, coefficients + j, first + i,
                               ms_min_size(count - i, SUM_ROWS), values + i);
        if (end < design->column_count && coefficients[end] != 0)
            ms_entries_add(&design->entries[end], coefficients[end], first, count, values);
    }
}

void ms_design_dots(const ms_design *design, const double *vector, double *products)
{
    if (!design->columns && design->column_count > 0)
        ms_matrix_apply(1, design->held, MS_TRANSPOSED, vector, 0, products);
    for (size_t j = 0; design->columns && j < design->column_count; j++)
        products[j] = ms_design_column_dot(design, j, vector);
}

void ms_design_apply_transposed(const ms_design *design, ms_matrix vectors, ms_matrix products)
{
    if (!design->columns) {
        ms_matrix_multiply(1, design->held, MS_TRANSPOSED, vectors, MS_PLAIN, 0, products);
        return;
    }
    for (size_t j = 0, end; j < products.rows; j = end + 1) {
        end = ms_min_size(next_sparse(design, j), products.rows);
        if (j < end)
            ms_columns_cross(design->columns + j, vectors,
                             ms_matrix_part(products, j, end - j, 0, products.columns));
        for (size_t k = 0; end < products.rows && k < vectors.columns; k++)
            ms_matrix_column(products, k)[end] =
                ms_entries_dot(&design->entries[end], ms_matrix_column(vectors, k));
    }
}

void ms_design_gather(const ms_design *design, size_t j, ms_rows rows, double centre,
                      double multiplier, double *values)
{
    const double *column = ms_design_column(design, j);
    if (ms_design_is_sparse(design, j))
        ms_entries_gather(&design->entries[j], rows, centre, multiplier, values);
    else if (rows.index)
        for (size_t i = 0; i < rows.count; i++)
            values[i] = (column[rows.index[i]] - centre) * multiplier;
    else
        for (size_t i = 0; i < rows.count; i++)
            values[i] = (column[rows.first + i] - centre) * multiplier;
}

void ms_design_add_column(const ms_design *design, size_t j, const double *weights, double centre,
                          double multiplier, double *values)
{
    if (ms_design_is_sparse(design, j)) {
        const ms_entries *entries = &design->entries[j];
        if (centre != 0)
            ms_axpy(design->row_count, -multiplier * centre, weights, values);
        for (size_t k = 0; k < entries->count; k++)
            values[entries->rows[k]] +=
                multiplier * weights[entries->rows[k]] * ms_entry_value(entries, k);
        return;
    }
    const double *column = ms_design_column(design, j);
    for (size_t i = 0; i < design->row_count; i++)
        values[i] += multiplier * weights[i] * (column[i] - centre);
}

double ms_design_column_dot(const ms_design *design, size_t j, const double *vector)
{
    if (ms_design_is_sparse(design, j))
        return ms_entries_dot(&design->entries[j], vector);
    return ms_dot(design->row_count, ms_design_column(design, j), vector);
}

void ms_design_column_sums(const ms_design *design, size_t j, const double *weights, double centre,
                           double sums[2])
{
    double total = 0;
    if (ms_design_is_sparse(design, j) && centre != 0)
        for (size_t i = 0; i < design->row_count; i++)
            total += weights[i];
    ms_design_column_sums_given(design, j, weights, total, centre, sums);
}

void ms_design_column_sums_given(const ms_design *design, size_t j, const double *weights,
                                 double total, double centre, double sums[2])
{
    if (ms_design_is_sparse(design, j))
        ms_entries_sums(&design->entries[j], design->row_count, weights, total, centre, sums);
    else
        ms_column_shifted_moments(design->row_count, ms_design_column(design, j), weights, centre,
                                  sums);
}

void ms_design_add_precisely(const ms_design *design, size_t j, long double multiplier,
                             long double *values)
{
    if (ms_design_is_sparse(design, j)) {
        const ms_entries *entries = &design->entries[j];
        for (size_t k = 0; k < entries->count; k++)
            values[entries->rows[k]] += multiplier * ms_entry_value(entries, k);
        return;
    }
    const double *column = ms_design_column(design, j);
    for (size_t i = 0; i < design->row_count; i++)
        values[i] += multiplier * column[i];
}

long double ms_design_dot_precisely(const ms_design *design, size_t j, const long double *vector)
{
    long double sum = 0;
    if (ms_design_is_sparse(design, j)) {
        const ms_entries *entries = &design->entries[j];
        for (size_t k = 0; k < entries->count; k++)
            sum += vector[entries->rows[k]] * ms_entry_value(entries, k);
        return sum;
    }
    const double *column = ms_design_column(design, j);
    for (size_t i = 0; i < design->row_count; i++)
        sum += vector[i] * column[i];
    return sum;
}
