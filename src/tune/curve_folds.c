/* Cross-validation along a grid. Each fold standardises by its own rows, and all share the grid. */
#include "base/parallel.h"
#include "fit/penalised/taylor_path.h"
#include "resample/assess.h"
#include "tune/curve.h"

#include <math.h>

enum {
    /* Folds are solved in batches that share each pass over the rows. That pays only with many
     * columns, and a batch may take as much memory as the design plus EXTRA_VALUES. */
    MAX_BATCH = 12,
    COLUMNS_PER_MEMBER = 8,
    VECTORS_PER_FIT = 8,
    EXTRA_VALUES = 1 << 21,
    /* The predictions of a long grid are made in parts, of this many or half the design's size. */
    MAX_PREDICTIONS = 1 << 23,
    MIN_LAMBDAS = 8,
    POSITIONS_AT_ONCE = 1024 /* whose predictions at every lambda stay in the L2 cache */
};

typedef struct fold_job {
    const ms_curve_scorer *scorer;
    ms_curve curve;
    size_t fold_count; /* of all the repeats */
    size_t batch_size;
    /* The folds fill either `errors` or `predictions`. */
    ms_fold_errors *errors; /* each lambda's folds in turn */
    ms_matrix predictions;  /* a column for each lambda, laid out like the split's `fold_of` */
    const char **reasons;   /* for each lambda, why it has no score */
    atomic_bool unconverged;
    bool is_narrow; /* and tall, so that a batch is predicted by blocks of rows */
} fold_job;

typedef struct fold_fit {
    size_t number;
    ms_training *training;
    ms_rows held_out;
    ms_path_fit *solutions;
} fold_fit;

typedef struct batch {
    fold_job *job;
    fold_fit folds[MAX_BATCH];
} batch;

static ms_status prepare_fold(const ms_worker *worker, size_t item, void *state)
{
    const fold_job *job = ((batch *)state)->job;
    fold_fit *fold = &((batch *)state)->folds[item];
    const ms_tuning_set *set = job->scorer->set;
    ms_lambdas grid = job->curve.grid;
    MS_ALLOC(worker->task, worker->arena, fold->solutions, grid.count);
    return ms_tuning_set_train(worker->task, set, fold->number / set->split->fold_count,
                               fold->number % set->split->fold_count, job->scorer->training->gamma,
                               grid.lambdas[grid.count - 1], worker->arena, &fold->training,
                               &fold->held_out);
}

/* Scores from the Gram matrices. `*done` counts the lambdas before the first where that fails. */
static ms_status errors_from_moments(ms_task *task, const fold_job *job, const fold_fit *fold,
                                     ms_arena *arena, size_t *done)
{
    const ms_tuning_set *set = job->scorer->set;
    size_t per_repeat = set->split->fold_count;
    const ms_moments *cell =
        ms_cells_at(set->cells, fold->number / per_repeat, (int32_t)(fold->number % per_repeat));
    double *work;
    MS_ALLOC(task, arena, work, set->regression->count + 1);
    for (*done = 0; *done < job->curve.grid.count; ++*done) {
        const ms_path_fit *solution = &fold->solutions[*done];
        double squares = ms_moments_squared_error(cell, solution->intercept, solution->count,
                                                  solution->columns, solution->values, work);
        if (isnan(squares))
            break;
        job->errors[*done * job->fold_count + fold->number] =
            (ms_fold_errors){cell->weight, squares};
    }
    return MODSEL_OK;
}

static ms_status errors_from_rows(ms_task *task, const fold_job *job, const fold_fit *fold,
                                  size_t first_lambda, ms_arena *arena)
{
    enum { BLOCK_ROWS = 4096 };
    const ms_regression *regression = fold->training->problem.regression;
    ms_matrix eta;
    MS_TRY(ms_matrix_new(task, arena, ms_rows_block(fold->held_out, 0, BLOCK_ROWS).count,
                         job->curve.grid.count - first_lambda, &eta));
    for (size_t first = 0; first < fold->held_out.count; first += BLOCK_ROWS) {
        ms_rows rows = ms_rows_block(fold->held_out, first, BLOCK_ROWS);
        eta.rows = rows.count;
        MS_TRY(ms_training_apply(task, fold->training, fold->solutions + first_lambda, rows, eta));
        for (size_t k = 0; k < eta.columns; k++) {
            ms_fold_errors *errors =
                &job->errors[(first_lambda + k) * job->fold_count + fold->number];
            for (size_t i = 0; i < rows.count; i++) {
                size_t row = ms_rows_at(rows, i);
                double error = regression->target.y[row] - ms_matrix_column(eta, k)[i];
                errors->weight += ms_weight(regression->target.weights, row);
                errors->squared_error += ms_weight(regression->target.weights, row) * error * error;
            }
        }
    }
    return MODSEL_OK;
}

