/* modsel: fit candidate models to a table, score them on one scale, and say how sure the choice is.
 *
 * Every call that can fail takes a context first, returns a status, and leaves the message in
 * modsel_context_error(). A candidate that cannot be fitted is a row of the result, not a failure
 * of the call. The library keeps no global state, never prints, and never exits.
 *
 * One context serves one call at a time; different contexts are independent. All text is UTF-8.
 * Every *_free function accepts NULL.
 *
 * Later releases only add: functions, statuses, options, formats, and fields at the end of
 * modsel_option. */
#ifndef MODSEL_MODSEL_H
#define MODSEL_MODSEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MODSEL_API __attribute__((visibility("default")))

typedef enum modsel_status {
    MODSEL_OK = 0,
    MODSEL_ERROR_USAGE = 1,  /* an unknown option, a bad value, or options that conflict */
    MODSEL_ERROR_DATA = 2,   /* a fault in a table, a saved model or a checkpoint */
    MODSEL_ERROR_MODEL = 3,  /* a fault in a typed model */
    MODSEL_ERROR_IO = 4,     /* a file could not be read or written */
    MODSEL_ERROR_MEMORY = 5, /* out of memory */
    MODSEL_ERROR_LIMIT = 6,  /* input past a stated limit */
    MODSEL_CANCELLED = 7     /* the progress callback asked to stop */
} modsel_status;

typedef struct modsel_context modsel_context;       /* options, callbacks and the last error */
typedef struct modsel_table modsel_table;           /* named columns of numbers or text */
typedef struct modsel_candidates modsel_candidates; /* the models to compare */
typedef struct modsel_result modsel_result; /* what rank, fit, study, split or predict found */
typedef struct modsel_model modsel_model;   /* a chosen model that can predict */

/* "MAJOR.MINOR.PATCH". */
MODSEL_API const char *modsel_version(void);

/* Lines for a bug report, cut to fit `size`: the version, the vector instructions chosen for this
 * processor, and the BLAS in use. Their wording may change. */
MODSEL_API void modsel_about(char *text, size_t size);

/* ---- Contexts ---- */

/* NULL when out of memory. */
MODSEL_API modsel_context *modsel_context_new(void);
MODSEL_API void modsel_context_free(modsel_context *context);

/* The message of the last failed call, valid until the next call. */
MODSEL_API const char *modsel_context_error(const modsel_context *context);

/* Sets an option by its command-line name, without the dashes in front: ("folds", "5"). `_` may
 * stand for `-`. A flag takes NULL, "true" or "false". A repeatable option adds to its list. */
MODSEL_API modsel_status modsel_context_set(modsel_context *context, const char *name,
                                            const char *value);

typedef struct modsel_option {
    const char *name;
    const char *value; /* how help shows the value, such as "K"; NULL for a flag */
    const char *group;
    const char *help;
} modsel_option;

/* The options that modsel_context_set() takes; NULL past the last. */
MODSEL_API const modsel_option *modsel_option_at(size_t index);

/* Called about ten times a second during long work, from any of its threads but never from two at
 * once. `done` runs from 0 to 1 within a stage. A non-zero return stops the call, except that an
 * exhaustive search ends early and is ranked as it stands, unless asked to stop again. */
typedef int (*modsel_progress_fn)(void *user, const char *stage, double done);
MODSEL_API void modsel_context_on_progress(modsel_context *context, modsel_progress_fn progress,
                                           void *user);

/* Receives remarks as they arise, such as how many rows were dropped; never from two threads at
 * once. */
typedef void (*modsel_note_fn)(void *user, const char *message);
MODSEL_API void modsel_context_on_note(modsel_context *context, modsel_note_fn note, void *user);

/* Shares work among processes that all make the same calls on the same input. Work comes in rounds
 * of numbered items. Each function returns 0 on success, and is never called from two threads at
 * once. */
typedef struct modsel_executor {
    /* Gives the next item of this round, counting from 0, to just one of the processes. */
    int (*claim)(void *user, size_t *item);
    /* Ends the round: every process gives its bytes and gets everybody's, joined in any order.
     * `*all` stays valid until the next exchange. */
    int (*exchange)(void *user, const void *own, size_t own_size, const void **all,
                    size_t *all_size);
    int writes_files; /* non-zero in the one process that keeps the checkpoint */
} modsel_executor;
MODSEL_API void modsel_context_set_executor(modsel_context *context,
                                            const modsel_executor *executor, void *user);

