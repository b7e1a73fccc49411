#include "table/advice.h"

#include "table/cells.h"
#include "table/dictionary.h"
#include "table/preview.h"

enum {
    MIN_KNOWN_ROWS = 10,    /* fewer rows may be a preamble's settings */
    SEARCH_BYTES = 2 << 20, /* keeps a refusal quick */
    MAX_NAMES = 200,        /* more would not fit in a message */
    MAX_LEADING_LINES = 3   /* names, units and a marker */
};

/* One line under one separator. */
typedef struct line_shape {
    size_t line;
    size_t count;
    size_t first, end; /* the cells from the first that is filled to the last */
    size_t filled, numbers, units, missing;
    bool is_text;
} line_shape;

/* A run of lines that have numbers, and equally many cells. */
typedef struct run {
    ms_block block;
    line_shape above[2], last; /* above[0] is the nearer */
    size_t first, end;
    double score;
} run;

typedef struct search {
    const ms_options *options;
    size_t last_read; /* the line of the last row that was read before the refusal */
    run best;
} search;

static line_shape shape_of(ms_cell text, size_t number, char separator)
{
    line_shape shape = {.line = number, .is_text = ms_is_text(text.text, text.length)};
    ms_cell cell;
    for (ms_line_scanner line = ms_line_start(text, separator); line.next; shape.count++) {
        if (!ms_line_next_cell(&line, &cell))
            return (line_shape){.line = number, .filled = 1};
        if (cell.length == 0)
            continue;
        shape.first = shape.filled++ ? shape.first : shape.count;
        shape.end = shape.count + 1;
        shape.numbers += ms_cell_is_number(cell);
        shape.missing += ms_cell_is_missing(cell) || ms_cell_may_be_missing(cell);
        shape.units += shape.numbers == 0 && ms_cell_is_unit(cell);
    }
    return shape;
}

static bool can_name(const line_shape *line, const run *rows)
{
    return line->numbers == 0 && line->end == rows->end && line->filled > 1 &&
           line->filled == rows->end - rows->first;
}

static size_t find_header_line(const run *rows)
{
    const line_shape *above = rows->above;
    if (!can_name(above, rows))
        return 0;
    above += can_name(&above[1], rows) && above[1].line + 1 == above->line &&
             above->units > above[1].units;
    return above->is_text ? above->line : 0;
}

/* The user wants the block where --skip-rows points, or the one that was being read. */
static bool is_wanted(const search *self, const run *rows)
{
    int64_t skipped = self->options->skip_rows;
    if (rows->block.last_line == self->last_read && rows->score >= MIN_KNOWN_ROWS)
        return true;
    return skipped >= 0 && rows->block.row_count > 2 && (int64_t)rows->block.last_line > skipped &&
           (int64_t)rows->block.first_line - 1 - skipped <= MAX_LEADING_LINES;
}

static void end_run(search *self, run *ended, bool has_more)
{
    ms_block *block = &ended->block;
    size_t given = self->options->columns.count, width = ended->end - ended->first;
    ended->score *= is_wanted(self, ended) ? SEARCH_BYTES : 1;
    if (ended->score <= self->best.score)
        return;
    block->has_more = has_more;
    block->width = given == width ? 0 : width;
    block->header_line = given ? 0 : find_header_line(ended);
    self->best = *ended;
}

static void add_line(search *self, line_shape shape, char separator, run *open)
{
    if (shape.filled == 0)
        return;
    if (shape.missing == shape.filled && open->last.numbers > 0 &&
        shape.count == open->last.count) {
        open->block.last_line = shape.line;
        open->block.row_count++;
        return;
    }
    if (shape.numbers == 0 || open->last.numbers == 0 || shape.count != open->last.count) {
        end_run(self, open, true);
        *open = (run){.block.first_line = shape.line,
                      .above = {open->last, open->above[0]},
                      .first = shape.first};
    }
    open->last = shape;
    open->block.last_line = shape.line;
    open->block.row_count++;
    open->first = ms_min_size(open->first, shape.first);
    open->end = shape.end > open->end ? shape.end : open->end;
    double share = (double)shape.numbers / (double)shape.filled;
    open->score += share * share * (separator == ' ' ? MS_SPACE_DISCOUNT : 1);
}

/* Goes by lines, not records, so that a stray quote hides nothing. */
static ms_status find_block(ms_records *records, size_t last_read, ms_block *block)
{
    const ms_options *options = records->task->options;
    const char given[] = {records->separator, '\0'};
    const char *separators = options->separator ? given : MS_SEPARATORS;
    run open[sizeof MS_SEPARATORS] = {0};
    search self = {.options = options, .last_read = last_read};
    ms_records_seek(records, (ms_file_position){records->bom_size, 0});
    ms_cell text = {"", 0};
    while (text.text && records->position.offset < SEARCH_BYTES) {
        MS_TRY(ms_records_next_line(records, &text));
        for (size_t k = 0; text.text && text.text[0] != '#' && separators[k]; k++)
            add_line(&self, shape_of(text, records->position.lines_read, separators[k]),
                     separators[k], &open[k]);
    }
    for (size_t k = 0; separators[k]; k++) {
        open[k].block.last_line = text.text ? INT64_MAX : open[k].block.last_line;
        end_run(&self, &open[k], false);
    }
    *block = self.best.block;
    return MODSEL_OK;
}

static void add_options(ms_text *text, const ms_options *options, ms_block block)
{
    bool needs_names = !block.header_line && block.width > 0;
    ms_text_printf(text, "; to read %slines %zu to ", block.has_more ? "only " : "",
                   block.first_line);
    if (block.last_line == INT64_MAX)
        ms_text_add(text, "the end");
    else
        ms_text_printf(text, "%zu", block.last_line);
    ms_text_printf(text, "%s give --skip-rows %zu",
                   needs_names ? ", under these names or your own," : ",",
                   (block.header_line ? block.header_line : block.first_line) - 1);
    if (block.has_more || (options->max_rows > 0 && block.last_line != INT64_MAX))
        ms_text_printf(text, " --max-rows %zu", block.row_count);
    for (size_t j = 0; needs_names && j < block.width; j++) {
        if (j == 2 && block.width > MAX_NAMES) {
            ms_text_add(text, ",...");
            j = block.width - 1;
        }
        ms_text_printf(text, "%sV%zu", j ? "," : " --columns ", j + 1);
    }
}

ms_status ms_advise_layout(ms_records *records, ms_block known)
{
    ms_task *task = records->task;
    MS_TEXT(text);
    ms_text_add(&text, task->message);
    ms_block block = {0};
    if (!records->has_discarded) {
        records->can_rewind = true;
        MS_TRY(find_block(records, known.last_line, &block));
    }
    /* A row of text, or one with line breaks in its quotes, ends a run but not a table. */
    bool is_part = block.first_line >= known.first_line && block.last_line <= known.last_line &&
                   block.header_line <= known.header_line;
    if (block.row_count == 0 || (is_part && known.row_count >= MIN_KNOWN_ROWS))
        block = known;
    if (block.row_count < 2)
        MS_TRY(ms_records_check_start(records));
    if (block.row_count == 0 && task->options->encoding)
        ms_text_printf(&text, "; check that it is %s text, as --encoding says",
                       task->options->encoding);
    if (block.row_count > 0)
        add_options(&text, task->options, block);
    else
        ms_text_add(&text,
                    "; to read a part of the file, give --skip-rows, --max-rows and --columns");
    MS_TRY(ms_text_finish(&text, task));
    return ms_fail(task, MODSEL_ERROR_DATA, "%s", ms_text_string(&text));
}
