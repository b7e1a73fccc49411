#include "table/read.h"

#include "table/advice.h"
#include "table/batch.h"
#include "table/cells.h"
#include "table/layout.h"
#include "table/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MIN_BATCH_LINES = 64,
    SERIAL_BATCHES = 16,       /* read serially after a batch of mostly irregular lines */
    MAX_FOOTER_ROWS = 30,      /* a longer run is taken to be data */
    MAX_LEVELS_COMPARED = 200, /* bounds the quadratic search for similar levels */
    MIN_ROWS_IN_TOTAL = 4      /* fewer rows may add up to the next by chance */
};
static const double TOTAL_TOLERANCE = 1e-9; /* relative; allows for rounding in the sum */

/* Trailing summaries and footnotes, which are dropped if no row of data follows them. */
typedef struct footer {
    size_t line; /* 0 when the last row was data */
    size_t row;
    size_t ragged_line; /* of its first row with the wrong number of cells; or 0 */
    size_t ragged_count;
} footer;

typedef struct reader {
    ms_records *records;
    ms_layout layout;
    ms_raw_table raw_table;
    ms_table *table;
    size_t row_capacity;
    size_t named_width; /* up to the last column with a name */
    size_t comment_count;
    size_t max_rows;
    size_t last_line; /* of the last row that is surely data */
    bool has_ended;
    bool is_miscoded; /* a row of the table has bytes that are not text */
    footer footer;
    size_t suspect_line; /* the first that looked like a footer, but is read as data */
} reader;

static void close_reader(reader *self)
{
    ms_arena_free(&self->raw_table.arena);
}

static ms_status start_columns(reader *self)
{
    ms_table *table = self->table;
    size_t width = self->layout.width;
    MS_TRY(ms_raw_table_start(&self->raw_table, self->records, width));
    MS_ALLOC(self->records->task, &table->arena, table->columns, width);
    table->column_count = table->column_capacity = table->heap_column_count = width;
    for (size_t j = 0; j < width; j++) {
        const char *name = self->layout.names[j];
        table->columns[j].name = name;
        /* pandas gives this name to its own index when it reads a file back. */
        table->columns[j].is_row_names = !*name || strcmp(name, "Unnamed: 0") == 0;
        self->raw_table.columns[j].is_text = self->layout.is_text[j];
        self->named_width = *name ? j + 1 : self->named_width;
    }
    return MODSEL_OK;
}

/* realloc() moves large blocks without a copy, and their unused pages are never touched. */
static ms_status resize_columns(reader *self, size_t capacity)
{
    for (size_t j = 0; j < self->raw_table.count; j++) {
        double *values = realloc(self->raw_table.columns[j].values, capacity * sizeof *values);
        MS_NEED(self->records->task, values);
        self->table->columns[j].values = self->raw_table.columns[j].values = values;
    }
    self->row_capacity = capacity;
    return MODSEL_OK;
}

static ms_status reserve_rows(reader *self, size_t more_rows)
{
    size_t needed = self->table->row_count + more_rows;
    return needed <= self->row_capacity ? MODSEL_OK : resize_columns(self, needed + needed / 2);
}

static bool is_ragged(const reader *self, const ms_record *record)
{
    for (size_t j = self->layout.width; j < record->count; j++)
        if (record->items[j].length > 0)
            return true;
    return record->count < self->named_width;
}

static ms_status fail_ragged(const reader *self, size_t line, size_t count)
{
    char separator = self->records->separator;
    const char *advice =
        separator == ' ' ? "write NA for a missing value, and quote text that has spaces"
        : count < self->layout.width ? "give every column a cell, even an empty one"
        : separator == ','           ? "quote any cell that holds a comma"
                                     : "quote any cell that holds the separator";
    const ms_layout *layout = &self->layout;
    ms_task *task = self->records->task;
    ms_fail(task, MODSEL_ERROR_DATA, "%s, line %zu: %zu cell%s", self->records->name, line, count,
            count == 1 ? "" : "s");
    if (!layout->header_line && self->table->row_count == 0)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s, but --columns names %zu", task->message,
                       task->options->columns.count);
    if (!layout->header_line || layout->is_header_cut)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s, but the first rows have %zu; %s",
                       task->message, layout->width, advice);
    return ms_fail(task, MODSEL_ERROR_DATA,
                   "%s, but the header on line %zu has %zu; %s, or check --separator",
                   task->message, layout->header_line, layout->width, advice);
}

