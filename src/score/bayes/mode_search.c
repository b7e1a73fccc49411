#include "score/bayes/mode_search.h"

#include "base/parallel.h"
#include "numeric/integrate/triangle.h"
#include "numeric/sort.h"
#include "score/bayes/ordering.h"

#include <string.h>

enum {
    BATCH_SIZE = 16,         /* starts in one parallel work item */
    SCANNED_PER_ASCENT = 24, /* Only the best start in this many is fully optimised. */
    FITTING_STEPS = 2        /* These roughly fit the linear parameters and the variance. */
};

static const double SCAN_BUDGET = 4e6;  /* rows of data times dimensions */
static const double MAX_LOG_RATIO = 10; /* Modes under exp(-10) of the total mass are dropped. */
static const double MERGE_DISTANCE = 4; /* Optima this near (squared Mahalanobis) merge. */
/* More mass than this in modes found only once suggests unseen ones, as in Good-Turing. */
static const double SINGLETON_FRACTION = 0.05;
enum { MIN_SCANNED = 96, MAX_SCANNED = 4096 }; /* These give from 4 to 170 full ascents. */
static const double MAX_WEIGHT = 0.99;         /* A new mode leaves the earlier ones some weight. */

typedef struct multistart {
    const ms_posterior *posterior;
    const ms_mode *known;
    uint64_t seed;
    double *starts;
    double *log_values;
    ms_mode *found;
} multistart;

static ms_status scan_batch(const ms_worker *worker, size_t batch, void *state)
{
    MS_SCRATCH(scratch);
    const multistart *search = state;
    const ms_bayes_model *model = search->posterior->model;
    size_t dimension = search->posterior->density.dimension;
    ms_ascent ascent = {worker->index, model->conjugate_count, model->nonlinear_count,
                        .max_steps = FITTING_STEPS};
    ms_matrix precision;
    MS_TRY(ms_matrix_new(worker->task, &scratch, dimension + 1, dimension + 1, &precision));
    ms_random random = ms_random_stream(search->seed, "peaks", batch);
    for (size_t i = batch * BATCH_SIZE; i < (batch + 1) * BATCH_SIZE; i++) {
        double *start =
            memcpy(search->starts + i * dimension, search->known->point, dimension * sizeof *start);
        for (size_t j = ascent.first_fixed; j < ascent.first_fixed + ascent.fixed_count; j++)
            if (search->posterior->axes[j].proper)
                start[j] =
                    ms_axis_quantile(&search->posterior->axes[j], ms_random_uniform(&random));
        MS_TRY(ms_posterior_maximise(worker->task, search->posterior, &ascent, start, precision,
                                     &search->log_values[i]));
    }
    return MODSEL_OK;
}

static ms_status ascend_from_start(const ms_worker *worker, size_t item, void *state)
{
    const multistart *search = state;
    const double *start = search->starts + item * search->posterior->density.dimension;
    ms_mode *found = &search->found[item];
    MS_TRY(
        ms_mode_from(worker->task, search->posterior, worker->index, start, worker->arena, found));
    return ms_mode_put_in_order(worker->task, search->posterior, worker->index, worker->arena,
                                found);
}

ms_status ms_starts_from_priors(ms_task *task, const ms_posterior *posterior, const ms_mode *known,
                                uint64_t seed, ms_arena *arena, ms_starts *starts)
{
    *starts = (ms_starts){0};
    bool any_proper = false;
    for (size_t j = 0; j < posterior->model->nonlinear_count; j++)
        any_proper |= posterior->axes[posterior->model->conjugate_count + j].proper;
    if (!any_proper)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    size_t dimension = posterior->density.dimension;
    size_t scanned = ms_density_evaluations(&posterior->density, SCAN_BUDGET / (double)dimension,
                                            MIN_SCANNED, MAX_SCANNED) /
                     BATCH_SIZE * BATCH_SIZE;
    multistart search = {posterior, known, .seed = seed};
    double *sorted;
    MS_ALLOC(task, &scratch, search.starts, scanned * dimension);
    MS_ALLOC(task, &scratch, search.log_values, scanned);
    MS_TRY(ms_parallel_for(task, &(ms_loop){scanned / BATCH_SIZE, scan_batch, .state = &search}));
    MS_NEED(task, sorted = ms_arena_copy(&scratch, search.log_values, scanned, sizeof *sorted));
    ms_sort_doubles(scanned, sorted);
    size_t wanted = scanned / SCANNED_PER_ASCENT;
    MS_ALLOC(task, arena, starts->points, wanted * dimension);
    for (size_t i = 0; i < scanned && starts->count < wanted; i++)
        if (search.log_values[i] >= sorted[scanned - wanted])
            memcpy(starts->points + starts->count++ * dimension, search.starts + i * dimension,
                   dimension * sizeof *search.starts);
    return MODSEL_OK;
}

