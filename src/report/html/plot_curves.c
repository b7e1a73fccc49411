/* A scatter plot of the data with fitted curves, for models of one numeric predictor. */
#include "report/html/plots.h"

#include "expr/derived.h"
#include "likelihood/errors.h"
#include "table/dates.h"

#include <math.h>
#include <string.h>

/* Values get a log axis if they span these decades, and their maximum is this many times their
 * geometric mean. A dilution series of two decades passes for x. A response needs more, since one
 * that levels off near 0 spans decades by its noise alone. */
typedef struct skew {
    double decades;
    double ratio;
} skew;
static const skew SKEWED_X = {1.95, 8}, SKEWED_Y = {2.5, 15};

/* On a log axis, 0 stands this fraction of the data's span to their left, and its fitted value is a
 * line that reaches this fraction to each side. */
static const double ZERO_OFFSET = 0.16, ZERO_REACH = 0.03;
enum { ZERO_POINTS = 3 }; /* the ends of that line, and a gap */

static const double RUG_SPACING = 0.03; /* in probability; it keeps the classes' marks apart */

enum { CURVE_POINTS = 240, MAX_CURVES = 4 };
enum { MAX_GROUPS = MS_MAX_LAYERS / 3 }; /* each has points, a band and a curve */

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
    double drawn_x[CURVE_POINTS]; /* differs only for 0 on a log axis */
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

/* Sets `*is_curve` if the model uses at most one numeric column and one factor, and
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
    bool *direct, *used, *in_factor;
    MS_ALLOC(task, &scratch, direct, table->column_count);
    MS_ALLOC(task, &scratch, in_factor, table->column_count);
    ms_predictor_mark_columns(model->fit.predictor, direct);
    MS_NEED(task, used = ms_arena_copy(&scratch, direct, table->column_count, sizeof *used));
    ms_derived_mark_sources(table, used);
    const ms_terms *terms = model->learner->terms;
    for (size_t t = 0; terms && t < terms->count; t++)
        for (size_t a = 0; a < terms->items[t].atom_count; a++)
            if (terms->items[t].atoms[a].kind == MS_ATOM_FACTOR)
                ms_expr_mark_columns(terms->items[t].atoms[a].value, in_factor);
    const ms_predictor *predictor = model->fit.predictor;
    for (size_t f = 0; predictor->grouped.count > 0 && f < predictor->basis.factor_count; f++)
        ms_expr_mark_columns(predictor->basis.factors[f].value, in_factor);
    size_t count = 0;
    for (size_t j = 0; j < table->column_count; j++) {
        used[j] &= !table->columns[j].derivation;
        count += used[j];
    }
    for (size_t j = 0; j < table->column_count; j++) {
        const ms_column *column = &table->columns[j];
        const bool is_factor = column->levels || in_factor[j] ||
                               (count > 1 && (!direct[j] || column->kind == MS_KIND_BOOLEAN));
        size_t *role = is_factor ? &found->group : &found->x;
        if (!used[j])
            continue;
        *is_curve &= *role == MS_NO_COLUMN;
        *role = j;
    }
    return MODSEL_OK;
}

typedef struct extent {
    double ends[2];
    double positive[2];    /* the ends of the values above 0 */
    double geometric_mean; /* of those */
} extent;

static extent extent_of(const double *values, ms_rows rows)
{
    extent found = {{INFINITY, -INFINITY}, {INFINITY, -INFINITY}, NAN};
    double log_sum = 0, count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const double value = values[ms_rows_at(rows, i)];
        found.ends[0] = fmin(found.ends[0], value);
        found.ends[1] = found.positive[1] = fmax(found.ends[1], value);
        if (value > 0) {
            found.positive[0] = fmin(found.positive[0], value);
            log_sum += log(value);
            count++;
        }
    }
    found.geometric_mean = exp(log_sum / count);
    return found;
}

static bool is_skewed(const extent *values, skew least)
{
    return values->ends[0] >= 0 && ms_spans_decades(2, values->positive, least.decades) &&
           values->geometric_mean < values->ends[1] / least.ratio;
}

