#include "table/matrix_file.h"

#include "base/number.h"
#include "table/cells.h"
#include "table/text_file.h"

#include <math.h>
#include <string.h>

enum { MAX_SHOWN = 40 }; /* bytes of a cell in a message */

typedef struct matrix_line {
    const char *path;
    size_t number;
    char *text; /* empty for a comment */
} matrix_line;

/* Cuts the cell at `*at` off a line. Quotes may enclose separators, as in "1,234.5". */
static ms_cell next_cell(const char **at, const char *separators)
{
    const bool is_quoted = **at == '"';
    const char *text = *at + is_quoted;
    const size_t length = strcspn(text, is_quoted ? "\"" : separators);
    *at = text + length + (is_quoted && text[length] == '"');
    return (ms_cell){text, length};
}

static double value_of(ms_cell cell, char mark)
{
    const char *end = cell.text + cell.length;
    double value;
    if (ms_number_scan(cell.text, end, mark, &value) == end)
        return value;
    const ms_cell_value parsed = ms_cell_parse(cell);
    return mark == ',' ? parsed.comma : parsed.point;
}

/* Counts the line's numbers, and stores the first `capacity` of them `stride` apart. */
static ms_status read_numbers(ms_task *task, const matrix_line *line, double *values, size_t stride,
                              size_t capacity, size_t *count)
{
    const char *decimal = task->options->decimal;
    const bool comma_is_mark = decimal ? *decimal == ',' : strchr(line->text, ';') != NULL;
    const char *separators = comma_is_mark ? " \t;" : " \t;,";
    const char mark = comma_is_mark && strchr(line->text, ',') ? ',' : '.';
    const bool mark_is_known = decimal || comma_is_mark || strchr(line->text, '.');
    *count = 0;
    for (const char *at = line->text; *(at += strspn(at, separators));) {
        const ms_cell cell = next_cell(&at, separators);
        if (cell.length == 0)
            continue;
        if (!mark_is_known && memchr(cell.text, ',', cell.length) &&
            ms_cell_is_ambiguous(ms_cell_parse(cell)))
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "%s, line %zu: the comma in '%.*s' may mark thousands or decimals; give "
                           "--decimal . or --decimal ,",
                           line->path, line->number, (int)cell.length, cell.text);
        const double value = value_of(cell, mark);
        if (!isfinite(value))
            return ms_fail(
                task, MODSEL_ERROR_DATA,
                "%s, line %zu: '%.*s' is not a finite number with the decimal mark '%c'; the file "
                "must hold plain rows of numbers, with no header or row names",
                line->path, line->number, cell.length <= MAX_SHOWN ? (int)cell.length : 0,
                cell.text, mark);
        if (*count < capacity)
            values[*count * stride] = value;
        ++*count;
    }
    return MODSEL_OK;
}

/* A spreadsheet's errors, such as #DIV/0!, also start with #. Excel's "sep=;" is no row either. */
static bool is_comment(const char *text)
{
    const ms_cell first = {text, strcspn(text, " \t;,")};
    return *text == '#' ? !ms_cell_among(first, "#n/a|#div/0!|#value!|#num!|#ref!|#name?|#null!")
                        : strncmp(text, "sep=", strlen("sep=")) == 0;
}

/* Cuts the next line off `*rest`. */
static void next_line(char **rest, matrix_line *line)
{
    char *end = *rest + strcspn(*rest, "\r\n");
    line->text = *rest;
    line->number++;
    *rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    if (is_comment(line->text + strspn(line->text, " \t")))
        line->text = end;
}

ms_status ms_square_matrix_read(ms_task *task, const char *path, size_t max_rows, ms_arena *arena,
                                ms_matrix *matrix)
{
    MS_SCRATCH(scratch);
    matrix_line line = {.path = path};
    char *rest;
    size_t size, rows = 0, count;
    *matrix = (ms_matrix){0};
    MS_TRY(ms_text_file_read(task, path, (ms_encoding){task->options->encoding, "--encoding"},
                             &scratch, &rest, &size));
    while (*rest) {
        next_line(&rest, &line);
        if (rows == 0) {
            MS_TRY(read_numbers(task, &line, NULL, 0, 0, &count));
            if (count > max_rows)
                return ms_fail(task, MODSEL_ERROR_LIMIT,
                               "%s, line %zu has %zu numbers, and the limit is %zu by %zu", path,
                               line.number, count, max_rows, max_rows);
            MS_TRY(ms_matrix_new(task, arena, count, count, matrix));
        }
        const bool fits = rows < matrix->rows;
        MS_TRY(read_numbers(task, &line, fits ? matrix->values + rows : NULL, matrix->stride,
                            fits ? matrix->columns : 0, &count));
        if (count != 0 && count != matrix->columns)
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "%s, line %zu is the wrong size: it has %zu number%s, and the first "
                           "row has %zu",
                           path, line.number, count, count == 1 ? "" : "s", matrix->columns);
        rows += count > 0;
        MS_TRY(ms_task_poll(task));
    }
    if (rows == 0 || rows != matrix->columns)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "%s is the wrong size: it has %zu rows and %zu columns, and must be a "
                       "square matrix",
                       path, rows, matrix->columns);
    return MODSEL_OK;
}
