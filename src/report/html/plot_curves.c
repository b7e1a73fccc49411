/* A scatter plot of the data with fitted curves, for models of one numeric predictor. */
#include "report/html/plots.h"

#include "likelihood/errors.h"
#include "table/dates.h"

#include <math.h>

/* Values are right-skewed if they span these decades, and their maximum is this many times their
 * geometric mean. They then get a log axis. */
static const double SKEWED_DECADES = 2.5, SKEWED_RATIO = 15;

static const double RUG_SPACING = 0.03; /* in probability; it keeps the classes' marks apart */

enum { CURVE_POINTS = 240, MAX_CURVES = 4 };

/* The columns that a model uses: a numeric one and a factor. Either may be MS_NO_COLUMN. */
typedef struct inputs {
    size_t x;
    size_t group;
} inputs;

typedef struct plotter {
    ms_task *task;
    ms_arena *arena;
    const ms_ranking *ranking;
    ms_chart chart;
    const ms_predictor *chosen;
    /* The prediction grid: evenly spaced values of x, all at one level of the factor. */
    ms_table table;
    ms_data grid;
    double x[CURVE_POINTS];
    double level[CURVE_POINTS];
} plotter;

bool ms_can_plot(const ms_model_result *model)
{
    const ms_predictor *predictor = model->fit.predictor;
    if (!predictor || !model->learner || !ms_fit_usable(&model->fit) ||
        model->learner->held_out_only)
        return false;
    return predictor->kind != MS_PREDICTOR_OUTSIDE || model->learner->is_given;
}

static bool is_known(const ms_likelihood *likelihood)
{
    const ms_errors *errors = likelihood->errors;
    return likelihood->known_variance > 0 &&
           !(errors && (errors->count > 0 || errors->reads_means));
}

ms_status ms_add_error_bars(ms_task *task, const ms_data *data, const ms_predictor *predictor,
                            ms_rows rows, ms_arena *arena, ms_layer *points)
{
    const ms_transform *transform = &predictor->transform;
    const ms_likelihood *known =
        is_known(&predictor->likelihood) ? &predictor->likelihood : &data->likelihood;
    if (!is_known(known) || rows.count > MS_MAX_SINGLE_POINTS)
        return MODSEL_OK;
    double *low, *high;
    MS_ALLOC(task, arena, low, rows.count);
    MS_ALLOC(task, arena, high, rows.count);
    const double *weights = data->weights ? ms_rows_gather(rows, data->weights, high) : NULL;
    MS_TRY(ms_errors_variances(task, known, &(ms_error_rows){data, rows, weights, NULL}, low));
    bool is_transformed = transform->kind != MS_TRANSFORM_PLAIN && !known->propagates_sigma;
    for (size_t i = 0; i < rows.count; i++) {
        double sigma = sqrt(known->known_variance * low[i]), centre = points->y[i];
        if (is_transformed)
            ms_transform_apply(transform, 1, &centre, &centre);
        double ends[2] = {centre - sigma, centre + sigma};
        if (is_transformed)
            ms_transform_invert(transform, 0, 2, ends);
        low[i] = ends[0];
        high[i] = ends[1];
    }
    points->low = low;
    points->high = high;
    return MODSEL_OK;
}

/* Sets `*is_curve` if the model uses at most one numeric column and one factor of few levels, and
 * has no offset, which would differ from row to row. */
static ms_status find_inputs(ms_task *task, const ms_table *table, const ms_model_result *model,
                             inputs *found, bool *is_curve)
{
    *found = (inputs){MS_NO_COLUMN, MS_NO_COLUMN};
    *is_curve = ms_can_plot(model) && model->fit.predictor->kind != MS_PREDICTOR_OUTSIDE &&
                !model->fit.predictor->likelihood.offset;
    if (!*is_curve)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    bool *used, *in_factor;
    MS_ALLOC(task, &scratch, used, table->column_count);
    MS_ALLOC(task, &scratch, in_factor, table->column_count);
    ms_predictor_mark_columns(model->fit.predictor, used);
    const ms_terms *terms = model->learner->terms;
    for (size_t t = 0; terms && t < terms->count; t++)
        for (size_t a = 0; a < terms->items[t].atom_count; a++)
            if (terms->items[t].atoms[a].kind == MS_ATOM_FACTOR)
                ms_expr_mark_columns(terms->items[t].atoms[a].value, in_factor);
    for (size_t j = 0; j < table->column_count; j++) {
        const ms_column *column = &table->columns[j];
        size_t *role = column->levels ? &found->group : &found->x;
        if (!used[j])
            continue;
        *is_curve &= *role == MS_NO_COLUMN &&
                     (column->levels ? column->level_count <= MS_SERIES_COLOURS : !in_factor[j]);
        *role = j;
    }
    return MODSEL_OK;
}

