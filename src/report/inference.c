#include "report/inference.h"

#include <math.h>
#include <stdio.h>

enum { MAX_CORRELATIONS_SHOWN = 10 }; /* parameters; a larger matrix cannot be read on a page */

static const char *kind_name(bool is_profile)
{
    return is_profile ? "profile" : "wald";
}

void ms_add_interval_columns(ms_grid *grid, double level)
{
    for (int side = -1; side <= 1; side += 2) {
        char title[32];
        snprintf(title, sizeof title, "%g%%", 50 + side * 50 * level);
        ms_grid_add_column(grid, title, MS_GRID_ESTIMATE);
    }
}

void ms_write_interval(ms_grid *grid, ms_limits ends, bool is_profile, double error)
{
    const double both[] = {ends.lower, ends.upper};
    for (size_t i = 0; i < MS_COUNT_OF(both); i++)
        if (is_profile && isnan(both[i]))
            ms_grid_text(grid, "none");
        else
            ms_grid_estimate(grid, both[i], error);
}

void ms_write_interval_kind(ms_page *page, const ms_model_result *model)
{
    const ms_inference *inference = model->inference;
    if (!inference || !inference->profiles) {
        const char *reason = inference ? inference->not_profiled : NULL;
        ms_page_paragraph(page, "These are Wald intervals%s%s.", reason ? ", since " : "",
                          reason ? reason : "");
        return;
    }
    bool is_open = false;
    for (size_t j = 0; j < model->fit.parameter_count; j++) {
        const ms_profile *profile = &inference->profiles[j];
        is_open |= profile->exists && isnan(profile->ends.lower + profile->ends.upper);
    }
    ms_page_paragraph(page, "These are profile-likelihood intervals.%s",
                      is_open ? " An end of none means that the data give no limit." : "");
    for (size_t j = 0; j < model->fit.parameter_count; j++)
        if (!inference->profiles[j].exists && isfinite(model->fit.parameters[j].se))
            ms_page_paragraph(page, "That of %s is Wald's, since its profile did not converge.",
                              model->fit.parameters[j].name);
}

static size_t derived_count(const ms_model_result *model)
{
    return model->inference ? model->inference->derived.count : 0;
}

void ms_write_derived(ms_page *page, const ms_shown_row *rows, size_t count, double level)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += derived_count(rows[i].model);
    if (total == 0)
        return;
    MS_GRID(grid, page);
    ms_page_heading(page, "Derived quantities");
    if (count > 1)
        ms_grid_add_key(&grid, "model", MS_GRID_TEXT);
    ms_grid_add_key(&grid, "quantity", MS_GRID_TEXT);
    ms_grid_add_column(&grid, "estimate", MS_GRID_ESTIMATE);
    ms_grid_add_column(&grid, "std. error", MS_GRID_ESTIMATE);
    ms_add_interval_columns(&grid, level);
    ms_grid_add_column(&grid, "interval", MS_GRID_TEXT);
    for (size_t i = 0; i < count; i++)
        for (size_t d = 0; d < derived_count(rows[i].model); d++) {
            const ms_derived_estimate *derived = &rows[i].model->inference->derived.items[d];
            const ms_parameter *estimate = &derived->estimate;
            if (count > 1)
                ms_grid_text(&grid, rows[i].row->name);
            ms_grid_text(&grid, estimate->name);
            ms_grid_estimate(&grid, estimate->value, estimate->se);
            ms_grid_number(&grid, estimate->se);
            ms_write_interval(&grid, derived->interval.ends, derived->interval.exists,
                              estimate->se);
            ms_grid_text(&grid, derived->interval.exists ? "profile" : "Wald");
        }
    ms_grid_finish(&grid);
}

void ms_write_correlations(ms_page *page, const ms_model_result *model)
{
    const size_t count = model->inference ? model->inference->correlations.rows : 0;
    if (count < 2)
        return;
    if (count > MAX_CORRELATIONS_SHOWN) {
        ms_page_paragraph(page, "--format json has the correlations of the estimates.");
        return;
    }
    MS_GRID(grid, page);
    ms_page_heading(page, "Correlations of the estimates");
    ms_grid_add_key(&grid, "with", MS_GRID_TEXT);
    for (size_t k = 0; k + 1 < count; k++)
        ms_grid_add_column(&grid, model->fit.parameters[k].name, MS_GRID_APPROXIMATE);
    for (size_t j = 1; j < count; j++) {
        ms_grid_text(&grid, model->fit.parameters[j].name);
        for (size_t k = 0; k + 1 < count; k++) {
            const double value = ms_matrix_column(model->inference->correlations, k)[j];
            char text[16];
            snprintf(text, sizeof text, "%.3f", value);
            ms_grid_text(&grid, k >= j ? NULL : isnan(value) ? "-" : text);
        }
    }
    ms_grid_finish(&grid);
}

void ms_write_inference_json(ms_json *json, const ms_model_result *model)
{
    const ms_inference *inference = model->inference;
    bool has_intervals = inference && inference->profiles;
    for (size_t j = 0; j < model->fit.parameter_count; j++)
        has_intervals |= isfinite(model->fit.parameters[j].se) != 0;
    if (has_intervals)
        ms_json_string(json, "intervals", kind_name(inference && inference->profiles));
    if (!inference)
        return;
    ms_json_string(json, "not_profiled", inference->not_profiled);
    if (inference->derived.count > 0) {
        ms_json_list(json, "derived", MS_JSON_LINES);
        for (size_t d = 0; d < inference->derived.count; d++) {
            const ms_derived_estimate *derived = &inference->derived.items[d];
            ms_json_named(json, derived->estimate.name, MS_JSON_ONE_LINE);
            ms_json_number(json, "value", derived->estimate.value);
            ms_json_number(json, "se", derived->estimate.se);
            ms_json_number(json, "lower", derived->interval.ends.lower);
            ms_json_number(json, "upper", derived->interval.ends.upper);
            ms_json_string(json, "interval", kind_name(derived->interval.exists));
            ms_json_close(json);
        }
        ms_json_close(json);
    }
    if (inference->correlations.rows == 0)
        return;
    ms_json_list(json, "correlations", MS_JSON_LINES);
    for (size_t j = 0; j < inference->correlations.rows; j++) {
        ms_json_list(json, NULL, MS_JSON_ONE_LINE);
        for (size_t k = 0; k < inference->correlations.rows; k++)
            ms_json_number(json, NULL, ms_matrix_column(inference->correlations, j)[k]);
        ms_json_close(json);
    }
    ms_json_close(json);
}
