/* The public calls that add dates and factors. */
#include "support/harness.h"

#include "store/saved_model.h"

#include <math.h>

enum { ROWS = 6 };

typedef struct handles {
    modsel_context *context;
    modsel_table *table;
} handles;

static handles start(void)
{
    handles own = {modsel_context_new(), NULL};
    assert_int_equal(modsel_table_new(own.context, ROWS, &own.table), MODSEL_OK);
    return own;
}

static void finish(handles own)
{
    modsel_table_free(own.table);
    modsel_context_free(own.context);
}

static void ticks_and_text_give_the_same_days(void **state)
{
    (void)state;
    static const int64_t TICKS[ROWS] = {0, 43200000, -86400000, MODSEL_NO_TICKS, 1704153600000, 0};
    static const char *const CELLS[ROWS] = {"1970-01-01 00:00Z", "1970-01-01 13:00+01:00",
                                            "1969-12-31 00:00Z", NULL,
                                            "2024-01-02 00:00Z", "1970-01-01 00:00Z"};
    static const double DAYS[ROWS] = {0, 0.5, -1, NAN, 19724, 0};
    handles own = start();
    assert_int_equal(
        modsel_table_add_times(own.context, own.table, "a", MODSEL_KIND_DATE, TICKS, 1000),
        MODSEL_OK);
    assert_int_equal(modsel_table_add_cells(own.context, own.table, "b", CELLS), MODSEL_OK);
    assert_int_equal(modsel_table_add_text(own.context, own.table, "c", CELLS), MODSEL_OK);
    for (size_t j = 0; j < 2; j++) {
        const double *values = modsel_table_values(own.table, j);
        assert_int_equal(modsel_table_kind(own.table, j), MODSEL_KIND_DATE);
        for (size_t i = 0; i < ROWS; i++)
            assert_true(isnan(DAYS[i]) ? isnan(values[i]) : values[i] == DAYS[i]);
    }
    assert_int_equal(modsel_table_kind(own.table, 2), MODSEL_KIND_FACTOR);
    assert_int_equal(
        modsel_table_add_times(own.context, own.table, "d", MODSEL_KIND_DATE, TICKS, 7),
        MODSEL_ERROR_USAGE);
    assert_int_equal(
        modsel_table_add_times(own.context, own.table, "d", MODSEL_KIND_TIME, TICKS, 1000),
        MODSEL_ERROR_DATA);
    assert_contains(modsel_context_error(own.context), "row 3");
    assert_null(modsel_table_column_name(own.table, 3));
    finish(own);
}

static void a_factor_keeps_its_order_through_a_test_table_and_a_model(void **state)
{
    (void)state;
    static const char *const LEVELS[] = {"unused", "placebo", "drug"};
    static const int32_t CODES[ROWS] = {2, 1, 2, 1, -1, 2};
    static const double Y[ROWS] = {5, 1, 6, 2, 0, 7}, MEANS[] = {6, 1.5};
    handles own = start();
    assert_int_equal(modsel_table_add_factor(own.context, own.table, "arm", CODES, LEVELS, 2),
                     MODSEL_ERROR_DATA);
    assert_int_equal(modsel_table_add_factor(own.context, own.table, "arm", CODES, LEVELS, 3),
                     MODSEL_OK);
    assert_int_equal(modsel_table_add_numbers(own.context, own.table, "y", Y), MODSEL_OK);
    assert_string_equal(modsel_table_level(own.table, 0, 0), "placebo");
    assert_null(modsel_table_level(own.table, 0, 2));

    modsel_candidates *candidates;
    modsel_result *result, *predicted;
    modsel_model *model;
    modsel_context_set_test_table(own.context, own.table);
    assert_int_equal(modsel_candidates_new(own.context, &candidates), MODSEL_OK);
    assert_int_equal(modsel_candidates_add(own.context, candidates, "y ~ arm"), MODSEL_OK);
    assert_int_equal(modsel_rank(own.context, own.table, candidates, &result), MODSEL_OK);
    assert_int_equal(modsel_result_model(own.context, result, &model), MODSEL_OK);
    assert_string_equal(model->inputs.columns[0].levels[0], "placebo");
    assert_int_equal(modsel_predict(own.context, model, own.table, &predicted), MODSEL_OK);
    for (size_t i = 0; i < 2; i++)
        assert_true(fabs(modsel_result_values(predicted, "predictions")[i] - MEANS[i]) < 1e-12);
    modsel_result_free(predicted);
    modsel_model_free(model);
    modsel_result_free(result);
    modsel_candidates_free(candidates);
    finish(own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_and_text_give_the_same_days),
        cmocka_unit_test(a_factor_keeps_its_order_through_a_test_table_and_a_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