/* A row may itself start with "#3" as a label, or with a spreadsheet's "#N/A". */
static bool is_comment(const reader *self, const ms_record *record)
{
    if (record->first_byte != '#')
        return false;
    ms_cell first = record->items[0];
    if (is_ragged(self, record) || first.length == 1 || first.text[1] == ' ')
        return true;
    return !self->layout.is_text[0] && !(first.text[1] >= 'A' && first.text[1] <= 'Z') &&
           first.text[1] != '#';
}

/* In a text column "Average" may be a level, so the row's numbers must confirm the summary. */
static bool is_summary(reader *self, size_t column, ms_cell label)
{
    size_t rows = self->footer.line ? self->footer.row : self->table->row_count;
    if (!self->layout.is_text[column] || ms_summary_matches(&self->raw_table, rows, column, label))
        return true;
    self->suspect_line = self->suspect_line ? self->suspect_line : self->records->record.line;
    return false;
}

static bool is_footer(reader *self, const ms_record *record, bool ragged)
{
    size_t column = 0;
    while (record->items[column].length == 0)
        column++;
    ms_cell label = record->items[column];
    if ((label.text[0] >= '+' && label.text[0] <= '9') || column >= self->layout.width ||
        self->table->row_count == 0 || self->layout.width == 1)
        return false;
    if (ms_dictionary_find(&self->raw_table.columns[column].words, label.text, label.length) !=
        SIZE_MAX)
        return false;
    bool summarises = ms_summary_is_label(label);
    label.length -= label.text[label.length - 1] == ':';
    if (summarises)
        return ragged || is_summary(self, column, label);
    if (self->footer.line && ms_cell_among(label, "sd|stdev|std|se|sem|variance|min|max|count|n"))
        return true;
    if (ms_cell_is_missing(label) || ms_cell_may_be_missing(label) || ms_cell_is_number(label) ||
        (!ragged && self->layout.is_text[column]))
        return false;
    for (size_t j = column + 1; j < record->count; j++)
        if (record->items[j].length > 0 && (!ragged || ms_cell_is_number(record->items[j])))
            return false;
    return true;
}

static ms_status add_row(reader *self, const ms_record *record)
{
    ms_table *table = self->table;
    footer *tail = &self->footer;
    bool ragged = is_ragged(self, record);
    if (ragged && !tail->ragged_line) {
        tail->ragged_line = record->line;
        tail->ragged_count = record->count;
    }
    if (is_footer(self, record, ragged) &&
        (!tail->line || table->row_count - tail->row < MAX_FOOTER_ROWS)) {
        tail->row = tail->line ? tail->row : table->row_count;
        tail->line = tail->line ? tail->line : record->line;
    } else if (tail->ragged_line) {
        return fail_ragged(self, tail->ragged_line, tail->ragged_count);
    } else if (tail->line) {
        self->suspect_line = self->suspect_line ? self->suspect_line : tail->line;
        tail->line = 0;
    }
    if (table->row_count == MS_MAX_ROWS)
        return ms_fail(self->records->task, MODSEL_ERROR_LIMIT, "%s: a table may have %d rows",
                       table->source, MS_MAX_ROWS);
    MS_TRY(reserve_rows(self, 1));
    ms_status status = ms_raw_table_add_row(&self->raw_table, table->row_count++);
    self->is_miscoded = status == MODSEL_ERROR_DATA && !tail->line;
    self->last_line = tail->line ? self->last_line : self->records->position.lines_read;
    return status;
}

static ms_status read_record(reader *self)
{
    const ms_record *record = &self->records->record;
    self->has_ended = self->table->row_count == self->max_rows;
    if (!self->has_ended)
        MS_TRY(ms_records_next(self->records));
    self->has_ended = self->has_ended || record->count == 0;
    if (self->has_ended)
        return MODSEL_OK;
    if (!is_comment(self, record))
        return add_row(self, record);
    self->comment_count++;
    return MODSEL_OK;
}

