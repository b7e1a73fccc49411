/* A least-squares problem under plane rotations, from which the fit of every leading set of columns
 * can be read. It is triangular but for collinear columns, which take no row of their own. */
#pragma once

#include "base/task.h"

typedef struct ms_echelon {
    double *values; /* by rows: the columns, then the response */
    size_t stride;
    size_t rows;
    size_t columns;
    /* Never decreasing. A column is 0 from this row down, where its entries are not to be read. */
    uint32_t *heights;
    double *floors; /* a column is collinear where the squares left of it sum to no more */
    double tail;    /* the response's sum of squares outside these rows */
} ms_echelon;

/* A run of columns. */
typedef struct ms_column_run {
    size_t first;
    size_t count;
} ms_column_run;

/* With room for up to this many rows and columns. */
ms_status ms_echelon_new(ms_task *task, size_t rows, size_t columns, ms_arena *arena,
                         ms_echelon *echelon);

/* Copies some columns, in any order, and the response, from row `first_row` down: that is, with the
 * columns that own the rows above kept in the model. */
void ms_echelon_pick(const ms_echelon *from, size_t first_row, const ms_column_run *runs,
                     size_t run_count, ms_echelon *to);

/* Rotates the first `count` columns into form: each one's height becomes the rank so far. Returns
 * about how many numbers it touched. */
size_t ms_echelon_reduce(ms_echelon *echelon, size_t count);

static inline size_t ms_echelon_rank(const ms_echelon *echelon, size_t leading_columns)
{
    return leading_columns ? echelon->heights[leading_columns - 1] : 0;
}

static inline double ms_echelon_response(const ms_echelon *echelon, size_t row)
{
    return echelon->values[row * echelon->stride + echelon->columns];
}

/* What is left of the response once the columns that own the first `rank` rows are fitted. */
double ms_echelon_rss(const ms_echelon *echelon, size_t rank);

/* A gain that leaves less than this share of the rss has lost its last digits to cancellation. */
#define MS_CANCELLING_GAIN 1e-4

/* How much each column alone would lower the rss: NaN for a collinear one. `work` has a place for
 * each column. */
void ms_echelon_gains(const ms_echelon *echelon, double *gains, double *work);

/* How much the rss would rise without each column, in a reduced echelon with none collinear. `work`
 * holds the square of the number of columns. It is left with the rows of the inverse triangle, each
 * times some factor, and from its diagonal on. */
void ms_echelon_losses(const ms_echelon *echelon, double *losses, double *work);
