#include "search/discover/poles.h"

#include "expr/evaluate.h"
#include "numeric/summary.h"

#include <math.h>

/* Few rows have wide gaps, so the edges share a fixed number of points. */
enum { POINTS = 2048, MIN_PER_EDGE = 3, MAX_PER_EDGE = 64 };
/* Enough to expose a weak pole, and too few for 0/0 to be lost in rounding. */
enum { BISECTIONS = 24 };
/* Bounds the work on a periodic divisor, whose zeros are alike. */
enum { MAX_ZEROS = 8 };
/* Inner points lie off centre by this share of a step, or on a regular design they would land on a
 * removable singularity. */
static const double OFF_CENTRE = 0.0137;
/* At a pole, a formula leaves the range of its values on the rows by over this many times its
 * width. */
static const double POLE_HEIGHT = 10;
/* The share of the edges that may span a whole period of a wave. It allows for gaps in a series. */
static const double MAX_UNRESOLVED = 0.25;

/* Prim's algorithm, with each variable scaled by its range. Row i > 0 is joined to `parent[i]`. */
static ms_status span(ms_task *task, const ms_table *table, size_t variable_count, size_t *parent)
{
    MS_SCRATCH(scratch);
    size_t n = table->row_count;
    double *nearest, *distance, *scale;
    bool *is_joined;
    MS_ALLOC(task, &scratch, nearest, n);
    MS_ALLOC(task, &scratch, distance, n);
    MS_ALLOC(task, &scratch, scale, variable_count);
    MS_ALLOC(task, &scratch, is_joined, n);
    for (size_t v = 0; v < variable_count; v++) {
        ms_range range = ms_range_of(n, table->columns[v].values);
        scale[v] = 1 / (range.high - range.low);
    }
    for (size_t i = 0; i < n; i++) {
        nearest[i] = INFINITY;
        is_joined[i] = false;
        parent[i] = 0;
    }
    for (size_t last = 0, next; last < n; last = next) {
        is_joined[last] = true;
        for (size_t i = 0; i < n; i++)
            distance[i] = 0;
        for (size_t v = 0; v < variable_count; v++) {
            const double *x = table->columns[v].values;
            for (size_t i = 0; i < n; i++)
                distance[i] += fabs(x[i] - x[last]) * scale[v];
        }
        next = n;
        for (size_t i = 0; i < n; i++) {
            if (is_joined[i])
                continue;
            if (distance[i] < nearest[i]) {
                nearest[i] = distance[i];
                parent[i] = last;
            }
            if (next == n || nearest[i] < nearest[next])
                next = i;
        }
    }
    return MODSEL_OK;
}

ms_status ms_row_paths_init(ms_row_paths *paths, ms_task *task, const ms_table *table,
                            size_t variable_count, ms_arena *arena)
{
    *paths = (ms_row_paths){0};
    if (variable_count == 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    size_t edges = table->row_count - 1, *parent;
    MS_ALLOC(task, &scratch, parent, table->row_count);
    MS_TRY(span(task, table, variable_count, parent));
    size_t per_edge = (size_t)fmax(MIN_PER_EDGE, fmin(MAX_PER_EDGE, POINTS / (double)edges));
    *paths =
        (ms_row_paths){{.row_count = edges * per_edge, .column_count = variable_count}, per_edge};
    MS_ALLOC(task, arena, paths->points.columns, variable_count);
    for (size_t v = 0; v < variable_count; v++) {
        const double *x = table->columns[v].values;
        double *point;
        MS_ALLOC(task, arena, point, edges * per_edge);
        paths->points.columns[v] = (ms_column){.name = table->columns[v].name, .values = point};
        for (size_t i = 1; i <= edges; i++) {
            double step = (x[parent[i]] - x[i]) / (double)(per_edge - 1);
            *point++ = x[i];
            for (size_t k = 1; k + 1 < per_edge; k++)
                *point++ = x[i] + ((double)k + OFF_CENTRE) * step;
            *point++ = x[parent[i]];
        }
    }
    return MODSEL_OK;
}

typedef struct inspection {
    const ms_row_paths *paths;
    ms_expr formula;
    double parameters[MS_DRAFT_MAX_PARAMETERS];
    ms_range bounds;
    double *values; /* room for one at each point */
    bool is_singular;
} inspection;

static void check_value(inspection *in, double value)
{
    in->is_singular |= !(value >= in->bounds.low && value <= in->bounds.high);
}

/* Evaluates at the share `t` of the way from a point to the next. */
static ms_status value_between(const inspection *in, ms_task *task, ms_expr expr, size_t point,
                               double t, double *value)
{
    MS_SCRATCH(scratch);
    ms_table one = {.row_count = 1, .column_count = in->paths->points.column_count};
    double *cells;
    MS_ALLOC(task, &scratch, one.columns, one.column_count);
    MS_ALLOC(task, &scratch, cells, one.column_count);
    for (size_t v = 0; v < one.column_count; v++) {
        const double *x = in->paths->points.columns[v].values + point;
        cells[v] = x[0] + t * (x[1] - x[0]);
        one.columns[v] = (ms_column){.values = &cells[v]};
    }
    return ms_expr_evaluate(task, expr, in->parameters, &one, ms_rows_all(1), value);
}

static ms_status inspect_between(inspection *in, ms_task *task, size_t point, double t)
{
    double value;
    MS_TRY(value_between(in, task, in->formula, point, t, &value));
    check_value(in, value);
    return MODSEL_OK;
}

/* Ternary search for a zero that has no change of sign, as in 1 + cos(x), within two steps. */
static ms_status inspect_minimum(inspection *in, ms_task *task, ms_expr factor, size_t point)
{
    double low = 0, high = 2;
    for (int i = 0; i < BISECTIONS; i++) {
        double third = (high - low) / 3, left, right;
        MS_TRY(value_between(in, task, factor, point, low + third, &left));
        MS_TRY(value_between(in, task, factor, point, high - third, &right));
        if (fabs(left) < fabs(right))
            high -= third;
        else
            low += third;
    }
    return inspect_between(in, task, point, low);
}

static ms_status inspect_zero(inspection *in, ms_task *task, ms_expr factor, size_t point)
{
    double low = 0, high = 1, value;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = low + (0.5 + OFF_CENTRE) * (high - low);
        MS_TRY(value_between(in, task, factor, point, middle, &value));
        *((value < 0) == (in->values[point] < 0) ? &low : &high) = middle;
    }
    /* Both sides, since exp(1/x) is bounded on one. */
    MS_TRY(inspect_between(in, task, point, low));
    return inspect_between(in, task, point, high);
}

