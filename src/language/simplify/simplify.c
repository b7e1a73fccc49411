#include "language/simplify/simplify.h"

#include "expr/evaluate.h"
#include "language/description.h"
#include "language/simplify/spell.h"

#include <math.h>

/* Gathering is quadratic in the size of a tree and recursive in its depth. */
enum { MAX_NODES = 500 };
/* One rewriting can enable another, as when a shared parameter comes to occur once. */
enum { MAX_ROUNDS = 4 };
/* Two spellings agree if they differ by no more than this share of a value plus the mean value. */
#define AGREEMENT 1e-10
/* Code lengths that differ by less than this are equal but for rounding. */
#define SAME_LENGTH 1e-9

typedef struct spelling {
    ms_valued_expr tree;
    ms_structure structure;
    double length;
} spelling;

/* A parameter is counted at ln 2, the least that one costs unless it can be set to 0. */
static spelling measure(const ms_task *task, const ms_simplifier *simplifier, ms_valued_expr tree)
{
    const ms_structure structure = ms_structure_of(tree.expr);
    return (spelling){tree, structure,
                      ms_structure_length(&structure, task->options->alphabet, simplifier->data) +
                          M_LN2 * (double)tree.parameter_count};
}

/* Of two equally short spellings, a*b*c/(d*e) is easier to read than a*(b*c)/d/e. This counts the
 * divisions, and the parentheses that associativity makes needless. */
static size_t clutter(ms_expr expr)
{
    size_t count = 0;
    for (size_t i = 1; i < expr.count; i++) {
        const ms_op op = expr.nodes[i].op, last = expr.nodes[i - 1].op;
        count += op == MS_OP_DIV || (op == MS_OP_MUL && (last == MS_OP_MUL || last == MS_OP_DIV)) ||
                 (op == MS_OP_ADD && (last == MS_OP_ADD || last == MS_OP_SUB));
    }
    return count;
}

static bool is_better(const spelling *a, const spelling *b)
{
    if (a->structure.nodes > b->structure.nodes ||
        a->tree.parameter_count > b->tree.parameter_count)
        return false;
    if (fabs(a->length - b->length) > SAME_LENGTH)
        return a->length < b->length;
    return clutter(a->tree.expr) < clutter(b->tree.expr);
}

static bool has_finite_constants(ms_valued_expr tree)
{
    bool finite = true;
    for (size_t j = 0; j < tree.parameter_count; j++)
        finite &= isfinite(tree.values[j]) != 0;
    for (size_t i = 0; i < tree.expr.count; i++)
        finite &= isfinite(tree.expr.nodes[i].value) != 0;
    return finite;
}

/* Tries the tree's own operators as well as all, since each new one lengthens every node's code. */
static bool improve(const ms_task *task, const ms_simplifier *simplifier, ms_op_set allowed,
                    ms_algebra *algebra, spelling *best)
{
    const spelling start = *best;
    const ms_op_set choices[] = {start.structure.operators, allowed};
    algebra->could_expand = false;
    for (int pass = 0; pass <= algebra->could_expand && pass < 2; pass++) {
        algebra->expands = pass == 1;
        const ms_sum sum =
            ms_take_common_factors(algebra, ms_normal_form(algebra, start.tree), allowed);
        for (size_t c = 0; c < MS_COUNT_OF(choices); c++) {
            const ms_valued_expr tree =
                ms_spell(algebra, sum, choices[c], start.tree.parameter_count);
            if (algebra->out_of_memory || !has_finite_constants(tree))
                break;
            const spelling other = measure(task, simplifier, tree);
            if (ms_operator_count(other.structure.operators & ~allowed) == 0 &&
                is_better(&other, best))
                *best = other;
        }
    }
    return best->tree.expr.nodes != start.tree.expr.nodes;
}

static ms_status agree(ms_task *task, const ms_simplifier *simplifier, ms_valued_expr a,
                       ms_valued_expr b, ms_arena *scratch, bool *same)
{
    const ms_rows rows = simplifier->rows;
    double *left, *right;
    MS_ALLOC(task, scratch, left, rows.count);
    MS_ALLOC(task, scratch, right, rows.count);
    MS_TRY(ms_expr_evaluate(task, a.expr, a.values, simplifier->data->table, rows, left));
    MS_TRY(ms_expr_evaluate(task, b.expr, b.values, simplifier->data->table, rows, right));
    double total = 0;
    for (size_t i = 0; i < rows.count; i++)
        total += fabs(left[i]);
    const double mean = total / (double)rows.count;
    *same = isfinite(mean);
    for (size_t i = 0; i < rows.count; i++)
        *same &= fabs(left[i] - right[i]) <= AGREEMENT * (fabs(left[i]) + mean);
    return MODSEL_OK;
}

ms_status ms_simplify(ms_task *task, const ms_simplifier *simplifier, ms_valued_expr given,
                      ms_arena *arena, ms_valued_expr *simplified)
{
    *simplified = given;
    if (given.expr.count > MAX_NODES || !has_finite_constants(given))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_algebra algebra = {.arena = &scratch};
    spelling best = measure(task, simplifier, given);
    const ms_op_set allowed = simplifier->operators | best.structure.operators;
    int rounds = 0;
    while (rounds < MAX_ROUNDS && improve(task, simplifier, allowed, &algebra, &best))
        rounds++;
    MS_NEED(task, !algebra.out_of_memory);
    bool same = false;
    if (rounds > 0)
        MS_TRY(agree(task, simplifier, given, best.tree, &scratch, &same));
    if (!same)
        return MODSEL_OK;
    ms_valued_expr kept = best.tree;
    kept.expr.nodes = ms_arena_copy(arena, kept.expr.nodes, kept.expr.count, sizeof(ms_node));
    kept.values = ms_arena_copy(arena, kept.values, kept.parameter_count, sizeof(double));
    MS_NEED(task, kept.expr.nodes && kept.values);
    *simplified = kept;
    return MODSEL_OK;
}
