/* Summarises the regularisation path of a penalised method. */
#include "report/result_access.h"
#include "report/sections.h"

#include <math.h>
#include <string.h>

enum { STEPS_SHOWN = 8, TERMS_LISTED = 30 };

static const char *mark_of(const ms_tuning *tuning, double lambda)
{
    if (lambda == tuning->lambda)
        return lambda == tuning->lambda_min   ? "chosen: the best"
               : lambda == tuning->lambda_1se ? "chosen: within one error"
                                              : "chosen";
    return lambda == tuning->lambda_min   ? "the best"
           : lambda == tuning->lambda_1se ? "within one error"
                                          : "";
}

static void write_path(ms_page *page, const ms_tuning *tuning)
{
    bool has_errors = false;
    for (size_t i = 0; i < tuning->point_count; i++)
        has_errors = has_errors || isfinite(tuning->points[i].score_se);
    MS_GRID(grid, page);
    ms_grid_add_key(&grid, "lambda", MS_GRID_APPROXIMATE);
    ms_grid_add_column(&grid, "df", MS_GRID_COUNT);
    ms_grid_add_column(&grid, "non-zero", MS_GRID_COUNT);
    ms_grid_add_column(&grid, tuning->criterion ? tuning->criterion : "score", MS_GRID_MEASURE);
    if (has_errors)
        ms_grid_add_column(&grid, "+/-", MS_GRID_MEASURE);
    ms_grid_add_column(&grid, "", MS_GRID_TEXT);
    size_t stride = (tuning->point_count + STEPS_SHOWN - 1) / STEPS_SHOWN;
    for (size_t i = 0; i < tuning->point_count; i++) {
        const ms_path_point *point = &tuning->points[i];
        const char *mark = mark_of(tuning, point->lambda);
        if (i % stride != 0 && i + 1 < tuning->point_count && !*mark)
            continue;
        ms_grid_number(&grid, point->lambda);
        ms_grid_number(&grid, point->df);
        ms_grid_number(&grid, (double)point->nonzero);
        ms_grid_number(&grid, point->score);
        if (has_errors)
            ms_grid_number(&grid, point->score_se);
        ms_grid_text(&grid, mark);
    }
    ms_grid_finish(&grid);
}

/* Lists the terms in the order in which they enter the path, unless all enter at once (ridge). */
static ms_status write_entry_order(ms_task *task, ms_page *page, const ms_tuning *tuning)
{
    MS_SCRATCH(scratch);
    MS_TEXT(text);
    bool *entered;
    size_t count = 0, steps = 0;
    MS_ALLOC(task, &scratch, entered, tuning->column_count);
    for (size_t i = 0; i < tuning->point_count; i++) {
        const ms_path_point *point = &tuning->points[i];
        size_t before = count;
        for (size_t j = 0; j < point->coefficient_count; j++) {
            uint32_t column = point->columns[j];
            if (entered[column] || ms_is_intercept_name(tuning->column_names[column]))
                continue;
            entered[column] = true;
            if (count < TERMS_LISTED)
                ms_text_printf(&text, "%s%s",
                               count == 0        ? ""
                               : count == before ? ", "
                                                 : " and ",
                               tuning->column_names[column]);
            count++;
        }
        steps += count > before;
    }
    if (count > TERMS_LISTED)
        ms_text_printf(&text, ", and %zu more", count - TERMS_LISTED);
    if (steps > 1)
        ms_page_paragraph(page, "Terms enter in this order: %s.", ms_text_string(&text));
    return ms_text_finish(&text, task);
}

ms_status ms_write_tuning(ms_task *task, ms_page *page, const ms_tuning *tuning)
{
    MS_TEXT(text);
    ms_text_printf(&text, "lambda %s", ms_rounded(tuning->lambda, 4).text);
    for (size_t i = 0; i < tuning->setting_count; i++)
        ms_text_printf(&text, ", %s %s", tuning->settings[i].name,
                       ms_rounded(tuning->settings[i].value, 4).text);
    if (tuning->criterion)
        ms_page_heading(page, "Tuning by %s (%s)", tuning->criterion, ms_text_string(&text));
    else
        ms_page_paragraph(page, "Fitted at %s.", ms_text_string(&text));
    if (tuning->criterion && tuning->point_count > 0)
        write_path(page, tuning);
    MS_TRY(ms_text_finish(&text, task));
    return write_entry_order(task, page, tuning);
}
