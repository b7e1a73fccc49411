/* Paths that need the rows: wide least squares, and every other likelihood. The time goes in
 * reading the design, so the folds advance in rounds, and each round reads it once for all. */
#include "base/parallel.h"
#include "expr/kernels/kernels.h"
#include "fit/penalised/newton.h"
#include "numeric/columns.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 256, LEAST_BLOCK_COLUMNS = 18, BLOCK_CELLS = 1 << 15 };

typedef struct block_sums {
    double deviance;
    double pearson;
    double curvature;
} block_sums;

typedef struct member {
    ms_newton newton;
    /* Its linear predictor, in the design's own columns. */
    size_t term_count;
    const double **columns;
    double *multipliers;
    block_sums *sums;
} member;

typedef struct batch {
    const ms_regression *design;
    size_t count;
    member *members;
    size_t live_count;
    member **live;
    size_t row_blocks;
    size_t block_columns;
    ms_matrix residuals; /* a column for each live member: minus the loss's slope at each row */
    ms_matrix products;  /* of the design's columns with those */
} batch;

static void free_batch(batch *all)
{
    for (size_t i = 0; i < all->count; i++)
        ms_working_set_free(&all->members[i].newton.set);
}

static void list_terms(member *one)
{
    const ms_problem *problem = one->newton.problem;
    size_t intercept = problem->design->count;
    double constant = one->newton.values[intercept];
    size_t count = 0;
    for (size_t place = 0; place < one->newton.set.quadratic.size; place++) {
        size_t j = one->newton.set.columns[place];
        if (one->newton.values[j] == 0 || j == intercept)
            continue;
        one->columns[count] = problem->design->columns[j];
        one->multipliers[count] = one->newton.values[j] / problem->scales[j];
        constant -= one->multipliers[count++] * problem->centres[j];
    }
    one->columns[count] = problem->design->columns[intercept];
    one->multipliers[count] = constant;
    one->term_count = count + 1;
}

/* From the log-odds, not the probability: that rounds to 1 at a confident miss, whose loss would
 * then be flat where its slope is not, and no step would seem to gain. */
static block_sums evaluate_logits(size_t count, const double *eta, const double *y,
                                  const double *shares, double *restrict residuals,
                                  double *restrict curvatures)
{
    double odds[BLOCK_ROWS]; /* of the less likely outcome */
    double losses[BLOCK_ROWS];
    double pearson[BLOCK_ROWS];
    for (size_t i = 0; i < count; i++)
        odds[i] = -fabs(eta[i]);
    ms_kernels_map(MS_OP_EXP, count, odds, odds);
    for (size_t i = 0; i < count; i++) {
        odds[i] = odds[i] < DBL_EPSILON ? DBL_EPSILON : odds[i];
        losses[i] = 1 + odds[i];
    }
    ms_kernels_map(MS_OP_LOG, count, losses, losses);
    for (size_t i = 0; i < count; i++) {
        double sign = copysign(1, eta[i]);
        double miss = y[i] - (1 + sign) / 2; /* from the likelier outcome */
        double total = 1 + odds[i];
        double likelier = 1 / total;
        double error = miss + sign * odds[i] * likelier;
        residuals[i] = shares[i] * error;
        curvatures[i] = shares[i] * odds[i] * likelier * likelier;
        pearson[i] = error * error * total * total / odds[i];
        losses[i] -= miss * eta[i];
    }
    block_sums sums = {0};
    for (size_t i = 0; i < count; i++) {
        if (y[i] * (1 - y[i]) != 0)
            losses[i] += y[i] * log(y[i]) + (1 - y[i]) * log(1 - y[i]);
        sums.deviance += 2 * shares[i] * losses[i];
        sums.pearson += shares[i] * pearson[i];
        sums.curvature += curvatures[i];
    }
    return sums;
}

static block_sums evaluate_rows(const member *one, size_t first, size_t count, double *residuals)
{
    const ms_regression *design = one->newton.problem->design;
    const double *shares = one->newton.shares + first;
    const double *y = design->y + first;
    double *curvatures = one->newton.curvatures + first;
    double mean[BLOCK_ROWS] = {0};
    double slope[BLOCK_ROWS];
    double variance[BLOCK_ROWS];
    double deviance[BLOCK_ROWS];
    if (design->offset)
        memcpy(mean, design->offset + first, count * sizeof *mean);
    ms_columns_combine(one->term_count, one->columns, one->multipliers, first, count, mean);
    if (design->family == &ms_binomial && design->link == &ms_link_logit)
        return evaluate_logits(count, mean, y, shares, residuals, curvatures);
    block_sums sums = {
        .deviance = ms_tail_deviance(design->family, design->link, count, y, mean, shares, NULL)};
    design->link->invert(count, mean, mean, slope);
    design->family->variance(count, mean, variance);
    design->family->deviance(count, y, mean, shares, deviance);
    for (size_t i = 0; i < count; i++) {
        residuals[i] = curvatures[i] = 0;
        if (shares[i] == 0) /* a held-out row may have no mean at all */
            continue;
        double precision = variance[i] > 0 ? shares[i] / variance[i] : 0;
        double error = y[i] - mean[i];
        residuals[i] = precision * slope[i] * error;
        curvatures[i] = precision * slope[i] * slope[i];
        sums.deviance += deviance[i];
        sums.pearson += precision * error * error;
        sums.curvature += curvatures[i];
    }
    return sums;
}

