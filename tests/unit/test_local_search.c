#include "support/harness.h"

#include "search/discover/local/canonical.h"
#include "search/discover/local/prune.h"

enum { ROWS = 61, PADDED = 64, VARIABLES = 3, TREES = 3000 };

#define X(v) ms_draft_variable(v)
#define P(value) ms_draft_parameter(value)
#define OF(op, a) ms_draft_unary(MS_OP_##op, a)
#define JOIN(a, op, b) ms_draft_binary(MS_OP_##op, a, b)

static const ms_op OPERATORS[] = {MS_OP_ADD, MS_OP_SUB,    MS_OP_MUL, MS_OP_DIV,
                                  MS_OP_POW, MS_OP_NEG,    MS_OP_EXP, MS_OP_LOG,
                                  MS_OP_SIN, MS_OP_SQUARE, MS_OP_SQRT};

typedef struct problem {
    double x[VARIABLES][PADDED], y[PADDED], weights[PADDED], work;
    const double *variables[VARIABLES];
    ms_law_sample sample;
    ms_draft_fitter fitter;
    ms_op_set operators;
} problem;

/* The response is `law` with noise of this deviation. */
static void set_up(harness *h, problem *p, double (*law)(double, double), double noise)
{
    ms_random random = ms_random_stream(1, "rows", 0);
    *p = (problem){.sample = {.rows = ROWS,
                              .variable_count = VARIABLES,
                              .variables = p->variables,
                              .y = p->y,
                              .weights = p->weights}};
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t v = 0; v < VARIABLES; v++) {
            p->variables[v] = p->x[v];
            p->x[v][i] = 0.5 + 4 * ms_random_uniform(&random);
        }
        p->y[i] = law(p->x[0][i], p->x[1][i]) + noise * ms_random_normal(&random);
        p->weights[i] = 1;
    }
    for (size_t k = 0; k < MS_COUNT_OF(OPERATORS); k++)
        p->operators |= ms_op_bit(OPERATORS[k]);
    assert_ok(h, ms_draft_fitter_new(&h->task, &p->sample, &p->work, &h->arena, &p->fitter));
}

static double decay(double u, double v)
{
    return 3.7 * u * u * exp(-0.6 * v);
}

static double inhibition(double u, double v)
{
    return 5.3 * u / (1.4 + u + 0.45 * u * v);
}

static ms_draft random_tree(ms_random *random, int depth)
{
    uint64_t kind = ms_random_below(random, 6);
    if (depth == 0 || ms_random_below(random, 7) == 0)
        return kind < 3    ? X(kind)
               : kind == 3 ? ms_draft_number(2)
                           : P(0.5 + ms_random_uniform(random));
    ms_op op = OPERATORS[ms_random_below(random, kind < 3 ? 4 : MS_COUNT_OF(OPERATORS))];
    ms_draft first = random_tree(random, depth - 1);
    return ms_op_arity(op) == 1 ? ms_draft_unary(op, first)
                                : ms_draft_binary(op, first, random_tree(random, depth - 1));
}

/* Only then are powers of products the products of powers. The bounds keep rounding small. */
static bool is_positive_throughout(problem *p, const ms_draft *tree)
{
    ms_draft_evaluate(&p->fitter, tree);
    for (size_t node = 0; node < tree->size; node++)
        if (!(ms_node_values(&p->fitter, node)[0] > 1e-3 &&
              ms_node_values(&p->fitter, node)[0] < 1e3))
            return false;
    return true;
}

static void the_canonical_form_keeps_the_value(void **state)
{
    problem p;
    set_up(*state, &p, decay, 0);
    ms_random random = ms_random_stream(1, "trees", 0);
    int checked = 0;
    for (int t = 0; t < TREES; t++) {
        ms_draft tree = random_tree(&random, 2 + t % 3);
        ms_draft canonical = ms_canonical_form(&tree, p.operators);
        if (canonical.size == 0 || !is_positive_throughout(&p, &tree))
            continue;
        double wanted = ms_draft_evaluate(&p.fitter, &tree)[0];
        assert_relative(ms_draft_evaluate(&p.fitter, &canonical)[0], wanted, 1e-8);
        checked++;
    }
    assert_true(checked > TREES / 4);
}

static void spellings_of_one_formula_have_one_shape(void **state)
{
    problem p;
    set_up(*state, &p, decay, 0);
    ms_draft nested =
        JOIN(JOIN(P(2), DIV, X(2)), DIV, JOIN(JOIN(X(2), DIV, X(0)), DIV, JOIN(P(3), MUL, X(1))));
    ms_draft plain = JOIN(JOIN(JOIN(X(1), MUL, X(0)), MUL, P(5)), DIV, OF(SQUARE, X(2)));
    nested = ms_canonical_form(&nested, p.operators);
    plain = ms_canonical_form(&plain, p.operators);
    assert_int_equal(nested.size, 8);
    assert_int_equal(ms_shape_hash(&nested), ms_shape_hash(&plain));
    assert_int_equal(ms_canonical_form(&plain, p.operators & ~ms_op_bit(MS_OP_DIV)).size, 0);
}

static void pruning_turns_a_near_miss_into_the_law(void **state)
{
    problem p;
    set_up(*state, &p, decay, 0.01);
    ms_draft powers = JOIN(JOIN(X(0), POW, P(1.7)), MUL, JOIN(X(2), POW, P(0.2)));
    ms_draft loose =
        JOIN(JOIN(JOIN(P(1), MUL, powers), MUL, OF(EXP, JOIN(P(-1), MUL, X(1)))), ADD, P(0.3));
    ms_fitted_draft fit = ms_fit_and_prune(&p.fitter, &loose, p.operators);
    double values[MS_DRAFT_MAX_PARAMETERS];
    assert_int_equal(fit.draft.size, 9);
    assert_int_equal(ms_draft_values(&fit.draft, values), 2);
    assert_relative(values[0], 3.7, 0.01);
    assert_relative(values[1], -0.6, 0.01);
}

static void a_rational_law_is_found_from_a_constant(void **state)
{
    extern const ms_proposer ms_local_proposer;
    harness *h = *state;
    problem p;
    set_up(h, &p, inhibition, 0);
    ms_proposer_input input = {
        .sample = &p.sample, .operators = p.operators, .size = 15, .effort = 0.05};
    ms_proposals proposals = {0};
    assert_ok(h, ms_local_proposer.propose(&h->task, &input, &h->arena, &proposals));
    double least = INFINITY;
    for (size_t k = 0; k < proposals.count; k++) {
        assert_in_range(proposals.items[k].draft.size, 1, input.size);
        least = fmin(least, ms_draft_rss(&p.fitter, &proposals.items[k].draft));
    }
    assert_near(least, 0, 1e-16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(the_canonical_form_keeps_the_value),
        harness_test(spellings_of_one_formula_have_one_shape),
        harness_test(pruning_turns_a_near_miss_into_the_law),
        harness_test(a_rational_law_is_found_from_a_constant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
