/* A self-contained fitted model, and its file. docs/reference/saved-models.md defines the format.
 *
 * A model is always decoded from its JSON document, even when it has just been fitted, so the saved
 * file cannot predict differently from the model in memory. */
#pragma once

#include "base/text.h"
#include "learner/predictor.h"

#define MS_SAVED_FORMAT "modsel-model"

enum { MS_SAVED_VERSION = 2 };

typedef struct modsel_model {
    const char *response;
    const char *success;        /* the level whose probability is predicted; or NULL */
    const char *const *classes; /* the predictor's `class_count` names; or NULL */
    /* Names and levels, with no rows. The predictor's variables index these columns. */
    ms_table inputs;
    size_t offset_input; /* each MS_NO_COLUMN where there is none */
    size_t weights_input;
    size_t sigma_input;

    ms_predictor predictor;

    struct json_t *document; /* owns the text above */
    ms_arena arena;
} ms_saved_model;

/* Descriptive metadata, which prediction ignores. */
typedef struct ms_saved_about {
    const char *name;
    const char *text;
    const char *ranked_by;
    const char *final;
} ms_saved_about;

/* Each of these three fills a zeroed model, which must be freed even after a failure. The
 * `training` rows give what fills the gaps of imputed inputs. */
ms_status ms_saved_make(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                        ms_rows training, const ms_saved_about *about, ms_saved_model *model);
ms_status ms_saved_load(ms_task *task, const char *path, ms_saved_model *model);
ms_status ms_saved_parse(ms_task *task, const char *bytes, size_t size, ms_saved_model *model);

/* Writes an ms_saved_model as JSON; this is an ms_text_writer. */
ms_status ms_saved_write(ms_task *task, const void *model, ms_text *out);
void ms_saved_free(ms_saved_model *model);

/* Each array has a value for each row of `table`, NaN where there is none. `*lower` and `*upper`
 * are NULL where the model has no intervals; those it has are at the task's --level. */
ms_status ms_saved_predict(ms_task *task, const ms_saved_model *model, const ms_table *table,
                           ms_arena *arena, const double **values, const double **lower,
                           const double **upper);

/* Predicts with a model of classes. `*places` is that of each row's likeliest class, and
 * `*probabilities` holds those of all the classes for each row in turn. */
ms_status ms_saved_predict_classes(ms_task *task, const ms_saved_model *model,
                                   const ms_table *table, ms_arena *arena, const double **places,
                                   const double **probabilities);
