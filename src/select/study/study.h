/* The results of a simulation study, for each candidate and criterion. A missing figure is NaN. */
#pragma once

#include "numeric/summary.h"
#include "select/comparison.h"
#include "select/study/generator.h"

typedef enum ms_figure {
    MS_FIGURE_BIAS2, /* for the bootstrap, this includes the noise variance */
    MS_FIGURE_VARIANCE,
    MS_FIGURE_NOISE,
    MS_FIGURE_TEST_ERROR,
    MS_FIGURE_MEDIAN_TEST_ERROR,
    MS_FIGURE_TRAIN_ERROR,
    MS_FIGURE_DF,
    MS_FIGURE_PREDICTIVE_DF,
    MS_FIGURE_COUNT
} ms_figure;

typedef struct ms_studied_model {
    ms_estimate figures[MS_FIGURE_COUNT];
    const double *picked; /* for each criterion, the proportion of repeats that select it */
    size_t failures;      /* repeats with no fit, which the figures leave out */
    const char *message;  /* why the first of those failed */
} ms_studied_model;

/* The performance of always selecting by one criterion. */
typedef struct ms_studied_criterion {
    ms_estimate test_error;
    ms_estimate median_test_error;
    size_t choices; /* repeats in which it could rank anything */
} ms_studied_criterion;

/* The results at one size of training set. */
typedef struct ms_study_size {
    size_t rows;
    const ms_studied_model *models;       /* in the order given */
    const ms_studied_criterion *criteria; /* in the study's order */
} ms_study_size;

typedef struct ms_study {
    const ms_generator *generator;
    const char *truth; /* its text; NULL for the bootstrap */
    size_t repeats;
    size_t model_count;
    const ms_candidate *const *candidates;
    size_t criterion_count;
    const ms_criterion *const *criteria;
    size_t size_count;
    const ms_study_size *sizes; /* ascending; more than one make learning curves */
    ms_warnings warnings;
    ms_warnings notes;
} ms_study;

/* Returns the figure's name in the JSON, such as "bias2". */
const char *ms_figure_name(ms_figure figure);

/* Runs the comparison on `repeats` training sets of `rows` rows, ignoring its own request. */
ms_status ms_study_simulate(ms_task *task, const ms_generator *generator,
                            const ms_comparison *comparison, size_t rows, size_t repeats,
                            ms_arena *arena, ms_study_size *size);

static inline const ms_study_size *ms_study_largest(const ms_study *study)
{
    return &study->sizes[study->size_count - 1];
}
