/* Writes a simulation study as readable tables or as CSV. */
#include "report/grid.h"
#include "report/result_access.h"
#include "report/study.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const TITLES[MS_FIGURE_COUNT] = {"bias^2", "variance", "noise", "test",
                                                    "median", "train",    "df",    "pred df"};

static void write_csv(ms_page *page, const ms_study *study)
{
    MS_GRID(grid, page);
    char title[64];
    ms_grid_add_key(&grid, "name", MS_GRID_TEXT);
    ms_grid_add_key(&grid, "rows", MS_GRID_COUNT);
    for (ms_figure f = 0; f < MS_FIGURE_COUNT; f++) {
        snprintf(title, sizeof title, "%s_se", ms_figure_name(f));
        ms_grid_add_column(&grid, ms_figure_name(f), MS_GRID_ESTIMATE);
        ms_grid_add_column(&grid, title, MS_GRID_ESTIMATE);
    }
    for (size_t c = 0; c < study->criterion_count; c++) {
        snprintf(title, sizeof title, "picked_%s", study->criteria[c]->name);
        ms_grid_add_column(&grid, title, MS_GRID_PROPORTION);
    }
    ms_grid_add_column(&grid, "failed_repeats", MS_GRID_COUNT);
    for (const ms_study_size *size = study->sizes; size < study->sizes + study->size_count;
         size++) {
        for (size_t m = 0; m < study->model_count; m++) {
            ms_grid_text(&grid, study->candidates[m]->statement.name);
            ms_grid_number(&grid, (double)size->rows);
            for (ms_figure f = 0; f < MS_FIGURE_COUNT; f++) {
                ms_grid_number(&grid, size->models[m].figures[f].value);
                ms_grid_number(&grid, size->models[m].figures[f].se);
            }
            for (size_t c = 0; c < study->criterion_count; c++)
                ms_grid_number(&grid, size->models[m].picked[c]);
            ms_grid_number(&grid, (double)size->models[m].failures);
        }
    }
    ms_grid_finish(&grid);
}

/* Noise is the same in every row, so the opening line gives it. */
static bool is_shown(const ms_study_size *size, size_t model_count, ms_figure figure)
{
    for (size_t m = 0; figure != MS_FIGURE_NOISE && m < model_count; m++)
        if (!isnan(size->models[m].figures[figure].value))
            return true;
    return false;
}

static void write_errors(ms_page *page, const ms_study *study, const ms_study_size *size,
                         size_t count)
{
    MS_GRID(grid, page);
    bool shown[MS_FIGURE_COUNT];
    ms_grid_add_key(&grid, "model", MS_GRID_TEXT);
    for (ms_figure f = 0; f < MS_FIGURE_COUNT; f++) {
        shown[f] = is_shown(size, count, f);
        if (shown[f])
            ms_grid_add_column(&grid, TITLES[f], MS_GRID_APPROXIMATE);
        if (shown[f] && f == MS_FIGURE_TEST_ERROR)
            ms_grid_add_column(&grid, "+/-", MS_GRID_APPROXIMATE);
    }
    for (size_t m = 0; m < count; m++) {
        ms_grid_text(&grid, study->candidates[m]->statement.name);
        for (ms_figure f = 0; f < MS_FIGURE_COUNT; f++) {
            if (shown[f])
                ms_grid_number(&grid, size->models[m].figures[f].value);
            if (shown[f] && f == MS_FIGURE_TEST_ERROR)
                ms_grid_number(&grid, size->models[m].figures[f].se);
        }
    }
    ms_grid_finish(&grid);
}

static void write_selection_rates(ms_page *page, const ms_study *study, const ms_study_size *size,
                                  size_t count)
{
    ms_page_heading(page, "How often each criterion picks each model");
    MS_GRID(fractions, page);
    ms_grid_add_key(&fractions, "model", MS_GRID_TEXT);
    for (size_t c = 0; c < study->criterion_count; c++)
        if (size->criteria[c].choices > 0)
            ms_grid_add_column(&fractions, study->criteria[c]->name, MS_GRID_PROPORTION);
    for (size_t m = 0; m < count; m++) {
        bool is_ever_selected = false;
        for (size_t c = 0; c < study->criterion_count; c++)
            is_ever_selected |= size->models[m].picked[c] > 0;
        if (!is_ever_selected)
            continue;
        ms_grid_text(&fractions, study->candidates[m]->statement.name);
        for (size_t c = 0; c < study->criterion_count; c++)
            if (size->criteria[c].choices > 0)
                ms_grid_number(&fractions, size->models[m].picked[c]);
    }
    ms_grid_finish(&fractions);
    for (size_t c = 0; c < study->criterion_count; c++)
        if (size->criteria[c].choices == 0)
            ms_page_paragraph(page, "%s applies to none of these models; `modsel rank` says why.",
                              study->criteria[c]->name);

    ms_page_heading(page, "Test error from following each criterion");
    MS_GRID(errors, page);
    ms_grid_add_key(&errors, "criterion", MS_GRID_TEXT);
    ms_grid_add_column(&errors, "test", MS_GRID_APPROXIMATE);
    ms_grid_add_column(&errors, "+/-", MS_GRID_APPROXIMATE);
    ms_grid_add_column(&errors, "median", MS_GRID_APPROXIMATE);
    for (size_t c = 0; c < study->criterion_count; c++) {
        if (size->criteria[c].choices == 0)
            continue;
        ms_grid_text(&errors, study->criteria[c]->name);
        ms_grid_number(&errors, size->criteria[c].test_error.value);
        ms_grid_number(&errors, size->criteria[c].test_error.se);
        ms_grid_number(&errors, size->criteria[c].median_test_error.value);
    }
    ms_grid_finish(&errors);
}

