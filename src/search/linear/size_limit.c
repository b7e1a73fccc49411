#include "search/linear/size_limit.h"

#include "numeric/distributions.h"

#include <math.h>

/* Stricter than the usual 5%, since a search makes many tests. */
static const double SIGNIFICANCE_LEVEL = 0.01;

/* A subset that scores this much worse than the best has under 1% of its weight. */
static const double NEGLIGIBLE_DELTA = 10;

/* Uses the F test, or the likelihood-ratio test where the dispersion is fixed. */
static double p_value(const ms_subset_problem *problem, ms_subset_fit small, ms_subset_fit large)
{
    double added = (double)((large.rank - small.rank) * problem->predictor_count);
    if (ms_data_estimates_variance(problem->request->data))
        return ms_beta_cdf(fmin(fmax(large.deviance, 0) / small.deviance, 1),
                           (double)(problem->row_count - large.rank) / 2, added / 2);
    double gain =
        (small.deviance - large.deviance) / ms_target_dispersion(&problem->target, large.deviance);
    return 1 - ms_gamma_cdf(gain / 2, added / 2);
}

/* The Bonferroni correction covers the choice of the added terms and the sizes tried. Without the
 * latter, the full model, of which there is only one, would pass in 1% of searches. */
static bool is_significant(const ms_subset_problem *problem, const ms_subset *small,
                           const ms_subset *large)
{
    if (large->fit.rank <= small->fit.rank)
        return true;
    double further = (double)(large->terms.count - small->terms.count);
    double log_ways =
        log(further) + ms_log_choose((double)(problem->term_count - small->terms.count), further);
    return log(p_value(problem, small->fit, large->fit)) + log_ways < log(SIGNIFICANCE_LEVEL);
}

size_t ms_significant_size(const ms_shortlist *list)
{
    const ms_subset_problem *problem = list->problem;
    const size_t max_size = problem->search->max_terms, rows = problem->row_count;
    if (!ms_criterion_has(problem->criterion, MS_PENALISES_SEARCH) ||
        problem->goal->best_of_size_only || list->keep == SIZE_MAX ||
        !ms_is_wide(problem->full.columns - problem->intercept, rows))
        return max_size;
    const ms_subset *best = NULL;
    double previous = INFINITY;
    size_t limit = max_size;
    for (size_t size = 0; size <= max_size; size++) {
        const ms_subset *next = &list->of_size[size];
        if (!next->set)
            continue;
        double score = next->fit.score;
        bool wins = !best || score < best->fit.score;
        /* Past a local maximum of the score, a subset can gain weight without being the best. */
        bool competitive = wins || (score < previous && score < best->fit.score + NEGLIGIBLE_DELTA);
        previous = score;
        if (!competitive)
            continue;
        /* The gain of s columns of noise is overstated by a term of order s^2/n. */
        bool is_small = next->fit.rank * next->fit.rank <= rows;
        bool is_credible = !best || is_small || is_significant(problem, best, next);
        if (is_credible && wins) {
            best = next;
            limit = max_size;
        } else if (!is_credible && limit == max_size) {
            limit = size - 1;
        }
    }
    return limit;
}

ms_status ms_note_size_limit(ms_task *task, const ms_term_search *search, ms_arena *arena,
                             ms_search_result *result)
{
    return ms_warn(
        task, arena, &result->notes, "size_limited",
        "%s lists models of up to %zu terms: on so few rows, larger ones score well by ebic "
        "with fits that chance explains; --by cv judges them on held-out rows",
        search->kind, search->max_terms);
}
