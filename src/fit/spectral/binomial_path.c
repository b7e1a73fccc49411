/* Fisher scoring, warm-started along the path. A kernel's eigenvalues fall quickly, so on most
 * components the penalty outweighs the likelihood's curvature. The Hessian is formed only for the
 * leading ones, and is taken as diagonal on the rest. The gradient is exact, and so is the fit. */
#include "fit/spectral/binomial_path.h"

#include "numeric/cholesky.h"
#include "numeric/step_halving.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 256, MAX_STEPS = 200, RISES_TO_STOP = 2 };

/* A component leads while the likelihood's curvature is above this fraction of the penalty's. */
static const double LEADING_RATIO = 0.1;
/* In total deviance. Leading components that are mere noise cost about 1 each, and the loss may
 * still fall after them. */
static const double CLEAR_RISE = 10;
/* Bounds on the Newton decrement, which is about twice the excess of the objective. */
static const double EXACT_DECREMENT = 1e-18, PATH_DECREMENT = 1e-7;
/* Below this decrement a step is surely safe, and its gain may be lost in rounding. */
static const double SAFE_DECREMENT = 1e-12;
/* The Hessian is formed again when a step leaves more than this fraction of the decrement. */
static const double SLOW_CONTRACTION = 0.2;

typedef struct path {
    ms_task *task;
    const ms_spectrum *spectrum;
    const ms_likelihood *likelihood;
    ms_matrix z;    /* the components at the training rows */
    ms_matrix root; /* the Cholesky factor of the Hessian's leading block */
    ms_matrix block;
    /* For each row. The prior weights sum to 1. */
    double *y, *prior, *eta, *trial, *change, *weights, *residuals, *leverages;
    /* For each component. */
    double *coefficients, *penalties, *gradient, *step, *diagonal;
} path;

static ms_status start_path(ms_task *task, const ms_spectrum *spectrum, ms_arena *arena, path *p)
{
    const ms_problem *problem = spectrum->problem;
    const ms_regression *regression = problem->regression;
    const size_t rows = problem->rows.count, count = spectrum->count;
    *p = (path){.task = task, .spectrum = spectrum, .likelihood = &regression->likelihood};
    double **by_row[] = {&p->y,      &p->prior,   &p->eta,       &p->trial,
                         &p->change, &p->weights, &p->residuals, &p->leverages};
    double **by_component[] = {&p->coefficients, &p->penalties, &p->gradient, &p->step,
                               &p->diagonal};
    for (size_t k = 0; k < sizeof by_row / sizeof *by_row; k++)
        MS_ALLOC(task, arena, *by_row[k], rows);
    for (size_t k = 0; k < sizeof by_component / sizeof *by_component; k++)
        MS_ALLOC(task, arena, *by_component[k], count);
    MS_TRY(ms_matrix_new(task, arena, rows, count, &p->z));
    MS_TRY(ms_matrix_new(task, arena, count, count, &p->root));
    MS_TRY(ms_matrix_new(task, arena, BLOCK_ROWS, count, &p->block));
    MS_TRY(ms_spectrum_components(task, spectrum, regression, problem->rows, p->z));
    /* A response that is all 0 or all 1 counts as having half a row of the other kind. */
    double margin = 0.5 / ((double)rows + 0.5), intercept = 0;
    if (regression->intercept)
        p->coefficients[0] = intercept =
            p->likelihood->link->apply(fmin(fmax(problem->y_centre, margin), 1 - margin));
    const ms_target *target = &regression->target;
    for (size_t i = 0; i < rows; i++) {
        size_t row = ms_rows_at(problem->rows, i);
        p->y[i] = target->y[row];
        p->prior[i] = ms_weight(target->weights, row) / problem->weight;
        p->eta[i] = intercept + (target->offset ? target->offset[row] : 0);
    }
    return MODSEL_OK;
}

/* Fills the block with the leading components times the roots of the working weights. */
static ms_matrix weighted_block(const path *p, size_t first)
{
    size_t rows = ms_min_size(p->z.rows - first, BLOCK_ROWS);
    double roots[BLOCK_ROWS];
    for (size_t i = 0; i < rows; i++)
        roots[i] = sqrt(p->weights[first + i]);
    for (size_t k = 0; k < p->root.columns; k++) {
        const double *source = ms_matrix_column(p->z, k) + first;
        double *column = ms_matrix_column(p->block, k);
        for (size_t i = 0; i < rows; i++)
            column[i] = roots[i] * source[i];
    }
    return ms_matrix_part(p->block, 0, rows, 0, p->root.columns);
}

