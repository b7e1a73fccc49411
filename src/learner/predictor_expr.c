/* A fitted model as one tree, to be printed in any notation. */
#include "expr/derived.h"
#include "expr/parse.h"
#include "learner/by_group.h"

#include <math.h>
#include <string.h>

/* Beyond this degree, a Legendre polynomial written in powers loses too many digits. */
enum { MAX_EXPANDED_DEGREE = 20 };

typedef struct tree_writer {
    ms_task *task;
    ms_arena *arena;
    const ms_data *data;
    MS_LIST(ms_node) nodes;
    MS_LIST(ms_column) columns; /* the table's, then a dummy for each level of text in use */
    bool impossible;
} tree_writer;

static ms_status put(tree_writer *out, ms_node node)
{
    out->impossible = out->impossible || out->nodes.count >= MS_MAX_NODES;
    if (!out->impossible)
        MS_PUSH(out->task, out->arena, &out->nodes, node);
    return MODSEL_OK;
}

static ms_status put_op(tree_writer *out, ms_op op)
{
    return put(out, (ms_node){.op = op});
}

static ms_status put_number(tree_writer *out, double value)
{
    return put(out, (ms_node){.op = MS_OP_NUMBER, .value = value});
}

static ms_status put_column(tree_writer *out, size_t column)
{
    return put(out, (ms_node){.op = MS_OP_VARIABLE, .index = (uint32_t)column});
}

/* Puts a variable that is 1 where the column of text has this level. */
static ms_status put_dummy(tree_writer *out, const char *source, const char *level)
{
    const char *name = ms_arena_printf(out->arena, "%s_%s", source, level);
    MS_NEED(out->task, name);
    size_t column = 0;
    while (column < out->columns.count && strcmp(out->columns.items[column].name, name) != 0)
        column++;
    out->impossible = out->impossible || column < out->data->table->column_count;
    if (column == out->columns.count)
        MS_PUSH(out->task, out->arena, &out->columns, (ms_column){.name = name});
    return put_column(out, column);
}

static ms_status put_tree(tree_writer *out, ms_expr expr, const double *parameters);

/* A derived column is written out in terms of the table's own. */
static ms_status put_variable(tree_writer *out, size_t column)
{
    const ms_derivation *derivation = out->columns.items[column].derivation;
    if (!derivation || derivation->marks_gaps)
        return put_column(out, column);
    if (!derivation->level)
        return put_tree(out, derivation->expr, NULL);
    const bool is_negated = ms_expr_root(derivation->expr).op == MS_OP_NOT_EQUAL;
    if (is_negated)
        MS_TRY(put_number(out, 1));
    MS_TRY(put_dummy(out, out->columns.items[derivation->expr.nodes[0].index].name,
                     derivation->level));
    return is_negated ? put_op(out, MS_OP_SUB) : MODSEL_OK;
}

/* Applies `op` to the last tree and a number. */
static ms_status put_with(tree_writer *out, ms_op op, double value)
{
    MS_TRY(put_number(out, value));
    return put_op(out, op);
}

static ms_status put_shift(tree_writer *out, double by)
{
    return by == 0 ? MODSEL_OK : put_with(out, by < 0 ? MS_OP_SUB : MS_OP_ADD, fabs(by));
}

static ms_status put_tree(tree_writer *out, ms_expr expr, const double *parameters)
{
    for (size_t i = 0; i < expr.count; i++)
        MS_TRY(expr.nodes[i].op == MS_OP_PARAMETER && parameters
                   ? put_number(out, parameters[expr.nodes[i].index])
               : expr.nodes[i].op == MS_OP_VARIABLE ? put_variable(out, expr.nodes[i].index)
                                                    : put(out, expr.nodes[i]));
    return MODSEL_OK;
}

static ms_status put_indicator(tree_writer *out, const ms_piece *piece)
{
    ms_node root = ms_expr_root(piece->value);
    const ms_column *source =
        root.op == MS_OP_VARIABLE ? &out->data->table->columns[root.index] : NULL;
    if (!source || !source->levels) {
        MS_TRY(put_tree(out, piece->value, NULL));
        return put_with(out, MS_OP_EQUAL, piece->level);
    }
    return put_dummy(out, source->name, source->levels[(size_t)piece->level]);
}

