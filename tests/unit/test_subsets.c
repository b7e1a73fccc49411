/* Searches are held equal to fitting every subset on its own. */
#include "support/harness.h"

#include "score/criteria.h"
#include "search/importance.h"
#include "search/linear/branch.h"
#include "search/searches.h"

enum { VARIABLES = 7, MOST_TERMS = 9, KEEP = 5 };

typedef struct trial {
    harness *h;
    ms_data data;
    ms_terms terms;
    ms_statement statement;
    ms_request request;
    ms_search_goal goal;
    ms_term_search search;
    double scores[1 << MOST_TERMS]; /* by the bits of a subset; NaN for one that is not allowed */
} trial;

static const char *const FORMULAS[] = {
    "a + b + c + d + e + I(a*b) + I(c^2) + I(d^3)",
    "a + I(2*a + 1) + b + c + I(b - c) + d + I(0*e + 3) + e",
    "a*b + factor(f)*c + poly(d, 3) + factor(g) + e",
    "0 + a + factor(f) + factor(g) + b + factor(f):b + I(f == 1) + poly(c, 2)",
    "(a + factor(g) + factor(f))^3 + b",
    "a:factor(f) + factor(g):factor(f == 1) + b + c:d + c + e",
};

static void make_data(trial *t, size_t seed, size_t rows, const ms_family *family)
{
    static const char *const NAMES[] = {"a", "b", "c", "d", "e", "f", "g", "y"};
    ms_random random = ms_random_stream(seed, "subsets", 0);
    double *columns[VARIABLES + 1], *weights = harness_doubles(t->h, rows);
    for (size_t j = 0; j <= VARIABLES; j++)
        columns[j] = harness_doubles(t->h, rows);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < 5; j++)
            columns[j][i] = ms_random_normal(&random) + (j ? 0.6 * columns[j - 1][i] : 0);
        columns[5][i] = (double)ms_random_below(&random, 3);
        columns[6][i] = (double)ms_random_below(&random, 2);
        double y = 0.5 * columns[seed % 5][i] - 0.4 * columns[2][i] * columns[5][i] +
                   columns[6][i] + ms_random_normal(&random);
        columns[7][i] = family == ms_family_find("gaussian")   ? y
                        : family == ms_family_find("binomial") ? y > 0
                                                               : floor(fabs(y));
        weights[i] = 1 + (double)ms_random_below(&random, 3);
    }
    ms_table *table =
        harness_table(t->h, rows, VARIABLES + 1, NAMES, (const double *const *)columns);
    t->data = harness_data(table, VARIABLES, family);
    t->data.weights = seed % 4 == 1 ? weights : NULL;
    t->data.offset = seed % 5 == 2 ? columns[4] : NULL;
    t->data.available_columns = 14;
    t->request = (ms_request){.data = &t->data, .rows = ms_rows_all(rows), .detail = true};
}

static double score_alone(trial *t, const ms_learner *learner)
{
    MS_SCRATCH(scratch);
    ms_fit fit;
    ms_score score;
    ms_scoring scoring = {learner,           &t->request,        &fit, .reference_variance = 1.5,
                          .arena = &scratch, .scratch = &scratch};
    assert_ok(t->h, learner->ops->fit(learner, &t->h->task, &t->request, &scratch, &fit));
    assert_ok(t->h, ms_criterion_score(t->goal.criterion, &t->h->task, &scoring, &score));
    return isnan(score.value) ? INFINITY : score.value;
}

static void score_every_subset(trial *t)
{
    for (unsigned bits = 0; bits < 1U << t->terms.count; bits++) {
        uint32_t items[MOST_TERMS];
        ms_term_list subset = {.items = items};
        bool allowed = true;
        for (uint32_t i = 0; i < t->terms.count; i++) {
            if (bits >> i & 1)
                items[subset.count++] = i;
            allowed &= (bits >> i & 1) || !t->search.forced[i];
            for (size_t j = 0; j < t->terms.count; j++)
                if ((bits >> i & 1) &&
                    ms_term_within(&t->terms.items[j], SIZE_MAX, &t->terms.items[i]))
                    allowed &= bits >> j & 1;
        }
        const ms_learner *learner;
        assert_ok(t->h,
                  ms_term_search_learner(&t->search, &t->h->task, subset, &t->h->arena, &learner));
        t->scores[bits] =
            allowed && subset.count <= t->search.max_terms ? score_alone(t, learner) : NAN;
    }
}