static ms_status read_batch(reader *self, ms_line_batch *batch)
{
    ms_table *table = self->table;
    /* Batches grow with the table, so that a small file allocates little memory. */
    size_t max_lines = MIN_BATCH_LINES + table->row_count, accepted = 0;
    max_lines =
        ms_min_size(ms_min_size(max_lines, batch->capacity), self->max_rows - table->row_count);
    if (max_lines == 0 || table->row_count + max_lines > MS_MAX_ROWS)
        return MODSEL_OK;
    MS_TRY(reserve_rows(self, max_lines));
    MS_TRY(ms_line_batch_convert(batch, table->row_count, max_lines));
    for (size_t i = 0, run; i < batch->count; i += run ? run : 1) {
        run = 0;
        /* A record may have taken several lines. */
        if (batch->lines[i].after.lines_read <= self->records->position.lines_read)
            continue;
        ms_status status =
            self->footer.line ? MODSEL_OK : ms_line_batch_accept(batch, i, table->row_count, &run);
        self->is_miscoded = status == MODSEL_ERROR_DATA;
        MS_TRY(status);
        if (run == 0)
            MS_TRY(read_record(self));
        else
            self->last_line = self->records->position.lines_read;
        table->row_count += run;
        accepted += run;
    }
    /* Where most lines need libcsv, converting them first is wasted. */
    for (size_t i = 0;
         2 * accepted < batch->count && i < SERIAL_BATCHES * batch->count && !self->has_ended; i++)
        MS_TRY(read_record(self));
    return MODSEL_OK;
}

static ms_status read_rows(reader *self)
{
    ms_line_batch batch;
    MS_TRY(ms_line_batch_start(&batch, &self->raw_table));
    while (!self->has_ended) {
        if (self->table->row_count > 0 && !self->records->only_libcsv)
            MS_TRY(read_batch(self, &batch));
        MS_TRY(read_record(self));
    }
    if (self->table->row_count > 0)
        return MODSEL_OK;
    if (!self->layout.header_line)
        return ms_fail(self->records->task, MODSEL_ERROR_DATA, "%s has no rows",
                       self->table->source);
    return ms_fail(self->records->task, MODSEL_ERROR_DATA,
                   "%s has no rows below its header on line %zu", self->table->source,
                   self->layout.header_line);
}

/* Reads the layout and the rows, or says which options would. */
static ms_status read_block(reader *self)
{
    ms_status status = ms_layout_find(self->records, &self->table->arena, &self->layout);
    if (status == MODSEL_OK) {
        MS_TRY(start_columns(self));
        status = read_rows(self);
    }
    if (status != MODSEL_ERROR_DATA || self->records->has_failed)
        return status;
    if (self->is_miscoded) {
        MS_TRY(ms_records_check_start(self->records));
        return status;
    }
    ms_block known = {.header_line = self->layout.header_line,
                      .first_line = self->raw_table.first_line,
                      .last_line = self->last_line,
                      .row_count = self->footer.line ? self->footer.row : self->table->row_count,
                      .has_more = true};
    return ms_advise_layout(self->records, known);
}

/* One --max-rows serves the data and the --test file, which may be longer. */
static ms_status note_further_rows(reader *self)
{
    ms_records *records = self->records;
    ms_cell text, cell;
    size_t count = 0, numbers = 0;
    if (self->table->row_count < self->max_rows)
        return MODSEL_OK;
    ms_status status = ms_records_next_line(records, &text);
    if (status != MODSEL_OK || !text.text)
        return status == MODSEL_CANCELLED ? status : MODSEL_OK;
    for (ms_line_scanner line = ms_line_start(text, records->separator);
         line.next && ms_line_next_cell(&line, &cell); count++)
        numbers += ms_cell_is_number(cell);
    if (count >= self->named_width && numbers > 0)
        ms_task_note(records->task, "%s: --max-rows leaves out the rows from line %zu on",
                     records->name, records->position.lines_read);
    return MODSEL_OK;
}

static ms_status finish_rows(reader *self)
{
    ms_task *task = self->records->task;
    ms_table *table = self->table;
    if (self->comment_count > 0)
        ms_task_note(task, "%s: skipped %zu comment line%s%s", table->source, self->comment_count,
                     self->comment_count == 1 ? "" : "s",
                     self->layout.header_line ? " below the header" : "");
    if (self->suspect_line)
        ms_task_note(task,
                     "%s: line %zu may be a summary or a remark, but is read as data; delete it if "
                     "it is none",
                     table->source, self->suspect_line);
    if (self->footer.line) {
        table->row_count = self->footer.row;
        ms_task_note(task, "%s: from line %zu on there are summaries or remarks, which are skipped",
                     table->source, self->footer.line);
    }
    return resize_columns(self, table->row_count);
}

