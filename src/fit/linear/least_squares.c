#include "fit/linear/solve.h"

#include <math.h>
#include <string.h>

/* Plain QR loses about as many digits as these ratios have zeros. */
static const double ILL_CONDITIONED = 1e-5; /* a column's own part, to its length */
static const double NEARLY_EXACT = 1e-6;    /* the residuals' length, to the response's */

/* A step that lowers the rss by no more than this share of it needs no checking, nor another. */
static const double NEGLIGIBLE_GAIN = 1e-22;

enum { ABREAST = 4, REFINEMENTS = 2, CHEAP_TO_REFINE = 1 << 18 /* numbers in the design */ };

static bool needs_refining(const ms_linear_problem *problem, const ms_qr *qr)
{
    if (problem->precise && problem->design->row_count * qr->rank <= CHEAP_TO_REFINE)
        return true;
    for (size_t k = 0; k < qr->rank; k++) {
        const double *column = ms_matrix_column(qr->r, k);
        if (fabs(column[k]) < ILL_CONDITIONED * sqrt(ms_dot(k, column, column)))
            return true;
    }
    return sqrt(qr->residual) < NEARLY_EXACT * sqrt(ms_dot(qr->rank, qr->projected, qr->projected));
}

/* Extended precision is slow to load and to add, so these run several sums at once. Past the end
 * they repeat the last one. */
static void subtract_fit(const ms_linear_solution *solution, ms_matrix block, size_t row,
                         long double residuals[ABREAST])
{
    size_t rows[ABREAST];
    long double sums[ABREAST];
    for (size_t s = 0; s < ABREAST; s++) {
        rows[s] = row + s < block.rows ? row + s : block.rows - 1;
        sums[s] = residuals[s];
    }
    for (size_t k = 0; k < solution->qr->rank; k++) {
        const long double coefficient = solution->coefficients[solution->qr->kept[k]];
        const double *column = ms_matrix_column(block, solution->qr->kept[k]);
        for (size_t s = 0; s < ABREAST; s++)
            sums[s] -= coefficient * column[rows[s]];
    }
    for (size_t s = 0; s < ABREAST; s++)
        residuals[s] = sums[s];
}

static void add_products(const ms_qr *qr, ms_matrix block, size_t k, const long double *weighted,
                         long double *gradient)
{
    const double *columns[ABREAST];
    long double sums[ABREAST] = {0};
    for (size_t s = 0; s < ABREAST; s++)
        columns[s] = ms_matrix_column(block, qr->kept[k + s < qr->rank ? k + s : qr->rank - 1]);
    for (size_t i = 0; i < block.rows; i++)
        for (size_t s = 0; s < ABREAST; s++)
            sums[s] += weighted[i] * columns[s][i];
    for (size_t s = 0; s < ABREAST; s++)
        gradient[k + s] += sums[s];
}

/* X'W r for the kept columns, and r'W r, in extended precision. `gradient` has ABREAST to spare. */
static ms_status measure(ms_task *task, const ms_linear_problem *problem,
                         const ms_linear_solution *solution, long double *gradient, double *rss)
{
    const ms_target *target = problem->target;
    const ms_qr *qr = solution->qr;
    long double squares = 0, residuals[MS_DESIGN_BLOCK] = {0};
    for (size_t k = 0; k < qr->rank; k++)
        gradient[k] = 0;
    for (size_t first = 0; first < problem->design->row_count; first += MS_DESIGN_BLOCK) {
        ms_matrix block;
        MS_TRY(ms_design_block(task, problem->design, first, &block));
        for (size_t i = 0; i < block.rows; i++)
            residuals[i] = (long double)target->y[first + i] -
                           (target->offset ? target->offset[first + i] : 0);
        for (size_t i = 0; i < block.rows; i += ABREAST)
            subtract_fit(solution, block, i, residuals + i);
        for (size_t i = 0; i < block.rows; i++) {
            long double plain = residuals[i];
            residuals[i] *= target->weights ? target->weights[first + i] : 1;
            squares += residuals[i] * plain;
        }
        for (size_t k = 0; k < qr->rank; k += ABREAST)
            add_products(qr, block, k, residuals, gradient);
    }
    *rss = (double)squares;
    return MODSEL_OK;
}

/* The corrected seminormal equations (Bjorck 1987). A step that does harm, as it may where the
 * columns are all but collinear, is taken back. */
static ms_status refine(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                        ms_linear_solution *solution)
{
    const ms_qr *qr = solution->qr;
    long double *gradient;
    double *step, best = INFINITY;
    MS_ALLOC(task, arena, gradient, qr->rank + ABREAST);
    MS_ALLOC(task, arena, step, qr->rank);
    for (int round = 0;; round++) {
        double rss;
        MS_TRY(measure(task, problem, solution, gradient, &rss));
        if (!(rss <= best * (1 + 1e-12))) {
            for (size_t k = 0; k < qr->rank; k++)
                solution->coefficients[qr->kept[k]] -= step[k];
            return MODSEL_OK;
        }
        solution->deviance = best = rss;
        if (round == REFINEMENTS)
            return MODSEL_OK;
        for (size_t k = 0; k < qr->rank; k++)
            step[k] = (double)gradient[k];
        ms_triangle_solve(qr->r, MS_TRANSPOSED, step);
        bool last = ms_dot(qr->rank, step, step) <= NEGLIGIBLE_GAIN * rss;
        ms_triangle_solve(qr->r, MS_PLAIN, step);
        for (size_t k = 0; k < qr->rank; k++)
            solution->coefficients[qr->kept[k]] += step[k];
        if (last)
            return MODSEL_OK;
    }
}

ms_status ms_least_squares(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                           ms_linear_solution *solution)
{
    const ms_target *target = problem->target;
    const ms_design *design = problem->design;
    double *shifted = NULL, *coefficients;
    if (target->offset) {
        MS_ALLOC(task, arena, shifted, design->row_count);
        for (size_t i = 0; i < design->row_count; i++)
            shifted[i] = target->y[i] - target->offset[i];
    }
    ms_design_qr *factor;
    MS_ALLOC(task, arena, factor, 1);
    MS_TRY(ms_design_qr_new(task, design, arena, factor));
    MS_TRY(ms_design_reduce(task, design, target->weights, shifted ? shifted : target->y, factor));
    MS_TRY(ms_qr_factor(task, &factor->qr, problem->inflations, NULL));

    *solution = (ms_linear_solution){.converged = true,
                                     .iterations = 1,
                                     .deviance = factor->qr.residual,
                                     .qr = &factor->qr,
                                     .information = &factor->qr};
    MS_ALLOC(task, arena, coefficients, design->column_count);
    MS_ALLOC(task, arena, solution->coefficients, design->column_count);
    ms_qr_solve(&factor->qr, coefficients);
    for (size_t j = 0; j < design->column_count; j++)
        solution->coefficients[j] = coefficients[j];
    if (factor->qr.rank > 0 && needs_refining(problem, &factor->qr))
        MS_TRY(refine(task, problem, arena, solution));
    if (!isfinite(solution->deviance))
        solution->failure = "the sum of squares is too large to hold; rescale the data";
    return MODSEL_OK;
}
