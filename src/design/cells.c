#include "design/cells.h"

#include "design/factor_level.h"

#include <math.h>

enum {
    BLOCK_ROWS = 512,
    MIN_COLUMNS = 12,   /* the vector kernels are as fast on fewer dense columns */
    MAX_CELLS = 1 << 22 /* each has a counter, even if it has no column */
};

/* The factor of each piece of a column, or NULL for a piece that is not an indicator. */
typedef struct crossing {
    size_t piece_count;
    const ms_basis_factor *factors[MS_MAX_TERM_ATOMS];
    const ms_piece *pieces; /* of the first column, whose expressions the others share */
    size_t cell_count;
    bool has_numbers;
} crossing;

/* Returns false if the column has no cells that can be numbered. */
static bool find_crossing(const ms_basis *basis, const ms_basis_column *column, crossing *c)
{
    bool has_factor = false;
    *c = (crossing){column->piece_count, .pieces = column->pieces, .cell_count = 1};
    if (column->piece_count > MS_MAX_TERM_ATOMS)
        return false;
    for (size_t p = 0; p < column->piece_count; p++) {
        const ms_piece *piece = &column->pieces[p];
        c->has_numbers |= piece->kind != MS_PIECE_INDICATOR;
        if (piece->kind != MS_PIECE_INDICATOR)
            continue;
        for (size_t f = 0; f < basis->factor_count && !c->factors[p]; f++)
            if (ms_expr_equal(basis->factors[f].value, piece->value))
                c->factors[p] = &basis->factors[f];
        if (!c->factors[p] || c->factors[p]->level_count == 0)
            return false;
        c->cell_count *= c->factors[p]->level_count;
        if (c->cell_count > MAX_CELLS)
            return false;
        has_factor = true;
    }
    return has_factor;
}

/* Returns the number of cells if the column does not belong to the crossing. */
static size_t cell_of_column(const crossing *c, const ms_basis_column *column)
{
    size_t cell = 0;
    if (column->piece_count != c->piece_count)
        return c->cell_count;
    for (size_t p = 0; p < c->piece_count; p++) {
        const ms_basis_factor *factor = c->factors[p];
        const ms_piece *piece = &column->pieces[p];
        if ((piece->kind == MS_PIECE_INDICATOR) != (factor != NULL) ||
            (piece->value.nodes != c->pieces[p].value.nodes &&
             !ms_expr_equal(piece->value, c->pieces[p].value)))
            return c->cell_count;
        if (!factor)
            continue;
        const size_t level = ms_factor_level(factor, piece->level);
        if (level == factor->level_count)
            return c->cell_count;
        cell = cell * factor->level_count + level;
    }
    return cell;
}

size_t ms_cells_run(const ms_basis *basis, size_t first)
{
    crossing c;
    size_t end = first;
    if (basis->count - first < MIN_COLUMNS || !find_crossing(basis, &basis->columns[first], &c))
        return 0;
    while (end < basis->count && cell_of_column(&c, &basis->columns[end]) < c.cell_count)
        end++;
    return end - first < MIN_COLUMNS ? 0 : end - first;
}

/* `cells` starts as zeros. A row without a cell gets the number of cells. */
static ms_status find_cells(ms_task *task, const crossing *c, const ms_table *table, ms_rows rows,
                            uint32_t *cells)
{
    double buffer[BLOCK_ROWS];
    for (size_t p = 0; p < c->piece_count; p++) {
        const ms_basis_factor *factor = c->factors[p];
        const double *values;
        MS_TRY(ms_basis_values(task, c->pieces[p].value, table, rows, buffer, &values));
        for (size_t i = 0; !factor && i < rows.count; i++)
            cells[i] = isfinite(values[i]) ? cells[i] : (uint32_t)c->cell_count;
        for (size_t i = 0; factor && i < rows.count; i++) {
            const size_t level = ms_factor_level(factor, values[i]);
            const bool known = level < factor->level_count && cells[i] < c->cell_count;
            cells[i] = (uint32_t)(known ? cells[i] * factor->level_count + level : c->cell_count);
        }
    }
    return MODSEL_OK;
}

/* Evaluates the product of the column's other pieces on its cell. `index` is workspace. */
static ms_status fill_numbers(ms_task *task, const ms_basis_column *column, const ms_table *table,
                              ms_rows rows, uint32_t *index, ms_arena *arena, ms_entries *entries)
{
    ms_piece pieces[MS_MAX_TERM_ATOMS];
    ms_basis_column numbers = {.pieces = pieces};
    for (size_t p = 0; p < column->piece_count; p++)
        if (column->pieces[p].kind != MS_PIECE_INDICATOR)
            pieces[numbers.piece_count++] = column->pieces[p];
    for (size_t k = 0; k < entries->count; k++)
        index[k] = (uint32_t)ms_rows_at(rows, entries->rows[k]);
    ms_matrix values;
    MS_TRY(ms_matrix_new(task, arena, entries->count, 1, &values));
    entries->values = values.values;
    const ms_basis alone = {.count = 1, .columns = &numbers};
    return ms_basis_fill(task, &alone, 0, table, (ms_rows){index, 0, entries->count}, values);
}

ms_status ms_cells_entries(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                           const ms_table *table, ms_rows rows, ms_arena *arena,
                           ms_entries *columns, ms_entries *others)
{
    MS_SCRATCH(scratch);
    crossing c;
    find_crossing(basis, &basis->columns[first], &c);
    uint32_t *cells, *starts, *sorted;
    MS_ALLOC(task, &scratch, cells, rows.count);
    MS_ALLOC(task, &scratch, starts, c.cell_count + 2);
    MS_ALLOC(task, arena, sorted, rows.count);
    for (size_t i = 0; i < rows.count; i += BLOCK_ROWS)
        MS_TRY(find_cells(task, &c, table, ms_rows_block(rows, i, BLOCK_ROWS), cells + i));

    /* A counting sort, which moves each counter from the end of its cell back to the start. */
    for (size_t i = 0; i < rows.count; i++)
        starts[cells[i]]++;
    for (size_t cell = 0; cell <= c.cell_count; cell++)
        starts[cell + 1] += starts[cell];
    for (size_t i = rows.count; i-- > 0;)
        sorted[--starts[cells[i]]] = (uint32_t)i;

    *others =
        (ms_entries){rows.count - starts[c.cell_count], .rows = sorted + starts[c.cell_count]};
    for (size_t j = 0; j < count; j++) {
        const ms_basis_column *column = &basis->columns[first + j];
        const size_t cell = cell_of_column(&c, column);
        columns[j] = (ms_entries){starts[cell + 1] - starts[cell], .rows = sorted + starts[cell]};
        if (c.has_numbers && columns[j].count > 0)
            MS_TRY(fill_numbers(task, column, table, rows, cells, arena, &columns[j]));
    }
    return ms_task_poll(task);
}
