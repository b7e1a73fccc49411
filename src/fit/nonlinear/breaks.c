/* Locates breakpoints by grid search. A jump has no derivative in its location, and a kink has a
 * local optimum between any two rows, so the grid is the values at which some row changes side. */
#include "fit/nonlinear/state.h"

#include "numeric/sort.h"

#include <math.h>
#include <string.h>

#define REFINING_TOLERANCE 1e-10 /* enough to rank the locations */

enum {
    /* The grid is thinned to about ROWS_IN_A_PASS / rows points, within these limits, to bound
     * the cost. It is then made finer around its best point. */
    MAX_LOCATIONS = 1024,
    MIN_LOCATIONS = 48,
    ROWS_IN_A_PASS = 1 << 20,
    CANDIDATES = 4, /* refined by descent, since the grid holds other nonlinear parameters fixed */
    REFINING_EVALUATIONS = 40,
    GRID_ZOOM = 16,          /* the finer grid extends 1/16 of the points to each side */
    MAX_ROUNDS = 8,          /* of coordinate descent over the breakpoints */
    MAX_BREAK_PARAMETERS = 4 /* bounds the cost for a breakpoint with many parameters */
};

typedef struct grid_search {
    ms_solver *solver;
    ms_fitter *fitter;
    ms_evaluator *side; /* evaluates the expression whose sign changes at the breakpoint */
    size_t parameter;
    double *locations;
    size_t count, capacity;
    size_t thinning; /* a power of two; about one location in so many is kept */
    double candidates[CANDIDATES], deviances[CANDIDATES]; /* the best first */
} grid_search;

static ms_status compile_side(grid_search *g, size_t node, ms_arena *arena)
{
    const ms_solver *s = g->solver;
    const ms_target *target = g->fitter->objective.target;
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
    return ms_evaluator_new_once(s->task, tape, target->data->table, target->rows, arena, &g->side);
}

static void sort_locations(grid_search *g)
{
    ms_sort_doubles(g->count, g->locations);
    size_t distinct = 0;
    for (size_t i = 0; i < g->count; i++)
        if (distinct == 0 || g->locations[i] > g->locations[distinct - 1])
            g->locations[distinct++] = g->locations[i];
    g->count = distinct;
}

