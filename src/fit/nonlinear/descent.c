/* Levenberg-Marquardt with Moré's (1978) scaled trust region, within bounds. With projection the
 * linear parameters are undamped and solved afresh at each trial point, which is Kaufman's (1975)
 * form of variable projection. */
#include "fit/nonlinear/descent.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A final descent that reaches its evaluation limit has converged if its last quarter gained less
 * nll than this. */
#define NEGLIGIBLE_NLL 1e-3
/* A rounding error in nll below this is ignored. */
#define HARMLESS_NLL 1e-4
/* A damped step that gains a smaller fraction of the deviance counts as slow progress. */
#define SLOW_PROGRESS 1e-3
#define TIED_NLL 1e-5        /* no inference depends on so small a difference */
#define TIED_RATIO 1e-8      /* nor on this relative difference in deviance */
#define ROUNDING_MARGIN 3    /* the best of many trials is off by several typical errors */
#define MAX_SCALE_RATIO 1e50 /* keeps squared weights finite when a column vanishes */
#define PIVOT_TOLERANCE (0.1 * MS_RANK_TOLERANCE) /* so every column that counts in df moves */
/* A predicted deviance below this fraction of the last has lost too many digits, for comparing
 * steps and for ranking starts respectively. */
#define STEP_CANCELLATION 1e-2
#define START_CANCELLATION 1e-8
#define RESTART_RATIO 1e6     /* linear parameters that fit this badly are solved from zero */
#define MIN_WEAK_GAIN 1e-6    /* of the tolerance; small pivots that gain less do not call for QR */
#define MIN_VISIBLE_GAIN 1e-4 /* of the rounding error; ends the descent of an exact fit */
#define MIN_CONTRACTION 0.9   /* gains that shrink more slowly are rounding error */
/* The trust region's constants are those of Moré (1978) and MINPACK's lmder. */
#define INITIAL_RADIUS_FACTOR 100
#define ACCEPT_RATIO 1e-4
#define POOR_RATIO 0.25
#define GOOD_RATIO 0.75
#define MIN_SHRINK 0.1
#define MAX_SHRINK 0.5
#define MAX_RISE 99 /* a deviance that rises by this multiple gets the strongest shrink */

enum {
    MAX_GROWTH = 8, /* a parameter that changes by a larger factor is extrapolated linearly */
    STEPS_PER_PATTERN = 2,     /* one full zigzag */
    MAX_DOUBLINGS = 6,         /* of a pattern move; each costs an evaluation */
    MAX_REFINEMENTS = 3,       /* iterative refinement converges at once or not at all */
    EVALUATIONS_BEFORE_QR = 95 /* so slow a descent may be held back by ill-conditioning */
};

ms_status ms_fitter_init(ms_fitter *fitter, ms_task *task, const ms_tape *tape,
                         const ms_shape *shape, const double *lower, const double *upper,
                         const ms_target *target, ms_arena *arena)
{
    size_t count = shape->parameter_count, size = count + 1, linear = shape->linear.count + 1;
    *fitter = (ms_fitter){.shape = shape,
                          .lower = lower,
                          .upper = upper,
                          .model.parameters = shape->smooth,
                          .part = {.parameters = shape->linear, .marked_only = true}};
    MS_TRY(ms_objective_init(&fitter->objective, task, tape, count, target, arena));
    MS_TRY(ms_trust_step_init(&fitter->subproblem, task, fitter->objective.kernels, count, arena));
    MS_ALLOC(task, arena, fitter->scales, 8 * count + size * size + linear * linear + MS_LANES);
    fitter->trial = fitter->scales + count;
    fitter->work = fitter->trial + count;
    fitter->pattern_from = fitter->work + count;
    fitter->pattern_to = fitter->pattern_from + count;
    fitter->start = fitter->pattern_to + count;
    fitter->model.norms = fitter->start + count;
    fitter->part.norms = fitter->model.norms + count;
    fitter->model.reduced = fitter->part.norms + count;
    fitter->part.reduced = fitter->model.reduced + size * size;
    return MODSEL_OK;
}

