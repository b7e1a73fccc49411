/* The general integrators, on densities whose integrals have closed forms. */
#include "support/harness.h"

#include "numeric/distributions.h"
#include "numeric/integrate/mixing.h"
#include "numeric/integrate/pareto.h"
#include "numeric/integrate/quasi_monte_carlo.h"
#include "numeric/summary.h"
#include "score/bayes/integrate.h"

static ms_axis axis_of(ms_prior_kind kind, double first, double second)
{
    ms_declaration declaration = {"p", NAN, -INFINITY, INFINITY, .prior = {kind, first, second}};
    ms_axis axis;
    assert_true(ms_axis_make(&declaration, MS_PRIOR_UNIFORM, &axis));
    return axis;
}

/* A likelihood over parameters with independent priors. */
typedef struct problem {
    size_t dimension;
    ms_axis axes[20];
    double (*log_likelihood)(size_t dimension, const double *values);
} problem;

static double log_joint(const void *state, size_t worker, const double *point)
{
    (void)worker;
    const problem *p = state;
    double values[20];
    double log_prior = ms_axes_values(p->axes, p->dimension, point, values);
    return log_prior + p->log_likelihood(p->dimension, values);
}

static double weak_singularity(size_t dimension, const double *values)
{
    (void)dimension;
    return -0.9 * log(1 - values[0]);
}

static double strong_singularity(size_t dimension, const double *values)
{
    (void)dimension;
    return -log(1 - values[0]);
}

/* Told nothing but the priors: no peak, and nothing integrated out. The cost stands for a model of
 * some thousand rows, whose budgets are small. */
static ms_integral integrate(harness *h, size_t dimension, ms_axis axis, uint64_t seed,
                             double (*log_likelihood)(size_t, const double *))
{
    problem p = {dimension, .log_likelihood = log_likelihood};
    for (size_t j = 0; j < dimension; j++)
        p.axes[j] = axis;
    ms_density density = {dimension, log_joint, &p, dimension > 2 ? 1e4 : 1};
    bool singular = log_likelihood == weak_singularity || log_likelihood == strong_singularity;
    ms_integral integral;
    assert_ok(h, ms_integrand_integrate(
                     &h->task,
                     &(ms_integrand){&density, p.axes, .singular_edges = singular, .seed = seed},
                     &integral));
    return integral;
}

static void check_integral(ms_integral integral, double wanted, double most_error)
{
    assert_near(integral.error, 0, most_error);
    assert_near(integral.log_value, wanted, 3 * integral.error + 1e-9);
}

static double log_normal(double x, double mean, double variance)
{
    return -((x - mean) * (x - mean) / variance + log(variance) + MS_LOG_TWO_PI) / 2;
}

/* Each parameter is seen once as 1 with variance 1, and their sum as 0 with variance 1/4. */
static double normal_means(size_t dimension, const double *values)
{
    double sum = 0;
    double value = 0;
    for (size_t j = 0; j < dimension; j++) {
        sum += values[j];
        value += log_normal(1, values[j], 1);
    }
    return value + log_normal(0, sum, 0.25);
}

static void conjugate_normal_in_1_to_20_dimensions(void **state)
{
    static const size_t DIMENSIONS[] = {1, 2, 3, 5, 10, 20};
    for (size_t i = 0; i < MS_COUNT_OF(DIMENSIONS); i++) {
        double d = (double)DIMENSIONS[i];
        /* Under N(0, 4), each has the posterior N(0.8, 0.8) before the sum is seen. */
        double wanted = d * log_normal(1, 0, 5) + log_normal(0, 0.8 * d, 0.8 * d + 0.25);
        check_integral(
            integrate(*state, DIMENSIONS[i], axis_of(MS_PRIOR_NORMAL, 0, 2), i, normal_means),
            wanted, 0.01);
    }
}

/* Counts of 0, 1, 2, 0, ... in an exposure of 3, without their factorials. */
static double poisson_rates(size_t dimension, const double *values)
{
    double value = 0;
    for (size_t j = 0; j < dimension; j++)
        value += (double)(j % 3) * log(values[j]) - 3 * values[j];
    return value;
}

static void conjugate_gamma_is_skewed(void **state)
{
    static const size_t DIMENSIONS[] = {1, 2, 4, 8};
    for (size_t i = 0; i < MS_COUNT_OF(DIMENSIONS); i++) {
        double wanted = 0;
        for (size_t j = 0; j < DIMENSIONS[i]; j++) {
            double shape = 0.7 + (double)(j % 3);
            wanted += 0.7 * log(0.5) - ms_log_gamma(0.7) + ms_log_gamma(shape) - shape * log(3.5);
        }
        check_integral(
            integrate(*state, DIMENSIONS[i], axis_of(MS_PRIOR_GAMMA, 0.7, 0.5), i, poisson_rates),
            wanted, 0.02);
    }
}

