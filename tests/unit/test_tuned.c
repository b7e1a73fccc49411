/* Each shortcut of the tuned families against the general way, and their kernels against loops. */
#include "support/harness.h"

#include "fit/penalised/gap.h"
#include "numeric/columns.h"
#include "numeric/panels.h"
#include "plan/run.h"
#include "resample/cross_validate.h"
#include "resample/splits.h"
#include "tune/tuned.h"

enum { MOST_COLUMNS = 200 };

typedef struct example {
    ms_data data;
    ms_scope scope;
    size_t dot[MOST_COLUMNS];
} example;

/* Weighted rows of correlated columns x0, x1, ..., a factor g with one rare level, and y. */
static example *make_example(harness *h, size_t rows, size_t columns)
{
    example *made = ms_arena_alloc(&h->arena, 1, sizeof *made);
    const char *names[MOST_COLUMNS + 2];
    const double *values[MOST_COLUMNS + 2];
    ms_random random = ms_random_stream(1, "tuned", rows);
    double *y = harness_doubles(h, rows);
    double *levels = harness_doubles(h, rows);
    double *weights = harness_doubles(h, rows);
    for (size_t j = 0; j < columns; j++) {
        double *column = harness_doubles(h, rows);
        for (size_t i = 0; i < rows; i++) {
            column[i] = ms_random_normal(&random) + (j ? values[j - 1][i] / 2 : 3);
            y[i] += j < 3 ? column[i] : 0;
        }
        names[j] = ms_arena_printf(&h->arena, "x%zu", j);
        values[j] = column;
        made->dot[j] = j;
    }
    for (size_t i = 0; i < rows; i++) {
        y[i] = 20 + y[i] + ms_random_normal(&random);
        levels[i] = i == 5 ? -1 : (double)(i % 3);
        weights[i] = 0.5 + ms_random_uniform(&random);
    }
    names[columns] = "g";
    values[columns] = levels;
    names[columns + 1] = "y";
    values[columns + 1] = y;
    const ms_table *table = harness_table(h, rows, columns + 2, names, values);
    made->data = harness_data(table, columns + 1, ms_family_find("gaussian"));
    made->data.weights = weights;
    made->scope = (ms_scope){.table = table,
                             .response = columns + 1,
                             .dot_count = columns,
                             .dot = made->dot,
                             .kinds = ms_model_kinds};
    return made;
}

static const ms_learner *build(harness *h, const example *on, const char *text)
{
    ms_statement *statement = ms_arena_alloc(&h->arena, 1, sizeof *statement);
    const ms_learner *learner;
    assert_ok(h, ms_statement_parse(&h->task, &(ms_source){.text = text}, &on->scope, &h->arena,
                                    statement));
    assert_ok(h, ms_tuned_build(&h->task, statement, &on->data, &h->arena, &learner));
    return learner;
}

static ms_fit fit_of(harness *h, const ms_learner *learner, const ms_request *request)
{
    ms_fit fit;
    assert_ok(h, learner->ops->fit(learner, &h->task, request, &h->arena, &fit));
    assert_int_equal(fit.status, MS_FIT_OK);
    return fit;
}

static void check_cross_predict(harness *h, const char *text)
{
    const example *on = make_example(h, 60, 6);
    const ms_learner *learner = build(h, on, text);
    ms_request request = {.data = &on->data, .rows = ms_rows_all(60)};
    assert_ok(h, ms_split_make(&h->task, &on->data, request.rows, &h->arena, &request.split));
    const ms_fit fit = fit_of(h, learner, &request);
    bool done = false;
    double *predictions = harness_doubles(h, 60 * request.split->repeat_count);
    assert_ok(h,
              learner->ops->cross_predict(learner, &h->task, &request, &fit, predictions, &done));
    assert_true(done);
    ms_assessment quick;
    const ms_metric *metric;
    assert_ok(h, ms_metric_choose(&h->task, &on->data, &metric));
    assert_ok(h, ms_assess_split(&h->task, metric, h->task.options->aggregate, &on->data,
                                 request.split, predictions, &h->arena, &quick));

    ms_assessment general; /* without a fit to all the rows, no shortcut is taken */
    assert_ok(h, ms_cross_validate(&h->task, learner, &request, NULL, &h->arena, NULL, &general));
    assert_relative(quick.value, general.value, 1e-9);
    assert_relative(quick.se, general.se, 1e-8);
}

