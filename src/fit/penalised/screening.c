#include "fit/penalised/screening.h"

#include "base/parallel.h"

#include <math.h>
#include <string.h>

enum {
    /* The working set may grow to the number of rows, and its scores are always computed. */
    MIN_COLUMNS_PER_ROW = 4,
    MIN_LAMBDAS = 10, /* the copy costs as much as a few passes over the design */
    BLOCK_COLUMNS = 768
};

typedef struct copy_job {
    ms_screening *screening;
    size_t count;
    const ms_problem *const *problems;
} copy_job;

static size_t count_blocks(const ms_regression *regression)
{
    return (regression->count + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
}

static ms_status copy_block(const ms_worker *worker, size_t block, void *state)
{
    MS_SCRATCH(scratch);
    const copy_job *job = state;
    ms_screening *screening = job->screening;
    const ms_design *design = &screening->regression->design;
    const ms_rows some = ms_rows_block(ms_rows_all(screening->regression->count),
                                       block * BLOCK_COLUMNS, BLOCK_COLUMNS);
    double *values;
    MS_ALLOC(worker->task, &scratch, values, design->row_count);
    for (size_t j = some.first; j < some.first + some.count; j++) {
        const double centre = job->problems[0]->centres[j];
        ms_design_gather(design, j, ms_rows_all(design->row_count), centre, 1, values);
        ms_quantised_set(&screening->columns, j, values, 1);
        double bound = INFINITY, distance = 0;
        for (size_t k = 0; k < job->count; k++) {
            const ms_problem *problem = job->problems[k];
            if (problem->scales[j] > 0) {
                bound = fmin(bound, problem->factors[j] * problem->scales[j]);
                distance = fmax(distance, fabs(problem->centres[j] - centre));
            }
        }
        screening->min_bounds[j] = bound;
        screening->centre_distances[j] = distance;
    }
    return MODSEL_OK;
}

ms_status ms_screening_new(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                           const ms_problem *const *problems, ms_arena *arena,
                           ms_screening *screening)
{
    const ms_regression *regression = problems[0]->regression;
    const size_t rows = regression->design.row_count, columns = regression->count;
    *screening = (ms_screening){0};
    if (!ms_likelihood_is_quadratic(&regression->likelihood) || !penalty.kind->is_convex ||
        !penalty.kind->selects || grid.count < MIN_LAMBDAS || rows > MS_MAX_QUANTISED_LENGTH ||
        columns < MIN_COLUMNS_PER_ROW * rows || ms_design_has_sparse(&regression->design))
        return MODSEL_OK;
    screening->regression = regression;
    MS_TRY(ms_quantised_new(task, rows, columns, arena, &screening->columns));
    MS_TRY(ms_quantised_new(task, rows, count, arena, &screening->residuals));
    MS_ALLOC(task, arena, screening->min_bounds, columns);
    MS_ALLOC(task, arena, screening->centre_distances, columns);
    MS_ALLOC(task, arena, screening->is_scored, columns + 1);
    MS_ALLOC(task, arena, screening->scored, columns + 1);
    copy_job job = {screening, count, problems};
    return ms_parallel_for(
        task, &(ms_loop){.count = count_blocks(regression), .body = copy_block, .state = &job});
}

typedef struct score_job {
    const ms_screening *screening;
    size_t count;
    ms_newton *const *paths;
    ms_matrix residuals;
    double *sums;   /* of each path's residuals */
    double max_sum; /* the largest of those in size, relative to its path's threshold */
} score_job;

static double score_of(const ms_problem *problem, size_t j, double product, double sum)
{
    return problem->scales[j] > 0 ? (product - problem->centres[j] * sum) / problem->scales[j] : 0;
}

static ms_status score_block(const ms_worker *worker, size_t block, void *state)
{
    MS_SCRATCH(scratch);
    const score_job *job = state;
    const ms_screening *screening = job->screening;
    const ms_design *design = &screening->regression->design;
    const ms_rows some = ms_rows_block(ms_rows_all(screening->regression->count),
                                       block * BLOCK_COLUMNS, BLOCK_COLUMNS);
    double bounds[BLOCK_COLUMNS];
    size_t kept[BLOCK_COLUMNS], kept_count = 0;
    ms_quantised_bound_products(&screening->columns, some.first, some.count, &screening->residuals,
                                job->count, bounds);
    for (size_t j = some.first; j < some.first + some.count; j++) {
        double bound = bounds[j - some.first] + screening->centre_distances[j] * job->max_sum;
        screening->is_scored[j] |= !(bound < screening->min_bounds[j]);
        kept[kept_count] = j;
        kept_count += screening->is_scored[j];
    }
    ms_design columns;
    ms_matrix products;
    MS_TRY(ms_design_reserve(worker->task, design->row_count, kept_count, &scratch, &columns));
    MS_TRY(ms_matrix_new(worker->task, &scratch, kept_count, job->count, &products));
    for (size_t c = 0; c < kept_count; c++)
        ms_design_share(&columns, c, design, kept[c]);
    if (kept_count > 0)
        ms_design_apply_transposed(&columns, job->residuals, products);
    for (size_t k = 0; k < job->count; k++) {
        ms_newton *path = job->paths[k];
        for (size_t c = 0; c < kept_count; c++)
            path->scores[kept[c]] =
                score_of(path->problem, kept[c], ms_matrix_column(products, k)[c], job->sums[k]);
    }
    return MODSEL_OK;
}

ms_status ms_screening_set_scores(ms_task *task, ms_screening *screening, size_t count,
                                  ms_newton *const *paths, ms_matrix residuals, bool *done)
{
    MS_SCRATCH(scratch);
    const ms_regression *regression = screening->regression;
    *done = regression != NULL;
    for (size_t k = 0; *done && k < count; k++)
        *done = ms_newton_min_relevant_score(paths[k]) > 0;
    for (size_t k = 0; !*done && k < count; k++)
        paths[k]->scored = ms_rows_all(paths[k]->at.count);
    if (!*done)
        return MODSEL_OK;
    const size_t intercept = regression->count;
    score_job job = {screening, count, paths, .residuals = residuals};
    MS_ALLOC(task, &scratch, job.sums, count);
    const ms_design ones = ms_design_columns(&regression->design, intercept, 1);
    ms_design_apply_transposed(&ones, residuals, (ms_matrix){job.sums, 1, count, 1});
    memset(screening->is_scored, 0, intercept * sizeof *screening->is_scored);
    for (size_t k = 0; k < count; k++) {
        ms_newton *path = paths[k];
        const double threshold = ms_newton_min_relevant_score(path);
        ms_quantised_set(&screening->residuals, k, ms_matrix_column(residuals, k), threshold);
        job.max_sum = fmax(job.max_sum, fabs(job.sums[k]) / threshold);
        for (size_t c = 0; c < path->scored.count; c++)
            path->scores[ms_rows_at(path->scored, c)] = 0;
        path->scores[intercept] = score_of(path->problem, intercept, job.sums[k], job.sums[k]);
        for (size_t position = 0; position < path->set.quadratic.size; position++)
            screening->is_scored[path->set.columns[position]] = true;
    }
    MS_TRY(ms_parallel_for(
        task, &(ms_loop){.count = count_blocks(regression), .body = score_block, .state = &job}));
    ms_rows scored = {.index = screening->scored};
    screening->is_scored[intercept] = true;
    for (uint32_t j = 0; j <= intercept; j++) {
        screening->scored[scored.count] = j;
        scored.count += screening->is_scored[j];
    }
    for (size_t k = 0; k < count; k++)
        paths[k]->scored = scored;
    return MODSEL_OK;
}
