/* Selection uncertainty: model weights, posteriors, the confidence set and the Pareto front. */
#include "select/rank.h"

#include "base/text.h"
#include "numeric/integrate/density.h"
#include "numeric/sort.h"
#include "score/criterion.h"
#include "select/confidence_set.h"
#include "select/duplicates.h"

#include <math.h>
#include <stdlib.h>

/* The model confidence set costs the square of the number of models, so that is limited. */
enum { MAX_MCS_MODELS = 1000 };

void ms_omitted_add(ms_omitted *omitted, const ms_search_result *found, const ms_criterion *by)
{
    if (found->log_weight_left_out == -INFINITY)
        return;
    omitted->any = true;
    if (found->ordered_by == by && !isnan(found->log_weight_left_out))
        omitted->log_weight = ms_log_add(omitted->log_weight, found->log_weight_left_out);
    else
        omitted->weight_unknown = true;
}

/* Under --model-prior size, each size's prior probability is divided equally among its models.
 * These are all the subsets if a search covers that size, and otherwise the rows with that df. */
static ms_status set_priors(ms_task *task, ms_ranking *ranking, const ms_search *subsets,
                            size_t evidence)
{
    if (task->options->model_prior != MS_MODEL_PRIOR_SIZE)
        return MODSEL_OK;
    ms_ranking_row *end = ranking->rows + ranking->row_count;
    size_t largest = 0;
    for (const ms_ranking_row *row = ranking->rows; row < end; row++)
        if (!isnan(row->values[evidence]))
            largest = (size_t)fmax((double)largest, round(row->df));
    MS_SCRATCH(scratch);
    size_t *counts;
    MS_ALLOC(task, &scratch, counts, largest + 1);
    for (const ms_ranking_row *row = ranking->rows; row < end; row++)
        if (!isnan(row->values[evidence]))
            counts[(size_t)round(row->df)]++;
    for (ms_ranking_row *row = ranking->rows; row < end; row++) {
        if (isnan(row->values[evidence]))
            continue;
        if (subsets && row->terms >= subsets->min_size && row->terms <= subsets->terms->count)
            row->log_prior = ms_criterion_log_prior(ranking->criteria[evidence], task->options,
                                                    row->terms - subsets->min_size,
                                                    subsets->terms->count - subsets->min_size);
        else
            row->log_prior = -log((double)counts[(size_t)round(row->df)]);
    }
    return MODSEL_OK;
}

static ms_status set_posteriors(ms_task *task, ms_ranking *ranking, const ms_omitted *omitted,
                                ms_arena *arena)
{
    size_t evidence = ms_ranking_criterion_with(ranking, MS_MARGINAL_LIKELIHOOD);
    if (evidence == SIZE_MAX || !ranking->winners[evidence])
        return MODSEL_OK;
    MS_TRY(set_priors(task, ranking, omitted->subsets, evidence));
    double total = evidence == ranking->by ? omitted->log_weight : -INFINITY;
    ms_ranking_row *end = ranking->rows + ranking->row_count;
    for (const ms_ranking_row *row = ranking->rows; row < end; row++)
        if (!isnan(row->values[evidence]))
            total = ms_log_add(total, row->log_prior - row->values[evidence]);
    for (ms_ranking_row *row = ranking->rows; row < end; row++) {
        row->log_bayes_factor =
            ranking->winners[evidence]->values[evidence] - row->values[evidence];
        row->posterior = exp(row->log_prior - row->values[evidence] - total);
    }
    if (evidence == ranking->by || !omitted->any)
        return MODSEL_OK;
    return ms_warn(task, arena, &ranking->warnings, "truncated",
                   "posterior probabilities cover only the members that the search kept; rank "
                   "--by evidence to cover them all");
}

/* A set of duplicate fits, with weights relative to the largest weight of any row. */
typedef struct duplicate_set {
    size_t original;
    double weight; /* the largest member's weight, which the members divide */
    double sum;    /* of the members' own weights */
} duplicate_set;

static int by_weight(const void *left, const void *right)
{
    const duplicate_set *a = left, *b = right;
    return a->weight != b->weight ? MS_COMPARE(b->weight, a->weight)
                                  : MS_COMPARE(a->original, b->original);
}

/* Computes Akaike weights or their analogue, counting duplicate fits once. The confidence set takes
 * models in order of weight until their sum reaches the level. */
