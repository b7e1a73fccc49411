/* The periodogram of values at unevenly spaced points. */
#pragma once

#include "base/task.h"

/* The frequency grid is this much finer than 1/range, so it misses a peak's height by at most
 * 5%. */
enum { MS_OVERSAMPLING = 4 };

/* Writes |sum of values[i] exp(-2 pi i f x[i])|^2 to `power[k]`, for f = k/MS_OVERSAMPLING and k
 * below `frequencies`. Every x lies in [0, 1]. It is good to a few percent of the highest peak. */
ms_status ms_periodogram(ms_task *task, size_t count, const double *x, const double *values,
                         size_t frequencies, double *power);
