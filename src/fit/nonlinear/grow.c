/* Each stage starts from the optimum with a copy fewer. The new copy is fitted to what the others
 * leave, or made by splitting one of them, as in greedy mixture learning (Verbeek, Vlassis & Kröse
 * 2003). A stage depends only on its own formula and rows, so the counts of a range share it. */
#include "fit/nonlinear/grow.h"

#include "expr/evaluate.h"
#include "fit/nonlinear/degenerate.h"
#include "fit/nonlinear/state.h"
#include "language/copies.h"

#include <math.h>
#include <string.h>

#define STAGE_TOLERANCE 1e-10 /* the last stage is polished to the plan's tolerance afterwards */
#define TRIAL_TOLERANCE 1e-6  /* enough to tell optima apart */
/* The halves of a split copy move apart until each differs from it by about this fraction. */
#define SPLIT_CHANGE 0.35
/* A copy that lowers nll by this much is more than noise, so a better arrangement is sought. */
#define DECISIVE_GAIN 5.0

enum {
    TRIAL_STEPS = 40,
    BRIEF_SEARCHES = 4, /* they end at lesser features, which may gain more once all copies move */
    BRIEF_STARTS = 3,
    JOINT_STARTS = 24 /* of the search over all the copies together */
};

/* A formula with some copies left out, or some parameters held. */
typedef struct part {
    ms_formula formula;
    size_t *source; /* each parameter's index in the formula that it was made from */
    ms_solver *solver;
} part;

typedef struct stage {
    ms_task *task;
    const ms_target *target;
    part model;
    size_t count;
    uint32_t added;   /* the new copy */
    double *previous; /* the optimum without it; NaN for its parameters */
    double previous_deviance;
    ms_point best, trial;
    bool best_is_sound;
} stage;

/* Leaves out the copies that `absent` marks, none of which is the first of its repeat, and holds
 * the parameters at the values of `held` that are not NaN. Either may be NULL. */
static ms_status make_part(ms_task *task, const ms_formula *whole, const ms_target *target,
                           const bool *absent, const double *held, ms_arena *arena, part *made)
{
    ms_node *nodes;
    ms_declaration *parameters;
    uint32_t *renumbered;
    size_t size = 0, count = 0;
    MS_ALLOC(task, arena, nodes, whole->right.count);
    MS_ALLOC(task, arena, parameters, whole->parameter_count);
    MS_ALLOC(task, arena, renumbered, whole->parameter_count);
    MS_ALLOC(task, arena, made->source, whole->parameter_count);
    for (size_t j = 0; j < whole->parameter_count; j++) {
        if ((absent && absent[whole->parameters[j].place.copy]) || (held && !isnan(held[j])))
            continue;
        renumbered[j] = (uint32_t)count;
        made->source[count] = j;
        parameters[count++] = whole->parameters[j];
    }
    for (size_t i = 0; i < whole->right.count; i++) {
        ms_node node = whole->right.nodes[i];
        if (node.op == MS_OP_PARAMETER && held && !isnan(held[node.index]))
            node = (ms_node){MS_OP_NUMBER, 0, held[node.index]};
        else if (node.op == MS_OP_PARAMETER)
            node.index = renumbered[node.index];
        nodes[size++] = node;
        if (absent && absent[ms_node_copy(node)]) {
            size -= ms_expr_subtree(whole->right, i).count;
            i++; /* past the sum that adds it */
        }
    }
    made->formula = (ms_formula){.right = {nodes, size}, count, parameters};
    return ms_solver_new(task, made->formula.right, count, parameters, target, arena,
                         &made->solver);
}

/* Keeps the trial point if it is the best so far. One with a spike or a vanished copy gives way to
 * any other that improves on the previous stage. */
static ms_status consider(stage *s)
{
    const double deviance = s->trial.deviance;
    if (!(deviance < INFINITY) || (s->best_is_sound && deviance >= s->best.deviance))
        return MODSEL_OK;
    ms_degeneracy state;
    uint32_t copy;
    MS_TRY(ms_find_degenerate_copy(s->task, &s->model.formula, s->target, s->trial.values, deviance,
                                   &state, &copy));
    const bool is_sound = state == MS_COPY_SOUND && deviance <= s->previous_deviance;
    if (is_sound || (!s->best_is_sound && deviance < s->best.deviance)) {
        ms_point_copy(&s->best, &s->trial, s->count);
        s->best_is_sound = is_sound;
    }
    return MODSEL_OK;
}