static ms_status set_weights(ms_task *task, ms_ranking *ranking, const size_t *originals,
                             double log_omitted)
{
    const ms_criterion *by = ranking->criteria[ranking->by];
    ms_ranking_row *rows = ranking->rows;
    size_t count = ranking->ranked_count;
    double largest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double value = rows[i].values[ranking->by] / ms_unit_factor(by, task->options);
        rows[i].weight = ms_criterion_log_weight(by, value) +
                         (ms_criterion_has(by, MS_MARGINAL_LIKELIHOOD) ? rows[i].log_prior : 0);
        largest = fmax(largest, rows[i].weight);
    }
    MS_SCRATCH(scratch);
    duplicate_set *sets;
    MS_ALLOC(task, &scratch, sets, count);
    double total = exp(log_omitted - largest);
    for (size_t i = 0; i < count; i++) {
        rows[i].weight = exp(rows[i].weight - largest);
        sets[i] = (duplicate_set){i, 0, 0};
        duplicate_set *set = &sets[originals[i]];
        set->weight = fmax(set->weight, rows[i].weight);
        set->sum += rows[i].weight;
    }
    for (size_t i = 0; i < count; i++)
        total += sets[i].weight;
    for (size_t i = 0; i < count; i++)
        if (rows[i].weight > 0)
            rows[i].weight *= sets[originals[i]].weight / sets[originals[i]].sum / total;

    qsort(sets, count, sizeof *sets, by_weight);
    double cumulative = 0;
    for (size_t f = 0; f < count && cumulative < task->options->level && sets[f].weight > 0; f++) {
        rows[sets[f].original].in_set = true;
        cumulative += sets[f].weight / total;
    }
    for (size_t i = 0; i < count; i++)
        rows[i].in_set = rows[originals[i]].in_set;
    ranking->has_set = true;
    return MODSEL_OK;
}

static ms_metric_kind ranking_metric(const ms_ranking *ranking)
{
    return ranking->criteria[ranking->by]->follows_metric ? ranking->metric->kind : MS_METRIC_MSE;
}

/* Returns what estimating one parameter adds to the expected loss: the dispersion over n for a
 * squared error or a deviance, and half as much, relatively, on the scale of a root or of nll. */
static double loss_per_df(const ms_ranking *ranking, const ms_score *best)
{
    const ms_data *data = ranking->data;
    double rows = (double)ranking->request.rows.count;
    switch (ranking_metric(ranking)) {
    case MS_METRIC_MSE:
        return best->value / rows;
    case MS_METRIC_R2:
        return (1 - best->value) / rows;
    case MS_METRIC_RMSE:
    case MS_METRIC_MAE:
        return best->value / (2 * rows);
    case MS_METRIC_DEVIANCE:
        /* The mean deviance of rare events is far below their dispersion of 1. */
        return fmax(best->value, data->loss_family->is_discrete && !data->weights ? 1 : 0) / rows;
    case MS_METRIC_LOGLOSS:
        return 1 / (2 * rows);
    case MS_METRIC_ERROR:
    case MS_METRIC_AUC:
        break; /* step functions of the parameters have no second-order expansion */
    }
    return 0;
}

/* The t statistic of a loss that a few rows dominate stays near 1 however large the loss is, so
 * Hansen's test never removes such a model. By Markov's inequality, a model as good as the best
 * exceeds 1/(1 - level) times the best's expected loss with a probability below 1 - level, whatever
 * the tails. This returns the largest `delta` within that bound. */
static double markov_bound(const ms_ranking *ranking, const ms_score *best)
{
    ms_metric_kind metric = ranking_metric(ranking);
    if (metric == MS_METRIC_ERROR || metric == MS_METRIC_AUC)
        return INFINITY; /* bounded losses have no tails */
    double loss = metric == MS_METRIC_R2 ? 1 - best->value : best->value;
    /* A log density may have either sign, so the bound is put on its excess over that at the mode,
     * whose expectation is 1/2 for a normal distribution. */
    if (metric == MS_METRIC_LOGLOSS && !ranking->data->loss_family->is_discrete)
        loss = 0.5;
    double upper_limit = loss + 2 * best->se; /* an upper confidence limit of about 95% */
    double factor = 1 / (1 - ranking->options->level);
    return upper_limit * (metric == MS_METRIC_RMSE ? sqrt(factor) : factor) - loss;
}