static double ten_successes(size_t dimension, const double *values)
{
    double value = 0;
    for (size_t j = 0; j < dimension; j++)
        value += 10 * log(values[j]);
    return value;
}

static void conjugate_beta_is_pressed_against_its_bound(void **state)
{
    double each = ms_log_gamma(10.2) + ms_log_gamma(0.4) - ms_log_gamma(0.2) - ms_log_gamma(10.4);
    for (size_t d = 1; d <= 3; d++)
        check_integral(integrate(*state, d, axis_of(MS_PRIOR_BETA, 0.2, 0.2), d, ten_successes),
                       (double)d * each, 0.01);
}

/* Normalised in each parameter, so the evidence is the flat prior's density. */
static double two_unequal_peaks(size_t dimension, const double *values)
{
    double value = 0;
    for (size_t j = 0; j < dimension; j++)
        value += ms_log_add(log(0.3) + log_normal(values[j], -4, 0.01),
                            log(0.7) + log_normal(values[j], 5, 0.04));
    return value;
}

static void every_peak_of_many_counts(void **state)
{
    for (size_t d = 1; d <= 3; d++)
        check_integral(
            integrate(*state, d, axis_of(MS_PRIOR_UNIFORM, -10, 10), d, two_unequal_peaks),
            -(double)d * log(20), 0.02);
}

static void needles_under_a_wide_prior(void **state)
{
    for (size_t d = 1; d <= 2; d++)
        check_integral(integrate(*state, d, axis_of(MS_PRIOR_UNIFORM, -1e6, 3e6), d, normal_means),
                       log_normal(0, (double)d, (double)d + 0.25) - (double)d * log(4e6), 1e-3);
}

static double far_from_the_prior(size_t dimension, const double *values)
{
    (void)dimension;
    return log_normal(300, values[0], 0.01);
}

static void a_peak_far_in_the_priors_tail(void **state)
{
    check_integral(integrate(*state, 1, axis_of(MS_PRIOR_NORMAL, 0, 1), 0, far_from_the_prior),
                   log_normal(300, 0, 1.01), 1e-5);
}

static double no_data(size_t dimension, const double *values)
{
    (void)dimension;
    (void)values;
    return 0;
}

static void every_prior_sums_to_one_cut_or_not(void **state)
{
    static const ms_prior PRIORS[] = {
        {MS_PRIOR_NORMAL, 1, 2},          {MS_PRIOR_UNIFORM, -1, 3},
        {MS_PRIOR_LOGUNIFORM, 1e-3, 1e3}, {MS_PRIOR_GAMMA, 0.01, 0.01},
        {MS_PRIOR_INVGAMMA, 0.01, 1},     {MS_PRIOR_BETA, 0.1, 3},
        {MS_PRIOR_CAUCHY, 2, 0.5}};
    static const double BOUNDS[][2] = {
        {-INFINITY, INFINITY}, {0.2, INFINITY}, {-INFINITY, 0.7}, {0.2, 0.7}};
    for (size_t i = 0; i < MS_COUNT_OF(PRIORS); i++)
        for (size_t j = 0; j < MS_COUNT_OF(BOUNDS); j++) {
            ms_declaration cut = {"p", NAN, BOUNDS[j][0], BOUNDS[j][1], .prior = PRIORS[i]};
            ms_axis axis;
            assert_true(ms_axis_make(&cut, MS_PRIOR_UNIFORM, &axis));
            assert_near(integrate(*state, 1, axis, 0, no_data).log_value, 0, 1e-6);
        }
}

static void edge_singularities_converge_or_are_infinite(void **state)
{
    ms_axis unit = axis_of(MS_PRIOR_UNIFORM, 0, 1);
    check_integral(integrate(*state, 1, unit, 0, weak_singularity), log(10), 1e-4);
    assert_true(integrate(*state, 1, unit, 0, strong_singularity).log_value == INFINITY);
}

static double exponential_ramp(const void *state, size_t worker, const double *point)
{
    (void)state;
    (void)worker;
    return point[0] + point[1] + point[2] + point[3];
}

