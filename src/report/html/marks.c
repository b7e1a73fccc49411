#include "report/html/marks.h"

#include <math.h>

/* Many points are binned into cells of CELL_SIZE pixels. */
enum { CELL_SIZE = 2, DENSITY_SHADES = 4 };

static const double BAND_OPACITY = 0.18;

static const char *colour_of(const ms_layer *layer)
{
    static const char *const COLOURS[] = {"currentColor", "#0072b2", "#d55e00", "#009e73",
                                          "#e69f00",      "#cc79a7", "#56b4e9", "#8c8c8c"};
    return COLOURS[layer->colour];
}

/* Leaves the path's data open, as does open_fill(). */
static void open_stroke(ms_text *out, const ms_layer *layer, double width, double opacity)
{
    static const char *const DASHES[] = {"6 4", "1 4", "9 4 1 4"};
    ms_text_printf(out, "<path fill=\"none\" stroke=\"%s\" stroke-width=\"%g\"", colour_of(layer),
                   width);
    if (opacity < 1)
        ms_text_printf(out, " stroke-opacity=\"%g\"", opacity);
    if (layer->dashes > 0)
        ms_text_printf(out, " stroke-dasharray=\"%s\"",
                       DASHES[(size_t)(layer->dashes - 1) % MS_COUNT_OF(DASHES)]);
    ms_text_add(out, " d=\"");
}

static void open_fill(ms_text *out, const ms_layer *layer, double opacity)
{
    ms_text_printf(out, "<path fill=\"%s\" fill-opacity=\"%.2f\" d=\"", colour_of(layer), opacity);
}

static void close_path(ms_text *out)
{
    ms_text_add(out, "\"/>\n");
}

static void add_segment(ms_text *out, double x, double y, double to_x, double to_y)
{
    if (!isnan(x + y + to_x + to_y))
        ms_text_printf(out, "M%.1f %.1fL%.1f %.1f", x, y, to_x, to_y);
}

static void add_box(ms_text *out, double x, double y, double width, double height)
{
    if (!isnan(x + y + width + height))
        ms_text_printf(out, "M%.1f %.1fh%.1fv%.1fh%.1fz", x, y, width, height, -width);
}

static double line_width(const ms_layer *layer)
{
    return layer->mark != MS_MARK_LINE || layer->colour == MS_GREY ? 1 : 1.8;
}

static void draw_marker(ms_text *out, const ms_layer *layer, double x, double y)
{
    if (isnan(x + y))
        return;
    bool few = layer->count <= MS_MAX_SPARSE_POINTS;
    ms_text_printf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" ", x, y);
    if (layer->mark == MS_MARK_RINGS)
        ms_text_printf(out, "r=\"6\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.6\"/>\n",
                       colour_of(layer));
    else if (layer->mark == MS_MARK_DOTS)
        ms_text_printf(out, "r=\"3.5\" fill=\"%s\"/>\n", colour_of(layer));
    else
        ms_text_printf(out, "r=\"%g\" fill=\"%s\" opacity=\"%g\"/>\n", few ? 2.8 : 1.8,
                       colour_of(layer), few ? 0.7 : 0.55);
}

static double y_of(const ms_canvas *canvas, const ms_layer *layer, size_t i)
{
    return ms_axis_position(&canvas->y, layer->y ? layer->y[i] : (double)i);
}

/* Every cell that holds a point is drawn, so no outlier is lost; fuller cells are darker. */
static ms_status draw_binned_points(ms_canvas *canvas, ms_task *task, const ms_layer *layer)
{
    MS_SCRATCH(scratch);
    size_t column_count = (size_t)(canvas->x.end / CELL_SIZE) + 1;
    size_t row_count = (size_t)(fmax(canvas->y.start, canvas->y.end) / CELL_SIZE) + 1;
    uint32_t *counts, max_count = 0;
    MS_ALLOC(task, &scratch, counts, column_count * row_count);
    for (size_t i = 0; i < layer->count; i++) {
        double x = round(ms_axis_position(&canvas->x, layer->x[i]) / CELL_SIZE);
        double y = round(y_of(canvas, layer, i) / CELL_SIZE);
        if (!(x >= 0 && x < (double)column_count && y >= 0 && y < (double)row_count))
            continue;
        uint32_t count = ++counts[(size_t)y * column_count + (size_t)x];
        max_count = count > max_count ? count : max_count;
    }
    for (int shade = 0; shade < DENSITY_SHADES; shade++) {
        double minimum = shade + pow(max_count, (double)shade / DENSITY_SHADES);
        open_stroke(canvas->out, layer, shade == 0 ? 3.4 : 2.8, shade == 0 ? 0.6 : 0.3);
        for (size_t row = 0; row < row_count; row++)
            for (size_t column = 0; column < column_count; column++)
                if (counts[row * column_count + column] >= minimum)
                    ms_text_printf(canvas->out, "M%zu %zuh.1", column * CELL_SIZE, row * CELL_SIZE);
        close_path(canvas->out);
    }
    return MODSEL_OK;
}

