#include "numeric/downdate.h"

#include <string.h>

/* A direction whose squared length has fallen to this fraction has lost a digit. */
static const double MIN_NORM_RATIO = 1e-2;

ms_status ms_downdate_new(ms_task *task, const ms_givens_qr *full, ms_arena *arena, ms_downdate *s)
{
    const size_t max_rank = full->rows < full->columns ? full->rows : full->columns;
    *s = (ms_downdate){0};
    MS_ALLOC(task, arena, s->first_squares, max_rank);
    MS_ALLOC(task, arena, s->response, max_rank);
    return ms_matrix_new(task, arena, max_rank, max_rank + 1, &s->directions);
}

void ms_downdate_start(ms_downdate *s, const ms_givens_qr *qr)
{
    const size_t count = s->count = s->directions.rows = s->directions.stride = qr->columns;
    ms_givens_drop_rss(qr, s->response, s->directions.values);
    for (size_t j = 0; j < count; j++) {
        double *own = ms_matrix_column(s->directions, j);
        memset(own, 0, j * sizeof *own);
        s->first_squares[j] = ms_dot(count, own, own);
        s->response[j] = ms_givens_response(qr, j);
    }
    s->rss = qr->tail;
    s->valid = true;
}

static double loss_along(const ms_downdate *s, const double *direction)
{
    double along = ms_dot(s->directions.rows, direction, s->response);
    return along / ms_dot(s->directions.rows, direction, direction) * along;
}

void ms_downdate_drop_rss(const ms_downdate *s, double *losses)
{
    for (size_t j = 0; j < s->count; j++)
        losses[j] = loss_along(s, ms_matrix_column(s->directions, j));
}

/* One step of modified Gram-Schmidt orthogonalises the other directions to the dropped one. */
void ms_downdate_drop(ms_downdate *s, size_t column)
{
    const size_t length = s->directions.rows;
    double *dropped = ms_matrix_column(s->directions, s->count);
    memcpy(dropped, ms_matrix_column(s->directions, column), length * sizeof *dropped);
    const double square = ms_dot(length, dropped, dropped);
    s->rss += loss_along(s, dropped);
    s->count--;
    for (size_t j = 0; j < s->count; j++) {
        double *own = ms_matrix_column(s->directions, j);
        if (j >= column) {
            memcpy(own, ms_matrix_column(s->directions, j + 1), length * sizeof *own);
            s->first_squares[j] = s->first_squares[j + 1];
        }
        ms_axpy(length, -ms_dot(length, own, dropped) / square, dropped, own);
        s->valid &= ms_dot(length, own, own) > MIN_NORM_RATIO * s->first_squares[j];
    }
}
