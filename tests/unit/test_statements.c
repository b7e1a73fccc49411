#include "support/statements.h"

static void letter_case_is_ignored_only_when_nothing_matches(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "RATE,CONC,K,Température");
    ms_statement loose = read_model(h, scope, "rate = v*conc/(k + TEMPÉRATURE) where k = 1");
    assert_string_equal(postfix_of(h, scope, loose.formula), "?v CONC mul ?k Température add div");
    assert_contains(ms_warnings_find(&loose.notes, "letter_case")->message, "conc is CONC");
    assert_contains(model_error(h, scope, "RATE = a*conc"), "did you mean 'CONC'");
    assert_contains(model_error(h, scope, "rate = a*CONC"), "did you mean 'RATE'");
    assert_string_equal(
        postfix_of(h, scope, read_model(h, scope, "RATE = a*Tempe\u0301rature").formula),
        "?a Température mul");
    assert_string_equal(postfix_of(h, scope, read_model(h, scope, "RATE = k*K").formula),
                        "?k K mul");
}

static void a_slip_does_not_become_a_parameter(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,disp,wt,dose-mg,m²,site$");
    assert_contains(model_error(h, scope, "y = a*disq"), "did you mean 'disp'");
    assert_contains(model_error(h, scope, "y = a*dose-mg"), "back-ticks");
    assert_contains(model_error(h, scope, "y = a*m²"), "back-ticks");
    assert_contains(model_error(h, scope, "y = a*(2 == 'north')"), "only with a column");
    assert_contains(model_error(h, scope, "y = a*`nothing`"), "no column 'nothing'");
    assert_contains(model_error(h, scope, "y = a*site"), "holds text");
    assert_contains(model_error(h, scope, "y = a*y"), "is the response");
    assert_contains(model_error(h, scope, "wt = a*disp"), "share one response");
    assert_contains(model_error(h, scope, "y/wt = a"), "only the response");
    assert_int_equal(read_model(h, scope, "y = disq*wt where disq = 1").formula->parameter_count,
                     1);
    assert_int_equal(read_model(h, scope, "y = disq*disp + w").formula->parameter_count, 2);
    scope->table->columns[2].error = "line 3 holds 'about 3'";
    assert_contains(model_error(h, scope, "y = a*wt"), "about 3");
}

static void notes_tell_how_it_was_read(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x,pi");
    static const char *const cases[][2] = {
        {"y = 2*x", "no_parameters"}, {"y = a*pi", "column_named_pi"}, {"x0*1.5", "no_columns"}};
    for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
        ms_statement statement = read_model(h, scope, cases[i][0]);
        assert_int_equal(statement.notes.count, 1);
        assert_string_equal(statement.notes.items[0].name, cases[i][1]);
    }
}

static void logistic_with_a_binomial_response_needs_a_link(void **state)
{
    harness *h = *state;
    const ms_scope *text = sample_scope(h, "y$,x"), *numbers = sample_scope(h, "y,x");
    assert_contains(model_error(h, text, "y = logistic(a*x)"), "--link");
    read_model(h, numbers, "y = logistic(a*x)");
    harness_set(h, "family", "binomial");
    assert_contains(model_error(h, numbers, "y = logistic(a*x)"), "--link");
    assert_contains(model_error(h, numbers, "log(y) = a*x"), "cannot be transformed");
    harness_set(h, "link", "identity");
    read_model(h, numbers, "y = logistic(a*x)");
}

