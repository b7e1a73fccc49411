/* Follows a path on sparse columns by proximal Newton steps, for any likelihood. The steps read
 * only a working set. The other columns are read once it has converged, to check that they stay at
 * 0. */
#include "fit/penalised/sparse_quadratic.h"

#include <float.h>
#include <string.h>

enum { MAX_HALVINGS = 30 };

/* A relative increase in the objective below this is rounding error. */
static const double OBJECTIVE_ROUNDING = 1e-12;
/* The null loss scales the tolerances, so its re-estimate is at least this fraction of it. */
static const double MIN_NULL_LOSS_RATIO = 1e-4;
/* A Newton step is not solved for more exactly than this, which its own error would waste. */
static const double NEWTON_REDUCTION = 0.05;
/* The strong rule admits no column whose score is below this fraction of the threshold. */
static const double MIN_SCREENING_FRACTION = 0.8;

typedef struct path_state {
    const ms_sparse_columns *columns;
    const ms_regression *regression;
    ms_path_cursor cursor;
    /* For each column, and then the intercept, which is the predictor where the columns are 0. */
    double *values;
    double *anchor;    /* the start of a step */
    double *last;      /* the solution at the lambda before `cursor.previous` */
    double last_ratio; /* the logarithm of the ratio of those two lambdas */
    double *scores;    /* of the columns z */
    bool all_scored;   /* those outside the working set too */

    bool *contains;
    uint32_t *members;
    ms_sparse_quadratic quadratic; /* of the members */
    double *weighted;              /* the values of its columns */
    ms_iterate at;                 /* of the members, and then the intercept */

    /* For each training row. */
    const double *y;
    const double *offset;
    double *eta;
    double *curvatures;
    double *residuals; /* minus the loss's slope */
    double residual_sum;
} path_state;

static inline double score_of(const path_state *path, size_t j)
{
    return ms_sparse_dot(path->columns->items[j], path->residuals) -
           path->columns->means[j] * path->residual_sum;
}

/* Computes the loss and its derivatives at each row. */
static void evaluate(path_state *path)
{
    const ms_sparse_columns *columns = path->columns;
    const size_t rows = path->quadratic.rows;
    for (size_t i = 0; i < rows; i++)
        path->eta[i] = path->values[columns->count] + (path->offset ? path->offset[i] : 0);
    for (size_t k = 0; k < path->quadratic.size; k++)
        if (path->values[path->members[k]] != 0)
            ms_sparse_axpy(path->values[path->members[k]], columns->items[path->members[k]],
                           path->eta);
    double deviance = 0, pearson = 0, curvature = 0, sum = 0;
    ms_working_terms_at(&path->regression->likelihood, rows, path->y, columns->weights, path->eta,
                        &(ms_working_terms){path->curvatures, path->residuals, .majorises = true},
                        &deviance);
    const double dispersion = path->regression->dispersion;
    for (size_t i = 0; i < rows; i++) {
        const double weight = path->curvatures[i] * dispersion, score = weight * path->residuals[i];
        pearson += score * path->residuals[i];
        curvature += path->curvatures[i] = weight;
        sum += path->residuals[i] = score;
    }
    path->at.loss = deviance * dispersion / 2;
    path->at.pearson = pearson;
    path->at.curvature = curvature;
    path->residual_sum = path->regression->intercept ? sum : 0;
    path->all_scored = false;
}

static void score_members(path_state *path)
{
    for (size_t k = 0; k < path->quadratic.size; k++)
        path->scores[path->members[k]] = score_of(path, path->members[k]);
}

/* Returns whether one of them violates the optimality conditions. */
static bool score_others(path_state *path)
{
    const ms_sparse_columns *columns = path->columns;
    const double threshold = ms_penalty_threshold(&path->cursor.penalty, 1, 1);
    bool violates = false;
    for (size_t j = 0; j < columns->count; j++) {
        if (path->contains[j])
            continue;
        path->scores[j] = score_of(path, j);
        violates |= fabs(path->scores[j]) > threshold * columns->factors[j];
    }
    path->all_scored = true;
    return violates;
}

/* Makes the working set the non-zero columns, those whose score reaches `fraction` of the
 * threshold, and if `keeps`, its present members. */
static void choose_members(path_state *path, double fraction, bool keeps)
{
    const ms_sparse_columns *columns = path->columns;
    const double threshold =
        fmin(fraction * ms_penalty_threshold(&path->cursor.penalty, 1, 1), DBL_MAX);
    const double *values = path->values, *scores = path->scores, *factors = columns->factors;
    bool *contains = path->contains;
    uint32_t *members = path->members;
    size_t size = 0;
    for (size_t j = 0, count = columns->count; j < count; j++) {
        const bool is_member =
            (keeps & contains[j]) | (values[j] != 0) | (fabs(scores[j]) >= threshold * factors[j]);
        contains[j] = is_member;
        members[size] = (uint32_t)j;
        size += is_member;
    }
    path->quadratic.size = size;
}

