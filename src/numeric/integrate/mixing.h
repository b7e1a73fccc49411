/* Convergence diagnostics for Markov chains: split R-hat and the effective sample size. */
#pragma once

#include "base/task.h"

typedef struct ms_mixing {
    double r_hat;
    double effective_size;
} ms_mixing;

/* Diagnoses one quantity, stored at `values[(step * chains + chain) * stride]`. There must be many
 * chains: the effective size comes from the variance of their means, which needs no estimate of the
 * autocorrelation. */
ms_status ms_chains_mixing(ms_task *task, size_t chains, size_t steps, const double *values,
                           size_t stride, ms_mixing *mixing);
