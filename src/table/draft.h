/* Columns while their file is read. A plain number is stored at once. Any other cell is kept as a
 * word, until the whole file shows whether its column is numbers or text, and which decimal mark is
 * meant. */
#pragma once

#include "base/number.h"
#include "table/records.h"
#include "table/words.h"

#include <math.h>
#include <string.h>

typedef struct ms_draft {
    double *values;
    ms_words words;
    bool is_text; /* so far, so that its numbers keep their spelling */
} ms_draft;

/* What stands for a word among a draft's values: a quiet NaN that carries its number. */
static inline double ms_draft_value(size_t word)
{
    uint64_t bits = 0x7FF8000000000000U | (word + 1);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* SIZE_MAX for a number or a missing value. */
static inline size_t ms_draft_word(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? (size_t)(uint32_t)bits - 1 : SIZE_MAX;
}

#define MS_DRAFT_LONG_INTEGER 0x1p53

/* Whether a cell with this value is a whole number with more digits than a double keeps. Such cells
 * are kept as words, so that two identifiers cannot become one unseen. */
static inline bool ms_draft_is_long_integer(ms_cell cell, double value)
{
    if (isnan(value) || fabs(value) < MS_DRAFT_LONG_INTEGER)
        return false;
    size_t digits = 0;
    while (digits < cell.length && cell.text[digits] >= '0' && cell.text[digits] <= '9')
        digits++;
    return digits == cell.length;
}

/* Gives the value of a cell that leaves the draft as it is: a plain number, a missing value or a
 * known level. */
bool ms_draft_look_up(const ms_draft *draft, ms_cell cell, char plain_mark, double *value);

typedef struct ms_drafts {
    ms_records *records;
    ms_draft *columns;
    size_t count;
    size_t first_line; /* of the first row */
    char mark;         /* the decimal mark; 0 until it is given or some cell shows it */
    bool mark_is_given;
    size_t doubtful_count; /* cells such as 1.234, seen while the mark is not known */
    ms_arena arena;
} ms_drafts;

/* Sets the mark from the `decimal` option. */
ms_status ms_drafts_start(ms_drafts *drafts, ms_records *records, size_t count);

/* Until the mark is known only whole numbers are plain, and no cell holds a return. */
static inline char ms_drafts_plain_mark(const ms_drafts *drafts)
{
    return drafts->mark ? drafts->mark : '\r';
}

ms_status ms_drafts_add_cell(ms_drafts *drafts, size_t column, size_t row, ms_cell cell,
                             size_t line);

/* Stores the present record, with missing values for the cells that it lacks. */
ms_status ms_drafts_add(ms_drafts *drafts, size_t row);

/* Settles the type and values of each of the table's columns, or gives it a fault. */
ms_status ms_drafts_finish(ms_drafts *drafts, ms_table *table);
