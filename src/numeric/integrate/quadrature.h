/* Adaptive quadrature in up to two dimensions, on the task's threads. */
#pragma once

#include "numeric/integrate/line.h"

enum { MS_QUADRATURE_DIMENSIONS = 2 };

/* How many knots, spread evenly over where the function may live, this coordinate should get. */
size_t ms_quadrature_knots(const ms_density *density, size_t coordinate);

/* `lines` has one for each coordinate. The last is integrated innermost, so consecutive calls of a
 * worker differ in it alone. */
ms_status ms_quadrature(ms_task *task, const ms_density *density, const ms_line_grid *lines,
                        ms_integral *integral);
