#include "report/html/axis.h"

#include "table/dates.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Outside this range, tick labels are shorter with an exponent. */
static const double MIN_FIXED = 0.9e-3, MAX_FIXED = 1e6;

static const double MARGIN = 0.05;      /* This fraction of the range keeps points off the frame. */
static const double MAX_OVERSHOOT = 20; /* Positions are clamped to this many axis lengths. */
static const double MIN_RELATIVE_SPAN = 1e-11;             /* A smaller range is rounding error. */
static const double MIN_LOG_SPAN = 1e-6, LOG_MARGIN = 0.1; /* A shorter log axis is widened. */
static const double LARGEST = 1e307, SMALLEST = 1e-305; /* Spans must not overflow or underflow. */

/* Returns the value on the axis's own scale, linear or log10, or NaN if it cannot be drawn. */
static double transform(const ms_axis_scale *scale, double value)
{
    if (!isfinite(value))
        return NAN;
    if (value == 0 && scale->axis->zero_at > 0)
        return log10(scale->axis->zero_at);
    if (scale->axis->log)
        return value > 0 ? log10(value) : NAN;
    return fmax(-LARGEST, fmin(value, LARGEST));
}

void ms_axis_include(ms_axis_scale *scale, double value)
{
    bool is_below_floor = scale->axis->log && value > 0 && value < scale->axis->floor;
    double at = transform(scale, is_below_floor ? scale->axis->floor : value);
    if (isnan(at))
        return;
    scale->low = scale->has_values && scale->low < at ? scale->low : at;
    scale->high = scale->has_values && scale->high > at ? scale->high : at;
    scale->has_values = true;
}

void ms_axis_add_margin(ms_axis_scale *scale)
{
    if (scale->axis->names) {
        scale->low = -0.5;
        scale->high = (double)scale->axis->name_count - 0.5;
        return;
    }
    double size = fmax(fabs(scale->low), fabs(scale->high)), span = scale->high - scale->low;
    double margin = MARGIN * span;
    if (scale->axis->log && span < MIN_LOG_SPAN)
        margin = LOG_MARGIN;
    else if (span <= MIN_RELATIVE_SPAN * size || span < SMALLEST)
        margin = size < SMALLEST || scale->axis->whole ? 1 : size / 10;
    scale->low -= margin;
    scale->high += margin;
}

double ms_axis_position(const ms_axis_scale *scale, double value)
{
    double fraction = (transform(scale, value) - scale->low) / (scale->high - scale->low);
    if (isnan(fraction))
        return NAN;
    fraction = fraction < -MAX_OVERSHOOT  ? -MAX_OVERSHOOT
               : fraction > MAX_OVERSHOOT ? MAX_OVERSHOOT
                                          : fraction;
    return scale->start + fraction * (scale->end - scale->start);
}

/* Labels the tick down to the digit of `unit`, with an exponent if `size` is far from 1. The small
 * offsets keep the logarithm of a power of 10 from rounding below its integer. */
static void add_tick(ms_axis_scale *scale, double value, double unit, double size)
{
    if (scale->tick_count == MS_MAX_TICKS || !isfinite(value) || !(unit > 0))
        return;
    char *text = scale->labels[scale->tick_count].text;
    const size_t capacity = sizeof scale->labels->text;
    int last = (int)floor(log10(unit) + 1e-9);
    scale->ticks[scale->tick_count++] = value;
    if (value == 0) {
        snprintf(text, capacity, "0");
    } else if (size < MAX_FIXED && size > MIN_FIXED) {
        snprintf(text, capacity, "%.*f", last < 0 ? -last : 0, value);
    } else {
        int digits = (int)floor(log10(fabs(value)) + 1e-13) - last;
        snprintf(text, capacity, "%.*e", digits < 0 ? 0 : digits % 17, value);
        char *exponent = strchr(text, 'e') + 1;
        snprintf(exponent, capacity - (size_t)(exponent - text), "%ld", strtol(exponent, NULL, 10));
    }
}

/* Returns the smallest of 1, 2, 5, 10, 20 and so on, at any scale, that is `minimum` or more. */
static double round_step(double minimum)
{
    double power = pow(10, floor(log10(minimum)));
    return power * (minimum <= power       ? 1
                    : minimum <= 2 * power ? 2
                    : minimum <= 5 * power ? 5
                                           : 10);
}

static void tick_evenly(ms_axis_scale *scale, double low, double high, size_t max_count)
{
    double step = round_step((high - low) / (double)max_count);
    step = scale->axis->whole ? fmax(step, 1) : step;
    double first = ceil(low / step);
    for (size_t i = 0; i <= max_count && (first + (double)i) * step <= high; i++)
        add_tick(scale, (first + (double)i) * step, step, fmax(fabs(low), fabs(high)));
}

