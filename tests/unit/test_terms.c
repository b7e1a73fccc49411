/* Expected terms and columns are those of R's terms() and model.matrix(). */
#include "support/harness.h"

#include "base/text.h"
#include "design/basis.h"

enum { ROWS = 6 };

static const double Y[] = {1, 2, 3, 4, 5, 7}, A[] = {1, 2, 3, 4, 5, 6}, B[] = {2, 1, 5, 3, 8, 4};
static const double C[] = {0, 1, 0, 2, 1, 1}, F[] = {0, 1, 2, 0, 1, 2}, G[] = {0, 0, 0, 1, 1, 1};

static ms_scope make_scope(harness *h)
{
    static const char *const NAMES[] = {"y", "a", "b", "c", "f", "g", "my col"};
    static const char *const F_LEVELS[] = {"p", "q", "r"}, *const G_LEVELS[] = {"u", "v"};
    static const size_t DOT[] = {1, 2, 3};
    ms_table *table = harness_table(h, ROWS, 7, NAMES, (const double *[]){Y, A, B, C, F, G, A});
    table->columns[4].levels = F_LEVELS;
    table->columns[4].level_count = 3;
    table->columns[5].levels = G_LEVELS;
    table->columns[5].level_count = 2;
    return (ms_scope){.table = table, .dot_count = 3, .dot = DOT};
}

static ms_status parse(harness *h, const ms_scope *scope, const char *text, ms_terms *terms)
{
    return ms_terms_parse(&h->task, text, 0, strlen(text), scope, &h->arena, terms);
}

static ms_basis learn(harness *h, const ms_scope *scope, const char *text, ms_rows rows)
{
    ms_terms terms;
    ms_basis basis;
    assert_ok(h, parse(h, scope, text, &terms));
    assert_ok(h, ms_basis_learn(&h->task, &terms, scope->table, rows, &h->arena, &basis));
    return basis;
}

static void expands_and_codes_as_r_does(void **state)
{
    static const char *const CASES[][2] = {
        {"b:a + a + b", "(Intercept) a b b:a"},
        {"a*b*c - a:b:c", "(Intercept) a b c a:b a:c b:c"},
        {".^2 - 1", "a b c a:b a:c b:c"},
        {"(a + b):(b + c)", "(Intercept) b a:b a:c b:c"},
        {". - b + A", "(Intercept) a c"},
        {"-1 + a + 1", "(Intercept) a"},
        {"a - 0", "(Intercept) a"},
        {"0", ""},
        {"f*g", "(Intercept) f[q] f[r] g[v] f[q]:g[v] f[r]:g[v]"},
        {"0 + a + f + g", "a f[p] f[q] f[r] g[v]"},
        {"g:a", "(Intercept) g[u]:a g[v]:a"},
        {"a + a:g", "(Intercept) a a:g[v]"},
        {"g/f", "(Intercept) g[v] g[u]:f[q] g[v]:f[q] g[u]:f[r] g[v]:f[r]"},
        {"a %in% (f + g)",
         "(Intercept) a:f[p]:g[u] a:f[q]:g[u] a:f[r]:g[u] a:f[p]:g[v] a:f[q]:g[v] a:f[r]:g[v]"},
        {"a %in% g:(b + c) + b", "(Intercept) b a:g[u]:b:c a:g[v]:b:c"},
        {"a*b - a:c", "(Intercept) a b a:b"},
        {"a + a - b", "(Intercept) a"},
        {". - f", "(Intercept) a b c"},
        {"factor(c) + log(a) + I(b^2)", "(Intercept) c[1] c[2] log(a) I(b^2)"},
        {"poly(a, 2):g + legendre(b, 2)",
         "(Intercept) P1(b) P2(b) a:g[u] a^2:g[u] a:g[v] a^2:g[v]"},
        {"`my col` + log(a) + log( a )", "(Intercept) my col log(a)"},
    };
    harness *h = *state;
    ms_scope scope = make_scope(h);
    for (size_t i = 0; i < MS_COUNT_OF(CASES); i++) {
        ms_basis basis = learn(h, &scope, CASES[i][0], ms_rows_all(ROWS));
        MS_TEXT(names);
        for (size_t j = 0; j < basis.count; j++)
            ms_text_printf(&names, "%s%s", j ? " " : "", basis.columns[j].name);
        assert_string_equal(ms_text_string(&names), CASES[i][1]);
    }
}

