#include "language/source.h"

#include "expr/dialects/dialect.h"
#include "language/ranges.h"
#include "language/reading.h"

#include <string.h>

static const char *trimmed_copy(const char *text, ms_arena *arena)
{
    static const char blanks[] = " \t\r\n";
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1]))
        length--;
    return ms_arena_string(arena, text, length);
}

ms_status ms_sources_add(ms_task *task, const char *text, ms_arena *arena, ms_sources *sources)
{
    ms_source source = {.text = trimmed_copy(text, arena)};
    MS_NEED(task, source.text);
    return ms_sources_expand(task, source, arena, sources);
}

ms_status ms_sources_import(ms_task *task, const char *name, const char *dialect, const char *text,
                            ms_arena *arena, ms_sources *sources)
{
    const ms_dialect *tool;
    MS_TRY(ms_dialect_require(task, dialect, &tool));
    if (!sources->imports || sources->imports->name != tool->name)
        MS_NEED(task, sources->imports = ms_arena_copy(arena, tool, 1, sizeof *tool));
    /* As in a file, an unreadable formula fails only its own model, not the run. */
    ms_source source = {
        .text = trimmed_copy(text, arena), .dialect = sources->imports, .from_file = true};
    MS_NEED(task, source.text);
    if (name && *name)
        MS_NEED(task, source.name = trimmed_copy(name, arena));
    ms_dialect_scan_variables(sources->imports, source.text);
    MS_PUSH(task, arena, sources, source);
    return MODSEL_OK;
}

static ms_status peek(ms_task *task, const ms_source *source, const ms_scope *scope,
                      size_t *response, size_t *given)
{
    ms_outline outline;
    MS_TRY(ms_outline_read(task, scope->kinds, source->text, &outline));
    if (outline.call && outline.call->syntax == MS_MODEL_CALL_COLUMN)
        return ms_read_given(task, &outline, scope->table, given);
    if (outline.left.first == outline.left.last ||
        (outline.call && outline.call->syntax == MS_MODEL_CALL_COMMAND))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_expr left;
    return ms_read_response(task, &outline, scope->table, &scratch, response, &left);
}

ms_status ms_source_named_columns(ms_task *task, const ms_source *source, const ms_scope *scope,
                                  size_t *response, size_t *given)
{
    *response = *given = MS_NO_COLUMN;
    if (source->callback || source->dialect || source->error)
        return MODSEL_OK;
    ms_status status = peek(task, source, scope, response, given);
    if (status == MODSEL_OK)
        return MODSEL_OK;
    *response = *given = MS_NO_COLUMN;
    return source->from_file && status != MODSEL_ERROR_MEMORY ? MODSEL_OK : status;
}

const char *ms_source_name(const ms_source *source, ms_arena *arena)
{
    size_t length = source->text ? ms_model_name_length(source->text) : 0;
    if (length > 0)
        return ms_arena_string(arena, source->text, length);
    return source->name ? source->name : source->text;
}
