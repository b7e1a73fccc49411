/* Draws one layer of a chart as SVG elements. */
#pragma once

#include "report/html/chart.h"

typedef struct ms_canvas {
    ms_text *out;
    ms_axis_scale x;
    ms_axis_scale y;
} ms_canvas;

ms_status ms_draw_layer(ms_canvas *canvas, ms_task *task, const ms_layer *layer);

/* Draws the layer's symbol for the legend, centred at (x, y). */
void ms_draw_key(ms_text *out, const ms_layer *layer, double x, double y);
