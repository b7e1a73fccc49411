/* The range and ticks of one axis of a chart. */
#pragma once

#include "report/page.h"
#include "table/table.h"

enum { MS_MAX_TICKS = 32 };

typedef struct ms_chart_axis {
    const char *label;
    bool log;     /* values that are not positive fall off the chart */
    bool whole;   /* ticks only at whole numbers */
    double floor; /* of a log axis: smaller values fall off the chart */
    /* Unless these are 0, a log axis shows 0 at the first value, and is broken at the second. */
    double zero_at;
    double break_at;
    ms_column_kind kind; /* dates and times of day are labelled as such */
    /* A categorical axis puts its names at 0, 1, 2 and so on, from the left or the top. */
    size_t name_count;
    const char *const *names;
} ms_chart_axis;

/* Maps values to positions. Set `axis`, include each value, and then add the margin. */
typedef struct ms_axis_scale {
    const ms_chart_axis *axis;
    bool has_values;
    double low; /* on a log axis, the logarithm */
    double high;
    double start; /* the pixel coordinates of `low` and `high` */
    double end;
    size_t tick_count;
    double ticks[MS_MAX_TICKS];
    ms_digits labels[MS_MAX_TICKS];
} ms_axis_scale;

void ms_axis_include(ms_axis_scale *scale, double value);

void ms_axis_add_margin(ms_axis_scale *scale);

/* Chooses up to `max_count` round values. Returns the length of the longest label. */
size_t ms_axis_choose_ticks(ms_axis_scale *scale, size_t max_count);

/* Returns the pixel coordinate, clamped near the chart, or NaN if the value cannot be drawn. */
double ms_axis_position(const ms_axis_scale *scale, double value);
