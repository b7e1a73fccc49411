/* Bounded-variable least squares by active sets (Stark & Parker 1995), on the R factor. */
#include "fit/linear/solve.h"

#include <math.h>
#include <string.h>

/* This limit only guards against cycling caused by rounding error. */
enum { MAX_ITERATIONS_PER_COLUMN = 20 };

/* The arrays have an element for each kept column. */
typedef struct bvls {
    const ms_qr *qr;
    ms_qr free_qr;
    double *lower;
    double *upper;
    double *point;
    double *step;
    double *residual;
    bool *free;
} bvls;

static void find_residual(const bvls *b)
{
    memcpy(b->residual, b->qr->projected, b->qr->rank * sizeof *b->residual);
    for (size_t k = 0; k < b->qr->rank; k++)
        ms_axpy(k + 1, -b->point[k], ms_matrix_column(b->qr->r, k), b->residual);
}

/* Moves the free coefficients towards their optimum, and fixes the first that reaches a bound. */
static ms_status step_free_variables(ms_task *task, bvls *b, bool *blocked)
{
    const size_t rank = b->qr->rank;
    find_residual(b);
    for (size_t k = 0; k < rank; k++) {
        double *column = ms_matrix_column(b->free_qr.a, k);
        memset(column, 0, rank * sizeof *column);
        memcpy(column, ms_matrix_column(b->qr->r, k), (k + 1) * sizeof *column);
    }
    memcpy(ms_matrix_column(b->free_qr.a, rank), b->residual, rank * sizeof *b->residual);
    MS_TRY(ms_qr_factor(task, &b->free_qr, NULL, b->free));
    ms_qr_solve(&b->free_qr, b->step);

    double fraction = 1;
    size_t blocking = SIZE_MAX;
    for (size_t k = 0; k < rank; k++) {
        double distance = (b->step[k] > 0 ? b->upper[k] : b->lower[k]) - b->point[k];
        if (b->step[k] != 0 && distance / b->step[k] < fraction) {
            fraction = distance / b->step[k];
            blocking = k;
        }
    }
    for (size_t k = 0; k < rank; k++)
        b->point[k] = fmin(fmax(b->point[k] + fraction * b->step[k], b->lower[k]), b->upper[k]);
    *blocked = blocking != SIZE_MAX;
    if (*blocked) {
        b->point[blocking] = b->step[blocking] > 0 ? b->upper[blocking] : b->lower[blocking];
        b->free[blocking] = false;
    }
    return MODSEL_OK;
}

/* Frees the bound coefficient that most violates the KKT conditions. Returns false if none does. */
static bool release_variable(bvls *b)
{
    const size_t rank = b->qr->rank;
    find_residual(b);
    double max_score = MS_RANK_TOLERANCE * sqrt(ms_dot(rank, b->residual, b->residual));
    size_t chosen = SIZE_MAX;
    for (size_t k = 0; k < rank; k++) {
        const double *column = ms_matrix_column(b->qr->r, k);
        double score = ms_dot(k + 1, column, b->residual) / sqrt(ms_dot(k + 1, column, column));
        bool inwards = score > 0 ? b->point[k] < b->upper[k] : b->point[k] > b->lower[k];
        if (!b->free[k] && inwards && fabs(score) > max_score) {
            max_score = fabs(score);
            chosen = k;
        }
    }
    if (chosen != SIZE_MAX)
        b->free[chosen] = true;
    return chosen != SIZE_MAX;
}

ms_status ms_bounded_solve(ms_task *task, const ms_qr *qr, const double *lower, const double *upper,
                           double *coefficients)
{
    MS_SCRATCH(scratch);
    const size_t rank = qr->rank;
    bvls b = {.qr = qr};
    MS_TRY(ms_qr_new(task, rank, rank, &scratch, &b.free_qr));
    MS_ALLOC(task, &scratch, b.lower, rank);
    MS_ALLOC(task, &scratch, b.upper, rank);
    MS_ALLOC(task, &scratch, b.point, rank);
    MS_ALLOC(task, &scratch, b.step, rank);
    MS_ALLOC(task, &scratch, b.residual, rank);
    MS_ALLOC(task, &scratch, b.free, rank);
    for (size_t k = 0; k < rank; k++) {
        b.lower[k] = lower[qr->kept[k]];
        b.upper[k] = upper[qr->kept[k]];
        b.free[k] = b.lower[k] < 0 && b.upper[k] > 0;
    }
    for (size_t iteration = 0; iteration < MAX_ITERATIONS_PER_COLUMN * rank; iteration++) {
        bool blocked;
        MS_TRY(step_free_variables(task, &b, &blocked));
        if (!blocked && !release_variable(&b))
            break;
    }
    memset(coefficients, 0, (qr->a.columns - 1) * sizeof *coefficients);
    for (size_t k = 0; k < rank; k++)
        coefficients[qr->kept[k]] = b.point[k];
    return MODSEL_OK;
}
