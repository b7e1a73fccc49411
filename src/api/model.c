/* The public functions that make, save and load a fitted model, and predict from it. */
#include "api/result.h"
#include "base/file.h"
#include "select/final.h"
#include "store/saved_model.h"

#include <stdlib.h>
#include <string.h>

typedef struct model_call {
    const modsel_result *result;
    const char *text; /* a path, or a document */
    size_t size;
    modsel_model *model;
} model_call;

const char *modsel_model_class(const modsel_model *model, size_t index)
{
    return index < model->predictor.class_count ? model->classes[index] : NULL;
}

void modsel_model_free(modsel_model *model)
{
    if (model)
        ms_saved_free(model);
    free(model);
}

static modsel_status return_handle(modsel_context *context, ms_status (*make)(ms_task *, void *),
                                   model_call call, modsel_model **model)
{
    modsel_status status = ms_context_call(context, make, &call);
    if (status != MODSEL_OK)
        modsel_model_free(call.model);
    *model = status == MODSEL_OK ? call.model : NULL;
    return status;
}

static ms_status make_from_result(ms_task *task, void *state)
{
    static const char *const FINAL_WORDS[] = {[MS_FINAL_REFIT] = "refit",
                                              [MS_FINAL_ENSEMBLE] = "ensemble",
                                              [MS_FINAL_AVERAGE] = "average"};
    model_call *call = state;
    const modsel_result *result = call->result;
    if (!result || (result->kind != MS_RESULT_RANK && result->kind != MS_RESULT_FIT))
        return ms_fail(task, MODSEL_ERROR_USAGE, "only rank and fit choose a model to keep");
    MS_SCRATCH(scratch);
    const ms_ranking *ranking = &result->ranking;
    const ms_predictor *predictor;
    const ms_model_result *entry;
    task->options = ranking->options;
    MS_TRY(ms_final_predictor(task, ranking, &scratch, &predictor));
    MS_TRY(ms_ranking_result(task, ranking, ranking->selected, &scratch, &entry));
    const ms_saved_about about = {entry->name, entry->text, ranking->criteria[ranking->by]->name,
                                  FINAL_WORDS[result->options.final]};
    MS_NEED(task, call->model = calloc(1, sizeof *call->model));
    return ms_saved_make(task, predictor, ranking->data, ranking->request.rows, &about,
                         call->model);
}

modsel_status modsel_result_model(modsel_context *context, const modsel_result *result,
                                  modsel_model **model)
{
    return return_handle(context, make_from_result, (model_call){.result = result}, model);
}

static ms_status load(ms_task *task, void *state)
{
    model_call *call = state;
    MS_NEED(task, call->model = calloc(1, sizeof *call->model));
    return ms_saved_load(task, call->text, call->model);
}

modsel_status modsel_model_load(modsel_context *context, const char *path, modsel_model **model)
{
    return return_handle(context, load, (model_call){.text = path ? path : ""}, model);
}

static ms_status parse(ms_task *task, void *state)
{
    model_call *call = state;
    MS_NEED(task, call->model = calloc(1, sizeof *call->model));
    return ms_saved_parse(task, call->text, call->size, call->model);
}

modsel_status modsel_model_parse(modsel_context *context, const char *bytes, size_t size,
                                 modsel_model **model)
{
    return return_handle(context, parse, (model_call){.text = bytes, .size = size}, model);
}

typedef struct use_call {
    const modsel_model *model;
    const char *path;
    modsel_write_fn sink;
    void *sink_user;
    const modsel_table *table;
} use_call;

static ms_status save(ms_task *task, void *state)
{
    const use_call *call = state;
    if (!call->model || (!call->path && !call->sink))
        return ms_fail(task, MODSEL_ERROR_USAGE, "the model, or where to write it, is missing");
    return call->path
               ? ms_file_replace(task, call->path, ms_saved_write, call->model)
               : ms_text_stream(task, ms_saved_write, call->model, call->sink, call->sink_user);
}

modsel_status modsel_model_save(modsel_context *context, const modsel_model *model,
                                const char *path)
{
    return ms_context_call(context, save, &(use_call){.model = model, .path = path});
}

modsel_status modsel_model_write(modsel_context *context, const modsel_model *model,
                                 modsel_write_fn write, void *user)
{
    return ms_context_call(context, save,
                           &(use_call){.model = model, .sink = write, .sink_user = user});
}

static ms_status keep_text(ms_task *task, const char *text, ms_arena *arena, const char **copy)
{
    if (text)
        MS_NEED(task, *copy = ms_arena_string(arena, text, strlen(text)));
    return MODSEL_OK;
}

/* The result outlives the model and the table. */
static ms_status predict(ms_task *task, const void *state, ms_result *result)
{
    const use_call *call = state;
    if (!call->model || !call->table)
        return ms_fail(task, MODSEL_ERROR_USAGE, "the model or the table is missing");
    ms_predictions *out = &result->predictions;
    MS_TRY(keep_text(task, call->model->response, &result->arena, &out->response));
    MS_TRY(keep_text(task, call->model->success, &result->arena, &out->success));
    out->count = call->table->row_count;
    out->class_count = call->model->predictor.class_count;
    if (out->class_count == 0)
        return ms_saved_predict(task, call->model, call->table, &result->arena, &out->values,
                                &out->lower, &out->upper);
    MS_ALLOC(task, &result->arena, out->classes, out->class_count);
    for (size_t k = 0; k < out->class_count; k++)
        MS_TRY(keep_text(task, call->model->classes[k], &result->arena, &out->classes[k]));
    return ms_saved_predict_classes(task, call->model, call->table, &result->arena, &out->values,
                                    &out->probabilities);
}

modsel_status modsel_predict(modsel_context *context, const modsel_model *model,
                             const modsel_table *table, modsel_result **result)
{
    const use_call call = {.model = model, .table = table};
    return ms_result_call(context, MS_RESULT_PREDICT, predict, &call, result);
}
