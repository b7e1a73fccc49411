/* Writes a simulation study as JSON. */
#include "report/json.h"
#include "report/result_access.h"
#include "report/study.h"

#include <math.h>

static void write_statistics(ms_json *json, const ms_study *study, const ms_studied_model *model)
{
    ms_json_number(json, "failed_repeats", (double)model->failures);
    if (model->failures == study->repeats)
        return;
    for (int standard_errors = 0; standard_errors < 2; standard_errors++) {
        ms_json_object(json, standard_errors ? "study_se" : "study", MS_JSON_LINES);
        for (ms_figure f = 0; f < MS_FIGURE_COUNT; f++)
            ms_json_number(json, ms_figure_name(f),
                           standard_errors ? model->figures[f].se : model->figures[f].value);
        ms_json_object(json, "picked", MS_JSON_ONE_LINE);
        for (size_t c = 0; c < study->criterion_count; c++) {
            double rate = model->picked[c], se = sqrt(rate * (1 - rate) / (double)study->repeats);
            ms_json_number(json, study->criteria[c]->name, standard_errors ? se : rate);
        }
        ms_json_close(json);
        ms_json_close(json);
    }
}

static void write_criterion(ms_json *json, const ms_studied_criterion *criterion)
{
    ms_json_number(json, "choices", (double)criterion->choices);
    ms_json_number(json, "test_error", criterion->test_error.value);
    ms_json_number(json, "test_error_se", criterion->test_error.se);
    ms_json_number(json, "median_test_error", criterion->median_test_error.value);
    ms_json_number(json, "median_test_error_se", criterion->median_test_error.se);
}

/* Writes the learning curve of one model or criterion: its results at every sample size. */
static void write_curve(ms_json *json, const ms_study *study, size_t index, bool of_model)
{
    if (study->size_count < 2)
        return;
    ms_json_list(json, "curve", MS_JSON_LINES);
    for (const ms_study_size *size = study->sizes; size < study->sizes + study->size_count;
         size++) {
        ms_json_numbered(json, size->rows, MS_JSON_LINES);
        ms_json_number(json, "rows", (double)size->rows);
        if (of_model)
            write_statistics(json, study, &size->models[index]);
        else
            write_criterion(json, &size->criteria[index]);
        ms_json_close(json);
    }
    ms_json_close(json);
}

static void write_model(ms_json *json, const ms_study *study, size_t index)
{
    const ms_candidate *candidate = study->candidates[index];
    const ms_studied_model *model = &ms_study_largest(study)->models[index];
    bool failed = model->failures == study->repeats;
    ms_json_named(json, candidate->statement.name, MS_JSON_LINES);
    ms_json_string(json, "model", candidate->statement.text);
    ms_json_string(json, "status",
                   ms_fit_status_name(candidate->error ? MS_FIT_INVALID
                                      : failed         ? MS_FIT_FAILED
                                                       : MS_FIT_OK));
    ms_json_string(json, "message", model->message);
    write_statistics(json, study, model);
    write_curve(json, study, index, true);
    ms_json_close(json);
}

void ms_write_study_json(const ms_result *result, ms_text *out)
{
    static const char *const DESIGNS[] = {"random", "fixed", "bootstrap"};
    const ms_study *study = result->study;
    const ms_data *data = study->generator->data;
    ms_json json = {.out = out};
    ms_json_start_result(&json);
    ms_json_object(&json, "data", MS_JSON_ONE_LINE);
    ms_json_string(&json, "response", ms_response_name(data));
    ms_json_number(&json, "rows", (double)ms_study_largest(study)->rows);
    ms_json_number(&json, "rows_dropped", (double)result->rows_dropped);
    ms_json_close(&json);

    ms_json_object(&json, "study", MS_JSON_LINES);
    ms_json_string(&json, "design", DESIGNS[study->generator->design]);
    ms_json_string(&json, "truth", study->truth);
    ms_json_number(&json, "repeats", (double)study->repeats);
    ms_json_number(&json, "test_points", (double)data->count);
    ms_json_list(&json, "criteria", MS_JSON_LINES);
    for (size_t c = 0; c < study->criterion_count; c++) {
        ms_json_named(&json, study->criteria[c]->name, MS_JSON_LINES);
        write_criterion(&json, &ms_study_largest(study)->criteria[c]);
        write_curve(&json, study, c, false);
        ms_json_close(&json);
    }
    ms_json_close(&json);
    ms_json_close(&json);

    ms_json_list(&json, "models", MS_JSON_LINES);
    for (size_t m = 0; m < study->model_count; m++)
        write_model(&json, study, m);
    ms_json_close(&json);
    ms_json_warnings(&json, "warnings", &study->warnings);
    ms_json_warnings(&json, "notes", &study->notes);
    ms_json_close(&json);
}
