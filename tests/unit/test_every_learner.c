/* Properties that every kind of learner must have, tried through whole runs. */
#include "support/harness.h"

#include "expr/evaluate.h"
#include "report/result.h"
#include "select/final.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROWS = 40, FOLDS = 5 };

typedef struct sample {
    double y[ROWS], a[ROWS], b[ROWS], c[ROWS];
    const char *site[ROWS];
} sample;

typedef struct trial {
    const char *model;
    const char *family; /* and, after a space, any link */
    double tolerance;   /* of a fold's losses; the solver's, where a convex fit starts warm */
} trial;

#define IMPORTED "sympy "

static const trial TRIALS[] = {
    {"y = p*exp(q*a) + r*b", "gaussian", 1e-12},
    {"y = p*sin(q*c + r) + s", "gaussian", 1e-12}, /* of noise, with many optima about as good */
    {"y = p*sin(q*c) + s where p = 1, q = 9, s = 7", "gaussian", 1e-12},
    {"y = p + q*abs(c - r)", "gaussian", 1e-12},
    {"y ~ a + c", "gaussian inverse", 1e-12},
    {"y ~ a + c", "binomial probit", 1e-12},
    {"y ~ a + b + c + site", "binomial", 1e-5}, /* separated in some folds */
    {"log(y) = p + a^q", "gaussian", 1e-12},
    {"y = p + q*a", "poisson", 1e-12},
    {"y ~ a*site + log(b)", "gaussian", 1e-9},
    {"sqrt(y) ~ poly(a, 2) + legendre(b, 3)", "gaussian", 1e-9},
    {"1/y ~ a + b", "gaussian", 1e-9},
    {"y ~ a + site", "poisson", 1e-5},
    {"y ~ a + b", "binomial", 1e-5},
    {"ridge(y ~ .)", "gaussian", 1e-8},
    {"ridge(y ~ legendre(a, 4), tune=gcv)", "gaussian", 1e-8},
    {"lasso(y ~ .)", "gaussian", 1e-8},
    {"lasso(y ~ ., relax=true)", "gaussian", 1e-8},
    {"lasso(y ~ a + b)", "binomial", 1e-8},
    {"enet(y ~ ., alpha=0.5, tune=bic)", "gaussian", 1e-8},
    {"bridge(y ~ a + b, q=0.5)", "gaussian", 1e-8},
    {"minnorm(y ~ .)", "gaussian", 1e-8},
    {"descent(y ~ .)", "gaussian", 1e-8},
    {"kernel(y ~ a + site)", "gaussian", 1e-8},
    {"kernel(y ~ a + site, rank=12)", "gaussian", 1e-8},
    {"kernel(y ~ a + site, rank=12)", "binomial", 1e-8},
    {"subsets(y ~ .)", "gaussian", 1e-9},
    {"stepwise(y ~ .)", "gaussian", 1e-9},
    {"search(y ~ a, size=3)", "gaussian", 1e-12},
    {"subsets(y ~ a + b)", "binomial", 1e-5},
    {"stepwise(y ~ a + site)", "poisson", 1e-5},
    {"ridge(y ~ a + b, lambda=[1, 0.1, 0.01])", "poisson", 1e-8},
    {"lasso(log(y) ~ ., rule=1se)", "gaussian", 1e-8},
    {"ridge(y ~ ., df=3)", "gaussian", 1e-8},
    {"lasso(y ~ ., budget=1)", "gaussian", 1e-8},
    {IMPORTED "2.1*exp(0.5*a) + 1.2*b", "gaussian", 1e-12},
    {IMPORTED "0.5*sin(9.0*c + 0.1) + 7.0", "gaussian", 1e-12},
};

static sample draw_sample(const char *family)
{
    static const char *const SITES[] = {"east", "north", "west"};
    sample s;
    ms_random random = ms_random_stream(3, "sample", 0);
    for (size_t i = 0; i < ROWS; i++) {
        s.a[i] = 0.5 + 2 * ms_random_uniform(&random);
        s.b[i] = 1 + ms_random_uniform(&random);
        s.c[i] = ms_random_normal(&random);
        s.site[i] = SITES[i % 3];
        double y = 2 * exp(0.6 * s.a[i]) + s.b[i] + (double)(i % 3) + ms_random_normal(&random);
        s.y[i] = family[0] == 'b' ? y + 2 * s.c[i] > 7.5 : family[0] == 'p' ? round(y) : y;
    }
    return s;
}

