#include "numeric/givens_qr.h"

#include <string.h>

ms_status ms_givens_new(ms_task *task, size_t rows, size_t columns, ms_arena *arena,
                        ms_givens_qr *qr)
{
    *qr = (ms_givens_qr){.stride = columns + 1, .rows = rows, .columns = columns};
    MS_ALLOC(task, arena, qr->values, rows * (columns + 1));
    MS_ALLOC(task, arena, qr->heights, columns);
    MS_ALLOC(task, arena, qr->tolerances, columns);
    return MODSEL_OK;
}

/* Copies the part of `run` that is above its heights, and zeroes the rest down to `lowest`. */
static void copy_run(const ms_givens_qr *from, size_t first_row, ms_column_run run, size_t lowest,
                     ms_givens_qr *to)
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

void ms_givens_select(const ms_givens_qr *from, size_t first_row, const ms_column_run *runs,
                      size_t run_count, ms_givens_qr *to)
{
    size_t lowest = first_row;
    to->columns = 0;
    for (const ms_column_run *run = runs; run < runs + run_count; run++) {
        copy_run(from, first_row, *run, lowest, to);
        for (size_t c = run->first; c < run->first + run->count; c++) {
            lowest = from->heights[c] > lowest ? from->heights[c] : lowest;
            to->heights[to->columns] = (uint32_t)(lowest - first_row);
            to->tolerances[to->columns++] = from->tolerances[c];
        }
    }
    to->rows = lowest - first_row;
    to->tail = ms_givens_rss(from, lowest);
    for (size_t row = 0; row < to->rows; row++)
        to->values[row * to->stride + to->columns] = ms_givens_response(from, first_row + row);
}

size_t ms_givens_reduce(ms_givens_qr *qr, size_t count)
{
    const size_t stride = qr->stride;
    size_t rank = 0, work = count;
    for (size_t c = 0; c < count; c++) {
        double *column = qr->values + c;
        const size_t height = qr->heights[c], width = qr->columns + 1 - c;
        for (size_t row = height; row > rank + 1; row--) {
            ms_givens_rotate(width, column + (row - 2) * stride, column + (row - 1) * stride);
            work += width + MS_ROTATION_WORK;
        }
        if (height > rank && column[rank * stride] * column[rank * stride] > qr->tolerances[c])
            rank++;
        qr->heights[c] = (uint32_t)rank;
    }
    if (count == qr->columns) {
        qr->tail = ms_givens_rss(qr, rank);
        qr->rows = rank;
    }
    return work;
}

double ms_givens_rss(const ms_givens_qr *qr, size_t rank)
{
    double sum = qr->tail;
    for (size_t row = qr->rows; row-- > rank;)
        sum += ms_givens_response(qr, row) * ms_givens_response(qr, row);
    return sum;
}

void ms_givens_add_rss(const ms_givens_qr *qr, double *gains, double *work)
{
    const size_t columns = qr->columns;
    double *restrict products = gains, *restrict squares = work;
    memset(products, 0, columns * sizeof *products);
    memset(squares, 0, columns * sizeof *squares);
    for (size_t row = 0, first = 0; row < qr->rows; row++) {
        while (first < columns && qr->heights[first] <= row)
            first++;
        const double *values = qr->values + row * qr->stride, response = values[columns];
        for (size_t c = first; c < columns; c++) {
            products[c] += values[c] * response;
            squares[c] += values[c] * values[c];
        }
    }
    for (size_t c = 0; c < columns; c++)
        products[c] = squares[c] > qr->tolerances[c] ? products[c] / squares[c] * products[c] : NAN;
}

/* Each rise is the squared coefficient over its diagonal entry of the inverse Gram matrix. */
void ms_givens_drop_rss(const ms_givens_qr *qr, double *losses, double *work)
{
    const size_t count = qr->columns;
    for (size_t row = count; row-- > 0;) {
        const double *values = qr->values + row * qr->stride;
        double *restrict inverse = work + row * count;
        memset(inverse + row, 0, (count - row) * sizeof *inverse);
        inverse[row] = 1; /* a row of R's inverse, scaled by R's diagonal entry */
        for (size_t later = row + 1; later < count; later++) {
            const double *restrict known = work + later * count;
            const double multiple = values[later] / qr->values[later * (qr->stride + 1)];
            for (size_t c = later; c < count; c++)
                inverse[c] -= multiple * known[c];
        }
        double coefficient = 0, variance = 0;
        for (size_t c = row; c < count; c++) {
            coefficient += inverse[c] * ms_givens_response(qr, c);
            variance += inverse[c] * inverse[c];
        }
        losses[row] = coefficient / variance * coefficient;
    }
}
