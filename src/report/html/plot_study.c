/* Plots of a simulation study: bias and variance, learning curves and selection frequencies. */
#include "base/number.h"
#include "report/html/plots.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A training error below this fraction of the first model's counts as interpolation. */
static const double INTERPOLATION_TOLERANCE = 1e-9;

enum { MIN_IN_SERIES = 4, MAX_SERIES = 3, MODELS_PLOTTED = 16 };

/* Errors this far below the least test error, such as those of an exact fit, fall off a chart. */
static const double RELATIVE_FLOOR = 1e-3;

/* Models in a row whose names differ only in one number: poly(x, 1), poly(x, 2), and so on. */
typedef struct series {
    size_t first;
    size_t count;
    size_t prefix; /* the lengths of what their names share */
    size_t suffix;
    double *x;
    double *figures[MS_FIGURE_COUNT];
    ms_chart_axis axis;
    double floor;
} series;

static const char *name_of(const ms_study *study, size_t model)
{
    return study->candidates[model]->statement.name;
}

static bool is_numeric(char character)
{
    return character && strchr("0123456789.", character);
}

/* The number in a name that has the series's prefix and suffix; else NaN. */
static double number_in(const ms_study *study, const series *run, size_t model)
{
    const char *name = name_of(study, model), *first = name_of(study, run->first);
    size_t length = strlen(name);
    double value;
    if (length <= run->prefix + run->suffix || strncmp(name, first, run->prefix) != 0 ||
        strcmp(name + length - run->suffix, first + strlen(first) - run->suffix) != 0)
        return NAN;
    const char *end = name + length - run->suffix;
    return ms_number_scan(name + run->prefix, end, '.', &value) == end ? value : NAN;
}

static series find_series(const ms_study *study, size_t first)
{
    series run = {.first = first, .count = 1};
    if (first + 1 == study->model_count)
        return run;
    const char *name = name_of(study, first), *next = name_of(study, first + 1);
    while (name[run.prefix] && name[run.prefix] == next[run.prefix])
        run.prefix++;
    while (run.prefix > 0 && is_numeric(name[run.prefix - 1]))
        run.prefix--;
    run.suffix = strlen(name + run.prefix + strspn(name + run.prefix, "0123456789.e-"));
    double last = number_in(study, &run, first);
    double direction = number_in(study, &run, first + 1) - last;
    for (; first + run.count < study->model_count; run.count++) {
        double number = number_in(study, &run, first + run.count);
        if (!((number - last) * direction > 0))
            break;
        last = number;
    }
    return run;
}

static ms_status fill_series(ms_task *task, const ms_study *study, ms_arena *arena, series *run)
{
    const ms_studied_model *models = ms_study_largest(study)->models + run->first;
    const char *name = name_of(study, run->first);
    MS_ALLOC(task, arena, run->x, run->count);
    for (ms_figure f = 0; f < MS_FIGURE_COUNT; f++)
        MS_ALLOC(task, arena, run->figures[f], run->count);
    run->axis.whole = true;
    run->floor = INFINITY;
    for (size_t i = 0; i < run->count; i++) {
        run->x[i] = number_in(study, run, run->first + i);
        run->axis.whole &= run->x[i] == floor(run->x[i]);
        for (ms_figure f = 0; f < MS_FIGURE_COUNT; f++)
            run->figures[f][i] = models[i].figures[f].value;
        run->floor = fmin(run->floor, RELATIVE_FLOOR * run->figures[MS_FIGURE_TEST_ERROR][i]);
    }
    run->axis.log = ms_spans_decades(run->count, run->x, 1.45);
    MS_NEED(task, run->axis.label = ms_arena_printf(arena, "k in %.*sk%s", (int)run->prefix, name,
                                                    name + strlen(name) - run->suffix));
    return MODSEL_OK;
}

static void add_statistic(ms_chart *chart, const series *run, ms_figure figure, const char *label)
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
    for (size_t i = 0; i < run->count; i++)
        exists |= run->figures[figure][i] > 0;
    if (exists)
        ms_chart_add(chart,
                     (ms_layer){MS_MARK_LINE, STYLES[figure].colour, label, STYLES[figure].dashes,
                                .count = run->count, .x = run->x, .y = run->figures[figure]});
}

static const char *bias_label(const ms_study *study)
{
    return study->generator->design == MS_DESIGN_BOOTSTRAP ? "bias² + noise" : "bias²";
}

/* The first k whose fits pass through all their training rows; NaN for none. */
static double find_interpolation_threshold(const series *run)
{
    for (size_t i = 1; i < run->count; i++) {
        const double *train = run->figures[MS_FIGURE_TRAIN_ERROR];
        if (train[i] < INTERPOLATION_TOLERANCE * train[0])
            return run->x[i];
    }
    return NAN;
}

