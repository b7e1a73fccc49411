/* The frame of a chart: its size, axes and legend. Colours and fonts are attributes, not a style
 * sheet, so that drawing programs and converters to PDF read them. */
#include "report/html/chart.h"

#include "report/html/marks.h"
#include "report/html/markup.h"

#include <math.h>
#include <string.h>

static const double DIGIT_WIDTH = 7; /* Tick labels are digits, which are wider than the average. */

/* Lengths are in pixels. Two charts of this width fit side by side on a page. */
enum {
    WIDTH = 440,
    PLOT_HEIGHT = 230,
    PADDING = 8,
    RIGHT_MARGIN = 16,
    LINE_HEIGHT = 17,
    CATEGORY_HEIGHT = 21,
    MIN_CELL_WIDTH = 30,
    KEY_WIDTH = 25,
    MAX_LABEL_LENGTH = 56,
    MAX_TICKS = 8
};

/* The viewer chooses the font, so this is the mean character width of a wide one. */
static const double CHARACTER_WIDTH = 6.4;

/* An overlay may extend the y axis by this fraction, so that it cannot flatten the data. */
static const double MAX_Y_EXTENSION = 0.15;

typedef struct frame {
    ms_canvas canvas;
    const ms_chart *chart;
    double width;
    double top;
    double bottom;
    double label_y;     /* of the x axis's label */
    bool rotates_names; /* because those of the x axis would overlap */
} frame;

bool ms_spans_decades(size_t count, const double *values, double decades)
{
    double minimum = INFINITY, maximum = 0;
    for (size_t i = 0; i < count; i++) {
        minimum = values[i] < minimum ? values[i] : minimum;
        maximum = values[i] > maximum ? values[i] : maximum;
    }
    return minimum > 0 && maximum > minimum * pow(10, decades);
}

static void include_values(ms_axis_scale *scale, size_t count, const double *values)
{
    for (size_t i = 0; values && i < count; i++)
        ms_axis_include(scale, values[i]);
}

static void extend_range(ms_axis_scale *scale, const ms_axis_scale *before, size_t count,
                         const double *values)
{
    double slack = MAX_Y_EXTENSION * (before->high - before->low);
    for (size_t i = 0; values && !scale->axis->log && i < count; i++)
        if (values[i] >= before->low - slack && values[i] <= before->high + slack)
            ms_axis_include(scale, values[i]);
}

/* Returns whether there is anything to draw. */
static bool find_ranges(const ms_chart *chart, ms_axis_scale *x, ms_axis_scale *y)
{
    for (const ms_layer *layer = chart->layers; layer < chart->layers + chart->layer_count;
         layer++) {
        if (layer->is_overlay)
            continue;
        include_values(x, layer->count, layer->x);
        include_values(y, layer->count, layer->y);
        include_values(chart->y.names ? x : y, layer->count, layer->low);
        include_values(chart->y.names ? x : y, layer->count, layer->high);
        if (layer->mark == MS_MARK_HORIZONTAL || layer->mark == MS_MARK_VERTICAL)
            ms_axis_include(layer->mark == MS_MARK_HORIZONTAL ? y : x, layer->at);
    }
    const ms_axis_scale before = *y;
    for (size_t i = 0; i < chart->layer_count; i++) {
        const ms_layer *layer = &chart->layers[i];
        size_t count = layer->is_overlay ? layer->count : 0;
        extend_range(y, &before, count, layer->y);
        extend_range(y, &before, count, layer->low);
        extend_range(y, &before, count, layer->high);
    }
    ms_axis_add_margin(x);
    ms_axis_add_margin(y);
    return x->has_values && (y->has_values || chart->y.name_count > 0);
}

/* Estimates the width in pixels, once the text is cut to `longest` characters. Wide letters,
 * capitals and narrow characters each adjust the mean width. */
static double text_width(const char *text, size_t longest)
{
    double count = (double)ms_display_width(text), width = CHARACTER_WIDTH * count;
    for (const char *at = text; *at; at++)
        width += strchr("mwMW", *at)        ? 3
                 : *at >= 'A' && *at <= 'Z' ? 1.5
                 : strchr(" ,.()il", *at)   ? -2
                                            : 0;
    return count > (double)longest ? width * (double)(longest + 1) / count : width;
}

/* Returns how many characters of a label fit across a chart. */
static size_t label_capacity(const char *label)
{
    size_t longest = MAX_LABEL_LENGTH;
    while (text_width(label, longest) > WIDTH - KEY_WIDTH - 4 * PADDING)
        longest--;
    return longest;
}

static double widest_name(const ms_chart_axis *axis)
{
    double widest = 0;
    for (size_t i = 0; i < axis->name_count; i++)
        widest = fmax(widest, text_width(axis->names[i], MS_CHART_LONGEST_NAME));
    return widest;
}

