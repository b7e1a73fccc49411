/* The untyped columns of a file that is being read. A plain number is stored at once. Any other
 * cell is stored as a word of the column's dictionary, until the whole file shows whether the
 * column is numeric or text, and which decimal mark is meant. */
#pragma once

#include "base/number.h"
#include "table/dictionary.h"
#include "table/records.h"

#include <math.h>
#include <string.h>

typedef struct ms_raw_column {
    double *values;
    ms_dictionary words;
    bool is_text; /* provisionally; its numbers then keep their spelling */
    /* Many words were dates that need no order, so more such dates are stored as plain numbers. */
    bool holds_dates;
    bool has_zones; /* in the times of those dates */
} ms_raw_column;

/* Encodes a word's index as the payload of a quiet NaN (NaN boxing). */
static inline double ms_raw_box_word(size_t word)
{
    uint64_t bits = 0x7FF8000000000000U | (word + 1);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Decodes a word's index, or returns SIZE_MAX for a number or a missing value. */
static inline size_t ms_raw_unbox_word(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? (size_t)(uint32_t)bits - 1 : SIZE_MAX;
}

#define MS_EXACT_INTEGER_LIMIT 0x1p53

/* Whether a cell with this value is an integer with more digits than a double keeps. Such cells are
 * kept as words, so that two identifiers cannot silently become equal. */
static inline bool ms_is_inexact_integer(ms_cell cell, double value)
{
    if (isnan(value) || fabs(value) < MS_EXACT_INTEGER_LIMIT)
        return false;
    size_t digits = 0;
    while (digits < cell.length && cell.text[digits] >= '0' && cell.text[digits] <= '9')
        digits++;
    return digits == cell.length;
}

/* Gives the value of a plain number, a missing value or a known level, modifying nothing. */
bool ms_raw_look_up(const ms_raw_column *raw, ms_cell cell, char plain_mark, double *value);

typedef struct ms_raw_table {
    ms_records *records;
    ms_raw_column *columns;
    size_t count;
    size_t first_line; /* of the first row */
    char mark;         /* the decimal mark; 0 until it is given or some cell shows it */
    bool mark_is_given;
    size_t ambiguous_count; /* cells such as 1.234, seen while the mark is not known */
    ms_arena arena;
} ms_raw_table;

/* Sets the mark from the `decimal` option. */
ms_status ms_raw_table_start(ms_raw_table *raw_table, ms_records *records, size_t count);

/* Until the mark is known only integers are plain, so this gives a character that no cell has. */
static inline char ms_raw_plain_mark(const ms_raw_table *raw_table)
{
    return raw_table->mark ? raw_table->mark : '\r';
}

ms_status ms_raw_table_add_cell(ms_raw_table *raw_table, size_t column, size_t row, ms_cell cell,
                                size_t line);

/* Stores the present record, with missing values for the cells that it lacks. */
ms_status ms_raw_table_add_row(ms_raw_table *raw_table, size_t row);

/* Infers the type and final values of each of the table's columns, or records its error. */
ms_status ms_raw_table_infer_types(ms_raw_table *raw_table, ms_table *table);
