#include "numeric/pivoted_qr.h"

#include <math.h>

static const double PIVOT_MARGIN = 1.01; /* keeps rounding from deciding between equal columns */

size_t ms_pivoted_qr(size_t rows, size_t count, double **columns, uint32_t *order, double tolerance,
                     double (*dot)(size_t, const double *, const double *))
{
    size_t rank = 0;
    for (; rank < count; rank++) {
        size_t best = rank;
        double longest = 0;
        for (size_t k = rank; k < count; k++) {
            double squares = dot(rows, columns[k], columns[k]);
            if (squares > PIVOT_MARGIN * longest) {
                longest = squares;
                best = k;
            }
        }
        if (!(longest > tolerance * tolerance))
            break;
        double *pivot = columns[best], norm = sqrt(longest);
        uint32_t column = order[best];
        columns[best] = columns[rank];
        order[best] = order[rank];
        columns[rank] = pivot;
        order[rank] = column;
        pivot[rows + rank] = norm;
        for (size_t k = rank + 1; k < count; k++) {
            double *other = columns[k], projection = dot(rows, pivot, other) / longest;
            other[rows + rank] = projection * norm;
            for (size_t i = 0; i < rows; i++)
                other[i] -= projection * pivot[i];
        }
    }
    return rank;
}
