/* Levenberg-Marquardt with Moré's (1978) scaled trust region, within bounds. With projection the
 * linear parameters are undamped and solved afresh at each trial point, which is Kaufman's (1975)
 * form of variable projection. */
#include "fit/nonlinear/descent.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A last descent that runs out of evaluations has still converged if its last quarter gained less
 * nll than this. */
#define NEGLIGIBLE_NLL 1e-3
/* Rounding that moves nll by less is of no account. */
#define HARMLESS_NLL 1e-4
/* A damped step that gains a smaller share of the deviance is crawling. */
#define CRAWL 1e-3

enum { MOST_GROWTH = 8, MOVES_IN_A_TREND = 2, EVALUATIONS_BEFORE_QR = 95 };

ms_status ms_fitter_init(ms_fitter *fitter, ms_task *task, const ms_tape *tape,
                         const ms_shape *shape, const double *lower, const double *upper,
                         const ms_target *target, ms_arena *arena)
{
    ms_fitter *f = fitter;
    size_t count = shape->parameter_count, size = count + 1, linear = shape->linear.count + 1;
    *f = (ms_fitter){.shape = shape,
                     .lower = lower,
                     .upper = upper,
                     .model.parameters = shape->smooth,
                     .part = {.parameters = shape->linear, .marked_only = true}};
    MS_TRY(ms_objective_init(&f->objective, task, tape, count, target, arena));
    MS_TRY(ms_stepper_init(&f->stepper, task, f->objective.kernels, count, arena));
    MS_ALLOC(task, arena, f->scales, 8 * count + size * size + linear * linear + MS_LANES);
    f->trial = f->scales + count;
    f->spare = f->trial + count;
    f->trend_from = f->spare + count;
    f->trend_to = f->trend_from + count;
    f->start = f->trend_to + count;
    f->model.norms = f->start + count;
    f->part.norms = f->model.norms + count;
    f->model.square = f->part.norms + count;
    f->part.square = f->model.square + size * size;
    return MODSEL_OK;
}

/* Frees the columns that have a slope and are not pressed against a bound. */
static void free_columns(ms_fitter *f, const ms_linearisation *model, const double *values)
{
    ms_stepper *s = &f->stepper;
    s->free.count = 0;
    for (uint32_t k = 0; k < model->parameters.count; k++) {
        size_t j = model->parameters.items[k];
        double norm = model->norms[k];
        if (!(norm > 0 && norm < INFINITY))
            continue;
        if ((values[j] <= f->lower[j] && ms_linearisation_pull(model, k) <= 0) ||
            (values[j] >= f->upper[j] && ms_linearisation_pull(model, k) >= 0))
            continue;
        s->lowest[k] = (f->lower[j] - values[j]) * norm;
        s->highest[k] = (f->upper[j] - values[j]) * norm;
        s->weights[k] = 0;
        s->free.items[s->free.count++] = k;
    }
    if (model->reduction == MS_BY_REFLECTIONS)
        s->free.count = ms_stepper_pivot(s, model, 0.1 * MS_RANK_TOLERANCE);
}

static void take_step(const ms_fitter *f, const ms_linearisation *model, double *values)
{
    const ms_stepper *s = &f->stepper;
    for (size_t i = 0; i < s->free.count; i++) {
        size_t k = s->free.items[i], j = model->parameters.items[k];
        double value = values[j] + s->step[k] / model->norms[k];
        if (s->step[k] <= s->lowest[k] || value < f->lower[j])
            value = f->lower[j];
        else if (s->step[k] >= s->highest[k] || value > f->upper[j])
            value = f->upper[j];
        values[j] = value;
    }
}

/* One step in the linear parameters. Returns the deviance that it predicts. */
static double step_linear(ms_fitter *f, double *values)
{
    ms_objective_linearise(&f->objective, values, &f->part);
    if (f->part.deviance == INFINITY)
        return INFINITY;
    free_columns(f, &f->part, values);
    ms_stepper_solve(&f->stepper, &f->part, INFINITY);
    if (!(f->stepper.gain > 0))
        return f->part.deviance;
    take_step(f, &f->part, values);
    return f->part.deviance - f->stepper.gain;
}

