#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

void ms_cholesky_solve(ms_matrix r, double *x)
{
    ms_triangle_solve(r, MS_TRANSPOSED, x);
    ms_triangle_solve(r, MS_PLAIN, x);
}

double ms_cholesky_append(ms_matrix r, double *column, double diagonal)
{
    ms_triangle_solve(r, MS_TRANSPOSED, column);
    return diagonal - ms_dot(r.columns, column, column);
}

static void rotate(const double *cosines, const double *sines, size_t first, size_t last, double *x)
{
    double carried = x[first];
    for (size_t i = first; i < last; i++) {
        double next = x[i + 1];
        x[i] = cosines[i] * carried + sines[i] * next;
        carried = cosines[i] * next - sines[i] * carried;
    }
    x[last] = carried;
}

void ms_cholesky_delete(ms_matrix r, size_t position, double *x, double *cosines, double *sines)
{
    for (size_t k = position; k + 1 < r.columns; k++) {
        double *column = ms_matrix_column(r, k);
        memcpy(column, ms_matrix_column(r, k + 1), (k + 2) * sizeof *column);
        rotate(cosines, sines, position, k, column);
        double length = sqrt(column[k] * column[k] + column[k + 1] * column[k + 1]);
        cosines[k] = column[k] / length;
        sines[k] = column[k + 1] / length;
        column[k] = length;
    }
    rotate(cosines, sines, position, r.columns - 1, x);
}