/* Positions the axes around their labels, and thins the x ticks until their labels fit. */
static void lay_out(frame *self)
{
    const ms_chart *chart = self->chart;
    ms_axis_scale *x = &self->canvas.x, *y = &self->canvas.y;
    self->top = PADDING;
    self->bottom =
        PADDING + (chart->y.names ? CATEGORY_HEIGHT * (double)chart->y.name_count : PLOT_HEIGHT);
    y->start = chart->y.names ? self->top : self->bottom;
    y->end = chart->y.names ? self->bottom : self->top;
    double labels = DIGIT_WIDTH * (double)ms_axis_choose_ticks(y, MAX_TICKS);
    x->start =
        round(2 * PADDING + (chart->y.names ? widest_name(&chart->y) : LINE_HEIGHT + labels));
    self->width =
        fmax(WIDTH, x->start + MIN_CELL_WIDTH * (double)chart->x.name_count + RIGHT_MARGIN);
    x->end = self->width - RIGHT_MARGIN;
    for (size_t max_count = MAX_TICKS; max_count >= 3; max_count--) {
        double needed = DIGIT_WIDTH * (double)ms_axis_choose_ticks(x, max_count) + PADDING;
        bool fits = true;
        for (size_t i = 1; i < x->tick_count; i++)
            fits &=
                ms_axis_position(x, x->ticks[i]) - ms_axis_position(x, x->ticks[i - 1]) >= needed;
        if (fits)
            break;
    }
    self->rotates_names = widest_name(&chart->x) * (double)chart->x.name_count > x->end - x->start;
    self->label_y =
        self->bottom + 2 * LINE_HEIGHT + (self->rotates_names ? widest_name(&chart->x) / 2 : 0);
}

static void write_text(ms_text *out, double x, double y, const char *anchor, int angle,
                       const char *text, size_t longest)
{
    ms_text_printf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\"", x, y, anchor);
    if (angle != 0)
        ms_text_printf(out, " transform=\"rotate(%d %.1f %.1f)\"", angle, x, y);
    ms_text_char(out, '>');
    ms_markup_fitted(out, text, longest);
    if (ms_display_width(text) > longest) {
        ms_text_add(out, "<title>");
        ms_markup_fitted(out, text, 10 * longest);
        ms_text_add(out, "</title>");
    }
    ms_text_add(out, "</text>\n");
}

static void write_grid(const frame *self)
{
    ms_text *out = self->canvas.out;
    const ms_axis_scale *x = &self->canvas.x, *y = &self->canvas.y;
    if (self->chart->x.names)
        return;
    ms_text_add(out, "<path stroke=\"currentColor\" stroke-opacity=\".1\" d=\"");
    for (size_t i = 0; i < x->tick_count; i++)
        ms_text_printf(out, "M%.1f %gV%g", ms_axis_position(x, x->ticks[i]), self->top,
                       self->bottom);
    for (size_t i = 0; i < y->tick_count + y->axis->name_count; i++)
        ms_text_printf(out, "M%g %.1fH%g", x->start,
                       ms_axis_position(y, y->axis->names ? (double)i : y->ticks[i]), x->end);
    ms_text_printf(out,
                   "\"/>\n<path fill=\"none\" stroke=\"currentColor\" stroke-opacity=\".55\" "
                   "d=\"M%g %gV%gH%g\"/>\n",
                   x->start, self->top, self->bottom, x->end);
    if (x->axis->break_at > 0)
        ms_text_printf(out, "<path stroke=\"currentColor\" d=\"M%.1f %gl4-8m0 8l4-8\"/>\n",
                       ms_axis_position(x, x->axis->break_at) - 4, self->bottom + 4);
}

static void write_axis_label(const frame *self, const ms_chart_axis *axis, bool vertical)
{
    const ms_axis_scale *x = &self->canvas.x;
    MS_TEXT(label);
    ms_text_printf(&label, "%s%s", axis->label, axis->log ? " (log scale)" : "");
    /* A label too long for the axis moves left, under the names. */
    double middle =
        fmin((x->start + x->end) / 2,
             self->width - PADDING - text_width(ms_text_string(&label), MAX_LABEL_LENGTH) / 2);
    if (vertical)
        write_text(self->canvas.out, PADDING + 6, (self->top + self->bottom) / 2, "middle", -90,
                   ms_text_string(&label), 40);
    else
        write_text(self->canvas.out, middle, self->label_y, "middle", 0, ms_text_string(&label),
                   label_capacity(ms_text_string(&label)));
    ms_output_inherit(self->canvas.out, &label);
}

