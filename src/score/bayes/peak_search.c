#include "score/bayes/peak_search.h"

#include "base/parallel.h"
#include "numeric/integrate/triangle.h"
#include "numeric/sort.h"

#include <string.h>

enum { GROUP = 16, STARTS_PER_CLIMB = 24, FITTING_STEPS = 2 };

static const double SCAN_BUDGET = 4e6; /* rows of data times dimensions */
static const double NEGLIGIBLE = 10;   /* nats below the heaviest peak */
static const double SAME_PEAK = 4;     /* squared standard deviations */
static const double LONE_SHARE = 0.05;

typedef struct hunt {
    const ms_posterior *posterior;
    const ms_peak *known;
    uint64_t seed;
    double *starts;
    double *heights;
    ms_peak *found;
} hunt;

static ms_status scan_group(const ms_worker *worker, size_t group, void *state)
{
    MS_SCRATCH(scratch);
    const hunt *h = state;
    const ms_bayes_model *model = h->posterior->model;
    size_t dimension = h->posterior->density.dimension;
    ms_climb climb = {worker->index, model->conjugate_count, model->nonlinear_count,
                      .most_steps = FITTING_STEPS};
    ms_matrix precision;
    MS_TRY(ms_matrix_new(worker->task, &scratch, dimension + 1, dimension + 1, &precision));
    ms_random random = ms_random_stream(h->seed, "peaks", group);
    for (size_t i = group * GROUP; i < (group + 1) * GROUP; i++) {
        double *start =
            memcpy(h->starts + i * dimension, h->known->point, dimension * sizeof *start);
        for (size_t j = climb.first_held; j < climb.first_held + climb.held_count; j++)
            if (h->posterior->axes[j].proper)
                start[j] = ms_axis_quantile(&h->posterior->axes[j], ms_random_uniform(&random));
        MS_TRY(ms_posterior_climb(worker->task, h->posterior, &climb, start, precision,
                                  &h->heights[i]));
    }
    return MODSEL_OK;
}

static ms_status climb_one(const ms_worker *worker, size_t item, void *state)
{
    const hunt *h = state;
    const double *start = h->starts + item * h->posterior->density.dimension;
    return ms_peak_from(worker->task, h->posterior, worker->index, start, worker->arena,
                        &h->found[item]);
}

static bool has_range_to_search(const ms_posterior *posterior)
{
    const ms_bayes_model *model = posterior->model;
    for (size_t j = 0; j < model->nonlinear_count; j++)
        if (posterior->axes[model->conjugate_count + j].proper)
            return true;
    return false;
}

ms_status ms_starts_from_priors(ms_task *task, const ms_posterior *posterior, const ms_peak *known,
                                uint64_t seed, ms_arena *arena, ms_starts *starts)
{
    *starts = (ms_starts){0};
    if (!has_range_to_search(posterior))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    size_t dimension = posterior->density.dimension;
    size_t scanned =
        ms_density_afford(&posterior->density, SCAN_BUDGET / (double)dimension, 96, 4096) / GROUP *
        GROUP;
    hunt h = {posterior, known, .seed = seed};
    double *sorted;
    MS_ALLOC(task, &scratch, h.starts, scanned * dimension);
    MS_ALLOC(task, &scratch, h.heights, scanned);
    MS_TRY(ms_parallel_for(task, &(ms_loop){scanned / GROUP, scan_group, .state = &h}));
    MS_NEED(task, sorted = ms_arena_copy(&scratch, h.heights, scanned, sizeof *sorted));
    ms_sort_doubles(scanned, sorted);
    size_t wanted = scanned / STARTS_PER_CLIMB;
    MS_ALLOC(task, arena, starts->points, wanted * dimension);
    for (size_t i = 0; i < scanned && starts->count < wanted; i++)
        if (h.heights[i] >= sorted[scanned - wanted])
            memcpy(starts->points + starts->count++ * dimension, h.starts + i * dimension,
                   dimension * sizeof *h.starts);
    return MODSEL_OK;
}

static double log_mass(const ms_peak *peak)
{
    return peak->shaped
               ? peak->log_value - ms_root_log_determinant(peak->precision, peak->precision.columns)
               : -INFINITY;
}

/* Takes the highest of `found` that is left, and uses up all those at the same place. NULL when
 * none is left. */
static const ms_peak *take_highest(ms_peak *found, size_t count, ms_peak *taken, size_t *visits)
{
    const ms_peak *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (found[i].shaped && (!best || found[i].log_value > best->log_value))
            best = &found[i];
    if (!best)
        return NULL;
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
        if (found[i].shaped && !(ms_dot(dimension, whitened, whitened) > SAME_PEAK)) {
            found[i].shaped = false;
            ++*visits;
        }
    }
    return taken;
}

ms_status ms_peaks_find(ms_task *task, const ms_posterior *posterior, const ms_peak *known,
                        ms_starts starts, size_t first, size_t dimension, ms_arena *arena,
                        ms_peaks *peaks)
{
    MS_SCRATCH(scratch);
    hunt h = {posterior, .starts = starts.points};
    MS_ALLOC(task, &scratch, h.found, starts.count + 1);
    MS_TRY(ms_parallel_for(task, &(ms_loop){starts.count, climb_one, &h, .arena = &scratch}));
    h.found[starts.count] = *known;

    *peaks = (ms_peaks){.mixture = ms_mixture_empty(dimension), .shaped = true};
    for (size_t i = 0; i <= starts.count; i++)
        peaks->shaped &= h.found[i].shaped;
    double log_total = -INFINITY;
    double log_lone = -INFINITY;
    ms_peak peak;
    size_t visits;
    while (take_highest(h.found, starts.count + 1, &peak, &visits)) {
        double mass = log_mass(&peak);
        if (mass < log_total - NEGLIGIBLE)
            continue;
        bool room = peaks->mixture.count < MS_MAX_PEAKS;
        if (visits == 1 || !room)
            log_lone = ms_log_add(log_lone, mass);
        if (!room)
            continue;
        ms_matrix root;
        const double *centre = ms_arena_copy(arena, peak.point + first, dimension, sizeof *centre);
        MS_NEED(task, centre);
        MS_TRY(ms_peak_covariance(task, &peak, first, dimension, arena, &root));
        if (!ms_component_is_resolved(centre, root)) {
            peaks->shaped = false;
            continue;
        }
        log_total = ms_log_add(log_total, mass);
        MS_TRY(ms_mixture_add(&peaks->mixture, task, centre, root,
                              fmin(exp(mass - log_total), 0.99), arena));
    }
    peaks->thorough = !posterior->model->tape || log_lone < log_total + log(LONE_SHARE);
    return MODSEL_OK;
}
