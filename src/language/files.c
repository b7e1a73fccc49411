/* Reads files of models: one model a line, or the table in which another tool saves its formulas.
 * The file's text is split in place, and the sources point into it. */
#include "base/number.h"
#include "expr/dialects/dialect.h"
#include "language/outline.h"
#include "language/ranges.h"
#include "table/text_file.h"

#include <string.h>
#include <strings.h>

enum {
    LINES_BETWEEN_POLLS = 16384, /* keeps the cost of checking for an interrupt negligible */
    MAX_FIELDS = 64,             /* more than any tool's header has */
    MAX_HEADER_LINE = 6          /* allows a few title lines above the header */
};

#define NO_FIELD SIZE_MAX

typedef struct model_file {
    ms_task *task;
    ms_arena *arena;
    ms_sources *sources;
    const char *stem;
    const ms_dialect *named; /* by the user; may be NULL */
    ms_dialect *dialect;     /* this file's own copy; NULL for modsel's language */
    /* These come from the header. The separator is NUL if there was none. */
    char separator;
    size_t formula_field;
    size_t values_field;
    size_t loss_field;
    const char *header;
} model_file;

/* Drops blanks at both ends, and at the back also any of `trailing`. */
static char *trim(char *text, const char *trailing)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t' ||
                          strchr(trailing, text[length - 1])))
        length--;
    text[length] = '\0';
    return text;
}

/* Returns the closing quote of the cell that opens at `cell`, skipping "", or NULL. */
static char *closing_quote(char *cell)
{
    char *at = cell;
    while ((at = strchr(at + 1, '"')) && at[1] == '"')
        at++;
    return at;
}

static char *unquote(char *cell)
{
    char *closing = *cell == '"' ? closing_quote(cell) : NULL;
    if (!closing || closing[1])
        return cell;
    char *out = cell;
    for (const char *at = cell + 1; at < closing; at += 1 + (*at == '"'))
        *out++ = *at;
    *out = '\0';
    return trim(cell, "");
}

/* Cuts the next field off `*rest`, which becomes NULL after the last. */
static char *next_field(char **rest, char separator)
{
    char *field = *rest + strspn(*rest, " ");
    char *closing = *field == '"' ? closing_quote(field) : NULL;
    char *end = strchr(closing ? closing : field, separator);
    *rest = end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return unquote(trim(field, ""));
}

static ms_status set_dialect(model_file *file, const ms_dialect *tool)
{
    MS_NEED(file->task, file->dialect = ms_arena_copy(file->arena, tool, 1, sizeof *tool));
    file->dialect->file_name = file->stem;
    return MODSEL_OK;
}

static ms_status match_header(model_file *file, const ms_dialect *tool, const char *line,
                              char separator)
{
    MS_SCRATCH(scratch);
    char *rest = ms_arena_string(&scratch, line, strlen(line));
    MS_NEED(file->task, rest);
    size_t formula = NO_FIELD, other = NO_FIELD, loss = NO_FIELD, mse = NO_FIELD;
    for (size_t i = 0; rest && i < MAX_FIELDS; i++) {
        const char *heading = next_field(&rest, separator);
        formula = strcasecmp(heading, tool->file.formula_heading) == 0 ? i : formula;
        other = strcasecmp(heading, tool->file.other_heading) == 0 ? i : other;
        loss = strcasecmp(heading, "Loss") == 0 ? i : loss;
        mse = strcasecmp(heading, "MSE") == 0 ? i : mse;
    }
    if (formula == NO_FIELD || other == NO_FIELD)
        return MODSEL_OK;
    file->header = line;
    file->separator = separator;
    file->formula_field = formula;
    file->values_field = tool->file.other_holds_values ? other : NO_FIELD;
    file->loss_field = loss != NO_FIELD ? loss : mse;
    bool named = tool == file->named;
    MS_TRY(set_dialect(file, tool));
    file->dialect->from_header = !named;
    if (tool->file.early_functions && (separator == '|' || mse != NO_FIELD))
        file->dialect->syntax.functions = tool->file.early_functions;
    return MODSEL_OK;
}

static ms_status try_header(model_file *file, const ms_dialect *tool, const char *line)
{
    for (const char *separator = ",|;\t"; *separator && !file->header; separator++)
        if (tool && tool->file.formula_heading)
            MS_TRY(match_header(file, tool, line, *separator));
    return MODSEL_OK;
}

/* A tool's header identifies the file and overrides --dialect, which then decides only between
 * tools that share a header. */
static ms_status recognise_header(model_file *file, const char *line)
{
    MS_TRY(try_header(file, file->named, line));
    const ms_dialect *tool;
    for (size_t i = 0; (tool = ms_dialect_at(i)); i++)
        MS_TRY(try_header(file, tool, line));
    return MODSEL_OK;
}

static void read_fields(const model_file *file, char *line, ms_source *source)
{
    source->text = NULL;
    char *rest = line;
    for (size_t i = 0; rest; i++) {
        const char *field = next_field(&rest, file->separator);
        source->text = i == file->formula_field ? field : source->text;
        source->values = i == file->values_field ? field : source->values;
        source->loss = i == file->loss_field ? field : source->loss;
    }
    if (!source->text || (file->values_field != NO_FIELD && !source->values))
        source->error = "the line has fewer fields than the header";
    source->text = source->text ? source->text : line;
}

