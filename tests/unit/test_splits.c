#include "support/harness.h"

#include "resample/splits.h"

enum { ROWS = 103 };

/* y is 1 in every fifth row; a group is a run of one to six rows. */
static ms_data sample(harness *h, const ms_family *family, bool grouped)
{
    double *y = harness_doubles(h, ROWS), *groups = harness_doubles(h, ROWS);
    for (size_t row = 0, group = 0, left = 1; row < ROWS; row++) {
        y[row] = family == ms_family_find("binomial") ? row % 5 == 0 : (double)(row * 37 % ROWS);
        groups[row] = 100 - (double)group;
        if (--left == 0)
            left = ++group % 6 + 1;
    }
    ms_data data = harness_data(
        harness_table(h, ROWS, 1, (const char *[]){"y"}, (const double *[]){y}), 0, family);
    data.groups = grouped ? groups : NULL;
    return data;
}

static const ms_split *split_all(harness *h, const ms_data *data)
{
    const ms_split *split;
    assert_ok(h, ms_split_make(&h->task, data, ms_rows_all(data->count), &h->arena, &split));
    return split;
}

static void assert_refused(harness *h, const ms_data *data, ms_status wanted, const char *cause)
{
    const ms_split *split;
    assert_int_equal(ms_split_make(&h->task, data, ms_rows_all(data->count), &h->arena, &split),
                     wanted);
    assert_contains(h->task.message, cause);
}

static void assert_groups_whole(harness *h, const ms_data *data, const ms_split *split, int levels)
{
    for (size_t i = 1; i < split->rows.count; i++)
        if (data->groups[ms_rows_at(split->rows, i)] ==
            data->groups[ms_rows_at(split->rows, i - 1)])
            assert_int_equal(split->fold_of[i], split->fold_of[i - 1]);
    for (size_t fold = 0; levels > 0 && fold < split->fold_count; fold++) {
        ms_rows train, held_out;
        const ms_split *inner;
        assert_ok(h, ms_split_rows(&h->task, split, 0, fold, &h->arena, &train, &held_out));
        assert_true(train.count > 0 && held_out.count > 0);
        assert_ok(h, ms_split_inner(&h->task, data, split, 0, fold, train, &h->arena, &inner));
        if (inner)
            assert_groups_whole(h, data, inner, levels - 1);
    }
}

static void groups_stay_whole_at_every_level(void **state)
{
    harness *h = *state;
    ms_data data = sample(h, ms_family_find("gaussian"), true);
    const char *schemes[] = {"random", "interleaved", "blocks", "forward"};
    const char *folds[] = {"2", "4", "25"};
    for (size_t s = 0; s < MS_COUNT_OF(schemes); s++) {
        for (size_t f = 0; f < MS_COUNT_OF(folds); f++) {
            harness_set(h, "scheme", schemes[s]);
            harness_set(h, "folds", folds[f]);
            assert_groups_whole(h, &data, split_all(h, &data), 2);
        }
    }
}

static void inner_folds_are_the_remaining_outer_ones(void **state)
{
    harness *h = *state;
    ms_data data = sample(h, ms_family_find("gaussian"), false);
    const size_t outer_counts[] = {3, 4, 21, 22}, inner_counts[] = {10, 3, 20, 10};
    for (size_t c = 0; c < MS_COUNT_OF(outer_counts); c++) {
        h->options.folds = (int64_t)outer_counts[c];
        const ms_split *split = split_all(h, &data), *inner;
        ms_rows train, held_out;
        assert_ok(h, ms_split_rows(&h->task, split, 0, 0, &h->arena, &train, &held_out));
        assert_ok(h, ms_split_inner(&h->task, &data, split, 0, 0, train, &h->arena, &inner));
        assert_int_equal(inner->fold_count, inner_counts[c]);
        for (size_t i = 0; inner_counts[c] != 10 && i < train.count; i++)
            assert_int_equal(inner->fold_of[i], split->fold_of[ms_rows_at(train, i)] - 1);
    }
}

static void classes_are_spread_evenly_in_each_repeat(void **state)
{
    harness *h = *state;
    ms_data data = sample(h, ms_family_find("binomial"), false);
    harness_set(h, "repeats", "3");
    const ms_split *split = split_all(h, &data);
    for (size_t repeat = 0; repeat < 3; repeat++) {
        int rows[10] = {0}, successes[10] = {0};
        for (size_t row = 0; row < ROWS; row++) {
            rows[split->fold_of[repeat * ROWS + row]]++;
            successes[split->fold_of[repeat * ROWS + row]] += data.y[row] == 1;
        }
        for (size_t fold = 0; fold < 10; fold++) {
            assert_in_range(rows[fold], 10, 11);
            assert_in_range(successes[fold], 2, 3);
        }
    }
    assert_memory_not_equal(split->fold_of, split->fold_of + ROWS, ROWS * sizeof(int32_t));
}