/* Takes the highest remaining mode of `found` and removes its duplicates; false if none remains. */
static bool take_highest(ms_mode *found, size_t count, ms_mode *taken, size_t *visits)
{
    const ms_mode *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (found[i].has_covariance && (!best || found[i].log_value > best->log_value))
            best = &found[i];
    if (!best)
        return false;
    *taken = *best;
    *visits = 0;
    size_t dimension = taken->precision.columns;
    for (size_t i = 0; i < count; i++) {
        double gap[MS_MAX_DIMENSIONS];
        double whitened[MS_MAX_DIMENSIONS] = {0};
        for (size_t j = 0; j < dimension; j++)
            gap[j] = found[i].point[j] - taken->point[j];
        for (size_t j = 0; j < dimension; j++)
            ms_axpy(j + 1, gap[j], ms_matrix_column(taken->precision, j), whitened);
        if (found[i].has_covariance && !(ms_dot(dimension, whitened, whitened) > MERGE_DISTANCE)) {
            found[i].has_covariance = false;
            ++*visits;
        }
    }
    return true;
}

ms_status ms_modes_find(ms_task *task, const ms_posterior *posterior, const ms_mode *known,
                        ms_starts starts, size_t first, size_t dimension, ms_arena *arena,
                        ms_modes *modes)
{
    MS_SCRATCH(scratch);
    multistart search = {posterior, .starts = starts.points};
    MS_ALLOC(task, &scratch, search.found, starts.count + 1);
    MS_TRY(ms_parallel_for(
        task, &(ms_loop){starts.count, ascend_from_start, &search, .arena = &scratch}));
    search.found[starts.count] = *known;

    *modes = (ms_modes){.mixture = ms_mixture_empty(dimension), .has_covariance = true};
    for (size_t i = 0; i <= starts.count; i++)
        modes->has_covariance &= search.found[i].has_covariance;
    double log_total = -INFINITY;
    double log_singletons = -INFINITY;
    ms_mode mode;
    size_t visits;
    while (take_highest(search.found, starts.count + 1, &mode, &visits)) {
        double log_mass =
            mode.log_value - ms_root_log_determinant(mode.precision, mode.precision.columns);
        if (log_mass < log_total - MAX_LOG_RATIO)
            continue;
        bool has_capacity = modes->mixture.count < MS_MAX_MODES;
        if (visits == 1 || !has_capacity)
            log_singletons = ms_log_add(log_singletons, log_mass);
        if (!has_capacity)
            continue;
        ms_matrix root;
        const double *centre = ms_arena_copy(arena, mode.point + first, dimension, sizeof *centre);
        MS_NEED(task, centre);
        MS_TRY(ms_mode_covariance(task, &mode, first, dimension, arena, &root));
        if (!ms_component_is_resolved(centre, root)) {
            modes->has_covariance = false;
            continue;
        }
        log_total = ms_log_add(log_total, log_mass);
        MS_TRY(ms_mixture_add(&modes->mixture, task, centre, root,
                              fmin(exp(log_mass - log_total), MAX_WEIGHT), arena));
    }
    modes->well_covered =
        !posterior->model->tape || log_singletons < log_total + log(SINGLETON_FRACTION);
    return MODSEL_OK;
}
