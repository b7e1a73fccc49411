/* The profiled deviance of a linear mixed model, and its derivatives in the relative covariance
 * factor. The coefficients are profiled out, and so is the dispersion unless it is known. An
 * evaluation takes time in proportion to the groups, whatever their rows. */
#pragma once

#include "fit/mixed/groups.h"

enum { MS_MAX_FACTOR_ENTRIES = MS_MAX_EFFECTS * (MS_MAX_EFFECTS + 1) / 2 };

/* The factor L = axes diag(lengths), where `axes` is orthogonal and the lengths descend. */
typedef struct ms_mixed_factor {
    double axes[MS_MAX_EFFECTS_SQUARED];
    double lengths[MS_MAX_EFFECTS];
} ms_mixed_factor;

typedef struct ms_mixed_deviance {
    const ms_mixed_groups *mixed;
    double known_variance; /* 0 where it is estimated */
    ms_matrix between;
    ms_matrix within;

    /* Of the last evaluation. */
    double rss;
    double *roots;      /* each group's U' */
    ms_matrix triangle; /* of the whitened [X y] */

    ms_matrix whitened; /* the rest is workspace */
    ms_matrix products;
    ms_matrix sums;
    double *work;
} ms_mixed_deviance;

/* The derivatives in the lower triangle T, taken by rows, of L = axes (diag(lengths) + T). */
typedef struct ms_mixed_derivatives {
    double gradient[MS_MAX_FACTOR_ENTRIES];
    ms_matrix hessian; /* its upper triangle; the caller allocates it */
    /* The standard error of a typical group's effect along the axis of each entry's row. */
    double scales[MS_MAX_FACTOR_ENTRIES];
} ms_mixed_derivatives;

/* `columns` is the weighted [X y], where X has full rank. */
ms_status ms_mixed_deviance_new(ms_task *task, const ms_mixed_groups *mixed, ms_matrix columns,
                                double known_variance, ms_arena *arena,
                                ms_mixed_deviance *deviance);

/* Returns twice the nll, less a constant. */
double ms_mixed_deviance_at(ms_mixed_deviance *deviance, const ms_mixed_factor *factor);

/* `factor` must be that of the last evaluation. */
void ms_mixed_deviance_derivatives(ms_mixed_deviance *deviance, const ms_mixed_factor *factor,
                                   ms_mixed_derivatives *derivatives);

/* Finds a factor with the same L L' as `matrix`, which is destroyed. */
ms_status ms_mixed_factor_of(ms_task *task, size_t effects, double *matrix,
                             ms_mixed_factor *factor);

/* Writes L, where T is `size` times `step`, or 0 if that is NULL. */
void ms_mixed_factor_matrix(size_t effects, const ms_mixed_factor *factor, double size,
                            const double *step, double *matrix);
