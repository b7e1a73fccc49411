/* Each rewriting is suggested by the tree and kept only if the deviance is unchanged, so a
 * parameter that is also used elsewhere is safe. */
#include "fit/nonlinear/phase.h"

#include "expr/evaluate.h"
#include "fit/nonlinear/state.h"

#include <math.h>
#include <string.h>

#define NONE SIZE_MAX

#define SAME_DEVIANCE 1e-10 /* relative; allows for the refit of the linear parameters */

enum { PROBED_ROWS = 8 };   /* enough to tell a constant derivative from a varying one */
enum { SCORING_STEPS = 4 }; /* a link makes the refit iterative */

typedef struct sinusoid {
    size_t phase, frequency, amplitude; /* parameters, or NONE */
    double period;                      /* the change of `phase` that makes a whole turn */
} sinusoid;

typedef struct phase_search {
    ms_solver *solver;
    ms_point point;
    double *trial;
    sinusoid *sinusoids;
    size_t count;
} phase_search;

/* Returns the nearest parameter that is a factor of `node`'s product, or NONE. */
static size_t find_amplitude(const ms_shape *shape, size_t node)
{
    for (size_t parent; (parent = shape->branches[node].parent) != node; node = parent) {
        ms_op op = shape->expr.nodes[parent].op;
        size_t other = node + 1 == parent ? ms_shape_left(shape, parent) : parent - 1;
        if (op != MS_OP_MUL && op != MS_OP_NEG && !(op == MS_OP_DIV && other > node))
            break;
        for (size_t leaf = shape->branches[other].first; other != node && leaf <= other; leaf++) {
            if (shape->expr.nodes[leaf].op != MS_OP_PARAMETER)
                continue;
            size_t top = shape->branches[leaf].parent;
            while (top != parent && (shape->expr.nodes[top].op == MS_OP_MUL ||
                                     shape->expr.nodes[top].op == MS_OP_DIV ||
                                     shape->expr.nodes[top].op == MS_OP_NEG))
                top = shape->branches[top].parent;
            if (top == parent)
                return shape->expr.nodes[leaf].index;
        }
    }
    return NONE;
}

ms_status ms_solver_wave_slopes(const ms_solver *s, size_t node, const double *values,
                                ms_arena *arena, double **slopes)
{
    const ms_target *target = s->whole.objective.target;
    uint32_t index[PROBED_ROWS];
    double arguments[PROBED_ROWS], *jacobian;
    MS_ALLOC(s->task, arena, jacobian, PROBED_ROWS * s->count);
    ms_random random = ms_random_stream(0, "phase", 0); /* Even steps could alias the design. */
    for (size_t i = 0; i < PROBED_ROWS; i++)
        index[i] = (uint32_t)ms_rows_at(target->rows, ms_random_below(&random, target->rows.count));
    MS_TRY(ms_expr_differentiate(s->task, ms_expr_subtree(s->shape.expr, node - 1), values,
                                 s->count, target->data->table, (ms_rows){index, 0, PROBED_ROWS},
                                 arguments, jacobian, PROBED_ROWS));
    for (size_t j = 0; j < s->count; j++) {
        jacobian[j] = jacobian[j * PROBED_ROWS];
        for (size_t i = 1; i < PROBED_ROWS; i++)
            jacobian[j] = jacobian[j * PROBED_ROWS + i] == jacobian[j] ? jacobian[j] : NAN;
    }
    *slopes = jacobian;
    return MODSEL_OK;
}

/* Any parameter of the argument but a phase sets the frequency, period or wavelength. */
static ms_status describe_sinusoid(const phase_search *p, size_t node, ms_arena *arena, sinusoid *w)
{
    const ms_solver *s = p->solver;
    double *slopes;
    MS_TRY(ms_solver_wave_slopes(s, node, p->point.values, arena, &slopes));
    *w = (sinusoid){NONE, NONE, find_amplitude(&s->shape, node), 0};
    double turn = s->shape.expr.nodes[node].op == MS_OP_TAN ? M_PI : 2 * M_PI;
    for (size_t j = 0; j < s->count; j++) {
        if (isnan(slopes[j]) && w->frequency == NONE) {
            w->frequency = j;
        } else if (isnormal(slopes[j]) &&
                   (w->phase == NONE || s->shape.roles[j].uses < s->shape.roles[w->phase].uses)) {
            w->phase = j;
            w->period = turn / fabs(slopes[j]);
        }
    }
    return MODSEL_OK;
}

