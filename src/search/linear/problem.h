/* A subset-selection problem on given rows: its design matrix, and how a subset is scored. */
#pragma once

#include "design/working_basis.h"
#include "fit/linear/solve.h"
#include "numeric/givens_qr.h"
#include "score/gaussian_marginal.h"
#include "search/linear/term_search.h"

/* The unit of work is one matrix entry updated by a Givens rotation. Budgets count work, not time,
 * so that results are reproducible; this nominal rate converts work to the times in messages. */
#define MS_WORK_PER_SECOND 1e9
#define MS_MAX_SEARCH_WORK (3600 * MS_WORK_PER_SECOND)

/* Under separation the deviance tends to 0, but iteration stops at a small positive value. */
#define MS_SEPARATED_DEVIANCE 1e-8

typedef struct ms_subset_problem {
    const ms_term_search *search;
    const ms_request *request;
    const ms_search_goal *goal;
    const ms_criterion *criterion; /* orders the subsets */
    bool needs_learners;           /* the criterion needs more than a deviance and a rank */
    size_t row_count;
    size_t term_count;
    size_t predictor_count; /* 1, or one for each class but the first; df is this times the rank */
    bool intercept;
    bool least_squares;
    bool invalid; /* a term or the response is not finite; nothing below is set */

    ms_target target;
    ms_working_basis working;
    ms_design design;
    ms_column_run *runs; /* each term's columns */
    size_t min_width;    /* the minimum number of columns of a term */
    size_t max_width;
    /* The least-squares problem of all the columns, not yet triangular. For a GLM it gives the
     * ranks and a heuristic order of the terms. */
    ms_givens_qr full;
    bool collinear;       /* set by ms_subset_problem_find_collinear() */
    size_t sample_limit;  /* of the subsets that are kept for the averaged coefficients */
    double min_deviance;  /* at or below which a fit is exact */
    double null_deviance; /* for least squares */
    ms_gaussian_marginal marginal;
} ms_subset_problem;

typedef struct ms_subset_fit {
    double score; /* infinite where there is none */
    double deviance;
    size_t rank;
} ms_subset_fit;

ms_status ms_subset_problem_make(ms_subset_problem *problem, ms_task *task,
                                 const ms_term_search *search, const ms_request *request,
                                 const ms_search_goal *goal, ms_arena *arena);

/* Whether subsets can be scored by QR updates alone. */
static inline bool ms_subset_uses_qr(const ms_subset_problem *problem)
{
    return problem->least_squares && !problem->needs_learners;
}

/* The deviance at or below which a fit is exact or separated. */
static inline double ms_subset_exact_deviance(const ms_subset_problem *problem)
{
    return problem->request->data->likelihood.family->is_quadratic ? problem->min_deviance
                                                                   : MS_SEPARATED_DEVIANCE;
}

/* Sets `collinear` if the design is rank deficient other than by having too few rows. */
ms_status ms_subset_problem_find_collinear(ms_subset_problem *problem, ms_task *task);

/* Estimates the work of ms_subset_evaluate() on a model with this many columns. */
double ms_subset_work(const ms_subset_problem *problem, double columns);

/* Replaces the criterion by BIC, which needs only a deviance and a rank. */
void ms_subset_problem_use_bic(ms_subset_problem *problem);

/* Sets `ordered_by`, with a warning if that is not the goal's criterion. For an invalid problem the
 * only member is the full model, whose own fit reports the error. */
ms_status ms_subset_problem_begin_result(const ms_subset_problem *problem, ms_task *task,
                                         ms_arena *arena, ms_search_result *result);

/* The score is nondecreasing in the deviance. The problem must not need learners. */
ms_status ms_subset_score(const ms_subset_problem *problem, ms_task *task, double deviance,
                          size_t rank, double *score);

/* Fits and scores a subset, whose terms may be in any order. `start` is an optional warm start for
 * the linear predictor, and `eta` optionally receives the new one; a leading NaN marks either as
 * unusable. The deviance is NaN if the fit fails or does not converge. */
ms_status ms_subset_evaluate(const ms_subset_problem *problem, ms_task *task, ms_term_list subset,
                             const double *start, double *eta, ms_subset_fit *result);

/* Copies the intercept and the subset's columns from `full`. `runs` needs subset.count + 1
 * items. */
void ms_subset_select(const ms_subset_problem *problem, ms_term_list subset, ms_column_run *runs,
                      ms_givens_qr *qr);

/* Refuses a search that would take this much work, and says what to do instead. */
ms_status ms_subset_refuse(const ms_subset_problem *problem, ms_task *task, double work,
                           const char *advice);

/* Formats work as a duration, such as "about 3 minutes". */
void ms_work_describe(double work, char *text, size_t size);
