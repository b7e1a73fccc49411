/* How well the data fix a fitted formula's parameters. */
#pragma once

#include "fit/nonlinear/solver.h"
#include "numeric/matrix.h"

typedef struct ms_precision {
    size_t df;
    double rounding;    /* what terms that cancel can do to nll; usually 0 */
    double *sharpness;  /* as ms_estimates wants it */
    bool *redundant;    /* at generic values: others can stand in for it */
    bool *undetermined; /* at these values: it has no standard error */
    /* At unit dispersion the covariance is root root', with a row for each parameter. Where some
     * are undetermined this is a generalised inverse, which still serves for predictions. */
    ms_matrix root;
} ms_precision;

/* Only the root is put in `arena`; the rest lasts as long as the solver. */
ms_status ms_solver_precision(ms_solver *solver, const double *values, ms_arena *arena,
                              ms_precision *precision);
