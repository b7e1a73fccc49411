/* Solves the paths that need the rows: wide least squares and every other likelihood. Reading the
 * design dominates the time, so the folds advance in lockstep and share each pass. */
#include "base/parallel.h"

#include "fit/penalised/screening.h"

#include <string.h>

enum { BLOCK_ROWS = 256, MIN_BLOCK_COLUMNS = 18, BLOCK_CELLS = 1 << 15 };

typedef struct block_sums {
    double deviance;
    double pearson;
    double curvature;
} block_sums;

typedef struct path_state {
    ms_newton newton;
    /* Its linear predictor, in the design's own columns. */
    ms_design terms;
    double *multipliers;
    block_sums *sums;
} path_state;

typedef struct batch {
    const ms_regression *regression;
    size_t count;
    path_state *paths;
    size_t unfinished_count;
    path_state **unfinished;
    size_t row_blocks;
    size_t block_columns;
    ms_matrix residuals; /* minus the loss's slope at each row, for each unfinished path */
    ms_matrix products;  /* of the design's columns with those */
    ms_screening screening;
    ms_newton **newtons; /* of the unfinished paths */
    bool is_screened;    /* in this round, so that the scores are set without `products` */
} batch;

static void free_batch(batch *all)
{
    for (size_t i = 0; i < all->count; i++)
        ms_arena_free(&all->paths[i].newton.set.storage);
}

static void list_terms(path_state *path)
{
    const ms_problem *problem = path->newton.problem;
    size_t intercept = problem->regression->count;
    double constant = path->newton.values[intercept];
    size_t count = 0;
    for (size_t position = 0; position < path->newton.set.quadratic.size; position++) {
        size_t j = path->newton.set.columns[position];
        if (path->newton.values[j] == 0 || j == intercept)
            continue;
        ms_design_share(&path->terms, count, &problem->regression->design, j);
        path->multipliers[count] = path->newton.values[j] / problem->scales[j];
        constant -= path->multipliers[count++] * problem->centres[j];
    }
    ms_design_share(&path->terms, count, &problem->regression->design, intercept);
    path->multipliers[count] = constant;
    path->terms.column_count = count + 1;
}

static block_sums evaluate_rows(const path_state *path, size_t first, size_t count,
                                double *residuals)
{
    const ms_regression *regression = path->newton.problem->regression;
    const double *row_weights = path->newton.row_weights + first;
    const double *y = regression->target.y + first;
    double *curvatures = path->newton.curvatures + first;
    double eta[BLOCK_ROWS] = {0};
    if (regression->target.offset)
        memcpy(eta, regression->target.offset + first, count * sizeof *eta);
    ms_design_apply_rows(&path->terms, path->multipliers, first, count, eta);
    block_sums sums = {0};
    ms_working_terms_at(&regression->likelihood, count, y, row_weights, eta,
                        &(ms_working_terms){curvatures, residuals, .majorises = true},
                        &sums.deviance);
    sums.deviance *= regression->dispersion;
    for (size_t i = 0; i < count; i++) {
        curvatures[i] *= regression->dispersion;
        double score = curvatures[i] * residuals[i];
        sums.pearson += score * residuals[i];
        sums.curvature += curvatures[i];
        residuals[i] = score;
    }
    return sums;
}

static ms_status evaluate_block(const ms_worker *worker, size_t block, void *state)
{
    (void)worker;
    const batch *all = state;
    ms_rows rows = ms_rows_block(ms_rows_all(all->regression->design.row_count), block * BLOCK_ROWS,
                                 BLOCK_ROWS);
    for (size_t k = 0; k < all->unfinished_count; k++)
        all->unfinished[k]->sums[block] =
            evaluate_rows(all->unfinished[k], rows.first, rows.count,
                          ms_matrix_column(all->residuals, k) + rows.first);
    return MODSEL_OK;
}

static ms_status cross_block(const ms_worker *worker, size_t block, void *state)
{
    (void)worker;
    const batch *all = state;
    ms_rows some = ms_rows_block(ms_rows_all(all->products.rows), block * all->block_columns,
                                 all->block_columns);
    const ms_design columns = ms_design_columns(&all->regression->design, some.first, some.count);
    ms_design_apply_transposed(
        &columns, ms_matrix_part(all->residuals, 0, all->residuals.rows, 0, all->unfinished_count),
        ms_matrix_part(all->products, some.first, some.count, 0, all->unfinished_count));
    return MODSEL_OK;
}

