/* Random starts that suit the data's scale, found by walking the tree from its root. */
#pragma once

#include "base/random.h"
#include "fit/nonlinear/shape.h"

typedef struct ms_drawer ms_drawer;

/* `target` should have few rows: a sample of `all_rows`, whose spacing bounds the frequencies. */
ms_status ms_drawer_new(ms_task *task, const ms_shape *shape, const double *lower,
                        const double *upper, const ms_target *target, ms_rows all_rows,
                        ms_arena *arena, ms_drawer **drawer);

/* Draws the values that are NaN, to suit those that are not. */
void ms_draw(ms_drawer *drawer, ms_random *random, bool bounded, double *values);

/* From now on, peaks and steps are often put where these fitted values miss the most. */
void ms_drawer_focus(ms_drawer *drawer, const double *fitted);

/* While this is on, no wave is drawn so slow that it could pass for a trend. */
void ms_drawer_keep_waves_fast(ms_drawer *drawer, bool fast);

/* The most cycles of a wave that the rows can resolve; 0 for a tree with no wave. */
double ms_drawer_cycles(const ms_drawer *drawer);
