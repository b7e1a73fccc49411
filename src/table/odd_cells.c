#include "table/odd_cells.h"

#include "base/number.h"
#include "base/text.h"
#include "table/cells.h"

#include <math.h>
#include <string.h>

/* One cell is always few. Several are few up to these shares of the filled cells; more than that
 * suggests a column of another kind, or values beyond a limit of detection. */
enum { SEVERAL_CELLS = 3, ROWS_PER_CELL_OF_SEVERAL = 20, ROWS_PER_CELL = 100, CELLS_NAMED = 5 };

static bool are_few(size_t odd, size_t filled)
{
    return odd == 1 || odd * ROWS_PER_CELL <= filled ||
           (odd <= SEVERAL_CELLS && odd * ROWS_PER_CELL_OF_SEVERAL <= filled);
}

/* As `readable`, for a column that came as text: infinity marks a cell that is no number. */
static ms_status read_levels(ms_task *task, const ms_column *column, size_t count, double *values)
{
    MS_SCRATCH(scratch);
    double *of_level;
    MS_ALLOC(task, &scratch, of_level, column->level_count);
    for (size_t level = 0; level < column->level_count; level++) {
        const ms_cell cell = {column->levels[level], strlen(column->levels[level])};
        if (ms_cell_may_be_missing(cell))
            of_level[level] = NAN;
        else if (!ms_number_parse(cell.text, &of_level[level]))
            of_level[level] = INFINITY;
    }
    for (size_t row = 0; row < count; row++)
        values[row] = isnan(column->values[row]) ? NAN : of_level[(size_t)column->values[row]];
    return MODSEL_OK;
}

ms_status ms_column_blank_odd_cells(ms_task *task, const ms_table *table, ms_arena *arena,
                                    ms_column *column, const char **note)
{
    *note = NULL;
    if (!column->readable && (!column->levels || column->error))
        return MODSEL_OK;
    double *values;
    MS_ALLOC(task, arena, values, table->row_count);
    if (column->readable)
        memcpy(values, column->readable, table->row_count * sizeof *values);
    else
        MS_TRY(read_levels(task, column, table->row_count, values));
    MS_TEXT(cells);
    size_t odd = 0, filled = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        filled += !isnan(values[row]);
        if (!isinf(values[row]))
            continue;
        const char *text = column->levels ? column->levels[(size_t)column->values[row]]
                           : odd == 0     ? column->first_unreadable
                                          : NULL;
        odd++;
        values[row] = NAN;
        if (!ms_text_next_item(&cells, CELLS_NAMED))
            continue;
        if (text)
            ms_text_printf(&cells, "'%s' in ", text);
        ms_text_printf(&cells, "row %zu", ms_table_row_number(table, row));
    }
    if (odd == 0 || !are_few(odd, filled))
        return MODSEL_OK;
    MS_TRY(ms_text_end_list(&cells, task, CELLS_NAMED));
    MS_NEED(task,
            *note = ms_arena_printf(arena, "column %s holds numbers but for %s, read as missing",
                                    column->name, ms_text_string(&cells)));
    *column = (ms_column){.name = column->name, .values = values};
    return MODSEL_OK;
}

ms_status ms_table_blank_odd_cells(ms_task *task, const ms_table *known, ms_arena *arena,
                                   const ms_table **table)
{
    ms_table *view = NULL;
    for (size_t j = 0; j < known->column_count; j++) {
        const size_t own = known->columns[j].skips_odd_cells
                               ? ms_table_find(*table, known->columns[j].name)
                               : MS_NO_COLUMN;
        if (own == MS_NO_COLUMN)
            continue;
        ms_column column = (*table)->columns[own];
        const char *note;
        MS_TRY(ms_column_blank_odd_cells(task, *table, arena, &column, &note));
        if (!note)
            continue;
        if (!view) {
            MS_NEED(task, view = ms_arena_copy(arena, *table, 1, sizeof *view));
            MS_NEED(task, view->columns = ms_arena_copy(arena, view->columns, view->column_count,
                                                        sizeof column));
            *table = view;
        }
        view->columns[own] = column;
        ms_task_note(task, "%s: %s", view->source ? view->source : "the new rows", note);
    }
    return MODSEL_OK;
}
