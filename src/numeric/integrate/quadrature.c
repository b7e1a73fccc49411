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

typedef struct problem {
    const ms_density *density;
    const ms_line_grid *lines;
} problem;

typedef struct slice {
    const ms_density *density;
    size_t worker;
    double outer;
} slice;

typedef struct batch {
    const problem *whole;
    size_t count;
    size_t each;
    ms_line_node *nodes;
} batch;

size_t ms_quadrature_knots(const ms_density *density, size_t coordinate)
{
    if (density->dimension == 1)
        return ms_density_evaluations(density, SCAN_BUDGET, 128, 1024);
    return coordinate == 0 ? ms_density_evaluations(density, SCAN_BUDGET / 128, 32, 128)
                           : ms_density_evaluations(density, SCAN_BUDGET / 512, 16, 32);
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
    const ms_density *density = work->whole->density;
    for (size_t i = item * work->each; i < (item + 1) * work->each && i < work->count; i++) {
        ms_line_node *node = &work->nodes[i];
        if (density->dimension == 1) {
            node->at.log_value = density->log_value(density->state, worker->index, &node->x);
            continue;
        }
        size_t knots = ms_quadrature_knots(density, 1);
        slice inner = {density, worker->index, node->x};
        ms_line_rule rule = {evaluate_slice, &inner, ITERATED_TOLERANCE, 32 * knots, 16 * knots};
        MS_TRY(ms_line_integrate(worker->task, &work->whole->lines[1], &rule, &node->at));
    }
    return MODSEL_OK;
}

static ms_status evaluate_outer(ms_task *task, const void *state, size_t count, ms_line_node *nodes)
{
    const problem *whole = state;
    const ms_density *density = whole->density;
    size_t each = density->dimension == 1 ? ms_density_evaluations(density, ITEM_COST, 1, 256) : 1;
    batch work = {whole, count, each, nodes};
    ms_loop loop = {.count = (count + each - 1) / each, .body = evaluate_item, .state = &work};
    return ms_parallel_for(task, &loop);
}

ms_status ms_quadrature(ms_task *task, const ms_density *density, const ms_line_grid *lines,
                        ms_integral *integral)
{
    if (density->dimension == 0) {
        const double nowhere = 0;
        *integral = (ms_integral){.log_value = density->log_value(density->state, 0, &nowhere)};
        return MODSEL_OK;
    }
    problem whole = {density, lines};
    size_t knots = ms_quadrature_knots(density, 0);
    ms_line_rule alone = {evaluate_outer, &whole, TOLERANCE, 128 * knots, 32 * knots};
    ms_line_rule outer = {evaluate_outer, &whole, ITERATED_TOLERANCE, 64 * knots, 16 * knots};
    return ms_line_integrate(task, &lines[0], density->dimension == 1 ? &alone : &outer, integral);
}
