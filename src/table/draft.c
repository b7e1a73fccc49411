#include "table/draft.h"

#include "table/cells.h"

#include <math.h>
#include <string.h>

/* This many cells such as 1.234, with no sign of a decimal comma, settle on the point. */
enum { MOST_DOUBTFUL = 10000 };

/* Past this many words a column is likely to be identifiers, each of them new. */
enum { MOST_LOOKED_UP = 1 << 16 };

ms_status ms_drafts_start(ms_drafts *drafts, ms_records *records, size_t count)
{
    const char *given = records->task->options->decimal;
    drafts->records = records;
    drafts->count = count;
    MS_ALLOC(records->task, &drafts->arena, drafts->columns, count);
    if (!given)
        return MODSEL_OK;
    ms_cell word = {given, strlen(given)};
    if (!ms_cell_among(word, ".|point|dot|,|comma"))
        return ms_fail(records->task, MODSEL_ERROR_USAGE, "--decimal takes . or , and not '%s'",
                       given);
    drafts->mark = ms_cell_among(word, ",|comma") ? ',' : '.';
    drafts->mark_is_given = true;
    return MODSEL_OK;
}

static void look_for_mark(ms_drafts *drafts, ms_cell cell)
{
    ms_readings readings = ms_cell_readings(cell);
    drafts->mark = ms_readings_mark(readings);
    if (ms_readings_differ(readings) && drafts->records->separator != ';' &&
        memchr(cell.text, '.', cell.length) && ++drafts->doubtful_count > MOST_DOUBTFUL)
        drafts->mark = '.';
}

static inline bool read_plain(ms_cell cell, char mark, double *value)
{
    const char *end = cell.text + cell.length;
    return cell.length > 0 && ms_number_scan(cell.text, end, mark, value) == end &&
           isfinite(*value) && !ms_draft_is_long_integer(cell, *value);
}

bool ms_draft_look_up(const ms_draft *draft, ms_cell cell, char plain_mark, double *value)
{
    if (!draft->is_text && read_plain(cell, plain_mark, value))
        return true;
    *value = NAN;
    if (ms_cell_is_missing(cell))
        return true;
    size_t word = draft->is_text && draft->words.count < MOST_LOOKED_UP
                      ? ms_words_find(&draft->words, cell.text, cell.length)
                      : SIZE_MAX;
    if (word != SIZE_MAX)
        *value = ms_draft_value(word);
    return word != SIZE_MAX;
}

ms_status ms_drafts_add_cell(ms_drafts *drafts, size_t column, size_t row, ms_cell cell,
                             size_t line)
{
    ms_draft *draft = &drafts->columns[column];
    double *value = &draft->values[row];
    if (ms_draft_look_up(draft, cell, ms_drafts_plain_mark(drafts), value))
        return MODSEL_OK;
    if (!drafts->mark && !draft->is_text) {
        look_for_mark(drafts, cell);
        if (drafts->mark && read_plain(cell, drafts->mark, value))
            return MODSEL_OK;
    }
    size_t known = draft->words.count;
    size_t word;
    MS_TRY(ms_words_add(drafts->records->task, &drafts->arena, &draft->words, cell.text,
                        cell.length, line, &word));
    if (word == known && !ms_is_text(cell.text, cell.length))
        return ms_stream_fail_encoding(drafts->records->stream, line);
    *value = ms_draft_value(word);
    return MODSEL_OK;
}

ms_status ms_drafts_add(ms_drafts *drafts, size_t row)
{
    const ms_record *record = &drafts->records->record;
    drafts->first_line = row == 0 ? record->line : drafts->first_line;
    for (size_t j = 0; j < drafts->count; j++) {
        ms_cell cell = j < record->count ? record->items[j] : (ms_cell){"", 0};
        MS_TRY(ms_drafts_add_cell(drafts, j, row, cell, record->line));
    }
    return MODSEL_OK;
}
