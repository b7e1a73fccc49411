#include "table/layout.h"

#include "table/cells.h"
#include "table/dictionary.h"
#include "table/preview.h"

#include <string.h>

#define NO_HEADER SIZE_MAX

/* A preamble may hold a few numeric lines. More than this means that the data have begun. */
enum { MAX_PREAMBLE_ROWS = 3 };

enum { LINES_FOR_QUOTES = 10 }; /* enough to get past a few missing values */

/* Finds the majority kind of cell in each of `width` columns, over the rows from `first` on. */
static ms_status find_kinds(ms_task *task, const ms_preview *preview, size_t first, size_t width,
                            ms_arena *arena, ms_cell_kind **kinds)
{
    MS_ALLOC(task, arena, *kinds, width);
    for (size_t j = 0; j < width; j++) {
        size_t counts[MS_CELL_TEXT + 1] = {0};
        for (size_t i = first; i < preview->count; i++)
            if (j < preview->items[i].count && preview->items[i].count >= preview->width)
                counts[preview->items[i].kinds[j]]++;
        (*kinds)[j] = counts[MS_CELL_TEXT] > counts[MS_CELL_NUMBER] ? MS_CELL_TEXT
                      : counts[MS_CELL_NUMBER] > 0                  ? MS_CELL_NUMBER
                                                                    : MS_CELL_EMPTY;
    }
    return MODSEL_OK;
}

/* Counts the numeric columns in which this record has text, which is evidence of a header. */
static size_t count_names(const ms_record_profile *record, const ms_cell_kind *kinds, size_t width)
{
    /* R leaves out the cell above its row names. */
    size_t shift = record->count + 1 == width && kinds[width - 1] != MS_CELL_EMPTY;
    size_t names = 0;
    for (size_t j = 0; j < record->count && j + shift < width; j++)
        names += kinds[j + shift] == MS_CELL_NUMBER && record->kinds[j] == MS_CELL_TEXT;
    return names;
}

static bool spans_table(const ms_record_profile *record, const ms_cell_kind *kinds, size_t width)
{
    size_t used = 0;
    for (size_t j = 0; j < width; j++)
        used += kinds[j] != MS_CELL_EMPTY;
    return 2 * record->filled > used || (record->count >= width && 2 * record->filled == used);
}

/* Whether a record holds the units of the full line of names just above it. */
static bool holds_units(const ms_preview *preview, size_t index)
{
    if (index == 0 || index >= preview->count)
        return false;
    const ms_record_profile *record = &preview->items[index];
    const ms_record_profile *above = record - 1;
    return record->numbers == 0 && 2 * record->units > record->filled && above->first_byte != '#' &&
           above->line + 1 == record->line && above->count == record->count && above->count > 1 &&
           above->filled >= record->filled && above->numbers == 0 && above->units < record->units;
}

/* Once the header is known, a few familiar units will do, if words stand above all the numbers. */
static bool is_row_of_units(const ms_preview *preview, size_t index, const ms_cell_kind *kinds,
                            size_t width)
{
    size_t numeric = 0;
    for (size_t j = 0; j < width; j++)
        numeric += kinds[j] == MS_CELL_NUMBER;
    if (numeric == 0 || index >= preview->count)
        return false;
    const ms_record_profile *record = &preview->items[index];
    return holds_units(preview, index) ||
           (numeric > 1 && record->units > record->malformed && record->numbers == 0 &&
            record->first_byte != '#' && count_names(record, kinds, width) == numeric);
}

/* Whether a record is a row under `header`, though it has text among its numbers. Above a
 * narrow table, a title or a "key, value" line is as likely to be as full as the header. */
static bool is_malformed_row(const ms_preview *preview, size_t header, size_t index, size_t names,
                             size_t header_names)
{
    if (header == NO_HEADER || names > header_names)
        return false;
    const ms_record_profile *record = &preview->items[index];
    const ms_record_profile *above = &preview->items[header];
    if (above->line + (index - header) != record->line || above->filled < record->filled ||
        above->malformed > record->malformed)
        return false;
    return record->filled > 2 || record->malformed > above->malformed || record->numbers > 0;
}

/* Returns the last record with the most names before the data start. A comment is chosen only if no
 * other record qualifies, since NumPy writes its header as one. */
