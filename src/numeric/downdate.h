/* Downdates a least-squares fit as columns are deleted. Each deletion costs O(p^2), where inverting
 * the triangular factor again would cost O(p^3). */
#pragma once

#include "numeric/givens_qr.h"
#include "numeric/matrix.h"

typedef struct ms_downdate {
    bool valid; /* false before the start, and once cancellation calls for a restart */
    size_t count;
    double rss;
    /* For each column, the direction in the model's span that is orthogonal to all the others. */
    ms_matrix directions;
    double *first_squares; /* their squared lengths at the start */
    double *response;
} ms_downdate;

/* Allocates enough for any linearly independent columns of `full`. */
ms_status ms_downdate_new(ms_task *task, const ms_givens_qr *full, ms_arena *arena, ms_downdate *s);

/* Starts from a triangular factor of full column rank. */
void ms_downdate_start(ms_downdate *s, const ms_givens_qr *qr);

/* Computes the rise in RSS on dropping each column. */
void ms_downdate_drop_rss(const ms_downdate *s, double *losses);

void ms_downdate_drop(ms_downdate *s, size_t column);