/* Returns the relative duality gap of the working set. It is that of the whole problem if no other
 * column's score exceeds its threshold. */
static double gap_of_members(path_state *path)
{
    ms_sparse_quadratic *q = &path->quadratic;
    for (size_t k = 0; k < q->size; k++) {
        q->values[k] = path->values[path->members[k]];
        q->scores[k] = path->scores[path->members[k]];
        q->factors[k] = path->columns->factors[path->members[k]];
    }
    q->values[q->size] = path->values[path->columns->count];
    q->scores[q->size] = path->residual_sum;
    q->factors[q->size] = 0;
    path->at.count = q->size + 1;
    return ms_penalty_gap(&path->cursor.penalty, &path->at) / path->at.null_loss;
}

static double objective_of(const path_state *path)
{
    const ms_penalty *penalty = &path->cursor.penalty;
    double sizes = 0, squares = 0;
    for (size_t k = 0; k < path->quadratic.size; k++) {
        const double u = path->columns->factors[path->members[k]] * path->values[path->members[k]];
        sizes += fabs(u);
        squares += u * u;
    }
    const double sum = penalty->alpha * sizes + (1 - penalty->alpha) * squares / 2;
    return path->at.loss + (sum > 0 ? penalty->lambda * sum : 0);
}

static bool is_no_worse(const path_state *path, double objective)
{
    return objective_of(path) <=
               objective + OBJECTIVE_ROUNDING * (objective + path->at.null_loss) &&
           isfinite(path->at.curvature) && path->at.curvature > 0;
}

/* Sets up the quadratic approximation, with the intercept eliminated. */
static void approximate(path_state *path)
{
    ms_sparse_quadratic *q = &path->quadratic;
    double *roots = path->eta, *next = path->weighted;
    for (size_t i = 0; i < q->rows; i++)
        roots[i] = sqrt(path->curvatures[i]);
    const double norm = path->regression->intercept ? 1 / sqrt(path->at.curvature) : 0;
    for (size_t k = 0; k < q->size; k++) {
        const ms_sparse_vector x = path->columns->items[path->members[k]];
        double sum = 0, square = 0;
        for (size_t e = 0; e < x.count; e++) {
            const double root = roots[ms_sparse_index(x, e)], value = root * x.values[e];
            next[e] = value;
            sum += root * value;
            square += value * value;
        }
        q->columns[k] = (ms_sparse_vector){x.count, x.index, next};
        next += x.count;
        q->means[k] = sum * norm;
        q->diagonal[k] = square - q->means[k] * q->means[k];
        q->scores[k] +=
            (path->columns->means[path->members[k]] - q->means[k] * norm) * path->residual_sum;
    }
}

/* Takes a proximal Newton step from the iterate that gap_of_members() measured. */
static ms_status step(ms_task *task, path_state *path, double gap)
{
    ms_sparse_quadratic *q = &path->quadratic;
    ms_path_cursor *cursor = &path->cursor;
    const size_t intercept = path->columns->count;
    const double objective = objective_of(path), old_intercept = path->values[intercept];
    double reduction = ms_path_cursor_reduction(cursor, gap);
    if (!cursor->steps_are_exact && !cursor->was_within_tolerance)
        reduction = fmax(reduction, NEWTON_REDUCTION);
    approximate(path);
    memcpy(path->anchor, q->values, q->size * sizeof *path->anchor);
    MS_TRY(ms_sparse_quadratic_solve(task, q, &cursor->penalty, reduction,
                                     ms_iterate_rounding_bound(&path->at)));
    double shift = 0;
    for (size_t k = 0; k < q->size; k++)
        shift += q->means[k] * (q->values[k] - path->anchor[k]);
    const double change =
        path->residual_sum / path->at.curvature - shift / sqrt(path->at.curvature);
    for (int halvings = 0; halvings <= MAX_HALVINGS; halvings++) {
        const double length = halvings < MAX_HALVINGS ? ldexp(1, -halvings) : 0;
        for (size_t k = 0; k < q->size; k++)
            path->values[path->members[k]] =
                path->anchor[k] + length * (q->values[k] - path->anchor[k]);
        path->values[intercept] = old_intercept + length * change;
        evaluate(path);
        if (is_no_worse(path, objective))
            break;
    }
    score_members(path);
    cursor->iterations++;
    return MODSEL_OK;
}

/* Returns where a coefficient would go if it kept its last rate of change, stopping at 0. */
static double extrapolated(double value, double last, double length)
{
    const double next = value + length * (value - last);
    return next * value > 0 ? next : 0;
}

/* Screens by the sequential strong rule (Tibshirani et al. 2012), and starts the new lambda from a
 * linear extrapolation of the path in ln lambda if that is better than the last solution. */
