/* The range and ticks of one side of a chart. */
#pragma once

#include "report/page.h"

enum { MS_MAX_TICKS = 32 };

typedef struct ms_axis {
    const char *label;
    bool log;     /* values that are not positive fall off the chart */
    bool whole;   /* ticks only at whole numbers */
    double floor; /* of a log axis: smaller values fall off the chart */
    /* An axis of names has them at 0, 1, 2 and so on, from the left or the top. */
    size_t name_count;
    const char *const *names;
} ms_axis;

/* An axis fitted to its values. Start with `axis` set, cover each value, and then settle. */
typedef struct ms_ruler {
    const ms_axis *axis;
    bool has_values;
    double low; /* on a log axis, the logarithm */
    double high;
    double start; /* where `low` and `high` are drawn */
    double end;
    size_t tick_count;
    double ticks[MS_MAX_TICKS];
    ms_digits labels[MS_MAX_TICKS];
} ms_ruler;

void ms_ruler_cover(ms_ruler *ruler, double value);

/* Adds a margin to the range. */
void ms_ruler_settle(ms_ruler *ruler);

/* Chooses round values, `most` at the most. Returns the length of the longest label. */
size_t ms_ruler_tick(ms_ruler *ruler, size_t most);

/* Where a value is drawn: NaN for nowhere, and never very far outside the chart. */
double ms_ruler_place(const ms_ruler *ruler, double value);