static ms_status make_grid(plotter *self, inputs columns)
{
    const ms_data *data = self->ranking->data;
    const ms_rows rows = self->ranking->request.rows;
    const double *x = data->table->columns[columns.x].values;
    double ends[2] = {INFINITY, -INFINITY}, mean_log = 0;
    for (size_t i = 0; i < rows.count; i++) {
        ends[0] = fmin(ends[0], x[ms_rows_at(rows, i)]);
        ends[1] = fmax(ends[1], x[ms_rows_at(rows, i)]);
        mean_log += log(x[ms_rows_at(rows, i)]) / (double)rows.count;
    }
    const ms_column *along = &data->table->columns[columns.x];
    bool is_skewed = !ms_kind_is_date(along->kind) && along->kind != MS_KIND_TIME &&
                     ms_spans_decades(2, ends, SKEWED_DECADES) &&
                     exp(mean_log) < ends[1] / SKEWED_RATIO;
    self->chart.x = (ms_chart_axis){along->name, .log = is_skewed, .kind = along->kind};
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        double fraction = (double)i / (CURVE_POINTS - 1);
        self->x[i] = is_skewed ? pow(ends[0], 1 - fraction) * pow(ends[1], fraction)
                               : ends[0] * (1 - fraction) + ends[1] * fraction;
    }
    self->table = (ms_table){.row_count = CURVE_POINTS, .column_count = data->table->column_count};
    MS_NEED(self->task,
            self->table.columns = ms_arena_copy(self->arena, data->table->columns,
                                                self->table.column_count, sizeof(ms_column)));
    for (size_t j = 0; j < self->table.column_count; j++)
        self->table.columns[j].values = j == columns.x ? self->x : self->level;
    self->grid = *data;
    self->grid.table = &self->table;
    self->grid.count = CURVE_POINTS;
    self->grid.weights = NULL;
    return MODSEL_OK;
}

/* Adds the rows at one level of the factor, or all rows if there is no factor. */
static ms_status add_points(plotter *self, inputs columns, size_t level, ms_colour colour)
{
    const ms_data *data = self->ranking->data;
    const ms_rows rows = self->ranking->request.rows;
    double *x, *y;
    uint32_t *shown;
    size_t count = 0;
    MS_ALLOC(self->task, self->arena, shown, rows.count);
    MS_ALLOC(self->task, self->arena, x, rows.count);
    MS_ALLOC(self->task, self->arena, y, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = ms_rows_at(rows, i);
        if (columns.group != MS_NO_COLUMN &&
            data->table->columns[columns.group].values[row] != (double)level)
            continue;
        x[count] = data->table->columns[columns.x].values[row];
        y[count] = data->y[row];
        shown[count++] = (uint32_t)row;
    }
    ms_layer points = {MS_MARK_POINTS, colour, .count = count, .x = x, .y = y};
    MS_TRY(ms_add_error_bars(self->task, data, self->chosen, (ms_rows){shown, 0, count},
                             self->arena, &points));
    ms_chart_add(&self->chart, points);
    return MODSEL_OK;
}

/* `line` gives the colour, dashes and label. */
static ms_status add_curve(plotter *self, const ms_predictor *predictor, ms_layer line,
                           bool with_band)
{
    const ms_rows rows = ms_rows_all(CURVE_POINTS);
    double *y, *low, *high;
    MS_ALLOC(self->task, self->arena, y, rows.count);
    MS_TRY(ms_predict(self->task, predictor, &self->grid, rows, y));
    line.mark = MS_MARK_LINE;
    line.is_overlay = true;
    line.count = rows.count;
    line.x = self->x;
    line.y = y;
    if (with_band) {
        MS_ALLOC(self->task, self->arena, low, rows.count);
        MS_ALLOC(self->task, self->arena, high, rows.count);
        MS_TRY(ms_predict_interval(self->task, predictor, &self->grid, rows, MS_INTERVAL_MEAN,
                                   self->ranking->options->level, low, high));
        ms_chart_add(&self->chart,
                     (ms_layer){MS_MARK_BAND, line.colour, .is_overlay = true, .count = rows.count,
                                .x = self->x, .low = low, .high = high});
    }
    ms_chart_add(&self->chart, line);
    return MODSEL_OK;
}

static ms_status add_other_curves(plotter *self, const ms_shown *shown, size_t x)
{
    int count = 1;
    for (size_t i = 0; i < shown->count && i < MS_ROWS_SHOWN && count < MAX_CURVES; i++) {
        ms_shown_row other = shown->items[i];
        inputs columns;
        bool is_curve;
        MS_TRY(
            find_inputs(self->task, self->ranking->data->table, other.model, &columns, &is_curve));
        if (other.row == shown->chosen.row || other.row->same_as || !is_curve ||
            columns.group != MS_NO_COLUMN || (columns.x != x && columns.x != MS_NO_COLUMN))
            continue;
        ms_layer line = {.colour = MS_BLUE + count, .label = other.row->name, .dashes = count};
        MS_TRY(add_curve(self, other.model->fit.predictor, line, false));
        count++;
    }
    return MODSEL_OK;
}

