#include "fit/nonlinear/objective.h"

#include "base/parallel.h"
#include "numeric/matrix.h"

#include <float.h>
#include <math.h>

/* The relative error of a formula whose terms do not cancel. */
#define USUAL_ROUNDING (1e3 * DBL_EPSILON)
#define MIN_SAFE_SQUARE 1e-200 /* outside this range, terms of a sum of squares may be lost */
#define MAX_SAFE_SQUARE 1e200
#define MIN_INVERTIBLE 1e-305 /* the reciprocal of less may overflow */

enum {
    MIN_CHUNK_ROWS = 16384, /* fewer do not repay a thread */
    MAX_CHUNKS = 64,
    MAX_PARTIAL_DOUBLES = 1 << 22, /* limits the memory for the chunks' results */
    WORK_BETWEEN_POLLS = 1 << 19,  /* Jacobian entries between checks for cancelled tasks */
    CHECKED_BLOCKS = 3,            /* the first, middle and last are checked for cancellation */
    PADDING = 16 /* doubles between two threads' results, to avoid false sharing */
};

typedef struct ms_sweeper {
    ms_evaluator *evaluator;
    const double *values; /* of the block last evaluated */
    ms_residuals residuals;
    double **columns;
} ms_sweeper;

/* One pass over the rows. */
typedef struct sweep {
    ms_objective *objective;
    const double *parameters;
    const ms_linearisation *model; /* NULL for the deviance alone */
    bool finds_maxima;             /* finds each column's largest entry, and reduces nothing */
    const double *factors;         /* scale the columns against overflow; may be NULL */
    size_t size;                   /* of the result, after the deviance */
} sweep;

/* NaN propagates. Infinite derivatives, as of sqrt(x - c) at x = c, are ignored. */
static double larger(double max, double x)
{
    return isnan(x) || (x > max && x < INFINITY) ? x : max;
}

/* Adds one block of the Jacobian to the Gram matrix, R factor or column maxima in `result`. */
static void reduce_block(const sweep *job, ms_sweeper *s, size_t padded, double *result)
{
    const ms_objective *o = job->objective;
    ms_indices chosen = job->model->parameters;
    double *jacobian = job->model->marked_only
                           ? ms_evaluator_backward_marked(s->evaluator, s->residuals.scales)
                           : ms_evaluator_backward(s->evaluator, s->residuals.scales);
    for (size_t j = 0; j < chosen.count; j++) {
        double *column = s->columns[j] = jacobian + chosen.items[j] * o->block_rows;
        for (size_t i = 0; job->finds_maxima && i < padded; i++)
            result[j] = larger(result[j], fabs(column[i]));
        for (size_t i = 0; job->factors && i < padded; i++)
            column[i] =
                job->factors[j] > 0 && isfinite(column[i]) ? column[i] * job->factors[j] : 0;
    }
    s->columns[chosen.count] = s->residuals.values;
    if (job->finds_maxima)
        return;
    if (job->model->reduction == MS_NORMAL_EQUATIONS)
        o->kernels->gram(padded, chosen.count + 1, (const double *const *)s->columns, result);
    else
        o->kernels->qr_update(padded, chosen.count + 1, s->columns, result);
}

/* If all rows fit in one block, its values persist, so only what has changed is evaluated. */
static void refresh_single_block(ms_objective *o, ms_sweeper *s, const double *parameters)
{
    bool any = !s->values, unmarked = any || !o->marked;
    for (size_t j = 0; j < o->parameter_count; j++) {
        bool changed = parameters[j] != o->last[j];
        any |= changed;
        unmarked = unmarked || (changed && !o->marked[j]);
        o->last[j] = parameters[j];
    }
    if (!any)
        return;
    ms_evaluator_set(s->evaluator, parameters);
    s->values = unmarked ? ms_evaluator_forward(s->evaluator, 0)
                         : ms_evaluator_forward_marked(s->evaluator);
}

static double sweep_rows(const sweep *job, ms_sweeper *s, size_t first, size_t last, double *result)
{
    ms_objective *o = job->objective;
    bool single = o->target->rows.count <= o->block_rows;
    if (single)
        refresh_single_block(o, s, job->parameters);
    else
        ms_evaluator_set(s->evaluator, job->parameters);
    for (size_t i = 0; i < job->size; i++)
        result[i] = 0;
    ms_residual_kind wanted = !job->model                 ? MS_DEVIANCE_ONLY
                              : job->model->from_response ? MS_STARTING_RESIDUALS
                                                          : MS_WORKING_RESIDUALS;
    double deviance = 0;
    for (; first < last && deviance < INFINITY; first += o->block_rows) {
        size_t count = ms_min_size(last - first, o->block_rows);
        size_t padded = (count + o->kernels->width - 1) & ~(o->kernels->width - 1);
        if (!single)
            s->values = ms_evaluator_forward(s->evaluator, first);
        deviance += ms_residuals_find(&s->residuals, wanted, first, count, s->values);
        if (job->model && deviance < INFINITY)
            reduce_block(job, s, padded, result);
    }
    return deviance;
}