typedef struct run {
    modsel_context *context;
    modsel_table *table;
    modsel_candidates *candidates;
    modsel_result *result;
} run;

static void expect(const run *r, modsel_status status)
{
    if (status != MODSEL_OK)
        fail_msg("%s", modsel_context_error(r->context));
}

static run open_run(const sample *s, const char *family, const char *by)
{
    run r = {.context = modsel_context_new()};
    char name[16], link[16];
    if (sscanf(family, "%15s %15s", name, link) == 2)
        expect(&r, modsel_context_set(r.context, "link", link));
    const char *options[][2] = {{"threads", "1"}, {"folds", "5"},   {"scheme", "interleaved"},
                                {"by", by},       {"family", name}, {"response", "y"}};
    for (size_t i = 0; i < MS_COUNT_OF(options); i++)
        expect(&r, modsel_context_set(r.context, options[i][0], options[i][1]));
    expect(&r, modsel_table_new(r.context, ROWS, &r.table));
    expect(&r, modsel_table_add_numbers(r.context, r.table, "y", s->y));
    expect(&r, modsel_table_add_numbers(r.context, r.table, "a", s->a));
    expect(&r, modsel_table_add_numbers(r.context, r.table, "b", s->b));
    expect(&r, modsel_table_add_numbers(r.context, r.table, "c", s->c));
    expect(&r, modsel_table_add_text(r.context, r.table, "site", s->site));
    expect(&r, modsel_candidates_new(r.context, &r.candidates));
    return r;
}

static void rank(run *r, const char *model)
{
    if (strncmp(model, IMPORTED, strlen(IMPORTED)) == 0)
        expect(r, modsel_candidates_import(r->context, r->candidates, "import", "sympy",
                                           model + strlen(IMPORTED)));
    else
        expect(r, modsel_candidates_add(r->context, r->candidates, model));
    expect(r, modsel_rank(r->context, r->table, r->candidates, &r->result));
    if (!modsel_result_selected(r->result))
        fail_msg("%s was not ranked", model);
}

static void close_run(run *r)
{
    modsel_result_free(r->result);
    modsel_candidates_free(r->candidates);
    modsel_table_free(r->table);
    modsel_context_free(r->context);
}

/* Ways to hold out the last row. Each unit of loss is `unit_rows` neighbouring rows, or with 0 a
 * whole fold; `marks` is a column whose value changes every so many rows. */
typedef struct scheme {
    const char *options[3][2];
    size_t unit_rows;
    size_t marks;
} scheme;

static const scheme SCHEMES[] = {
    {{{"scheme", "interleaved"}}, 1, 0},
    {{{"scheme", "random"}, {"folds", "3"}, {"no-stratify", "true"}}, 1, 0}, /* fresh inner folds */
    {{{"scheme", "random"}, {"fold-column", "marks"}, {"folds", "4"}}, 1, ROWS / 4}, /* blocks */
    {{{"group", "marks"}, {"folds", "4"}}, 2, 2},
    {{{"scheme", "forward"}, {"folds", "2"}}, 0, 0},
};

static run rank_under(const scheme *way, const trial *t, const sample *s, double *marks)
{
    run r = open_run(s, t->family, "cv");
    expect(&r, modsel_context_set(r.context, "criteria", "cv"));
    for (size_t i = 0; i < MS_COUNT_OF(way->options) && way->options[i][0]; i++)
        expect(&r, modsel_context_set(r.context, way->options[i][0], way->options[i][1]));
    for (size_t row = 0, mark = 0; way->marks && row < ROWS; mark += ++row % way->marks == 0)
        marks[row] = (double)mark;
    if (way->marks)
        expect(&r, modsel_table_add_numbers(r.context, r.table, "marks", marks));
    rank(&r, t->model);
    return r;
}

/* Whether two rows agree on each unit that was predicted without the last row, or with `others` on
 * each that was predicted with it. The last row's own unit is neither. */
