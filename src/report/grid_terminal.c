/* Fits a table into the width of a terminal. */
#include "report/grid_layout.h"

#include <string.h>

enum { MIN_TEXT_WIDTH = 16, MAX_ALIGNED_WIDTH = 12, MAX_KEY_WIDTH = 44 };

/* Pads numbers on the right to align their decimal points, unless the column gets too wide. */
static void align_decimal_points(ms_grid *grid, size_t column, size_t *width)
{
    size_t whole = 0, fraction = 0;
    for (size_t i = column; i < grid->cells.count; i += grid->columns.count) {
        const char *text = grid->cells.items[i].text;
        size_t point = strcspn(text, ".e");
        whole = point > whole ? point : whole;
        fraction = strlen(text + point) > fraction ? strlen(text + point) : fraction;
    }
    if (whole + fraction > MAX_ALIGNED_WIDTH)
        return;
    *width = whole + fraction > *width ? whole + fraction : *width;
    for (size_t i = column; i < grid->cells.count; i += grid->columns.count) {
        ms_grid_cell *cell = &grid->cells.items[i];
        cell->padding = fraction - strlen(cell->text + strcspn(cell->text, ".e"));
    }
}

/* Returns the width written. */
static size_t write_fitted(ms_text *out, const char *text, size_t width)
{
    MS_TEXT(fitted);
    ms_display_shorten(text, width, "...", &fitted);
    ms_style_escape(MS_STYLE_TERMINAL, ms_text_string(&fitted), out);
    ms_output_inherit(out, &fitted);
    return ms_display_width(ms_text_string(&fitted));
}

static void write_panel(ms_grid *grid, const size_t *widths, ms_panel panel)
{
    for (size_t row = grid->has_begun; row < ms_grid_row_count(grid); row++) {
        size_t pending_spaces = 0; /* These are held back so that no line ends in spaces. */
        for (size_t j = 0; j < panel.last; j++) {
            if (!ms_panel_holds(grid, panel, j))
                continue;
            const char *text = ms_grid_text_at(grid, row, j);
            size_t padding =
                row ? grid->cells.items[(row - 1) * grid->columns.count + j].padding : 0;
            size_t width = ms_display_width(text) + padding;
            bool to_right = grid->columns.items[j].kind != MS_GRID_TEXT;
            pending_spaces += MS_GRID_GAP;
            if (!*text) {
                pending_spaces += widths[j];
                continue;
            }
            ms_text_printf(grid->page->out, "%*s",
                           (int)(pending_spaces + (to_right ? widths[j] - width : 0)), "");
            size_t used = write_fitted(grid->page->out, text, widths[j]);
            pending_spaces = to_right ? padding : widths[j] - used;
        }
        ms_text_char(grid->page->out, '\n');
    }
}

static size_t count_wider(const ms_grid *grid, size_t column, size_t width)
{
    size_t count = 0;
    for (size_t row = 0; row < ms_grid_row_count(grid); row++)
        count += ms_display_width(ms_grid_text_at(grid, row, column)) > width;
    return count;
}

/* Narrows the widest text column so that the table fits in one panel, if the column stays wide or
 * at most a third of its cells are cut. Otherwise it is narrowed to fit the leading columns. */
static void narrow_text(ms_grid *grid, size_t *widths)
{
    size_t total = 0, lead = 0, widest = SIZE_MAX;
    for (size_t j = 0; j < grid->columns.count; j++) {
        total += MS_GRID_GAP + widths[j];
        lead = j < grid->lead_count ? total : lead;
        if (grid->columns.items[j].kind == MS_GRID_TEXT &&
            (widest == SIZE_MAX || widths[j] > widths[widest]))
            widest = j;
    }
    if (total <= MS_PAGE_WIDTH || widest == SIZE_MAX || widths[widest] <= MIN_TEXT_WIDTH)
        return;
    size_t others = total - widths[widest];
    size_t beside_lead = lead > widths[widest] ? lead - widths[widest] : 0;
    size_t available = beside_lead + MAX_KEY_WIDTH <= MS_PAGE_WIDTH    ? MAX_KEY_WIDTH
                       : beside_lead + MIN_TEXT_WIDTH <= MS_PAGE_WIDTH ? MS_PAGE_WIDTH - beside_lead
                                                                       : MIN_TEXT_WIDTH;
    if (others + MIN_TEXT_WIDTH <= MS_PAGE_WIDTH &&
        (others + MAX_KEY_WIDTH <= MS_PAGE_WIDTH ||
         3 * count_wider(grid, widest, MS_PAGE_WIDTH - others) <= ms_grid_row_count(grid)))
        widths[widest] = MS_PAGE_WIDTH - others;
    else if (widths[widest] > available)
        widths[widest] = available;
    grid->cut_width = widths[widest];
}

void ms_grid_write_terminal(ms_grid *grid, size_t *widths)
{
    for (size_t j = 0; j < grid->columns.count; j++)
        if (grid->columns.items[j].kind == MS_GRID_ESTIMATE ||
            grid->columns.items[j].kind == MS_GRID_APPROXIMATE)
            align_decimal_points(grid, j, &widths[j]);
    narrow_text(grid, widths);
    for (ms_panel panel = {0}; ms_grid_next_panel(grid, MS_PAGE_WIDTH, &panel);) {
        if (!grid->has_begun)
            ms_page_block(grid->page);
        write_panel(grid, widths, panel);
    }
}