static void nested_folds_from_moments_equal_refits(void **state)
{
    static const char *const MODELS[] = {"lasso(y ~ .)",
                                         "lasso(y ~ 0 + ., rule=1se, relax=true)",
                                         "enet(log(y) ~ ., free=[x4])",
                                         "ridge(y ~ . + factor(g))",
                                         "ridge(y ~ legendre(x0, 3) + x1, df=3)",
                                         "bridge(y ~ ., q=1.5, budget=1)",
                                         "descent(y ~ .)",
                                         "minnorm(y ~ . + I(x0 + x1))"};
    harness *h = *state;
    harness_set(h, "folds", "4");
    for (size_t i = 0; i < MS_COUNT_OF(MODELS); i++)
        check_cross_predict(h, MODELS[i]);
    harness_set(h, "repeats", "2");
    check_cross_predict(h, MODELS[0]);
    harness_set(h, "repeats", "1");
    harness_set(h, "scheme", "forward");
    harness_set(h, "metric", "mae");
    check_cross_predict(h, MODELS[0]);
}

/* Trains on all but the last five rows, and asks for the hat matrix at every row. */
static void check_hat(harness *h, size_t rows, size_t columns, const char *text)
{
    const example *on = make_example(h, rows, columns);
    const ms_learner *learner = build(h, on, text);
    const ms_request request = {.data = &on->data, .rows = ms_rows_all(rows - 5)};
    const ms_fit fit = fit_of(h, learner, &request);
    double *means = harness_doubles(h, rows);
    double *leverages = harness_doubles(h, rows);
    ms_matrix hat = {harness_doubles(h, rows * rows), rows, rows - 5, rows};
    bool linear = false;
    bool exact = false;
    assert_ok(h, ms_predict(&h->task, fit.predictor, &on->data, ms_rows_all(rows), means));
    assert_ok(
        h, learner->ops->hat(learner, &h->task, &request, &fit, ms_rows_all(rows), hat, &linear));
    assert_ok(h, learner->ops->leverages(learner, &h->task, &request, &fit, leverages, &exact));
    assert_true(linear && exact);
    ms_matrix_apply(-1, hat, MS_PLAIN, on->data.y, 1, means);
    double trace = 0;
    for (size_t i = 0; i < rows; i++)
        assert_near(means[i], 0, 1e-8);
    for (size_t i = 0; i < hat.columns; i++) {
        assert_near(leverages[i], ms_matrix_column(hat, i)[i], 1e-9);
        trace += leverages[i];
    }
    assert_relative(fit.df, trace, 1e-9);
}

static void hat_matrices_give_the_predictions(void **state)
{
    static const char *const MODELS[] = {"ridge(y ~ ., lambda=0.3, free=[x1, x2])",
                                         "ridge(y ~ ., lambda=-0.001)",
                                         "minnorm(y ~ 0 + .)",
                                         "minnorm(y ~ . + I(2*x0))",
                                         "descent(y ~ ., steps=20)",
                                         "kernel(y ~ ., tune=gcv, lambda=[0.1, 0.001])",
                                         "kernel(y ~ 0 + ., lambda=0.01, gamma=0.2)"};
    for (size_t i = 0; i < MS_COUNT_OF(MODELS); i++) {
        check_hat(*state, 40, 6, MODELS[i]);
        check_hat(*state, 20, 30, MODELS[i]);
    }
    /* Too large for the fit to keep its decomposition. */
    check_hat(*state, 560, 120, MODELS[0]);
}