/* ---- Tables ---- */

/* What the values of a column stand for. */
typedef enum modsel_kind {
    MODSEL_KIND_NUMBER = 0,
    MODSEL_KIND_BOOLEAN = 1,  /* 1 for true and 0 for false */
    MODSEL_KIND_DATE = 2,     /* days since 1970-01-01 00:00 UTC; a date-time has a fraction */
    MODSEL_KIND_TIME = 3,     /* seconds since midnight */
    MODSEL_KIND_DURATION = 4, /* seconds */
    MODSEL_KIND_FACTOR = 5    /* the place of a level, from 0 */
} modsel_kind;

#define MODSEL_NO_TICKS INT64_MIN

/* Reads delimited text, gzipped or not; "-" is standard input. */
MODSEL_API modsel_status modsel_table_read(modsel_context *context, const char *path,
                                           modsel_table **table);
MODSEL_API modsel_status modsel_table_new(modsel_context *context, size_t rows,
                                          modsel_table **table);
MODSEL_API void modsel_table_free(modsel_table *table);

/* Borrows `values`, which must outlive the table and every result made from it. NaN is missing. */
MODSEL_API modsel_status modsel_table_add_numbers(modsel_context *context, modsel_table *table,
                                                  const char *name, const double *values);

/* Copies `count` columns of numbers in compressed sparse column form, and keeps them sparse. Column
 * j has the entries from `starts[j]` to just before `starts[j + 1]`. Each of the `entry_count`
 * entries has a row, from 0, and a value. They may be in any order within a column, and those of
 * one row are added. A row without an entry is 0, and NaN is missing. A failure adds no column. */
MODSEL_API modsel_status modsel_table_add_sparse(modsel_context *context, modsel_table *table,
                                                 size_t count, const char *const *names,
                                                 const int64_t *starts, size_t entry_count,
                                                 const int32_t *rows, const double *values);

/* As modsel_table_add_numbers(), for true (1) and false (0). Such a response is binomial unless the
 * `family` option says otherwise. */
MODSEL_API modsel_status modsel_table_add_booleans(modsel_context *context, modsel_table *table,
                                                   const char *name, const double *values);

/* Copies `cells`, as a factor. A NULL cell is missing. */
MODSEL_API modsel_status modsel_table_add_text(modsel_context *context, modsel_table *table,
                                               const char *name, const char *const *cells);

/* As modsel_table_add_text(), but dates, times and durations are recognised as they are in a file,
 * under the context's `date-order`. Numbers stay text. */
MODSEL_API modsel_status modsel_table_add_cells(modsel_context *context, modsel_table *table,
                                                const char *name, const char *const *cells);

/* Copies a factor. Each code is a place in `levels`, from 0, or is negative for missing. The levels
 * keep their order, so the first that some row has is the reference. */
MODSEL_API modsel_status modsel_table_add_factor(modsel_context *context, modsel_table *table,
                                                 const char *name, const int32_t *codes,
                                                 const char *const *levels, size_t level_count);

/* Copies dates (ticks since 1970-01-01 00:00 UTC), times of day (since midnight) or durations.
 * `ticks_per_second` must divide 10^9. MODSEL_NO_TICKS is missing. */
MODSEL_API modsel_status modsel_table_add_times(modsel_context *context, modsel_table *table,
                                                const char *name, modsel_kind kind,
                                                const int64_t *ticks, int64_t ticks_per_second);

/* For an outside learner's new rows: reads a column as modsel_predict() would for an input of this
 * kind and, for a factor, these levels, or fails where they clash. A factor takes the spellings of
 * `levels`, but has codes of its own. */
MODSEL_API modsel_status modsel_table_match(modsel_context *context, modsel_table *table,
                                            size_t column, modsel_kind kind,
                                            const char *const *levels, size_t level_count);

MODSEL_API size_t modsel_table_rows(const modsel_table *table);

/* NULL past the last column. */
MODSEL_API const char *modsel_table_column_name(const modsel_table *table, size_t column);

