#include "design/basis_entries.h"

/* Returns the table's sparse column if this is that column, or a multiple of it, or else NULL. */
static const ms_sparse *source_of(const ms_basis_column *column, const ms_table *table)
{
    const ms_piece *piece = column->pieces;
    if (column->piece_count != 1)
        return NULL;
    const bool scaled = piece->kind == MS_PIECE_POWER && piece->degree == 1 && piece->centre == 0;
    return piece->kind == MS_PIECE_VALUE || scaled ? ms_sparse_variable(piece->value, table) : NULL;
}

size_t ms_basis_sparse_run(const ms_basis *basis, size_t first, const ms_table *table)
{
    size_t end = first;
    while (end < basis->count && source_of(&basis->columns[end], table))
        end++;
    return end > first ? end - first : ms_cells_run(basis, first);
}

size_t ms_basis_dense_run(const ms_basis *basis, size_t first, const ms_table *table)
{
    size_t end = first;
    while (end < basis->count && ms_basis_sparse_run(basis, end, table) == 0)
        end++;
    return end - first;
}

static ms_status scale_entries(ms_task *task, double scale, ms_arena *arena, ms_entries *entries)
{
    double *values;
    MS_ALLOC(task, arena, values, entries->count);
    for (size_t k = 0; k < entries->count; k++)
        values[k] = entries->values[k] / scale;
    entries->values = values;
    return MODSEL_OK;
}

ms_status ms_basis_entries(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                           const ms_table *table, ms_rows rows, ms_arena *arena,
                           ms_entries *columns, ms_entries *others)
{
    if (!source_of(&basis->columns[first], table))
        return ms_cells_entries(task, basis, first, count, table, rows, arena, columns, others);
    MS_SCRATCH(scratch);
    ms_row_positions positions;
    MS_TRY(ms_row_positions_find(task, rows, table->row_count, &scratch, &positions));
    *others = (ms_entries){0};
    for (size_t j = 0; j < count; j++) {
        const ms_basis_column *column = &basis->columns[first + j];
        ms_sparse picked;
        MS_TRY(ms_sparse_pick(task, source_of(column, table), &positions, arena, &picked));
        columns[j] = (ms_entries){picked.count, picked.rows, picked.values};
        if (column->pieces->kind == MS_PIECE_POWER)
            MS_TRY(scale_entries(task, column->pieces->scale, arena, &columns[j]));
    }
    return ms_task_poll(task);
}