static void space_grid(plotter *self, const ms_column *along)
{
    const extent x = extent_of(along->values, self->ranking->request.rows);
    const bool is_log =
        !ms_kind_is_date(along->kind) && along->kind != MS_KIND_TIME && is_skewed(&x, SKEWED_X);
    ms_chart_axis *axis = &self->chart.x;
    *axis = (ms_chart_axis){along->name, .log = is_log, .kind = along->kind};
    const size_t first = is_log && x.ends[0] == 0 ? ZERO_POINTS : 0;
    for (size_t i = first; i < CURVE_POINTS; i++) {
        double fraction = (double)(i - first) / (double)(CURVE_POINTS - 1 - first);
        self->x[i] = self->drawn_x[i] =
            is_log ? pow(x.positive[0], 1 - fraction) * pow(x.ends[1], fraction)
                   : x.ends[0] * (1 - fraction) + x.ends[1] * fraction;
    }
    if (first == 0)
        return;
    const double span = log(x.ends[1]) - log(x.positive[0]);
    axis->zero_at = x.positive[0] * exp(-ZERO_OFFSET * span);
    axis->break_at = x.positive[0] * exp(-ZERO_OFFSET * span / 2);
    self->drawn_x[0] = axis->zero_at * exp(-ZERO_REACH * span);
    self->drawn_x[1] = axis->zero_at * exp(ZERO_REACH * span);
    self->drawn_x[2] = NAN;
}

/* Gives a response that spans decades a log axis, unless that would lose an error bar. */
static ms_status scale_response(plotter *self)
{
    const extent y = extent_of(self->ranking->data->y, self->ranking->request.rows);
    ms_chart *chart = &self->chart;
    ms_layer *const end = chart->layers + chart->layer_count;
    chart->y.log = y.ends[0] > 0 && is_skewed(&y, SKEWED_Y);
    for (const ms_layer *layer = chart->layers; layer < end; layer++)
        for (size_t i = 0; layer->mark == MS_MARK_POINTS && layer->low && i < layer->count; i++)
            chart->y.log &= layer->low[i] > 0;
    /* A band that reaches 0 runs off the bottom of the chart. */
    for (ms_layer *layer = chart->layers; chart->y.log && layer < end; layer++) {
        if (layer->mark != MS_MARK_BAND)
            continue;
        double *low;
        MS_ALLOC(self->task, self->arena, low, layer->count);
        for (size_t i = 0; i < layer->count; i++)
            low[i] = layer->low[i] <= 0 ? DBL_MIN : layer->low[i];
        layer->low = low;
    }
    return MODSEL_OK;
}

/* Puts the whole grid at one value of the factor, and computes the derived columns there. */
static ms_status move_grid(plotter *self, double level)
{
    for (size_t i = 0; i < CURVE_POINTS; i++)
        self->level[i] = level;
    for (size_t j = 0; j < self->table.column_count; j++) {
        ms_column *column = &self->table.columns[j];
        if (column->derivation && !column->error)
            MS_TRY(ms_derived_compute(self->task, &self->table, self->arena, column));
    }
    return MODSEL_OK;
}

static ms_status make_grid(plotter *self, inputs columns)
{
    const ms_data *data = self->ranking->data;
    ms_column along = data->table->columns[columns.x];
    MS_TRY(ms_column_make_dense(self->task, data->table->row_count, self->arena, &along));
    space_grid(self, &along);
    self->table = (ms_table){.row_count = CURVE_POINTS, .column_count = data->table->column_count};
    MS_NEED(self->task,
            self->table.columns = ms_arena_copy(self->arena, data->table->columns,
                                                self->table.column_count, sizeof(ms_column)));
    for (size_t j = 0; j < self->table.column_count; j++) {
        self->table.columns[j].values = j == columns.x ? self->x : self->level;
        self->table.columns[j].sparse = NULL;
    }
    self->grid = *data;
    self->grid.table = &self->table;
    self->grid.count = CURVE_POINTS;
    self->grid.weights = NULL;
    return move_grid(self, 0);
}

/* Adds the rows at one level of the factor, or all rows if there is no factor. */
static ms_status add_points(plotter *self, inputs columns, double level, ms_colour colour,
                            const char *label)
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
            ms_column_at(&data->table->columns[columns.group], row) != level)
            continue;
        x[count] = ms_column_at(&data->table->columns[columns.x], row);
        y[count] = data->y[row];
        shown[count++] = (uint32_t)row;
    }
    ms_layer points = {MS_MARK_POINTS, colour, label, .count = count, .x = x, .y = y};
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
    line.x = self->drawn_x;
    line.y = y;
    if (with_band) {
        MS_ALLOC(self->task, self->arena, low, rows.count);
        MS_ALLOC(self->task, self->arena, high, rows.count);
        MS_TRY(ms_predict_interval(self->task, predictor, &self->grid, rows, MS_INTERVAL_MEAN,
                                   self->ranking->options->level, low, high));
        ms_chart_add(&self->chart,
                     (ms_layer){MS_MARK_BAND, line.colour, .is_overlay = true, .count = rows.count,
                                .x = self->drawn_x, .low = low, .high = high});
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

/* Lists the factor's values in the fitted rows, in order. Returns 0 if they are too many. */
static size_t find_levels(const ms_column *group, ms_rows rows, double levels[MAX_GROUPS])
{
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const double value = ms_column_at(group, ms_rows_at(rows, i));
        size_t at = 0;
        while (at < count && levels[at] < value)
            at++;
        if (at < count && levels[at] == value)
            continue;
        if (count == MAX_GROUPS)
            return 0;
        memmove(levels + at + 1, levels + at, (count++ - at) * sizeof *levels);
        levels[at] = value;
    }
    return count;
}