static ms_status predict_rows(ms_task *task, const fold_job *job, const fold_fit *fold,
                              ms_rows rows, ms_matrix predictions)
{
    return job->scorer->metric->kind == MS_METRIC_LOGLOSS
               ? ms_training_row_nll(task, fold->training, fold->solutions, rows, predictions)
               : ms_training_predict(task, fold->training, fold->solutions, rows, predictions);
}

static ms_status predict_fold(ms_task *task, const fold_job *job, const fold_fit *fold,
                              ms_arena *arena)
{
    const ms_split *split = job->scorer->set->split;
    ms_matrix own;
    MS_TRY(ms_matrix_new(task, arena, fold->held_out.count, job->curve.grid.count, &own));
    MS_TRY(predict_rows(task, job, fold, fold->held_out, own));
    ms_tuning_set_scatter(job->scorer->set, fold->number / split->fold_count,
                          fold->number % split->fold_count, own, job->predictions);
    return MODSEL_OK;
}

/* Folds interleave, so filling in one at a time would read every cache line of the predictions once
 * for each. With few columns that outweighs the arithmetic, and all the folds fill a block in turn.
 */
typedef struct block_job {
    const batch *all;
    size_t fold_count;
    size_t (*earlier)[MAX_BATCH]; /* for each block and fold, its held-out rows before the block */
} block_job;

/* Lists where in a block the fold's predictions go, and returns their number. */
static size_t find_positions(const ms_split *split, const fold_fit *fold, size_t block,
                             size_t positions[POSITIONS_AT_ONCE])
{
    const ms_rows rows =
        ms_rows_block(ms_rows_all(split->rows.count), block * POSITIONS_AT_ONCE, POSITIONS_AT_ONCE);
    const size_t first = fold->number / split->fold_count * split->rows.count + rows.first;
    const int32_t index = (int32_t)(fold->number % split->fold_count);
    size_t count = 0;
    for (size_t position = first; position < first + rows.count; position++) {
        positions[count] = position;
        count += split->fold_of[position] == index;
    }
    return count;
}

static ms_status predict_block(const ms_worker *worker, size_t block, void *state)
{
    const block_job *blocks = state;
    const fold_job *job = blocks->all->job;
    for (size_t f = 0; f < blocks->fold_count; f++) {
        MS_SCRATCH(scratch);
        const fold_fit *fold = &blocks->all->folds[f];
        size_t positions[POSITIONS_AT_ONCE];
        const size_t count = find_positions(job->scorer->set->split, fold, block, positions);
        if (count == 0)
            continue;
        ms_matrix own;
        MS_TRY(ms_matrix_new(worker->task, &scratch, count, job->curve.grid.count, &own));
        MS_TRY(predict_rows(worker->task, job, fold,
                            ms_rows_slice(fold->held_out, blocks->earlier[block][f], count), own));
        for (size_t k = 0; k < own.columns; k++) {
            const double *values = ms_matrix_column(own, k);
            double *column = ms_matrix_column(job->predictions, k);
            for (size_t i = 0; i < count; i++)
                column[positions[i]] = values[i];
        }
    }
    return MODSEL_OK;
}

static ms_status predict_by_blocks(ms_task *task, const batch *all, size_t fold_count)
{
    MS_SCRATCH(scratch);
    const ms_split *split = all->job->scorer->set->split;
    const size_t count = (split->rows.count + POSITIONS_AT_ONCE - 1) / POSITIONS_AT_ONCE;
    block_job blocks = {all, fold_count, NULL};
    size_t positions[POSITIONS_AT_ONCE];
    MS_ALLOC(task, &scratch, blocks.earlier, count);
    for (size_t block = 1; block < count; block++)
        for (size_t f = 0; f < fold_count; f++)
            blocks.earlier[block][f] = blocks.earlier[block - 1][f] +
                                       find_positions(split, &all->folds[f], block - 1, positions);
    const ms_loop loop = {.count = count, .body = predict_block, .state = &blocks};
    return ms_parallel_for(task, &loop);
}

