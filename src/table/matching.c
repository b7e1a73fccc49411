#include "table/matching.h"

#include "base/number.h"
#include "table/cells.h"
#include "table/dates.h"
#include "table/dictionary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *plural_of(ms_column_kind kind)
{
    return ms_kind_is_date(kind)      ? "dates"
           : kind == MS_KIND_TIME     ? "times of day"
           : kind == MS_KIND_DURATION ? "durations"
           : kind == MS_KIND_BOOLEAN  ? "true and false"
                                      : "numbers";
}

/* A file may hold a duration as seconds or as 01:30:00, and true and false as 1 and 0. A number is
 * never taken for a date or a time of day, since programs count those from different origins. */
static bool kinds_agree(ms_column_kind a, ms_column_kind b)
{
    if (ms_kind_is_date(a) || ms_kind_is_date(b))
        return ms_kind_is_date(a) && ms_kind_is_date(b);
    if (a == MS_KIND_NUMBER || b == MS_KIND_NUMBER)
        return a != MS_KIND_TIME && b != MS_KIND_TIME;
    return (a == MS_KIND_BOOLEAN) == (b == MS_KIND_BOOLEAN);
}

/* Returns NaN if the text is no value of this kind. */
static double parse_as(ms_column_kind kind, ms_date_order order, const char *text)
{
    ms_cell cell = {text, strlen(text)};
    ms_column_kind found;
    double value;
    if (ms_date_parse(text, cell.length, order, &found, &value))
        return ms_kind_is_temporal(kind) && kinds_agree(kind, found) ? value : NAN;
    if (ms_kind_is_temporal(kind))
        return NAN;
    if (ms_cell_among(cell, "true|false"))
        return ms_cell_among(cell, "true");
    return ms_number_parse(text, &value) && isfinite(value) ? value : NAN;
}

/* A level may be a NumPy date in years or hours, which is ISO 8601 cut short. */
static double parse_level(ms_column_kind kind, ms_date_order order, const char *text)
{
    double value = parse_as(kind, order, text);
    size_t length = strlen(text);
    bool is_year = length == strlen("1970"), is_hour = length == strlen("1970-01-01T00");
    if (!isnan(value) || !ms_kind_is_date(kind) || !(is_year || is_hour))
        return value;
    char whole[MS_DATE_SIZE];
    snprintf(whole, sizeof whole, "%s%s", text, is_year ? "-01-01" : ":00");
    return parse_as(kind, order, whole);
}

/* The only order in which all the levels that need one are dates. */
static ms_date_order settled_order(const ms_column *factor)
{
    bool day_first = true, month_first = true;
    for (size_t level = 0; level < factor->level_count; level++) {
        ms_date_parts parts;
        if (!ms_date_scan(factor->levels[level], strlen(factor->levels[level]), &parts))
            continue;
        if (parts.has_short_year && !isnan(ms_date_value(&parts, MS_DATE_ORDER_YMD)))
            return MS_DATE_ORDER_UNSET;
        day_first = day_first && !isnan(ms_date_value(&parts, MS_DATE_ORDER_DMY));
        month_first = month_first && !isnan(ms_date_value(&parts, MS_DATE_ORDER_MDY));
    }
    return day_first == month_first ? MS_DATE_ORDER_UNSET
           : day_first              ? MS_DATE_ORDER_DMY
                                    : MS_DATE_ORDER_MDY;
}