static size_t find_header(const ms_preview *preview, const ms_cell_kind *kinds)
{
    size_t header = NO_HEADER, comment = NO_HEADER, first_full = NO_HEADER;
    size_t max_names = 1, rows = 0;
    for (size_t i = 0; i < preview->count; i++) {
        const ms_record_profile *record = &preview->items[i];
        size_t names = count_names(record, kinds, preview->width);
        bool spans = spans_table(record, kinds, preview->width);
        if (record->first_byte == '#') {
            comment = rows == 0 && spans && record->count <= preview->width + 1 ? i : comment;
            continue;
        }
        bool leads = first_full == NO_HEADER ||
                     (rows == 0 && preview->items[first_full].filled == 1 && record->filled > 1);
        if (spans && leads)
            first_full = i;
        if (is_malformed_row(preview, header, i, names, max_names) && names > 0)
            continue;
        if (names >= max_names && (spans || record->count == preview->width) &&
            !holds_units(preview, i)) {
            header = i;
            max_names = names;
        } else if (record->numbers > 0 && (spans || record->count == preview->width)) {
            bool found =
                header != NO_HEADER && spans_table(&preview->items[header], kinds, preview->width);
            rows += names == 0;
            if ((found && names == 0) || rows > MAX_PREAMBLE_ROWS)
                break;
        }
    }
    if (header != NO_HEADER && (comment == NO_HEADER || preview->items[header].numbers == 0))
        return header;
    return comment != NO_HEADER && rows > 0 ? comment : first_full != NO_HEADER ? first_full : 0;
}

/* Whether the rows have one cell more than the header because they start with R's row names. */
static bool has_row_names(const ms_preview *preview, size_t header, size_t name_count)
{
    if (name_count + 1 != preview->width || header + 1 == preview->count ||
        preview->items[header].first_byte == '#')
        return false;
    bool last_is_used = false;
    for (size_t i = header + 1; i < preview->count; i++) {
        const ms_record_profile *row = &preview->items[i];
        if (row->count != preview->width || row->first_byte == '#')
            continue;
        if (row->first_byte != '"' && preview->items[header].first_byte == '"')
            return false;
        /* A stray decimal comma makes a row too long in just this way. */
        if (row->first_byte != '"' && row->kinds[0] != MS_CELL_TEXT && preview->separator == ',')
            return false;
        last_is_used = last_is_used || row->kinds[name_count] != MS_CELL_EMPTY;
    }
    return last_is_used;
}

/* One column with decimal commas looks like two columns under one name. */
static bool is_one_column(const ms_preview *preview, size_t header)
{
    const ms_record_profile *record = &preview->items[header];
    if (preview->separator != ',' || preview->width != 2 || record->first_byte == '"')
        return false;
    return record->count == 1 || (record->numbers == 2 && header > 0 && record[-1].count == 1 &&
                                  record[-1].first_byte != '#');
}

/* Line breaks and odd spaces in a name become one plain space, so that it can be typed. */
static ms_status copy_name(ms_records *records, ms_cell cell, ms_arena *arena, const char **name)
{
    if (!ms_is_text(cell.text, cell.length))
        return ms_stream_fail_encoding(records->stream, records->record.line);
    char *copy = ms_arena_string(arena, cell.text, cell.length);
    MS_NEED(records->task, copy);
    char *end = copy;
    for (const char *next = copy; *next; next++) {
        bool unbreakable = strncmp(next, "\u00a0", 2) == 0;
        next += unbreakable;
        if (!unbreakable && *next != '\n')
            *end++ = *next;
        else if (end > copy && end[-1] != ' ')
            *end++ = ' ';
    }
    end[end > copy && end[-1] == ' ' ? -1 : 0] = '\0';
    *name = copy;
    return MODSEL_OK;
}

static ms_status read_names(ms_records *records, const ms_preview *preview, size_t header,
                            ms_arena *arena, ms_layout *layout)
{
    records->separator = preview->separator;
    ms_records_seek(records, preview->items[header].before);
    MS_TRY(ms_records_next(records));
    ms_cell *cells = records->record.items;
    size_t count = records->record.count;
    if (records->record.first_byte == '#') {
        while (cells->length > 0 && (cells->text[0] == '#' || cells->text[0] == ' '))
            *cells = (ms_cell){cells->text + 1, cells->length - 1};
        if (cells->length == 0 && preview->separator == ' ' && count > 1) {
            cells++;
            count--;
        }
    }
    size_t shift = has_row_names(preview, header, count);
    layout->width = count + shift;
    layout->header_line = records->record.line;
    MS_ALLOC(records->task, arena, layout->names, layout->width);
    layout->names[0] = "";
    for (size_t j = 0; j < count; j++)
        MS_TRY(copy_name(records, cells[j], arena, &layout->names[j + shift]));
    if (shift)
        ms_task_note(records->task,
                     "%s: the rows have one cell more than the header, so the first is read as the "
                     "row's name",
                     records->name);
    return MODSEL_OK;
}

