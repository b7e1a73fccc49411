/* Sorts the ranking rows, breaks ties in favour of the simpler model, and selects one. */
#include "select/rank.h"

#include "numeric/sort.h"
#include "score/criterion.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* Scores within these relative tolerances tie. A fit whose deviance has converged to 1e-14
 * determines a held-out loss only to the square root of that. */
static const double SCORE_TIE = 1e-10;
static const double LOSS_TIE = 1e-7;

/* Differences of log-likelihood matter however large its constant part is, so ties are capped. */
static const double MAX_LIKELIHOOD_TIE = 1e-3;

/* The rule by which one criterion's values are compared. */
typedef struct ordering {
    size_t criterion;
    double sign;     /* the cost is the value times this, and lower is better */
    double perfect;  /* the cost of a perfect fit */
    double relative; /* the tie tolerance, relative to the distance from `perfect` */
    double min_gap;
    double max_gap;
    double floor; /* costs up to this all tie */
    bool exact_fits_tie;
} ordering;

typedef struct sort_key {
    double cost; /* infinite for an unranked row */
    double size;
    size_t tree_size;
    size_t candidate;
    size_t index;
} sort_key;

/* Simpler models come first, then the input order. Unranked rows keep the input order. */
static int by_simplicity(const void *left, const void *right)
{
    const sort_key *a = left, *b = right;
    if (isfinite(a->cost) && a->size != b->size)
        return MS_COMPARE(a->size, b->size);
    if (isfinite(a->cost) && a->tree_size != b->tree_size)
        return MS_COMPARE(a->tree_size, b->tree_size);
    return a->candidate != b->candidate ? MS_COMPARE(a->candidate, b->candidate)
                                        : MS_COMPARE(a->index, b->index);
}

static int by_cost(const void *left, const void *right)
{
    const sort_key *a = left, *b = right;
    return a->cost != b->cost ? MS_COMPARE(a->cost, b->cost) : by_simplicity(a, b);
}

/* Returns the loss of a Gaussian fit that is exact up to rounding, on the criterion's scale. */
static double rounding_loss(const ms_ranking *ranking, const ms_criterion *criterion)
{
    const ms_request *request = &ranking->request;
    ms_metric_kind metric = criterion->follows_metric ? ranking->metric->kind : MS_METRIC_MSE;
    if (!request->data->loss_family->is_quadratic || metric == MS_METRIC_R2)
        return 0;
    double squares = 0, weights = 0;
    for (size_t i = 0; i < request->rows.count; i++) {
        size_t row = ms_rows_at(request->rows, i);
        double weight = ms_weight(request->data->weights, row);
        squares += weight * request->data->y[row] * request->data->y[row];
        weights += criterion->follows_metric ? weight : 1;
    }
    double loss = isfinite(squares) ? MS_RELATIVE_VARIANCE_FLOOR * squares / weights : 0;
    return metric == MS_METRIC_RMSE || metric == MS_METRIC_MAE ? sqrt(loss) : loss;
}

static ordering ordering_of(const ms_ranking *ranking, size_t index)
{
    const ms_criterion *criterion = ranking->criteria[index];
    ordering by = {index, .sign = 1, .relative = SCORE_TIE, .max_gap = INFINITY,
                   .floor = -INFINITY};
    if (ms_ranking_higher_is_better(ranking, index)) {
        by.sign = by.perfect = -1;
        by.relative = LOSS_TIE;
        by.min_gap = 2 * DBL_EPSILON;
    } else if (criterion->follows_metric && ranking->metric->kind == MS_METRIC_LOGLOSS) {
        by.min_gap = LOSS_TIE; /* a log density has no floor, and its zero depends on the units */
    } else if (criterion->scale == MS_SCALE_LOSS) {
        by.relative = LOSS_TIE;
        by.floor = rounding_loss(ranking, criterion);
    } else if (criterion->scale == MS_SCALE_OTHER) {
        by.exact_fits_tie = true;
    } else {
        /* Rounding in a log-likelihood grows with the number of rows, even where terms cancel. */
        by.min_gap = SCORE_TIE * (double)ranking->request.rows.count;
        by.max_gap = MAX_LIKELIHOOD_TIE;
    }
    return by;
}

/* Returns the highest cost that ties with `best`. */
static double tie_limit(const ordering *by, double best)
{
    double gap = fmax(by->relative * fabs(best - by->perfect), by->min_gap);
    return fmax(best + fmin(gap, by->max_gap), by->floor);
}

static sort_key key_of(const ms_ranking *ranking, const ordering *by, size_t index)
{
    const ms_ranking_row *row = &ranking->rows[index];
    double cost = by->sign * row->values[by->criterion];
    if (by->exact_fits_tie && row->exact && !isnan(cost))
        cost = 0;
    return (sort_key){isfinite(cost) ? cost : INFINITY, isnan(row->size) ? INFINITY : row->size,
                      row->tree_size, row->candidate, index};
}

