#include "search/importance.h"

#include <math.h>

/* Twins split the heaviest one's weight in proportion to their own. */
static ms_status share(ms_task *task, size_t count, const size_t *leaders, double *weights)
{
    MS_SCRATCH(scratch);
    double *heaviest, *claims;
    MS_ALLOC(task, &scratch, heaviest, count);
    MS_ALLOC(task, &scratch, claims, count);
    for (size_t m = 0; m < count; m++) {
        heaviest[leaders[m]] = fmax(heaviest[leaders[m]], weights[m]);
        claims[leaders[m]] += weights[m];
    }
    for (size_t m = 0; m < count; m++)
        if (weights[m] > 0)
            weights[m] *= heaviest[leaders[m]] / claims[leaders[m]];
    return MODSEL_OK;
}

ms_status ms_importance_sum(const ms_findings *findings, ms_task *task, const double *scores,
                            const size_t *leaders, ms_arena *arena,
                            const ms_importance **importance)
{
    const ms_census *census = findings->census;
    const size_t term_count = census->terms->count;
    MS_SCRATCH(scratch);
    double *weights, scale = census->log_rest;
    MS_ALLOC(task, &scratch, weights, findings->count);
    for (size_t m = 0; m < findings->count; m++) {
        weights[m] =
            ms_criterion_log_weight(census->criterion, scores[m]) + census->members[m].log_prior;
        scale = fmax(scale, weights[m]);
    }
    *importance = NULL;
    if (!isfinite(scale))
        return MODSEL_OK;
    for (size_t m = 0; m < findings->count; m++)
        weights[m] = isnan(weights[m]) ? 0 : exp(weights[m] - scale);
    MS_TRY(share(task, findings->count, leaders, weights));

    ms_importance *sums;
    MS_ALLOC(task, arena, sums, term_count);
    double total = exp(census->log_rest - scale);
    for (size_t t = 0; t < term_count; t++) {
        const ms_term *term = &census->terms->items[t];
        bool quoted = term->atom_count == 1 && term->text[0] == '`';
        sums[t] = (ms_importance){quoted ? term->atoms->label : term->text,
                                  total * census->rest_holding[t]};
    }
    for (size_t m = 0; m < findings->count; m++) {
        const double weight = weights[m] * census->members[m].returned_share;
        total += weight;
        for (size_t i = 0; i < findings->members[m].size; i++)
            sums[census->members[m].terms[i]].weight += weight;
    }
    for (size_t t = 0; t < term_count; t++)
        sums[t].weight = fmin(sums[t].weight / total, 1);
    *importance = sums;
    return MODSEL_OK;
}
