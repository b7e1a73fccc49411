/* Validated reading of the JSON fields of a saved model. An error names the field. */
#pragma once

#include "store/saved_format.h"

typedef struct ms_decoder {
    ms_task *task;
    const char *source;
    ms_arena *arena;
    json_t *input_indices;          /* maps each input's name to its index */
    const ms_family *shared_family; /* in version 1, that of every predictor; else NULL */
    size_t class_count;             /* 0 unless the model is one of classes */
} ms_decoder;

/* Returns a MODSEL_ERROR_DATA that says what is wrong with the field `key`. */
ms_status ms_decode_fail(const ms_decoder *in, const char *key, const char *format, ...)
    MS_PRINTF(3);

/* Requires `object`, the value of `key`, to be an object with no field but the bar-separated
 * `allowed`: a field that is not understood might have changed the predictions. */
ms_status ms_decode_object(const ms_decoder *in, const json_t *object, const char *key,
                           const char *allowed);

/* These read the field `key` of `object`, which must be there. */
ms_status ms_decode_text(const ms_decoder *in, const json_t *object, const char *key,
                         const char **text);
ms_status ms_decode_keyword(const ms_decoder *in, const json_t *object, const char *key,
                            const char *const *words, int *position);
ms_status ms_decode_number(const ms_decoder *in, const json_t *object, const char *key,
                           double *value);
ms_status ms_decode_index(const ms_decoder *in, const json_t *object, const char *key, size_t bound,
                          size_t *index);
ms_status ms_decode_input(const ms_decoder *in, const json_t *object, const char *key,
                          size_t *position);
ms_status ms_decode_list(const ms_decoder *in, const json_t *object, const char *key,
                         const json_t **list, size_t *count);
ms_status ms_decode_numbers(const ms_decoder *in, const json_t *object, const char *key,
                            size_t *count, const double **values);

/* Reads a list of `rows` lists of numbers, all of one length. */
ms_status ms_decode_matrix(const ms_decoder *in, const json_t *object, const char *key, size_t rows,
                           ms_matrix *matrix);

/* Reads a postfix expression in the inputs and `parameter_count` parameters or, for a response
 * transform, in the response alone. */
ms_status ms_decode_tree(const ms_decoder *in, const json_t *object, const char *key,
                         size_t parameter_count, bool is_transform, ms_expr *expr);
