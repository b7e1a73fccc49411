/* The groups of a linear mixed model, each reduced to a few numbers. The weighted rows of a group
 * have the relative covariance V = I + Z L L'Z', where Z holds the columns of the random effects
 * and L is the relative covariance factor (Bates et al. 2015, J. Stat. Softw. 67(1)). With Z = Q R,
 * V is the identity outside the span of Q, and U'U = I + R L L'R' within it.
 *
 * Z is first standardised to orthogonal columns of unit mean square, so that nothing depends on the
 * units or origin of a slope. Small matrices are square, of the order `effects`, and stored by
 * columns. */
#pragma once

#include "numeric/matrix.h"
#include "resample/groups.h"

/* A Newton step takes time in proportion to the fourth power of the number of effects. */
enum { MS_MAX_EFFECTS = 12, MS_MAX_EFFECTS_SQUARED = MS_MAX_EFFECTS * MS_MAX_EFFECTS };

typedef struct ms_mixed_groups {
    ms_groups groups;
    size_t effects;
    size_t within_dof; /* the rows, less the ranks of the groups' Z */
    ms_matrix q;       /* the rows by group; a column is 0 where a group's Z loses rank */
    double *r;         /* each group's R */
    /* The original Z is the standardised one times this upper triangle. A column of Z that depends
     * on earlier ones has a row of zeros here, and is 0 once standardised. */
    double standardiser[MS_MAX_EFFECTS_SQUARED];
} ms_mixed_groups;

/* `z` is weighted, and has a row for each of those that were grouped. */
ms_status ms_mixed_groups_new(ms_task *task, const ms_groups *groups, ms_matrix z, ms_arena *arena,
                              ms_mixed_groups *mixed);

/* Writes U', which is lower triangular, for a group at the standardised factor L. Returns ln det V
 * of that group. */
double ms_mixed_group_root(const ms_mixed_groups *mixed, size_t group, const double *factor,
                           double *root);

/* Overwrites x with the solution of U'x = b. */
static inline void ms_mixed_root_solve(size_t effects, const double *root, double *x)
{
    for (size_t j = 0; j < effects; j++) {
        x[j] /= root[j + j * effects];
        for (size_t i = j + 1; i < effects; i++)
            x[i] -= root[i + j * effects] * x[j];
    }
}

/* Multiplies the columns by an A with A'A = V^-1, and returns ln det V. */
double ms_mixed_whiten(const ms_mixed_groups *mixed, const double *factor, ms_matrix columns);

/* Reduces weighted columns to their sufficient statistics: `between` gets Q' times each group's
 * rows, and `within` the triangle of a QR factorisation of all that the Qs leave. */
ms_status ms_mixed_reduce(ms_task *task, const ms_mixed_groups *mixed, ms_matrix columns,
                          ms_arena *arena, ms_matrix *between, ms_matrix *within);