/* Returns the position of an interval's lower end. On a log axis, 0 or less is at the edge. */
static double low_end(const ms_axis_scale *scale, double value)
{
    return scale->axis->log && value <= 0 ? scale->start : ms_axis_position(scale, value);
}

/* The bars are horizontal beside an axis of names, and otherwise vertical. */
static void draw_error_bars(ms_canvas *canvas, const ms_layer *layer)
{
    bool is_bold = layer->mark == MS_MARK_DOTS;
    open_stroke(canvas->out, layer, is_bold ? 1.4 : 1, is_bold ? 1 : 0.5);
    for (size_t i = 0; i < layer->count; i++) {
        double x = ms_axis_position(&canvas->x, layer->x[i]), y = y_of(canvas, layer, i);
        if (canvas->y.axis->names)
            add_segment(canvas->out, low_end(&canvas->x, layer->low[i]), y,
                        ms_axis_position(&canvas->x, layer->high[i]), y);
        else
            add_segment(canvas->out, x, low_end(&canvas->y, layer->low[i]), x,
                        ms_axis_position(&canvas->y, layer->high[i]));
    }
    close_path(canvas->out);
}

static void draw_markers(ms_canvas *canvas, const ms_layer *layer)
{
    if (layer->low)
        draw_error_bars(canvas, layer);
    for (size_t i = 0; i < layer->count; i++)
        draw_marker(canvas->out, layer, ms_axis_position(&canvas->x, layer->x[i]),
                    y_of(canvas, layer, i));
}

/* Omits points within a pixel of the last one. On a log axis, 0 or less runs off the bottom. */
static void draw_line(ms_canvas *canvas, const ms_layer *layer)
{
    double last_x = NAN, last_y = NAN;
    open_stroke(canvas->out, layer, line_width(layer), 1);
    for (size_t i = 0; i < layer->count; i++) {
        double x = ms_axis_position(&canvas->x, layer->x[i]), y = y_of(canvas, layer, i);
        if (canvas->y.axis->log && layer->y[i] <= 0)
            y = 2 * canvas->y.start;
        if (fabs(x - last_x) + fabs(y - last_y) < 1)
            continue;
        if (!isnan(x + y))
            ms_text_printf(canvas->out, isnan(last_x + last_y) ? "M%.1f %.1fh.1" : "L%.1f %.1f", x,
                           y);
        last_x = x;
        last_y = y;
    }
    close_path(canvas->out);
}

static bool has_band_at(const ms_canvas *canvas, const ms_layer *layer, size_t i)
{
    return !isnan(ms_axis_position(&canvas->x, layer->x[i]) + low_end(&canvas->y, layer->low[i]) +
                  ms_axis_position(&canvas->y, layer->high[i]));
}

static void draw_band(ms_canvas *canvas, const ms_layer *layer)
{
    open_fill(canvas->out, layer, BAND_OPACITY);
    for (size_t first = 0, end; first < layer->count; first = end + 1) {
        for (end = first; end < layer->count && has_band_at(canvas, layer, end); end++)
            ms_text_printf(canvas->out, "%c%.1f %.1f", end == first ? 'M' : 'L',
                           ms_axis_position(&canvas->x, layer->x[end]),
                           ms_axis_position(&canvas->y, layer->high[end]));
        for (size_t i = end; i-- > first;)
            ms_text_printf(canvas->out, "L%.1f %.1f", ms_axis_position(&canvas->x, layer->x[i]),
                           low_end(&canvas->y, layer->low[i]));
    }
    close_path(canvas->out);
}