static ms_status descend(stage *s, double tolerance, size_t steps)
{
    ms_solver *solver = s->model.solver;
    for (size_t j = 0; j < s->count; j++)
        s->trial.values[j] = ms_fitter_clamp(&solver->whole, j, s->trial.values[j]);
    const ms_descent descent = {tolerance, steps, .project = solver->shape.linear.count < s->count,
                                .exact = true};
    s->trial.converged = false;
    ms_descend(&solver->whole, &descent, &s->trial);
    MS_TRY(ms_solver_status(solver));
    return consider(s);
}

/* Searches over the free parameters of `over`, from any starts that were typed. */
static ms_status search(ms_task *task, const part *over, size_t starts, uint64_t stream,
                        double *values, double *deviance)
{
    MS_SCRATCH(scratch);
    const size_t count = over->formula.parameter_count;
    double *start, *found;
    MS_ALLOC(task, &scratch, start, count);
    MS_ALLOC(task, &scratch, found, count);
    for (size_t j = 0; j < count; j++)
        start[j] = over->formula.parameters[j].start;
    const ms_solve_plan plan = {start, starts, TRIAL_TOLERANCE, .brief = true, .stream = stream};
    ms_solution solution;
    MS_TRY(ms_solve(over->solver, &plan, found, &solution));
    for (size_t j = 0; j < count; j++)
        values[over->source ? over->source[j] : j] = found[j];
    *deviance = solution.deviance;
    return MODSEL_OK;
}

/* Fits one copy afresh, with the nonlinear parameters of the rest held at `from`. */
static ms_status place_copy(stage *s, uint32_t copy, const double *from, size_t brief_searches)
{
    MS_SCRATCH(scratch);
    double *held;
    MS_ALLOC(s->task, &scratch, held, s->count);
    for (size_t j = 0; j < s->count; j++) {
        const bool is_free = s->model.formula.parameters[j].place.copy == copy ||
                             s->model.solver->shape.roles[j].linear;
        held[j] = is_free ? NAN : from[j];
    }
    part alone;
    MS_TRY(make_part(s->task, &s->model.formula, s->target, NULL, held, &scratch, &alone));
    for (size_t k = 0; k <= brief_searches; k++) {
        double deviance;
        memcpy(s->trial.values, held, s->count * sizeof *held);
        MS_TRY(search(s->task, &alone, k ? BRIEF_STARTS : 0, k, s->trial.values, &deviance));
        if (deviance < INFINITY)
            MS_TRY(descend(s, TRIAL_TOLERANCE, TRIAL_STEPS));
    }
    return MODSEL_OK;
}

/* Sets the trial point to the previous optimum, with the new copy equal to `copy`, and the linear
 * parameters divided so that the new one takes `share`. Returns false if the two differ in form. */
static bool duplicate(stage *s, uint32_t copy, double share)
{
    const ms_declaration *p = s->model.formula.parameters;
    memcpy(s->trial.values, s->previous, s->count * sizeof *s->previous);
    for (size_t j = 0; j < s->count; j++) {
        if (p[j].place.copy != s->added)
            continue;
        const size_t twin = ms_copy_parameter(s->count, p, copy, p[j].place.slot);
        if (twin == s->count)
            return false;
        const bool linear = s->model.solver->shape.roles[j].linear;
        s->trial.values[j] = s->previous[twin] * (linear ? share : 1);
        s->trial.values[twin] *= linear ? 1 - share : 1;
    }
    return true;
}

/* Splits a copy along each of its nonlinear parameters in turn. */
static ms_status split_copy(stage *s, uint32_t copy)
{
    MS_SCRATCH(scratch);
    const ms_formula *formula = &s->model.formula;
    const size_t rows = s->target->rows.count;
    double *curve, *slopes;
    MS_ALLOC(s->task, &scratch, curve, rows);
    MS_ALLOC(s->task, &scratch, slopes, rows * s->count);
    MS_TRY(ms_expr_differentiate(s->task, ms_copy_subtree(formula->right, copy), s->previous,
                                 s->count, s->target->data->table, s->target->rows, curve, slopes,
                                 rows));
    for (size_t j = 0; j < s->count; j++) {
        const ms_copy_place place = formula->parameters[j].place;
        if (place.copy != s->added || s->model.solver->shape.roles[j].linear ||
            !duplicate(s, copy, 0.5))
            continue;
        const size_t twin = ms_copy_parameter(s->count, formula->parameters, copy, place.slot);
        double size = 0, slope = 0;
        for (size_t i = 0; i < rows; i++) {
            size += curve[i] * curve[i];
            slope += slopes[twin * rows + i] * slopes[twin * rows + i];
        }
        const double step = SPLIT_CHANGE * sqrt(size / slope);
        if (!isfinite(step))
            continue;
        s->trial.values[twin] -= step;
        s->trial.values[j] += step;
        MS_TRY(descend(s, TRIAL_TOLERANCE, TRIAL_STEPS));
    }
    return MODSEL_OK;
}

