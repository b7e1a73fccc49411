/* Plots of a simulation study: bias and variance, learning curves and selection frequencies. */
#include "base/number.h"
#include "report/html/plots.h"

#include <math.h>
#include <string.h>

/* A training error below this fraction of the first model's counts as interpolation. */
static const double INTERPOLATION_TOLERANCE = 1e-9;

enum { MIN_IN_SERIES = 4, MAX_SERIES = 3, MODELS_PLOTTED = 16 };

/* Errors this far below the least test error, such as those of an exact fit, fall off a chart. */
static const double RELATIVE_FLOOR = 1e-3;

/* Consecutive models whose names differ only in one number: poly(x, 1), poly(x, 2), and so on. */
typedef struct model_series {
    size_t first;
    size_t count;
    size_t prefix; /* the lengths of their names' common prefix and suffix */
    size_t suffix;
    double *x;
    double *figures[MS_FIGURE_COUNT];
    ms_chart_axis axis;
    double floor;
} model_series;

static const char *name_of(const ms_study *study, size_t model)
{
    return study->candidates[model]->statement.name;
}

/* Returns the number between the series's prefix and suffix in a model's name, or NaN. */
static double number_in(const ms_study *study, const model_series *series, size_t model)
{
    const char *name = name_of(study, model), *first = name_of(study, series->first);
    size_t length = strlen(name);
    double value;
    if (length <= series->prefix + series->suffix || strncmp(name, first, series->prefix) != 0 ||
        strcmp(name + length - series->suffix, first + strlen(first) - series->suffix) != 0)
        return NAN;
    const char *end = name + length - series->suffix;
    return ms_number_scan(name + series->prefix, end, '.', &value) == end ? value : NAN;
}

/* Finds the longest series from `first` in which the number changes monotonically. */
static model_series find_series(const ms_study *study, size_t first)
{
    model_series series = {.first = first, .count = 1};
    if (first + 1 == study->model_count)
        return series;
    const char *name = name_of(study, first), *next = name_of(study, first + 1);
    while (name[series.prefix] && name[series.prefix] == next[series.prefix])
        series.prefix++;
    while (series.prefix > 0 && strchr("0123456789.", name[series.prefix - 1]))
        series.prefix--;
    series.suffix = strlen(name + series.prefix + strspn(name + series.prefix, "0123456789.e-"));
    double last = number_in(study, &series, first);
    double direction = number_in(study, &series, first + 1) - last;
    for (; first + series.count < study->model_count; series.count++) {
        double number = number_in(study, &series, first + series.count);
        if (!((number - last) * direction > 0))
            break;
        last = number;
    }
    return series;
}

static ms_status fill_series(ms_task *task, const ms_study *study, ms_arena *arena,
                             model_series *series)
{
    const ms_studied_model *models = ms_study_largest(study)->models + series->first;
    const char *name = name_of(study, series->first);
    MS_ALLOC(task, arena, series->x, series->count);
    for (ms_figure f = 0; f < MS_FIGURE_COUNT; f++)
        MS_ALLOC(task, arena, series->figures[f], series->count);
    series->axis.whole = true;
    series->floor = INFINITY;
    for (size_t i = 0; i < series->count; i++) {
        series->x[i] = number_in(study, series, series->first + i);
        series->axis.whole &= series->x[i] == floor(series->x[i]);
        for (ms_figure f = 0; f < MS_FIGURE_COUNT; f++)
            series->figures[f][i] = models[i].figures[f].value;
        series->floor =
            fmin(series->floor, RELATIVE_FLOOR * series->figures[MS_FIGURE_TEST_ERROR][i]);
    }
    /* A series from 1 to 30 already gets a log axis. */
    series->axis.log = ms_spans_decades(series->count, series->x, 1.45);
    MS_NEED(task, series->axis.label = ms_arena_printf(arena, "k in %.*sk%s", (int)series->prefix,
                                                       name, name + strlen(name) - series->suffix));
    return MODSEL_OK;
}

