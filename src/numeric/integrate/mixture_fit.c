/* Fits a normal mixture by recursive bisection of the points, and then prunes the tree by BIC.
 * Growing before pruning finds a row of evenly spaced modes, where the first split gains nothing.
 */
#include "numeric/integrate/mixture.h"
#include "numeric/integrate/triangle.h"
#include "numeric/sort.h"

#include <math.h>

enum { MAX_DEPTH = 16, REASSIGNMENTS = 2, BLOCK = 256, SAMPLE = 256 };

/* Hard assignment underestimates each cluster's spread, so it is widened by this factor. */
static const double WIDENING = 1.15;

/* Resampled and slowly moving points count about this many times each. */
static const double REPEATS = 2;
static const double ROUNDING = 1e-10; /* This keeps the variance of tied values above 0. */

typedef struct mixture_fitter {
    ms_task *task;
    ms_arena *arena;
    size_t dimension;
    double total;
    ms_matrix block;
    double *distinct; /* first coordinates */
    ms_mixture *mixture;
} mixture_fitter;

typedef struct cluster {
    const double **points;
    size_t count;
    ms_component shape; /* its log_unit is not finite where the points do not spread */
} cluster;

static ms_status fit_component(const mixture_fitter *c, cluster *group)
{
    size_t d = c->dimension;
    double n = (double)group->count;
    double *centre;
    ms_matrix root;
    MS_ALLOC(c->task, c->arena, centre, d);
    MS_TRY(ms_matrix_new(c->task, c->arena, d, d, &root));
    for (size_t i = 0; i < group->count; i++)
        for (size_t j = 0; j < d; j++)
            centre[j] += group->points[i][j];
    for (size_t j = 0; j < d; j++)
        centre[j] /= n;
    double scale = 1 / sqrt(n - 1);
    for (size_t first = 0; first < group->count; first += BLOCK) {
        size_t rows = group->count - first < BLOCK ? group->count - first : BLOCK;
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j < d; j++)
                *ms_matrix_at(c->block, i, j) = (group->points[first + i][j] - centre[j]) * scale;
        ms_root_absorb(root, ms_matrix_part(c->block, 0, rows, 0, d));
    }
    double weight = n / c->total;
    group->shape = (ms_component){weight, centre, root,
                                  .log_scale = log(weight) - ms_root_log_determinant(root, d)};
    if (!ms_component_is_resolved(centre, root))
        group->shape.log_scale = NAN;
    return MODSEL_OK;
}

static size_t min_points(const mixture_fitter *c)
{
    return 4 + 3 * c->dimension + c->dimension * c->dimension / 4;
}

/* Copies do not count: a few points many times over would make a thin, false component. */
static bool has_enough_points(const mixture_fitter *c, const cluster *group)
{
    size_t found = 0;
    for (size_t i = 0; i < group->count && found < min_points(c); i++) {
        size_t seen = 0;
        while (seen < found && c->distinct[seen] != group->points[i][0])
            seen++;
        if (seen == found)
            c->distinct[found++] = group->points[i][0];
    }
    return found == min_points(c);
}

static double side_log_likelihood(double count, double sum, double squares)
{
    return count / 2 * log(count * count * count / (squares - sum * sum / count));
}

/* How much better two normal distributions fit one coordinate than one does, when it is cut at the
 * best `*threshold`. A sample of the points is enough to tell. */
static double split_gain(const mixture_fitter *c, const cluster *group, size_t j, double *threshold)
{
    double values[SAMPLE];
    size_t count = group->count < SAMPLE ? group->count : SAMPLE;
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = group->points[i * group->count / count][j] - group->shape.centre[j];
        sum += values[i];
        squares += values[i] * values[i];
    }
    ms_sort_doubles(count, values);
    size_t min = 2 * min_points(c) * count / group->count + 4;
    min = min < count / 2 ? min : count / 2;
    double rounding = ROUNDING * squares;
    double left_sum = 0;
    double left_squares = 0;
    double best = -INFINITY;
    for (size_t i = 1; i + min <= count; i++) {
        left_sum += values[i - 1];
        left_squares += values[i - 1] * values[i - 1];
        if (i < min)
            continue;
        double gain = side_log_likelihood((double)i, left_sum, left_squares + rounding) +
                      side_log_likelihood((double)(count - i), sum - left_sum,
                                          squares - left_squares + rounding);
        if (gain > best) {
            best = gain;
            *threshold = group->shape.centre[j] + (values[i - 1] + values[i]) / 2;
        }
    }
    return best - side_log_likelihood((double)count, sum, squares);
}

