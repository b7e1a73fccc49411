#include "table/batch.h"

#include "base/parallel.h"
#include "table/decimal.h"
#include "table/summary.h"

#include <omp.h>

/* A chunk stays in its core's cache, yet fills whole pages of each column, or in a wide file whole
 * cache lines. The limits bound a batch's memory, and the minimum amortises a thread's overhead. */
enum { CHUNK_BYTES_PER_COLUMN = 16 << 10, CACHED_BYTES = 256 << 10, WIDE_BYTES_PER_COLUMN = 160 };
enum { MAX_CHUNKS = 64, MIN_CHUNK_CELLS = 4096 };
enum { MAX_LINES = 1 << 17, MAX_CELLS = 1 << 21, MAX_BYTES = 16 << 20 };

/* A cell that would modify shared state, such as a new word, is deferred to the serial pass. */
typedef struct deferred_cell {
    ms_cell cell;
    size_t column;
} deferred_cell;

typedef struct ms_line_batch_chunk {
    MS_LIST(deferred_cell);
    size_t first_line, end_line;
    bool is_done; /* its lines are all regular, and no cell is deferred */
} chunk;

typedef struct ms_line_batch_outcome {
    bool is_regular;
    uint16_t chunk;
    uint32_t first_deferred; /* an index into its chunk's cells */
    uint32_t deferred_count;
} outcome;

typedef struct conversion {
    ms_line_batch *batch;
    size_t max_lines;
    /* This spin lock guards the fields below, the batch's count and the records. */
    omp_lock_t lock;
    ms_file_position ahead;
    size_t chunk_count;
    bool has_ended;
} conversion;

ms_status ms_line_batch_start(ms_line_batch *batch, ms_raw_table *raw_table)
{
    ms_task *task = raw_table->records->task;
    size_t width = raw_table->count;
    *batch =
        (ms_line_batch){.raw_table = raw_table,
                        .capacity = ms_min_size(MAX_LINES, MAX_CELLS / width),
                        .chunk_bytes = ms_min_size(width * CHUNK_BYTES_PER_COLUMN, CACHED_BYTES) +
                                       ms_min_size(width * WIDE_BYTES_PER_COLUMN, MAX_BYTES / 8)};
    if (raw_table->records->at_end)
        batch->capacity = ms_min_size(batch->capacity, raw_table->records->size / width);
    MS_ALLOC(task, &raw_table->arena, batch->chunks, MAX_CHUNKS);
    MS_ALLOC(task, &raw_table->arena, batch->lines, batch->capacity);
    MS_ALLOC(task, &raw_table->arena, batch->outcomes, batch->capacity);
    return MODSEL_OK;
}

/* Reads plain numbers from `column` on, and returns the column where they stop. Reading a number
 * finds its cell's end too. */
static size_t scan_numbers(const ms_raw_table *raw_table, ms_line_scanner *whole_line,
                           size_t column, size_t row)
{
    const ms_raw_column *raw = raw_table->columns + column,
                        *last = raw_table->columns + raw_table->count;
    char mark = ms_raw_plain_mark(raw_table);
    ms_line_scanner line = *whole_line;
    for (bool are_short = true; raw < last && !raw->is_text && line.next; raw++) {
        double *value = &raw->values[row];
        const char *stop = are_short ? ms_decimal_scan(line.next, line.end, mark, value) : NULL;
        if (stop && ms_line_end_cell(&line, stop))
            continue;
        stop = ms_number_scan(line.next, line.end, mark, value);
        are_short = false; /* One long number suggests that more follow. */
        if (stop == line.next || !(fabs(*value) < MS_EXACT_INTEGER_LIMIT) ||
            !ms_line_end_cell(&line, stop))
            break;
    }
    *whole_line = line;
    return (size_t)(raw - raw_table->columns);
}

static ms_status convert_line(const ms_worker *worker, const ms_line_batch *batch, size_t index,
                              bool scans, chunk *deferred, bool *is_regular)
{
    const ms_raw_table *raw_table = batch->raw_table;
    ms_line_scanner line = ms_line_start(batch->lines[index].text, raw_table->records->separator);
    char mark = ms_raw_plain_mark(raw_table);
    size_t row = batch->first_row + index, filled = 0;
    bool starts_with_number = false;
    ms_cell cell;
    for (size_t j = 0; j < raw_table->count; j++) {
        if (scans && !raw_table->columns[j].is_text) {
            size_t numbers = scan_numbers(raw_table, &line, j, row) - j;
            *is_regular = numbers == raw_table->count && !line.next;
            if (*is_regular)
                return MODSEL_OK;
            starts_with_number = starts_with_number || (filled == 0 && numbers > 0);
            filled += numbers;
            j += numbers;
            if (j == raw_table->count)
                break;
        }
        const ms_raw_column *raw = &raw_table->columns[j];
        double *value = &raw->values[row];
        if (!line.next || !ms_line_next_cell(&line, &cell))
            return MODSEL_OK;
        bool is_known = ms_raw_look_up(raw, cell, mark, value);
        if (cell.length > 0 && filled++ == 0) {
            starts_with_number = raw->holds_dates && is_known && !isnan(*value);
            if (!starts_with_number && ms_summary_is_label(cell) &&
                ms_dictionary_find(&raw->words, cell.text, cell.length) == SIZE_MAX)
                return MODSEL_OK;
        }
        if (!is_known)
            MS_PUSH(worker->task, worker->arena, deferred, ((deferred_cell){cell, j}));
    }
    while (line.next)
        if (!ms_line_next_cell(&line, &cell) || cell.length > 0)
            return MODSEL_OK;
    *is_regular = (starts_with_number || filled > 1) && batch->lines[index].text.text[0] != '#';
    return MODSEL_OK;
}

