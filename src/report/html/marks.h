/* Drawing one layer of a chart. */
#pragma once

#include "report/html/chart.h"

typedef struct ms_canvas {
    ms_text *out;
    ms_axis_scale x;
    ms_axis_scale y;
} ms_canvas;

ms_status ms_draw_layer(ms_canvas *canvas, ms_task *task, const ms_layer *layer);

/* The layer's sample in a legend, centred at this place. */
void ms_draw_key(ms_text *out, const ms_layer *layer, double x, double y);