/* The column that models and options mean by `name`: the exact match, or else the only one in
 * another letter case. SIZE_MAX when there is none. */
MODSEL_API size_t modsel_table_find(const modsel_table *table, const char *name);

/* MODSEL_KIND_NUMBER past the last column. */
MODSEL_API modsel_kind modsel_table_kind(const modsel_table *table, size_t column);

/* A column's values. Those of a text column count its levels from 0. NULL for a sparse column. */
MODSEL_API const double *modsel_table_values(const modsel_table *table, size_t column);

/* Returns the number of entries in a sparse column, and gives their rows, which rise, and their
 * values. Returns SIZE_MAX for any other column. */
MODSEL_API size_t modsel_table_entries(const modsel_table *table, size_t column,
                                       const int32_t **rows, const double **values);

/* A text column's levels, sorted unless modsel_table_add_factor() gave their order; NULL past the
 * last, and for a column of numbers. */
MODSEL_API const char *modsel_table_level(const modsel_table *table, size_t column, size_t level);

/* For the `train` table of a learner, under the `group` option: a value for each row, equal within
 * a group, so that the learner's own resampling can keep groups whole. Otherwise NULL. */
MODSEL_API const double *modsel_table_groups(const modsel_table *table);

/* For the tables of a learner, where the run imputes: a byte for each row, which is 1 where the
 * column's value was filled in. NULL if the run filled none in that column. */
MODSEL_API const unsigned char *modsel_table_gaps(const modsel_table *table, size_t column);

/* ---- Candidates ---- */

MODSEL_API modsel_status modsel_candidates_new(modsel_context *context,
                                               modsel_candidates **candidates);
MODSEL_API void modsel_candidates_free(modsel_candidates *candidates);

/* One model in modsel's language. */
MODSEL_API modsel_status modsel_candidates_add(modsel_context *context,
                                               modsel_candidates *candidates, const char *model);

/* A file of models: "FILE" or "DIALECT:FILE". Set the `dialect` and `models-encoding` options
 * first. */
MODSEL_API modsel_status modsel_candidates_add_file(modsel_context *context,
                                                    modsel_candidates *candidates,
                                                    const char *path);

/* One formula as another tool prints it. */
MODSEL_API modsel_status modsel_candidates_import(modsel_context *context,
                                                  modsel_candidates *candidates, const char *name,
                                                  const char *dialect, const char *formula);

/* A learner from elsewhere: learns from `train`, whose column `response` is to be predicted, and
 * writes a prediction for each row of `test`, which lacks that column. Where the response has three
 * levels or more, it writes the probability of each level, for each row in turn. On failure it
 * returns non-zero and writes the cause to `message`. It is called from any thread, but never from
 * two at once. */
typedef int (*modsel_learner_fn)(void *user, const modsel_table *train, const char *response,
                                 const modsel_table *test, double *predictions, char *message,
                                 size_t message_size);

/* `vc` is the learner's VC dimension, or 0 where it is not known. */
MODSEL_API modsel_status modsel_candidates_add_learner(modsel_context *context,
                                                       modsel_candidates *candidates,
                                                       const char *name, modsel_learner_fn learner,
                                                       void *user, double vc);

/* The library runs no commands. With this set, `external("COMMAND")` is a learner that calls `run`
 * with the command's text as `user`; without it, `external` is an error. */
MODSEL_API void modsel_candidates_allow_external(modsel_candidates *candidates,
                                                 modsel_learner_fn run);

/* ---- Running ---- */

/* A result refers to its table and candidates: free it before them. With no candidates, a line-up
 * that suits the data is tried. */
MODSEL_API modsel_status modsel_rank(modsel_context *context, const modsel_table *table,
                                     const modsel_candidates *candidates, modsel_result **result);

/* As modsel_rank(), with the diagnostics of the best model. */
MODSEL_API modsel_status modsel_fit(modsel_context *context, const modsel_table *table,
                                    const modsel_candidates *candidates, modsel_result **result);

/* `table` is the fixed design or the data to bootstrap; NULL when the `draw` option makes rows. */
MODSEL_API modsel_status modsel_study(modsel_context *context, const modsel_table *table,
                                      const modsel_candidates *candidates, modsel_result **result);