static void where_gives_starts_bounds_and_priors(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x");
    ms_statement statement =
        read_model(h, scope,
                   "m-1: y = a + b*x + c + d where d >= -1, a=5e2, 2*pi >= b > 0, b = 1, 3 > c, "
                   "c ~ normal(-1, 1/4), sigma2 ~ invgamma(3, 2), d <= inf");
    assert_string_equal(statement.name, "m-1");
    const ms_declaration *p = statement.formula->parameters;
    assert_true(p[0].start == 500 && isinf(p[0].lower) && isinf(p[0].upper));
    assert_true(p[1].start == 1 && p[1].lower == 0 && p[1].upper == 2 * M_PI);
    assert_true(isnan(p[2].start) && isinf(p[2].lower) && p[2].upper == 3);
    assert_true(p[2].prior.kind == MS_PRIOR_NORMAL && p[2].prior.first == -1 &&
                p[2].prior.second == 0.25);
    assert_true(p[3].lower == -1 && isinf(p[3].upper));
    assert_int_equal(statement.formula->variance->prior.kind, MS_PRIOR_INVGAMMA);

    static const char *const faults[][2] = {
        {"x = 1", "is a column"},
        {"z = 1", "not in the formula"},
        {"a = 1, a = 2", "already"},
        {"a = 3, a <= 2", "outside its bounds"},
        {"2 <= a <= 1", "lower bound above"},
        {"0 <= a >= 1", "write a start"},
        {"a = 1 b = 2", "commas"},
        {"a = b", "expected a number"},
        {"a := 1, a > 0", "is fixed"},
        {"a ~ normal(0, 0)", "positive sd"},
        {"a ~ normal(0)", "two numbers"},
        {"a ~ student(0, 1)", "no distribution"},
        {"sigma2 := 1", "--sigma"},
        {"", "write a start"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(faults); i++) {
        const char *text = ms_arena_printf(&h->arena, "y = a + b*x where %s", faults[i][0]);
        assert_contains(model_error(h, scope, text), faults[i][1]);
    }
}

static void where_names_the_parameters_of_terms(void **state)
{
    harness *h = *state;
    const ms_terms *terms = read_model(h, sample_scope(h, "y,x,site$"),
                                       "log(y) ~ log(x) + site + I(x > 1) where (Intercept) ~ "
                                       "normal(0, 9), 0 <= log(x), site[yes] := 2, I(x > 1) < 4")
                                .terms;
    assert_int_equal(terms->transform.kind, MS_TRANSFORM_LOG);
    static const char *const names[] = {"(Intercept)", "log(x)", "site[yes]", "I(x > 1)"};
    assert_int_equal(terms->declaration_count, MS_COUNT_OF(names));
    for (size_t i = 0; i < MS_COUNT_OF(names); i++)
        assert_string_equal(terms->declarations[i].name, names[i]);
    assert_true(terms->declarations[2].fixed && terms->declarations[3].upper == 4);
}

static void calls_have_typed_arguments(void **state)
{
    harness *h = *state;
    ms_task *task = &h->task;
    const ms_scope *scope = sample_scope(h, "y,age,body mass,z");
    ms_statement s = read_model(h, scope,
                                "lasso(y ~ ., lambda=[1, -1e-2], rule=1se, relax=TRUE, max=2, "
                                "free=[AGE, `body mass`])");
    assert_string_equal(s.kind->name, "lasso");
    ms_numbers lambda = {0};
    int rule = 0;
    bool relax = false, chosen[3] = {0};
    size_t most = 0;
    double absent = 7;
    assert_ok(h, ms_argument_numbers(task, &s, "lambda", &h->arena, &lambda));
    assert_ok(h, ms_argument_word(task, &s, "rule", "min 1se", &rule));
    assert_ok(h, ms_argument_flag(task, &s, "relax", &relax));
    assert_ok(h, ms_argument_count(task, &s, "max", 0, SIZE_MAX, &most));
    assert_ok(h, ms_argument_number(task, &s, "alpha", 0, 1, &absent));
    assert_ok(h, ms_argument_terms(task, &s, "free", chosen));
    assert_true(lambda.count == 2 && lambda.items[1] == -0.01 && rule == 1 && relax && most == 2);
    assert_true(absent == 7 && chosen[0] && chosen[1] && !chosen[2]);
    assert_int_equal(ms_argument_number(task, &s, "max", 0, 1, &absent), MODSEL_ERROR_MODEL);
    assert_contains(task->message, "at least 0 and at most 1, not '2'");
    assert_int_equal(ms_arguments_allow(task, &s, "lambda relax max"), MODSEL_ERROR_MODEL);
    assert_contains(task->message, "no argument 'rule'; it takes lambda, relax and max");

    static const char *const faults[][2] = {
        {"laso(y ~ .)", "did you mean lasso"},
        {"lasso(y ~ .", "never closed"},
        {"lasso(y = age)", "with a ~"},
        {"lasso(y ~ ., 1)", "NAME=VALUE"},
        {"lasso(y ~ ., a=1, a=2)", "twice"},
        {"lasso(y ~ .) where age = 1", "takes no `where`"},
        {"lasso(y ~ . where age = 1)", "takes no `where`"},
        {"given(y)", "response itself"},
        {"external(fit.py)", "in quotes"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(faults); i++)
        assert_contains(model_error(h, scope, faults[i][0]), faults[i][1]);
}

static void outside_models_name_a_column_or_a_command(void **state)
{
    harness *h = *state;
    const ms_scope *scope = sample_scope(h, "y,x,my fit");
    assert_int_equal(read_model(h, scope, "given(`my fit`, df=2)").given, 2);
    const char *text = "external(\"awk -F, 'x ~ y (' \\\"$A\\\" where \\n\", vc=3)";
    assert_string_equal(read_model(h, scope, text).command, "awk -F, 'x ~ y (' \"$A\" where \\n");
    ms_statement statement;
    ms_source line = {.text = text, .from_file = true};
    assert_int_equal(ms_statement_parse(&h->task, &line, scope, &h->arena, &statement),
                     MODSEL_ERROR_MODEL);
    assert_null(statement.command);
}

static void ranges_make_a_source_for_each_degree(void **state)
{
    harness *h = *state;
    ms_sources sources = {0};
    static const char *const typed[] = {"y ~ poly(x, 1..2) + legendre(log(z), 9..10, 0, 1)",
                                        " p: y ~ poly(`1..2`, 2 .. 3) ", "external('seq, 1..3')"};
    for (size_t i = 0; i < MS_COUNT_OF(typed); i++)
        assert_ok(h, ms_sources_add(&h->task, typed[i], &h->arena, &sources));
    assert_int_equal(sources.count, 7);
    assert_string_equal(ms_source_name(&sources.items[1], &h->arena),
                        "y ~ poly(x, 1) + legendre(log(z), 10, 0, 1)");
    assert_string_equal(ms_source_name(&sources.items[5], &h->arena), "p[3]");
    assert_string_equal(sources.items[5].text, "y ~ poly(`1..2`, 3)");
    assert_int_equal(ms_sources_add(&h->task, "y ~ poly(x, 3..1)", &h->arena, &sources),
                     MODSEL_ERROR_MODEL);
    assert_int_equal(ms_sources_add(&h->task, "y ~ poly(x, 1..99999999999)", &h->arena, &sources),
                     MODSEL_ERROR_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(letter_case_is_ignored_only_when_nothing_matches),
        harness_test(a_slip_does_not_become_a_parameter),
        harness_test(notes_tell_how_it_was_read),
        harness_test(logistic_with_a_binomial_response_needs_a_link),
        harness_test(where_gives_starts_bounds_and_priors),
        harness_test(where_names_the_parameters_of_terms),
        harness_test(calls_have_typed_arguments),
        harness_test(outside_models_name_a_column_or_a_command),
        harness_test(ranges_make_a_source_for_each_degree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
