#include "table/advice.h"

#include "table/cells.h"
#include "table/dictionary.h"
#include "table/preview.h"

enum {
    MIN_KNOWN_ROWS = 20,    /* fewer rows may be a preamble's settings */
    SEARCH_BYTES = 2 << 20, /* keeps a refusal quick */
    MAX_NAMES = 200,        /* more would not fit in a message */
    MAX_LEADING_LINES = 3   /* names, units and a marker */
};

/* One line under one separator. */
typedef struct line_shape {
    size_t line;
    size_t count;
    size_t first, end; /* the cells from the first that is filled to the last */
    size_t filled, numbers;
    bool is_text;
} line_shape;

/* A run of lines that have numbers, and equally many cells. */
typedef struct run {
    ms_block block;
    line_shape above, last;
    size_t first, end;
    double score;
} run;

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
    }
    return shape;
}

/* A block that starts where --skip-rows points is the one that the user wants. */
static void end_run(const ms_options *options, run *ended, bool has_more, run *best)
{
    ms_block *block = &ended->block;
    const line_shape *above = &ended->above;
    int64_t gap = (int64_t)block->first_line - 1 - options->skip_rows;
    if (options->skip_rows >= 0 && block->row_count > 2 && gap <= MAX_LEADING_LINES &&
        (int64_t)block->last_line > options->skip_rows)
        ended->score *= SEARCH_BYTES;
    if (ended->score <= best->score)
        return;
    block->has_more = has_more;
    block->width = ended->end - ended->first;
    if (options->columns.count == block->width)
        block->width = 0;
    else if (!options->columns.count && above->is_text && above->numbers == 0 &&
             above->end == ended->end && above->filled == block->width && block->width > 1)
        block->header_line = above->line;
    *best = *ended;
}

static void add_line(const ms_options *options, line_shape shape, char separator, run *open,
                     run *best)
{
    if (shape.filled == 0)
        return;
    if (shape.numbers == 0 || open->last.numbers == 0 || shape.count != open->last.count) {
        end_run(options, open, true, best);
        *open = (run){.block.first_line = shape.line, .above = open->last, .first = shape.first};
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
static ms_status find_block(ms_records *records, ms_block *block)
{
    const ms_options *options = records->task->options;
    const char given[] = {records->separator, '\0'};
    const char *separators = options->separator ? given : MS_SEPARATORS;
    run open[sizeof MS_SEPARATORS] = {0}, best = {0};
    ms_records_seek(records, (ms_file_position){records->bom_size, 0});
    ms_cell text = {"", 0};
    while (text.text && records->position.offset < SEARCH_BYTES) {
        MS_TRY(ms_records_next_line(records, &text));
        for (size_t k = 0; text.text && text.text[0] != '#' && separators[k]; k++)
            add_line(options, shape_of(text, records->position.lines_read, separators[k]),
                     separators[k], &open[k], &best);
    }
    for (size_t k = 0; separators[k]; k++) {
        open[k].block.last_line = text.text ? INT64_MAX : open[k].block.last_line;
        end_run(options, &open[k], false, &best);
    }
    *block = best.block;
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
    if (known.row_count < MIN_KNOWN_ROWS && !records->has_discarded) {
        records->can_rewind = true;
        MS_TRY(find_block(records, &block));
    }
    block = block.row_count > known.row_count ? block : known;
    if (block.row_count < 2)
        MS_TRY(ms_records_check_start(records));
    if (block.row_count > 0)
        add_options(&text, task->options, block);
    else
        ms_text_add(&text,
                    "; to read a part of the file, give --skip-rows, --max-rows and --columns");
    MS_TRY(ms_text_finish(&text, task));
    return ms_fail(task, MODSEL_ERROR_DATA, "%s", ms_text_string(&text));
}