static void a_numeric_response_is_stratified_by_quantile(void **state)
{
    harness *h = *state;
    ms_data data = sample(h, ms_family_find("gaussian"), false);
    harness_set(h, "stratify", NULL);
    const ms_split *split = split_all(h, &data);
    int seen[11][10] = {{0}};
    for (size_t row = 0; row < ROWS; row++)
        assert_int_equal(seen[(int)data.y[row] / 10][split->fold_of[row]]++, 0);
}

static void default_folds_shrink_to_the_rows(void **state)
{
    harness *h = *state;
    ms_data data = sample(h, ms_family_find("gaussian"), false);
    data.count = 6;
    assert_int_equal(split_all(h, &data)->fold_count, 6);
    harness_set(h, "scheme", "forward");
    assert_int_equal(split_all(h, &data)->fold_count, 5);
    harness_set(h, "folds", "1");
    assert_null(split_all(h, &data));
}

static void impossible_splits_name_their_cause(void **state)
{
    harness *h = *state;
    ms_data data = sample(h, ms_family_find("binomial"), true);
    harness_set(h, "folds", "40");
    assert_refused(h, &data, MODSEL_ERROR_DATA, "30 groups");
    data.given_folds = data.y;
    harness_set(h, "folds", "2");
    assert_refused(h, &data, MODSEL_ERROR_DATA, "of one --group");
    data.groups = NULL;
    assert_refused(h, &data, MODSEL_ERROR_DATA, "would train on none");
    data.given_folds = NULL;
    harness_set(h, "folds", "30");
    assert_int_equal(split_all(h, &data)->fold_count, 30);
    harness_set(h, "stratify", NULL);
    assert_refused(h, &data, MODSEL_ERROR_DATA, "--folds 21");
    harness_set(h, "scheme", "blocks");
    assert_refused(h, &data, MODSEL_ERROR_USAGE, "--stratify");
    h->options.stratify = false;
    harness_set(h, "repeats", "2");
    assert_refused(h, &data, MODSEL_ERROR_USAGE, "--repeats");
}

static void holdout_parts_follow_their_shares(void **state)
{
    harness *h = *state;
    const char *schemes[] = {"random", "interleaved", "blocks"};
    const double shares[] = {0.5, 0.2, 0.2, 0.1};
    harness_set(h, "holdout", "50,20,20,10");
    for (size_t trial = 0; trial < 2 * MS_COUNT_OF(schemes); trial++) {
        ms_data data = sample(h, ms_family_find("binomial"), trial % 2);
        harness_set(h, "scheme", schemes[trial / 2]);
        ms_parts parts;
        assert_ok(h, ms_parts_make(&h->task, &data, &h->arena, &parts));
        const ms_rows all[] = {parts.train, parts.validation, parts.test, parts.reserved};
        size_t part_of[ROWS] = {0};
        for (size_t part = 0; part < 4; part++) {
            assert_near((double)all[part].count, shares[part] * ROWS, data.groups ? 6 : 1);
            double successes = 0;
            for (size_t i = 0; i < all[part].count; i++) {
                assert_int_equal(part_of[ms_rows_at(all[part], i)], 0);
                part_of[ms_rows_at(all[part], i)] = part + 1;
                successes += data.y[ms_rows_at(all[part], i)];
            }
            if (trial == 0)
                assert_near(successes, shares[part] * 21, 1.01);
        }
        for (size_t row = 0; row < ROWS; row++) {
            assert_int_not_equal(part_of[row], 0);
            if (row > 0 && data.groups && data.groups[row] == data.groups[row - 1])
                assert_int_equal(part_of[row], part_of[row - 1]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(groups_stay_whole_at_every_level),
        harness_test(inner_folds_are_the_remaining_outer_ones),
        harness_test(classes_are_spread_evenly_in_each_repeat),
        harness_test(a_numeric_response_is_stratified_by_quantile),
        harness_test(default_folds_shrink_to_the_rows),
        harness_test(impossible_splits_name_their_cause),
        harness_test(holdout_parts_follow_their_shares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
