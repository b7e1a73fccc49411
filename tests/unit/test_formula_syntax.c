#include "expr/parse.h"
#include "expr/print.h"
#include "support/statements.h"

static void operators_bind_as_documented(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x,body mass,Solar.R,exp,température");
    static const char *const cases[][2] = {
        {"a + b*x", "?a ?b x mul add"},
        {"a - b - x", "?a ?b sub x sub"},
        {"a/b*x", "?a ?b div x mul"},
        {"x^a^b", "x ?a ?b pow pow"},
        {"x**2", "x 2 pow"},
        {"-x^2", "x 2 pow neg"},
        {"-2^2", "2 2 pow neg"},
        {"(-2)^2", "-2 2 pow"},
        {"-2*x", "-2 x mul"},
        {"-(2)", "2 neg"},
        {"x - -2", "x -2 sub"},
        {"x^-2*a", "x -2 pow ?a mul"},
        {"2^-x^2", "2 x 2 pow neg pow"},
        {"+.5e1*x", "5 x mul"},
        {"a*(x + 1 >= b)", "?a x 1 add ?b greater_equal mul"},
        {"max(x, a, 0)", "x ?a max 0 max"},
        {"pi*`body mass`*Solar.R", "pi body mass mul Solar.R mul"},
        {"exp*exp(gamma*x)", "exp ?gamma x mul exp mul"},
        {"β₁ × température² − 1e−3", "?β₁ température 2 pow mul 0.001 sub"},
        {"a·x⁻¹²\u00a0÷ π", "?a x -12 pow mul pi div"},
        {"a*x + b where b := -2", "?a x mul -2 add"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(cases); i++)
        assert_string_equal(postfix_of(h, scope, read_model(h, scope, cases[i][0]).formula),
                            cases[i][1]);
}

static void errors_say_what_to_write(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x");
    static const char *const cases[][2] = {
        {"y = 2x", "write 2*x"},
        {"y = lg(x)", "did you mean log10?"},
        {"y = SSlogis(x, a, b, c)", "write the curve out"},
        {"y = a*(x - mean(x))", "write the number itself"},
        {"y = np.epx(x)", "did you mean exp?"},
        {"y = a(x + 1)", "write a*(...)"},
        {"y = a + (b*x", "never closed"},
        {"y = a + b*x)", "closes nothing"},
        {"y = a +", "expected a number, a name or ("},
        {"y = exp(x, 10)", "takes 1 argument, not 2"},
        {"y = x > 1", "parentheses"},
        {"y = (0 < x < 1)", "parentheses of its own"},
        {"y = a*“x”", "typographic quote"},
        {"y = 1,5*x", "decimal point"},
        {"y = x.^2", "not '.'"},
        {"y = a*eˣ", "not 'ˣ'"},
        {"y = 1e999*x", "too large"},
        {"y = a*\xff", "not '?'"},
        {"y = poly(x, 2)", "~"},
        {"m:y = a*x", "a colon, a space"},
        {"y = a*x WHERE a = 1", "lower case"},
        {"", "empty"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(cases); i++)
        assert_contains(model_error(h, scope, cases[i][0]), cases[i][1]);
    assert_contains(model_error(h, scope, "m: y = β + * x"), "\n  y = β + * x\n          ^");
}

static const char *repeated(harness *h, const char *format, size_t count, const char *end)
{
    MS_TEXT(text);
    for (size_t i = 0; i < count; i++) {
        ms_text_add(&text, format);
        if (*format == 'p')
            ms_text_printf(&text, "%zu + ", i);
    }
    return ms_arena_printf(&h->arena, "%s%s", ms_text_string(&text), end);
}

static void limits_are_refused_and_long_sums_are_not(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x");
    assert_contains(model_error(h, scope, repeated(h, "(", 100000, "x")), "levels of nesting");
    assert_contains(model_error(h, scope, repeated(h, "-", 100000, "x")), "levels of nesting");
    assert_contains(model_error(h, scope, repeated(h, "x + ", MS_MAX_NODES, "x")), "nodes");
    assert_contains(model_error(h, scope, repeated(h, "p", 1001, "x")), "1000 parameters");
    const char *sum = repeated(h, "x + ", MS_MAX_NODES / 2 - 1, "x");
    assert_string_equal(print_formula(h, scope, read_model(h, scope, sum).formula, 0), sum);
}

static void grow(ms_random *random, int depth, ms_node *nodes, size_t *count, uint32_t *parameters)
{
    static const double numbers[] = {0, 2, -2, 0.1, -1e-7, 6.02e23, 1.0 / 3};
    ms_op op = (ms_op)ms_random_below(random, depth > 0 ? MS_OP_PAIR : MS_OP_NEG);
    if (depth > 0 && ms_random_below(random, 3) > 0) { /* where the parentheses matter */
        op = MS_OP_ADD + (ms_op)ms_random_below(random, 6);
        op = op > MS_OP_POW ? MS_OP_NEG : op;
    }
    for (int i = 0; i < ms_op_arity(op); i++)
        grow(random, depth - 1, nodes, count, parameters);
    ms_node node = {op, 0, 0};
    if (op == MS_OP_NUMBER)
        node.value = numbers[ms_random_below(random, MS_COUNT_OF(numbers))];
    if (op == MS_OP_VARIABLE)
        node.index = 1 + (uint32_t)ms_random_below(random, 5);
    if (op == MS_OP_PARAMETER)
        node.index = *parameters < 3 ? (*parameters)++ : (uint32_t)ms_random_below(random, 3);
    nodes[(*count)++] = node;
}

static void print_then_parse_gives_the_same_tree(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x,pi,where,2 `odd` (m/s),log");
    harness_set(h, "response", "y");
    static const ms_declaration names[] = {{.name = "a"}, {.name = "gamma"}, {.name = "k_1"}};
    ms_random random = ms_random_stream(1, "trees", 0);
    for (int trial = 0; trial < 2000; trial++) {
        ms_node nodes[64];
        size_t count = 0;
        uint32_t parameters = 0;
        grow(&random, 1 + trial % 5, nodes, &count, &parameters);
        ms_formula made = {.right = {nodes, count}, .parameter_count = 3, .parameters = names};
        const char *text = print_formula(h, scope, &made, MS_NOTATION_MODSEL);
        if (!ms_expr_equal(read_model(h, scope, text).formula->right, made.right))
            fail_msg("%s is not %s", text, postfix_of(h, scope, &made));
    }
}

static void notations_are_written_and_escaped(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x,<b>$5 & \\up,lambda");
    static const struct {
        const char *formula;
        ms_notation notation;
        const char *text;
    } cases[] = {
        {"lambda*x^(1/2)", MS_NOTATION_PYTHON, "lambda_*x**(1.0/2.0)"},
        {"a*abs(x)^-2", MS_NOTATION_C, "a*pow(fabs(x), -2.0)"},
        {"`<b>$5 & \\up`", MS_NOTATION_C, "_b__5____up"},
        {"Vm*x/(K + x)", MS_NOTATION_LATEX, "\\frac{\\mathrm{Vm} \\cdot x}{K + x}"},
        {"(x/tau1)^k_on", MS_NOTATION_LATEX,
         "{\\left(\\frac{x}{\\tau_{1}}\\right)}^{k_{\\mathrm{on}}}"},
        {"x*-2 + 1.5e-7", MS_NOTATION_LATEX, "x \\cdot \\left(-2\\right) + 1.5 \\times 10^{-7}"},
        {"`<b>$5 & \\up`", MS_NOTATION_LATEX,
         "\\textrm{\\textless{}b\\textgreater{}\\$5 \\& \\textbackslash{}up}"},
        {"b1/lambda", MS_NOTATION_MATHML,
         "<mfrac><mrow><msub><mi>b</mi><mn>1</mn></msub></mrow><mrow><mi>λ</mi></mrow></mfrac>"},
        {"`<b>$5 & \\up`", MS_NOTATION_MATHML, "<mi>&#60;b&#62;$5 &#38; \\up</mi>"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
        const ms_formula *formula = read_model(h, scope, cases[i].formula).formula;
        assert_string_equal(print_formula(h, scope, formula, cases[i].notation), cases[i].text);
    }
}

static void fitted_values_are_printed_with_their_signs(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x");
    ms_expr expr = read_model(h, scope, "a + b*x - b + b^x + x^b - -b").formula->right;
    MS_TEXT(text);
    const double values[] = {1.23, -2};
    ms_expr_print(expr, &(ms_print_style){.table = scope->table, .values = values}, &text);
    assert_string_equal(ms_text_string(&text), "1.23 - 2*x + 2 + (-2)^x + x^(-2) - -(-2)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(operators_bind_as_documented),
        harness_test(errors_say_what_to_write),
        harness_test(limits_are_refused_and_long_sums_are_not),
        harness_test(print_then_parse_gives_the_same_tree),
        harness_test(notations_are_written_and_escaped),
        harness_test(fitted_values_are_printed_with_their_signs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
