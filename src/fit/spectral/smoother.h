/* Linear smoothers, each defined by a spectrum and its filter factors f. */
#pragma once

#include "fit/spectral/spectrum.h"

typedef enum ms_filter_kind {
    MS_FILTER_RIDGE,  /* f = d^2/(d^2 + n lambda) */
    MS_FILTER_WHOLE,  /* f = 1 */
    MS_FILTER_DESCENT /* f = 1 - (1 - rate d^2/n)^steps, where `lambda` stands for 1/steps */
} ms_filter_kind;

typedef struct ms_smoother {
    ms_spectrum spectrum;
    ms_filter_kind filter;
    double rate; /* the step size of gradient descent */
} ms_smoother;

/* A component's filter factor and its complement, each to full relative accuracy. */
typedef struct ms_filter_factor {
    double value;
    double complement;
} ms_filter_factor;

/* Returns f and 1 - f for component k. Both are NaN where no fit exists. */
ms_filter_factor ms_smoother_filter_factor(const ms_smoother *smoother, size_t k, double lambda);

/* Returns the smallest d^2/n, which is infinite if no component is penalised. */
double ms_spectrum_smallest(const ms_spectrum *spectrum);

/* Computes fits, deviances and df, which are NaN if descent diverges or lambda is too negative. */
ms_status ms_smoother_solve(ms_task *task, const ms_smoother *smoother, ms_lambdas grid,
                            ms_arena *arena, ms_path_fit *solutions);

/* `hat` gets a row for each row of `at`, and a column for each training row. */
ms_status ms_smoother_hat(ms_task *task, const ms_smoother *smoother, double lambda,
                          const ms_regression *at, ms_matrix hat);
