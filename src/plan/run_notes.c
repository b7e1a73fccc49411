/* Records each distinct note of a run, and passes it to the note callback. */
#include "plan/run.h"

#include <string.h>

/* The line-up's short page shows neither importance nor averaged coefficients, and does not
 * list its members. */
static bool waits_for_verbose(const ms_run *run, const char *name)
{
    if (strcmp(name, "skipped") == 0)
        return true;
    return ms_warnings_find(&run->notes, "line_up") &&
           (strcmp(name, "no_importance") == 0 || strcmp(name, "first_importance") == 0 ||
            strcmp(name, "no_averaged") == 0);
}

ms_status ms_run_note(ms_run *run, ms_task *task, ms_arena *arena, const char *name,
                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ms_warning note = {name, ms_arena_vprintf(arena, format, arguments)};
    va_end(arguments);
    MS_NEED(task, note.message);
    for (size_t i = 0; i < run->notes.count; i++)
        if (strcmp(run->notes.items[i].message, note.message) == 0)
            return MODSEL_OK;
    MS_PUSH(task, arena, &run->notes, note);
    if (strcmp(name, "line_up") == 0 && !task->options->verbose)
        ms_task_note(
            task,
            "no model was given, so a line-up is tried; --verbose prints its models, to edit");
    else if (task->options->verbose || !waits_for_verbose(run, name))
        ms_task_note(task, "%s", note.message);
    return MODSEL_OK;
}
