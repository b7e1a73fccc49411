/* Newton's method, with the Hessian's eigenvalues replaced by their absolute values (Nocedal and
 * Wright 2006, section 3.4). The factor is unconstrained, so a variance of 0 or a correlation of 1
 * is an ordinary stationary point. Each step starts from the factor's singular value decomposition,
 * which puts its small directions last, where a triangle can represent them stably. */
#include "fit/mixed/newton.h"

#include "numeric/step_halving.h"

#include <string.h>

enum { MAX_STEPS = 200 };                 /* a step can double the factor, so 60 span any range */
static const double TOLERANCE = 1e-9;     /* on the fall in deviance that a step predicts */
static const double NOISE = 1e-4;         /* a predicted fall that rounding error may hide */
static const double MIN_CURVATURE = 1e-9; /* in the derivatives' scales; below it is flat */
static const double MAX_STEP = 2;         /* in those scales, along each eigenvector */

/* With unbalanced groups the deviance can have several minima. These starts are the standard
 * deviations of the standardised effects, in units of the residual one. */
static const double STARTS[] = {1, 0.1, 10, 1000};

/* With few groups, it can have a minimum for each choice between a slope's fixed and random parts,
 * so there are further starts in which one effect dominates. They cost little there. */
enum { FEW_GROUPS = 50 };
static const double DOMINANT = 100;

typedef struct search {
    ms_task *task;
    ms_mixed_deviance *deviance;
    size_t effects;
    double rss_floor;
    ms_mixed_derivatives derivatives;
} search;

typedef struct point {
    ms_mixed_factor factor;
    double deviance;
} point;

/* Destroys `matrix`. */
static ms_status evaluate(search *s, double *matrix, point *at)
{
    MS_TRY(ms_mixed_factor_of(s->task, s->effects, matrix, &at->factor));
    at->deviance = ms_mixed_deviance_at(s->deviance, &at->factor);
    return MODSEL_OK;
}

static ms_status take_step(search *s, const point *from, const double *step, double size, point *to)
{
    double matrix[MS_MAX_EFFECTS_SQUARED];
    ms_mixed_factor_matrix(s->effects, &from->factor, size, step, matrix);
    return evaluate(s, matrix, to);
}

/* Halves the step until the deviance falls by more than `least`, and then moves `at`. */
static ms_status search_line(search *s, const double *step, double least, point *at, bool *moved)
{
    *moved = false;
    for (int halvings = 0; halvings < MS_MAX_HALVINGS / 2 && !*moved; halvings++) {
        point trial;
        MS_TRY(take_step(s, at, step, ldexp(1, -halvings), &trial));
        *moved = trial.deviance < at->deviance - least;
        if (*moved)
            *at = trial;
    }
    return MODSEL_OK;
}

typedef struct directions {
    double newton[MS_MAX_FACTOR_ENTRIES];
    double fall; /* that the Newton step predicts */
    bool is_concave;
    double concave[MS_MAX_FACTOR_ENTRIES]; /* of the most negative curvature, to leave a saddle */
} directions;

static ms_status find_directions(search *s, const point *at, directions *found)
{
    ms_mixed_derivatives *d = &s->derivatives;
    const size_t count = d->hessian.columns;
    ms_mixed_deviance_derivatives(s->deviance, &at->factor, d);
    for (size_t b = 0; b < count; b++) {
        d->gradient[b] *= d->scales[b];
        for (size_t a = 0; a <= b; a++)
            ms_matrix_column(d->hessian, b)[a] *= d->scales[a] * d->scales[b];
    }
    double curvatures[MS_MAX_FACTOR_ENTRIES];
    MS_TRY(ms_matrix_eigen(s->task, d->hessian, curvatures));
    const double flat = MIN_CURVATURE * (double)s->deviance->mixed->groups.count;
    *found = (directions){.is_concave = curvatures[0] < -flat};
    for (size_t k = 0; k < count; k++) {
        const double *vector = ms_matrix_column(d->hessian, k);
        const double slope = ms_dot(count, vector, d->gradient);
        const double length = fmin(fabs(slope) / fmax(fabs(curvatures[k]), flat), MAX_STEP);
        ms_axpy(count, copysign(length, -slope), vector, found->newton);
        found->fall += length * fabs(slope) / 2;
    }
    for (size_t b = 0; b < count; b++) {
        found->newton[b] *= d->scales[b];
        found->concave[b] = d->hessian.values[b] * d->scales[b];
    }
    return MODSEL_OK;
}

