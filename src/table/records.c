#include "table/records.h"

#include "table/table.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

enum { READ_SIZE = 1 << 18, START_SIZE = 8 };

static ms_status fail_length(const ms_records *records, size_t line)
{
    return ms_fail(records->task, MODSEL_ERROR_LIMIT,
                   "%s, line %zu: a row may be %d MB long; is a closing quote missing?",
                   records->name, line, MS_MAX_RECORD_SIZE >> 20);
}

ms_status ms_records_reserve(ms_records *records, size_t bytes)
{
    size_t used = records->holds ? 0 : records->place.offset;
    if (used > 0) {
        memmove(records->buffer, records->buffer + used, records->size - used + MS_LINE_PADDING);
        records->size -= used;
        records->next_feed = records->next_feed > used ? records->next_feed - used : 0;
        records->next_return = records->next_return > used ? records->next_return - used : 0;
        records->place.offset = 0;
    }
    if (records->capacity < records->size + bytes + MS_LINE_PADDING) {
        size_t capacity = 2 * records->size + bytes + READ_SIZE;
        char *buffer = realloc(records->buffer, capacity);
        MS_NEED(records->task, buffer);
        records->buffer = buffer;
        records->capacity = capacity;
    }
    return MODSEL_OK;
}

static ms_status fill(ms_task *task, ms_records *records, size_t bytes)
{
    size_t added;
    MS_TRY(ms_stream_read(task, records->stream, records->buffer + records->size, bytes, &added));
    records->size += added;
    memset(records->buffer + records->size, '\n', MS_LINE_PADDING);
    records->at_end = added == 0;
    return MODSEL_OK;
}

static ms_status read_more(ms_records *records)
{
    MS_TRY(ms_records_reserve(records, READ_SIZE));
    return fill(records->task, records, READ_SIZE);
}

/* The offset of the first `wanted` from `from` on, or the buffer's size. None lies between `from`
 * and `*known`, which spares a file that lacks it a search for each line. */
static inline size_t find_next(const ms_records *records, char wanted, size_t from, size_t *known)
{
    from = *known > from ? *known : from;
    if (from < records->size && records->buffer[from] != wanted) {
        const char *found = memchr(records->buffer + from, wanted, records->size - from);
        from = found ? (size_t)(found - records->buffer) : records->size;
    }
    return *known = from;
}

static inline size_t find_line_end(ms_records *records, size_t from)
{
    size_t feed = find_next(records, '\n', from, &records->next_feed);
    size_t carriage = find_next(records, '\r', from, &records->next_return);
    return feed < carriage ? feed : carriage;
}

/* The last byte read may be the first half of a CRLF, and the next read must not write to a
 * line's padding. */
static bool is_whole(const ms_records *records, size_t line_end)
{
    return records->at_end || line_end + MS_LINE_PADDING <= records->size;
}

/* Moves past the line that ends at `end`. Its text is NULL past the end of the file. */
static inline ms_cell pass_line(const ms_records *records, size_t end, ms_place *place)
{
    const char *text = records->buffer + place->offset;
    size_t length = end - place->offset, left = records->size - place->offset;
    size_t ending = left - length >= 2 && !memcmp(text + length, "\r\n", 2) ? 2 : left > length;
    place->offset = end + ending;
    place->lines_read += left > 0;
    return (ms_cell){left ? text : NULL, length};
}

static ms_status next_line(ms_records *records, ms_cell *line)
{
    for (size_t length = 0;;) {
        size_t end = find_line_end(records, records->place.offset + length);
        length = end - records->place.offset;
        if (length > MS_MAX_RECORD_SIZE)
            return fail_length(records, records->place.lines_read + 1);
        if (is_whole(records, end)) {
            *line = pass_line(records, end, &records->place);
            return MODSEL_OK;
        }
        MS_TRY(read_more(records));
    }
}

static ms_status add_cell(ms_records *records, ms_cell cell)
{
    ms_record *record = &records->record;
    if (record->count == MS_MAX_COLUMNS)
        return ms_fail(records->task, MODSEL_ERROR_LIMIT,
                       "%s, line %zu: a table may have %d columns", records->name, record->line,
                       MS_MAX_COLUMNS);
    if (record->count < record->capacity)
        record->items[record->count++] = cell;
    else
        MS_PUSH(records->task, &records->arena, record, cell);
    return MODSEL_OK;
}

typedef struct gathering {
    ms_text *cells; /* each as its length and then its bytes */
    bool complete;
} gathering;

static void gather_cell(void *text, size_t length, void *state)
{
    ms_text *cells = ((gathering *)state)->cells;
    ms_text_append(cells, &length, sizeof length);
    ms_text_append(cells, text, length);
}

static void end_record(int ending, void *state)
{
    (void)ending;
    ((gathering *)state)->complete = true;
}

