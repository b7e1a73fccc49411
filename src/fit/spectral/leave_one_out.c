#include "fit/spectral/leave_one_out.h"

#include "base/parallel.h"
#include "fit/block_deletion.h"

#include <math.h>

enum { BLOCK_ROWS = 256 };

/* 1 - h is rounding error below this fraction of the terms that it was summed from. */
static const double MIN_COMPLEMENT = 1e-10;

/* The residual is y less a sum over the filter factors f, and 1 - h is 1 less another. Near
 * interpolation both cancel, but the components are then a full basis, so sums over 1 - f serve. */
typedef struct residual_form {
    double identity;       /* 1 for sums over f, 0 for sums over 1 - f */
    double min_complement; /* a smaller |1 - h| is rounding error */
} residual_form;

typedef struct workspace {
    ms_matrix components;
    ms_matrix fitted;
    ms_matrix unit_leverages; /* the leverage of a row with all the weight */
} workspace;

/* One pass over the training rows, in blocks. */
typedef struct row_pass {
    const ms_spectrum *spectrum;
    residual_form *residual_forms; /* for each lambda */
    /* The matrices have a row for each component and a column for each lambda. */
    ms_matrix filter_factors;
    ms_matrix coefficients;
    workspace *workspaces;

    double *leverages; /* these two are at the first lambda, or NULL */
    double *residuals;
    const ms_back_transform *back;
    const double *const *refitted; /* see ms_smoother_press(); or NULL */
    ms_matrix sums; /* a column for each block: for each lambda, of the losses and their squares */

    /* When groups are left out, the blocks are batches of groups, and `sums` has a column for each
     * group: its contribution to the mean loss at each lambda, and then its normalised weight. */
    const ms_groups *groups;
} row_pass;

static void choose_residual_form(row_pass *pass, const ms_smoother *smoother, size_t i,
                                 double lambda)
{
    const ms_spectrum *spectrum = pass->spectrum;
    double max_complement = 0;
    for (size_t k = 0; k < spectrum->count; k++)
        max_complement =
            fmax(max_complement, fabs(ms_smoother_filter_factor(smoother, k, lambda).complement));
    bool complementary = spectrum->count == spectrum->problem->rows.count && max_complement < 0.5;
    pass->residual_forms[i] =
        (residual_form){!complementary, MIN_COMPLEMENT * (complementary ? max_complement : 1)};
    for (size_t k = 0; k < spectrum->count; k++) {
        ms_filter_factor factor = ms_smoother_filter_factor(smoother, k, lambda);
        double f = complementary ? -factor.complement : factor.value;
        ms_matrix_column(pass->filter_factors, i)[k] = f;
        ms_matrix_column(pass->coefficients, i)[k] = f * spectrum->projections[k];
    }
}

/* Replaces the residuals at lambda `k` that were refitted, stores them, and then back-transforms
 * them. `places` are the positions of `rows` among the training rows. */
static void finish_residuals(const row_pass *pass, size_t k, ms_rows places, ms_rows rows,
                             double *residuals)
{
    for (size_t i = 0; pass->refitted && i < rows.count; i++)
        if (pass->refitted[ms_rows_at(places, i)])
            residuals[i] = pass->refitted[ms_rows_at(places, i)][k];
    for (size_t i = 0; pass->residuals && i < rows.count; i++)
        pass->residuals[ms_rows_at(places, i)] = residuals[i];
    if (!pass->back)
        return;
    const double *response = pass->spectrum->problem->regression->original->y;
    for (size_t i = 0; i < rows.count; i++)
        residuals[i] = response[ms_rows_at(rows, i)] - residuals[i];
    ms_transform_invert(pass->back->transform, pass->back->smearings[k], rows.count, residuals);
    for (size_t i = 0; i < rows.count; i++)
        residuals[i] = pass->back->y[ms_rows_at(rows, i)] - residuals[i];
}

/* Returns a row's normalised weight on the scale of the losses. */
static double loss_weight(const row_pass *pass, size_t row)
{
    const ms_problem *problem = pass->spectrum->problem;
    const ms_back_transform *back = pass->back;
    if (!back)
        return ms_weight(problem->regression->target.weights, row) / problem->weight;
    return ms_weight(back->weights, row) / back->total_weight;
}

