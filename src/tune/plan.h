/* The plan of a penalised method: the validated arguments of its statement, as a learner. */
#pragma once

#include "fit/spectral/smoother.h"
#include "score/criterion.h"

enum { MS_MAX_LISTED_LAMBDAS = 10000, MS_MAX_HALF_SAMPLES = 10000 };
/* A kernel's work grows with the cube of its rank. At the default it is a few hundredths of a
 * second, and more landmarks seldom predict better below some thousands of rows. */
enum { MS_DEFAULT_KERNEL_RANK = 500, MS_MAX_KERNEL_RANK = 10000 };

typedef struct ms_tuned_solver ms_tuned_solver;

/* The `settings` of a kind of model that ms_tuned_build() builds. */
typedef struct ms_penalised_method {
    const char *arguments; /* the names that it accepts */
    /* It has a penalty, for any likelihood, or else a smoother, for least squares alone. */
    ms_penalty (*penalty)(double shape);
    double shape; /* the default alpha or q */
    const ms_tuned_solver *smoother;
    ms_filter_kind filter;
    bool standardize;
} ms_penalised_method;

typedef struct ms_tuned_plan {
    ms_learner learner;
    const char *name; /* of the method */
    const ms_tuned_solver *solver;
    ms_penalty penalty;
    ms_filter_kind filter; /* where the solver is a smoother */
    bool standardize;
    bool relax;
    bool smeared;           /* see ms_is_smeared() */
    const bool *free_terms; /* NULL for none */

    /* These descend, and are empty for an automatic grid. For `descent` each is 1/steps. */
    ms_numbers lambdas;
    ms_numbers gammas;        /* at least one; NaN for the default */
    size_t rank;              /* of a kernel; 0 for any other method */
    const double *relevances; /* of a kernel's terms, or NULL */
    bool is_matern;
    bool compresses;
    bool is_compression_given;
    bool chooses_bandwidth; /* see tune/bandwidth.h */
    bool approximates_loo;  /* no row is refitted to tune */
    /* These constraints are NaN if they were not given. */
    double budget;
    double df;
    double rate;

    const ms_criterion *criterion; /* NULL where there is nothing to choose */
    bool one_se;
} ms_tuned_plan;

/* Reads the statement, and sets everything but the learner's `ops` and `full_model`. */
ms_status ms_tuned_plan_read(ms_task *task, const ms_statement *statement, const ms_data *data,
                             ms_arena *arena, ms_tuned_plan *plan);

/* Whether the coefficients have normal priors, so that the evidence has a closed form. */
bool ms_tuned_plan_has_evidence(const ms_tuned_plan *plan);