static double membership(const cluster *group, const double *point)
{
    return group->shape.log_scale - ms_component_distance(&group->shape, point) / 2;
}

/* Clears `*made` where either half would be too small to describe. */
static ms_status split(const mixture_fitter *c, const cluster *group, cluster halves[2], bool *made)
{
    size_t along = 0;
    double at = group->shape.centre[0];
    double best = -INFINITY;
    for (size_t j = 0; j < c->dimension; j++) {
        double threshold = 0;
        double gain = split_gain(c, group, j, &threshold);
        if (gain > best) {
            best = gain;
            along = j;
            at = threshold;
        }
    }
    *made = false;
    for (int pass = 0; pass <= REASSIGNMENTS; pass++) {
        size_t left = 0;
        for (size_t i = 0; i < group->count; i++) {
            const double *point = group->points[i];
            if (pass == 0 ? point[along] > at
                          : membership(&halves[1], point) > membership(&halves[0], point))
                continue;
            group->points[i] = group->points[left];
            group->points[left++] = point;
        }
        halves[0] = (cluster){.points = group->points, .count = left};
        halves[1] = (cluster){.points = group->points + left, .count = group->count - left};
        for (int side = 0; side < 2; side++) {
            if (!has_enough_points(c, &halves[side]))
                return MODSEL_OK;
            MS_TRY(fit_component(c, &halves[side]));
            if (!isfinite(halves[side].shape.log_scale))
                return MODSEL_OK;
        }
    }
    *made = true;
    return MODSEL_OK;
}

/* Appends at most `max_components` components for `group`; `*merit` is their log-likelihood less
 * BIC's penalty. */
static ms_status grow(const mixture_fitter *c, const cluster *group, int depth,
                      size_t max_components, double *objective)
{
    double d = (double)c->dimension;
    double penalty = REPEATS * (d + 1) * (d + 2) / 4 * log(c->total);
    *objective = (double)group->count * group->shape.log_scale - penalty;
    size_t before = c->mixture->count;
    cluster halves[2];
    bool made = false;
    if (depth < MAX_DEPTH && max_components >= 2 && group->count >= 2 * min_points(c))
        MS_TRY(split(c, group, halves, &made));
    if (made) {
        double objectives[2];
        MS_TRY(ms_task_poll(c->task));
        size_t left = 1 + (max_components - 2) * halves[0].count / group->count;
        MS_TRY(grow(c, &halves[0], depth + 1, left, &objectives[0]));
        MS_TRY(grow(c, &halves[1], depth + 1, max_components - (c->mixture->count - before),
                    &objectives[1]));
        if (objectives[0] + objectives[1] > *objective) {
            *objective = objectives[0] + objectives[1];
            return MODSEL_OK;
        }
    }
    c->mixture->components[before] = group->shape;
    c->mixture->count = before + 1;
    return MODSEL_OK;
}

ms_status ms_mixture_fit(ms_task *task, size_t dimension, size_t count, const double *points,
                         ms_arena *arena, ms_mixture *mixture)
{
    MS_SCRATCH(scratch);
    *mixture = ms_mixture_empty(dimension);
    mixture_fitter c = {task, &scratch, dimension, (double)count, .mixture = mixture};
    cluster all = {.count = count};
    MS_TRY(ms_matrix_new(task, &scratch, BLOCK, dimension, &c.block));
    MS_ALLOC(task, &scratch, all.points, count);
    MS_ALLOC(task, &scratch, c.distinct, min_points(&c));
    for (size_t i = 0; i < count; i++)
        all.points[i] = points + i * dimension;
    MS_TRY(fit_component(&c, &all));
    if (!isfinite(all.shape.log_scale))
        return MODSEL_OK;
    double objective;
    MS_TRY(grow(&c, &all, 0, MS_MAX_COMPONENTS - MS_MAX_MODES, &objective));

    double widening = mixture->count > 1 ? pow(WIDENING, 1 / sqrt((double)dimension)) : 1;
    for (size_t k = 0; k < mixture->count; k++) {
        ms_component *component = &mixture->components[k];
        ms_matrix root;
        MS_TRY(ms_matrix_new(task, arena, dimension, dimension, &root));
        for (size_t j = 0; j < dimension; j++)
            ms_axpy(j + 1, widening, ms_matrix_column(component->root, j),
                    ms_matrix_column(root, j));
        component->root = root;
        component->log_scale -= (double)dimension * log(widening);
        MS_TRY(ms_component_set_conditional_sds(component, task, arena));
        MS_NEED(task, component->centre =
                          ms_arena_copy(arena, component->centre, dimension, sizeof(double)));
    }
    return MODSEL_OK;
}