static ms_status test_fold(const ms_worker *worker, size_t item, void *state)
{
    MS_SCRATCH(scratch);
    ms_task *task = worker->task;
    fold_job *job = ((const batch *)state)->job;
    const fold_fit *fold = &((const batch *)state)->folds[item];
    const ms_tuning_set *set = job->scorer->set;
    size_t count = job->curve.grid.count;
    for (size_t k = 0; k < count; k++)
        if (!fold->solutions[k].converged && !isnan(fold->solutions[k].intercept))
            job->unconverged = true;
    if (!job->errors)
        return job->is_narrow ? MODSEL_OK : predict_fold(task, job, fold, &scratch);
    size_t done = 0;
    if (set->cells.items && fold->training->problem.regression == set->regression)
        MS_TRY(errors_from_moments(task, job, fold, &scratch, &done));
    return done < count ? errors_from_rows(task, job, fold, done, &scratch) : MODSEL_OK;
}

static ms_status keep_solutions(ms_task *task, size_t count, size_t class_count, ms_arena *arena,
                                ms_path_fit *solutions)
{
    for (ms_path_fit *solution = solutions; solution < solutions + count; solution++) {
        if (solution->classes) {
            MS_NEED(task, solution->classes = ms_arena_copy(arena, solution->classes, class_count,
                                                            sizeof *solution));
            MS_TRY(keep_solutions(task, class_count, 0, arena, solution->classes));
            continue;
        }
        MS_NEED(task, solution->values = ms_arena_copy(arena, solution->values, solution->count,
                                                       sizeof *solution->values));
        if (solution->columns)
            MS_NEED(task,
                    solution->columns = ms_arena_copy(arena, solution->columns, solution->count,
                                                      sizeof *solution->columns));
    }
    return MODSEL_OK;
}

/* The first fit is of all the rows, if the curve keeps solutions; the rest are of the folds. */
static ms_status run_batch(const ms_worker *worker, size_t item, void *state)
{
    MS_SCRATCH(scratch);
    fold_job *job = state;
    ms_task *task = worker->task;
    const ms_tuning_set *set = job->scorer->set;
    size_t first_fold = job->curve.solutions != NULL;
    ms_rows members = ms_rows_block(ms_rows_all(first_fold + job->fold_count),
                                    item * job->batch_size, job->batch_size);
    bool has_whole = members.first < first_fold;
    batch own = {.job = job};
    ms_loop folds = {
        .count = members.count - has_whole, .body = prepare_fold, .state = &own, .arena = &scratch};
    for (size_t i = 0; i < folds.count; i++)
        own.folds[i].number = members.first + has_whole + i - first_fold;
    MS_TRY(ms_parallel_for(task, &folds));

    const ms_training *trainings[MAX_BATCH] = {job->scorer->training};
    ms_path_fit *solutions[MAX_BATCH] = {job->curve.solutions};
    ms_solve_job together = {job->curve.grid, has_whole, trainings, solutions, has_whole, true};
    for (size_t i = 0; i < folds.count; i++) {
        trainings[together.count] = own.folds[i].training;
        solutions[together.count] = own.folds[i].solutions;
        const ms_solve_job alone = {
            job->curve.grid, 1,   trainings + together.count, solutions + together.count,
            false,           true};
        if (own.folds[i].training->problem.regression == set->regression)
            together.count++;
        else
            MS_TRY(set->plan->solver->solve(task, &alone, &scratch));
    }
    if (together.count > 0)
        MS_TRY(set->plan->solver->solve(task, &together, &scratch));
    folds.body = test_fold;
    MS_TRY(ms_parallel_for(task, &folds));
    if (job->is_narrow)
        MS_TRY(predict_by_blocks(task, &own, folds.count));
    return has_whole ? keep_solutions(task, job->curve.grid.count, set->regression->class_count,
                                      worker->arena, job->curve.solutions)
                     : MODSEL_OK;
}

static size_t batch_size(const ms_curve_scorer *scorer, ms_lambdas grid, size_t members)
{
    const ms_problem *problem = &scorer->training->problem;
    const ms_tuned_solver *solver = scorer->set->plan->solver;
    bool in_row_space =
        solver == &ms_tuned_solver_ridge_path && problem->kept >= problem->rows.count;
    if (problem->moments || solver->is_smoother || in_row_space ||
        problem->regression->class_count > 0 ||
        ms_path_is_sparse(problem->regression, &scorer->set->plan->penalty))
        return 1;
    if (ms_taylor_path_suits(problem->regression, &scorer->set->plan->penalty, grid)) {
        size_t fewest = (members + MAX_BATCH - 1) / MAX_BATCH;
        return (members + fewest - 1) / fewest;
    }
    /* Each fit stores a Hessian and its factor, for a working set of up to 1.5 n columns. */
    size_t rows = problem->regression->design.row_count;
    size_t columns = problem->regression->count;
    size_t working = columns < rows + rows / 2 ? columns : rows + rows / 2;
    size_t each = 3 * working * working / 2 + VECTORS_PER_FIT * (rows + columns);
    size_t size = 1 + (rows * columns + EXTRA_VALUES) / each;
    size = size < MAX_BATCH ? size : MAX_BATCH;
    size = size <= columns / COLUMNS_PER_MEMBER ? size : 1 + columns / COLUMNS_PER_MEMBER;
    size_t batches = (members + size - 1) / size;
    /* A single batch is parallelised internally. An even number balances two threads. */
    batches += batches > 1 && batches % 2 == 1;
    return (members + batches - 1) / batches;
}

