/* The descriptor of a kind of model. The language reads its name and syntax, and never builds it.
 */
#pragma once

#include "base/task.h"

struct ms_data;
struct ms_learner;
struct ms_search;
struct ms_statement;

typedef enum ms_model_syntax {
    MS_MODEL_FORMULA,      /* y = a*x */
    MS_MODEL_TERMS,        /* y ~ x */
    MS_MODEL_CALLBACK,     /* a function from the C API, with no text */
    MS_MODEL_CALL_TERMS,   /* NAME(y ~ x, ...); this and the rest are calls */
    MS_MODEL_CALL_FORMULA, /* NAME(y = a*x, ...) */
    MS_MODEL_CALL_COLUMN,  /* NAME(column, ...) */
    MS_MODEL_CALL_COMMAND, /* NAME("command", ...) */
} ms_model_syntax;

/* A table of these starts with the three that are not calls, in order, and ends with a NULL name.
 */
typedef struct ms_model_kind {
    const char *name;
    ms_model_syntax syntax;
    /* One of these is set. An invalid statement is a MODSEL_ERROR_MODEL. The result may point into
     * `statement`. Of `data` they may read only the likelihood and the kinds of column, since the
     * counts of available columns are not set yet. */
    ms_status (*build_learner)(ms_task *task, const struct ms_statement *statement,
                               const struct ms_data *data, ms_arena *arena,
                               const struct ms_learner **learner);
    ms_status (*build_search)(ms_task *task, const struct ms_statement *statement,
                              const struct ms_data *data, ms_arena *arena,
                              const struct ms_search **search);
    const void *settings; /* for a builder that serves several kinds */
    bool fits_classes;    /* it can fit a categorical response */
    bool fits_errors;     /* it can fit errors that have a structure */
    bool fits_smooths;    /* it is a call whose terms may include s() */
    bool is_unreadable;   /* its fit has no terms whose effects a person can read */
} ms_model_kind;
