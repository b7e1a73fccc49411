#include "support/harness.h"

#include "expr/evaluate.h"
#include "expr/tape.h"

enum { ROWS = 301, PARAMETERS = 3, MOST_NODES = 256, TREES = 400 };

typedef struct tree {
    ms_node nodes[MOST_NODES];
    size_t count;
} tree;

#define OP(name) ((ms_node){.op = MS_OP_##name})
#define X OP(VARIABLE)
#define P(j) ((ms_node){.op = MS_OP_PARAMETER, .index = (j)})
#define N(number) ((ms_node){.op = MS_OP_NUMBER, .value = (number)})
#define EXPR(...)                                                                                  \
    ((ms_expr){(ms_node[]){__VA_ARGS__}, sizeof((ms_node[]){__VA_ARGS__}) / sizeof(ms_node)})

static void grow(tree *t, ms_random *random, int depth)
{
    static const double numbers[] = {2, 3, -1, 0.5, 5, -2, 1.7, 1};
    static const ms_op common[] = {MS_OP_ADD, MS_OP_SUB, MS_OP_MUL, MS_OP_POW};
    ms_node node = {0};
    if (depth == 0 || ms_random_below(random, 6) == 0) {
        uint64_t kind = ms_random_below(random, 6);
        node.op = kind == 0 ? MS_OP_NUMBER : kind < 3 ? MS_OP_VARIABLE : MS_OP_PARAMETER;
        node.index = (uint32_t)ms_random_below(random, kind < 3 ? 2 : PARAMETERS);
        node.value = numbers[ms_random_below(random, MS_COUNT_OF(numbers))];
    } else if (ms_random_below(random, 2)) {
        node.op = common[ms_random_below(random, MS_COUNT_OF(common))];
    } else {
        node.op = (ms_op)(MS_OP_NEG + ms_random_below(random, MS_OP_PAIR - MS_OP_NEG));
    }
    for (int i = 0; i < ms_op_arity(node.op); i++)
        grow(t, random, depth - 1);
    /* In 0^(p - p) or (-1)^(p/p), slopes that do not exist meet, and no rule can tell that they
     * cancel. */
    bool cancels = node.op == MS_OP_SUB || node.op == MS_OP_MOD || node.op == MS_OP_DIV ||
                   node.op == MS_OP_GPLEARN_DIV;
    const ms_node *end = t->nodes + t->count;
    if (cancels && end[-1].op == MS_OP_PARAMETER && end[-2].op == MS_OP_PARAMETER &&
        end[-1].index == end[-2].index)
        node.op = MS_OP_ADD;
    t->nodes[t->count++] = node;
}

static ms_table *random_table(harness *h)
{
    ms_random random = ms_random_stream(1, "table", 0);
    double *x = harness_doubles(h, 2 * ROWS);
    for (int i = 0; i < 2 * ROWS; i++)
        x[i] = 3 * ms_random_uniform(&random) - (i < ROWS ? 0 : 1.5);
    return harness_table(h, ROWS, 2, (const char *[]){"u", "v"}, (const double *[]){x, x + ROWS});
}

static ms_evaluator *evaluator_of(harness *h, const ms_kernels *kernels, ms_expr expr,
                                  const ms_table *table, ms_rows rows)
{
    const ms_tape *tape;
    ms_evaluator *evaluator;
    assert_ok(h, ms_tape_compile_with(&h->task, &(ms_tape_options){.kernels = kernels}, expr,
                                      PARAMETERS, &h->arena, &tape));
    assert_ok(h, ms_evaluator_new(&h->task, tape, table, rows, &h->arena, &evaluator));
    return evaluator;
}

static bool close_to(double a, double b, double tolerance)
{
    return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= tolerance * (1 + fabs(b));
}

static void every_set_of_kernels_equals_the_portable_one(void **state)
{
    harness *h = *state;
    const ms_table *table = random_table(h);
    enum { SIZE = (PARAMETERS + 1) * ROWS };
    double wanted[SIZE], found[SIZE];
    for (uint64_t index = 0; index < TREES; index++) {
        ms_random random = ms_random_stream(1, "tree", index);
        tree t = {0};
        grow(&t, &random, 3);
        ms_expr expr = {t.nodes, t.count};
        const double at[PARAMETERS] = {0.7, -1.3, 0.45};
        ms_evaluator_run(evaluator_of(h, &ms_kernels_portable, expr, table, ms_rows_all(ROWS)), at,
                         wanted, wanted + ROWS, ROWS);
        for (size_t set = 0; ms_kernels_at(set); set++) {
            ms_evaluator_run(evaluator_of(h, ms_kernels_at(set), expr, table, ms_rows_all(ROWS)),
                             at, found, found + ROWS, ROWS);
            for (size_t i = 0; i < SIZE; i++)
                if (!close_to(found[i], wanted[i], 1e-10))
                    fail_msg("tree %d, entry %zu: %.17g, not %.17g", (int)index, i, found[i],
                             wanted[i]);
        }
    }
}