static void start_lambda(path_state *path)
{
    const ms_path_cursor *cursor = &path->cursor;
    const size_t intercept = path->columns->count, bytes = (intercept + 1) * sizeof(double);
    const double ratio = cursor->previous / cursor->penalty.lambda;
    const double length = log(ratio) / path->last_ratio;
    choose_members(path, fmin(fmax(2 - ratio, MIN_SCREENING_FRACTION), 1), false);
    path->last_ratio = log(ratio);
    double *last = path->last, *solution = memcpy(path->anchor, path->values, bytes);
    path->last = solution;
    path->anchor = last;
    if (!(length > 0 && isfinite(length)))
        return;
    const double objective = objective_of(path), bounded = fmin(length, 1);
    double shift = bounded * (solution[intercept] - last[intercept]);
    for (size_t k = 0; k < path->quadratic.size; k++) {
        const size_t j = path->members[k];
        path->values[j] = extrapolated(solution[j], last[j], bounded);
    }
    path->values[intercept] += shift;
    evaluate(path);
    if (!is_no_worse(path, objective)) {
        memcpy(path->values, solution, bytes);
        evaluate(path);
    }
    score_members(path);
}

static ms_status allocate(ms_task *task, ms_arena *arena, path_state *path)
{
    const ms_sparse_columns *columns = path->columns;
    const ms_rows rows = columns->problem->rows;
    const ms_target *target = &path->regression->target;
    size_t total = 0;
    double *buffer;
    for (size_t j = 0; j < columns->count; j++)
        total += columns->items[j].count;
    MS_TRY(ms_sparse_quadratic_new(task, columns->count, rows.count, arena, &path->quadratic));
    MS_ALLOC(task, arena, path->weighted, total);
    MS_ALLOC(task, arena, path->values, columns->count + 1);
    MS_ALLOC(task, arena, path->anchor, columns->count + 1);
    MS_ALLOC(task, arena, path->last, columns->count + 1);
    MS_ALLOC(task, arena, path->scores, columns->count);
    MS_ALLOC(task, arena, path->contains, columns->count);
    MS_ALLOC(task, arena, path->members, columns->count);
    MS_ALLOC(task, arena, path->eta, rows.count);
    MS_ALLOC(task, arena, path->curvatures, rows.count);
    MS_ALLOC(task, arena, path->residuals, rows.count);
    MS_ALLOC(task, arena, buffer, 2 * rows.count);
    path->y = ms_rows_gather(rows, target->y, buffer);
    path->offset =
        target->offset ? ms_rows_gather(rows, target->offset, buffer + rows.count) : NULL;
    path->at = (ms_iterate){.values = path->quadratic.values,
                            .factors = path->quadratic.factors,
                            .scores = path->quadratic.scores};
    return MODSEL_OK;
}

/* Evaluates the model of the mean alone. Returns false if the link cannot give that mean. */
static bool start_at_the_mean(path_state *path)
{
    const ms_sparse_columns *columns = path->columns;
    ms_iterate *at = &path->at;
    if (path->regression->intercept)
        path->values[columns->count] =
            path->regression->likelihood.link->apply(columns->problem->y_centre) -
            (path->offset ? ms_dot(path->quadratic.rows, columns->weights, path->offset) : 0);
    choose_members(path, 1, false);
    evaluate(path);
    score_members(path);
    at->null_loss = at->loss;
    at->null_curvature = at->curvature;
    return at->loss > 0 && isfinite(at->loss) && at->curvature > 0 && isfinite(at->curvature);
}

ms_status ms_sparse_rows_path_solve(ms_task *task, ms_path_cursor cursor,
                                    const ms_sparse_columns *columns, ms_arena *arena,
                                    ms_path_fit *solutions, ms_path_start *start)
{
    MS_SCRATCH(scratch);
    path_state path = {
        .columns = columns, .regression = columns->problem->regression, .cursor = cursor};
    MS_TRY(allocate(task, &scratch, &path));
    if (!start_at_the_mean(&path)) {
        for (size_t k = 0; k < cursor.grid.count; k++)
            solutions[k] = (ms_path_fit){.intercept = NAN, .deviance = NAN, .df = NAN};
        return MODSEL_OK;
    }
    while (path.cursor.index < cursor.grid.count) {
        double gap = gap_of_members(&path);
        ms_path_cursor trial = path.cursor;
        if (ms_path_cursor_should_advance(&trial, gap) && !path.all_scored && score_others(&path)) {
            choose_members(&path, 1, true);
            gap = gap_of_members(&path);
        }
        if (!ms_path_cursor_should_advance(&path.cursor, gap)) {
            MS_TRY(step(task, &path, gap));
            continue;
        }
        /* An offset or free terms can make the start's loss far larger than the null loss. */
        if (isinf(path.cursor.penalty.lambda))
            path.at.null_loss = fmax(path.at.loss, MIN_NULL_LOSS_RATIO * path.at.null_loss);
        ms_iterate whole = path.at;
        whole.values = path.values;
        whole.scores = path.scores;
        const double intercept =
            path.values[columns->count] + ms_dot(columns->count, columns->means, path.values);
        MS_TRY(ms_sparse_columns_advance(task, columns, &path.cursor, whole, intercept, gap, arena,
                                         solutions, start));
        if (path.cursor.index < cursor.grid.count)
            start_lambda(&path);
    }
    return MODSEL_OK;
}
