#include "report/grid_layout.h"

#include "report/html/markup.h"

#include <math.h>
#include <string.h>

enum {
    BATCH_ROWS = 20000,  /* This bounds the memory of a streamed table. */
    MAX_HTML_CELL = 200, /* A longer cell is shortened, to keep the table readable. */
    LATEX_WIDTH = 70     /* About this many digits fit in a line of the article class. */
};

void ms_grid_free(ms_grid *grid)
{
    ms_arena_free(&grid->arena);
    ms_arena_free(&grid->cell_arena);
}

/* Passes a pointer through, and records running out of memory. */
static void *checked(ms_grid *grid, void *pointer)
{
    if (!pointer && grid->page->out->status == MODSEL_OK)
        grid->page->out->status = MODSEL_ERROR_MEMORY;
    return pointer;
}

static bool has_failed(const ms_grid *grid)
{
    return grid->page->out->status != MODSEL_OK;
}

static void add_column(ms_grid *grid, ms_grid_column column)
{
    column.title = checked(grid, ms_arena_string(&grid->arena, column.title, strlen(column.title)));
    ms_grid_column *items =
        checked(grid, ms_arena_grow(&grid->arena, grid->columns.items, grid->columns.count,
                                    &grid->columns.capacity, sizeof column));
    if (has_failed(grid))
        return;
    grid->columns.items = items;
    items[grid->columns.count++] = column;
}

void ms_grid_add_column(ms_grid *grid, const char *title, ms_grid_kind kind)
{
    add_column(grid, (ms_grid_column){title, kind, false});
}

void ms_grid_add_key(ms_grid *grid, const char *title, ms_grid_kind kind)
{
    add_column(grid, (ms_grid_column){title, kind, true});
}

static void write_csv_header(const ms_grid *grid)
{
    for (size_t j = 0; j < grid->columns.count; j++) {
        ms_style_escape(MS_STYLE_CSV, grid->columns.items[j].title, grid->page->out);
        ms_text_char(grid->page->out, j + 1 < grid->columns.count ? ',' : '\n');
    }
}

static void write_rows(ms_grid *grid);

static void add_cell(ms_grid *grid, ms_grid_cell cell)
{
    ms_text *out = grid->page->out;
    if (has_failed(grid))
        return;
    if (grid->page->style == MS_STYLE_CSV) {
        if (grid->cells.count == 0)
            write_csv_header(grid);
        if (cell.text)
            ms_style_escape(MS_STYLE_CSV, cell.text, out);
        else if (isfinite(cell.value))
            ms_text_number(out, cell.value == 0 ? 0 : cell.value);
        ms_text_char(out, ++grid->cells.count % grid->columns.count ? ',' : '\n');
        return;
    }
    if (cell.text)
        cell.text = checked(grid, ms_arena_string(&grid->cell_arena, cell.text, strlen(cell.text)));
    ms_grid_cell *items =
        checked(grid, ms_arena_grow(&grid->arena, grid->cells.items, grid->cells.count,
                                    &grid->cells.capacity, sizeof cell));
    if (has_failed(grid))
        return;
    grid->cells.items = items;
    items[grid->cells.count++] = cell;
    if (grid->streams && grid->cells.count == BATCH_ROWS * grid->columns.count)
        write_rows(grid);
}

void ms_grid_text(ms_grid *grid, const char *text)
{
    add_cell(grid, (ms_grid_cell){.text = text ? text : "", .value = NAN});
}

void ms_grid_number(ms_grid *grid, double value)
{
    add_cell(grid, (ms_grid_cell){.value = value});
}

void ms_grid_estimate(ms_grid *grid, double value, double error)
{
    if (grid->page->style == MS_STYLE_CSV)
        ms_grid_number(grid, value);
    else
        ms_grid_text(grid, ms_rounded_to_error(value, error, MS_ESTIMATE_DIGITS).text);
}

/* Turns a column's numbers into text, and returns its width. */
static size_t format_column(ms_grid *grid, size_t column)
{
    int decimals = ms_grid_decimals(grid, column);
    size_t width = ms_display_width(grid->columns.items[column].title);
    for (size_t i = column; i < grid->cells.count && !has_failed(grid); i += grid->columns.count) {
        ms_grid_cell *cell = &grid->cells.items[i];
        if (!cell->text) {
            ms_digits digits =
                ms_grid_rounded(grid->columns.items[column].kind, decimals, cell->value);
            cell->text =
                checked(grid, ms_arena_string(&grid->cell_arena, digits.text, strlen(digits.text)));
        }
        size_t cell_width = cell->text ? ms_display_width(cell->text) : 0;
        width = cell_width > width ? cell_width : width;
    }
    return width;
}

