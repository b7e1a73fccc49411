/* Confidence and prediction intervals, by the delta method on the linear predictor. For least
 * squares they are exact, and equal those of R's predict.lm(). */
#include "expr/evaluate.h"
#include "learner/by_group.h"
#include "likelihood/errors.h"
#include "numeric/distributions.h"

#include <math.h>
#include <string.h>

/* Blocks of rows bound the gradient's memory, and 60 bisections exhaust a double's 53 bits. */
enum { BLOCK_VALUES = 1 << 18, MAX_BLOCK_ROWS = 4096, BISECTIONS = 60 };

static const double ROUND_TRIP_TOLERANCE = 1e-9; /* allows for rounding in g(g^-1(value)) */
static const double PROBE_STEP = 1e-6; /* a fraction of the interval too short to cross a pole */

typedef struct interval_job {
    const ms_predictor *predictor;
    const ms_data *data;
    ms_interval_kind kind;
    double tail;     /* the probability beyond each bound */
    double quantile; /* of t, or of the normal distribution */
} interval_job;

ms_status ms_predictor_gradient(ms_task *task, const ms_predictor *predictor, const ms_table *table,
                                ms_rows rows, ms_matrix gradient, double *work)
{
    if (ms_predictor_is_grouped(predictor))
        return ms_grouped_gradient(task, predictor, table, rows, gradient, work);
    if (predictor->kind == MS_PREDICTOR_FORMULA)
        return ms_expr_differentiate(task, predictor->expr, predictor->values, predictor->count,
                                     table, rows, work, gradient.values, gradient.stride);
    for (size_t column = 0; column < predictor->count; column++)
        if (ms_predictor_uses(predictor, column))
            MS_TRY(ms_basis_fill(task, &predictor->basis, column, table, rows,
                                 ms_matrix_part(gradient, 0, rows.count, column, 1)));
    return MODSEL_OK;
}

/* The covariance root is stored by rows, so that a gradient's many zeros can be skipped. */
typedef struct root_rows {
    ms_matrix transposed;
    size_t *starts; /* of each row, past its leading zeros */
    double *projection;
} root_rows;

static ms_status transpose_root(ms_task *task, ms_matrix root, ms_arena *arena, root_rows *rows)
{
    MS_TRY(ms_matrix_new(task, arena, root.columns, root.rows, &rows->transposed));
    MS_ALLOC(task, arena, rows->starts, root.rows);
    MS_ALLOC(task, arena, rows->projection, root.columns);
    for (size_t j = 0; j < root.rows; j++) {
        double *row = ms_matrix_column(rows->transposed, j);
        for (size_t d = 0; d < root.columns; d++) {
            row[d] = ms_matrix_column(root, d)[j];
            rows->starts[j] += rows->starts[j] == d && row[d] == 0;
        }
    }
    return MODSEL_OK;
}

/* |root' gradient|^2, summed in a fixed order like the predictions themselves. */
static double variance_of(const root_rows *root, ms_matrix gradient, size_t row)
{
    const size_t directions = root->transposed.rows;
    double *restrict projection = root->projection, variance = 0;
    memset(projection, 0, directions * sizeof *projection);
    for (size_t j = 0; j < gradient.columns; j++) {
        const double slope = ms_matrix_column(gradient, j)[row];
        const double *entries = ms_matrix_column(root->transposed, j);
        for (size_t d = slope == 0 ? directions : root->starts[j]; d < directions; d++)
            projection[d] += entries[d] * slope;
    }
    for (size_t d = 0; d < directions; d++)
        variance += projection[d] * projection[d];
    return variance;
}

/* A monotone map from the scale that an interval is built on towards the response's. */
typedef struct scale_map {
    const ms_link *link; /* or NULL, for the response transform */
    const ms_transform *transform;
} scale_map;

static double map_inverse(scale_map map, double value)
{
    if (map.link)
        map.link->invert(1, &value, &value, NULL);
    else
        ms_transform_invert(map.transform, 0, 1, &value);
    return value;
}

