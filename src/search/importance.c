#include "search/importance.h"

#include <math.h>

/* Duplicate fits divide the largest of their weights in proportion to their own. */
static ms_status split_duplicates(ms_task *task, size_t count, const size_t *representatives,
                                  double *weights)
{
    MS_SCRATCH(scratch);
    double *max_weight, *totals;
    MS_ALLOC(task, &scratch, max_weight, count);
    MS_ALLOC(task, &scratch, totals, count);
    for (size_t m = 0; m < count; m++) {
        max_weight[representatives[m]] = fmax(max_weight[representatives[m]], weights[m]);
        totals[representatives[m]] += weights[m];
    }
    for (size_t m = 0; m < count; m++)
        if (weights[m] > 0)
            weights[m] *= max_weight[representatives[m]] / totals[representatives[m]];
    return MODSEL_OK;
}

ms_status ms_importance_add(const ms_search_result *result, ms_task *task, const double *scores,
                            const size_t *representatives, ms_arena *arena,
                            ms_importance_sums *importance)
{
    const ms_inclusion_weights *summary = result->inclusion;
    const size_t term_count = summary->terms->count;
    MS_SCRATCH(scratch);
    double *weights, scale = summary->log_remainder;
    MS_ALLOC(task, &scratch, weights, result->count);
    for (size_t m = 0; m < result->count; m++) {
        weights[m] =
            ms_criterion_log_weight(summary->criterion, scores[m]) + summary->members[m].log_prior;
        scale = fmax(scale, weights[m]);
    }
    if (importance->terms)
        scale = fmax(scale, importance->log_total);
    if (!isfinite(scale))
        return MODSEL_OK;
    for (size_t m = 0; m < result->count; m++)
        weights[m] = isnan(weights[m]) ? 0 : exp(weights[m] - scale);
    MS_TRY(split_duplicates(task, result->count, representatives, weights));

    ms_importance *sums;
    MS_ALLOC(task, arena, sums, term_count);
    double total = exp(summary->log_remainder - scale);
    for (size_t t = 0; t < term_count; t++)
        sums[t] = (ms_importance){ms_importance_name(&summary->terms->items[t]),
                                  total * summary->remainder_inclusion[t]};
    for (size_t m = 0; m < result->count; m++) {
        const double weight = weights[m] * summary->members[m].returned_share;
        total += weight;
        for (size_t i = 0; i < result->members[m].size; i++)
            sums[summary->members[m].terms[i]].weight += weight;
    }
    const double earlier = importance->terms ? exp(importance->log_total - scale) : 0;
    total += earlier;
    for (size_t t = 0; t < term_count; t++) {
        sums[t].weight += importance->terms ? earlier * importance->terms[t].weight : 0;
        sums[t].weight = fmin(sums[t].weight / total, 1);
    }
    *importance = (ms_importance_sums){sums, scale + log(total)};
    return MODSEL_OK;
}
