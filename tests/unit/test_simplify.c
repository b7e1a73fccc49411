#include "expr/evaluate.h"
#include "expr/print.h"
#include "language/description.h"
#include "language/simplify/simplify.h"
#include "support/statements.h"

enum { ROWS = 40, VARIABLES = 3, MAX_NODES = 64, TREES = 20000 };

typedef struct fixture {
    ms_scope *scope;
    ms_data data;
    ms_simplifier simplifier;
} fixture;

/* The columns x and z are positive, and w has both signs. */
static void set_up(harness *h, fixture *f)
{
    ms_random random = ms_random_stream(1, "columns", 0);
    f->scope = sample_scope(h, "y,x,z,w");
    ms_table *table = (ms_table *)f->scope->table;
    table->row_count = ROWS;
    for (size_t c = 0; c <= VARIABLES; c++) {
        double *values = harness_doubles(h, ROWS);
        for (size_t i = 0; i < ROWS; i++)
            values[i] =
                c < VARIABLES ? 0.5 + ms_random_uniform(&random) : ms_random_normal(&random);
        table->columns[c].values = values;
    }
    f->data = (ms_data){.table = table};
    f->simplifier = (ms_simplifier){&f->data, ms_rows_all(ROWS), ~(ms_op_set)0};
}

static const char *text_of(harness *h, const fixture *f, ms_expr expr)
{
    const char *names[MAX_NODES];
    for (size_t j = 0; j < MAX_NODES; j++)
        names[j] = ms_arena_printf(&h->arena, "%c", (int)('a' + j));
    MS_TEXT(text);
    ms_expr_print(expr, &(ms_print_style){.table = f->data.table, .parameter_names = names}, &text);
    return ms_arena_string(&h->arena, text.bytes, text.size);
}

static void known_forms_are_shortened(void **state)
{
    static const char *const cases[][2] = {
        {"a + b*((c*x)/(d*z))", "a + b*x/z"},
        {"a*(b*x + c*z + d) + f", "a*x + b*z + c"},
        {"a*exp(b + c*x)", "a*exp(b*x)"},
        {"a*(x + z + 1) + b", "a*(x + z) + b"},
        {"a*x/(b + c*x)", "a*x/(b + x)"},
        {"a*log(b*x) + c", "a + b*log(x)"},
        {"a*sqrt(b*x + c)", "a*sqrt(x + b)"},
        {"a*(b*x)^c", "a*x^b"},
        {"exp(a + b*log(x))", "a*x^b"},
        {"a*x*z + b*x*w", "x*(a*z + b*w)"},
        {"a*x + b*x - z + z", "a*x"},
        {"a*sqrt(x)*sqrt(z)/sqrt(2*pi)", "a*sqrt(x*z)"},
        {"a*exp(x)/exp(z)", "a*exp(x - z)"},
        {"a*x*(b + z) + c*x", "x*(a + b*z)"},
        {"a*x + a*z", "a*(x + z)"},
        {"sin(a*b*x + c + d)", "sin(a*x + b)"},
        {"a*(x*z)/square(w)", "a*x*z/square(w)"},
        {"a*x/w/(w/z)", "a*x*z/square(w)"},
        /* These have nothing to spare, or only where w is positive. */
        {"a*(x + b)", "a*(x + b)"},
        {"a*sqrt(square(w))", "a*sqrt(square(w))"},
        {"a*sin(b*x) + c", "a*sin(b*x) + c"},
        {"a*x + sin(a*z)", "a*x + sin(a*z)"},
    };
    static const double values[] = {1.3, 0.7, 2.1, 0.4, 1.9};
    harness *h = *state;
    fixture f;
    set_up(h, &f);
    for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
        const ms_formula *formula =
            read_model(h, f.scope, ms_arena_printf(&h->arena, "y = %s", cases[i][0])).formula;
        ms_valued_expr tree = {formula->right, formula->parameter_count, values};
        assert_ok(h, ms_simplify(&h->task, &f.simplifier, tree, &h->arena, &tree));
        assert_string_equal(text_of(h, &f, tree.expr), cases[i][1]);
    }
}

typedef struct random_tree {
    ms_node nodes[MAX_NODES];
    double values[MAX_NODES];
    size_t count, parameter_count;
} random_tree;

static ms_node random_leaf(ms_random *random, random_tree *tree)
{
    static const double numbers[] = {1, 2, 3, -1, 0.5, 0};
    const uint64_t kind = ms_random_below(random, 20);
    if (kind < 9)
        return (ms_node){MS_OP_VARIABLE, 1 + (uint32_t)ms_random_below(random, VARIABLES), 0};
    if (kind < 12)
        return (ms_node){MS_OP_NUMBER, 0, numbers[ms_random_below(random, MS_COUNT_OF(numbers))]};
    if (kind == 12)
        return (ms_node){.op = MS_OP_PI};
    if (kind == 13 && tree->parameter_count > 0)
        return (ms_node){MS_OP_PARAMETER, (uint32_t)ms_random_below(random, tree->parameter_count),
                         0};
    tree->values[tree->parameter_count] = (0.3 + ms_random_uniform(random)) * (kind == 14 ? -1 : 1);
    return (ms_node){MS_OP_PARAMETER, (uint32_t)tree->parameter_count++, 0};
}

