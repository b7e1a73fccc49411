#include "table/preview.h"

#include "table/cells.h"

#include <string.h>

/* The preview ends at this many records that are not comments, or sooner in a wide file. */
enum { PREVIEW_RECORDS = 200, MIN_RECORDS = 12, PREVIEW_BYTES = 1 << 18, MAX_RECORDS = 100000 };

/* Comments only break ties. A separator that gives a cell for each of --columns is favoured, but
 * not so much that a wrong count of names splits numbers at their decimal commas. */
static const double COMMENT_VOTE = 0.001, NAMES_BONUS = 1.25;

static ms_status add_profile(ms_records *records, ms_file_position before, ms_arena *arena,
                             ms_preview *preview)
{
    const ms_record *record = &records->record;
    ms_record_profile profile = {.before = before,
                                 .line = record->line,
                                 .first_byte = record->first_byte,
                                 .count = record->count};
    uint8_t *kinds;
    MS_ALLOC(records->task, arena, kinds, record->count);
    for (size_t j = 0; j < record->count; j++) {
        ms_cell cell = record->items[j];
        if (cell.length == 0)
            continue;
        kinds[j] = ms_cell_is_number(cell)                                    ? MS_CELL_NUMBER
                   : ms_cell_is_missing(cell) || ms_cell_may_be_missing(cell) ? MS_CELL_MISSING
                                                                              : MS_CELL_TEXT;
        profile.filled++;
        profile.numbers += kinds[j] == MS_CELL_NUMBER;
        profile.malformed += kinds[j] == MS_CELL_TEXT && ms_cell_is_malformed(cell);
        profile.units += kinds[j] == MS_CELL_TEXT && profile.numbers == 0 && ms_cell_is_unit(cell);
    }
    profile.kinds = kinds;
    MS_PUSH(records->task, arena, preview, profile);
    return MODSEL_OK;
}

/* Rows with numbers count for more, so that a long preamble does not outvote a short table. */
static double vote_of(const ms_record_profile *profile)
{
    if (profile->first_byte == '#' && profile->numbers == 0)
        return COMMENT_VOTE;
    return 1 + 2 * (double)profile->numbers / (double)profile->filled;
}

static double votes_for(const ms_preview *preview, size_t width)
{
    double votes = 0;
    for (size_t i = 0; i < preview->count; i++)
        if (preview->items[i].count == width)
            votes += vote_of(&preview->items[i]);
    return votes;
}

static size_t modal_width(const ms_preview *preview)
{
    size_t best = 0;
    double max_votes = 0;
    size_t first = preview->count > PREVIEW_RECORDS ? preview->count - PREVIEW_RECORDS : 0;
    for (size_t i = first; i < preview->count; i++) {
        size_t width = preview->items[i].count;
        double votes = width == best ? 0 : votes_for(preview, width);
        if (votes > max_votes || (votes == max_votes && width > best)) {
            max_votes = votes;
            best = width;
        }
    }
    return best;
}

static void find_filled_columns(ms_preview *preview)
{
    preview->first = preview->width;
    for (size_t i = 0; i < preview->count; i++)
        for (size_t j = 0; preview->items[i].count == preview->width && j < preview->width; j++)
            if (preview->items[i].kinds[j] != MS_CELL_EMPTY) {
                preview->first = ms_min_size(preview->first, j);
                preview->end = j < preview->end ? preview->end : j + 1;
            }
}

static size_t records_in_block(const ms_options *options)
{
    if (options->max_rows <= 0 || (options->skip_rows < 0 && !options->columns.count))
        return SIZE_MAX;
    return (size_t)options->max_rows + !options->columns.count;
}

ms_status ms_preview_read(ms_records *records, char separator, ms_arena *arena, ms_preview *preview)
{
    ms_file_position start = records->position;
    *preview = (ms_preview){.separator = separator};
    records->separator = separator;
    size_t left = records_in_block(records->task->options);
    for (size_t kept = 0; left > 0 && kept < PREVIEW_RECORDS && preview->count < MAX_RECORDS;) {
        ms_file_position before = records->position;
        if (before.offset - start.offset >
            (kept < MIN_RECORDS ? MS_MAX_RECORD_SIZE : PREVIEW_BYTES))
            break;
        ms_status status = ms_records_next(records);
        /* An unclosed quote may only mean that this separator is wrong. If the file is malformed,
         * the full read reports it. */
        if (status == MODSEL_ERROR_DATA && records->at_end)
            break;
        MS_TRY(status);
        if (records->record.count == 0)
            break;
        MS_TRY(add_profile(records, before, arena, preview));
        kept += records->record.first_byte != '#';
        /* A row may start with a label such as "#3". */
        const ms_record_profile *last = &preview->items[preview->count - 1];
        ms_cell first = records->record.items[0];
        left -= last->first_byte != '#' ||
                (last->numbers > 0 && first.length > 1 && first.text[1] != ' ');
    }
    ms_records_seek(records, start);
    preview->width = modal_width(preview);
    find_filled_columns(preview);
    return MODSEL_OK;
}

static ms_status parse_separator(ms_task *task, const char *given, char *separator)
{
    static const struct {
        const char *words;
        char separator;
    } NAMED[] = {{"tab|\\t", '\t'}, {"space|spaces", ' '}, {"comma", ','}, {"semicolon", ';'}};
    *separator = given[0];
    if (!given[1] && !strchr("\"\r\n", given[0]) && (unsigned char)given[0] < 0x80)
        return MODSEL_OK;
    for (size_t i = 0; i < MS_COUNT_OF(NAMED); i++) {
        *separator = NAMED[i].separator;
        if (ms_cell_among((ms_cell){given, strlen(given)}, NAMED[i].words))
            return MODSEL_OK;
    }
    return ms_fail(task, MODSEL_ERROR_USAGE,
                   "--separator takes one character, or tab or space, not '%s'", given);
}

ms_status ms_preview_detect(ms_records *records, ms_arena *arena, ms_preview *preview)
{
    const char *given = records->task->options->separator;
    if (given) {
        char separator;
        MS_TRY(parse_separator(records->task, given, &separator));
        return ms_preview_read(records, separator, arena, preview);
    }
    double max_votes = 0;
    for (const char *separator = MS_SEPARATORS; *separator; separator++) {
        ms_preview trial;
        MS_TRY(ms_preview_read(records, *separator, arena, &trial));
        double votes = votes_for(&trial, trial.width) * (*separator == ' ' ? MS_SPACE_DISCOUNT : 1);
        if (trial.end == trial.first + records->task->options->columns.count)
            votes *= NAMES_BONUS;
        if (trial.width > 1 && votes > max_votes) {
            max_votes = votes;
            *preview = trial;
        }
    }
    return max_votes > 0 ? MODSEL_OK : ms_preview_read(records, MS_NO_SEPARATOR, arena, preview);
}
