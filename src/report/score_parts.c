/* Writes the top models' scores as a lack-of-fit term plus complexity penalties. */
#include "report/sections.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double SUM_TOLERANCE = 1e-9; /* This allows for rounding error in the sum. */

enum { ROWS_WITH_PARTS = 5, WIDEST_PARTS_NAME = 12 };

bool ms_parts_add_up(const ms_criterion *criterion, const ms_score *score)
{
    double sum = 0;
    for (size_t part = 0; part < MS_SCORE_PARTS && criterion->part_names[part]; part++)
        sum += score->parts[part];
    return fabs(sum - score->value) <= SUM_TOLERANCE * (1 + fabs(sum));
}

/* A criterion gets a column for each part, or one each for data and model, or none. */
static size_t count_part_columns(const ms_ranking *ranking, size_t c)
{
    const ms_criterion *criterion = ranking->criteria[c];
    size_t count = 0;
    while (count < MS_SCORE_PARTS && criterion->part_names[count])
        count++;
    if (!isfinite(ranking->rows->values[c]))
        return 0;
    return c == ranking->by ? count : criterion->parts_shown;
}

/* Writes a row's cells or, given no row, adds the columns, titled from the scores of `best`. */
static void put_parts(ms_grid *grid, const ms_ranking *ranking, const ms_model_result *best,
                      ms_shown_row shown)
{
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const ms_criterion *criterion = ranking->criteria[c];
        size_t count = count_part_columns(ranking, c);
        bool merged = count == 2 && criterion->part_names[2];
        for (size_t part = 0; part < count; part++) {
            const char *name = merged && part == 1 ? "model" : criterion->part_names[part];
            name = strcmp(name, "residual") == 0 ? "data" : name;
            char title[64];
            bool adds = part > 0 && ms_parts_add_up(criterion, &best->scores[c]);
            snprintf(title, sizeof title, "%s %s", adds ? "+" : criterion->name, name);
            if (!shown.row) {
                ms_grid_add_column(grid, title, MS_GRID_SCORE);
            } else if (isfinite(shown.row->values[c])) {
                const double *parts = shown.model->scores[c].parts;
                ms_grid_number(grid, parts[part] + (merged && part == 1 ? parts[2] : 0));
            } else {
                ms_grid_number(grid, NAN);
            }
        }
    }
}

void ms_write_score_parts(ms_page *page, const ms_ranking *ranking, const ms_shown *shown)
{
    size_t count = 0;
    bool named = count_part_columns(ranking, ranking->by) < MS_SCORE_PARTS;
    for (; count < shown->count && count < ROWS_WITH_PARTS && shown->items[count].row->rank > 0;
         count++)
        named = named && ms_display_width(shown->items[count].row->name) <= WIDEST_PARTS_NAME;
    MS_GRID(grid, page);
    ms_grid_add_key(&grid, "#", MS_GRID_COUNT);
    if (named)
        ms_grid_add_key(&grid, "model", MS_GRID_TEXT);
    size_t key_count = grid.columns.count;
    put_parts(&grid, ranking, shown->items->model, (ms_shown_row){0});
    if (count == 0 || grid.columns.count == key_count)
        return;
    ms_page_heading(page, "Cost of the data given the model, plus cost of the model");
    for (size_t i = 0; i < count; i++) {
        ms_grid_number(&grid, (double)shown->items[i].row->rank);
        if (named)
            ms_grid_text(&grid, shown->items[i].row->name);
        put_parts(&grid, ranking, shown->items->model, shown->items[i]);
    }
    ms_grid_finish(&grid);
}