/* Reads a line of a table with no header, whose values run to the end of the line. */
static void read_headerless_fields(const ms_dialect_file *layout, char *line, ms_source *source)
{
    char *rest = line;
    for (size_t i = 0; rest && i < layout->values_field; i++) {
        const char *field = next_field(&rest, layout->separator);
        source->text = i == layout->formula_field ? field : source->text;
    }
    source->values = rest;
}

static char *without_comment(char *line)
{
    if (!strchr(line, '#'))
        return line;
    size_t at = 0;
    while (line[at] && line[at] != '#')
        at = ms_skip_quoted(line, at) + 1;
    line[at] = '\0';
    return trim(line, "");
}

static const char *name_of_line(const model_file *file, size_t number)
{
    char digits[MS_NUMBER_SIZE];
    size_t length = ms_number_format((double)number, digits);
    char *name = ms_arena_alloc(file->arena, strlen(file->stem) + length + 2, 1);
    if (name)
        memcpy(stpcpy(stpcpy(name, file->stem), ":"), digits, length + 1);
    return name;
}

static ms_status add_line(model_file *file, char *line, size_t number)
{
    ms_source source = {.dialect = file->dialect, .from_file = true};
    if (file->header) {
        read_fields(file, line, &source);
    } else {
        /* A spreadsheet quotes a cell that has a comma, and may add empty cells after it. */
        source.text = line = without_comment(unquote(trim(line, ",;")));
        if (!*line)
            return MODSEL_OK;
        const ms_dialect_file *layout = file->dialect ? &file->dialect->file : NULL;
        if (layout && layout->values_field > 0 && strchr(line, layout->separator))
            read_headerless_fields(layout, line, &source);
        if (layout && layout->formula_in_line && !(source.text = layout->formula_in_line(line)))
            return MODSEL_OK;
    }
    MS_NEED(file->task, source.name = name_of_line(file, number));
    if (!file->dialect)
        return ms_sources_expand(file->task, source, file->arena, file->sources);
    ms_dialect_scan_variables(file->dialect, source.text);
    MS_PUSH(file->task, file->arena, file->sources, source);
    return MODSEL_OK;
}

ms_status ms_sources_add_lines(ms_task *task, char *text, const char *stem, const ms_dialect *tool,
                               ms_arena *arena, ms_sources *sources)
{
    model_file file = {
        .task = task, .arena = arena, .sources = sources, .stem = stem, .named = tool};
    if (tool)
        MS_TRY(set_dialect(&file, tool));
    size_t before = sources->count;
    for (size_t number = 1; *text; number++) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        if (number % LINES_BETWEEN_POLLS == 0)
            MS_TRY(ms_task_poll(task));
        if (line[strspn(line, " \t")] == '#' || !line[strspn(line, " \t,;\"")])
            continue;
        if (!file.header && (sources->count == before || number <= MAX_HEADER_LINE)) {
            MS_TRY(recognise_header(&file, line));
            if (file.header && sources->count > before) {
                ms_task_note(task, "%s: what is above the header in line %zu is skipped", stem,
                             number);
                sources->count = before;
            }
        }
        /* Concatenated files repeat their header. */
        if (!file.header || strcmp(line, file.header) != 0)
            MS_TRY(add_line(&file, line, number));
    }
    return MODSEL_OK;
}

static bool is_listed(const ms_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    return false;
}

/* Returns the file's name without folder or extension. Every run of PySR writes a hall_of_fame.csv,
 * so the whole path is used if an earlier file has the same stem. */
static const char *choose_stem(const char *path, const ms_names *taken, ms_arena *arena)
{
    const char *slash = strrchr(path, '/');
    const char *base = strcmp(path, "-") == 0 ? "stdin" : slash ? slash + 1 : path;
    char *stem = ms_arena_string(arena, base, strlen(base));
    if (!stem)
        return NULL;
    for (char *dot; (dot = strrchr(stem, '.')) && dot > stem;) {
        *dot = '\0';
        if (strcmp(dot + 1, "gz") != 0)
            break;
    }
    return is_listed(taken, stem) ? ms_arena_string(arena, path, strlen(path)) : stem;
}

ms_status ms_sources_add_file(ms_task *task, const char *path, ms_arena *arena, ms_sources *sources)
{
    const char *colon = strchr(path, ':');
    const ms_dialect *tool = colon ? ms_dialect_find(path, (size_t)(colon - path)) : NULL;
    if (tool)
        path = colon + 1;
    else if (task->options->dialect)
        MS_TRY(ms_dialect_require(task, task->options->dialect, &tool));
    const char *stem = choose_stem(path, &sources->stems, arena);
    MS_NEED(task, stem);

    char *text;
    size_t size, before = sources->count;
    ms_encoding encoding = {task->options->models_encoding, "--models-encoding"};
    MS_TRY(ms_text_file_read(task, path, encoding, arena, &text, &size));
    if (strlen(text) != size)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s is not a text file: it holds a zero byte",
                       path);
    MS_TRY(ms_sources_add_lines(task, text, stem, tool, arena, sources));
    if (sources->count == before)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s holds no models", path);
    MS_PUSH(task, arena, &sources->stems, stem);
    return MODSEL_OK;
}