/* `delimiters` go before the first cell, between cells, and after the last. */
static void write_delimited_row(const ms_grid *grid, ms_panel panel, size_t row,
                                const char *const delimiters[3])
{
    ms_text *out = grid->page->out;
    bool is_first = true;
    for (size_t j = 0; j < panel.last; j++) {
        if (!ms_panel_holds(grid, panel, j))
            continue;
        const char *text = ms_grid_text_at(grid, row, j);
        ms_text_add(out, delimiters[!is_first]);
        is_first = false;
        if (grid->page->style == MS_STYLE_LATEX && text[0] == '-' && text[1] &&
            grid->columns.items[j].kind != MS_GRID_TEXT) {
            ms_text_add(out, "$-$");
            text++;
        }
        ms_style_escape(grid->page->style, text, out);
    }
    ms_text_add(out, delimiters[2]);
}

static void write_markdown(const ms_grid *grid)
{
    static const char *const DELIMITERS[] = {"| ", " | ", " |\n"};
    const ms_panel all = {0, grid->columns.count};
    if (!grid->has_begun) {
        ms_page_block(grid->page);
        write_delimited_row(grid, all, 0, DELIMITERS);
        for (size_t j = 0; j < grid->columns.count; j++)
            ms_text_add(grid->page->out,
                        grid->columns.items[j].kind == MS_GRID_TEXT ? "|:---" : "|---:");
        ms_text_add(grid->page->out, "|\n");
    }
    for (size_t row = 1; row < ms_grid_row_count(grid); row++)
        write_delimited_row(grid, all, row, DELIMITERS);
}

/* Each panel, and each batch of a grid that streams, is a table of its own. */
static void write_latex(const ms_grid *grid)
{
    static const char *const DELIMITERS[] = {"", " & ", " \\\\\n"};
    ms_text *out = grid->page->out;
    for (ms_panel panel = {0}; ms_grid_next_panel(grid, LATEX_WIDTH, &panel);) {
        ms_page_block(grid->page);
        ms_text_add(out, "\\begin{center}\n\\begin{tabular}{");
        for (size_t j = 0; j < panel.last; j++)
            if (ms_panel_holds(grid, panel, j))
                ms_text_char(out, grid->columns.items[j].kind == MS_GRID_TEXT ? 'l' : 'r');
        ms_text_add(out, "}\n");
        for (size_t row = 0; row < ms_grid_row_count(grid); row++) {
            ms_text_add(out, row < 2 ? "\\hline\n" : "");
            write_delimited_row(grid, panel, row, DELIMITERS);
        }
        ms_text_add(out, "\\hline\n\\end{tabular}\n\\end{center}\n");
    }
}

static void write_html(const ms_grid *grid)
{
    ms_text *out = grid->page->out;
    ms_page_block(grid->page);
    ms_text_add(out, "<div class=\"scroll\"><table>\n<thead>");
    for (size_t row = 0; row < ms_grid_row_count(grid); row++) {
        const ms_table_hooks *hooks = row > 0 ? grid->hooks : NULL;
        const char *tag = row > 0 ? "td" : "th";
        ms_text_add(out, hooks && row - 1 == hooks->marked_row ? "<tr class=\"chosen\">" : "<tr>");
        for (size_t j = 0; j < grid->columns.count; j++) {
            bool is_text = grid->columns.items[j].kind == MS_GRID_TEXT;
            ms_text_printf(out, "<%s%s>", tag, is_text ? " class=\"text\"" : "");
            if (hooks && j == hooks->column)
                hooks->write_cell(hooks->state, row - 1, out);
            else
                ms_markup_fitted(out, ms_grid_text_at(grid, row, j), MAX_HTML_CELL);
            ms_text_printf(out, "</%s>", tag);
        }
        ms_text_add(out, row > 0 ? "</tr>\n" : "</tr>\n</thead><tbody>\n");
    }
    ms_text_add(out, "</tbody></table></div>\n");
}

/* Writes the buffered rows, and frees their cells. */
static void write_rows(ms_grid *grid)
{
    if (!grid->widths)
        grid->widths =
            checked(grid, ms_arena_alloc(&grid->arena, grid->columns.count, sizeof(size_t)));
    for (size_t j = 0; j < grid->columns.count && !has_failed(grid); j++) {
        size_t width = format_column(grid, j);
        grid->widths[j] = width > grid->widths[j] ? width : grid->widths[j];
    }
    if (has_failed(grid))
        return;
    if (grid->page->style == MS_STYLE_TERMINAL)
        ms_grid_write_terminal(grid, grid->widths);
    else if (grid->page->style == MS_STYLE_MARKDOWN)
        write_markdown(grid);
    else if (grid->page->style == MS_STYLE_HTML)
        write_html(grid);
    else
        write_latex(grid);
    grid->has_begun = true;
    grid->cells.count = 0;
    ms_arena_free(&grid->cell_arena);
}

void ms_grid_finish(ms_grid *grid)
{
    bool is_empty = grid->cells.count == 0;
    if (grid->page->style == MS_STYLE_CSV && is_empty)
        write_csv_header(grid);
    else if (grid->page->style != MS_STYLE_CSV && !(is_empty && grid->has_begun))
        write_rows(grid);
}
