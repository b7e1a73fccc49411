#include "store/saved_format.h"
#include "table/text_file.h"

#include <errno.h>
#include <string.h>

ms_status ms_saved_make(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                        ms_rows training, const ms_saved_about *about, ms_saved_model *model)
{
    MS_TRY(ms_saved_encode(task, predictor, data, training, about, &model->document));
    return ms_saved_decode(task, "the fitted model", model);
}

static ms_status parse(ms_task *task, const char *source, const char *bytes, size_t size,
                       ms_saved_model *model)
{
    json_error_t error;
    errno = 0;
    model->document = json_loadb(bytes, size, JSON_REJECT_DUPLICATES, &error);
    if (model->document)
        return ms_saved_decode(task, source, model);
    MS_NEED(task, errno != ENOMEM); /* jansson reports this as a syntax error */
    if (json_error_code(&error) == json_error_premature_end_of_input)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "%s is truncated: it ends at line %d, before the model does; save it again",
                       source, error.line);
    return ms_fail(task, MODSEL_ERROR_DATA,
                   "%s is not a saved model, or is damaged: line %d is not valid JSON; give a file "
                   "that --save wrote",
                   source, error.line);
}

ms_status ms_saved_load(ms_task *task, const char *path, ms_saved_model *model)
{
    const char *source = strcmp(path, "-") == 0 ? "standard input" : path;
    MS_SCRATCH(scratch);
    char *text;
    size_t size;
    ms_status status =
        ms_text_file_read(task, path, (ms_encoding){.option = ""}, &scratch, &text, &size);
    if (status == MODSEL_ERROR_DATA)
        return ms_fail(task, status,
                       "%s is not a saved model, or is damaged: it is not whole UTF-8 text; give a "
                       "file that --save wrote",
                       source);
    MS_TRY(status);
    return parse(task, source, text, size, model);
}

ms_status ms_saved_parse(ms_task *task, const char *bytes, size_t size, ms_saved_model *model)
{
    return parse(task, "the text", bytes, size, model);
}

static int append_bytes(const char *bytes, size_t size, void *text)
{
    ms_text_append(text, bytes, size);
    return 0;
}

/* jansson writes 17 digits, so every double is read back exactly. */
ms_status ms_saved_write(ms_task *task, const void *model, ms_text *out)
{
    const json_t *document = ((const ms_saved_model *)model)->document;
    MS_NEED(task, json_dump_callback(document, append_bytes, out, JSON_INDENT(1)) == 0);
    ms_text_char(out, '\n');
    return MODSEL_OK;
}

void ms_saved_free(ms_saved_model *model)
{
    json_decref(model->document);
    ms_arena_free(&model->arena);
    *model = (ms_saved_model){0};
}
