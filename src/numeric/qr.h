/* Householder QR for least squares. Columns are taken in order, without pivoting, so the later of
 * two collinear columns is the one that is left out. */
#pragma once

#include "numeric/matrix.h"

/* A column is left out where its residual on the earlier ones is at most MS_RANK_TOLERANCE times
 * its norm, or MS_ROUNDING_TOLERANCE times the magnitude of the numbers that it was computed
 * from. */
#define MS_RANK_TOLERANCE 1e-12
#define MS_ROUNDING_TOLERANCE 2e-14

enum { MS_QR_PANEL = 16 }; /* the block size for LAPACK */

/* Replaces the upper triangular `r` by the R factor of `r` stacked on `block`, which is destroyed.
 * `work` holds 2 MS_QR_PANEL numbers for each column. */
void ms_qr_absorb(ms_matrix r, ms_matrix block, double *work);

typedef struct ms_qr {
    /* [X y], or any orthogonal transformation of its rows. After factoring, a column that was left
     * out before the rank reached the number of rows starts with its coordinates in Q. */
    ms_matrix a;
    size_t rank;
    size_t *kept;      /* the `rank` kept columns, ascending */
    ms_matrix r;       /* their R factor, `rank` by `rank` */
    double *projected; /* the first `rank` entries of Q'y */
    double residual;   /* the residual sum of squares */

    size_t *ends;  /* for each Householder vector, one past its last nonzero row */
    double *leads; /* and its first entry */
    double *work;
} ms_qr;

/* `columns` does not count the response. */
ms_status ms_qr_new(ms_task *task, size_t rows, size_t columns, ms_arena *arena, ms_qr *qr);

/* Factors `qr->a`. `inflations` has the factor by which cancellation shrank each column when it was
 * computed; NULL ignores rounding error. Only `allowed` columns are kept; NULL allows all. */
ms_status ms_qr_factor(ms_task *task, ms_qr *qr, const double *inflations, const bool *allowed);

/* The least-squares coefficient of every column, 0 for one that was left out. */
void ms_qr_solve(const ms_qr *qr, double *coefficients);

/* The combination of earlier kept columns that equals `column`, which was left out before the last
 * kept one. Writes `column` coefficients. */
void ms_qr_express(const ms_qr *qr, size_t column, double *coefficients);
