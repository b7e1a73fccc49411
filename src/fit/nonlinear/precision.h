/* The rank, covariance and identifiability of a fitted formula's parameters. */
#pragma once

#include "fit/nonlinear/solver.h"
#include "numeric/matrix.h"

typedef struct ms_precision {
    size_t df;
    double rounding;          /* the rounding error in nll from cancellation; usually 0 */
    double *root_information; /* the roots of the Fisher matrix's diagonal */
    bool *redundant;          /* linearly dependent on others at generic values */
    bool *undetermined;       /* at these values: it has no standard error */
    /* At unit dispersion the covariance is root root', with a row for each parameter. Where some
     * are undetermined this is a generalised inverse, which still serves for predictions. */
    ms_matrix root;
} ms_precision;

/* Only the root is put in `arena`; the rest lasts as long as the solver. */
ms_status ms_solver_precision(ms_solver *solver, const double *values, ms_arena *arena,
                              ms_precision *precision);
