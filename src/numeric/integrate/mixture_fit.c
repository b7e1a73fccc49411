/* Fits a normal mixture by recursive bisection of the points, and then prunes the tree by BIC.
 * Growing before pruning finds evenly spaced modes, for which the first split gains nothing. */
#include "numeric/integrate/mixture.h"
#include "numeric/integrate/triangle.h"
#include "numeric/sort.h"

#include <math.h>

enum {
    MAX_DEPTH = 16,    /* bounds the recursion where the splits are unbalanced */
    REASSIGNMENTS = 2, /* classification EM steps that refine each split */
    BLOCK = 256,       /* points in one QR update */
    SAMPLE = 256,      /* points that suffice to choose a threshold */
    MIN_SIDE = 4       /* extra points on each side of a threshold, to estimate a variance */
};

/* Hard assignment underestimates each cluster's spread, so it is widened by this factor. */
static const double WIDENING = 1.15;

/* Resampled particles are correlated, so BIC treats this many of them as one observation. */
static const double DESIGN_EFFECT = 2;
static const double ROUNDING = 1e-10; /* This keeps the variance of tied values above 0. */

typedef struct mixture_fitter {
    ms_task *task;
    ms_arena *arena;
    size_t dimension;
    double total; /* the number of points */
    ms_matrix block;
    double *distinct; /* workspace for has_enough_points() */
    ms_mixture *mixture;
} mixture_fitter;

typedef struct cluster {
    const double **points;
    size_t count;
    ms_component component; /* its log_scale is not finite where the covariance is singular */
} cluster;

static ms_status fit_component(const mixture_fitter *fitter, cluster *group)
{
    size_t d = fitter->dimension;
    double n = (double)group->count;
    double *centre;
    ms_matrix root;
    MS_ALLOC(fitter->task, fitter->arena, centre, d);
    MS_TRY(ms_matrix_new(fitter->task, fitter->arena, d, d, &root));
    for (size_t i = 0; i < group->count; i++)
        for (size_t j = 0; j < d; j++)
            centre[j] += group->points[i][j];
    for (size_t j = 0; j < d; j++)
        centre[j] /= n;
    double scale = 1 / sqrt(n - 1);
    for (size_t first = 0; first < group->count; first += BLOCK) {
        size_t rows = ms_min_size(group->count - first, BLOCK);
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j < d; j++)
                *ms_matrix_at(fitter->block, i, j) =
                    (group->points[first + i][j] - centre[j]) * scale;
        ms_root_absorb(root, ms_matrix_part(fitter->block, 0, rows, 0, d));
    }
    double weight = n / fitter->total;
    group->component = (ms_component){weight, centre, root,
                                      .log_scale = log(weight) - ms_root_log_determinant(root, d)};
    if (!ms_component_is_resolved(centre, root))
        group->component.log_scale = NAN;
    return MODSEL_OK;
}

/* A component needs more points as its covariance gains entries. */
static size_t min_points(const mixture_fitter *fitter)
{
    return 4 + 3 * fitter->dimension + fitter->dimension * fitter->dimension / 4;
}

/* Counts distinct points only, since duplicates would give a spurious, nearly singular
 * component. */
static bool has_enough_points(const mixture_fitter *fitter, const cluster *group)
{
    size_t found = 0;
    for (size_t i = 0; i < group->count && found < min_points(fitter); i++) {
        size_t seen = 0;
        while (seen < found && fitter->distinct[seen] != group->points[i][0])
            seen++;
        if (seen == found)
            fitter->distinct[found++] = group->points[i][0];
    }
    return found == min_points(fitter);
}

/* The maximised normal log-likelihood of a group, with its mixing weight, up to a constant. */
static double side_log_likelihood(double count, double sum, double squares)
{
    return count / 2 * log(count * count * count / (squares - sum * sum / count));
}

/* The gain in log-likelihood from splitting coordinate `j` into two normals at the best
 * `*threshold`, estimated from a subsample. */
static double split_gain(const mixture_fitter *fitter, const cluster *group, size_t j,
                         double *threshold)
{
    double values[SAMPLE];
    size_t count = ms_min_size(group->count, SAMPLE);
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = group->points[i * group->count / count][j] - group->component.centre[j];
        sum += values[i];
        squares += values[i] * values[i];
    }
    ms_sort_doubles(count, values);
    size_t min = 2 * min_points(fitter) * count / group->count + MIN_SIDE;
    min = ms_min_size(min, count / 2);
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
            *threshold = group->component.centre[j] + (values[i - 1] + values[i]) / 2;
        }
    }
    return best - side_log_likelihood((double)count, sum, squares);
}

