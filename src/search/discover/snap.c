#include "search/discover/snap.h"

#include "language/description.h"

#include <math.h>
#include <stdlib.h>

/* An estimate is tried at a simple value within this share of it. Each trial costs a refit, and an
 * estimate that is less precise than this costs few nats. */
#define MAX_RELATIVE_CHANGE 0.2
/* Larger numerators save too little to pay for a refit. */
enum { MAX_NUMERATOR = 12, MAX_DENOMINATOR = 4, MAX_PI_MULTIPLE = 8 };
/* Simple values are so dense that most estimates lie within their own error of one, and a fixed
 * number is always shorter than a parameter. So a value must be closer than all but this share of
 * arbitrary estimates would be. Only 1, and exponents that are small multiples of 1/2, are common
 * enough in laws to be exempt. The share is small since a search tries many variants of a law. */
#define MAX_CHANCE_OF_COINCIDENCE 0.001
enum { MAX_COMMON_EXPONENT = 5 };
/* The search ends after this many trials in a row for each parameter have failed. */
enum { FAILURES_PER_PARAMETER = 2 };
/* Whether 0 is near depends on the units, so it is tried after the close values. */
#define RANK_OF_ZERO 0.25
/* Two estimates are tied if they are this close. */
#define MAX_TIED_CHANGE 0.05
enum { MAX_REPLACEMENT_NODES = 5 };

typedef struct trial {
    size_t parameter;
    double rank; /* the relative change, scaled up for a less simple value */
    size_t order;
    size_t count;
    ms_node nodes[MAX_REPLACEMENT_NODES];
} trial;

static ms_node number(double value)
{
    return (ms_node){MS_OP_NUMBER, 0, value};
}

static void append(trial *t, ms_node operand, ms_op op)
{
    t->nodes[t->count++] = operand;
    t->nodes[t->count++] = (ms_node){.op = op};
}

/* Keeps p/q * pi^power in `best` if it ranks before it. */
static void consider(double value, bool is_exponent, double q, int power, trial *best)
{
    const double unit = pow(M_PI, power) / q, p = round(value / unit);
    const double change = fabs(p * unit / value - 1);
    const double rank = change * q * sqrt(fabs(p)) * (power ? 2 : 1);
    const bool is_common =
        !power && (is_exponent ? q <= 2 && fabs(p) <= MAX_COMMON_EXPONENT : q == 1 && fabs(p) == 1);
    /* About |p| q values that are as simple lie in each unit of log(value), and pi adds two sets.
     */
    if (!is_common && 2 * change * fabs(p) * q * (power ? 3 : 1) > MAX_CHANCE_OF_COINCIDENCE)
        return;
    if (p == 0 || fabs(p) > (power ? MAX_PI_MULTIPLE : MAX_NUMERATOR) ||
        change > MAX_RELATIVE_CHANGE || rank >= best->rank)
        return;
    *best = (trial){.rank = rank, .count = 1, .nodes = {number(q == 3 ? p : p / q)}};
    if (q == 3)
        append(best, number(q), MS_OP_DIV);
    if (power)
        append(best, (ms_node){.op = MS_OP_PI}, power > 0 ? MS_OP_MUL : MS_OP_DIV);
}

/* Ties parameter j to an earlier one of nearly its size, so that a*x + b*y becomes a*(x + y). */
static trial nearest_tie(ms_valued_expr tree, size_t j)
{
    trial best = {.rank = INFINITY};
    for (size_t k = 0; k < j; k++) {
        const double ratio = tree.values[k] / tree.values[j], change = fabs(fabs(ratio) - 1);
        if (change <= MAX_TIED_CHANGE && 2 * change < best.rank)
            best = (trial){.rank = 2 * change,
                           .count = ratio < 0 ? 2 : 1,
                           .nodes = {{MS_OP_PARAMETER, (uint32_t)k, 0}, {.op = MS_OP_NEG}}};
    }
    return best;
}

static int by_rank(const void *left, const void *right)
{
    const trial *a = left, *b = right;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : (a->order > b->order) - (a->order < b->order);
}

static bool is_an_exponent(ms_expr expr, size_t parameter)
{
    for (size_t i = 0; i + 1 < expr.count; i++)
        if (expr.nodes[i].op == MS_OP_PARAMETER && expr.nodes[i].index == parameter &&
            expr.nodes[i + 1].op == MS_OP_POW)
            return true;
    return false;
}

