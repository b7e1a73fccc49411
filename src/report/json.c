#include "report/json.h"

#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

enum { RESULT_VERSION = 1 };

static void write_quoted(ms_text *out, const char *text)
{
    ms_text_char(out, '"');
    for (const utf8proc_uint8_t *next = (const utf8proc_uint8_t *)text; *next;) {
        const utf8proc_uint8_t *run = next;
        while (*next >= ' ' && *next < 0x7F && *next != '"' && *next != '\\')
            next++;
        ms_text_append(out, run, (size_t)(next - run));
        if (!*next)
            break;
        utf8proc_int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate(next, -1, &character);
        if (size < 0)
            ms_text_add(out, "\\ufffd");
        else if (character == '"' || character == '\\' || character == '\n')
            ms_text_printf(out, "\\%c", character == '\n' ? 'n' : character);
        else if (character < 0xA0)
            ms_text_printf(out, "\\u%04x", (unsigned)character);
        else
            ms_text_append(out, next, (size_t)size);
        next += size < 0 ? 1 : size;
    }
    ms_text_char(out, '"');
}

static void start_line(const ms_json *json)
{
    static const char INDENT[2 * MS_JSON_DEPTH + 2] = "\n                                ";
    ms_text_append(json->out, INDENT, 1 + 2 * (size_t)json->depth);
}

static void start_item(ms_json *json, const char *key)
{
    if (json->depth == 0)
        return;
    bool one_line = json->layouts[json->depth - 1] == MS_JSON_ONE_LINE;
    if (json->has_items)
        ms_text_append(json->out, ", ", one_line ? 2 : 1);
    if (!one_line)
        start_line(json);
    json->has_items = true;
    if (key) {
        write_quoted(json->out, key);
        ms_text_append(json->out, ": ", 2);
    }
}

static void open_container(ms_json *json, const char *key, ms_json_layout layout, const char *pair)
{
    start_item(json, key);
    ms_text_char(json->out, pair[0]);
    json->closers[json->depth] = pair[1];
    json->layouts[json->depth++] = layout;
    json->has_items = false;
}

void ms_json_object(ms_json *json, const char *key, ms_json_layout layout)
{
    open_container(json, key, layout, "{}");
}

void ms_json_list(ms_json *json, const char *key, ms_json_layout layout)
{
    open_container(json, key, layout, "[]");
}

void ms_json_close(ms_json *json)
{
    json->depth--;
    if (json->has_items && json->layouts[json->depth] == MS_JSON_LINES)
        start_line(json);
    ms_text_char(json->out, json->closers[json->depth]);
    json->has_items = true;
    if (json->depth == 0)
        ms_text_char(json->out, '\n');
}

/* Starts an item, and returns whether the caller must write its value. */
static bool start_value(ms_json *json, const char *key, bool exists)
{
    if (exists || !key)
        start_item(json, key);
    if (!exists && !key)
        ms_text_add(json->out, "null");
    return exists;
}

void ms_json_string(ms_json *json, const char *key, const char *value)
{
    if (start_value(json, key, value != NULL))
        write_quoted(json->out, value);
}

void ms_json_number(ms_json *json, const char *key, double value)
{
    if (start_value(json, key, isfinite(value)))
        ms_text_number(json->out, value == 0 ? 0 : value);
}

void ms_json_flag(ms_json *json, const char *key, bool value)
{
    start_item(json, key);
    ms_text_add(json->out, value ? "true" : "false");
}

void ms_json_named(ms_json *json, const char *name, ms_json_layout layout)
{
    ms_json_object(json, NULL, layout);
    ms_json_string(json, "name", name);
}

void ms_json_numbered(ms_json *json, size_t number, ms_json_layout layout)
{
    char name[24];
    snprintf(name, sizeof name, "%zu", number);
    ms_json_named(json, name, layout);
}

void ms_json_start_result(ms_json *json)
{
    ms_json_object(json, NULL, MS_JSON_LINES);
    ms_json_string(json, "format", "modsel-result");
    ms_json_number(json, "version", RESULT_VERSION);
}

void ms_json_warnings(ms_json *json, const char *key, const ms_warnings *warnings)
{
    ms_json_list(json, key, MS_JSON_LINES);
    for (size_t i = 0; i < warnings->count; i++) {
        ms_json_named(json, warnings->items[i].name, MS_JSON_ONE_LINE);
        ms_json_string(json, "message", warnings->items[i].message);
        ms_json_close(json);
    }
    ms_json_close(json);
}