static double weighted_log_density(const cluster *group, const double *point)
{
    return group->component.log_scale - ms_component_distance(&group->component, point) / 2;
}

/* Splits a cluster along its best coordinate, and then reassigns each point to the likelier half.
 * Clears `*made` where either half has too few points or a singular covariance. */
static ms_status split(const mixture_fitter *fitter, const cluster *group, cluster halves[2],
                       bool *made)
{
    size_t coordinate = 0;
    double cut = group->component.centre[0];
    double best = -INFINITY;
    for (size_t j = 0; j < fitter->dimension; j++) {
        double threshold = 0;
        double gain = split_gain(fitter, group, j, &threshold);
        if (gain > best) {
            best = gain;
            coordinate = j;
            cut = threshold;
        }
    }
    *made = false;
    for (int pass = 0; pass <= REASSIGNMENTS; pass++) {
        size_t left = 0;
        for (size_t i = 0; i < group->count; i++) {
            const double *point = group->points[i];
            if (pass == 0 ? point[coordinate] > cut
                          : weighted_log_density(&halves[1], point) >
                                weighted_log_density(&halves[0], point))
                continue;
            group->points[i] = group->points[left];
            group->points[left++] = point;
        }
        halves[0] = (cluster){.points = group->points, .count = left};
        halves[1] = (cluster){.points = group->points + left, .count = group->count - left};
        for (int side = 0; side < 2; side++) {
            if (!has_enough_points(fitter, &halves[side]))
                return MODSEL_OK;
            MS_TRY(fit_component(fitter, &halves[side]));
            if (!isfinite(halves[side].component.log_scale))
                return MODSEL_OK;
        }
    }
    *made = true;
    return MODSEL_OK;
}

/* Appends at most `max_components` components for `group`. `*objective` gets their log-likelihood
 * less BIC's penalty. */
static ms_status grow(const mixture_fitter *fitter, const cluster *group, int depth,
                      size_t max_components, double *objective)
{
    double d = (double)fitter->dimension;
    double penalty = DESIGN_EFFECT * (d + 1) * (d + 2) / 4 * log(fitter->total);
    *objective = (double)group->count * group->component.log_scale - penalty;
    size_t before = fitter->mixture->count;
    cluster halves[2];
    bool made = false;
    if (depth < MAX_DEPTH && max_components >= 2 && group->count >= 2 * min_points(fitter))
        MS_TRY(split(fitter, group, halves, &made));
    if (made) {
        double objectives[2];
        MS_TRY(ms_task_poll(fitter->task));
        size_t left = 1 + (max_components - 2) * halves[0].count / group->count;
        MS_TRY(grow(fitter, &halves[0], depth + 1, left, &objectives[0]));
        MS_TRY(grow(fitter, &halves[1], depth + 1,
                    max_components - (fitter->mixture->count - before), &objectives[1]));
        if (objectives[0] + objectives[1] > *objective) {
            *objective = objectives[0] + objectives[1];
            return MODSEL_OK;
        }
    }
    fitter->mixture->components[before] = group->component;
    fitter->mixture->count = before + 1;
    return MODSEL_OK;
}

ms_status ms_mixture_fit(ms_task *task, size_t dimension, size_t count, const double *points,
                         ms_arena *arena, ms_mixture *mixture)
{
    MS_SCRATCH(scratch);
    *mixture = ms_mixture_empty(dimension);
    mixture_fitter fitter = {task, &scratch, dimension, (double)count, .mixture = mixture};
    cluster all = {.count = count};
    MS_TRY(ms_matrix_new(task, &scratch, BLOCK, dimension, &fitter.block));
    MS_ALLOC(task, &scratch, all.points, count);
    MS_ALLOC(task, &scratch, fitter.distinct, min_points(&fitter));
    for (size_t i = 0; i < count; i++)
        all.points[i] = points + i * dimension;
    MS_TRY(fit_component(&fitter, &all));
    if (!isfinite(all.component.log_scale))
        return MODSEL_OK;
    double objective;
    MS_TRY(grow(&fitter, &all, 0, MS_MAX_COMPONENTS - MS_MAX_MODES, &objective));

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
