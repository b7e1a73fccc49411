#include "fit/spectral/leave_one_out.h"

#include "base/parallel.h"

#include <math.h>

enum { BLOCK_ROWS = 256 };

/* 1 - h is rounding error below this share of what it was summed from. */
static const double LEAST_SLACK = 1e-10;

/* r and 1 - h are y and 1, less a sum over what is kept of each component. Near interpolation that
 * cancels; but then the components span everything, and they are sums over what is lost. */
typedef struct reckoning {
    double whole; /* 1 for the first way, 0 for the second */
    double least_slack;
} reckoning;

typedef struct workspace {
    ms_matrix components;
    ms_matrix fitted;
    ms_matrix reach; /* the leverage of a row with all the weight */
} workspace;

/* One pass over the training rows, in blocks. */
typedef struct row_pass {
    const ms_spectrum *spectrum;
    reckoning *reckonings; /* for each lambda */
    /* A row for each component, a column for each lambda. */
    ms_matrix shares;
    ms_matrix coefficients;
    workspace *workspaces;

    double *leverages; /* these two are at the first lambda, or NULL */
    double *residuals;
    const ms_way_back *back;
    ms_matrix sums; /* a column for each block: for each lambda, of the losses and their squares */
} row_pass;

static void reckon(row_pass *pass, const ms_smoother *smoother, size_t i, double lambda)
{
    const ms_spectrum *spectrum = pass->spectrum;
    double most_lost = 0;
    for (size_t k = 0; k < spectrum->count; k++)
        most_lost = fmax(most_lost, fabs(ms_smoother_share(smoother, k, lambda).lost));
    bool by_lost = spectrum->count == spectrum->problem->rows.count && most_lost < 0.5;
    pass->reckonings[i] = (reckoning){!by_lost, LEAST_SLACK * (by_lost ? most_lost : 1)};
    for (size_t k = 0; k < spectrum->count; k++) {
        ms_share share = ms_smoother_share(smoother, k, lambda);
        double own = ms_matrix_column(pass->shares, i)[k] = by_lost ? -share.lost : share.kept;
        ms_matrix_column(pass->coefficients, i)[k] = own * spectrum->projections[k];
    }
}

static void take_back(const row_pass *pass, size_t k, ms_rows rows, double *residuals)
{
    const double *response = pass->spectrum->problem->design->response;
    for (size_t i = 0; i < rows.count; i++)
        residuals[i] = response[ms_rows_at(rows, i)] - residuals[i];
    ms_left_side_invert(pass->back->left, pass->back->smearings[k], rows.count, residuals);
    for (size_t i = 0; i < rows.count; i++)
        residuals[i] = pass->back->y[ms_rows_at(rows, i)] - residuals[i];
}

static void finish_block(const row_pass *pass, size_t block, ms_rows rows, const workspace *own)
{
    const ms_problem *problem = pass->spectrum->problem;
    double buffer[BLOCK_ROWS];
    double weights[BLOCK_ROWS];
    const double *y = ms_rows_gather(rows, problem->design->y, buffer);
    double *sums = ms_matrix_column(pass->sums, block);
    for (size_t i = 0; i < rows.count; i++)
        weights[i] = ms_regression_weight(problem->design, ms_rows_at(rows, i)) / problem->weight;
    for (size_t k = 0; k < pass->shares.columns; k++) {
        const reckoning way = pass->reckonings[k];
        const double *reach = ms_matrix_column(own->reach, k);
        double *values = ms_matrix_column(own->fitted, k);
        for (size_t i = 0; i < rows.count; i++) {
            double slack = way.whole - weights[i] * reach[i];
            values[i] =
                (way.whole * y[i] - values[i]) / (fabs(slack) > way.least_slack ? slack : NAN);
        }
        for (size_t i = 0; pass->leverages && i < rows.count; i++)
            pass->leverages[block * BLOCK_ROWS + i] = 1 - way.whole + weights[i] * reach[i];
        for (size_t i = 0; pass->residuals && i < rows.count; i++)
            pass->residuals[block * BLOCK_ROWS + i] = values[i];
        if (pass->back)
            take_back(pass, k, rows, values);
        for (size_t power = 0; power < 2; power++) {
            for (size_t i = 0; i < rows.count; i++)
                values[i] *= values[i];
            sums[2 * k + power] = ms_dot(rows.count, weights, values);
        }
    }
}