/* Whether differences can be smooth on this row though the tree is not: a part such as NaN^0 has a
 * value and no derivative, mod(a, 1e-7) has teeth finer than the step, and erf(7) is rounded to 1,
 * where asin() is vertical. */
static bool differences_mislead(harness *h, ms_expr expr, const double *at, const ms_table *table,
                                size_t row, double slope)
{
    for (size_t node = 0; node + 1 < expr.count; node++) {
        double value;
        ms_evaluator_run(
            evaluator_of(h, NULL, ms_expr_subtree(expr, node), table, (ms_rows){NULL, row, 1}), at,
            &value, NULL, 0);
        ms_op next = expr.nodes[node + 1].op;
        if ((isnan(slope) && !isfinite(value)) ||
            (isinf(slope) && fabs(value) == 1 && (next == MS_OP_ASIN || next == MS_OP_ACOS)) ||
            (next == MS_OP_MOD && fabs(value) < 2e-6))
            return true;
    }
    return false;
}

static void every_derivative_equals_a_finite_difference(void **state)
{
    harness *h = *state;
    const ms_table *table = random_table(h);
    double values[ROWS], jacobian[PARAMETERS * ROWS], moved[4][ROWS];
    /* In no whole ratio, lest both cross a row of jumps alike. */
    const double steps[4] = {1e-6, -1e-6, 1.7320508e-6, -1.7320508e-6};
    size_t compared[MS_OP_COUNT] = {0}, finite = 0, rough = 0, excused = 0;
    for (int index = 0; index < 3 * TREES; index++) {
        ms_random random = ms_random_stream(2, "tree", index);
        tree t = {0};
        grow(&t, &random, 4);
        ms_evaluator *e =
            evaluator_of(h, NULL, (ms_expr){t.nodes, t.count}, table, ms_rows_all(ROWS));
        double at[PARAMETERS] = {0.71, -1.33, 0.47};
        ms_evaluator_run(e, at, values, jacobian, ROWS);
        for (size_t j = 0; j < PARAMETERS; j++) {
            double kept = at[j];
            for (size_t k = 0; k < 4; k++) {
                at[j] = kept + steps[k];
                ms_evaluator_run(e, at, moved[k], NULL, 0);
            }
            at[j] = kept;
            for (size_t i = 0; i < ROWS; i++) {
                double near = (moved[0][i] - moved[1][i]) / (2 * steps[0]);
                double far = (moved[2][i] - moved[3][i]) / (2 * steps[2]);
                if (!isfinite(values[i]))
                    continue;
                finite++;
                if (!(fabs(values[i]) < 1e3 && isfinite(near) && close_to(near, far, 1e-6))) {
                    rough++; /* a jump, a kink or a pole is at hand */
                    continue;
                }
                bool agrees = close_to(jacobian[j * ROWS + i], near, 1e-5);
                excused += !agrees;
                if (!agrees && !differences_mislead(h, (ms_expr){t.nodes, t.count}, at, table, i,
                                                    jacobian[j * ROWS + i]))
                    fail_msg("tree %d, parameter %zu, row %zu: %g, not %g", index, j, i,
                             jacobian[j * ROWS + i], near);
                for (size_t node = 0; near != 0 && node < t.count; node++)
                    compared[t.nodes[node].op]++;
            }
        }
    }
    for (int op = MS_OP_NEG; op < MS_OP_PAIR; op++)
        assert_true(compared[op] > ROWS);
    assert_true(rough < finite / 50);
    assert_true(excused < finite / 500);
}

static void check_point(harness *h, ms_expr expr, double x, double a, double value, double slope)
{
    const ms_table *table = harness_table(h, 1, 1, (const char *[]){"x"}, (const double *[]){&x});
    for (size_t set = 0; ms_kernels_at(set); set++) {
        double found, jacobian[PARAMETERS];
        ms_evaluator_run(evaluator_of(h, ms_kernels_at(set), expr, table, ms_rows_all(1)),
                         (double[PARAMETERS]){a}, &found, jacobian, 1);
        assert_relative(found, value, 1e-14);
        assert_relative(jacobian[0], slope, 1e-14);
    }
}