/* The active-set rule: a column is free unless it is zero or its score points out of the bounds. */
static void free_columns(ms_fitter *f, const ms_linearisation *model, const double *values)
{
    ms_trust_step *s = &f->subproblem;
    s->free.count = 0;
    for (uint32_t k = 0; k < model->parameters.count; k++) {
        size_t j = model->parameters.items[k];
        double norm = model->norms[k];
        if (!(norm > 0 && norm < INFINITY))
            continue;
        if ((values[j] <= f->lower[j] && ms_linearisation_score(model, k) <= 0) ||
            (values[j] >= f->upper[j] && ms_linearisation_score(model, k) >= 0))
            continue;
        s->lowest[k] = (f->lower[j] - values[j]) * norm;
        s->highest[k] = (f->upper[j] - values[j]) * norm;
        s->weights[k] = 0;
        s->free.items[s->free.count++] = k;
    }
    if (model->reduction == MS_QR)
        s->free.count = ms_trust_step_pivot(s, model, PIVOT_TOLERANCE);
}

static void take_step(const ms_fitter *f, const ms_linearisation *model, double *values)
{
    const ms_trust_step *s = &f->subproblem;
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

/* Takes one Gauss-Newton step in the linear parameters, and returns the predicted deviance. */
static double step_linear(ms_fitter *f, double *values)
{
    ms_objective_linearise(&f->objective, values, &f->part);
    if (f->part.deviance == INFINITY)
        return INFINITY;
    free_columns(f, &f->part, values);
    ms_trust_step_solve(&f->subproblem, &f->part, INFINITY);
    if (!(f->subproblem.gain > 0))
        return f->part.deviance;
    take_step(f, &f->part, values);
    return f->part.deviance - f->subproblem.gain;
}

static void clear_linear(const ms_fitter *f, double *values)
{
    for (size_t k = 0; k < f->shape->linear.count; k++) {
        size_t j = f->shape->linear.items[k];
        values[j] = ms_fitter_clamp(f, j, 0);
    }
}

/* The predicted deviance is a difference, so iterative refinement follows if it cancels. */
static double project_least_squares(ms_fitter *f, double *values, double cancellation)
{
    for (int round = 0; round < MAX_REFINEMENTS; round++) {
        double deviance = step_linear(f, values);
        if (round == 0 && f->part.deviance > RESTART_RATIO * f->objective.magnitude &&
            cancellation > START_CANCELLATION) {
            clear_linear(f, values);
            deviance = step_linear(f, values);
        }
        if (deviance >= cancellation * f->part.deviance)
            return deviance;
    }
    return ms_objective_deviance(&f->objective, values);
}

/* Takes one step of Fisher scoring in the linear parameters, if that lowers the deviance. */
static double project_by_scoring(ms_fitter *f, double *values, bool from_response)
{
    size_t bytes = f->shape->parameter_count * sizeof *values;
    memcpy(f->work, values, bytes);
    f->part.from_response = from_response;
    if (from_response)
        clear_linear(f, f->work);
    step_linear(f, f->work);
    f->part.from_response = false;
    double before = from_response ? ms_objective_deviance(&f->objective, values) : f->part.deviance;
    if (before == INFINITY && !from_response)
        return before;
    double after = ms_objective_deviance(&f->objective, f->work);
    if (after < before)
        memcpy(values, f->work, bytes);
    return after < before ? after : before;
}

double ms_fitter_project(ms_fitter *fitter, double *values)
{
    if (fitter->shape->linear.count == 0)
        return ms_objective_deviance(&fitter->objective, values);
    return fitter->objective.plain ? project_least_squares(fitter, values, STEP_CANCELLATION)
                                   : project_by_scoring(fitter, values, false);
}

double ms_fitter_solve_linear(ms_fitter *fitter, double *values)
{
    if (fitter->shape->linear.count == 0)
        return ms_objective_deviance(&fitter->objective, values);
    if (!fitter->objective.plain)
        return project_by_scoring(fitter, values, true);
    clear_linear(fitter, values);
    return project_least_squares(fitter, values, START_CANCELLATION);
}

double ms_fitter_rounding_bound(ms_fitter *fitter, const double *values, double deviance)
{
    if (deviance == INFINITY)
        return 0;
    double noise = ms_objective_cancellation(&fitter->objective, values, deviance);
    return noise > 0 && ms_fitter_gain(fitter, deviance + noise, deviance) > HARMLESS_NLL
               ? ROUNDING_MARGIN * noise
               : 0;
}

static double trial_deviance(ms_fitter *f, const ms_descent *descent, bool projects)
{
    double deviance =
        projects ? ms_fitter_project(f, f->trial) : ms_objective_deviance(&f->objective, f->trial);
    return descent->checks_cancellation && ms_fitter_rounding_bound(f, f->trial, deviance) > 0
               ? INFINITY
               : deviance;
}

typedef struct trust_region {
    double radius;
    double damping;
    double parameter_norm; /* the scaled length of the parameters themselves */
    double cancellation;   /* the deviance's rounding error from terms that cancel */
    double last_gain;
    size_t evaluations;
    size_t moves;
} trust_region;

/* Chooses the free columns, and scales each by its largest norm so far (Moré's section 6). */
static void prepare_step(ms_fitter *f, const ms_descent *descent, const double *values,
                         trust_region *r)
{
    ms_trust_step *s = &f->subproblem;
    free_columns(f, &f->model, values);
    double squares = 0, largest = 0;
    for (size_t i = 0; i < s->free.count; i++) {
        size_t k = s->free.items[i], j = f->model.parameters.items[k];
        double norm = f->model.norms[k], term = fabs(norm * values[j]);
        largest = term > largest ? term : largest;
        if (descent->project && f->shape->roles[j].linear)
            continue;
        f->scales[k] = f->scales[k] < norm ? norm : f->scales[k];
        s->weights[k] =
            f->scales[k] < MAX_SCALE_RATIO * norm ? f->scales[k] / norm : MAX_SCALE_RATIO;
        double part = s->weights[k] * norm * values[j];
        squares += part * part;
    }
    r->parameter_norm = sqrt(squares);
    r->cancellation =
        DBL_EPSILON * largest * sqrt(f->model.deviance / (double)f->objective.target->rows.count);
    if (r->radius == 0)
        r->radius = fmax(INITIAL_RADIUS_FACTOR * r->parameter_norm, sqrt(f->model.deviance));
}

/* Updates the radius from the ratio of actual to predicted gain (Moré's section 7). */
static void update_radius(trust_region *r, double length, double slope, double actual, double ratio,
                          double deviance)
{
    if (!(ratio > POOR_RATIO)) {
        double shrink = actual >= 0 ? MAX_SHRINK : slope / (2 * slope - actual);
        if (!(shrink > MIN_SHRINK && actual > -MAX_RISE * deviance))
            shrink = MIN_SHRINK;
        shrink = shrink < MAX_SHRINK ? shrink : MAX_SHRINK;
        /* After an increase, the new region must exclude the rejected step. */
        double longest = actual >= 0 ? 10 * length : length;
        r->radius = shrink * (r->radius < longest ? r->radius : longest);
        r->damping /= shrink;
    } else if (r->damping == 0 || ratio >= GOOD_RATIO) {
        r->radius = length > 0 ? 2 * length : r->radius;
        r->damping *= 0.5;
    }
}

/* Extrapolation is geometric where possible, because most valleys hold some product of parameters
 * constant. */
static double extrapolate(double from, double to, double value, int doublings)
{
    double factor = to / from;
    if (!(factor < MAX_GROWTH && factor > 1.0 / MAX_GROWTH))
        return value + (1 << doublings) * (to - from);
    for (; doublings > 0; doublings--)
        factor *= factor;
    return value * factor;
}

/* With large residuals, or far up an exponential, Gauss-Newton steps zigzag or fall short. A
 * pattern move extrapolates the sum of the last steps (Hooke & Jeeves 1961). */
static void pattern_move(ms_fitter *f, const ms_descent *descent, bool has_base, ms_point *point)
{
    size_t count = f->shape->parameter_count;
    memcpy(f->pattern_from, f->pattern_to, count * sizeof *f->pattern_to);
    memcpy(f->pattern_to, point->values, count * sizeof *f->pattern_to);
    for (int doublings = 0; has_base && doublings < MAX_DOUBLINGS; doublings++) {
        for (size_t j = 0; j < count; j++)
            f->trial[j] = ms_fitter_clamp(
                f, j,
                extrapolate(f->pattern_from[j], f->pattern_to[j], point->values[j], doublings));
        double trial = trial_deviance(f, descent, descent->project);
        if (!(trial < point->deviance))
            return;
        ms_point_copy(point, &(ms_point){f->trial, trial, false}, count);
    }
}

/* A redundant parameter also gives a small pivot, but no gain, so it does not count. */
static bool is_ill_conditioned(const ms_fitter *f, const ms_descent *descent)
{
    return f->subproblem.ill_conditioned &&
           f->subproblem.weak_gain >= MIN_WEAK_GAIN * descent->tolerance * f->model.deviance;
}

typedef enum { ACCEPTED, REJECTED, CONVERGED } outcome;

static outcome try_step(ms_fitter *f, const ms_descent *descent, ms_point *point, trust_region *r,
                        bool *ill_conditioned)
{
    ms_trust_step *s = &f->subproblem;
    size_t bytes = f->shape->parameter_count * sizeof(double);
    double deviance = point->deviance;
    double min_gain =
        descent->tolerance * deviance + MIN_VISIBLE_GAIN * ms_objective_rounding(&f->objective, 0);
    double noise = ms_objective_rounding(&f->objective, deviance) + r->cancellation;
    s->damping = r->damping;
    ms_trust_step_solve(s, &f->model, r->radius);
    double gain = s->gain, length = s->length, slope = s->slope;
    bool newton = s->damping == 0 && s->moving.count == s->free.count;
    *ill_conditioned = is_ill_conditioned(f, descent);
    r->damping = s->damping;
    if (r->evaluations++ == 0 && length > 0 && length < r->radius)
        r->radius = length;
    /* A gain below rounding error cannot be checked, but Gauss-Newton steps still improve the
     * parameters for as long as their predicted gains shrink. */
    bool below_rounding = newton && gain <= noise;
    if (!isfinite(gain) || (newton && gain <= min_gain) ||
        (below_rounding && gain >= MIN_CONTRACTION * r->last_gain))
        return CONVERGED;

    memcpy(f->trial, point->values, bytes);
    take_step(f, &f->model, f->trial);
    if (memcmp(f->trial, point->values, bytes) == 0)
        return CONVERGED;
    double trial = trial_deviance(f, descent, descent->project && !below_rounding);
    double actual = deviance - trial, ratio = gain > 0 ? actual / gain : 0;
    if (below_rounding && actual >= -noise)
        ratio = 1;
    else
        update_radius(r, length, slope, actual, ratio, deviance);
    bool moved = ratio >= ACCEPT_RATIO;
    if (moved) {
        memcpy(point->values, f->trial, bytes);
        point->deviance = trial;
        r->last_gain = gain;
        if (++r->moves % STEPS_PER_PATTERN == 0 && !below_rounding)
            pattern_move(f, descent, r->moves > STEPS_PER_PATTERN, point);
    }
    double negligible = min_gain > noise ? min_gain : noise;
    if ((fabs(actual) <= negligible && fabs(gain) <= negligible && ratio < GOOD_RATIO) ||
        r->radius <= DBL_EPSILON * r->parameter_norm || r->radius == 0)
        return CONVERGED;
    return moved ? ACCEPTED : REJECTED;
}

static void descend(ms_fitter *f, const ms_descent *descent, ms_point *point)
{
    trust_region r = {.radius = descent->resumes ? f->radius : 0, .last_gain = INFINITY};
    double before_last_quarter = INFINITY;
    outcome last = ACCEPTED;
    if (!descent->resumes)
        memset(f->scales, 0, f->shape->parameter_count * sizeof *f->scales);
    f->model.reduction = f->part.reduction = MS_NORMAL_EQUATIONS;
    point->converged = false;
    while (r.evaluations < descent->evaluations && !point->converged) {
        if (last != REJECTED) {
            ms_objective_linearise(&f->objective, point->values, &f->model);
            point->deviance = f->model.deviance;
        }
        if (point->deviance == INFINITY || f->objective.status != MODSEL_OK)
            break;
        if (last != REJECTED || descent->project)
            prepare_step(f, descent, point->values, &r);
        if (r.evaluations == descent->evaluations * 3 / 4)
            before_last_quarter = point->deviance;
        bool ill_conditioned;
        last = try_step(f, descent, point, &r, &ill_conditioned);
        point->converged = last == CONVERGED;
        if (descent->exact && point->converged && r.damping > 0 && !ill_conditioned) {
            prepare_step(f, descent, point->values, &r);
            ms_trust_step_solve(&f->subproblem, &f->model, INFINITY);
            ill_conditioned = is_ill_conditioned(f, descent);
        }
        if (descent->stops_when_slow && last == ACCEPTED && r.damping > 0 &&
            r.last_gain < SLOW_PROGRESS * point->deviance)
            break;
        bool slow = r.evaluations == EVALUATIONS_BEFORE_QR;
        if (descent->exact && ill_conditioned && (point->converged || slow)) {
            f->model.reduction = f->part.reduction = MS_QR;
            point->converged = false;
            r.last_gain = INFINITY;
            r.radius = sqrt(point->deviance) / MS_RANK_TOLERANCE;
            r.damping = 0;
            last = ACCEPTED;
        }
    }
    f->part.reduction = MS_NORMAL_EQUATIONS;
    f->radius = r.radius;
    if (descent->project && point->deviance != f->model.deviance)
        point->deviance = ms_objective_deviance(&f->objective, point->values);
    if (!point->converged && descent->last && before_last_quarter < INFINITY)
        point->converged = ms_fitter_gain(f, before_last_quarter, point->deviance) < NEGLIGIBLE_NLL;
}

/* Towards an optimum at infinity, terms may cancel until rounding errors are being fitted. That is
 * rare, so only then is the descent repeated with a cancellation check at each step. */
void ms_descend(ms_fitter *fitter, const ms_descent *descent, ms_point *point)
{
    size_t count = fitter->shape->parameter_count;
    ms_point other = {.values =
                          memcpy(fitter->start, point->values, count * sizeof *fitter->start)};
    descend(fitter, descent, point);
    if (fitter->shape->linear.count == count)
        return;
    double bound = ms_fitter_rounding_bound(fitter, point->values, point->deviance);
    if (bound == 0)
        return;
    ms_descent checked = *descent;
    checked.checks_cancellation = true;
    checked.resumes = false;
    descend(fitter, &checked, &other);
    if (other.deviance + ms_fitter_rounding_bound(fitter, other.values, other.deviance) <
        point->deviance + bound)
        ms_point_copy(point, &other, count);
}

void ms_fitter_root_information(const ms_fitter *fitter, double *root_information)
{
    const ms_linearisation *model = &fitter->model;
    double sigma = sqrt(ms_target_dispersion(fitter->objective.target, model->deviance));
    for (size_t j = 0; j < fitter->shape->parameter_count; j++)
        root_information[j] = NAN;
    for (size_t k = 0; k < model->parameters.count; k++)
        root_information[model->parameters.items[k]] = model->norms[k] / sigma;
}

bool ms_optima_tie(const ms_fitter *fitter, double a, double b)
{
    if (a == INFINITY || b == INFINITY)
        return false;
    double gap = fabs(a - b);
    return gap <= TIED_RATIO * a ||
           gap <= MS_TIE_ROUNDING_FACTOR * ms_objective_rounding(&fitter->objective, a) ||
           fabs(ms_fitter_gain(fitter, a, b)) <= TIED_NLL;
}