static ms_status factor_hessian(path *p, bool is_whole, bool *definite)
{
    double curvature = 0;
    for (size_t i = 0; i < p->z.rows; i++)
        curvature += p->weights[i];
    size_t leading = 0;
    while (leading < p->z.columns &&
           (is_whole || curvature > LEADING_RATIO * p->penalties[leading]))
        leading++;
    p->root.rows = p->root.columns = leading;
    for (size_t first = 0; first < p->z.rows; first += BLOCK_ROWS) {
        ms_matrix_gram(weighted_block(p, first), MS_TRANSPOSED, first > 0, p->root);
        MS_TRY(ms_task_poll(p->task));
    }
    for (size_t k = 0; k < p->z.columns; k++) {
        p->diagonal[k] = curvature + p->penalties[k];
        if (k < leading)
            ms_matrix_column(p->root, k)[k] += p->penalties[k];
    }
    *definite = ms_matrix_cholesky(p->root);
    return MODSEL_OK;
}

/* Sets the working terms, and minus the gradient. */
static void find_gradient(path *p)
{
    ms_working_terms_at(p->likelihood, p->z.rows, p->y, p->prior, p->eta,
                        &(ms_working_terms){.weights = p->weights, .residuals = p->residuals},
                        NULL);
    for (size_t i = 0; i < p->z.rows; i++)
        p->change[i] = p->weights[i] * p->residuals[i];
    ms_matrix_apply(1, p->z, MS_TRANSPOSED, p->change, 0, p->gradient);
    for (size_t k = 0; k < p->z.columns; k++)
        p->gradient[k] -= p->penalties[k] * p->coefficients[k];
}

/* Returns the Newton decrement. */
static double find_step(path *p)
{
    for (size_t k = 0; k < p->z.columns; k++)
        p->step[k] = k < p->root.columns ? p->gradient[k] : p->gradient[k] / p->diagonal[k];
    ms_cholesky_solve(p->root, p->step);
    return ms_dot(p->z.columns, p->gradient, p->step);
}

/* Returns twice the objective after this fraction of the step, whose predictor goes to `trial`. */
static double try_step(path *p, double fraction)
{
    for (size_t i = 0; i < p->z.rows; i++)
        p->trial[i] = p->eta[i] + fraction * p->change[i];
    double value = ms_deviance(p->likelihood, p->z.rows, p->y, p->prior, p->trial, NULL);
    for (size_t k = 0; k < p->z.columns; k++) {
        double coefficient = p->coefficients[k] + fraction * p->step[k];
        value += p->penalties[k] * coefficient * coefficient;
    }
    return value;
}

static bool take_step(path *p, double decrement)
{
    ms_matrix_apply(1, p->z, MS_PLAIN, p->step, 0, p->change);
    double before = try_step(p, 0) + (decrement < SAFE_DECREMENT ? SAFE_DECREMENT : 0);
    for (int halvings = 0; halvings < MS_MAX_HALVINGS; halvings++) {
        double fraction = ldexp(1, -halvings);
        if (try_step(p, fraction) <= before) {
            memcpy(p->eta, p->trial, p->z.rows * sizeof *p->eta);
            ms_axpy(p->z.columns, fraction, p->step, p->coefficients);
            return true;
        }
    }
    return false;
}

static ms_status minimise(path *p, double tolerance, bool *converged)
{
    double previous = INFINITY;
    bool definite = true;
    *converged = false;
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        find_gradient(p);
        double decrement = steps > 0 ? find_step(p) : INFINITY;
        if (decrement > tolerance && decrement >= SLOW_CONTRACTION * previous) {
            MS_TRY(factor_hessian(p, false, &definite));
            decrement = definite ? find_step(p) : NAN;
        }
        *converged = decrement <= tolerance;
        if (*converged || !definite || !take_step(p, decrement))
            break;
        previous = decrement;
        MS_TRY(ms_task_poll(p->task));
    }
    return MODSEL_OK;
}

