/* What every family in the table must satisfy. A new family is tested without a change here. */
#include "support/harness.h"

#include "likelihood/classes.h"
#include "likelihood/likelihood.h"
#include "numeric/summary.h"

enum { DRAWS = 20000, GRID = 40000 };

static const double MEAN = 0.3, TRIALS = 7, NOISE[] = {2.5, 9};

/* The families whose response is a number, in turn. */
static const ms_family *numeric_family_at(size_t index)
{
    size_t f = 0;
    while (ms_family_at(f) && (ms_family_at(f)->is_categorical || index-- > 0))
        f++;
    return ms_family_at(f);
}

static ms_likelihood example_of(const ms_family *family)
{
    ms_likelihood likelihood = ms_likelihood_of(family);
    for (size_t j = 0; j < family->noise_count; j++)
        likelihood.noise[j] = NOISE[j];
    return likelihood;
}

static double weight_of(const ms_family *family)
{
    return family->is_binary ? TRIALS : 1;
}

static double nll_at(const ms_likelihood *likelihood, double y, double eta)
{
    double weight = weight_of(likelihood->family);
    return ms_deviance(likelihood, 1, &y, &weight, &eta, NULL) / 2 +
           likelihood->family->saturated_nll(y, weight, likelihood->noise);
}

/* Gives the i-th response and its probability. A density is integrated by the trapezoidal rule
 * after a change of variable that makes it decay quickly at both ends. */
static double mass_at(const ms_likelihood *likelihood, size_t i, double *y)
{
    const ms_family *family = likelihood->family;
    const double step = 0.002, t = ((double)i - GRID / 2.0) * step;
    double width = 1;
    if (family->is_discrete) {
        *y = (double)i / weight_of(family);
    } else {
        *y = family->min_mean == 0 ? exp(t) : sinh(t);
        width = step * (family->min_mean == 0 ? *y : cosh(t));
    }
    if (*y > family->max_mean)
        return 0;
    return width * exp(-nll_at(likelihood, *y, likelihood->link->apply(MEAN)));
}

static void probabilities_sum_to_one_and_give_the_mean(void **state)
{
    (void)state;
    for (size_t f = 0; numeric_family_at(f); f++) {
        const ms_likelihood likelihood = example_of(numeric_family_at(f));
        double total = 0, mean = 0, y;
        for (size_t i = 0; i < GRID; i++) {
            double mass = mass_at(&likelihood, i, &y);
            total += mass;
            mean += mass * y;
        }
        assert_near(total, 1, 1e-9);
        assert_near(mean, MEAN, 1e-9);
    }
}

/* The score is the derivative of the log-likelihood, and the weight is its variance. */
static void check_working_terms(const ms_likelihood *likelihood)
{
    const double eta = likelihood->link->apply(MEAN), step = 1e-5;
    const double weight = weight_of(likelihood->family);
    double y, information = 0, residual, mean, deviance, score_variance = 0;
    for (size_t i = 0; i < GRID; i++) {
        double mass = mass_at(likelihood, i, &y);
        if (mass < 1e-18)
            continue;
        /* Without the means, a family may take its own faster way. */
        const ms_working_terms terms = {&information, &residual, .means = i % 2 ? &mean : NULL};
        ms_working_terms_at(likelihood, 1, &y, &weight, &eta, &terms, &deviance);
        double score = information * residual;
        double slope =
            (nll_at(likelihood, y, eta + step) - nll_at(likelihood, y, eta - step)) / (2 * step);
        assert_near(score, -slope, 1e-6 * (1 + fabs(slope)));
        assert_near(deviance, ms_deviance(likelihood, 1, &y, &weight, &eta, NULL),
                    1e-12 * (1 + deviance));
        score_variance += mass * score * score;
    }
    assert_near(information, score_variance, 1e-8 * information);
}

static void derivatives_match_finite_differences(void **state)
{
    (void)state;
    const char *const links[] = {"identity", "log", "logit", "probit", "square", "inverse"};
    for (size_t f = 0; numeric_family_at(f); f++)
        for (size_t k = 0; k < MS_COUNT_OF(links); k++) {
            ms_likelihood likelihood = example_of(numeric_family_at(f));
            likelihood.link = ms_link_find(links[k]);
            check_working_terms(&likelihood);
        }
}

