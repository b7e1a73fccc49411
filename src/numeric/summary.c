#include "numeric/summary.h"

#include "numeric/sort.h"

#include <math.h>

double ms_sum(size_t count, const double *values)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

double ms_weighted_mean(size_t count, const double *values, const double *weights)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights ? weights[i] * values[i] : values[i];
    return sum / (weights ? ms_sum(count, weights) : (double)count);
}

double ms_geometric_distance(size_t count, const double *values, const double *centres)
{
    double logs = 0, used = 0;
    for (size_t i = 0; i < count; i++) {
        const double distance = fabs(values[i] - (centres ? centres[i] : 0));
        logs += distance > 0 ? log(distance) : 0;
        used += distance > 0;
    }
    return used > 0 ? exp(logs / used) : 0;
}

ms_range ms_range_of(size_t count, const double *values)
{
    ms_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++) {
        range.low = values[i] < range.low ? values[i] : range.low;
        range.high = values[i] > range.high ? values[i] : range.high;
    }
    return range;
}

ms_estimate ms_mean_of(size_t count, const double *values)
{
    double n = (double)count, sum = ms_sum(count, values), squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - sum / n) * (values[i] - sum / n);
    return (ms_estimate){sum / n, sqrt(squares / (n * (n - 1)))};
}

/* The median's rank has a binomial standard deviation of sqrt(n)/2 (McKean & Schrader 1984). */
ms_estimate ms_median_of(size_t count, double *values)
{
    if (count == 0)
        return (ms_estimate){NAN, NAN};
    ms_sort_doubles(count, values);
    size_t low = (count - 1) / 2;
    size_t high = count / 2;
    size_t offset = (size_t)fmin(round(sqrt((double)count)), (double)low);
    double spread = values[high + offset] - values[low - offset];
    return (ms_estimate){(values[low] + values[high]) / 2, count > 1 ? spread / 4 : NAN};
}
