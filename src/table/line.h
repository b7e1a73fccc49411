/* Splits a simple line, one whose quotes each wrap a whole cell, into cells. libcsv reads every
 * other line, and tests check that the two agree. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* The separator of a file with one column. A space stands for any run of spaces and tabs. */
#define MS_NO_SEPARATOR '\n'

/* A cell's text, without its quotes and the blanks around it. */
typedef struct ms_cell {
    const char *text;
    size_t length;
} ms_cell;

typedef struct ms_line_scanner {
    const char *next; /* where the next cell starts; NULL after the last */
    const char *end;
    char separator;
} ms_line_scanner;

static inline bool ms_is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static inline ms_cell ms_cell_between(const char *first, const char *last)
{
    while (first < last && ms_is_blank(*first))
        first++;
    while (first < last && ms_is_blank(last[-1]))
        last--;
    return (ms_cell){first, (size_t)(last - first)};
}

static inline void ms_line_skip_blanks(ms_line_scanner *line, const char *from)
{
    while (from < line->end && ms_is_blank(*from))
        from++;
    line->next = from < line->end ? from : NULL;
}

static inline ms_line_scanner ms_line_start(ms_cell text, char separator)
{
    ms_line_scanner line = {text.text, text.text + text.length, separator};
    if (separator == ' ')
        ms_line_skip_blanks(&line, text.text);
    return line;
}

/* If a cell may end just before `stop`, moves on to the next one. */
static inline bool ms_line_end_cell(ms_line_scanner *line, const char *stop)
{
    if (stop == line->end)
        line->next = NULL;
    else if (line->separator == ' ' && ms_is_blank(*stop))
        ms_line_skip_blanks(line, stop);
    else if (*stop == line->separator)
        line->next = stop + 1;
    else
        return false;
    return true;
}

/* Reads a cell of blank-aligned columns, which libcsv cannot. A quote ends with its line. */
static inline ms_cell ms_line_next_aligned_cell(ms_line_scanner *line)
{
    bool quoted = *line->next == '"';
    const char *first = line->next + quoted, *last = first;
    for (; last < line->end; last++) {
        if (quoted ? *last == '"' && ms_line_end_cell(line, last + 1)
                   : ms_line_end_cell(line, last))
            return ms_cell_between(first, last);
    }
    line->next = NULL;
    return ms_cell_between(first, last);
}

/* Reads the next cell, or returns false if the line turns out not to be simple. */
static inline bool ms_line_next_cell(ms_line_scanner *line, ms_cell *cell)
{
    const char *first = line->next, *last;
    size_t left = (size_t)(line->end - first);
    if (line->separator == ' ') {
        *cell = ms_line_next_aligned_cell(line);
        return true;
    }
    if (left > 0 && *first == '"') {
        last = memchr(++first, '"', left - 1);
        if (!last || !ms_line_end_cell(line, last + 1))
            return false;
    } else {
        last = memchr(first, line->separator, left);
        last = last ? last : line->end;
        if (first < last && ms_is_blank(*first) && memchr(first, '"', (size_t)(last - first)))
            return false;
        ms_line_end_cell(line, last);
    }
    *cell = ms_cell_between(first, last);
    return true;
}
