/* A convex penalty on far more coefficients than there are rows, by Newton's method on the dual
 * (Li, Sun & Toh 2018). With the Hessian as A'A, a guess u at A (b - b0) gives each coefficient on
 * its own, and the equation for u has only as many unknowns as rows. */
#include "fit/penalised/quadratic.h"

#include "numeric/columns.h"

#include <math.h>
#include <string.h>

enum { MOST_STEPS = 100, MOST_HALVINGS = 40, COLUMNS_AT_ONCE = 256 };

/* A Jacobian costs as much as one step for every so many rows. It serves that many, from one lambda
 * to the next too, unless one of them leaves more than a SLOW share of the gap. */
enum { ROWS_PER_STEP = 40 };
static const double SLOW = 0.1;

/* Each coefficient is tied to its old value by this share of its curvature, so that one with no
 * penalty has a minimum too. The path's next round makes up for it. */
static const double TETHER = 1e-8;

typedef struct dual {
    ms_quadratic *quadratic;
    const ms_penalty *penalty;
    /* For each coefficient, at the last guess. */
    double *values;
    double *pushes; /* A'u */
    double *changes;
    /* For each row. */
    double *roots; /* of the weights */
    double *image; /* A (b - b0) */
    double *miss;  /* that, less u */
    double *work;
    double objective; /* the dual's, which is minimised */
    double gap;
    double rise; /* in the primal objective */
} dual;

static void find_pushes(const dual *d, const double *guess)
{
    const ms_implicit_hessian *z = &d->quadratic->implicit;
    size_t size = d->quadratic->size;
    for (size_t i = 0; i < z->rows; i++)
        d->work[i] = d->roots[i] * guess[i];
    double sum = ms_dot(z->rows, d->roots, guess);
    ms_columns_cross(z->columns, (ms_matrix){d->work, z->rows, 1, z->rows},
                     (ms_matrix){d->pushes, size, 1, size});
    for (size_t j = 0; j < size; j++)
        d->pushes[j] = (d->pushes[j] - z->centres[j] * sum) / z->scales[j];
}

/* A times `changes`, which it destroys. */
static void find_image(const dual *d, double *image)
{
    const ms_implicit_hessian *z = &d->quadratic->implicit;
    size_t size = d->quadratic->size;
    for (size_t j = 0; j < size; j++)
        d->changes[j] /= z->scales[j];
    double constant = -ms_dot(size, d->changes, z->centres);
    for (size_t i = 0; i < z->rows; i++)
        image[i] = constant;
    ms_columns_combine(size, z->columns, d->changes, 0, z->rows, image);
    for (size_t i = 0; i < z->rows; i++)
        image[i] *= d->roots[i];
}

static void evaluate(dual *d, const double *guess, double old_penalty)
{
    const ms_quadratic *quadratic = d->quadratic;
    const ms_implicit_hessian *z = &quadratic->implicit;
    find_pushes(d, guess);
    d->objective = ms_dot(z->rows, guess, guess) / 2;
    d->rise = -old_penalty;
    for (size_t j = 0; j < quadratic->size; j++) {
        double tether = TETHER * quadratic->diagonal[j];
        double pull = quadratic->pulls[j] - d->pushes[j];
        double old = quadratic->values[j];
        double factor = quadratic->factors[j];
        d->values[j] = tether > 0
                           ? ms_penalty_minimise(d->penalty, factor, tether, pull + tether * old, 0)
                           : old;
        double change = d->values[j] - old;
        double cost = ms_penalty_value(d->penalty, factor, d->values[j]);
        d->objective += (pull - tether * change / 2) * change - cost;
        d->rise += cost - quadratic->pulls[j] * change;
        d->changes[j] = change;
    }
    find_image(d, d->image);
    for (size_t i = 0; i < z->rows; i++)
        d->miss[i] = d->image[i] - guess[i];
    d->rise += ms_dot(z->rows, d->image, d->image) / 2;
    d->gap = ms_dot(z->rows, d->miss, d->miss) / 2;
}

