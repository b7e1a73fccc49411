#include "table/batch.h"

#include "base/parallel.h"
#include "table/cells.h"
#include "table/summary.h"

/* A piece of a wide file still fills whole cache lines of each column. */
enum { PIECE_CELLS = 2048, FEWEST_PIECE_LINES = 16, MOST_PIECES = 64 };
enum { FEWEST_BYTES = 1 << 20, MOST_BYTES = 16 << 20, BYTES_PER_COLUMN = 640 };

/* A cell that changes its draft, such as a new word, and so waits for its turn. */
typedef struct waiting_cell {
    ms_cell cell;
    size_t column;
} waiting_cell;

typedef struct ms_line_batch_piece {
    waiting_cell *items;
    size_t count;
    size_t capacity;
} piece;

typedef struct ms_line_batch_outcome {
    bool is_plain;
    uint32_t first_waiting; /* in its piece */
    uint32_t waiting_count;
} outcome;

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

ms_status ms_line_batch_start(ms_line_batch *batch, ms_drafts *drafts)
{
    const ms_records *records = drafts->records;
    size_t width = drafts->count;
    *batch = (ms_line_batch){.drafts = drafts,
                             .bytes = least(FEWEST_BYTES + width * BYTES_PER_COLUMN,
                                            records->at_end ? records->size : MOST_BYTES),
                             .piece_size = FEWEST_PIECE_LINES + PIECE_CELLS / width};
    /* Short lines in a wide file must not claim more room than full ones would. */
    batch->capacity = least(MOST_PIECES * batch->piece_size, batch->bytes / width);
    MS_ALLOC(records->task, &drafts->arena, batch->pieces, MOST_PIECES);
    MS_ALLOC(records->task, &drafts->arena, batch->lines, batch->capacity);
    MS_ALLOC(records->task, &drafts->arena, batch->outcomes, batch->capacity);
    return MODSEL_OK;
}

ms_status ms_line_batch_list(ms_line_batch *batch)
{
    return ms_records_list(batch->drafts->records, batch->bytes, batch->capacity, batch->lines,
                           &batch->count);
}

static inline size_t add_digits(const char *text, uint64_t *number)
{
    size_t count = 0;
    for (uint64_t digit; (digit = (uint64_t)(unsigned char)text[count] - '0') <= 9; count++)
        *number = 10 * *number + digit;
    return count;
}

/* The commonest cell, in half the time of ms_number_scan(): up to 15 digits, with no exponent.
 * Those digits and their power of ten are exact doubles, so one division rounds correctly (Clinger
 * 1990). Returns where the digits end, or NULL. */
static inline const char *scan_short(const char *text, char mark, double *value)
{
    static const double POWERS[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    static const double SIGNS[] = {1, -1}; /* a branch would be mispredicted half the time */
    bool minus = *text == '-';
    uint64_t digits = 0;
    size_t whole = add_digits(text + minus, &digits), decimals = 0;
    text += minus + whole;
    if (*text == mark)
        decimals = add_digits(++text, &digits);
    if (whole == 0 || whole + decimals > MS_COUNT_OF(POWERS))
        return NULL;
    *value = (double)(int64_t)digits / (SIGNS[minus] * POWERS[decimals]);
    return text + decimals;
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
        const char *stop = are_short ? scan_short(line.next, mark, value) : NULL;
        if (stop && stop <= line.end && ms_line_pass(&line, stop))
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

static ms_status convert_piece(const ms_worker *worker, size_t item, void *state)
{
    const ms_line_batch *batch = state;
    char separator = batch->drafts->records->separator;
    /* Not where the separator could be part of a number. */
    bool scans = separator != batch->drafts->mark && separator && strchr("\t;,| \n", separator);
    piece waiting = batch->pieces[item];
    waiting.count = 0;
    size_t first = item * batch->piece_size;
    for (size_t i = first; i < first + batch->piece_size && i < batch->count; i++) {
        outcome found = {.first_waiting = (uint32_t)waiting.count};
        MS_TRY(convert_line(worker, batch, i, scans, &waiting, &found.is_plain));
        found.waiting_count = (uint32_t)waiting.count - found.first_waiting;
        batch->outcomes[i] = found;
    }
    batch->pieces[item] = waiting;
    return MODSEL_OK;
}

ms_status ms_line_batch_convert(ms_line_batch *batch, size_t first_row)
{
    batch->first_row = first_row;
    const ms_loop loop = {.count = (batch->count + batch->piece_size - 1) / batch->piece_size,
                          .body = convert_piece,
                          .state = batch,
                          .arena = &batch->drafts->arena};
    return ms_parallel_for(batch->drafts->records->task, &loop);
}

bool ms_line_batch_is_plain(const ms_line_batch *batch, size_t index)
{
    return batch->outcomes[index].is_plain;
}

ms_status ms_line_batch_accept(ms_line_batch *batch, size_t index, size_t row)
{
    ms_drafts *drafts = batch->drafts;
    ms_place after = batch->lines[index].after;
    outcome found = batch->outcomes[index];
    size_t converted = batch->first_row + index;
    for (size_t j = 0; row != converted && j < drafts->count; j++)
        drafts->columns[j].values[row] = drafts->columns[j].values[converted];
    for (size_t i = 0; i < found.waiting_count; i++) {
        const waiting_cell *next =
            &batch->pieces[index / batch->piece_size].items[found.first_waiting + i];
        MS_TRY(ms_drafts_add_cell(drafts, next->column, row, next->cell, after.lines_read));
    }
    drafts->records->place = after;
    return MODSEL_OK;
}