static void quasi_monte_carlo_is_within_its_error(void **state)
{
    harness *h = *state;
    ms_integral integral;
    assert_ok(h, ms_quasi_monte_carlo(&h->task, &(ms_density){4, exponential_ramp, NULL, 1}, 1,
                                      1e-4, 1e-4, &integral));
    check_integral(integral, 4 * log(expm1(1)), 1e-4);
}

static void threads_change_nothing(void **state)
{
    harness *h = *state;
    for (size_t d = 2; d <= 3; d++) {
        h->task.threads = 1;
        ms_integral alone = integrate(h, d, axis_of(MS_PRIOR_NORMAL, 0, 2), 1, normal_means);
        h->task.threads = 3;
        ms_integral shared = integrate(h, d, axis_of(MS_PRIOR_NORMAL, 0, 2), 1, normal_means);
        assert_true(alone.log_value == shared.log_value && alone.error == shared.error);
    }
}

/* Its draws follow its density if they weigh another density, the standard normal, to 1. */
static void a_mixture_draws_from_its_own_density(void **state)
{
    enum { DRAWS = 40000 };
    harness *h = *state;
    double factor[] = {1, 0, 0, 0.9, 0.4, 0, -0.5, 0.3, 0.3};
    const double centres[2][3] = {{0, 0, 0}, {1, -1, 0}};
    ms_mixture mixture = ms_mixture_empty(3);
    for (size_t k = 0; k < 2; k++)
        assert_ok(h, ms_mixture_add(&mixture, &h->task, centres[k], (ms_matrix){factor, 3, 3, 3},
                                    0.3, &h->arena));
    ms_random random = ms_random_stream(1, "test", 0);
    static double weights[DRAWS];
    double mean = 0;
    for (size_t i = 0; i < DRAWS; i++) {
        double point[3];
        ms_mixture_draw(&mixture, &random, NULL, point);
        double log_weight = -ms_mixture_log_density(&mixture, point);
        for (size_t j = 0; j < 3; j++)
            log_weight += log_normal(point[j], 0, 1);
        weights[i] = exp(log_weight);
        mean += weights[i] / DRAWS;
    }
    check_integral((ms_integral){log(mean), .error = ms_mean_of(DRAWS, weights).se}, 0, 0.03);
}

/* The weights u^-k have a Pareto tail of shape k. */
static void pareto_shape_is_recovered(void **state)
{
    enum { COUNT = 40000 };
    double *weights = harness_doubles(*state, COUNT);
    for (int tenths = 2; tenths <= 12; tenths += 5) {
        for (size_t i = 0; i < COUNT; i++)
            weights[i] = pow(((double)(i * 7919 % COUNT) + 0.5) / COUNT, -tenths / 10.0);
        assert_near(ms_pareto_smooth(COUNT, weights), tenths / 10.0, 0.02);
    }
}

/* An AR(1) chain with correlation r has (1 - r)/(1 + r) effective draws a step. */
static void mixing_tells_slow_and_stuck_chains(void **state)
{
    enum { CHAINS = 128, STEPS = 500 };
    harness *h = *state;
    double *values = harness_doubles(h, CHAINS * STEPS);
    ms_random random = ms_random_stream(1, "test", 0);
    for (size_t i = 0; i < CHAINS * STEPS; i++)
        values[i] = ms_random_normal(&random) + (i < CHAINS ? 0 : 0.5 * values[i - CHAINS]);
    ms_mixing mixing;
    assert_ok(h, ms_chains_mixing(&h->task, CHAINS, STEPS, values, 1, &mixing));
    assert_relative(mixing.effective_size, CHAINS * STEPS / 3.0, 0.25);
    assert_near(mixing.r_hat, 1, 0.01);
    for (size_t i = 0; i < CHAINS * STEPS; i += 2)
        values[i] += 3;
    assert_ok(h, ms_chains_mixing(&h->task, CHAINS, STEPS, values, 1, &mixing));
    assert_true(mixing.r_hat > 1.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(conjugate_normal_in_1_to_20_dimensions),
        harness_test(conjugate_gamma_is_skewed),
        harness_test(conjugate_beta_is_pressed_against_its_bound),
        harness_test(every_peak_of_many_counts),
        harness_test(needles_under_a_wide_prior),
        harness_test(a_peak_far_in_the_priors_tail),
        harness_test(every_prior_sums_to_one_cut_or_not),
        harness_test(edge_singularities_converge_or_are_infinite),
        harness_test(quasi_monte_carlo_is_within_its_error),
        harness_test(threads_change_nothing),
        harness_test(a_mixture_draws_from_its_own_density),
        harness_test(pareto_shape_is_recovered),
        harness_test(mixing_tells_slow_and_stuck_chains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