static bool units_agree(const scheme *way, const ms_ranking *ranking, const ms_ranking_row *a,
                        const ms_ranking_row *b, bool others, double tolerance)
{
    const ms_score *first = &a->result->scores[ranking->by],
                   *second = &b->result->scores[ranking->by];
    const int32_t *fold_of = ranking->request.split->fold_of;
    size_t compared = 0;
    assert_int_equal(first->unit_count, way->unit_rows ? ROWS / way->unit_rows : 2);
    for (size_t unit = 0; unit + 1 < first->unit_count; unit++) {
        bool without = !way->unit_rows || fold_of[unit * way->unit_rows] == fold_of[ROWS - 1];
        if (without == others)
            continue;
        compared++;
        double loss = first->unit_losses[unit];
        if (fabs(loss - second->unit_losses[unit]) > tolerance * (1 + loss))
            return false;
    }
    return compared > 0;
}

/* The rows of a search may change their names, their order and the sizes that they reach, so each
 * must match one of the other run. */
static void check_for_leaks(const scheme *way, const trial *t, bool response_only)
{
    sample plain = draw_sample(t->family), changed = plain;
    changed.y[ROWS - 1] = t->family[0] == 'b' ? 1 - plain.y[ROWS - 1] : plain.y[ROWS - 1] + 9;
    if (!response_only) {
        changed.a[ROWS - 1] = 3.5; /* beyond the others' range */
        changed.b[ROWS - 1] = 0.4;
        changed.c[ROWS - 1] = 6;
        changed.site[ROWS - 1] = "north";
    }
    double marks[ROWS];
    run before = rank_under(way, t, &plain, marks), after = rank_under(way, t, &changed, marks);
    const ms_ranking *ours = &before.result->ranking, *theirs = &after.result->ranking;
    for (size_t i = 0; i < ours->ranked_count; i++) {
        bool matched = false;
        for (size_t j = 0; j < theirs->ranked_count; j++)
            matched |=
                units_agree(way, ours, &ours->rows[i], &theirs->rows[j], false, t->tolerance);
        if (!matched)
            fail_msg("%s leaks under scheme %td", t->model, way - SCHEMES);
    }
    if (units_agree(way, ours, ours->rows, theirs->rows, true, t->tolerance))
        fail_msg("%s ignores the row under scheme %td, so the test shows nothing", t->model,
                 way - SCHEMES);
    close_run(&before);
    close_run(&after);
}

static void a_held_out_row_changes_nothing_learnt_without_it(void **state)
{
    (void)state;
    for (const scheme *way = SCHEMES; way < SCHEMES + MS_COUNT_OF(SCHEMES); way++)
        for (const trial *t = TRIALS; t < TRIALS + MS_COUNT_OF(TRIALS); t++)
            for (int response_only = 0; response_only < 2; response_only++)
                check_for_leaks(way, t, response_only);
}

static void check_saved_copy(harness *h, const run *r, const char *path)
{
    const ms_ranking *ranking = &r->result->ranking;
    const ms_predictor *predictor;
    double wanted[3][ROWS];
    ms_rows all = ms_rows_all(ROWS);
    h->task.options = &r->result->options;
    assert_ok(h, ms_final_predictor(&h->task, ranking, &h->arena, &predictor));
    assert_ok(h, ms_predict(&h->task, predictor, ranking->data, all, wanted[0]));
    assert_ok(h, ms_predict_interval(&h->task, predictor, ranking->data, all, MS_INTERVAL_NEW_ROW,
                                     0.95, wanted[1], wanted[2]));
    h->task.options = &h->options;

    modsel_model *made, *loaded;
    modsel_result *found;
    expect(r, modsel_result_model(r->context, r->result, &made));
    expect(r, modsel_model_save(r->context, made, path));
    expect(r, modsel_model_load(r->context, path, &loaded));
    expect(r, modsel_predict(r->context, loaded, r->table, &found));
    const char *names[] = {"predictions", "lower", "upper"};
    bool has_interval = ms_predictor_has_interval(predictor, ranking->data, MS_INTERVAL_NEW_ROW);
    for (size_t i = 0; i < (has_interval ? 3 : 1); i++)
        assert_memory_equal(modsel_result_values(found, names[i]), wanted[i], sizeof wanted[i]);
    modsel_result_free(found);
    modsel_model_free(made);
    modsel_model_free(loaded);
}