enum { ZERO, WHOLE, FRACTION, OF_PI, TIE, KINDS };

/* Lists the best trial of each kind for each parameter, the most promising first. */
static ms_status list_trials(ms_task *task, ms_valued_expr tree, ms_arena *arena, trial **trials)
{
    MS_ALLOC(task, arena, *trials, KINDS * tree.parameter_count);
    for (size_t j = 0; j < tree.parameter_count; j++) {
        trial *own = *trials + KINDS * j;
        const double value = tree.values[j];
        const bool is_exponent = is_an_exponent(tree.expr, j);
        own[ZERO] = (trial){.rank = RANK_OF_ZERO, .count = 1, .nodes = {number(0)}};
        own[WHOLE].rank = own[OF_PI].rank = INFINITY;
        consider(value, is_exponent, 1, 0, &own[WHOLE]);
        own[FRACTION].rank = own[WHOLE].rank;
        for (int q = 1; q <= MAX_DENOMINATOR; q++) {
            consider(value, is_exponent, q, 0, &own[FRACTION]);
            consider(value, is_exponent, q, 1, &own[OF_PI]);
            consider(value, is_exponent, q, -1, &own[OF_PI]);
        }
        if (own[FRACTION].count == 0)
            own[FRACTION].rank = INFINITY;
        own[TIE] = nearest_tie(tree, j);
        for (size_t kind = 0; kind < KINDS; kind++) {
            own[kind].parameter = j;
            own[kind].order = KINDS * j + kind;
        }
    }
    qsort(*trials, KINDS * tree.parameter_count, sizeof **trials, by_rank);
    return MODSEL_OK;
}

static ms_status substitute(ms_task *task, ms_valued_expr tree, const trial *t, ms_arena *arena,
                            ms_valued_expr *result)
{
    ms_node *nodes;
    double *values;
    size_t count = 0;
    MS_ALLOC(task, arena, nodes, tree.expr.count * t->count);
    MS_ALLOC(task, arena, values, tree.parameter_count - 1);
    for (size_t j = 0; j + 1 < tree.parameter_count; j++)
        values[j] = tree.values[j + (j >= t->parameter)];
    for (size_t i = 0; i < tree.expr.count; i++) {
        ms_node node = tree.expr.nodes[i];
        if (node.op == MS_OP_PARAMETER && node.index == t->parameter) {
            for (size_t k = 0; k < t->count; k++)
                nodes[count++] = t->nodes[k];
            continue;
        }
        node.index -= node.op == MS_OP_PARAMETER && node.index > t->parameter;
        nodes[count++] = node;
    }
    *result = (ms_valued_expr){{nodes, count}, tree.parameter_count - 1, values};
    return MODSEL_OK;
}

static ms_status attempt(ms_task *task, const ms_snap_scorer *scorer, const trial *t,
                         ms_arena *arena, ms_valued_expr *tree, double *length, bool *improved)
{
    MS_SCRATCH(scratch);
    ms_valued_expr fixed;
    double *values, other = INFINITY;
    MS_TRY(substitute(task, *tree, t, &scratch, &fixed));
    MS_TRY(ms_simplify(task, &scorer->simplifier, fixed, &scratch, &fixed));
    const ms_op_set allowed = scorer->simplifier.operators | ms_structure_of(tree->expr).operators;
    if (ms_operator_count(ms_structure_of(fixed.expr).operators & ~allowed) > 0)
        return MODSEL_OK;
    MS_ALLOC(task, &scratch, values, fixed.parameter_count);
    MS_TRY(scorer->refit(task, scorer->state, fixed, values, &other));
    *improved = other < *length;
    if (*improved) {
        fixed.values = values;
        *tree = fixed;
        *length = other;
        ms_arena_adopt(arena, &scratch);
    }
    return MODSEL_OK;
}

ms_status ms_snap(ms_task *task, const ms_snap_scorer *scorer, ms_arena *arena,
                  ms_valued_expr *tree, double *length)
{
    for (bool improved = true; improved;) {
        MS_SCRATCH(scratch);
        trial *trials;
        const size_t limit = FAILURES_PER_PARAMETER * tree->parameter_count;
        MS_TRY(list_trials(task, *tree, &scratch, &trials));
        improved = false;
        for (size_t t = 0; !improved && t < limit && trials[t].rank < INFINITY; t++)
            MS_TRY(attempt(task, scorer, &trials[t], arena, tree, length, &improved));
    }
    return MODSEL_OK;
}
