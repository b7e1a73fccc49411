/* Special functions and quantiles. They are NaN outside their domains and, unlike lgamma(),
 * thread-safe. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#define MS_PI 3.14159265358979323846
#define MS_LOG_TWO_PI 1.83787706640934548356

double ms_log_gamma(double x);
double ms_log_choose(double n, double k);
double ms_lambert_w(double x); /* the principal branch */

double ms_normal_cdf(double x);
double ms_normal_quantile(double probability);

/* Infinite degrees of freedom give the normal distribution. */
double ms_student_quantile(double probability, double dof);

double ms_gamma_cdf(double x, double shape);
double ms_gamma_survival(double x, double shape); /* 1 - cdf, accurate in the upper tail */
double ms_gamma_quantile(double probability, double shape);
double ms_beta_cdf(double x, double a, double b);
double ms_beta_quantile(double probability, double a, double b);

#ifdef __cplusplus
}
#endif
