#include "support/harness.h"

#include "select/confidence_set.h"

enum { MODELS = 6 };

static const double EQUAL_DF[MODELS] = {0};

static double mean_of(const double *values, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total / (double)count;
}

/* How often the set holds all of the first four models, which are equally good and are the
 * hardest case for it, and how often the last, which is far worse. */
static void simulate(harness *h, size_t units, int trials, double *holds_best, double *holds_worst)
{
    static const double HANDICAPS[MODELS] = {0, 0, 0, 0, 0.1, 3};
    double *cells = harness_doubles(h, MODELS * units);
    *holds_best = *holds_worst = 0;
    for (int trial = 0; trial < trials; trial++) {
        ms_random random = ms_random_stream(7, "losses", (uint64_t)trial);
        for (size_t unit = 0; unit < units; unit++) {
            double shared = 10 + 3 * ms_random_normal(&random);
            for (size_t model = 0; model < MODELS; model++)
                cells[model * units + unit] = shared + HANDICAPS[model] + ms_random_normal(&random);
        }
        size_t best = 0;
        for (size_t model = 1; model < MODELS; model++)
            if (mean_of(cells + model * units, units) < mean_of(cells + best * units, units))
                best = model;
        const double *losses[MODELS];
        for (size_t place = 0; place < MODELS; place++)
            losses[place] = cells + (best + place) % MODELS * units;
        bool in_set[MODELS], holds_all = true;
        double errors[MODELS];
        h->options.seed = trial;
        assert_ok(h, ms_confidence_set(&h->task, MODELS, units, losses, EQUAL_DF, 0, 0.95, in_set,
                                       errors));
        for (size_t model = 0; model < 4; model++)
            holds_all = holds_all && in_set[(model + MODELS - best) % MODELS];
        *holds_best += (double)holds_all / trials;
        *holds_worst += (double)in_set[(2 * MODELS - 1 - best) % MODELS] / trials;
    }
}

/* The error of a share of 0.95 in 300 trials is 0.013. */
static void the_set_holds_the_best_as_often_as_it_claims(void **state)
{
    const size_t unit_counts[] = {10, 60};
    for (size_t c = 0; c < MS_COUNT_OF(unit_counts); c++) {
        double holds_best, holds_worst;
        simulate(*state, unit_counts[c], 300, &holds_best, &holds_worst);
        assert_near(holds_best, 0.955, 0.035);
        assert_true(holds_worst < 0.1);
    }
}

static void copies_stay_and_a_wild_model_masks_nothing(void **state)
{
    harness *h = *state;
    enum { UNITS = 50 };
    double cells[MODELS][UNITS], errors[MODELS];
    const double *losses[MODELS];
    bool in_set[MODELS];
    ms_random random = ms_random_stream(1, "losses", 0);
    for (size_t unit = 0; unit < UNITS; unit++) {
        cells[0][unit] = cells[1][unit] = 1 + ms_random_uniform(&random);
        cells[2][unit] = cells[0][unit] * (1 + 1e-10);
        cells[3][unit] = cells[0][unit] + 0.5;
        cells[4][unit] = cells[0][unit] + (double)(unit % 2) * 2;
        cells[5][unit] = unit == 0 ? 1e250 : 1;
    }
    for (size_t model = 0; model < MODELS; model++)
        losses[model] = cells[model];
    assert_ok(
        h, ms_confidence_set(&h->task, MODELS, UNITS, losses, EQUAL_DF, 0, 0.95, in_set, errors));
    for (size_t model = 0; model < MODELS; model++)
        assert_int_equal(in_set[model], model < 3);
    assert_near(errors[1], 0, 0);
    assert_relative(errors[4], 1 / sqrt(UNITS - 1), 1e-12); /* differences of 0 and 2 */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(the_set_holds_the_best_as_often_as_it_claims),
        harness_test(copies_stay_and_a_wild_model_masks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