static void set_up(trial *t, const char *formula, const ms_criterion *criterion,
                   ms_argument argument)
{
    harness *h = t->h;
    ms_scope scope = {.table = t->data.table, .response = VARIABLES};
    assert_ok(h,
              ms_terms_parse(&h->task, formula, 0, strlen(formula), &scope, &h->arena, &t->terms));
    static const ms_model_kind KIND = {.name = "subsets"};
    t->statement =
        (ms_statement){.kind = &KIND,
                       .terms = &t->terms,
                       .argument_count = argument.count,
                       .arguments = ms_arena_copy(&h->arena, &argument, 1, sizeof argument)};
    t->goal = (ms_search_goal){.criterion = criterion, .reference_variance = 1.5};
    assert_ok(h, ms_term_search_init(&t->search, &h->task, &t->statement, &h->arena));
    t->search.keep = KEEP;
    score_every_subset(t);
}

static unsigned bits_of(const trial *t, const ms_member *member)
{
    unsigned bits = 0;
    for (size_t i = 0; i < member->size; i++)
        bits |= 1U << ms_terms_find(&t->terms, member->learner->terms->items[i].text);
    return bits;
}

static bool is_below(double a, double b)
{
    return a < b - 1e-7 * (1 + fabs(a));
}

/* No subset that was left out beats the best of its size, or the KEEP-th of those returned. */
static void check_findings(const trial *t, const ms_search_result *findings)
{
    for (unsigned bits = 0; bits < 1U << t->terms.count; bits++) {
        size_t as_good = 0, of_size = 0;
        bool returned = false;
        for (const ms_member *m = findings->members; m < findings->members + findings->count; m++) {
            double score = t->scores[bits_of(t, m)];
            assert_false(isnan(score));
            returned |= bits_of(t, m) == bits;
            as_good += !is_below(t->scores[bits], score);
            of_size += m->best_of_size && m->size == (size_t)__builtin_popcount(bits) &&
                       !is_below(t->scores[bits], score);
        }
        if (!isnan(t->scores[bits]) && (of_size != 1 || (!returned && as_good < KEEP)))
            fail_msg("subset %#x of %zu rows, by %s, was missed", bits, t->data.count,
                     t->goal.criterion->name);
    }
}

static ms_search_result branch(trial *t, bool sees_all)
{
    harness *h = t->h;
    ms_subset_problem problem;
    ms_shortlist list;
    ms_search_result findings;
    assert_ok(h, ms_subset_problem_make(&problem, &h->task, &t->search, &t->request, &t->goal,
                                        &h->arena));
    assert_ok(h, ms_subset_problem_begin_result(&problem, &h->task, &h->arena, &findings));
    assert_ptr_equal(findings.ordered_by, t->goal.criterion);
    assert_ok(h, ms_shortlist_init(&list, &h->task, &problem, sees_all, &h->arena));
    assert_ok(h, ms_subsets_branch_and_bound(&list));
    assert_ok(h, ms_shortlist_finish(&list, true, &h->arena, &findings));
    return findings;
}

static void check_weights(const trial *t, const ms_search_result *findings, double tolerance)
{
    double total = 0, left_out = 0, by_term[MOST_TERMS] = {0};
    const double base =
        ms_criterion_log_weight(t->goal.criterion, t->scores[bits_of(t, findings->members)]);
    for (unsigned bits = 0; bits < 1U << t->terms.count; bits++) {
        double weight =
            isnan(t->scores[bits])
                ? 0
                : exp(ms_criterion_log_weight(t->goal.criterion, t->scores[bits]) - base);
        total += weight;
        for (size_t i = 0; i < t->terms.count; i++)
            by_term[i] += bits >> i & 1 ? weight : 0;
        for (size_t m = 0; m < findings->count; m++)
            weight = bits_of(t, &findings->members[m]) == bits ? 0 : weight;
        left_out += weight;
    }
    assert_near(exp(findings->log_weight_left_out - base) / total, left_out / total, tolerance);
    double scores[1 << MOST_TERMS];
    size_t leaders[1 << MOST_TERMS];
    for (size_t m = 0; m < findings->count; m++)
        scores[leaders[m] = m] = findings->inclusion->members[m].score;
    ms_importance_sums importance = {0};
    assert_ok(t->h,
              ms_importance_add(findings, &t->h->task, scores, leaders, &t->h->arena, &importance));
    for (size_t i = 0; i < t->terms.count; i++)
        assert_near(importance.terms[i].weight, by_term[i] / total, tolerance);
}

