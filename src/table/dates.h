/* Dates, date-times, times of day and durations: one value, read from text or written as text. */
#pragma once

#include "table/table.h"

enum { MS_DATE_SIZE = 48, MS_SECONDS_PER_DAY = 86400 };

/* Whether the values are days since 1970. */
static inline bool ms_kind_is_date(ms_column_kind kind)
{
    return kind == MS_KIND_DATE || kind == MS_KIND_DATE_TIME;
}

/* Whether the values are dates, times of day or durations. */
static inline bool ms_kind_is_temporal(ms_column_kind kind)
{
    return kind >= MS_KIND_DATE;
}

/* The value of `ticks` since 1970, since midnight or in a duration. `ticks_per_second` divides
 * 10^9. Every source converts through this, so that the same instant has the same bits. */
double ms_date_from_ticks(ms_column_kind kind, int64_t ticks, int64_t ticks_per_second);

/* The parts of a cell that has the form of a date, a time or a duration. */
typedef struct ms_date_parts {
    ms_column_kind kind;
    int date[3];     /* year, month and day; as written if `needs_order` */
    int64_t seconds; /* from midnight, less the zone's offset; or the duration */
    int64_t nanoseconds;
    char separator; /* within a date that is all digits */
    bool needs_order;
    bool has_short_year;
    bool lacks_day;
    bool has_zone, has_unknown_zone;
    bool has_impossible_time;
    bool is_doubtful;   /* other things share its form, as seasons do 2010-11 and ratios 1:20 */
    bool needs_support; /* more likely something else, as 1.2.10 and 5m are, unless others show */
} ms_date_parts;

/* Whether the whole text has such a form, even if no calendar has that day. */
bool ms_date_scan(const char *text, size_t length, ms_date_parts *parts);

/* Returns NaN if the parts are impossible in this order. */
double ms_date_value(const ms_date_parts *parts, ms_date_order order);

/* The days from 1970-01-01 in the proleptic Gregorian calendar, and the inverse. */
int64_t ms_days_from_civil(int year, int month, int day);
void ms_civil_from_days(int64_t days, int *year, int *month, int *day);

/* Reads the whole text. Returns false if it is no such value, or needs an `order` and has none. */
bool ms_date_parse(const char *text, size_t length, ms_date_order order, ms_column_kind *kind,
                   double *value);

/* Writes a value of a temporal kind in ISO 8601, and returns its length. Midnight is left out. */
size_t ms_date_format(ms_column_kind kind, double value, char text[MS_DATE_SIZE]);
