/* A mode far narrower than the spacing of the knots adds nothing to a quadrature sum, so an error
 * estimate never finds it. On the log scale, though, it shows as a local maximum from far away. So
 * every local maximum is first resolved by bisection, and only then is the function integrated. */
#include "numeric/integrate/line.h"

#include <math.h>

enum {
    MAX_ROUNDS = 400,    /* of bisection; it ends the refinement of a singularity */
    KNOTS_PER_MODE = 8,  /* A grid with fewer may have skipped modes. */
    NODES_PER_KNOT = 16, /* This bounds the work of resolving the modes. */
    SPAN_DIVISOR = 8 /* A step outwards is at least 1/8 of the span, which grows geometrically. */
};

/* A mode is resolved once its neighbours are within this many nats: two standard deviations. */
static const double RESOLVED_DROP = 2;
static const double NEGLIGIBLE = 28;  /* nats below the highest mode's mass: a factor of 1e-12 */
static const double ROUNDING = 1e-11; /* the relative rounding error of a log value */
static const double MIN_DECAY = 1e-4; /* in nats per unit; a slower tail counts as divergent */
static const double MIN_RISE = 0.01;  /* A smaller rise, in nats, counts as level. */

typedef MS_LIST(ms_line_node) node_list;

/* A subinterval with five evenly spaced log values, for Boole's rule. */
typedef struct panel {
    double from;
    double to;
    double logs[5];
    double value_error; /* the relative error of those values */
    double max_log;     /* `sum` and `error` are in units of exp(max_log) */
    double sum;
    double error;
    bool pending; /* logs[1] and logs[3] are not yet evaluated */
} panel;

typedef MS_LIST(panel) panel_list;

typedef struct integrator {
    ms_task *task;
    ms_arena *arena;
    const ms_line_grid *line;
    const ms_line_rule *rule;
    node_list nodes; /* ascending */
    node_list batch; /* waiting to be evaluated */
    panel_list panels;
    bool may_miss_modes;
    bool diverges;
} integrator;

static ms_status queue_node(integrator *s, double x)
{
    MS_PUSH(s->task, s->arena, &s->batch, ((ms_line_node){.x = x}));
    return MODSEL_OK;
}

static ms_status evaluate_batch(integrator *s)
{
    MS_TRY(s->rule->evaluate(s->task, s->rule->state, s->batch.count, s->batch.items));
    for (size_t i = 0; i < s->batch.count; i++) {
        s->may_miss_modes |= s->batch.items[i].at.may_miss_modes;
        s->diverges |= s->batch.items[i].at.log_value == INFINITY;
    }
    return MODSEL_OK;
}

/* Evaluates the batch, which must ascend, and merges it into the nodes. */
static ms_status add_batch_to_nodes(integrator *s)
{
    MS_TRY(evaluate_batch(s));
    size_t old = s->nodes.count;
    for (size_t i = 0; i < s->batch.count; i++)
        MS_PUSH(s->task, s->arena, &s->nodes, s->batch.items[i]);
    ms_line_node *nodes = s->nodes.items;
    for (size_t next_slot = s->nodes.count; s->batch.count > 0;) {
        bool keep = old > 0 && nodes[old - 1].x > s->batch.items[s->batch.count - 1].x;
        nodes[--next_slot] = keep ? nodes[--old] : s->batch.items[--s->batch.count];
    }
    return MODSEL_OK;
}

static double log_at(const integrator *s, size_t node)
{
    return s->nodes.items[node].at.log_value;
}

static double x_at(const integrator *s, size_t node)
{
    return s->nodes.items[node].x;
}

static bool exceeds(const integrator *s, size_t node, size_t other, double nats)
{
    return log_at(s, node) - log_at(s, other) > nats + ROUNDING * fabs(log_at(s, node));
}

static bool is_mode(const integrator *s, size_t node)
{
    return (node == 0 || log_at(s, node) >= log_at(s, node - 1)) &&
           (node + 1 == s->nodes.count || log_at(s, node) >= log_at(s, node + 1));
}

static bool has_crowded_modes(const integrator *s)
{
    size_t modes = 0;
    for (size_t i = 1; i + 1 < s->nodes.count; i++)
        modes += exceeds(s, i, i - 1, MIN_RISE) && exceeds(s, i, i + 1, MIN_RISE);
    return modes * KNOTS_PER_MODE > s->nodes.count;
}

static ms_status queue_midpoint(integrator *s, size_t node)
{
    double middle = (x_at(s, node) + x_at(s, node + 1)) / 2;
    return middle > x_at(s, node) && middle < x_at(s, node + 1) ? queue_node(s, middle) : MODSEL_OK;
}

