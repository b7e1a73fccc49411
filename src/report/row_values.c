/* Writes the results that have a value for each row of the data: splits and predictions. */
#include "numeric/summary.h"
#include "report/grid.h"
#include "report/json.h"
#include "report/result_access.h"
#include "report/writers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { ROWS_BETWEEN_POLLS = 4096 };

static ms_status poll_row(ms_task *task, ms_text *out, size_t row)
{
    if (row % ROWS_BETWEEN_POLLS != 0)
        return MODSEL_OK;
    MS_TRY(ms_output_check(out, task));
    return ms_task_poll(task);
}

/* Returns NULL for a fold number or a dropped row. */
static const char *part_name(int32_t code)
{
    static const char *const NAMES[] = {[-MS_ASSIGNED_TRAIN] = "train",
                                        [-MS_ASSIGNED_VALIDATION] = "validation",
                                        [-MS_ASSIGNED_TEST] = "test",
                                        [-MS_ASSIGNED_SPARE] = "spare"};
    return code < 0 ? NAMES[-code] : NULL;
}

static void write_assignment(ms_json *json, const char *key, const ms_assignment *assignment,
                             size_t repeat)
{
    ms_json_list(json, key, MS_JSON_ONE_LINE);
    for (size_t i = 0; i < assignment->row_count; i++) {
        int32_t code = assignment->places[repeat * assignment->row_count + i];
        if (part_name(code))
            ms_json_string(json, NULL, part_name(code));
        else
            ms_json_number(json, NULL, code > 0 ? (double)code : NAN);
    }
    ms_json_close(json);
}

static ms_status write_split_json(ms_task *task, const ms_assignment *assignment, ms_text *out)
{
    ms_json json = {.out = out};
    ms_json_start_result(&json);
    write_assignment(&json, "assignment", assignment, 0);
    if (assignment->repeat_count > 1) {
        ms_json_list(&json, "repeats", MS_JSON_LINES);
        for (size_t repeat = 0; repeat < assignment->repeat_count; repeat++) {
            MS_TRY(poll_row(task, out, 0));
            write_assignment(&json, NULL, assignment, repeat);
        }
        ms_json_close(&json);
    }
    ms_json_close(&json);
    return MODSEL_OK;
}

ms_status ms_write_split(ms_task *task, const ms_result *result, const char *format, ms_text *out)
{
    const ms_assignment *assignment = &result->assignment;
    if (strcmp(format, "json") == 0)
        return write_split_json(task, assignment, out);
    bool has_parts = false;
    for (size_t i = 0; i < assignment->row_count; i++)
        has_parts = has_parts || part_name(assignment->places[i]);

    ms_page page = {.out = out, .style = ms_style_of(format)};
    MS_GRID(grid, &page);
    grid.streams = true;
    ms_grid_add_key(&grid, "row", MS_GRID_COUNT);
    for (size_t repeat = 0; repeat < assignment->repeat_count; repeat++) {
        char title[32];
        snprintf(title, sizeof title, assignment->repeat_count > 1 ? "%s_%zu" : "%s",
                 has_parts ? "part" : "fold", repeat + 1);
        ms_grid_add_column(&grid, title, has_parts ? MS_GRID_TEXT : MS_GRID_COUNT);
    }
    for (size_t i = 0; i < assignment->row_count; i++) {
        MS_TRY(poll_row(task, out, i));
        ms_grid_number(&grid, (double)i + 1);
        for (size_t repeat = 0; repeat < assignment->repeat_count; repeat++) {
            int32_t code = assignment->places[repeat * assignment->row_count + i];
            if (part_name(code))
                ms_grid_text(&grid, part_name(code));
            else
                ms_grid_number(&grid, code > 0 ? (double)code : NAN);
        }
    }
    ms_grid_finish(&grid);
    return MODSEL_OK;
}

static ms_status write_values(ms_task *task, ms_json *json, const char *key, size_t count,
                              const double *values)
{
    if (!values)
        return MODSEL_OK;
    ms_json_list(json, key, MS_JSON_ONE_LINE);
    for (size_t i = 0; i < count; i++) {
        MS_TRY(poll_row(task, json->out, i));
        ms_json_number(json, NULL, values[i]);
    }
    ms_json_close(json);
    return MODSEL_OK;
}

static ms_status write_classes_json(ms_task *task, ms_json *json, const ms_predictions *predictions)
{
    const size_t classes = predictions->class_count;
    ms_json_list(json, "classes", MS_JSON_ONE_LINE);
    for (size_t k = 0; k < classes; k++)
        ms_json_string(json, NULL, predictions->classes[k]);
    ms_json_close(json);
    ms_json_list(json, "probabilities", MS_JSON_LINES);
    for (size_t i = 0; i < predictions->count; i++) {
        MS_TRY(poll_row(task, json->out, i));
        ms_json_list(json, NULL, MS_JSON_ONE_LINE);
        for (size_t k = 0; k < classes; k++)
            ms_json_number(json, NULL, predictions->probabilities[i * classes + k]);
        ms_json_close(json);
    }
    ms_json_close(json);
    return MODSEL_OK;
}

