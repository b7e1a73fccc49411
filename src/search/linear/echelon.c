#include "search/linear/echelon.h"

#include "fit/linear/rotation.h"

#include <math.h>
#include <string.h>

ms_status ms_echelon_new(ms_task *task, size_t rows, size_t columns, ms_arena *arena,
                         ms_echelon *echelon)
{
    *echelon = (ms_echelon){.stride = columns + 1, .rows = rows, .columns = columns};
    MS_ALLOC(task, arena, echelon->values, rows * (columns + 1));
    MS_ALLOC(task, arena, echelon->heights, columns);
    MS_ALLOC(task, arena, echelon->floors, columns);
    return MODSEL_OK;
}

/* Copies the part of `run` that is above its heights, and zeroes the rest down to `lowest`. */
static void copy_run(const ms_echelon *from, size_t first_row, ms_column_run run, size_t lowest,
                     ms_echelon *to)
{
    const uint32_t *heights = from->heights + run.first;
    size_t row = first_row;
    for (size_t skipped = 0; skipped < run.count; skipped++)
        for (; row < heights[skipped]; row++) {
            double *out = to->values + (row - first_row) * to->stride + to->columns;
            if (row < lowest)
                memset(out, 0, skipped * sizeof *out);
            memcpy(out + skipped, from->values + row * from->stride + run.first + skipped,
                   (run.count - skipped) * sizeof *out);
        }
    for (; row < lowest; row++)
        memset(to->values + (row - first_row) * to->stride + to->columns, 0,
               run.count * sizeof(double));
}

void ms_echelon_pick(const ms_echelon *from, size_t first_row, const ms_column_run *runs,
                     size_t run_count, ms_echelon *to)
{
    size_t lowest = first_row;
    to->columns = 0;
    for (const ms_column_run *run = runs; run < runs + run_count; run++) {
        copy_run(from, first_row, *run, lowest, to);
        for (size_t c = run->first; c < run->first + run->count; c++) {
            lowest = from->heights[c] > lowest ? from->heights[c] : lowest;
            to->heights[to->columns] = (uint32_t)(lowest - first_row);
            to->floors[to->columns++] = from->floors[c];
        }
    }
    to->rows = lowest - first_row;
    to->tail = ms_echelon_rss(from, lowest);
    for (size_t row = 0; row < to->rows; row++)
        to->values[row * to->stride + to->columns] = ms_echelon_response(from, first_row + row);
}

size_t ms_echelon_reduce(ms_echelon *echelon, size_t count)
{
    const size_t stride = echelon->stride;
    size_t rank = 0, work = count;
    for (size_t c = 0; c < count; c++) {
        double *column = echelon->values + c;
        const size_t height = echelon->heights[c], width = echelon->columns + 1 - c;
        for (size_t row = height; row > rank + 1; row--) {
            ms_rotate_rows(width, column + (row - 2) * stride, column + (row - 1) * stride);
            work += width + 16;
        }
        if (height > rank && column[rank * stride] * column[rank * stride] > echelon->floors[c])
            rank++;
        echelon->heights[c] = (uint32_t)rank;
    }
    if (count == echelon->columns) {
        echelon->tail = ms_echelon_rss(echelon, rank);
        echelon->rows = rank;
    }
    return work;
}

double ms_echelon_rss(const ms_echelon *echelon, size_t rank)
{
    double sum = echelon->tail;
    for (size_t row = echelon->rows; row-- > rank;)
        sum += ms_echelon_response(echelon, row) * ms_echelon_response(echelon, row);
    return sum;
}

void ms_echelon_gains(const ms_echelon *echelon, double *gains, double *work)
{
    const size_t columns = echelon->columns;
    double *restrict products = gains, *restrict squares = work;
    memset(products, 0, columns * sizeof *products);
    memset(squares, 0, columns * sizeof *squares);
    for (size_t row = 0, first = 0; row < echelon->rows; row++) {
        while (first < columns && echelon->heights[first] <= row)
            first++;
        const double *values = echelon->values + row * echelon->stride, response = values[columns];
        for (size_t c = first; c < columns; c++) {
            products[c] += values[c] * response;
            squares[c] += values[c] * values[c];
        }
    }
    for (size_t c = 0; c < columns; c++)
        products[c] =
            squares[c] > echelon->floors[c] ? products[c] / squares[c] * products[c] : NAN;
}

/* Each is a coefficient squared, over its diagonal entry of the inverse Gram matrix. */
void ms_echelon_losses(const ms_echelon *echelon, double *losses, double *work)
{
    const size_t count = echelon->columns;
    for (size_t row = count; row-- > 0;) {
        const double *values = echelon->values + row * echelon->stride;
        double *restrict inverse = work + row * count;
        memset(inverse + row, 0, (count - row) * sizeof *inverse);
        inverse[row] = 1; /* a row of the inverse triangle, as yet times its diagonal */
        for (size_t later = row + 1; later < count; later++) {
            const double *restrict known = work + later * count;
            const double multiple = values[later] / echelon->values[later * (echelon->stride + 1)];
            for (size_t c = later; c < count; c++)
                inverse[c] -= multiple * known[c];
        }
        double coefficient = 0, variance = 0;
        for (size_t c = row; c < count; c++) {
            coefficient += inverse[c] * ms_echelon_response(echelon, c);
            variance += inverse[c] * inverse[c];
        }
        losses[row] = coefficient / variance * coefficient;
    }
}