static void clear_linear(const ms_fitter *f, double *values)
{
    for (size_t k = 0; k < f->shape->linear.count; k++) {
        size_t j = f->shape->linear.items[k];
        values[j] = ms_fitter_clamp(f, j, 0);
    }
}

/* The predicted deviance is a difference, so the step is repeated while that has cancelled. */
static double project_plain(ms_fitter *f, double *values, double cancellation)
{
    for (int round = 0; round < 3; round++) {
        double deviance = step_linear(f, values);
        if (round == 0 && f->part.deviance > 1e6 * f->objective.magnitude && cancellation > 1e-6) {
            clear_linear(f, values);
            deviance = step_linear(f, values);
        }
        if (deviance >= cancellation * f->part.deviance)
            return deviance;
    }
    return ms_objective_deviance(&f->objective, values);
}

static double project_general(ms_fitter *f, double *values, bool from_response)
{
    size_t bytes = f->shape->parameter_count * sizeof *values;
    memcpy(f->spare, values, bytes);
    f->part.from_response = from_response;
    if (from_response)
        clear_linear(f, f->spare);
    step_linear(f, f->spare);
    f->part.from_response = false;
    double before = from_response ? ms_objective_deviance(&f->objective, values) : f->part.deviance;
    if (before == INFINITY && !from_response)
        return before;
    double after = ms_objective_deviance(&f->objective, f->spare);
    if (after < before)
        memcpy(values, f->spare, bytes);
    return after < before ? after : before;
}

double ms_fitter_project(ms_fitter *fitter, double *values)
{
    if (fitter->shape->linear.count == 0)
        return ms_objective_deviance(&fitter->objective, values);
    return fitter->objective.plain ? project_plain(fitter, values, 1e-2)
                                   : project_general(fitter, values, false);
}

double ms_fitter_complete(ms_fitter *fitter, double *values)
{
    if (fitter->shape->linear.count == 0)
        return ms_objective_deviance(&fitter->objective, values);
    if (!fitter->objective.plain)
        return project_general(fitter, values, true);
    clear_linear(fitter, values);
    return project_plain(fitter, values, 1e-8);
}

double ms_fitter_doubt(ms_fitter *fitter, const double *values, double deviance)
{
    if (deviance == INFINITY)
        return 0;
    double noise = ms_objective_cancellation(&fitter->objective, values, deviance);
    return noise > 0 && ms_fitter_gain(fitter, deviance + noise, deviance) > HARMLESS_NLL
               ? 3 * noise
               : 0;
}

static double judge_trial(ms_fitter *f, const ms_descent *descent, bool projects)
{
    double deviance =
        projects ? ms_fitter_project(f, f->trial) : ms_objective_deviance(&f->objective, f->trial);
    return descent->wary && ms_fitter_doubt(f, f->trial, deviance) > 0 ? INFINITY : deviance;
}

typedef struct region {
    double radius;
    double damping;
    double reach;        /* the scaled length of the parameters themselves */
    double cancellation; /* noise in the deviance from terms far larger than their sum */
    double last_gain;
    size_t evaluations;
    size_t moves;
} region;

static void prepare_step(ms_fitter *f, const ms_descent *descent, const double *values, region *r)
{
    ms_stepper *s = &f->stepper;
    free_columns(f, &f->model, values);
    double squares = 0, largest = 0;
    for (size_t i = 0; i < s->free.count; i++) {
        size_t k = s->free.items[i], j = f->model.parameters.items[k];
        double norm = f->model.norms[k], term = fabs(norm * values[j]);
        largest = term > largest ? term : largest;
        if (descent->project && f->shape->roles[j].linear)
            continue;
        f->scales[k] = f->scales[k] < norm ? norm : f->scales[k];
        s->weights[k] = f->scales[k] < 1e50 * norm ? f->scales[k] / norm : 1e50;
        double part = s->weights[k] * norm * values[j];
        squares += part * part;
    }
    r->reach = sqrt(squares);
    r->cancellation =
        DBL_EPSILON * largest * sqrt(f->model.deviance / (double)f->objective.target->rows.count);
    if (r->radius == 0)
        r->radius = fmax(100 * r->reach, sqrt(f->model.deviance));
}