/* Evaluates the knots, and halves their spacing for as long as the modes are crowded. */
static ms_status scan(integrator *s)
{
    for (size_t i = 0; i < s->line->knot_count; i++)
        MS_TRY(queue_node(s, s->line->knots[i]));
    do {
        MS_TRY(add_batch_to_nodes(s));
        if (!has_crowded_modes(s))
            break;
        if (s->nodes.count >= s->rule->max_knots) {
            s->may_miss_modes = true;
            break;
        }
        for (size_t i = 0; i + 1 < s->nodes.count; i++)
            MS_TRY(queue_midpoint(s, i));
    } while (s->batch.count > 0);
    return MODSEL_OK;
}

/* The logarithm of a mass too small to matter. */
static double negligible_mass(const integrator *s)
{
    size_t best = 0;
    for (size_t i = 1; i < s->nodes.count; i++)
        best = log_at(s, i) > log_at(s, best) ? i : best;
    double width = x_at(s, best + (best + 1 < s->nodes.count)) - x_at(s, best - (best > 0));
    return log_at(s, best) + log(width) - NEGLIGIBLE;
}

/* Extends the grid past the node `end`, unless the function is negligible and not rising there. */
static ms_status queue_beyond(integrator *s, size_t end, size_t inner, double limit,
                              double negligible)
{
    double span = x_at(s, s->nodes.count - 1) - x_at(s, 0);
    double step = fmax(2 * fabs(x_at(s, end) - x_at(s, inner)), span / SPAN_DIVISOR);
    bool matters = log_at(s, end) + log(step) > negligible || exceeds(s, end, inner, MIN_RISE);
    if (!matters || x_at(s, end) == limit)
        return MODSEL_OK;
    return queue_node(s, end == 0 ? fmax(x_at(s, end) - step, limit)
                                  : fmin(x_at(s, end) + step, limit));
}

/* Adds nodes until every mode is resolved and both tails are negligible or at their limits. */
static ms_status resolve_modes(integrator *s)
{
    size_t max_nodes = NODES_PER_KNOT * (s->line->knot_count + s->rule->max_knots);
    for (int round = 0; round < MAX_ROUNDS && s->nodes.count < max_nodes; round++) {
        size_t last = s->nodes.count - 1;
        double negligible = negligible_mass(s);
        MS_TRY(queue_beyond(s, 0, 1, s->line->min_coordinate, negligible));
        for (size_t i = 0; i < last; i++)
            if ((is_mode(s, i) && exceeds(s, i, i + 1, RESOLVED_DROP)) ||
                (is_mode(s, i + 1) && exceeds(s, i + 1, i, RESOLVED_DROP)))
                MS_TRY(queue_midpoint(s, i));
        MS_TRY(queue_beyond(s, last, last - 1, s->line->max_coordinate, negligible));
        if (s->batch.count == 0 || s->diverges)
            return MODSEL_OK;
        MS_TRY(add_batch_to_nodes(s));
    }
    s->may_miss_modes = true;
    return MODSEL_OK;
}

/* The error is the whole gap between Simpson's rule on three points and on five, not the usual
 * fifteenth of it, so that it also covers kinks and jumps. */
static void sum_panel(panel *p)
{
    p->pending = false;
    p->max_log = p->logs[0];
    for (int i = 1; i < 5; i++)
        p->max_log = p->logs[i] > p->max_log ? p->logs[i] : p->max_log;
    double f[5];
    for (int i = 0; i < 5; i++)
        f[i] = isinf(p->max_log) ? 0 : exp(p->logs[i] - p->max_log);
    double width = p->to - p->from;
    p->sum = width * (7 * (f[0] + f[4]) + 32 * (f[1] + f[3]) + 12 * f[2]) / 90;
    p->error = width * fabs(f[0] + f[4] - 4 * (f[1] + f[3]) + 6 * f[2]) / 12;
}

static ms_status complete_panels(integrator *s)
{
    s->batch.count = 0;
    for (size_t i = 0; i < s->panels.count; i++) {
        const panel *p = &s->panels.items[i];
        if (p->pending) {
            MS_TRY(queue_node(s, p->from + (p->to - p->from) / 4));
            MS_TRY(queue_node(s, p->to - (p->to - p->from) / 4));
        }
    }
    MS_TRY(evaluate_batch(s));
    const ms_line_node *next = s->batch.items;
    for (size_t i = 0; i < s->panels.count; i++) {
        panel *p = &s->panels.items[i];
        if (!p->pending)
            continue;
        p->logs[1] = next[0].at.log_value;
        p->logs[3] = next[1].at.log_value;
        p->value_error = fmax(next[0].at.error, next[1].at.error);
        sum_panel(p);
        next += 2;
    }
    return MODSEL_OK;
}

static panel pending_panel(double from, double to, double left, double middle, double right)
{
    return (panel){.from = from, .to = to, .logs = {left, 0, middle, 0, right}, .pending = true};
}