/* Tests whether `value` is in the range of the link or transform; -1 is not in that of sqrt. */
static bool is_in_range(scale_map map, double value, double width)
{
    double back = map_inverse(map, value);
    if (map.link)
        return !isnan(back);
    ms_transform_apply(map.transform, 1, &back, &back);
    return fabs(back - value) <= ROUND_TRIP_TOLERANCE * (width + fabs(value));
}

/* A bound outside the range is moved to its boundary, and one beyond a pole is NaN. */
static double map_bound(scale_map map, double centre, double bound)
{
    double width = fabs(bound - centre);
    if (!is_in_range(map, bound, width)) {
        double inside = centre, outside = bound;
        for (int step = 0; step < BISECTIONS; step++) {
            double middle = inside + (outside - inside) / 2;
            *(is_in_range(map, middle, width) ? &inside : &outside) = middle;
        }
        bound = inside;
    }
    double at_centre = map_inverse(map, centre), at_bound = map_inverse(map, bound);
    double first_step = map_inverse(map, centre + PROBE_STEP * (bound - centre)) - at_centre;
    return first_step * (at_bound - at_centre) < 0 ? NAN : at_bound;
}

/* `points` are the lower bound, the centre and the upper bound. */
static void map_interval(scale_map map, double points[3])
{
    if (map.link ? map.link == &ms_link_identity : map.transform->kind == MS_TRANSFORM_PLAIN)
        return;
    double centre = points[1];
    if (!is_in_range(map, centre, points[2] - centre)) {
        double end = is_in_range(map, points[2], points[2] - centre) ? points[2] : points[0];
        centre = is_in_range(map, end, fabs(end - centre)) ? end : NAN;
    }
    double first = map_bound(map, centre, points[0]), last = map_bound(map, centre, points[2]);
    points[1] = map_inverse(map, centre);
    bool decreasing = first > points[1] || last < points[1];
    points[0] = decreasing ? last : first;
    points[2] = decreasing ? first : last;
}

/* `spread` is the row's variance relative to that of independent errors. */
static void bound_row(const interval_job *work, size_t row, double eta, double variance,
                      double spread, double *lower, double *upper)
{
    const ms_predictor *predictor = work->predictor;
    const ms_likelihood *likelihood = &predictor->likelihood;
    const ms_link *link = likelihood->link;
    double mean, slope, points[3];
    link->invert(1, &eta, &mean, &slope);
    if (work->kind == MS_INTERVAL_MEAN) {
        for (int side = 0; side < 3; side++)
            points[side] = eta + (side - 1) * work->quantile * sqrt(variance);
        map_interval((scale_map){.link = link}, points);
    } else if (likelihood->family->quantile) {
        const bool scaled = likelihood->family->dispersion;
        const ms_response_distribution new_row = {mean, ms_weight(work->data->weights, row),
                                                  scaled ? predictor->variance : 1,
                                                  likelihood->noise, 1 / predictor->dof};
        points[0] = likelihood->family->quantile(&new_row, slope * slope * variance, work->tail);
        points[1] = mean;
        points[2] =
            likelihood->family->quantile(&new_row, slope * slope * variance, 1 - work->tail);
    } else if (likelihood->propagates_sigma) {
        /* The noise is added to y itself, so the delta method carries the fit's error there. */
        ms_transform_invert(&predictor->transform, 0, 1, &mean);
        slope *= exp(-ms_transform_log_jacobian(&predictor->transform, 1, &mean));
        double noise = spread * predictor->variance / ms_weight(work->data->weights, row);
        double half_width = work->quantile * sqrt(slope * slope * variance + noise);
        *lower = isfinite(half_width) ? mean - half_width : NAN;
        *upper = isfinite(half_width) ? mean + half_width : NAN;
        return;
    } else {
        double noise = spread * predictor->variance / ms_weight(work->data->weights, row);
        for (int side = 0; side < 3; side++)
            points[side] =
                mean + (side - 1) * work->quantile * sqrt(slope * slope * variance + noise);
    }
    map_interval((scale_map){.transform = &predictor->transform}, points);
    /* Quantiles back-transform directly, but a mean needs the smearing correction. */
    for (int side = 0; work->kind == MS_INTERVAL_MEAN && predictor->smearing != 0 && side < 3;
         side++) {
        ms_transform_apply(&predictor->transform, 1, &points[side], &points[side]);
        ms_transform_invert(&predictor->transform, predictor->smearing, 1, &points[side]);
    }
    *lower = isfinite(points[0]) ? points[0] : NAN;
    *upper = isfinite(points[2]) ? points[2] : NAN;
}

