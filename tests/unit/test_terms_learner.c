/* The shortcuts of a terms fit are held equal to fitting again. */
#include "support/harness.h"

#include "fit/learners.h"

enum { ROWS = 30 };

typedef struct example {
    harness *h;
    double *y;
    ms_data data;
    ms_terms terms;
    const ms_learner *learner;
    ms_request request;
    ms_fit fit;
} example;

static ms_fit fit_rows(const example *e, ms_rows rows, const ms_fit *warm)
{
    ms_request request = {.data = &e->data, .rows = rows, .warm = warm, .detail = true};
    ms_fit fit;
    assert_ok(e->h, e->learner->ops->fit(e->learner, &e->h->task, &request, &e->h->arena, &fit));
    assert_int_equal(fit.status, MS_FIT_OK);
    return fit;
}

static void set_up(example *e, harness *h, size_t rows, const char *formula,
                   const ms_family *family)
{
    static const char *const NAMES[] = {"y", "year", "x", "f"};
    double *year = harness_doubles(h, rows), *x = harness_doubles(h, rows);
    double *f = harness_doubles(h, rows), *weights = harness_doubles(h, rows);
    *e = (example){h, .y = harness_doubles(h, rows)};
    ms_random random = ms_random_stream(1, "terms learner", 0);
    for (size_t i = 0; i < rows; i++) {
        year[i] = 1990 + (double)(i % 31);
        x[i] = ms_random_normal(&random);
        f[i] = (double)(i % 3);
        weights[i] = 1 + (double)(i % 4);
        e->y[i] = floor(exp(1 + 0.3 * x[i] + 0.5 * ms_random_normal(&random)));
    }
    e->data = harness_data(harness_table(h, rows, 4, NAMES, (const double *[]){e->y, year, x, f}),
                           0, family);
    e->data.weights = weights;
    ms_scope scope = {.table = e->data.table};
    assert_ok(h,
              ms_terms_parse(&h->task, formula, 0, strlen(formula), &scope, &h->arena, &e->terms));
    assert_ok(h, ms_terms_learner_new(&h->task, &e->terms, &h->arena, &e->learner));
    e->request = (ms_request){.data = &e->data, .rows = ms_rows_all(rows), .detail = true};
    e->fit = fit_rows(e, e->request.rows, NULL);
}

static double predict(const example *e, const ms_fit *fit, size_t row)
{
    double mean;
    assert_ok(e->h,
              ms_predict(&e->h->task, fit->predictor, &e->data, (ms_rows){NULL, row, 1}, &mean));
    return mean;
}

static const char *const AWKWARD = "poly(year, 5) + x + I(2*x) + factor(f)*x";

static void leverages_give_the_residuals_of_refits(void **state)
{
    example e;
    set_up(&e, *state, ROWS, AWKWARD, ms_family_find("gaussian"));
    double leverages[ROWS];
    bool exact;
    assert_ok(e.h, e.learner->ops->leverages(e.learner, &e.h->task, &e.request, &e.fit, leverages,
                                             &exact));
    assert_true(exact);
    for (size_t out = 0; out < ROWS; out++) {
        uint32_t others[ROWS - 1];
        for (uint32_t i = 0; i < ROWS - 1; i++)
            others[i] = i + (i >= out);
        ms_fit without = fit_rows(&e, (ms_rows){others, 0, ROWS - 1}, NULL);
        assert_near((e.y[out] - predict(&e, &e.fit, out)) / (1 - leverages[out]),
                    e.y[out] - predict(&e, &without, out), 1e-9);
    }
}

static void the_hat_matrix_is_the_response_to_each_row(void **state)
{
    enum { TRAINING = 25, NEW = ROWS - TRAINING };
    example e;
    set_up(&e, *state, ROWS, AWKWARD, ms_family_find("gaussian"));
    e.request.rows.count = TRAINING;
    e.fit = fit_rows(&e, e.request.rows, NULL);
    ms_matrix hat = {harness_doubles(e.h, NEW * TRAINING), NEW, TRAINING, NEW};
    bool linear;
    assert_ok(e.h, e.learner->ops->hat(e.learner, &e.h->task, &e.request, &e.fit,
                                       (ms_rows){NULL, TRAINING, NEW}, hat, &linear));
    assert_true(linear);
    for (size_t i = 0; i < TRAINING; i++) {
        e.y[i] += 1;
        ms_fit moved = fit_rows(&e, e.request.rows, NULL);
        e.y[i] -= 1;
        for (size_t at = 0; at < NEW; at++)
            assert_near(ms_matrix_column(hat, i)[at],
                        predict(&e, &moved, TRAINING + at) - predict(&e, &e.fit, TRAINING + at),
                        1e-9);
    }
}

static void sharpness_is_the_root_of_the_curvature_of_nll(void **state)
{
    const ms_family *const families[] = {ms_family_find("gaussian"), ms_family_find("poisson")};
    for (size_t f = 0; f < MS_COUNT_OF(families); f++) {
        example e;
        set_up(&e, *state, ROWS, "poly(year, 2) + factor(f)*x", families[f]);
        for (size_t j = 0; j < e.fit.parameter_count; j++) {
            double values[16], nll, step = 1e-3 / e.fit.parameters[j].root_information;
            for (size_t k = 0; k < e.fit.parameter_count; k++)
                values[k] = e.fit.parameters[k].value + (k == j ? step : 0);
            assert_ok(e.h, e.learner->ops->nll_at(e.learner, &e.h->task, &e.request, &e.fit, values,
                                                  &nll));
            assert_relative(nll - e.fit.nll, 0.5e-6, 1e-3);
        }
    }
}

static void a_warm_start_reaches_the_same_optimum(void **state)
{
    example e;
    set_up(&e, *state, ROWS, AWKWARD, ms_family_find("poisson"));
    const ms_rows part = {NULL, 3, ROWS - 3};
    ms_fit cold = fit_rows(&e, part, NULL), warm = fit_rows(&e, part, &e.fit);
    assert_near(warm.nll, cold.nll, 1e-10);
    assert_relative(predict(&e, &warm, 0), predict(&e, &cold, 0), 1e-8);
}

/* Wide enough for blocked reflections, and tall enough for several parts. */
static void a_tall_fit_is_optimal_and_the_same_on_any_threads(void **state)
{
    enum { TALL = 20000 };
    example e;
    set_up(&e, *state, TALL, "factor(year)*x", ms_family_find("gaussian"));
    double *means = harness_doubles(e.h, TALL), rss = 0, gradient = 0;
    assert_ok(e.h, ms_predict(&e.h->task, e.fit.predictor, &e.data, e.request.rows, means));
    for (size_t i = 0; i < TALL; i++) {
        rss += e.data.weights[i] * (e.y[i] - means[i]) * (e.y[i] - means[i]);
        gradient += i % 31 == 7 ? e.data.weights[i] * (e.y[i] - means[i]) *
                                      e.data.table->columns[2].values[i]
                                : 0;
    }
    assert_relative(e.fit.deviance, rss, 1e-12);
    assert_near(gradient, 0, 1e-8);
    e.h->task.threads = 3;
    ms_fit threaded = fit_rows(&e, e.request.rows, NULL);
    assert_memory_equal(threaded.predictor->values, e.fit.predictor->values, 62 * sizeof(double));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(leverages_give_the_residuals_of_refits),
        harness_test(the_hat_matrix_is_the_response_to_each_row),
        harness_test(sharpness_is_the_root_of_the_curvature_of_nll),
        harness_test(a_warm_start_reaches_the_same_optimum),
        harness_test(a_tall_fit_is_optimal_and_the_same_on_any_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
