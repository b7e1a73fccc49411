#include "plan/line_up_work.h"

#include <math.h>

/* Fisher scoring from a warm start takes about this many steps. */
static const double SCORING_STEPS = 4;
/* What a row costs apart from its products: gathering it, its weight and its deviance. */
static const double ROW_OVERHEAD = 100;
/* The choice of smoothing takes about this many factorisations and inverses. */
static const double SMOOTHING_STEPS = 30;
/* Products of wide blocks run this much faster than the passes that the other counts describe. */
static const double BLOCK_SPEED = 3;
/* A kernel's path of penalties for another family costs this many times that for least squares. */
static const double KERNEL_STEPS = 6;

static double one_fit(const ms_workload *load, double share)
{
    const double entries = share * load->entries, columns = share * load->columns;
    /* With more columns than rows, no fit holds more columns than there are rows. */
    const double solve = pow(fmin(columns, load->rows), 3) / 3 / BLOCK_SPEED;
    return (load->iterates ? SCORING_STEPS : 1) *
           (load->rows * (entries * entries + ROW_OVERHEAD) + solve);
}

double ms_work_of_regression(const ms_workload *load, size_t size)
{
    (void)size;
    return load->fits * one_fit(load, 1);
}

/* Least squares searches on the Gram matrix, and refits only the best of each size. Other families
 * fit the subsets themselves. */
double ms_work_of_subsets(const ms_workload *load, size_t size)
{
    if (!load->iterates)
        return ms_work_of_stepwise(load, size);
    return load->fits * exp2(load->terms) * one_fit(load, 0.5);
}

double ms_work_of_stepwise(const ms_workload *load, size_t size)
{
    const double steps = fmin((double)size, fmin(load->terms, load->rows));
    /* A factor that has most of the columns is as large in a small model as in the full one. */
    const double least_share = 1 - load->entries / load->columns;
    double work = 0;
    for (size_t step = 1; (double)step <= steps; step++) {
        const double share = fmax((double)step / load->terms, least_share);
        const double tried = load->iterates ? load->terms - (double)step + 1 : 1;
        work += tried * one_fit(load, share) + load->rows * load->entries;
    }
    return load->fits * work;
}

double ms_work_of_gam(const ms_workload *load, size_t size)
{
    const double added = load->numbers * ((double)size - 2);
    const double columns = load->columns + added;
    /* Four cubic B-splines are nonzero in a row, however many knots there are. */
    const double entries = load->entries + 3 * load->numbers;
    const double products = load->rows * (entries * entries / 2 + ROW_OVERHEAD * load->numbers);
    return load->fits * ((load->iterates ? SCORING_STEPS : 1) * products +
                         SMOOTHING_STEPS * pow(columns, 3) / BLOCK_SPEED);
}

/* Each row is compared with each landmark, and then joins the Gram matrix of those features. */
double ms_work_of_kernel(const ms_workload *load, size_t size)
{
    const double rank = fmin((double)size, load->rows);
    return load->fits * load->rows * rank * (rank + 4 * load->columns + ROW_OVERHEAD) *
           (load->iterates ? KERNEL_STEPS : 1);
}
