/* Fits a table into the width of a terminal. */
#include "report/grid_layout.h"

#include <stdio.h>
#include <string.h>

enum { MIN_TEXT_WIDTH = 16, MAX_ALIGNED_WIDTH = 12, MAX_KEY_WIDTH = 44 };
/* Rows further apart are never on one screen, and comparing them all would take quadratic time. */
enum { ROWS_COMPARED = 200, SHORTENINGS_TRIED = 4 };

static const char ELLIPSIS[] = "...";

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

/* Returns an earlier row whose text differs from that of `row`, yet is shown as `fitted`; or 0. */
static size_t find_alike(const ms_grid *grid, size_t column, size_t row, const char *const *shown,
                         const char *fitted)
{
    for (size_t other = row > ROWS_COMPARED ? row - ROWS_COMPARED : 1; other < row; other++)
        if (strcmp(shown[other], fitted) == 0 &&
            strcmp(ms_grid_text_at(grid, other, column), ms_grid_text_at(grid, row, column)) != 0)
            return other;
    return 0;
}

/* Shortens a cell so that it looks like no other: in the middle, or else around the place where it
 * differs, or else with the number of its row. */
static void shorten_cell(const ms_grid *grid, size_t column, size_t row, size_t width,
                         const char *const *shown, ms_text *fitted)
{
    const char *text = ms_grid_text_at(grid, row, column);
    ms_display_shorten(text, width, ELLIPSIS, fitted);
    size_t alike = find_alike(grid, column, row, shown, ms_text_string(fitted));
    for (size_t attempt = 0; alike && attempt < SHORTENINGS_TRIED; attempt++) {
        const char *other = ms_grid_text_at(grid, alike, column);
        size_t common = 0;
        while (text[common] == other[common])
            common++;
        fitted->size = 0;
        ms_display_shorten_around(text, common, width, ELLIPSIS, fitted);
        alike = find_alike(grid, column, row, shown, ms_text_string(fitted));
    }
    if (!alike)
        return;
    char mark[32];
    const int mark_width = snprintf(mark, sizeof mark, " [%zu]", row);
    fitted->size = 0;
    ms_display_shorten(text, width - (size_t)mark_width, ELLIPSIS, fitted);
    ms_text_add(fitted, mark);
}

/* Keeps the leading items of a list that fit. Returns false if not even the first does. */
static bool shorten_list(const char *text, size_t width, ms_text *fitted)
{
    const size_t room = ms_display_fit(text, width - strlen(", ") - strlen(ELLIPSIS));
    size_t end = 0;
    int depth = 0;
    for (size_t at = 0; at <= room && text[at]; at++) {
        depth += (text[at] == '[') - (text[at] == ']');
        if (depth == 0 && text[at] == ',' && text[at + 1] == ' ')
            end = at;
    }
    if (end > 0)
        ms_text_printf(fitted, "%.*s, %s", (int)end, text, ELLIPSIS);
    return end > 0;
}

static void shorten_column(ms_grid *grid, size_t column, size_t width)
{
    const size_t rows = ms_grid_row_count(grid);
    const char **shown = ms_arena_alloc(&grid->cell_arena, rows, sizeof *shown);
    bool has_memory = shown != NULL;
    for (size_t row = 0; row < rows && has_memory; row++) {
        shown[row] = ms_grid_text_at(grid, row, column);
        if (ms_display_width(shown[row]) <= width)
            continue;
        MS_TEXT(fitted);
        const bool is_list = column > 0 && column == grid->list_column;
        if (!is_list || !shorten_list(shown[row], width, &fitted))
            shorten_cell(grid, column, row, width, shown, &fitted);
        shown[row] = ms_arena_string(&grid->arena, ms_text_string(&fitted), fitted.size);
        has_memory = shown[row] && fitted.status == MODSEL_OK;
    }
    if (!has_memory) {
        grid->page->out->status = MODSEL_ERROR_MEMORY;
        return;
    }
    grid->columns.items[column].title = shown[0];
    for (size_t row = 1; row < rows; row++)
        grid->cells.items[(row - 1) * grid->columns.count + column].text = shown[row];
}

/* Whether a row has only its keys in a later panel, as in a triangular table. */
static bool is_blank(const ms_grid *grid, ms_panel panel, size_t row)
{
    for (size_t j = panel.first; j < panel.last; j++)
        if (*ms_grid_text_at(grid, row, j))
            return false;
    return row > 0 && panel.first > 0 && !grid->columns.items[panel.first - 1].is_key;
}

static void write_panel(ms_grid *grid, const size_t *widths, ms_panel panel)
{
    for (size_t row = grid->has_begun; row < ms_grid_row_count(grid); row++) {
        if (is_blank(grid, panel, row))
            continue;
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
            ms_style_escape(MS_STYLE_TERMINAL, text, grid->page->out);
            pending_spaces = to_right ? padding : widths[j] - width;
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
    const size_t page_width = ms_page_width(grid->page);
    size_t total = 0, lead = 0, widest = SIZE_MAX;
    for (size_t j = 0; j < grid->columns.count; j++) {
        total += MS_GRID_GAP + widths[j];
        lead = j < grid->lead_count ? total : lead;
        if (grid->columns.items[j].kind == MS_GRID_TEXT &&
            (widest == SIZE_MAX || widths[j] > widths[widest]))
            widest = j;
    }
    if (total <= page_width || widest == SIZE_MAX || widths[widest] <= MIN_TEXT_WIDTH)
        return;
    size_t others = total - widths[widest];
    size_t beside_lead = lead > widths[widest] ? lead - widths[widest] : 0;
    size_t available = beside_lead + MAX_KEY_WIDTH <= page_width    ? MAX_KEY_WIDTH
                       : beside_lead + MIN_TEXT_WIDTH <= page_width ? page_width - beside_lead
                                                                    : MIN_TEXT_WIDTH;
    if (others + MIN_TEXT_WIDTH <= page_width &&
        (others + MAX_KEY_WIDTH <= page_width ||
         3 * count_wider(grid, widest, page_width - others) <= ms_grid_row_count(grid)))
        widths[widest] = page_width - others;
    else if (widths[widest] > available)
        widths[widest] = available;
    grid->cut_width = widths[widest];
    shorten_column(grid, widest, widths[widest]);
}

void ms_grid_write_terminal(ms_grid *grid, size_t *widths)
{
    for (size_t j = 0; j < grid->columns.count; j++)
        if (grid->columns.items[j].kind == MS_GRID_ESTIMATE ||
            grid->columns.items[j].kind == MS_GRID_APPROXIMATE)
            align_decimal_points(grid, j, &widths[j]);
    narrow_text(grid, widths);
    if (grid->page->out->status != MODSEL_OK)
        return;
    for (ms_panel panel = {0}; ms_grid_next_panel(grid, ms_page_width(grid->page), &panel);) {
        if (!grid->has_begun)
            ms_page_block(grid->page);
        write_panel(grid, widths, panel);
    }
}
