/* How sure the choice is. */
#include "select/standing.h"

#include "base/text.h"
#include "numeric/integrate/density.h"
#include "score/criteria.h"
#include "select/confidence_set.h"
#include "select/pareto.h"
#include "select/twins.h"

#include <math.h>
#include <stdlib.h>

/* The bootstrap behind Hansen's set grows with the square of this. */
enum { MOST_IN_LOSS_SET = 1000 };

void ms_left_out_add(ms_left_out *left_out, const ms_findings *findings, const ms_criterion *by)
{
    if (findings->log_weight_left_out == -INFINITY)
        return;
    left_out->any = true;
    if (findings->ordered_by == by && !isnan(findings->log_weight_left_out))
        left_out->log_weight = ms_log_add(left_out->log_weight, findings->log_weight_left_out);
    else
        left_out->unweighed = true;
}

/* Under --model-prior size, the models of one size split that size's probability: all the subsets
 * of that size where a search covers it, whether they are shown or not, and else the run's rows of
 * that df. */
static ms_status set_priors(ms_task *task, ms_ranking *ranking, const ms_search *subsets,
                            size_t evidence)
{
    if (task->options->model_prior != MS_MODEL_PRIOR_SIZE)
        return MODSEL_OK;
    ms_row *end = ranking->rows + ranking->row_count;
    size_t largest = 0;
    for (const ms_row *row = ranking->rows; row < end; row++)
        if (!isnan(row->values[evidence]))
            largest = (size_t)fmax((double)largest, round(row->df));
    MS_SCRATCH(scratch);
    size_t *counts;
    MS_ALLOC(task, &scratch, counts, largest + 1);
    for (const ms_row *row = ranking->rows; row < end; row++)
        if (!isnan(row->values[evidence]))
            counts[(size_t)round(row->df)]++;
    for (ms_row *row = ranking->rows; row < end; row++) {
        if (isnan(row->values[evidence]))
            continue;
        if (subsets && row->terms >= subsets->least_size && row->terms <= subsets->terms->count)
            row->log_prior = ms_criterion_log_prior(&ms_criterion_evidence, task->options,
                                                    row->terms - subsets->least_size,
                                                    subsets->terms->count - subsets->least_size);
        else
            row->log_prior = -log((double)counts[(size_t)round(row->df)]);
    }
    return MODSEL_OK;
}

static ms_status set_posteriors(ms_task *task, ms_ranking *ranking, const ms_left_out *left_out,
                                ms_arena *arena)
{
    size_t evidence = ms_ranking_criterion(ranking, ms_criterion_evidence.name);
    if (evidence == SIZE_MAX || !ranking->winners[evidence])
        return MODSEL_OK;
    MS_TRY(set_priors(task, ranking, left_out->subsets, evidence));
    double total = evidence == ranking->by ? left_out->log_weight : -INFINITY;
    ms_row *end = ranking->rows + ranking->row_count;
    for (const ms_row *row = ranking->rows; row < end; row++)
        if (!isnan(row->values[evidence]))
            total = ms_log_add(total, row->log_prior - row->values[evidence]);
    for (ms_row *row = ranking->rows; row < end; row++) {
        row->log_bayes_factor =
            ranking->winners[evidence]->values[evidence] - row->values[evidence];
        row->posterior = exp(row->log_prior - row->values[evidence] - total);
    }
    if (evidence == ranking->by || !left_out->any)
        return MODSEL_OK;
    return ms_warn(task, arena, &ranking->warnings, "truncated",
                   "posterior probabilities cover only the members that the search kept; rank "
                   "--by evidence to cover them all");
}

/* The twins of one leading row, with weights relative to the heaviest row of all. */
typedef struct twin_family {
    size_t leader;
    double weight; /* the heaviest one's, which they share */
    double claims; /* the sum of the members' own */
} twin_family;

static int heaviest_first(const void *left, const void *right)
{
    const twin_family *a = left;
    const twin_family *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return (a->leader > b->leader) - (a->leader < b->leader);
}

static ms_status set_weights(ms_task *task, ms_ranking *ranking, const size_t *leaders,
                             double log_left_out)
{
    const ms_criterion *by = ranking->criteria[ranking->by];
    ms_row *rows = ranking->rows;
    size_t count = ranking->ranked_count;
    double heaviest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double value = rows[i].values[ranking->by] / ms_unit_factor(by, task->options);
        rows[i].weight = ms_criterion_log_weight(by, value) +
                         (by == &ms_criterion_evidence ? rows[i].log_prior : 0);
        heaviest = fmax(heaviest, rows[i].weight);
    }
    MS_SCRATCH(scratch);
    twin_family *families;
    MS_ALLOC(task, &scratch, families, count);
    double total = exp(log_left_out - heaviest);
    for (size_t i = 0; i < count; i++) {
        rows[i].weight = exp(rows[i].weight - heaviest);
        families[i] = (twin_family){i, 0, 0};
        twin_family *family = &families[leaders[i]];
        family->weight = fmax(family->weight, rows[i].weight);
        family->claims += rows[i].weight;
    }
    for (size_t i = 0; i < count; i++)
        total += families[i].weight;
    for (size_t i = 0; i < count; i++)
        if (rows[i].weight > 0)
            rows[i].weight *= families[leaders[i]].weight / families[leaders[i]].claims / total;

    qsort(families, count, sizeof *families, heaviest_first);
    double reached = 0;
    for (size_t f = 0; f < count && reached < task->options->level && families[f].weight > 0; f++) {
        rows[families[f].leader].in_set = true;
        reached += families[f].weight / total;
    }
    for (size_t i = 0; i < count; i++)
        rows[i].in_set = rows[leaders[i]].in_set;
    ranking->has_set = true;
    return MODSEL_OK;
}