/* Ticks a log axis with up to three values a decade, or skips decades if there are many. */
static void tick_decades(ms_axis_scale *scale, size_t max_count)
{
    static const double MULTIPLES[][3] = {{1, 2, 5}, {1, 3}, {1}};
    double decades = scale->high - scale->low, per_decade = (double)max_count / decades;
    const double *multiples = MULTIPLES[per_decade >= 3 ? 0 : per_decade >= 2 ? 1 : 2];
    int stride = (int)fmax(1, round_step(1 / per_decade));
    if (scale->axis->zero_at > 0)
        add_tick(scale, 0, 1, 1);
    for (int power = (int)floor(scale->low / stride) * stride; power <= scale->high;
         power += stride) {
        for (size_t i = 0; i < 3 && multiples[i] > 0; i++) {
            double unit = pow(10, power), at = power + log10(multiples[i]);
            if (at >= scale->low && at <= scale->high &&
                multiples[i] * unit >= scale->axis->break_at)
                add_tick(scale, multiples[i] * unit, unit,
                         power >= 4 && scale->high >= 6 ? MAX_FIXED : unit);
        }
    }
}

/* Ticks the first days of months or of years, labelled 2024-03 or 2024. */
static void tick_months(ms_axis_scale *scale, double months_per_tick)
{
    int step = months_per_tick <= 3   ? (int)ceil(months_per_tick)
               : months_per_tick <= 6 ? 6
                                      : 12 * (int)fmax(1, round_step(months_per_tick / 12));
    int year, month, day;
    ms_civil_from_days((int64_t)floor(scale->low), &year, &month, &day);
    for (int at = (12 * year + month - 1) / step * step; scale->tick_count < MS_MAX_TICKS;
         at += step) {
        double tick = (double)ms_days_from_civil(at / 12, at % 12 + 1, 1);
        if (tick > scale->high)
            return;
        if (tick < scale->low)
            continue;
        snprintf(scale->labels[scale->tick_count].text, sizeof(ms_digits),
                 step < 12 ? "%04d-%02d" : "%04d", at / 12, at % 12 + 1);
        scale->ticks[scale->tick_count++] = tick;
    }
}

/* Returns false if the range suits no calendar or clock. */
static bool tick_times(ms_axis_scale *scale, size_t max_count)
{
    enum { MINUTE = 60, HOUR = 3600, DAY = MS_SECONDS_PER_DAY };
    static const double STEPS[] = {0.001,       0.01,        0.1,     0.5,      1,
                                   5,           15,          30,      MINUTE,   5 * MINUTE,
                                   15 * MINUTE, 30 * MINUTE, HOUR,    3 * HOUR, 6 * HOUR,
                                   12 * HOUR,   DAY,         2 * DAY, 7 * DAY,  14 * DAY};
    static const double DAYS_PER_MONTH = 30.436875;
    ms_column_kind kind = scale->axis->kind;
    bool is_date = ms_kind_is_date(kind);
    if (scale->axis->log || !(is_date || kind == MS_KIND_TIME) ||
        scale->low < (double)ms_days_from_civil(1, 1, 1) ||
        scale->high > (double)ms_days_from_civil(9999, 1, 1))
        return false;
    double unit = is_date ? DAY : 1, wanted = (scale->high - scale->low) * unit / (double)max_count;
    size_t index = 0;
    while (index < MS_COUNT_OF(STEPS) &&
           STEPS[index] < (kind == MS_KIND_DATE ? fmax(wanted, DAY) : wanted))
        index++;
    if (index == MS_COUNT_OF(STEPS)) {
        if (is_date)
            tick_months(scale, wanted / DAY / DAYS_PER_MONTH);
        return is_date;
    }
    int64_t step = llround(1000 * STEPS[index]); /* in milliseconds */
    int64_t at =
        step * (int64_t)ceil((is_date ? scale->low : fmax(scale->low, 0)) * unit / STEPS[index]);
    for (; scale->tick_count < MS_MAX_TICKS; at += step) {
        double tick = ms_date_from_ticks(kind, at, 1000);
        if (tick > scale->high)
            break;
        char text[MS_DATE_SIZE];
        size_t length = ms_date_format(kind, tick, text);
        length -= STEPS[index] >= MINUTE && strchr(text, ':') ? strlen(":00") : 0;
        snprintf(scale->labels[scale->tick_count].text, sizeof(ms_digits), "%.*s", (int)length,
                 text);
        scale->ticks[scale->tick_count++] = tick;
    }
    return true;
}

static void tick_numbers(ms_axis_scale *scale, size_t max_count)
{
    if (!scale->axis->log)
        tick_evenly(scale, scale->low, scale->high, max_count);
    else if (scale->high - scale->low < 1)
        tick_evenly(scale, pow(10, fmin(scale->low, 307)), pow(10, fmin(scale->high, 308)),
                    max_count - 1);
    else
        tick_decades(scale, max_count);
}

size_t ms_axis_choose_ticks(ms_axis_scale *scale, size_t max_count)
{
    scale->tick_count = 0;
    if (scale->axis->names)
        return 0;
    if (!tick_times(scale, max_count))
        tick_numbers(scale, max_count);
    size_t longest = 0;
    for (size_t i = 0; i < scale->tick_count; i++)
        if (strlen(scale->labels[i].text) > longest)
            longest = strlen(scale->labels[i].text);
    return longest;
}
