/* Writes the nested cross-validation error, and the models selected in the outer folds. */
#include "report/sections.h"

enum { CHOICES_SHOWN = 6 };

void ms_write_nested(ms_page *page, const ms_ranking *ranking)
{
    const ms_nested *nested = ranking->nested;
    ms_page_heading(page, "The whole choice, made again inside each fold");
    if (nested->unavailable)
        ms_page_item(page, "no score: %s", nested->unavailable);
    else
        ms_page_item(page, "Expect %s %s (standard error %s) on new %s.",
                     ranking->metric ? ranking->metric->name : "a score of",
                     ms_rounded(nested->score, 4).text, ms_rounded(nested->se, 3).text,
                     ranking->data->groups ? "groups" : "rows");
    if (nested->count == 0)
        return;
    MS_GRID(grid, page);
    ms_grid_add_key(&grid, "winner", MS_GRID_TEXT);
    ms_grid_add_column(&grid, "folds", MS_GRID_COUNT);
    size_t others = 0;
    for (size_t i = CHOICES_SHOWN; i < nested->count; i++)
        others += nested->chosen[i].count;
    for (size_t i = 0; i < nested->count && i < CHOICES_SHOWN; i++) {
        ms_grid_text(&grid, nested->chosen[i].name);
        ms_grid_number(&grid, (double)nested->chosen[i].count);
    }
    if (others > 0) {
        ms_grid_text(&grid, "(others)");
        ms_grid_number(&grid, (double)others);
    }
    ms_grid_finish(&grid);
}
