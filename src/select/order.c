/* Putting rows in order. */
#include "select/standing.h"

#include "score/criteria.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

typedef struct sort_key {
    double merit; /* lower is better; infinite for an unranked row */
    double df;
    size_t nodes;
    size_t candidate;
    size_t place;
} sort_key;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Of equal scores, the simpler model comes first; the unranked stay in the order given. */
static int compare_keys(const void *left, const void *right)
{
    const sort_key *a = left;
    const sort_key *b = right;
    if (a->merit != b->merit)
        return COMPARE(a->merit, b->merit);
    if (isfinite(a->merit) && a->df != b->df)
        return COMPARE(a->df, b->df);
    if (isfinite(a->merit) && a->nodes != b->nodes)
        return COMPARE(a->nodes, b->nodes);
    return a->candidate != b->candidate ? COMPARE(a->candidate, b->candidate)
                                        : COMPARE(a->place, b->place);
}

/* The squared error that rounding alone gives; 0 for other families. */
static double rounding_error(const ms_ranking *ranking)
{
    const ms_request *request = &ranking->request;
    bool wanted = false;
    for (size_t c = 0; c < ranking->criterion_count; c++)
        wanted |= ranking->criteria[c]->scale == MS_SCALE_LOSS ||
                  ranking->criteria[c]->scale == MS_SCALE_OTHER;
    double squares = 0;
    for (size_t i = 0; wanted && request->data->family == &ms_gaussian && i < request->rows.count;
         i++) {
        double y = request->data->y[ms_rows_at(request->rows, i)];
        squares += y * y;
    }
    return 1e-26 * squares / (double)request->rows.count;
}

static sort_key key_of(const ms_ranking *ranking, size_t criterion, double rounding, size_t place)
{
    const ms_row *row = &ranking->rows[place];
    ms_scale scale = ranking->criteria[criterion]->scale;
    double merit = row->values[criterion];
    /* Exact fits tie on a loss, as they do on the likelihood. */
    if ((scale == MS_SCALE_LOSS || scale == MS_SCALE_OTHER) && fabs(merit) < rounding)
        merit = 0;
    if (ms_ranking_higher_is_better(ranking, criterion))
        merit = -merit;
    return (sort_key){isnan(merit) ? INFINITY : merit, isnan(row->df) ? INFINITY : row->df,
                      row->nodes, row->candidate, place};
}

/* Evidence counts on one basis alone: the most proper that any row has. */
static void settle_basis(ms_ranking *ranking)
{
    size_t evidence = ms_ranking_criterion(ranking, ms_criterion_evidence.name);
    if (evidence == SIZE_MAX)
        return;
    int basis = INT_MAX;
    for (size_t i = 0; i < ranking->row_count; i++)
        if (!isnan(ranking->rows[i].values[evidence]) && ranking->rows[i].basis < basis)
            basis = ranking->rows[i].basis;
    for (size_t i = 0; i < ranking->row_count; i++)
        if (ranking->rows[i].basis != basis)
            ranking->rows[i].values[evidence] = NAN;
}

static ms_status sort_rows(ms_task *task, ms_ranking *ranking, double rounding)
{
    MS_SCRATCH(scratch);
    sort_key *keys;
    MS_ALLOC(task, &scratch, keys, ranking->row_count);
    for (size_t i = 0; i < ranking->row_count; i++) {
        keys[i] = key_of(ranking, ranking->by, rounding, i);
        ranking->ranked_count += isfinite(keys[i].merit) != 0;
    }
    qsort(keys, ranking->row_count, sizeof *keys, compare_keys);
    /* In place, cycle by cycle: a million rows are too many to copy. */
    for (size_t first = 0; first < ranking->row_count; first++) {
        ms_row displaced = ranking->rows[first];
        for (size_t to = first; keys[to].place != SIZE_MAX;) {
            size_t from = keys[to].place;
            ranking->rows[to] = from == first ? displaced : ranking->rows[from];
            keys[to].place = SIZE_MAX;
            to = from;
        }
    }
    return MODSEL_OK;
}

static const ms_row *winner_by(const ms_ranking *ranking, size_t criterion, double rounding)
{
    sort_key best = {.merit = INFINITY};
    for (size_t i = 0; i < ranking->row_count; i++) {
        sort_key key = key_of(ranking, criterion, rounding, i);
        if (isfinite(key.merit) && compare_keys(&key, &best) < 0)
            best = key;
    }
    return isfinite(best.merit) ? &ranking->rows[best.place] : NULL;
}

static ms_status select_row(ms_task *task, ms_ranking *ranking)
{
    ranking->selected = &ranking->rows[0];
    if (task->options->rule != MS_RULE_1SE ||
        ranking->criteria[ranking->by]->scale != MS_SCALE_LOSS)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    const ms_entry *best;
    MS_TRY(ms_ranking_entry(task, ranking, &ranking->rows[0], &scratch, &best));
    double reach = best->scores[ranking->by].se;
    for (size_t i = 1; i < ranking->ranked_count && ranking->rows[i].delta <= reach; i++) {
        const ms_row *row = &ranking->rows[i];
        const ms_row *chosen = ranking->selected;
        /* A model fitted elsewhere has no df, and counts as the most complex. */
        if (row->df < chosen->df || (isnan(chosen->df) && !isnan(row->df)))
            ranking->selected = row;
    }
    return MODSEL_OK;
}

ms_status ms_standing_order(ms_task *task, ms_ranking *ranking, ms_arena *arena)
{
    settle_basis(ranking);
    double rounding = rounding_error(ranking);
    MS_TRY(sort_rows(task, ranking, rounding));
    for (size_t i = 0; i < ranking->ranked_count; i++) {
        ms_row *row = &ranking->rows[i];
        row->rank = i + 1;
        row->delta = fabs(row->values[ranking->by] - ranking->rows[0].values[ranking->by]);
    }
    const ms_row **winners;
    MS_ALLOC(task, arena, winners, ranking->criterion_count);
    for (size_t c = 0; c < ranking->criterion_count; c++)
        if (!ranking->criteria[c]->never_ranks)
            winners[c] = winner_by(ranking, c, rounding);
    ranking->winners = winners;
    return ranking->ranked_count ? select_row(task, ranking) : MODSEL_OK;
}