static void grow(ms_random *random, size_t size, random_tree *tree)
{
    static const ms_op unary[] = {MS_OP_NEG,    MS_OP_EXP,     MS_OP_LOG,  MS_OP_SQRT, MS_OP_SQUARE,
                                  MS_OP_INV,    MS_OP_ABS,     MS_OP_SIN,  MS_OP_CUBE, MS_OP_LOG10,
                                  MS_OP_LOGABS, MS_OP_SQRTABS, MS_OP_CBRT, MS_OP_RELU};
    static const ms_op binary[] = {MS_OP_ADD, MS_OP_ADD, MS_OP_SUB, MS_OP_MUL, MS_OP_MUL, MS_OP_MUL,
                                   MS_OP_DIV, MS_OP_DIV, MS_OP_POW, MS_OP_AQ,  MS_OP_MAX};
    ms_node node = {0};
    if (size == 1) {
        node = random_leaf(random, tree);
    } else if (size == 2 || ms_random_below(random, 6) == 0) {
        grow(random, size - 1, tree);
        node.op = unary[ms_random_below(random, MS_COUNT_OF(unary))];
    } else {
        const size_t left = 1 + ms_random_below(random, size - 2);
        grow(random, left, tree);
        grow(random, size - 1 - left, tree);
        node.op = binary[ms_random_below(random, MS_COUNT_OF(binary))];
    }
    tree->nodes[tree->count++] = node;
}

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < ROWS; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Removes from `column` its projection on each of the first `count` columns, which are orthogonal.
 */
static void project_out(const double *basis, size_t count, double *column)
{
    for (const double *q = basis; q < basis + count * ROWS; q += ROWS) {
        const double share = dot(q, q) > 0 ? dot(q, column) / dot(q, q) : 0;
        for (size_t i = 0; i < ROWS; i++)
            column[i] -= share * q[i];
    }
}

/* Whether every direction in which the first Jacobian moves the curve is open to the second. */
static bool is_spanned(double *first, size_t first_count, double *second, size_t second_count,
                       double scale)
{
    for (size_t j = 0; j < second_count; j++) {
        double *column = second + j * ROWS;
        const double before = dot(column, column);
        for (int pass = 0; pass < 2; pass++)
            project_out(second, j, column);
        if (dot(column, column) < 1e-28 * before)
            memset(column, 0, ROWS * sizeof *column);
    }
    for (double *column = first; column < first + first_count * ROWS; column += ROWS) {
        const double before = dot(column, column);
        project_out(second, second_count, column);
        if (dot(column, column) > 1e-10 * (before + scale))
            return false;
    }
    return true;
}

static double length_of(const fixture *f, ms_expr expr)
{
    const ms_structure structure = ms_structure_of(expr);
    return ms_structure_length(&structure, MS_ALPHABET_USED, &f->data);
}

/* The simplifier checks one half of the rows, so the other half tests its rules. */
static void random_trees_keep_their_values_and_freedom(void **state)
{
    harness *h = *state;
    fixture f;
    set_up(h, &f);
    f.simplifier.rows = ms_rows_all(ROWS / 2);
    size_t shortened = 0;
    for (size_t t = 0; t < TREES; t++) {
        MS_SCRATCH(scratch);
        ms_random random = ms_random_stream(1, "trees", t);
        random_tree tree = {0};
        grow(&random, 3 + t % 25, &tree);
        ms_valued_expr trees[2] = {{{tree.nodes, tree.count}, tree.parameter_count, tree.values}};
        assert_ok(h, ms_simplify(&h->task, &f.simplifier, trees[0], &scratch, &trees[1]));
        if (trees[1].expr.nodes == tree.nodes)
            continue;
        double values[2][ROWS], jacobians[2][MAX_NODES * ROWS];
        for (size_t k = 0; k < 2; k++)
            assert_ok(h, ms_expr_differentiate(&h->task, trees[k].expr, trees[k].values,
                                               trees[k].parameter_count, f.data.table,
                                               ms_rows_all(ROWS), values[k], jacobians[k], ROWS));
        const double scale = dot(values[0], values[0]);
        if (!isfinite(scale))
            continue;
        shortened++;
        const size_t dropped = trees[0].parameter_count - trees[1].parameter_count;
        bool holds = trees[1].expr.count <= tree.count && dropped <= tree.parameter_count &&
                     length_of(&f, trees[1].expr) <=
                         length_of(&f, trees[0].expr) + M_LN2 * (double)dropped + 1e-9;
        for (size_t i = 0; i < ROWS; i++)
            holds &= fabs(values[0][i] - values[1][i]) <= 1e-7 * (1 + sqrt(scale));
        if (!holds || !is_spanned(jacobians[0], trees[0].parameter_count, jacobians[1],
                                  trees[1].parameter_count, 1 + scale))
            fail_msg("%s became %s", text_of(h, &f, trees[0].expr), text_of(h, &f, trees[1].expr));
    }
    assert_true(shortened > TREES / 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(known_forms_are_shortened),
        harness_test(random_trees_keep_their_values_and_freedom),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
