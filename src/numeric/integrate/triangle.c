#include "numeric/integrate/triangle.h"

#include "numeric/integrate/density.h"
#include "numeric/qr.h"

#include <math.h>
#include <string.h>

void ms_root_absorb(ms_matrix r, ms_matrix block)
{
    double work[2 * MS_QR_PANEL * (MS_MAX_DIMENSIONS + 1)];
    ms_qr_absorb(r, block, work);
    for (size_t i = 0; i < r.columns; i++)
        for (size_t j = *ms_matrix_at(r, i, i) < 0 ? i : r.columns; j < r.columns; j++)
            *ms_matrix_at(r, i, j) *= -1;
}

void ms_root_clear(ms_matrix r)
{
    for (size_t j = 0; j < r.columns; j++)
        memset(ms_matrix_column(r, j), 0, r.rows * sizeof *r.values);
}

double ms_root_log_determinant(ms_matrix r, size_t count)
{
    double sum = 0;
    for (size_t j = 0; j < count; j++)
        sum += log(*ms_matrix_at(r, j, j));
    return sum;
}