static ms_status evaluate_block(const ms_worker *worker, size_t block, void *state)
{
    (void)worker;
    const batch *all = state;
    ms_rows rows = ms_rows_block(ms_rows_all(all->design->rows), block * BLOCK_ROWS, BLOCK_ROWS);
    for (size_t k = 0; k < all->live_count; k++)
        all->live[k]->sums[block] = evaluate_rows(all->live[k], rows.first, rows.count,
                                                  ms_matrix_column(all->residuals, k) + rows.first);
    return MODSEL_OK;
}

static ms_status cross_block(const ms_worker *worker, size_t block, void *state)
{
    (void)worker;
    const batch *all = state;
    ms_rows some = ms_rows_block(ms_rows_all(all->products.rows), block * all->block_columns,
                                 all->block_columns);
    ms_columns_cross(all->design->columns + some.first,
                     ms_matrix_part(all->residuals, 0, all->residuals.rows, 0, all->live_count),
                     ms_matrix_part(all->products, some.first, some.count, 0, all->live_count));
    return MODSEL_OK;
}

static ms_status advance_member(const ms_worker *worker, size_t k, void *state)
{
    const batch *all = state;
    member *one = all->live[k];
    const ms_problem *problem = one->newton.problem;
    const double *products = ms_matrix_column(all->products, k);
    double sum = products[all->design->count];
    for (size_t j = 0; j <= all->design->count; j++)
        one->newton.pulls[j] = problem->scales[j] > 0
                                   ? (products[j] - problem->centres[j] * sum) / problem->scales[j]
                                   : 0;
    ms_iterate *at = &one->newton.at;
    at->loss = at->pearson = at->curvature = 0;
    for (size_t block = 0; block < all->row_blocks; block++) {
        at->loss += one->sums[block].deviance / 2;
        at->pearson += one->sums[block].pearson;
        at->curvature += one->sums[block].curvature;
    }
    MS_TRY(ms_newton_advance(worker->task, &one->newton, worker->arena));
    list_terms(one);
    return MODSEL_OK;
}

static ms_status run_rounds(ms_task *task, batch *all, ms_arena *arena)
{
    size_t column_blocks = (all->products.rows + all->block_columns - 1) / all->block_columns;
    const ms_loop rows = {.count = all->row_blocks, .body = evaluate_block, .state = all};
    const ms_loop columns = {.count = column_blocks, .body = cross_block, .state = all};
    ms_loop members = {.body = advance_member, .state = all, .arena = arena};
    for (;;) {
        all->live_count = 0;
        for (size_t i = 0; i < all->count; i++)
            if (!ms_newton_is_done(&all->members[i].newton))
                all->live[all->live_count++] = &all->members[i];
        if (all->live_count == 0)
            return MODSEL_OK;
        members.count = all->live_count;
        MS_TRY(ms_parallel_for(task, &rows));
        MS_TRY(ms_parallel_for(task, &columns));
        MS_TRY(ms_parallel_for(task, &members));
    }
}

ms_status ms_rows_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                             const ms_problem *const *problems, ms_arena *arena,
                             ms_path_fit *const *solutions, ms_path_start *start)
{
    MS_SCRATCH(scratch);
    const ms_regression *design = problems[0]->design;
    batch all __attribute__((cleanup(free_batch))) = {
        .design = design,
        .row_blocks = (design->rows + BLOCK_ROWS - 1) / BLOCK_ROWS,
        .block_columns =
            LEAST_BLOCK_COLUMNS * (1 + BLOCK_CELLS / LEAST_BLOCK_COLUMNS / design->rows)};
    MS_ALLOC(task, &scratch, all.members, count);
    MS_ALLOC(task, &scratch, all.live, count);
    all.count = count;
    MS_TRY(ms_matrix_new(task, &scratch, design->rows, count, &all.residuals));
    MS_TRY(ms_matrix_new(task, &scratch, design->count + 1, count, &all.products));
    for (size_t i = 0; i < count; i++) {
        member *one = &all.members[i];
        MS_TRY(
            ms_newton_init(task, problems[i], penalty, grid, solutions[i], &scratch, &one->newton));
        MS_ALLOC(task, &scratch, one->columns, design->count + 1);
        MS_ALLOC(task, &scratch, one->multipliers, design->count + 1);
        MS_ALLOC(task, &scratch, one->sums, all.row_blocks);
        list_terms(one);
    }
    MS_TRY(run_rounds(task, &all, arena));
    const ms_newton *first = &all.members[0].newton;
    if (start && first->at.curvature > 0) {
        memcpy(start->pulls, first->pulls, design->count * sizeof *start->pulls);
        start->curvature = first->at.curvature;
    }
    return MODSEL_OK;
}