static ms_status write_predictions_json(ms_task *task, const ms_result *result, ms_text *out)
{
    const ms_predictions *predictions = &result->predictions;
    ms_json json = {.out = out};
    ms_json_start_result(&json);
    ms_json_string(&json, "response", predictions->response);
    ms_json_string(&json, "success", predictions->success);
    ms_json_number(&json, "level", predictions->lower ? result->options.level : NAN);
    MS_TRY(write_values(task, &json, "predictions", predictions->count, predictions->values));
    MS_TRY(write_values(task, &json, "lower", predictions->count, predictions->lower));
    MS_TRY(write_values(task, &json, "upper", predictions->count, predictions->upper));
    if (predictions->class_count > 0)
        MS_TRY(write_classes_json(task, &json, predictions));
    ms_json_close(&json);
    return MODSEL_OK;
}

/* Predictions without intervals are rounded as if their error were 0.1% of their range. */
static double resolution_of(const ms_predictions *predictions)
{
    ms_range range = ms_range_of(predictions->count, predictions->values);
    return (range.high - range.low) / 1000;
}

static ms_status write_classes(ms_task *task, ms_page *page, const ms_predictions *predictions)
{
    MS_SCRATCH(scratch);
    const size_t classes = predictions->class_count;
    ms_page_paragraph(page, "The likeliest class of %s, and the probability of each.",
                      predictions->response);
    MS_GRID(grid, page);
    grid.streams = true;
    ms_grid_add_key(&grid, "row", MS_GRID_COUNT);
    ms_grid_add_column(&grid, "prediction", MS_GRID_TEXT);
    for (size_t k = 0; k < classes; k++) {
        const char *title = ms_arena_printf(&scratch, "p(%s)", predictions->classes[k]);
        MS_NEED(task, title);
        ms_grid_add_column(&grid, title, MS_GRID_PROPORTION);
    }
    for (size_t i = 0; i < predictions->count; i++) {
        MS_TRY(poll_row(task, page->out, i));
        ms_grid_number(&grid, (double)i + 1);
        if (isnan(predictions->values[i]))
            ms_grid_number(&grid, NAN);
        else
            ms_grid_text(&grid, predictions->classes[(size_t)predictions->values[i]]);
        for (size_t k = 0; k < classes; k++)
            ms_grid_number(&grid, predictions->probabilities[i * classes + k]);
    }
    ms_grid_finish(&grid);
    return MODSEL_OK;
}

ms_status ms_write_predictions(ms_task *task, const ms_result *result, const char *format,
                               ms_text *out)
{
    const ms_predictions *predictions = &result->predictions;
    if (strcmp(format, "json") == 0)
        return write_predictions_json(task, result, out);
    ms_page page = {.out = out, .style = ms_style_of(format)};
    if (predictions->class_count > 0)
        return write_classes(task, &page, predictions);
    if (predictions->success)
        ms_page_paragraph(&page, "The probability that %s is %s.", predictions->response,
                          predictions->success);
    else if (predictions->lower)
        ms_page_paragraph(&page, "Predictions of %s, with %g%% prediction intervals.",
                          predictions->response, 100 * result->options.level);
    else
        ms_page_paragraph(&page, "Predictions of %s.", predictions->response);

    MS_GRID(grid, &page);
    grid.streams = true;
    ms_grid_add_key(&grid, "row", MS_GRID_COUNT);
    ms_grid_add_column(&grid, "prediction", MS_GRID_ESTIMATE);
    if (predictions->lower) {
        ms_grid_add_column(&grid, "lower", MS_GRID_ESTIMATE);
        ms_grid_add_column(&grid, "upper", MS_GRID_ESTIMATE);
    }
    double resolution = resolution_of(predictions);
    for (size_t i = 0; i < predictions->count; i++) {
        MS_TRY(poll_row(task, out, i));
        /* A 95% interval is about four standard errors wide. */
        double error =
            predictions->lower ? (predictions->upper[i] - predictions->lower[i]) / 4 : NAN;
        error = error > 0 ? error : resolution;
        ms_grid_number(&grid, (double)i + 1);
        ms_grid_estimate(&grid, predictions->values[i], error);
        if (predictions->lower) {
            ms_grid_estimate(&grid, predictions->lower[i], error);
            ms_grid_estimate(&grid, predictions->upper[i], error);
        }
    }
    ms_grid_finish(&grid);
    return MODSEL_OK;
}
