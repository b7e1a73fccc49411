#include "select/ranking.h"

#include "score/criteria.h"
#include "select/pack.h"

#include <math.h>
#include <string.h>

ms_status ms_ranking_entry(ms_task *task, const ms_ranking *ranking, const ms_row *row,
                           ms_arena *arena, const ms_entry **entry)
{
    *entry = row->entry;
    if (!row->entry) {
        char *bytes;
        ms_judged *judged;
        MS_ALLOC(task, arena, judged, 1);
        MS_TRY(ms_shelf_get(&ranking->shelf, task, row->packed, arena, &bytes));
        MS_TRY(ms_judged_unpack(task, bytes, arena, judged));
        *entry = &judged->entry;
    }
    /* Only the whole field shows that a model's evidence cannot be compared with the others'. */
    size_t evidence = ms_ranking_criterion(ranking, ms_criterion_evidence.name);
    if (evidence == SIZE_MAX || !isnan(row->values[evidence]) ||
        isnan((*entry)->scores[evidence].value))
        return MODSEL_OK;
    ms_entry *copy = ms_arena_copy(arena, *entry, 1, sizeof *copy);
    ms_score *scores =
        ms_arena_copy(arena, (*entry)->scores, ranking->criterion_count, sizeof *scores);
    MS_NEED(task, copy && scores);
    scores[evidence] = ms_score_blank();
    scores[evidence].unavailable =
        "its default prior is improper, in a way that other candidates' priors are not, so their "
        "evidences cannot be compared; give every parameter a prior in `where`, or rank it apart";
    copy->scores = scores;
    *entry = copy;
    return MODSEL_OK;
}

size_t ms_ranking_criterion(const ms_ranking *ranking, const char *name)
{
    for (size_t c = 0; c < ranking->criterion_count; c++)
        if (strcmp(ranking->criteria[c]->name, name) == 0)
            return c;
    return SIZE_MAX;
}

/* With its terms kept, a member's loo or press has seen the row left out. That may be shown with a
 * warning, but must not rank the member against models that the data did not choose. */
bool ms_criterion_repeats_search(const ms_criterion *criterion, bool ranks)
{
    return criterion == &ms_criterion_cv || criterion == &ms_criterion_edf ||
           (ranks && ms_criterion_leaves_one_out(criterion));
}

bool ms_ranking_higher_is_better(const ms_ranking *ranking, size_t criterion)
{
    return ranking->criteria[criterion]->follows_metric && ranking->metric->higher_is_better;
}

double ms_unit_factor(const ms_criterion *criterion, const ms_options *options)
{
    if (criterion != &ms_criterion_mdl || options->unit == MS_UNIT_NATS)
        return 1;
    return 1 / log(options->unit == MS_UNIT_BITS ? 2 : 10);
}
