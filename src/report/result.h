/* The result of a command, as the writers of every output format read it. */
#pragma once

#include "select/recheck.h"

typedef enum ms_result_kind {
    MS_RESULT_RANK,
    MS_RESULT_FIT,
    MS_RESULT_STUDY,
    MS_RESULT_SPLIT,
    MS_RESULT_PREDICT
} ms_result_kind;

/* A row is assigned a fold number, counted from 1, or one of these codes. */
enum {
    MS_ASSIGNED_NOTHING = 0, /* a dropped row */
    MS_ASSIGNED_TRAIN = -1,
    MS_ASSIGNED_VALIDATION = -2,
    MS_ASSIGNED_TEST = -3,
    MS_ASSIGNED_SPARE = -4
};

typedef struct ms_assignment {
    size_t row_count; /* of the user's table */
    size_t repeat_count;
    const int32_t *places; /* [repeat * row_count + row] */
} ms_assignment;

typedef struct ms_predictions {
    const char *response;
    const char *success; /* the level whose probability is predicted; or NULL */
    size_t count;
    const double *values; /* NaN for a row that lacks an input */
    const double *lower;  /* both NULL where the model has no intervals */
    const double *upper;
    size_t class_count; /* unless it is 0, `values` are places in `classes` */
    const char **classes;
    const double *probabilities; /* [row * class_count + class] */
} ms_predictions;

typedef struct modsel_result {
    ms_result_kind kind;
    ms_options options;
    size_t rows_dropped;

    ms_ranking ranking; /* rank, fit: that of the recheck, if there is one */
    ms_checking checking;
    const ms_diagnostics *diagnostics; /* fit: of the selected model; may be NULL */
    const struct ms_study *study;
    ms_assignment assignment;
    ms_predictions predictions;

    ms_arena arena; /* owns all of the above */
} ms_result;