static ms_status mark_repeated_names(reader *self)
{
    ms_task *task = self->records->task;
    ms_table *table = self->table;
    ms_dictionary names = {0};
    for (size_t j = 0; j < table->column_count; j++) {
        ms_column *column = &table->columns[j];
        size_t word;
        MS_TRY(ms_dictionary_add(task, &self->raw_table.arena, &names, column->name,
                                 strlen(column->name), j, &word));
        size_t first = names.items[word].line;
        if (first == j || !*column->name)
            continue;
        if (!self->layout.header_line)
            return ms_fail(task, MODSEL_ERROR_USAGE, "--columns names '%s' twice", column->name);
        column->error = table->columns[first].error = ms_arena_printf(
            &table->arena, "%s, line %zu: columns %zu and %zu are both named '%s'; rename one",
            table->source, self->layout.header_line, first + 1, j + 1, column->name);
        MS_NEED(task, column->error);
        column->as_factor = table->columns[first].as_factor = false;
    }
    return MODSEL_OK;
}

/* A row of totals with no label cannot be told from data for certain, so it only gets a note. */
static void note_unlabelled_totals(ms_task *task, const ms_table *table)
{
    size_t last = table->row_count - 1;
    size_t summed = 0;
    for (size_t j = 0; last >= MIN_ROWS_IN_TOTAL && j < table->column_count; j++) {
        const ms_column *column = &table->columns[j];
        if (column->levels || column->is_row_names || isnan(column->values[last]))
            continue;
        double sum = 0;
        for (size_t i = 0; i < last; i++)
            sum += isnan(column->values[i]) ? 0 : column->values[i];
        if (fabs(sum - column->values[last]) >= TOTAL_TOLERANCE * fabs(sum))
            return;
        summed++;
    }
    if (summed > 0)
        ms_task_note(task, "%s: the last row is the sum of the others; delete it if it is a total",
                     table->source);
}

/* "North" beside "north" may be meant, as in genotypes, so they stay two levels. */
static ms_status note_similar_levels(ms_task *task, const ms_table *table, const ms_column *column)
{
    MS_SCRATCH(scratch);
    const char *folded[MAX_LEVELS_COMPARED];
    size_t count =
        column->level_count <= MAX_LEVELS_COMPARED && !column->error ? column->level_count : 0;
    for (size_t b = 0; b < count; b++) {
        MS_TRY(ms_fold_text(task, column->levels[b], &scratch, &folded[b]));
        for (size_t a = 0; a < b; a++) {
            size_t length = strlen(folded[a]);
            if (strncasecmp(folded[a], folded[b], length) != 0 ||
                (folded[b][length] && strcmp(folded[b] + length, ".") != 0))
                continue;
            ms_task_note(task, "%s: column '%s' has both '%s' and '%s', which count as two levels",
                         table->source, column->name, column->levels[a], column->levels[b]);
            return MODSEL_OK;
        }
    }
    return MODSEL_OK;
}

ms_status ms_table_from_records(ms_records *records, ms_table *table)
{
    ms_task *task = records->task;
    reader self __attribute__((cleanup(close_reader))) = {.records = records, .table = table};
    *table = (ms_table){0};
    table->source = ms_arena_string(&table->arena, records->name, strlen(records->name));
    MS_NEED(task, table->source);
    self.max_rows = task->options->max_rows > 0 ? (size_t)task->options->max_rows : SIZE_MAX;
    MS_TRY(read_block(&self));
    MS_TRY(note_further_rows(&self));
    MS_TRY(finish_rows(&self));
    MS_TRY(ms_raw_table_infer_types(&self.raw_table, table));
    for (size_t j = 0; j < table->column_count; j++)
        table->columns[j].is_quoted = self.layout.is_quoted[j];
    note_unlabelled_totals(task, table);
    for (size_t j = 0; j < table->column_count && j < MAX_LEVELS_COMPARED; j++)
        MS_TRY(note_similar_levels(task, table, &table->columns[j]));
    return mark_repeated_names(&self);
}

ms_status ms_table_read(ms_task *task, const char *path, ms_table *table)
{
    ms_records records __attribute__((cleanup(ms_records_close))) = {0};
    *table = (ms_table){0};
    MS_TRY(ms_records_open(task, path, &records));
    return ms_table_from_records(&records, table);
}
