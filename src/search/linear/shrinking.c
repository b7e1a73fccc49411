#include "search/linear/shrinking.h"

#include <string.h>

/* A direction whose squared length has fallen to this share has lost a digit. */
static const double WORN = 1e-2;

ms_status ms_shrinking_new(ms_task *task, const ms_echelon *whole, ms_arena *arena, ms_shrinking *s)
{
    const size_t most = whole->rows < whole->columns ? whole->rows : whole->columns;
    *s = (ms_shrinking){0};
    MS_ALLOC(task, arena, s->first_squares, most);
    MS_ALLOC(task, arena, s->response, most);
    return ms_matrix_new(task, arena, most, most + 1, &s->directions);
}

void ms_shrinking_start(ms_shrinking *s, const ms_echelon *echelon)
{
    const size_t count = s->count = s->directions.rows = s->directions.stride = echelon->columns;
    ms_echelon_losses(echelon, s->response, s->directions.values);
    for (size_t j = 0; j < count; j++) {
        double *own = ms_matrix_column(s->directions, j);
        memset(own, 0, j * sizeof *own);
        s->first_squares[j] = ms_dot(count, own, own);
        s->response[j] = ms_echelon_response(echelon, j);
    }
    s->rss = echelon->tail;
    s->current = true;
}

static double loss_along(const ms_shrinking *s, const double *direction)
{
    double along = ms_dot(s->directions.rows, direction, s->response);
    return along / ms_dot(s->directions.rows, direction, direction) * along;
}

void ms_shrinking_losses(const ms_shrinking *s, double *losses)
{
    for (size_t j = 0; j < s->count; j++)
        losses[j] = loss_along(s, ms_matrix_column(s->directions, j));
}

/* One step of modified Gram-Schmidt takes the column's direction out of the others'. */
void ms_shrinking_drop(ms_shrinking *s, size_t column)
{
    const size_t length = s->directions.rows;
    double *gone = ms_matrix_column(s->directions, s->count);
    memcpy(gone, ms_matrix_column(s->directions, column), length * sizeof *gone);
    const double square = ms_dot(length, gone, gone);
    s->rss += loss_along(s, gone);
    s->count--;
    for (size_t j = 0; j < s->count; j++) {
        double *own = ms_matrix_column(s->directions, j);
        if (j >= column) {
            memcpy(own, ms_matrix_column(s->directions, j + 1), length * sizeof *own);
            s->first_squares[j] = s->first_squares[j + 1];
        }
        ms_axpy(length, -ms_dot(length, own, gone) / square, gone, own);
        s->current &= ms_dot(length, own, own) > WORN * s->first_squares[j];
    }
}