static ms_status search_jointly(stage *s, size_t starts, uint64_t stream)
{
    const part all = {s->model.formula, NULL, s->model.solver};
    MS_TRY(search(s->task, &all, starts, stream, s->trial.values, &s->trial.deviance));
    return consider(s);
}

/* Where only a spike would improve on the previous optimum, the new copy gets no height. */
static ms_status keep_previous(stage *s)
{
    ms_fitter *fitter = &s->model.solver->whole;
    if (!duplicate(s, s->added - 1, 0))
        return MODSEL_OK;
    for (size_t j = 0; j < s->count; j++)
        s->trial.values[j] = ms_fitter_clamp(fitter, j, s->trial.values[j]);
    MS_TRY(ms_solver_deviance(s->model.solver, s->trial.values, &s->trial.deviance));
    if (s->trial.deviance <= s->previous_deviance * (1 + STAGE_TOLERANCE))
        ms_point_copy(&s->best, &s->trial, s->count);
    return MODSEL_OK;
}

static ms_status add_copy(stage *s)
{
    MS_TRY(place_copy(s, s->added, s->previous, BRIEF_SEARCHES));
    for (uint32_t copy = 1; copy < s->added; copy++)
        MS_TRY(split_copy(s, copy));
    const double gain =
        ms_fitter_gain(&s->model.solver->whole, s->previous_deviance, s->best.deviance);
    if (s->task->options->starts > 0)
        return search_jointly(s, (size_t)s->task->options->starts, 0);
    if (s->best_is_sound && gain < DECISIVE_GAIN)
        return MODSEL_OK;
    /* An early copy may have covered several features, and now be better used elsewhere. */
    for (uint32_t copy = 1; s->best_is_sound && copy < s->added; copy++)
        MS_TRY(place_copy(s, copy, s->best.values, 0));
    return search_jointly(s, JOINT_STARTS, 0);
}

static ms_status solve_stage(stage *s)
{
    if (s->previous_deviance < INFINITY)
        MS_TRY(add_copy(s));
    else
        MS_TRY(search_jointly(s, (size_t)s->task->options->starts, 0));
    for (size_t k = 1; !s->best_is_sound && k <= BRIEF_SEARCHES; k++)
        MS_TRY(search_jointly(s, BRIEF_STARTS, k));
    if (s->best_is_sound) {
        ms_point_copy(&s->trial, &s->best, s->count);
        return descend(s, STAGE_TOLERANCE, MS_PROJECTED_STEPS);
    }
    return s->previous_deviance < INFINITY ? keep_previous(s) : MODSEL_OK;
}

static uint64_t mix(uint64_t hash, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    hash = (hash ^ bits) * 0x9e3779b97f4a7c15U; /* Fibonacci hashing */
    return hash ^ hash >> 32;
}

/* Hashes all that a stage depends on. The likelihood enters by its deviances at two curves. */
static ms_status hash_stage(const stage *s, uint64_t *key)
{
    MS_SCRATCH(scratch);
    const ms_target *t = s->target;
    const ms_formula *formula = &s->model.formula;
    uint64_t hash = mix(mix(1, (double)s->task->options->seed), s->previous_deviance);
    hash = mix(mix(hash, t->constant), ms_target_dispersion(t, 1));
    for (size_t j = 0; j < s->count; j++) {
        const ms_declaration *p = &formula->parameters[j];
        hash = mix(mix(mix(mix(hash, p->start), p->lower), p->upper), s->previous[j]);
    }
    for (size_t k = 0; k < formula->right.count; k++) {
        const ms_node node = formula->right.nodes[k];
        hash = mix(mix(mix(hash, node.op), node.index), node.value);
        for (size_t i = 0; node.op == MS_OP_VARIABLE && i < t->rows.count; i++)
            hash = mix(hash,
                       ms_column_at(&t->data->table->columns[node.index], ms_rows_at(t->rows, i)));
    }
    double *eta;
    MS_ALLOC(s->task, &scratch, eta, t->rows.count);
    for (size_t i = 0; i < t->rows.count; i++) {
        hash = mix(mix(hash, t->y[i]), t->weights ? t->weights[i] : 1);
        hash = mix(hash, t->offset ? t->offset[i] : 0);
        eta[i] = ms_target_starting_predictor(t, 0);
    }
    hash = mix(hash, ms_target_deviance(t, eta));
    for (size_t i = 0; i < t->rows.count; i++)
        eta[i] = ms_target_starting_predictor(t, i) / 2;
    *key = mix(hash, ms_target_deviance(t, eta));
    return MODSEL_OK;
}

/* Moves `grown`, which has NaN for the parameters not yet fitted, to the optimum without the
 * `absent` copies. */