static void write_axes(const frame *self)
{
    ms_text *out = self->canvas.out;
    const ms_axis_scale *x = &self->canvas.x, *y = &self->canvas.y;
    for (size_t i = 0; i < x->tick_count; i++) {
        double half_width = DIGIT_WIDTH / 2 * (double)strlen(x->labels[i].text);
        write_text(out, fmin(ms_axis_position(x, x->ticks[i]), self->width - half_width),
                   self->bottom + 15, "middle", 0, x->labels[i].text, MS_CHART_LONGEST_NAME);
    }
    for (size_t i = 0; i < x->axis->name_count; i++)
        write_text(out, ms_axis_position(x, (double)i), self->bottom + 13,
                   self->rotates_names ? "end" : "middle", self->rotates_names ? -40 : 0,
                   x->axis->names[i], MS_CHART_LONGEST_NAME);
    for (size_t i = 0; i < y->tick_count + y->axis->name_count; i++)
        write_text(out, x->start - 6,
                   ms_axis_position(y, y->axis->names ? (double)i : y->ticks[i]) + 4, "end", 0,
                   y->axis->names ? y->axis->names[i] : y->labels[i].text, MS_CHART_LONGEST_NAME);
    write_axis_label(self, x->axis, false);
    if (!y->axis->names)
        write_axis_label(self, y->axis, true);
}

/* Returns the height of the whole chart. */
static double write_legend(const frame *self)
{
    const ms_chart *chart = self->chart;
    double x = self->width, y = self->label_y;
    for (const ms_layer *layer = chart->layers; layer < chart->layers + chart->layer_count;
         layer++) {
        if (!layer->label)
            continue;
        double width = KEY_WIDTH + text_width(layer->label, label_capacity(layer->label));
        if (x + width > self->width) {
            x = 2 * PADDING;
            y += y == self->label_y ? LINE_HEIGHT + 4 : LINE_HEIGHT;
        }
        ms_draw_key(self->canvas.out, layer, x + 10, y - 4);
        write_text(self->canvas.out, x + KEY_WIDTH, y, "start", 0, layer->label,
                   label_capacity(layer->label));
        x += width + 12;
    }
    return ceil(y + PADDING);
}

static ms_status draw(frame *self, ms_task *task, const char *name, ms_text *svg)
{
    MS_TEXT(body);
    const ms_chart *chart = self->chart;
    const ms_axis_scale *x = &self->canvas.x;
    self->canvas.out = &body;
    write_grid(self);
    ms_text_printf(&body,
                   "<clipPath id=\"clip-%s\"><path d=\"M%g %gH%gV%gH%gz\"/></clipPath>\n"
                   "<g clip-path=\"url(#clip-%s)\">\n",
                   name, x->start, self->top, x->end, self->bottom, x->start, name);
    for (size_t i = 0; i < chart->layer_count; i++)
        MS_TRY(ms_draw_layer(&self->canvas, task, &chart->layers[i]));
    ms_text_add(&body, "</g>\n");
    write_axes(self);
    double height = write_legend(self);
    self->canvas.out = NULL;
    ms_text_printf(svg,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%g\" height=\"%g\" "
                   "viewBox=\"0 0 %g %g\" role=\"img\" color=\"#1c2128\" fill=\"currentColor\" "
                   "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"11\" "
                   "stroke-linecap=\"round\" stroke-linejoin=\"round\">\n<title>",
                   self->width, height, self->width, height);
    ms_markup_text(svg, chart->title);
    ms_text_printf(svg, "</title>\n%s</svg>\n", ms_text_string(&body));
    return ms_text_finish(&body, task);
}

static const char *unique_name(const ms_plot_list *plots, const char *name)
{
    size_t taken = 0, length = strlen(name);
    for (size_t i = 0; i < plots->count; i++) {
        const char *other = plots->items[i].name;
        taken += strncmp(other, name, length) == 0 &&
                 !other[length + strspn(other + length, "-0123456789")];
    }
    return taken ? ms_arena_printf(plots->arena, "%s-%zu", name, taken + 1) : name;
}

ms_status ms_plots_add(ms_plot_list *plots, const ms_chart *chart, const char *caption, ...)
{
    ms_task *task = plots->task;
    frame self = {.canvas = {.x.axis = &chart->x, .y.axis = &chart->y}, .chart = chart};
    MS_TRY(ms_task_poll(task));
    if (!find_ranges(chart, &self.canvas.x, &self.canvas.y))
        return MODSEL_OK;
    lay_out(&self);
    ms_svg_plot plot = {unique_name(plots, chart->name), chart->title,
                        .is_wide = self.width > 1.2 * WIDTH};
    va_list arguments;
    va_start(arguments, caption);
    plot.caption = ms_arena_vprintf(plots->arena, caption, arguments);
    va_end(arguments);
    MS_NEED(task, plot.name && plot.caption);
    MS_TEXT(svg);
    MS_TRY(draw(&self, task, plot.name, &svg));
    MS_TRY(ms_text_keep(&svg, task, plots->arena, &plot.svg));
    MS_PUSH(task, plots->arena, plots, plot);
    return MODSEL_OK;
}
