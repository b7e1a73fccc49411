/* Independent Gaussian errors whose standard deviation is an expression in columns, the fitted mean
 * and parameters of its own, as in `with sigma=s*fitted^p`. */
#pragma once

#include "likelihood/errors.h"

enum { MS_MAX_SIGMA_PARAMETERS = 20 };

typedef struct ms_sigma_parameter {
    const char *name;
    double start; /* NaN for none */
    double lower;
    double upper;
} ms_sigma_parameter;

typedef struct ms_variance_function {
    ms_errors errors;
    ms_expr sigma; /* the parameter numbered `errors.count` is the fitted mean */
    const ms_sigma_parameter *parameters;
    /* Sigma does not depend on the sign of such a parameter. Its working value is its square, in
     * which the likelihood has a slope at 0. */
    bool is_squared[MS_MAX_SIGMA_PARAMETERS];
    bool is_exponent[MS_MAX_SIGMA_PARAMETERS]; /* it appears only in exponents */
} ms_variance_function;

/* `text` is the setting as typed. The result borrows it, `sigma` and `parameters`. */
ms_status ms_variance_function_new(ms_task *task, const char *text, ms_expr sigma, size_t count,
                                   const ms_sigma_parameter *parameters, ms_arena *arena,
                                   const ms_errors **errors);

/* Returns NULL for errors of any other structure, or of none. */
const ms_variance_function *ms_variance_function_of(const ms_errors *errors);
