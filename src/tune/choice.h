/* Chooses the penalty of a penalised method, and fits the model with it. */
#pragma once

#include "tune/curve.h"

typedef struct ms_tuning_choice {
    const ms_training *training; /* of all the set's rows */
    double lambda;
    ms_path_fit solution;

    const ms_criterion *criterion; /* NULL if nothing was tuned; the rest is then empty */
    ms_curve curve;                /* with solutions, in a request for detail */
    size_t best;
    size_t within_one_se; /* SIZE_MAX if the criterion has no standard error */
    bool unconverged;
} ms_tuning_choice;

/* The tuning parameters, which leave-one-out holds fixed. */
typedef struct ms_tuned_settings {
    double lambda;
    double gamma;
    double rate;
    const double *relevances; /* of a kernel's terms, or NULL */
    bool compresses;
} ms_tuned_settings;

/* Tunes and fits as the set's plan says. Data that cannot be fitted is a MODSEL_ERROR_DATA. */
ms_status ms_tuning_choose(ms_task *task, ms_tuning_set *set, ms_arena *arena,
                           ms_tuning_choice *choice);

/* Prepares the training set at known settings, and fits it unless `solution` is NULL. */
ms_status ms_tuning_reuse(ms_task *task, const ms_tuning_set *set, ms_tuned_settings settings,
                          ms_arena *arena, const ms_training **training, ms_path_fit *solution);

/* Finds the lambda that meets the plan's budget or df, or 0 if the unpenalised fit is within it. */
ms_status ms_meet_constraint(ms_task *task, const ms_training *training, double *lambda);