/* Splits a record with any quoting, taking more lines while a quote is open. */
static ms_status split_quoted(ms_records *records, ms_cell line)
{
    struct csv_parser parser __attribute__((cleanup(csv_free)));
    gathering state = {.cells = &records->unquoted};
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, records->separator == MS_NO_SEPARATOR ? 0 : records->separator);
    csv_set_blk_size(&parser, READ_SIZE / 4);
    records->unquoted.size = 0;
    for (size_t size = 0;;) {
        csv_parse(&parser, line.text, line.length, gather_cell, end_record, &state);
        csv_parse(&parser, "\n", 1, gather_cell, end_record, &state);
        MS_NEED(records->task, csv_error(&parser) == CSV_SUCCESS);
        if (state.complete)
            break;
        size += line.length + 1;
        if (size > MS_MAX_RECORD_SIZE)
            return fail_length(records, records->record.line);
        MS_TRY(next_line(records, &line));
        if (!line.text)
            return ms_fail(records->task, MODSEL_ERROR_DATA,
                           "%s, line %zu: a quote opens and is never closed", records->name,
                           records->record.line);
    }
    MS_TRY(ms_text_finish(&records->unquoted, records->task));
    records->record.count = 0;
    for (size_t at = 0, length; at < records->unquoted.size; at += sizeof length + length) {
        const char *cell = records->unquoted.bytes + at;
        memcpy(&length, cell, sizeof length);
        MS_TRY(add_cell(records,
                        ms_cell_between(cell + sizeof length, cell + sizeof length + length)));
    }
    return MODSEL_OK;
}

static ms_status split(ms_records *records, ms_cell text)
{
    if (records->only_libcsv && records->separator != ' ')
        return split_quoted(records, text);
    for (ms_line line = ms_line_start(text, records->separator); line.next;) {
        ms_cell cell;
        if (!ms_line_take(&line, &cell))
            return split_quoted(records, text);
        MS_TRY(add_cell(records, cell));
    }
    return MODSEL_OK;
}

/* No text, a rule across the table, or the Ctrl-Z with which old DOS programs end a file. */
static inline bool is_empty(ms_cell line)
{
    static const bool IN_RULES[256] = {['-'] = 1, ['='] = 1, ['+'] = 1, [':'] = 1, ['|'] = 1,
                                       [','] = 1, [';'] = 1, [' '] = 1, ['\t'] = 1};
    size_t strokes = 0;
    if (line.length <= 1)
        return line.length == 0 || line.text[0] == '\x1a';
    /* From the end, where a row's minus signs are not. */
    for (size_t i = line.length; i-- > 0;) {
        if (!IN_RULES[(unsigned char)line.text[i]])
            return false;
        strokes += line.text[i] == '-' || line.text[i] == '=';
    }
    return strokes >= 3 && 2 * strokes > line.length;
}

ms_status ms_records_next(ms_records *records)
{
    ms_record *record = &records->record;
    for (;;) {
        ms_cell line;
        record->count = 0;
        MS_TRY(next_line(records, &line));
        if (!line.text)
            return MODSEL_OK;
        if (is_empty(line))
            continue;
        record->line = records->place.lines_read;
        record->opening = line.text[0];
        MS_TRY(split(records, line));
        for (size_t j = 0; j < record->count; j++)
            if (record->items[j].length > 0)
                return MODSEL_OK;
    }
}

ms_status ms_records_list(ms_task *task, ms_records *records, size_t bytes, size_t most,
                          ms_place *ahead, ms_listed_line *lines, size_t *count)
{
    *count = 0;
    while (!is_whole(records, find_line_end(records, ahead->offset))) {
        if (records->capacity < records->size + bytes + MS_LINE_PADDING)
            return MODSEL_OK;
        MS_TRY(fill(task, records, bytes));
    }
    /* Copies, which the compiler can keep in registers. */
    ms_records view = *records;
    ms_place place = *ahead;
    size_t listed = 0, last = place.offset + 2 * bytes;
    while (listed < most && place.offset < view.size && place.offset < last) {
        size_t end = find_line_end(&view, place.offset);
        if (!is_whole(&view, end) || end - place.offset > MS_MAX_RECORD_SIZE)
            break;
        ms_cell text = pass_line(&view, end, &place);
        if (!is_empty(text))
            lines[listed++] = (ms_listed_line){text, place};
    }
    *ahead = place;
    *count = listed;
    return MODSEL_OK;
}

ms_status ms_records_skip(ms_records *records, size_t line_count)
{
    ms_cell line = {"", 0};
    records->holds = false;
    for (size_t i = 0; i < line_count && line.text; i++)
        MS_TRY(next_line(records, &line));
    records->holds = true;
    return MODSEL_OK;
}

void ms_records_seek(ms_records *records, ms_place place)
{
    records->place = place;
    records->next_feed = records->next_return = 0;
}

ms_status ms_records_open(ms_task *task, const char *path, ms_records *records)
{
    *records = (ms_records){.task = task, .separator = ',', .holds = true};
    ms_encoding encoding = {task->options->encoding, "--encoding"};
    MS_TRY(ms_stream_open(task, path, encoding, &records->stream));
    records->name = ms_stream_name(records->stream);
    while (records->size < START_SIZE && !records->at_end)
        MS_TRY(read_more(records));
    return ms_stream_check_start(records->stream, records->buffer, records->size,
                                 &records->place.offset);
}

void ms_records_close(ms_records *records)
{
    ms_stream_close(&records->stream);
    ms_text_free(&records->unquoted);
    ms_arena_free(&records->arena);
    free(records->buffer);
}