/* Reduces a phase modulo its period, to the value nearest zero that its bounds allow. */
static double wrap(const ms_solver *s, const sinusoid *w, double value)
{
    double lower = s->lower[w->phase], upper = s->upper[w->phase];
    value = remainder(value, w->period);
    if (value == -w->period / 2)
        value = -value;
    if (value < lower)
        return value + ceil((lower - value) / w->period) * w->period;
    return value > upper ? value - ceil((value - upper) / w->period) * w->period : value;
}

static double *begin_trial(const phase_search *p)
{
    return memcpy(p->trial, p->point.values, p->solver->count * sizeof *p->trial);
}

/* Moves to the trial if it fits as well, with its linear parameters solved again if `refit`. */
static bool accept_trial(phase_search *p, bool refit)
{
    ms_fitter *f = &p->solver->whole;
    for (size_t j = 0; j < p->solver->count; j++)
        if (ms_fitter_clamp(f, j, p->trial[j]) != p->trial[j])
            return false;
    double before = p->point.deviance;
    double noise = ms_objective_cancellation(&f->objective, p->point.values, before);
    if (refit) {
        ms_fitter_solve_linear(f, p->trial);
        for (int step = 0; step < SCORING_STEPS; step++)
            ms_fitter_project(f, p->trial);
    }
    double after = ms_objective_deviance(&f->objective, p->trial);
    if (!(fabs(after - before) <=
          SAME_DEVIANCE * before +
              MS_TIE_ROUNDING_FACTOR * (noise + ms_objective_rounding(&f->objective, before))))
        return false;
    ms_point_copy(&p->point, &(ms_point){p->trial, after, true}, p->solver->count);
    return true;
}

static void negate(const phase_search *p, size_t parameter)
{
    if (parameter != NONE)
        p->trial[parameter] = -p->point.values[parameter];
}

/* Harmonics have the same frequency, so their phases change with it: w*t + p changes sign if p
 * does, and w*(t - p) if p does not. A sine then needs its amplitude negated, or a half turn. */
static void make_frequency_positive(phase_search *p, size_t frequency)
{
    enum { PHASE = 1, AMPLITUDE = 2, HALF_TURN = 4, REFIT = 8, VARIANTS = REFIT + AMPLITUDE };
    for (int variant = 0; variant < VARIANTS && p->point.values[frequency] < 0; variant++) {
        begin_trial(p);
        negate(p, frequency);
        for (const sinusoid *w = p->sinusoids; w < p->sinusoids + p->count; w++) {
            if (w->frequency != frequency)
                continue;
            negate(p, variant & AMPLITUDE ? w->amplitude : NONE);
            if (w->phase != NONE)
                p->trial[w->phase] = wrap(p->solver, w,
                                          (variant & PHASE ? -1 : 1) * p->point.values[w->phase] +
                                              (variant & HALF_TURN ? w->period / 2 : 0));
        }
        accept_trial(p, variant & REFIT);
    }
}

static void make_amplitude_positive(phase_search *p, const sinusoid *w)
{
    for (int refit = 0; refit < 2 && p->point.values[w->amplitude] < 0; refit++) {
        double *trial = begin_trial(p);
        negate(p, w->amplitude);
        trial[w->phase] = wrap(p->solver, w, trial[w->phase] + w->period / 2);
        if (accept_trial(p, refit))
            return;
    }
}

ms_status ms_solver_reduce_phases(ms_solver *solver, bool signs, double *values, double *deviance)
{
    const ms_shape *shape = &solver->shape;
    MS_SCRATCH(scratch);
    phase_search p = {solver, {values, *deviance, true}, .trial = solver->work};
    for (size_t node = 0; node < shape->expr.count; node++) {
        ms_op op = shape->expr.nodes[node].op;
        if ((op != MS_OP_SIN && op != MS_OP_COS && op != MS_OP_TAN) ||
            !shape->branches[node].has_parameter || !shape->branches[node].has_variable)
            continue;
        if (!p.sinusoids)
            MS_ALLOC(solver->task, &scratch, p.sinusoids, shape->expr.count);
        MS_TRY(describe_sinusoid(&p, node, &scratch, &p.sinusoids[p.count++]));
    }
    for (size_t k = 0; signs && k < p.count; k++)
        if (p.sinusoids[k].frequency != NONE)
            make_frequency_positive(&p, p.sinusoids[k].frequency);
    for (size_t k = 0; k < p.count; k++) {
        const sinusoid *w = &p.sinusoids[k];
        if (w->phase == NONE)
            continue;
        if (signs && w->amplitude != NONE)
            make_amplitude_positive(&p, w);
        begin_trial(&p)[w->phase] = wrap(solver, w, values[w->phase]);
        if (p.trial[w->phase] != values[w->phase])
            accept_trial(&p, false);
    }
    *deviance = p.point.deviance;
    return ms_solver_status(solver);
}
