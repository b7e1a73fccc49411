/* Locates breakpoints by grid search. A jump has no derivative in its location, and a kink has a
 * local optimum between any two rows, so the grid is the values at which some row changes side. */
#include "fit/nonlinear/state.h"

#include "numeric/sort.h"

#include <math.h>
#include <string.h>

#define REFINING_TOLERANCE 1e-10 /* enough to rank the locations */

enum {
    MAX_LOCATIONS =
        1024, /* tried in one pass; more are thinned out, and the best part tried again */
    MIN_LOCATIONS = 48,
    ROWS_IN_A_PASS = 1 << 20,
    CANDIDATES = 4, /* refined by descent, since the grid holds other nonlinear parameters fixed */
    REFINING_EVALUATIONS = 40,
    MAX_ROUNDS = 8,
    MAX_BREAK_PARAMETERS = 4 /* of one break's parameters */
};

typedef struct grid_search {
    ms_solver *solver;
    ms_fitter *fitter;
    ms_evaluator *side; /* of the tree that is zero at the break */
    size_t parameter;
    double *locations;
    size_t count, capacity;
    size_t thinning;
    double candidates[CANDIDATES], deviances[CANDIDATES]; /* the best first */
} grid_search;

static ms_status compile_side(grid_search *c, size_t node, ms_arena *arena)
{
    const ms_solver *s = c->solver;
    const ms_target *target = c->fitter->objective.target;
    ms_op op = s->shape.expr.nodes[node].op;
    bool compares = ms_op_arity(op) == 2 && op != MS_OP_COND;
    ms_expr side = ms_expr_subtree(s->shape.expr, compares ? node : ms_shape_left(&s->shape, node));
    if (compares) {
        ms_node *nodes = ms_arena_copy(arena, side.nodes, side.count, sizeof *nodes);
        MS_NEED(s->task, nodes);
        nodes[side.count - 1].op = MS_OP_SUB;
        side.nodes = nodes;
    }
    const ms_tape *tape;
    MS_TRY(ms_tape_compile(s->task, side, s->count, arena, &tape));
    return ms_evaluator_new_once(s->task, tape, target->data->table, target->rows, arena, &c->side);
}

static void sort_locations(grid_search *c)
{
    ms_sort_doubles(c->count, c->locations);
    size_t distinct = 0;
    for (size_t i = 0; i < c->count; i++)
        if (distinct == 0 || c->locations[i] > c->locations[distinct - 1])
            c->locations[distinct++] = c->locations[i];
    c->count = distinct;
}

