/* A least-squares fit that loses one column after another, each for the square of their number
 * where a new inverse triangle would cost the cube. */
#pragma once

#include "numeric/matrix.h"
#include "search/linear/echelon.h"

typedef struct ms_shrinking {
    bool current; /* false until it is started, and once rounding has worn it out */
    size_t count;
    double rss;
    /* For each column of the fit, the direction that it alone adds to the others' span. */
    ms_matrix directions;
    double *first_squares; /* their squared lengths at the start */
    double *response;
} ms_shrinking;

/* With room for any columns of `whole` that are not collinear. */
ms_status ms_shrinking_new(ms_task *task, const ms_echelon *whole, ms_arena *arena,
                           ms_shrinking *s);

/* From a reduced echelon with no collinear column. */
void ms_shrinking_start(ms_shrinking *s, const ms_echelon *echelon);

/* How much the rss would rise without each column. */
void ms_shrinking_losses(const ms_shrinking *s, double *losses);

void ms_shrinking_drop(ms_shrinking *s, size_t column);
