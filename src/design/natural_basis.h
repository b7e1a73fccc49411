/* The basis of ns(x, df), which is that of R's splines::ns(). */
#pragma once

#include "base/task.h"
#include "design/spline.h"

/* Makes `df` splines, fewer than MS_MAX_SPLINE_KNOTS, with knots at the extremes of the finite
 * values `x` and at equally spaced quantiles. Reorders `x`. */
ms_status ms_natural_basis(ms_task *task, size_t count, double *x, size_t df, ms_arena *arena,
                           ms_spline **splines);
