/* The checks: tests of a fit's assumptions about the noise. A check is one file with a constant
 * descriptor, and one line in checks.c. */
#pragma once

#include "learner/learner.h"

/* A check fails below this p, so that all of them together fail under 1% of right models. */
#define MS_CHECK_LEVEL 0.001

/* The residuals of the fit under test. Arrays have a value for each of the target's rows. */
typedef struct ms_checked_fit {
    const ms_fit *fit;
    ms_target target;     /* its data hold the fit's likelihood */
    const double *means;  /* of the transformed response */
    const double *values; /* Pearson residuals, whitened where the errors have a structure */
    double sum_of_squares;
    double dof;    /* the residual degrees of freedom */
    bool is_exact; /* the residuals are rounding errors, which say nothing of the noise */
    /* An orthonormal basis of the directions in which the fit can move, to which the residuals are
     * orthogonal. It has no columns for a penalised fit or a large one. */
    ms_matrix tangents;

    bool is_transformed;   /* the left side is a function of the response */
    bool is_ordered;       /* the data state the order of their rows */
    bool ranks_rows_apart; /* the ranking criterion takes the rows of a group as independent */
} ms_checked_fit;

typedef struct ms_check_result {
    const struct ms_check *check;
    double statistic;
    double p;
    bool passed;
    bool is_inconclusive;   /* it passed only for want of power */
    bool is_borderline;     /* it passed narrowly, and BIC prefers the noise that it points to */
    bool spares_set;        /* a held-out loss ranks, whose set does not rest on what failed */
    bool withholds_verdict; /* a failure favours large models, and no family allows for it */
    const char *finding;    /* a failure in plain words */
    const char *advice;     /* the clause to type; NULL where there is none */
    /* Other things to try, in words: a change of model, and a change of ranking. Or NULL. */
    const char *other_model, *other_ranking;
    const char *other_cause; /* a sentence on what else gives such a failure; or NULL */
    /* What the advice takes off BIC if the means stay as they are; NaN where it is not known. */
    double least_gain;
} ms_check_result;

typedef struct ms_check {
    const char *name;
    bool is_advisory;  /* its failure leads to no recheck */
    bool narrows_set;  /* though advisory, its failure can leave good models out of the set */
    bool refutes_fit;  /* its failure means that the model does not fit at all */
    bool breaks_folds; /* its failure makes cross-validation on random folds optimistic */
    /* Leaves `p` NaN where the check does not apply. Texts go in `arena`. */
    ms_status (*run)(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                     ms_check_result *result);
} ms_check;

typedef MS_LIST(ms_check_result) ms_checks;

/* Runs every check that applies to the fit, which was made by `request`. */
ms_status ms_checks_run(ms_task *task, const ms_learner *learner, const ms_request *request,
                        const ms_fit *fit, bool is_ordered, bool ranks_rows_apart, ms_arena *arena,
                        ms_checks *checks);

/* Whether a structure could be given to the fit's errors. */
static inline bool ms_can_take_errors(const ms_checked_fit *checked)
{
    return ms_likelihood_is_quadratic(&checked->fit->likelihood) &&
           !checked->fit->likelihood.errors;
}

/* Only the Gaussian family takes a structure of the errors, or known ones. */
static inline bool ms_can_change_family(const ms_checked_fit *checked)
{
    return !checked->fit->likelihood.errors && ms_data_estimates_variance(checked->target.data);
}

/* Returns, in words, a model that suits a response with a long right tail; or NULL. */
const char *ms_model_for_skew(const ms_checked_fit *checked);

/* Writes the residuals divided by sqrt(1 - leverage), and their means, without the rows that the
 * fit passes through. `*count` is 0 where the residuals cannot show the shape of Gaussian noise. */
ms_status ms_standardise_residuals(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                                   size_t *count, const double **residuals, const double **means);
