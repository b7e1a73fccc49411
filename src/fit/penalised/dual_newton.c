/* Minimises a convex penalised quadratic with more coefficients than rows by a semismooth Newton
 * method on the dual (Li, Sun & Toh 2018). With Hessian A'A, the dual variable u = A (b - b0)
 * determines each coefficient separately, and has only one unknown for each row. */
#include "fit/penalised/quadratic.h"

#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

enum { MAX_STEPS = 100, MAX_HALVINGS = 40, BLOCK_COLUMNS = 256 };

/* A Jacobian costs about one step per ROWS_PER_STEP rows, so it is reused for that many steps,
 * across lambdas too, unless a step leaves more than SLOW_GAP_RATIO of the gap. */
enum { ROWS_PER_STEP = 40 };
static const double SLOW_GAP_RATIO = 0.1;

/* A proximal term with this fraction of each coefficient's curvature gives unpenalised coefficients
 * a minimum too. The next outer iteration removes its bias. */
static const double PROXIMAL_WEIGHT = 1e-8;

/* A relative change in the objective below this is rounding error. */
static const double OBJECTIVE_ROUNDING = 1e-13;

typedef struct dual {
    ms_quadratic *quadratic;
    const ms_penalty *penalty;
    /* These have an element for each coefficient, at the current dual point. */
    double *values;
    double *adjoint; /* A'u */
    double *changes;
    /* These have an element for each row. */
    double *roots;    /* of the weights */
    double *image;    /* A (b - b0) */
    double *residual; /* image - u */
    double *work;
    double objective; /* the dual's, which is minimised */
    double gap;
    double primal_change; /* in the primal objective */
} dual;

static void apply_adjoint(const dual *d, const double *guess)
{
    const ms_implicit_hessian *z = &d->quadratic->implicit;
    size_t size = d->quadratic->size;
    for (size_t i = 0; i < z->rows; i++)
        d->work[i] = d->roots[i] * guess[i];
    double sum = ms_dot(z->rows, d->roots, guess);
    ms_design_apply_transposed(&z->design, (ms_matrix){d->work, z->rows, 1, z->rows},
                               (ms_matrix){d->adjoint, size, 1, size});
    for (size_t j = 0; j < size; j++)
        d->adjoint[j] = (d->adjoint[j] - z->centres[j] * sum) / z->scales[j];
}

/* Computes A times `changes`, and overwrites `changes`. */
static void apply_operator(const dual *d, double *image)
{
    const ms_implicit_hessian *z = &d->quadratic->implicit;
    size_t size = d->quadratic->size;
    for (size_t j = 0; j < size; j++)
        d->changes[j] /= z->scales[j];
    double constant = -ms_dot(size, d->changes, z->centres);
    for (size_t i = 0; i < z->rows; i++)
        image[i] = constant;
    ms_design_apply_rows(&z->design, d->changes, 0, z->rows, image);
    for (size_t i = 0; i < z->rows; i++)
        image[i] *= d->roots[i];
}

static void evaluate(dual *d, const double *guess, double old_penalty)
{
    const ms_quadratic *quadratic = d->quadratic;
    const ms_implicit_hessian *z = &quadratic->implicit;
    apply_adjoint(d, guess);
    d->objective = ms_dot(z->rows, guess, guess) / 2;
    d->primal_change = -old_penalty;
    for (size_t j = 0; j < quadratic->size; j++) {
        double proximal = PROXIMAL_WEIGHT * quadratic->diagonal[j];
        double score = quadratic->scores[j] - d->adjoint[j];
        double old = quadratic->values[j];
        double factor = quadratic->factors[j];
        d->values[j] = proximal > 0 ? ms_penalty_minimise(d->penalty, factor, proximal,
                                                          score + proximal * old, 0)
                                    : old;
        double change = d->values[j] - old;
        double cost = ms_penalty_value(d->penalty, factor, d->values[j]);
        d->objective += (score - proximal * change / 2) * change - cost;
        d->primal_change += cost - quadratic->scores[j] * change;
        d->changes[j] = change;
    }
    apply_operator(d, d->image);
    for (size_t i = 0; i < z->rows; i++)
        d->residual[i] = d->image[i] - guess[i];
    d->primal_change += ms_dot(z->rows, d->image, d->image) / 2;
    d->gap = ms_dot(z->rows, d->residual, d->residual) / 2;
}