/* Each row's fold or part. `candidates` may be NULL; given, their incomplete rows are left out just
 * as modsel_rank() would. */
MODSEL_API modsel_status modsel_split(modsel_context *context, const modsel_table *table,
                                      const modsel_candidates *candidates, modsel_result **result);

MODSEL_API modsel_status modsel_predict(modsel_context *context, const modsel_model *model,
                                        const modsel_table *table, modsel_result **result);

/* Scores later runs on these rows too, in place of the `test` option's file. Borrowed, like the
 * table of a run; NULL removes it. */
MODSEL_API void modsel_context_set_test_table(modsel_context *context, const modsel_table *table);

/* ---- Results ---- */

MODSEL_API void modsel_result_free(modsel_result *result);

/* The name of the chosen model; NULL when none could be ranked. */
MODSEL_API const char *modsel_result_selected(const modsel_result *result);

/* The name of a model, in rank order from 0; NULL past the last. */
MODSEL_API const char *modsel_result_name(const modsel_result *result, size_t index);

/* NaN where the criterion was not asked for or does not apply. */
MODSEL_API double modsel_result_score(const modsel_result *result, size_t index,
                                      const char *criterion);

/* The "predictions", "lower" or "upper" of modsel_predict(), one for each row, NaN where there is
 * none; NULL for another name or another kind of result. A model of classes predicts the place of
 * the likeliest, and its "probabilities" hold those of all the classes for each row in turn. */
MODSEL_API const double *modsel_result_values(const modsel_result *result, const char *name);

/* The name of a class that modsel_predict() predicts, by its place from 0; NULL past the last. */
MODSEL_API const char *modsel_result_class(const modsel_result *result, size_t index);

/* Receives output piece by piece; returns 0 on success. */
typedef int (*modsel_write_fn)(void *user, const char *bytes, size_t size);

/* `format` is "table", "json", "csv", "markdown", "latex", "html" (the report) or "path" (the
 * coefficient paths of tuned families, as CSV). */
MODSEL_API modsel_status modsel_result_write(modsel_context *context, const modsel_result *result,
                                             const char *format, modsel_write_fn write, void *user);

/* As modsel_result_write(), to a file that is replaced only once the new one is whole. The format
 * "plots" writes the report's SVG files into the folder `path`. */
MODSEL_API modsel_status modsel_result_save(modsel_context *context, const modsel_result *result,
                                            const char *format, const char *path);

/* ---- Models to take away ---- */

/* The chosen model, made as the run's `final` option says. It does not refer to the result. */
MODSEL_API modsel_status modsel_result_model(modsel_context *context, const modsel_result *result,
                                             modsel_model **model);
MODSEL_API void modsel_model_free(modsel_model *model);

/* The name of a class that the model predicts, by its place from 0; NULL past the last. */
MODSEL_API const char *modsel_model_class(const modsel_model *model, size_t index);

/* The file is replaced only once the new one is whole. */
MODSEL_API modsel_status modsel_model_save(modsel_context *context, const modsel_model *model,
                                           const char *path);
MODSEL_API modsel_status modsel_model_load(modsel_context *context, const char *path,
                                           modsel_model **model);

/* The same document, to and from memory. */
MODSEL_API modsel_status modsel_model_write(modsel_context *context, const modsel_model *model,
                                            modsel_write_fn write, void *user);
MODSEL_API modsel_status modsel_model_parse(modsel_context *context, const char *bytes, size_t size,
                                            modsel_model **model);

/* ---- Output files ---- */

/* Fails if a file, or else a folder, cannot be written at `path`: a check to make before long work.
 * `target` gets, cut to fit `size`, the absolute path that symbolic links lead to, or "" where they
 * lead to an open descriptor, as /dev/stdout does. */
MODSEL_API modsel_status modsel_file_check(modsel_context *context, const char *path, int is_folder,
                                           char *target, size_t size);

/* Writes bytes as every *_save function does. A regular file is replaced only once the new one is
 * whole, a symbolic link stays one, and a device, a pipe or an open descriptor is written to. */
MODSEL_API modsel_status modsel_file_save(modsel_context *context, const char *path,
                                          const char *bytes, size_t size);

#ifdef __cplusplus
}
#endif

#endif
