#include "select/group_differences.h"

#include "numeric/distributions.h"
#include "score/criteria.h"
#include "search/linear/weights.h"

#include <math.h>
#include <string.h>

static const double SAME_NLL = 1e-6; /* A smaller difference is the solver's tolerance. */

/* Returns the best usable member that has one parameter fewer, or NULL. */
static const ms_fit *best_nested(const ms_scored *scored, size_t subset)
{
    const ms_fit *best = NULL;
    for (size_t bit = 1; bit <= subset; bit <<= 1) {
        const ms_fit *fit = &scored[subset & ~bit].result.fit;
        if (subset & bit && ms_fit_usable(fit) && (!best || fit->nll < best->nll))
            best = fit;
    }
    return best;
}

/* Returns the fit's estimate of V[drug], which is that of V where the groups share it. */
static double estimate_of(const ms_fit *fit, const char *name)
{
    const size_t stem = strcspn(name, "[");
    for (size_t j = 0; j < fit->parameter_count; j++) {
        const char *other = fit->parameters[j].name;
        if (strcmp(other, name) == 0 || (strncmp(other, name, stem) == 0 && !other[stem]))
            return fit->parameters[j].value;
    }
    return NAN;
}

/* A nested optimum is a point of the larger model too, so a descent from it cannot end worse. */
static ms_status start_from_nested(ms_task *task, const ms_comparison *comparison, ms_member member,
                                   const ms_fit *nested, ms_arena *arena, ms_scored *scored)
{
    const ms_fit *first = &scored->result.fit;
    ms_fit start = *first;
    ms_predictor predictor = *first->predictor;
    double *values;
    MS_ALLOC(task, arena, values, first->parameter_count);
    for (size_t j = 0; j < first->parameter_count; j++)
        values[j] = estimate_of(nested, first->parameters[j].name);
    predictor.values = values;
    start.predictor = &predictor;
    member.start = &start;
    member.name = scored->result.name;
    member.text = scored->result.text;
    ms_scored again;
    MS_TRY(ms_score_member(task, comparison, scored->result.kind, NULL, &member, arena, &again));
    if (ms_fit_usable(&again.result.fit) && again.result.fit.nll < first->nll)
        *scored = again;
    return MODSEL_OK;
}

/* The extra-sum-of-squares F test where only the variance is estimated, as R's anova() gives for
 * nls, and otherwise the likelihood-ratio test. Both take the rows as the likelihood does, so
 * neither holds for rows that are clustered. */
static ms_nested_test test_against(const ms_fit *shared, const ms_fit *fit, ms_data data)
{
    ms_nested_test test = {.df = fit->df - shared->df, .residual_df = NAN, .p = NAN};
    data.likelihood = fit->likelihood;
    if (!ms_fit_usable(shared) || !ms_fit_usable(fit) || !(test.df > 0) ||
        ms_fit_is_clustered(fit, &data))
        return test;
    if (!data.likelihood.family->is_quadratic || !ms_data_estimates_variance(&data) ||
        data.likelihood.errors) {
        test.statistic = fmax(0, 2 * (shared->nll - fit->nll));
        test.p = ms_gamma_survival(test.statistic / 2, test.df / 2);
        return test;
    }
    test.residual_df = (double)fit->rows - fit->df;
    if (test.residual_df > 0 && fit->deviance > 0) {
        const double ratio = fmin(1, fit->deviance / shared->deviance);
        test.statistic = (1 / ratio - 1) * test.residual_df / test.df;
        test.p = ms_beta_cdf(ratio, test.residual_df / 2, test.df / 2);
    }
    return test;
}

static ms_status weigh_parameters(ms_task *task, const ms_comparison *comparison,
                                  const ms_search *search, ms_arena *arena,
                                  ms_scored_search *searched)
{
    const size_t count = search->varied->count;
    const ms_criterion *by = comparison->criteria[comparison->by];
    ms_inclusion_weights *inclusion;
    ms_weighted_member *members;
    double *none;
    MS_ALLOC(task, arena, inclusion, 1);
    MS_ALLOC(task, arena, members, searched->found.count);
    MS_ALLOC(task, arena, none, count);
    for (size_t m = 0; m < searched->found.count; m++) {
        const ms_fit *fit = &searched->scored[m].result.fit;
        uint32_t *terms;
        MS_ALLOC(task, arena, terms, count);
        for (uint32_t j = 0, size = 0; j < count; j++)
            if (m >> j & 1)
                terms[size++] = j;
        members[m] = (ms_weighted_member){terms, .score = NAN, .returned_share = 1};
        members[m].log_prior =
            ms_criterion_log_prior(by, task->options, searched->found.members[m].size, count);
        if (ms_fit_usable(fit)) {
            members[m].rank = (size_t)round(fit->df);
            members[m].score = 2 * fit->nll + fit->k * log((double)fit->rows);
        }
    }
    *inclusion =
        (ms_inclusion_weights){search->terms, ms_criterion_has_weights(by) ? by : &ms_criterion_bic,
                               members, -INFINITY, none};
    searched->found.inclusion = inclusion;
    return MODSEL_OK;
}

ms_status ms_compare_group_differences(ms_task *task, const ms_comparison *comparison,
                                       const ms_search *search, ms_arena *arena,
                                       ms_scored_search *searched)
{
    ms_scored *scored = searched->scored;
    ms_group_differences *differences;
    MS_ALLOC(task, arena, differences, searched->found.count);
    /* A subset's own subsets have smaller indices, so they are final when it is reached. */
    for (size_t m = 0; m < searched->found.count; m++) {
        const ms_fit *nested = best_nested(scored, m), *fit = &scored[m].result.fit;
        if (nested && ms_fit_usable(fit) && fit->nll > nested->nll + SAME_NLL)
            MS_TRY(start_from_nested(task, comparison, searched->found.members[m], nested, arena,
                                     &scored[m]));
        differences[m] = (ms_group_differences){
            search->varied, m, test_against(&scored->result.fit, fit, *comparison->request.data)};
        scored[m].result.differences = &differences[m];
    }
    return weigh_parameters(task, comparison, search, arena, searched);
}
