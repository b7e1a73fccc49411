/* Encoding and decoding of a saved model's JSON document, and the keywords that both use. */
#pragma once

#include "store/saved_model.h"

#include <jansson.h>

/* These are indexed by ms_piece_kind and ms_predictor_kind, and end with NULL. */
extern const char *const ms_saved_piece_words[];
extern const char *const ms_saved_predictor_words[];

/* These are indexed by ms_column_kind, and by ms_date_order less 1. */
extern const char *const ms_saved_kind_words[];
extern const char *const ms_saved_order_words[];

ms_status ms_saved_encode(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                          ms_rows training, const ms_saved_about *about, json_t **document);

/* Fills the model from `model->document`, validating all of it. Errors start with `source`. */
ms_status ms_saved_decode(ms_task *task, const char *source, ms_saved_model *model);