static void derivatives_take_their_limits_at_awkward_points(void **state)
{
    harness *h = *state;
    check_point(h, EXPR(X, P(0), OP(POW)), 0, 0.5, 0, 0);
    check_point(h, EXPR(X, P(0), OP(POWABS)), -2, 3, 8, 8 * log(2));
    check_point(h, EXPR(P(0), X, OP(MUL), OP(SQRT)), 0, 2, 0, 0);
    check_point(h, EXPR(X, P(0), OP(DIV), N(0.3), OP(POW)), 0, 2, 0, 0);
    check_point(h, EXPR(P(0), X, OP(POW)), 1, 0, 0, 1);
    check_point(h, EXPR(P(0), X, OP(POW)), 0, 0, 1, 0);
    check_point(h, EXPR(P(0), X, OP(MUL), OP(EXP), N(1), OP(ADD), OP(INV)), 1000, 1, 0, 0);
    check_point(h, EXPR(P(0), X, OP(DIV), N(2), OP(POW), N(1), OP(ADD), OP(INV)), 0, 2, 0, 0);
    check_point(h, EXPR(X, OP(LOG), P(0), OP(MUL), OP(EXP)), 0, 2, 0, 0);
    check_point(h, EXPR(P(0), X, OP(MUL), OP(LOGISTIC)), 50, 1, 1, 50 * exp(-50));
    check_point(h, EXPR(P(0), X, OP(MUL), OP(LOGISTIC)), -1000, 1, 0, 0);
    check_point(h, EXPR(P(0), X, OP(MUL), OP(TANH)), 25, 1, 1, 100 * exp(-50));
    check_point(h, EXPR(P(0), X, OP(AQ)), 1e200, 3, 3e-200, 1e-200);
    check_point(h, EXPR(P(0), OP(ASINH)), 0, -1e200, -log(2e200), 1e-200);
    check_point(h, EXPR(P(0), OP(ACOSH)), 0, 1e200, log(2e200), 1e-200);
    check_point(h, EXPR(P(0)), 1, 4, 4, 1);
}

/* Values from the definitions in expr/expr.h; the slope of gamma at 1 is minus Euler's constant. */
static void guarded_and_stepped_operators_follow_their_definitions(void **state)
{
    harness *h = *state;
    check_point(h, EXPR(P(0), X, OP(GPLEARN_DIV)), 0.0005, -2.5, 1, 0);
    check_point(h, EXPR(P(0), X, OP(GOMEA_DIV)), 0, -2.5, -2.5e6, 1e6);
    check_point(h, EXPR(P(0), OP(GPLEARN_LOG)), 0, 0.0005, 0, 0);
    check_point(h, EXPR(P(0), OP(GPLEARN_INV)), 0, 0.0005, 0, 0);
    check_point(h, EXPR(P(0), OP(GOMEA_LOG)), 0, 0, 0, 0);
    check_point(h, EXPR(P(0), OP(ROUND)), 0, -2.5, -2, 0);
    check_point(h, EXPR(P(0), X, OP(MOD)), 2, -2.5, 1.5, 1);
    check_point(h, EXPR(X, P(0), OP(COND)), 0, -2.5, 0, 0);
    check_point(h, EXPR(P(0), X, OP(LESS_EQUAL)), -2.5, -2.5, 1, 0);
    check_point(h, EXPR(P(0), N(-7), OP(POW)), 0, -2, -1.0 / 128, -7.0 / 256);
    check_point(h, EXPR(P(0), OP(GAMMA)), 0, 1, 1, -0.57721566490153286);
}

static void a_missing_value_survives_comparisons(void **state)
{
    harness *h = *state;
    const ms_op ops[] = {MS_OP_MIN, MS_OP_MAX, MS_OP_LESS, MS_OP_NOT_EQUAL};
    for (size_t i = 0; i < 2 * MS_COUNT_OF(ops); i++) {
        double value, at[] = {i % 2 ? NAN : 1, i % 2 ? 1 : NAN};
        assert_ok(h, ms_expr_evaluate(&h->task, EXPR(P(0), P(1), (ms_node){.op = ops[i / 2]}), at,
                                      NULL, ms_rows_all(1), &value));
        assert_true(isnan(value));
    }
}

