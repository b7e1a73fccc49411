/* A search over terms on given rows: its columns, and how a subset of them is scored. */
#pragma once

#include "fit/linear/solve.h"
#include "fit/linear/working_basis.h"
#include "score/gaussian_marginal.h"
#include "search/linear/echelon.h"
#include "search/linear/term_search.h"

/* Work is counted in numbers touched by a rotation. No result depends on the clock, so these turn
 * counts into the times that messages quote. */
#define MS_WORK_PER_SECOND 1e9
#define MS_MAX_SEARCH_WORK (3600 * MS_WORK_PER_SECOND)

typedef struct ms_subset_problem {
    const ms_term_search *search;
    const ms_request *request;
    const ms_search_goal *goal;
    const ms_criterion *criterion; /* that orders the subsets */
    bool needs_learners;           /* it reads more than a deviance and a rank */
    bool least_squares;
    bool unfit; /* some term or the left side is not finite; nothing below is set */

    ms_target target;
    ms_working_basis working;
    ms_design design;
    ms_column_run *runs; /* each term's columns */
    size_t narrowest;    /* of the runs */
    size_t widest;
    /* The least-squares problem of all the columns; not yet reduced. For a GLM it gives ranks, and
     * an idea of which terms matter. */
    ms_echelon whole;
    bool collinear;        /* as ms_subset_problem_find_collinear() says */
    double least_deviance; /* at or below which a fit is exact */
    double null_deviance;  /* for least squares */
    ms_gaussian_marginal marginal;
} ms_subset_problem;

typedef struct ms_verdict {
    double score; /* infinite where there is none */
    double deviance;
    size_t rank;
} ms_verdict;

ms_status ms_subset_problem_make(ms_subset_problem *problem, ms_task *task,
                                 const ms_term_search *search, const ms_request *request,
                                 const ms_search_goal *goal, ms_arena *arena);

/* Whether subsets can be scored from plane rotations alone. */
static inline bool ms_subset_problem_rotates(const ms_subset_problem *problem)
{
    return problem->least_squares && !problem->needs_learners;
}

/* At or below this a fit is exact, or separated: that deviance is 0 only in the limit. */
static inline double ms_subset_exact_deviance(const ms_subset_problem *problem)
{
    return problem->request->data->family->has_dispersion ? problem->least_deviance : 1e-8;
}

/* Whether some column adds nothing to the others, though rows remain. */
ms_status ms_subset_problem_find_collinear(ms_subset_problem *problem, ms_task *task);

/* About the work of ms_subset_judge() on a model with this many columns. */
double ms_subset_work(const ms_subset_problem *problem, double columns);

/* Gives up a criterion that needs learners for BIC. */
void ms_subset_problem_simplify(ms_subset_problem *problem);

/* Sets `ordered_by`, with a note where that is not the goal's criterion. For an unfit problem it
 * adds the one member, the full model, whose own fit will say what is wrong. */
ms_status ms_subset_problem_begin_findings(const ms_subset_problem *problem, ms_task *task,
                                           ms_arena *arena, ms_findings *findings);

/* Unless the problem needs learners. It never falls as the deviance rises. */
ms_status ms_subset_score(const ms_subset_problem *problem, ms_task *task, double deviance,
                          size_t rank, double *score);

/* Fits a GLM, or whatever the criterion needs. `start` may be a like model's linear predictor, and
 * `eta` a place for this one's, which starts with NaN where it is no good start; learners use
 * neither. A fit that fails or does not converge has a deviance of NaN. The terms need not ascend.
 */
ms_status ms_subset_judge(const ms_subset_problem *problem, ms_task *task, ms_term_list subset,
                          const double *start, double *eta, ms_verdict *verdict);

/* Picks the intercept and the terms' columns from `whole`; `runs` has room for one more than those.
 */
void ms_subset_pick(const ms_subset_problem *problem, ms_term_list subset, ms_column_run *runs,
                    ms_echelon *echelon);

/* Refuses a search that would take this much work, and says what to do instead. */
ms_status ms_subset_refuse(const ms_subset_problem *problem, ms_task *task, double work,
                           const char *advice);

/* "about 3 minutes" */
void ms_work_describe(double work, char *text, size_t size);
