#include "base/task.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const double REPORT_INTERVAL = 0.1; /* seconds; enough for a smooth progress bar */

void ms_task_init(ms_task *task, ms_runtime *runtime, const ms_options *options)
{
    *runtime = (ms_runtime){.callback_lock = PTHREAD_MUTEX_INITIALIZER, .stage = "working"};
    runtime->next_report = ms_seconds() + REPORT_INTERVAL;
    *task = (ms_task){.runtime = runtime, .options = options};
    task->threads = options->threads ? (int)options->threads : omp_get_max_threads();
}

/* Formats into `message`, and never cuts it inside a UTF-8 character. */
__attribute__((format(printf, 2, 0))) static void
format_message(char message[MS_MESSAGE_SIZE], const char *format, va_list arguments)
{
    if (vsnprintf(message, MS_MESSAGE_SIZE, format, arguments) < MS_MESSAGE_SIZE)
        return;
    size_t end = MS_MESSAGE_SIZE - sizeof "...";
    while (end > 0 && ((unsigned char)message[end] & 0xC0) == 0x80)
        end--;
    memcpy(message + end, "...", sizeof "...");
}

ms_status ms_fail(ms_task *task, ms_status status, const char *format, ...)
{
    char message[MS_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_message(message, format, arguments);
    va_end(arguments);
    memcpy(task->message, message, strlen(message) + 1);
    return status;
}

ms_status ms_task_poll(ms_task *task)
{
    ms_runtime *runtime = task->runtime;
    const ms_callbacks *callbacks = &runtime->callbacks;
    if (callbacks->progress && !runtime->cancelled && ms_seconds() >= runtime->next_report &&
        pthread_mutex_trylock(&runtime->callback_lock) == 0) {
        if (callbacks->progress(callbacks->progress_user, runtime->stage, runtime->done))
            runtime->cancelled = true;
        runtime->next_report = ms_seconds() + REPORT_INTERVAL;
        pthread_mutex_unlock(&runtime->callback_lock);
    }
    return runtime->cancelled ? ms_fail(task, MODSEL_CANCELLED, "interrupted") : MODSEL_OK;
}

ms_status ms_task_progress(ms_task *task, const char *stage, double done)
{
    if (task->depth == task->reporting_depth) {
        task->runtime->stage = stage;
        task->runtime->done = done;
    }
    return ms_task_poll(task);
}

void ms_task_resume(ms_task *task)
{
    task->runtime->cancelled = false;
}

void ms_task_note(ms_task *task, const char *format, ...)
{
    ms_runtime *runtime = task->runtime;
    if (task->depth > 0 || !runtime->callbacks.note)
        return;
    char message[MS_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_message(message, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&runtime->callback_lock);
    runtime->callbacks.note(runtime->callbacks.note_user, message);
    pthread_mutex_unlock(&runtime->callback_lock);
}

double ms_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
