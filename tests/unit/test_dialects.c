#include "support/statements.h"

#include "expr/dialects/dialect.h"

static ms_status import(harness *h, const ms_scope *scope, const char *dialect, const char *text,
                        ms_statement *statement)
{
    ms_sources sources = {0};
    assert_ok(h, ms_sources_import(&h->task, "m", dialect, text, &h->arena, &sources));
    return ms_statement_parse(&h->task, sources.items, scope, &h->arena, statement);
}

static void each_tool_is_read_as_it_means(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,u,v,N,p q");
    static const char *const cases[][3] = {
        {"pysr", "(x0 * -1.25e-5) + square(x1)", "u*c1 + square(v) where c1 = -1.25e-05"},
        {"pysr", "plus(mult(u, 2), log_abs(neg(v)))", "u*2 + logabs(-v)"},
        {"pysr", "(-1.5 ^ x0) > cond(x0, x1)", "(c1^u > cond(u, v)) where c1 = -1.5"},
        {"pysr", "-1.5**x0", "-c1^u where c1 = 1.5"},
        {"pysr", "logical_or(x0, x1)", "(max(u, v) > 0)"},
        {"pysr", "safe_acosh(x0) + erfc(asinh(x1))", "acosh(u) + erfc(asinh(v))"},
        {"pysr", "atanh_clip(x0) + acosh_abs(x1)", "atanh(mod(u + 1, 2) - 1) + acosh(abs(v) + 1)"},
        {"pysr", "fma(x0, 0.5, muladd(1.5, x1, x0))", "u*c1 + (c2*v + u) where c1 = 0.5, c2 = 1.5"},
        {"pysr", "clamp(sinc(x0), -0.5, 0.5)",
         "min(max(sinc(u*pi), c1), c2) where c1 = -0.5, c2 = 0.5"},
        {"pysr", "clamp(x0, x1, 0.5)", "max(u, v)*(u <= c1) + c1*(u > c1) where c1 = 0.5"},
        {"julia", "pow(x1, x2)", "u^v"},
        {"tir", "(1.0) / ((1.0) + (x0))", "c1/(1 + u) where c1 = 1"},
        {"eggp", "((x0 ^ 3.0) * 1.5)", "u^3*c1 where c1 = 1.5"},
        {"sympy", "a*e**u + PI*np.e", "a*exp(1)^u + pi*exp(1)"},
        {"operon", "(0.000 * X1) / (sqrt(1 + ((-0.250) * X2) ^ 2))",
         "c1*u/sqrt(1 + (c2*v)^2) where c1 = 0, c2 = -0.25"},
        {"gplearn", "sub(div(log(X0), inv(X1)), sqrt(-0.412))",
         "gplearn_div(gplearn_log(u), gplearn_inv(v)) - sqrtabs(c1) where c1 = -0.412"},
        {"heuristiclab", "SQR(u) - -1.2e-001 * CUBEROOT('p q')",
         "square(u) - c1*cbrt(`p q`) where c1 = -0.12"},
        {"heuristiclab", "u ^ 2.6 + ROOT(v, 2.5) + pow(u, v)", "u^3 + v^inv(2) + u^round(v)"},
        {"bingo", "(2.5)(X_0) + (||X_1| - 2.5|)^(0.5) - (log(X_0))",
         "c1*u + abs(abs(v) - c1)^c2 - logabs(u) where c1 = 2.5, c2 = 0.5"},
        {"gomea", "((x0aq-2.000000)+plog(x1p/x0))*(1.0aqsqrt(x1))^2",
         "(aq(u, c1) + gomea_log(gomea_div(v, u)))*aq(c2, sqrtabs(v))^2 where c1 = -2, c2 = 1"},
        {"tir", "Id((0.5) + (Sin((x0)^(-2))))", "c1 + sin(u^(-2)) where c1 = 0.5"},
        {"eggp", "((t1 * x0) + Recip(Exp(t0)))", "t1*u + inv(exp(t0))"},
        {"eggp", "(x0 / Sqrt((1.0 + (0.3 * 0.3))))", "u/sqrt(1 + c1*c1) where c1 = 0.3"},
        {"sympy", "a*N**2 + Abs(u - x0)/3 + E**pi", "a*N^2 + abs(u - x0)/3 + exp(1)^pi"},
        {"sympy", "1.5*Max(x0, x1, 0)", "c1*max(max(u, v), 0) where c1 = 1.5"},
        {"sympy", "c1*u + 0.5", "c1*u + c_1 where c_1 = 0.5"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
        ms_statement statement;
        assert_ok(h, import(h, scope, cases[i][0], cases[i][1], &statement));
        assert_string_equal(statement.text + strlen("y = "), cases[i][2]);
        assert_true(statement.formula->imported);
        assert_true(ms_expr_equal(read_model(h, scope, statement.text).formula->right,
                                  statement.formula->right));
    }
}

static void every_word_of_every_tool_makes_a_whole_tree(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,u,v");
    const ms_dialect *dialect;
    for (size_t i = 0; (dialect = ms_dialect_at(i)); i++)
        for (const ms_function *word = dialect->syntax.functions; word->name; word++) {
            ms_statement statement;
            const char *operands[] = {"u", "u, v", "u, v, u"};
            const char *call =
                ms_arena_printf(&h->arena, "%s(%s)", word->name, operands[word->arity - 1]);
            assert_ok(h, import(h, scope, dialect->name, call, &statement));
            ms_expr tree = statement.formula->right;
            assert_int_equal(ms_expr_subtree(tree, tree.count - 1).count, tree.count);
            for (size_t k = 0; k < tree.count; k++)
                assert_true(tree.nodes[k].op != MS_OP_NUMBER || tree.nodes[k].value <= 9);
        }
}

static void what_has_no_meaning_is_refused(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,dose,v");
    static const char *const cases[][3] = {
        {"operon", "X0", "counts from 1"},    {"pysr", "x2", "--variables"},
        {"pysr", "x0 * NaN", "not a finite"}, {"pysr", "x0 * rate", "rate"},
        {"pysr", "y", "is the response"},     {"sympy", "zoo*v", "not a finite"},
        {"sympy", "I*v", "not a finite"},     {"sympy", "a*dosa", "did you mean 'dose'"},
        {"esr", "a0*x", "--variables"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
        ms_statement statement;
        assert_int_equal(import(h, scope, cases[i][0], cases[i][1], &statement),
                         MODSEL_ERROR_MODEL);
        assert_contains(h->task.message, cases[i][2]);
    }
}

static void the_whole_front_decides_whether_x1_is_a_name(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x1,x2");
    ms_sources sources = {0};
    ms_statement first;
    assert_ok(h, ms_sources_import(&h->task, "a", "pysr", "x1", &h->arena, &sources));
    assert_ok(h, ms_statement_parse(&h->task, sources.items, scope, &h->arena, &first));
    assert_string_equal(first.text, "y = x1");
    assert_ok(h, ms_sources_import(&h->task, "b", "pysr", "x0 + x1", &h->arena, &sources));
    assert_ok(h, ms_statement_parse(&h->task, sources.items, scope, &h->arena, &first));
    assert_string_equal(first.text, "y = x2");
    assert_string_equal(ms_dialect_mapping(&h->task, sources.items->dialect, scope, &h->arena),
                        "pysr: x0 is x1, x1 is x2");
    harness_set(h, "variables", "x1,x2");
    assert_ok(h, import(h, scope, "pysr", "x1", &first));
    assert_string_equal(first.text, "y = x2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(each_tool_is_read_as_it_means),
        harness_test(every_word_of_every_tool_makes_a_whole_tree),
        harness_test(what_has_no_meaning_is_refused),
        harness_test(the_whole_front_decides_whether_x1_is_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
