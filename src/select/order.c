/* Putting rows in order. */
#include "select/standing.h"

#include "score/criteria.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* Scores this close, as a share of their size, are those of one fit spelt twice. A fold's fit that
 * settles its deviance to 1e-14 settles a held-out loss only to the root of that. */
static const double SCORE_TIE = 1e-10;
static const double LOSS_TIE = 1e-7;

/* A likelihood's differences are evidence, however large a constant part it has. */
static const double WIDEST_LIKELIHOOD_TIE = 1e-3;

/* How one criterion's values are compared. */
typedef struct measure {
    size_t criterion;
    double sign;    /* merit is the value times this, and lower is better */
    double perfect; /* the merit of no error, from which a merit's size is taken */
    double share;   /* of that size, within which merits tie; but between these gaps */
    double least_gap;
    double most_gap;
    double floor; /* merits up to this all tie */
    bool exact_fits_tie;
} measure;

typedef struct sort_key {
    double merit; /* infinite for an unranked row */
    double df;
    size_t tree_size;
    size_t candidate;
    size_t place;
} sort_key;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The simpler first, and then as given; the unranked just as given. */
static int by_simplicity(const void *left, const void *right)
{
    const sort_key *a = left;
    const sort_key *b = right;
    if (isfinite(a->merit) && a->df != b->df)
        return COMPARE(a->df, b->df);
    if (isfinite(a->merit) && a->tree_size != b->tree_size)
        return COMPARE(a->tree_size, b->tree_size);
    return a->candidate != b->candidate ? COMPARE(a->candidate, b->candidate)
                                        : COMPARE(a->place, b->place);
}

static int by_merit(const void *left, const void *right)
{
    const sort_key *a = left;
    const sort_key *b = right;
    return a->merit != b->merit ? COMPARE(a->merit, b->merit) : by_simplicity(a, b);
}

/* The loss of a Gaussian fit that is exact but for rounding, in the criterion's own unit. */
static double rounding_loss(const ms_ranking *ranking, const ms_criterion *criterion)
{
    const ms_request *request = &ranking->request;
    ms_metric_kind metric = criterion->follows_metric ? ranking->metric->kind : MS_METRIC_MSE;
    if (request->data->family != &ms_gaussian || metric == MS_METRIC_R2)
        return 0;
    double squares = 0, weights = 0;
    for (size_t i = 0; i < request->rows.count; i++) {
        size_t row = ms_rows_at(request->rows, i);
        double weight = ms_data_weight(request->data, row);
        squares += weight * request->data->y[row] * request->data->y[row];
        weights += criterion->follows_metric ? weight : 1;
    }
    double loss = isfinite(squares) ? MS_ROUNDING_SHARE_OF_SQUARES * squares / weights : 0;
    return metric == MS_METRIC_RMSE || metric == MS_METRIC_MAE ? sqrt(loss) : loss;
}

static measure measure_of(const ms_ranking *ranking, size_t place)
{
    const ms_criterion *criterion = ranking->criteria[place];
    measure by = {place, .sign = 1, .share = SCORE_TIE, .most_gap = INFINITY, .floor = -INFINITY};
    if (ms_ranking_higher_is_better(ranking, place)) {
        by.sign = by.perfect = -1;
        by.share = LOSS_TIE;
        by.least_gap = 2 * DBL_EPSILON;
    } else if (criterion->scale == MS_SCALE_LOSS) {
        by.share = LOSS_TIE;
        by.floor = rounding_loss(ranking, criterion);
    } else if (criterion->scale == MS_SCALE_OTHER) {
        by.exact_fits_tie = true;
    } else {
        /* A likelihood's size is that of its terms, one for each row, even where they cancel. */
        by.least_gap = SCORE_TIE * (double)ranking->request.rows.count;
        by.most_gap = WIDEST_LIKELIHOOD_TIE;
    }
    return by;
}

/* The highest merit that ties with `best`. */
static double last_tie(const measure *by, double best)
{
    double gap = fmax(by->share * fabs(best - by->perfect), by->least_gap);
    return fmax(best + fmin(gap, by->most_gap), by->floor);
}

static sort_key key_of(const ms_ranking *ranking, const measure *by, size_t place)
{
    const ms_row *row = &ranking->rows[place];
    double merit = by->sign * row->values[by->criterion];
    if (by->exact_fits_tie && row->exact && !isnan(merit))
        merit = 0;
    return (sort_key){isfinite(merit) ? merit : INFINITY, isnan(row->df) ? INFINITY : row->df,
                      row->tree_size, row->candidate, place};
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

/* Sorts the keys, and gives the ranked rows their rank and delta. */
static void order_keys(ms_ranking *ranking, const measure *by, sort_key *keys)
{
    qsort(keys, ranking->row_count, sizeof *keys, by_merit);
    size_t count = 0;
    while (count < ranking->row_count && isfinite(keys[count].merit))
        count++;
    ranking->ranked_count = count;
    double best = NAN;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && keys[end].merit <= last_tie(by, keys[first].merit))
            end++;
        qsort(keys + first, end - first, sizeof *keys, by_simplicity);
        if (first == 0)
            best = ranking->rows[keys[0].place].values[by->criterion];
        for (size_t i = first; i < end; i++) {
            ms_row *row = &ranking->rows[keys[i].place];
            row->rank = i + 1;
            row->delta = first == 0 ? 0 : fabs(row->values[by->criterion] - best);
        }
    }
}

static ms_status sort_rows(ms_task *task, ms_ranking *ranking)
{
    MS_SCRATCH(scratch);
    const measure by = measure_of(ranking, ranking->by);
    sort_key *keys;
    MS_ALLOC(task, &scratch, keys, ranking->row_count);
    for (size_t i = 0; i < ranking->row_count; i++)
        keys[i] = key_of(ranking, &by, i);
    order_keys(ranking, &by, keys);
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

static const ms_row *winner_by(const ms_ranking *ranking, size_t criterion)
{
    if (criterion == ranking->by)
        return ranking->ranked_count ? ranking->rows : NULL;
    const measure by = measure_of(ranking, criterion);
    sort_key best = {.merit = INFINITY};
    for (size_t i = 0; i < ranking->row_count; i++) {
        sort_key key = key_of(ranking, &by, i);
        best = key.merit < best.merit ? key : best;
    }
    if (!isfinite(best.merit))
        return NULL;
    double reach = last_tie(&by, best.merit);
    for (size_t i = 0; i < ranking->row_count; i++) {
        sort_key key = key_of(ranking, &by, i);
        best = key.merit <= reach && by_simplicity(&key, &best) < 0 ? key : best;
    }
    return &ranking->rows[best.place];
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
    MS_TRY(sort_rows(task, ranking));
    const ms_row **winners;
    MS_ALLOC(task, arena, winners, ranking->criterion_count);
    for (size_t c = 0; c < ranking->criterion_count; c++)
        if (!ranking->criteria[c]->never_ranks)
            winners[c] = winner_by(ranking, c);
    ranking->winners = winners;
    return ranking->ranked_count ? select_row(task, ranking) : MODSEL_OK;
}