static double category_spacing(const ms_axis_scale *scale)
{
    return (scale->end - scale->start) / (double)scale->axis->name_count;
}

static void draw_bars(ms_canvas *canvas, const ms_layer *layer)
{
    double height = 0.68 * category_spacing(&canvas->y);
    open_fill(canvas->out, layer, 1);
    for (size_t i = 0; i < layer->count; i++) {
        double left = ms_axis_position(&canvas->x, layer->low[i]);
        add_box(canvas->out, left, y_of(canvas, layer, i) - height / 2,
                ms_axis_position(&canvas->x, layer->high[i]) - left, height);
    }
    close_path(canvas->out);
}

static void draw_cells(ms_canvas *canvas, const ms_layer *layer)
{
    double width = category_spacing(&canvas->x) - 2, height = category_spacing(&canvas->y) - 2;
    size_t column_count = canvas->x.axis->name_count;
    for (size_t i = 0; i < layer->count; i++) {
        size_t row = i / column_count, column = i % column_count;
        double x = ms_axis_position(&canvas->x, (double)column);
        double y = ms_axis_position(&canvas->y, (double)row);
        open_fill(canvas->out, layer, 0.04 + 0.56 * fmax(layer->high[i], 0));
        add_box(canvas->out, x - width / 2, y - height / 2, width, height);
        close_path(canvas->out);
        ms_text_printf(canvas->out,
                       "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">%s</text>\n", x, y + 4,
                       layer->texts[i].text);
    }
}

static void draw_reference_line(ms_canvas *canvas, const ms_layer *layer)
{
    const ms_axis_scale *x = &canvas->x, *y = &canvas->y;
    open_stroke(canvas->out, layer, line_width(layer), 0.8);
    if (layer->mark == MS_MARK_HORIZONTAL)
        add_segment(canvas->out, x->start, ms_axis_position(y, layer->at), x->end,
                    ms_axis_position(y, layer->at));
    else if (layer->mark == MS_MARK_VERTICAL)
        add_segment(canvas->out, ms_axis_position(x, layer->at), y->start,
                    ms_axis_position(x, layer->at), y->end);
    else {
        /* Both ends must be within the chart, since positions far outside it are clamped. */
        double from = fmax(x->low, y->low / layer->at), to = fmin(x->high, y->high / layer->at);
        add_segment(canvas->out, ms_axis_position(x, from), ms_axis_position(y, layer->at * from),
                    ms_axis_position(x, to), ms_axis_position(y, layer->at * to));
    }
    close_path(canvas->out);
}

ms_status ms_draw_layer(ms_canvas *canvas, ms_task *task, const ms_layer *layer)
{
    if (layer->mark <= MS_MARK_RINGS && layer->count > MS_MAX_SINGLE_POINTS)
        return draw_binned_points(canvas, task, layer);
    if (layer->mark <= MS_MARK_RINGS)
        draw_markers(canvas, layer);
    else if (layer->mark == MS_MARK_LINE)
        draw_line(canvas, layer);
    else if (layer->mark == MS_MARK_BAND)
        draw_band(canvas, layer);
    else if (layer->mark == MS_MARK_BARS)
        draw_bars(canvas, layer);
    else if (layer->mark == MS_MARK_CELLS)
        draw_cells(canvas, layer);
    else
        draw_reference_line(canvas, layer);
    return MODSEL_OK;
}

void ms_draw_key(ms_text *out, const ms_layer *layer, double x, double y)
{
    if (layer->mark <= MS_MARK_RINGS) {
        draw_marker(out, &(ms_layer){.mark = layer->mark, .colour = layer->colour}, x, y);
        return;
    }
    if (layer->mark == MS_MARK_BAND || layer->mark == MS_MARK_BARS) {
        open_fill(out, layer, layer->mark == MS_MARK_BAND ? BAND_OPACITY : 1);
        add_box(out, x - 8, y - 5, 16, 10);
    } else {
        open_stroke(out, layer, line_width(layer), 1);
        add_segment(out, x - 9, y, x + 9, y);
    }
    close_path(out);
}