static ms_status plot_series(ms_plot_list *plots, const ms_study *study, const series *run)
{
    size_t rows = ms_study_largest(study)->rows;
    const ms_chart_axis errors = {"mean squared error", .log = true, .floor = run->floor};
    ms_chart chart = {"bias-variance", "Bias and variance", run->axis, .y = errors};
    add_statistic(&chart, run, MS_FIGURE_NOISE, "noise");
    add_statistic(&chart, run, MS_FIGURE_BIAS2, bias_label(study));
    add_statistic(&chart, run, MS_FIGURE_VARIANCE, "variance");
    add_statistic(&chart, run, MS_FIGURE_TEST_ERROR, "test error");
    MS_TRY(ms_plots_add(plots, &chart, "With %zu training rows. A part near 0 falls off the chart.",
                        rows));

    double threshold = find_interpolation_threshold(run);
    bool descends = threshold < run->x[run->count - 1];
    chart =
        (ms_chart){descends ? "double-descent" : "train-test",
                   descends ? "Double descent" : "Training and test error", run->axis, .y = errors};
    add_statistic(&chart, run, MS_FIGURE_TRAIN_ERROR, "training");
    add_statistic(&chart, run, MS_FIGURE_TEST_ERROR, "mean test");
    add_statistic(&chart, run, MS_FIGURE_MEDIAN_TEST_ERROR, "median test");
    if (descends)
        ms_chart_add(&chart,
                     (ms_layer){MS_MARK_VERTICAL, MS_FOREGROUND, .dashes = 2, .at = threshold});
    MS_TRY(ms_plots_add(plots, &chart, "%s",
                        descends ? "From the dotted line on, fits pass through every training row."
                                 : "The gap between them is how far a fit flatters itself."));

    chart = (ms_chart){
        "df", "Degrees of freedom", run->axis,
        .y = {"degrees of freedom",
              .log = ms_spans_decades(run->count, run->figures[MS_FIGURE_PREDICTIVE_DF], 1.5)}};
    add_statistic(&chart, run, MS_FIGURE_DF, "df");
    add_statistic(&chart, run, MS_FIGURE_PREDICTIVE_DF, "predictive df");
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
        for (int trains = 0; trains < 2; trains++) {
            ms_figure figure = trains ? MS_FIGURE_TRAIN_ERROR : MS_FIGURE_TEST_ERROR;
            double *errors;
            MS_ALLOC(plots->task, &scratch, errors, study->size_count);
            for (size_t s = 0; s < study->size_count; s++) {
                rows[s] = (double)study->sizes[s].rows;
                errors[s] = study->sizes[s].models[best[i]].figures[figure].value;
            }
            ms_chart_add(&chart, (ms_layer){MS_MARK_LINE, MS_BLUE + i,
                                            trains ? NULL : name_of(study, best[i]), trains,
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
    const size_t across = study->criterion_count;
    const char *names[MODELS_PLOTTED], **criteria;
    size_t best[MODELS_PLOTTED], count = 0;
    double *maxima, *fractions;
    ms_digits *texts;
    MS_ALLOC(plots->task, &scratch, criteria, across);
    MS_ALLOC(plots->task, &scratch, maxima, study->model_count);
    MS_ALLOC(plots->task, &scratch, fractions, MODELS_PLOTTED * across);
    MS_ALLOC(plots->task, &scratch, texts, MODELS_PLOTTED * across);
    for (size_t m = 0; m < study->model_count; m++) {
        maxima[m] = NAN;
        for (size_t c = 0; c < across; c++)
            if (size->models[m].picked[c] > 0)
                maxima[m] = fmax(maxima[m], size->models[m].picked[c]);
    }
    size_t picked = ms_pick_largest(study->model_count, maxima, MODELS_PLOTTED, best);
    for (size_t m = 0; m < study->model_count; m++) {
        bool wanted = false;
        for (size_t i = 0; i < picked; i++)
            wanted |= best[i] == m;
        for (size_t c = 0; wanted && c < across; c++) {
            double fraction = fractions[count * across + c] = size->models[m].picked[c];
            criteria[c] = study->criteria[c]->name;
            if (fraction > 0)
                texts[count * across + c] = ms_rounded(100 * fraction, fraction < 0.1 ? 1 : 2);
        }
        if (wanted)
            names[count++] = name_of(study, m);
    }
    if (count == 0)
        return MODSEL_OK;
    ms_chart chart = {"picks", "What each criterion picks",
                      .x = {"criterion", .name_count = across, .names = criteria},
                      .y = {.name_count = count, .names = names}};
    ms_chart_add(&chart, (ms_layer){MS_MARK_CELLS, MS_BLUE, .count = count * across,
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
        series run = find_series(study, first);
        first += run.count < MIN_IN_SERIES ? 1 : run.count;
        if (run.count < MIN_IN_SERIES)
            continue;
        MS_TRY(fill_series(plots->task, study, &scratch, &run));
        MS_TRY(plot_series(plots, study, &run));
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