static ms_status pass_block(const ms_worker *worker, size_t block, void *state)
{
    const row_pass *pass = state;
    const ms_problem *problem = pass->spectrum->problem;
    ms_rows rows = ms_rows_block(problem->rows, block * BLOCK_ROWS, BLOCK_ROWS);
    workspace own = pass->workspaces[worker->index];
    own.components.rows = own.fitted.rows = own.reach.rows = rows.count;
    MS_TRY(ms_spectrum_components(worker->task, pass->spectrum, problem->design, rows,
                                  own.components));
    ms_matrix_multiply(1, own.components, MS_PLAIN, pass->coefficients, MS_PLAIN, 0, own.fitted);
    for (size_t k = 0; k < own.components.columns; k++) {
        double *column = ms_matrix_column(own.components, k);
        for (size_t i = 0; i < rows.count; i++)
            column[i] *= column[i];
    }
    ms_matrix_multiply(1, own.components, MS_PLAIN, pass->shares, MS_PLAIN, 0, own.reach);
    finish_block(pass, block, rows, &own);
    return MODSEL_OK;
}

static ms_status pass_rows(ms_task *task, const ms_smoother *smoother, ms_lambdas grid,
                           ms_arena *arena, row_pass *pass)
{
    const ms_spectrum *spectrum = pass->spectrum = &smoother->spectrum;
    size_t blocks = (spectrum->problem->rows.count + BLOCK_ROWS - 1) / BLOCK_ROWS;
    size_t rows = ms_rows_block(spectrum->problem->rows, 0, BLOCK_ROWS).count;
    size_t workers = ms_parallel_workers(task, blocks);
    MS_ALLOC(task, arena, pass->reckonings, grid.count);
    MS_TRY(ms_matrix_new(task, arena, spectrum->count, grid.count, &pass->shares));
    MS_TRY(ms_matrix_new(task, arena, spectrum->count, grid.count, &pass->coefficients));
    for (size_t i = 0; i < grid.count; i++)
        reckon(pass, smoother, i, grid.lambdas[i]);
    MS_TRY(ms_matrix_new(task, arena, 2 * grid.count, blocks, &pass->sums));
    MS_ALLOC(task, arena, pass->workspaces, workers);
    for (size_t i = 0; i < workers; i++) {
        MS_TRY(ms_matrix_new(task, arena, rows, spectrum->count, &pass->workspaces[i].components));
        MS_TRY(ms_matrix_new(task, arena, rows, grid.count, &pass->workspaces[i].fitted));
        MS_TRY(ms_matrix_new(task, arena, rows, grid.count, &pass->workspaces[i].reach));
    }
    return ms_parallel_for(task, &(ms_loop){.count = blocks, .body = pass_block, .state = pass});
}

ms_status ms_smoother_leave_out(ms_task *task, const ms_smoother *smoother, double lambda,
                                double *leverages, double *residuals)
{
    MS_SCRATCH(scratch);
    return pass_rows(task, smoother, (ms_lambdas){1, &lambda, true}, &scratch,
                     &(row_pass){.leverages = leverages, .residuals = residuals});
}

ms_status ms_smoother_press(ms_task *task, const ms_smoother *smoother, ms_lambdas grid,
                            const ms_way_back *back, double *press, double *se)
{
    MS_SCRATCH(scratch);
    const ms_problem *problem = smoother->spectrum.problem;
    row_pass pass = {.back = back};
    MS_TRY(pass_rows(task, smoother, grid, &scratch, &pass));
    double *sums = pass.sums.values;
    for (size_t block = 1; block < pass.sums.columns; block++)
        ms_axpy(pass.sums.rows, 1, ms_matrix_column(pass.sums, block), sums);
    for (size_t k = 0; k < grid.count; k++) {
        double variance = fmax(sums[2 * k + 1] - sums[2 * k] * sums[2 * k], 0);
        press[k] = sums[2 * k] * problem->weight;
        se[k] = isnan(press[k])
                    ? NAN
                    : sqrt(variance / ((double)problem->rows.count - 1)) * problem->weight;
    }
    return MODSEL_OK;
}