static ms_status find_spreads(ms_task *task, const interval_job *work, ms_rows rows,
                              const double *means, double *spreads)
{
    MS_SCRATCH(scratch);
    const ms_likelihood *likelihood = &work->predictor->likelihood;
    const ms_errors *errors = likelihood->errors;
    for (size_t i = 0; i < rows.count; i++)
        spreads[i] = 1;
    if (!errors || work->kind == MS_INTERVAL_MEAN)
        return MODSEL_OK;
    double *buffer;
    MS_ALLOC(task, &scratch, buffer, rows.count);
    const double *weights = work->data->weights;
    const ms_error_rows at = {work->data, rows,
                              weights ? ms_rows_gather(rows, weights, buffer) : NULL, means};
    return errors->structure->variances(task, errors, likelihood->error_values, &at, spreads);
}

bool ms_predictor_has_interval(const ms_predictor *predictor, const ms_data *data,
                               ms_interval_kind kind)
{
    if (!predictor->root.values || !(predictor->dof > 0) ||
        (predictor->kind != MS_PREDICTOR_FORMULA && predictor->kind != MS_PREDICTOR_LINEAR))
        return false;
    if (kind == MS_INTERVAL_MEAN)
        return true;
    if (predictor->likelihood.family->quantile)
        return !data->weights;
    return predictor->likelihood.family->is_quadratic && predictor->variance >= 0;
}

ms_status ms_predict_interval(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                              ms_rows rows, ms_interval_kind kind, double level, double *lower,
                              double *upper)
{
    for (size_t i = 0; i < rows.count; i++)
        lower[i] = upper[i] = NAN;
    if (!ms_predictor_has_interval(predictor, data, kind))
        return MODSEL_OK;
    double tail = (1 - level) / 2;
    const interval_job work = {predictor, data, kind, tail,
                               ms_student_quantile(1 - tail, predictor->dof)};
    MS_SCRATCH(scratch);
    size_t block_rows = BLOCK_VALUES / (predictor->count + 1) + 1;
    block_rows = block_rows < MAX_BLOCK_ROWS ? block_rows : MAX_BLOCK_ROWS;
    block_rows = block_rows < rows.count ? block_rows : rows.count;
    ms_matrix gradient;
    root_rows root;
    double *eta, *spreads;
    MS_TRY(ms_matrix_new(task, &scratch, block_rows, predictor->count, &gradient));
    MS_ALLOC(task, &scratch, eta, block_rows);
    MS_ALLOC(task, &scratch, spreads, block_rows);
    MS_TRY(transpose_root(task, predictor->root, &scratch, &root));
    for (size_t first = 0; first < rows.count; first += block_rows) {
        ms_rows block = ms_rows_block(rows, first, block_rows);
        MS_TRY(ms_predictor_gradient(task, predictor, data->table, block, gradient, eta));
        MS_TRY(ms_predict_link(task, predictor, data, block, eta));
        MS_TRY(find_spreads(task, &work, block, eta, spreads));
        for (size_t i = 0; i < block.count; i++) {
            double variance = variance_of(&root, gradient, i);
            if (isfinite(eta[i]) && isfinite(variance))
                bound_row(&work, ms_rows_at(block, i), eta[i], variance, spreads[i],
                          &lower[first + i], &upper[first + i]);
        }
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}
