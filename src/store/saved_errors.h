/* What a saved model keeps of an error structure: the marginal variance of a new row. That of
 * autoregressive errors is constant, so they need nothing, and a known covariance has none. */
#pragma once

#include "design/basis.h"
#include "likelihood/errors.h"

typedef struct ms_saved_errors {
    bool covers_new_rows;
    ms_expr sigma; /* of a variance function, whose only parameter is the fitted mean; or empty */
    /* Of random effects, or else empty: their columns, and the rows of the lower triangle L, where
     * their covariance is dispersion L L'. */
    ms_basis effects;
    const double *factor;
} ms_saved_errors;

ms_status ms_saved_errors_of(ms_task *task, const ms_likelihood *likelihood, ms_arena *arena,
                             ms_saved_errors *saved);

/* Gives the likelihood errors that have these marginal variances. */
ms_status ms_saved_errors_restore(ms_task *task, const ms_saved_errors *saved, ms_arena *arena,
                                  ms_likelihood *likelihood);
