/* JSON, written as a stream. A `key` is NULL inside a list. A value that does not exist (NULL, NaN
 * or infinite) is left out of an object, and is null in a list. */
#pragma once

#include "base/text.h"
#include "base/warnings.h"

typedef enum { MS_JSON_LINES, MS_JSON_ONE_LINE } ms_json_layout;

enum { MS_JSON_DEPTH = 16 };

/* Start with only `out` set. */
typedef struct ms_json {
    ms_text *out;
    int depth;
    bool has_items; /* whether the innermost open container has any */
    char closers[MS_JSON_DEPTH];
    ms_json_layout layouts[MS_JSON_DEPTH];
} ms_json;

void ms_json_object(ms_json *json, const char *key, ms_json_layout layout);
void ms_json_list(ms_json *json, const char *key, ms_json_layout layout);

/* These open an object in a list, and write its `name`. */
void ms_json_named(ms_json *json, const char *name, ms_json_layout layout);
void ms_json_numbered(ms_json *json, size_t number, ms_json_layout layout);

/* Closes the innermost object or list. */
void ms_json_close(ms_json *json);

void ms_json_string(ms_json *json, const char *key, const char *value);
void ms_json_number(ms_json *json, const char *key, double value);
void ms_json_flag(ms_json *json, const char *key, bool value);

/* Opens the outermost object of a result, with its `format` and `version`. */
void ms_json_start_result(ms_json *json);

/* A list of objects with a `name` and a `message`. */
void ms_json_warnings(ms_json *json, const char *key, const ms_warnings *warnings);
