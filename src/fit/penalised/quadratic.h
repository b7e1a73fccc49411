/* Minimises a penalised quadratic: least squares, or the Newton subproblem of another loss. */
#pragma once

#include "design/design.h"
#include "fit/penalised/gap.h"

/* A Hessian that is too large to store, represented as Z' diag(weights) Z. */
typedef struct ms_implicit_hessian {
    size_t rows;
    const double *weights;
    ms_design design; /* z = (column - centre)/scale */
    double *centres;
    double *scales;
    double *image; /* workspace of two values a row */
    /* The dual method's Cholesky factor, if there are fewer rows than columns, and the number of
     * steps for which it may still be reused. */
    ms_matrix jacobian;
    size_t steps_left;
} ms_implicit_hessian;

typedef struct ms_quadratic {
    size_t size;
    size_t capacity;
    double *factors;
    double *values;
    double *scores; /* minus the loss's gradient at `values`, kept current by the solvers */

    ms_matrix hessian; /* both triangles; without values where it is implicit */
    ms_implicit_hessian implicit;
    double *diagonal;
    bool forbids_jumps; /* of coefficients to or from 0 under a non-convex penalty */

    /* The active coefficients, and the Cholesky factor of their part of the objective's Hessian. */
    size_t active_count;
    uint32_t *active;
    ms_matrix root;
    double root_ridge; /* the lambda (1 - alpha) in it; NaN once it is out of date */

    double *work[6]; /* each with a value for every coefficient */
    struct ms_violator {
        double excess;
        uint32_t index;
    } * violators;
} ms_quadratic;

/* Allocates an empty problem. `rows` is 0 unless the Hessian is implicit. */
ms_status ms_quadratic_new(ms_task *task, size_t capacity, size_t max_active, size_t rows,
                           ms_arena *arena, ms_quadratic *quadratic);

/* Moves `values` to the minimum: exactly, up to `rounding_bound`, for the elastic net with an
 * explicit Hessian, and otherwise until no step gains more than `decrease`. */
ms_status ms_quadratic_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                             double rounding_bound, double decrease);

/* These are the methods that it chooses from. The dual one may fail, and then changes nothing. */
ms_status ms_active_set_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                              double rounding_bound);
ms_status ms_dual_newton_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                               double decrease, bool *solved);
ms_status ms_coordinates_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                               double decrease);

static inline ms_matrix ms_quadratic_root(const ms_quadratic *quadratic)
{
    return ms_matrix_part(quadratic->root, 0, quadratic->active_count, 0, quadratic->active_count);
}

/* Factors the active part of the Hessian, with `added` on its diagonal, into `root`. */
bool ms_quadratic_factor(ms_quadratic *quadratic, const double *added);

/* Sorts by decreasing violation of the KKT conditions, and then by index. */
void ms_violators_sort(struct ms_violator *violators, size_t count);