/* Instruments append settings to the header. Between spaces, though, the extra cells may be words
 * of any name, so nothing shows which column has which. */
static void cut_header(ms_records *records, const ms_preview *preview, size_t header,
                       ms_layout *layout)
{
    size_t width = preview->width;
    if (width >= layout->width || !*layout->names[width] || preview->separator == ' ')
        return;
    for (size_t i = header + 1; i < preview->count; i++)
        for (size_t j = width; preview->items[i].numbers > 0 && j < preview->items[i].count; j++)
            if (preview->items[i].kinds[j] != MS_CELL_EMPTY && preview->items[i].first_byte != '#')
                return;
    ms_task_note(records->task,
                 "%s: no row fills the header's cells from '%s' on, so they are ignored",
                 records->name, layout->names[width]);
    layout->width = width;
    layout->is_header_cut = true;
}

static ms_status choose_header(ms_records *records, ms_arena *arena, ms_preview *preview,
                               size_t *header)
{
    ms_cell_kind *kinds;
    *header = 0;
    if (records->task->options->skip_rows >= 0)
        return MODSEL_OK;
    MS_TRY(find_kinds(records->task, preview, preview->count / 2, preview->width, arena, &kinds));
    *header = find_header(preview, kinds);
    return MODSEL_OK;
}

static ms_status check_header(const ms_records *records, const ms_preview *preview, size_t header)
{
    const ms_record_profile *record = &preview->items[header];
    if (records->task->options->skip_rows >= 0)
        return MODSEL_OK;
    if (record->numbers == record->filled)
        return ms_fail(records->task, MODSEL_ERROR_DATA,
                       "%s, line %zu: numbers where the header should be (if they are the "
                       "names, give just --skip-rows %zu)",
                       records->name, record->line, record->line - 1);
    if (2 * record->numbers >= record->filled)
        ms_task_note(records->task, "%s: line %zu is read as the header, though it holds numbers",
                     records->name, record->line);
    bool skips_text = false;
    for (size_t i = 0; i < header; i++)
        skips_text = skips_text || preview->items[i].first_byte != '#';
    if (skips_text)
        ms_task_note(records->task, "%s: the header is line %zu; the lines above are skipped",
                     records->name, record->line);
    return MODSEL_OK;
}

static ms_status find_text_columns(ms_task *task, const ms_preview *preview, size_t first,
                                   ms_arena *arena, ms_layout *layout, ms_cell_kind **kinds)
{
    ms_preview rows = *preview;
    if (task->options->max_rows > 0)
        rows.count =
            ms_min_size(rows.count, first + (size_t)task->options->max_rows +
                                        (first < rows.count && rows.items[first].units > 0));
    bool *is_text;
    MS_TRY(find_kinds(task, &rows, first, layout->width, arena, kinds));
    MS_ALLOC(task, arena, is_text, layout->width);
    for (size_t j = 0; j < layout->width; j++)
        is_text[j] = (*kinds)[j] == MS_CELL_TEXT;
    layout->is_text = is_text;
    return MODSEL_OK;
}

/* Under one name, a comma or a space is part of the cell, unless it parts numbers. */
static ms_status join_one_column(ms_records *records, ms_arena *arena, ms_preview *preview)
{
    ms_preview whole;
    MS_TRY(ms_preview_read(records, MS_NO_SEPARATOR, arena, &whole));
    if (whole.count > 0 && (whole.items[whole.count - 1].numbers == 1 ||
                            (preview->separator == ' ' && preview->items[0].numbers == 0)))
        *preview = whole;
    return MODSEL_OK;
}

/* Passes over a first row that only repeats the given names. */
static ms_status skip_same_names(ms_records *records, const ms_layout *layout, size_t *skipped)
{
    ms_file_position start = records->position;
    MS_TRY(ms_records_next(records));
    const ms_record *record = &records->record;
    bool same = record->count >= layout->width;
    for (size_t j = 0; same && j < layout->width; j++)
        same = record->items[j].length == strlen(layout->names[j]) &&
               memcmp(record->items[j].text, layout->names[j], record->items[j].length) == 0 &&
               !ms_cell_is_number(record->items[j]);
    *skipped = same;
    if (!same)
        ms_records_seek(records, start);
    return MODSEL_OK;
}

