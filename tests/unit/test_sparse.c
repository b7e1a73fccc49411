/* Sparse columns: the public calls, and subsets of rows against the same values in full. */
#include "support/harness.h"

#include "base/random.h"
#include "table/table.h"

#include <string.h>

enum { ROWS = 40, PICKED = 60 };

static const char *const NAMES[] = {"a", "b"};

static void entries_are_sorted_and_added(void **state)
{
    (void)state;
    static const int64_t STARTS[] = {0, 6, 6};
    static const int32_t ENTRY_ROWS[] = {7, 2, 7, 5, 5, 0};
    static const double VALUES[] = {1, 2, 0.5, 3, -3, 0};
    modsel_context *context = modsel_context_new();
    modsel_table *table;
    const int32_t *rows;
    const double *values;
    assert_int_equal(modsel_table_new(context, ROWS, &table), MODSEL_OK);
    assert_int_equal(
        modsel_table_add_sparse(context, table, 2, NAMES, STARTS, 6, ENTRY_ROWS, VALUES),
        MODSEL_OK);
    assert_int_equal(modsel_table_entries(table, 0, &rows, &values), 2);
    assert_true(rows[0] == 2 && values[0] == 2 && rows[1] == 7 && values[1] == 1.5);
    assert_int_equal(modsel_table_entries(table, 1, &rows, &values), 0);
    assert_true(modsel_table_entries(table, 2, &rows, &values) == SIZE_MAX);
    assert_null(modsel_table_values(table, 0));
    modsel_table_free(table);
    modsel_context_free(context);
}

static void bad_indices_add_no_column(void **state)
{
    (void)state;
    static const double VALUES[] = {1, 1};
    static const struct {
        int64_t starts[3];
        int32_t rows[2];
        const char *message;
    } CASES[] = {{{0, 1, 2}, {0, ROWS}, "'b' has the row index 40"},
                 {{0, 1, 2}, {0, -1}, "'b' has the row index -1"},
                 {{0, 1, 3}, {0, 1}, "'b' starts at entry 1 and ends at 3"},
                 {{0, 2, 1}, {0, 1}, "'b' starts at entry 2 and ends at 1"},
                 {{-1, 1, 2}, {0, 1}, "'a' starts at entry -1"}};
    modsel_context *context = modsel_context_new();
    modsel_table *table;
    assert_int_equal(modsel_table_new(context, ROWS, &table), MODSEL_OK);
    for (size_t k = 0; k < MS_COUNT_OF(CASES); k++) {
        assert_int_equal(modsel_table_add_sparse(context, table, 2, NAMES, CASES[k].starts, 2,
                                                 CASES[k].rows, VALUES),
                         MODSEL_ERROR_DATA);
        assert_non_null(strstr(modsel_context_error(context), CASES[k].message));
        assert_null(modsel_table_column_name(table, 0));
    }
    assert_int_equal(modsel_table_add_sparse(context, table, 2, NAMES, NULL, 0, NULL, NULL),
                     MODSEL_ERROR_USAGE);
    static const int64_t EMPTY[3];
    assert_int_equal(modsel_table_add_sparse(context, table, 2, NAMES, EMPTY, 0, NULL, NULL),
                     MODSEL_OK);
    assert_int_equal(modsel_table_find(table, "b"), 1);
    modsel_table_free(table);
    modsel_context_free(context);
}

static void picked_rows_have_the_values_of_a_dense_column(void **state)
{
    (void)state;
    MS_SCRATCH(scratch);
    ms_task task = {0};
    ms_random random = ms_random_stream(1, "sparse", 0);
    for (size_t trial = 0; trial < 60; trial++) {
        int32_t all[ROWS];
        uint32_t index[PICKED];
        double dense[ROWS], gathered[PICKED];
        for (int32_t i = 0; i < ROWS; i++) {
            all[i] = i;
            dense[i] = ms_random_uniform(&random) < 0.3 ? i + 1 : 0;
        }
        for (size_t i = 0; i < PICKED; i++)
            index[i] = (uint32_t)(trial % 3 ? i / 2 : (size_t)(ROWS * ms_random_uniform(&random)));
        const ms_rows rows =
            trial % 3 == 2 ? (ms_rows){NULL, trial % 7, 30} : (ms_rows){index, 0, PICKED};
        ms_sparse whole, picked;
        ms_row_positions positions;
        assert_int_equal(ms_sparse_from_entries(&task, ROWS, all, dense, &scratch, &whole), 0);
        assert_int_equal(ms_row_positions_find(&task, rows, ROWS, &scratch, &positions), 0);
        assert_int_equal(ms_sparse_pick(&task, &whole, &positions, &scratch, &picked), 0);
        ms_sparse_gather(&whole, rows, gathered);
        for (size_t i = 0; i < rows.count; i++) {
            assert_true(gathered[i] == dense[ms_rows_at(rows, i)]);
            assert_true(ms_sparse_at(&picked, i) == gathered[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_sorted_and_added),
        cmocka_unit_test(bad_indices_add_no_column),
        cmocka_unit_test(picked_rows_have_the_values_of_a_dense_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
