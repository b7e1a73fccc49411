#include "resample/assess.h"

#include "numeric/summary.h"
#include "resample/labels.h"

#include <math.h>
#include <string.h>

/* The state of one assessment. A single set of held-out rows is a split with one fold. */
typedef struct assessor {
    const ms_data *data;
    const ms_split *split;
    const ms_metric *metric;
    ms_aggregate aggregate;
    const double *predictions;

    ms_labels labels; /* each row's unit, before any merging */
    size_t unit_count;
    double units_per_label;
    ms_loss_sum *units;
    ms_fold_scores folds;
    /* If set, these rescale each fold's rows in the units, so that the folds count equally. */
    const double *fold_factors;
    size_t bad_position; /* of the first prediction with no finite loss, or SIZE_MAX */
} assessor;

/* Whether the score is a smooth function of one mean over the rows. */
static bool is_pointwise(const assessor *work)
{
    ms_metric_kind kind = work->metric->kind;
    bool is_mean = kind != MS_METRIC_RMSE && kind != MS_METRIC_R2 && kind != MS_METRIC_AUC;
    return work->aggregate == MS_AGGREGATE_POOLED ||
           (work->aggregate == MS_AGGREGATE_MEAN && is_mean);
}

/* Units must be roughly independent, so ordered data and scores of whole folds use the folds. */
static ms_status choose_units(ms_task *task, assessor *work, ms_arena *scratch)
{
    const ms_split *split = work->split;
    bool whole_folds = split->forward || task->options->scheme == MS_SCHEME_BLOCKS ||
                       work->metric->kind == MS_METRIC_AUC || !is_pointwise(work);
    if (whole_folds && split->fold_count > 1) {
        /* A row that only trains has no unit, and is never looked up. */
        work->labels = (ms_labels){split->fold_count, (const uint32_t *)split->fold_of, NULL};
    } else {
        MS_TRY(ms_labels_find(task, work->data->groups, split->rows, scratch, &work->labels));
    }
    work->unit_count = work->labels.count < MS_MAX_UNITS ? work->labels.count : MS_MAX_UNITS;
    work->units_per_label = (double)work->unit_count / (double)work->labels.count;
    MS_ALLOC(task, scratch, work->units, work->unit_count);
    return MODSEL_OK;
}

static size_t unit_of_label(const assessor *work, size_t label)
{
    /* Signed conversions take one instruction each. */
    return (size_t)(int64_t)(((double)(int64_t)label + 0.5) * work->units_per_label);
}

static void add_losses(assessor *work, size_t repeat, size_t first, size_t count,
                       const double *losses)
{
    const ms_split *split = work->split;
    /* These are copied, since the compiler must assume that adding to a sum may change them. */
    const size_t start = repeat * split->rows.count, first_fold = repeat * split->fold_count;
    const assessor fixed = *work;
    const ms_rows rows = split->rows;
    const int32_t *fold_of = split->fold_of + start;
    const double *weights = work->data->weights;
    for (size_t i = first; i < first + count; i++) {
        if (fold_of[i] < 0)
            continue;
        size_t fold = first_fold + (size_t)fold_of[i];
        double loss = losses[i - first];
        double weight = weights ? weights[ms_rows_at(rows, i)] : 1;
        if (!isfinite(loss) && work->bad_position == SIZE_MAX)
            work->bad_position = start + i;
        fixed.folds.sums[fold].loss += loss;
        fixed.folds.sums[fold].weight += weight;
        double factor = fixed.fold_factors ? fixed.fold_factors[fold] : 1;
        ms_loss_sum *unit = &fixed.units[unit_of_label(&fixed, ms_labels_at(&fixed.labels, i))];
        unit->loss += factor * loss;
        unit->weight += factor * weight;
    }
}

static void add_pointwise_losses(assessor *work, size_t repeat)
{
    const ms_data *data = work->data;
    ms_rows rows = work->split->rows;
    double y[MS_LOSS_BLOCK], weights[MS_LOSS_BLOCK], losses[MS_LOSS_BLOCK];
    for (size_t first = 0; first < rows.count; first += MS_LOSS_BLOCK) {
        size_t count = ms_min_size(rows.count - first, MS_LOSS_BLOCK);
        ms_rows block = ms_rows_slice(rows, first, count);
        ms_metric_losses(work->metric, data->loss_family, count, ms_rows_gather(block, data->y, y),
                         work->predictions + repeat * rows.count + first,
                         data->weights ? ms_rows_gather(block, data->weights, weights) : NULL,
                         losses);
        add_losses(work, repeat, first, count, losses);
    }
}

