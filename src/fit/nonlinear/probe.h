/* Evaluates subtrees on a few rows, chosen anew for each random start, to estimate their scale. */
#pragma once

#include "base/random.h"
#include "fit/nonlinear/shape.h"

/* The first FOCUSED rows favour large residuals, those up to RANDOM are uniform, and the last two
 * are the extremes of one of the first VARIABLES variables. */
enum { MS_PROBE_ROWS = 16, MS_PROBE_FOCUSED = 4, MS_PROBE_RANDOM = 14, MS_PROBE_VARIABLES = 32 };

typedef struct ms_probe {
    const ms_shape *shape;
    const ms_target *target;
    const ms_kernels *kernels;
    size_t rows[MS_PROBE_ROWS];
    double (*values)[MS_PROBE_ROWS]; /* for each node */
    double response;                 /* its largest magnitude, on the scale of the link */
    double nyquist;                  /* in cycles across the rows; 0 with no sinusoid */
    double *cumulative;              /* cumulative sums of the squared residuals */
    size_t ends[MS_PROBE_VARIABLES][2];
    size_t variable_count;
} ms_probe;

ms_status ms_probe_init(ms_probe *probe, ms_task *task, const ms_shape *shape,
                        const ms_target *target, ms_rows all_rows, ms_arena *arena);

/* Makes later picks favour large residuals from `fitted`, or from the mean if that is NULL. */
void ms_probe_focus(ms_probe *probe, const double *fitted);

void ms_probe_pick(ms_probe *probe, ms_random *random);

/* Picks among these rows alone: first from their middle third, then any, then the two ends. */
void ms_probe_pick_within(ms_probe *probe, ms_random *random, ms_rows rows);

/* Computes one node's values from those of its operands. */
void ms_probe_evaluate(ms_probe *probe, size_t node, const double *parameters);
