/* The elastic net by an active-set method (Osborne, Presnell & Turlach 2000). With the signs of the
 * non-zero coefficients fixed, the minimum is one solve with a Cholesky factor, which is updated as
 * they come and go. Unlike coordinate descent it is exact, and no slower on correlated columns. */
#include "fit/penalised/quadratic.h"

#include "numeric/cholesky.h"
#include "numeric/columns.h"
#include "numeric/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* These are fractions of a column's squared norm. A column with less than DEPENDENCE_TOLERANCE
 * outside the active span enters only on its own. Its pivot is raised to MIN_PIVOT, and the long
 * step that follows ends when another coefficient reaches 0. */
static const double DEPENDENCE_TOLERANCE = 1e-9;
static const double MIN_PIVOT = 1e-14;

enum { EXTRA_ITERATIONS = 50 }; /* beyond two for each coefficient, to stop a cycle */

typedef struct solver {
    ms_quadratic *quadratic;
    double lasso; /* lambda alpha */
    double ridge; /* lambda (1 - alpha) */
    /* For each coefficient. */
    double *signs;           /* 0 unless it is active */
    double *pending_changes; /* since the scores were updated */
    /* For each active one. */
    double *negative_gradient; /* R^-T times minus the objective's gradient */
    double *step;
    double *cosines;
    double *sines;
} solver;

static double l1_weight(const solver *s, size_t j)
{
    double factor = s->quadratic->factors[j];
    return factor == 0 ? 0 : s->lasso * factor;
}

static double l2_weight(const solver *s, size_t j)
{
    return s->ridge * s->quadratic->factors[j] * s->quadratic->factors[j];
}

static bool append(ms_quadratic *quadratic, size_t j, double added, bool forced)
{
    size_t count = quadratic->active_count;
    if (count == quadratic->root.columns)
        return false;
    const double *products = ms_matrix_column(quadratic->hessian, j);
    double *column = ms_matrix_column(quadratic->root, count);
    for (size_t k = 0; k < count; k++)
        column[k] = products[quadratic->active[k]];
    double square = products[j] + added;
    double pivot = ms_cholesky_append(ms_quadratic_root(quadratic), column, square);
    if (!(square > 0) || (!forced && !(pivot > DEPENDENCE_TOLERANCE * square)))
        return false;
    column[count] = sqrt(fmax(pivot, MIN_PIVOT * square));
    quadratic->active[quadratic->active_count++] = (uint32_t)j;
    return true;
}

static void drop(solver *s, size_t position)
{
    ms_quadratic *quadratic = s->quadratic;
    ms_cholesky_delete(ms_quadratic_root(quadratic), position, s->negative_gradient, s->cosines,
                       s->sines);
    size_t count = --quadratic->active_count;
    s->signs[quadratic->active[position]] = 0;
    for (size_t k = position; k < count; k++)
        quadratic->active[k] = quadratic->active[k + 1];
}

bool ms_quadratic_factor(ms_quadratic *quadratic, const double *added)
{
    size_t count = quadratic->active_count;
    for (size_t k = 0; k < count; k++) {
        const double *products = ms_matrix_column(quadratic->hessian, quadratic->active[k]);
        double *column = ms_matrix_column(quadratic->root, k);
        for (size_t i = 0; i <= k; i++)
            column[i] = products[quadratic->active[i]];
        column[k] += added[k];
    }
    return ms_matrix_cholesky(ms_quadratic_root(quadratic));
}

static int compare_violators(const void *first, const void *second)
{
    const struct ms_violator *a = first, *b = second;
    return a->excess != b->excess ? MS_COMPARE(b->excess, a->excess)
                                  : MS_COMPARE(a->index, b->index);
}

void ms_violators_sort(struct ms_violator *violators, size_t count)
{
    qsort(violators, count, sizeof *violators, compare_violators);
}

static void refactorise(solver *s)
{
    ms_quadratic *quadratic = s->quadratic;
    quadratic->active_count = 0;
    for (size_t j = 0; j < quadratic->size; j++) {
        if (quadratic->values[j] == 0)
            continue;
        s->step[quadratic->active_count] = l2_weight(s, j);
        quadratic->active[quadratic->active_count++] = (uint32_t)j;
    }
    quadratic->root_ridge = s->ridge;
    if (ms_quadratic_factor(quadratic, s->step))
        return;
    quadratic->active_count = 0;
    for (size_t j = 0; j < quadratic->size; j++)
        if (quadratic->values[j] != 0)
            append(quadratic, j, l2_weight(s, j), true);
}

