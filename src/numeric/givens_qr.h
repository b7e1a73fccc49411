/* A least-squares problem factored by Givens QR, from which the fit of every leading set of columns
 * can be read. R is in row echelon form: a collinear column has no pivot row. */
#pragma once

#include "base/task.h"

#include <math.h>

enum { MS_ROTATION_WORK = 16 }; /* the nominal cost of computing one rotation */

/* Rotates two rows to eliminate `lower[0]`, which is itself left unwritten. */
static inline void ms_givens_rotate(size_t count, double *restrict upper, double *restrict lower)
{
    double length = sqrt(upper[0] * upper[0] + lower[0] * lower[0]);
    if (lower[0] == 0 || length == 0)
        return;
    double cosine = upper[0] / length, sine = lower[0] / length;
    upper[0] = length;
    for (size_t i = 1; i < count; i++) {
        double above = upper[i], below = lower[i];
        upper[i] = cosine * above + sine * below;
        lower[i] = cosine * below - sine * above;
    }
}

typedef struct ms_givens_qr {
    double *values; /* by rows: the columns, then the response */
    size_t stride;
    size_t rows;
    size_t columns;
    /* The heights never decrease. From its height down a column is implicitly 0, and is not
     * read. */
    uint32_t *heights;
    double *tolerances; /* a column is collinear if its squared residual norm is at most this */
    double tail;        /* the response's sum of squares outside these rows */
} ms_givens_qr;

/* A range of adjacent columns. */
typedef struct ms_column_run {
    size_t first;
    size_t count;
} ms_column_run;

/* Allocates a factor of up to this many rows and columns. */
ms_status ms_givens_new(ms_task *task, size_t rows, size_t columns, ms_arena *arena,
                        ms_givens_qr *qr);

/* Copies some columns, in any order, and the response. Omitting the rows above `first_row` projects
 * out the columns whose pivots are in those rows. */
void ms_givens_select(const ms_givens_qr *from, size_t first_row, const ms_column_run *runs,
                      size_t run_count, ms_givens_qr *to);

/* Triangularises the first `count` columns, so that each height becomes the rank so far. Returns
 * the approximate work. */
size_t ms_givens_reduce(ms_givens_qr *qr, size_t count);

static inline size_t ms_givens_rank(const ms_givens_qr *qr, size_t leading_columns)
{
    return leading_columns ? qr->heights[leading_columns - 1] : 0;
}

static inline double ms_givens_response(const ms_givens_qr *qr, size_t row)
{
    return qr->values[row * qr->stride + qr->columns];
}

/* The residual sum of squares after fitting the columns of the first `rank` pivots. */
double ms_givens_rss(const ms_givens_qr *qr, size_t rank);

/* An RSS found by subtraction is recomputed below this fraction, because of cancellation. */
#define MS_CANCELLATION_RATIO 1e-4

/* Gives the fall in RSS on adding each column alone, or NaN for a collinear one. `work` needs one
 * entry for each column. */
void ms_givens_add_rss(const ms_givens_qr *qr, double *gains, double *work);

/* Gives the rise in RSS on dropping each column of a triangular factor of full rank. `work` needs
 * columns^2 entries; its upper triangle receives the rows of R's inverse, each up to a scale. */
void ms_givens_drop_rss(const ms_givens_qr *qr, double *losses, double *work);
