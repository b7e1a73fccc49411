/* Coordinate descent (Friedman, Hastie & Tibshirani 2010), which finds the support, alternated with
 * Newton steps on it, which are faster on correlated columns. It serves the bridge penalty, and any
 * penalty whose Hessian is too large to store. */
#include "fit/penalised/quadratic.h"

#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

enum { MAX_SWEEPS = 100, MAX_HALVINGS = 20, MAX_CONJUGATE_STEPS = 200 };

/* Conjugate gradients stop when the squared residual has decreased by this factor. */
static const double CONJUGATE_ACCURACY = 1e-4;

typedef struct solver {
    ms_quadratic *quadratic;
    const ms_penalty *penalty;
    /* For each active coefficient. */
    double *penalty_curvatures;
    double *negative_gradient;
    double *step;
    double *trial;
    double *product;
    double *residual;
} solver;

/* With an implicit Hessian the scores are updated lazily: `image` accumulates the weighted change
 * in the linear predictor, from which any one score is computed on demand. */
static void add_to_image(const ms_implicit_hessian *hessian, size_t j, double change, double *image)
{
    ms_design_add_column(&hessian->design, j, hessian->weights, hessian->centres[j],
                         change / hessian->scales[j], image);
}

static double project_image(const ms_implicit_hessian *hessian, size_t j, const double *image)
{
    double sums[2];
    ms_design_column_sums(&hessian->design, j, image, hessian->centres[j], sums);
    return sums[0] / hessian->scales[j];
}

static double score_at(const ms_quadratic *quadratic, size_t j)
{
    if (quadratic->hessian.values)
        return quadratic->scores[j];
    return quadratic->scores[j] - project_image(&quadratic->implicit, j, quadratic->implicit.image);
}

static void move(ms_quadratic *quadratic, size_t j, double value)
{
    double change = value - quadratic->values[j];
    if (change == 0)
        return;
    quadratic->values[j] = value;
    if (quadratic->hessian.values)
        ms_axpy(quadratic->size, -change, ms_matrix_column(quadratic->hessian, j),
                quadratic->scores);
    else
        add_to_image(&quadratic->implicit, j, change, quadratic->implicit.image);
}

/* Multiplies a vector by the loss's Hessian, both restricted to the active coefficients. */
static void multiply(const ms_quadratic *quadratic, const double *vector, double *product)
{
    size_t count = quadratic->active_count;
    if (quadratic->hessian.values) {
        for (size_t k = 0; k < count; k++) {
            const double *column = ms_matrix_column(quadratic->hessian, quadratic->active[k]);
            product[k] = 0;
            for (size_t i = 0; i < count; i++)
                product[k] += column[quadratic->active[i]] * vector[i];
        }
        return;
    }
    const ms_implicit_hessian *hessian = &quadratic->implicit;
    double *image = hessian->image + hessian->rows;
    memset(image, 0, hessian->rows * sizeof *image);
    for (size_t k = 0; k < count; k++)
        add_to_image(hessian, quadratic->active[k], vector[k], image);
    for (size_t k = 0; k < count; k++)
        product[k] = project_image(hessian, quadratic->active[k], image);
}

/* Makes one cycle of coordinate descent, and returns a measure of the objective's decrease. */
static double sweep(ms_quadratic *quadratic, const ms_penalty *penalty)
{
    double decrease = 0;
    for (size_t j = 0; j < quadratic->size; j++) {
        double curvature = quadratic->diagonal[j];
        if (!(curvature > 0))
            continue;
        double old = quadratic->values[j];
        double score = score_at(quadratic, j) + curvature * old;
        double value = ms_penalty_minimise(penalty, quadratic->factors[j], curvature, score, old);
        decrease += curvature * (value - old) * (value - old);
        move(quadratic, j, value);
    }
    return decrease;
}