static ms_status add_levels(plotter *self, inputs columns, const ms_predictor *predictor,
                            bool with_band)
{
    const ms_column *group = &self->table.columns[columns.group];
    for (size_t level = 0; level < group->level_count; level++) {
        ms_layer line = {.colour = MS_BLUE + level};
        MS_NEED(self->task, line.label = ms_arena_printf(self->arena, "%s = %s", group->name,
                                                         group->levels[level]));
        for (size_t i = 0; i < CURVE_POINTS; i++)
            self->level[i] = (double)level;
        MS_TRY(add_points(self, columns, level, line.colour));
        MS_TRY(add_curve(self, predictor, line, with_band));
    }
    return MODSEL_OK;
}

/* Draws each class's probability, and marks the rows of each class below the curves. */
static ms_status plot_classes(ms_plot_list *plots, plotter *self, size_t x,
                              const ms_predictor *predictor)
{
    const ms_data *data = self->ranking->data;
    const ms_rows rows = self->ranking->request.rows;
    ms_matrix probabilities;
    MS_TRY(ms_predict_classes(self->task, predictor, &self->grid, ms_rows_all(CURVE_POINTS),
                              self->arena, &probabilities));
    self->chart.y.label = "probability";
    for (size_t k = 0; k < predictor->class_count; k++) {
        double *at, *heights;
        size_t count = 0;
        MS_ALLOC(self->task, self->arena, at, rows.count);
        MS_ALLOC(self->task, self->arena, heights, rows.count);
        for (size_t i = 0; i < rows.count; i++)
            if (data->y[ms_rows_at(rows, i)] == (double)k) {
                at[count] = data->table->columns[x].values[ms_rows_at(rows, i)];
                heights[count++] = -RUG_SPACING * (double)(k + 1);
            }
        ms_chart_add(&self->chart, (ms_layer){MS_MARK_POINTS, MS_BLUE + k, .count = count, .x = at,
                                              .y = heights});
        ms_chart_add(&self->chart, (ms_layer){MS_MARK_LINE, MS_BLUE + k,
                                              data->table->columns[data->response].levels[k],
                                              .count = CURVE_POINTS, .x = self->x,
                                              .y = ms_matrix_column(probabilities, k)});
    }
    return ms_plots_add(plots, &self->chart,
                        "The probability of each class. The marks below 0 are its rows.");
}

ms_status ms_plot_curves(ms_plot_list *plots, const ms_ranking *ranking, const ms_shown *shown)
{
    const ms_shown_row chosen = shown->chosen;
    MS_SCRATCH(scratch);
    inputs columns;
    bool is_curve;
    MS_TRY(find_inputs(plots->task, ranking->data->table, chosen.model, &columns, &is_curve));
    if (!is_curve || columns.x == MS_NO_COLUMN || ranking->data->offset)
        return MODSEL_OK;
    plotter self = {plots->task, &scratch, ranking,
                    .chart = {"fit", "Data and fit", .y.label = ms_response_name(ranking->data)}};
    MS_TRY(make_grid(&self, columns));
    const ms_predictor *predictor = chosen.model->fit.predictor;
    if (predictor->class_count > 0)
        return columns.group == MS_NO_COLUMN && predictor->class_count <= MS_SERIES_COLOURS
                   ? plot_classes(plots, &self, columns.x, predictor)
                   : MODSEL_OK;
    self.chosen = predictor;
    bool with_band = ms_predictor_has_interval(predictor, ranking->data, MS_INTERVAL_MEAN);
    if (columns.group != MS_NO_COLUMN) {
        MS_TRY(add_levels(&self, columns, predictor, with_band));
    } else {
        bool is_dense = ranking->request.rows.count > MS_MAX_SPARSE_POINTS;
        MS_TRY(add_points(&self, columns, 0, is_dense ? MS_GREY : MS_FOREGROUND));
        MS_TRY(add_curve(&self, predictor, (ms_layer){.colour = MS_BLUE, .label = chosen.row->name},
                         with_band));
        MS_TRY(add_other_curves(&self, shown, columns.x));
    }
    const char *bars = ms_error_bar_caption(&self.chart.layers[0]);
    if (!with_band)
        return ms_plots_add(plots, &self.chart, "The chosen model is the solid line.%s", bars);
    return ms_plots_add(plots, &self.chart,
                        "The chosen model (solid), with its %g%% confidence band.%s",
                        100 * ranking->options->level, bars);
}
