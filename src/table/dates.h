/* Dates, date-times, times of day and durations: one value, read from text or written as text. */
#pragma once

#include "table/table.h"

enum { MS_DATE_SIZE = 48, MS_SECONDS_PER_DAY = 86400 };

/* How to read a date such as 01/02/03. */
typedef enum ms_date_order {
    MS_ORDER_UNKNOWN,
    MS_ORDER_DMY,
    MS_ORDER_MDY,
    MS_ORDER_YMD
} ms_date_order;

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

/* Reads the whole text. Returns false if it is no such value, or needs an `order` and has none. */
bool ms_date_parse(const char *text, size_t length, ms_date_order order, ms_column_kind *kind,
                   double *value);

/* Writes a value of a temporal kind in ISO 8601, and returns its length. Midnight is left out. */
size_t ms_date_format(ms_column_kind kind, double value, char text[MS_DATE_SIZE]);
