#include "support/harness.h"

#include "language/description.h"
#include "learner/simulate.h"
#include "numeric/summary.h"

enum { DRAWS = 20000 };

static void draws_have_their_family_s_mean_and_variance(void **state)
{
    harness *h = *state;
    const struct {
        const ms_family *family;
        double mean, weight, dispersion, variance;
    } cases[] = {
        {&ms_gaussian, -3, 4, 9, 9.0 / 4},      {&ms_poisson, 0.3, 1, 1, 0.3},
        {&ms_poisson, 470.5, 2, 1, 470.5 / 2},  {&ms_binomial, 0.2, 1, 1, 0.16},
        {&ms_binomial, 0.97, 7, 1, 0.0291 / 7}, {&ms_binomial, 0.4, 900, 1, 0.24 / 900},
    };
    double *draws = harness_doubles(h, DRAWS);
    for (size_t c = 0; c < MS_COUNT_OF(cases); c++) {
        ms_random random = ms_random_stream(1, "test", c);
        for (size_t i = 0; i < DRAWS; i++)
            draws[i] = ms_draw_response(cases[c].family, &random, cases[c].mean, cases[c].weight,
                                        cases[c].dispersion);
        ms_estimate mean = ms_mean_of(DRAWS, draws);
        assert_near(mean.value, cases[c].mean, 4 * mean.se);
        for (size_t i = 0; i < DRAWS; i++)
            draws[i] = (draws[i] - cases[c].mean) * (draws[i] - cases[c].mean);
        ms_estimate variance = ms_mean_of(DRAWS, draws);
        assert_near(variance.value, cases[c].variance, 4 * variance.se);
    }
}

static void a_number_costs_its_fraction_in_lowest_terms(void **state)
{
    (void)state;
    const double cases[][2] = {{0, 1},     {-7, 7},        {0.5, 2},     {2.75, 11 * 4},
                               {-0.1, 10}, {1.25e-7, 8e6}, {1e20, 1e20}, {3.14, 157 * 50}};
    for (size_t c = 0; c < MS_COUNT_OF(cases); c++)
        assert_near(ms_number_cost(cases[c][0]), log(cases[c][1]), 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(draws_have_their_family_s_mean_and_variance),
        harness_test(a_number_costs_its_fraction_in_lowest_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