/* Turns a block's fitted values into leave-one-out residuals, and sums their losses. */
static void finish_block(const row_pass *pass, size_t block, ms_rows rows, const workspace *work)
{
    const ms_problem *problem = pass->spectrum->problem;
    double buffer[BLOCK_ROWS], weights[BLOCK_ROWS], loss_weights[BLOCK_ROWS];
    const double *y = ms_rows_gather(rows, problem->regression->target.y, buffer);
    double *sums = ms_matrix_column(pass->sums, block);
    for (size_t i = 0; i < rows.count; i++) {
        weights[i] =
            ms_weight(problem->regression->target.weights, ms_rows_at(rows, i)) / problem->weight;
        loss_weights[i] = loss_weight(pass, ms_rows_at(rows, i));
    }
    for (size_t k = 0; k < pass->filter_factors.columns; k++) {
        const residual_form form = pass->residual_forms[k];
        const double *unit_leverages = ms_matrix_column(work->unit_leverages, k);
        double *values = ms_matrix_column(work->fitted, k);
        for (size_t i = 0; i < rows.count; i++) {
            double complement = form.identity - weights[i] * unit_leverages[i];
            values[i] = (form.identity * y[i] - values[i]) /
                        (fabs(complement) > form.min_complement ? complement : NAN);
        }
        for (size_t i = 0; pass->leverages && i < rows.count; i++)
            pass->leverages[block * BLOCK_ROWS + i] =
                1 - form.identity + weights[i] * unit_leverages[i];
        finish_residuals(pass, k, (ms_rows){NULL, block * BLOCK_ROWS, rows.count}, rows, values);
        for (size_t power = 0; power < 2; power++) {
            for (size_t i = 0; i < rows.count; i++)
                values[i] *= values[i];
            sums[2 * k + power] = ms_dot(rows.count, loss_weights, values);
        }
    }
}

static ms_status pass_block(const ms_worker *worker, size_t block, void *state)
{
    const row_pass *pass = state;
    const ms_problem *problem = pass->spectrum->problem;
    ms_rows rows = ms_rows_block(problem->rows, block * BLOCK_ROWS, BLOCK_ROWS);
    workspace work = pass->workspaces[worker->index];
    work.components.rows = work.fitted.rows = work.unit_leverages.rows = rows.count;
    MS_TRY(ms_spectrum_components(worker->task, pass->spectrum, problem->regression, rows,
                                  work.components));
    ms_matrix_multiply(1, work.components, MS_PLAIN, pass->coefficients, MS_PLAIN, 0, work.fitted);
    for (size_t k = 0; k < work.components.columns; k++) {
        double *column = ms_matrix_column(work.components, k);
        for (size_t i = 0; i < rows.count; i++)
            column[i] *= column[i];
    }
    ms_matrix_multiply(1, work.components, MS_PLAIN, pass->filter_factors, MS_PLAIN, 0,
                       work.unit_leverages);
    finish_block(pass, block, rows, &work);
    return MODSEL_OK;
}

static void finish_batch(const row_pass *pass, const ms_group_batch *batch, const double *roots,
                         ms_matrix residuals)
{
    for (size_t k = 0; k < residuals.columns; k++) {
        double *values = ms_matrix_column(residuals, k);
        for (size_t i = 0; i < residuals.rows; i++)
            values[i] /= roots[i];
        finish_residuals(pass, k, (ms_rows){batch->places, 0, residuals.rows}, batch->rows, values);
        for (size_t g = 0; g < batch->count; g++) {
            double *sums = ms_matrix_column(pass->sums, batch->first + g);
            for (size_t i = batch->starts[g]; i < batch->starts[g + 1]; i++) {
                double weight = loss_weight(pass, ms_rows_at(batch->rows, i));
                sums[k] += weight * values[i] * values[i];
                sums[residuals.columns] += k == 0 ? weight : 0;
            }
        }
    }
}

static ms_status pass_batch(const ms_worker *worker, size_t index, void *state)
{
    MS_SCRATCH(scratch);
    ms_task *task = worker->task;
    const row_pass *pass = state;
    const ms_problem *problem = pass->spectrum->problem;
    const size_t lambdas = pass->filter_factors.columns;
    ms_group_batch batch;
    ms_matrix z, residuals;
    ms_hat_form *forms;
    double *roots;
    MS_TRY(ms_groups_batch(task, pass->groups, index, problem->rows, &scratch, &batch));
    MS_TRY(ms_matrix_new(task, &scratch, batch.rows.count, pass->spectrum->count, &z));
    MS_TRY(ms_matrix_new(task, &scratch, batch.rows.count, lambdas, &residuals));
    MS_ALLOC(task, &scratch, forms, lambdas);
    MS_ALLOC(task, &scratch, roots, batch.rows.count);
    MS_TRY(ms_spectrum_components(task, pass->spectrum, problem->regression, batch.rows, z));
    for (size_t i = 0; i < z.rows; i++) {
        size_t row = ms_rows_at(batch.rows, i);
        roots[i] = sqrt(ms_weight(problem->regression->target.weights, row) / problem->weight);
        for (size_t k = 0; k < z.columns; k++)
            ms_matrix_column(z, k)[i] *= roots[i];
        for (size_t k = 0; k < lambdas; k++)
            ms_matrix_column(residuals, k)[i] =
                pass->residual_forms[k].identity * roots[i] * problem->regression->target.y[row];
    }
    ms_matrix_multiply(-1, z, MS_PLAIN, pass->coefficients, MS_PLAIN, 1, residuals);
    for (size_t k = 0; k < lambdas; k++)
        forms[k] =
            (ms_hat_form){ms_matrix_column(pass->filter_factors, k),
                          pass->residual_forms[k].identity, pass->residual_forms[k].min_complement};
    for (size_t g = 0; g < batch.count; g++) {
        size_t first = batch.starts[g], count = batch.starts[g + 1] - first;
        MS_TRY(ms_delete_block(task, ms_matrix_part(z, first, count, 0, z.columns), forms,
                               ms_matrix_part(residuals, first, count, 0, lambdas)));
    }
    finish_batch(pass, &batch, roots, residuals);
    return MODSEL_OK;
}