static double negative_gradient_at(const solver *s, size_t j)
{
    const ms_quadratic *quadratic = s->quadratic;
    return quadratic->scores[j] - l1_weight(s, j) * s->signs[j] -
           l2_weight(s, j) * quadratic->values[j];
}

/* Minimises with the signs fixed, dropping each coefficient that reaches 0 during the step. */
static void minimise_on_active_set(solver *s)
{
    ms_quadratic *quadratic = s->quadratic;
    for (size_t k = 0; k < quadratic->active_count; k++)
        s->negative_gradient[k] = negative_gradient_at(s, quadratic->active[k]);
    ms_triangle_solve(ms_quadratic_root(quadratic), MS_TRANSPOSED, s->negative_gradient);
    for (size_t blocked = 0; blocked != SIZE_MAX;) {
        size_t count = quadratic->active_count;
        memcpy(s->step, s->negative_gradient, count * sizeof *s->step);
        ms_triangle_solve(ms_quadratic_root(quadratic), MS_PLAIN, s->step);
        double length = 1;
        blocked = SIZE_MAX;
        for (size_t k = 0; k < count; k++) {
            size_t j = quadratic->active[k];
            double towards_zero = -s->signs[j] * s->step[k];
            if (towards_zero > 0 && l1_weight(s, j) > 0 &&
                fabs(quadratic->values[j]) <= length * towards_zero) {
                length = fabs(quadratic->values[j]) / towards_zero;
                blocked = k;
            }
        }
        for (size_t k = 0; k < count; k++) {
            size_t j = quadratic->active[k];
            double change = k == blocked ? -quadratic->values[j] : length * s->step[k];
            quadratic->values[j] += change;
            s->pending_changes[j] += change;
            s->negative_gradient[k] *= 1 - length;
        }
        if (blocked != SIZE_MAX)
            drop(s, blocked);
    }
    ms_columns_subtract(ms_matrix_part(quadratic->hessian, 0, quadratic->size, 0, quadratic->size),
                        s->pending_changes, quadratic->scores);
    memset(s->pending_changes, 0, quadratic->size * sizeof *s->pending_changes);
}

/* Activates the coefficients that violate the KKT conditions. Returns false if none entered. */
static bool add_violators(solver *s, double rounding_bound)
{
    ms_quadratic *quadratic = s->quadratic;
    size_t count = 0;
    for (size_t j = 0; j < quadratic->size; j++) {
        double excess = fabs(quadratic->scores[j]) - l1_weight(s, j);
        if (s->signs[j] == 0 && excess > rounding_bound)
            quadratic->violators[count++] = (struct ms_violator){excess, (uint32_t)j};
    }
    ms_violators_sort(quadratic->violators, count);
    size_t before = quadratic->active_count;
    for (size_t k = 0; k < count; k++) {
        size_t j = quadratic->violators[k].index;
        if (append(quadratic, j, l2_weight(s, j), quadratic->active_count == before))
            s->signs[j] = copysign(1, quadratic->scores[j]);
    }
    return quadratic->active_count > before;
}

ms_status ms_active_set_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                              double rounding_bound)
{
    double **work = quadratic->work;
    double lasso = ms_penalty_threshold(penalty, 1, 1);
    double ridge = isinf(penalty->lambda) ? 0 : ms_penalty_curvature(penalty, 1, 1);
    solver s = {quadratic, lasso, ridge, work[0], work[1], work[2], work[3], work[4], work[5]};
    memset(s.signs, 0, quadratic->size * sizeof *s.signs);
    memset(s.pending_changes, 0, quadratic->size * sizeof *s.pending_changes);
    if (quadratic->root_ridge != s.ridge)
        refactorise(&s);
    for (size_t k = 0; k < quadratic->active_count; k++)
        s.signs[quadratic->active[k]] = copysign(1, quadratic->values[quadratic->active[k]]);
    minimise_on_active_set(&s);
    /* Each iteration lowers the objective, so only rounding error could make this cycle. */
    for (size_t round = 0;
         round < 2 * quadratic->size + EXTRA_ITERATIONS && add_violators(&s, rounding_bound);
         round++) {
        minimise_on_active_set(&s);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}
