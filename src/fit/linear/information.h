/* Factors the Fisher information X'WX of one design at changing weights: by Cholesky's method from
 * the design's Gram matrix where that is well conditioned, and otherwise by QR. */
#pragma once

#include "design/reduce.h"

typedef struct ms_information {
    const ms_design *design;
    ms_arena *arena;
    ms_design_qr factor;
    bool uses_gram; /* until that first proves ill conditioned */
} ms_information;

ms_status ms_information_new(ms_task *task, const ms_design *design, ms_arena *arena,
                             ms_information *information);

/* Sets `factor.qr` to the weighted least-squares problem of `response`, factored as by
 * ms_qr_factor(), but without its residual sum of squares. `weights` may be NULL.
 * `score` is X'W times the response if the caller has that, or else NULL. */
ms_status ms_information_factor(ms_task *task, ms_information *information, const double *weights,
                                const double *response, const double *score,
                                const double *inflations, const bool *allowed);