static ms_status put_grouped(tree_writer *out, const ms_predictor *predictor)
{
    for (size_t i = 0; i < predictor->expr.count; i++) {
        const ms_node *node = &predictor->expr.nodes[i];
        if (node->op != MS_OP_PARAMETER) {
            MS_TRY(put_tree(out, (ms_expr){node, 1}, NULL));
            continue;
        }
        const ms_basis_factor *factor = ms_group_factor(predictor, node->index);
        const double *values = predictor->values + predictor->grouped.parameters[node->index].first;
        if (!factor)
            MS_TRY(put_number(out, *values));
        for (size_t l = 0; factor && l < factor->level_count && !out->impossible; l++) {
            const ms_piece indicator = {.value = factor->value, .level = factor->levels[l]};
            MS_TRY(put_number(out, l == 0 ? values[l] : fabs(values[l])));
            MS_TRY(put_indicator(out, &indicator));
            MS_TRY(put_op(out, MS_OP_MUL));
            if (l > 0)
                MS_TRY(put_op(out, values[l] < 0 ? MS_OP_SUB : MS_OP_ADD));
        }
    }
    return MODSEL_OK;
}

static ms_status put_power(tree_writer *out, const ms_piece *piece, int degree)
{
    MS_TRY(put_tree(out, piece->value, NULL));
    MS_TRY(put_shift(out, -piece->centre));
    if (piece->scale != 1)
        MS_TRY(put_with(out, MS_OP_DIV, piece->scale));
    return degree == 1 ? MODSEL_OK : put_with(out, MS_OP_POW, degree);
}

/* P_n(u) = 2^-n sum_k (-1)^k C(n, k) C(2n - 2k, n) u^(n - 2k) */
static ms_status put_legendre(tree_writer *out, const ms_piece *piece)
{
    int n = piece->degree;
    out->impossible = out->impossible || n > MAX_EXPANDED_DEGREE;
    double coefficient = 1;
    for (int i = 1; i <= n; i++)
        coefficient = coefficient * (2 * i - 1) / i;
    for (int k = 0; 2 * k <= n && !out->impossible; k++) {
        int power = n - 2 * k;
        MS_TRY(put_number(out, coefficient));
        if (power > 0) {
            MS_TRY(put_power(out, piece, power));
            MS_TRY(put_op(out, MS_OP_MUL));
        }
        if (k > 0)
            MS_TRY(put_op(out, k % 2 ? MS_OP_SUB : MS_OP_ADD));
        coefficient = coefficient * power * (power - 1) / (2.0 * (k + 1) * (2 * n - 2 * k - 1));
    }
    return MODSEL_OK;
}

/* Adds `jump` times a power of the distance beyond a knot. */
static ms_status put_truncated(tree_writer *out, const ms_piece *from_knot, int power, double jump)
{
    if (jump == 0)
        return MODSEL_OK;
    MS_TRY(put_number(out, fabs(jump)));
    MS_TRY(put_power(out, from_knot, 1));
    MS_TRY(put_with(out, power == 0 ? MS_OP_GREATER_EQUAL : MS_OP_MAX, 0));
    if (power > 1)
        MS_TRY(put_with(out, MS_OP_POW, power));
    MS_TRY(put_op(out, MS_OP_MUL));
    return put_op(out, jump < 0 ? MS_OP_SUB : MS_OP_ADD);
}

/* A line, and truncated powers. Each copy of a knot lets one more derivative jump there. */
static ms_status put_spline(tree_writer *out, const ms_piece *piece)
{
    const ms_spline *spline = piece->spline;
    const double *knots = spline->knots, *values = spline->values, *second = spline->curvatures;
    const size_t last = spline->count - 1;
    ms_piece from_knot = {
        .value = piece->value, .centre = knots[0], .scale = knots[last] - knots[0]};
    MS_TRY(put_number(out, ms_spline_end_slope(spline, 0)));
    MS_TRY(put_power(out, &from_knot, 1));
    MS_TRY(put_op(out, MS_OP_MUL));
    MS_TRY(put_shift(out, values[0]));
    double slope_before = 0, cubic_before = 0;
    for (size_t k = 0, first = 0; k <= last; k++) {
        const size_t next = k < last ? k + 1 : k;
        if (k < last && knots[next] == knots[k])
            continue;
        const double width = k < last ? (knots[next] - knots[k]) / from_knot.scale : 1;
        const double chord = (values[next] - values[k]) / width;
        const double cubic = (second[next] - second[k]) / (6 * width);
        const double jumps[] = {values[k] - values[first],
                                chord - width * (2 * second[k] + second[next]) / 6 - slope_before,
                                (second[k] - second[first]) / 2, cubic - cubic_before};
        from_knot.centre = knots[k];
        for (int power = 3; power >= 0 && (size_t)(3 - power) <= k - first; power--)
            MS_TRY(put_truncated(out, &from_knot, power, jumps[power]));
        slope_before = chord + width * (second[k] + 2 * second[next]) / 6;
        cubic_before = cubic;
        first = next;
    }
    return MODSEL_OK;
}