/* Factors I + A D^-1 A', where D is the curvature of the penalty and the proximal term. */
static bool factor_jacobian(const dual *d, ms_matrix block)
{
    const ms_quadratic *quadratic = d->quadratic;
    const ms_implicit_hessian *z = &quadratic->implicit;
    ms_matrix jacobian = z->jacobian;
    memset(jacobian.values, 0, z->rows * z->rows * sizeof *jacobian.values);
    block.columns = 0;
    for (size_t j = 0; j < quadratic->size; j++) {
        if (quadratic->diagonal[j] > 0 && (d->values[j] != 0 || quadratic->factors[j] == 0)) {
            double penalty_curvature =
                PROXIMAL_WEIGHT * quadratic->diagonal[j] +
                ms_penalty_curvature(d->penalty, quadratic->factors[j], d->values[j]);
            double multiplier = 1 / (sqrt(penalty_curvature) * z->scales[j]);
            double *column = ms_matrix_column(block, block.columns++);
            ms_design_gather(&z->design, j, ms_rows_all(z->rows), z->centres[j], multiplier,
                             column);
            for (size_t i = 0; i < z->rows; i++)
                column[i] *= d->roots[i];
        }
        if (block.columns == BLOCK_COLUMNS || j + 1 == quadratic->size) {
            ms_matrix_gram(block, MS_PLAIN, 1, jacobian);
            block.columns = 0;
        }
    }
    for (size_t i = 0; i < z->rows; i++)
        ms_matrix_column(jacobian, i)[i] += 1;
    return ms_matrix_cholesky(jacobian);
}

/* Moves `guess` along `step`. Returns false if no step length improves it. */
static bool line_search(dual *d, double *guess, double *step, double old_penalty)
{
    size_t rows = d->quadratic->implicit.rows;
    double objective = d->objective;
    double gap = d->gap;
    double rounding = OBJECTIVE_ROUNDING * (fabs(objective) + old_penalty);
    ms_axpy(rows, 1, step, guess);
    for (int halvings = 1; halvings <= MAX_HALVINGS; halvings++) {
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
                               double decrease, bool *solved)
{
    MS_SCRATCH(scratch);
    ms_implicit_hessian *z = &quadratic->implicit;
    size_t rows = z->rows;
    ms_matrix vectors;
    ms_matrix block;
    MS_TRY(ms_matrix_new(task, &scratch, rows, 6, &vectors));
    MS_TRY(ms_matrix_new(task, &scratch, rows, BLOCK_COLUMNS, &block));
    dual d = {.quadratic = quadratic,
              .penalty = penalty,
              .values = quadratic->work[0],
              .adjoint = quadratic->work[1],
              .changes = quadratic->work[2],
              .roots = ms_matrix_column(vectors, 0),
              .image = ms_matrix_column(vectors, 1),
              .residual = ms_matrix_column(vectors, 2),
              .work = ms_matrix_column(vectors, 3)};
    double *guess = ms_matrix_column(vectors, 4);
    double *step = ms_matrix_column(vectors, 5);
    for (size_t i = 0; i < rows; i++)
        d.roots[i] = sqrt(quadratic->implicit.weights[i]);
    double old_penalty = 0;
    for (size_t j = 0; j < quadratic->size; j++)
        old_penalty += ms_penalty_value(penalty, quadratic->factors[j], quadratic->values[j]);
    evaluate(&d, guess, old_penalty);
    for (int count = 0; count < MAX_STEPS && d.gap > decrease; count++) {
        bool is_fresh = z->steps_left == 0;
        if (is_fresh && !factor_jacobian(&d, block))
            break;
        z->steps_left = is_fresh ? rows / ROWS_PER_STEP : z->steps_left - 1;
        memcpy(step, d.residual, rows * sizeof *step);
        ms_cholesky_solve(z->jacobian, step);
        double gap = d.gap;
        bool improved = line_search(&d, guess, step, old_penalty);
        if (!improved || d.gap > SLOW_GAP_RATIO * gap)
            z->steps_left = 0;
        if (!improved && is_fresh)
            break;
        MS_TRY(ms_task_poll(task));
    }
    *solved = d.primal_change <= decrease + OBJECTIVE_ROUNDING * old_penalty;
    if (!*solved)
        return MODSEL_OK;
    apply_adjoint(&d, d.image);
    quadratic->active_count = 0;
    for (uint32_t j = 0; j < quadratic->size; j++) {
        quadratic->values[j] = d.values[j];
        quadratic->scores[j] -= d.adjoint[j];
        if (d.values[j] != 0)
            quadratic->active[quadratic->active_count++] = j;
    }
    return MODSEL_OK;
}