static ms_status equalise_folds(ms_task *task, assessor *work, ms_arena *scratch)
{
    const ms_split *split = work->split;
    double *factors;
    MS_ALLOC(task, scratch, factors, work->folds.count);
    for (size_t repeat = 0, position = 0; repeat < split->repeat_count; repeat++)
        for (size_t i = 0; i < split->rows.count; i++, position++)
            if (split->fold_of[position] >= 0)
                factors[repeat * split->fold_count + (size_t)split->fold_of[position]] +=
                    ms_weight(work->data->weights, ms_rows_at(split->rows, i));
    for (size_t fold = 0; fold < work->folds.count; fold++)
        factors[fold] = 1 / factors[fold];
    work->fold_factors = factors;
    return MODSEL_OK;
}

static ms_status sum_losses(ms_task *task, assessor *work, ms_arena *scratch)
{
    const ms_split *split = work->split;
    size_t rows = split->rows.count;
    double *pseudo_values = NULL;
    if (work->metric->kind == MS_METRIC_AUC)
        MS_ALLOC(task, scratch, pseudo_values, rows);
    if (work->aggregate == MS_AGGREGATE_MEAN && is_pointwise(work))
        MS_TRY(equalise_folds(task, work, scratch));
    for (size_t repeat = 0; repeat < split->repeat_count; repeat++) {
        if (!pseudo_values) {
            add_pointwise_losses(work, repeat);
            continue;
        }
        double area;
        MS_TRY(ms_metric_auc(task, work->data, split->rows, work->predictions + repeat * rows,
                             split->fold_of + repeat * rows, split->fold_count, &area,
                             work->folds.values + repeat * split->fold_count, pseudo_values));
        add_losses(work, repeat, 0, rows, pseudo_values);
    }
    return MODSEL_OK;
}

/* The weighted variance of the held-out responses, pooled or in each fold. West's (1979) update
 * gives exactly 0 for a constant. */
static ms_status find_response_variances(ms_task *task, assessor *work, ms_arena *scratch)
{
    const ms_split *split = work->split;
    bool pooled = work->aggregate == MS_AGGREGATE_POOLED;
    size_t count = pooled ? 1 : work->folds.count;
    double *variances, *means, *weights;
    MS_ALLOC(task, scratch, variances, count);
    work->folds.variances = variances;
    MS_ALLOC(task, scratch, means, count);
    MS_ALLOC(task, scratch, weights, count);
    for (size_t repeat = 0, position = 0; repeat < split->repeat_count; repeat++) {
        for (size_t i = 0; i < split->rows.count; i++, position++) {
            if (split->fold_of[position] < 0)
                continue;
            size_t at = pooled ? 0 : repeat * split->fold_count + (size_t)split->fold_of[position];
            size_t row = ms_rows_at(split->rows, i);
            double weight = ms_weight(work->data->weights, row),
                   deviation = work->data->y[row] - means[at];
            weights[at] += weight;
            means[at] += deviation * (weight / weights[at]);
            variances[at] += weight * deviation * (work->data->y[row] - means[at]);
        }
    }
    for (size_t at = 0; at < count; at++)
        variances[at] /= weights[at];
    return MODSEL_OK;
}

/* Linearises the score (the delta method), so that the ordinary standard error of the units' mean
 * is the cluster-robust error of the score. A median or worst fold is not a mean over rows, so
 * there the spread comes from the scores of the folds. */
static void linearise(assessor *work, double value, double derivative, double *losses)
{
    if (!is_pointwise(work)) {
        memset(work->units, 0, work->unit_count * sizeof *work->units);
        for (size_t fold = 0; fold < work->split->fold_count; fold++) {
            work->units[unit_of_label(work, fold)].loss += work->folds.values[fold];
            work->units[unit_of_label(work, fold)].weight++;
        }
        derivative = 1;
    }
    ms_loss_sum all = {0, 0};
    for (size_t unit = 0; unit < work->unit_count; unit++) {
        all.loss += work->units[unit].loss;
        all.weight += work->units[unit].weight;
    }
    double sign = work->metric->higher_is_better ? -1 : 1;
    for (size_t unit = 0; unit < work->unit_count; unit++) {
        double residual = work->units[unit].loss - all.loss / all.weight * work->units[unit].weight;
        losses[unit] =
            sign * (value + derivative * residual * (double)work->unit_count / all.weight);
    }
}