static ms_status use_given_names(ms_records *records, ms_preview *preview, ms_arena *scratch,
                                 ms_arena *arena, ms_layout *layout)
{
    ms_task *task = records->task;
    ms_names given = task->options->columns;
    if (given.count == 1 && !task->options->separator)
        MS_TRY(join_one_column(records, scratch, preview));
    records->separator = preview->separator;
    /* Rows that start with a separator need no name for the empty cell. */
    size_t shift = preview->end == preview->first + given.count ? preview->first : 0;
    layout->width = shift + given.count;
    MS_ALLOC(task, arena, layout->names, layout->width);
    for (size_t j = 0; j < layout->width; j++) {
        const char *name = j < shift ? "" : given.items[j - shift];
        MS_NEED(task, layout->names[j] = ms_arena_string(arena, name, strlen(name)));
    }
    size_t first;
    ms_cell_kind *kinds;
    MS_TRY(skip_same_names(records, layout, &first));
    MS_TRY(find_text_columns(task, preview, first, arena, layout, &kinds));
    while (first < preview->count && preview->items[first].first_byte == '#')
        first++;
    if (task->options->skip_rows < 0 && first < preview->count &&
        preview->items[first].numbers == 0 &&
        count_names(&preview->items[first], kinds, layout->width) > 0)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s, line %zu: text where the rows should start",
                       records->name, preview->items[first].line);
    return MODSEL_OK;
}

static ms_status use_header(ms_records *records, ms_preview *preview, ms_arena *scratch,
                            ms_arena *arena, ms_layout *layout)
{
    ms_task *task = records->task;
    size_t header;
    MS_TRY(choose_header(records, scratch, preview, &header));
    if (!task->options->separator && is_one_column(preview, header)) {
        MS_TRY(join_one_column(records, scratch, preview));
        MS_TRY(choose_header(records, scratch, preview, &header));
    }
    MS_TRY(check_header(records, preview, header));
    MS_TRY(read_names(records, preview, header, arena, layout));
    cut_header(records, preview, header, layout);

    ms_cell_kind *kinds;
    MS_TRY(find_text_columns(task, preview, header + 1, arena, layout, &kinds));
    if (is_row_of_units(preview, header + 1, kinds, layout->width)) {
        MS_TRY(ms_records_next(records));
        ms_task_note(task, "%s: line %zu holds units, and is skipped", records->name,
                     records->record.line);
    }
    return MODSEL_OK;
}

/* A number that holds the separator, such as "1,234", has to be quoted, and so shows nothing. */
static ms_status find_quoted_columns(ms_records *records, ms_arena *arena, ms_layout *layout)
{
    MS_SCRATCH(scratch);
    bool *is_quoted, *is_bare, has_bare = false;
    MS_ALLOC(records->task, arena, is_quoted, layout->width);
    MS_ALLOC(records->task, &scratch, is_bare, layout->width);
    const ms_file_position start = records->position;
    for (size_t i = 0; i < LINES_FOR_QUOTES; i++) {
        ms_cell text, cell;
        MS_TRY(ms_records_next_line(records, &text));
        if (!text.text)
            break;
        ms_line_scanner line = ms_line_start(text, records->separator);
        for (size_t j = 0; line.next && j < layout->width; j++) {
            const bool has_quote = line.next < line.end && *line.next == '"';
            if (!ms_line_next_cell(&line, &cell))
                break;
            if (ms_cell_is_number(cell) && !memchr(cell.text, records->separator, cell.length))
                (has_quote ? is_quoted : is_bare)[j] = true;
            has_bare |= is_bare[j];
        }
    }
    ms_records_seek(records, start);
    for (size_t j = 0; j < layout->width; j++)
        is_quoted[j] &= has_bare && !is_bare[j];
    layout->is_quoted = is_quoted;
    return MODSEL_OK;
}

ms_status ms_layout_find(ms_records *records, ms_arena *arena, ms_layout *layout)
{
    ms_task *task = records->task;
    MS_SCRATCH(scratch);
    ms_preview preview;
    if (task->options->skip_rows > 0)
        MS_TRY(ms_records_skip(records, (size_t)task->options->skip_rows));
    MS_TRY(ms_preview_detect(records, &scratch, &preview));
    if (preview.count == 0) {
        MS_TRY(ms_records_next(records));
        return ms_fail(task, MODSEL_ERROR_DATA, "%s is empty%s", records->name,
                       task->options->skip_rows > 0 ? " after the lines that --skip-rows skips"
                                                    : "");
    }
    MS_TRY(task->options->columns.count
               ? use_given_names(records, &preview, &scratch, arena, layout)
               : use_header(records, &preview, &scratch, arena, layout));
    MS_TRY(find_quoted_columns(records, arena, layout));
    records->can_rewind = false;
    return MODSEL_OK;
}
