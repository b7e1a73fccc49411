/* Criteria that add up a function of each row's log-likelihoods over the draws. Only a few rows'
 * worth are held at a time. */
#pragma once

#include "score/bayes/chains.h"

/* One row's term of the criterion, on the log-likelihood's scale. */
typedef struct ms_row_term {
    double predictive; /* the log density that the row would get unseen */
    double fitted;     /* and that it gets from the posterior */
    double diagnostic; /* the higher it is, the less reliable the term */
    /* The sum over each chain's draws of their first-order effect on `predictive`. */
    double influences[MS_CHAINS];
} ms_row_term;

typedef struct ms_pointwise {
    /* `logs` has a value for each draw, and may be overwritten; `workspace` has as many again.
     * `term` is zeroed. */
    void (*term)(size_t draws, double *logs, double *workspace, ms_row_term *term);
    double diagnostic_limit;

    /* Results: the rows whose diagnostic is over the limit, and the worst of them. */
    size_t flagged_count;
    double worst_diagnostic;
    size_t worst_row; /* as messages name it */
} ms_pointwise;

/* Over each chain's draws, the sum of a, or of a times b unless that is NULL. Returns their total.
 */
double ms_chain_sums(size_t draws, const double *a, const double *b, double sums[MS_CHAINS]);

/* The least and the greatest of a row's values. */
void ms_draws_range(size_t draws, const double *values, double *min, double *max);

/* An ms_draw_estimator's function, whose state is an ms_pointwise. The parts are -2 times the sum
 * of `fitted`, and the effective number of parameters. */
ms_status ms_pointwise_estimate(ms_task *task, ms_scoring *scoring, const ms_chains *chains,
                                size_t steps, void *state, ms_score *score);