static ms_status find_set_from_losses(ms_task *task, ms_ranking *ranking, ms_arena *arena)
{
    size_t count = ranking->ranked_count < MAX_MCS_MODELS ? ranking->ranked_count : MAX_MCS_MODELS;
    MS_SCRATCH(scratch);
    const double **losses;
    bool *in_set;
    double *df, *paired_se;
    MS_ALLOC(task, &scratch, df, count);
    MS_ALLOC(task, &scratch, losses, count);
    MS_ALLOC(task, &scratch, in_set, count);
    MS_ALLOC(task, &scratch, paired_se, count);
    size_t unit_count = 0;
    double max_delta = INFINITY, per_df = 0;
    for (size_t i = 0; i < count; i++) {
        const ms_model_result *result;
        MS_TRY(ms_ranking_result(task, ranking, &ranking->rows[i], &scratch, &result));
        const ms_score *score = &result->scores[ranking->by];
        if (score->unit_count < 2 || (i > 0 && score->unit_count != unit_count))
            return MODSEL_OK;
        if (i == 0) {
            max_delta = markov_bound(ranking, score);
            per_df = loss_per_df(ranking, score);
        }
        df[i] = ranking->rows[i].df;
        losses[i] = score->unit_losses;
        unit_count = score->unit_count;
    }
    MS_TRY(ms_confidence_set(task, count, unit_count, losses, df, per_df, task->options->level,
                             in_set, paired_se));
    for (size_t i = 0; i < count; i++) {
        double delta = ranking->rows[i].delta;
        ranking->rows[i].in_set = delta == 0 || (in_set[i] && !(delta > max_delta));
        ranking->rows[i].delta_se = paired_se[i];
    }
    ranking->has_set = true;
    if (count == ranking->ranked_count)
        return MODSEL_OK;
    return ms_warn(task, arena, &ranking->warnings, "truncated",
                   "the confidence set was sought among the best %d models only", MAX_MCS_MODELS);
}

static ms_status warn_of_disagreement(ms_task *task, ms_ranking *ranking, const size_t *originals,
                                      ms_arena *arena)
{
    MS_TEXT(others);
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const ms_ranking_row *winner = ranking->winners[c];
        /* A criterion that cannot score the best row does not count as disagreeing. */
        if (winner && originals[winner - ranking->rows] != 0 && !isnan(ranking->rows[0].values[c]))
            ms_text_printf(&others, "; %s prefers %s", ranking->criteria[c]->name, winner->name);
    }
    MS_TRY(ms_text_finish(&others, task));
    if (others.size == 0)
        return MODSEL_OK;
    return ms_warn(task, arena, &ranking->warnings, "criteria_disagree", "%s prefers %s%s",
                   ranking->criteria[ranking->by]->name, ranking->rows[0].name, others.bytes);
}

/* A smaller difference in log-likelihood is numerical error. */
static const double NLL_TOLERANCE = 1e-6;

typedef struct point {
    double size;
    ms_ranking_row *row;
} point;

static int by_size_then_fit(const void *left, const void *right)
{
    const point *a = left, *b = right;
    return a->size != b->size ? MS_COMPARE(a->size, b->size) : MS_COMPARE(a->row->nll, b->row->nll);
}

/* Marks the rows that no other row beats on both likelihood and size. */
static ms_status mark_pareto_front(ms_task *task, ms_ranking *ranking)
{
    MS_SCRATCH(scratch);
    point *points;
    MS_ALLOC(task, &scratch, points, ranking->row_count);
    size_t count = 0;
    ranking->size_is_nodes = true;
    for (size_t i = 0; i < ranking->row_count; i++) {
        if (isnan(ranking->rows[i].nll))
            continue;
        points[count++].row = &ranking->rows[i];
        ranking->size_is_nodes &= ranking->rows[i].nodes > 0;
    }
    for (size_t i = 0; i < count; i++)
        points[i].size =
            ranking->size_is_nodes ? (double)points[i].row->nodes : points[i].row->size;
    qsort(points, count, sizeof *points, by_size_then_fit);

    const point *last = NULL; /* the best fit of this size or smaller */
    for (const point *at = points; at < points + count; at++) {
        if (!last || at->row->nll < last->row->nll - NLL_TOLERANCE)
            last = at;
        at->row->pareto = at->size == last->size && at->row->nll <= last->row->nll + NLL_TOLERANCE;
    }
    return MODSEL_OK;
}

ms_status ms_ranking_weigh(ms_task *task, ms_ranking *ranking, const ms_omitted *omitted,
                           ms_arena *arena)
{
    if (!ranking->data->mix.incomparable)
        MS_TRY(mark_pareto_front(task, ranking));
    MS_TRY(set_posteriors(task, ranking, omitted, arena));
    if (ranking->ranked_count == 0)
        return MODSEL_OK;

    MS_SCRATCH(scratch);
    size_t *originals;
    MS_ALLOC(task, &scratch, originals, ranking->row_count);
    MS_TRY(ms_duplicates_find(task, ranking->rows, ranking->row_count, originals));
    for (size_t i = 0; i < ranking->row_count; i++)
        ranking->rows[i].same_as = originals[i] == i ? NULL : ranking->rows[originals[i]].name;
    MS_TRY(warn_of_disagreement(task, ranking, originals, arena));

    ms_scale scale = ranking->criteria[ranking->by]->scale;
    if (scale == MS_SCALE_LOSS)
        return find_set_from_losses(task, ranking, arena);
    if (scale == MS_SCALE_OTHER)
        return MODSEL_OK;
    if (omitted->weight_unknown)
        MS_TRY(ms_warn(task, arena, &ranking->warnings, "truncated",
                       "weights cover only the members that the search kept"));
    return set_weights(task, ranking, originals, omitted->log_weight);
}