static ms_status sweep_chunk(const ms_worker *worker, size_t chunk, void *state)
{
    const sweep *job = state;
    const ms_objective *o = job->objective;
    size_t first = chunk * o->chunk_rows;
    size_t last = chunk + 1 < o->chunk_count ? first + o->chunk_rows : o->target->rows.count;
    double *partial = o->partials + chunk * (job->size + 1 + PADDING);
    partial[0] = sweep_rows(job, o->sweepers[worker->index], first, last, partial + 1);
    return MODSEL_OK;
}

/* Merges two R factors, one vector's worth of rows at a time. */
static void merge_triangles(const ms_objective *o, size_t size, const double *other, double *result)
{
    double **columns = o->sweepers[0]->columns;
    for (size_t first = 0; first < size; first += MS_LANES) {
        for (size_t j = 0; j < size; j++) {
            columns[j] = o->factors + size + j * MS_LANES;
            for (size_t i = 0; i < MS_LANES; i++)
                columns[j][i] = first + i <= j ? other[j * size + first + i] : 0;
        }
        o->kernels->qr_update(MS_LANES, size, columns, result);
    }
}

static double sweep_chunks(sweep *job, double *result)
{
    ms_objective *o = job->objective;
    o->status = ms_parallel_for(
        o->task, &(ms_loop){.count = o->chunk_count, .body = sweep_chunk, .state = job});
    double deviance = 0;
    for (size_t i = 0; i < job->size; i++)
        result[i] = 0;
    for (size_t chunk = 0; chunk < o->chunk_count; chunk++) {
        const double *partial = o->partials + chunk * (job->size + 1 + PADDING);
        deviance += *partial++;
        if (job->model && !job->finds_maxima && job->model->reduction == MS_QR)
            merge_triangles(o, job->model->parameters.count + 1, partial, result);
        else
            for (size_t i = 0; i < job->size; i++)
                result[i] =
                    job->finds_maxima ? larger(result[i], partial[i]) : result[i] + partial[i];
    }
    return deviance;
}

static double run(sweep *job, double *result)
{
    ms_objective *o = job->objective;
    size_t rows = o->target->rows.count;
    o->rows_swept += rows;
    if (o->status == MODSEL_OK && o->rows_swept >= o->next_poll) {
        o->next_poll = o->rows_swept + WORK_BETWEEN_POLLS / (1 + o->parameter_count);
        o->status = ms_task_poll(o->task);
    }
    if (o->status != MODSEL_OK)
        return INFINITY;
    double deviance = o->chunk_count > 1 ? sweep_chunks(job, result)
                                         : sweep_rows(job, o->sweepers[0], 0, rows, result);
    if (o->status != MODSEL_OK || !(deviance < INFINITY))
        return INFINITY;
    return deviance > 0 ? deviance : 0;
}

double ms_objective_deviance(ms_objective *objective, const double *parameters)
{
    return run(&(sweep){.objective = objective, .parameters = parameters}, NULL);
}

/* Finds the columns' norms, and returns false if their squares may have overflowed or
 * underflowed. */
static bool find_norms(const ms_objective *o, ms_linearisation *model)
{
    size_t size = model->parameters.count + 1;
    bool in_range = true;
    for (size_t j = 0; j + 1 < size; j++) {
        const double *column = model->reduced + j * size;
        double squares = model->reduction == MS_NORMAL_EQUATIONS ? column[j] : 0;
        for (size_t i = 0; model->reduction == MS_QR && i <= j; i++)
            squares += column[i] * column[i];
        in_range &= squares > MIN_SAFE_SQUARE && squares < MAX_SAFE_SQUARE;
        model->norms[j] = sqrt(squares);
    }
    return in_range || o->status != MODSEL_OK;
}

static void scale_columns(ms_linearisation *model, double *restrict inverses)
{
    size_t size = model->parameters.count + 1;
    double *restrict reduced = model->reduced;
    for (size_t j = 0; j < size; j++)
        inverses[j] = j + 1 == size ? 1 : model->norms[j] > 0 ? 1 / model->norms[j] : 0;
    for (size_t j = 0; model->reduction == MS_QR && j < size; j++)
        for (size_t i = 0; i <= j; i++)
            reduced[j * size + i] *= inverses[j];
    for (size_t j = 0; model->reduction == MS_NORMAL_EQUATIONS && j < size; j++) {
        double inverse = inverses[j];
        for (size_t i = 0; i <= j; i++)
            reduced[i * size + j] = reduced[j * size + i] *= inverse * inverses[i];
    }
}

void ms_objective_linearise(ms_objective *objective, const double *parameters,
                            ms_linearisation *model)
{
    size_t count = model->parameters.count;
    double *factors = objective->factors;
    sweep job = {objective, parameters, model, .size = (count + 1) * (count + 1)};
    model->deviance = run(&job, model->reduced);
    if (model->deviance == INFINITY)
        return;
    if (!find_norms(objective, model)) {
        /* The columns are rescaled first, since that of a in a*exp(b*year) may be near 1e200. */
        run(&(sweep){objective, parameters, model, .finds_maxima = true, .size = count}, factors);
        for (size_t j = 0; j < count; j++)
            factors[j] = factors[j] < MIN_INVERTIBLE ? 0 : 1 / factors[j];
        job.factors = factors;
        model->deviance = run(&job, model->reduced);
        find_norms(objective, model);
    }
    scale_columns(model, factors + count + 1);
    for (size_t j = 0; job.factors && j < count; j++)
        model->norms[j] = factors[j] == 0 ? 0 : model->norms[j] / factors[j];
}

