/* The copies of a repeat, each drawn on the baseline, with their sum and the data. */
#include "report/html/plots.h"

#include "language/copies.h"

#include <math.h>

enum { CURVE_POINTS = 600 }; /* a narrow peak needs more than a plain curve does */

/* Returns the only column that the tree uses, or else MS_NO_COLUMN. */
static size_t only_column(ms_expr expr)
{
    size_t column = MS_NO_COLUMN;
    for (const ms_node *at = expr.nodes; at < expr.nodes + expr.count; at++) {
        if (at->op != MS_OP_VARIABLE)
            continue;
        if (column != MS_NO_COLUMN && column != at->index)
            return MS_NO_COLUMN;
        column = at->index;
    }
    return column;
}

/* Predicts with 0 in place of every copy but `kept`. */
static ms_status predict_component(ms_task *task, const ms_predictor *whole, uint32_t kept,
                                   const ms_data *grid, double *y)
{
    MS_SCRATCH(scratch);
    ms_node *nodes;
    size_t count = 0;
    MS_ALLOC(task, &scratch, nodes, whole->expr.count);
    for (size_t i = 0; i < whole->expr.count; i++) {
        const uint32_t copy = ms_node_copy(nodes[count++] = whole->expr.nodes[i]);
        if (copy == 0 || copy == kept)
            continue;
        count -= ms_expr_subtree(whole->expr, i).count;
        nodes[count++] = (ms_node){.op = MS_OP_NUMBER};
    }
    ms_predictor component = *whole;
    component.expr = (ms_expr){nodes, count};
    return ms_predict(task, &component, grid, ms_rows_all(CURVE_POINTS), y);
}

static ms_status add_lines(ms_task *task, const ms_predictor *predictor, const ms_data *grid,
                           const double *x, ms_arena *arena, ms_chart *chart)
{
    const uint32_t copies = ms_expr_copy_count(predictor->expr);
    for (uint32_t copy = 0; copy <= copies; copy++) {
        double *y;
        MS_ALLOC(task, arena, y, CURVE_POINTS);
        ms_layer line = {MS_MARK_LINE,          MS_FOREGROUND, "sum", .is_overlay = true,
                         .count = CURVE_POINTS, .x = x,        .y = y};
        if (copy == 0) {
            MS_TRY(ms_predict(task, predictor, grid, ms_rows_all(CURVE_POINTS), y));
        } else {
            MS_TRY(predict_component(task, predictor, copy, grid, y));
            line.colour = MS_BLUE + (copy - 1) % MS_SERIES_COLOURS;
            line.dashes = 1 + (int)((copy - 1) / MS_SERIES_COLOURS);
            MS_NEED(task, line.label = ms_arena_printf(arena, "copy %u", copy));
        }
        ms_chart_add(chart, line);
    }
    return MODSEL_OK;
}

ms_status ms_plot_components(ms_plot_list *plots, const ms_ranking *ranking, ms_shown_row chosen)
{
    const ms_data *data = ranking->data;
    const ms_predictor *predictor = chosen.model->fit.predictor;
    if (!ms_can_plot(chosen.model) || predictor->kind != MS_PREDICTOR_FORMULA || data->offset ||
        predictor->likelihood.offset)
        return MODSEL_OK;
    const size_t column = only_column(predictor->expr);
    const uint32_t copies = ms_expr_copy_count(predictor->expr);
    if (copies < 2 || column == MS_NO_COLUMN)
        return MODSEL_OK;

    MS_SCRATCH(scratch);
    ms_task *task = plots->task;
    const ms_rows rows = ranking->request.rows;
    const ms_column *along = &data->table->columns[column];
    double *x, *y, at[CURVE_POINTS], low = INFINITY, high = -INFINITY;
    MS_ALLOC(task, &scratch, x, rows.count);
    MS_ALLOC(task, &scratch, y, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        x[i] = ms_column_at(along, ms_rows_at(rows, i));
        y[i] = data->y[ms_rows_at(rows, i)];
        low = fmin(low, x[i]);
        high = fmax(high, x[i]);
    }
    for (size_t i = 0; i < CURVE_POINTS; i++)
        at[i] = low + (high - low) * (double)i / (CURVE_POINTS - 1);
    ms_table table = {.row_count = CURVE_POINTS, .column_count = data->table->column_count};
    MS_NEED(task, table.columns = ms_arena_copy(&scratch, data->table->columns, table.column_count,
                                                sizeof(ms_column)));
    for (size_t j = 0; j < table.column_count; j++) {
        table.columns[j].values = at;
        table.columns[j].sparse = NULL;
    }
    ms_data grid = *data;
    grid.table = &table;
    grid.count = CURVE_POINTS;
    grid.weights = NULL;

    ms_chart chart = {"components", "Components", .x = {along->name, .kind = along->kind},
                      .y.label = ms_response_name(data)};
    ms_chart_add(&chart, (ms_layer){MS_MARK_POINTS, MS_GREY, .count = rows.count, .x = x, .y = y});
    MS_TRY(add_lines(task, predictor, &grid, at, &scratch, &chart));
    return ms_plots_add(plots, &chart,
                        "Each dashed line is the model with one copy alone, on its baseline.%s",
                        copies + 2 > MS_MAX_LAYERS ? " The last copies are not drawn." : "");
}