static void a_saved_model_predicts_to_the_bit(void **state)
{
    char path[] = "/tmp/saved-model-XXXXXX";
    close(mkstemp(path));
    const char *finals[] = {"refit", "ensemble", "average"};
    for (const trial *t = TRIALS; t < TRIALS + MS_COUNT_OF(TRIALS); t++) {
        sample s = draw_sample(t->family);
        run r = open_run(&s, t->family, "cv");
        rank(&r, t->model);
        for (size_t f = 0; f < MS_COUNT_OF(finals); f++) {
            assert_ok((harness *)*state,
                      ms_options_set(&r.result->options, &((harness *)*state)->task,
                                     &r.result->arena, "final", finals[f]));
            check_saved_copy(*state, &r, path);
        }
        close_run(&r);
    }
    unlink(path);
}

static void the_printed_tree_predicts_like_the_model(void **state)
{
    harness *h = *state;
    for (const trial *t = TRIALS; t < TRIALS + MS_COUNT_OF(TRIALS); t++) {
        sample s = draw_sample(t->family);
        run r = open_run(&s, t->family, "aic");
        rank(&r, t->model);
        const ms_ranking *ranking = &r.result->ranking;
        const ms_predictor *predictor;
        ms_expr expr;
        ms_table names;
        double wanted[ROWS], found[ROWS];
        assert_ok(h, ms_final_predictor(&h->task, ranking, &h->arena, &predictor));
        assert_ok(h, ms_predict(&h->task, predictor, ranking->data, ms_rows_all(ROWS), wanted));
        assert_ok(h, ms_predictor_expr_with_dummies(&h->task, predictor, ranking->data, &h->arena,
                                                    &expr, &names));
        assert_int_equal(expr.count == 0, predictor->kind == MS_PREDICTOR_KERNEL);
        for (size_t j = ranking->data->table->column_count; j < names.column_count; j++) {
            double *dummy = harness_doubles(h, ROWS);
            for (size_t i = 0; i < ROWS; i++)
                dummy[i] = strcmp(names.columns[j].name + strlen("site_"), s.site[i]) == 0;
            names.columns[j].values = dummy;
        }
        if (expr.count > 0)
            assert_ok(h, ms_expr_evaluate(&h->task, expr, NULL, &names, ms_rows_all(ROWS), found));
        for (size_t i = 0; expr.count > 0 && i < ROWS; i++)
            assert_relative(found[i], wanted[i], 1e-11);
        close_run(&r);
    }
}

/* Predicts the training mean, once it has checked what it was shown. */
static int predict_mean(void *user, const modsel_table *train, const char *response,
                        const modsel_table *test, double *predictions, char *message, size_t size)
{
    ++*(int *)user;
    const double *y = NULL;
    for (size_t j = 0; modsel_table_column_name(train, j); j++)
        if (strcmp(modsel_table_column_name(train, j), response) == 0)
            y = modsel_table_values(train, j);
    for (size_t j = 0; modsel_table_column_name(test, j); j++) {
        const char *name = modsel_table_column_name(test, j);
        if (strcmp(name, response) == 0 || strcmp(name, "c") == 0)
            return snprintf(message, size, "the test table shows %s", name);
    }
    double total = 0;
    for (size_t i = 0; y && i < modsel_table_rows(train); i++)
        total += y[i];
    for (size_t i = 0; i < modsel_table_rows(test); i++)
        predictions[i] = total / (double)modsel_table_rows(train);
    return 0;
}

static void a_callback_sees_no_answers_and_scores_like_its_twin(void **state)
{
    (void)state;
    sample s = draw_sample("gaussian");
    run r = open_run(&s, "gaussian", "cv");
    int calls = 0;
    expect(&r, modsel_context_set(r.context, "threads", "2"));
    expect(&r,
           modsel_candidates_add_learner(r.context, r.candidates, "mean", predict_mean, &calls, 0));
    expect(&r, modsel_candidates_add(r.context, r.candidates, "given(c)"));
    rank(&r, "y ~ 1");
    assert_int_equal(calls, FOLDS);
    assert_string_equal(modsel_result_name(r.result, 2), "given(c)");
    assert_relative(modsel_result_score(r.result, 0, "cv"), modsel_result_score(r.result, 1, "cv"),
                    1e-12);
    close_run(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(a_held_out_row_changes_nothing_learnt_without_it),
        harness_test(a_saved_model_predicts_to_the_bit),
        harness_test(the_printed_tree_predicts_like_the_model),
        harness_test(a_callback_sees_no_answers_and_scores_like_its_twin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
