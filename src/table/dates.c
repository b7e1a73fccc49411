/* The calendar: from the parts of a date to its value, and from a value to its text. */
#include "table/dates.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { NANO = 1000000000, MICRO = 1000000, DAYS_PER_ERA = 146097, DAYS_BEFORE_1970 = 719468 };
enum { FIRST_SHORT_YEAR = 69 };         /* 69 is 1969 and 68 is 2068, as in POSIX and R */
enum { MAX_EXACT_SECONDS = 9000000 };   /* a double holds this many in nanoseconds */
static const double MAX_PRINTED = 9e12; /* seconds whose microseconds fit in 64 bits */

static int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* Both conversions count years from March, which puts the leap day last (Hinnant's algorithms). */
int64_t ms_days_from_civil(int year, int month, int day)
{
    year -= month < 3;
    int64_t era = floor_divide(year, 400);
    unsigned within = (unsigned)(year - 400 * era);
    unsigned days =
        365 * within + within / 4 - within / 100 + (153 * ((unsigned)(month + 9) % 12) + 2) / 5;
    return era * DAYS_PER_ERA + days + day - 1 - DAYS_BEFORE_1970;
}

void ms_civil_from_days(int64_t days, int *year, int *month, int *day)
{
    int64_t era = floor_divide(days + DAYS_BEFORE_1970, DAYS_PER_ERA);
    int of_era = (int)(days + DAYS_BEFORE_1970 - era * DAYS_PER_ERA);
    int years = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    int of_year = of_era - (365 * years + years / 4 - years / 100);
    int from_march = (5 * of_year + 2) / 153;
    *day = of_year - (153 * from_march + 2) / 5 + 1;
    *month = (from_march + 2) % 12 + 1;
    *year = (int)(years + 400 * era) + (*month < 3);
}

static inline double from_seconds(ms_column_kind kind, int64_t seconds, int64_t nanoseconds)
{
    if (nanoseconds < 0) {
        seconds--;
        nanoseconds += NANO;
    }
    double total = nanoseconds == 0 ? (double)seconds
                   : seconds > -MAX_EXACT_SECONDS && seconds < MAX_EXACT_SECONDS
                       ? (double)(seconds * NANO + nanoseconds) / NANO
                       : (double)seconds + (double)nanoseconds / NANO;
    return ms_kind_is_date(kind) ? total / MS_SECONDS_PER_DAY : total;
}

double ms_date_from_ticks(ms_column_kind kind, int64_t ticks, int64_t ticks_per_second)
{
    return from_seconds(kind, ticks / ticks_per_second,
                        ticks % ticks_per_second * (NANO / ticks_per_second));
}

static inline double value_on(const ms_date_parts *parts, int year, int month, int day)
{
    static const int LENGTHS[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (parts->has_short_year)
        year += year < FIRST_SHORT_YEAR ? 2000 : 1900;
    if (month < 1 || month > 12 || day < 1 || day > LENGTHS[month - 1])
        return NAN;
    if (100 * month + day == 229 && (year % 4 != 0 || (year % 100 == 0 && year % 400 != 0)))
        return NAN;
    int64_t midnight = ms_days_from_civil(year, month, day) * MS_SECONDS_PER_DAY;
    return from_seconds(parts->kind, midnight + parts->seconds, parts->nanoseconds);
}

double ms_date_value(const ms_date_parts *parts, ms_date_order order)
{
    const int *date = parts->date;
    if (parts->has_impossible_time || parts->has_unknown_zone)
        return NAN;
    if (!ms_kind_is_date(parts->kind))
        return from_seconds(parts->kind, parts->seconds, parts->nanoseconds);
    if (!parts->needs_order || order == MS_DATE_ORDER_YMD)
        return value_on(parts, date[0], date[1], date[2]);
    double day_first = value_on(parts, date[2], date[1], date[0]);
    double month_first = value_on(parts, date[2], date[0], date[1]);
    if (order != MS_DATE_ORDER_UNSET)
        return order == MS_DATE_ORDER_DMY ? day_first : month_first;
    return islessgreater(day_first, month_first) ? NAN : fmax(day_first, month_first);
}

bool ms_date_parse(const char *text, size_t length, ms_date_order order, ms_column_kind *kind,
                   double *value)
{
    ms_date_parts parts;
    if (!ms_date_scan(text, length, &parts))
        return false;
    *kind = parts.kind;
    *value = ms_date_value(&parts, order);
    return !isnan(*value);
}

/* Writes hh:mm:ss, and the fraction without its trailing zeros. */
static size_t write_clock(int64_t microseconds, char *text, size_t size)
{
    int64_t seconds = microseconds / MICRO;
    size_t length = (size_t)snprintf(text, size, "%02" PRId64 ":%02d:%02d.%06d", seconds / 3600,
                                     (int)(seconds / 60 % 60), (int)(seconds % 60),
                                     (int)(microseconds % MICRO));
    while (text[length - 1] == '0')
        length--;
    length -= text[length - 1] == '.';
    text[length] = '\0';
    return length;
}

/* Far from 1970 a double is coarser than a microsecond, so the roundest equal value is taken. */
static int64_t to_microseconds(ms_column_kind kind, double value)
{
    int64_t unit = (int64_t)MICRO * (ms_kind_is_date(kind) ? MS_SECONDS_PER_DAY : 1);
    int64_t exact = (int64_t)floor(value) * unit + llround((value - floor(value)) * (double)unit);
    for (int64_t step = MICRO; step > 1; step /= 1000) {
        int64_t rounded = floor_divide(exact + step / 2, step) * step;
        if (ms_date_from_ticks(kind, rounded, MICRO) == value)
            return rounded;
    }
    return exact;
}

size_t ms_date_format(ms_column_kind kind, double value, char text[MS_DATE_SIZE])
{
    _Static_assert((int)MS_DATE_SIZE >= (int)MS_NUMBER_SIZE, "a number fits where a date does");
    bool is_date = ms_kind_is_date(kind);
    if (!ms_kind_is_temporal(kind) ||
        !(fabs(value) * (is_date ? MS_SECONDS_PER_DAY : 1) < MAX_PRINTED))
        return ms_number_format(value, text);
    int64_t microseconds = to_microseconds(kind, value);
    if (!is_date) {
        size_t sign = microseconds < 0;
        text[0] = '-';
        return sign +
               write_clock(sign ? -microseconds : microseconds, text + sign, MS_DATE_SIZE - sign);
    }
    const int64_t per_day = (int64_t)MICRO * MS_SECONDS_PER_DAY;
    int64_t days = floor_divide(microseconds, per_day);
    int year, month, day;
    ms_civil_from_days(days, &year, &month, &day);
    size_t length = (size_t)snprintf(text, MS_DATE_SIZE, "%04d-%02d-%02d", year, month, day);
    if (microseconds == days * per_day)
        return length;
    text[length++] = ' ';
    return length +
           write_clock(microseconds - days * per_day, text + length, MS_DATE_SIZE - length);
}