static ms_status put_piece(tree_writer *out, const ms_piece *piece)
{
    if (piece->kind == MS_PIECE_VALUE)
        return put_tree(out, piece->value, NULL);
    if (piece->kind == MS_PIECE_INDICATOR)
        return put_indicator(out, piece);
    if (piece->kind == MS_PIECE_SPLINE)
        return put_spline(out, piece);
    if (piece->kind == MS_PIECE_POWER || piece->degree == 1)
        return put_power(out, piece, piece->degree);
    return put_legendre(out, piece);
}

static ms_status put_linear(tree_writer *out, const ms_predictor *predictor)
{
    bool is_first = true;
    for (size_t j = 0; j < predictor->count && !out->impossible; j++) {
        const ms_basis_column *column = &predictor->basis.columns[j];
        double coefficient = predictor->values[j];
        if (coefficient == 0)
            continue;
        MS_TRY(put_number(out, is_first ? coefficient : fabs(coefficient)));
        for (size_t piece = 0; piece < column->piece_count; piece++) {
            MS_TRY(put_piece(out, &column->pieces[piece]));
            MS_TRY(put_op(out, MS_OP_MUL));
        }
        if (!is_first)
            MS_TRY(put_op(out, coefficient < 0 ? MS_OP_SUB : MS_OP_ADD));
        is_first = false;
    }
    return is_first ? put_number(out, 0) : MODSEL_OK;
}

static ms_status put_inverse_link(tree_writer *out, const ms_link *link)
{
    if (!link || link == &ms_link_identity)
        return MODSEL_OK;
    if (link != &ms_link_probit)
        return put_op(out, link == &ms_link_log      ? MS_OP_EXP
                           : link == &ms_link_logit  ? MS_OP_LOGISTIC
                           : link == &ms_link_square ? MS_OP_SQRT
                                                     : MS_OP_INV);
    MS_TRY(put_with(out, MS_OP_DIV, -sqrt(2)));
    MS_TRY(put_op(out, MS_OP_ERFC));
    return put_with(out, MS_OP_DIV, 2);
}

static ms_status put_prediction(tree_writer *out, const ms_predictor *predictor)
{
    size_t first = out->nodes.count;
    if (ms_predictor_is_grouped(predictor))
        MS_TRY(put_grouped(out, predictor));
    else if (predictor->kind == MS_PREDICTOR_FORMULA)
        MS_TRY(put_tree(out, predictor->expr, predictor->values));
    else if (predictor->kind == MS_PREDICTOR_LINEAR)
        MS_TRY(put_linear(out, predictor));
    else
        out->impossible = true;
    if (out->data->offset && out->data->offset_column != MS_NO_COLUMN) {
        MS_TRY(put_variable(out, out->data->offset_column));
        MS_TRY(put_op(out, MS_OP_ADD));
    }
    if (predictor->likelihood.offset) {
        MS_TRY(put_variable(out, predictor->likelihood.offset));
        MS_TRY(put_op(out, MS_OP_ADD));
    }
    MS_TRY(put_inverse_link(out, predictor->likelihood.link));
    if (out->impossible || predictor->transform.kind == MS_TRANSFORM_PLAIN)
        return MODSEL_OK;
    ms_expr g = {.count = out->nodes.count - first}, y;
    g.nodes = ms_arena_copy(out->arena, out->nodes.items + first, g.count, sizeof *g.nodes);
    MS_NEED(out->task, g.nodes);
    MS_TRY(ms_transform_invert_expr(out->task, &predictor->transform, predictor->smearing, g,
                                    out->arena, &y));
    out->nodes.count = first;
    return put_tree(out, y, NULL);
}

ms_status ms_predictor_expr_with_dummies(ms_task *task, const ms_predictor *predictor,
                                         const ms_data *data, ms_arena *arena, ms_expr *expr,
                                         ms_table *names)
{
    tree_writer out = {.task = task, .arena = arena, .data = data};
    for (size_t column = 0; column < data->table->column_count; column++)
        MS_PUSH(task, arena, &out.columns, data->table->columns[column]);
    MS_TRY(put_prediction(&out, predictor));
    *expr = out.impossible ? (ms_expr){0} : (ms_expr){out.nodes.items, out.nodes.count};
    *names = (ms_table){.column_count = out.columns.count, .columns = out.columns.items};
    return MODSEL_OK;
}