static void check_draws(harness *h, const ms_likelihood *likelihood, double mean, double weight,
                        double variance)
{
    double *draws = harness_doubles(h, DRAWS);
    ms_random random = ms_random_stream(1, likelihood->family->name, 0);
    for (size_t i = 0; i < DRAWS; i++)
        draws[i] = ms_likelihood_draw(likelihood, &random, mean, weight, 1);
    ms_estimate first = ms_mean_of(DRAWS, draws);
    assert_near(first.value, mean, 4 * first.se);
    for (size_t i = 0; i < DRAWS; i++)
        draws[i] = (draws[i] - mean) * (draws[i] - mean);
    ms_estimate second = ms_mean_of(DRAWS, draws);
    assert_near(second.value, variance, 4 * second.se);
}

static void draws_have_the_moments_of_the_probabilities(void **state)
{
    for (size_t f = 0; numeric_family_at(f); f++) {
        const ms_family *family = numeric_family_at(f);
        const ms_likelihood likelihood = example_of(family);
        double variance = 0, y;
        for (size_t i = 0; i < GRID; i++) {
            double mass = mass_at(&likelihood, i, &y);
            variance += mass * (y - MEAN) * (y - MEAN);
        }
        check_draws(*state, &likelihood, MEAN, weight_of(family), variance);
        /* Large counts are drawn from a mode that is far from 0. */
        double mean = family->is_binary ? 0.4 : 470.5, weight = family->is_binary ? 900 : 2;
        if (family->is_discrete || family->is_quadratic)
            check_draws(*state, &likelihood, mean, weight,
                        ms_likelihood_variance(&likelihood, mean) / weight);
    }
}

static void quantiles_invert_the_distribution(void **state)
{
    (void)state;
    for (size_t f = 0; numeric_family_at(f); f++) {
        const ms_family *family = numeric_family_at(f);
        const ms_likelihood likelihood = example_of(family);
        if (!family->quantile)
            continue;
        const ms_response_distribution distribution = {MEAN, 1, 1, .noise = likelihood.noise};
        double y = NAN, reached = 0;
        for (size_t i = 0; reached < 0.99; i++)
            reached += mass_at(&likelihood, i, &y);
        assert_near(family->quantile(&distribution, 0, 0.99), y, 0.005 * fabs(y));
    }
}

/* Predictors of ln 1, ln 2 and ln 5 give eighths, even where exp() of each would overflow. */
static void classes_have_softmax_probabilities(void **state)
{
    const ms_likelihood likelihood = ms_likelihood_of(ms_family_default(3));
    assert_true(likelihood.family->is_categorical);
    const double expected[] = {0.125, 0.25, 0.625, 0}, weight = 3;
    for (size_t k = 0; k < 3; k++) {
        double values[] = {800, 800 + log(2), 800 + log(5), -INFINITY}, y = (double)k;
        const ms_matrix row = {values, 1, 4, 1};
        double deviance = ms_softmax_deviance(row, &y, &weight);
        assert_near(deviance, -2 * weight * log(expected[k]), 1e-11);
        double outcome = ms_class_outcome(row, 0, y);
        assert_near(outcome, k == 2 ? expected[k] : -expected[k], 1e-12);
        assert_near(ms_deviance_of_means(&likelihood, 1, &y, &weight, &outcome, NULL), deviance,
                    1e-11);
        double *hits = harness_doubles(*state, DRAWS);
        ms_random random = ms_random_stream(1, "classes", k);
        for (size_t i = 0; i < DRAWS; i++)
            hits[i] = ms_class_draw(row, 0, &random) == y;
        ms_estimate share = ms_mean_of(DRAWS, hits);
        assert_near(share.value, expected[k], 4 * share.se);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(probabilities_sum_to_one_and_give_the_mean),
        harness_test(derivatives_match_finite_differences),
        harness_test(draws_have_the_moments_of_the_probabilities),
        harness_test(quantiles_invert_the_distribution),
        harness_test(classes_have_softmax_probabilities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
