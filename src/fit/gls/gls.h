/* Generalised least squares: maximum likelihood for a model of the means together with the
 * parameters of any error structure (likelihood/errors.h). The likelihood is profiled over the
 * means' parameters, as in Pinheiro & Bates (2000, section 5.1). */
#pragma once

#include "learner/learner.h"
#include "likelihood/errors.h"
#include "numeric/qr.h"

typedef struct ms_gls_problem {
    const ms_target *target; /* its likelihood has the errors */
    size_t count;            /* of the means' parameters */
    const double *start;     /* their estimates with independent errors, within the bounds */
    const double *lower;     /* both NULL where there are no bounds */
    const double *upper;
    bool holds_means; /* only the errors' parameters are estimated */
    bool detail;      /* the errors' parameters need standard errors */

    /* The means are the offset plus `expr` or, where that is empty, a combination of the columns
     * of `design`. Only those that are `allowed` are used; NULL allows all. */
    ms_expr expr;
    ms_matrix design;
    const bool *allowed;
} ms_gls_problem;

typedef struct ms_gls_solution {
    const char *failure; /* why no solution exists; the rest is then not set */
    bool converged;
    double *values;
    double deviance; /* the sum of squares of the whitened residuals */
    /* Its constant includes (ln det V)/2, so that it gives nll. If V is diagonal, its weights are
     * divided by that. */
    ms_target target;
    const ms_qr *information; /* of the whitened Jacobian; `a` is not kept */
    double *error_values;
    size_t group_count;     /* of random effects, or else 0 */
    size_t redundant_count; /* of those, which k does not count */
    ms_parameter *noise;    /* the reported values */
} ms_gls_solution;

ms_status ms_gls_solve(ms_task *task, const ms_gls_problem *problem, ms_arena *arena,
                       ms_gls_solution *solution);

/* Copies the errors' estimates into the likelihoods of a fit and its predictor, and into `noise`.
 */
ms_status ms_gls_record(ms_task *task, const ms_gls_solution *solution, ms_arena *arena,
                        ms_fit *fit, ms_predictor *predictor);

/* Sets the root information of a fit's parameters from the Jacobian of its means in them, which is
 * destroyed. */
ms_status ms_gls_root_information(ms_task *task, const ms_fit *fit, const ms_request *request,
                                  ms_matrix jacobian, ms_parameter *parameters);

/* Gives nll at other means, with the errors' parameters of the fit and the dispersion profiled. */
ms_status ms_gls_nll_at(ms_task *task, const ms_fit *fit, const ms_target *target,
                        const double *means, double *nll);
