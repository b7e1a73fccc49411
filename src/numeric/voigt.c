/* With z = x + i gamma, the profile is the real part of F(z) = w(z/(sigma sqrt 2))/(sigma sqrt(2
 * pi)), where w is the Faddeeva function. By the heat equation, its derivative in sigma is sigma
 * F''. */
#include "numeric/voigt.h"

#include <cerf.h>
#include <complex.h>
#include <float.h>
#include <math.h>

/* The recurrences for F' and F'' cancel far from the centre. Beyond this many sigmas the asymptotic
 * series (Abramowitz & Stegun 7.1.23) is used, whose first omitted term is then below 1e-16. */
enum { SERIES_MIN_SIGMAS = 12, SERIES_TERMS = 20 };

ms_voigt ms_voigt_at(double x, double sigma, double gamma)
{
    if (isnan(x + sigma + gamma))
        return (ms_voigt){NAN, NAN, NAN, NAN};
    if (isinf(x * x))
        return (ms_voigt){0};
    const double complex z = x + gamma * I;
    double complex f = 0, first = 0, second = 0;
    if (x * x + gamma * gamma < SERIES_MIN_SIGMAS * SERIES_MIN_SIGMAS * sigma * sigma) {
        f = w_of_z(z / (sigma * M_SQRT2)) / (sigma * sqrt(2 * M_PI));
        first = (I / M_PI - z * f) / (sigma * sigma);
        second = -(f + z * first) / (sigma * sigma);
    } else {
        const double complex inverse = conj(z) / (x * x + gamma * gamma),
                             ratio = sigma * sigma * inverse * inverse;
        const double shrinkage = sigma * sigma / (x * x + gamma * gamma);
        double complex term = I / M_PI * inverse;
        double size = 1; /* of the term, relative to the first */
        for (int power = 1; power < 2 * SERIES_TERMS && size > DBL_EPSILON; power += 2) {
            size *= power * shrinkage;
            f += term;
            first -= power * term;
            second += power * (power + 1) * term;
            term *= power * ratio;
        }
        first *= inverse;
        second *= inverse * inverse;
    }
    /* With no Cauchy part, the tail is the normal one, which the series omits. */
    const double value =
        gamma == 0 ? exp(-x * x / (2 * sigma * sigma)) / (sigma * sqrt(2 * M_PI)) : creal(f);
    return (ms_voigt){value, creal(first), sigma * creal(second), -cimag(first)};
}