static ms_status run_stage(ms_solver *solver, const ms_formula *formula, const bool *absent,
                           uint32_t added, ms_point *grown, bool *is_sound)
{
    MS_SCRATCH(scratch);
    stage s = {solver->task, solver->whole.objective.target, .added = added,
               .previous_deviance = grown->deviance, .best.deviance = INFINITY};
    MS_TRY(make_part(s.task, formula, s.target, absent, NULL, &scratch, &s.model));
    s.count = s.model.formula.parameter_count;
    MS_ALLOC(s.task, &scratch, s.previous, s.count);
    MS_ALLOC(s.task, &scratch, s.trial.values, s.count);
    MS_ALLOC(s.task, &scratch, s.best.values, s.count + 2);
    for (size_t j = 0; j < s.count; j++)
        s.previous[j] = grown->values[s.model.source[j]];
    uint64_t key;
    double *record = s.best.values; /* the values, their deviance, and whether they are sound */
    MS_TRY(hash_stage(&s, &key));
    if (!ms_memo_find(formula->memo, key, s.count + 2, record)) {
        MS_TRY(solve_stage(&s));
        record[s.count] = s.best.deviance;
        record[s.count + 1] = s.best_is_sound;
        ms_memo_store(formula->memo, key, s.count + 2, record);
    }
    for (size_t j = 0; j < s.count; j++)
        grown->values[s.model.source[j]] = record[j];
    grown->deviance = record[s.count];
    *is_sound = record[s.count + 1] != 0;
    return MODSEL_OK;
}

/* Polishes the last stage's optimum, unless that makes a spike of one of its copies. */
static ms_status finish(ms_solver *solver, const ms_formula *formula, const ms_solve_plan *plan,
                        ms_point *grown)
{
    MS_SCRATCH(scratch);
    ms_point polished;
    MS_ALLOC(solver->task, &scratch, polished.values, solver->count);
    ms_point_copy(&polished, grown, solver->count);
    MS_TRY(ms_solver_polish(solver, plan, false, &polished));
    ms_degeneracy state;
    uint32_t copy;
    MS_TRY(ms_find_degenerate_copy(solver->task, formula, solver->whole.objective.target,
                                   polished.values, polished.deviance, &state, &copy));
    if (state != MS_COPY_SPIKE && polished.deviance < INFINITY)
        ms_point_copy(grown, &polished, solver->count);
    else
        grown->converged = false;
    return MODSEL_OK;
}

ms_status ms_solve_by_growing(ms_solver *solver, const ms_formula *formula,
                              const ms_solve_plan *plan, double *values, ms_solution *solution)
{
    const uint32_t copies = ms_expr_copy_count(formula->right);
    bool absent[MS_MAX_COPIES + 1] = {false}, is_started = true, is_sound;
    for (size_t j = 0; j < solver->count; j++) {
        const ms_copy_place place = formula->parameters[j].place;
        for (size_t k = 0; k < j; k++)
            absent[place.copy] |= formula->parameters[k].place.repeat == place.repeat &&
                                  formula->parameters[k].place.copy < place.copy;
        is_started &= !isnan(plan->start[j]);
        values[j] = NAN;
    }
    if (is_started && plan->starts == 1)
        return ms_solve(solver, plan, values, solution);
    ms_point grown = {values, INFINITY, true};
    MS_TRY(run_stage(solver, formula, absent, 0, &grown, &is_sound));
    for (uint32_t copy = 2; copy <= copies; copy++) {
        if (!absent[copy])
            continue;
        absent[copy] = false;
        MS_TRY(run_stage(solver, formula, absent, copy, &grown, &is_sound));
    }
    if (grown.deviance == INFINITY)
        return ms_solve(solver, plan, values, solution);
    if (is_sound)
        MS_TRY(finish(solver, formula, plan, &grown));
    MS_TRY(ms_solver_canonicalise(solver, &grown));
    *solution = (ms_solution){grown.deviance, grown.converged, .multimodal = true};
    if (!is_started)
        return MODSEL_OK;

    /* As in any formula, the optimum nearest the typed starts stays unless it is clearly worse. */
    MS_SCRATCH(scratch);
    double *followed;
    ms_solution nearest;
    MS_ALLOC(solver->task, &scratch, followed, solver->count);
    MS_TRY(ms_solve(solver, &(ms_solve_plan){plan->start, 1, .tolerance = plan->tolerance},
                    followed, &nearest));
    if (nearest.converged && ms_fitter_gain(&solver->whole, nearest.deviance, grown.deviance) <=
                                 MS_MIN_GAIN_OVER_START) {
        memcpy(values, followed, solver->count * sizeof *values);
        solution->deviance = nearest.deviance;
        solution->converged = true;
    }
    return MODSEL_OK;
}
