/* Testing the large subsets that EBIC prefers against the smaller ones that they beat. */
#include "search/linear/size_limit.h"

#include "numeric/distributions.h"
#include "score/criteria.h"

#include <math.h>

/* Stricter than the usual 5%, since a search makes many tests. */
static const double SIGNIFICANCE_LEVEL = 0.01;

/* A subset that scores this much worse than the best has under 1% of its weight. */
static const double NEGLIGIBLE_DELTA = 10;

/* Of the F test of the larger model; or of the likelihood-ratio test, at a fixed dispersion. */
static double p_value(const ms_subset_problem *problem, ms_verdict small, ms_verdict large)
{
    double added = (double)(large.rank - small.rank);
    if (ms_data_estimates_variance(problem->request->data))
        return ms_beta_cdf(fmin(fmax(large.deviance, 0) / small.deviance, 1),
                           (double)(problem->request->rows.count - large.rank) / 2, added / 2);
    double gain =
        (small.deviance - large.deviance) / ms_target_dispersion(&problem->target, large.deviance);
    return 1 - ms_gamma_cdf(gain / 2, added / 2);
}

/* With Bonferroni's correction for the ways to choose the further terms, and for the sizes tried on
 * the way. Without the latter, the full model, of which there is only one, passes in 1% of
 * searches. */
static bool is_significant(const ms_subset_problem *problem, const ms_listed *small,
                           const ms_listed *large)
{
    if (large->verdict.rank <= small->verdict.rank)
        return true;
    double further = (double)(large->terms.count - small->terms.count);
    double log_ways =
        log(further) +
        ms_log_choose((double)(problem->search->base.terms->count - small->terms.count), further);
    return log(p_value(problem, small->verdict, large->verdict)) + log_ways <
           log(SIGNIFICANCE_LEVEL);
}

size_t ms_credible_size(const ms_shortlist *list)
{
    const ms_subset_problem *problem = list->problem;
    const size_t most = problem->search->most_terms, rows = problem->request->rows.count;
    if (problem->criterion != &ms_criterion_ebic || problem->goal->best_of_size_only ||
        list->keep == SIZE_MAX ||
        !ms_is_wide(problem->whole.columns - problem->search->base.terms->intercept, rows))
        return most;
    const ms_listed *best = NULL;
    double previous = INFINITY;
    size_t limit = most;
    for (size_t size = 0; size <= most; size++) {
        const ms_listed *next = &list->of_size[size];
        if (!next->set)
            continue;
        double score = next->verdict.score;
        bool wins = !best || score < best->verdict.score;
        /* Where the score falls for a second time, a subset takes weight before any wins. */
        bool rivals = wins || (score < previous && score < best->verdict.score + NEGLIGIBLE_DELTA);
        previous = score;
        if (!rivals)
            continue;
        /* The gain of s columns of noise is overstated by a term of order s^2/n. */
        bool is_small = next->verdict.rank * next->verdict.rank <= rows;
        bool is_credible = !best || is_small || is_significant(problem, best, next);
        if (is_credible && wins) {
            best = next;
            limit = most;
        } else if (!is_credible && limit == most) {
            limit = size - 1;
        }
    }
    return limit;
}

ms_status ms_note_size_limit(ms_task *task, const ms_term_search *search, ms_arena *arena,
                             ms_findings *findings)
{
    return ms_warn(
        task, arena, &findings->notes, "size_limited",
        "%s lists models of up to %zu terms: on so few rows, larger ones score well by ebic "
        "with fits that chance explains; --by cv judges them on held-out rows",
        search->kind, search->most_terms);
}
