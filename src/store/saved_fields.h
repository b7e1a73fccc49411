/* Reading the fields of a saved model, each checked. An error names the field. */
#pragma once

#include "store/saved_format.h"

typedef struct ms_decoder {
    ms_task *task;
    const char *source;
    ms_arena *arena;
    json_t *input_places; /* each input's name to its place */
} ms_decoder;

/* A MODSEL_ERROR_DATA that says what is wrong with the field `key`. */
ms_status ms_field_refuse(const ms_decoder *in, const char *key, const char *format, ...)
    MS_PRINTF(3);

/* Requires `object`, the value of `key`, to be an object with no field but the bar-separated
 * `allowed`: a field that is not understood might have changed the predictions. */
ms_status ms_field_object(const ms_decoder *in, const json_t *object, const char *key,
                          const char *allowed);

/* These read the field `key` of `object`, which must be there. */
ms_status ms_field_text(const ms_decoder *in, const json_t *object, const char *key,
                        const char **text);
ms_status ms_field_word(const ms_decoder *in, const json_t *object, const char *key,
                        const char *const *words, int *place);
ms_status ms_field_number(const ms_decoder *in, const json_t *object, const char *key,
                          double *value);
ms_status ms_field_index(const ms_decoder *in, const json_t *object, const char *key, size_t bound,
                         size_t *index);
ms_status ms_field_input(const ms_decoder *in, const json_t *object, const char *key,
                         size_t *place);
ms_status ms_field_list(const ms_decoder *in, const json_t *object, const char *key,
                        const json_t **list, size_t *count);
ms_status ms_field_numbers(const ms_decoder *in, const json_t *object, const char *key,
                           size_t *count, const double **values);

/* A list of `rows` lists of numbers, all of one length. */
ms_status ms_field_matrix(const ms_decoder *in, const json_t *object, const char *key, size_t rows,
                          ms_matrix *matrix);

/* A tree that may use the inputs and `parameter_count` parameters; or, as a left side, only the
 * response. */
ms_status ms_field_tree(const ms_decoder *in, const json_t *object, const char *key,
                        size_t parameter_count, bool is_left_side, ms_expr *expr);
