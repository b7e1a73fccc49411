/* Residual, calibration and Q-Q plots of the selected model. */
#include "likelihood/errors.h"
#include "numeric/distributions.h"
#include "numeric/sort.h"
#include "report/html/plots.h"

#include <math.h>

enum { TAIL_POINTS = 80, CALIBRATION_BINS = 10, MIN_TO_BIN = 50, MAX_PREDICTOR_PLOTS = 4 };

/* For a response of 0 or 1: the proportion of successes in each tenth of the probability scale.
 * `weights` may be NULL. */
static void find_proportions(const ms_layer *points, const double *weights, double *predicted,
                             double *observed)
{
    double counts[CALIBRATION_BINS] = {0};
    for (size_t i = 0; i < points->count; i++) {
        if (!(points->x[i] >= 0 && points->x[i] <= 1))
            continue;
        size_t bin = (size_t)fmin(points->x[i] * CALIBRATION_BINS, CALIBRATION_BINS - 1);
        counts[bin] += ms_weight(weights, i);
        predicted[bin] += ms_weight(weights, i) * points->x[i];
        observed[bin] += ms_weight(weights, i) * points->y[i];
    }
    for (size_t bin = 0; bin < CALIBRATION_BINS; bin++) {
        predicted[bin] = counts[bin] > 0 ? predicted[bin] / counts[bin] : NAN;
        observed[bin] = counts[bin] > 0 ? observed[bin] / counts[bin] : NAN;
    }
}

/* Bins the probabilities of the first classes, each against the rest. */
static ms_status plot_calibration(ms_plot_list *plots, const ms_ranking *ranking,
                                  const ms_predictor *predictor, ms_arena *arena)
{
    const ms_data *data = ranking->data;
    const ms_rows rows = ranking->request.rows;
    double predicted[MS_SERIES_COLOURS][CALIBRATION_BINS] = {0};
    double observed[MS_SERIES_COLOURS][CALIBRATION_BINS] = {0}, *is_class;
    ms_matrix probabilities;
    ms_target target;
    MS_ALLOC(plots->task, arena, is_class, rows.count);
    MS_TRY(ms_target_make(plots->task, data, rows, NULL, arena, &target));
    MS_TRY(ms_predict_classes(plots->task, predictor, data, rows, arena, &probabilities));
    ms_chart chart = {"observed", "Observed against predicted", .x.label = "predicted probability",
                      .y.label = "observed share"};
    ms_chart_add(&chart, (ms_layer){MS_MARK_SLOPE, MS_FOREGROUND, .dashes = 1, .at = 1});
    for (size_t k = 0; k < ms_min_size(predictor->class_count, MS_SERIES_COLOURS); k++) {
        for (size_t i = 0; i < rows.count; i++)
            is_class[i] = target.y[i] == (double)k;
        const ms_layer points = {
            .count = rows.count, .x = ms_matrix_column(probabilities, k), .y = is_class};
        find_proportions(&points, target.weights, predicted[k], observed[k]);
        ms_chart_add(&chart,
                     (ms_layer){MS_MARK_DOTS, MS_BLUE + k,
                                data->table->columns[data->response].levels[k],
                                .count = CALIBRATION_BINS, .x = predicted[k], .y = observed[k]});
    }
    return ms_plots_add(
        plots, &chart, "Honest probabilities match the share of the class, in bins of 0.1.%s",
        predictor->class_count > MS_SERIES_COLOURS ? " Only the first classes are shown." : "");
}

static bool is_binary(const ms_data *data)
{
    return data->likelihood.family->is_binary && !data->weights;
}

