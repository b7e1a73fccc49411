#include "table/matrix_file.h"

#include "base/number.h"
#include "table/text_file.h"

#include <math.h>
#include <string.h>

enum { MAX_SHOWN = 40 }; /* bytes of a cell in a message */

typedef struct matrix_line {
    const char *path;
    size_t number;
    char *text; /* empty for a comment */
} matrix_line;

/* Counts the line's numbers, and stores the first `capacity` of them `stride` apart. */
static ms_status read_numbers(ms_task *task, const matrix_line *line, double *values, size_t stride,
                              size_t capacity, size_t *count)
{
    const char *decimal = task->options->decimal;
    const bool comma_is_mark = decimal ? *decimal == ',' : strchr(line->text, ';') != NULL;
    const char *separators = comma_is_mark ? " \t\";" : " \t\";,";
    *count = 0;
    for (const char *at = line->text; *(at += strspn(at, separators)); ++*count) {
        const size_t length = strcspn(at, separators);
        const char mark = memchr(at, ',', length) ? ',' : '.';
        double value;
        if (ms_number_scan(at, at + length, mark, &value) != at + length || !isfinite(value))
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "%s, line %zu: '%.*s' is not a finite number; the file must hold plain "
                           "rows of numbers, with no header or row names",
                           line->path, line->number, length <= MAX_SHOWN ? (int)length : 0, at);
        if (*count < capacity)
            values[*count * stride] = value;
        at += length;
    }
    return MODSEL_OK;
}

/* Cuts the next line off `*rest`. */
static void next_line(char **rest, matrix_line *line)
{
    char *end = *rest + strcspn(*rest, "\r\n");
    line->text = *rest;
    line->number++;
    *rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    if (line->text[strspn(line->text, " \t")] == '#')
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
