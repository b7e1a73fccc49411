/* The distribution of r'Ar/r'r, where r holds the residuals of a fit to independent errors. Its
 * first two moments are exact given the fit's tangents, so they allow for whatever the fit has
 * absorbed, and a beta distribution is matched to them (Durbin & Watson 1971, section 4). */
#pragma once

#include "select/checks/check.h"

/* A symmetric matrix A, whose eigenvalues lie between `lowest` and 1. */
typedef struct ms_quadratic_form {
    void (*apply)(const void *state, const double *x, double *product);
    const void *state;
    double trace;
    double trace_of_square;
    double lowest;
} ms_quadratic_form;

typedef struct ms_form_ratio {
    double value;
    double mean;
    double variance; /* 0 where the fit leaves the ratio no freedom */
    double lowest;
} ms_form_ratio;

ms_status ms_form_ratio_find(ms_task *task, const ms_checked_fit *checked,
                             const ms_quadratic_form *form, ms_form_ratio *ratio);

/* Returns the probability of a value at least as high, or NaN where there is no distribution. */
double ms_form_ratio_upper_tail(ms_form_ratio ratio);