static ms_status plot_observed(ms_plot_list *plots, const ms_ranking *ranking, bool binary,
                               const ms_predictor *predictor, const double *predictions,
                               ms_arena *arena)
{
    const ms_rows rows = ranking->request.rows;
    const char *response = ms_response_name(ranking->data);
    double *buffer, predicted[CALIBRATION_BINS] = {0}, observed[CALIBRATION_BINS] = {0};
    MS_ALLOC(plots->task, arena, buffer, rows.count);
    ms_chart chart = {"observed", "Observed against predicted",
                      .x.label = ms_arena_printf(arena, "predicted %s", response),
                      .y.label = ms_arena_printf(arena, "observed %s", response)};
    MS_NEED(plots->task, chart.x.label && chart.y.label);
    ms_layer points = {MS_MARK_POINTS, MS_BLUE, .count = rows.count, .x = predictions,
                       .y = ms_rows_gather(rows, ranking->data->y, buffer)};
    MS_TRY(ms_add_error_bars(plots->task, ranking->data, predictor, rows, arena, &points));
    ms_chart_add(&chart, points);
    ms_chart_add(&chart, (ms_layer){MS_MARK_SLOPE, MS_FOREGROUND, .dashes = 1, .at = 1});
    if (binary && rows.count >= MIN_TO_BIN) {
        find_proportions(&points, NULL, predicted, observed);
        ms_chart_add(&chart,
                     (ms_layer){MS_MARK_DOTS, MS_VERMILION, "share of successes, in bins of 0.1",
                                .count = CALIBRATION_BINS, .x = predicted, .y = observed});
    }
    return ms_plots_add(plots, &chart, "%s%s",
                        binary ? "Honest probabilities match the share of successes."
                               : "An exact fit would put every row on the line.",
                        ms_error_bar_caption(&points));
}

/* Sorts `residuals`. Of many, both tails are drawn in full, and steps grow towards the middle. */
static ms_status plot_quantiles(ms_plot_list *plots, size_t count, double *residuals,
                                const char *label, ms_arena *arena)
{
    size_t finite = 0, kept = 0;
    double norm = 0, *normal;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(residuals[i])) {
            norm = hypot(norm, residuals[i]);
            residuals[finite++] = residuals[i];
        }
    }
    ms_sort_doubles(finite, residuals);
    MS_ALLOC(plots->task, arena, normal, finite);
    for (size_t i = 0; i < finite; i += 1 + (2 * i < finite ? i : finite - 1 - i) / TAIL_POINTS) {
        /* Blom's plotting positions. */
        normal[kept] = ms_normal_quantile(((double)i + 0.625) / ((double)finite + 0.25));
        residuals[kept++] = residuals[i];
    }
    ms_chart chart = {"qq", "Normal Q-Q plot", .x.label = "normal quantile", .y.label = label};
    ms_chart_add(&chart,
                 (ms_layer){MS_MARK_POINTS, MS_BLUE, .count = kept, .x = normal, .y = residuals});
    ms_chart_add(&chart, (ms_layer){MS_MARK_SLOPE, MS_FOREGROUND, .dashes = 1,
                                    .at = norm / sqrt((double)finite)});
    return ms_plots_add(plots, &chart, "Normal residuals of this spread would follow the line.");
}

static ms_status plot_against(ms_plot_list *plots, ms_chart *chart, size_t count, const double *x,
                              const double *residuals, const char *caption)
{
    ms_chart_add(chart,
                 (ms_layer){MS_MARK_POINTS, MS_BLUE, .count = count, .x = x, .y = residuals});
    ms_chart_add(chart, (ms_layer){MS_MARK_HORIZONTAL, MS_FOREGROUND, .dashes = 1});
    return ms_plots_add(plots, chart, "%s", caption);
}