/* Marginal likelihoods under different improper priors differ by an arbitrary constant. Only those
 * of the lowest `basis`, whose priors are the least improper, are kept. */
static void keep_comparable_evidence(ms_ranking *ranking)
{
    size_t evidence = ms_ranking_criterion_with(ranking, MS_MARGINAL_LIKELIHOOD);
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
static void order_keys(ms_ranking *ranking, const ordering *by, sort_key *keys)
{
    qsort(keys, ranking->row_count, sizeof *keys, by_cost);
    size_t count = 0;
    while (count < ranking->row_count && isfinite(keys[count].cost))
        count++;
    ranking->ranked_count = count;
    double best = NAN;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && keys[end].cost <= tie_limit(by, keys[first].cost))
            end++;
        qsort(keys + first, end - first, sizeof *keys, by_simplicity);
        if (first == 0)
            best = ranking->rows[keys[0].index].values[by->criterion];
        for (size_t i = first; i < end; i++) {
            ms_ranking_row *row = &ranking->rows[keys[i].index];
            row->rank = i + 1;
            row->delta = first == 0 ? 0 : fabs(row->values[by->criterion] - best);
        }
    }
}

static ms_status sort_rows(ms_task *task, ms_ranking *ranking)
{
    MS_SCRATCH(scratch);
    const ordering by = ordering_of(ranking, ranking->by);
    sort_key *keys;
    MS_ALLOC(task, &scratch, keys, ranking->row_count);
    for (size_t i = 0; i < ranking->row_count; i++)
        keys[i] = key_of(ranking, &by, i);
    order_keys(ranking, &by, keys);
    /* The permutation is applied in place, cycle by cycle, since there may be millions of rows. */
    for (size_t first = 0; first < ranking->row_count; first++) {
        ms_ranking_row displaced = ranking->rows[first];
        for (size_t to = first; keys[to].index != SIZE_MAX;) {
            size_t from = keys[to].index;
            ranking->rows[to] = from == first ? displaced : ranking->rows[from];
            keys[to].index = SIZE_MAX;
            to = from;
        }
    }
    return MODSEL_OK;
}

/* Returns the simplest of the rows that tie for the best score by a criterion, or NULL. */
static const ms_ranking_row *best_row_by(const ms_ranking *ranking, size_t criterion)
{
    if (criterion == ranking->by)
        return ranking->ranked_count ? ranking->rows : NULL;
    const ordering by = ordering_of(ranking, criterion);
    sort_key best = {.cost = INFINITY};
    for (size_t i = 0; i < ranking->row_count; i++) {
        sort_key key = key_of(ranking, &by, i);
        best = key.cost < best.cost ? key : best;
    }
    if (!isfinite(best.cost))
        return NULL;
    double limit = tie_limit(&by, best.cost);
    for (size_t i = 0; i < ranking->row_count; i++) {
        sort_key key = key_of(ranking, &by, i);
        best = key.cost <= limit && by_simplicity(&key, &best) < 0 ? key : best;
    }
    return &ranking->rows[best.index];
}

/* Selects the best row or, by the one-standard-error rule, the simplest that is close to it. */
static ms_status select_row(ms_task *task, ms_ranking *ranking)
{
    ranking->selected = &ranking->rows[0];
    if (task->options->rule != MS_RULE_1SE ||
        ranking->criteria[ranking->by]->scale != MS_SCALE_LOSS)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    const ms_model_result *best;
    MS_TRY(ms_ranking_result(task, ranking, &ranking->rows[0], &scratch, &best));
    double limit = best->scores[ranking->by].se;
    for (size_t i = 1; i < ranking->ranked_count && ranking->rows[i].delta <= limit; i++) {
        const ms_ranking_row *row = &ranking->rows[i];
        const ms_ranking_row *chosen = ranking->selected;
        /* A model fitted elsewhere has no df, and counts as the most complex. */
        if (row->size < chosen->size || (isnan(chosen->size) && !isnan(row->size)))
            ranking->selected = row;
    }
    return MODSEL_OK;
}

ms_status ms_ranking_sort(ms_task *task, ms_ranking *ranking, ms_arena *arena)
{
    keep_comparable_evidence(ranking);
    MS_TRY(sort_rows(task, ranking));
    const ms_ranking_row **winners;
    MS_ALLOC(task, arena, winners, ranking->criterion_count);
    for (size_t c = 0; c < ranking->criterion_count; c++)
        if (!ranking->criteria[c]->never_ranks)
            winners[c] = best_row_by(ranking, c);
    ranking->winners = winners;
    return ranking->ranked_count ? select_row(task, ranking) : MODSEL_OK;
}
