/* Linear least squares by QR, or by the normal equations of a sparse design, with iterative
 * refinement in extended precision. */
#include "fit/linear/solve.h"

#include "fit/linear/information.h"

#include <math.h>

/* Plain QR loses about as many digits as these ratios have zeros. */
static const double ILL_CONDITIONED = 1e-5; /* a diagonal of R over its column's norm */
static const double NEARLY_EXACT = 1e-6;    /* the residual norm over the fitted norm */

/* Refinement stops at a relative decrease in the RSS below the first constant, and is undone at a
 * relative increase above the second. */
static const double NEGLIGIBLE_DECREASE = 1e-22, RSS_ROUNDING = 1e-12;

enum { LANES = 4, MAX_REFINEMENTS = 2 }; /* further steps add no digits */
enum { CHEAP_TO_REFINE = 1 << 18 };      /* a design with so few entries costs little to refine */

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

/* Extended precision has a long latency, so these two functions accumulate several sums at once.
 * Lanes past the end repeat the last row or column. */
static void subtract_fit(const ms_linear_solution *solution, ms_matrix block, size_t row,
                         long double residuals[LANES])
{
    size_t rows[LANES];
    long double sums[LANES];
    for (size_t s = 0; s < LANES; s++) {
        rows[s] = row + s < block.rows ? row + s : block.rows - 1;
        sums[s] = residuals[s];
    }
    for (size_t k = 0; k < solution->qr->rank; k++) {
        const long double coefficient = solution->coefficients[solution->qr->kept[k]];
        const double *column = ms_matrix_column(block, solution->qr->kept[k]);
        for (size_t s = 0; s < LANES; s++)
            sums[s] -= coefficient * column[rows[s]];
    }
    for (size_t s = 0; s < LANES; s++)
        residuals[s] = sums[s];
}

static void add_products(const ms_qr *qr, ms_matrix block, size_t k, const long double *weighted,
                         long double *gradient)
{
    const double *columns[LANES];
    long double sums[LANES] = {0};
    for (size_t s = 0; s < LANES; s++)
        columns[s] = ms_matrix_column(block, qr->kept[k + s < qr->rank ? k + s : qr->rank - 1]);
    for (size_t i = 0; i < block.rows; i++)
        for (size_t s = 0; s < LANES; s++)
            sums[s] += weighted[i] * columns[s][i];
    for (size_t s = 0; s < LANES; s++)
        gradient[k + s] += sums[s];
}

static ms_status sparse_gradient_and_rss(ms_task *task, const ms_linear_problem *problem,
                                         const ms_linear_solution *solution, long double *gradient,
                                         double *rss)
{
    MS_SCRATCH(scratch);
    const ms_target *target = problem->target;
    const ms_design *design = problem->design;
    const ms_qr *qr = solution->qr;
    long double squares = 0, *residuals;
    MS_ALLOC(task, &scratch, residuals, design->row_count);
    for (size_t i = 0; i < design->row_count; i++)
        residuals[i] = (long double)target->y[i] - (target->offset ? target->offset[i] : 0);
    for (size_t k = 0; k < qr->rank; k++)
        ms_design_add_precisely(design, qr->kept[k], -solution->coefficients[qr->kept[k]],
                                residuals);
    for (size_t i = 0; i < design->row_count; i++) {
        const long double unweighted = residuals[i];
        residuals[i] *= ms_weight(target->weights, i);
        squares += residuals[i] * unweighted;
    }
    for (size_t k = 0; k < qr->rank; k++)
        gradient[k] = ms_design_dot_precisely(design, qr->kept[k], residuals);
    *rss = (double)squares;
    return ms_task_poll(task);
}

/* Computes X'W r for the kept columns, and r'W r. `gradient` is padded by LANES elements. */
static ms_status gradient_and_rss(ms_task *task, const ms_linear_problem *problem,
                                  const ms_linear_solution *solution, long double *gradient,
                                  double *rss)
{
    if (ms_design_is_mostly_sparse(problem->design))
        return sparse_gradient_and_rss(task, problem, solution, gradient, rss);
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
        for (size_t i = 0; i < block.rows; i += LANES)
            subtract_fit(solution, block, i, residuals + i);
        for (size_t i = 0; i < block.rows; i++) {
            long double unweighted = residuals[i];
            residuals[i] *= ms_weight(target->weights, first + i);
            squares += residuals[i] * unweighted;
        }
        for (size_t k = 0; k < qr->rank; k += LANES)
            add_products(qr, block, k, residuals, gradient);
    }
    *rss = (double)squares;
    return MODSEL_OK;
}

/* Refines by the corrected seminormal equations (Björck 1987). A step that increases the RSS, as it
 * may with nearly collinear columns, is undone. */
static ms_status refine(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                        ms_linear_solution *solution)
{
    const ms_qr *qr = solution->qr;
    long double *gradient;
    double *step, best = INFINITY;
    MS_ALLOC(task, arena, gradient, qr->rank + LANES);
    MS_ALLOC(task, arena, step, qr->rank);
    for (int iteration = 0;; iteration++) {
        double rss;
        MS_TRY(gradient_and_rss(task, problem, solution, gradient, &rss));
        if (!(rss <= best * (1 + RSS_ROUNDING))) {
            for (size_t k = 0; k < qr->rank; k++)
                solution->coefficients[qr->kept[k]] -= step[k];
            return MODSEL_OK;
        }
        solution->deviance = best = rss;
        if (iteration == MAX_REFINEMENTS || qr->rank == 0)
            return MODSEL_OK;
        for (size_t k = 0; k < qr->rank; k++)
            step[k] = (double)gradient[k];
        ms_triangle_solve(qr->r, MS_TRANSPOSED, step);
        bool last = ms_dot(qr->rank, step, step) <= NEGLIGIBLE_DECREASE * rss;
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
    const double *response = shifted ? shifted : target->y;
    ms_information *information;
    MS_ALLOC(task, arena, information, 1);
    ms_design_qr *factor = &information->factor;
    information->design = design;
    if (ms_design_is_mostly_sparse(design))
        MS_TRY(ms_information_new(task, design, arena, information));
    else
        MS_TRY(ms_design_qr_new(task, design, arena, factor));
    MS_TRY(ms_information_factor(task, information, target->weights, response, NULL,
                                 problem->inflations, NULL));
    /* The normal equations give no residual sum of squares until their solution is refined. */
    const bool by_gram = information->uses_gram;

    *solution = (ms_linear_solution){.converged = true,
                                     .iterations = 1,
                                     .deviance = by_gram ? NAN : factor->qr.residual,
                                     .qr = &factor->qr,
                                     .information = &factor->qr};
    MS_ALLOC(task, arena, coefficients, design->column_count);
    MS_ALLOC(task, arena, solution->coefficients, design->column_count);
    ms_qr_solve(&factor->qr, coefficients);
    for (size_t j = 0; j < design->column_count; j++)
        solution->coefficients[j] = coefficients[j];
    if (by_gram || (factor->qr.rank > 0 && needs_refining(problem, &factor->qr)))
        MS_TRY(refine(task, problem, arena, solution));
    if (!isfinite(solution->deviance))
        solution->failure = "the sum of squares is too large to hold; rescale the data";
    return MODSEL_OK;
}