/* Chunks are numbered in file order, so the result does not depend on thread scheduling. */
static ms_status list_chunk(ms_task *task, conversion *work, size_t *number)
{
    ms_line_batch *batch = work->batch;
    chunk *next = &batch->chunks[ *number = work->chunk_count++];
    next->first_line = next->end_line = batch->count;
    if (work->has_ended)
        return MODSEL_OK;
    size_t count;
    ms_status status = ms_records_list(task, batch->raw_table->records, batch->chunk_bytes,
                                       work->max_lines - batch->count, &work->ahead,
                                       batch->lines + batch->count, &count);
    next->end_line = batch->count += count;
    work->has_ended = count == 0 || batch->count == work->max_lines;
    return status;
}

static ms_status convert_chunk(const ms_worker *worker, size_t item, void *state)
{
    (void)item;
    conversion *work = state;
    size_t number;
    omp_set_lock(&work->lock);
    ms_status status = list_chunk(worker->task, work, &number);
    omp_unset_lock(&work->lock);
    MS_TRY(status);

    const ms_line_batch *batch = work->batch;
    char separator = batch->raw_table->records->separator;
    /* Numbers are scanned in place only if the separator cannot be part of one. */
    bool scans = separator != batch->raw_table->mark && separator && strchr("\t;,| \n", separator);
    chunk own = batch->chunks[number];
    own.count = 0;
    own.is_done = true;
    for (size_t i = own.first_line; i < own.end_line; i++) {
        outcome *found = &batch->outcomes[i];
        *found = (outcome){.chunk = (uint16_t)number, .first_deferred = (uint32_t)own.count};
        MS_TRY(convert_line(worker, batch, i, scans, &own, &found->is_regular));
        found->deferred_count = (uint32_t)own.count - found->first_deferred;
        own.is_done = own.is_done && found->is_regular && own.count == 0;
    }
    batch->chunks[number] = own;
    return MODSEL_OK;
}

ms_status ms_line_batch_convert(ms_line_batch *batch, size_t first_row, size_t max_lines)
{
    ms_records *records = batch->raw_table->records;
    size_t chunk_count =
        ms_min_size(MAX_CHUNKS, 1 + max_lines * batch->raw_table->count / MIN_CHUNK_CELLS);
    batch->first_row = first_row;
    batch->count = 0;
    MS_TRY(ms_stream_report(records->task, records->stream));
    MS_TRY(ms_records_reserve(records, ms_min_size(chunk_count * batch->chunk_bytes, MAX_BYTES)));
    conversion work = {.batch = batch, .max_lines = max_lines, .ahead = records->position};
    const ms_loop loop = {.count = chunk_count,
                          .body = convert_chunk,
                          .state = &work,
                          .arena = &batch->raw_table->arena};
    omp_init_lock(&work.lock);
    ms_status status = ms_parallel_for(records->task, &loop);
    omp_destroy_lock(&work.lock);
    ms_records_seek(records, records->position);
    return status;
}

ms_status ms_line_batch_accept(ms_line_batch *batch, size_t index, size_t row, size_t *count)
{
    ms_raw_table *raw_table = batch->raw_table;
    size_t end = index, converted = batch->first_row + index;
    while (end < batch->count && batch->outcomes[end].is_regular) {
        const chunk *own = &batch->chunks[batch->outcomes[end].chunk];
        end = own->is_done ? own->end_line : end + 1;
    }
    *count = end - index;
    for (size_t j = 0; row != converted && j < raw_table->count; j++) {
        double *values = raw_table->columns[j].values;
        memmove(values + row, values + converted, *count * sizeof *values);
    }
    for (size_t i = index; i < end;) {
        outcome found = batch->outcomes[i];
        const chunk *own = &batch->chunks[found.chunk];
        for (size_t k = 0; k < found.deferred_count; k++) {
            const deferred_cell *next = &own->items[found.first_deferred + k];
            MS_TRY(ms_raw_table_add_cell(raw_table, next->column, row + i - index, next->cell,
                                         batch->lines[i].after.lines_read));
        }
        i = own->is_done ? own->end_line : i + 1;
    }
    if (end > index)
        raw_table->records->position = batch->lines[end - 1].after;
    return MODSEL_OK;
}