static ms_status make_panels(integrator *s)
{
    double negligible = negligible_mass(s);
    for (size_t i = 0; i + 1 < s->nodes.count; i++) {
        double from = x_at(s, i);
        double to = x_at(s, i + 1);
        if (!(fmax(log_at(s, i), log_at(s, i + 1)) + log(to - from) > negligible))
            continue;
        MS_PUSH(s->task, s->arena, &s->panels,
                pending_panel(from, to, log_at(s, i), 0, log_at(s, i + 1)));
        MS_TRY(queue_node(s, (from + to) / 2));
    }
    MS_TRY(evaluate_batch(s));
    for (size_t i = 0; i < s->panels.count; i++)
        s->panels.items[i].logs[2] = s->batch.items[i].at.log_value;
    return MODSEL_OK;
}

static ms_status halve_panel(integrator *s, size_t index)
{
    panel p = s->panels.items[index];
    double middle = (p.from + p.to) / 2;
    s->panels.items[index] = pending_panel(p.from, middle, p.logs[0], p.logs[1], p.logs[2]);
    MS_PUSH(s->task, s->arena, &s->panels,
            pending_panel(middle, p.to, p.logs[2], p.logs[3], p.logs[4]));
    return MODSEL_OK;
}

/* Sums the panels, and bisects those with over half the mean error until the tolerance is met. */
static ms_status sum_panels(integrator *s, ms_integral *integral)
{
    for (int round = 0;; round++) {
        MS_TRY(complete_panels(s));
        size_t count = s->panels.count;
        double max_log = -INFINITY;
        for (size_t i = 0; i < count; i++)
            max_log = s->panels.items[i].max_log > max_log ? s->panels.items[i].max_log : max_log;
        *integral = (ms_integral){.log_value = max_log};
        if (isinf(max_log))
            return MODSEL_OK;
        double sum = 0;
        double error = 0;
        double value_error = 0;
        for (size_t i = 0; i < count; i++) {
            const panel *p = &s->panels.items[i];
            double scale = exp(p->max_log - max_log);
            sum += scale * p->sum;
            error += scale * p->error;
            value_error += scale * p->sum * p->value_error;
        }
        *integral =
            (ms_integral){.log_value = max_log + log(sum), .error = (error + value_error) / sum};
        double allowed = (s->rule->tolerance + ROUNDING * fabs(max_log)) * sum + value_error;
        if (error <= allowed || count >= s->rule->max_panels || round == MAX_ROUNDS)
            return MODSEL_OK;
        for (size_t i = 0; i < count; i++)
            if (exp(s->panels.items[i].max_log - max_log) * s->panels.items[i].error >
                error / (double)count / 2)
                MS_TRY(halve_panel(s, i));
    }
}

/* Adds the mass beyond a limit, by extrapolating the exponential decay over the last unit. Its
 * error comes from the change in the decay rate since the unit before. */
static ms_status add_tail(integrator *s, size_t end, double limit, ms_integral *integral)
{
    double inward = end == 0 ? 1 : -1;
    if (x_at(s, end) != limit || !(log_at(s, end) > integral->log_value - NEGLIGIBLE))
        return MODSEL_OK;
    s->batch.count = 0;
    MS_TRY(queue_node(s, limit + inward));
    MS_TRY(queue_node(s, limit + 2 * inward));
    MS_TRY(evaluate_batch(s));
    double decay = s->batch.items[0].at.log_value - log_at(s, end);
    double earlier_decay = s->batch.items[1].at.log_value - s->batch.items[0].at.log_value;
    if (!(decay > MIN_DECAY) || !isfinite(earlier_decay)) {
        s->diverges |= log_at(s, end) > integral->log_value - NEGLIGIBLE / 2;
        return MODSEL_OK;
    }
    double tail = log_at(s, end) - log(decay);
    integral->log_value = ms_log_add(integral->log_value, tail);
    integral->error +=
        exp(tail - integral->log_value) * fabs(earlier_decay - decay) / (decay * decay);
    return MODSEL_OK;
}

ms_status ms_line_integrate(ms_task *task, const ms_line_grid *line, const ms_line_rule *rule,
                            ms_integral *integral)
{
    MS_SCRATCH(scratch);
    integrator s = {.task = task, .arena = &scratch, .line = line, .rule = rule};
    MS_TRY(scan(&s));
    MS_TRY(resolve_modes(&s));
    if (!s.diverges) {
        MS_TRY(make_panels(&s));
        MS_TRY(sum_panels(&s, integral));
        MS_TRY(add_tail(&s, 0, line->min_coordinate, integral));
        MS_TRY(add_tail(&s, s.nodes.count - 1, line->max_coordinate, integral));
    }
    if (s.diverges)
        *integral = (ms_integral){.log_value = INFINITY};
    integral->may_miss_modes = s.may_miss_modes;
    return MODSEL_OK;
}
