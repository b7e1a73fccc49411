#include "numeric/integrate/density.h"

#include "numeric/distributions.h"
#include "numeric/summary.h"

#include <math.h>

double ms_log_mean_exp(size_t count, const double *values)
{
    double max_log = ms_range_of(count, values).high;
    if (isinf(max_log))
        return max_log;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += exp(values[i] - max_log);
    return max_log + log(sum / (double)count);
}

double ms_log_add(double a, double b)
{
    double max_log = a > b ? a : b;
    return isinf(max_log) ? max_log : max_log + log1p(exp(-fabs(a - b)));
}

size_t ms_density_evaluations(const ms_density *density, double rows, size_t min, size_t max)
{
    return (size_t)fmax((double)min, fmin((double)max, rows / fmax(density->cost, 1)));
}

double ms_error_of_replicates(size_t count, const double *values)
{
    const double sigmas = 3;
    double t = ms_student_quantile(ms_normal_cdf(sigmas), (double)count - 1);
    return ms_mean_of(count, values).se * t / sigmas;
}
