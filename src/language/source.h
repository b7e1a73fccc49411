/* A model as the user gave it: text that is not yet parsed. */
#pragma once

#include "language/scope.h"

struct ms_dialect;

typedef struct ms_callback {
    modsel_learner_fn learn;
    void *user;
    double vc; /* 0 where it is not known */
} ms_callback;

typedef struct ms_source {
    const char *text;
    const char *name; /* used unless the text starts with one: "STEM:LINE"; may be NULL */
    const struct ms_dialect *dialect; /* NULL for modsel's own language */
    const char *values;          /* parameter values that the tool listed separately; or NULL */
    const char *loss;            /* as the tool printed it; or NULL */
    const ms_callback *callback; /* set for a learner from the C API, which has no text */
    const char *error;           /* why its line of a file cannot be read; or NULL */
    bool from_file;              /* so an error fails this model only, not the run */
} ms_source;

typedef struct ms_sources {
    MS_LIST(ms_source);
    ms_names stems;             /* of the files so far, whose rows' names must differ */
    struct ms_dialect *imports; /* shared by the latest run of ms_sources_import() */
} ms_sources;

/* Appends a typed model: one source, or one for each degree of a range. */
ms_status ms_sources_add(ms_task *task, const char *text, ms_arena *arena, ms_sources *sources);

/* Appends every model in "FILE" or "DIALECT:FILE". */
ms_status ms_sources_add_file(ms_task *task, const char *path, ms_arena *arena,
                              ms_sources *sources);

/* Does the same for a file's `text`, which is split in place and must outlive the sources. `tool`
 * is NULL for modsel's own language. */
ms_status ms_sources_add_lines(ms_task *task, char *text, const char *stem,
                               const struct ms_dialect *tool, ms_arena *arena, ms_sources *sources);

ms_status ms_sources_import(ms_task *task, const char *name, const char *dialect, const char *text,
                            ms_arena *arena, ms_sources *sources);

/* Finds the source's response column and the column that `given` names, or MS_NO_COLUMN for each
 * that is absent. An error in a line of a file is left for ms_statement_parse() to report. */
ms_status ms_source_named_columns(ms_task *task, const ms_source *source, const ms_scope *scope,
                                  size_t *response, size_t *given);

/* Returns the model's name, even if it does not parse, or NULL when out of memory. */
const char *ms_source_name(const ms_source *source, ms_arena *arena);

/* Whether x1 in this dialect's file is a position among the columns, and not a column's name. */
bool ms_dialect_counts_columns(const ms_task *task, const struct ms_dialect *dialect,
                               const ms_table *table);

/* Says which columns x0, x1, ... stand for in the sources that share this `dialect`, which are
 * those of one file. Empty where they use no such names; NULL when out of memory. */
const char *ms_dialect_mapping(const ms_task *task, const struct ms_dialect *dialect,
                               const ms_scope *scope, ms_arena *arena);
