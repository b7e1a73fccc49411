#include "numeric/integrate/triangle.h"

#include "numeric/integrate/density.h"
#include "numeric/qr.h"

#include <math.h>

void ms_root_absorb(ms_matrix r, ms_matrix block)
{
    double work[2 * MS_QR_PANEL * (MS_MAX_DIMENSIONS + 1)];
    ms_qr_absorb(r, block, work);
    for (size_t i = 0; i < r.columns; i++)
        for (size_t j = *ms_matrix_at(r, i, i) < 0 ? i : r.columns; j < r.columns; j++)
            *ms_matrix_at(r, i, j) *= -1;
}

double ms_root_log_determinant(ms_matrix r, size_t count)
{
    double sum = 0;
    for (size_t j = 0; j < count; j++)
        sum += log(*ms_matrix_at(r, j, j));
    return sum;
}

double ms_root_absorb_diagonal(ms_matrix r, double *pivots, ms_matrix work)
{
    size_t last = r.columns - 1;
    double row[MS_MAX_DIMENSIONS];
    double squares = 0;
    for (size_t i = 0; i <= last; i++) {
        for (size_t j = i; j <= last; j++)
            row[j] = *ms_matrix_at(r, i, j);
        double weight = 1;
        for (size_t j = i; j < last; j++) {
            double *unit = ms_matrix_column(work, j);
            double lead = row[j];
            double pivot = pivots[j] + weight * lead * lead;
            double cosine = pivots[j] / pivot;
            double sine = weight * lead / pivot;
            for (size_t k = j + 1; k <= last; k++) {
                double old = i == 0 ? 0 : unit[k];
                unit[k] = cosine * old + sine * row[k];
                row[k] -= lead * old;
            }
            weight *= cosine;
            pivots[j] = pivot;
        }
        squares += weight * row[last] * row[last];
    }
    return squares;
}
