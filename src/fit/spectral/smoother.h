/* A spectrum and a filter make a linear smoother. */
#pragma once

#include "fit/spectral/spectrum.h"

typedef enum ms_filter_kind {
    MS_FILTER_RIDGE,  /* keeps d^2/(d^2 + n lambda) of a component */
    MS_FILTER_WHOLE,  /* keeps it all */
    MS_FILTER_DESCENT /* keeps 1 - (1 - rate d^2/n)^steps, where `lambda` stands for 1/steps */
} ms_filter_kind;

typedef struct ms_smoother {
    ms_spectrum spectrum;
    ms_filter_kind filter;
    double rate;
} ms_smoother;

/* What a fit keeps of a component. They add up to 1, and each is accurate however small. */
typedef struct ms_share {
    double kept;
    double lost;
} ms_share;

/* NaN where there is no such fit. */
ms_share ms_smoother_share(const ms_smoother *smoother, size_t k, double lambda);

/* The smallest d^2/n; infinite where no component is penalised. */
double ms_spectrum_smallest(const ms_spectrum *spectrum);

/* With their deviance and df. There is none where descent diverges, or lambda is too negative. */
ms_status ms_smoother_solve(ms_task *task, const ms_smoother *smoother, ms_lambdas grid,
                            ms_arena *arena, ms_path_fit *solutions);

/* `hat` gets a row for each row of `at`, and a column for each training row. */
ms_status ms_smoother_hat(ms_task *task, const ms_smoother *smoother, double lambda,
                          const ms_regression *at, ms_matrix hat);