static ms_status assess_lambda(const ms_worker *worker, size_t k, void *state)
{
    MS_SCRATCH(units);
    const fold_job *job = state;
    ms_task *task = worker->task;
    const ms_curve_scorer *scorer = job->scorer;
    const ms_split *split = scorer->set->split;
    ms_assessment assessment;
    if (job->errors)
        MS_TRY(ms_assess_fold_errors(task, scorer->metric, scorer->aggregate, split->repeat_count,
                                     split->fold_count, job->errors + k * job->fold_count, &units,
                                     &assessment));
    else
        MS_TRY(ms_assess_split(task, scorer->metric, scorer->aggregate, scorer->set->request->data,
                               split, ms_matrix_column(job->predictions, k), &units, &assessment));
    job->curve.scores[k] = assessment.unavailable ? NAN : assessment.value;
    job->curve.errors[k] = assessment.unavailable ? NAN : assessment.se;
    if (assessment.unavailable)
        MS_NEED(task,
                job->reasons[k] = ms_arena_printf(worker->arena, "%s", assessment.unavailable));
    return MODSEL_OK;
}

static ms_status validate_part(ms_task *task, ms_curve_scorer *scorer, bool by_errors,
                               ms_curve curve, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const ms_split *split = scorer->set->split;
    fold_job job = {
        .scorer = scorer, .curve = curve, .fold_count = split->fold_count * split->repeat_count};
    if (by_errors)
        MS_ALLOC(task, &scratch, job.errors, curve.grid.count * job.fold_count);
    else
        MS_TRY(ms_matrix_new(task, &scratch, split->rows.count * split->repeat_count,
                             curve.grid.count, &job.predictions));
    size_t members = job.fold_count + (curve.solutions != NULL);
    job.is_narrow =
        ms_taylor_path_suits(scorer->set->regression, &scorer->set->plan->penalty, curve.grid);
    job.batch_size = batch_size(scorer, curve.grid, members);
    MS_TRY(
        ms_parallel_for(task, &(ms_loop){.count = (members + job.batch_size - 1) / job.batch_size,
                                         .body = run_batch,
                                         .state = &job,
                                         .arena = arena}));
    scorer->unconverged |= job.unconverged;
    MS_ALLOC(task, &scratch, job.reasons, curve.grid.count);
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = curve.grid.count,
                                            .body = assess_lambda,
                                            .state = &job,
                                            .arena = arena}));
    for (size_t k = 0; k < curve.grid.count && !scorer->unavailable; k++)
        scorer->unavailable = job.reasons[k];
    return MODSEL_OK;
}

ms_status ms_curve_cross_validate(ms_task *task, ms_curve_scorer *scorer, bool transformed,
                                  ms_curve curve, ms_arena *arena)
{
    const ms_tuning_set *set = scorer->set;
    const ms_data *data = set->request->data;
    bool by_errors = ms_likelihood_is_quadratic(&set->regression->likelihood) &&
                     ms_metric_is_squared_error(scorer->metric, data) &&
                     (transformed || set->plan->learner.transform.kind == MS_TRANSFORM_PLAIN);
    size_t capacity = set->regression->design.row_count * set->regression->count / 2;
    capacity = capacity < MAX_PREDICTIONS ? MAX_PREDICTIONS : capacity;
    size_t at_once = by_errors
                         ? curve.grid.count
                         : MIN_LAMBDAS + capacity / set->indices.count / set->split->repeat_count;
    for (size_t first = 0; first < curve.grid.count; first += at_once) {
        size_t count = ms_min_size(curve.grid.count - first, at_once);
        MS_TRY(validate_part(task, scorer, by_errors, ms_curve_part(curve, first, count), arena));
    }
    return MODSEL_OK;
}