/* Inspects the formula where `factor` is 0. A square hides a change of sign, as may a product. */
static ms_status inspect_zeros(inspection *in, ms_task *task, ms_expr factor)
{
    switch (ms_expr_root(factor).op) {
    case MS_OP_MUL:
        MS_TRY(inspect_zeros(in, task, ms_expr_last_operand(factor)));
        return inspect_zeros(in, task, ms_expr_first_operand(factor));
    case MS_OP_DIV:
    case MS_OP_POW:
        return inspect_zeros(in, task, ms_expr_first_operand(factor));
    case MS_OP_NEG:
    case MS_OP_ABS:
    case MS_OP_SQRT:
    case MS_OP_SQUARE:
    case MS_OP_CUBE:
        return inspect_zeros(in, task, ms_expr_last_operand(factor));
    default:
        break;
    }
    const ms_table *points = &in->paths->points;
    MS_TRY(ms_expr_evaluate(task, factor, in->parameters, points, ms_rows_all(points->row_count),
                            in->values));
    const double *v = in->values;
    for (size_t i = 1, zeros = 0; i < points->row_count && zeros < MAX_ZEROS && !in->is_singular;
         i++) {
        size_t place = i % in->paths->per_edge;
        if (place > 0 && (v[i - 1] < 0) != (v[i] < 0)) {
            MS_TRY(inspect_zero(in, task, factor, i - 1));
            zeros++;
        } else if (place > 1 && fabs(v[i - 1]) <= fmin(fabs(v[i - 2]), fabs(v[i])) &&
                   2 * fabs(v[i - 1]) < fmax(fabs(v[i - 2]), fabs(v[i]))) {
            MS_TRY(inspect_minimum(in, task, factor, i - 2));
            zeros++;
        }
    }
    return MODSEL_OK;
}

/* A wave that the rows do not resolve, such as sin(exp(x)), serves only as a source of random
 * numbers. */
static ms_status inspect_wave(inspection *in, ms_task *task, ms_expr phase)
{
    const ms_table *points = &in->paths->points;
    size_t per_edge = in->paths->per_edge, unresolved = 0;
    MS_TRY(ms_expr_evaluate(task, phase, in->parameters, points, ms_rows_all(points->row_count),
                            in->values));
    for (size_t i = 0; i < points->row_count; i += per_edge)
        unresolved += fabs(in->values[i + per_edge - 1] - in->values[i]) > 2 * M_PI;
    in->is_singular |= (double)(unresolved * per_edge) > MAX_UNRESOLVED * (double)points->row_count;
    return MODSEL_OK;
}

ms_status ms_draft_is_singular(const ms_row_paths *paths, ms_task *task, const ms_draft *draft,
                               bool *is_singular)
{
    size_t count = paths->points.row_count;
    *is_singular = false;
    if (count == 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    inspection in = {.paths = paths, .formula = ms_draft_expr(draft)};
    ms_draft_values(draft, in.parameters);
    MS_ALLOC(task, &scratch, in.values, count);
    MS_TRY(ms_expr_evaluate(task, in.formula, in.parameters, &paths->points, ms_rows_all(count),
                            in.values));
    ms_range range = {.low = INFINITY, .high = -INFINITY};
    for (size_t i = 0; i < count; i += paths->per_edge) {
        double first = in.values[i], last = in.values[i + paths->per_edge - 1];
        range.low = fmin(range.low, fmin(first, last));
        range.high = fmax(range.high, fmax(first, last));
    }
    double margin = POLE_HEIGHT * (range.high - range.low);
    in.bounds = (ms_range){.low = range.low - margin, .high = range.high + margin};
    for (size_t i = 0; i < count; i++)
        check_value(&in, in.values[i]);
    for (size_t i = 0; i < draft->size && !in.is_singular; i++) {
        ms_op op = draft->nodes[i].op;
        ms_expr node = ms_expr_subtree(in.formula, i);
        if (op == MS_OP_DIV || op == MS_OP_INV || op == MS_OP_LOG) {
            MS_TRY(inspect_zeros(&in, task, ms_expr_last_operand(node)));
        } else if (op == MS_OP_POW) {
            MS_TRY(inspect_zeros(&in, task, ms_expr_first_operand(node)));
        } else if (op == MS_OP_SIN || op == MS_OP_COS) {
            MS_TRY(inspect_wave(&in, task, ms_expr_last_operand(node)));
        } else if (op == MS_OP_TAN) {
            ms_draft cosine = *draft;
            cosine.nodes[i].op = MS_OP_COS;
            MS_TRY(inspect_zeros(&in, task, ms_expr_subtree(ms_draft_expr(&cosine), i)));
        }
    }
    *is_singular = in.is_singular;
    return MODSEL_OK;
}
