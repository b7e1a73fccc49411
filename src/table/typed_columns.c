#include "table/typed_columns.h"

#include "table/cells.h"
#include "table/date_column.h"
#include "table/dates.h"

#include <inttypes.h>

enum { NANOSECONDS_PER_SECOND = 1000000000 };

ms_status ms_table_add_ticks(ms_task *task, ms_table *table, const char *name, ms_column_kind kind,
                             const int64_t *ticks, int64_t ticks_per_second)
{
    if (ticks_per_second < 1 || NANOSECONDS_PER_SECOND % ticks_per_second != 0)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "the ticks in a second must divide 1,000,000,000, and %" PRId64 " does not",
                       ticks_per_second);
    double *values;
    MS_ALLOC(task, &table->arena, values, table->row_count);
    for (size_t i = 0; i < table->row_count; i++) {
        values[i] = ticks[i] == MODSEL_NO_TICKS
                        ? NAN
                        : ms_date_from_ticks(kind, ticks[i], ticks_per_second);
        if (kind == MS_KIND_TIME && (values[i] < 0 || values[i] > MS_SECONDS_PER_DAY))
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "column '%s' is %g seconds in row %zu, which is no time of day",
                           name ? name : "", values[i], i + 1);
        if (kind == MS_KIND_DATE && values[i] > floor(values[i]))
            kind = MS_KIND_DATE_TIME;
    }
    MS_TRY(ms_table_add_numbers(task, table, name, values));
    table->columns[table->column_count - 1].kind = kind;
    return MODSEL_OK;
}

/* Gives a factor's cells to the reader of a file's dates. A word's line is its first row. */
static ms_status recognise_dates(ms_task *task, ms_table *table, ms_column *column)
{
    MS_SCRATCH(scratch);
    ms_raw_column raw = {0};
    uint32_t *uses;
    size_t *words; /* of each level, plus 1 */
    MS_ALLOC(task, &scratch, uses, column->level_count);
    MS_ALLOC(task, &scratch, words, column->level_count);
    MS_ALLOC(task, &scratch, raw.values, table->row_count);
    for (size_t i = 0; i < table->row_count; i++) {
        raw.values[i] = NAN;
        if (isnan(column->values[i]))
            continue;
        size_t level = (size_t)column->values[i];
        ms_cell cell = {column->levels[level], strlen(column->levels[level])};
        if (!words[level]) {
            MS_TRY(ms_dictionary_add(task, &scratch, &raw.words, cell.text, cell.length, i + 1,
                                     &words[level]));
            words[level]++;
        }
        raw.values[i] = ms_raw_box_word(words[level] - 1);
        uses[words[level] - 1] += !ms_cell_may_be_missing(cell) && !ms_cell_is_missing_mark(cell);
    }
    ms_column read = {.name = column->name, .is_row_names = column->is_row_names};
    MS_TRY(ms_date_column_read(task, &raw, uses, table, &read));
    column->error = read.error;
    column->as_factor = read.as_factor;
    if (read.error || !ms_kind_is_temporal(read.kind))
        return MODSEL_OK;
    read.original = ms_arena_copy(&table->arena, column, 1, sizeof *column);
    read.values = ms_arena_copy(&table->arena, raw.values, table->row_count, sizeof(double));
    MS_NEED(task, read.original && read.values);
    *column = read;
    return MODSEL_OK;
}

ms_status ms_table_add_cells(ms_task *task, ms_table *table, const char *name,
                             const char *const *cells)
{
    MS_TRY(ms_table_add_text(task, table, name, cells));
    ms_column *column = &table->columns[table->column_count - 1];
    ms_status status = column->level_count ? recognise_dates(task, table, column) : MODSEL_OK;
    table->column_count -= status != MODSEL_OK;
    return status;
}

ms_status ms_table_add_codes(ms_task *task, ms_table *table, const char *name, const int32_t *codes,
                             const char *const *levels, size_t level_count)
{
    MS_SCRATCH(scratch);
    const char **cells, **ordered;
    size_t *sorted_of, *place_of; /* each plus 1, so that 0 is none */
    MS_ALLOC(task, &scratch, cells, table->row_count);
    MS_ALLOC(task, &scratch, sorted_of, level_count);
    MS_ALLOC(task, &scratch, place_of, level_count);
    MS_ALLOC(task, &table->arena, ordered, level_count);
    for (size_t i = 0; i < table->row_count; i++) {
        if (codes[i] >= 0 && (size_t)codes[i] >= level_count)
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "column '%s' has the code %" PRId32 " in row %zu, but only %zu levels, "
                           "which count from 0",
                           name ? name : "", codes[i], i + 1, level_count);
        cells[i] = codes[i] < 0 ? NULL : levels[codes[i]];
    }
    MS_TRY(ms_table_add_text(task, table, name, cells));
    ms_column *column = &table->columns[table->column_count - 1];
    if (!column->levels)
        return MODSEL_OK;

    /* Spellings that were merged take the place of the first. */
    double *values = (double *)column->values;
    for (size_t i = 0; i < table->row_count; i++)
        if (!isnan(values[i]))
            sorted_of[codes[i]] = (size_t)values[i] + 1;
    for (size_t code = 0, placed = 0; code < level_count; code++) {
        if (sorted_of[code] && !place_of[sorted_of[code] - 1]) {
            ordered[placed++] = column->levels[sorted_of[code] - 1];
            place_of[sorted_of[code] - 1] = placed;
        }
    }
    for (size_t i = 0; i < table->row_count; i++)
        if (!isnan(values[i]))
            values[i] = (double)(place_of[(size_t)values[i]] - 1);
    column->levels = ordered;
    return MODSEL_OK;
}