static void add_statistic(ms_chart *chart, const model_series *series, ms_figure figure,
                          const char *label)
{
    static const struct {
        ms_colour colour;
        int dashes;
    } STYLES[MS_FIGURE_COUNT] = {[MS_FIGURE_BIAS2] = {MS_VERMILION, 1},
                                 [MS_FIGURE_VARIANCE] = {MS_GREEN, 3},
                                 [MS_FIGURE_NOISE] = {MS_GREY, 0},
                                 [MS_FIGURE_TEST_ERROR] = {MS_BLUE, 0},
                                 [MS_FIGURE_MEDIAN_TEST_ERROR] = {MS_PURPLE, 3},
                                 [MS_FIGURE_TRAIN_ERROR] = {MS_ORANGE, 1},
                                 [MS_FIGURE_DF] = {MS_BLUE, 0},
                                 [MS_FIGURE_PREDICTIVE_DF] = {MS_VERMILION, 1}};
    bool exists = false;
    for (size_t i = 0; i < series->count; i++)
        exists |= series->figures[figure][i] > 0;
    if (exists)
        ms_chart_add(chart, (ms_layer){MS_MARK_LINE, STYLES[figure].colour, label,
                                       STYLES[figure].dashes, .count = series->count,
                                       .x = series->x, .y = series->figures[figure]});
}

static const char *bias_label(const ms_study *study)
{
    return study->generator->design == MS_DESIGN_BOOTSTRAP ? "bias² + noise" : "bias²";
}

/* Returns the first k whose fits interpolate their training rows, or NaN. */
static double find_interpolation_threshold(const model_series *series)
{
    const double *train = series->figures[MS_FIGURE_TRAIN_ERROR];
    for (size_t i = 1; i < series->count; i++)
        if (train[i] < INTERPOLATION_TOLERANCE * train[0])
            return series->x[i];
    return NAN;
}

static ms_status plot_series(ms_plot_list *plots, const ms_study *study, const model_series *series)
{
    size_t rows = ms_study_largest(study)->rows;
    const ms_chart_axis errors = {"mean squared error", .log = true, .floor = series->floor};
    ms_chart chart = {"bias-variance", "Bias and variance", series->axis, .y = errors};
    add_statistic(&chart, series, MS_FIGURE_NOISE, "noise");
    add_statistic(&chart, series, MS_FIGURE_BIAS2, bias_label(study));
    add_statistic(&chart, series, MS_FIGURE_VARIANCE, "variance");
    add_statistic(&chart, series, MS_FIGURE_TEST_ERROR, "test error");
    MS_TRY(ms_plots_add(plots, &chart, "With %zu training rows. A part near 0 falls off the chart.",
                        rows));

    double threshold = find_interpolation_threshold(series);
    bool has_double_descent = threshold < series->x[series->count - 1];
    chart = (ms_chart){has_double_descent ? "double-descent" : "train-test",
                       has_double_descent ? "Double descent" : "Training and test error",
                       series->axis, .y = errors};
    add_statistic(&chart, series, MS_FIGURE_TRAIN_ERROR, "training");
    add_statistic(&chart, series, MS_FIGURE_TEST_ERROR, "mean test");
    add_statistic(&chart, series, MS_FIGURE_MEDIAN_TEST_ERROR, "median test");
    if (has_double_descent)
        ms_chart_add(&chart,
                     (ms_layer){MS_MARK_VERTICAL, MS_FOREGROUND, .dashes = 2, .at = threshold});
    MS_TRY(ms_plots_add(plots, &chart, "%s",
                        has_double_descent
                            ? "From the dotted line on, fits pass through every training row."
                            : "The gap between them is how far a fit flatters itself."));

    chart = (ms_chart){
        "df", "Degrees of freedom", series->axis,
        .y = {"degrees of freedom",
              .log = ms_spans_decades(series->count, series->figures[MS_FIGURE_PREDICTIVE_DF],
                                      MS_LOG_SCORE_DECADES)}};
    add_statistic(&chart, series, MS_FIGURE_DF, "df");
    add_statistic(&chart, series, MS_FIGURE_PREDICTIVE_DF, "predictive df");
    return ms_plots_add(plots, &chart,
                        "How far each model follows the noise, at old points and new.");
}

