/* Each smooth term of the selected model, with a pointwise band, and partial residuals or a rug. */
#include "report/html/plots.h"

#include "numeric/distributions.h"
#include "numeric/sort.h"
#include "numeric/summary.h"

#include <math.h>
#include <stdio.h>

enum { CURVE_POINTS = 200, MAX_RUG_MARKS = 200, MAX_SMOOTHS = 24 /* keeps the file small */ };
static const double RUG_HEIGHT = 0.04; /* of the range of the curve and its band */

/* The adjacent columns of a term that is a spline in one variable. */
typedef struct smooth {
    const ms_predictor *predictor;
    size_t first;
    size_t count;
    ms_expr value;
    double *means; /* of the columns on the training rows, about which the curve is centred */
} smooth;

/* A term that also occurs in an interaction has no curve of its own. */
static bool stands_alone(const ms_basis *basis, const smooth *term)
{
    for (size_t j = 0; j < basis->count; j++) {
        const ms_basis_column *column = &basis->columns[j];
        for (size_t p = 0; column->piece_count > 1 && p < column->piece_count; p++)
            if (column->pieces[p].kind == MS_PIECE_SPLINE &&
                ms_expr_equal(column->pieces[p].value, term->value))
                return false;
    }
    return true;
}

/* Sets `count` for the term at `first`, and returns whether it is to be drawn. */
static bool find_smooth(const ms_basis *basis, smooth *term)
{
    const ms_basis_column *columns = basis->columns + term->first;
    bool has_spline = false;
    for (; term->first + term->count < basis->count && columns[term->count].term == columns->term;
         term->count++) {
        const ms_basis_column *own = &columns[term->count];
        has_spline |= own->piece_count == 1 && own->pieces->kind == MS_PIECE_SPLINE;
    }
    if (has_spline)
        term->value = columns->pieces->value;
    return has_spline && stands_alone(basis, term);
}

/* Evaluates the term's columns at values of its variable. */
static ms_status columns_at(ms_task *task, const smooth *term, size_t count, double *x,
                            ms_arena *arena, ms_matrix *design)
{
    const ms_node variable = {.op = MS_OP_VARIABLE};
    ms_column values = {.values = x};
    const ms_table table = {.row_count = count, .column_count = 1, .columns = &values};
    ms_basis_column *columns;
    ms_piece *pieces;
    MS_ALLOC(task, arena, columns, term->count);
    MS_ALLOC(task, arena, pieces, term->count);
    for (size_t j = 0; j < term->count; j++) {
        pieces[j] = *term->predictor->basis.columns[term->first + j].pieces;
        pieces[j].value = (ms_expr){&variable, 1};
        columns[j] = (ms_basis_column){.piece_count = 1, .pieces = &pieces[j]};
    }
    MS_TRY(ms_matrix_new(task, arena, count, term->count, design));
    const ms_basis basis = {.count = term->count, .columns = columns};
    return ms_basis_fill(task, &basis, 0, &table, ms_rows_all(count), *design);
}

/* Combines one row of the centred columns. */
static double combine(const smooth *term, ms_matrix design, size_t row, const double *coefficients)
{
    double sum = 0;
    for (size_t j = 0; j < term->count; j++)
        sum += (ms_matrix_column(design, j)[row] - term->means[j]) * coefficients[term->first + j];
    return sum;
}

static ms_status add_rug(ms_task *task, size_t count, double *x, ms_range heights, ms_arena *arena,
                         ms_chart *chart)
{
    const size_t marks = ms_min_size(count, MAX_RUG_MARKS);
    const double height =
        RUG_HEIGHT * (heights.high > heights.low ? heights.high - heights.low : 1);
    double *at, *y;
    MS_ALLOC(task, arena, at, 3 * marks);
    MS_ALLOC(task, arena, y, 3 * marks);
    ms_sort_doubles(count, x);
    for (size_t i = 0; i < 3 * marks; i++) {
        at[i] = x[marks > 1 ? i / 3 * (count - 1) / (marks - 1) : 0];
        y[i] = i % 3 == 2 ? NAN : heights.low - (double)(1 + i % 3) * height;
    }
    ms_chart_add(chart, (ms_layer){MS_MARK_LINE, MS_GREY, .count = 3 * marks, .x = at, .y = y});
    return MODSEL_OK;
}

