/* Best-subset selection among the terms of a linear or generalised linear model. */
#include "search/searches.h"

#include "search/linear/branch.h"
#include "search/linear/size_limit.h"
#include "search/linear/unlisted.h"

#include <math.h>

/* Within these limits every subset is scored, so that weights and importance are exact. */
static const double MAX_QR_SUBSETS = 1 << 21;
static const double MAX_GLM_WORK = 12 * MS_WORK_PER_SECOND;
static const double MAX_IMPORTANCE_WORK = 4 * MS_WORK_PER_SECOND; /* if weights do not rank */
/* A criterion that the deviance does not bound falls back to BIC, so it gets a larger budget. */
static const double MAX_LEARNER_WORK = 30 * MS_WORK_PER_SECOND;

static double enumeration_work(const ms_subset_problem *problem, double count)
{
    const ms_term_search *search = problem->search;
    double terms = fmax((double)search->base.terms->count, 1);
    double typical =
        fmin((terms + (double)search->forced_terms.count) / 2, (double)search->max_terms);
    if (count > MS_MAX_MEMBERS)
        return INFINITY;
    return count * ms_subset_work(problem, 1 + typical * (double)problem->full.columns / terms);
}

static ms_status run(const ms_search *base, ms_task *task, const ms_request *request,
                     const ms_search_goal *goal, ms_arena *arena, ms_search_result *result)
{
    MS_SCRATCH(scratch);
    ms_term_search search = *(const ms_term_search *)base;
    ms_subset_problem problem;
    MS_TRY(ms_subset_problem_make(&problem, task, &search, request, goal, &scratch));
    if (problem.invalid)
        return ms_subset_problem_begin_result(&problem, task, arena, result);
    /* A larger subset has no residual degrees of freedom, or else has redundant terms. */
    size_t estimable =
        request->rows.count - 1 - (request->rows.count > 1 && base->terms->intercept);
    if (search.max_terms > estimable && search.keep != SIZE_MAX)
        search.max_terms =
            estimable > search.forced_terms.count ? estimable : search.forced_terms.count;

    double count;
    MS_TRY(ms_subsets_count(&search, task, MAX_QR_SUBSETS, &count));
    if (search.keep == SIZE_MAX && count > MS_MAX_MEMBERS)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "subsets: keep=all would list over %d models, which is the limit; give a "
                       "number, or limit the number of terms with max=",
                       MS_MAX_MEMBERS);
    bool keeps_all = (double)search.keep >= count, weighs = !goal->best_of_size_only;
    if (problem.needs_learners && !keeps_all &&
        enumeration_work(&problem, count) > MAX_LEARNER_WORK)
        ms_subset_problem_use_bic(&problem);
    double affordable =
        ms_criterion_has_weights(goal->criterion) ? MAX_GLM_WORK : MAX_IMPORTANCE_WORK;
    bool enumerates =
        problem.needs_learners || (weighs && !problem.least_squares &&
                                   (keeps_all || enumeration_work(&problem, count) <= affordable));
    if (weighs)
        MS_TRY(ms_subset_problem_find_collinear(&problem, task));
    double max_weighed = problem.collinear ? MS_MAX_MEMBERS : MAX_QR_SUBSETS;
    bool sees_all = enumerates || (weighs && problem.least_squares && count <= max_weighed);
    if (!keeps_all && ms_subset_wants_average(&problem, task))
        problem.sample_limit = ms_unlisted_limit(&problem, sees_all ? count : INFINITY);

    ms_shortlist list;
    MS_TRY(ms_subset_problem_begin_result(&problem, task, arena, result));
    result->lists_all = keeps_all;
    MS_TRY(ms_shortlist_init(&list, task, &problem, sees_all, &scratch));
    MS_TRY(enumerates ? ms_subsets_enumerate(&list) : ms_subsets_branch_and_bound(&list));
    const size_t limit = ms_significant_size(&list);
    if (limit < search.max_terms) {
        search.max_terms = limit;
        MS_TRY(run(&search.base, task, request, goal, arena, result));
        return ms_note_size_limit(task, &search, arena, result);
    }
    return ms_shortlist_finish(&list, weighs, arena, result);
}

ms_status ms_subsets_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                           ms_arena *arena, const ms_search **search)
{
    (void)data;
    ms_term_search *made;
    MS_ALLOC(task, arena, made, 1);
    MS_TRY(ms_arguments_allow(task, statement, "keep max always"));
    MS_TRY(ms_term_search_init(made, task, statement, arena));
    made->base.run = run;
    made->base.covers_all_subsets = true;
    *search = &made->base;
    return MODSEL_OK;
}