/* The t of a loss that a few rows dominate stays near 1 however large it grows, so Hansen's test
 * never removes an absurd model. Markov's inequality does, with no assumption about tails: a model
 * as good as the best has over 1/(1 - level) times the best's expected loss with a probability
 * below 1 - level. This is the largest `delta` that allows. */
static double largest_credible_delta(const ms_ranking *ranking, const ms_score *best)
{
    ms_metric_kind metric =
        ranking->criteria[ranking->by]->follows_metric ? ranking->metric->kind : MS_METRIC_MSE;
    if (metric == MS_METRIC_ERROR || metric == MS_METRIC_AUC)
        return INFINITY; /* bounded losses have no tails */
    double loss = metric == MS_METRIC_R2 ? 1 - best->value : best->value;
    double highest = loss + 2 * best->se;
    double factor = 1 / (1 - ranking->options->level);
    return highest * (metric == MS_METRIC_RMSE ? sqrt(factor) : factor) - loss;
}

static ms_status set_by_losses(ms_task *task, ms_ranking *ranking, ms_arena *arena)
{
    size_t count =
        ranking->ranked_count < MOST_IN_LOSS_SET ? ranking->ranked_count : MOST_IN_LOSS_SET;
    MS_SCRATCH(scratch);
    const double **losses;
    bool *in_set;
    double *paired_se;
    MS_ALLOC(task, &scratch, losses, count);
    MS_ALLOC(task, &scratch, in_set, count);
    MS_ALLOC(task, &scratch, paired_se, count);
    size_t unit_count = 0;
    double reach = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const ms_entry *entry;
        MS_TRY(ms_ranking_entry(task, ranking, &ranking->rows[i], &scratch, &entry));
        const ms_score *score = &entry->scores[ranking->by];
        if (score->unit_count < 2 || (i > 0 && score->unit_count != unit_count))
            return MODSEL_OK;
        if (i == 0)
            reach = largest_credible_delta(ranking, score);
        losses[i] = score->unit_losses;
        unit_count = score->unit_count;
    }
    MS_TRY(ms_confidence_set(task, count, unit_count, losses, task->options->level, in_set,
                             paired_se));
    for (size_t i = 0; i < count; i++) {
        double delta = ranking->rows[i].delta;
        ranking->rows[i].in_set = delta == 0 || (in_set[i] && !(delta > reach));
        ranking->rows[i].delta_se = paired_se[i];
    }
    ranking->has_set = true;
    if (count == ranking->ranked_count)
        return MODSEL_OK;
    return ms_warn(task, arena, &ranking->warnings, "truncated",
                   "the confidence set was sought among the best %d models only", MOST_IN_LOSS_SET);
}

static ms_status warn_of_disagreement(ms_task *task, ms_ranking *ranking, const size_t *leaders,
                                      ms_arena *arena)
{
    MS_TEXT(others);
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const ms_row *winner = ranking->winners[c];
        /* A criterion that cannot score the best row has no opinion of it. */
        if (winner && leaders[winner - ranking->rows] != 0 && !isnan(ranking->rows[0].values[c]))
            ms_text_printf(&others, "; %s prefers %s", ranking->criteria[c]->name, winner->name);
    }
    MS_TRY(ms_text_finish(&others, task));
    if (others.size == 0)
        return MODSEL_OK;
    return ms_warn(task, arena, &ranking->warnings, "criteria_disagree", "%s prefers %s%s",
                   ranking->criteria[ranking->by]->name, ranking->rows[0].name, others.bytes);
}

ms_status ms_standing_weigh(ms_task *task, ms_ranking *ranking, const ms_left_out *left_out,
                            ms_arena *arena)
{
    MS_TRY(ms_pareto_mark(task, ranking));
    MS_TRY(set_posteriors(task, ranking, left_out, arena));
    if (ranking->ranked_count == 0)
        return MODSEL_OK;

    MS_SCRATCH(scratch);
    size_t *leaders;
    MS_ALLOC(task, &scratch, leaders, ranking->row_count);
    MS_TRY(ms_twins_find(task, ranking->rows, ranking->row_count, leaders));
    for (size_t i = 0; i < ranking->row_count; i++)
        ranking->rows[i].same_as = leaders[i] == i ? NULL : ranking->rows[leaders[i]].name;
    MS_TRY(warn_of_disagreement(task, ranking, leaders, arena));

    ms_scale scale = ranking->criteria[ranking->by]->scale;
    if (scale == MS_SCALE_LOSS)
        return set_by_losses(task, ranking, arena);
    if (scale == MS_SCALE_OTHER)
        return MODSEL_OK;
    if (left_out->unweighed)
        MS_TRY(ms_warn(task, arena, &ranking->warnings, "truncated",
                       "weights cover only the members that the search kept"));
    return set_weights(task, ranking, leaders, left_out->log_weight);
}