/* Finds the diagonal of the hat matrix, and its sum, which is NaN if there is none. */
static ms_status find_leverages(path *p, bool exactly, double *df)
{
    bool definite;
    *df = NAN;
    MS_TRY(factor_hessian(p, exactly, &definite));
    if (!definite)
        return MODSEL_OK;
    *df = 0;
    for (size_t first = 0; first < p->z.rows; first += BLOCK_ROWS) {
        ms_matrix block = weighted_block(p, first);
        double *leverages = p->leverages + first;
        ms_triangle_solve_rows(p->root, block);
        memset(leverages, 0, block.rows * sizeof *leverages);
        for (size_t k = block.columns; k < p->z.columns; k++) {
            const double *column = ms_matrix_column(p->z, k) + first;
            const double inverse = 1 / p->diagonal[k];
            for (size_t i = 0; i < block.rows; i++)
                leverages[i] += inverse * column[i] * column[i];
        }
        /* The trailing components are added as one rank-one update, which keeps h below 1. */
        double leading[BLOCK_ROWS] = {0};
        for (size_t k = 0; k < block.columns; k++) {
            const double *column = ms_matrix_column(block, k);
            for (size_t i = 0; i < block.rows; i++)
                leading[i] += column[i] * column[i];
        }
        for (size_t i = 0; i < block.rows; i++) {
            double rest = 1 - leading[i], odds = rest * p->weights[first + i] * leverages[i];
            *df += leverages[i] = leading[i] + rest * odds / (1 + odds);
        }
        MS_TRY(ms_task_poll(p->task));
    }
    return MODSEL_OK;
}

/* One Newton step from the fit approximates the fit without a row (Rad & Maleki 2020). */
static void leave_one_out(path *p, double *loss, double *error)
{
    const size_t rows = p->z.rows;
    for (size_t i = 0; i < rows; i++)
        p->trial[i] = p->eta[i] - p->residuals[i] * p->leverages[i] / (1 - p->leverages[i]);
    *loss = ms_deviance(p->likelihood, rows, p->y, p->prior, p->trial, p->change);
    double squares = 0;
    for (size_t i = 0; i < rows; i++) {
        double excess = p->change[i] - p->prior[i] * *loss;
        squares += excess * excess;
    }
    *error = sqrt(squares * (double)rows / ((double)rows - 1));
}

ms_status ms_binomial_path_solve(ms_task *task, const ms_spectrum *spectrum, ms_lambdas grid,
                                 ms_arena *arena, ms_path_fit *solutions, double *losses,
                                 double *errors)
{
    MS_SCRATCH(scratch);
    const ms_problem *problem = spectrum->problem;
    const bool is_constant = problem->regression->intercept && problem->y_square == 0 &&
                             (problem->y_centre == 0 || problem->y_centre == 1);
    path p;
    ms_matrix coefficients;
    MS_TRY(start_path(task, spectrum, &scratch, &p));
    MS_TRY(ms_matrix_new(task, &scratch, spectrum->count, grid.count, &coefficients));
    size_t solved = 0;
    double best = INFINITY;
    for (int rises = 0; solved < grid.count && rises < RISES_TO_STOP; solved++) {
        ms_path_fit *solution = &solutions[solved];
        *solution = (ms_path_fit){.converged = true, .df = 1};
        for (size_t k = spectrum->unpenalised_count; k < spectrum->count; k++)
            p.penalties[k] = grid.lambdas[solved] / spectrum->squares[k];
        if (!is_constant) {
            MS_TRY(
                minimise(&p, grid.exact ? EXACT_DECREMENT : PATH_DECREMENT, &solution->converged));
            MS_TRY(find_leverages(&p, grid.exact, &solution->df));
        }
        solution->deviance =
            problem->weight * ms_deviance(p.likelihood, p.z.rows, p.y, p.prior, p.eta, NULL);
        memcpy(ms_matrix_column(coefficients, solved), p.coefficients,
               spectrum->count * sizeof *p.coefficients);
        if (!losses)
            continue;
        leave_one_out(&p, &losses[solved], &errors[solved]);
        bool has_risen = (losses[solved] - best) * (double)p.z.rows > CLEAR_RISE;
        rises = has_risen && !grid.exact ? rises + 1 : 0;
        best = fmin(best, losses[solved]);
    }
    coefficients.columns = solved;
    MS_TRY(ms_spectrum_solutions(task, spectrum, coefficients, arena, solutions));
    for (size_t k = solved; k < grid.count; k++)
        solutions[k] = (ms_path_fit){.intercept = NAN, .deviance = NAN, .df = NAN};
    return MODSEL_OK;
}
