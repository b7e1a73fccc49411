#include "numeric/lanes.h"

#include "numeric/columns.h"

#include <stdint.h>

enum {
    /* A tile's sums and operands fill the sixteen vector registers. */
    TILE_COLUMNS = 3,
    TILE_VECTORS = 4,
    /* This many rows of a tile's columns stay in the L1 cache while every vector is multiplied. */
    STRIP_ROWS = 512
};

#define HORIZONTAL_SUM(sum) (((sum)[0] + (sum)[1]) + ((sum)[2] + (sum)[3]))

/* Dot products of a few columns with `width` vectors. `width` is a constant wherever this is
 * inlined, so the loops unroll. `ahead` is prefetched. */
INLINED void cross_tile(size_t width, const double *const x[TILE_COLUMNS], ms_matrix vectors,
                        const double *ahead, double totals[TILE_VECTORS][TILE_COLUMNS])
{
    lanes sums[TILE_VECTORS][TILE_COLUMNS] = {0};
    size_t i = 0;
    for (; i + LANES <= vectors.rows; i += LANES) {
        __builtin_prefetch(ahead + i);
        for (size_t k = 0; k < width; k++) {
            lanes vector = LANES_AT(vectors.values + k * vectors.stride + i);
            for (size_t j = 0; j < TILE_COLUMNS; j++)
                sums[k][j] += LANES_AT(x[j] + i) * vector;
        }
    }
    for (size_t k = 0; k < width; k++)
        for (size_t j = 0; j < TILE_COLUMNS; j++)
            totals[k][j] = HORIZONTAL_SUM(sums[k][j]);
    for (; i < vectors.rows; i++)
        for (size_t k = 0; k < width; k++)
            for (size_t j = 0; j < TILE_COLUMNS; j++)
                totals[k][j] += x[j][i] * vectors.values[k * vectors.stride + i];
}

FOR_EACH_PROCESSOR
static void cross_strip(const double *const *columns, size_t first, ms_matrix vectors,
                        ms_matrix products)
{
    size_t last = products.rows - 1;
    for (size_t j = 0; j <= last; j += TILE_COLUMNS) {
        const double *x[TILE_COLUMNS];
        for (size_t c = 0; c < TILE_COLUMNS; c++)
            x[c] = columns[ms_min_size(j + c, last)] + first;
        for (size_t k = 0; k < vectors.columns; k += TILE_VECTORS) {
            size_t width = ms_min_size(TILE_VECTORS, vectors.columns - k);
            ms_matrix tile = ms_matrix_part(vectors, 0, vectors.rows, k, width);
            size_t next = j + TILE_COLUMNS + k / TILE_VECTORS % TILE_COLUMNS;
            const double *ahead = columns[ms_min_size(next, last)] + first;
            double totals[TILE_VECTORS][TILE_COLUMNS];
            if (width == TILE_VECTORS)
                cross_tile(TILE_VECTORS, x, tile, ahead, totals);
            else if (width == 3)
                cross_tile(3, x, tile, ahead, totals);
            else if (width == 2)
                cross_tile(2, x, tile, ahead, totals);
            else
                cross_tile(1, x, tile, ahead, totals);
            for (size_t v = 0; v < width; v++)
                for (size_t c = 0; c < TILE_COLUMNS && j + c <= last; c++)
                    ms_matrix_column(products, k + v)[j + c] += totals[v][c];
        }
    }
}

void ms_columns_cross(const double *const *columns, ms_matrix vectors, ms_matrix products)
{
    if (products.rows == 0)
        return;
    ms_matrix_clear(products);
    for (size_t first = 0; first < vectors.rows; first += STRIP_ROWS) {
        size_t rows = ms_min_size(STRIP_ROWS, vectors.rows - first);
        cross_strip(columns, first, ms_matrix_part(vectors, first, rows, 0, vectors.columns),
                    products);
    }
}

FOR_EACH_PROCESSOR
static void combine(size_t count, const double *const *columns, const double *multipliers,
                    size_t first, size_t rows, double *restrict sum)
{
    size_t j = 0;
    for (; j + 4 <= count; j += 4) {
        const double *a = columns[j] + first;
        const double *b = columns[j + 1] + first;
        const double *c = columns[j + 2] + first;
        const double *d = columns[j + 3] + first;
        const double *m = multipliers + j;
        for (size_t i = 0; i < rows; i++)
            sum[i] += (m[0] * a[i] + m[1] * b[i]) + (m[2] * c[i] + m[3] * d[i]);
    }
    for (; j < count; j++)
        for (size_t i = 0; i < rows; i++)
            sum[i] += multipliers[j] * columns[j][first + i];
}

void ms_columns_combine(size_t count, const double *const *columns, const double *multipliers,
                        size_t first, size_t rows, double *sum)
{
    combine(count, columns, multipliers, first, rows, sum);
}

void ms_columns_subtract(ms_matrix a, const double *x, double *y)
{
    enum { AT_ONCE = 32 };
    const double *columns[AT_ONCE];
    double multipliers[AT_ONCE];
    for (size_t j = 0; j < a.columns;) {
        size_t count = 0;
        for (; j < a.columns && count < AT_ONCE; j++) {
            columns[count] = ms_matrix_column(a, j);
            multipliers[count] = -x[j];
            count += x[j] != 0;
        }
        combine(count, columns, multipliers, 0, a.rows, y);
    }
}

FOR_EACH_PROCESSOR
static void shifted_moments(size_t rows, const double *column, const double *weights, double pivot,
                            double sums[2])
{
    lanes linear = {0};
    lanes squares = {0};
    size_t i = 0;
    for (; i + LANES <= rows; i += LANES) {
        lanes deviation = LANES_AT(column + i) - pivot;
        lanes weighted = LANES_AT(weights + i) * deviation;
        linear += weighted;
        squares += weighted * deviation;
    }
    sums[0] = HORIZONTAL_SUM(linear);
    sums[1] = HORIZONTAL_SUM(squares);
    for (; i < rows; i++) {
        double weighted = weights[i] * (column[i] - pivot);
        sums[0] += weighted;
        sums[1] += weighted * (column[i] - pivot);
    }
}

void ms_column_shifted_moments(size_t rows, const double *column, const double *weights,
                               double pivot, double sums[2])
{
    shifted_moments(rows, column, weights, pivot, sums);
}

/* Scans several stretches at once without branches, so that the memory reads overlap. */
FOR_EACH_PROCESSOR
static bool is_between(size_t rows, const double *column, double lower, double upper)
{
    enum { STRETCHES = 4 };
    const size_t length = rows / (STRETCHES * LANES) * LANES;
    typedef int64_t masks __attribute__((vector_size(sizeof(lanes))));
    masks inside = {-1, -1, -1, -1};
    for (size_t i = 0; i < length; i += LANES)
        for (size_t s = 0; s < STRETCHES; s++) {
            const lanes values = LANES_AT(column + s * length + i);
            inside &= (masks)(values > lower) & (masks)(values < upper);
        }
    bool all = inside[0] && inside[1] && inside[2] && inside[3];
    for (size_t i = STRETCHES * length; i < rows; i++)
        all &= column[i] > lower && column[i] < upper;
    return all;
}

bool ms_column_is_between(size_t rows, const double *column, double lower, double upper)
{
    return is_between(rows, column, lower, upper);
}
