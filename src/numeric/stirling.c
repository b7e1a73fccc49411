#include "numeric/stirling.h"

#include "numeric/distributions.h"

#include <math.h>

/* From here on, four terms of the asymptotic series are exact to 1e-15. */
static const double SERIES_START = 30;

double ms_stirling_error(double x)
{
    if (x < SERIES_START)
        return ms_log_gamma(x) - ((x - 0.5) * log(x) - x + 0.5 * MS_LOG_TWO_PI);
    double z = 1 / (x * x);
    return (1.0 / 12 - z * (1.0 / 360 - z * (1.0 / 1260 - z / 1680))) / x;
}

/* A small argument is raised by the recurrences of the digamma and trigamma functions. */
ms_stirling_slopes ms_stirling_derivatives(double x)
{
    ms_stirling_slopes slopes = {0};
    double raised = x;
    while (raised < SERIES_START) {
        double inverse = 1 / raised++;
        slopes.first -= inverse;
        slopes.second += inverse * inverse;
    }
    const double z = 1 / (raised * raised);
    if (x < SERIES_START) {
        slopes.first += log(raised / x) + 0.5 * (1 / x - 1 / raised);
        slopes.second += 1 / raised - 1 / x + 0.5 * (z - 1 / (x * x));
    }
    slopes.first -= z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z / 240)));
    slopes.second += z * (1.0 / 6 - z * (1.0 / 30 - z * (1.0 / 42 - z / 30))) / raised;
    return slopes;
}