/* Moré's section 7: the radius follows how well the gain was predicted. */
static void resize(region *r, double length, double slope, double actual, double ratio,
                   double deviance)
{
    if (!(ratio > 0.25)) {
        double shrink = actual >= 0 ? 0.5 : slope / (2 * slope - actual);
        if (!(shrink > 0.1 && actual > -99 * deviance))
            shrink = 0.1;
        shrink = shrink < 0.5 ? shrink : 0.5;
        /* After a loss the same step must not fit again. */
        double longest = actual >= 0 ? 10 * length : length;
        r->radius = shrink * (r->radius < longest ? r->radius : longest);
        r->damping /= shrink;
    } else if (r->damping == 0 || ratio >= 0.75) {
        r->radius = length > 0 ? 2 * length : r->radius;
        r->damping *= 0.5;
    }
}

/* A parameter that has kept its sign goes on by the same factor, not the same amount: most valleys
 * keep some product of parameters fixed. */
static double extrapolate(double from, double to, double value, int doublings)
{
    double factor = to / from;
    if (!(factor < MOST_GROWTH && factor > 1.0 / MOST_GROWTH))
        return value + (1 << doublings) * (to - from);
    for (; doublings > 0; doublings--)
        factor *= factor;
    return value * factor;
}

/* Where residuals are large, steps zigzag along a valley, or keep falling short, as they also do
 * far up an exponential. The sum of a few steps then points the way (Hooke & Jeeves 1961). */
static void follow_trend(ms_fitter *f, const ms_descent *descent, bool anchored, ms_point *point)
{
    size_t count = f->shape->parameter_count;
    memcpy(f->trend_from, f->trend_to, count * sizeof *f->trend_to);
    memcpy(f->trend_to, point->values, count * sizeof *f->trend_to);
    for (int doublings = 0; anchored && doublings < 6; doublings++) {
        for (size_t j = 0; j < count; j++)
            f->trial[j] = ms_fitter_clamp(
                f, j, extrapolate(f->trend_from[j], f->trend_to[j], point->values[j], doublings));
        double trial = judge_trial(f, descent, descent->project);
        if (!(trial < point->deviance))
            return;
        ms_point_copy(point, &(ms_point){f->trial, trial, false}, count);
    }
}

/* A redundant parameter blurs the normal equations too, but hides no gain. */
static bool is_blurred(const ms_fitter *f, const ms_descent *descent)
{
    return f->stepper.blurred &&
           f->stepper.hidden_gain >= 1e-6 * descent->tolerance * f->model.deviance;
}

typedef enum { MOVED, REFUSED, SETTLED } outcome;

static outcome try_step(ms_fitter *f, const ms_descent *descent, ms_point *point, region *r,
                        bool *blurred)
{
    ms_stepper *s = &f->stepper;
    size_t bytes = f->shape->parameter_count * sizeof(double);
    double deviance = point->deviance;
    double enough = descent->tolerance * deviance + 1e-4 * ms_objective_noise(&f->objective, 0);
    double noise = ms_objective_noise(&f->objective, deviance) + r->cancellation;
    s->damping = r->damping;
    ms_stepper_solve(s, &f->model, r->radius);
    double gain = s->gain, length = s->length, slope = s->slope;
    bool newton = s->damping == 0 && s->moving.count == s->free.count;
    *blurred = is_blurred(f, descent);
    r->damping = s->damping;
    if (r->evaluations++ == 0 && length > 0 && length < r->radius)
        r->radius = length;
    /* Gains below rounding error cannot be seen, but a Gauss-Newton step still finds digits of the
     * parameters for as long as each is shorter than the last. */
    bool unseen = newton && gain <= noise;
    if (!isfinite(gain) || (newton && gain <= enough) || (unseen && gain >= 0.9 * r->last_gain))
        return SETTLED;

    memcpy(f->trial, point->values, bytes);
    take_step(f, &f->model, f->trial);
    if (memcmp(f->trial, point->values, bytes) == 0)
        return SETTLED;
    double trial = judge_trial(f, descent, descent->project && !unseen);
    double actual = deviance - trial, ratio = gain > 0 ? actual / gain : 0;
    if (unseen && actual >= -noise)
        ratio = 1;
    else
        resize(r, length, slope, actual, ratio, deviance);
    bool moved = ratio >= 1e-4;
    if (moved) {
        memcpy(point->values, f->trial, bytes);
        point->deviance = trial;
        r->last_gain = gain;
        if (++r->moves % MOVES_IN_A_TREND == 0 && !unseen)
            follow_trend(f, descent, r->moves > MOVES_IN_A_TREND, point);
    }
    double small = enough > noise ? enough : noise;
    if ((fabs(actual) <= small && fabs(gain) <= small && ratio < 0.75) ||
        r->radius <= DBL_EPSILON * r->reach || r->radius == 0)
        return SETTLED;
    return moved ? MOVED : REFUSED;
}