static const char *level_label(plotter *self, const ms_column *group, double level)
{
    char digits[MS_DATE_SIZE];
    return ms_arena_printf(self->arena, "%s = %s", group->name,
                           ms_level_text(group, level, digits));
}

/* Adds the points under a single curve. Where `vary` chose that curve for all groups, each group
 * keeps its colour, so that the reader can judge the choice. */
static ms_status add_pooled_points(plotter *self, inputs columns, const ms_model_result *model,
                                   bool *is_coloured)
{
    const ms_rows rows = self->ranking->request.rows;
    const ms_column *all = self->ranking->data->table->columns;
    const size_t group = model->differences ? model->differences->varied->group : MS_NO_COLUMN;
    double levels[MAX_GROUPS];
    const size_t count = group == MS_NO_COLUMN ? 0 : find_levels(&all[group], rows, levels);
    *is_coloured = count > 0 && count <= MS_SERIES_COLOURS;
    if (!*is_coloured)
        return add_points(self, columns, 0,
                          rows.count > MS_MAX_SPARSE_POINTS ? MS_GREY : MS_FOREGROUND, NULL);
    for (size_t i = 0; i < count; i++) {
        const char *label;
        MS_NEED(self->task, label = level_label(self, &all[group], levels[i]));
        MS_TRY(add_points(self, (inputs){columns.x, group}, levels[i], MS_BLUE + i, label));
    }
    return MODSEL_OK;
}

/* Once the colours run out they repeat, with another pattern of dashes. */
static ms_status add_levels(plotter *self, inputs columns, const ms_predictor *predictor,
                            bool with_band)
{
    const ms_column *group = &self->ranking->data->table->columns[columns.group];
    double levels[MAX_GROUPS];
    const size_t count = find_levels(group, self->ranking->request.rows, levels);
    for (size_t i = 0; i < count; i++) {
        ms_layer line = {.colour = MS_BLUE + i % MS_SERIES_COLOURS,
                         .dashes = (int)(i / MS_SERIES_COLOURS)};
        MS_NEED(self->task, line.label = level_label(self, group, levels[i]));
        MS_TRY(move_grid(self, levels[i]));
        MS_TRY(add_points(self, columns, levels[i], line.colour, NULL));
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
                at[count] = ms_column_at(&data->table->columns[x], ms_rows_at(rows, i));
                heights[count++] = -RUG_SPACING * (double)(k + 1);
            }
        ms_chart_add(&self->chart, (ms_layer){MS_MARK_POINTS, MS_BLUE + k, .count = count, .x = at,
                                              .y = heights});
        ms_chart_add(&self->chart, (ms_layer){MS_MARK_LINE, MS_BLUE + k,
                                              data->table->columns[data->response].levels[k],
                                              .count = CURVE_POINTS, .x = self->drawn_x,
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
        bool is_coloured;
        MS_TRY(add_pooled_points(&self, columns, chosen.model, &is_coloured));
        ms_layer line = {.colour = is_coloured ? MS_FOREGROUND : MS_BLUE,
                         .label = chosen.row->name};
        MS_TRY(add_curve(&self, predictor, line, with_band));
        MS_TRY(add_other_curves(&self, shown, columns.x));
    }
    MS_TRY(scale_response(&self));
    const char *bars = ms_error_bar_caption(&self.chart.layers[0]);
    if (columns.group != MS_NO_COLUMN && with_band)
        return ms_plots_add(plots, &self.chart,
                            "The chosen model in each group, with its %g%% confidence band.%s",
                            100 * ranking->options->level, bars);
    if (columns.group != MS_NO_COLUMN)
        return ms_plots_add(plots, &self.chart, "The chosen model in each group.%s", bars);
    if (!with_band)
        return ms_plots_add(plots, &self.chart, "The chosen model is the solid line.%s", bars);
    return ms_plots_add(plots, &self.chart,
                        "The chosen model (solid), with its %g%% confidence band.%s",
                        100 * ranking->options->level, bars);
}
