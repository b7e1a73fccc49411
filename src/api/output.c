/* The public functions that write a result in a named format. */
#include "api/context.h"
#include "base/file.h"
#include "report/html/report.h"
#include "report/study.h"
#include "report/writers.h"

#include <string.h>

typedef struct output_call {
    const ms_result *result;
    const char *format;
    const char *path; /* NULL where `sink` takes the output */
    modsel_write_fn sink;
    void *sink_user;
} output_call;

static ms_status write_text(ms_task *task, const void *state, ms_text *out)
{
    const output_call *call = state;
    const ms_result *result = call->result;
    if (result->kind == MS_RESULT_STUDY)
        return ms_write_study(task, result, call->format, out);
    if (result->kind == MS_RESULT_SPLIT)
        return ms_write_split(task, result, call->format, out);
    if (result->kind == MS_RESULT_PREDICT)
        return ms_write_predictions(task, result, call->format, out);
    if (strcmp(call->format, "json") == 0)
        return ms_write_ranking_json(task, result, out);
    if (strcmp(call->format, "csv") == 0)
        return ms_write_ranking_csv(task, result, out);
    return ms_write_ranking_page(task, result, call->format, out);
}

static ms_status write_path(ms_task *task, const void *state, ms_text *out)
{
    const output_call *call = state;
    if (call->result->kind != MS_RESULT_RANK && call->result->kind != MS_RESULT_FIT)
        return ms_fail(task, MODSEL_ERROR_USAGE, "only rank and fit have coefficient paths");
    return ms_write_path_csv(task, call->result, out);
}

static ms_status write_report(ms_task *task, const void *state, ms_text *out)
{
    const output_call *call = state;
    return ms_write_report(task, call->result, out);
}

static const struct {
    const char *name;
    ms_text_writer write; /* of an output_call */
} FORMATS[] = {
    {"table", write_text}, {"json", write_text}, {"csv", write_text},    {"markdown", write_text},
    {"latex", write_text}, {"path", write_path}, {"html", write_report},
};

static ms_status find_format(ms_task *task, const char *name, ms_text_writer *write)
{
    MS_TEXT(known);
    for (size_t i = 0; i < MS_COUNT_OF(FORMATS); i++) {
        *write = FORMATS[i].write;
        if (strcmp(FORMATS[i].name, name) == 0)
            return MODSEL_OK;
        ms_text_printf(&known, "%s%s", i > 0 ? ", " : "", FORMATS[i].name);
    }
    return ms_fail(task, MODSEL_ERROR_USAGE, "there is no format '%s'; there are %s", name,
                   ms_text_string(&known));
}

static ms_status deliver(ms_task *task, void *state)
{
    const output_call *call = state;
    ms_text_writer write;
    if (!call->result || !call->format)
        return ms_fail(task, MODSEL_ERROR_USAGE, "the result or the format is missing");
    /* Output follows the options that the result was made with, whatever was set since. */
    task->options = &call->result->options;
    if (strcmp(call->format, "plots") == 0)
        return call->path ? ms_save_plots(task, call->result, call->path)
                          : ms_fail(task, MODSEL_ERROR_USAGE,
                                    "plots are several files: save them to a folder");
    MS_TRY(find_format(task, call->format, &write));
    if (call->path)
        return ms_file_replace(task, call->path, write, call);
    if (!call->sink)
        return ms_fail(task, MODSEL_ERROR_USAGE, "where to write the result is missing");
    return ms_text_stream(task, write, call, call->sink, call->sink_user);
}

modsel_status modsel_result_write(modsel_context *context, const modsel_result *result,
                                  const char *format, modsel_write_fn write, void *user)
{
    output_call call = {.result = result, .format = format, .sink = write, .sink_user = user};
    return ms_context_call(context, deliver, &call);
}

modsel_status modsel_result_save(modsel_context *context, const modsel_result *result,
                                 const char *format, const char *path)
{
    output_call call = {.result = result, .format = format, .path = path};
    return ms_context_call(context, deliver, &call);
}