/* Locations are thinned by their hash, so that neither row order nor ties bias the grid. */
static bool survives(const grid_search *c, double location)
{
    uint64_t bits;
    memcpy(&bits, &location, sizeof bits);
    bits = (bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15u;
    return ((bits >> 32) & (c->thinning - 1)) == 0;
}

static void add_location(grid_search *c, double location)
{
    if (!survives(c, location))
        return;
    c->locations[c->count++] = location;
    if (c->count < 2 * c->capacity)
        return;
    sort_locations(c);
    while (c->count > c->capacity && c->thinning < UINT32_MAX) {
        size_t kept = 0;
        c->thinning *= 2;
        for (size_t i = 0; i < c->count; i++)
            if (survives(c, c->locations[i]))
                c->locations[kept++] = c->locations[i];
        c->count = kept;
    }
    c->count = ms_min_size(c->count, c->capacity);
}

/* One Newton step for each row, which is exact where the side is linear in the parameter. */
static void list_locations(grid_search *c, const double *values, double low, double high)
{
    size_t rows = c->fitter->objective.target->rows.count;
    size_t block = ms_evaluator_block_rows(c->side);
    c->count = 0;
    c->thinning = 1;
    ms_evaluator_set(c->side, values);
    for (size_t first = 0; first < rows; first += block) {
        const double *sides = ms_evaluator_forward(c->side, first);
        const double *slopes = ms_evaluator_backward(c->side, NULL) + c->parameter * block;
        for (size_t i = 0; i < block && first + i < rows; i++) {
            double location = values[c->parameter] - sides[i] / slopes[i];
            if (location >= low && location <= high && isfinite(location))
                add_location(c, location);
        }
    }
    sort_locations(c);
}

static void insert_candidate(grid_search *c, double location, double deviance)
{
    for (size_t k = 0; k < CANDIDATES; k++) {
        if (location == c->candidates[k])
            return;
        if (deviance < c->deviances[k]) {
            size_t later = (CANDIDATES - 1 - k) * sizeof(double);
            memmove(c->candidates + k + 1, c->candidates + k, later);
            memmove(c->deviances + k + 1, c->deviances + k, later);
            c->candidates[k] = location;
            c->deviances[k] = deviance;
            return;
        }
    }
}

static void find_candidates(grid_search *c, const double *values)
{
    const ms_solver *s = c->solver;
    double low = s->lower[c->parameter], high = s->upper[c->parameter], *trial = s->work;
    for (size_t k = 0; k < CANDIDATES; k++) {
        c->candidates[k] = NAN;
        c->deviances[k] = INFINITY;
    }
    for (int pass = 0; pass < 2 * MAX_ROUNDS; pass++) {
        list_locations(c, values, low, high);
        for (size_t i = 1; i < c->count; i++) {
            memcpy(trial, values, s->count * sizeof *trial);
            double location = trial[c->parameter] =
                0.5 * c->locations[i - 1] + 0.5 * c->locations[i];
            insert_candidate(c, location, ms_fitter_project(c->fitter, trial));
        }
        if (c->thinning == 1 || c->deviances[0] == INFINITY)
            return;
        size_t above = 0, margin = c->capacity / 16;
        while (above < c->count && c->locations[above] < c->candidates[0])
            above++;
        low = above > margin ? c->locations[above - margin - 1] : low;
        high = above + margin < c->count ? c->locations[above + margin] : high;
    }
}

static void move_break(grid_search *c, ms_point *point)
{
    const ms_solver *s = c->solver;
    const ms_descent descent = {REFINING_TOLERANCE, REFINING_EVALUATIONS, .project = true};
    double *start = s->work + s->count;
    memcpy(start, point->values, s->count * sizeof *start);
    find_candidates(c, start);
    for (size_t k = 0; k < CANDIDATES && c->deviances[k] < INFINITY; k++) {
        ms_point trial = {.values = memcpy(s->work, start, s->count * sizeof *start)};
        trial.values[c->parameter] = c->candidates[k];
        ms_fitter_project(c->fitter, trial.values);
        ms_descend(c->fitter, &descent, &trial);
        /* Of equal places for a threshold, the middle of its gap is the one to report. */
        bool centres = k == 0 && s->shape.roles[c->parameter].threshold;
        double noise = ms_objective_noise(&c->fitter->objective, point->deviance);
        if (trial.deviance < point->deviance + (centres ? noise : -noise))
            ms_point_copy(point, &trial, s->count);
    }
}

static ms_status move_node(grid_search *c, size_t node, ms_point *point)
{
    const ms_shape *shape = &c->solver->shape;
    MS_SCRATCH(scratch);
    MS_TRY(compile_side(c, node, &scratch));
    size_t tried = 0;
    for (size_t i = node; i-- > shape->branches[node].first && tried < MAX_BREAK_PARAMETERS;) {
        if (shape->expr.nodes[i].op != MS_OP_PARAMETER)
            continue;
        c->parameter = shape->expr.nodes[i].index;
        move_break(c, point);
        tried++;
    }
    return c->fitter->objective.status;
}

ms_status ms_solver_move_breaks(ms_solver *solver, ms_fitter *fitter, bool jumps_only,
                                ms_point *point)
{
    MS_SCRATCH(scratch);
    const ms_shape *shape = &solver->shape;
    size_t capacity = ROWS_IN_A_PASS / fitter->objective.target->rows.count;
    grid_search c = {.solver = solver,
                     .fitter = fitter,
                     .capacity = capacity > MAX_LOCATIONS   ? MAX_LOCATIONS
                                 : capacity < MIN_LOCATIONS ? MIN_LOCATIONS
                                                            : capacity};
    MS_ALLOC(solver->task, &scratch, c.locations, 2 * c.capacity);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        double before = point->deviance;
        for (size_t k = 0; k < shape->breaks.count; k++)
            if (!jumps_only || !ms_op_is_kink(shape->expr.nodes[shape->breaks.items[k]].op))
                MS_TRY(move_node(&c, shape->breaks.items[k], point));
        bool alone = solver->count - shape->linear.count == 1;
        if (alone || ms_optima_tie(fitter, before, point->deviance))
            break;
    }
    return MODSEL_OK;
}