/* Turns levels into the values that they spell. Gives the first that spells none, if any. */
static ms_status read_levels(ms_task *task, ms_column_kind kind, ms_date_order order, size_t count,
                             ms_arena *arena, ms_column *column, const char **unread)
{
    MS_SCRATCH(scratch);
    double *of_level, *values;
    MS_ALLOC(task, &scratch, of_level, column->level_count);
    for (size_t level = 0; level < column->level_count; level++) {
        of_level[level] = parse_as(kind, order, column->levels[level]);
        if (isnan(of_level[level])) {
            *unread = column->levels[level];
            return MODSEL_OK;
        }
    }
    MS_ALLOC(task, arena, values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = isnan(column->values[i]) ? NAN : of_level[(size_t)column->values[i]];
    *column = (ms_column){.name = column->name, .values = values, .kind = kind};
    return MODSEL_OK;
}

/* Whether every level is a date that needs an order, or else every one a date that needs none. */
static bool are_dates(const ms_column *column, bool need_order)
{
    for (size_t level = 0; level < column->level_count; level++) {
        ms_date_parts parts;
        if (!ms_date_scan(column->levels[level], strlen(column->levels[level]), &parts) ||
            !ms_kind_is_date(parts.kind) || parts.needs_order != need_order ||
            (parts.is_doubtful && !need_order))
            return false;
    }
    return column->level_count > 0;
}

/* Dates whose own cells leave their order open are read as the training rows were. */
static ms_status borrow_order(ms_task *task, const ms_column *known, size_t count, ms_arena *arena,
                              ms_column *column)
{
    static const char *const FIRST_FIELDS[] = {
        [MS_DATE_ORDER_DMY] = "day", [MS_DATE_ORDER_MDY] = "month", [MS_DATE_ORDER_YMD] = "year"};
    const char *unread = NULL;
    if (!known->date_order || task->options->date_order)
        return MODSEL_OK;
    /* Most dates that start with a short year could also end with one. */
    if (known->date_order == MS_DATE_ORDER_YMD && column->date_order && !column->error)
        MS_NEED(task, column->error = ms_arena_printf(
                          arena,
                          "column '%s': the model was fitted to dates that start with their year; "
                          "give --date-order ymd, dmy or mdy for these",
                          column->name));
    /* One mistyped cell is enough to turn a few new rows round. */
    if (column->date_order && column->date_order != known->date_order && !column->error)
        ms_task_note(task,
                     "the dates of column '%s' are read %s first, as their cells imply, but the "
                     "training rows had the %s first; give --date-order if that is wrong",
                     column->name, FIRST_FIELDS[column->date_order],
                     FIRST_FIELDS[known->date_order]);
    if (!column->as_factor || !are_dates(column, true))
        return MODSEL_OK;
    MS_TRY(read_levels(task, known->kind, known->date_order, count, arena, column, &unread));
    if (!unread)
        ms_task_note(task, "the dates of column '%s' are read %s first, as in the training rows",
                     column->name, FIRST_FIELDS[known->date_order]);
    return MODSEL_OK;
}

static ms_status match_kind(ms_task *task, const ms_column *known, size_t count, ms_arena *arena,
                            ms_column *column)
{
    const char *unread = NULL;
    MS_TRY(borrow_order(task, known, count, arena, column));
    if (column->levels && !column->error) {
        ms_date_order order = task->options->date_order;
        order = order ? order : settled_order(column);
        order = order ? order : known->date_order;
        MS_TRY(read_levels(task, known->kind, order, count, arena, column, &unread));
    }
    if (column->error)
        return MODSEL_OK;
    if (unread) {
        MS_NEED(task,
                column->error = ms_arena_printf(
                    arena, "column '%s' holds text, such as '%s', but the model was fitted to %s",
                    column->name, unread, plural_of(known->kind)));
        return MODSEL_OK;
    }
    for (size_t i = 0; !kinds_agree(known->kind, column->kind) && i < count && !column->error; i++)
        if (!isnan(column->values[i]))
            MS_NEED(task, column->error = ms_arena_printf(
                              arena, "column '%s' holds %s, but the model was fitted to %s",
                              column->name, plural_of(column->kind), plural_of(known->kind)));
    return MODSEL_OK;
}

ms_status ms_index_level_by_value(ms_task *task, double value, size_t level, ms_arena *arena,
                                  ms_dictionary *index)
{
    size_t word;
    MS_TRY(ms_dictionary_add(task, arena, index, (const char *)&value, sizeof value, level, &word));
    if (index->items[word].line != level)
        index->items[word].line = SIZE_MAX;
    return MODSEL_OK;
}

/* Indexes the levels of a factor that are dates or times. */
static ms_status index_times(ms_task *task, const ms_column *factor, ms_column_kind kind,
                             ms_date_order order, ms_arena *arena, ms_dictionary *index)
{
    for (size_t level = 0; level < factor->level_count; level++) {
        double value = parse_level(kind, order, factor->levels[level]);
        if (!isnan(value))
            MS_TRY(ms_index_level_by_value(task, value, level, arena, index));
    }
    return MODSEL_OK;
}

/* Makes dates or times a factor, spelled as the levels of `known` that have the same values. */
static ms_status times_to_levels(ms_task *task, const ms_column *known, size_t count,
                                 ms_arena *arena, ms_column *column)
{
    MS_SCRATCH(scratch);
    ms_dictionary by_value = {0}, words = {0};
    ms_date_order order = settled_order(known);
    order = order ? order : task->options->date_order;
    order = order ? order : column->date_order;
    MS_TRY(index_times(task, known, column->kind, order, &scratch, &by_value));
    double *codes;
    MS_ALLOC(task, arena, codes, count);
    for (size_t i = 0; i < count; i++) {
        double value = codes[i] = column->values[i];
        if (isnan(value))
            continue;
        char iso[MS_DATE_SIZE];
        ms_date_format(column->kind, value, iso);
        size_t word = ms_dictionary_find(&by_value, (const char *)&value, sizeof value);
        if (word != SIZE_MAX && by_value.items[word].line == SIZE_MAX) {
            MS_NEED(task, column->error = ms_arena_printf(
                              arena,
                              "column '%s': the model has two levels that both mean %s; fit it "
                              "again, with factor(%s)",
                              column->name, iso, column->name));
            return MODSEL_OK;
        }
        const char *text = word == SIZE_MAX ? iso : known->levels[by_value.items[word].line];
        MS_TRY(ms_dictionary_add(task, &scratch, &words, text, strlen(text), 0, &word));
        codes[i] = (double)word;
    }
    column->kind = MS_KIND_NUMBER;
    column->original = NULL;
    return ms_dictionary_to_factor(task, &words, count, codes, arena, column);
}

static ms_status has_new_level(ms_task *task, const ms_column *known, const ms_column *column,
                               bool *found)
{
    MS_SCRATCH(scratch);
    ms_dictionary spellings = {0};
    for (size_t level = 0, word; level < known->level_count; level++)
        MS_TRY(ms_dictionary_add(task, &scratch, &spellings, known->levels[level],
                                 strlen(known->levels[level]), 0, &word));
    *found = false;
    for (size_t level = 0; level < column->level_count && !*found; level++)
        *found = ms_dictionary_find(&spellings, column->levels[level],
                                    strlen(column->levels[level])) == SIZE_MAX;
    return MODSEL_OK;
}

ms_status ms_column_match(ms_task *task, const ms_column *known, size_t count, ms_arena *arena,
                          ms_column *column)
{
    if (known->levels || known->kind != MS_KIND_NUMBER)
        MS_TRY(ms_column_make_dense(task, count, arena, column));
    if (!known->levels)
        return match_kind(task, known, count, arena, column);
    /* Dates are matched by value unless their spellings match, since programs write one instant
     * with or without its midnight, and in any zone. */
    const ms_column *written = column->original ? column->original : column;
    bool by_value =
        !column->error && (ms_kind_is_temporal(column->kind) || are_dates(column, false));
    if (by_value && written->levels)
        MS_TRY(has_new_level(task, known, written, &by_value));
    double seconds;
    if (column->kind == MS_KIND_DURATION && known->level_count > 0 &&
        ms_number_parse(known->levels[0], &seconds))
        by_value = false;
    const char *unread = NULL;
    if (by_value && column->levels)
        MS_TRY(read_levels(task, MS_KIND_DATE_TIME, MS_DATE_ORDER_UNSET, count, arena, column,
                           &unread));
    return by_value && !unread ? times_to_levels(task, known, count, arena, column)
                               : ms_column_match_levels(task, known, count, arena, column);
}
