#include "table/raw_table.h"

#include "table/cells.h"
#include "table/dates.h"

/* After this many cells such as 1.234, with no sign of a decimal comma, the mark is the point. */
enum { MAX_AMBIGUOUS_CELLS = 10000 };

/* A column with more distinct words than this probably holds unique identifiers. */
enum { MAX_WORDS_LOOKED_UP = 1 << 16 };

/* A column with this many words, nearly all of them dates, cannot turn out to be a factor. */
enum { DATE_SAMPLE_WORDS = 256, MIN_SAMPLE_DATES = 240 };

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

/* Reads a date that can mean nothing else, whatever the other cells are. */
static bool read_certain_date(ms_cell cell, ms_date_parts *parts, double *value)
{
    return ms_date_scan(cell.text, cell.length, parts) && ms_kind_is_date(parts->kind) &&
           !parts->needs_order && !parts->is_doubtful && !parts->lacks_day &&
           !parts->has_short_year && !isnan(*value = ms_date_value(parts, MS_DATE_ORDER_UNSET));
}

static bool lists_a_date(const ms_options *options)
{
    ms_date_parts parts;
    for (size_t i = 0; i < options->na_values.count; i++)
        if (ms_date_scan(options->na_values.items[i], strlen(options->na_values.items[i]), &parts))
            return true;
    return false;
}

static void detect_dates(ms_raw_column *raw)
{
    size_t dates = 0, zoned = 0, unzoned = 0;
    for (const ms_word *word = raw->words.items; word < raw->words.items + raw->words.count;
         word++) {
        ms_date_parts parts;
        double value;
        if (!read_certain_date((ms_cell){word->text, word->length}, &parts, &value))
            continue;
        dates++;
        *(parts.has_zone ? &zoned : &unzoned) += parts.kind == MS_KIND_DATE_TIME;
    }
    raw->holds_dates = dates >= MIN_SAMPLE_DATES;
    raw->has_zones = zoned > unzoned;
}

bool ms_raw_look_up(const ms_raw_column *raw, ms_cell cell, char plain_mark, double *value)
{
    ms_date_parts parts;
    if (raw->holds_dates && read_certain_date(cell, &parts, value) &&
        (parts.has_zone == raw->has_zones || parts.kind == MS_KIND_DATE))
        return true;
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
    /* A date that --na-values lists must stay a word. */
    if (word == known && known + 1 == DATE_SAMPLE_WORDS && raw->is_text &&
        !lists_a_date(raw_table->records->task->options))
        detect_dates(raw);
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
