/* The table of model-averaged coefficients. */
#include "report/grid.h"
#include "report/sections.h"

#include <math.h>

enum { COEFFICIENTS_SHOWN = 40 };

/* Of many, it shows those that are the most standard errors from 0, in the model's order. */
ms_status ms_write_averaged(ms_task *task, ms_page *page, const ms_averaged *averaged)
{
    if (averaged->count == 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    double *ratios;
    bool *is_shown;
    size_t picked[COEFFICIENTS_SHOWN];
    MS_ALLOC(task, &scratch, ratios, averaged->count);
    MS_ALLOC(task, &scratch, is_shown, averaged->count);
    for (size_t j = 0; j < averaged->count; j++)
        ratios[j] = fmax(fabs(averaged->coefficients[j].value) / averaged->coefficients[j].se, 0);
    const size_t count = ms_pick_largest(averaged->count, ratios, COEFFICIENTS_SHOWN, picked);
    for (size_t i = 0; i < count; i++)
        is_shown[picked[i]] = true;

    MS_GRID(grid, page);
    ms_page_heading(page, "Coefficients averaged by %s weight over %s", averaged->by,
                    averaged->search);
    ms_grid_add_key(&grid, "parameter", MS_GRID_TEXT);
    ms_grid_add_column(&grid, "value", MS_GRID_ESTIMATE);
    ms_grid_add_column(&grid, "se", MS_GRID_APPROXIMATE);
    for (size_t j = 0; j < averaged->count; j++) {
        const ms_parameter *own = &averaged->coefficients[j];
        if (!is_shown[j])
            continue;
        ms_grid_text(&grid, own->name);
        ms_grid_estimate(&grid, own->value, own->se);
        ms_grid_number(&grid, own->se);
    }
    ms_grid_finish(&grid);
    bool lacks_error = false;
    for (size_t j = 0; j < averaged->count; j++)
        lacks_error |= is_shown[j] && isnan(averaged->coefficients[j].se);
    if (lacks_error)
        ms_page_paragraph(page, "Do not trust a value that has no error: some of the models give "
                                "it none, as when they separate the classes.");
    if (count < averaged->count)
        ms_page_paragraph(page, "--format json has the other %zu.", averaged->count - count);
    return MODSEL_OK;
}
