#include "numeric/svd.h"

#include <float.h>
#include <math.h>

ms_status ms_svd_truncated(ms_task *task, ms_matrix a, size_t rows, double norm, size_t max_rank,
                           ms_arena *arena, ms_svd *svd)
{
    size_t count = ms_min_size(a.rows, a.columns);
    MS_TRY(ms_matrix_new(task, arena, a.rows, count, &svd->u));
    MS_TRY(ms_matrix_new(task, arena, count, a.columns, &svd->vt));
    MS_ALLOC(task, arena, svd->values, count + 1);
    if (count > 0)
        MS_TRY(ms_matrix_svd(task, a, svd->u, svd->values, svd->vt));
    double tolerance =
        DBL_EPSILON * (double)(rows > a.columns ? rows : a.columns) * fmax(svd->values[0], norm);
    for (svd->rank = 0; svd->rank < max_rank && svd->values[svd->rank] > tolerance;)
        svd->rank++;
    svd->u.columns = svd->rank;
    return MODSEL_OK;
}
