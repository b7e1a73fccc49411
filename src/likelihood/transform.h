/* A response transform: an invertible function g(y), such as log(y). Zeroed, it is the identity. */
#pragma once

#include "expr/expr.h"

/* The kind of transform decides how a prediction of g(y) is converted to one of y. */
typedef enum ms_transform_kind {
    MS_TRANSFORM_PLAIN,  /* g(y) = y */
    MS_TRANSFORM_AFFINE, /* the inverse is exact for means */
    MS_TRANSFORM_LOG,    /* y is affine in exp(c g): the mean, by Duan's smearing */
    MS_TRANSFORM_ROOT,   /* y is quadratic in g: the mean, by Duan's smearing */
    MS_TRANSFORM_OTHER   /* the median */
} ms_transform_kind;

typedef struct ms_transform {
    ms_transform_kind kind;
    ms_expr expr; /* its one variable is the response; empty when plain */
} ms_transform;

/* Recognises the kind; a MODSEL_ERROR_MODEL unless `expr` can be inverted. */
ms_status ms_transform_make(ms_task *task, ms_expr expr, ms_transform *transform);

bool ms_transform_equal(const ms_transform *a, const ms_transform *b);

/* g(y) for each value; `g` may be `y`. Not finite where y is outside g's domain. */
void ms_transform_apply(const ms_transform *transform, size_t count, const double *y, double *g);

/* The sum of ln|g'(y)|. */
double ms_transform_log_jacobian(const ms_transform *transform, size_t count, const double *y);

/* Returns Duan's (1983) smearing term, which corrects the bias of the back-transformed mean, or 0
 * if none applies. The residuals are those of g(y), and `weights` may be NULL. */
double ms_transform_smearing(const ms_transform *transform, size_t count, const double *residuals,
                             const double *weights);

/* Back-transforms in place. A `smearing` of 0 gives the plain inverse. */
void ms_transform_invert(const ms_transform *transform, double smearing, size_t count,
                         double *values);

/* Builds the expression for the back-transform of the expression `g`. */
ms_status ms_transform_invert_expr(ms_task *task, const ms_transform *transform, double smearing,
                                   ms_expr g, ms_arena *arena, ms_expr *y);
