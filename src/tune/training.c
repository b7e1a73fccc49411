/* Prepares one training set for a penalised method, and predicts from its solutions. */
#include "tune/solver.h"

#include "likelihood/classes.h"
#include "likelihood/density.h"

#include <math.h>

enum { BLOCK_CELLS = 1 << 17, MIN_BLOCK_ROWS = 32, SMEARING_BLOCK = 8 }; /* to bound memory */

bool ms_tuned_plan_uses_moments(const ms_tuned_plan *plan, const ms_regression *regression,
                                size_t rows)
{
    if (!plan->solver->is_smoother && ms_path_is_sparse(regression, &plan->penalty))
        return false;
    return ms_likelihood_is_quadratic(&regression->likelihood) && regression->count < rows &&
           regression->count < plan->solver->max_moment_columns;
}

ms_status ms_training_make(ms_task *task, const ms_tuned_plan *plan,
                           const ms_regression *regression, ms_rows rows, const ms_moments *moments,
                           double gamma, double min_lambda, ms_arena *arena, ms_training *training)
{
    *training = (ms_training){.plan = plan, .gamma = gamma};
    if (!moments && ms_tuned_plan_uses_moments(plan, regression, rows.count)) {
        ms_moments *measured;
        MS_ALLOC(task, arena, measured, 1);
        MS_TRY(ms_regression_moments(task, regression, 1, &rows, arena, measured));
        moments = measured;
    }
    MS_TRY(ms_problem_make(task, regression, rows, moments, arena, &training->problem));
    size_t overflow = training->problem.overflow_column;
    if (overflow != SIZE_MAX || !isfinite(training->problem.y_square))
        return ms_fail(task, MODSEL_ERROR_DATA, "%s is too large to square; rescale it",
                       overflow != SIZE_MAX ? regression->labels[overflow].name : "the response");
    return plan->solver->prepare ? plan->solver->prepare(task, min_lambda, arena, training)
                                 : MODSEL_OK;
}

ms_status ms_training_solve(ms_task *task, const ms_training *training, ms_lambdas grid,
                            ms_arena *arena, ms_path_fit *solutions)
{
    const ms_solve_job job = {grid, 1, &training, &solutions, true, false};
    return training->plan->solver->solve(task, &job, arena);
}

/* The coefficients of the features that any of the solutions uses, which `used` lists. */
static ms_status gather_coefficients(ms_task *task, const ms_path_fit *solutions, size_t count,
                                     size_t features, ms_arena *arena, uint32_t **used,
                                     ms_matrix *coefficients)
{
    uint32_t *slots;
    MS_ALLOC(task, arena, slots, features);
    MS_ALLOC(task, arena, *used, features);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < solutions[i].count; k++)
            slots[solutions[i].columns ? solutions[i].columns[k] : k] = 1;
    uint32_t size = 0;
    for (uint32_t j = 0; j < features; j++) {
        if (slots[j]) {
            (*used)[size] = j;
            slots[j] = size++;
        }
    }
    MS_TRY(ms_matrix_new(task, arena, size, count, coefficients));
    for (size_t i = 0; i < count; i++) {
        double *column = ms_matrix_column(*coefficients, i);
        for (size_t k = 0; k < solutions[i].count; k++)
            column[slots[solutions[i].columns ? solutions[i].columns[k] : k]] =
                solutions[i].values[k];
    }
    return MODSEL_OK;
}