/* Plots the residuals against the first numeric columns that the model reads, and in row order. */
static ms_status plot_against_columns(ms_plot_list *plots, const ms_ranking *ranking,
                                      const ms_predictor *predictor, const double *residuals,
                                      const char *label, ms_arena *arena)
{
    const ms_table *table = ranking->data->table;
    const ms_rows rows = ranking->request.rows;
    bool *used;
    double *x;
    MS_ALLOC(plots->task, arena, used, table->column_count);
    MS_ALLOC(plots->task, arena, x, rows.count);
    ms_predictor_mark_columns(predictor, used);
    for (size_t j = 0, drawn = 0; j < table->column_count && drawn < MAX_PREDICTOR_PLOTS; j++) {
        const ms_column *column = &table->columns[j];
        if (!used[j] || column->levels)
            continue;
        ms_chart chart = {"residuals-predictor", "Residuals against a predictor",
                          .x = {column->name, .kind = column->kind}, .y.label = label};
        MS_TRY(plot_against(plots, &chart, rows.count, ms_column_gather(column, rows, x), residuals,
                            "A pattern is an effect of this column that the model misses."));
        drawn++;
    }
    for (size_t i = 0; i < rows.count; i++)
        x[i] = (double)ms_table_row_number(table, ms_rows_at(rows, i));
    ms_chart chart = {"residuals-order", "Residuals in row order", .x = {"row", .whole = true},
                      .y.label = label};
    return plot_against(plots, &chart, rows.count, x, residuals,
                        "Long runs on one side of the line suggest drift or correlated errors.");
}

ms_status ms_plot_residuals(ms_plot_list *plots, const ms_ranking *ranking, ms_shown_row chosen,
                            bool with_observed)
{
    if (!ms_can_plot(chosen.model))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_task *task = plots->task;
    ms_data own = *ranking->data;
    own.likelihood = chosen.model->fit.likelihood;
    const ms_data *data = &own;
    const ms_rows rows = ranking->request.rows;
    const ms_predictor *predictor = chosen.model->fit.predictor;
    if (predictor->class_count > 0)
        return plot_calibration(plots, ranking, predictor, &scratch);
    double *means, *residuals;
    MS_ALLOC(task, &scratch, means, rows.count);
    MS_ALLOC(task, &scratch, residuals, rows.count);
    MS_TRY(ms_predict(task, predictor, data, rows, means));
    if (with_observed || is_binary(data))
        MS_TRY(plot_observed(plots, ranking, is_binary(data), predictor, means, &scratch));

    /* Residuals are on the scale of the transformed response, where the model assumes equal
     * variances. */
    ms_target target;
    bool transformed = predictor->transform.kind != MS_TRANSFORM_PLAIN;
    MS_TRY(ms_target_make(task, data, rows, &predictor->transform, &scratch, &target));
    if (target.error)
        return MODSEL_OK;
    if (transformed) {
        MS_TRY(ms_predict_link(task, predictor, data, rows, means));
        predictor->likelihood.link->invert(rows.count, means, means, NULL);
    }
    bool gaussian = data->likelihood.family->is_quadratic;
    const ms_errors *errors = data->likelihood.errors;
    double *variances;
    MS_ALLOC(task, &scratch, variances, rows.count);
    MS_TRY(ms_errors_variances(task, &data->likelihood,
                               &(ms_error_rows){data, rows, target.weights, means}, variances));
    ms_deviance_of_means(&data->likelihood, rows.count, target.y, target.weights, means, residuals);
    for (size_t i = 0; i < rows.count; i++) {
        double error = target.y[i] - means[i];
        residuals[i] =
            gaussian ? error / sqrt(variances[i]) : copysign(sqrt(fabs(residuals[i])), error);
    }
    const char *label = !gaussian                         ? "deviance residual"
                        : errors && errors->absorbs_scale ? "standardised residual"
                        : target.weights                  ? "weighted residual"
                                                          : "residual";
    ms_chart chart = {"residuals", "Residuals", .y.label = label,
                      .x.label = transformed ? "fitted value of the left side" : "fitted value"};
    if (is_binary(data))
        return plot_against(plots, &chart, rows.count, means, residuals,
                            "One arc for each outcome; far points are surprises.");
    MS_TRY(plot_against(plots, &chart, rows.count, means, residuals,
                        "A bend or a funnel is something the model misses."));
    MS_TRY(plot_against_columns(plots, ranking, predictor, residuals, label, &scratch));
    return plot_quantiles(plots, rows.count, residuals, label, &scratch);
}