static void explains_what_it_refuses(void **state)
{
    static const char *const CASES[][2] = {
        {"a^2", "I(a^2)"},
        {"b + log(a)^2", "I(log(a)^2)"},
        {"a/b", "I(a/b)"},
        {"2*a", "inside I()"},
        {"a +", "missing"},
        {"(a + b", "never closed"},
        {"a b", "expected +"},
        {"a + log(y)", "response"},
        {"poly(f, 2)", "text"},
        {"poly(a, -1)", "whole number"},
        {"poly(a, 101)", "at most 100"},
        {"legendre(a, 2, 1, 0)", "lower first"},
        {"b:offset(a)", "on its own"},
        {"1:a", "each side"},
        {"(1 + a):b", "b + a:b"},
        {"a*a", "I(x^2)"},
        {"log(2)", "no column"},
        {"i(c)", "no function"},
        {"poly(a, 2, T)", "a column and a degree"},
        {"bs(a, 3)", "ns(x, 4)"},
        {"(a + b)^1.5", "whole number"},
    };
    harness *h = *state;
    ms_scope scope = make_scope(h);
    for (size_t i = 0; i < MS_COUNT_OF(CASES); i++) {
        ms_terms terms;
        assert_int_not_equal(parse(h, &scope, CASES[i][0], &terms), MODSEL_OK);
        assert_contains(h->task.message, CASES[i][1]);
    }
}

static void a_faulty_column_matters_only_when_used(void **state)
{
    harness *h = *state;
    ms_scope scope = make_scope(h);
    ms_terms terms;
    scope.table->columns[2].error = "b has a word in line 3";
    assert_ok(h, parse(h, &scope, ". - b", &terms));
    assert_int_equal(parse(h, &scope, ".", &terms), MODSEL_ERROR_DATA);
    assert_contains(h->task.message, "line 3");
}

static void finds_a_term_however_it_is_spelt(void **state)
{
    harness *h = *state;
    ms_scope scope = make_scope(h);
    ms_terms terms;
    assert_ok(h, parse(h, &scope, "a*f + poly(b, 2) + `my col`", &terms));
    assert_int_equal(ms_terms_find(&terms, "F : a"), 4);
    assert_int_equal(ms_terms_find(&terms, "poly(b,2)"), 2);
    assert_int_equal(ms_terms_find(&terms, "my col"), 3);
    assert_int_equal(ms_terms_find(&terms, "b"), SIZE_MAX);
}

static void learns_from_the_training_rows_alone(void **state)
{
    harness *h = *state;
    ms_scope scope = make_scope(h);
    /* Level r is unseen, and a spans 1 to 5. */
    ms_basis basis =
        learn(h, &scope, "0 + f + legendre(a, 3)", (ms_rows){(uint32_t[]){0, 1, 4}, 0, 3});
    assert_int_equal(basis.count, 5);
    ms_matrix row = {harness_doubles(h, 5), 1, 5, 1};
    assert_ok(h, ms_basis_fill(&h->task, &basis, 0, scope.table, (ms_rows){NULL, 5, 1}, row));
    const double u = 1.5,
                 wanted[] = {1.0 / 3, 2.0 / 3, u, (3 * u * u - 1) / 2, (5 * u * u * u - 3 * u) / 2};
    for (size_t j = 0; j < 5; j++)
        assert_near(row.values[j], wanted[j], 1e-14);
    const ms_basis_factor *factor;
    size_t unseen;
    assert_ok(h, ms_basis_find_unseen(&h->task, &basis, scope.table, ms_rows_all(ROWS), &factor,
                                      &unseen));
    assert_string_equal(factor->name, "f");
    assert_int_equal(unseen, 2);
}

static void takes_many_columns_but_not_all_their_pairs(void **state)
{
    enum { COLUMNS = 20000 };
    harness *h = *state;
    ms_table table = {.row_count = ROWS, .column_count = COLUMNS + 1};
    table.columns = ms_arena_alloc(&h->arena, COLUMNS + 1, sizeof *table.columns);
    size_t *dot = ms_arena_alloc(&h->arena, COLUMNS, sizeof *dot);
    for (size_t j = 0; j <= COLUMNS; j++) {
        table.columns[j] = (ms_column){.name = ms_arena_printf(&h->arena, "x%zu", j), .values = A};
        dot[j % COLUMNS] = j;
    }
    ms_scope scope = {.table = &table, .dot_count = COLUMNS, .dot = dot};
    ms_terms terms;
    assert_int_equal(learn(h, &scope, ". - x7", ms_rows_all(ROWS)).count, COLUMNS);
    assert_int_equal(parse(h, &scope, ".^2", &terms), MODSEL_ERROR_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(expands_and_codes_as_r_does),
        harness_test(explains_what_it_refuses),
        harness_test(a_faulty_column_matters_only_when_used),
        harness_test(finds_a_term_however_it_is_spelt),
        harness_test(learns_from_the_training_rows_alone),
        harness_test(takes_many_columns_but_not_all_their_pairs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