static void kept_choices_are_not_made_again(void **state)
{
    harness *h = *state;
    const example *on = make_example(h, 40, 6);
    const ms_learner *learner = build(h, on, "lasso(y ~ ., tune=aic)");
    ms_request request = {.data = &on->data, .rows = ms_rows_all(40), .detail = true};
    const ms_fit whole = fit_of(h, learner, &request);
    request.rows = ms_rows_all(30);
    assert_true(fit_of(h, learner, &request).tuning->lambda != whole.tuning->lambda);
    request.warm = &whole;
    request.keep_choices = true;
    assert_true(fit_of(h, learner, &request).tuning->lambda == whole.tuning->lambda);
    assert_int_equal(whole.predictor->count, whole.columns + 1);
}

static void products_of_columns_equal_plain_sums(void **state)
{
    enum { ROWS = 1030, COLUMNS = 7, VECTORS = 7 };
    harness *h = *state;
    const example *on = make_example(h, ROWS, COLUMNS);
    const double *columns[COLUMNS];
    for (size_t j = 0; j < COLUMNS; j++)
        columns[j] = on->data.table->columns[j].values;
    ms_random random = ms_random_stream(2, "vectors", 0);
    ms_matrix vectors = {harness_doubles(h, (size_t)ROWS * VECTORS), ROWS, VECTORS, ROWS};
    ms_matrix products = {harness_doubles(h, (size_t)COLUMNS * VECTORS), COLUMNS, VECTORS, COLUMNS};
    for (size_t i = 0; i < (size_t)ROWS * VECTORS; i++)
        vectors.values[i] = ms_random_normal(&random);
    ms_columns_cross(columns, vectors, products);
    for (size_t k = 0; k < VECTORS; k++)
        for (size_t j = 0; j < COLUMNS; j++)
            assert_near(ms_matrix_column(products, k)[j],
                        ms_dot(ROWS, columns[j], ms_matrix_column(vectors, k)), 1e-11);
    double *sum = harness_doubles(h, ROWS);
    ms_columns_combine(COLUMNS, columns, vectors.values, 3, ROWS - 3, sum);
    for (size_t j = 0; j < COLUMNS; j++)
        ms_axpy(ROWS - 3, -vectors.values[j], columns[j] + 3, sum);
    assert_near(ms_dot(ROWS, sum, sum), 0, 1e-24);
}

static void products_of_panels_equal_plain_sums(void **state)
{
    enum { ROWS = 9, MOST = 29 };
    harness *h = *state;
    ms_random random = ms_random_stream(3, "panels", 0);
    for (size_t count = 1; count <= MOST; count++) {
        ms_panels panels;
        ms_matrix plain = {harness_doubles(h, ROWS * count), ROWS, count, ROWS};
        ms_matrix products = {harness_doubles(h, count * count), count, count, count};
        assert_ok(h, ms_panels_new(&h->task, &h->arena, ROWS, count, &panels));
        for (size_t j = 0; j < count; j++)
            for (size_t i = 0; i < ROWS; i++)
                ms_panels_row(panels, j / MS_PANEL_COLUMNS, i)[j % MS_PANEL_COLUMNS] =
                    ms_matrix_column(plain, j)[i] = ms_random_normal(&random);
        ms_panels_gram(panels, products);
        ms_matrix_gram(plain, MS_TRANSPOSED, -1, products);
        assert_near(ms_dot(count * count, products.values, products.values), 0, 1e-24);
    }
}

/* Against a search over a fine grid, which also finds the jump of a non-convex penalty. */
static void one_coefficient_is_minimised_globally(void **state)
{
    (void)state;
    ms_penalty penalties[] = {MS_LASSO,       MS_RIDGE,       ms_elastic_net(0.4), ms_bridge(0.1),
                              ms_bridge(0.5), ms_bridge(1.1), ms_bridge(4)};
    for (size_t i = 0; i < MS_COUNT_OF(penalties); i++) {
        ms_penalty *penalty = &penalties[i];
        penalty->lambda = 0.7;
        for (int step = -12; step <= 12; step++) {
            double pull = step / 2.0;
            double b = ms_penalty_minimise(penalty, 1.3, 2, pull, 0);
            double found = b * b - pull * b + ms_penalty_value(penalty, 1.3, b);
            for (int place = -300; place <= 300; place++) {
                double other = place / 100.0;
                assert_true(found <= other * other - pull * other +
                                         ms_penalty_value(penalty, 1.3, other) + 1e-12);
            }
        }
    }
}