/* Test errors with their error bars, a row for each name. */
typedef struct error_rows {
    size_t count;
    const char *names[MS_MAX_TICKS];
    double values[MS_MAX_TICKS];
    double low[MS_MAX_TICKS];
    double high[MS_MAX_TICKS];
} error_rows;

static void add_error(error_rows *rows, const char *name, ms_estimate error)
{
    if (rows->count == MS_COUNT_OF(rows->names) || !isfinite(error.value))
        return;
    rows->names[rows->count] = name;
    rows->values[rows->count] = error.value;
    /* Where one outlying repeat dominates the mean, the bar would reach 0 and stretch the axis. */
    rows->low[rows->count] = error.se < 0.9 * error.value ? error.value - error.se : 0 * error.se;
    rows->high[rows->count++] = error.value + error.se;
}

static void add_error_rows(ms_chart *chart, const error_rows *rows, const char *label)
{
    chart->y = (ms_chart_axis){.name_count = rows->count, .names = rows->names};
    ms_chart_add(chart, (ms_layer){MS_MARK_DOTS, MS_BLUE, label, .count = rows->count,
                                   .x = rows->values, .low = rows->low, .high = rows->high});
}

static ms_status plot_errors(ms_plot_list *plots, const ms_study *study, size_t count,
                             const size_t *best)
{
    const ms_studied_model *models = ms_study_largest(study)->models;
    error_rows rows = {0};
    double bias[MODELS_PLOTTED], variance[MODELS_PLOTTED];
    for (size_t i = 0; i < count; i++) {
        const ms_estimate *figures = models[best[i]].figures;
        bias[rows.count] = figures[MS_FIGURE_BIAS2].value;
        variance[rows.count] = figures[MS_FIGURE_VARIANCE].value;
        add_error(&rows, name_of(study, best[i]), figures[MS_FIGURE_TEST_ERROR]);
    }
    ms_chart chart = {
        "errors", "The least test errors",
        .x = {"mean squared error", .log = true, .floor = RELATIVE_FLOOR * rows.values[0]}};
    ms_chart_add(&chart, (ms_layer){MS_MARK_RINGS, MS_VERMILION, bias_label(study),
                                    .count = rows.count, .x = bias});
    ms_chart_add(&chart, (ms_layer){MS_MARK_POINTS, MS_GREEN, "variance", .count = rows.count,
                                    .x = variance});
    add_error_rows(&chart, &rows, "test error");
    return ms_plots_add(plots, &chart, "With %zu training rows; bars reach one standard error.",
                        ms_study_largest(study)->rows);
}

static ms_status plot_learning(ms_plot_list *plots, const ms_study *study, size_t count,
                               const size_t *best)
{
    MS_SCRATCH(scratch);
    double *rows;
    MS_ALLOC(plots->task, &scratch, rows, study->size_count);
    double minimum = ms_study_largest(study)->models[best[0]].figures[MS_FIGURE_TEST_ERROR].value;
    ms_chart chart = {
        "learning", "Learning curves", .x = {"training rows", .log = true, .whole = true},
        .y = {"mean squared error", .log = true, .floor = 30 * RELATIVE_FLOOR * minimum}};
    for (size_t i = 0; i < count && i < MS_SERIES_COLOURS; i++) {
        for (int is_training = 0; is_training < 2; is_training++) {
            ms_figure figure = is_training ? MS_FIGURE_TRAIN_ERROR : MS_FIGURE_TEST_ERROR;
            double *errors;
            MS_ALLOC(plots->task, &scratch, errors, study->size_count);
            for (size_t s = 0; s < study->size_count; s++) {
                rows[s] = (double)study->sizes[s].rows;
                errors[s] = study->sizes[s].models[best[i]].figures[figure].value;
            }
            ms_chart_add(&chart,
                         (ms_layer){MS_MARK_LINE, MS_BLUE + i,
                                    is_training ? NULL : name_of(study, best[i]), is_training,
                                    .count = study->size_count, .x = rows, .y = errors});
        }
    }
    return ms_plots_add(plots, &chart, "Test error (solid) and training error (dashed)%s.",
                        study->model_count > MS_SERIES_COLOURS ? " of the best models" : "");
}

