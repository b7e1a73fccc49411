#include "report/html/axis.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double MARGIN = 0.05;
static const double FARTHEST = 20;     /* in lengths of the axis */
static const double NARROWEST = 1e-11; /* a range, for its size, below which values are all one */
static const double LARGEST = 1e307;
static const double SMALLEST = 1e-305;

static double transform(const ms_ruler *ruler, double value)
{
    if (!isfinite(value))
        return NAN;
    if (ruler->axis->log)
        return value > 0 ? log10(value) : NAN;
    return fmax(-LARGEST, fmin(value, LARGEST));
}

void ms_ruler_cover(ms_ruler *ruler, double value)
{
    bool sinks = ruler->axis->log && value > 0 && value < ruler->axis->floor;
    double at = transform(ruler, sinks ? ruler->axis->floor : value);
    if (isnan(at))
        return;
    ruler->low = ruler->has_values && ruler->low < at ? ruler->low : at;
    ruler->high = ruler->has_values && ruler->high > at ? ruler->high : at;
    ruler->has_values = true;
}

void ms_ruler_settle(ms_ruler *ruler)
{
    if (ruler->axis->names) {
        ruler->low = -0.5;
        ruler->high = (double)ruler->axis->name_count - 0.5;
        return;
    }
    double size = fmax(fabs(ruler->low), fabs(ruler->high)), span = ruler->high - ruler->low;
    double margin = MARGIN * span;
    if (ruler->axis->log && span < 1e-6)
        margin = 0.1;
    else if (span <= NARROWEST * size || span < SMALLEST)
        margin = size < SMALLEST || ruler->axis->whole ? 1 : size / 10;
    ruler->low -= margin;
    ruler->high += margin;
}

double ms_ruler_place(const ms_ruler *ruler, double value)
{
    double share = (transform(ruler, value) - ruler->low) / (ruler->high - ruler->low);
    if (isnan(share))
        return NAN;
    share = share < -FARTHEST ? -FARTHEST : share > FARTHEST ? FARTHEST : share;
    return ruler->start + share * (ruler->end - ruler->start);
}

/* With the digits down to that of `unit`, and an exponent where `size` is far from 1. */
static void add_tick(ms_ruler *ruler, double value, double unit, double size)
{
    if (ruler->tick_count == MS_MAX_TICKS || !isfinite(value) || !(unit > 0))
        return;
    char *text = ruler->labels[ruler->tick_count].text;
    const size_t room = sizeof ruler->labels->text;
    int last = (int)floor(log10(unit) + 1e-9);
    ruler->ticks[ruler->tick_count++] = value;
    if (value == 0) {
        snprintf(text, room, "0");
    } else if (size < 1e6 && size > 0.9e-3) {
        snprintf(text, room, "%.*f", last < 0 ? -last : 0, value);
    } else {
        int digits = (int)floor(log10(fabs(value)) + 1e-13) - last;
        snprintf(text, room, "%.*e", digits < 0 ? 0 : digits % 17, value);
        char *exponent = strchr(text, 'e') + 1;
        snprintf(exponent, room - (size_t)(exponent - text), "%ld", strtol(exponent, NULL, 10));
    }
}

/* The least of 1, 2, 5, 10, 20 and so on, at any scale, that is `least` or more. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void tick_evenly(ms_ruler *ruler, double low, double high, size_t most)
{
    double step = round_step((high - low) / (double)most);
    step = ruler->axis->whole ? fmax(step, 1) : step;
    double first = ceil(low / step);
    for (size_t i = 0; i <= most && (first + (double)i) * step <= high; i++)
        add_tick(ruler, (first + (double)i) * step, step, fmax(fabs(low), fabs(high)));
}

static void tick_decades(ms_ruler *ruler, size_t most)
{
    static const double MULTIPLES[][3] = {{1, 2, 5}, {1, 3}, {1}};
    double decades = ruler->high - ruler->low, room = (double)most / decades;
    const double *multiples = MULTIPLES[room >= 3 ? 0 : room >= 2 ? 1 : 2];
    int stride = (int)fmax(1, round_step(1 / room));
    for (int power = (int)floor(ruler->low / stride) * stride; power <= ruler->high;
         power += stride) {
        for (size_t i = 0; i < 3 && multiples[i] > 0; i++) {
            double unit = pow(10, power), at = power + log10(multiples[i]);
            if (at >= ruler->low && at <= ruler->high)
                add_tick(ruler, multiples[i] * unit, unit,
                         power >= 4 && ruler->high >= 6 ? 1e6 : unit);
        }
    }
}

size_t ms_ruler_tick(ms_ruler *ruler, size_t most)
{
    ruler->tick_count = 0;
    if (ruler->axis->names)
        return 0;
    if (!ruler->axis->log)
        tick_evenly(ruler, ruler->low, ruler->high, most);
    else if (ruler->high - ruler->low < 1)
        tick_evenly(ruler, pow(10, fmin(ruler->low, 307)), pow(10, fmin(ruler->high, 308)),
                    most - 1);
    else
        tick_decades(ruler, most);
    size_t longest = 0;
    for (size_t i = 0; i < ruler->tick_count; i++)
        if (strlen(ruler->labels[i].text) > longest)
            longest = strlen(ruler->labels[i].text);
    return longest;
}
