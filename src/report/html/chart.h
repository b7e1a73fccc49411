/* Charts as SVG. Describe the axes, add layers from the back to the front, and add the chart to a
 * list of plots. Ranges, ticks, margins and the legend follow from the layers. */
#pragma once

#include "report/html/axis.h"

enum { MS_CHART_LONGEST_NAME = 28 }; /* A longer name on an axis is cut in the middle. */

enum { MS_MAX_LAYERS = 72 };
enum { MS_MAX_SPARSE_POINTS = 200 };  /* More points overlap, and so are drawn more lightly. */
enum { MS_MAX_SINGLE_POINTS = 2000 }; /* More points are binned, to keep the file small. */

/* The text colour, and then Okabe and Ito's palette, which suits colour-blind readers. */
typedef enum ms_colour {
    MS_FOREGROUND,
    MS_BLUE,
    MS_VERMILION,
    MS_GREEN,
    MS_ORANGE,
    MS_PURPLE,
    MS_SKY,
    MS_GREY
} ms_colour;

/* How many series, from MS_BLUE on, can be told apart by colour. */
enum { MS_SERIES_COLOURS = MS_GREY - MS_BLUE };

typedef enum ms_mark {
    MS_MARK_POINTS, /* a scatter plot of any size, with any error bars from `low` to `high` */
    MS_MARK_DOTS,   /* a few larger ones, likewise */
    MS_MARK_RINGS,  /* open circles that highlight points */
    MS_MARK_LINE,   /* with a gap at each NaN */
    MS_MARK_BAND,   /* from `low` to `high` at each x */
    MS_MARK_BARS,   /* from `low` to `high` beside each name of the y axis */
    MS_MARK_CELLS,  /* for two axes of names: `texts`, shaded by `high` from 0 to 1, row by row */
    MS_MARK_HORIZONTAL, /* the line y = at */
    MS_MARK_VERTICAL,   /* the line x = at */
    MS_MARK_SLOPE       /* the line y = at * x, on linear axes */
} ms_mark;

typedef struct ms_layer {
    ms_mark mark;
    ms_colour colour;
    const char *label; /* for the legend; may be NULL */
    int dashes;        /* 0 for a solid line; each other number is a pattern */
    bool is_overlay;   /* may stretch the y axis only a little, and is then cut off */
    size_t count;
    const double *x;
    const double *y; /* NULL beside an axis of names */
    const double *low;
    const double *high;
    const ms_digits *texts;
    double at;
} ms_layer;

typedef struct ms_chart {
    const char *name; /* of its file */
    const char *title;
    ms_chart_axis x;
    ms_chart_axis y;
    size_t layer_count;
    ms_layer layers[MS_MAX_LAYERS];
} ms_chart;

/* The layer's arrays are borrowed until ms_plots_add() returns. */
static inline void ms_chart_add(ms_chart *chart, ms_layer layer)
{
    if (chart->layer_count < MS_MAX_LAYERS)
        chart->layers[chart->layer_count++] = layer;
}

typedef struct ms_svg_plot {
    const char *name;
    const char *title;
    const char *caption;
    const char *svg;
    bool is_wide;
} ms_svg_plot;

/* Start with `task` and `arena` set. */
typedef struct ms_plot_list {
    ms_task *task;
    ms_arena *arena;
    MS_LIST(ms_svg_plot);
} ms_plot_list;

/* Draws the chart, unless it has nothing to show. A name that is taken gets a number. */
ms_status ms_plots_add(ms_plot_list *plots, const ms_chart *chart, const char *caption, ...)
    MS_PRINTF(3);

/* Whether values are all positive and so far apart that they need a log axis. */
bool ms_spans_decades(size_t count, const double *values, double decades);
/* Over more decades than this, the largest scores would flatten the rest on a linear axis. */
static const double MS_LOG_SCORE_DECADES = 1.5;