/* Locations are thinned by their hash, so that neither row order nor ties bias the grid. */
static bool is_kept(const grid_search *g, double location)
{
    uint64_t bits;
    memcpy(&bits, &location, sizeof bits);
    bits = (bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15u;
    return ((bits >> 32) & (g->thinning - 1)) == 0;
}

static void add_location(grid_search *g, double location)
{
    if (!is_kept(g, location))
        return;
    g->locations[g->count++] = location;
    if (g->count < 2 * g->capacity)
        return;
    sort_locations(g);
    while (g->count > g->capacity && g->thinning < UINT32_MAX) {
        size_t kept = 0;
        g->thinning *= 2;
        for (size_t i = 0; i < g->count; i++)
            if (is_kept(g, g->locations[i]))
                g->locations[kept++] = g->locations[i];
        g->count = kept;
    }
    g->count = ms_min_size(g->count, g->capacity);
}

/* Lists the parameter values at which a row changes side. It takes one Newton step for each row,
 * which is exact where `side` is linear in the parameter. */
static void list_locations(grid_search *g, const double *values, double low, double high)
{
    size_t rows = g->fitter->objective.target->rows.count;
    size_t block = ms_evaluator_block_rows(g->side);
    g->count = 0;
    g->thinning = 1;
    ms_evaluator_set(g->side, values);
    for (size_t first = 0; first < rows; first += block) {
        const double *sides = ms_evaluator_forward(g->side, first);
        const double *derivatives = ms_evaluator_backward(g->side, NULL) + g->parameter * block;
        for (size_t i = 0; i < block && first + i < rows; i++) {
            double location = values[g->parameter] - sides[i] / derivatives[i];
            if (location >= low && location <= high && isfinite(location))
                add_location(g, location);
        }
    }
    sort_locations(g);
}

static void insert_candidate(grid_search *g, double location, double deviance)
{
    for (size_t k = 0; k < CANDIDATES && location != g->candidates[k]; k++) {
        if (deviance < g->deviances[k]) {
            size_t later = (CANDIDATES - 1 - k) * sizeof(double);
            memmove(g->candidates + k + 1, g->candidates + k, later);
            memmove(g->deviances + k + 1, g->deviances + k, later);
            g->candidates[k] = location;
            g->deviances[k] = deviance;
            return;
        }
    }
}

/* Profiles the deviance over the midpoints of the grid, narrowing it until none is left out. */
static void find_candidates(grid_search *g, const double *values)
{
    const ms_solver *s = g->solver;
    double low = s->lower[g->parameter], high = s->upper[g->parameter], *trial = s->work;
    for (size_t k = 0; k < CANDIDATES; k++) {
        g->candidates[k] = NAN;
        g->deviances[k] = INFINITY;
    }
    for (int pass = 0; pass < 2 * MAX_ROUNDS; pass++) {
        list_locations(g, values, low, high);
        for (size_t i = 1; i < g->count; i++) {
            memcpy(trial, values, s->count * sizeof *trial);
            double location = trial[g->parameter] =
                0.5 * g->locations[i - 1] + 0.5 * g->locations[i];
            insert_candidate(g, location, ms_fitter_project(g->fitter, trial));
        }
        if (g->thinning == 1 || g->deviances[0] == INFINITY)
            return;
        size_t above = 0, margin = g->capacity / GRID_ZOOM;
        while (above < g->count && g->locations[above] < g->candidates[0])
            above++;
        low = above > margin ? g->locations[above - margin - 1] : low;
        high = above + margin < g->count ? g->locations[above + margin] : high;
    }
}

static void move_break(grid_search *g, ms_point *point)
{
    const ms_solver *s = g->solver;
    const ms_descent descent = {REFINING_TOLERANCE, REFINING_EVALUATIONS, .project = true};
    double *start = s->work + s->count;
    memcpy(start, point->values, s->count * sizeof *start);
    find_candidates(g, start);
    for (size_t k = 0; k < CANDIDATES && g->deviances[k] < INFINITY; k++) {
        ms_point trial = {.values = memcpy(s->work, start, s->count * sizeof *start)};
        trial.values[g->parameter] = g->candidates[k];
        ms_fitter_project(g->fitter, trial.values);
        ms_descend(g->fitter, &descent, &trial);
        /* A threshold fits equally anywhere between two rows, so their midpoint is reported. */
        bool centres = k == 0 && s->shape.roles[g->parameter].threshold;
        double noise = ms_objective_rounding(&g->fitter->objective, point->deviance);
        if (trial.deviance < point->deviance + (centres ? noise : -noise))
            ms_point_copy(point, &trial, s->count);
    }
}

static ms_status move_node(grid_search *g, size_t node, ms_point *point)
{
    const ms_shape *shape = &g->solver->shape;
    MS_SCRATCH(scratch);
    MS_TRY(compile_side(g, node, &scratch));
    size_t tried = 0;
    for (size_t i = node; i-- > shape->branches[node].first && tried < MAX_BREAK_PARAMETERS;) {
        if (shape->expr.nodes[i].op != MS_OP_PARAMETER)
            continue;
        g->parameter = shape->expr.nodes[i].index;
        move_break(g, point);
        tried++;
    }
    return g->fitter->objective.status;
}

ms_status ms_solver_move_breaks(ms_solver *solver, ms_fitter *fitter, bool jumps_only,
                                ms_point *point)
{
    MS_SCRATCH(scratch);
    const ms_shape *shape = &solver->shape;
    size_t capacity = ROWS_IN_A_PASS / fitter->objective.target->rows.count;
    grid_search g = {.solver = solver,
                     .fitter = fitter,
                     .capacity = capacity > MAX_LOCATIONS   ? MAX_LOCATIONS
                                 : capacity < MIN_LOCATIONS ? MIN_LOCATIONS
                                                            : capacity};
    MS_ALLOC(solver->task, &scratch, g.locations, 2 * g.capacity);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        double before = point->deviance;
        for (size_t k = 0; k < shape->breaks.count; k++)
            if (!jumps_only || !ms_op_is_kink(shape->expr.nodes[shape->breaks.items[k]].op))
                MS_TRY(move_node(&g, shape->breaks.items[k], point));
        bool alone = solver->count - shape->linear.count == 1;
        if (alone || ms_optima_tie(fitter, before, point->deviance))
            break;
    }
    return MODSEL_OK;
}
