/* A table on a page. Declare the columns, give the cells row by row, and finish.
 *
 * CSV streams, and has every digit. The other styles round each column of numbers alike. On a
 * terminal, text is cut to fit the page. There and in LaTeX, columns that do not fit go in further
 * tables below, each led by the key columns. A failure sticks to the page's output. */
#pragma once

#include "report/page.h"

typedef enum ms_grid_kind {
    MS_GRID_TEXT,
    MS_GRID_COUNT,      /* whole where it is whole, as df often is; else like a score */
    MS_GRID_SCORE,      /* only differences matter, so 2 decimals */
    MS_GRID_PROPORTION, /* from 0 to 1: 3 decimals, and "<0.001" */
    MS_GRID_MEASURE, /* like numbers in any unit: the same decimals, for 4 digits in the smallest */
    MS_GRID_ESTIMATE,   /* unlike numbers: 6 digits each */
    MS_GRID_APPROXIMATE /* unlike numbers: 3 digits each */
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
    struct {
        ms_grid_column *items;
        size_t count;
        size_t capacity;
    } columns;
    struct {
        ms_grid_cell *items;
        size_t count;
        size_t capacity;
    } cells;
    /* Set this for a narrow table that may be very long. It is then written in batches, and a
     * column may widen on the way. */
    bool streams;
    bool has_begun;
    size_t *widths;
    ms_arena cell_arena;
    size_t lead_count; /* may be set: the first columns, which belong in one table */
    size_t cut_width;  /* once finished, to which text was cut; else 0 */
    ms_arena arena;
} ms_grid;

void ms_grid_free(ms_grid *grid);

/* A grid that is freed on every way out of its block. */
#define MS_GRID(name, on_page)                                                                     \
    ms_grid name __attribute__((cleanup(ms_grid_free))) = {.page = (on_page)}

/* Titles and cells are copied. */
void ms_grid_add_column(ms_grid *grid, const char *title, ms_grid_kind kind);

/* A column that tells which row is which. These come first. */
void ms_grid_add_key(ms_grid *grid, const char *title, ms_grid_kind kind);

/* Either suits any column. NULL is blank; NaN is "-", or empty in CSV. */
void ms_grid_text(ms_grid *grid, const char *text);
void ms_grid_number(ms_grid *grid, double value);

/* For a column of MS_GRID_ESTIMATE: a number that is shown at least to the precision of `error`. */
void ms_grid_estimate(ms_grid *grid, double value, double error);

void ms_grid_finish(ms_grid *grid);
