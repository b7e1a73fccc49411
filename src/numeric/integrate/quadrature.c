/* Two dimensions are integrated as an iterated integral. The outer integrand is the marginal, which
 * is smooth even where the function itself is a thin, curved ridge. */
#include "numeric/integrate/quadrature.h"

#include "base/parallel.h"

/* Rows of data that the first scan of the knots may cost. */
static const double SCAN_BUDGET = 2e7;
/* The rows of data in one parallel work item, and between checks for cancellation. */
static const double ITEM_COST = 2e4;
static const double TOLERANCE = 1e-7; /* One dimension is cheap enough for this relative error. */
static const double ITERATED_TOLERANCE = 1e-4; /* Two square the cost, so less is asked of them. */

/* The limits for one coordinate: its initial knots, and its refinement in multiples of those. */
typedef struct limits {
    size_t evaluations_per_knot; /* a rough figure, to divide the scan's budget by */
    size_t min_knots, max_knots;
    size_t knot_growth, panel_growth;
} limits;

/* The costs of nested integrals multiply, so each gets a coarser grid than a single one. */
static const limits SINGLE = {1, 128, 1024, 128, 32};
static const limits OUTER = {128, 32, 128, 64, 16};
static const limits INNER = {512, 16, 32, 32, 16};
enum { MAX_ITEM_NODES = 256 }; /* Even a cheap scan is divided among the threads. */

/* The integrand along the inner coordinate, with the outer one fixed. */
typedef struct slice {
    const ms_density *density;
    size_t worker;
    double outer;
} slice;

typedef struct batch {
    const ms_density *density;
    const ms_line_grid *lines;
    size_t count;
    size_t nodes_per_item;
    ms_line_node *nodes;
} batch;

size_t ms_quadrature_knots(const ms_density *density, size_t coordinate)
{
    limits l = density->dimension == 1 ? SINGLE : coordinate == 0 ? OUTER : INNER;
    return ms_density_evaluations(density, SCAN_BUDGET / (double)l.evaluations_per_knot,
                                  l.min_knots, l.max_knots);
}

static ms_status evaluate_slice(ms_task *task, const void *state, size_t count, ms_line_node *nodes)
{
    const slice *inner = state;
    const ms_density *density = inner->density;
    for (size_t i = 0; i < count; i++) {
        double point[2] = {inner->outer, nodes[i].x};
        nodes[i].at.log_value = density->log_value(density->state, inner->worker, point);
        if (density->cost > ITEM_COST)
            MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

static ms_status evaluate_item(const ms_worker *worker, size_t item, void *state)
{
    const batch *work = state;
    const ms_density *density = work->density;
    for (size_t i = item * work->nodes_per_item;
         i < (item + 1) * work->nodes_per_item && i < work->count; i++) {
        ms_line_node *node = &work->nodes[i];
        if (density->dimension == 1) {
            node->at.log_value = density->log_value(density->state, worker->index, &node->x);
            continue;
        }
        size_t knots = ms_quadrature_knots(density, 1);
        slice inner = {density, worker->index, node->x};
        ms_line_rule rule = {evaluate_slice, &inner, ITERATED_TOLERANCE, INNER.knot_growth * knots,
                             INNER.panel_growth * knots};
        MS_TRY(ms_line_integrate(worker->task, &work->lines[1], &rule, &node->at));
    }
    return MODSEL_OK;
}

static ms_status evaluate_outer(ms_task *task, const void *state, size_t count, ms_line_node *nodes)
{
    const batch *whole = state;
    const ms_density *density = whole->density;
    size_t nodes_per_item =
        density->dimension == 1 ? ms_density_evaluations(density, ITEM_COST, 1, MAX_ITEM_NODES) : 1;
    batch work = {density, whole->lines, count, nodes_per_item, nodes};
    ms_loop loop = {.count = (count + nodes_per_item - 1) / nodes_per_item,
                    .body = evaluate_item,
                    .state = &work};
    return ms_parallel_for(task, &loop);
}

ms_status ms_quadrature(ms_task *task, const ms_density *density, const ms_line_grid *lines,
                        ms_integral *integral)
{
    if (density->dimension == 0) {
        const double unused = 0;
        *integral = (ms_integral){.log_value = density->log_value(density->state, 0, &unused)};
        return MODSEL_OK;
    }
    batch whole = {.density = density, .lines = lines};
    size_t knots = ms_quadrature_knots(density, 0);
    limits l = density->dimension == 1 ? SINGLE : OUTER;
    ms_line_rule rule = {evaluate_outer, &whole,
                         density->dimension == 1 ? TOLERANCE : ITERATED_TOLERANCE,
                         l.knot_growth * knots, l.panel_growth * knots};
    return ms_line_integrate(task, &lines[0], &rule, integral);
}