/* Factors I + A D^-1 A', D being the curvature of the penalty and the tether. */
static bool factor_jacobian(const dual *d, ms_matrix block)
{
    const ms_quadratic *quadratic = d->quadratic;
    const ms_implicit_hessian *z = &quadratic->implicit;
    ms_matrix jacobian = z->jacobian;
    memset(jacobian.values, 0, z->rows * z->rows * sizeof *jacobian.values);
    block.columns = 0;
    for (size_t j = 0; j < quadratic->size; j++) {
        if (quadratic->diagonal[j] > 0 && (d->values[j] != 0 || quadratic->factors[j] == 0)) {
            double bend = TETHER * quadratic->diagonal[j] +
                          ms_penalty_curvature(d->penalty, quadratic->factors[j], d->values[j]);
            double multiplier = 1 / (sqrt(bend) * z->scales[j]);
            double *column = ms_matrix_column(block, block.columns++);
            for (size_t i = 0; i < z->rows; i++)
                column[i] = (z->columns[j][i] - z->centres[j]) * multiplier * d->roots[i];
        }
        if (block.columns == COLUMNS_AT_ONCE || j + 1 == quadratic->size) {
            ms_matrix_gram(block, MS_PLAIN, 1, jacobian);
            block.columns = 0;
        }
    }
    for (size_t i = 0; i < z->rows; i++)
        ms_matrix_column(jacobian, i)[i] += 1;
    return ms_matrix_cholesky(jacobian);
}

/* Moves `guess` along `step`; false where no length helps. */
static bool search_line(dual *d, double *guess, double *step, double old_penalty)
{
    size_t rows = d->quadratic->implicit.rows;
    double objective = d->objective;
    double gap = d->gap;
    double rounding = 1e-13 * (fabs(objective) + old_penalty);
    ms_axpy(rows, 1, step, guess);
    for (int halvings = 1; halvings <= MOST_HALVINGS; halvings++) {
        evaluate(d, guess, old_penalty);
        if (d->objective < objective - rounding)
            return true;
        if (d->objective <= objective + rounding)
            return d->gap < gap / 2;
        ms_axpy(rows, -ldexp(1, -halvings), step, guess);
    }
    return false;
}

ms_status ms_dual_newton_solve(ms_task *task, ms_quadratic *quadratic, const ms_penalty *penalty,
                               double fall, bool *solved)
{
    MS_SCRATCH(scratch);
    ms_implicit_hessian *z = &quadratic->implicit;
    size_t rows = z->rows;
    ms_matrix vectors;
    ms_matrix block;
    MS_TRY(ms_matrix_new(task, &scratch, rows, 6, &vectors));
    MS_TRY(ms_matrix_new(task, &scratch, rows, COLUMNS_AT_ONCE, &block));
    dual d = {.quadratic = quadratic,
              .penalty = penalty,
              .values = ms_matrix_column(quadratic->work, 0),
              .pushes = ms_matrix_column(quadratic->work, 1),
              .changes = ms_matrix_column(quadratic->work, 2),
              .roots = ms_matrix_column(vectors, 0),
              .image = ms_matrix_column(vectors, 1),
              .miss = ms_matrix_column(vectors, 2),
              .work = ms_matrix_column(vectors, 3)};
    double *guess = ms_matrix_column(vectors, 4);
    double *step = ms_matrix_column(vectors, 5);
    for (size_t i = 0; i < rows; i++)
        d.roots[i] = sqrt(quadratic->implicit.weights[i]);
    double old_penalty = 0;
    for (size_t j = 0; j < quadratic->size; j++)
        old_penalty += ms_penalty_value(penalty, quadratic->factors[j], quadratic->values[j]);
    evaluate(&d, guess, old_penalty);
    for (int count = 0; count < MOST_STEPS && d.gap > fall; count++) {
        bool is_fresh = z->steps_left == 0;
        if (is_fresh && !factor_jacobian(&d, block))
            break;
        z->steps_left = is_fresh ? rows / ROWS_PER_STEP : z->steps_left - 1;
        memcpy(step, d.miss, rows * sizeof *step);
        ms_triangle_solve(z->jacobian, MS_TRANSPOSED, step);
        ms_triangle_solve(z->jacobian, MS_PLAIN, step);
        double gap = d.gap;
        bool has_gained = search_line(&d, guess, step, old_penalty);
        if (!has_gained || d.gap > SLOW * gap)
            z->steps_left = 0;
        if (!has_gained && is_fresh)
            break;
        MS_TRY(ms_task_poll(task));
    }
    *solved = d.rise <= fall + 1e-13 * old_penalty;
    if (!*solved)
        return MODSEL_OK;
    find_pushes(&d, d.image);
    quadratic->active_count = 0;
    for (uint32_t j = 0; j < quadratic->size; j++) {
        quadratic->values[j] = d.values[j];
        quadratic->pulls[j] -= d.pushes[j];
        if (d.values[j] != 0)
            quadratic->active[quadratic->active_count++] = j;
    }
    return MODSEL_OK;
}