static size_t first_not_finite(const ms_split *split, const double *predictions)
{
    for (size_t position = 0; position < split->rows.count * split->repeat_count; position++)
        if (!isfinite(predictions[position]) && split->fold_of[position] >= 0)
            return position;
    return SIZE_MAX;
}

static ms_status refuse_prediction(ms_task *task, const assessor *work, ms_arena *arena,
                                   ms_assessment *assessment)
{
    ms_rows rows = work->split->rows;
    size_t row =
        ms_table_row_number(work->data->table, ms_rows_at(rows, work->bad_position % rows.count));
    double prediction = work->predictions[work->bad_position];
    if (work->metric->kind == MS_METRIC_LOGLOSS)
        return ms_assessment_refuse(task, arena, assessment,
                                    "the response in held-out row %zu has no finite log density "
                                    "under the fit to the other rows; try another --metric",
                                    row);
    if (!isfinite(prediction))
        return ms_assessment_refuse(task, arena, assessment,
                                    "the prediction for held-out row %zu is not finite; bound the "
                                    "parameters, or rank by an information criterion",
                                    row);
    return ms_assessment_refuse(task, arena, assessment,
                                "the prediction %g for held-out row %zu has no finite %s; try "
                                "another --metric",
                                prediction, row, work->metric->name);
}

ms_status ms_assess_split(ms_task *task, const ms_metric *metric, ms_aggregate aggregate,
                          const ms_data *data, const ms_split *split, const double *predictions,
                          ms_arena *arena, ms_assessment *assessment)
{
    MS_SCRATCH(scratch);
    /* A row's weight is part of its density, so logloss is a plain mean over the rows. */
    ms_data own = *data;
    own.weights = metric->kind == MS_METRIC_LOGLOSS ? NULL : data->weights;
    assessor *work = &(assessor){.data = &own,
                                 .split = split,
                                 .metric = metric,
                                 .aggregate = aggregate,
                                 .predictions = predictions};
    work->bad_position = first_not_finite(work->split, work->predictions);
    if (work->bad_position != SIZE_MAX)
        return refuse_prediction(task, work, arena, assessment);
    MS_TRY(ms_fold_scores_new(task, work->metric, work->aggregate, work->split->repeat_count,
                              work->split->fold_count, &scratch, &work->folds));
    MS_TRY(choose_units(task, work, &scratch));
    MS_TRY(sum_losses(task, work, &scratch));
    if (work->bad_position != SIZE_MAX && work->metric->kind != MS_METRIC_AUC)
        return refuse_prediction(task, work, arena, assessment);

    if (work->metric->kind == MS_METRIC_R2)
        MS_TRY(find_response_variances(task, work, &scratch));
    double derivative, *losses;
    MS_TRY(ms_fold_scores_assess(task, &work->folds, arena, assessment, &derivative));
    if (assessment->unavailable)
        return MODSEL_OK;
    MS_ALLOC(task, arena, losses, work->unit_count);
    linearise(work, assessment->value, derivative, losses);
    assessment->unit_count = work->unit_count;
    assessment->unit_losses = losses;
    if (work->split->fold_count == 1) {
        double error = ms_mean_of(work->unit_count, losses).se;
        assessment->se = isfinite(error) ? error : NAN;
    }
    return MODSEL_OK;
}

ms_status ms_assess_rows(ms_task *task, const ms_metric *metric, const ms_data *data, ms_rows rows,
                         const double *predictions, ms_arena *arena, ms_assessment *assessment)
{
    if (rows.count == 0)
        return ms_assessment_refuse(task, arena, assessment, "no rows are held out");
    MS_SCRATCH(scratch);
    int32_t *fold_of;
    MS_ALLOC(task, &scratch, fold_of, rows.count);
    const ms_split one_fold = {rows, 1, 1, fold_of, false};
    return ms_assess_split(task, metric, MS_AGGREGATE_POOLED, data, &one_fold, predictions, arena,
                           assessment);
}
