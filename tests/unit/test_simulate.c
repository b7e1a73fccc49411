#include "support/harness.h"

#include "language/description.h"
#include "learner/simulate.h"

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
        harness_test(a_number_costs_its_fraction_in_lowest_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
