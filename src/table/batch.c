#include "table/batch.h"

#include "base/parallel.h"
#include "table/cells.h"
#include "table/decimal.h"
#include "table/summary.h"

#include <omp.h>

/* A piece stays in its core's cache, yet fills whole pages of each column, or in a wide file whole
 * cache lines. */
enum { PIECE_BYTES_PER_COLUMN = 16 << 10, CACHED_BYTES = 256 << 10, WIDE_BYTES_PER_COLUMN = 160 };
enum { MOST_PIECES = 64, FEWEST_PIECE_CELLS = 4096 };
enum { MOST_LINES = 1 << 17, MOST_CELLS = 1 << 21, MOST_BYTES = 16 << 20 };

/* A cell that changes its draft, such as a new word, and so waits for its turn. */
typedef struct waiting_cell {
    ms_cell cell;
    size_t column;
} waiting_cell;

typedef struct ms_line_batch_piece {
    waiting_cell *items;
    size_t count;
    size_t capacity;
    size_t first_line, end_line;
    bool is_done; /* its lines are all plain, and no cell waits */
} piece;

typedef struct ms_line_batch_outcome {
    bool is_plain;
    uint16_t piece;
    uint32_t first_waiting; /* in its piece */
    uint32_t waiting_count;
} outcome;

typedef struct conversion {
    ms_line_batch *batch;
    size_t most;
    omp_lock_t
        lock; /* spins rather than sleeps; guards the rest, the batch's count and the records */
    ms_place ahead;
    size_t piece_count;
    bool has_ended;
} conversion;

ms_status ms_line_batch_start(ms_line_batch *batch, ms_drafts *drafts)
{
    ms_task *task = drafts->records->task;
    size_t width = drafts->count;
    *batch =
        (ms_line_batch){.drafts = drafts,
                        .capacity = ms_lesser(MOST_LINES, MOST_CELLS / width),
                        .piece_bytes = ms_lesser(width * PIECE_BYTES_PER_COLUMN, CACHED_BYTES) +
                                       ms_lesser(width * WIDE_BYTES_PER_COLUMN, MOST_BYTES / 8)};
    if (drafts->records->at_end)
        batch->capacity = ms_lesser(batch->capacity, drafts->records->size / width);
    MS_ALLOC(task, &drafts->arena, batch->pieces, MOST_PIECES);
    MS_ALLOC(task, &drafts->arena, batch->lines, batch->capacity);
    MS_ALLOC(task, &drafts->arena, batch->outcomes, batch->capacity);
    return MODSEL_OK;
}

/* Reads plain numbers from `column` on, and returns the column where they stop. Reading a number
 * finds its cell's end too. */
static size_t take_numbers(const ms_drafts *drafts, ms_line *whole_line, size_t column, size_t row)
{
    const ms_draft *draft = drafts->columns + column, *last = drafts->columns + drafts->count;
    char mark = ms_drafts_plain_mark(drafts);
    ms_line line = *whole_line;
    for (bool are_short = true; draft < last && !draft->is_text && line.next; draft++) {
        double *value = &draft->values[row];
        const char *stop = are_short ? ms_decimal_scan(line.next, line.end, mark, value) : NULL;
        if (stop && ms_line_pass(&line, stop))
            continue;
        stop = ms_number_scan(line.next, line.end, mark, value);
        are_short = false; /* one long number is a sign of more */
        if (stop == line.next || !(fabs(*value) < MS_DRAFT_LONG_INTEGER) ||
            !ms_line_pass(&line, stop))
            break;
    }
    *whole_line = line;
    return (size_t)(draft - drafts->columns);
}

static bool is_summary_label(const ms_draft *draft, ms_cell label)
{
    return ms_summary_is_label(label) &&
           ms_words_find(&draft->words, label.text, label.length) == SIZE_MAX;
}

static ms_status convert_line(const ms_worker *worker, const ms_line_batch *batch, size_t index,
                              bool scans, piece *waiting, bool *is_plain)
{
    const ms_drafts *drafts = batch->drafts;
    ms_line line = ms_line_start(batch->lines[index].text, drafts->records->separator);
    char mark = ms_drafts_plain_mark(drafts);
    size_t row = batch->first_row + index, filled = 0;
    bool opens_with_number = false;
    ms_cell cell;
    for (size_t j = 0; j < drafts->count; j++) {
        if (scans && !drafts->columns[j].is_text) {
            size_t numbers = take_numbers(drafts, &line, j, row) - j;
            if (numbers == drafts->count && !line.next) {
                *is_plain = true;
                return MODSEL_OK;
            }
            opens_with_number = opens_with_number || (filled == 0 && numbers > 0);
            filled += numbers;
            j += numbers;
            if (j == drafts->count)
                break;
        }
        const ms_draft *draft = &drafts->columns[j];
        double *value = &draft->values[row];
        if (!line.next)
            return MODSEL_OK;
        if (!ms_line_take(&line, &cell))
            return MODSEL_OK;
        if (cell.length > 0 && filled++ == 0 && is_summary_label(draft, cell))
            return MODSEL_OK;
        if (!ms_draft_look_up(draft, cell, mark, value))
            MS_PUSH(worker->task, worker->arena, waiting, ((waiting_cell){cell, j}));
    }
    while (line.next)
        if (!ms_line_take(&line, &cell) || cell.length > 0)
            return MODSEL_OK;
    *is_plain = (opens_with_number || filled > 1) && batch->lines[index].text.text[0] != '#';
    return MODSEL_OK;
}

