/* A subset of a table's rows: a contiguous range, or a list of indices. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct ms_rows {
    const uint32_t *index; /* NULL for a run of rows that starts at `first` */
    size_t first;
    size_t count;
} ms_rows;

static inline ms_rows ms_rows_all(size_t count)
{
    return (ms_rows){NULL, 0, count};
}

static inline size_t ms_rows_at(ms_rows rows, size_t position)
{
    return rows.index ? rows.index[position] : rows.first + position;
}

static inline ms_rows ms_rows_slice(ms_rows rows, size_t first, size_t count)
{
    return rows.index ? (ms_rows){rows.index + first, 0, count}
                      : (ms_rows){NULL, rows.first + first, count};
}

/* Returns the values of `column` at `rows` contiguously: in place for a range, else in `buffer`. */
static inline const double *ms_rows_gather(ms_rows rows, const double *column, double *buffer)
{
    if (!rows.index)
        return column + rows.first;
    for (size_t i = 0; i < rows.count; i++)
        buffer[i] = column[rows.index[i]];
    return buffer;
}

/* Returns a row's weight, where NULL stands for weights of 1. */
static inline double ms_weight(const double *weights, size_t row)
{
    return weights ? weights[row] : 1;
}

/* Returns an optional column from `row` on. */
static inline const double *ms_from_row(const double *column, size_t row)
{
    return column ? column + row : NULL;
}