/* `at` must be the last point that was evaluated. */
static ms_status descend(search *s, point *at, ms_mixed_outcome *outcome)
{
    *outcome = MS_MIXED_NOT_CONVERGED;
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        if (s->deviance->rss <= s->rss_floor) {
            *outcome = MS_MIXED_UNBOUNDED;
            break;
        }
        directions found;
        bool moved = false;
        MS_TRY(ms_task_poll(s->task));
        MS_TRY(find_directions(s, at, &found));
        if (found.fall > TOLERANCE)
            MS_TRY(search_line(s, found.newton, 0, at, &moved));
        if (!moved && found.is_concave)
            MS_TRY(search_line(s, found.concave, TOLERANCE, at, &moved));
        if (moved)
            continue;
        /* The last step is too small to show in the deviance, but it doubles the correct digits. */
        point last;
        MS_TRY(take_step(s, at, found.newton, 1, &last));
        if (last.deviance <= at->deviance + TOLERANCE)
            *at = last;
        *outcome = found.fall <= NOISE ? MS_MIXED_CONVERGED : MS_MIXED_NOT_CONVERGED;
        break;
    }
    return MODSEL_OK;
}

/* Makes an estimate on the boundary exactly singular. */
static void drop_null_axes(search *s, point *at)
{
    for (size_t k = s->effects; k-- > 0;) {
        ms_mixed_factor trial = at->factor;
        trial.lengths[k] = 0;
        if (!(ms_mixed_deviance_at(s->deviance, &trial) <= at->deviance + TOLERANCE))
            return;
        at->factor = trial;
    }
}

static void write_start(size_t effects, size_t index, double *factor)
{
    const bool equal = index < MS_COUNT_OF(STARTS);
    memset(factor, 0, effects * effects * sizeof *factor);
    for (size_t j = 0; j < effects; j++)
        factor[j + j * effects] = equal                              ? STARTS[index]
                                  : j == index - MS_COUNT_OF(STARTS) ? DOMINANT
                                                                     : 1;
}

ms_status ms_mixed_minimise(ms_task *task, ms_mixed_deviance *deviance, double rss_floor, bool warm,
                            double *factor, ms_mixed_outcome *outcome)
{
    MS_SCRATCH(scratch);
    const size_t q = deviance->mixed->effects, count = q * (q + 1) / 2;
    search s = {.task = task, .deviance = deviance, .effects = q, .rss_floor = rss_floor};
    MS_TRY(ms_matrix_new(task, &scratch, count, count, &s.derivatives.hessian));
    point best = {0};
    best.deviance = ms_mixed_deviance_at(deviance, &best.factor);
    /* An exact fit leaves nothing for the effects to explain. */
    const bool exact = !(deviance->rss > rss_floor && isfinite(best.deviance));
    *outcome = exact ? MS_MIXED_CONVERGED : MS_MIXED_UNBOUNDED;
    const bool few = q > 1 && deviance->mixed->groups.count <= FEW_GROUPS;
    const size_t starts = warm ? 1 : MS_COUNT_OF(STARTS) + (few ? q : 0);
    for (size_t k = 0; !exact && k < starts; k++) {
        if (!warm)
            write_start(q, k, factor);
        point at;
        ms_mixed_outcome reached;
        MS_TRY(evaluate(&s, factor, &at));
        MS_TRY(descend(&s, &at, &reached));
        if (reached != MS_MIXED_UNBOUNDED &&
            (*outcome == MS_MIXED_UNBOUNDED || at.deviance < best.deviance - TOLERANCE)) {
            best = at;
            *outcome = reached;
        }
    }
    drop_null_axes(&s, &best);
    ms_mixed_factor_matrix(q, &best.factor, 0, NULL, factor);
    return MODSEL_OK;
}
