/* Writes coefficient paths in long form, since a sparse path uses few of the columns. */

#include "report/grid.h"
#include "report/result_access.h"
#include "report/writers.h"

#include <math.h>

static void put_point(ms_grid *grid, const char *model, const ms_tuning *tuning, size_t index)
{
    const ms_path_point *point = &tuning->points[index];
    /* A point with no coefficient still has its line. */
    for (size_t k = 0; k == 0 || k < point->coefficient_count; k++) {
        bool exists = k < point->coefficient_count;
        ms_grid_text(grid, model);
        ms_grid_number(grid, (double)index);
        ms_grid_number(grid, point->lambda);
        ms_grid_number(grid, point->df);
        ms_grid_number(grid, (double)point->nonzero);
        ms_grid_number(grid, point->score);
        ms_grid_number(grid, point->score_se);
        ms_grid_text(grid, exists ? tuning->column_names[point->columns[k]] : NULL);
        ms_grid_number(grid, exists ? point->coefficients[k] : NAN);
    }
}

static ms_status put_path(ms_task *task, void *state, const ms_ranking_row *row,
                          const ms_model_result *model)
{
    ms_grid *grid = state;
    const ms_tuning *tuning = model->fit.tuning;
    for (size_t index = 0; tuning && index < tuning->point_count; index++) {
        put_point(grid, row->name, tuning, index);
        MS_TRY(ms_output_check(grid->page->out, task));
    }
    return MODSEL_OK;
}

ms_status ms_write_path_csv(ms_task *task, const ms_result *result, ms_text *text)
{
    static const char *const NUMBERS[] = {"step", "lambda", "df", "nonzero", "score", "score_se"};
    ms_page page = {.out = text, .style = MS_STYLE_CSV};
    MS_GRID(grid, &page);
    ms_grid_add_column(&grid, "model", MS_GRID_TEXT);
    for (size_t i = 0; i < MS_COUNT_OF(NUMBERS); i++)
        ms_grid_add_column(&grid, NUMBERS[i], MS_GRID_ESTIMATE);
    ms_grid_add_column(&grid, "parameter", MS_GRID_TEXT);
    ms_grid_add_column(&grid, "value", MS_GRID_ESTIMATE);
    MS_TRY(ms_visit_rows(task, &result->ranking, result->ranking.row_count, put_path, &grid));
    ms_grid_finish(&grid);
    return MODSEL_OK;
}
