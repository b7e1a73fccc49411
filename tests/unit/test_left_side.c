/* The tape evaluator, which shares no code with left sides, gives the expected values. */
#include "expr/evaluate.h"
#include "expr/parse.h"
#include "support/statements.h"

enum { ROWS = 3 };

static const double y[ROWS] = {0.2, 0.55, 0.9};

static ms_table *table_of(harness *h, const double *values)
{
    return harness_table(h, ROWS, 1, (const char *[]){"y"}, &values);
}

static ms_status make(harness *h, const char *text, ms_transform *left)
{
    ms_expr expr;
    assert_ok(
        h, ms_expr_parse_data(&h->task, text, 0, strlen(text), table_of(h, y), &h->arena, &expr));
    return ms_transform_make(&h->task, expr, left);
}

static double *evaluate(harness *h, ms_expr expr, const double *column, double shift)
{
    double *shifted = harness_doubles(h, ROWS), *values = harness_doubles(h, ROWS);
    for (size_t i = 0; i < ROWS; i++)
        shifted[i] = column[i] + shift;
    assert_ok(
        h, ms_expr_evaluate(&h->task, expr, NULL, table_of(h, shifted), ms_rows_all(ROWS), values));
    return values;
}

static void check_inverse(harness *h, const ms_transform *left, double smearing, double *g)
{
    ms_expr inverse;
    static const ms_node variable = {MS_OP_VARIABLE, 0, 0};
    assert_ok(h, ms_transform_invert_expr(&h->task, left, smearing, (ms_expr){&variable, 1},
                                          &h->arena, &inverse));
    const double *by_tree = evaluate(h, inverse, g, 0);
    ms_transform_invert(left, smearing, ROWS, g);
    for (size_t i = 0; i < ROWS; i++)
        assert_relative(by_tree[i], g[i], 1e-12);
}

static void every_form_applies_inverts_and_has_its_jacobian(void **state)
{
    harness *h = *state;
    static const char logs[] =
        "log(y);log10(y + 1);-log2(y/3);log1p(y);log(1/y);log(sqrt(y));log(y)/log(3)";
    static const char others[] =
        "1/y;I(1/y);y^2;y^(1/3);(y - 0.5)^3;y^-2;cbrt(y - 0.5);exp(y);10^y;expm1(y);log(y/(1 - y));"
        "log(y) - log(1 - y);log(-log(y));asin(sqrt(y));acos(y);atan(y);sinh(y);tanh(y);"
        "asinh(y);atanh(y);"
        "logistic(y);3/(2*y + 1) - 1";
    static const char *const forms[] = {
        [MS_TRANSFORM_AFFINE] = "-y;(y - 32)/1.8;2*pi*y",
        [MS_TRANSFORM_LOG] = logs,
        [MS_TRANSFORM_ROOT] = "sqrt(y);y^0.5;2*sqrt(y + 3/8) - 1",
        [MS_TRANSFORM_OTHER] = others,
    };
    for (ms_transform_kind kind = MS_TRANSFORM_AFFINE; kind <= MS_TRANSFORM_OTHER; kind++) {
        for (const char *at = forms[kind]; *at; at += *at == ';') {
            const char *text = ms_arena_string(&h->arena, at, strcspn(at, ";"));
            at += strlen(text);
            ms_transform left;
            assert_ok(h, make(h, text, &left));
            assert_int_equal(left.kind, kind);
            const double *wanted = evaluate(h, left.expr, y, 0);
            const double *up = evaluate(h, left.expr, y, 1e-6),
                         *down = evaluate(h, left.expr, y, -1e-6);
            double g[ROWS], jacobian = 0;
            ms_transform_apply(&left, ROWS, y, g);
            for (size_t i = 0; i < ROWS; i++) {
                assert_relative(g[i], wanted[i], 1e-12);
                jacobian += log(fabs(up[i] - down[i]) / 2e-6);
            }
            assert_near(ms_transform_log_jacobian(&left, ROWS, y), jacobian, 1e-6);
            check_inverse(h, &left, 0, g);
            for (size_t i = 0; i < ROWS; i++)
                assert_relative(g[i], y[i], 1e-11);
        }
    }
}

/* Duan's estimate is the mean, over the residuals, of the plain inverse of g + residual. */
static void smearing_is_duans_mean(void **state)
{
    harness *h = *state;
    static const char *const texts[] = {"log(y)", "3 - 2*log10(y + 1)", "4*sqrt(y + 1)"};
    static const double residuals[ROWS] = {-0.5, 0.1, 0.15}, weights[ROWS] = {1, 2, 2};
    for (size_t t = 0; t < MS_COUNT_OF(texts); t++) {
        ms_transform left;
        assert_ok(h, make(h, texts[t], &left));
        double g[ROWS] = {2, 2, 2}, mean = 0;
        for (size_t i = 0; i < ROWS; i++) {
            double value = 2 + residuals[i];
            ms_transform_invert(&left, 0, 1, &value);
            mean += weights[i] * value / 5;
        }
        check_inverse(h, &left, ms_transform_smearing(&left, ROWS, residuals, weights), g);
        assert_relative(g[0], mean, 1e-12);
    }
}

static void only_one_to_one_functions_are_taken(void **state)
{
    harness *h = *state;
    static const char *const texts[] = {"abs(y)",     "sin(y)", "0*y",  "y^0",
                                        "y + log(y)", "y/y",    "y > 1"};
    ms_transform left, other;
    for (size_t t = 0; t < MS_COUNT_OF(texts); t++)
        assert_int_equal(make(h, texts[t], &left), MODSEL_ERROR_MODEL);
    assert_ok(h, make(h, "y^2", &left));
    double negative = -1;
    ms_transform_apply(&left, 1, &negative, &negative);
    assert_true(isnan(negative));
    assert_ok(h, make(h, "square(y)", &other));
    assert_true(ms_transform_equal(&left, &other));
    assert_ok(h, make(h, "y^4", &other));
    assert_false(ms_transform_equal(&left, &other));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(every_form_applies_inverts_and_has_its_jacobian),
        harness_test(smearing_is_duans_mean),
        harness_test(only_one_to_one_functions_are_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
