#include "numeric/integrate/density.h"

#include "numeric/distributions.h"
#include "numeric/summary.h"

#include <math.h>

double ms_log_mean_exp(size_t count, const double *values)
{
    double top = -INFINITY;
    for (size_t i = 0; i < count; i++)
        top = values[i] > top ? values[i] : top;
    if (isinf(top))
        return top;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += exp(values[i] - top);
    return top + log(sum / (double)count);
}

double ms_log_add(double a, double b)
{
    double top = a > b ? a : b;
    return isinf(top) ? top : top + log1p(exp(-fabs(a - b)));
}

size_t ms_density_afford(const ms_density *density, double rows, size_t least, size_t most)
{
    return (size_t)fmax((double)least, fmin((double)most, rows / fmax(density->cost, 1)));
}

double ms_error_of_replicates(size_t count, const double *values)
{
    return ms_mean_of(count, values).se * ms_student_quantile(ms_normal_cdf(3), (double)count - 1) /
           3;
}
