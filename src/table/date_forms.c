/* Recognises the forms in which programs and spreadsheets write dates, times and durations. */
#include "table/dates.h"

#include <string.h>
#include <strings.h>

enum { NANO = 1000000000, MAX_DIGITS = 9 /* of a field, so that it fits an int */ };

typedef struct cursor {
    const char *at, *end;
} cursor;

static inline char peek(const cursor *c)
{
    return c->at < c->end ? *c->at : '\0';
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool accept(cursor *c, char character)
{
    bool found = c->at < c->end && *c->at == character;
    c->at += found;
    return found;
}

/* Spreadsheets put a no-break space before AM and PM. */
static bool accept_space(cursor *c)
{
    const char *start = c->at;
    while (accept(c, ' '))
        continue;
    if (c->end - c->at >= 3 && memcmp(c->at, "\u202f", 3) == 0)
        c->at += 3;
    else if (c->end - c->at >= 2 && memcmp(c->at, "\u00a0", 2) == 0)
        c->at += 2;
    return c->at > start;
}

/* Returns the count of digits. */
static inline int read_digits(cursor *c, int *value)
{
    int count = 0, sum = 0;
    for (; count < MAX_DIGITS && is_digit(peek(c)); count++)
        sum = 10 * sum + (*c->at++ - '0');
    *value = sum;
    return count;
}

static size_t count_letters(const cursor *c)
{
    const char *last = c->at;
    while (last < c->end && (*last | 0x20) >= 'a' && (*last | 0x20) <= 'z')
        last++;
    return (size_t)(last - c->at);
}

static bool accept_word(cursor *c, const char *word)
{
    size_t length = strlen(word);
    bool found = count_letters(c) == length && strncasecmp(c->at, word, length) == 0;
    c->at += found ? length : 0;
    return found;
}

/* Reads three or more letters that start one of the names, and returns its number from 1, or 0. */
static int read_name(cursor *c, const char *const *names)
{
    size_t length = count_letters(c);
    for (int i = 0; length >= 3 && names[i]; i++) {
        if ((*c->at | 0x20) == *names[i] && strncasecmp(c->at, names[i], length) == 0 &&
            length <= strlen(names[i])) {
            c->at += length;
            accept(c, '.');
            return i + 1;
        }
    }
    return 0;
}

static int read_month(cursor *c)
{
    static const char *const MONTHS[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    return read_name(c, MONTHS);
}

static inline int64_t read_nanoseconds(cursor *c)
{
    if (c->end - c->at < 2 || (*c->at != '.' && *c->at != ',') || !is_digit(c->at[1]))
        return 0;
    c->at++;
    int value;
    for (int count = read_digits(c, &value); count < MAX_DIGITS; count++)
        value *= 10;
    while (is_digit(peek(c)))
        c->at++;
    return value;
}

/* Reads h:mm, with optional seconds and AM or PM. Any number of hours is taken. */
static inline bool read_clock(cursor *c, ms_date_parts *parts, bool *is_bare)
{
    int hour, minute, second = 0;
    if (!read_digits(c, &hour) || !accept(c, ':') || read_digits(c, &minute) != 2)
        return false;
    *is_bare = !accept(c, ':');
    if (!*is_bare) {
        if (read_digits(c, &second) != 2)
            return false;
        parts->nanoseconds = read_nanoseconds(c);
    }
    parts->has_impossible_time = minute > 59 || second > 60; /* 60 is a leap second */
    if (c->end - c->at >= 2) {
        cursor rest = *c;
        accept_space(&rest);
        bool is_afternoon = accept_word(&rest, "pm");
        if (is_afternoon || accept_word(&rest, "am")) {
            parts->has_impossible_time |= hour > 12;
            hour = hour % 12 + 12 * is_afternoon;
            *is_bare = false;
            *c = rest;
        }
    }
    parts->seconds = 3600 * (int64_t)hour + 60 * (int64_t)minute + second;
    return true;
}

static bool read_zone(cursor *c, ms_date_parts *parts)
{
    parts->has_zone = true;
    if (accept(c, 'Z'))
        return true;
    accept_space(c);
    bool is_named = accept_word(c, "utc") || accept_word(c, "gmt") || accept_word(c, "z");
    int sign = accept(c, '+') - accept(c, '-'), hours, minutes = 0;
    if (sign == 0) {
        /* Abbreviations such as CST and IST each stand for several zones. */
        parts->has_unknown_zone = !is_named && count_letters(c) > 0;
        c->at = parts->has_unknown_zone ? c->end : c->at;
        return is_named || parts->has_unknown_zone;
    }
    int count = read_digits(c, &hours);
    if (count == 4) {
        minutes = hours % 100;
        hours /= 100;
    } else if (count < 1 || count > 2 || (accept(c, ':') && read_digits(c, &minutes) != 2)) {
        return false;
    }
    parts->has_impossible_time |= hours > 23 || minutes > 59;
    parts->seconds -= (int64_t)sign * (3600 * hours + 60 * minutes);
    return true;
}

/* Reads 2024-12-31, 2024-12, 31.12.2024, 12/31/24 and the like. */
static inline bool read_numeric_date(cursor *c, ms_date_parts *parts)
{
    int first = read_digits(c, &parts->date[0]);
    char separator = parts->separator = peek(c);
    if ((separator != '-' && separator != '/' && separator != '.') || first == 0)
        return false;
    c->at++;
    int second = read_digits(c, &parts->date[1]);
    if (first == 4 && second == 2 && separator == '-' && c->at == c->end) {
        parts->date[2] = 1;
        parts->lacks_day = parts->is_doubtful = true;
        return true;
    }
    if (second < 1 || second > 2 || !accept(c, separator))
        return false;
    int third = read_digits(c, &parts->date[2]);
    bool may_be_version = separator == '.' && c->at == c->end;
    if (first == 4) {
        parts->needs_support = may_be_version && second + third < 4;
        parts->is_doubtful = may_be_version;
        return third == 1 || third == 2;
    }
    parts->needs_order = true;
    parts->has_short_year = third == 2;
    parts->is_doubtful = third == 2 && separator != '/' && c->at == c->end;
    parts->needs_support = parts->is_doubtful && first + second < 4;
    return first <= 2 && (third == 2 || third == 4);
}

static void skip_punctuation(cursor *c)
{
    if (accept(c, '-') || accept(c, '/'))
        return;
    if (!accept(c, ','))
        accept(c, '.');
    accept_space(c);
}

static int read_day(cursor *c, int *day)
{
    int count = read_digits(c, day);
    if (count > 0 && !accept_word(c, "st") && !accept_word(c, "nd") && !accept_word(c, "rd"))
        accept_word(c, "th");
    return count;
}

/* Reads 31-Dec-24, 31DEC2024, 2024-Dec-31, "Tuesday, December 31, 2024" and "Dec 2024". */
static bool read_named_date(cursor *c, ms_date_parts *parts)
{
    static const char *const WEEKDAYS[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    if (read_name(c, WEEKDAYS))
        skip_punctuation(c);
    int first, last, first_count = read_day(c, &first);
    if (first_count > 0)
        skip_punctuation(c);
    if (!(parts->date[1] = read_month(c)))
        return false;
    skip_punctuation(c);
    if (first_count == 0) {
        first_count = read_day(c, &first);
        if (first_count == 4 && c->at == c->end) {
            parts->date[0] = first;
            parts->date[2] = 1;
            return parts->lacks_day = true;
        }
        skip_punctuation(c);
    }
    int last_count = read_digits(c, &last);
    parts->date[0] = first_count == 4 ? first : last;
    parts->date[2] = first_count == 4 ? last : first;
    parts->has_short_year = first_count != 4 && last_count == 2;
    return first_count == 4
               ? last_count == 1 || last_count == 2
               : (first_count == 1 || first_count == 2) && (last_count == 2 || last_count == 4);
}

/* Reads whatever follows a date. */
static inline bool read_time_of_date(cursor *c, ms_date_parts *parts)
{
    parts->kind = c->at == c->end ? MS_KIND_DATE : MS_KIND_DATE_TIME;
    if (c->at == c->end)
        return true;
    if (!accept(c, 'T') && !accept(c, ':')) {
        accept(c, ',');
        if (!accept_space(c))
            return false;
    }
    bool is_bare;
    if (!read_clock(c, parts, &is_bare))
        return false;
    parts->has_impossible_time |= parts->seconds > MS_SECONDS_PER_DAY;
    return c->at == c->end || (read_zone(c, parts) && c->at == c->end);
}

static void apply_sign(bool is_negative, ms_date_parts *parts)
{
    parts->seconds *= is_negative ? -1 : 1;
    parts->nanoseconds *= is_negative ? -1 : 1;
}

/* With seconds, a sign or 24 hours and more make it a duration, as a spreadsheet's [h]:mm:ss. */
static bool read_time(cursor *c, ms_date_parts *parts)
{
    bool is_negative = accept(c, '-');
    if (!read_clock(c, parts, &parts->is_doubtful))
        return false;
    bool is_long = parts->seconds > MS_SECONDS_PER_DAY;
    parts->kind = is_negative || is_long ? MS_KIND_DURATION : MS_KIND_TIME;
    parts->has_impossible_time |= parts->is_doubtful && parts->kind == MS_KIND_DURATION;
    apply_sign(is_negative, parts);
    return true;
}

/* Reads pandas' "-1 days +23:00:00" and Python's "1 day, 2:03:04". The sign is the days' alone. */
static bool read_days(cursor *c, ms_date_parts *parts)
{
    int sign = accept(c, '-') ? -1 : 1, days;
    if (!read_digits(c, &days) || !accept(c, ' ') ||
        !(accept_word(c, "days") || accept_word(c, "day")))
        return false;
    if (c->at < c->end) {
        bool is_bare;
        accept(c, ',');
        accept_space(c);
        accept(c, '+');
        if (!read_clock(c, parts, &is_bare))
            return false;
    }
    parts->kind = MS_KIND_DURATION;
    parts->seconds += (int64_t)sign * days * MS_SECONDS_PER_DAY;
    return true;
}

/* Reads ISO 8601's P1DT2H3M4.5S. Years and months have no fixed length, so they are not read. */
static bool read_iso_duration(cursor *c, ms_date_parts *parts)
{
    static const int64_t SECONDS[] = {MS_SECONDS_PER_DAY, 3600, 60, 1};
    bool is_negative = accept(c, '-');
    if (!accept(c, 'P'))
        return false;
    for (size_t i = 0; i < 4 && (i != 1 || accept(c, 'T')); i++) {
        cursor rest = *c;
        int count;
        if (!read_digits(&rest, &count))
            continue;
        int64_t nanoseconds = i == 3 ? read_nanoseconds(&rest) : 0;
        if (!accept(&rest, "DHMS"[i]))
            continue;
        parts->kind = MS_KIND_DURATION;
        parts->seconds += count * SECONDS[i];
        parts->nanoseconds = nanoseconds;
        *c = rest;
    }
    apply_sign(is_negative, parts);
    return parts->kind == MS_KIND_DURATION;
}

/* Reads Polars' "1d 2h 3m 4s 500ms", in which each part has its own sign. */
static bool read_units(cursor *c, ms_date_parts *parts)
{
    static const struct {
        const char *name;
        int64_t seconds, nanoseconds;
    } UNITS[] = {{"d", MS_SECONDS_PER_DAY, 0}, {"h", 3600, 0},       {"m", 60, 0},    {"s", 1, 0},
                 {"ms", 0, 1000000},           {"\u00b5s", 0, 1000}, {"us", 0, 1000}, {"ns", 0, 1}};
    size_t found = 0;
    for (size_t i = 0; i < sizeof UNITS / sizeof *UNITS; i++) {
        cursor rest = *c;
        int sign = accept(&rest, '-') ? -1 : 1, count;
        if (!read_digits(&rest, &count))
            break;
        size_t length = strlen(UNITS[i].name);
        if ((size_t)(rest.end - rest.at) < length || memcmp(rest.at, UNITS[i].name, length) != 0)
            continue;
        rest.at += length;
        if (rest.at < rest.end && !accept(&rest, ' '))
            continue;
        parts->seconds += UNITS[i].seconds * sign * count;
        parts->nanoseconds += UNITS[i].nanoseconds * sign * count;
        found++;
        *c = rest;
    }
    parts->seconds += parts->nanoseconds / NANO;
    parts->nanoseconds %= NANO;
    parts->kind = MS_KIND_DURATION;
    parts->needs_support = found == 1;
    return found > 0;
}

static bool read_named_date_and_time(cursor *c, ms_date_parts *parts)
{
    return read_named_date(c, parts) && read_time_of_date(c, parts);
}

/* Returns a negative number unless both are digits. */
static inline int two_digits(const char *text)
{
    unsigned tens = (unsigned)(text[0] - '0'), units = (unsigned)(text[1] - '0');
    return tens <= 9 && units <= 9 ? (int)(10 * tens + units) : -1;
}

/* Long files are mostly written as 2024-12-31T23:59:59, whose fields are at fixed places. */
static inline bool read_full_iso(cursor c, ms_date_parts *parts)
{
    enum { LENGTH = sizeof "2024-12-31T23:59:59" - 1 };
    const char *at = c.at;
    if (c.end - at < LENGTH || at[4] != '-' || at[7] != '-' || (at[10] != 'T' && at[10] != ' ') ||
        at[13] != ':' || at[16] != ':')
        return false;
    int century = two_digits(at), year = two_digits(at + 2), month = two_digits(at + 5);
    int day = two_digits(at + 8), hour = two_digits(at + 11), minute = two_digits(at + 14);
    int second = two_digits(at + 17);
    if ((century | year | month | day | hour | minute | second) < 0 || hour > 23 || minute > 59 ||
        second > 59)
        return false;
    c.at += LENGTH;
    *parts = (ms_date_parts){MS_KIND_DATE_TIME,
                             {100 * century + year, month, day},
                             3600 * hour + 60 * minute + second,
                             .separator = '-'};
    parts->nanoseconds = read_nanoseconds(&c);
    return c.at == c.end || (read_zone(&c, parts) && c.at == c.end && !parts->has_unknown_zone);
}

static __attribute__((noinline)) bool read_any_form(const char *text, size_t length,
                                                    ms_date_parts *parts)
{
    static bool (*const OTHER_FORMS[])(cursor *, ms_date_parts *) = {
        read_time, read_days, read_iso_duration, read_units, read_named_date_and_time};
    cursor c = {text, text + length};
    *parts = (ms_date_parts){0};
    if (read_numeric_date(&c, parts))
        return read_time_of_date(&c, parts);
    for (size_t i = 0; i < sizeof OTHER_FORMS / sizeof *OTHER_FORMS; i++) {
        cursor own = {text, text + length};
        *parts = (ms_date_parts){0};
        if (OTHER_FORMS[i](&own, parts) && own.at == own.end)
            return true;
    }
    return false;
}

bool ms_date_scan(const char *text, size_t length, ms_date_parts *parts)
{
    return read_full_iso((cursor){text, text + length}, parts) ||
           read_any_form(text, length, parts);
}
