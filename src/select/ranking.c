#include "select/ranking.h"

#include "likelihood/errors.h"
#include "select/pack.h"

#include <math.h>
#include <string.h>

ms_status ms_ranking_result(ms_task *task, const ms_ranking *ranking, const ms_ranking_row *row,
                            ms_arena *arena, const ms_model_result **result)
{
    *result = row->result;
    if (!row->result) {
        char *bytes;
        ms_scored *scored;
        MS_ALLOC(task, arena, scored, 1);
        MS_TRY(ms_spill_read(&ranking->spill, task, row->packed, arena, &bytes));
        MS_TRY(ms_scored_unpack(task, bytes, arena, scored));
        scored->result.fit.likelihood = *row->likelihood;
        *result = &scored->result;
    }
    /* Whether an evidence is comparable is known only once every candidate has been scored. */
    size_t evidence = ms_ranking_criterion_with(ranking, MS_MARGINAL_LIKELIHOOD);
    if (evidence == SIZE_MAX || !isnan(row->values[evidence]) ||
        isnan((*result)->scores[evidence].value))
        return MODSEL_OK;
    ms_model_result *copy = ms_arena_copy(arena, *result, 1, sizeof *copy);
    ms_score *scores =
        ms_arena_copy(arena, (*result)->scores, ranking->criterion_count, sizeof *scores);
    MS_NEED(task, copy && scores);
    scores[evidence] = ms_score_blank();
    scores[evidence].unavailable =
        "its default prior is improper, in a way that other candidates' priors are not, so their "
        "evidences cannot be compared; give every parameter a prior in `where`, or rank it apart";
    copy->scores = scores;
    *result = copy;
    return MODSEL_OK;
}

size_t ms_ranking_criterion(const ms_ranking *ranking, const char *name)
{
    for (size_t c = 0; c < ranking->criterion_count; c++)
        if (strcmp(ranking->criteria[c]->name, name) == 0)
            return c;
    return SIZE_MAX;
}

size_t ms_ranking_criterion_with(const ms_ranking *ranking, ms_trait trait)
{
    for (size_t c = 0; c < ranking->criterion_count; c++)
        if (ms_criterion_has(ranking->criteria[c], trait))
            return c;
    return SIZE_MAX;
}

/* A member's terms were selected using the left-out row too, so its loo or press is optimistic.
 * That may be shown with a warning, but must not rank it against models fixed in advance. */
bool ms_criterion_repeats_search(const ms_criterion *criterion, bool ranks)
{
    return ms_criterion_has(criterion, MS_CROSS_VALIDATES | MS_SIMULATES_RESPONSES) ||
           (ranks && ms_criterion_has(criterion, MS_LEAVES_ONE_OUT));
}

bool ms_ranking_ignores_groups(const ms_ranking *ranking)
{
    ms_data data = *ranking->data;
    if (ranking->selected)
        data.likelihood = ranking->selected->result->fit.likelihood;
    return ms_data_is_clustered(&data);
}

bool ms_ranking_higher_is_better(const ms_ranking *ranking, size_t criterion)
{
    return ranking->criteria[criterion]->follows_metric && ranking->metric->higher_is_better;
}

double ms_unit_factor(const ms_criterion *criterion, const ms_options *options)
{
    if (!ms_criterion_has(criterion, MS_CODE_LENGTH) || options->unit == MS_UNIT_NATS)
        return 1;
    return 1 / log(options->unit == MS_UNIT_BITS ? 2 : 10);
}
