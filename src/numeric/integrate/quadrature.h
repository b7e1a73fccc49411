/* Adaptive quadrature in up to two dimensions, on the task's threads. */
#pragma once

#include "numeric/integrate/line.h"

enum { MS_QUADRATURE_DIMENSIONS = 2 };

/* The number of initial knots that the budget allows for this coordinate. */
size_t ms_quadrature_knots(const ms_density *density, size_t coordinate);

/* `lines` has a grid for each coordinate. The last is integrated innermost, so a worker's
 * consecutive evaluations differ in that coordinate alone. */
ms_status ms_quadrature(ms_task *task, const ms_density *density, const ms_line_grid *lines,
                        ms_integral *integral);