/* Uses the Jacobi preconditioner, and stops after a unit step along any negative curvature. */
static ms_status conjugate_gradients(ms_task *task, const solver *s)
{
    const ms_quadratic *quadratic = s->quadratic;
    size_t count = quadratic->active_count;
    double *direction = s->trial;
    memset(s->step, 0, count * sizeof *s->step);
    memset(direction, 0, count * sizeof *direction);
    memcpy(s->residual, s->negative_gradient, count * sizeof *s->residual);
    double first = 0;
    double previous = 1;
    for (int step = 0; step < MAX_CONJUGATE_STEPS; step++) {
        for (size_t k = 0; k < count; k++)
            s->product[k] = s->residual[k] / (quadratic->diagonal[quadratic->active[k]] +
                                              fabs(s->penalty_curvatures[k]));
        double square = ms_dot(count, s->residual, s->product);
        first = step == 0 ? square : first;
        if (!(square > CONJUGATE_ACCURACY * first))
            break;
        for (size_t k = 0; k < count; k++)
            direction[k] = s->product[k] + square / previous * direction[k];
        previous = square;
        multiply(quadratic, direction, s->product);
        for (size_t k = 0; k < count; k++)
            s->product[k] += s->penalty_curvatures[k] * direction[k];
        double curvature = ms_dot(count, direction, s->product);
        if (!(curvature > 0)) {
            ms_axpy(count, 1, direction, s->step);
            break;
        }
        ms_axpy(count, square / curvature, direction, s->step);
        ms_axpy(count, -square / curvature, s->product, s->residual);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

/* Takes `length` of the step if that lowers the objective. A coefficient stops at 0 if the penalty
 * is not differentiable there. */
static bool try_step(const solver *s, double length, double *decrease)
{
    ms_quadratic *quadratic = s->quadratic;
    size_t count = quadratic->active_count;
    bool has_kink = s->penalty->kind->selects;
    double increase = 0;
    for (size_t k = 0; k < count; k++) {
        double b = quadratic->values[quadratic->active[k]];
        double factor = quadratic->factors[quadratic->active[k]];
        double change = length * s->step[k];
        s->trial[k] = has_kink && factor > 0 && b * (b + change) < 0 ? -b : change;
        double score = s->negative_gradient[k] + ms_penalty_slope(s->penalty, factor, b);
        increase += ms_penalty_value(s->penalty, factor, b + s->trial[k]) -
                    ms_penalty_value(s->penalty, factor, b) - score * s->trial[k];
    }
    multiply(quadratic, s->trial, s->product);
    increase += ms_dot(count, s->trial, s->product) / 2;
    if (!(increase < 0))
        return false;
    for (size_t k = 0; k < count; k++)
        move(quadratic, quadratic->active[k],
             quadratic->values[quadratic->active[k]] + s->trial[k]);
    *decrease -= increase;
    return true;
}

/* Adds the decrease in the objective to `*decrease`. */
static ms_status newton_step(ms_task *task, const solver *s, double min_decrease, double *decrease)
{
    ms_quadratic *quadratic = s->quadratic;
    size_t count = 0;
    for (size_t j = 0; j < quadratic->size; j++) {
        double b = quadratic->values[j];
        double penalty_curvature =
            b == 0 ? NAN : ms_penalty_curvature(s->penalty, quadratic->factors[j], b);
        if (!isfinite(penalty_curvature) || !(quadratic->diagonal[j] > 0))
            continue;
        s->penalty_curvatures[count] = penalty_curvature;
        s->negative_gradient[count] =
            score_at(quadratic, j) - ms_penalty_slope(s->penalty, quadratic->factors[j], b);
        quadratic->active[count++] = (uint32_t)j;
    }
    quadratic->active_count = count;
    if (quadratic->hessian.values && ms_quadratic_factor(quadratic, s->penalty_curvatures)) {
        memcpy(s->step, s->negative_gradient, count * sizeof *s->step);
        ms_cholesky_solve(ms_quadratic_root(quadratic), s->step);
    } else {
        MS_TRY(conjugate_gradients(task, s));
    }
    double predicted_decrease = ms_dot(count, s->negative_gradient, s->step);
    double found = 0;
    for (int halvings = 0; halvings < MAX_HALVINGS; halvings++)
        if (try_step(s, ldexp(1, -halvings), &found) ||
            ldexp(predicted_decrease, -halvings) < min_decrease)
            break;
    /* At the minimum, the decrease that is found is the rounding error of the penalty. That may
     * exceed the tolerance for ever, whereas the predicted decrease is of its square. */
    *decrease += fmin(found, fabs(predicted_decrease));
    return MODSEL_OK;
}

ms_status ms_coordinates_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                               double decrease)
{
    double **work = quadratic->work;
    const solver s = {quadratic, penalty, work[0], work[1], work[2], work[3], work[4], work[5]};
    memset(quadratic->implicit.image, 0, quadratic->implicit.rows * sizeof(double));
    double achieved = INFINITY;
    for (int count = 0; count < MAX_SWEEPS; count++) {
        achieved += quadratic->forbids_jumps ? 0 : sweep(quadratic, penalty);
        if (!(achieved > decrease))
            break;
        achieved = 0;
        MS_TRY(newton_step(task, &s, decrease, &achieved));
        MS_TRY(ms_task_poll(task));
    }
    for (size_t j = 0; j < quadratic->size; j++)
        quadratic->scores[j] = score_at(quadratic, j);
    return MODSEL_OK;
}