ms_status ms_training_apply(ms_task *task, const ms_training *training,
                            const ms_path_fit *solutions, ms_rows rows, ms_matrix eta)
{
    MS_SCRATCH(scratch);
    const ms_regression *regression = training->problem.regression;
    const ms_rbf *kernel = training->smoother.spectrum.kernel;
    if (!kernel && (regression->is_sparse || regression->unseen))
        return ms_path_fits_apply(task, solutions, regression, rows, eta);
    if (!kernel && eta.columns == 1 && !rows.index && rows.count == regression->design.row_count)
        return ms_path_fit_apply(task, solutions, regression, eta.values);
    uint32_t *used;
    ms_matrix coefficients;
    ms_matrix block;
    MS_TRY(gather_coefficients(task, solutions, eta.columns,
                               kernel ? kernel->points.rows : regression->count, &scratch, &used,
                               &coefficients));
    size_t block_rows = MIN_BLOCK_ROWS + BLOCK_CELLS / (coefficients.rows + 1);
    MS_TRY(ms_matrix_new(task, &scratch, ms_rows_block(rows, 0, block_rows).count,
                         coefficients.rows, &block));
    for (size_t k = 0; k < eta.columns; k++)
        for (size_t i = 0; i < rows.count; i++)
            ms_matrix_column(eta, k)[i] = solutions[k].intercept;
    for (size_t first = 0; first < rows.count && block.columns > 0; first += block_rows) {
        ms_rows some = ms_rows_block(rows, first, block_rows);
        block.rows = some.count;
        if (kernel)
            MS_TRY(ms_rbf_fill(task, &training->problem, kernel, regression, some, block));
        for (size_t j = 0; !kernel && j < block.columns; j++)
            ms_design_gather(&regression->design, used[j], some, 0, 1, ms_matrix_column(block, j));
        ms_matrix_multiply(1, block, MS_PLAIN, coefficients, MS_PLAIN, 1,
                           ms_matrix_part(eta, first, some.count, 0, eta.columns));
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

/* Gives the classes' linear predictors at some of the design's rows. */
static ms_status apply_classes(ms_task *task, const ms_training *training,
                               const ms_path_fit *solution, ms_rows rows, ms_arena *arena,
                               ms_matrix *eta)
{
    MS_TRY(ms_matrix_new(task, arena, rows.count, training->problem.regression->class_count, eta));
    return ms_training_apply(task, training, solution->classes, rows, *eta);
}

static ms_status measure_classes(ms_task *task, const ms_training *training, ms_path_fit *solution,
                                 double *means)
{
    MS_SCRATCH(scratch);
    const ms_target *target = &training->problem.regression->target;
    ms_matrix eta;
    MS_TRY(apply_classes(task, training, solution, training->problem.rows, &scratch, &eta));
    solution->deviance = ms_softmax_deviance(eta, target->y, target->weights);
    for (size_t i = 0; i < eta.rows; i++)
        means[i] = ms_matrix_column(eta, (size_t)target->y[i])[i];
    return MODSEL_OK;
}

static ms_status predict_classes(ms_task *task, const ms_training *training,
                                 const ms_path_fit *solutions, ms_rows rows, ms_matrix outcomes)
{
    const double *y = training->problem.regression->target.y;
    for (size_t k = 0; k < outcomes.columns; k++) {
        MS_SCRATCH(scratch);
        ms_matrix eta;
        MS_TRY(apply_classes(task, training, &solutions[k], rows, &scratch, &eta));
        ms_softmax(eta);
        for (size_t i = 0; i < rows.count; i++)
            ms_matrix_column(outcomes, k)[i] = ms_class_outcome(eta, i, y[ms_rows_at(rows, i)]);
    }
    return MODSEL_OK;
}

ms_status ms_training_measure(ms_task *task, const ms_training *training, ms_path_fit *solution,
                              double *means)
{
    if (solution->classes)
        return measure_classes(task, training, solution, means);
    const ms_regression *regression = training->problem.regression;
    ms_matrix column = {means, regression->design.row_count, 1, regression->design.row_count};
    MS_TRY(ms_training_apply(task, training, solution, training->problem.rows, column));
    if (regression->target.offset)
        ms_axpy(regression->design.row_count, 1, regression->target.offset, means);
    solution->deviance = ms_deviance(&regression->likelihood, regression->design.row_count,
                                     regression->target.y, regression->target.weights, means, NULL);
    regression->likelihood.link->invert(regression->design.row_count, means, means, NULL);
    return MODSEL_OK;
}

/* Computes the means of the transformed response. */
static ms_status find_means(ms_task *task, const ms_training *training,
                            const ms_path_fit *solutions, ms_rows rows, ms_matrix means)
{
    const ms_regression *regression = training->problem.regression;
    const double *offset = regression->original->offset;
    MS_TRY(ms_training_apply(task, training, solutions, rows, means));
    for (size_t k = 0; k < means.columns; k++) {
        double *column = ms_matrix_column(means, k);
        for (size_t i = 0; i < rows.count; i++)
            column[i] += regression->y_shift + (offset ? offset[ms_rows_at(rows, i)] : 0);
        regression->likelihood.link->invert(rows.count, column, column, NULL);
    }
    return MODSEL_OK;
}

ms_status ms_training_smearing(ms_task *task, const ms_training *training,
                               const ms_path_fit *solutions, size_t count, double *smearings)
{
    const ms_transform *transform = &training->plan->learner.transform;
    if (!training->plan->smeared) {
        for (size_t k = 0; k < count; k++)
            smearings[k] = 0;
        return MODSEL_OK;
    }
    MS_SCRATCH(scratch);
    const ms_regression *regression = training->problem.regression;
    ms_rows rows = training->problem.rows;
    ms_matrix residuals;
    double *buffer;
    MS_ALLOC(task, &scratch, buffer, rows.count);
    const double *weights = regression->target.weights
                                ? ms_rows_gather(rows, regression->target.weights, buffer)
                                : NULL;
    MS_TRY(ms_matrix_new(task, &scratch, rows.count,
                         count < SMEARING_BLOCK ? count : SMEARING_BLOCK, &residuals));
    for (size_t first = 0; first < count; first += SMEARING_BLOCK) {
        residuals.columns = ms_min_size(count - first, SMEARING_BLOCK);
        MS_TRY(find_means(task, training, solutions + first, rows, residuals));
        for (size_t k = 0; k < residuals.columns; k++) {
            double *column = ms_matrix_column(residuals, k);
            for (size_t i = 0; i < rows.count; i++)
                column[i] = regression->original->y[ms_rows_at(rows, i)] - column[i];
            smearings[first + k] = ms_transform_smearing(transform, rows.count, column, weights);
        }
    }
    return MODSEL_OK;
}

/* Makes the target of some of the regression's rows. */
static ms_status target_part(ms_task *task, const ms_training *training, ms_rows positions,
                             ms_arena *arena, ms_target *part)
{
    const ms_target *whole = training->problem.regression->original;
    uint32_t *index;
    MS_ALLOC(task, arena, index, positions.count);
    for (size_t i = 0; i < positions.count; i++)
        index[i] = (uint32_t)ms_rows_at(whole->rows, ms_rows_at(positions, i));
    return ms_target_make(task, whole->data, ms_rows_from_index(index, positions.count),
                          &training->plan->learner.transform, arena, part);
}

ms_status ms_training_row_nll(ms_task *task, const ms_training *training,
                              const ms_path_fit *solutions, ms_rows rows, ms_matrix nll)
{
    MS_SCRATCH(scratch);
    const ms_target *whole = training->problem.regression->original;
    const ms_transform *transform = &training->plan->learner.transform;
    const bool estimates_variance = ms_data_estimates_variance(whole->data);
    ms_target trained = *whole, held_out;
    ms_matrix fitted;
    MS_TRY(target_part(task, training, rows, &scratch, &held_out));
    if (estimates_variance) {
        MS_TRY(target_part(task, training, training->problem.rows, &scratch, &trained));
        MS_TRY(ms_matrix_new(task, &scratch, trained.rows.count, 1, &fitted));
    }
    MS_TRY(transform->kind == MS_TRANSFORM_PLAIN
               ? ms_training_predict(task, training, solutions, rows, nll)
               : find_means(task, training, solutions, rows, nll));
    for (size_t k = 0; k < nll.columns; k++) {
        double deviance = NAN, *column = ms_matrix_column(nll, k);
        if (estimates_variance) {
            MS_TRY(find_means(task, training, solutions + k, training->problem.rows, fitted));
            deviance = ms_deviance_of_means(&whole->data->likelihood, fitted.rows, trained.y,
                                            trained.weights, fitted.values, NULL);
        }
        MS_TRY(ms_target_row_nll(task, &held_out, transform,
                                 ms_target_dispersion(&trained, deviance), column, column));
    }
    return MODSEL_OK;
}

ms_status ms_training_predict(ms_task *task, const ms_training *training,
                              const ms_path_fit *solutions, ms_rows rows, ms_matrix predictions)
{
    if (solutions->classes)
        return predict_classes(task, training, solutions, rows, predictions);
    MS_SCRATCH(scratch);
    double *smearings;
    MS_ALLOC(task, &scratch, smearings, predictions.columns);
    MS_TRY(ms_training_smearing(task, training, solutions, predictions.columns, smearings));
    MS_TRY(find_means(task, training, solutions, rows, predictions));
    for (size_t k = 0; k < predictions.columns; k++)
        ms_transform_invert(&training->plan->learner.transform, smearings[k], rows.count,
                            ms_matrix_column(predictions, k));
    return MODSEL_OK;
}
