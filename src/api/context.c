#include "api/context.h"

#include "likelihood/family.h"

#include "numeric/blas.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

modsel_context *modsel_context_new(void)
{
    modsel_context *context = calloc(1, sizeof *context);
    if (context)
        context->options = ms_options_default();
    return context;
}

void modsel_context_free(modsel_context *context)
{
    if (context)
        ms_arena_free(&context->arena);
    free(context);
}

const char *modsel_context_error(const modsel_context *context)
{
    return context->message;
}

static modsel_status conclude(modsel_context *context, const ms_task *task, ms_status status)
{
    const char *message = status == MODSEL_OK ? "" : task->message;
    memcpy(context->message, message, strlen(message) + 1);
    return status;
}

modsel_status ms_context_call(modsel_context *context, ms_status (*body)(ms_task *, void *state),
                              void *state)
{
    ms_runtime runtime;
    ms_task task;
    ms_task_init(&task, &runtime, &context->options);
    runtime.callbacks = context->callbacks;

    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return conclude(context, &task, ms_fail_memory(&task));
    locale_t callers = uselocale(plain);
    ms_status status = ms_blas_enter(&task);
    if (status == MODSEL_OK) {
        int threads = task.threads;
        status = body(&task, state);
        ms_blas_leave(threads);
    }
    uselocale(callers);
    freelocale(plain);
    return conclude(context, &task, status);
}

modsel_status modsel_context_set(modsel_context *context, const char *name, const char *value)
{
    ms_task task = {0};
    return conclude(context, &task,
                    ms_options_set(&context->options, &task, &context->arena, name, value));
}

const modsel_option *modsel_option_at(size_t index)
{
    const modsel_option *option = ms_option_at(index);
    return option && !option->help ? &ms_family_option : option;
}

void modsel_context_on_progress(modsel_context *context, modsel_progress_fn progress, void *user)
{
    context->callbacks.progress = progress;
    context->callbacks.progress_user = user;
}

void modsel_context_on_note(modsel_context *context, modsel_note_fn note, void *user)
{
    context->callbacks.note = note;
    context->callbacks.note_user = user;
}

void modsel_context_set_executor(modsel_context *context, const modsel_executor *executor,
                                 void *user)
{
    context->callbacks.executor = executor ? *executor : (modsel_executor){0};
    context->callbacks.executor_user = user;
}

void modsel_context_set_test_table(modsel_context *context, const modsel_table *table)
{
    context->test_table = table;
}