static ms_status pass_rows(ms_task *task, const ms_smoother *smoother, ms_lambdas grid,
                           ms_arena *arena, row_pass *pass)
{
    const ms_spectrum *spectrum = pass->spectrum = &smoother->spectrum;
    size_t blocks = (spectrum->problem->rows.count + BLOCK_ROWS - 1) / BLOCK_ROWS;
    size_t rows = ms_rows_block(spectrum->problem->rows, 0, BLOCK_ROWS).count;
    size_t workers = ms_parallel_workers(task, blocks);
    MS_ALLOC(task, arena, pass->residual_forms, grid.count);
    MS_TRY(ms_matrix_new(task, arena, spectrum->count, grid.count, &pass->filter_factors));
    MS_TRY(ms_matrix_new(task, arena, spectrum->count, grid.count, &pass->coefficients));
    for (size_t i = 0; i < grid.count; i++)
        choose_residual_form(pass, smoother, i, grid.lambdas[i]);
    if (pass->groups) {
        MS_TRY(ms_matrix_new(task, arena, grid.count + 1, pass->groups->count, &pass->sums));
        return ms_parallel_for(
            task,
            &(ms_loop){.count = pass->groups->batch_count, .body = pass_batch, .state = pass});
    }
    MS_TRY(ms_matrix_new(task, arena, 2 * grid.count, blocks, &pass->sums));
    MS_ALLOC(task, arena, pass->workspaces, workers);
    for (size_t i = 0; i < workers; i++) {
        MS_TRY(ms_matrix_new(task, arena, rows, spectrum->count, &pass->workspaces[i].components));
        MS_TRY(ms_matrix_new(task, arena, rows, grid.count, &pass->workspaces[i].fitted));
        MS_TRY(ms_matrix_new(task, arena, rows, grid.count, &pass->workspaces[i].unit_leverages));
    }
    return ms_parallel_for(task, &(ms_loop){.count = blocks, .body = pass_block, .state = pass});
}

ms_status ms_smoother_leave_out(ms_task *task, const ms_smoother *smoother, double lambda,
                                const ms_groups *groups, double *leverages, double *residuals)
{
    MS_SCRATCH(scratch);
    return pass_rows(task, smoother, (ms_lambdas){1, &lambda, true}, &scratch,
                     &(row_pass){.leverages = leverages, .residuals = residuals, .groups = groups});
}

/* The mean loss is a ratio estimator over the groups, and has that estimator's standard error. */
static void sum_groups(ms_matrix sums, double weight, double *press, double *se)
{
    const size_t lambdas = sums.rows - 1;
    const double groups = (double)sums.columns;
    for (size_t k = 0; k < lambdas; k++) {
        double mean = 0, squares = 0;
        for (size_t g = 0; g < sums.columns; g++)
            mean += ms_matrix_column(sums, g)[k];
        for (size_t g = 0; g < sums.columns; g++) {
            double excess =
                ms_matrix_column(sums, g)[k] - mean * ms_matrix_column(sums, g)[lambdas];
            squares += excess * excess;
        }
        press[k] = mean * weight;
        se[k] = sqrt(squares * groups / (groups - 1)) * weight;
    }
}

ms_status ms_smoother_press(ms_task *task, const ms_smoother *smoother, ms_lambdas grid,
                            const ms_groups *groups, const ms_back_transform *back,
                            const double *const *refitted, double *press, double *se)
{
    MS_SCRATCH(scratch);
    const ms_problem *problem = smoother->spectrum.problem;
    row_pass pass = {.back = back, .refitted = refitted, .groups = groups};
    MS_TRY(pass_rows(task, smoother, grid, &scratch, &pass));
    double weight = back ? back->total_weight : problem->weight;
    if (groups) {
        sum_groups(pass.sums, weight, press, se);
        return MODSEL_OK;
    }
    double *sums = pass.sums.values;
    for (size_t block = 1; block < pass.sums.columns; block++)
        ms_axpy(pass.sums.rows, 1, ms_matrix_column(pass.sums, block), sums);
    for (size_t k = 0; k < grid.count; k++) {
        double variance = fmax(sums[2 * k + 1] - sums[2 * k] * sums[2 * k], 0);
        press[k] = sums[2 * k] * weight;
        se[k] = isnan(press[k]) ? NAN : sqrt(variance / ((double)problem->rows.count - 1)) * weight;
    }
    return MODSEL_OK;
}