/* Pieces are numbered as they are read, so the threads' order leaves no trace. */
static ms_status list_piece(ms_task *task, conversion *work, size_t *number)
{
    ms_line_batch *batch = work->batch;
    piece *next = &batch->pieces[ *number = work->piece_count++];
    next->first_line = next->end_line = batch->count;
    if (work->has_ended)
        return MODSEL_OK;
    size_t count;
    ms_status status =
        ms_records_list(task, batch->drafts->records, batch->piece_bytes, work->most - batch->count,
                        &work->ahead, batch->lines + batch->count, &count);
    next->end_line = batch->count += count;
    work->has_ended = count == 0 || batch->count == work->most;
    return status;
}

static ms_status convert_piece(const ms_worker *worker, size_t item, void *state)
{
    (void)item;
    conversion *work = state;
    size_t number;
    omp_set_lock(&work->lock);
    ms_status status = list_piece(worker->task, work, &number);
    omp_unset_lock(&work->lock);
    MS_TRY(status);

    const ms_line_batch *batch = work->batch;
    char separator = batch->drafts->records->separator;
    /* Not where the separator could be part of a number. */
    bool scans = separator != batch->drafts->mark && separator && strchr("\t;,| \n", separator);
    piece own = batch->pieces[number];
    own.count = 0;
    own.is_done = true;
    for (size_t i = own.first_line; i < own.end_line; i++) {
        outcome *found = &batch->outcomes[i];
        *found = (outcome){.piece = (uint16_t)number, .first_waiting = (uint32_t)own.count};
        MS_TRY(convert_line(worker, batch, i, scans, &own, &found->is_plain));
        found->waiting_count = (uint32_t)own.count - found->first_waiting;
        own.is_done = own.is_done && found->is_plain && own.count == 0;
    }
    batch->pieces[number] = own;
    return MODSEL_OK;
}

ms_status ms_line_batch_convert(ms_line_batch *batch, size_t first_row, size_t most)
{
    ms_records *records = batch->drafts->records;
    size_t piece_count =
        ms_lesser(MOST_PIECES, 1 + most * batch->drafts->count / FEWEST_PIECE_CELLS);
    batch->first_row = first_row;
    batch->count = 0;
    MS_TRY(ms_stream_report(records->task, records->stream));
    MS_TRY(ms_records_reserve(records, ms_lesser(piece_count * batch->piece_bytes, MOST_BYTES)));
    conversion work = {.batch = batch, .most = most, .ahead = records->place};
    const ms_loop loop = {.count = piece_count,
                          .body = convert_piece,
                          .state = &work,
                          .arena = &batch->drafts->arena};
    omp_init_lock(&work.lock);
    ms_status status = ms_parallel_for(records->task, &loop);
    omp_destroy_lock(&work.lock);
    ms_records_seek(records, records->place);
    return status;
}

ms_status ms_line_batch_accept(ms_line_batch *batch, size_t index, size_t row, size_t *count)
{
    ms_drafts *drafts = batch->drafts;
    size_t end = index, converted = batch->first_row + index;
    while (end < batch->count && batch->outcomes[end].is_plain) {
        const piece *own = &batch->pieces[batch->outcomes[end].piece];
        end = own->is_done ? own->end_line : end + 1;
    }
    *count = end - index;
    for (size_t j = 0; row != converted && j < drafts->count; j++) {
        double *values = drafts->columns[j].values;
        memmove(values + row, values + converted, *count * sizeof *values);
    }
    for (size_t i = index; i < end;) {
        outcome found = batch->outcomes[i];
        const piece *own = &batch->pieces[found.piece];
        for (size_t k = 0; k < found.waiting_count; k++) {
            const waiting_cell *next = &own->items[found.first_waiting + k];
            MS_TRY(ms_drafts_add_cell(drafts, next->column, row + i - index, next->cell,
                                      batch->lines[i].after.lines_read));
        }
        i = own->is_done ? own->end_line : i + 1;
    }
    if (end > index)
        drafts->records->place = batch->lines[end - 1].after;
    return MODSEL_OK;
}
