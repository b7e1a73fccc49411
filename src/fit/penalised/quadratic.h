/* A quadratic loss plus a penalty: least squares itself, or a Newton step of any other loss. */
#pragma once

#include "fit/penalised/penalty.h"
#include "numeric/matrix.h"

/* A Hessian that is too large to hold, as Z' diag(weights) Z. */
typedef struct ms_implicit_hessian {
    size_t rows;
    const double *weights;
    const double **columns; /* z = (column - centre)/scale */
    double *centres;
    double *scales;
    double *image; /* room for two values a row */
    /* The dual method's Cholesky factor, where there are fewer rows than columns; and how many
     * more steps it may serve. */
    ms_matrix jacobian;
    size_t steps_left;
} ms_implicit_hessian;

typedef struct ms_quadratic {
    size_t size;
    size_t capacity;
    double *factors;
    double *values;
    double *pulls; /* minus the loss's gradient at `values`; the solvers keep it so */

    ms_matrix hessian; /* both triangles; without values where it is implicit */
    ms_implicit_hessian implicit;
    double *diagonal;
    bool forbids_jumps; /* to and from 0, which a non-convex penalty would make */

    /* The active coefficients, and the Cholesky factor of their part of the objective's Hessian. */
    size_t active_count;
    uint32_t *active;
    ms_matrix root;
    double root_ridge; /* the lambda (1 - alpha) in it; NaN once it is out of date */

    ms_matrix work;
    struct ms_entrant {
        double excess;
        uint32_t index;
    } * entrants;
} ms_quadratic;

/* Of size 0. `rows` is 0 unless the Hessian is implicit. */
ms_status ms_quadratic_new(ms_task *task, size_t capacity, size_t most_active, size_t rows,
                           ms_arena *arena, ms_quadratic *quadratic);

/* Moves `values` to the minimum: for the elastic net with a Hessian in hand, exactly, pulls of at
 * most `noise` aside; otherwise until no coefficient promises a fall of more than `fall`. */
ms_status ms_quadratic_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                             double noise, double fall);

/* The methods behind it. The dual one may fail, and then changes nothing. */
ms_status ms_active_set_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                              double noise);
ms_status ms_dual_newton_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                               double fall, bool *solved);
ms_status ms_coordinates_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                               double fall);

/* Factors the active part of the Hessian, with `added` on its diagonal, into `root`. */
bool ms_quadratic_factor(ms_quadratic *quadratic, const double *added);

/* Largest excess first, then lowest index. */
void ms_entrants_sort(struct ms_entrant *entrants, size_t count);