double ms_objective_rounding(const ms_objective *objective, double deviance)
{
    double error = 2 * DBL_EPSILON * sqrt(objective->magnitude);
    if (!objective->target->data->likelihood.family->is_quadratic)
        return 4 * DBL_EPSILON * (deviance + objective->magnitude);
    return 4 * DBL_EPSILON * deviance + error * (2 * sqrt(deviance) + error);
}

double ms_objective_cancellation(ms_objective *objective, const double *parameters, double deviance)
{
    ms_sweeper *s = objective->sweepers[0];
    size_t rows = objective->target->rows.count,
           blocks = (rows + objective->block_rows - 1) / objective->block_rows;
    size_t checks = ms_min_size(blocks, CHECKED_BLOCKS);
    double squares = 0;
    for (size_t check = 0; check < checks; check++) {
        size_t first = check ? check * (blocks - 1) / (checks - 1) * objective->block_rows : 0;
        size_t count = ms_min_size(rows - first, objective->block_rows);
        if (blocks == 1) {
            refresh_single_block(objective, s, parameters);
        } else {
            ms_evaluator_set(s->evaluator, parameters);
            s->values = ms_evaluator_forward(s->evaluator, first);
        }
        ms_residuals_find(&s->residuals, MS_WORKING_RESIDUALS, first, count, s->values);
        squares += ms_evaluator_rounding_bound(s->evaluator, s->residuals.scales) / (double)checks;
    }
    if (!(squares * (double)rows > USUAL_ROUNDING * USUAL_ROUNDING * objective->magnitude))
        return 0;
    return 2 * sqrt(squares * deviance) + squares * (double)rows;
}

static ms_status make_sweeper(ms_objective *o, const ms_tape *tape, ms_arena *arena,
                              ms_sweeper **made)
{
    MS_ALLOC(o->task, arena, *made, 1);
    ms_sweeper *s = *made;
    MS_TRY(ms_evaluator_new(o->task, tape, o->target->data->table, o->target->rows, arena,
                            &s->evaluator));
    o->block_rows = ms_evaluator_block_rows(s->evaluator);
    MS_ALLOC(o->task, arena, s->columns, o->parameter_count + 1);
    return ms_residuals_init(&s->residuals, o->task, o->kernels, o->target, o->block_rows, arena);
}

ms_status ms_objective_init(ms_objective *objective, ms_task *task, const ms_tape *tape,
                            size_t parameter_count, const ms_target *target, ms_arena *arena)
{
    const ms_data *data = target->data;
    *objective = (ms_objective){.task = task,
                                .target = target,
                                .kernels = ms_tape_options_of(tape)->kernels,
                                .marked = ms_tape_options_of(tape)->marked,
                                .parameter_count = parameter_count,
                                .plain = ms_likelihood_is_quadratic(&target->data->likelihood),
                                .next_poll = WORK_BETWEEN_POLLS / (1 + parameter_count)};
    size_t rows = target->rows.count, size = parameter_count + 1;
    if (!data->likelihood.family->is_quadratic)
        objective->magnitude = ms_target_rounding(target);
    else if (!target->weights)
        objective->magnitude = ms_dot(rows, target->y, target->y);
    else
        for (size_t i = 0; i < rows; i++)
            objective->magnitude += ms_weight(target->weights, i) * (target->y[i] * target->y[i]);

    /* The chunks depend on the problem alone, so that sums do not depend on the threads. */
    size_t chunks = ms_min_size(rows / MIN_CHUNK_ROWS, MAX_CHUNKS);
    chunks = ms_min_size(chunks, MAX_PARTIAL_DOUBLES / (size * size));
    objective->chunk_count = chunks > 1 ? chunks : 1;
    size_t workers = ms_parallel_workers(task, objective->chunk_count);
    MS_ALLOC(task, arena, objective->sweepers, workers);
    for (size_t worker = 0; worker < workers; worker++) {
        MS_SCRATCH(thread_arena); /* A separate arena avoids false sharing. */
        MS_TRY(make_sweeper(objective, tape, workers > 1 ? &thread_arena : arena,
                            &objective->sweepers[worker]));
        ms_arena_adopt(arena, &thread_arena);
    }
    objective->chunk_rows =
        rows / objective->chunk_count / objective->block_rows * objective->block_rows;
    if (objective->chunk_count > 1)
        MS_ALLOC(task, arena, objective->partials,
                 objective->chunk_count * (size * size + 1 + PADDING));
    MS_ALLOC(task, arena, objective->factors, size * (1 + MS_LANES));
    MS_ALLOC(task, arena, objective->last, parameter_count);
    return MODSEL_OK;
}