static ms_argument argument_for(size_t seed)
{
    static const char *const TWO[] = {"2"}, *const B[] = {"b"};
    const ms_argument choices[] = {{0}, {0}, {0}, {"max", false, 1, TWO}, {"always", true, 1, B}};
    return choices[seed % MS_COUNT_OF(choices)];
}

static void branch_and_bound_equals_brute_force(void **state)
{
    const ms_criterion *const criteria[] = {
        &ms_criterion_aic, &ms_criterion_aicc, &ms_criterion_ebic,    &ms_criterion_bic,
        &ms_criterion_cp,  &ms_criterion_gcv,  &ms_criterion_evidence};
    static const size_t ROWS[] = {40, 12, 25, 300, 9, 30, 60, 14, 20, 18, 35};
    for (size_t seed = 0; seed < 36; seed++) {
        trial t = {.h = *state};
        make_data(&t, seed, ROWS[seed % MS_COUNT_OF(ROWS)], ms_family_find("gaussian"));
        set_up(&t, FORMULAS[seed % MS_COUNT_OF(FORMULAS)], criteria[seed % MS_COUNT_OF(criteria)],
               argument_for(seed));
        ms_search_result findings = branch(&t, false);
        check_findings(&t, &findings);
        findings = branch(&t, true);
        check_findings(&t, &findings);
        if (t.goal.criterion->scale != MS_SCALE_OTHER)
            check_weights(&t, &findings, 1e-8);
    }
}

static void so_it_does_for_glms(void **state)
{
    for (size_t seed = 0; seed < 6; seed++) {
        trial t = {.h = *state};
        make_data(&t, seed, 50,
                  seed % 4 < 2 ? ms_family_find("binomial") : ms_family_find("poisson"));
        set_up(&t, FORMULAS[seed % MS_COUNT_OF(FORMULAS)],
               seed % 2 ? &ms_criterion_aic : &ms_criterion_ebic, argument_for(seed));
        ms_search_result findings = branch(&t, false);
        check_findings(&t, &findings);
    }
}

static void sampled_weights_are_near_the_enumerated_ones(void **state)
{
    const double three_errors = 0.06;
    for (size_t seed = 0; seed < 5; seed++) {
        trial t = {.h = *state};
        make_data(&t, seed, 80, seed == 2 ? ms_family_find("poisson") : ms_family_find("gaussian"));
        set_up(&t, FORMULAS[seed % 2 ? 0 : 2], seed < 3 ? &ms_criterion_aic : &ms_criterion_bic,
               argument_for(seed));
        ms_search_result findings = branch(&t, false);
        check_weights(&t, &findings, three_errors);
    }
}

/* Each model on the way is the best that is one term from the last. */
static void check_walk(trial *t, bool backward)
{
    const ms_search *search;
    ms_search_result findings;
    assert_ok(t->h, ms_stepwise_build(&t->h->task, &t->statement, &t->data, &t->h->arena, &search));
    assert_ok(t->h,
              search->run(search, &t->h->task, &t->request, &t->goal, &t->h->arena, &findings));
    assert_true(findings.count >= 5);
    for (size_t m = 1; m < findings.count; m++) {
        unsigned from = bits_of(t, &findings.members[backward ? m : m - 1]);
        unsigned to = bits_of(t, &findings.members[backward ? m - 1 : m]);
        assert_int_equal(__builtin_popcount(from ^ to), 1);
        for (size_t i = 0; i < t->terms.count; i++)
            if ((from >> i & 1) == backward)
                assert_false(is_below(t->scores[from ^ 1U << i], t->scores[to]));
    }
}

static void stepwise_takes_the_best_step(void **state)
{
    static const char *const DIRECTIONS[] = {"forward", "backward"};
    const ms_criterion *const criteria[] = {&ms_criterion_aic, &ms_criterion_bic,
                                            &ms_criterion_mdl};
    for (size_t seed = 0; seed < 12; seed++) {
        trial t = {.h = *state};
        make_data(&t, seed, 60,
                  seed % 4 < 2 ? ms_family_find("gaussian") : ms_family_find("poisson"));
        set_up(&t,
               FORMULAS[seed < 4   ? 0
                        : seed < 8 ? 2
                                   : 4],
               criteria[seed % 3], (ms_argument){"direction", false, 1, &DIRECTIONS[seed % 2]});
        check_walk(&t, seed % 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(branch_and_bound_equals_brute_force),
        harness_test(so_it_does_for_glms),
        harness_test(sampled_weights_are_near_the_enumerated_ones),
        harness_test(stepwise_takes_the_best_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