/* `residuals` is NULL for a rug. */
static ms_status plot_smooth(ms_plot_list *plots, const ms_ranking *ranking, const ms_term *written,
                             smooth *term, const double *residuals)
{
    MS_SCRATCH(scratch);
    ms_task *task = plots->task;
    const ms_predictor *predictor = term->predictor;
    const ms_rows rows = ranking->request.rows;
    double *x, *partial, at[CURVE_POINTS], y[CURVE_POINTS], low[CURVE_POINTS], high[CURVE_POINTS];
    const double *values;
    ms_matrix training, grid;
    MS_ALLOC(task, &scratch, x, rows.count);
    MS_ALLOC(task, &scratch, partial, rows.count);
    MS_ALLOC(task, &scratch, term->means, term->count);
    MS_TRY(ms_basis_values(task, term->value, ranking->data->table, rows, x, &values));
    for (size_t i = 0; i < rows.count; i++)
        x[i] = values[i];
    MS_TRY(columns_at(task, term, rows.count, x, &scratch, &training));
    for (size_t j = 0; j < term->count; j++)
        term->means[j] = ms_weighted_mean(rows.count, ms_matrix_column(training, j), NULL);

    const ms_range range = ms_range_of(rows.count, x);
    for (size_t i = 0; i < CURVE_POINTS; i++)
        at[i] = range.low + (range.high - range.low) * (double)i / (CURVE_POINTS - 1);
    MS_TRY(columns_at(task, term, CURVE_POINTS, at, &scratch, &grid));
    const double level = ranking->options->level;
    const bool has_band = ms_predictor_has_interval(predictor, ranking->data, MS_INTERVAL_MEAN);
    const double quantile = has_band ? ms_student_quantile((1 + level) / 2, predictor->dof) : 0;
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        double se = 0;
        for (size_t c = 0; has_band && c < predictor->root.columns; c++)
            se = hypot(se, combine(term, grid, i, ms_matrix_column(predictor->root, c)));
        y[i] = combine(term, grid, i, predictor->values);
        low[i] = y[i] - quantile * se;
        high[i] = y[i] + quantile * se;
    }

    const ms_node root = ms_expr_root(term->value);
    ms_chart chart = {"smooth", written->text, .x.label = written->atoms->label,
                      .y.label = "effect"};
    if (root.op == MS_OP_VARIABLE)
        chart.x.kind = ranking->data->table->columns[root.index].kind;
    if (residuals) {
        for (size_t i = 0; i < rows.count; i++)
            partial[i] = residuals[i] + combine(term, training, i, predictor->values);
        ms_chart_add(
            &chart, (ms_layer){MS_MARK_POINTS, MS_GREY, .count = rows.count, .x = x, .y = partial});
    } else {
        const ms_range heights = {ms_range_of(CURVE_POINTS, low).low,
                                  ms_range_of(CURVE_POINTS, high).high};
        MS_TRY(add_rug(task, rows.count, x, heights, &scratch, &chart));
    }
    char band[64] = "";
    if (has_band) {
        snprintf(band, sizeof band, ", with a pointwise %g%% band", 100 * level);
        ms_chart_add(&chart, (ms_layer){MS_MARK_BAND, MS_BLUE, .count = CURVE_POINTS, .x = at,
                                        .low = low, .high = high});
    }
    ms_chart_add(&chart, (ms_layer){MS_MARK_LINE, MS_BLUE, .count = CURVE_POINTS, .x = at, .y = y});
    return ms_plots_add(plots, &chart,
                        "What this term adds to the linear predictor, about its mean%s. %s", band,
                        residuals ? "The points are partial residuals."
                                  : "The marks below show where the rows lie.");
}

/* Leaves `*residuals` NULL unless they are on the scale of the linear predictor. */
static ms_status find_residuals(ms_task *task, const ms_ranking *ranking,
                                const ms_predictor *predictor, ms_arena *arena, double **residuals)
{
    const ms_rows rows = ranking->request.rows;
    if (predictor->likelihood.link != &ms_link_identity)
        return MODSEL_OK;
    ms_request request = ranking->request;
    ms_target target;
    MS_TRY(ms_request_under(task, &predictor->likelihood, arena, &request));
    MS_TRY(ms_target_make(task, request.data, rows, &predictor->transform, arena, &target));
    if (target.error)
        return MODSEL_OK;
    MS_ALLOC(task, arena, *residuals, rows.count);
    MS_TRY(ms_predict_link(task, predictor, request.data, rows, *residuals));
    for (size_t i = 0; i < rows.count; i++)
        (*residuals)[i] = target.y[i] - (*residuals)[i];
    return MODSEL_OK;
}

ms_status ms_plot_smooths(ms_plot_list *plots, const ms_ranking *ranking, ms_shown_row chosen)
{
    if (!ms_can_plot(chosen.model))
        return MODSEL_OK;
    const ms_predictor *predictor = chosen.model->fit.predictor;
    const ms_terms *terms = chosen.model->learner->terms;
    if (predictor->kind != MS_PREDICTOR_LINEAR || !terms)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    double *residuals = NULL;
    for (size_t first = 0, drawn = 0; first < predictor->basis.count && drawn < MAX_SMOOTHS;) {
        smooth term = {.predictor = predictor, .first = first};
        if (find_smooth(&predictor->basis, &term)) {
            if (drawn++ == 0)
                MS_TRY(find_residuals(plots->task, ranking, predictor, &scratch, &residuals));
            const ms_term *written = &terms->items[predictor->basis.columns[first].term];
            MS_TRY(plot_smooth(plots, ranking, written, &term, residuals));
        }
        first += term.count;
    }
    return MODSEL_OK;
}
