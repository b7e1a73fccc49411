/* Criteria that sum over the rows a function of each row's log-likelihood under the draws, such as
 * WAIC and PSIS-LOO. Only a few rows are held in memory at a time. */
#pragma once

#include "score/bayes/chains.h"

/* One row's term of the criterion, on the log-likelihood's scale. */
typedef struct ms_row_term {
    double predictive; /* the estimated log predictive density, were the row held out */
    double fitted;     /* the log posterior predictive density, given all the rows */
    double diagnostic; /* the higher it is, the less reliable the term */
    /* The sum over each chain's draws of their first-order effect on `predictive`. */
    double influences[MS_CHAINS];
} ms_row_term;

typedef struct ms_pointwise {
    /* `logs` has the row's log-likelihood under each draw, and may be overwritten. `workspace` is
     * as long, and `term` starts at zero. */
    void (*term)(size_t draws, double *logs, double *workspace, ms_row_term *term);
    double diagnostic_limit;

    /* Results: the rows whose diagnostic is over the limit, and the worst of them. */
    size_t flagged_count;
    double worst_diagnostic;
    size_t worst_row; /* as messages name it */
} ms_pointwise;

/* Sums a, or a times b unless b is NULL, over each chain's draws, and returns the total. */
double ms_chain_sums(size_t draws, const double *a, const double *b, double sums[MS_CHAINS]);

/* The least and the greatest of a row's values. */
void ms_draws_range(size_t draws, const double *values, double *min, double *max);

/* An ms_draw_estimator's function, whose state is an ms_pointwise. The parts are -2 times the sum
 * of `fitted`, and the effective number of parameters. */
ms_status ms_pointwise_estimate(ms_task *task, ms_scoring *scoring, const ms_chains *chains,
                                size_t steps, void *state, ms_score *score);
