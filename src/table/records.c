#include "table/records.h"

#include "table/table.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

/* Large reads save system calls. */
enum { READ_SIZE = 1 << 18 };

static ms_status fail_length(const ms_records *records, size_t line)
{
    return ms_fail(records->task, MODSEL_ERROR_LIMIT,
                   "%s, line %zu: a row may be %d MB long; is a closing quote missing?",
                   records->name, line, MS_MAX_RECORD_SIZE >> 20);
}

ms_status ms_records_reserve(ms_records *records, size_t bytes)
{
    size_t used = records->can_rewind ? 0 : records->position.offset;
    /* The file's start is kept for a while, so that a refusal can search it, even in a pipe. */
    if (used > (records->has_discarded ? 0 : READ_SIZE)) {
        records->has_discarded = true;
        memmove(records->buffer, records->buffer + used, records->size - used + MS_LINE_PADDING);
        records->size -= used;
        records->next_feed = records->next_feed > used ? records->next_feed - used : 0;
        records->next_return = records->next_return > used ? records->next_return - used : 0;
        records->position.offset = 0;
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
    ms_status status =
        ms_stream_read(task, records->stream, records->buffer + records->size, bytes, &added);
    records->has_failed = status != MODSEL_OK;
    MS_TRY(status);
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

/* Returns the offset of the first `wanted` from `from` on, or the buffer's size. `*known` caches
 * the result, so that a file without that character is not searched again for each line. */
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
    return ms_min_size(find_next(records, '\n', from, &records->next_feed),
                       find_next(records, '\r', from, &records->next_return));
}

/* The last byte read may be half of a CRLF, and the next read must not alter a line's padding. */
static bool is_buffered(const ms_records *records, size_t line_end)
{
    return records->at_end || line_end + MS_LINE_PADDING <= records->size;
}

/* Moves past the line that ends at `end`. Its text is NULL past the end of the file. */
static inline ms_cell consume_line(const ms_records *records, size_t end,
                                   ms_file_position *position)
{
    const char *text = records->buffer + position->offset;
    size_t length = end - position->offset, left = records->size - position->offset;
    size_t ending = left - length >= 2 && !memcmp(text + length, "\r\n", 2) ? 2 : left > length;
    position->offset = end + ending;
    position->lines_read += left > 0;
    return (ms_cell){left ? text : NULL, length};
}

static ms_status next_line(ms_records *records, ms_cell *line)
{
    for (size_t length = 0;;) {
        size_t end = find_line_end(records, records->position.offset + length);
        length = end - records->position.offset;
        if (length > MS_MAX_RECORD_SIZE)
            return fail_length(records, records->position.lines_read + 1);
        if (is_buffered(records, end)) {
            *line = consume_line(records, end, &records->position);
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

typedef struct csv_state {
    ms_text *cells; /* each as its length and then its bytes */
    bool complete;
} csv_state;

static void on_csv_cell(void *text, size_t length, void *state)
{
    ms_text *cells = ((csv_state *)state)->cells;
    ms_text_append(cells, &length, sizeof length);
    ms_text_append(cells, text, length);
}

static void on_csv_record(int ending, void *state)
{
    (void)ending;
    ((csv_state *)state)->complete = true;
}

/* Splits a record with any quoting, taking more lines while a quote is open. */
static ms_status split_quoted(ms_records *records, ms_cell line)
{
    struct csv_parser parser __attribute__((cleanup(csv_free)));
    csv_state state = {.cells = &records->unquoted};
    csv_init(&parser, CSV_REPALL_NL);
    /* A line may hold any byte but a line end. */
    csv_set_delim(&parser, records->separator == MS_NO_SEPARATOR ? '\r' : records->separator);
    csv_set_blk_size(&parser, READ_SIZE / 4);
    records->unquoted.size = 0;
    for (size_t size = 0;;) {
        csv_parse(&parser, line.text, line.length, on_csv_cell, on_csv_record, &state);
        csv_parse(&parser, "\n", 1, on_csv_cell, on_csv_record, &state);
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
    for (ms_line_scanner line = ms_line_start(text, records->separator); line.next;) {
        ms_cell cell;
        if (!ms_line_next_cell(&line, &cell))
            return split_quoted(records, text);
        MS_TRY(add_cell(records, cell));
    }
    return MODSEL_OK;
}

/* Whether the line is empty, a horizontal rule, or the Ctrl-Z that ends a DOS file. */
static inline bool is_empty(ms_cell line)
{
    static const bool IN_RULES[256] = {['-'] = 1, ['='] = 1, ['+'] = 1, [':'] = 1, ['|'] = 1,
                                       [','] = 1, [';'] = 1, [' '] = 1, ['\t'] = 1};
    size_t dashes = 0;
    if (line.length <= 1)
        return line.length == 0 || line.text[0] == '\x1a';
    /* Scanning backwards rejects a row sooner, since its last character is no minus sign. */
    for (size_t i = line.length; i-- > 0;) {
        if (!IN_RULES[(unsigned char)line.text[i]])
            return false;
        dashes += line.text[i] == '-' || line.text[i] == '=';
    }
    return dashes >= 3 && 2 * dashes > line.length;
}

ms_status ms_records_next_line(ms_records *records, ms_cell *line)
{
    do
        MS_TRY(next_line(records, line));
    while (line->text && is_empty(*line));
    return MODSEL_OK;
}

ms_status ms_records_next(ms_records *records)
{
    ms_record *record = &records->record;
    for (;;) {
        ms_cell line;
        record->count = 0;
        MS_TRY(ms_records_next_line(records, &line));
        if (!line.text)
            return MODSEL_OK;
        record->line = records->position.lines_read;
        record->first_byte = line.text[0];
        MS_TRY(split(records, line));
        for (size_t j = 0; j < record->count; j++)
            if (record->items[j].length > 0)
                return MODSEL_OK;
    }
}

ms_status ms_records_list(ms_task *task, ms_records *records, size_t bytes, size_t max_lines,
                          ms_file_position *ahead, ms_listed_line *lines, size_t *count)
{
    *count = 0;
    while (!is_buffered(records, find_line_end(records, ahead->offset))) {
        if (records->capacity < records->size + bytes + MS_LINE_PADDING)
            return MODSEL_OK;
        MS_TRY(fill(task, records, bytes));
    }
    /* The compiler can keep these local copies in registers. */
    ms_records view = *records;
    ms_file_position position = *ahead;
    size_t listed = 0, last = position.offset + 2 * bytes;
    while (listed < max_lines && position.offset < view.size && position.offset < last) {
        size_t end = find_line_end(&view, position.offset);
        if (!is_buffered(&view, end) || end - position.offset > MS_MAX_RECORD_SIZE)
            break;
        ms_cell text = consume_line(&view, end, &position);
        if (!is_empty(text))
            lines[listed++] = (ms_listed_line){text, position};
    }
    *ahead = position;
    *count = listed;
    return MODSEL_OK;
}

ms_status ms_records_skip(ms_records *records, size_t line_count)
{
    ms_cell line = {"", 0};
    records->can_rewind = false;
    for (size_t i = 0; i < line_count && line.text; i++)
        MS_TRY(next_line(records, &line));
    records->can_rewind = true;
    return MODSEL_OK;
}

void ms_records_seek(ms_records *records, ms_file_position position)
{
    records->position = position;
    records->next_feed = records->next_return = 0;
}

ms_status ms_records_check_start(ms_records *records)
{
    return ms_stream_check_start(records->stream, records->signature, records->signature_size,
                                 &records->bom_size);
}

ms_status ms_records_open(ms_task *task, const char *path, ms_records *records)
{
    *records = (ms_records){.task = task, .separator = ',', .can_rewind = true};
    ms_encoding encoding = {task->options->encoding, "--encoding"};
    MS_TRY(ms_stream_open(task, path, encoding, &records->stream));
    records->name = ms_stream_name(records->stream);
    while (records->size < MS_SIGNATURE_SIZE && !records->at_end)
        MS_TRY(read_more(records));
    records->signature_size = ms_min_size(records->size, MS_SIGNATURE_SIZE);
    memcpy(records->signature, records->buffer, records->signature_size);
    /* A preamble may hold any bytes, so these count against the file only once it is refused. */
    bool may_be_preamble =
        task->options->skip_rows > 0 || memchr(records->signature, '\0', records->signature_size);
    ms_status status = ms_records_check_start(records);
    records->position.offset = records->bom_size;
    return may_be_preamble ? MODSEL_OK : status;
}

void ms_records_close(ms_records *records)
{
    ms_stream_close(&records->stream);
    ms_text_free(&records->unquoted);
    ms_arena_free(&records->arena);
    free(records->buffer);
}
