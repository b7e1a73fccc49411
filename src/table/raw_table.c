#include "table/raw_table.h"

#include "table/cells.h"

/* After this many cells such as 1.234, with no sign of a decimal comma, the mark is the point. */
enum { MAX_AMBIGUOUS_CELLS = 10000 };

/* A column with more distinct words than this probably holds unique identifiers. */
enum { MAX_WORDS_LOOKED_UP = 1 << 16 };

ms_status ms_raw_table_start(ms_raw_table *raw_table, ms_records *records, size_t count)
{
    const char *given = records->task->options->decimal;
    raw_table->records = records;
    raw_table->count = count;
    MS_ALLOC(records->task, &raw_table->arena, raw_table->columns, count);
    if (!given)
        return MODSEL_OK;
    ms_cell word = {given, strlen(given)};
    if (!ms_cell_among(word, ".|point|dot|,|comma"))
        return ms_fail(records->task, MODSEL_ERROR_USAGE, "--decimal takes . or , and not '%s'",
                       given);
    raw_table->mark = ms_cell_among(word, ",|comma") ? ',' : '.';
    raw_table->mark_is_given = true;
    return MODSEL_OK;
}

static void detect_mark(ms_raw_table *raw_table, ms_cell cell)
{
    ms_cell_value parsed = ms_cell_parse(cell);
    raw_table->mark = ms_cell_implied_mark(parsed);
    if (ms_cell_is_ambiguous(parsed) && raw_table->records->separator != ';' &&
        memchr(cell.text, '.', cell.length) && ++raw_table->ambiguous_count > MAX_AMBIGUOUS_CELLS)
        raw_table->mark = '.';
}

static inline bool read_plain(ms_cell cell, char mark, double *value)
{
    const char *end = cell.text + cell.length;
    return cell.length > 0 && ms_number_scan(cell.text, end, mark, value) == end &&
           isfinite(*value) && !ms_is_inexact_integer(cell, *value);
}

bool ms_raw_look_up(const ms_raw_column *raw, ms_cell cell, char plain_mark, double *value)
{
    if (!raw->is_text && read_plain(cell, plain_mark, value))
        return true;
    *value = NAN;
    if (ms_cell_is_missing(cell))
        return true;
    size_t word = raw->is_text && raw->words.count < MAX_WORDS_LOOKED_UP
                      ? ms_dictionary_find(&raw->words, cell.text, cell.length)
                      : SIZE_MAX;
    if (word != SIZE_MAX)
        *value = ms_raw_box_word(word);
    return word != SIZE_MAX;
}

ms_status ms_raw_table_add_cell(ms_raw_table *raw_table, size_t column, size_t row, ms_cell cell,
                                size_t line)
{
    ms_raw_column *raw = &raw_table->columns[column];
    double *value = &raw->values[row];
    if (ms_raw_look_up(raw, cell, ms_raw_plain_mark(raw_table), value))
        return MODSEL_OK;
    if (!raw_table->mark && !raw->is_text) {
        detect_mark(raw_table, cell);
        if (raw_table->mark && read_plain(cell, raw_table->mark, value))
            return MODSEL_OK;
    }
    size_t known = raw->words.count;
    size_t word;
    MS_TRY(ms_dictionary_add(raw_table->records->task, &raw_table->arena, &raw->words, cell.text,
                             cell.length, line, &word));
    if (word == known && !ms_is_text(cell.text, cell.length))
        return ms_stream_fail_encoding(raw_table->records->stream, line);
    *value = ms_raw_box_word(word);
    return MODSEL_OK;
}

ms_status ms_raw_table_add_row(ms_raw_table *raw_table, size_t row)
{
    const ms_record *record = &raw_table->records->record;
    raw_table->first_line = row == 0 ? record->line : raw_table->first_line;
    for (size_t j = 0; j < raw_table->count; j++) {
        ms_cell cell = j < record->count ? record->items[j] : (ms_cell){"", 0};
        MS_TRY(ms_raw_table_add_cell(raw_table, j, row, cell, record->line));
    }
    return MODSEL_OK;
}
