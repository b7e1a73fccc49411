/* A fit as a likelihood over free parameters, which is what the Bayesian criteria integrate. */
#pragma once

#include "design/basis.h"
#include "learner/fit.h"

#include <math.h>

typedef struct ms_free_parameter {
    ms_declaration declaration; /* has only the name where `where` says nothing of it */
    double estimate;            /* NaN for a collinear column that the fit dropped */
    bool linear;                /* the linear predictor is affine in all of these together */
} ms_free_parameter;

typedef struct ms_parametric {
    size_t count;
    ms_free_parameter *parameters; /* the reported ones, which priors name, in their order */

    /* The linear predictor is the target's offset plus either `expr` or, where that is empty, each
     * parameter times its column of `basis`. Fixed coefficients are part of the offset. */
    ms_target target;
    ms_expr expr;
    ms_basis basis;
    bool intercept; /* the first column of `basis` is an intercept */

    /* The declarations as written, in the form that the learner's `redeclare` takes. */
    size_t declaration_count;
    const ms_declaration *declarations;
    const ms_declaration *variance; /* sigma2's, which may be among them; or NULL */
    /* Those of the family's noise parameters are among these. */
    size_t other_count;
    const ms_declaration *others;
} ms_parametric;

/* Whether least squares can integrate such a linear parameter out exactly. */
static inline bool ms_declaration_is_conjugate(const ms_declaration *declaration)
{
    return declaration->prior.kind == MS_PRIOR_NORMAL && isinf(declaration->lower) &&
           isinf(declaration->upper);
}

/* Bounds count as a uniform prior. */
static inline bool ms_declaration_has_prior(const ms_declaration *declaration)
{
    return !declaration->fixed && (declaration->prior.kind != MS_PRIOR_NONE ||
                                   isfinite(declaration->lower) || isfinite(declaration->upper));
}
