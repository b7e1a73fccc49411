#include "select/equivalence.h"

#include "numeric/summary.h"

#include <math.h>

static double scale_of(const ms_ranking *ranking, double loss)
{
    if (!ranking->criteria[ranking->by]->follows_metric)
        return loss;
    const ms_metric_kind metric = ranking->metric->kind;
    /* A log density has no natural zero, and changes by half the log of a ratio of variances. */
    if (metric == MS_METRIC_LOGLOSS)
        return ranking->data->loss_family->is_discrete ? fmin(loss, 0.5) : 0.5;
    if (metric == MS_METRIC_RMSE || metric == MS_METRIC_MAE)
        return loss / 2;
    return ranking->metric->higher_is_better ? 1 - loss : loss;
}

ms_status ms_loss_gap_of(ms_task *task, const ms_ranking *ranking, const ms_ranking_row *row,
                         const ms_ranking_row *best, ms_loss_gap *gap)
{
    MS_SCRATCH(scratch);
    const ms_model_result *results[2];
    MS_TRY(ms_ranking_result(task, ranking, row, &scratch, &results[0]));
    MS_TRY(ms_ranking_result(task, ranking, best, &scratch, &results[1]));
    const ms_score *own = &results[0]->scores[ranking->by];
    const ms_score *other = &results[1]->scores[ranking->by];
    *gap = (ms_loss_gap){NAN, NAN, scale_of(ranking, other->value)};
    if (own->unit_count < 2 || own->unit_count != other->unit_count)
        return MODSEL_OK;
    double *differences;
    MS_ALLOC(task, &scratch, differences, own->unit_count);
    for (size_t unit = 0; unit < own->unit_count; unit++)
        differences[unit] = own->unit_losses[unit] - other->unit_losses[unit];
    gap->value = row->delta - best->delta;
    gap->se = ms_mean_of(own->unit_count, differences).se;
    return MODSEL_OK;
}