static ms_status advance_path(const ms_worker *worker, size_t k, void *state)
{
    const batch *all = state;
    path_state *path = all->unfinished[k];
    if (!all->is_screened)
        ms_problem_scores(path->newton.problem, ms_matrix_column(all->products, k),
                          path->newton.scores);
    ms_iterate *at = &path->newton.at;
    at->loss = at->pearson = at->curvature = 0;
    for (size_t block = 0; block < all->row_blocks; block++) {
        at->loss += path->sums[block].deviance / 2;
        at->pearson += path->sums[block].pearson;
        at->curvature += path->sums[block].curvature;
    }
    MS_TRY(ms_newton_advance(worker->task, &path->newton, worker->arena));
    list_terms(path);
    return MODSEL_OK;
}

static ms_status run_rounds(ms_task *task, batch *all, ms_arena *arena)
{
    size_t column_blocks = (all->products.rows + all->block_columns - 1) / all->block_columns;
    const ms_loop rows = {.count = all->row_blocks, .body = evaluate_block, .state = all};
    const ms_loop columns = {.count = column_blocks, .body = cross_block, .state = all};
    ms_loop paths = {.body = advance_path, .state = all, .arena = arena};
    for (;;) {
        all->unfinished_count = 0;
        for (size_t i = 0; i < all->count; i++)
            if (!ms_newton_is_done(&all->paths[i].newton))
                all->unfinished[all->unfinished_count++] = &all->paths[i];
        if (all->unfinished_count == 0)
            return MODSEL_OK;
        paths.count = all->unfinished_count;
        MS_TRY(ms_parallel_for(task, &rows));
        for (size_t k = 0; k < paths.count; k++)
            all->newtons[k] = &all->unfinished[k]->newton;
        MS_TRY(ms_screening_set_scores(
            task, &all->screening, paths.count, all->newtons,
            ms_matrix_part(all->residuals, 0, all->residuals.rows, 0, paths.count),
            &all->is_screened));
        if (!all->is_screened)
            MS_TRY(ms_parallel_for(task, &columns));
        MS_TRY(ms_parallel_for(task, &paths));
    }
}

ms_status ms_rows_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                             const ms_problem *const *problems, ms_arena *arena,
                             ms_path_fit *const *solutions, ms_path_start *start)
{
    MS_SCRATCH(scratch);
    const ms_regression *regression = problems[0]->regression;
    batch all __attribute__((cleanup(free_batch))) = {
        .regression = regression,
        .row_blocks = (regression->design.row_count + BLOCK_ROWS - 1) / BLOCK_ROWS,
        .block_columns = MIN_BLOCK_COLUMNS *
                         (1 + BLOCK_CELLS / MIN_BLOCK_COLUMNS / regression->design.row_count)};
    MS_ALLOC(task, &scratch, all.paths, count);
    MS_ALLOC(task, &scratch, all.unfinished, count);
    MS_ALLOC(task, &scratch, all.newtons, count);
    all.count = count;
    if (!start)
        MS_TRY(ms_screening_new(task, penalty, grid, count, problems, &scratch, &all.screening));
    MS_TRY(ms_matrix_new(task, &scratch, regression->design.row_count, count, &all.residuals));
    MS_TRY(ms_matrix_new(task, &scratch, regression->count + 1, count, &all.products));
    for (size_t i = 0; i < count; i++) {
        path_state *path = &all.paths[i];
        MS_TRY(ms_newton_init(task, problems[i], penalty, grid, solutions[i], &scratch,
                              &path->newton));
        MS_TRY(ms_design_reserve(task, regression->design.row_count, regression->count + 1,
                                 &scratch, &path->terms));
        MS_ALLOC(task, &scratch, path->multipliers, regression->count + 1);
        MS_ALLOC(task, &scratch, path->sums, all.row_blocks);
        list_terms(path);
    }
    MS_TRY(run_rounds(task, &all, arena));
    const ms_newton *first = &all.paths[0].newton;
    if (start && first->at.curvature > 0) {
        memcpy(start->scores, first->scores, regression->count * sizeof *start->scores);
        start->curvature = first->at.curvature;
    }
    return MODSEL_OK;
}