static void write_size(ms_page *page, const ms_study *study, const ms_study_size *size,
                       size_t count)
{
    ms_page_heading(page, "Mean squared errors with %zu training rows", size->rows);
    write_errors(page, study, size, count);
    for (size_t m = 0; m < count; m++)
        if (size->models[m].failures > 0)
            ms_page_item(page, "%s failed in %zu repeats, which its figures leave out: %s",
                         study->candidates[m]->statement.name, size->models[m].failures,
                         size->models[m].message ? size->models[m].message : "it gave no model");
    bool any_choice = false;
    for (size_t c = 0; c < study->criterion_count; c++)
        any_choice |= size->criteria[c].choices > 0;
    if (any_choice && (study->model_count > 1 || study->candidates[0]->search))
        write_selection_rates(page, study, size, count);
}

void ms_write_study_tables(ms_page *page, const ms_study *study, size_t top)
{
    for (size_t s = 0; s < study->size_count; s++)
        write_size(page, study, &study->sizes[s],
                   top && top < study->model_count ? top : study->model_count);
}

void ms_study_describe(const ms_study *study, ms_text *out)
{
    const ms_generator *generator = study->generator;
    if (generator->design == MS_DESIGN_BOOTSTRAP) {
        ms_text_printf(out, "%s: %zu bootstrap samples of the %zu rows.",
                       ms_response_name(generator->data), study->repeats, generator->data->count);
        return;
    }
    bool is_log_normal = generator->log_normal;
    bool is_homoscedastic = !is_log_normal && generator->data->likelihood.family->is_quadratic &&
                            !generator->errors.errors;
    ms_text_printf(out, "%s, with %s noise of %s %s: %zu training sets, tested at ", study->truth,
                   is_log_normal ? "log-normal" : generator->data->likelihood.family->name,
                   is_homoscedastic ? "variance" : "mean variance",
                   ms_rounded(study->sizes->models->figures[MS_FIGURE_NOISE].value, 4).text,
                   study->repeats);
    ms_text_printf(
        out, generator->design == MS_DESIGN_FIXED ? "the same %zu points." : "%zu new points.",
        generator->data->count);
}

void ms_study_verdict(const ms_study *study, ms_text *out)
{
    const ms_study_size *size = ms_study_largest(study);
    const char *best = NULL;
    double minimum = INFINITY;
    for (size_t m = 0; m < study->model_count; m++) {
        double error = size->models[m].figures[MS_FIGURE_TEST_ERROR].value;
        if (error < minimum) {
            minimum = error;
            best = study->candidates[m]->statement.name;
        }
    }
    if (!best) {
        ms_text_add(out, "No model could be fitted.");
        return;
    }
    ms_text_printf(out, "With %zu rows, %s has %s test error%s %s.", size->rows, best,
                   study->model_count > 1 ? "the least" : "a", study->model_count > 1 ? "," : " of",
                   ms_rounded(minimum, 3).text);
    best = NULL;
    minimum = INFINITY;
    for (size_t c = 0; c < study->criterion_count; c++) {
        if (size->criteria[c].choices == study->repeats &&
            size->criteria[c].test_error.value < minimum) {
            minimum = size->criteria[c].test_error.value;
            best = study->criteria[c]->title;
        }
    }
    if (best && study->criterion_count > 1 &&
        (study->model_count > 1 || study->candidates[0]->search))
        ms_text_printf(out, " Of the criteria, following %s gives the least, %s.", best,
                       ms_rounded(minimum, 3).text);
}

ms_status ms_write_study(ms_task *task, const ms_result *result, const char *format, ms_text *out)
{
    const ms_study *study = result->study;
    ms_page page = {.out = out, .style = ms_style_of(format)};
    if (strcmp(format, "json") == 0) {
        ms_write_study_json(result, out);
        return MODSEL_OK;
    }
    if (page.style == MS_STYLE_CSV) {
        write_csv(&page, study);
        return MODSEL_OK;
    }
    MS_TEXT(opening);
    MS_TEXT(verdict);
    ms_study_describe(study, &opening);
    ms_study_verdict(study, &verdict);
    MS_TRY(ms_text_finish(&opening, task));
    MS_TRY(ms_text_finish(&verdict, task));
    ms_page_paragraph(&page, "%s", opening.bytes);
    ms_write_study_tables(&page, study, (size_t)result->options.top);
    for (size_t w = 0; w < study->warnings.count; w++)
        ms_page_paragraph(&page, "Warning: %s.", study->warnings.items[w].message);
    ms_page_paragraph(&page, "%s", verdict.bytes);
    return MODSEL_OK;
}
