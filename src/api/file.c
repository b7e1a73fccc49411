/* The library's way of writing files, for clients that check or write outputs of their own. */
#include "base/file.h"
#include "api/context.h"

#include <stdio.h>

typedef struct file_call {
    const char *path;
    bool is_folder;
    const char *bytes;
    size_t size;
    ms_file_target target;
} file_call;

static ms_status find_target(ms_task *task, void *state)
{
    file_call *call = state;
    return ms_file_find_target(task, call->path, call->is_folder, &call->target);
}

modsel_status modsel_file_check(modsel_context *context, const char *path, int is_folder,
                                char *target, size_t size)
{
    file_call call = {.path = path ? path : "", .is_folder = is_folder};
    modsel_status status = ms_context_call(context, find_target, &call);
    snprintf(target, size, "%s",
             status != MODSEL_OK || call.target.is_open ? "" : call.target.path);
    return status;
}

static ms_status write_bytes(ms_task *task, const void *state, ms_text *out)
{
    const file_call *call = state;
    ms_text_append(out, call->bytes, call->size);
    return ms_text_finish(out, task);
}

static ms_status save_bytes(ms_task *task, void *state)
{
    const file_call *call = state;
    return ms_file_replace(task, call->path, write_bytes, call);
}

modsel_status modsel_file_save(modsel_context *context, const char *path, const char *bytes,
                               size_t size)
{
    file_call call = {.path = path ? path : "", .bytes = bytes, .size = size};
    return ms_context_call(context, save_bytes, &call);
}