static void picked_rows_and_kept_parts_give_the_same_values(void **state)
{
    harness *h = *state;
    const ms_table *table = random_table(h);
    const double *x = table->columns[0].values;
    uint32_t index[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        index[i] = (uint32_t)(i * 7 % ROWS);
    const ms_rows choices[] = {{index, 0, ROWS}, {NULL, 5, 264}, {NULL, 290, 11}};
    ms_expr expr = EXPR(X, OP(SQRT), P(0), OP(MUL), X, OP(ADD));
    for (size_t c = 0; c < MS_COUNT_OF(choices); c++) {
        ms_evaluator *e = evaluator_of(h, NULL, expr, table, choices[c]);
        for (int a = 1; a < 3; a++) {
            double kept[ROWS], once[ROWS], at[PARAMETERS] = {a};
            ms_evaluator_run(e, at, kept, NULL, 0);
            assert_ok(h, ms_expr_evaluate(&h->task, expr, at, table, choices[c], once));
            for (size_t i = 0; i < choices[c].count; i++) {
                double u = x[ms_rows_at(choices[c], i)];
                assert_near(kept[i], sqrt(u) * a + u, 0);
                assert_near(once[i], kept[i], 0);
            }
        }
    }
}

enum { COUNT = 40, MOST = 19 };

/* Multiplies U' D U back together. */
static void check_elimination(const ms_kernels *kernels, size_t size, const double *square)
{
    double rows[MOST * (MOST + MS_LANES)], diagonal[MOST], inverses[MOST];
    size_t count = size - 1, stride = ms_round_up(size, kernels->width);
    for (size_t k = 0; k < count; k++)
        diagonal[k] = (double)k;
    kernels->ldl_factor(count, square, diagonal, 0, rows, inverses);
    for (size_t k = 0; k < count; k++)
        for (size_t j = k; j < size; j++) {
            double sum = (j == k ? 1 : rows[k * stride + j]) / inverses[k];
            for (size_t i = 0; i < k; i++)
                sum += rows[i * stride + k] * rows[i * stride + j] / inverses[i];
            assert_near(sum, square[k * size + j] + (j == k ? diagonal[k] : 0), 1e-12);
        }
}

static void check_misses(const ms_kernels *kernels, size_t count, const double *y,
                         const double *fitted)
{
    double residuals[MOST + MS_LANES], squares = kernels->residuals(count, y, fitted, residuals);
    for (size_t i = 0; i < ms_round_up(count, kernels->width); i++) {
        assert_near(residuals[i], i < count ? y[i] - fitted[i] : 0, 0);
        squares -= residuals[i] * residuals[i];
    }
    assert_near(squares, 0, 1e-12);
}

static void check_algebra(const ms_kernels *kernels, size_t size)
{
    ms_random random = ms_random_stream(3, "columns", size);
    double a[MOST][COUNT], copy[MOST][COUNT], *columns[MOST];
    double gram[MOST * MOST + MS_LANES] = {0}, r[MOST * MOST] = {0};
    for (size_t j = 0; j < size; j++) {
        columns[j] = copy[j];
        for (size_t i = 0; i < COUNT; i++)
            a[j][i] = copy[j][i] = ms_random_normal(&random);
    }
    kernels->gram(COUNT, size, (const double *const *)columns, gram);
    kernels->qr_update(COUNT, size, columns, r);
    for (size_t j = 0; j < size; j++)
        for (size_t k = 0; k <= j; k++) {
            double wanted = 0, from_r = 0;
            for (size_t i = 0; i < COUNT; i++)
                wanted += a[j][i] * a[k][i];
            for (size_t i = 0; i <= k; i++)
                from_r += r[j * size + i] * r[k * size + i];
            assert_near(gram[j * size + k], wanted, 1e-12);
            assert_near(from_r, wanted, 1e-12);
            gram[k * size + j] = gram[j * size + k];
        }
    check_elimination(kernels, size, gram);
    check_misses(kernels, size, a[0], a[size - 1]);
}

static void products_and_reflections_equal_plain_sums(void **state)
{
    (void)state;
    for (size_t set = 0; ms_kernels_at(set); set++)
        for (size_t size = 1; size <= MOST; size++)
            check_algebra(ms_kernels_at(set), size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(every_set_of_kernels_equals_the_portable_one),
        harness_test(every_derivative_equals_a_finite_difference),
        harness_test(derivatives_take_their_limits_at_awkward_points),
        harness_test(guarded_and_stepped_operators_follow_their_definitions),
        harness_test(a_missing_value_survives_comparisons),
        harness_test(picked_rows_and_kept_parts_give_the_same_values),
        harness_test(products_and_reflections_equal_plain_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