static void descend(ms_fitter *f, const ms_descent *descent, ms_point *point)
{
    region r = {.radius = descent->resumes ? f->radius : 0, .last_gain = INFINITY};
    double earlier = INFINITY;
    outcome last = MOVED;
    if (!descent->resumes)
        memset(f->scales, 0, f->shape->parameter_count * sizeof *f->scales);
    f->model.reduction = f->part.reduction = MS_BY_PRODUCTS;
    point->converged = false;
    while (r.evaluations < descent->evaluations && !point->converged) {
        if (last != REFUSED) {
            ms_objective_linearise(&f->objective, point->values, &f->model);
            point->deviance = f->model.deviance;
        }
        if (point->deviance == INFINITY || f->objective.status != MODSEL_OK)
            break;
        if (last != REFUSED || descent->project)
            prepare_step(f, descent, point->values, &r);
        if (r.evaluations == descent->evaluations * 3 / 4)
            earlier = point->deviance;
        bool blurred;
        last = try_step(f, descent, point, &r, &blurred);
        point->converged = last == SETTLED;
        if (descent->exact && point->converged && r.damping > 0 && !blurred) {
            prepare_step(f, descent, point->values, &r);
            ms_stepper_solve(&f->stepper, &f->model, INFINITY);
            blurred = is_blurred(f, descent);
        }
        if (descent->hands_over && last == MOVED && r.damping > 0 &&
            r.last_gain < CRAWL * point->deviance)
            break;
        bool slow = r.evaluations == EVALUATIONS_BEFORE_QR;
        if (descent->exact && blurred && (point->converged || slow)) {
            f->model.reduction = f->part.reduction = MS_BY_REFLECTIONS;
            point->converged = false;
            r.last_gain = INFINITY;
            r.radius = sqrt(point->deviance) / MS_RANK_TOLERANCE;
            r.damping = 0;
            last = MOVED;
        }
    }
    f->part.reduction = MS_BY_PRODUCTS;
    f->radius = r.radius;
    if (descent->project && point->deviance != f->model.deviance)
        point->deviance = ms_objective_deviance(&f->objective, point->values);
    if (!point->converged && descent->last && earlier < INFINITY)
        point->converged = ms_fitter_gain(f, earlier, point->deviance) < NEGLIGIBLE_NLL;
}

/* On the way to an optimum at infinity terms may come to cancel, and then it is their rounding
 * errors that get fitted. That is rare, so only then is the way gone again, with every step
 * checked. */
void ms_descend(ms_fitter *fitter, const ms_descent *descent, ms_point *point)
{
    ms_fitter *f = fitter;
    size_t count = f->shape->parameter_count;
    ms_point other = {.values = memcpy(f->start, point->values, count * sizeof *f->start)};
    descend(f, descent, point);
    if (f->shape->linear.count == count)
        return;
    double doubt = ms_fitter_doubt(f, point->values, point->deviance);
    if (doubt == 0)
        return;
    ms_descent wary = *descent;
    wary.wary = true;
    wary.resumes = false;
    descend(f, &wary, &other);
    if (other.deviance + ms_fitter_doubt(f, other.values, other.deviance) < point->deviance + doubt)
        ms_point_copy(point, &other, count);
}

void ms_fitter_sharpness(const ms_fitter *fitter, double *sharpness)
{
    const ms_linearisation *model = &fitter->model;
    double sigma = sqrt(ms_target_dispersion(fitter->objective.target, model->deviance));
    for (size_t j = 0; j < fitter->shape->parameter_count; j++)
        sharpness[j] = NAN;
    for (size_t k = 0; k < model->parameters.count; k++)
        sharpness[model->parameters.items[k]] = model->norms[k] / sigma;
}
