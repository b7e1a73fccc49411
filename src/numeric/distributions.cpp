// Boost.Math behind C functions. The policy turns every error into a value, so nothing throws.
#include "numeric/distributions.h"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/lambert_w.hpp>

#include <cmath>

namespace math = boost::math;
namespace rules = boost::math::policies;

using quiet =
    rules::policy<rules::domain_error<rules::ignore_error>, rules::pole_error<rules::ignore_error>,
                  rules::overflow_error<rules::ignore_error>,
                  rules::evaluation_error<rules::ignore_error>,
                  rules::rounding_error<rules::ignore_error>, rules::promote_double<false>>;
using student = math::students_t_distribution<double, quiet>;

double ms_log_gamma(double x)
{
    return math::lgamma(x, quiet());
}

double ms_log_choose(double n, double k)
{
    if (k == 0 || k == n)
        return 0;
    return ms_log_gamma(n + 1) - ms_log_gamma(k + 1) - ms_log_gamma(n - k + 1);
}

double ms_lambert_w(double x)
{
    if (!(x >= -math::constants::exp_minus_one<double>()))
        return NAN;
    return std::isinf(x) ? x : math::lambert_w0(x, quiet());
}

double ms_normal_cdf(double x)
{
    return 0.5 * std::erfc(-x / std::sqrt(2.0));
}

double ms_normal_quantile(double probability)
{
    if (std::isnan(probability))
        return NAN;
    return -std::sqrt(2.0) * math::erfc_inv(2 * probability, quiet());
}

double ms_student_quantile(double probability, double dof)
{
    return std::isinf(dof) ? ms_normal_quantile(probability)
                           : math::quantile(student(dof), probability);
}

double ms_gamma_cdf(double x, double shape)
{
    return std::isinf(x) && x > 0 ? 1 : math::gamma_p(shape, x, quiet());
}

double ms_gamma_survival(double x, double shape)
{
    return std::isinf(x) && x > 0 ? 0 : math::gamma_q(shape, x, quiet());
}

double ms_gamma_quantile(double probability, double shape)
{
    return math::gamma_p_inv(shape, probability, quiet());
}

double ms_beta_cdf(double x, double a, double b)
{
    return math::ibeta(a, b, x, quiet());
}

double ms_beta_quantile(double probability, double a, double b)
{
    return math::ibeta_inv(a, b, probability, quiet());
}