static ms_status plot_selection_rates(ms_plot_list *plots, const ms_study *study)
{
    MS_SCRATCH(scratch);
    const ms_study_size *size = ms_study_largest(study);
    const size_t column_count = study->criterion_count;
    const char *names[MODELS_PLOTTED], **criteria;
    size_t best[MODELS_PLOTTED], count = 0;
    double *maxima, *fractions;
    ms_digits *texts;
    MS_ALLOC(plots->task, &scratch, criteria, column_count);
    MS_ALLOC(plots->task, &scratch, maxima, study->model_count);
    MS_ALLOC(plots->task, &scratch, fractions, MODELS_PLOTTED * column_count);
    MS_ALLOC(plots->task, &scratch, texts, MODELS_PLOTTED * column_count);
    for (size_t m = 0; m < study->model_count; m++) {
        maxima[m] = NAN;
        for (size_t c = 0; c < column_count; c++)
            if (size->models[m].picked[c] > 0)
                maxima[m] = fmax(maxima[m], size->models[m].picked[c]);
    }
    size_t picked = ms_pick_largest(study->model_count, maxima, MODELS_PLOTTED, best);
    for (size_t m = 0; m < study->model_count; m++) {
        bool wanted = false;
        for (size_t i = 0; i < picked; i++)
            wanted |= best[i] == m;
        for (size_t c = 0; wanted && c < column_count; c++) {
            double fraction = fractions[count * column_count + c] = size->models[m].picked[c];
            criteria[c] = study->criteria[c]->name;
            if (fraction > 0)
                texts[count * column_count + c] =
                    ms_rounded(100 * fraction, fraction < 0.1 ? 1 : 2);
        }
        if (wanted)
            names[count++] = name_of(study, m);
    }
    if (count == 0)
        return MODSEL_OK;
    ms_chart chart = {"picks", "What each criterion picks",
                      .x = {"criterion", .name_count = column_count, .names = criteria},
                      .y = {.name_count = count, .names = names}};
    ms_chart_add(&chart, (ms_layer){MS_MARK_CELLS, MS_BLUE, .count = count * column_count,
                                    .high = fractions, .texts = texts});
    return ms_plots_add(plots, &chart, "Per cent of the %zu repeats, with %zu training rows.",
                        study->repeats, size->rows);
}

static ms_status plot_criteria(ms_plot_list *plots, const ms_study *study)
{
    error_rows rows = {0};
    for (size_t c = 0; c < study->criterion_count; c++)
        add_error(&rows, study->criteria[c]->name, ms_study_largest(study)->criteria[c].test_error);
    ms_chart chart = {
        "criteria", "Following each criterion",
        .x = {"mean squared test error", .log = ms_spans_decades(rows.count, rows.values, 1)}};
    add_error_rows(&chart, &rows, NULL);
    return ms_plots_add(plots, &chart,
                        "The test error of its pick; bars reach one standard error.");
}

ms_status ms_plot_study(ms_plot_list *plots, const ms_study *study)
{
    MS_SCRATCH(scratch);
    for (size_t first = 0, plotted = 0; first < study->model_count && plotted < MAX_SERIES;) {
        model_series series = find_series(study, first);
        first += series.count < MIN_IN_SERIES ? 1 : series.count;
        if (series.count < MIN_IN_SERIES)
            continue;
        MS_TRY(fill_series(plots->task, study, &scratch, &series));
        MS_TRY(plot_series(plots, study, &series));
        plotted++;
    }
    double *negated_errors;
    size_t best[MODELS_PLOTTED];
    MS_ALLOC(plots->task, &scratch, negated_errors, study->model_count);
    for (size_t m = 0; m < study->model_count; m++)
        negated_errors[m] = -ms_study_largest(study)->models[m].figures[MS_FIGURE_TEST_ERROR].value;
    size_t count = ms_pick_largest(study->model_count, negated_errors, MODELS_PLOTTED, best);
    if (count == 0)
        return MODSEL_OK;
    MS_TRY(plot_errors(plots, study, count, best));
    if (study->size_count > 1)
        MS_TRY(plot_learning(plots, study, count, best));
    if (study->model_count == 1 && !study->candidates[0]->search)
        return MODSEL_OK;
    MS_TRY(plot_selection_rates(plots, study));
    return plot_criteria(plots, study);
}
