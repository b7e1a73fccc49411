/* The layout of a table: the rounding of its numbers and its division into panels. */
#pragma once

#include "report/grid.h"

/* Counts the header too. */
static inline size_t ms_grid_row_count(const ms_grid *grid)
{
    return 1 + grid->cells.count / grid->columns.count;
}

/* Row 0 is the header. */
static inline const char *ms_grid_text_at(const ms_grid *grid, size_t row, size_t column)
{
    return row == 0 ? grid->columns.items[column].title
                    : grid->cells.items[(row - 1) * grid->columns.count + column].text;
}

enum { MS_GRID_GAP = 2 }; /* between columns */

/* One part of a wide table: the key columns, and those from `first` to before `last`. */
typedef struct ms_panel {
    size_t first;
    size_t last;
} ms_panel;

static inline bool ms_panel_holds(const ms_grid *grid, ms_panel panel, size_t column)
{
    return column < panel.last && (column >= panel.first || grid->columns.items[column].is_key);
}

/* Advances a panel, at first zeroed, to the next columns that fit. Returns false at the end. */
bool ms_grid_next_panel(const ms_grid *grid, size_t page_width, ms_panel *panel);

/* Returns the number of decimals for a column, or -1 if its numbers need exponents. */
int ms_grid_decimals(const ms_grid *grid, size_t column);

ms_digits ms_grid_rounded(ms_grid_kind kind, int decimals, double value);

/* Every cell must be text. Takes each column's full width, and sets it to the width used. */
void ms_grid_write_terminal(ms_grid *grid, size_t *widths);
