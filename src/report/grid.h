/* A table on a page. Declare the columns, give the cells row by row, and finish.
 *
 * CSV is streamed at full precision. The other styles round the numbers of a column together. On a
 * terminal, text is cut to fit. There and in LaTeX, a wide table is split into panels, each of
 * which repeats the key columns. An error is recorded in the status of the page's output. */
#pragma once

#include "report/page.h"

typedef enum ms_grid_kind {
    MS_GRID_TEXT,
    MS_GRID_COUNT,      /* no decimals if all are integers; otherwise as a score */
    MS_GRID_SCORE,      /* only differences matter, so 2 decimals */
    MS_GRID_PROPORTION, /* from 0 to 1: 3 decimals, and "<0.001" */
    MS_GRID_MEASURE,    /* of one scale: equal decimals, with 4 digits in the smallest */
    MS_GRID_ESTIMATE,   /* of mixed scales: 6 significant digits each */
    MS_GRID_APPROXIMATE /* of mixed scales: 3 significant digits each */
} ms_grid_kind;

enum { MS_ESTIMATE_DIGITS = 6 };

typedef struct ms_grid_column {
    const char *title;
    ms_grid_kind kind;
    bool is_key;
} ms_grid_column;

typedef struct ms_grid_cell {
    const char *text; /* NULL for a number */
    double value;
    size_t padding; /* spaces after it */
} ms_grid_cell;

/* Lets an HTML table hold markup in one column, and highlight one row. */
typedef struct ms_table_hooks {
    size_t column; /* whose cells `write_cell` writes */
    void (*write_cell)(const void *state, size_t row, ms_text *out);
    const void *state;
    size_t marked_row; /* SIZE_MAX for none */
} ms_table_hooks;

/* Start with only `page` set: MS_GRID() does so. */
typedef struct ms_grid {
    ms_page *page;
    const ms_table_hooks *hooks; /* may be set, for HTML */
    MS_LIST(ms_grid_column) columns;
    MS_LIST(ms_grid_cell) cells;
    /* Set this for a narrow table that may be very long. It is then written in batches, and a
     * column may widen on the way. */
    bool streams;
    bool has_begun;
    size_t *widths;
    ms_arena cell_arena;
    size_t lead_count;  /* optional: how many leading columns should fit in the first panel */
    size_t list_column; /* optional: a column, not the first, of lists that are cut between items */
    size_t cut_width;   /* set on finishing: the width that text was cut to, or 0 */
    ms_arena arena;
} ms_grid;

void ms_grid_free(ms_grid *grid);

/* A grid that is freed on every way out of its block. */
#define MS_GRID(name, on_page)                                                                     \
    ms_grid name __attribute__((cleanup(ms_grid_free))) = {.page = (on_page)}

/* Titles and cells are copied. */
void ms_grid_add_column(ms_grid *grid, const char *title, ms_grid_kind kind);

/* Adds a column that identifies the row. Key columns come first. */
void ms_grid_add_key(ms_grid *grid, const char *title, ms_grid_kind kind);

/* Both may fill a cell of any column. NULL is blank; NaN is "-", or empty in CSV. */
void ms_grid_text(ms_grid *grid, const char *text);
void ms_grid_number(ms_grid *grid, double value);

/* For a column of MS_GRID_ESTIMATE: a number that is shown at least to the precision of `error`. */
void ms_grid_estimate(ms_grid *grid, double value, double error);

void ms_grid_finish(ms_grid *grid);