/* The derivatives agree with central differences, and the properties with the operations. */
static void each_penalty_is_what_it_states(void **state)
{
    (void)state;
    ms_penalty penalties[] = {MS_LASSO,     MS_RIDGE,       ms_elastic_net(0.4), ms_bridge(0.5),
                              ms_bridge(1), ms_bridge(1.5), ms_bridge(2)};
    const double factor = 1.3, b = -0.8, h = 1e-5;
    for (size_t i = 0; i < MS_COUNT_OF(penalties); i++) {
        ms_penalty *p = &penalties[i];
        p->lambda = 0.7;
        double value = ms_penalty_value(p, factor, b), slope = ms_penalty_slope(p, factor, b);
        double curvature = ms_penalty_curvature(p, factor, b);
        assert_near(ms_penalty_value(p, factor, b + h) - ms_penalty_value(p, factor, b - h),
                    2 * h * slope, 1e-12);
        assert_near(ms_penalty_slope(p, factor, b + h) - ms_penalty_slope(p, factor, b - h),
                    2 * h * curvature, 1e-12);
        double growth = ms_penalty_value(p, factor, 2 * b) / value;
        assert_true(p->kind->is_norm == (fabs(growth - 2) < 1e-12));
        assert_true(p->kind->is_quadratic == (fabs(growth - 4) < 1e-12));
        assert_true(p->kind->is_piecewise_quadratic ==
                    (curvature == ms_penalty_curvature(p, factor, 2 * b)));
        assert_true(p->kind->is_convex == (curvature >= 0));
        assert_true(p->kind->selects == (ms_penalty_threshold(p, factor, 2) > 0));
        /* The Fenchel-Young inequality is an equality at the slope. */
        if (p->kind->is_convex && !p->kind->is_norm)
            assert_near(value + p->kind->conjugate(p, fabs(slope) / factor), slope * b, 1e-12);
        if (p->kind->selects)
            assert_near(
                ms_penalty_lambda_to_zero(*p, factor, 2, ms_penalty_threshold(p, factor, 2)),
                p->lambda, 1e-12);
    }
}

/* One standardised column with x'y/n = 1 and y'y/n = 2, whose minimum has a closed form. */
static void the_gap_bounds_the_distance_to_the_minimum(void **state)
{
    (void)state;
    ms_penalty penalties[] = {MS_LASSO, ms_elastic_net(0.5), MS_RIDGE, ms_bridge(1.5)};
    const double factor = 1;
    for (size_t i = 0; i < MS_COUNT_OF(penalties); i++) {
        ms_penalty *penalty = &penalties[i];
        penalty->lambda = 0.3;
        double best = ms_penalty_minimise(penalty, 1, 1, 1, 0);
        double least = 1 - best + best * best / 2 + ms_penalty_value(penalty, 1, best);
        for (int step = -10; step <= 10; step++) {
            double b = best * (1 + step / 10.0);
            double pull = 1 - b;
            double loss = 1 - b + b * b / 2;
            const ms_iterate at = {1, &b, &factor, &pull, loss, 2 * loss, 1, 1, 1};
            double gap = ms_penalty_gap(penalty, &at);
            assert_true(gap >= loss + ms_penalty_value(penalty, 1, b) - least - 1e-14);
            assert_true(step != 0 || gap < 1e-14);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(nested_folds_from_moments_equal_refits),
        harness_test(hat_matrices_give_the_predictions),
        harness_test(kept_choices_are_not_made_again),
        harness_test(products_of_columns_equal_plain_sums),
        harness_test(products_of_panels_equal_plain_sums),
        harness_test(one_coefficient_is_minimised_globally),
        harness_test(each_penalty_is_what_it_states),
        harness_test(the_gap_bounds_the_distance_to_the_minimum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
